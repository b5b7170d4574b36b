"""Judging again, from their audit records, the calls that the ledger has folded in as a trusted role's. Pure."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from idwarden.config.documents import Config
from idwarden.engine.inputs import CALLS
from idwarden.model import Actor, FieldChange, Outcome, Record, Standing, Trigger
from idwarden.model.values import (
    EXISTS,
    UNLISTED,
    Difference,
    Values,
    differences,
    field_of,
    flatten,
    member_atom,
    value_at,
)
from idwarden.primitives.clock import DAY, HOUR, epoch
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import FormerValue, Ledger, Origin, State

IsSuspect = Callable[[Actor], bool]
_ADOPTED_WITHIN = 2 * HOUR
_Adoptions = list[tuple[float, Difference]]


class _Step(NamedTuple):
    """What one call did to one atom."""

    time: float
    caller: Actor
    trigger: Trigger
    moved: Difference
    follows_restore: bool = False  # the value was written back between the last record of it and this one


@frozen
class Disowned:
    """A value that a suspect call set, and that no deployer has changed since."""

    atom: str
    value: object
    trusted_value: object
    actor: Actor
    trigger: Trigger
    time: float
    earlier: tuple[object, ...] = ()  # what the suspect calls before it set


def caller_of(record: Record) -> Actor | None:
    """With the time of the call, which older records have only in their trigger. None unless it is a call's."""
    actor, time = record.actor, record.trigger.event_time
    if not (actor and time) or record.trigger.type not in CALLS or record.outcome is Outcome.REJECTED:
        return None
    return replace(actor, time=epoch(time))


def suspect_calls(records: Iterable[Record], is_suspect: IsSuspect) -> list[Record]:
    """One record for each call that changed something, or may have. Oldest first."""
    calls: dict[str | None, Record] = {}
    for record in records:
        caller = caller_of(record)
        if caller and is_suspect(caller) and record.changes_of == "live" and record.changed is not False:
            calls.setdefault(record.trigger.event_id, record)
    return sorted(calls.values(), key=lambda record: (record.trigger.event_time, record.id))


def disowned_values(config: Config, state: State, records: list[Record], is_suspect: IsSuspect) -> list[Disowned]:
    """`records` are all of the resource's, oldest first."""
    calls: dict[str, list[_Step]] = {}
    adoptions: dict[str, _Adoptions] = {}
    suspects: list[tuple[Actor, Trigger]] = []
    revised = {id: changes for record in records for id, changes in record.revised.items()}
    restored: set[str] = set()
    for record in records:
        caller = caller_of(record)
        is_call = caller and record.outcome is not Outcome.ADOPTED
        changes = revised.get(str(record.trigger.event_id), record.changes) if is_call else record.changes
        differing = [*atoms_changed(changes, state.read.latest)]
        if caller and is_suspect(caller):
            suspects.append((caller, record.trigger))
        if record.outcome is Outcome.ADOPTED:
            for moved in differing:
                adoptions.setdefault(moved.atom, []).append((epoch(record.time), moved))
        elif caller and differing:
            creation = [each for each in differing if (each.atom, each.live) == (EXISTS, True)]
            for moved in creation if creation and is_suspect(caller) else differing:
                step = _Step(caller.time or 0, caller, record.trigger, moved, moved.atom in restored)
                calls.setdefault(moved.atom, []).append(step)
                restored.discard(moved.atom)
        restored |= {each.atom for each in atoms_changed(record.written or (), state.read.latest)}
    for atom, adopted in adoptions.items():
        steps = calls.setdefault(atom, [])
        steps += [*_unrecorded(adopted, steps, suspects)]
    found = []
    for atom, steps in calls.items():
        steps.sort(key=lambda step: step.time)
        decided_at = max(config.applied_at.get(field_of(atom), 0), config.applied_at.get(atom, 0))
        accepted_at = config.accepted[atom].time if atom in config.accepted else 0
        disowned = _disowned(steps, adoptions.get(atom, []), decided_at, is_suspect)
        if disowned and disowned.time >= int(max(decided_at, accepted_at)):
            found.append(disowned)
    return found


