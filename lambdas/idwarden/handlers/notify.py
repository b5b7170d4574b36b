"""Takes new records from the audit table's stream, and retries and digests from the delivery queue."""

import json
from typing import Any

from idwarden.alerts import pagerduty, stream
from idwarden.alerts.delivery import AlertSender, Post
from idwarden.handlers.batches import each_message
from idwarden.handlers.function import Function, Payload, lambda_handler
from idwarden.model import Actor, Record
from idwarden.primitives.codec import decode


def handle(function: Function, event: Payload, post: Post = pagerduty.post) -> Any:
    sender = AlertSender(function.runtime, post)
    if event["Records"][0]["eventSource"] == "aws:sqs":
        return each_message(function, event, lambda _, body: _redeliver(function, sender, json.loads(body)))
    return _from_stream(function, sender, event["Records"])


def _redeliver(function: Function, sender: AlertSender, message: dict[str, Any]) -> None:
    if "digest" in message:
        sender.send_digest(message["digest"])
    elif "archive" in message:
        stream.archive(function.runtime, [decode(Record, message["archive"])])
    elif "actor" in message:
        function.runtime.audit.note_actor(decode(Actor, message["actor"]))
    elif message["route"]:
        sender.deliver(decode(Record, message["record"]), message["route"])
    else:
        record = decode(Record, message["record"])
        stream.archive(function.runtime, [record])
        stream.announce(function.runtime, sender, record)


def _from_stream(function: Function, sender: AlertSender, entries: list[dict[str, Any]]) -> Payload:
    """A stream resumes at the first failure that is reported, so going on past one would only send alerts twice."""
    runtime, records = function.runtime, [stream.added_record(entry) for entry in entries]
    stream.report_tampering(
        runtime, [entry for entry, record in zip(entries, records, strict=True) if record is None]
    )
    failures, announced = [], []
    for entry, record in zip(entries, records, strict=True):
        try:
            if record:
                stream.announce(runtime, sender, record)
                announced.append(record)
        except Exception:
            function.logger.exception("record failed", record=record and record.id)
            runtime.counts["FailedMessages"] += 1
            failures = [{"itemIdentifier": entry["dynamodb"]["SequenceNumber"]}]
            break
    stream.archive_or_queue(runtime, announced)
    return {"batchItemFailures": failures}


handler = lambda_handler("notify", handle)
