"""Small values in the state table that several writers change, by compare and swap."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.table import Conflict, Item, Table, Write, body_of, make_item, number

T = TypeVar("T")
R = TypeVar("R")
_MOST_ATTEMPTS = 20


@frozen
class Versioned(Generic[T]):
    """A value as it was read. Writing fails with `Conflict` if it has changed since."""

    table: Table
    pk: str
    sk: str
    value: T
    revision: int

    def setting(self, value: T, **attributes: str | float | None) -> Write:
        return self.table.put_revision(make_item(self.pk, self.sk, encode(value), **attributes), self.revision)

    def set(self, value: T, *also: Write) -> "Versioned[T]":
        self.table.write(self.setting(value), *also)
        return replace(self, value=value, revision=self.revision + 1)


def read_versioned(table: Table, pk: str, sk: str, empty: T) -> Versioned[T]:
    item = table.get(pk, sk)
    return _decoded(table, item, empty) if item else Versioned(table, pk, sk, empty, 0)


def read_all_versioned(table: Table, pk: str, empty: T) -> Iterator[Versioned[T]]:
    return (_decoded(table, item, empty) for item in table.query("#pk = :pk", pk=pk))


def _decoded(table: Table, item: Item, empty: T) -> Versioned[T]:
    return Versioned(
        table, item["pk"]["S"], item["sk"]["S"], decode(type(empty), body_of(item)), number(item, "revision")
    )


def compare_and_swap(
    read: Callable[[], Versioned[T]], write: Callable[[Versioned[T]], R], latest: Versioned[T] | None = None
) -> R:
    """Calls `write` with a fresh read each time that another writer came first. Raises `Conflict` in the end.

    A caller that has just read the value can pass it as `latest`, which saves the first read.
    """
    for _ in range(_MOST_ATTEMPTS - 1):
        try:
            return write(latest or read())
        except Conflict:
            latest = None
    return write(read())
