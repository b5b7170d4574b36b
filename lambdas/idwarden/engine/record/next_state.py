"""From what a look found and did to the resource's next state, its records, and the time of the next look."""

from collections.abc import Sequence
from typing import Any

from idwarden.config.documents import Config
from idwarden.engine.authorship.ledger import heard
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.decide.brakes import MOST_ATTEMPTS, attempts_at, fingerprint, removals_held_at
from idwarden.engine.decide.decision import Decision
from idwarden.engine.inputs import Inputs
from idwarden.engine.messages.search import failure_after
from idwarden.engine.read.request import first_name, remembering
from idwarden.engine.record.call_alerts import CallAlerts, announced, gather
from idwarden.engine.record.day_one import with_trust_advice
from idwarden.engine.record.finding_notes import as_news, with_notes
from idwarden.engine.record.floods import flood_after, keys_of
from idwarden.engine.record.incidents import IncidentUpdate, advance
from idwarden.engine.record.kept_values import beside_kept, kept_values
from idwarden.engine.record.particulars import as_status, snapshot_of, with_particulars, worded
from idwarden.engine.record.records import (
    adoption_record,
    distinct,
    main_record,
    new_record,
    other_records,
    outcome_of,
    with_call_notices,
    with_ending,
    worth_recording,
)
from idwarden.engine.record.waits import next_deadline, next_search, with_waits
from idwarden.engine.restore_progress import Phase, RestoreEnd
from idwarden.model import (
    Actor,
    Change,
    Finding,
    Mode,
    Outcome,
    Record,
    Standing,
    Trigger,
)
from idwarden.model.access import AccessEntry
from idwarden.model.values import MAIN_PART, field_of, flatten, value_at
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Block, Flood, State
from idwarden.store.table import Write


@frozen
class LookResult:
    state: State
    config: Config
    records: list[Record]
    wake_at: float | None = None
    author: tuple[Trigger, Actor | None] | None = None  # of a change to the config
    flood: Flood | None = None
    put_off: bool = False  # nothing was read, so the changes stay in the journal
    writes: Sequence[Write] = ()  # for the same transaction
    access: Sequence[AccessEntry] = ()
    related: Sequence[tuple[str, str]] = ()  # other resources that are now worth a look, by kind and ID


