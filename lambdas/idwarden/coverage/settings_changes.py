"""Changes to the deployment's settings that guard less. The history of its parameter has each, and who made it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from idwarden.aws.directory import Directory
from idwarden.deployment.settings import DEPLOYMENT_PARAMETER, Route, Settings
from idwarden.kinds import enabled_kinds
from idwarden.model import Actor, Cause, Trigger
from idwarden.policy.weakening import unmatched
from idwarden.primitives.clock import epoch, iso
from idwarden.primitives.codec import decode
from idwarden.primitives.durations import format_duration
from idwarden.primitives.frozen import frozen
from idwarden.primitives.text import count, series
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import guard_weakened
from idwarden.store.versioned import Versioned, compare_and_swap, read_versioned


@frozen
class Deployed:
    settings: Settings
    time: float
    by: str


@frozen
class Reviewed:
    until: float = 0  # when the latest settings that have been compared were deployed


def history(runtime: Runtime) -> list[Deployed]:
    """Oldest first."""
    versions = runtime.cloud.home("ssm").items("GetParameterHistory", "Parameters", Name=DEPLOYMENT_PARAMETER)
    return [deployed for each in sorted(versions, key=lambda each: each["Version"]) if (deployed := _read(each))]


def review(runtime: Runtime, deployments: list[Deployed], organization: Directory) -> None:
    """The first review looks only at the latest change."""
    has_teams = any(each.kind == "Team" for each in runtime.policies())

    def write(stored: Versioned[Reviewed]) -> None:
        changes = [pair for pair in pairwise(deployments) if pair[1].time > stored.value.until]
        records = [
            guard_weakened(
                runtime, Trigger(Cause.SWEEP, "deploy", event_time=iso(new.time)), Actor(new.by, "settings"), found
            )
            for old, new in (changes if stored.value.until else changes[-1:])
            if (found := [*weakened(old.settings, new.settings, organization, has_teams)])
        ]
        if deployments and deployments[-1].time != stored.value.until:
            stored.set(Reviewed(deployments[-1].time), *map(runtime.audit.adding, records))

    compare_and_swap(lambda: read_versioned(runtime.table, "settings", "reviewed", Reviewed()), write)


def weakened(old: Settings, new: Settings, organization: Directory, has_teams: bool) -> Iterator[str]:
    lost = {
        "These kinds are no longer watched": enabled_kinds(old).keys() - enabled_kinds(new).keys(),
        "These kinds are no longer restored": {*old.restorable} - {*new.restorable},
        "These regions are no longer covered": {*old.all_regions} - {*new.all_regions},
        "These regions are no longer searched": {*new.unguarded_regions} - {*old.unguarded_regions},
        "These accounts are no longer covered": {*organization.covered(old)} - {*organization.covered(new)},
        "These issuers are now expected": {*new.expected_issuers} - {*old.expected_issuers},
        # While there is no team, everybody is one.
        "These roles are now operators": unmatched(new.operators, old.operators, new.account) if has_teams else (),
    }
    yield from (f"{what}: {series(sorted(names), 20)}." for what, names in lost.items() if names)
    if old.identity_center != new.identity_center:
        yield "Identity Center is no longer watched in {}, {}.".format(*old.identity_center)
    if old.include_management_account is None and new.include_management_account is False:
        yield "The management account is now left out on purpose."
    if new.sweep_interval > old.sweep_interval:
        yield f"Sweeps are now {format_duration(int(new.sweep_interval))} apart."
    if new.timing.settle > old.timing.settle:
        yield f"Restores now wait up to {format_duration(int(new.timing.settle))} for CloudTrail."
    if new.retention_days < old.retention_days:
        yield f"Audit records are now kept for {count(new.retention_days, 'day')}, down from {old.retention_days}."
    if old.archive_bucket and not new.archive_bucket:
        yield "Audit records are no longer archived."
    for audience in old.audiences:
        staying = {member for each in new.audiences if _hears_as_much(each, audience) for member in each.members}
        if left := {*audience.members} - staying:
            yield f"Fewer alerts, or none, now reach {count(len(left), f'{audience.channel} subscriber')}."


def _hears_as_much(new: Route, old: Route) -> bool:
    filters = ((new.owners, old.owners), (new.kinds, old.kinds), (new.accounts, old.accounts))
    return new.min_severity.rank <= old.min_severity.rank and all(
        not now or (before and {*before} <= {*now}) for now, before in filters
    )


def _read(version: dict[str, Any]) -> Deployed | None:
    """None for a value that no deployment wrote."""
    with suppress(ValueError, TypeError, AttributeError):
        settings = decode(Settings, json.loads(version["Value"]))
        return Deployed(settings, epoch(version["LastModifiedDate"]), version.get("LastModifiedUser", "unknown"))
    return None
