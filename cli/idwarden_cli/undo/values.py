"""To what each value of one resource goes back. Pure.

The ledger says whose a value is now, whatever order the events came in. The records add the calls that it has
forgotten, because they were trusted, were replaced, or went back to a trusted value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from idwarden.aws.trust import lets_others_in
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.model import Actor, Standing
from idwarden.model.values import Difference, field_of, is_unlisted, value_at
from idwarden.primitives.clock import iso
from idwarden.primitives.text import command
from idwarden.store.state import Origin
from idwarden_cli.undo.items import Result
from idwarden_cli.undo.steps import Step, last_run, replaces_credential

Covers = Callable[[Actor | None], bool]
NOT_KNOWN = "The earlier value is not known, because the call came before the first read. Correct or accept it."
_UNCLEAR = "Somebody else called at the same time, so it is not certain whose this is. Correct or accept it."
_REPLACED = "It took the place of the owner's. Remove it, and have the owner set a new one."
NEEDS_DISTRUST = "A trusted deployer made it, so it would be deployed and desired again."


@dataclass
class Move:
    """One value that a call changed."""

    atom: str
    back: Any
    value: Any  # as the call left it
    events: set[str]
    result: Result = Result.PLANNED
    note: str | None = None

    @property
    def difference(self) -> Difference:
        return Difference(self.atom, self.back, self.value)

    def left(self, result: Result, note: str) -> "Move":
        self.result, self.note = result, note
        return self


@dataclass(frozen=True)
class History:
    inputs: Inputs
    assessment: Assessment
    steps: dict[str, list[Step]]
    calls: Sequence[tuple[Actor, float]]  # every caller, with when idwarden first knew of the call
    covers: Covers
    is_suspect: Callable[[Actor], bool]
    roles_listed: float  # since when every role that lets others in has been watched
    is_offspring: bool  # the actor made this role or user, perhaps under another name

    def live(self, atom: str) -> Any:
        return value_at(self.assessment.authorship.context.live, atom)

    def origin(self, atom: str) -> Origin | None:
        """Of the value that is live."""
        replayed = self.assessment.authorship.replayed
        origin = replayed.origins.get(atom)
        is_live = self.live(atom) == value_at(replayed.atoms, atom)
        return origin if origin and origin.former and not origin.owed_to and is_live else None

    def atoms(self) -> list[str]:
        origins = self.assessment.authorship.replayed.origins
        called = (atom for atom, steps in self.steps.items() if any(self.covers(each.caller) for each in steps))
        return sorted({*called, *(atom for atom, origin in origins.items() if self.covers(origin.actor))})

    def move(self, atom: str) -> Move | None:
        """None if nothing of the change is left."""
        origin, (run, later) = self.origin(atom), last_run(self.steps.get(atom, ()), self.covers)
        if replaces_credential(self.inputs.kind, atom, run) and not later:
            return Move(atom, False, True, _events(run)).left(Result.BY_HAND, _REPLACED)
        # A call that put back what was desired at the time is no author to the ledger.
        is_put_back = origin and any(each.time > origin.time and each.caller and not each.undo for each in later)
        if origin and self.covers(origin.actor) and not is_put_back:
            move = self._by_ledger(atom, origin)
            return move if move.back != move.value or move.note else None
        run = [each for each in run if not each.creates]  # a creation is undone as a whole
        if not run or self.live(atom) == run[0].before or run[0].before == run[-1].after:
            return None
        move = Move(atom, run[0].before, run[-1].after, _events(run))
        if later and later[-1].caller is None and self.live(atom) == later[-1].after:
            return None  # idwarden has restored it
        if later or origin or self.live(atom) != move.value:
            author = later[-1].caller if later else origin.actor if origin else None
            return move.left(Result.CHANGED_SINCE, f"{author.arn if author else 'Somebody'} has changed it since.")
        return self.unless_decided(move, run[-1])

    def unless_decided(self, move: Move, step: Step) -> Move:
        context, caller = self.assessment.authorship.context, step.caller
        if context.approves(move.atom, move.value, step.time) or context.decided_at(move.atom) > step.time + 1:
            return move.left(Result.CHANGED_SINCE, "Somebody has accepted or declared it since.")
        if caller and self.inputs.policy.standing(caller) is Standing.DEPLOYER and not self.is_suspect(caller):
            line = command("idwarden", "distrust", caller.role or caller.arn, "--since", iso(step.time))
            return move.left(
                Result.BY_HAND, f"{NEEDS_DISTRUST} If it is hostile, first run: {line} --reason Stolen"
            )
        return move

    def _by_ledger(self, atom: str, origin: Origin) -> Move:
        former, (run, later) = origin.former, last_run(self.steps.get(atom, ()), self.covers)
        first = len(former) - 1
        while first and self.covers(former[first - 1].by) and self.covers(former[first].by):
            first -= 1
        events = _events(run) | set(filter(None, [origin.trigger.event_id if origin.trigger else None]))
        move, by = Move(atom, former[first].value, self.live(atom), events), former[first].by
        run = [each for each in run if not (each.creates or later) and run[-1].after == move.value]
        # The ledger has one role's calls in a row as one step, and forgets those before a trusted value.
        if run and not (by and self.covers(by) and (by.time or 0) < run[0].time):
            move.back = run[0].before
        elif not self.covers(by):
            return move.left(Result.BY_HAND, NOT_KNOWN)
        elif not former[first].known:
            return self._from_unknown(move, origin)
        return move.left(Result.BY_HAND, _UNCLEAR) if self._is_unclear(atom, origin) else move

    def _from_unknown(self, move: Move, origin: Origin) -> Move:
        """A role that was not watched had no way in but for AWS's services."""
        name, _, member = move.atom.partition(":")
        is_way_in = name == self.inputs.kind.ways_in and move.value and lets_others_in([member])
        if is_way_in and self.roles_listed < origin.time and not self.inputs.policy.is_trusted_role:
            move.back = False
            return move
        return move.left(Result.BY_HAND, NOT_KNOWN)

    def _is_unclear(self, atom: str, origin: Origin) -> bool:
        others = [(caller.time or 0, known) for caller, known in self.calls if not self.covers(caller)]
        if is_unlisted(atom):  # no event has its value, so any call between two reads may have set it
            return any(time <= origin.time + 1 and known >= origin.time for time, known in others)
        return origin.standing is Standing.DOUBT and any(time == origin.time for time, _ in others)

    def taken_slots(self, moves: Sequence[Move]) -> set[str]:
        """Those that somebody else has filled or emptied since, so that nothing may be put back into them."""
        slot_of, adding = self.inputs.kind.writes.slot_of, {}
        for move in moves:
            if move.back is True and slot_of(move.atom) != move.atom:
                adding[move.atom] = max((each.time for each in self.steps.get(move.atom, ())), default=0)
        fields, leaving = set(map(field_of, adding)), {each.atom for each in moves if each.result is Result.PLANNED}
        live = {atom for atom in self.assessment.authorship.context.live if field_of(atom) in fields}
        filled, touched = {slot_of(atom) for atom in live - leaving}, dict[str, float]()
        for atom, steps in self.steps.items():
            for step in steps if field_of(atom) in fields else ():
                if not (self.covers(step.caller) or step.undo):
                    touched[slot_of(atom)] = max(touched.get(slot_of(atom), 0), step.time)
        return {
            atom
            for atom, time in adding.items()
            if slot_of(atom) in filled or touched.get(slot_of(atom), 0) > time > 0
        }


def _events(steps: Sequence[Step]) -> set[str]:
    return {each.event for each in steps if each.event}
