"""Keeping the ledger: entering calls and sightings, and folding in what can no longer change."""

import math
from collections.abc import Callable, Collection, Iterable

from idwarden.engine.authorship.origins import ReplayContext, Replayed
from idwarden.engine.authorship.replay import replay
from idwarden.kinds.exchange import Live, RequestResult
from idwarden.model import Actor, Cause, Change, Standing
from idwarden.model.values import (
    EXISTS,
    UNLISTED_SCOPE,
    Atoms,
    field_of,
    flatten,
    is_unlisted,
    overlay,
    put,
    value_at,
)
from idwarden.primitives.frozen import replace
from idwarden.store.state import Entry, Intent, Ledger, Origin, Overwrite, change_id

_MOST_ENTRIES = 1500
_MOST_CHARACTERS = 1_000_000
_MOST_KEPT_AUTHORS = 500
_MOMENT = 0.001


def with_callers_dated(ledger: Ledger) -> Ledger:
    """Versions before 0.3.0 stored no time with a caller, and suspect periods need one."""

    def dated(actor: Actor | None, time: float) -> Actor | None:
        return replace(actor, time=time) if actor and actor.time is None else actor

    callers = [each.actor for each in ledger.entries] + [each.actor for each in ledger.origins.values()]
    if all(each.time for each in callers if each):
        return ledger
    origins = {
        atom: replace(
            origin,
            actor=dated(origin.actor, origin.time),
            former=tuple(replace(each, by=dated(each.by, origin.time)) for each in origin.former),
        )
        for atom, origin in ledger.origins.items()
    }
    entries = tuple(replace(entry, actor=dated(entry.actor, entry.time)) for entry in ledger.entries)
    return replace(ledger, origins=origins, entries=entries)


def entered(ledger: Ledger, changes: Collection[Change], context: ReplayContext, now: float) -> Ledger:
    read_at = now if UNLISTED_SCOPE in context.live else 0
    reported = [change.time for change in changes if change.trigger.type is Cause.EVENT]
    ledger = replace(ledger, covered_since=min([ledger.covered_since, *reported]))
    entries = {entry.id: entry for entry in ledger.entries}
    for change in changes:
        if not (change.values or change.perhaps or change.vague or change.may_reset or change.replaces):
            continue
        id, time = change_id(change), _time_of(change, ledger, context)
        if time >= max(ledger.through, ledger.covered_since):
            # An update shows that the resource exists, and must not pass for its creation.
            values = {
                name: each for name, each in change.values.items() if change.creates or name != EXISTS or not each
            }
            entry = Entry(id, time, values, change.perhaps, change.vague, change.actor, change.trigger)
            entry = replace(entry, creates=change.creates, may_reset=change.may_reset, read_at=read_at)
            entry = replace(entry, omitted=change.omitted, replaces=change.replaces)
            entries.setdefault(id, replace(entry, watched=context.watched, unheard=True))
    return replace(ledger, entries=tuple(entries.values()))


def _time_of(change: Change, ledger: Ledger, context: ReplayContext) -> float:
    """A call counts as later than its event says, if the live values show that it was."""
    sent = flatten(change.values) | change.perhaps

    def named(atoms: Iterable[str]) -> list[str]:
        return [atom for atom in atoms if atom in sent or field_of(atom) in change.values]

    def is_live(atom: str) -> bool:
        return bool(value_at(sent, atom) == value_at(context.live, atom))

    for write in ledger.entries:
        # Events have whole seconds, so one from the second of a restore may have come after it.
        same_second = write.standing is Standing.IDWARDEN and change.time == math.floor(write.time)
        if same_second and (written := named(write.values)) and all(map(is_live, written)):
            return write.time + _MOMENT
    return change.time


def without_overwritten(change: Change, write: Overwrite | None, context: ReplayContext) -> Change:
    """A deployer whose call overlapped a restore, and resent the value that it undid, did not introduce that."""
    if not (write and write.overlaps(change)) or context.policy.standing(change.actor) is not Standing.DEPLOYER:
        return change
    sent, read = flatten(change.values), flatten(write.read)
    undone = {
        atom: written
        for atom, written in write.wrote.items()
        if field_of(atom) in change.values
        and value_at(sent, atom) == value_at(read, atom) != value_at(context.live, atom)
    }
    return replace(change, values=overlay(change.values, undone))


