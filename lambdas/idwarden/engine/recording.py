"""The records of one look, and whom each is credited to. Pure, but for the IDs it draws."""

from idwarden.clock import HOUR, iso
from idwarden.engine.assess import Assessment
from idwarden.engine.case import CALLS, HINTS, ORDERS, Case
from idwarden.engine.decide import Decision
from idwarden.engine.endings import Ended
from idwarden.engine.incidents import Transition
from idwarden.engine.remarks import field_changes, remarks
from idwarden.engine.state import change_id
from idwarden.frozen import replace
from idwarden.kinds.protocol import Live
from idwarden.model import (
    Actor,
    Cause,
    Change,
    FieldChange,
    Finding,
    Mode,
    Outcome,
    Record,
    Severity,
    Trigger,
    worst,
)
from idwarden.records import new_id
from idwarden.values import EXISTS, digest, field_of, flatten, value_at

_MOMENTARY = (Outcome.RESTORED, Outcome.PROVISIONED, Outcome.CONFIG_CHANGED)


def new_record(
    case: Case,
    live: Live,
    outcome: Outcome,
    trigger: Trigger,
    actor: Actor | None,
    findings: tuple[Finding, ...],
    now: float,
) -> Record:
    known = case.state.status
    return Record(
        id=new_id(now),
        time=iso(now),
        kind=case.kind.name,
        resource=case.resource,
        account=case.place.account,
        region=case.place.region,
        outcome=outcome,
        trigger=trigger,
        severity=worst(findings),
        name=live.name or (known.name if known else None),
        arn=live.arn or (known.arn if known else None),
        account_name=case.account_name,
        owner=case.policy.owner,
        mode=case.policy.mode,
        actor=actor,
        findings=tuple(replace(finding, marks=(), atoms=(), restorable=False) for finding in findings),
    )


def outcome_of(case: Case, assessment: Assessment, decision: Decision) -> Outcome:
    live, differs = assessment.live, any(each.matters for each in (*assessment.drift, *assessment.waiting))
    was_retired = not assessment.managed and case.state.status and case.state.status.outcome is Outcome.RETIRED
    if not live.exists and (assessment.config.retired or EXISTS in assessment.attribution.final or was_retired):
        return Outcome.RETIRED
    if not live.exists and assessment.managed:
        return Outcome.DELETED if differs else Outcome.DRIFTED
    if differs and decision.outcome is Outcome.RESTORE_FAILED:
        return decision.outcome
    if live.failed:
        return Outcome.PROVISIONING_FAILED
    if differs:
        return decision.outcome
    if not assessment.managed:
        return Outcome.UNMANAGED
    return Outcome.DRIFTED if any(each.matters for each in assessment.others) else Outcome.IN_SYNC


def main_record(
    case: Case, assessment: Assessment, status: Record, ended: Ended | None, obeyed: Change | None, now: float
) -> Record:
    """The status, credited to whoever is behind it, with what their call changed."""
    live, outcome, findings = assessment.live, status.outcome, status.findings
    changes: tuple[FieldChange, ...] = ()
    told = set(case.state.incident.marks if case.state.incident else ())
    origin = assessment.origin(
        [each for each in (*assessment.drift, *assessment.others) if not told.issuperset(each.identity)]
    )
    last = max(live.endings, key=lambda end: end.failure is not None, default=None)
    trigger, actor = status.trigger, status.actor
    if ended:
        trigger, actor, changes = ended.intent.trigger, ended.intent.actor, ended.intent.changes
        outcome = Outcome.RESTORE_FAILED if ended.failure else Outcome.RESTORED
        earlier = [
            replace(each, fix=None) if "undo" in each.details else each  # idwarden has just done that itself
            for each in ended.intent.findings
            if not (ended.failure and each.atoms)
        ]
        findings = distinct([*earlier, *findings], by_message=True)
    elif obeyed:
        trigger, actor = obeyed.trigger, obeyed.actor
        outcome = Outcome.CONFIG_CHANGED if trigger.type is Cause.ACCEPT else outcome
    elif last and last.trigger and (last.failure or not (origin and origin.trigger)):
        trigger, actor = last.trigger, last.actor
        outcome = (
            Outcome.PROVISIONED if not last.failure and outcome in (Outcome.IN_SYNC, Outcome.UNMANAGED) else outcome
        )
    elif origin and origin.trigger:
        trigger, actor = origin.trigger, origin.actor
        # An earlier failure that still stands must not put its label on somebody's new change.
        outcome = Outcome.DRIFTED if outcome is Outcome.PROVISIONING_FAILED else outcome
    elif trigger.type in ORDERS or any(
        each.trigger == trigger and (each.refusal or each.rescan) for each in case.changes
    ):
        trigger, actor = Trigger(Cause.FOLLOW_UP), None
    if not ended and (culprit := next((each for each in case.foreign if each.trigger == trigger), None)):
        findings += remarks(case, assessment, culprit, now)
        changes = field_changes(assessment, culprit)
    main = new_record(case, live, outcome, trigger, actor, findings, now + 1e-6)
    actions = ended.intent.actions if ended else ()
    return replace(
        main, changes=changes, actions=actions, would_restore=status.would_restore, details=status.details
    )


