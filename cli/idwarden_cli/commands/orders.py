"""`idwarden accept` and `restore`, which the loop carries out while the CLI waits."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Context

from idwarden.engine.compare.orders import shown, to_be_accepted
from idwarden.engine.preview import preview_stored
from idwarden.kinds import kind_of
from idwarden.model import Outcome, Record
from idwarden.model.records import record_json
from idwarden.model.values import MAIN_PART
from idwarden.store.audit import Query
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import ERROR, FINE, Failure
from idwarden_cli.options import (
    Format,
    Id,
    Output,
    Reason,
    Role,
    Yes,
    example,
)
from idwarden_cli.record_output import print_finding, print_record
from idwarden_cli.terminal import confirm, note, print_json

_PATIENCE = 300
_DONE = {"accept": Outcome.CONFIG_CHANGED, "restore": Outcome.RESTORED}


@dataclass(frozen=True)
class _Order:
    resource: str
    status: Record
    arguments: dict[str, Any] | None  # for the control function. None if there is nothing to do


def _carry_out(
    connection: Connection, verb: str, ids: list[str], yes: bool, reason: str | None, role: str | None, output: str
) -> int:
    resources = dict.fromkeys(arguments.resource(connection.runtime, id) for id in ids)
    orders = [_shown_order(connection, verb, resource, role) for resource in resources]
    if any(order.arguments for order in orders):
        confirm("Make this the desired config?" if verb == "accept" else "Undo this in AWS?", yes)
    sent = {
        order.resource: connection.control(verb, resource=order.resource, reason=reason, **order.arguments)
        for order in orders
        if order.arguments
    }
    done = {resource: awaited_record(connection, resource, each) for resource, each in sent.items()}
    if output == "json":
        records = [record_json(done.get(order.resource, order.status)) for order in orders]
        print_json(records if len(ids) > 1 else records[0])
    else:
        for record in done.values():
            print_record(record)
    return FINE if all(record.outcome is _DONE[verb] for record in done.values()) else ERROR


def _shown_order(connection: Connection, verb: str, resource: str, role: str | None) -> _Order:
    """Shows what the order would do. It will hold for just that."""
    runtime = connection.runtime
    if (kind := kind_of(resource)) is None:
        raise Failure(f"{resource} has no live state to {verb}.")
    seen = preview_stored(runtime, connection.cloud(role), kind, resource)
    if seen.assessment is None and seen.inputs.state.read.closed:
        raise Failure(f"The account of {resource} is closed, so there is nothing to {verb}.")
    if (assessment := seen.assessment) is None:
        raise Failure(*(finding.message for finding in seen.record.findings))
    findings, differences = (*assessment.drift, *assessment.waiting), to_be_accepted(assessment)
    if verb == "accept":
        outside = {each.atom for each in differences}
        findings += tuple(each for each in assessment.others if outside.intersection(each.atoms))
    if verb == "restore" and not assessment.managed:
        raise Failure(f"{resource} has no desired config, and idwarden never writes to such a resource.")
    if not findings and (seen.inputs.config.main or verb == "restore"):
        note(f"{resource} does not differ from its desired config. There is nothing to {verb}.")
        return _Order(resource, seen.record, None)
    note(resource if findings else f"{resource} has no desired config. What is live now would become it.")
    for finding in findings:
        print_finding(finding, errors=True)
    if findings and verb == "accept" and not seen.inputs.config.main and assessment.live.exists:
        note("It has no desired config. What is live now would become it.")
    if verb == "restore" and not any(finding.restorable for finding in findings):
        raise Failure("idwarden does not restore any of this.")
    parts = tuple(sorted({kind.part_of(each.atom) for each in differences} - {MAIN_PART}))
    return _Order(resource, seen.record, {"shown": shown(kind, assessment, parts), "parts": list(parts)})


def outcome_of_order(connection: Connection, resource: str, sent: dict[str, Any], output: str) -> Record:
    record = awaited_record(connection, resource, sent)
    if output == "json":
        print_json(record_json(record))
    else:
        print_record(record)
    return record


def awaited_record(connection: Connection, resource: str, sent: dict[str, Any]) -> Record:
    deadline, pause = connection.clock.now() + _PATIENCE, 0.1
    while connection.clock.now() < deadline:
        connection.clock.sleep(pause := min(pause * 1.5, 3))
        for record in connection.runtime.audit.search(Query(resource, since=sent["time"] - 2)):
            if record.trigger.event_id == sent["id"]:
                return record
    raise Failure("The order is queued, and has not been carried out yet. See: idwarden status")


@example("accept 1example23456789 --reason 'Agreed in the review'")
def accept(
    context: Context,
    id: Annotated[
        list[str],
        Argument(metavar="ID...", help="Resource IDs, or parts that only one has. Several give a JSON list."),
    ],
    yes: Yes = False,
    reason: Reason = None,
    role: Role = None,
    output: Output = Format.TABLE,
) -> int:
    return _carry_out(connect(context), "accept", id, yes, reason, role, output)


@example("restore 1example23456789 --yes")
def restore(
    context: Context,
    id: Id,
    yes: Yes = False,
    reason: Reason = None,
    role: Role = None,
    output: Output = Format.TABLE,
) -> int:
    return _carry_out(connect(context), "restore", [id], yes, reason, role, output)
