"""Whether an account's regions and the deployment's are the same, as far as that matters."""

import math
from collections.abc import Iterator
from contextlib import suppress

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import instance_of
from idwarden.coverage.forwarding import checked_regions
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import GLOBAL, Place
from idwarden.runtime import Runtime
from idwarden_cli.doctor.check import Check


def region_checks(runtime: Runtime, cloud: Cloud, account: str, *, everywhere: bool) -> Iterator[Check]:
    yield from _identity_center(runtime, cloud, account)
    settings = runtime.settings
    try:
        listed = cloud.api("account", account).items(
            "ListRegions", "Regions", RegionOptStatusContains=["ENABLED", "ENABLED_BY_DEFAULT"]
        )
        enabled = [each["RegionName"] for each in listed]
    except AwsError as error:
        message = f"Could not list its regions, so those that are not covered were not searched: {error}"
        yield Check(account, GLOBAL, "regions", "warn", message, "Update the member stack.", "regions_unknown")
        return
    for region in sorted(set(checked_regions(settings)) - set(enabled)):
        fix = (
            "Enable it, or take it out of the regions setting. StackSets also need it in the home and "
            "management accounts."
        )
        yield Check(
            account, region, "regions", "fail", f"{region} is not enabled in this account.", fix, "region_disabled"
        )
    kinds = [kind for kind in runtime.kinds.values() if kind.scope.where is Where.EVERYWHERE]
    for region in sorted(set(enabled) - set(settings.all_regions)) if everywhere else ():
        yield from _unguarded(cloud, kinds, account, region)


def _unguarded(cloud: Cloud, kinds: list[Kind], account: str, region: str) -> Iterator[Check]:
    try:
        found = [f"{kind.noun}s" for kind in kinds if _has_any(cloud, kind, Place(account, region, kind.segment))]
    except AwsError as error:
        if "service control policy" not in error.message:  # which keeps everybody out of the region
            yield Check(
                account, region, "regions", "info", f"Could not search this region: {error}", code="unreadable"
            )
        return
    if found:
        message = f"There are {' and '.join(found)} here, and the deployment does not cover {region}."
        yield Check(
            account,
            region,
            "regions",
            "warn",
            message,
            f"Add {region} to the regions setting, and deploy.",
            "region_not_covered",
        )


def _has_any(cloud: Cloud, kind: Kind, place: Place) -> bool:
    page = kind.list_page(cloud, place, None, math.inf)
    while not page.changes and page.cursor is not None:
        page = kind.list_page(cloud, place, page.cursor, math.inf)
    return bool(page.changes)


def _identity_center(runtime: Runtime, cloud: Cloud, account: str) -> Iterator[Check]:
    home, region = runtime.settings.identity_center
    kind = next((each for each in runtime.kinds.values() if each.scope.where is Where.IDENTITY_CENTER), None)
    with suppress(AwsError):  # the sweep reports that
        if kind and account == home and instance_of(cloud, Place(account, region, kind.segment)) is None:
            message = "This account administers no organization's instance here, so Identity Center is not guarded."
            fix = "If you use it, set identity_center_account and identity_center_region."
            yield Check(account, region, "identity_center", "info", message, fix, "no_instance")
