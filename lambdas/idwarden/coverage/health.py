"""One incident for each account, whatever is wrong with its coverage and in however many regions."""

from contextlib import suppress
from dataclasses import field
from json import dumps

from idwarden.aws import queues
from idwarden.aws.directory import account_name
from idwarden.coverage.forwarding import (
    COVERAGE,
)
from idwarden.coverage.gaps import UPGRADES
from idwarden.coverage.scopes import sweep_scopes
from idwarden.deployment import names
from idwarden.model import GLOBAL, Actor, Cause, Finding, Mode, Outcome, Place, Record, Severity, Trigger, worst
from idwarden.model.records import new_id, shortened
from idwarden.notices.facts import Facts
from idwarden.notices.rules import IncidentNotice, Why, about_incident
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
REWRITTEN = "changed_by_cloudformation"
CHECK_AT = "check_at"  # in the details of a call that a check is to decide about
FIRST = "first_stack"  # in the same details: nothing was there to tamper with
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
    def all_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for findings in self.findings.values() for finding in findings)

    @property
    def tampered(self) -> set[str]:
        """The checks that are waiting for a check."""
        return {
            check
            for check, found in self.findings.items()
            if any(each.code in (TAMPERED, REMOVED, REWRITTEN) for each in found)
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
        earlier = old.findings.get(check or "", ())[-20:]
        of_check = (*earlier, *judged) if event_id else _after_check(earlier, judged, now)
        if check == ACCOUNT_CHECK and any(
            each.matters and _a_stack_can_cause(each) for each in judged
        ):  # so no region can be checked
            kept = {key: _blamed(each, now) for key, each in kept.items()}
        new = replace(
            old, findings=kept | ({check: of_check} if check and of_check else {}), grace_until=grace_until
        )
        if event_id in old.seen or new == old:
            return
        notice = about_incident(old.incident, Facts(findings=new.all_findings), Mode.ALERT, runtime.clock.now())
        new = replace(new, incident=notice.still_open, seen=(*old.seen[-50:], event_id) if event_id else old.seen)
        record = notice.told_by(_record(runtime, stored, new, trigger, actor or _newly_accused(old, new)))
        record = record if check else replace(record, outcome=Outcome.RETIRED)
        _save(runtime, stored, new, record, recorded=notice.changed or bool(event_id))

    compare_and_swap(lambda: health_of(runtime, account), write)


def _after_check(earlier: tuple[Finding, ...], found: list[Finding], now: float) -> tuple[Finding, ...]:
    """CloudFormation's call was an upgrade, unless the check that follows it finds a new hole."""
    holes, known = [each for each in found if each.matters], {each.message for each in earlier}
    calls = tuple(each for each in earlier if CHECK_AT in each.details)
    if any(each.message not in known and _a_stack_can_cause(each) for each in holes):
        calls = _blamed(calls, now)
    open_calls = (each for each in calls if (holes if each.code == TAMPERED else not _is_due(each, now)))
    # Members that await an upgrade are one incident for the organization.
    return (*open_calls, *(each for each in found if each.code != UPGRADES))


def _a_stack_can_cause(hole: Finding) -> bool:
    lost_right = hole.code == "unreadable" and "not authorized" in hole.message
    return lost_right or hole.code == UPGRADES or hole.code.startswith(("role_", "rule_"))


def _blamed(findings: tuple[Finding, ...], now: float) -> tuple[Finding, ...]:
    return tuple(
        _as_tampering(each) if _is_due(each, now) and FIRST not in each.details else each for each in findings
    )


def _is_due(finding: Finding, now: float) -> bool:
    return finding.code == REWRITTEN and finding.details[CHECK_AT] <= iso(now)


def _as_tampering(call: Finding) -> Finding:
    return replace(
        call,
        code=TAMPERED,
        severity=Severity.CRITICAL,
        message=f"{call.message} That left the rules and roles there unlike this deployment's template.",
        fix="Find out whose stack it was. Then run: idwarden doctor",
        marks=(f"{TAMPERED} {call.details[CHECK_AT]}",),
    )


def _newly_accused(old: Health, new: Health) -> Actor | None:
    return next(
        (each.actor for each in new.all_findings if each.code == TAMPERED and each not in old.all_findings), None
    )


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
    record = IncidentNotice(Why.BOOKKEEPING, stored.value.incident).told_by(record)
    with suppress(Conflict):  # the next tick tries again
        _save(runtime, stored, replace(stored.value, recorded_day=iso(now)[:10]), record, recorded=True)


def inactive(account: str, state: str) -> Finding:
    what = "has left the organization" if state == "DEPARTED" else f"is {state.lower().replace('_', ' ')}"
    fix = "If that is meant to last, add the account to excluded_accounts."
    return Finding(
        "account_unavailable", Severity.HIGH, f"Account {account} {what}, so it is not guarded.", fix=fix
    )


def check_after(runtime: Runtime, account: str, time: float) -> None:
    """If this message is lost, the next tick checks."""
    delay = min(time - runtime.clock.now() + 1, queues.LONGEST_DELAY)
    queues.send(runtime.cloud, names.SWEEP_QUEUE, [{"check": account, "after": time}], delay)


def _record(
    runtime: Runtime, stored: Versioned[Health], health: Health, trigger: Trigger, actor: Actor | None
) -> Record:
    now, account, findings = runtime.clock.now(), Place.of(stored.pk).account, health.all_findings
    outcome = Outcome.ERROR if any(map(is_hole, findings)) else Outcome.IN_SYNC
    record = Record(new_id(now), iso(now), COVERAGE, stored.pk, account, GLOBAL, outcome, trigger, worst(findings))
    return replace(
        record, name="coverage", account_name=account_name(runtime.cloud, account), actor=actor, findings=findings
    )


def _save(runtime: Runtime, stored: Versioned[Health], health: Health, record: Record, *, recorded: bool) -> None:
    view = dumps(encode(shortened(replace(record, alert=False, why=None), 30_000))) if health.incident else None
    saving = stored.setting(health, shelf=index_key(STATUS, stored.pk) if view else None, view=view)
    runtime.table.write(saving, *([runtime.audit.adding(record)] if recorded else []))
