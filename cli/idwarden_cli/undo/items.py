"""A plan: what is to be undone, and what has become of each change."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from idwarden.engine.compare.assessment import Assessment
from idwarden.kinds.exchange import Step
from idwarden.kinds.protocol import Kind
from idwarden.model import Place, Severity
from idwarden.model.values import Difference


class Result(StrEnum):
    PLANNED = "planned"
    UNDONE = "undone"
    CHANGED_SINCE = "changed_since"
    BY_HAND = "by_hand"
    FAILED = "failed"


@dataclass(eq=False)
class Item:
    resource: str
    change: str  # what was done to it, in words
    result: Result
    severity: Severity = Severity.HIGH
    note: str | None = None  # why it is left, and what to do
    differences: list[Difference] = field(default_factory=list)  # from what is live to what is to be
    events: set[str] = field(default_factory=set)  # the IDs of the calls that made the change
    waits_for: list["Item"] = field(default_factory=list)  # of a deletion: what takes its dependents away

    @property
    def account(self) -> str:
        return self.resource[:12]

    def leave(self, result: Result, note: str) -> None:
        self.result, self.note = result, note


@dataclass(eq=False)
class Task:
    """One resource's share of the plan."""

    kind: Kind
    resource: str
    assessment: Assessment
    originals: dict[str, Any]
    items: list[Item]
    deletion: Item | None = None  # it is among the items too
    settled: set[str] = field(default_factory=set)  # atoms that are back already, and may yet have to be published

    @property
    def place(self) -> Place:
        return Place.of(self.resource)

    @property
    def planned(self) -> list[Item]:
        return [each for each in self.items if each.result is Result.PLANNED]


@dataclass(eq=False)
class SharedTask:
    """One call on a managed policy or an IAM group, which are no resources."""

    item: Item
    step: Step
    call: str  # as a stored plan spells it
    holders: list[str]


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    shared: list[SharedTask] = field(default_factory=list)
    others: list[Item] = field(default_factory=list)  # that nothing here can write
    labels: dict[str, str] = field(default_factory=dict)  # by resource: its sort and name

    @property
    def items(self) -> list[Item]:
        return [
            *(item for each in self.tasks for item in each.items),
            *(each.item for each in self.shared),
            *self.others,
        ]