def answered(ledger: Ledger, endings: Iterable[RequestResult]) -> Ledger:
    """Once a request has ended, it is known whether its call set anything."""
    worked = {end.trigger.event_id: not end.failure for end in endings if end.trigger and end.trigger.event_id}

    def settled(entry: Entry) -> Entry:
        if not (entry.perhaps and entry.trigger and entry.trigger.event_id in worked):
            return entry
        return replace(entry, values=entry.perhaps if worked[entry.trigger.event_id] else {}, perhaps={})

    return replace(ledger, entries=tuple(map(settled, ledger.entries))) if worked else ledger


def discovered(ledger: Ledger, context: ReplayContext, live: Live, now: float) -> Ledger:
    """Gives a base to the parts that are read for the first time.

    They start from the desired values, so that a call whose event is still on its way can yet claim a difference.
    """
    new = live.parts.difference(ledger.parts)
    if not new:
        return ledger
    wanted, base, found = flatten(context.target), dict(ledger.base), {}
    for atom in sorted({*context.live, *wanted}):
        if context.part_of(atom) in new:
            value, name = value_at(context.live, atom), field_of(atom)
            before = value_at(wanted, atom) if name in context.target or name == context.field_in_parts else value
            put(base, atom, before)
            needs_an_author = name not in context.target and context.part_of(atom) in live.once_empty
            if before != value and not needs_an_author:
                found[atom] = value
    ledger = replace(
        ledger,
        base=base,
        parts=tuple(sorted({*ledger.parts, *new})),
        first_reads=ledger.first_reads | dict.fromkeys(sorted(new), now),
    )
    return with_sighting(ledger, found, Standing.FOUND, now) if found else ledger


def with_digests_rebased(ledger: Ledger, digests: Atoms) -> Ledger:
    """The first read of a scope of unlisted fields is silent, as after an upgrade that changed the kind's table."""
    if not digests or ledger.base.get(UNLISTED_SCOPE) == digests[UNLISTED_SCOPE]:
        return ledger

    def listed(atoms: Atoms) -> Atoms:
        return {atom: value for atom, value in atoms.items() if not is_unlisted(atom)}

    entries = tuple(replace(entry, values=listed(entry.values)) for entry in ledger.entries)
    return replace(ledger, base=listed(ledger.base) | digests, entries=entries)


def with_sighting(ledger: Ledger, atoms: Atoms, standing: Standing, now: float, *, watched: bool = False) -> Ledger:
    entry = Entry(f"{standing}-{now}", now, atoms, standing=standing, watched=watched)
    return replace(ledger, entries=(*ledger.entries, entry))


def with_resets_assumed(ledger: Ledger) -> Ledger:
    """Where the next such call sent a field before any read, nothing can tell. AWS documents that it was reset."""
    if not any(entry.may_reset for entry in ledger.entries):
        return ledger
    assumed, later = {}, dict[str | None, Entry]()
    for entry in sorted(ledger.entries, key=lambda entry: entry.time, reverse=True):
        operation = entry.trigger.event_name if entry.trigger else None
        following = later.get(operation) if entry.may_reset and not entry.creates else None
        if following and entry.time < following.time <= entry.read_at:
            hidden = {name: default for name, default in entry.may_reset.items() if name in following.values}
            entry = replace(entry, values=entry.values | hidden)
        later[operation] = assumed[entry.id] = entry
    return replace(ledger, entries=tuple(assumed[entry.id] for entry in ledger.entries))


