"""The records of one look, and whom each is credited to. Pure, but for the IDs it draws."""

from collections.abc import Callable

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.decide.decision import Decision
from idwarden.engine.inputs import CALLS, HINTS, ORDERS, Inputs
from idwarden.engine.record.call_findings import call_findings, field_changes
from idwarden.engine.record.credit import credit_for
from idwarden.engine.record.finding_notes import as_news
from idwarden.engine.record.incidents import IncidentUpdate
from idwarden.engine.record.particulars import written_by
from idwarden.engine.restore_progress import RestoreEnd
from idwarden.kinds.affected import affected_accounts
from idwarden.kinds.exchange import Live
from idwarden.model import (
    Actor,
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
from idwarden.model.records import new_id
from idwarden.model.values import EXISTS, digest, field_of, flatten, value_at
from idwarden.primitives.clock import HOUR, iso
from idwarden.primitives.frozen import replace
from idwarden.store.state import change_id

_LONGEST_LIST = 100
_MOMENTARY = (Outcome.RESTORED, Outcome.PROVISIONED, Outcome.CONFIG_CHANGED)


def new_record(
    inputs: Inputs,
    live: Live,
    outcome: Outcome,
    trigger: Trigger,
    actor: Actor | None,
    findings: tuple[Finding, ...],
    now: float,
) -> Record:
    known = inputs.state.status
    return Record(
        id=new_id(now),
        time=iso(now),
        kind=inputs.kind.name,
        resource=inputs.resource,
        account=inputs.place.account,
        region=inputs.place.region,
        outcome=outcome,
        trigger=trigger,
        severity=worst(findings),
        name=live.name or (known.name if known else None),
        arn=live.arn or (known.arn if known else None),
        account_name=inputs.account_name,
        owner=inputs.policy.owner,
        mode=inputs.policy.mode,
        actor=actor,
        findings=tuple(finding.for_a_record() for finding in findings),
        affected_accounts=affected_accounts(inputs.kind, inputs.place.account, (), (), ()),
        changed=False,
    )


def outcome_of(inputs: Inputs, assessment: Assessment, decision: Decision) -> Outcome:
    live, differs = assessment.live, any(each.matters for each in (*assessment.drift, *assessment.waiting))
    was_retired = not assessment.managed and inputs.state.status and inputs.state.status.outcome is Outcome.RETIRED
    if not live.exists and (assessment.config.retired or EXISTS in assessment.authorship.final or was_retired):
        return Outcome.RETIRED
    if not live.exists and assessment.managed:
        return Outcome.DELETED if differs else Outcome.DRIFTED
    if differs and decision.outcome is Outcome.RESTORE_FAILED:
        return decision.outcome
    if live.requests.failed:
        return Outcome.PROVISIONING_FAILED
    if differs:
        return decision.outcome
    if not assessment.managed:
        return Outcome.UNMANAGED
    return Outcome.DRIFTED if any(each.matters for each in assessment.others) else Outcome.IN_SYNC


def main_record(
    inputs: Inputs,
    assessment: Assessment,
    status: Record,
    ended: RestoreEnd | None,
    obeyed: Change | None,
    now: float,
) -> Record:
    """The status, credited to whoever is behind it, with what their call changed."""
    credit, findings = credit_for(inputs, assessment, status, ended, obeyed), status.findings
    main = replace(
        status,
        id=new_id(now + 1e-6),
        incident_id=None,
        incident_state=None,
        incident_opened=None,
        outcome=credit.outcome,
        trigger=credit.trigger,
        actor=credit.actor,
    )
    if ended:
        restored = [each for each in as_news(inputs, ended.intent.findings) if not (ended.failure and each.atoms)]
        findings = without_repeats(
            [*(replace(each, fix=None) if each.fix_undoes else each for each in restored), *findings]
        )
        main = replace(main, changes=ended.intent.changes, actions=ended.intent.actions)
        main = main if ended.failure else replace(main, written=written_by(inputs, assessment.live, ended.intent))
    elif call := next((each for each in inputs.foreign if each.trigger == credit.trigger), None):
        findings += call_findings(inputs, assessment, call, now)
        main = replace(main, changes=field_changes(assessment, call))
    return replace(main, findings=tuple(map(Finding.for_a_record, findings)), severity=worst(findings))


def other_records(inputs: Inputs, assessment: Assessment, credited: Trigger | None, now: float) -> list[Record]:
    """Every caller is recorded, whoever the main record is credited to."""
    records, wanted = [], flatten(assessment.authorship.target)
    recorded = set(map(change_id, inputs.state.unread))
    for change in inputs.foreign:
        if change.trigger.type in HINTS or change.rescan or change.trigger == credited:
            continue
        findings = call_findings(inputs, assessment, change, now)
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
                field_of(atom) in assessment.authorship.target and value != value_at(wanted, atom)
                for atom, value in sent
            )
            outcome = Outcome.DRIFTED if differs and not trusted else Outcome.IN_SYNC
        record = new_record(inputs, assessment.live, outcome, change.trigger, change.actor, findings, now)
        records.append(replace(record, changes=field_changes(assessment, change)))
    return records