def other_records(case: Case, assessment: Assessment, credited: Trigger | None, now: float) -> list[Record]:
    """Every caller is recorded, whoever the main record is credited to."""
    records, wanted = [], flatten(assessment.attribution.target)
    recorded = set(map(change_id, case.state.unread))
    for change in case.foreign:
        if change.trigger.type in HINTS or change.rescan or change.trigger == credited:
            continue
        findings = remarks(case, assessment, change, now)
        if change_id(change) in recorded and not any(finding.matters for finding in findings):
            continue
        if change.trigger.type in ORDERS:
            outcome = Outcome.REJECTED
            message = "Nothing was done: the resource has changed since it was shown, or a restore is under way."
            findings = (Finding("changed_since", Severity.INFO, message, fix="Run the command again."),)
        elif change.refusal:
            outcome = Outcome.REJECTED
        elif not assessment.managed:
            outcome = Outcome.UNMANAGED
        else:
            trusted = any(finding.code == "awaiting_adoption" for finding in findings)
            sent = flatten(change.values).items()
            differs = any(
                field_of(atom) in assessment.attribution.target and value != value_at(wanted, atom)
                for atom, value in sent
            )
            outcome = Outcome.DRIFTED if differs and not trusted else Outcome.IN_SYNC
        record = new_record(case, assessment.live, outcome, change.trigger, change.actor, findings, now)
        records.append(replace(record, changes=field_changes(assessment, change)))
    return records


def worth_recording(
    case: Case, assessment: Assessment, main: Record, transition: Transition, ended: Ended | None
) -> bool:
    state, live = case.state, assessment.live
    if transition.news or ended or live.endings:
        return True
    if any(change.trigger == main.trigger and change.trigger.type not in HINTS for change in case.foreign):
        return True
    if state.status is None:
        return live.exists or bool(main.findings)
    if state.status.outcome not in _MOMENTARY and _verdict(state.status) != _verdict(main):
        return True
    # The first read of a part is no change.
    return live.parts.issubset(state.ledger.parts) and (live.values if live.exists else {}) != state.values


def _verdict(record: Record) -> tuple[Outcome, set[str]]:
    return record.outcome, {finding.code for finding in record.findings if finding.matters}


def with_notices(
    case: Case, records: list[Record], standing: tuple[Finding, ...], now: float
) -> tuple[list[Record], dict[str, float]]:
    """A remark that matters is an alert of its own. A refusal, which tools repeat, alerts once an hour."""
    noticed = {mark: time for mark, time in case.state.noticed.items() if time > now - HOUR}
    ongoing, result = {finding.message for finding in standing}, []
    for record in records:
        said = [
            each.message
            for each in record.findings
            if each.matters and each.message not in ongoing and "waiting" not in each.details
        ]
        mark = digest([record.actor and (record.actor.role or record.actor.arn), said])
        loud = (
            bool(said)
            and record.trigger.type in CALLS
            and case.policy.mode is not Mode.AUDIT
            and mark not in noticed
        )
        if loud and record.outcome is Outcome.REJECTED:
            noticed[mark] = now
        result.append(replace(record, alert=record.alert or loud))
    return result, dict(list(noticed.items())[-50:])


def adoption_record(case: Case, assessment: Assessment, now: float) -> Record | None:
    attribution = assessment.attribution
    before = flatten(attribution.terms.target)
    adopted = {
        atom: pair
        for atom, pair in attribution.final.items()
        if atom != EXISTS and pair[0] != value_at(before, atom)
    }
    if not adopted:
        if case.config.main or not assessment.config.main:
            return None
        finding = Finding("baseline_taken", Severity.INFO, "What was first seen is now the desired config.")
        return new_record(case, assessment.live, Outcome.ADOPTED, *case.occasion, (finding,), now + 2e-6)
    entry = max((entry for _, entry in adopted.values()), key=lambda entry: entry.time)
    record = new_record(
        case, assessment.live, Outcome.ADOPTED, entry.trigger or case.occasion[0], entry.actor, (), now + 2e-6
    )
    names = dict.fromkeys(map(field_of, adopted))
    return replace(
        record,
        changes=tuple(
            FieldChange(name, attribution.terms.target[name], attribution.target[name]) for name in names
        ),
    )


def distinct(findings: list[Finding], *, by_message: bool = False) -> tuple[Finding, ...]:
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault(finding.message if by_message else (finding.code, finding.identity), finding)
    return tuple(first.values())
