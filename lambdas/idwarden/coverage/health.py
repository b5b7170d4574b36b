"""One incident for each account, whatever is wrong with its coverage and in however many regions."""

from contextlib import suppress
from dataclasses import field
from json import dumps

from idwarden.aws import queues
from idwarden.aws.directory import account_name
from idwarden.coverage.forwarding import (
    COVERAGE,
    FORWARDER_PREFIX,
    REMOVALS,
    TAMPER_SOURCES,
    checked_regions,
    expected_names,
)
from idwarden.coverage.scopes import sweep_scopes
from idwarden.deployment import names
from idwarden.deployment.settings import MEMBER_ROLE, NAME_PREFIX, READER_ROLE, Settings
from idwarden.engine.record.incidents import advance
from idwarden.model import GLOBAL, Actor, Cause, Finding, Outcome, Place, Record, Severity, Trigger, worst
from idwarden.model.events import Event, pick_text
from idwarden.model.records import new_id, shortened
from idwarden.primitives.clock import MINUTE, iso
from idwarden.primitives.codec import encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.runtime import Runtime
from idwarden.store.fleet import read_fleet
from idwarden.store.index import STATUS, index_key
from idwarden.store.state import Incident
from idwarden.store.table import Conflict
from idwarden.store.versioned import Versioned, compare_and_swap, read_versioned

ACCOUNT_CHECK = "account"
TAMPERED = "guardrail_tampered"
REMOVED = "member_stack_removed"
GRACE = 30 * MINUTE
_SWEEP = Trigger(Cause.SWEEP)


@frozen
class Health:
    findings: dict[str, tuple[Finding, ...]] = field(default_factory=dict)  # by the check that owns them
    incident: Incident | None = None
    recorded_day: str | None = None
    seen: tuple[str, ...] = ()
    grace_until: float = 0  # CloudFormation has removed something, and may be about to make it anew

    @property
    def standing(self) -> tuple[Finding, ...]:
        return tuple(finding for findings in self.findings.values() for finding in findings)

    @property
    def tampered(self) -> set[str]:
        """The checks that are waiting for a check."""
        return {
            check
            for check, found in self.findings.items()
            if any(each.code in (TAMPERED, REMOVED) for each in found)
        }


def health_of(runtime: Runtime, account: str) -> Versioned[Health]:
    return read_versioned(runtime.table, str(Place(account, GLOBAL, "coverage")), "health", Health())


def report(
    runtime: Runtime,
    account: str,
    check: str | None,
    findings: list[Finding],
    trigger: Trigger = _SWEEP,
    actor: Actor | None = None,
) -> None:
    """Replaces the findings of one scope, or adds those that come with an event. No check retires them all."""
    # Nothing would ever clear the findings of a region or a kind that the settings no longer name.
    others = {ACCOUNT_CHECK, *(scope.key for scope in sweep_scopes(runtime, account))} - {check} if check else set()

    def write(stored: Versioned[Health]) -> None:
        old, event_id = stored.value, trigger.event_id
        kept = {key: each for key, each in old.findings.items() if key in others}
        now, grace_until = runtime.clock.now(), old.grace_until
        if any(each.code == REMOVED for each in findings) and not old.incident and now > grace_until + GRACE:
            grace_until = now + GRACE
        judged = [_excused(each, grace_until) if now < grace_until else each for each in findings]
        own = (*old.findings.get(check or "", ())[-20:], *judged) if event_id else tuple(judged)
        new = replace(old, findings=kept | ({check: own} if check and own else {}), grace_until=grace_until)
        if event_id in old.seen or new == old:
            return
        update = advance(old.incident, new.standing, runtime.clock.now())
        new = replace(new, incident=update.remaining, seen=(*old.seen[-50:], event_id) if event_id else old.seen)
        record = update.stamp(_record(runtime, stored, new, trigger, actor))
        record = record if check else replace(record, outcome=Outcome.RETIRED)
        _save(runtime, stored, new, record, recorded=update.news or bool(event_id))

    compare_and_swap(lambda: health_of(runtime, account), write)


def _excused(finding: Finding, until: float) -> Finding:
    if finding.code == TAMPERED or not finding.matters:
        return finding
    message = f"{finding.message} This alerts if it is still so after {iso(until)}."
    return replace(
        finding, severity=Severity.INFO, message=message, details=finding.details | {"grace": iso(until)}
    )


def is_hole(finding: Finding) -> bool:
    return finding.matters or "grace" in finding.details


