"""Carrying out one resource's share: read, overlay, write once, read again. Each item is true at every moment."""

from collections.abc import Iterable

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.kinds.exchange import Author, Live, ReadRequest, Step, Unsafe
from idwarden.model.values import EXISTS, MAIN_PART, Difference, flatten, value_at
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.frozen import replace
from idwarden_cli.undo.items import Item, Result, SharedTask, Task

_TRIES = 5  # of a call that AWS throttles, and of a read that does not show a write yet
_PATIENCE = 10 * MINUTE  # with requests that AWS carries out later
_AGAIN = "Run this again."


class Writer:
    def __init__(self, cloud: Cloud, task: Task) -> None:
        self._cloud, self._task, self._kind = cloud, task, task.kind
        self._live: Live = task.assessment.live
        self._items: list[Item] = []
        self._sent: set[str] = set()  # the atoms that AWS has taken a write for
        self._errors: dict[str, str] = {}  # by atom
        self._tokens: dict[str, tuple[str, ...]] = {}  # each request's atoms
        self._setbacks = 0

    def write_values(self) -> None:
        self._run([each for each in self._task.planned if each is not self._task.deletion])

    def delete(self) -> None:
        item = self._task.deletion
        if item and item.result is Result.PLANNED:
            if any(each.result is not Result.UNDONE for each in item.waits_for):
                item.leave(Result.FAILED, f"Something still depends on it. {_AGAIN}")
            self._run([item])

    def _run(self, items: list[Item]) -> None:
        self._items = items
        try:
            self._rounds()
        except AwsError as error:
            self._fail(self._open, f"{'It was written, and not read back: ' * bool(self._sent)}{error}")
        except KeyboardInterrupt:
            for item in self._open if self._sent else ():
                item.note = "Its write was cut short, and may have taken effect."
            self._last_look()
            raise

    def _last_look(self) -> None:
        try:
            self._read()
        except AwsError:
            return
        for item in self._open:
            item.note = None if not self._live.busy else item.note

    @property
    def _open(self) -> list[Item]:
        return [each for each in self._items if each.result is Result.PLANNED]

    def _rounds(self) -> None:
        deadline, idle = self._cloud.clock.now() + _PATIENCE, 0
        while self._open:
            self._read()
            waiting = not self._live.requests.under_way.isdisjoint(self._tokens)
            if self._open and not waiting and (steps := self._steps()):
                self._send(steps)
                deadline, idle = self._cloud.clock.now() + _PATIENCE, 0
            elif (
                self._open
                and self._cloud.clock.now() < deadline
                and (self._live.busy or (self._sent and idle < _TRIES))
            ):
                self._pause(idle := idle + 1)
            elif self._open:
                self._give_up()

    def _read(self) -> None:
        atoms = [each.atom for item in self._open for each in item.differences]
        request = ReadRequest(
            self._task.resource,
            self._task.assessment.config.documents,
            parts=frozenset({MAIN_PART, *map(self._kind.part_of, atoms)}),
            previous=self._live.values,
            memory=self._live.memory,
            tokens=tuple(self._tokens),
            searched=True,
            urgent=True,
        )
        for attempt in range(1, _TRIES + 1):
            try:
                self._live = self._kind.read(self._cloud, request)
                break
            except AwsError as error:
                if not error.transient or attempt == _TRIES:
                    raise
                self._pause(attempt)
        for end in self._live.requests.results:
            if (atoms_of := self._tokens.pop(end.token, None)) and end.failure:
                self._errors |= dict.fromkeys(atoms_of, end.failure.message)
        self._settle()

    def _settle(self) -> None:
        atoms, open = flatten(self._live.values) | self._live.digests, self._open
        for item in sorted(open, key=lambda each: not each.differences):
            found = [(each, value_at(atoms, each.atom)) for each in item.differences or self._behind()]
            if not item.differences and self._live.exists and any(each.differences for each in self._open):
                continue  # there may be more to publish
            if all(now == each.desired for each, now in found):
                item.result, item.note = Result.UNDONE, None
            elif not self._live.exists or any(now not in (each.desired, each.live) for each, now in found):
                item.leave(Result.CHANGED_SINCE, "It has changed since the plan was made.")
            elif item is self._task.deletion and self._has_changed():
                item.leave(Result.CHANGED_SINCE, "It has changed since the plan was made, so it is not deleted.")
            elif errors := [self._errors[each.atom] for each, _ in found if each.atom in self._errors]:
                item.leave(Result.FAILED, errors[0])

    def _has_changed(self) -> bool:
        planned, skipped = self._task.assessment.live, {self._kind.field_in_parts, *self._kind.derived}
        return any(
            value != planned.values.get(name) for name, value in self._live.values.items() if name not in skipped
        )

    def _behind(self) -> list[Difference]:
        derived = flatten({name: self._live.values.get(name, []) for name in self._kind.derived})
        return [Difference(atom, False, True) for atom in derived]

    def _steps(self) -> list[Step]:
        atoms, task = flatten(self._live.values) | self._live.digests, self._task
        found = [each for item in self._open for each in item.differences or self._behind()]
        found = [
            each for each in found if value_at(atoms, each.atom) != each.desired and each.atom not in self._sent
        ]
        if task.deletion in self._open and self._kind.writes.removal:
            return [replace(self._kind.writes.removal.step(task.resource, self._live), atoms=(EXISTS,))] * bool(
                found
            )
        ours = task.settled.union(
            each.atom
            for item in task.items
            for each in item.differences
            if item.result in (Result.PLANNED, Result.UNDONE)
        )
        before = task.assessment.comparison(found)
        comparison = replace(
            before,
            live=self._live,
            originals=task.originals,
            author=lambda atom: Author.OPERATOR if atom in ours else before.author(atom),
        )
        try:
            return self._kind.writes.plan(comparison) if found else []
        except Unsafe as unsafe:
            for item in self._open:
                item.leave(Result.BY_HAND, " ".join(filter(None, (unsafe.finding.message, unsafe.finding.fix))))
            return []

    def _send(self, steps: list[Step]) -> None:
        """Stops where the next write needs a fresh read."""
        place = self._task.place
        for index, step in enumerate(steps):
            if index and step.resends:
                return
            self._sent.update(step.atoms)
            try:
                reply = self._cloud.api(step.service, place.account, step.region or place.region).once(
                    step.operation, **step.params
                )
            except AwsError as error:
                self._sent.difference_update(step.atoms)
                self._setbacks += 1
                if error.transient and self._setbacks < _TRIES:
                    self._pause(self._setbacks)
                else:
                    self._errors |= dict.fromkeys(step.atoms, str(error))
                return
            self._setbacks = 0
            if step.token:
                self._tokens[step.token(reply)] = step.atoms
            elif self._kind.derived:
                self._sent.difference_update(each.atom for each in self._behind())  # a new edit to publish

    def _give_up(self) -> None:
        for item in self._open:
            if self._live.busy or self._sent.intersection(each.atom for each in item.differences or self._behind()):
                item.leave(Result.FAILED, f"AWS has taken the write, and does not show it yet. {_AGAIN}")
            elif item.differences:
                item.leave(Result.FAILED, f"It could not be written. {_AGAIN}")
            else:
                item.leave(
                    Result.BY_HAND, "Provisioning would publish other edits too, or fail. Check, and provision it."
                )

    def _fail(self, items: Iterable[Item], note: str) -> None:
        for item in items:
            item.leave(Result.FAILED, note)

    def _pause(self, attempt: int) -> None:
        self._cloud.clock.sleep(min(2**attempt / 2, 10) * self._cloud.settings.timing.pace)


def write_shared(cloud: Cloud, task: SharedTask) -> None:
    """Each of these calls is safe to repeat, and sends nothing else."""
    item, step = task.item, task.step
    item.note = "Its write was cut short, and may have taken effect."
    try:
        cloud.api(step.service, item.account).find(
            step.operation, "NoSuchEntity" if "Group" in step.operation else "", **step.params
        )
    except AwsError as error:
        item.leave(Result.FAILED, str(error))
    else:
        item.result, item.note = Result.UNDONE, None
