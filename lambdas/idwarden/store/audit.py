"""The audit table. Records are only ever added, and every query uses a key."""

import heapq
import zlib
from collections.abc import Iterator
from lzma import LZMAError

from idwarden.aws.cloud import Cloud
from idwarden.deployment import names
from idwarden.kinds import KINDS
from idwarden.kinds.affected import affected_accounts
from idwarden.model import Actor, Record
from idwarden.model.actors import principal_of
from idwarden.model.records import shortened
from idwarden.primitives.clock import DAY, epoch, iso
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.table import Item, Table, Write, body_of, make_item

# Each index is named for its partition key, and sorts by time.
INDEXES = ("shard", "account", "principal", "person")
_SHARDS = 8
_RECORD_BYTES = 150_000
_ACTORS = "actors"


@frozen
class Query:
    resource: str | None = None
    account: str | None = None
    actor: str | None = None
    kind: str | None = None
    outcome: str | None = None
    since: float | None = None
    until: float | None = None
    affecting: bool = False  # `account` also takes in what was done elsewhere to access to it

    def wants(self, record: Record) -> bool:
        return (
            self.kind in (None, record.kind)
            and self.outcome in (None, record.outcome)
            and (self.account in (None, record.account) or (self.affecting and record.concerns(str(self.account))))
            and (
                self.actor is None or (record.actor is not None and self.actor.lower() in _searchable(record.actor))
            )
        )


def record_of(item: Item) -> Record | None:
    """None for an item that idwarden cannot have written. The stream reports those as tampering."""
    try:
        record = decode(Record, body_of(item))
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, LZMAError):
        return None
    return record if (item["pk"]["S"], item["sk"]["S"]) == (record.resource, _sort_key(record)) else None


def expiry_of(item: Item) -> float:
    return float(item.get("expires", {}).get("N", "inf"))


class Audit:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._table = Table(cloud, names.AUDIT_TABLE)
        self._state = Table(cloud, names.STATE_TABLE)

    def adding(self, record: Record) -> Write:
        principal, person = _actor_keys(record.actor) if record.actor else (None, None)
        item = make_item(
            record.resource,
            _sort_key(record),
            encode(shortened(record, _RECORD_BYTES)),
            shard=str(zlib.crc32(record.id.encode()) % _SHARDS),
            account=record.account,
            principal=principal,
            person=person,
            expires=round(epoch(record.time) + self._cloud.settings.retention_days * DAY),
        )
        return self._table.put(item, "attribute_not_exists(#pk)")

    def add(self, record: Record) -> None:
        self._table.write(self.adding(record))

    def note_actor(self, actor: Actor) -> None:
        """Keeps a list of who there is, so that part of a name can be searched for without a scan."""
        expires = round(self._cloud.clock.now() + (self._cloud.settings.retention_days + 1) * DAY)
        item = make_item(_ACTORS, _searchable(actor)[:900], _actor_keys(actor), expires=expires)
        self._cloud.cached((_ACTORS, item["sk"]["S"]), DAY, lambda: self._state.write(self._state.put(item)))

    def has(self, resource: str) -> bool:
        return next(self._read(None, resource, Query(), 1), None) is not None

    def search(self, query: Query, page: int = 0) -> Iterator[Record]:
        """Newest first, and streamed."""
        if query.resource:
            return self._merged([(None, query.resource)], query, page)
        if query.actor:
            return self._by_actor(query, query.actor.lower(), page)
        if query.account:
            # Access to an account is also given from the one that administers Identity Center.
            accounts = {
                query.account,
                self._cloud.settings.identity_center[0] if query.affecting else query.account,
            }
            return self._merged([("account", each) for each in sorted(accounts)], query, page)
        return self._merged([("shard", str(shard)) for shard in range(_SHARDS)], query, page)

    def _by_actor(self, query: Query, text: str, page: int) -> Iterator[Record]:
        """A whole name is one key. Only a text that is nobody's whole name is looked for in the list of actors."""
        whole = principal_of(text)
        keys: list[tuple[str | None, str]] = [("principal", whole[2] if whole else text), ("person", text)]
        if not any(
            next(self._read(index, key, replace(query, since=None, until=None), 1), None) for index, key in keys
        ):
            actors = self._state.query("#pk = :pk", pk=_ACTORS)
            keys = [
                ("principal", name) for name in {body_of(item)[0] for item in actors if text in item["sk"]["S"]}
            ]
        return self._merged(keys, query, page)

    def _merged(self, keys: list[tuple[str | None, str]], query: Query, page: int) -> Iterator[Record]:
        streams = [self._read(index, key, query, page) for index, key in keys]
        now, previous = self._cloud.clock.now(), None
        for item in heapq.merge(*streams, key=lambda item: item["sk"]["S"], reverse=True):
            # TTL deletes late, and one record can be under two of the keys.
            record = record_of(item) if item["sk"] != previous and expiry_of(item) > now else None
            if record and query.wants(record := _with_affected_accounts(record)):
                yield record
            previous = item["sk"]

    def _read(self, index: str | None, key: str, query: Query, page: int) -> Iterator[Item]:
        since = "0" if query.since is None else iso(query.since)
        until = "9" if query.until is None else f"{iso(query.until)}~"
        if since > until:
            return iter(())
        condition = f"#{index or 'pk'} = :key AND #sk BETWEEN :since AND :until"
        return self._table.query(
            condition, index=index, backward=True, page=page, key=key, since=since, until=until
        )


def _with_affected_accounts(record: Record) -> Record:
    """A record of version 0.1.0 affects the accounts that it names."""
    if record.affected_accounts is not None or record.kind not in KINDS or record.changes_of != "live":
        return record
    return replace(
        record,
        affected_accounts=affected_accounts(
            KINDS[record.kind], record.account, (), record.changes, record.findings
        ),
    )


def _sort_key(record: Record) -> str:
    return f"{record.time}#{record.id}"


def _searchable(actor: Actor) -> str:
    return " ".join(filter(None, (actor.arn, actor.role, actor.person))).lower()


def _actor_keys(actor: Actor) -> tuple[str, str | None]:
    principal = principal_of(actor.role or actor.arn)
    person = actor.person or (actor.arn.rpartition("/")[2] if ":assumed-role/" in actor.arn else None)
    return (principal[2] if principal else actor.arn).lower(), person.lower() if person else None
