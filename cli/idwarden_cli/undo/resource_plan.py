"""One resource's share of a plan. Pure."""

from collections.abc import Iterator
from typing import Any

from idwarden.engine.compare import orders, outsiders
from idwarden.engine.compare.holds import rule_breakers
from idwarden.model import Actor, Severity, worst
from idwarden.model.access import by_name
from idwarden.model.values import EXISTS, MAIN_PART, UNLISTED, Difference, differences, is_unlisted, overlay
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command, series
from idwarden_cli.undo.items import Item, Result, Task
from idwarden_cli.undo.steps import last_run
from idwarden_cli.undo.values import NOT_KNOWN, History, Move

DELETES = " Undoing that deletes it."
PUBLISHING = "Its accounts get the earlier version back when the set is provisioned."


class ResourcePlan:
    def __init__(self, history: History, originals: dict[str, Any], now: float) -> None:
        self._history, self._originals, self._now = history, originals, now
        self._inputs, self._assessment = history.inputs, history.assessment
        self._kind, self._live, self._resource = (
            history.inputs.kind,
            history.assessment.live,
            history.inputs.resource,
        )

    def of_calls(self) -> Task:
        """What the calls that are meant have changed."""
        atoms = [atom for atom in self._history.atoms() if atom != EXISTS]
        return self._task([*filter(None, map(self._history.move, atoms))], atoms, made=True)

    def of_incident(self, *, everyones: bool) -> Task:
        """What the open incident complains of."""
        assessment = self._assessment
        findings = (*assessment.drift, *assessment.waiting, *assessment.others)
        wrong = {atom for each in findings if each.matters for atom in each.atoms}
        found = [each for each in orders.to_be_accepted(assessment) if each.atom in wrong]
        values = [each for each in found if each.atom != EXISTS and each.field not in self._kind.derived]
        moves = [self._of_difference(each) if everyones else self._history.move(each.atom) for each in values]
        is_behind = everyones and any(each.field in self._kind.derived for each in found)
        atoms = [each.atom for each in values] + self._history.atoms() * is_behind
        return self._task([*filter(None, moves)], atoms, made=EXISTS in wrong)

    def _of_difference(self, difference: Difference) -> Move:
        origin, own = self._history.origin(difference.atom), self._history.move(difference.atom)
        move = Move(difference.atom, difference.desired, difference.live, own.events if own else set())
        if origin and not origin.former[0].known and difference.field not in self._assessment.authorship.target:
            return own or move.left(Result.BY_HAND, NOT_KNOWN)
        return move

    def _task(self, moves: list[Move], atoms: list[str], *, made: bool) -> Task:
        task = Task(self._kind, self._resource, self._assessment, self._originals, [], settled=set(atoms))
        task.items += self._deletions() if made else ()
        if not self._live.exists:
            return task
        self._hold_back(moves)
        task.settled -= {each.atom for each in moves}
        if made and (creation := self._creation()):
            moves = self._with_creation(task, creation, moves)
        task.items += self._items(moves)
        if not task.deletion:
            task.items += self._publishing(task)
        return task

    def _hold_back(self, moves: list[Move]) -> None:
        def planned() -> list[Move]:
            return [each for each in moves if each.result is Result.PLANNED]

        taken = self._history.taken_slots(moves)
        for move in planned():
            if move.atom in taken:
                move.left(Result.CHANGED_SINCE, "Somebody else has set that entry since.")
        found = [each.difference for each in planned()]
        comparison = replace(self._assessment.comparison(found), originals=self._originals)
        broken = rule_breakers(self._inputs, self._live, found, self._now)
        for move in planned():
            if obstacle := self._kind.writes.obstacle(comparison, move.difference):
                move.left(Result.BY_HAND, obstacle)
            elif move.atom in broken:
                move.left(
                    Result.BY_HAND, f"The earlier value breaks {series(broken[move.atom])}. Set one that does not."
                )

    def _deletions(self) -> Iterator[Item]:
        history = self._history
        steps, origin = history.steps.get(EXISTS, []), history.origin(EXISTS)
        meant = [each for each in steps if history.covers(each.caller)]
        deleted_first = (
            meant[0].after is False
            if meant
            else bool(origin and history.covers(origin.actor) and not self._live.exists)
        )
        made_again = self._live.exists and not (steps and history.covers(steps[-1].caller))
        if deleted_first and not made_again and not self._inputs.config.accepted.get(EXISTS):
            listing = command("idwarden", "audit", "--resource", self._resource)
            note = f"Its secrets and its ID cannot come back. Deploy it again. Its last values are in: {listing}"
            yield Item(
                self._resource, f"The {self._kind.noun} was deleted.", Result.BY_HAND, Severity.CRITICAL, note
            )

    def _creation(self) -> Move | None:
        history = self._history
        origin, (run, later) = history.origin(EXISTS), last_run(history.steps.get(EXISTS, ()), history.covers)
        if run and not later and run[-1].after:
            move = Move(EXISTS, False, True, {str(run[-1].event)})
            if run[0].after is False:
                return move.left(Result.BY_HAND, "It took the place of one that was deleted. Deploy that again.")
            return (
                move
                if origin or history.assessment.authorship.context.is_shut
                else history.unless_decided(move, run[-1])
            )
        return Move(EXISTS, False, True, set()) if origin and history.covers(origin.actor) else None

    def _with_creation(self, task: Task, creation: Move, moves: list[Move]) -> list[Move]:
        """Adds the item for it, and gives the moves that are still needed."""
        made = f"The {self._kind.noun} was created. {self._live.meaning}".strip()
        item = Item(self._resource, made, creation.result, note=creation.note, events=creation.events)
        writes = self._kind.writes
        if item.result is not Result.PLANNED:
            pass
        elif writes.shut:
            if self._assessment.authorship.context.is_shut and not moves:
                return moves
            moves = self._shutting(item, moves)
        elif not writes.removal:
            item.leave(Result.BY_HAND, "A pool may hold people's data. See who is in it, and then delete it.")
        elif others := self._other_authors():
            item.leave(Result.CHANGED_SINCE, f"{series(others, 3)} has changed it since, so it is not deleted.")
        else:
            item.change += DELETES
            item.differences, task.deletion = [creation.difference], item
        task.items.append(item)
        return moves

    def _shutting(self, item: Item, moves: list[Move]) -> list[Move]:
        history, shut = self._history, self._kind.writes.shut
        assert shut
        values = overlay(
            self._live.values, {each.atom: each.back for each in moves if each.result is Result.PLANNED}
        )
        closing = differences(shut(values), values)
        for each in closing:
            origin = history.origin(each.atom)
            authors = [origin.actor] if origin else [step.caller for step in history.steps.get(each.atom, [])[-1:]]
            # A role is made with its ways in. A user that has one with no author was only renamed.
            came_with_it = history.is_offspring or each.field == self._kind.ways_in
            is_meant = all(map(history.covers, authors)) if authors else came_with_it
            if each.live and not is_meant:
                item.leave(Result.CHANGED_SINCE, "It has a way in that is somebody else's, so it is not shut.")
                return moves
        item.change += " Undoing that shuts it, so that nobody can get in, and does not delete it."
        item.differences = [Difference(EXISTS, True, True)]
        item.differences += [
            replace(each, live=history.live(each.atom))
            for each in closing
            if each.desired != history.live(each.atom)
        ]
        closed = {each.atom for each in closing}
        return [each for each in moves if each.atom not in closed]

    def _other_authors(self) -> list[str]:
        history = self._history
        callers: list[Actor | None] = [
            step.caller for steps in history.steps.values() for step in steps if step.caller and not step.undo
        ]
        callers += [each.actor for each in self._assessment.authorship.replayed.origins.values()]
        since = max((each.time for each in history.steps.get(EXISTS, ())), default=0)
        return sorted(
            {
                each.arn if each else "Somebody"
                for each in callers
                if not history.covers(each) and (not each or (each.time or 0) >= since)
            }
        )

    def _items(self, moves: list[Move]) -> Iterator[Item]:
        """What one call must write together is one item, and so are the values whose past is not known."""
        groups: dict[tuple[str, Result, str | None], list[Move]] = {}
        for move in moves:
            slot = "" if move.note == NOT_KNOWN else self._kind.writes.slot_of(move.atom)
            groups.setdefault((slot, move.result, move.note), []).append(move)
        for (slot, result, note), group in groups.items():
            found, events = [each.difference for each in group], {id for each in group for id in each.events}
            unknown = f"A call set {series(sorted({each.field for each in found}))}.", Severity.HIGH
            words, severity = self._words(found) if slot else unknown
            yield Item(self._resource, words, result, severity, note, found, events)

    def _words(self, found: list[Difference]) -> tuple[str, Severity]:
        if is_unlisted(found[0].atom):
            return f"Changed {found[0].atom.removeprefix(UNLISTED)}.", Severity.MEDIUM
        findings = outsiders.meanings(self._inputs, self._live, found)
        names = self._kind.access.names(self._live.memory) if self._kind.access else {}
        words = " ".join(each.message for each in findings) or f"Changed {found[0].field}."
        return by_name(words, names), worst(findings)

    def _publishing(self, task: Task) -> Iterator[Item]:
        """The accounts keep an earlier version until it is provisioned, also after a run that was cut short."""
        edited = [each.atom for item in task.planned for each in item.differences] + sorted(task.settled)
        is_behind = any(map(self._live.values.get, self._kind.derived))
        will_be_behind = any(
            self._kind.part_of(each.atom) == MAIN_PART for item in task.planned for each in item.differences
        )
        if self._kind.derived and MAIN_PART in map(self._kind.part_of, edited) and (is_behind or will_be_behind):
            yield Item(self._resource, PUBLISHING, Result.PLANNED, Severity.INFO)
