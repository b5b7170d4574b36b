"""The audit table's stream: new records become alerts and go to the archive; anything else is tampering."""

import json
from contextlib import suppress
from itertools import groupby
from typing import Any

from idwarden.alerts import security_hub
from idwarden.alerts.delivery import AlertSender
from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.model import Cause, Finding, Outcome, Record, Severity, Trigger
from idwarden.model.records import new_id, record_json, shortened
from idwarden.model.values import digest
from idwarden.notices.rules import Why
from idwarden.primitives.clock import iso
from idwarden.primitives.codec import encode
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import count, series
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record
from idwarden.store.audit import expiry_of, record_of
from idwarden.store.table import Conflict, Item, NewerFormat


def added_record(entry: dict[str, Any]) -> Record | None:
    """None for an item that idwarden cannot have written."""
    return _readable(entry["dynamodb"].get("NewImage")) if entry["eventName"] == "INSERT" else None


def announce(runtime: Runtime, sender: AlertSender, record: Record) -> None:
    if record.alert:
        sender.dispatch(record)
    try:
        security_hub.queue_update(runtime, record)
    except AwsError:  # failing the record would send its alert again
        body = encode(shortened(record, security_hub.RECORD_BYTES)) | {"snapshot": None}
        queues.send(runtime.cloud, names.DELIVERY_QUEUE, [{"update": body}], runtime.settings.timing.retry)
    if record.actor:
        try:
            runtime.audit.note_actor(record.actor)
        except AwsError:  # failing the record would send its alert again
            queues.send(runtime.cloud, names.DELIVERY_QUEUE, [{"actor": encode(record.actor)}])


def report_tampering(runtime: Runtime, entries: list[dict[str, Any]]) -> None:
    """One alert for a batch. It is a record too, so removing it raises the next."""
    suspect = [entry for entry in entries if not _expired(runtime, entry)]
    if not suspect:
        return
    keys = [f"{entry['eventName']} {_key(entry['dynamodb']['Keys'])}" for entry in suspect]
    before = [record_json(old) for entry in suspect[:10] if (old := _readable(entry["dynamodb"].get("OldImage")))]
    finding = Finding(
        "audit_tampered",
        Severity.CRITICAL,
        f"Somebody changed, removed or forged {count(len(keys), 'audit record')}: {series(keys, 5)}.",
        fix="Find the caller in CloudTrail's data events, and recover the table from its point-in-time backup.",
        details={"records": keys, "before": before},
    )
    trigger = Trigger(Cause.EVENT, event_id=suspect[0].get("eventID"))
    record = deployment_record(runtime, "audit", Outcome.ERROR, trigger, finding, why=Why.GUARD)
    # Its key follows from the entries, so that a batch that is retried raises no second alert.
    when = float(suspect[-1]["dynamodb"]["ApproximateCreationDateTime"])
    id = new_id(when)[:-12] + digest([entry["eventID"] for entry in suspect], 12)
    with suppress(Conflict):
        runtime.audit.add(replace(record, id=id, time=iso(when)))


def archive(runtime: Runtime, records: list[Record]) -> None:
    """A retried batch may be written twice, so readers drop repeated IDs."""
    if not runtime.settings.archive_bucket:
        return
    for day, grouped in groupby(sorted(records, key=lambda record: record.id), lambda record: record.time[:10]):
        group = list(grouped)
        runtime.cloud.home("s3").call(
            "PutObject",
            Bucket=runtime.settings.archive_bucket,
            Key=f"records/date={day}/{group[0].id}-{len(group)}.jsonl",
            Body="".join(json.dumps(record_json(record)) + "\n" for record in group).encode(),
            ContentType="application/x-ndjson",
            ChecksumAlgorithm="SHA256",  # Object Lock requires one
        )


def archive_or_queue(runtime: Runtime, records: list[Record]) -> None:
    """An outage of the archive must not hold up the stream, and with it the alerts."""
    try:
        archive(runtime, records)
    except AwsError:
        runtime.counts["DeliveryFailures"] += 1
        queues.send(
            runtime.cloud,
            names.DELIVERY_QUEUE,
            ({"archive": encode(each) | {"snapshot": None}} for each in records),
        )


def _readable(item: Item | None) -> Record | None:
    """One bad item must not fail its batch, which may hold the only trace of a removal."""
    with suppress(NewerFormat):
        return record_of(item) if item else None
    return None


def _expired(runtime: Runtime, entry: dict[str, Any]) -> bool:
    by_ttl = entry.get("userIdentity", {}).get("principalId") == "dynamodb.amazonaws.com"
    return (
        entry["eventName"] == "REMOVE"
        and by_ttl
        and expiry_of(entry["dynamodb"].get("OldImage", {})) <= runtime.clock.now()
    )


def _key(keys: Item) -> str:
    return f"{keys['pk']['S']} {keys['sk']['S']}"
