"""Judging again, from their audit records, the calls that the ledger has folded in as a trusted role's. Pure."""

from collections.abc import Callable, Iterable, Iterator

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
from idwarden.primitives.clock import epoch
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import FormerValue, Ledger, Origin, State

IsSuspect = Callable[[Actor], bool]


@frozen
class Disowned:
    """A value that a suspect call set, and that no deployer has changed since."""

    atom: str
    value: object
    trusted_value: object
    actor: Actor
    trigger: Trigger
    time: float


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
    """`records` are all of the resource's since some time before the first suspect call, oldest first."""
    calls: dict[str, list[tuple[Actor, Trigger, Difference]]] = {}
    adoptions: dict[str, list[tuple[float, Difference]]] = {}
    for record in records:
        for moved in _differences(record.changes, state.read.latest):
            if record.outcome is Outcome.ADOPTED:
                adoptions.setdefault(moved.atom, []).append((epoch(record.time), moved))
            elif caller := caller_of(record):
                calls.setdefault(moved.atom, []).append((caller, record.trigger, moved))
    found = []
    for atom, steps in calls.items():
        steps.sort(key=lambda step: step[0].time or 0)
        decided_at = max(config.applied_at.get(field_of(atom), 0), config.applied_at.get(atom, 0))
        accepted_at = config.accepted[atom].time if atom in config.accepted else 0
        disowned = _disowned(steps, adoptions.get(atom, []), decided_at, is_suspect)
        if disowned and disowned.time >= int(max(decided_at, accepted_at)):
            found.append(disowned)
    return found


def _disowned(
    steps: list[tuple[Actor, Trigger, Difference]],
    adoptions: list[tuple[float, Difference]],
    decided_at: float,
    is_suspect: IsSuspect,
) -> Disowned | None:
    deployed, suspect, previous = None, list[tuple[Actor, Trigger, Difference]](), None
    for caller, trigger, moved in steps:
        if previous and previous.live == moved.live:
            continue  # it only sent the value again, and was recorded before the earlier call was known
        previous = moved
        if is_suspect(caller):
            suspect.append((caller, trigger, moved))
        elif caller.standing == Standing.DEPLOYER:
            deployed, suspect = moved if (caller.time or 0) > decided_at else None, []
    if not suspect:
        return None
    began, (caller, trigger, moved) = suspect[0][0].time or 0, suspect[-1]
    # What the first suspect call found may have been an outsider's, so what was desired then comes first.
    displaced = next((each for time, each in adoptions if time >= began), steps[0][2])
    trusted_value = deployed.live if deployed else displaced.desired
    return Disowned(moved.atom, moved.live, trusted_value, caller, trigger, caller.time or 0)


def _differences(changes: Iterable[FieldChange], values: Values) -> Iterator[Difference]:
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
        if each.atom in config.adopted:
            return bool(config.adopted[each.atom] == each.value)
        return field_of(each.atom) in baseline and value_at(atoms, each.atom) == each.value

    return [each for each in disowned if each.value != each.trusted_value and is_desired(each)]


def without_values(config: Config, disowned: list[Disowned]) -> Config:
    leaving = {each.atom: each.trusted_value for each in leaving_the_config(config, disowned)}
    if leaving.get(EXISTS) is False:
        return replace(config, documents=config.documents[1:], adopted={})  # it made the resource
    adopted = {atom: value for atom, value in (config.adopted | leaving).items() if (atom, value) != (EXISTS, True)}
    return replace(config, adopted=adopted)


def with_authors(ledger: Ledger, disowned: list[Disowned]) -> Ledger:
    """A call that is not folded in yet needs nothing: the next replay judges it."""
    origins, creation = (
        {},
        next((each.trigger for each in disowned if (each.atom, each.value) == (EXISTS, True)), None),
    )
    for each in disowned:
        lasts = each.trusted_value != each.value == value_at(ledger.base, each.atom)
        if lasts and each.time < ledger.through and (each.trigger != creation or each.atom == EXISTS):
            actor = replace(each.actor, standing=Standing.OUTSIDER, run_url=None)
            former = (FormerValue(each.trusted_value, actor),)
            origins[each.atom] = Origin(
                Standing.SUSPECT, each.time, actor, each.trigger, former=former, watched=True
            )
    return replace(ledger, origins=origins | ledger.origins)
