"""When to look again, what to read then, and when to search CloudTrail's history. Pure."""

from enum import Enum, auto

from idwarden.engine.decide.brakes import MOST_ATTEMPTS, attempts_at
from idwarden.engine.record.floods import keys_of
from idwarden.engine.record.summary import Summary
from idwarden.engine.record.waits import next_deadline, next_search
from idwarden.model import Standing
from idwarden.model.values import MAIN_PART, flatten, value_at
from idwarden.notices.rules import Notices
from idwarden.primitives.frozen import replace
from idwarden.store.state import Flood, Schedule, State, to_be_judged

_MOST_PARTS = 10


class Wake(Enum):
    DEADLINE = auto()  # of a restore, or of an alert that has been put off
    REQUEST_UNDER_WAY = auto()
    BRAKE_ENDS = auto()  # an exemption, a pause, or the wait for another caller's request
    GRANT_ENDS = auto()
    TOOL_FINISHES = auto()
    RESTORE_UNFINISHED = auto()
    STALE_READ = auto()
    FLOOD_ENDS = auto()
    PERIODS_CHANGED = auto()  # a role's calls are judged again once its suspect periods are stored


def wakes(look: Summary, state: State, flood: Flood | None) -> dict[Wake, float]:
    assessment, retry = look.assessment, look.inputs.settings.timing.retry
    keys = keys_of(look.inputs.kind, look.inputs.calls) if flood else None
    flooded = flood and keys and keys.issubset(flood.keys)
    times = {
        Wake.DEADLINE: state.schedule.due_at,
        Wake.REQUEST_UNDER_WAY: None if flooded else assessment.live.requests.poll_at,
        Wake.BRAKE_ENDS: look.decision.resume_at,
        Wake.GRANT_ENDS: assessment.next_grant_due,
        Wake.TOOL_FINISHES: assessment.authorship.finishes_at,
        Wake.RESTORE_UNFINISHED: _next_attempt(look, state),
        Wake.STALE_READ: look.now + retry if _may_be_stale(look) else None,
        Wake.PERIODS_CHANGED: look.now if to_be_judged(assessment.config.suspect) != state.judged else None,
        Wake.FLOOD_ENDS: flood.until if flood else None,
    }
    return {reason: time for reason, time in times.items() if time}


def _next_attempt(look: Summary, state: State) -> float | None:
    assessment, block = look.assessment, state.restoring.block
    wholly_blocked = block and not block.atoms
    more_to_restore = look.ended and assessment.ready and not wholly_blocked
    if assessment.live.busy or not (look.restoring or more_to_restore):
        return None
    attempts = attempts_at(state, look.now)
    tried = max((attempts[key] for each in assessment.ready for key in (each.atom, each.field)), default=0)
    return look.now + look.inputs.settings.timing.retry * 2.0 ** min(tried, MOST_ATTEMPTS)


def _may_be_stale(look: Summary) -> bool:
    """AWS can answer a read with what was there before the latest call."""
    inputs, authorship = look.inputs, look.assessment.authorship
    calls = [change for change in inputs.foreign if change.values]
    if not (calls and look.assessment.live.exists) or inputs.state.restoring.intent:
        return False
    sent = flatten(max(calls, key=lambda change: change.time).values)
    expected, live = authorship.replayed.atoms, authorship.context.live
    watched = look.assessment.managed or inputs.watched
    return watched and any(value_at(expected, atom) != value_at(live, atom) for atom in sent)


def next_schedule(look: Summary, notices: Notices) -> Schedule:
    inputs, assessment, decision = look.inputs, look.assessment, look.decision
    searches = (
        assessment.authorship.history_at,
        assessment.live.history_at,
        next_search(inputs, assessment, decision),
    )
    history_at = min(filter(None, searches), default=None)
    deadlines = notices.due_at, next_deadline(inputs, assessment, decision, look.now)
    return replace(
        inputs.state.schedule,
        due_at=min(filter(None, deadlines), default=None),
        wanted_parts=_wanted_parts(look, history_at),
        history_at=history_at,
        search_failure=look.search_failure if history_at or inputs.state.restoring.overwrite else None,
    )


def _wanted_parts(look: Summary, history_at: float | None) -> tuple[str, ...]:
    decision, deadlines, part_of = look.decision, look.assessment.deadlines, look.inputs.kind.part_of
    origins = look.assessment.authorship.replayed.origins
    grants = sorted({part_of(atom) for atom, origin in origins.items() if origin.standing is Standing.GRANTOR})
    soonest = sorted(deadlines, key=lambda atom: deadlines[atom].earliest) if decision.pending else []
    due = decision.parts or list(dict.fromkeys(map(part_of, soonest)))[:_MOST_PARTS]
    main = [MAIN_PART] if history_at or look.inputs.state.restoring.intent or decision.resume_at or due else []
    return tuple(dict.fromkeys((*main, *due, *grants[:_MOST_PARTS])))
