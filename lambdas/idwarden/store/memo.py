"""Notes that kinds and the directory keep in the state table."""

from collections.abc import Callable
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Document
from idwarden.policy.trusted_roles import trusted_by_defaults
from idwarden.primitives.frozen import replace
from idwarden.store.fleet import Fleet, read_fleet
from idwarden.store.index import ResourceIndex
from idwarden.store.table import Table, body_of, make_item
from idwarden.store.versioned import Versioned, compare_and_swap

TRUSTED = "trusted roles "  # then an account: the patterns from single resources' own documents


class StoredMemo:
    def __init__(self, table: Table, cloud: Cloud, policies: Callable[[], tuple[Document, ...]]) -> None:
        self._table = table
        self._cloud = cloud
        self._policies = policies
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
        return ResourceIndex(self._table).known(prefix)

    def trusted_roles(self, account: str) -> list[str]:
        return [
            *trusted_by_defaults(self._cloud, self._policies(), account),
            *(self.get(f"{TRUSTED}{account}") or ()),
        ]

    def installed(self) -> float:
        def note(fleet: Versioned[Fleet]) -> float:
            if (installed := fleet.value.installed) is None:
                fleet.set(replace(fleet.value, installed=(installed := self._clock.now())))
            return installed

        if self._installed is None:
            self._installed = compare_and_swap(lambda: read_fleet(self._table), note)
        return self._installed
