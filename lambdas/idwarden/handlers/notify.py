"""Takes new records from the audit table's stream, and retries and digests from the delivery queue."""

import json
from typing import Any

from idwarden.alerts import pagerduty, security_hub, stream
from idwarden.alerts.delivery import AlertSender
from idwarden.alerts.paging import Post
from idwarden.aws.calls import AwsError
from idwarden.handlers.batches import each_message
from idwarden.handlers.function import Function, Payload, lambda_handler
from idwarden.model import Actor, Record
from idwarden.primitives.codec import decode


def handle(function: Function, event: Payload, post: Post = pagerduty.post) -> Any:
    sender = AlertSender(function.runtime, post)
    if event["Records"][0]["eventSource"] == "aws:sqs":
        return _from_queue(function, sender, event)
    return _from_stream(function, sender, event["Records"])


def _from_queue(function: Function, sender: AlertSender, event: Payload) -> Payload:
    findings: dict[str, str] = {}  # by message

    def work(message_id: str, body: str) -> None:
        if "finding" in (message := json.loads(body)):
            findings[message_id] = message["finding"]
        else:
            _redeliver(function, sender, message)

    failures = each_message(function, event, work)["batchItemFailures"]
    try:
        errors = security_hub.import_findings(function.runtime, {*findings.values()}) if findings else {}
    except AwsError as error:
        errors = dict.fromkeys(findings.values(), error)
    for message_id, id in findings.items():
        if id in errors:
            function.logger.error("finding failed", finding=id, error=str(errors[id]))
            function.runtime.counts["DeliveryFailures"] += 1
            failures.append({"itemIdentifier": message_id})
    return {"batchItemFailures": failures}


def _redeliver(function: Function, sender: AlertSender, message: dict[str, Any]) -> None:
    if "digest" in message:
        sender.send_digest(message["digest"])
    elif "archive" in message:
        stream.archive(function.runtime, [decode(Record, message["archive"])])
    elif "update" in message:
        security_hub.queue_update(function.runtime, decode(Record, message["update"]))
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
