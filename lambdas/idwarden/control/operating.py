"""The commands that steer the loop without changing the desired config themselves."""

import json
import math
from typing import Any

from idwarden.aws import queues
from idwarden.aws.directory import directory
from idwarden.control.request import Refused, Request, wait_for_next_second
from idwarden.control.teams import check_order
from idwarden.deployment import names
from idwarden.engine.messages.intake import message
from idwarden.kinds import kind_of
from idwarden.model import Cause, Change, Finding, Outcome, Record, Severity
from idwarden.notices.rules import Why
from idwarden.primitives.clock import MINUTE, epoch, iso
from idwarden.primitives.codec import encode
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record, guard_weakened
from idwarden.store.audit import Query
from idwarden.store.fleet import Pause, change_fleet, fleet_key, read_fleet
from idwarden.store.table import Conflict
from idwarden.sweeps.fanout import AccountSweep, queue_changes, sweep_accounts

QUEUES = (names.EVENT_QUEUE, names.SWEEP_QUEUE, names.DELIVERY_QUEUE)
_MOST_APPROVED = 5000
_REPLAY_SECONDS = 20  # an HTTP API in front of the function waits 30


def pause(runtime: Runtime, request: Request) -> dict[str, Any]:
    now, length = runtime.clock.now(), request.arguments.get("for")
    until = now + parse_duration(length) if length else None
    details = {"until": until and iso(until)}
    earlier, alerts = read_fleet(runtime.table).value.pause_at(now), []
    if not earlier or (until or math.inf) > (earlier.until or math.inf):
        sentence = f"All restores are paused until {iso(until) if until else 'somebody resumes them'}."
        alerts.append(guard_weakened(runtime, request.trigger(), request.actor, [sentence]))
    pause = Pause(now, request.actor.arn, request.arguments.get("reason"), until)
    _change_fleet(runtime, request, details, *alerts, pause=pause)
    return details


def held_by_pause(runtime: Runtime) -> list[Record]:
    return [
        each
        for each in runtime.index.statuses()
        if any(finding.code == "restores_paused" for finding in each.findings)
    ]


def resume(runtime: Runtime, request: Request) -> dict[str, Any]:
    """What the operator was shown does not count towards the hourly limit."""
    approved = tuple(map(fleet_key, request.arguments.get("approved", ())))[:_MOST_APPROVED]
    _change_fleet(runtime, request, {"approved": len(approved)}, pause=None, restored={}, approved=approved)
    held, now = held_by_pause(runtime), runtime.clock.now()
    queue_changes(
        runtime,
        [Change(each.kind, each.resource, now, request.trigger(Cause.APPLY), request.actor) for each in held],
    )
    return {"queued": len(held)}


def sweep(runtime: Runtime, request: Request) -> dict[str, Any]:
    started = runtime.clock.now()
    runtime.cloud.memo.installed()
    covered = directory(runtime.cloud, max_age=MINUTE * runtime.settings.timing.pace).covered(runtime.settings)
    accounts = request.arguments.get("accounts") or covered
    if strangers := sorted(set(accounts) - set(covered)):
        raise Refused(f"This deployment does not cover account {strangers[0]}.")
    sweep_accounts(
        runtime, [AccountSweep(account, tuple(request.arguments.get("kinds", ()))) for account in accounts]
    )
    return {"started": started, "accounts": accounts}


def order(runtime: Runtime, request: Request) -> dict[str, Any]:
    """`accept`, `restore` and the kinds' own commands need the live resource, so the loop carries them out."""
    check_order(runtime, request)
    arguments, kind = request.arguments, kind_of(request.arguments["resource"])
    known = kind and (runtime.index.known(arguments["resource"]) or runtime.configs.get([arguments["resource"]]))
    if kind is None or kind.name not in runtime.kinds or not known:
        raise Refused(f"{arguments['resource']} is not a resource that this deployment knows.", 404)
    cause = {"accept": Cause.ACCEPT, "restore": Cause.RESTORE}.get(request.command, Cause.COMMAND)
    change = Change(
        kind.name,
        arguments["resource"],
        runtime.clock.now(),
        request.trigger(cause),
        request.actor,
        parts=("", *arguments.get("parts", ())),
        details={
            key: value for key, value in arguments.items() if key not in ("resource", "reason", "shown", "parts")
        },
        shown=arguments.get("shown"),
    )
    queues.send(runtime.cloud, names.EVENT_QUEUE, [message(change)])
    wait_for_next_second(runtime, change.time)
    return {"id": request.id, "time": change.time}


def test_alert(runtime: Runtime, request: Request) -> dict[str, Any]:
    finding = Finding("test", Severity.LOW, "This is a test of idwarden's alerts. Nothing is wrong.")
    record = deployment_record(
        runtime, "alerts", Outcome.IN_SYNC, request.trigger(Cause.TEST), finding, actor=request.actor, why=Why.GUARD
    )
    runtime.audit.add(
        replace(record, incident_id=record.id, incident_state="resolved", incident_opened=record.time)
    )
    return {"id": record.id}


def replay(runtime: Runtime, request: Request) -> dict[str, Any]:
    """Moves dead letters back to their queues, for as long as one call may take."""
    sqs = runtime.cloud.home("sqs")
    deadline = runtime.clock.now() + _REPLAY_SECONDS
    moved = dict.fromkeys(QUEUES, 0)
    for queue in QUEUES:
        url = queues.queue_url(runtime.cloud, names.dead_letters(queue))
        while runtime.clock.now() < deadline:
            letters = sqs.call("ReceiveMessage", QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=1).get(
                "Messages"
            )
            if not letters:
                break
            queues.send(
                runtime.cloud, queue, [each for letter in letters for each in _revived(runtime, letter["Body"])]
            )
            receipts = [
                {"Id": str(index), "ReceiptHandle": each["ReceiptHandle"]} for index, each in enumerate(letters)
            ]
            sqs.call("DeleteMessageBatch", QueueUrl=url, Entries=receipts)
            moved[queue] += len(letters)
    runtime.audit.add(
        deployment_record(
            runtime, "queues", Outcome.CONFIG_CHANGED, request.trigger(), actor=request.actor, details=dict(moved)
        )
    )
    return {"replayed": moved, "more": runtime.clock.now() >= deadline}


def _revived(runtime: Runtime, body: str) -> list[Any]:
    try:
        letter = json.loads(body)
    except ValueError:
        return [body]
    if not isinstance(letter, dict) or "DDBStreamBatchInfo" not in letter:
        return [letter]
    # The stream's dead letter holds only positions, which expire. The table still has the records.
    batch = letter["DDBStreamBatchInfo"]
    first, last = epoch(batch["approximateArrivalOfFirstRecord"]), epoch(batch["approximateArrivalOfLastRecord"])
    records = runtime.audit.search(Query(since=first - MINUTE, until=last + MINUTE))
    return [{"record": encode(replace(record, snapshot=None)), "route": None} for record in records]


def _change_fleet(
    runtime: Runtime, request: Request, details: dict[str, Any], *alerts: Record, **changes: Any
) -> None:
    record = deployment_record(
        runtime, "restores", Outcome.CONFIG_CHANGED, request.trigger(), actor=request.actor, details=details
    )
    try:
        change_fleet(
            runtime.table, lambda fleet: replace(fleet, **changes), *map(runtime.audit.adding, (record, *alerts))
        )
    except Conflict:
        raise Refused("Restores kept changing the deployment's state. Run the command again.", 409) from None
