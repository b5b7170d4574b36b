"""The calls that carry out a stored plan of `undo`. Pure."""

from collections.abc import Iterable

from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.inputs import Inputs
from idwarden.model import Change, Finding, Record, Trigger
from idwarden.model.records import UNDO, UNDOES
from idwarden.primitives.frozen import replace
from idwarden.store.undos import Undo


def undoing_calls(inputs: Inputs, authorship: Authorship) -> dict[Trigger, Undo]:
    """Those that changed nothing but what the plan foresaw."""
    replayed, found = authorship.replayed, dict[Trigger, Undo]()
    callers = {
        each.actor.identity: replayed.undoing[each.id]
        for each in authorship.entries
        if each.actor and each.id in replayed.undoing
    }
    for entry in authorship.entries if callers else ():
        undo = replayed.undoing.get(entry.id)
        if entry.vague and entry.actor and not undo:  # a read puts all that it shows down to the last of such calls
            undo = callers.get(entry.actor.identity)
        if undo and entry.trigger and undo.holds_at(entry.time) and entry.id not in replayed.moves:
            found[entry.trigger] = undo
    for call in inputs.calls if inputs.undos else ():
        if undo := undo_of_shared(inputs, call, inputs.kind.events.notices(call, {}, {})):
            found[call.trigger] = undo
    return found


def undo_of_shared(inputs: Inputs, call: Change, remarks: Iterable[Finding]) -> Undo | None:
    """For a call on a policy or a group that the resource shares with others."""
    names = (name for each in remarks for names in each.subjects for name in names)
    what = call.details.get("version") or call.details.get("what")
    named = {f"{call.trigger.event_name} {name} {what}" for name in names}
    return next((each for each in inputs.undos if each.holds_at(call.time) and named & {*each.calls}), None)


def linked(record: Record, undo: Undo | None) -> Record:
    if undo is None:
        return record
    plan = {"id": undo.id, "by": undo.by.arn, "reason": undo.reason}
    return replace(record, details=record.details | {UNDO: plan, UNDOES: [*undo.undoes]})
