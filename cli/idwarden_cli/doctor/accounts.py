"""Checks of one covered account."""

from collections.abc import Iterator
from itertools import islice

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import ACTIVE, Directory
from idwarden.coverage.checks import holes, unreachable
from idwarden.coverage.forwarding import checked_regions
from idwarden.coverage.health import health_of, inactive
from idwarden.coverage.scopes import progress_in
from idwarden.model import GLOBAL, Cause
from idwarden.primitives.clock import DAY, iso
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden.store.fleet import read_fleet
from idwarden_cli.doctor.check import NO_EVENT, NO_SWEEP, Check, from_finding
from idwarden_cli.doctor.regions import region_checks

_RECENT_RECORDS = 200


def account_checks(
    runtime: Runtime, cloud: Cloud, organization: Directory, account: str, *, everywhere: bool
) -> Iterator[Check]:
    if (state := organization.account(account).state) != ACTIVE:
        yield from_finding(account, GLOBAL, "account", inactive(account, state))
        return
    try:
        cloud.reach(account)
    except AwsError as error:
        yield from_finding(account, GLOBAL, "role", unreachable(cloud, account, error))
        return
    yield Check(account, GLOBAL, "role", "ok")
    for region in checked_regions(runtime.settings):
        for name, findings in holes(cloud, runtime.kinds, account, region).items():
            yield from [from_finding(account, region, name, finding) for finding in findings] or [
                Check(account, region, name, "ok")
            ]
    # Only the function can try the role that writes, so its last sweep speaks for it.
    for scope, known in health_of(runtime, account).value.findings.items():
        if not scope.endswith("/Coverage"):
            yield from (from_finding(account, each.details.get("region", GLOBAL), "sweep", each) for each in known)
    yield from _activity(runtime, account)
    yield from region_checks(runtime, cloud, account, everywhere=everywhere)


def _activity(runtime: Runtime, account: str) -> Iterator[Check]:
    now, installed = runtime.clock.now(), read_fleet(runtime.table).value.installed
    finished: dict[str, float] = {}
    for scope, cell in progress_in(runtime, account).items():
        finished[scope.region] = min(finished.get(scope.region, now), cell.value.finished)
    for region, time in finished.items():
        overdue = now - (time or installed or now) > 2 * DAY
        fix = "Run: idwarden sweep --wait  If it stalls, see the log of idwarden-reconcile." if overdue else None
        yield Check(
            account,
            region,
            "last_sweep",
            "fail" if overdue else "ok",
            iso(time) if time else NO_SWEEP,
            fix,
            "sweep_overdue" if overdue else None,
        )
    latest: dict[str, str] = {}
    for record in islice(runtime.audit.search(Query(account=account), _RECENT_RECORDS), _RECENT_RECORDS):
        if record.trigger.type is Cause.EVENT:
            latest.setdefault(record.region, record.time)
    yield from (Check(account, region, "last_event", "ok", latest.get(region, NO_EVENT)) for region in finished)
