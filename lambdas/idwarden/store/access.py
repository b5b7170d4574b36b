"""The history of access: entries are only ever added, under the account or group that they are about."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from idwarden.aws.cloud import Cloud
from idwarden.deployment.settings import Settings
from idwarden.model.access import AccessEntry, Link, LinkChange, Links, LinkType, shared_scope
from idwarden.model.records import new_id
from idwarden.model.timeline import grants_in
from idwarden.model.values import digest
from idwarden.primitives.clock import DAY
from idwarden.primitives.codec import decode, encode
from idwarden.store.table import Item, Table, Write, body_of, make_item


def relisting_interval(settings: Settings) -> float:
    """Entries expire, so a link that lasts is entered again this often."""
    return settings.retention_days * DAY / 4


def listing_period(settings: Settings, account: str, time: float) -> int:
    """Links are entered again once in each of these. The accounts' periods start at different times."""
    interval = relisting_interval(settings)
    return int((time + int(digest(account, 8), 16) % interval) // interval)


class AccessHistory:
    def __init__(self, table: Table, cloud: Cloud) -> None:
        self._table = table
        self._cloud = cloud

    def adding(self, entry: AccessEntry) -> Write:
        return self._table.put(self._item(entry, new_id(self._cloud.clock.now())))

    def add_call(self, entry: AccessEntry, event_id: str | None) -> None:
        """Once, however often its event is handled."""
        key = f"{new_id(entry.changes[0].time)[:14]}{digest([event_id, entry.resource], 12)}"
        self._table.write(self._table.put(self._item(entry, key)))

    def add_reads(self, account: str, read: Mapping[str, Links], time: float) -> None:
        """Of policies and groups, which have no state to compare with. So it compares with their history."""
        scope, settings = shared_scope(account), self._cloud.settings
        entries, listed = [*self.entries(scope)], dict[str, float]()
        for entry in entries:
            if entry.changes[-1].type is LinkType.IDENTITY:  # which ends each read
                listed[entry.resource] = entry.changes[-1].time
        lasting: dict[str, set[Link]] = defaultdict(set)
        for grant in grants_in(entries):
            if grant.end == math.inf:
                lasting[grant.resource].add(Link(grant.made.type, scope, grant.key, terms=grant.terms))
        items = []
        for resource, links in read.items():
            now = {link._replace(scope=scope, atom=""): name for link, name in links.items()}
            now[Link(LinkType.IDENTITY, scope, "")] = None
            period = listing_period(settings, account, listed.get(resource, 0))
            if now.keys() != lasting[resource] or period != listing_period(settings, account, time):
                changes = _as_read(now, lasting[resource], time, first=resource not in listed)
                items.append(self._item(AccessEntry(resource, scope, changes), new_id(time)))
        self._table.put_many(items)

    def entries(self, scope: str, page: int = 0) -> Iterator[AccessEntry]:
        """Oldest first."""
        items = self._table.query("#pk = :pk", page=page, pk=f"access#{scope}")
        return (decode(AccessEntry, body_of(item)) for item in items)

    def _item(self, entry: AccessEntry, key: str) -> Item:
        now, settings = self._cloud.clock.now(), self._cloud.settings
        # The oldest time that can be asked about needs the listing before it, which a sweep may have made late.
        expires = now + (settings.retention_days + 2) * DAY + relisting_interval(settings)
        return make_item(f"access#{entry.scope}", key, encode(entry), expires=round(expires))


def _as_read(links: Links, lasting: set[Link], time: float, *, first: bool) -> tuple[LinkChange, ...]:
    """What a first read finds counts for as long as anybody has held it."""
    keys = {link.key for link in links}
    return (
        *(link.change(time, present=False) for link in lasting if link.key not in keys),
        *(link.change(time, name=name, found=first or link in lasting, earliest=0) for link, name in links.items()),
    )
