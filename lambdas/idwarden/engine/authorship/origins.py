"""What one entry does to one atom: its value, its author, its clock, and whether somebody must be told."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from idwarden.config.documents import Accepted
from idwarden.model import Actor, Standing, Trigger
from idwarden.model.values import EXISTS, Atoms, Difference, Values, field_of, flatten, is_member, put, value_at
from idwarden.notices.facts import Reason
from idwarden.policy.resolution import Policy
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Entry, FormerValue, Ledger, Origin, StoppedClock
from idwarden.store.undos import Undo

_HELD = (Standing.BREAK_GLASS, Standing.SUSPECT, Standing.DOUBT, Standing.UNKNOWN)
_NO_CALLS = (Standing.IDWARDEN, Standing.FOUND)
_MOST_FORMER = 6


@frozen
class ReplayContext:
    """What a replay needs to know besides the entries."""

    policy: Policy
    target: Values
    live: Atoms
    applied_at: dict[str, float]
    accepted: Mapping[str, Accepted]
    fixed: frozenset[str]  # fields that a deployer cannot change
    field_in_parts: str | None
    temporary_grants: str | None  # the field to which a grantor may add members
    part_of: Callable[[str], str]
    is_grant: Callable[[Difference], bool]
    shuts: Callable[[Difference], bool]  # it only closes a way into the resource
    ownership: Callable[[str], str] | None  # see `Kind`
    settle: float
    watched: bool = False  # any change by an outsider alerts
    declared_at: float = 0  # when a file last declared something of the resource
    baselined_at: float = 0
    watch_only: bool = False
    trusting: bool = True  # false where calls may be missing, so that nothing is adopted
    undos: tuple[Undo, ...] = ()
    is_shut: bool = False  # nobody can get in, and an `undo` says that it is to stay so

    @property
    def searching(self) -> bool:
        """Whether a lost event would matter, so that CloudTrail's history must be searched after each call."""
        return self.watched or any(map(self.guarded, self.target))

    def decided_at(self, atom: str) -> float:
        """When somebody last applied this field, or accepted this member. Nothing older is adopted."""
        return max(self.applied_at.get(field_of(atom), 0), self.applied_at.get(atom, 0))

    def guarded(self, name: str) -> bool:
        """Whether a change to this field could be somebody's that must not be reverted."""
        policy = self.policy
        return bool(
            policy.break_glass_roles
            or (policy.trusted_deployers and name not in self.fixed)
            or (policy.temporary_grantors and name == self.temporary_grants)
        )

    def undo_of(self, atom: str, value: Any, time: float) -> Undo | None:
        """The plan that foresaw this value."""
        plans = (each for each in reversed(self.undos) if each.holds_at(time))
        return next((each for each in plans if atom in each.values and each.values[atom] == value), None)

    def approves(self, atom: str, value: Any, time: float) -> bool:
        """Whether a person has since accepted the value of that `time`, or declared or shut the new resource."""
        accepted = self.accepted.get(atom)
        if accepted and accepted.value == value and time <= accepted.time:
            return True
        return atom == EXISTS and value is True and (time < self.declared_at or self.is_shut)


@frozen
class Move:
    """A change to one atom that somebody must be told of."""

    reason: Reason
    atom: str
    before: FormerValue
    after: Any
    actor: Actor | None  # who is to be named
    trigger: Trigger | None
    repeated: bool = False  # the atom was already somebody's untrusted value


@frozen
class EndedValue:
    """The end of an untrusted value."""

    atom: str
    origin: Origin
    value: Any
    entry: Entry


@dataclass
class Replayed:
    atoms: Atoms
    origins: dict[str, Origin]
    lapses: dict[str, StoppedClock]
    adopted: dict[str, tuple[Any, Entry]] = field(default_factory=dict)
    vindicated: dict[str, tuple[Any, Entry]] = field(default_factory=dict)  # drift whose author is now a deployer
    replaced: dict[str, Atoms] = field(default_factory=dict)  # by entry: the values that it found, and changed
    moves: dict[str, list[Move]] = field(default_factory=dict)  # by entry that no alert has told of
    ended_values: list[EndedValue] = field(default_factory=list)
    undoing: dict[str, Undo] = field(default_factory=dict)  # by entry that took back a value as that plan said


