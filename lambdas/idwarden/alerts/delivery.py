"""Sends an alert down each of its channels, at least once. One channel's failure holds up no other."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress

from idwarden.alerts import chat, email, pagerduty, storm
from idwarden.alerts.paging import Pager, Post
from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.deployment.settings import SECURITY_HUB, Route
from idwarden.kinds import KINDS
from idwarden.model import Cause, Record
from idwarden.model.records import record_json, shortened
from idwarden.primitives.clock import DAY, MINUTE
from idwarden.primitives.codec import encode
from idwarden.primitives.text import printable
from idwarden.runtime import Runtime
from idwarden.runtime.short_ids import ShortIds, known_resources, with_short_id
from idwarden.store.table import Conflict, make_item

MACHINES = Route("machines", "machines")
# SNS takes 256 KiB, which must hold the email's text and the JSON with every quote escaped once more.
_JSON_BYTES, _TEXT_BYTES = 100_000, 20_000
_LONGEST_LISTING, _KEPT_FOR_EACH = 2, 0.05  # seconds


class AlertSender:
    def __init__(self, runtime: Runtime, post: Post = pagerduty.post) -> None:
        self._runtime = runtime
        self._settings = runtime.settings
        self._post = post
        self._routes = {
            route.id: route for route in (MACHINES, *runtime.settings.routes) if route.channel != SECURITY_HUB
        }
        self._failing: set[str] = set()

    def dispatch(self, record: Record) -> None:
        """What a channel does not take, for whatever reason, is queued for that channel alone."""
        routes = [
            each.id for each in self._routes.values() if each.wants(record) or record.trigger.type is Cause.TEST
        ]
        for route in routes:
            # Waiting for a dead channel once for each record would outlast the function.
            if route not in self._failing:
                try:
                    self.deliver(record, route)
                except Exception:  # the retry logs it, if it lasts
                    self._failing.add(route)
        if failed := [route for route in routes if route in self._failing]:
            self._runtime.counts["DeliveryFailures"] += len(failed)
            body = encode(shortened(record, _JSON_BYTES)) | {"snapshot": None}
            retries = [{"record": body, "route": route} for route in failed]
            queues.send(self._runtime.cloud, names.DELIVERY_QUEUE, retries, self._settings.timing.retry)

    def deliver(self, record: Record, route_id: str) -> None:
        route = self._routes.get(route_id)
        if route is None:
            return  # unsubscribed since
        if route is MACHINES:
            self._to_machines(record)
        elif route.channel == "pagerduty":
            Pager(self._runtime, route, self._post).deliver(record)
        elif not storm.admit(self._runtime, route, record):
            return
        elif route.channel == "email":
            self._to_people(route, email.title(record), self._text(record))
        else:
            id = self._short_id(record)
            self._to_people(
                route, email.title(record), json.dumps(chat.alert(with_short_id(record, id), self._settings, id))
            )

    def send_digest(self, route_id: str) -> None:
        route = self._routes.get(route_id)
        if route is None or not (held := storm.held_for(self._runtime, route)):
            return
        title, lines, command = storm.digest(held)
        if route.channel == "pagerduty":
            Pager(self._runtime, route, self._post).send_digest(title, [*lines, f"Next: {command}"], held)
        elif route.channel == "email":
            self._to_people(route, title, "\n".join(map(printable, [title, "", *lines, "", f"Next: {command}"])))
        else:
            inert = [chat.code(line, 300) for line in lines]
            notification = chat.notification(
                held[-1].id, title, inert, [f"Run `{command}`"], ["digest"], held[-1].id
            )
            self._to_people(route, title, json.dumps(notification))
        storm.release(self._runtime, route, held)

    def _text(self, record: Record) -> str:
        id = self._short_id(record)
        record = with_short_id(record, id)
        text = email.body(record, self._settings, id)
        return (
            text
            if len(json.dumps(text)) <= _TEXT_BYTES
            else email.body(shortened(record, _TEXT_BYTES // 2), self._settings, id)
        )

    def _short_id(self, record: Record) -> str:
        """A nicety, so no alert fails or waits long for it. The more resources, the longer their list is kept."""
        clock, cloud, table = self._runtime.clock, self._runtime.cloud, self._runtime.table

        def load() -> tuple[float, ShortIds]:
            until, aliases = clock.now() + _LONGEST_LISTING, {}
            with suppress(AwsError, Conflict):
                # The list takes dozens of calls. If a worker dies in them, the retry must not risk them again.
                mark = make_item(f"listed#{record.id}", "short IDs", None, expires=round(clock.now() + DAY))
                table.write(table.put(mark, "attribute_not_exists(#pk)"))
                for id, others in known_resources(self._runtime):
                    if clock.now() > until:
                        break
                    aliases[id] = others
                else:
                    return clock.now() + len(aliases) * _KEPT_FOR_EACH, ShortIds(aliases)
            return clock.now() + 10 * MINUTE, ShortIds({})

        if record.kind not in KINDS:
            return record.resource
        kept_until, ids = cloud.cached("short IDs", math.inf, load)
        return (ids if clock.now() <= kept_until else cloud.cached("short IDs", 0, load)[1]).of(record)

    def _to_machines(self, record: Record) -> None:
        message = {"default": json.dumps(record_json(shortened(record, _JSON_BYTES))), "email": self._text(record)}
        attributes: dict[str, str | list[str]] = {
            "kind": record.kind,
            "outcome": record.outcome,
            "severity": record.severity,
            "account": record.account,
            "owner": record.owner or "unowned",  # SNS refuses an empty attribute
        }
        if others := [each for each in record.affected_accounts or () if each != record.account]:
            attributes["affected_accounts"] = others
        self._publish(
            names.ALERT_TOPIC, email.title(record), json.dumps(message), attributes, MessageStructure="json"
        )

    def _to_people(self, route: Route, title: str, message: str) -> None:
        self._publish(
            names.EMAIL_TOPIC if route.channel == "email" else names.chat_topic(route.id),
            title,
            message,
            {"route": route.id},
        )

    def _publish(
        self, topic: str, title: str, message: str, attributes: Mapping[str, str | list[str]], **more: str
    ) -> None:
        self._runtime.cloud.home("sns").call(
            "Publish",
            TopicArn=self._settings.arn("sns", topic),
            Subject=email.subject(title),
            Message=message,
            MessageAttributes={
                name: {"DataType": "String.Array", "StringValue": json.dumps(value)}
                if isinstance(value, list)
                else {"DataType": "String", "StringValue": str(value)}
                for name, value in attributes.items()
            },
            **more,
        )
