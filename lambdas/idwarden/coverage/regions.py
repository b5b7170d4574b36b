"""Looking for resources in the regions of an account that the deployment does not cover."""

import math
from collections.abc import Iterable

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import Place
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


def _has_any(cloud: Cloud, kind: Kind, place: Place) -> bool:
    page = kind.list_page(cloud, place, None, math.inf)
    while not page.changes and page.cursor is not None:
        page = kind.list_page(cloud, place, page.cursor, math.inf)
    return bool(page.changes)