def _unrecorded(
    adoptions: _Adoptions, steps: list[_Step], suspects: list[tuple[Actor, Trigger]]
) -> Iterator[_Step]:
    """An adopted value that no call's record has is put down to a suspect call of that time.

    Only a later read shows what a call reset, and a creation's record lacks what was there before.
    """
    for time, moved in adoptions:
        if not any(time - DAY < step.time <= time and step.moved.live == moved.live for step in steps):
            recent = [each for each in suspects if time - _ADOPTED_WITHIN < (each[0].time or 0) <= time]
            yield from (_Step(caller.time or 0, caller, trigger, moved) for caller, trigger in recent[-1:])


def _disowned(
    steps: list[_Step], adoptions: _Adoptions, decided_at: float, is_suspect: IsSuspect
) -> Disowned | None:
    deployed, fix, suspect, previous = None, None, list[_Step](), None
    for step in steps:
        if previous and previous.live == step.moved.live and not step.follows_restore:
            continue  # it only sent the value again, and was recorded before the earlier call was known
        previous = step.moved
        if is_suspect(step.caller):
            suspect.append(step)
        elif step.caller.standing == Standing.DEPLOYER:
            deployed, fix, suspect = step if step.time > decided_at else None, None, []
        elif not suspect:
            fix = step if step.caller.standing == Standing.BREAK_GLASS and step.time > decided_at else None
    if not suspect:
        return None
    last, trusted = suspect[-1], _desired_before(suspect[0], deployed, adoptions, steps[0])
    if (last.moved.atom, last.moved.live) == (EXISTS, True):
        trusted = False  # even if it deleted an earlier one first
    elif fix and trusted == last.moved.live:
        trusted = fix.moved.live  # it brought back what a responder had taken away
    earlier = tuple(each.moved.live for each in suspect[:-1])
    return Disowned(last.moved.atom, last.moved.live, trusted, last.caller, last.trigger, last.time, earlier)


def _desired_before(step: _Step, deployed: _Step | None, adoptions: _Adoptions, first: _Step) -> object:
    """What the call found may have been an outsider's, and a deployer's recent value may not have been adopted."""
    displaced = next((each for time, each in adoptions if time >= step.time), None)
    if deployed and (displaced is None or deployed.time > step.time - DAY):
        return deployed.moved.live
    return (displaced or first.moved).desired


def atoms_changed(changes: Iterable[FieldChange], values: Values) -> Iterator[Difference]:
    for change in changes:
        if isinstance(change.after, list):
            yield from differences({change.field: change.before or []}, {change.field: change.after})
        elif isinstance(values.get(change.field), list):
            added = change.after is not None
            yield Difference(member_atom(change.field, change.after or change.before), not added, added)
        else:
            atom = change.field if change.field in values or change.field == EXISTS else f"{UNLISTED}{change.field}"
            yield Difference(atom, not change.after if atom == EXISTS else change.before, change.after)


def leaving_the_config(config: Config, disowned: list[Disowned]) -> list[Disowned]:
    """Those that are desired only because they were adopted, or were live when the baseline was taken."""
    baseline = config.baseline.values | {EXISTS: True} if config.baseline else {}
    atoms = flatten(baseline)

    def is_desired(each: Disowned) -> bool:
        if each.atom not in config.adopted and field_of(each.atom) not in baseline:
            return False
        desired = config.adopted.get(each.atom, value_at(atoms, each.atom))
        return desired != each.trusted_value and desired in (each.value, *each.earlier)

    return [*filter(is_desired, disowned)]


def without_values(config: Config, disowned: list[Disowned]) -> Config:
    leaving = {each.atom: each.trusted_value for each in leaving_the_config(config, disowned)}
    if leaving.get(EXISTS) is False:
        return replace(config, documents=config.documents[1:], adopted={})  # it made the resource
    adopted = {atom: value for atom, value in (config.adopted | leaving).items() if (atom, value) != (EXISTS, True)}
    return replace(config, adopted=adopted)


def with_authors(ledger: Ledger, disowned: list[Disowned]) -> Ledger:
    """For the values that are folded in. A later call needs nothing: the next replay judges it."""
    origins = {}
    for each in disowned:
        folded = (each.value,) if each.time < ledger.through else each.earlier
        if each.trusted_value != (value := value_at(ledger.base, each.atom)) and value in folded:
            actor = replace(each.actor, standing=Standing.OUTSIDER, run_url=None)
            former, time = (FormerValue(each.trusted_value, actor),), min(each.time, ledger.through - 1)
            origins[each.atom] = Origin(Standing.SUSPECT, time, actor, each.trigger, former=former, watched=True)
    return replace(ledger, origins=origins | ledger.origins)