class OriginTracker:
    """Builds a `Replayed` from the ledger's base, one atom and entry at a time."""

    def __init__(self, ledger: Ledger, context: ReplayContext) -> None:
        self._context = context
        self._wanted = flatten(context.target)
        self._unknown: set[str] = set()
        self._made_untrusted = EXISTS in ledger.origins
        self.standing = cache(context.policy.standing)
        self.result = Replayed(dict(ledger.base), {}, dict(ledger.lapses))
        for atom, origin in ledger.origins.items():
            if kept := self._under_todays_policy(atom, origin):
                self.result.origins[atom] = kept

    def start_afresh(self, creation: Entry) -> None:
        """Clears the values at a creation. Managed ones stay as desired, so that the new ones show as changes."""
        atoms, origins = self.result.atoms, self.result.origins
        for atom in [*atoms, *origins]:
            if field_of(atom) not in self._context.target:
                origins.pop(atom, None)
                if field_of(atom) in creation.values:
                    atoms.pop(atom, None)
        atoms[EXISTS] = False
        self._made_untrusted = self.standing(creation.actor) is not Standing.DEPLOYER

    def assume_changed(self, atom: str, value: Any, *, known: bool) -> None:
        """The next call sets `value`. With `known`, it names a member or deletes, so it found the opposite."""
        if known:
            put(self.result.atoms, atom, not value)
        else:
            self._unknown.add(atom)

    def set(self, atom: str, value: Any, entry: Entry, standing: Standing) -> None:
        result = self.result
        previous, origin = value_at(result.atoms, atom), result.origins.get(atom)
        known = atom not in self._unknown
        self._unknown.discard(atom)
        if value == previous and known:
            if origin:
                result.origins[atom] = _after_resend(
                    origin, entry, standing, named=is_member(atom) and field_of(atom) not in entry.values
                )
            return
        if value != previous:
            result.replaced.setdefault(entry.id, {})[atom] = previous
            put(result.atoms, atom, value)
        result.origins.pop(atom, None)
        if origin and origin.former and not origin.owed_to:
            result.ended_values.append(EndedValue(atom, origin, previous, entry))
        before = FormerValue(not value if atom == EXISTS else previous, _stored(entry.actor), known)
        undo = None if standing in _NO_CALLS else self._context.undo_of(atom, value, entry.time)
        if undo and self._takes_back(Difference(atom, previous, value), origin):
            result.undoing[entry.id] = undo
            if standing is not Standing.DEPLOYER:
                return
        elif undo and standing is not Standing.DEPLOYER:
            standing = Standing.BREAK_GLASS  # a person asked for it, so it is held. It is still told
        if standing is Standing.DEPLOYER and value is True and (inherited := self._respelled(atom, before, entry)):
            result.origins[atom] = inherited
            return
        if successor := self._successor(atom, value, before, origin, entry, standing):
            result.origins[atom] = successor
        if standing is Standing.DEPLOYER and self._manages(atom) and entry.time > self._context.decided_at(atom):
            result.adopted[atom] = value, entry
            self._wanted[atom] = value

    def share(self, atom: str, value: Any, sighting: Entry, calls: list[Entry]) -> None:
        """Any of these calls may have set it. Each is told of, and trusting one caller does not clear it."""
        before = FormerValue(value_at(self.result.atoms, atom))
        self.set(atom, value, sighting, Standing.DOUBT)
        for call in calls if atom in self.result.origins and sighting.watched else ():
            self._tell(call, Move(Reason.UNTRUSTED, atom, before, value, call.actor, call.trigger))

    def _takes_back(self, moved: Difference, origin: Origin | None) -> bool:
        """Only that is no news, so a made-up plan hides nothing. A value that was somebody's is theirs again."""
        atom, former = moved.atom, origin.former if origin else ()
        if self._manages(atom) and moved.live == value_at(self._wanted, atom):
            return True
        steps = [index for index, each in enumerate(former) if each.known and each.value == moved.live]
        if steps and (earlier := former[: steps[-1]]) and not _is_back(moved.live, former):
            by = earlier[-1].by
            standing, time = self.standing(by) if by else Standing.UNKNOWN, (by and by.time) or 0
            self.result.origins[atom] = Origin(standing, time, by, None, not by, former=earlier, watched=True)
        has_no_past = self._made_untrusted or (bool(former) and not former[-1].known)
        return bool(steps) or (has_no_past and self._context.shuts(moved))

    def _manages(self, atom: str) -> bool:
        return field_of(atom) in self._context.target

    def _tell(self, entry: Entry, move: Move) -> None:
        if entry.unheard:
            self.result.moves.setdefault(entry.id, []).append(move)

    def _respelled(self, atom: str, before: FormerValue, entry: Entry) -> Origin | None:
        """A deployer that sends somebody's member in other words has only sent it again."""
        if (ownership := self._context.ownership) is None or entry.creates:
            return None
        others = [(each, value_at(self.result.atoms, each), origin) for each, origin in self.result.origins.items()]
        others += [(each.atom, each.value, each.origin) for each in self.result.ended_values if each.entry is entry]
        for other, present, origin in others:
            if ownership(other) != ownership(atom):
                continue
            if present:
                former = (replace(before, by=_stored(origin.actor)),)
                return replace(_after_resend(origin, entry, Standing.DEPLOYER, named=False), former=former)
            if origin.standing is Standing.BREAK_GLASS:
                self._tell(entry, Move(Reason.REVERTED_FIX, atom, before, True, entry.actor, entry.trigger))
        return None

    def _successor(
        self, atom: str, value: Any, before: FormerValue, origin: Origin | None, entry: Entry, standing: Standing
    ) -> Origin | None:
        if origin and origin.owed_to and value == origin.former[0].value:
            return _given_back(origin, before.value)
        if standing is Standing.IDWARDEN:
            return self._after_restore(atom, value, before, origin, entry)
        return self._after_change(atom, value, before, origin, entry, standing)

    def _after_restore(
        self, atom: str, value: Any, before: FormerValue, origin: Origin | None, entry: Entry
    ) -> Origin | None:
        """An early restore may turn out to have undone a trusted role's value, which that role is then owed."""
        if atom not in entry.early or self._context.approves(atom, value, entry.time):
            return None
        owner: Standing
        if origin and origin.standing in (Standing.BREAK_GLASS, Standing.GRANTOR):
            owner, actor, trigger, since = origin.standing, origin.actor, origin.trigger, origin.time
        elif (
            before.value == value_at(self._wanted, atom)
            and self._context.decided_at(atom) < entry.time
            and field_of(atom) not in self._context.fixed
        ):
            # Its call may be folded in already, and then only the adopted value is left of it.
            call = self.result.adopted[atom][1] if atom in self.result.adopted else entry
            owner, actor, trigger, since = Standing.DEPLOYER, call.actor, call.trigger, call.time
        else:
            return None
        self._tell(entry, Move(Reason.WRONG_RESTORE, atom, before, value, actor, trigger))
        return Origin(Standing.IDWARDEN, entry.time, actor, trigger, since=since, former=(before,), owed_to=owner)

    def _after_change(
        self, atom: str, value: Any, before: FormerValue, origin: Origin | None, entry: Entry, standing: Standing
    ) -> Origin | None:
        caller, managed = self.standing(entry.actor), self._manages(atom)
        if caller is Standing.DEPLOYER and self._is_fix(atom, before.value, origin, entry):
            self._tell(entry, Move(Reason.REVERTED_FIX, atom, before, value, entry.actor, entry.trigger))
        if standing is Standing.DEPLOYER or self._context.approves(atom, value, entry.time):
            return None
        if not managed and standing is not Standing.GRANTOR and not self._needs_an_author(atom, entry, caller):
            return None

        former = _extended(origin, before)
        move = Move(Reason.UNTRUSTED, atom, before, value, entry.actor, entry.trigger, _is_repeated(origin))
        if self._goes_back(atom, value, former, origin, entry):
            self._after_going_back(move, origin, entry, standing)
            return None
        if entry.actor and self._is_untrusted(atom, entry, standing, caller):
            self._tell(entry, move)
        return self._new_origin(move, former, origin, entry, standing)

    def _goes_back(
        self, atom: str, value: Any, former: tuple[FormerValue, ...], origin: Origin | None, entry: Entry
    ) -> bool:
        """To the desired value or, where there is none, to the last trusted one."""
        if not self._manages(atom):
            return origin is not None and _is_back(value, former) and not entry.creates
        made_again = entry.watched and (atom, value) == (EXISTS, True)
        return value == value_at(self._wanted, atom) and not made_again

    def _after_going_back(self, move: Move, origin: Origin | None, entry: Entry, standing: Standing) -> None:
        """That is an edit only if it undoes a responder's value, or grants access."""
        undoes_responder = origin is not None and origin.standing is Standing.BREAK_GLASS
        grants = self._context.watched and self._context.is_grant(
            Difference(move.atom, move.before.value, move.after)
        )
        if entry.actor and self.standing(entry.actor) is Standing.OUTSIDER and (undoes_responder or grants):
            self._tell(entry, move)
        if self._manages(move.atom) and origin and origin.standing is standing is Standing.OUTSIDER:
            self.result.lapses[_clock_of(move.atom, entry)] = StoppedClock(origin.started, entry.time)

    def _new_origin(
        self, move: Move, former: tuple[FormerValue, ...], origin: Origin | None, entry: Entry, standing: Standing
    ) -> Origin:
        unexplained = standing is Standing.UNKNOWN
        # Restoring this would also undo the held value that it replaced.
        replaces_held = origin and (origin.standing in _HELD or origin.owed_to is Standing.BREAK_GLASS)
        if self._manages(move.atom) and replaces_held and standing in (Standing.OUTSIDER, Standing.FOUND):
            standing = Standing.DOUBT
        since = self._clock_start(move.atom, origin, entry) if standing is Standing.OUTSIDER else 0
        if (move.atom, move.after) == (EXISTS, True):
            former = (move.before,)
        return Origin(standing, entry.time, entry.actor, entry.trigger, unexplained, since, former, entry.watched)

    def _needs_an_author(self, atom: str, entry: Entry, caller: Standing) -> bool:
        """Whether to remember who set an unmanaged value: an alert or a later baseline may need it."""
        if entry.standing is Standing.FOUND or caller is Standing.DEPLOYER or (entry.creates and atom != EXISTS):
            return False
        if field_of(atom) == self._context.field_in_parts:
            # It is never in a baseline, and grantors take their grants back.
            return entry.watched and caller is not Standing.GRANTOR
        return True

    def _is_untrusted(self, atom: str, entry: Entry, standing: Standing, caller: Standing) -> bool:
        if caller is Standing.DEPLOYER or standing is Standing.GRANTOR or (entry.creates and atom != EXISTS):
            return False
        if entry.watched and self._context.watched:
            return True
        return self._manages(atom) and entry.time > self._context.decided_at(atom)

    def _is_fix(self, atom: str, previous: Any, origin: Origin | None, entry: Entry) -> bool:
        if origin and origin.standing is Standing.BREAK_GLASS:
            return True
        accepted = self._context.accepted.get(atom)
        if accepted is None or (atom, accepted.value) == (EXISTS, True):
            return False
        return bool(accepted.value == previous and entry.time >= math.floor(accepted.time))

    def _clock_start(self, atom: str, origin: Origin | None, entry: Entry) -> float:
        if origin and origin.standing is Standing.OUTSIDER:
            return origin.started
        lapse = self.result.lapses.get(_clock_of(atom, entry))
        if lapse and entry.time - lapse.time < self._context.settle:
            return lapse.since
        if not (is_member(atom) and field_of(atom) in entry.values):
            return 0
        # The same call may swap this member for another bad one, which is undone later in the replay.
        sent = entry.values[field_of(atom)]
        swapped = (
            each.started
            for other, each in self.result.origins.items()
            if field_of(other) == field_of(atom)
            and each.standing is Standing.OUTSIDER
            and (other.partition(":")[2] in sent) != value_at(self.result.atoms, other)
        )
        return min(swapped, default=0)

    def _under_todays_policy(self, atom: str, origin: Origin) -> Origin | None:
        """An author is judged by today's policy. None if the value is in order now."""
        value = value_at(self.result.atoms, atom)
        if self._context.approves(atom, value, origin.time):
            return None
        if origin.standing in (Standing.BREAK_GLASS, Standing.GRANTOR) and self._context.policy.is_suspect(
            origin.actor
        ):
            origin = replace(origin, standing=Standing.SUSPECT)
        if self._manages(atom) and (atom, value) != (EXISTS, True):
            return self._drift_under_todays_policy(atom, value, origin)
        if origin.standing is Standing.GRANTOR:
            return origin
        deployers = [
            index for index, each in enumerate(origin.former) if self.standing(each.by) is Standing.DEPLOYER
        ]
        former = origin.former[deployers[-1] + 1 :] if deployers else origin.former
        if not former or _is_back(value, former):
            return None
        responder = self.standing(origin.actor) is Standing.BREAK_GLASS
        if not (deployers or responder):
            return origin
        return replace(origin, former=former, standing=Standing.BREAK_GLASS if responder else origin.standing)

    def _drift_under_todays_policy(self, atom: str, value: Any, origin: Origin) -> Origin | None:
        """An author whom the config now trusts counts as trusted then, unless somebody has decided since."""
        context, standing = self._context, self.standing(origin.actor)
        if origin.standing not in (Standing.OUTSIDER, Standing.SUSPECT) or origin.time <= context.decided_at(atom):
            return origin
        if standing is Standing.BREAK_GLASS:
            return replace(origin, standing=standing)
        if standing is not Standing.DEPLOYER or field_of(atom) in context.fixed or not context.trusting:
            return origin
        call = Entry("", origin.time, {atom: value}, actor=origin.actor, trigger=origin.trigger)
        self.result.adopted[atom] = self.result.vindicated[atom] = value, call
        self._wanted[atom] = value
        return None


