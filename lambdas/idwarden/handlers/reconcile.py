"""Takes CloudTrail events, follow-ups and sweeps from their queues, and runs the loop."""

import json
from typing import Any

from idwarden import names
from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.codec import decode
from idwarden.coverage.health import report_tampering
from idwarden.engine import intake, search
from idwarden.engine.loop import reconcile
from idwarden.engine.search import Search
from idwarden.events import MalformedEvent, read_event
from idwarden.handlers.batches import each_message
from idwarden.handlers.function import Function, Payload, lambda_handler
from idwarden.model import Change, Record
from idwarden.runtime import Runtime
from idwarden.sweeps.chain import continue_sweep
from idwarden.sweeps.fanout import AccountSweep, queue_changes, queue_looks, sweep_account
from idwarden.sweeps.progress import Ground

_MOST_INLINE = 5
_BATCH_SECONDS = 90
_SEARCH_SECONDS = 60


def handle(function: Function, event: Payload) -> Any:
    if all(record["eventSourceARN"].endswith(f":{names.SWEEP_QUEUE}") for record in event["Records"]):
        return each_message(function, event, lambda _, body: _sweep(function.runtime, json.loads(body)))
    batch = _Batch(function, event)
    # A search takes long, and the alerts of the batch's other messages must not wait for it.
    records = sorted(event["Records"], key=lambda record: batch.is_search(record["messageId"]))
    return each_message(function, {"Records": records}, batch.work)


def _sweep(runtime: Runtime, message: dict[str, Any]) -> None:
    if "account_sweep" in message:
        sweep_account(runtime, decode(AccountSweep, message["account_sweep"]))
    elif "looks" in message:
        queue_looks(runtime, decode(Ground, message["ground"]), [decode(Change, each) for each in message["looks"]])
    else:
        continue_sweep(runtime, decode(Ground, message["ground"]), message["baton"])


class _Batch:
    """Reads a resource once, however many of the batch's messages are about it."""

    def __init__(self, function: Function, event: Payload) -> None:
        self._function = function
        self._runtime = function.runtime
        self._deadline = self._runtime.clock.now() + _BATCH_SECONDS
        self._messages: dict[str, list[Change] | Search | Exception] = {}
        self._changes: dict[str, list[Change]] = {}
        self._results: dict[str, Exception | None] = {}
        for record in event["Records"]:
            try:
                changes = self._messages[record["messageId"]] = self._read(record["body"])
            except Exception as error:
                self._messages[record["messageId"]] = error
                continue
            for change in [] if isinstance(changes, Search) else changes:
                self._changes.setdefault(change.resource, []).append(change)

    def is_search(self, message_id: str) -> bool:
        return isinstance(self._messages[message_id], Search)

    def work(self, message_id: str, body: str) -> None:
        changes = self._messages[message_id]
        if isinstance(changes, MalformedEvent):
            self._function.logger.warning("message set aside", message_id=message_id, reason=str(changes))
            intake.set_aside(self._runtime, message_id, str(changes))
            return
        if isinstance(changes, Exception):
            raise changes
        if isinstance(changes, Search):
            self._search(changes)
            return
        for resource in dict.fromkeys(change.resource for change in changes):
            if resource not in self._results:
                self._results[resource] = self._reconcile(self._changes[resource])
            if failure := self._results[resource]:
                raise failure

    def _read(self, body: str) -> list[Change] | Search:
        runtime = self._runtime
        try:
            message = json.loads(body)
            if isinstance(message, dict) and message.keys() == {"change"}:
                change = decode(Change, message["change"])
                return [change] if change.kind in runtime.kinds else []
            if isinstance(message, dict) and message.keys() == {"search"}:
                request = decode(Search, message["search"])
                return request if request.kind in runtime.kinds else []
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise MalformedEvent("it is neither an event nor a message of idwarden's") from None
        event = read_event(message)
        if event.account in runtime.settings.excluded_accounts:
            return []
        report_tampering(runtime, event)
        reported = intake.changes_in(event, runtime.kinds)
        try:
            changes = intake.located(runtime.cloud, runtime.kinds, reported)
        except AwsError as error:
            if error.transient:
                raise
            intake.unlocated(runtime, reported[0], error)
            return []
        if len(changes) <= _MOST_INLINE:
            return changes
        queue_changes(runtime, changes)
        return []

    def _search(self, request: Search) -> None:
        if self._runtime.clock.now() > self._deadline - _SEARCH_SECONDS:
            search.queue(self._runtime.cloud, request)
        elif changes := search.search(self._runtime, request):
            for record in reconcile(self._runtime, changes):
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
        self._function.logger.info("recorded", resource=record.resource, outcome=record.outcome, record=record.id)
        self._runtime.counts["Restores"] += bool(record.actions)
        self._runtime.counts["Alerts"] += record.alert


handler = lambda_handler("reconcile", handle)
