"""The one item that holds what is true of the whole deployment, such as a pause."""

from collections.abc import Callable
from dataclasses import field

from idwarden.model.values import digest
from idwarden.primitives.frozen import frozen
from idwarden.store.table import Table, Write
from idwarden.store.versioned import Versioned, compare_and_swap, read_versioned


@frozen
class Pause:
    since: float
    by: str
    reason: str | None = None
    until: float | None = None


@frozen
class Fleet:
    """What holds for the whole deployment."""

    installed: float | None = None
    policy_revision: int = 0
    pause: Pause | None = None
    restored: dict[str, float] = field(default_factory=dict)  # in the last hour, by a digest of the resource's ID
    approved: tuple[str, ...] = ()  # shown by `resume`, and so outside the hourly limit, once

    def pause_at(self, now: float) -> Pause | None:
        return self.pause if self.pause and (self.pause.until is None or now < self.pause.until) else None


def read_fleet(table: Table) -> Versioned[Fleet]:
    return read_versioned(table, "fleet", "fleet", Fleet())


def fleet_key(resource: str) -> str:
    return digest(resource, 10)


def change_fleet(table: Table, edit: Callable[[Fleet], Fleet], *also: Write) -> Fleet:
    """Makes the other writes in the same transaction."""
    return compare_and_swap(lambda: read_fleet(table), lambda old: old.set(edit(old.value), *also)).value
