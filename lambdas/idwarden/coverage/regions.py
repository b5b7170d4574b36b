"""Looking for resources in the regions of an account that the deployment does not cover."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import instance_of
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import Finding, Place, Severity
from idwarden.primitives.frozen import frozen


@frozen
class RegionSearch:
    found: list[str]
    failures: dict[str, AwsError]


def enabled_regions(cloud: Cloud, account: str) -> list[str]:
    listed = cloud.api("account", account).items(
        "ListRegions", "Regions", RegionOptStatusContains=["ENABLED", "ENABLED_BY_DEFAULT"]
    )
    return sorted(each["RegionName"] for each in listed)


def search_regions(cloud: Cloud, kinds: Iterable[Kind], account: str, enabled: list[str]) -> RegionSearch:
    regional = [kind for kind in kinds if kind.scope.where is Where.EVERYWHERE]
    found, failures = [], {}
    for region in filter(cloud.settings.should_search, enabled):
        try:
            if any(_has_any(cloud, kind, Place(account, region, kind.segment)) for kind in regional):
                found.append(region)
        except AwsError as error:
            failures[region] = error
    return RegionSearch(found, failures)


def misplaced_center(cloud: Cloud, kinds: Iterable[Kind], account: str, enabled: list[str]) -> list[Finding]:
    """Identity Center has one primary region, and nothing of it is heard in any other."""
    settings = cloud.settings
    home, expected = settings.identity_center

    def has_instance(region: str) -> bool:
        with suppress(AwsError):  # a sweep or the search of that region reports it
            return instance_of(cloud, Place(account, region, "")) is not None
        return False

    guarded = any(kind.scope.where is Where.IDENTITY_CENTER for kind in kinds)
    if account != home or not guarded or has_instance(expected):
        return []
    return [
        Finding(
            "identity_center_not_covered",
            Severity.HIGH,
            f"Identity Center is in {region}, and idwarden looks for it in {expected}.",
            fix="Set identity_center_region to its primary region. To leave it out on purpose, take its kinds "
            "out of kinds.",
            details={"region": region},
        )
        for region in islice(filter(has_instance, enabled), 1)
    ]


def _has_any(cloud: Cloud, kind: Kind, place: Place) -> bool:
    page = kind.list_page(cloud, place, None, math.inf)
    while not page.changes and page.cursor is not None:
        page = kind.list_page(cloud, place, page.cursor, math.inf)
    return bool(page.changes)
