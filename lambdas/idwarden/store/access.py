"""The history of access: entries are only ever added, under the account or group that they are about."""

from collections.abc import Iterator

from idwarden.aws.cloud import Cloud
from idwarden.deployment.settings import Settings
from idwarden.model.access import AccessEntry
from idwarden.model.records import new_id
from idwarden.primitives.clock import DAY
from idwarden.primitives.codec import decode, encode
from idwarden.store.table import Table, Write, body_of, make_item


def relisting_interval(settings: Settings) -> float:
    """Entries expire, so a link that lasts is entered again this often."""
    return settings.retention_days * DAY / 4


class AccessHistory:
    def __init__(self, table: Table, cloud: Cloud) -> None:
        self._table = table
        self._cloud = cloud

    def adding(self, entry: AccessEntry) -> Write:
        now, settings = self._cloud.clock.now(), self._cloud.settings
        # The oldest time that can be asked about needs the listing before it, which a sweep may have made late.
        expires = now + (settings.retention_days + 2) * DAY + relisting_interval(settings)
        return self._table.put(
            make_item(f"access#{entry.scope}", new_id(now), encode(entry), expires=round(expires))
        )

    def entries(self, scope: str) -> Iterator[AccessEntry]:
        """In the order in which they were added."""
        return (decode(AccessEntry, body_of(item)) for item in self._table.query("#pk = :pk", pk=f"access#{scope}"))
