"""The conclusions of a look that has no live values: the read failed, or the account is closed. Pure."""

from itertools import accumulate

from idwarden.aws.calls import AwsError
from idwarden.engine.case import HINTS, ORDERS, Case
from idwarden.engine.conclude import Conclusion
from idwarden.engine.incidents import Transition, advance
from idwarden.engine.observe import remembering
from idwarden.engine.recording import new_record
from idwarden.engine.state import change_id
from idwarden.frozen import replace
from idwarden.kinds.protocol import Live
from idwarden.model import Change, Finding, Mode, Outcome, Severity
from idwarden.values import EXISTS

_MOST_CALLS, _MOST_LETTERS = 1500, 1_000_000


def could_not_look(case: Case, error: AwsError, parts: frozenset[str], now: float) -> Conclusion:
    """Never "in sync", and never "deleted": earlier findings stand, and the changes wait for the next read."""
    state, failures = case.state, case.state.failures + 1
    finding = Finding(
        "unreadable",
        Severity.HIGH,
        f"idwarden could not read this {case.kind.noun}: {error}",
        fix="Run: idwarden doctor",
        details={"error_code": error.code},
    )
    lasting = not error.transient or failures >= 3
    loud = case.policy.mode is not Mode.AUDIT
    transition = (
        advance(state.incident, [finding], now, loud=loud, complete=False)
        if lasting
        else Transition(state.incident)
    )
    unseen = Live({EXISTS: True}, name=state.status.name if state.status else None)
    unread = set(map(change_id, state.unread))
    calls = [
        change for change in case.foreign if change.trigger.type not in HINTS and change_id(change) not in unread
    ]
    occasions = [(change.trigger, change.actor) for change in calls] or [case.occasion]
    records = [new_record(case, unseen, Outcome.ERROR, *occasion, (finding,), now) for occasion in occasions]
    records = [transition.stamp(record, main=record is records[-1]) for record in records]
    waiting = [change for change in case.changes if change.trigger.type not in (*HINTS, *ORDERS)]
    dropped = set(map(id, _beyond_room(waiting)))  # not remembered either, so that a search can find them again
    next_state = replace(
        state,
        incident=transition.remaining,
        seen=remembering(replace(case, changes=tuple(each for each in case.changes if id(each) not in dropped))),
        unread=tuple(waiting[len(dropped) :]),
        failures=failures,
        wanted_parts=tuple(sorted(parts)),
        status=replace(records[-1], alert=False),
        listed=True,
    )
    # After some hours of trying, the sweep takes over.
    wake_at = now + case.settings.timing.retry * 2**failures if failures <= 10 else None
    return Conclusion(
        next_state, case.config, records if calls or transition.news or failures == 1 else [], wake_at
    )


def _beyond_room(waiting: list[Change]) -> list[Change]:
    """The oldest calls, if there are more than the state can keep."""
    sizes = accumulate(len(str([each.values, each.perhaps, each.refusal])) for each in reversed(waiting))
    room = min(sum(size <= _MOST_LETTERS for size in sizes), _MOST_CALLS)
    return waiting[: len(waiting) - room]


def account_closed(case: Case, now: float) -> Conclusion:
    """The config and the ledger stay, because an account can be reopened."""
    if case.state.closed:
        return Conclusion(case.state, case.config, [])
    message = "The account is closed. If it is reopened, its resources are guarded again."
    finding = Finding("account_closed", Severity.INFO, message)
    record = new_record(case, Live({EXISTS: False}), Outcome.RETIRED, *case.occasion, (finding,), now)
    if intent := case.state.intent:
        record = replace(record, actions=intent.actions)
    record = advance(case.state.incident, (), now).stamp(record)
    state = replace(
        case.state,
        closed=True,
        listed=False,
        status=replace(record, alert=False),
        seen=remembering(case),
        incident=None,
        intent=None,
        overwrite=None,
        history_at=None,
        due_at=None,
    )
    return Conclusion(state, case.config, [record])
