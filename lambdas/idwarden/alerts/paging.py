"""Keeps PagerDuty's incidents in step with idwarden's. Those that a digest stands for share one page."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from idwarden.alerts import pagerduty, storm
from idwarden.deployment.settings import Route
from idwarden.model import Record
from idwarden.primitives.clock import DAY, MINUTE
from idwarden.runtime import Runtime
from idwarden.store.table import Conflict, body_of, make_item

Post = Callable[[str, dict[str, Any]], None]

_LONGEST_RETRY = 18 * DAY  # the delivery queue's retention, and then that of its dead letters


class Pager:
    def __init__(self, runtime: Runtime, route: Route, post: Post) -> None:
        self._runtime = runtime
        self._table = runtime.table
        self._route = route
        self._post = post
        self._digested = f"digested#{route.id}"  # the open incidents that the digest's page stands for

    def deliver(self, record: Record) -> None:
        events = pagerduty.events(record, self._runtime.settings, self._key())
        triggers = events[0]["event_action"] == "trigger"
        if record.incident_state == "resolved":
            expires = round(self._runtime.clock.now() + _LONGEST_RETRY)
            self._table.write(self._table.put(make_item(*self._ending(record), record.id, expires=expires)))
        # Once deployers are named, every outsider's incident is worth a page of its own.
        if triggers and storm.comes_in_bulk(record) and not storm.admit(self._runtime, self._route, record):
            if record.incident_state == "open":
                self._join_digest(record)
            events = events[1:] if record.incident_opened != record.time else []
        elif record.incident_id and self._leave_digest(record) and not triggers:
            events = []
        for event in events:
            self._send(event)
        # A trigger that is retried after its incident has ended would otherwise stay open for ever.
        if record.incident_state == "open" and self._table.get(*self._ending(record)):
            self._leave_digest(record)
            self._send(pagerduty.resolve(record.incident_id or record.id, self._key()))

    def send_digest(self, title: str, lines: list[str], held: list[storm.Held]) -> None:
        self._send(pagerduty.digest(self._digested, title, lines, held, self._key()))
        self._resolve_digest_if_over()

    def _join_digest(self, record: Record) -> None:
        never_paged = record.incident_opened == record.time
        item = make_item(self._digested, str(record.incident_id), never_paged)
        with suppress(Conflict):
            self._table.write(self._table.put(item, "attribute_not_exists(#pk)"))

    def _leave_digest(self, record: Record) -> bool:
        """Says whether the incident has no page of its own."""
        if (item := self._table.get(self._digested, str(record.incident_id))) is None:
            return False
        self._table.write(self._table.delete(self._digested, str(record.incident_id)))
        self._resolve_digest_if_over()
        return bool(body_of(item))

    def _resolve_digest_if_over(self) -> None:
        if next(self._table.query("#pk = :pk", page=1, pk=self._digested), None) is None:
            self._send(pagerduty.resolve(self._digested, self._key()))

    def _ending(self, record: Record) -> tuple[str, str]:
        return f"paged#{record.incident_id}", self._route.id

    def _send(self, event: dict[str, Any]) -> None:
        self._post(pagerduty.EU_URL if self._route.region == "eu" else pagerduty.URL, event)

    def _key(self) -> str:
        cloud, secret = self._runtime.cloud, self._route.secret

        def fetch() -> str:
            reply = cloud.home("secretsmanager").call("GetSecretValue", SecretId=secret)
            return pagerduty.key_in(reply.get("SecretString", ""), str(secret))

        return cloud.cached(("secret", secret), 5 * MINUTE, fetch)