def record_look(
    inputs: Inputs,
    assessment: Assessment,
    decision: Decision,
    ended: RestoreEnd | None,
    now: float,
    *,
    obeyed: Change | None = None,
) -> LookResult:
    state, live = inputs.state, assessment.live
    intent, decision = (None, replace(decision, parts=())) if ended else (state.intent, decision)
    restoring = bool(intent or decision.parts)
    assessment = with_notes(inputs, with_waits(inputs, assessment, decision, now))
    failure = failure_after(inputs, now)
    reasons = (ended.failure if ended else None, decision.reason, failure.finding if failure else None)
    standing = distinct([*assessment.drift, *assessment.others, *as_news(inputs, filter(None, reasons))])
    news = gather(inputs, assessment, state.intent, restoring, now)
    under_way = as_news(inputs, (each for each in intent.findings if each.atoms)) if intent else ()
    # Drift that is restored at once is one alert, at the end, unless a call's alert cannot wait that long.
    update = (
        IncidentUpdate(state.incident)
        if restoring and not news.prompt
        else _transition(
            inputs,
            assessment,
            news,
            (*standing, *under_way),
            ended,
            restoring or decision.pending,
            now,
            complete=not (assessment.waiting or restoring),
        )
    )

    findings = (*standing, *map(_while_waiting, assessment.waiting))
    outcome = Outcome.ERROR if failure and failure.finding else outcome_of(inputs, assessment, decision)
    status = new_record(inputs, live, outcome, *inputs.cause, findings, now)
    status = replace(update.stamp(status, main=False), would_restore=decision.would_restore, details=live.summary)
    main = main_record(inputs, assessment, status, ended, obeyed, now)
    records = other_records(
        inputs, assessment, intent.trigger if intent else None if restoring else main.trigger, now
    )
    if not restoring and worth_recording(inputs, assessment, main, update, ended):
        records.append(with_ending(inputs, assessment, update.stamp(main)))
        status = as_status(inputs, live, records[-1])
    else:
        status = as_status(inputs, live, status)
        if state.status and _what_readers_see(state.status) == _what_readers_see(status):
            status = state.status  # so that a look that finds nothing new stores nothing
    records, noticed = with_call_notices(inputs, records, now)
    context = distinct([*map(_being_restored, under_way), *standing])
    records = announced(inputs, assessment, news, records, update, context, now)
    records = [with_trust_advice(inputs.policy, each) for each in with_particulars(inputs, assessment, records)]
    if records and live.values != state.values:
        records[-1] = replace(records[-1], snapshot=snapshot_of(inputs.kind, live.values))

    ignored = not assessment.managed and inputs.policy.new_resources == "ignore" and not update.incident
    adoption = adoption_record(inputs, assessment, now)
    incident = update.remaining
    if incident and any(record.alert and record.incident_id == incident.id for record in records):
        incident = replace(incident, alerted=True)
    if incident and inputs.kind.access and inputs.kind.access.reach:
        told = (account for each in records if each.incident_id for account in each.affected_accounts or ())
        incident = replace(incident, accounts=tuple(sorted({*incident.accounts, *told})))
    state = _next_state(inputs, assessment, decision, ended)
    state = replace(
        state,
        ledger=heard(state.ledger, news.told),
        incident=incident,
        noticed=noticed,
        status=status,
        listed=(live.exists and not ignored) or assessment.managed or bool(standing),
        due_at=min(filter(None, (news.due_at, next_deadline(inputs, assessment, decision, now))), default=None),
        removals_held_at=removals_held_at(inputs, assessment) or (now if decision.holds_removals else 0),
        search_failure=failure if state.history_at or state.overwrite else None,
        gatherings=news.gatherings,
    )
    flood = None if restoring or ended or decision.pending else flood_after(inputs, assessment, news, now)
    if flood and (keys := keys_of(inputs.kind, inputs.calls)) and keys.issubset(flood.keys):
        assessment = replace(assessment, live=replace(live, requests=replace(live.requests, poll_at=None)))
    wake_at = _next_look(inputs, assessment, decision, state, now, just_ended=bool(ended))
    return LookResult(
        state,
        assessment.config,
        [record for record in records if record.alert or not ignored]
        + ([worded(inputs, live, adoption)] if adoption else []),
        min(filter(None, (wake_at, flood.until if flood else None)), default=None),
        ((adoption or main).trigger, (adoption or main).actor),
        flood,
    )


def _transition(
    inputs: Inputs,
    assessment: Assessment,
    news: CallAlerts,
    findings: tuple[Finding, ...],
    ended: RestoreEnd | None,
    will_restore: bool,
    now: float,
    *,
    complete: bool,
) -> IncidentUpdate:
    fixed = ended.intent.findings if ended and not ended.failure else ()
    gathered = [each for each in findings if news.is_gathered(each)]
    edited = any(each.matters and each.field not in (None, *inputs.kind.derived) for each in findings)
    if edited and inputs.state.incident and inputs.state.incident.alerted:
        # That an edit has yet to be published is no news beside the edit itself.
        gathered += [each for each in findings if each.atoms and field_of(each.atoms[0]) in inputs.kind.derived]
    if fixed and all(news.is_gathered(each, wholly=True) for each in fixed if each.atoms and each.field):
        gathered += fixed if any(each.atoms and each.field for each in fixed) else ()
    gathered += [each for each in (*fixed, *(findings if will_restore else ())) if each.routine and each.restorable]
    return advance(
        inputs.state.incident,
        findings,
        now,
        loud=inputs.policy.mode is not Mode.AUDIT,
        complete=complete,
        fixed=fixed,
        gathered=gathered,
    )


