"""Small values in the state table that several writers change, by compare and swap."""

from collections.abc import Iterator
from dataclasses import field
from typing import Any, Generic, TypeVar

from idwarden.aws.cloud import Cloud
from idwarden.codec import decode, encode
from idwarden.frozen import frozen, replace
from idwarden.store.shelves import Shelves
from idwarden.store.table import Conflict, Item, Table, Write, body_of, make_item, number

T = TypeVar("T")


@frozen
class Cell(Generic[T]):
    """A value as it was read. Writing fails with `Conflict` if it has changed since."""

    table: Table
    pk: str
    sk: str
    value: T
    revision: int

    def setting(self, value: T, **attributes: str | float | None) -> Write:
        return self.table.put_revision(make_item(self.pk, self.sk, encode(value), **attributes), self.revision)

    def set(self, value: T, *also: Write) -> "Cell[T]":
        self.table.write(self.setting(value), *also)
        return replace(self, value=value, revision=self.revision + 1)


def read_cell(table: Table, pk: str, sk: str, empty: T) -> Cell[T]:
    item = table.get(pk, sk)
    return _cell(table, item, empty) if item else Cell(table, pk, sk, empty, 0)


def read_cells(table: Table, pk: str, empty: T) -> Iterator[Cell[T]]:
    return (_cell(table, item, empty) for item in table.query("#pk = :pk", pk=pk))


def _cell(table: Table, item: Item, empty: T) -> Cell[T]:
    return Cell(
        table, item["pk"]["S"], item["sk"]["S"], decode(type(empty), body_of(item)), number(item, "revision")
    )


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


def read_fleet(table: Table) -> Cell[Fleet]:
    return read_cell(table, "fleet", "fleet", Fleet())


class StoredMemo:
    def __init__(self, table: Table, cloud: Cloud) -> None:
        self._table = table
        self._clock = cloud.clock
        self._installed: float | None = None

    def get(self, key: str) -> Any:
        item = self._table.get(f"memo#{key}", "memo")
        return body_of(item) if item else None

    def put(self, key: str, value: Any) -> None:
        pk = f"memo#{key}"
        self._table.write(
            self._table.delete(pk, "memo") if value is None else self._table.put(make_item(pk, "memo", value))
        )

    def known(self, prefix: str) -> list[str]:
        return Shelves(self._table).known(prefix)

    def installed(self) -> float:
        while self._installed is None:
            fleet = read_fleet(self._table)
            try:
                if fleet.value.installed is None:
                    fleet = fleet.set(replace(fleet.value, installed=self._clock.now()))
            except Conflict:
                continue
            self._installed = fleet.value.installed
        return self._installed