def daily_record(runtime: Runtime, account: str, swept: dict[str, float]) -> None:
    """Lets an auditor see that the guardrail was running on a day when nothing happened."""
    stored, now = health_of(runtime, account), runtime.clock.now()
    if stored.value.recorded_day == iso(now)[:10]:
        return
    details = {
        "last_sweeps": {key: iso(time) if time else None for key, time in swept.items()},
        "restores_paused": read_fleet(runtime.table).value.pause_at(now) is not None,
    }
    record = replace(_record(runtime, stored, stored.value, Trigger(Cause.SWEEP, "daily"), None), details=details)
    record = replace(advance(stored.value.incident, stored.value.standing, now).stamp(record), alert=False)
    with suppress(Conflict):  # the next tick tries again
        _save(runtime, stored, replace(stored.value, recorded_day=iso(now)[:10]), record, recorded=True)


def inactive(account: str, state: str) -> Finding:
    what = "has left the organization" if state == "DEPARTED" else f"is {state.lower().replace('_', ' ')}"
    fix = "If that is meant to last, add the account to excluded_accounts."
    return Finding(
        "account_unavailable", Severity.HIGH, f"Account {account} {what}, so it is not guarded.", fix=fix
    )


def report_tampering(runtime: Runtime, event: Event) -> None:
    """The finding stands until the next check of that region finds everything in place."""
    watched = any(
        event.source == f"{each.service}.amazonaws.com" and event.name in each.names for each in TAMPER_SOURCES
    )
    target = next(filter(None, (pick_text(event.request, key) for key in ("roleName", "rule", "name"))), "")
    if not watched or not target.startswith(NAME_PREFIX) or event.refusal:
        return
    if event.region not in checked_regions(runtime.settings) or _is_upgrade(runtime, event, target):
        return
    region = _checking_region(runtime.settings, event, target)
    finding = Finding(
        TAMPERED,
        Severity.CRITICAL,
        f"{event.name} was called on {target} in {event.region}. idwarden may no longer see or reach this account.",
        fix=f"Run: idwarden doctor --account {event.account}",
        details={"region": region},
    )
    if event.actor.via == "cloudformation":
        # StackSets delete an account's stack before they make it anew, when it moves or `ous` changes.
        finding = replace(
            finding, code=REMOVED, severity=Severity.HIGH, message=f"CloudFormation: {finding.message}"
        )
    before = health_of(runtime, event.account).value.grace_until
    report(runtime, event.account, f"{region}/{COVERAGE}", [finding], event.trigger, event.actor)
    if (until := health_of(runtime, event.account).value.grace_until) != before:
        check_after(runtime, event.account, until)


def check_after(runtime: Runtime, account: str, time: float) -> None:
    """If this message is lost, the next tick checks."""
    delay = min(time - runtime.clock.now() + 1, queues.LONGEST_DELAY)
    queues.send(runtime.cloud, names.SWEEP_QUEUE, [{"check": account, "after": time}], delay)


def _checking_region(settings: Settings, event: Event, target: str) -> str:
    """IAM's events all come from one region, but a role is checked in the region whose stack makes it."""
    regions = {f"{FORWARDER_PREFIX}{region}": region for region in checked_regions(settings)}
    regions |= dict.fromkeys((MEMBER_ROLE, READER_ROLE), settings.region)
    return regions.get(target, event.region)


def _is_upgrade(runtime: Runtime, event: Event, target: str) -> bool:
    """An upgrade rewrites rules and roles, and removes those no longer wanted. The daily check finds any harm."""
    wanted = target in expected_names(runtime.settings, runtime.kinds.values(), event.region)
    return event.actor.via == "cloudformation" and not (event.name in REMOVALS and wanted)


def _record(
    runtime: Runtime, stored: Versioned[Health], health: Health, trigger: Trigger, actor: Actor | None
) -> Record:
    now, account, findings = runtime.clock.now(), Place.of(stored.pk).account, health.standing
    outcome = Outcome.ERROR if any(map(is_hole, findings)) else Outcome.IN_SYNC
    record = Record(new_id(now), iso(now), COVERAGE, stored.pk, account, GLOBAL, outcome, trigger, worst(findings))
    return replace(
        record, name="coverage", account_name=account_name(runtime.cloud, account), actor=actor, findings=findings
    )


def _save(runtime: Runtime, stored: Versioned[Health], health: Health, record: Record, *, recorded: bool) -> None:
    view = dumps(encode(shortened(replace(record, alert=False), 30_000))) if health.incident else None
    saving = stored.setting(health, shelf=index_key(STATUS, stored.pk) if view else None, view=view)
    runtime.table.write(saving, *([runtime.audit.adding(record)] if recorded else []))
