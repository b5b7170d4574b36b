"""Whether to put off a look until a tool that makes many calls has finished. Pure."""

from idwarden.engine.inputs import CALLS, HINTS, Inputs
from idwarden.kinds.exchange import Effect
from idwarden.model import Change, Standing
from idwarden.model.values import Difference, Values, field_of, flatten, is_member


def settles_at(inputs: Inputs, now: float) -> float | None:
    """None if the look must be taken now."""
    timing, state = inputs.settings.timing, inputs.state
    calls = [change.time for change in inputs.changes if change.trigger.type in CALLS and not change.refusal]
    commanded = any(change.trigger.type not in (*CALLS, *HINTS) or change.searched for change in inputs.changes)
    if not inputs.kind.events.debounced or not calls or commanded or inputs.more or state.restoring.intent:
        return None
    if is_urgent(inputs) or _may_be_overdue(inputs):
        return None
    settled = min(max(calls) + timing.debounce, min(calls) + timing.longest_wait)
    settled = min(settled, state.schedule.due_at or settled)
    return settled if now < settled <= now + 2 * timing.debounce else None


def is_urgent(inputs: Inputs) -> bool:
    """Whether an untrusted call may have widened access, in a way that would be alerted."""
    if not (inputs.watched or inputs.config.documents):
        return False
    current = dict(inputs.state.read.values)
    for change in inputs.foreign:
        if change.trigger.type in CALLS and not change.refusal:
            if _may_widen(inputs, change, current):
                return True
            current |= change.values
    return False


def _may_be_overdue(inputs: Inputs) -> bool:
    """An outsider who makes a change again resumes the clock that the first call started."""
    if not inputs.policy.contain_after:
        return False
    named = {atom for entry in inputs.state.ledger.entries for atom in entry.values | entry.perhaps}
    return any(
        inputs.policy.standing(change.actor) is Standing.OUTSIDER
        and not named.isdisjoint(change.values | change.perhaps)
        for change in inputs.foreign
    )


def _may_widen(inputs: Inputs, change: Change, current: Values) -> bool:
    standing, sent = inputs.policy.standing(change.actor), flatten(change.values) | change.perhaps
    if standing is Standing.DEPLOYER:
        return False
    if standing is Standing.GRANTOR:
        sent = {atom: value for atom, value in sent.items() if field_of(atom) != inputs.kind.temporary_grants}
    elif change.vague and not change.rescan:
        return True
    differences = (
        Difference(atom, not value if is_member(atom) else current.get(atom), value) for atom, value in sent.items()
    )
    return any(each.desired != each.live and inputs.kind.effect(each) is not Effect.OTHER for each in differences)