def _is_repeated(origin: Origin | None) -> bool:
    return origin is not None and origin.standing is not Standing.GRANTOR


def _is_back(value: Any, former: tuple[FormerValue, ...]) -> bool:
    return bool(former[0].known and value == former[0].value)


def _after_resend(origin: Origin, entry: Entry, standing: Standing, *, named: bool) -> Origin:
    if origin.owed_to and not entry.standing:
        return replace(origin, standing=Standing.DOUBT)  # the caller may have meant it, so it is not written back
    if named and standing is Standing.BREAK_GLASS and origin.standing is Standing.OUTSIDER:
        # Unlike a form that resends everything, a call that names one member means it.
        return replace(origin, standing=standing, actor=entry.actor, trigger=entry.trigger, time=entry.time)
    if standing is Standing.DEPLOYER and origin.standing in (Standing.OUTSIDER, Standing.UNKNOWN):
        return replace(origin, standing=Standing.DOUBT)
    return replace(origin, time=entry.time) if standing is origin.standing is Standing.GRANTOR else origin


def _given_back(origin: Origin, previous: Any) -> Origin | None:
    """The value is the trusted role's again, as if it had never been restored. A deployer's is simply desired."""
    if origin.owed_to is None or origin.owed_to is Standing.DEPLOYER:
        return None
    former = (FormerValue(previous, _stored(origin.actor)),)
    return Origin(origin.owed_to, origin.started, origin.actor, origin.trigger, former=former)


def _extended(origin: Origin | None, before: FormerValue) -> tuple[FormerValue, ...]:
    """One author's run of calls is one step. The oldest step always stays, since it has the value to go back to."""
    former = origin.former if origin and not origin.owed_to else ()
    if former and _caller(former[-1].by) == _caller(before.by):
        return former
    return (*former[:1], *former[1:][2 - _MOST_FORMER :], before)


def _clock_of(atom: str, entry: Entry) -> str:
    """A list that is sent whole has one clock, or swapping one bad member for another would restart it."""
    return field_of(atom) if field_of(atom) in entry.values else atom


def _stored(actor: Actor | None) -> Actor | None:
    if actor is None:
        return None
    return Actor(actor.arn, role=actor.role, time=actor.time, session_start=actor.session_start)


def _caller(actor: Actor | None) -> str | None:
    """The same for all sessions of a role."""
    if actor is None:
        return None
    return actor.arn if ":federated-user/" in actor.arn else actor.role or actor.arn