def worth_recording(
    inputs: Inputs, assessment: Assessment, main: Record, update: IncidentUpdate, ended: RestoreEnd | None
) -> bool:
    state, live = inputs.state, assessment.live
    if update.news or ended or live.requests.results:
        return True
    if any(change.trigger == main.trigger and change.trigger.type not in HINTS for change in inputs.foreign):
        return True
    if state.status is None:
        return live.exists or bool(main.findings)
    if state.status.outcome not in _MOMENTARY and _verdict(state.status) != _verdict(main):
        return True
    # The first read of a part is no change.
    return live.parts.issubset(state.ledger.parts) and (live.values if live.exists else {}) != state.values


def _verdict(record: Record) -> tuple[Outcome, set[str]]:
    return record.outcome, {finding.code for finding in record.findings if finding.matters}


def with_call_notices(inputs: Inputs, records: list[Record], now: float) -> tuple[list[Record], dict[str, float]]:
    """A finding about one call is an alert of its own. A refusal that tools repeat alerts once an hour."""
    noticed, result = {mark: time for mark, time in inputs.state.noticed.items() if time > now - HOUR}, []
    for record in records:
        said = [each.message for each in record.findings if each.about_call and each.matters]
        if said and record.trigger.type in CALLS and inputs.policy.mode is not Mode.AUDIT:
            mark = digest([record.actor and (record.actor.role or record.actor.arn), said])
            record = replace(record, alert=record.alert or mark not in noticed)
            if record.outcome is Outcome.REJECTED:
                noticed.setdefault(mark, now)
        result.append(record)
    return result, dict(list(noticed.items())[-50:])


def adoption_record(inputs: Inputs, assessment: Assessment, now: float) -> Record | None:
    authorship = assessment.authorship
    before = flatten(authorship.context.target)
    adopted = {
        atom: pair
        for atom, pair in authorship.final.items()
        if atom != EXISTS and pair[0] != value_at(before, atom)
    }
    if not adopted:
        if inputs.config.main or not assessment.config.main:
            return None
        finding = Finding("baseline_taken", Severity.INFO, "What was first seen is now the desired config.")
        return new_record(inputs, assessment.live, Outcome.ADOPTED, *inputs.cause, (finding,), now + 2e-6)
    entry = max((entry for _, entry in adopted.values()), key=lambda entry: entry.time)
    record = new_record(
        inputs, assessment.live, Outcome.ADOPTED, entry.trigger or inputs.cause[0], entry.actor, (), now + 2e-6
    )
    names = dict.fromkeys(map(field_of, adopted))
    changes = (FieldChange(name, authorship.context.target[name], authorship.target[name]) for name in names)
    return replace(record, changes=tuple(map(_without_the_unchanged, changes)))


def _without_the_unchanged(change: FieldChange) -> FieldChange:
    """Of a long list, only the members that went and those that came."""
    if not (isinstance(change.before, list) and len(change.before) > _LONGEST_LIST):
        return change
    before, after = set(change.before), set(change.after)
    return FieldChange(change.field, sorted(before - after), sorted(after - before))


def with_ending(inputs: Inputs, assessment: Assessment, record: Record) -> Record:
    """An incident that a waiver ends is not over in the way that "cleared" suggests."""
    marks = set(inputs.state.incident.marks if inputs.state.incident else ())
    findings = (*assessment.drift, *assessment.waiting, *assessment.others)
    waivers = {
        each.details["waived_by"]
        for each in findings
        if "waived_by" in each.details and not marks.isdisjoint(each.identity)
    }
    if not waivers or record.incident_state != "resolved":
        return record
    return replace(record, details=record.details | {"ended_by_waivers": sorted(waivers)})


def distinct(findings: list[Finding]) -> tuple[Finding, ...]:
    return _first_of_each(findings, lambda finding: (finding.code, finding.identity))


def without_repeats(findings: list[Finding]) -> tuple[Finding, ...]:
    """For the reader: no sentence is shown twice."""
    return _first_of_each(findings, lambda finding: finding.message)


def _first_of_each(findings: list[Finding], key: Callable[[Finding], object]) -> tuple[Finding, ...]:
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault(key(finding), finding)
    return tuple(first.values())
