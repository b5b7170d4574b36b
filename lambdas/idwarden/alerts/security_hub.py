"""Keeps one Security Hub finding for each incident.

The state table holds each finding's latest form, and the delivery queue only its ID. So a retry can never bring
back an older form, and Security Hub's pace never holds up the stream.
"""

from collections.abc import Collection
from typing import Any

from idwarden.alerts import asff
from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.deployment.settings import SECURITY_HUB
from idwarden.model import Cause, Record
from idwarden.primitives.clock import DAY
from idwarden.runtime import Runtime
from idwarden.store.table import Conflict, body_of, make_item

RECORD_BYTES = 100_000
_TRIES = 4
_PAUSE = 0.25  # before each call. Two workers then make 8 of the 10 calls that a second allows


def queue_update(runtime: Runtime, record: Record) -> None:
    """An alert that passes the filters opens a finding. From then on, every record of its incident updates it."""
    route = next((each for each in runtime.settings.routes if each.channel == SECURITY_HUB), None)
    if route is None:
        return
    id, table = asff.finding_id(record), runtime.table
    opens = record.alert and (route.wants(record) or record.trigger.type is Cause.TEST)
    if not (opens or (record.incident_id and table.get(*_key(id)))):
        return
    expires = round(runtime.clock.now() + runtime.settings.retention_days * DAY)
    item = make_item(*_key(id), asff.finding(record, runtime.settings), record=record.id, expires=expires)
    try:
        table.write(
            table.put(item, "attribute_not_exists(#pk) OR #record < :record OR #record = :record", record=record.id)
        )
    except Conflict:
        return  # a later record has been here
    queues.send(runtime.cloud, names.DELIVERY_QUEUE, [{"finding": id}])


def import_findings(runtime: Runtime, ids: Collection[str]) -> dict[str, AwsError]:
    """Takes a batch of the queue's: at most 10, of 20 KB each. Gives the error of each that still fails."""
    imported: dict[str, Any] = {}
    errors: dict[str, AwsError] = {}
    for attempt in range(_TRIES + 1):
        # Read again after each call, because another worker may have sent a later form just before it.
        latest = map(body_of, runtime.table.get_many([*map(_key, ids)]))
        due = {each["Id"]: each for each in latest if imported.get(each["Id"]) != each}
        if not due or attempt == _TRIES:
            break
        runtime.clock.sleep(_PAUSE * 2**attempt * runtime.settings.timing.pace)
        errors = _import(runtime, [*due.values()])
        imported |= {id: each for id, each in due.items() if id not in errors}
    return {id: errors.get(id) or AwsError("Superseded", "The finding keeps changing.") for id in due}


def _import(runtime: Runtime, findings: list[dict[str, Any]]) -> dict[str, AwsError]:
    try:
        reply = runtime.cloud.home("securityhub").call("BatchImportFindings", Findings=findings)
    except AwsError as error:
        if not error.transient:
            raise
        return {each["Id"]: error for each in findings}
    return {
        each["Id"]: AwsError(each["ErrorCode"], each["ErrorMessage"], "BatchImportFindings")
        for each in reply.get("FailedFindings", ())
    }


def _key(id: str) -> tuple[str, str]:
    return f"finding#{id}", SECURITY_HUB
