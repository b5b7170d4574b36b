"""Takes CloudTrail events, follow-ups and sweeps from their queues, and runs the loop."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from idwarden.aws import queues
from idwarden.coverage.tampering import report_tampering
from idwarden.deployment import names
from idwarden.engine.lease import reconcile
from idwarden.engine.messages import intake, search
from idwarden.engine.messages.intake import own_message
from idwarden.engine.messages.search import Search
from idwarden.handlers.batches import each_message
from idwarden.handlers.function import Function, Payload, lambda_handler
from idwarden.handlers.messages import parsed, set_aside
from idwarden.model import Change, Record
from idwarden.model.events import MalformedEvent, read_event

_MOST_INLINE = 5
_BATCH_SECONDS = 90
_SEARCH_SECONDS = 60


def handle(function: Function, event: Payload) -> Any:
    if all(record["eventSourceARN"].endswith(f":{names.SWEEP_QUEUE}") for record in event["Records"]):
        from idwarden.handlers.sweep_queue import work  # an event's cold start need not load the sweeps

        return each_message(function, event, partial(work, function))
    batch = _Batch(function, event)
    # A search takes long, and the alerts of the batch's other messages must not wait for it.
    records = sorted(event["Records"], key=lambda record: batch.is_search(record["messageId"]))
    return each_message(function, {"Records": records}, batch.work)


@dataclass
class _Message:
    changes: list[Change] = field(default_factory=list)
    search: Search | None = None
    failure: Exception | None = None  # what could be read of it is still handled


class _Batch:
    """Reads a resource once, however many of the batch's messages are about it."""

    def __init__(self, function: Function, event: Payload) -> None:
        self._function = function
        self._runtime = function.runtime
        self._deadline = self._runtime.clock.now() + _BATCH_SECONDS
        self._messages: dict[str, _Message] = {}
        self._changes: dict[str, list[Change]] = {}
        self._results: dict[str, Exception | None] = {}
        for record in event["Records"]:
            try:
                message = self._read(record["body"])
            except Exception as error:
                message = _Message(failure=error)
            self._messages[record["messageId"]] = message
            for change in message.changes:
                self._changes.setdefault(change.resource, []).append(change)

    def is_search(self, message_id: str) -> bool:
        return self._messages[message_id].search is not None

    def work(self, message_id: str, body: str) -> None:
        message = self._messages[message_id]
        if message.search:
            self._search(message.search)
        resources = dict.fromkeys(change.resource for change in message.changes)
        for resource in resources:
            if resource not in self._results:
                self._results[resource] = self._reconcile(self._changes[resource])
        if isinstance(message.failure, MalformedEvent):
            set_aside(self._function, message_id, message.failure)
        elif failure := message.failure or next(filter(None, map(self._results.get, resources)), None):
            raise failure

    def _read(self, body: str) -> _Message:
        runtime, message = self._runtime, parsed(body)
        if isinstance(message, dict) and message.keys() == {"change"}:
            change = own_message(Change, message["change"])
            return _Message([change] if intake.is_for_kind(runtime, change.kind, change.resource) else [])
        if isinstance(message, dict) and message.keys() == {"search"}:
            request = own_message(Search, message["search"])
            return _Message(search=request if intake.is_for_kind(runtime, request.kind, request.resource) else None)
        event = read_event(message)
        if event.account in runtime.settings.excluded_accounts:
            return _Message()
        changes, failure = intake.placed(runtime, event)
        try:
            report_tampering(runtime, event)
        except Exception as error:
            failure = error
        if len(changes) <= _MOST_INLINE:
            return _Message(changes, failure=failure)
        from idwarden.sweeps.fanout import queue_changes

        queue_changes(runtime, changes)
        return _Message(failure=failure)

    def _search(self, request: Search) -> None:
        if self._runtime.clock.now() > self._deadline - _SEARCH_SECONDS:
            search.queue(self._runtime.cloud, request)
        elif changes := search.search(self._runtime, request):
            # Calls on the callers' roles come first, because they decide how the rest is judged.
            for resource in dict.fromkeys(change.resource for change in changes):
                for record in reconcile(self._runtime, [each for each in changes if each.resource == resource]):
                    self._log(record)

    def _reconcile(self, changes: list[Change]) -> Exception | None:
        try:
            if self._runtime.clock.now() > self._deadline:
                queues.send(self._runtime.cloud, names.EVENT_QUEUE, map(intake.message, changes))
            else:
                for record in reconcile(self._runtime, changes):
                    self._log(record)
        except Exception as error:
            return error
        return None

    def _log(self, record: Record) -> None:
        self._function.logger.info(
            "recorded", resource=record.resource, outcome=record.outcome, why=record.why, record=record.id
        )
        self._runtime.counts["Restores"] += bool(record.actions)
        self._runtime.counts["Alerts"] += record.alert


handler = lambda_handler("reconcile", handle)
