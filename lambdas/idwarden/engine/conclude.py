"""Record: from what a look found and did to the next state and its records. Pure, but for the IDs it draws."""

from typing import Any

from idwarden.config.documents import Config
from idwarden.config.policy import Standing
from idwarden.engine.announce import News, announced, gather
from idwarden.engine.assess import Assessment
from idwarden.engine.brakes import MOST_ATTEMPTS, attempts_at, fingerprint, removals_held_at
from idwarden.engine.case import Case
from idwarden.engine.decide import Decision
from idwarden.engine.endings import Ended
from idwarden.engine.floods import flood_after, keys_of
from idwarden.engine.incidents import Transition, advance
from idwarden.engine.ledger import heard
from idwarden.engine.observe import first_name, remembering
from idwarden.engine.recording import (
    adoption_record,
    distinct,
    main_record,
    new_record,
    other_records,
    outcome_of,
    with_notices,
    worth_recording,
)
from idwarden.engine.search import failure_after
from idwarden.engine.state import Block, Flood, State
from idwarden.engine.waits import next_deadline, next_search, with_waits
from idwarden.frozen import frozen, replace
from idwarden.model import (
    Actor,
    Change,
    Finding,
    Mode,
    Outcome,
    Record,
    Trigger,
)
from idwarden.values import MAIN_PART, field_of, flatten, value_at


@frozen
class Conclusion:
    state: State
    config: Config
    records: list[Record]
    wake_at: float | None = None
    author: tuple[Trigger, Actor | None] | None = None  # of a change to the config
    flood: Flood | None = None


def conclude(
    case: Case,
    assessment: Assessment,
    decision: Decision,
    ended: Ended | None,
    now: float,
    *,
    obeyed: Change | None = None,
) -> Conclusion:
    state, live = case.state, assessment.live
    intent = None if ended else state.intent
    restoring = bool(intent or decision.parts)
    assessment = with_waits(case, assessment, decision, now)
    failure = failure_after(case, now)
    reasons = (ended.failure if ended else None, decision.reason, failure.finding if failure else None)
    standing = distinct([*assessment.drift, *assessment.others, *filter(None, reasons)])
    news = gather(case, assessment, state.intent, restoring, now)
    under_way = tuple(each for each in intent.findings if each.atoms) if intent else ()
    # Drift that is restored at once is one alert, at the end, unless a call's alert cannot wait that long.
    transition = (
        Transition(state.incident)
        if restoring and not news.prompt
        else _transition(case, assessment, news, (*standing, *under_way), ended, restoring, now)
    )

    findings = (*standing, *map(_while_waiting, assessment.waiting))
    outcome = Outcome.ERROR if failure and failure.finding else outcome_of(case, assessment, decision)
    status = new_record(case, live, outcome, *case.occasion, findings, now)
    status = replace(
        transition.stamp(status, main=False), would_restore=decision.would_restore, details=live.summary
    )
    main = main_record(case, assessment, status, ended, obeyed, now)
    records = other_records(
        case, assessment, intent.trigger if intent else None if restoring else main.trigger, now
    )
    if not restoring and worth_recording(case, assessment, main, transition, ended):
        records.append(transition.stamp(main))
        status = replace(records[-1], alert=False)
    elif state.status and _gist(state.status) == _gist(status):
        status = state.status  # so that a look that finds nothing new stores nothing
    restored = tuple(each for each in ended.intent.findings if each.atoms) if ended else ()
    records, noticed = with_notices(case, records, (*standing, *restored), now)
    context = distinct([*map(_being_restored, under_way), *standing])
    records = announced(case, assessment, news, records, transition, context, now)
    if records and live.values != state.values:
        records[-1] = replace(records[-1], snapshot=live.values)

    ignored = not assessment.managed and case.policy.new_resources == "ignore" and not transition.incident
    adoption = adoption_record(case, assessment, now)
    incident = transition.remaining
    if incident and any(record.alert and record.incident_id == incident.id for record in records):
        incident = replace(incident, alerted=True)
    state = _next_state(case, assessment, decision, ended)
    state = replace(
        state,
        ledger=heard(state.ledger, news.told),
        incident=incident,
        noticed=noticed,
        status=status,
        listed=(live.exists and not ignored) or assessment.managed or bool(standing),
        due_at=min(filter(None, (news.due_at, next_deadline(case, assessment, decision, now))), default=None),
        removals_held_at=removals_held_at(case, assessment) or (now if decision.holds_removals else 0),
        search_failure=failure if state.history_at or state.overwrite else None,
        gatherings=news.gatherings,
    )
    flood = None if restoring or ended or decision.pending else flood_after(case, assessment, news, now)
    if flood and (keys := keys_of(case.kind, case.calls)) and keys.issubset(flood.keys):
        assessment = replace(assessment, live=replace(live, recheck_at=None))  # their requests can wait as well
    wake_at = _next_look(case, assessment, decision, state, now, just_ended=bool(ended))
    return Conclusion(
        state,
        assessment.config,
        [record for record in records if record.alert or not ignored] + ([adoption] if adoption else []),
        min(filter(None, (wake_at, flood.until if flood else None)), default=None),
        ((adoption or main).trigger, (adoption or main).actor),
        flood,
    )


