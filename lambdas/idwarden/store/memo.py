"""Notes that kinds and the directory keep in the state table."""

from collections.abc import Callable, Mapping
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.config.documents import Document
from idwarden.model import Change, Place, Standing
from idwarden.model.access import AccessEntry, Links
from idwarden.policy.resolution import Subject, needs_ous, resolve
from idwarden.policy.run_links import run_url
from idwarden.policy.trusted_roles import trusted_by_defaults
from idwarden.primitives.frozen import replace
from idwarden.store.access import AccessHistory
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

    def known(self, prefix: str, *, gone: bool = False) -> list[str]:
        return ResourceIndex(self._table).known(prefix, gone=gone)

    def add_call(self, entry: AccessEntry, call: Change) -> None:
        assert call.actor
        policies, account = self._policies(), Place.of(call.resource).account
        ous = directory(self._cloud).account(account).ous if needs_ous(policies) else ()
        policy = resolve(policies, Subject(call.kind, account, None, ous), None)
        standing = policy.standing(call.actor)
        url = run_url(policy.run_links, call.actor) if standing is Standing.DEPLOYER else None
        changes = tuple(replace(each, by=call.actor.arn, standing=standing, run_url=url) for each in entry.changes)
        AccessHistory(self._table, self._cloud).add_call(replace(entry, changes=changes), call.trigger.event_id)

    def add_reads(self, account: str, read: Mapping[str, Links], time: float) -> None:
        AccessHistory(self._table, self._cloud).add_reads(account, read, time)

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
