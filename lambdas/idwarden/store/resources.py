"""One resource's partition: its lease, its journal and its state."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress

from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config
from idwarden.deployment.settings import FUNCTION_TIMEOUT
from idwarden.model import Change
from idwarden.model.records import shortened
from idwarden.primitives.clock import DAY
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.store import overflow
from idwarden.store.configs import CONFIG_KEY
from idwarden.store.index import GONE, STATUS, index_key
from idwarden.store.state import Flood, State, change_id
from idwarden.store.table import (
    FORMAT,
    Conflict,
    Item,
    Table,
    Write,
    body_of,
    make_item,
    redacted_body_of,
)
from idwarden.store.undos import UNDO_KEY, Undo, undos_in

LEASE_SECONDS = FUNCTION_TIMEOUT + 30
_LEASE, _STATE, _FLOOD, _UNSENT = "lease", "state", "flood", "unsent"
_JOURNAL = "~journal#"  # sorts last, so that a short query still returns the other items
# A transaction has 100 writes and 4 MB. Each change takes a delete and a record, and what does not fit overflows.
_MOST_CHANGES, _MOST_BYTES, _ROOM = 1000, 500_000, 96
_VIEW_BYTES = 30_000


class LeaseLost(Exception):
    pass


@frozen
class Lease:
    resource: str
    token: str


@frozen
class StoredResource:
    config: Config
    state: State
    journal: tuple[Change, ...] = ()
    more: bool = False  # the journal goes on
    flood: Flood | None = None
    unsent: bool = False  # the last holder may have died before it sent the messages that the state counts on
    overflow: tuple[Item, ...] = ()  # what is left of the last commit
    undos: tuple[Undo, ...] = ()


class Resources:
    def __init__(self, table: Table, cloud: Cloud) -> None:
        self._table = table
        self._cloud = cloud

    def journal(self, changes: Sequence[Change]) -> None:
        expires = round(self._cloud.clock.now() + 30 * DAY)
        items = {
            _journal_key(each): make_item(*_journal_key(each), encode(each), expires=expires) for each in changes
        }
        self._table.put_many(list(items.values()))

    def take(self, resource: str) -> Lease | None:
        lease, now = Lease(resource, os.urandom(12).hex()), self._cloud.clock.now()
        item = make_item(resource, _LEASE, None, token=lease.token, until=now + LEASE_SECONDS)
        # Our own token is there if botocore retried a call whose reply was lost.
        free = "attribute_not_exists(#pk) OR #until < :now OR #token = :token"
        try:
            self._table.write(self._table.put(item, free, now=now, token=lease.token))
        except Conflict:
            return None
        return lease

    def mark_dirty(self, resource: str) -> bool:
        """Tells the holder to go round again. False if there is no holder any more."""
        now = self._cloud.clock.now()
        try:
            self._table.write(self._table.update(resource, _LEASE, "SET #dirty = :now", "#until >= :now", now=now))
        except Conflict:
            return False
        return True

    def load(self, kind: str, resource: str) -> StoredResource:
        found = StoredResource(Config(kind, resource), State())
        journal: list[Change] = []
        size = 0
        for item in self._table.query("#pk = :pk", page=_MOST_CHANGES + 7, pk=resource):
            key = item["sk"]["S"]
            if key.startswith(_JOURNAL):
                if len(journal) == _MOST_CHANGES or size > _MOST_BYTES:
                    return replace(found, journal=tuple(journal), more=True)
                journal.append(change := decode(Change, redacted_body_of(item)))
                size += len(str([change.values, change.perhaps, change.details, change.refusal]))
            elif key == CONFIG_KEY:
                found = replace(found, config=decode(Config, redacted_body_of(item)))
            elif key == _STATE:
                found = replace(found, state=decode(State, redacted_body_of(item)))
            elif key == _FLOOD:
                found = replace(found, flood=decode(Flood, body_of(item)))
            elif key == UNDO_KEY:
                found = replace(found, undos=undos_in(item))
            elif key == _UNSENT:
                found = replace(found, unsent=True)
            elif key.startswith(overflow.PREFIX):
                found = replace(found, overflow=(*found.overflow, item))
        return replace(found, journal=tuple(journal))

    def state(self, resource: str) -> State:
        item = self._table.get(resource, _STATE)
        return decode(State, redacted_body_of(item)) if item else State()

    def flood(self, resource: str) -> Flood | None:
        """It has an item of its own, so that a call can be put off without reading the large state."""
        item = self._table.get(resource, _FLOOD)
        return decode(Flood, body_of(item)) if item else None

    def saving_flood(self, resource: str, flood: Flood | None) -> Write:
        if flood is None:
            return self._table.delete(resource, _FLOOD)
        return self._table.put(make_item(resource, _FLOOD, encode(flood)))

    def noting_unsent(self, resource: str, unsent: bool) -> Write:
        return (
            self._table.put(make_item(resource, _UNSENT, None)) if unsent else self._table.delete(resource, _UNSENT)
        )

    def saving(self, resource: str, state: State) -> Write:
        view = json.dumps(encode(shortened(state.shown.status, _VIEW_BYTES))) if state.shown.status else None
        place = index_key(STATUS if state.shown.listed else GONE, resource) if view else None
        retention = self._cloud.settings.retention_days * DAY
        expires = None if state.shown.listed or state.read.values else round(self._cloud.clock.now() + retention)
        return self._table.put(make_item(resource, _STATE, encode(state), shelf=place, view=view, expires=expires))

    def consuming(self, changes: Sequence[Change]) -> list[Write]:
        return [self._table.delete(*_journal_key(change)) for change in changes]

    def fitted(self, resource: str, first: list[Write], rest: list[Write]) -> tuple[list[Write], list[Item]]:
        """One transaction with all of `first`, and the items in which it stores what it has no room for."""
        now, items = overflow.split(resource, rest, _ROOM - len(first))
        return [*first, *now, *map(self._table.put, items)], items

    def catch_up(self, lease: Lease, items: Sequence[Item]) -> None:
        for item in items:
            done = self._table.delete(lease.resource, item["sk"]["S"])
            self.commit(lease, [done, *overflow.writes_in(item)], release=False)

    def commit(self, lease: Lease, writes: Sequence[Write], *, release: bool) -> bool:
        """Writes only while the lease is ours. Says whether it was released, which it is not if it was dirty."""
        if release:
            clean = "#token = :token AND attribute_not_exists(#dirty)"
            try:
                self._table.write(self._table.delete(lease.resource, _LEASE, clean, token=lease.token), *writes)
            except Conflict as conflict:
                if conflict.failed != {0}:
                    raise
            else:
                return True
        # Whoever goes round again clears the mark; a commit in mid-round must leave it.
        change = "REMOVE #dirty" if release else "SET #format = :format"
        hold = self._table.update(
            lease.resource, _LEASE, change, "#token = :token", token=lease.token, format=FORMAT
        )
        try:
            self._table.write(hold, *writes)
        except Conflict as conflict:
            if 0 in conflict.failed:
                raise LeaseLost(lease.resource) from None
            raise
        return False

    def abandon(self, lease: Lease) -> None:
        with suppress(Conflict):
            self._table.write(self._table.delete(lease.resource, _LEASE, "#token = :token", token=lease.token))


def _journal_key(change: Change) -> tuple[str, str]:
    return change.resource, f"{_JOURNAL}{change.time:015.3f}#{change_id(change)}"