def _transition(
    case: Case,
    assessment: Assessment,
    news: News,
    findings: tuple[Finding, ...],
    ended: Ended | None,
    restoring: bool,
    now: float,
) -> Transition:
    fixed = ended.intent.findings if ended and not ended.failure else ()
    gathered = [each for each in findings if news.is_gathered(each)]
    edited = any(each.matters and each.field not in (None, *case.kind.derived) for each in findings)
    if edited and case.state.incident and case.state.incident.alerted:
        # That an edit has yet to be published is no news beside the edit itself.
        gathered += [each for each in findings if each.atoms and field_of(each.atoms[0]) in case.kind.derived]
    if fixed and all(news.is_gathered(each, wholly=True) for each in fixed if each.atoms and each.field):
        gathered += fixed if any(each.atoms and each.field for each in fixed) else ()
    return advance(
        case.state.incident,
        findings,
        now,
        loud=case.policy.mode is not Mode.AUDIT,
        complete=not (assessment.waiting or restoring),
        fixed=fixed,
        gathered=gathered,
    )


def _next_state(case: Case, assessment: Assessment, decision: Decision, ended: Ended | None) -> State:
    state, live, attribution = case.state, assessment.live, assessment.attribution
    refused = Block(fingerprint(assessment), ended.failure) if ended and ended.failure and ended.final else None
    searches = (attribution.history_at, live.history_at, next_search(case, assessment, decision))
    history_at = min(filter(None, searches), default=None)
    checked = state.overwrite and case.history_through is not None and case.history_through > state.overwrite.end
    return replace(
        state,
        name=first_name(case, live),
        values=live.values if live.exists else {},
        last_known={} if live.exists else state.values or state.last_known,
        memory=live.memory,
        ledger=attribution.ledger,
        intent=None if ended else state.intent,
        overwrite=None if checked else state.overwrite,
        block=(refused or decision.block) if assessment.drift else None,
        seen=remembering(case),
        unread=(),
        failures=0,
        closed=False,
        history_at=history_at,
        wanted_parts=_wanted_parts(case, assessment, decision, history_at),
        all_parts=live.all_parts,
    )


def _next_look(
    case: Case, assessment: Assessment, decision: Decision, state: State, now: float, *, just_ended: bool
) -> float | None:
    retry, live, attempts = case.settings.timing.retry, assessment.live, attempts_at(state, now)
    more_to_restore = just_ended and assessment.ready and not (state.block and not state.block.atoms)
    unfinished = (state.intent or decision.parts or more_to_restore) and not live.busy
    tried = max((attempts[key] for each in assessment.ready for key in (each.atom, each.field)), default=0)
    times = (
        state.due_at,
        live.recheck_at,
        decision.resume_at,
        assessment.next_grant_due,
        assessment.attribution.finishes_at,
        now + retry * 2 ** min(tried, MOST_ATTEMPTS) if unfinished else None,
        now + retry if _may_be_stale(case, assessment) else None,
    )
    return min(filter(None, times), default=None)


def _wanted_parts(
    case: Case, assessment: Assessment, decision: Decision, history_at: float | None
) -> tuple[str, ...]:
    origins = assessment.attribution.replayed.origins
    grants = sorted(
        {case.kind.part_of(atom) for atom, origin in origins.items() if origin.standing is Standing.GRANTOR}
    )
    soonest = sorted(assessment.deadlines, key=lambda atom: assessment.deadlines[atom].earliest)
    due = list(dict.fromkeys(map(case.kind.part_of, soonest))) if decision.pending else []
    main = [MAIN_PART] if history_at or case.state.intent or decision.resume_at or decision.parts or due else []
    return tuple(dict.fromkeys((*main, *(decision.parts or due[:10]), *grants[:10])))


def _may_be_stale(case: Case, assessment: Assessment) -> bool:
    """AWS can answer a read with what was there before the latest call."""
    latest = max((change for change in case.foreign if change.values), key=lambda change: change.time, default=None)
    if latest is None or case.state.intent or not (assessment.managed or case.watched):
        return False
    expected, live = assessment.attribution.replayed.atoms, assessment.attribution.terms.live
    return assessment.live.exists and any(
        value_at(expected, atom) != value_at(live, atom) for atom in flatten(latest.values)
    )


def _while_waiting(finding: Finding) -> Finding:
    return replace(finding, details=finding.details | {"waiting": True})


def _being_restored(finding: Finding) -> Finding:
    message = f"{finding.message} idwarden has begun to restore it."
    return replace(finding, message=message, fix=None, details=finding.details | {"restoring": True})


def _gist(record: Record) -> tuple[Any, ...]:
    return (
        record.outcome,
        record.findings,
        record.name,
        record.owner,
        record.mode,
        record.incident_id,
        record.details,
    )
