"""Whether an account's regions and the deployment's are the same, as far as that matters."""

from collections.abc import Iterator
from contextlib import suppress

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import instance_of
from idwarden.coverage.checks import unsearched_region
from idwarden.coverage.forwarding import checked_regions
from idwarden.coverage.gaps import REGIONS, gap_of, region_findings
from idwarden.coverage.regions import RegionSearch, enabled_regions, misplaced_center, search_regions
from idwarden.kinds.protocol import Where
from idwarden.model import GLOBAL, Place
from idwarden.runtime import Runtime
from idwarden_cli.doctor.check import Check, from_finding


def region_checks(runtime: Runtime, cloud: Cloud, account: str, *, everywhere: bool) -> Iterator[Check]:
    yield from _identity_center(runtime, cloud, account)
    settings = runtime.settings
    try:
        enabled = enabled_regions(cloud, account)
    except AwsError as error:
        message = f"Could not list its regions, so those that are not covered were not searched: {error}"
        yield Check(account, GLOBAL, "regions", "fail", message, "Update the member stack.", "regions_unknown")
        return
    for region in sorted(set(checked_regions(settings)) - set(enabled)):
        fix = (
            "Enable it, or take it out of the regions setting. StackSets also need it in the home and "
            "management accounts."
        )
        yield Check(
            account, region, "regions", "fail", f"{region} is not enabled in this account.", fix, "region_disabled"
        )
    if everywhere:
        search = search_regions(cloud, runtime.kinds.values(), account, enabled)
        unsearched = [unsearched_region(region, error) for region, error in search.failures.items()]
    else:
        search, unsearched = RegionSearch([*gap_of(runtime, REGIONS).value.places.get(account, ())], {}), []
    for finding in misplaced_center(cloud, runtime.kinds.values(), account, enabled):
        yield from_finding(account, finding.details["region"], "identity_center", finding)
    for finding in (*region_findings({account: tuple(filter(settings.should_search, search.found))}), *unsearched):
        yield from_finding(account, finding.details["region"], "regions", finding)


def _identity_center(runtime: Runtime, cloud: Cloud, account: str) -> Iterator[Check]:
    home, region = runtime.settings.identity_center
    kind = next((each for each in runtime.kinds.values() if each.scope.where is Where.IDENTITY_CENTER), None)
    with suppress(AwsError):  # the sweep reports that
        if kind and account == home and instance_of(cloud, Place(account, region, kind.segment)) is None:
            message = "This account administers no organization's instance here, so Identity Center is not guarded."
            fix = "If you use it, set identity_center_account and identity_center_region."
            yield Check(account, region, "identity_center", "info", message, fix, "no_instance")