def without_resets_explained(ledger: Ledger, context: ReplayContext) -> Ledger:
    """A reset that was put down to a deployer may be the value of another sort of call, whose event was late."""

    def is_explained(entry: Entry, name: str) -> bool:
        return name in entry.may_reset and any(
            later.time > entry.time
            and later.trigger
            and entry.trigger
            and later.trigger.event_name != entry.trigger.event_name
            and name not in later.may_reset
            and later.values.get(name, ...) == entry.values[name]
            for later in ledger.entries
        )

    def without(entry: Entry) -> Entry:
        if not entry.may_reset or context.policy.standing(entry.actor) is not Standing.DEPLOYER:
            return entry
        values = {name: value for name, value in entry.values.items() if not is_explained(entry, name)}
        return replace(entry, values=values)

    if not any(entry.may_reset for entry in ledger.entries):
        return ledger
    return replace(ledger, entries=tuple(map(without, ledger.entries)))


def with_resets_confirmed(ledger: Ledger) -> Ledger:
    """Puts a sighted default down to the first call that left its field out, since the last call that set it.

    AWS resets some omitted fields and keeps others, so only a read can tell what such a call did.
    """
    if not any(entry.may_reset for entry in ledger.entries):
        return ledger
    entries = sorted(ledger.entries, key=lambda entry: entry.time)
    for position, sighting in enumerate(entries):
        for atom, value in sighting.values.items() if sighting.standing is Standing.UNKNOWN else ():
            name, first = field_of(atom), None
            for index, call in enumerate(entries[:position]):
                # A reset that was put down to a call may be an earlier one's, whose event was late.
                if name in call.values or (atom in call.values and name not in call.may_reset):
                    first = None
                elif first is None and name in call.may_reset and value == value_at(flatten(call.may_reset), atom):
                    first = index
            if first is not None:
                entries[first] = replace(entries[first], values=entries[first].values | {atom: value})
    return replace(ledger, entries=tuple(entries))


def unexpected(ledger: Ledger, replayed: Replayed, context: ReplayContext, fresh: Callable[[str], bool]) -> Atoms:
    """The live values that the entries do not lead to.

    A desired value is left out, and so is the one that a recent call replaced: after a call that is known, it is
    more likely a stale read than another change.
    """
    wanted = flatten(context.target) | {atom: value for atom, (value, _) in replayed.adopted.items()}

    def may_be_stale(atom: str, live: object) -> bool:
        origin = replayed.origins.get(atom)
        if origin and any(each.time > origin.time and each.values.get(atom, ...) == live for each in context.undos):
            return False  # an `undo` has put it back
        if origin and is_unlisted(atom) and any(entry.read_at > origin.time for entry in ledger.entries):
            return False  # a later call may have put it back
        if field_of(atom) in context.target:
            # Whoever undid a settled value is looked for if it was a responder's, or if idwarden cannot have.
            sought = origin and (context.watch_only or origin.standing is Standing.BREAK_GLASS)
            return bool(live == value_at(wanted, atom) and not (origin and sought and origin.time < ledger.through))
        if origin and any(
            entry.time > origin.time and field_of(atom) in entry.may_reset for entry in ledger.entries
        ):
            return False  # a later call left it out
        return bool(origin and origin.actor and origin.time >= ledger.through and _was(origin, live))

    return {
        atom: live
        for atom in sorted({*replayed.atoms, *context.live})
        if (live := value_at(context.live, atom)) != value_at(replayed.atoms, atom)
        and fresh(atom)
        and (_was_just_accepted(ledger, context, atom, live) or not may_be_stale(atom, live))
    }


def _was_just_accepted(ledger: Ledger, context: ReplayContext, atom: str, value: object) -> bool:
    """Before its event came. The history must still be asked whose call it was."""
    accepted = context.accepted.get(atom)
    if accepted is None or accepted.value != value:
        return False
    return all(entry.time < accepted.time for entry in ledger.entries)


def _was(origin: Origin, value: object) -> bool:
    return bool(origin.former) and origin.former[-1].value == value