def _next_state(inputs: Inputs, assessment: Assessment, decision: Decision, ended: RestoreEnd | None) -> State:
    state, live, authorship = inputs.state, assessment.live, assessment.authorship
    refused = (
        Block(fingerprint(assessment), ended.failure)
        if ended and ended.failure and ended.phase is Phase.REFUSED
        else None
    )
    searches = (authorship.history_at, live.history_at, next_search(inputs, assessment, decision))
    history_at = min(filter(None, searches), default=None)
    checked = (
        state.overwrite and inputs.history_through is not None and inputs.history_through > state.overwrite.end
    )
    return replace(
        state,
        name=first_name(inputs, live),
        values=live.values if live.exists else {},
        last_known={} if live.exists else state.values or state.last_known,
        memory=live.memory,
        ledger=authorship.ledger,
        intent=None if ended else state.intent,
        overwrite=None if checked else state.overwrite,
        block=(refused or decision.block) if assessment.drift else None,
        seen=remembering(inputs),
        unread=(),
        failures=0,
        closed=False,
        taken=assessment.taken,
        history_at=history_at,
        wanted_parts=_wanted_parts(inputs, assessment, decision, history_at),
        all_parts=live.all_parts,
        kept=(kept := kept_values(inputs, assessment)),
        beside_kept=beside_kept(assessment, kept),
    )


def _next_look(
    inputs: Inputs, assessment: Assessment, decision: Decision, state: State, now: float, *, just_ended: bool
) -> float | None:
    retry, live, attempts = inputs.settings.timing.retry, assessment.live, attempts_at(state, now)
    more_to_restore = just_ended and assessment.ready and not (state.block and not state.block.atoms)
    unfinished = (state.intent or decision.parts or more_to_restore) and not live.busy
    tried = max((attempts[key] for each in assessment.ready for key in (each.atom, each.field)), default=0)
    times = (
        state.due_at,
        live.requests.poll_at,
        decision.resume_at,
        assessment.next_grant_due,
        assessment.authorship.finishes_at,
        now + retry * 2 ** min(tried, MOST_ATTEMPTS) if unfinished else None,
        now + retry if _may_be_stale(inputs, assessment) else None,
    )
    return min(filter(None, times), default=None)


def _wanted_parts(
    inputs: Inputs, assessment: Assessment, decision: Decision, history_at: float | None
) -> tuple[str, ...]:
    origins = assessment.authorship.replayed.origins
    grants = sorted(
        {inputs.kind.part_of(atom) for atom, origin in origins.items() if origin.standing is Standing.GRANTOR}
    )
    soonest = sorted(assessment.deadlines, key=lambda atom: assessment.deadlines[atom].earliest)
    due = list(dict.fromkeys(map(inputs.kind.part_of, soonest))) if decision.pending else []
    main = [MAIN_PART] if history_at or inputs.state.intent or decision.resume_at or decision.parts or due else []
    return tuple(dict.fromkeys((*main, *(decision.parts or due[:10]), *grants[:10])))


def _may_be_stale(inputs: Inputs, assessment: Assessment) -> bool:
    """AWS can answer a read with what was there before the latest call."""
    latest = max(
        (change for change in inputs.foreign if change.values), key=lambda change: change.time, default=None
    )
    if latest is None or inputs.state.intent or not (assessment.managed or inputs.watched):
        return False
    expected, live = assessment.authorship.replayed.atoms, assessment.authorship.context.live
    return assessment.live.exists and any(
        value_at(expected, atom) != value_at(live, atom) for atom in flatten(latest.values)
    )


def _while_waiting(finding: Finding) -> Finding:
    return replace(finding, details=finding.details | {"waiting": True})


def _being_restored(finding: Finding) -> Finding:
    message = f"{finding.message} idwarden has begun to restore it."
    return replace(finding, message=message, fix=None, details=finding.details | {"restoring": True})


def _what_readers_see(record: Record) -> tuple[Any, ...]:
    return (
        record.outcome,
        record.findings,
        record.name,
        record.owner,
        record.mode,
        record.incident_id,
        record.details,
        record.affected_accounts,
    )
