"""Whether to put off a look until a tool that makes many calls has finished. Pure."""

from idwarden.config.policy import Standing
from idwarden.engine.case import CALLS, HINTS, Case
from idwarden.kinds.protocol import Effect
from idwarden.model import Change
from idwarden.values import Difference, Values, field_of, flatten, is_member


def settles_at(case: Case, now: float) -> float | None:
    """Nothing if the look must be taken now."""
    timing, state = case.settings.timing, case.state
    calls = [change.time for change in case.changes if change.trigger.type in CALLS and not change.refusal]
    commanded = any(change.trigger.type not in (*CALLS, *HINTS) or change.searched for change in case.changes)
    if not case.kind.debounced or not calls or commanded or case.more or state.intent:
        return None
    if is_urgent(case) or _may_be_overdue(case):
        return None
    settled = min(max(calls) + timing.debounce, min(calls) + timing.longest_wait)
    settled = min(settled, state.due_at or settled)
    return settled if now < settled <= now + 2 * timing.debounce else None


def is_urgent(case: Case) -> bool:
    """Whether an untrusted call may have widened access, in a way that would be alerted."""
    if not (case.watched or case.config.documents):
        return False
    current = dict(case.state.values)
    for change in case.foreign:
        if change.trigger.type in CALLS and not change.refusal:
            if _may_widen(case, change, current):
                return True
            current |= change.values
    return False


def _may_be_overdue(case: Case) -> bool:
    """An outsider who makes a change again resumes the clock that the first call started."""
    if not case.policy.contain_after:
        return False
    named = {atom for entry in case.state.ledger.entries for atom in entry.values | entry.perhaps}
    return any(
        case.policy.standing(change.actor) is Standing.OUTSIDER
        and not named.isdisjoint(change.values | change.perhaps)
        for change in case.foreign
    )


def _may_widen(case: Case, change: Change, current: Values) -> bool:
    standing, sent = case.policy.standing(change.actor), flatten(change.values) | change.perhaps
    if standing is Standing.DEPLOYER:
        return False
    if standing is Standing.GRANTOR:
        sent = {atom: value for atom, value in sent.items() if field_of(atom) != case.kind.partitioned}
    elif change.vague and not change.rescan:
        return True
    differences = (
        Difference(atom, not value if is_member(atom) else current.get(atom), value) for atom, value in sent.items()
    )
    return any(each.desired != each.live and case.kind.effect(each) is not Effect.OTHER for each in differences)