def restored(ledger: Ledger, atoms: Atoms, intent: Intent) -> Ledger:
    """Enters idwarden's own write. Its event is not waited for, because the intent says it all."""
    id, early = f"{Standing.IDWARDEN}-{intent.time}", tuple(atom for atom in intent.early if atom in atoms)
    unheard = next((entry.unheard for entry in ledger.entries if entry.id == id and entry.early), bool(early))
    write = Entry(id, intent.time, atoms, standing=Standing.IDWARDEN, unheard=unheard, early=early)

    def placed(entry: Entry) -> Entry:
        # Events have whole seconds. One from the second of the write that had not arrived by then comes after it.
        after = not entry.standing and entry.id not in intent.known and entry.time == math.floor(intent.time)
        return replace(entry, time=intent.time + _MOMENT) if after else entry

    return replace(ledger, entries=(*(placed(entry) for entry in ledger.entries if entry.id != write.id), write))


def heard(ledger: Ledger, ids: Collection[str]) -> Ledger:
    entries = tuple(replace(entry, unheard=False) if entry.id in ids else entry for entry in ledger.entries)
    return replace(ledger, entries=entries)


def closed(
    ledger: Ledger, context: ReplayContext, horizon: float, *, searched: bool
) -> tuple[Ledger, Replayed | None]:
    """Folds the entries before `horizon` into the base. Only now is an adoption final."""
    through, trusting = max(math.floor(horizon), ledger.through), context.trusting
    if early := _early_close(ledger, through):
        through, trusting = early, False  # that forgoes CloudTrail's history, so nothing is adopted
    folding = [entry for entry in ledger.entries if entry.time < through]
    if not folding:
        return replace(ledger, through=through) if searched else ledger, None
    folded = replay(ledger, replace(context, trusting=trusting), through)
    created = any(entry.creates for entry in folding)
    return replace(
        ledger,
        through=through,
        base=folded.atoms,
        origins=_bounded(folded.origins, context),
        entries=tuple(entry for entry in ledger.entries if entry.time >= through),
        first_reads={part: time for part, time in ledger.first_reads.items() if time >= through and not created},
        lapses={key: lapse for key, lapse in folded.lapses.items() if lapse.time > through - context.settle},
    ), folded


def _early_close(ledger: Ledger, through: float) -> int | None:
    """If the later entries are too many to store: a time that leaves half of them."""
    remaining = [entry for entry in ledger.entries if entry.time >= through]
    if len(remaining) <= _MOST_ENTRIES and sum(len(str(entry.values)) for entry in remaining) <= _MOST_CHARACTERS:
        return None
    return math.floor(sorted(entry.time for entry in remaining)[len(remaining) // 2]) + 1


def _bounded(origins: dict[str, Origin], context: ReplayContext) -> dict[str, Origin]:
    """Forgets the oldest removals among the authors that are kept only for a baseline that may never come."""
    removals = [
        atom
        for atom, origin in origins.items()
        if not origin.watched and field_of(atom) not in context.target and atom not in context.live
    ]
    forgotten = set(sorted(removals, key=lambda atom: origins[atom].time)[:-_MOST_KEPT_AUTHORS])
    return {atom: origin for atom, origin in origins.items() if atom not in forgotten}


def tidied(ledger: Ledger, context: ReplayContext, wanted: Atoms, fresh: Callable[[str], bool]) -> Ledger:
    """Forgets the authors of values that are as desired, once no call or early restore is left to check."""
    if any(entry.standing is not Standing.IDWARDEN or entry.early for entry in ledger.entries):
        return ledger
    replayed = replay(ledger, context)
    base, origins = replayed.atoms, replayed.origins
    for atom in {*base, *wanted, *origins}:
        live = value_at(context.live, atom)
        if fresh(atom) and field_of(atom) in context.target and live == value_at(wanted, atom):
            origin = origins.get(atom)
            if origin and value_at(base, atom) == live and (origin.owed_to or (atom == EXISTS and live)):
                continue  # a wrong restore, or a resource that an outsider made, stays on file until `accept`
            if origin and origin.standing is Standing.BREAK_GLASS and value_at(base, atom) != live:
                continue  # whoever undid it has yet to be found
            put(base, atom, live)
            origins.pop(atom, None)
    return replace(ledger, base=base, origins=origins, entries=())
