"""The state table's one index, which lists resources without a scan."""

import heapq
import json
from collections.abc import Iterator

from idwarden.model import Record
from idwarden.primitives.codec import decode
from idwarden.store.table import Item, Table

INDEX = "shelf"
CONFIG, STATUS, GONE = "config", "status", "gone"
_SHARDS = 16


def index_key(name: str, resource: str) -> str:
    """Sharded by account, so that one account is one query."""
    return f"{name}#{int(resource[:12]) % _SHARDS}"


class ResourceIndex:
    def __init__(self, table: Table) -> None:
        self._table = table

    def read(self, name: str, prefix: str = "") -> Iterator[tuple[str, Item]]:
        """In order of ID. A prefix starts with a whole account ID."""
        if prefix:
            condition = "#shelf = :shelf AND begins_with(#pk, :prefix)"
            shards = [self._table.query(condition, index=INDEX, shelf=index_key(name, prefix), prefix=prefix)]
        else:
            shards = [
                self._table.query("#shelf = :shelf", index=INDEX, shelf=f"{name}#{each}") for each in range(_SHARDS)
            ]
        return ((item["pk"]["S"], item) for item in heapq.merge(*shards, key=lambda item: item["pk"]["S"]))

    def statuses(self, prefix: str = "", name: str = STATUS) -> Iterator[Record]:
        return (decode(Record, json.loads(item["view"]["S"])) for _, item in self.read(name, prefix))

    def known(self, prefix: str, *, gone: bool = False) -> list[str]:
        shelves = (CONFIG, STATUS, GONE) if gone else (CONFIG, STATUS)
        return sorted({resource for name in shelves for resource, _ in self.read(name, prefix)})
