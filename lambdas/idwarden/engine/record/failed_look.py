"""The conclusions of a look that has no live values: the read failed, or the account is closed. Pure."""

from itertools import accumulate

from idwarden.aws.calls import AwsError
from idwarden.engine.inputs import CALLS, HINTS, ORDERS, Inputs
from idwarden.engine.read.request import remembering
from idwarden.engine.record.finding_notes import as_news
from idwarden.engine.record.incidents import IncidentUpdate, advance
from idwarden.engine.record.next_state import LookResult
from idwarden.engine.record.records import new_record
from idwarden.kinds.exchange import Live
from idwarden.model import Change, Finding, Mode, Outcome, Severity
from idwarden.model.values import EXISTS
from idwarden.primitives.frozen import replace
from idwarden.store.state import change_id

_MOST_CALLS, _MOST_LETTERS = 1500, 1_000_000


def could_not_look(inputs: Inputs, error: AwsError, parts: frozenset[str], now: float) -> LookResult:
    """Never "in sync", and never "deleted": earlier findings stand, and the changes wait for the next read."""
    state, failures = inputs.state, inputs.state.failures + 1
    finding = Finding(
        "unreadable",
        Severity.HIGH,
        f"idwarden could not read this {inputs.kind.noun}: {error}",
        fix="Run: idwarden doctor",
        details={"error_code": error.code},
    )
    [finding] = as_news(inputs, [finding])
    lasting = not error.transient or failures >= 3
    loud = inputs.policy.mode is not Mode.AUDIT
    update = (
        advance(state.incident, [finding], now, loud=loud, complete=False)
        if lasting
        else IncidentUpdate(state.incident)
    )
    unseen = Live[object]({EXISTS: True}, None, name=state.status.name if state.status else None)
    unread = set(map(change_id, state.unread))
    calls = [
        change for change in inputs.foreign if change.trigger.type not in HINTS and change_id(change) not in unread
    ]
    occasions = [(change.trigger, change.actor) for change in calls] or [inputs.cause]
    records = [new_record(inputs, unseen, Outcome.ERROR, *cause, (finding,), now) for cause in occasions]
    made = {
        change.trigger for change in calls if change.trigger.type in CALLS and not (change.refusal or change.rescan)
    }
    records = [
        replace(update.stamp(record, main=record is records[-1]), changed=record.trigger in made)
        for record in records
    ]
    waiting = [change for change in inputs.changes if change.trigger.type not in (*HINTS, *ORDERS)]
    dropped = set(map(id, _beyond_room(waiting)))  # not remembered either, so that a search can find them again
    next_state = replace(
        state,
        incident=update.remaining,
        seen=remembering(
            replace(inputs, changes=tuple(each for each in inputs.changes if id(each) not in dropped))
        ),
        unread=tuple(waiting[len(dropped) :]),
        failures=failures,
        wanted_parts=tuple(sorted(parts)),
        status=replace(records[-1], alert=False),
        listed=True,
    )
    # After some hours of trying, the sweep takes over.
    wake_at = now + inputs.settings.timing.retry * 2**failures if failures <= 10 else None
    return LookResult(next_state, inputs.config, records if calls or update.news or failures == 1 else [], wake_at)


def _beyond_room(waiting: list[Change]) -> list[Change]:
    """The oldest calls, if there are more than the state can keep."""
    sizes = accumulate(len(str([each.values, each.perhaps, each.refusal])) for each in reversed(waiting))
    room = min(sum(size <= _MOST_LETTERS for size in sizes), _MOST_CALLS)
    return waiting[: len(waiting) - room]


def account_closed(inputs: Inputs, now: float) -> LookResult:
    """The config and the ledger stay, because an account can be reopened."""
    if inputs.state.closed:
        return LookResult(inputs.state, inputs.config, [])
    message = "The account is closed. If it is reopened, its resources are guarded again."
    finding = Finding("account_closed", Severity.INFO, message)
    record = new_record(inputs, Live({EXISTS: False}, None), Outcome.RETIRED, *inputs.cause, (finding,), now)
    if intent := inputs.state.intent:
        record = replace(record, actions=intent.actions)
    record = advance(inputs.state.incident, (), now).stamp(record)
    state = replace(
        inputs.state,
        closed=True,
        listed=False,
        status=replace(record, alert=False),
        seen=remembering(inputs),
        incident=None,
        intent=None,
        overwrite=None,
        history_at=None,
        due_at=None,
    )
    return LookResult(state, inputs.config, [record])
