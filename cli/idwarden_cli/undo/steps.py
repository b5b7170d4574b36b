"""What each call did to each value of one resource, in order of time. Pure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from idwarden.engine.authorship.hindsight import atoms_changed, caller_of
from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.record.calls import field_changes
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, FieldChange, Finding, Record, Trigger
from idwarden.model.records import UNDO, time_of
from idwarden.model.values import EXISTS, Values, field_of

_BOOKKEEPING = ("awaiting_adoption", "grant_ended", "missed_event")


class Step(NamedTuple):
    time: float
    learned: float  # when idwarden worked out `before`
    caller: Actor | None  # None for a restore
    event: str | None
    before: Any
    after: Any
    creates: bool = False
    undo: dict[str, Any] | None = None  # the order that it carried out


def steps_by_atom(
    records: Sequence[Record], values: Values, replayed: Authorship | None = None
) -> dict[str, list[Step]]:
    """`records` are oldest first. A replay knows the calls that it still has better than their records do."""
    calls: dict[str | None, tuple[Step, Iterable[FieldChange]]] = {}
    restores = []
    for record in records:
        caller, event, learned = caller_of(record), record.trigger.event_id, time_of(record)
        if caller and record.changes_of == "live" and not (event in calls and calls[event][1]):
            step = Step(caller.time or 0, learned, caller, event, None, None, undo=record.details.get(UNDO))
            calls[event] = step, record.changes
        for id in record.revised.keys() & calls.keys():
            calls[id] = calls[id][0]._replace(learned=learned), record.revised[id]
        if record.written:
            restores.append((Step(learned, learned, None, None, None, None), record.written))
    calls |= _replayed(replayed) if replayed else {}
    failed = {event for record in records for event in record.failed_calls}
    steps: dict[str, list[Step]] = {}
    for step, changes in sorted((*calls.values(), *restores), key=lambda pair: pair[0][:2]):
        moved = [] if step.event in failed else [*atoms_changed(changes, values)]
        creates = any((each.atom, each.live) == (EXISTS, True) for each in moved)
        for each in moved:
            _append(
                steps.setdefault(each.atom, []),
                step._replace(before=each.desired, after=each.live, creates=creates),
            )
    return steps


def _replayed(authorship: Authorship) -> Iterator[tuple[str | None, tuple[Step, Iterable[FieldChange]]]]:
    for entry in authorship.entries:
        if entry.actor and entry.trigger:
            undo, event = authorship.replayed.undoing.get(entry.id), entry.trigger.event_id
            order = undo and {"id": undo.id, "by": undo.by.arn, "reason": undo.reason}
            step = Step(entry.time, float("inf"), entry.actor, event, None, None, undo=order or None)
            yield event, (step, field_changes(authorship, entry))


def _append(steps: list[Step], step: Step) -> None:
    """A record that was written before an earlier call was known has that call's change as its own."""
    if steps and steps[-1].learned > step.learned:
        step = step._replace(before=steps[-1].after, learned=steps[-1].learned)
    if step.before != step.after or step.creates:
        steps.append(step)


def last_run(
    steps: Sequence[Step], covers: Callable[[Actor | None], bool]
) -> tuple[Sequence[Step], Sequence[Step]]:
    """The last steps in a row that are meant, and those that follow them."""
    end = max((index + 1 for index, step in enumerate(steps) if covers(step.caller)), default=0)
    start = max((index + 1 for index, step in enumerate(steps[:end]) if not covers(step.caller)), default=0)
    run, later = steps[start:end], steps[end:]
    # What followed counts for nothing once an `undo` has gone back to the run's value.
    back = (index + 1 for index, step in enumerate(later) if run and step.undo and step.after == run[-1].after)
    return run, later[max(back, default=0) :]


def replaces_credential(kind: Kind, atom: str, run: Sequence[Step]) -> bool:
    return field_of(atom) in kind.writes.credentials and len(run) > 1 and bool(run[0].before and run[-1].after)


def unseen_effects(kind: Kind, records: Iterable[Record]) -> list[tuple[Record, Finding]]:
    """What calls did that no read shows, such as a new secret."""
    found = {
        (record.trigger.event_id, finding.message): (record, finding)
        for record in records
        for finding in record.findings
        if is_unseen(kind, record.trigger) or finding.code == "secret_sent"
        if (finding.about_call or finding.code == "referenced_policy_changed") and finding.code not in _BOOKKEEPING
    }
    return [*found.values()]


def is_unseen(kind: Kind, call: Trigger) -> bool:
    return any(call.event_name in source.evading_reads for source in kind.events.sources)
