"""Calls on idwarden's own rules and roles. CloudFormation's may be an upgrade, so a check decides about those."""

from fnmatch import fnmatchcase

from idwarden.aws import queues
from idwarden.coverage.forwarding import (
    COVERAGE,
    FORWARDER_PREFIX,
    REMOVALS,
    ROLE_POLICY,
    TAMPER_SOURCES,
    checked_regions,
    expected_names,
)
from idwarden.coverage.health import CHECK_AT, FIRST, REMOVED, REWRITTEN, TAMPERED, check_after, health_of, report
from idwarden.deployment import names
from idwarden.deployment.settings import MEMBER_ROLE, NAME_PREFIX, READER_ROLE, Settings
from idwarden.model import Finding, Severity
from idwarden.model.actors import role_of
from idwarden.model.events import Event, pick_text
from idwarden.primitives.clock import MINUTE, iso
from idwarden.runtime import Runtime
from idwarden.store.sweeps import SweepScope, progress_of

_STACK_UPDATE = 5 * MINUTE  # until one account's stack is taken to have finished
_NEVER_IN_AN_UPGRADE = ("AttachRolePolicy", "DisableRule", "PutRolePermissionsBoundary")
_STACK_SET_ROLES = (
    "stacksets-exec-*",
    "*StackSetExecutionRole",
    "AWSControlTowerExecution",
    "idwarden-home-regions",
)


def report_tampering(runtime: Runtime, event: Event) -> None:
    """The finding stands until the next check of that region finds everything in place."""
    watched = any(
        event.source == f"{each.service}.amazonaws.com" and event.name in each.names for each in TAMPER_SOURCES
    )
    target = next(filter(None, (pick_text(event.request, key) for key in ("roleName", "rule", "name"))), "").lower()
    if not watched or not target.startswith(NAME_PREFIX) or event.refusal:
        return
    if event.region not in checked_regions(runtime.settings):
        return
    scope = SweepScope(event.account, _checking_region(runtime.settings, event, target), COVERAGE)
    call = f"{event.name} was called on {target} in {event.region}."
    wanted = target in expected_names(runtime.settings, runtime.kinds.values(), event.region)
    if not _may_be_an_upgrade(event):
        _report(runtime, scope, event, TAMPERED, Severity.CRITICAL, call)
    elif event.name in REMOVALS and wanted and _is_by_stack_sets(event):
        _allow_grace(runtime, scope, event, call)
    elif wanted or event.name not in REMOVALS:
        _check_soon(runtime, scope, event, call)


def _may_be_an_upgrade(event: Event) -> bool:
    return (
        event.actor.via == "cloudformation"
        and event.name not in _NEVER_IN_AN_UPGRADE
        and pick_text(event.request, "state") != "DISABLED"
        and (event.name != "PutRolePolicy" or pick_text(event.request, "policyName") == ROLE_POLICY)
    )


def _is_by_stack_sets(event: Event) -> bool:
    """Anybody can name a role like this, and gains half an hour by it."""
    _, name = role_of(event.actor) or ("", "")
    return any(fnmatchcase(name, pattern) for pattern in _STACK_SET_ROLES)


def _allow_grace(runtime: Runtime, scope: SweepScope, event: Event, call: str) -> None:
    """StackSets delete an account's stack before they make it anew, when it moves or `ous` changes."""
    before = health_of(runtime, scope.account).value.grace_until
    _report(runtime, scope, event, REMOVED, Severity.HIGH, f"CloudFormation: {call}")
    if (until := health_of(runtime, scope.account).value.grace_until) != before:
        check_after(runtime, scope.account, until)


def _check_soon(runtime: Runtime, scope: SweepScope, event: Event, call: str) -> None:
    """One record and one check for each caller's update, which makes dozens of calls."""
    now, pending = runtime.clock.now(), health_of(runtime, scope.account).value.findings.get(scope.key, ())
    callers = {each.actor.identity for each in pending if each.actor and each.details.get(CHECK_AT, "") > iso(now)}
    if event.actor.identity in callers:
        return
    # A first stack may wait long for the other regions' stacks, without which nothing can be checked.
    checked = progress_of(runtime.table, scope).value
    is_first = not checked.covered_since and checked.error in (
        None,
        "role_unavailable",
        "role_missing",
        "rule_missing",
    )
    details = {"region": scope.region, CHECK_AT: iso(now + _STACK_UPDATE)} | ({FIRST: True} if is_first else {})
    finding = Finding(
        REWRITTEN, Severity.INFO, f"Through CloudFormation, {call}", details=details, actor=event.actor
    )
    report(runtime, scope.account, scope.key, [finding], event.trigger, event.actor)
    if not is_first:
        sweep = {"account_sweep": {"account": scope.account, "scheduled": True}}
        queues.send(runtime.cloud, names.SWEEP_QUEUE, [sweep], _STACK_UPDATE + 1)


def _report(runtime: Runtime, scope: SweepScope, event: Event, code: str, severity: Severity, call: str) -> None:
    finding = Finding(
        code,
        severity,
        f"{call} idwarden may no longer see or reach this account.",
        fix=f"Run: idwarden doctor --account {scope.account}",
        details={"region": scope.region},
    )
    report(runtime, scope.account, scope.key, [finding], event.trigger, event.actor)


def _checking_region(settings: Settings, event: Event, target: str) -> str:
    """IAM's events all come from one region, but a role is checked in the region whose stack makes it."""
    regions = {f"{FORWARDER_PREFIX}{region}": region for region in checked_regions(settings)}
    regions |= dict.fromkeys((MEMBER_ROLE, READER_ROLE), settings.region)
    return regions.get(target, event.region)
