"""`idwarden accept` and `restore`, which the loop carries out while the CLI waits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Context, Option

from idwarden.engine.compare import orders as rules
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.suspect_periods import ATOM
from idwarden.engine.preview import preview_stored
from idwarden.kinds import kind_of
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, Cause, Change, Finding, Outcome, Place, Record, Trigger, path_of
from idwarden.model.access import by_name
from idwarden.model.actors import role_of
from idwarden.model.periods import Period, is_suspect
from idwarden.model.records import record_json
from idwarden.model.values import MAIN_PART, Difference
from idwarden.primitives.text import clip, command, count, series, show
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import DRIFT, ERROR, FINE, Failure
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
from idwarden_cli.suspect_calls import calls_of, print_calls
from idwarden_cli.terminal import confirm, note, print_json

_PATIENCE = 300
_DONE = {"accept": Outcome.CONFIG_CHANGED, "restore": Outcome.RESTORED}


@dataclass(frozen=True)
class _Order:
    resource: str
    status: Record
    arguments: dict[str, Any] | None  # for the control function. None if there is nothing to do


def _carry_out(
    connection: Connection,
    verb: str,
    ids: list[str],
    yes: bool,
    reason: str | None,
    role: str | None,
    output: str,
    **details: Any,
) -> int:
    resources = dict.fromkeys(arguments.resource(connection.runtime, id) for id in ids)
    given = {key: value for key, value in details.items() if value}
    orders = [_shown_order(connection, verb, resource, role, given) for resource in resources]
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
    if any(record.outcome is not _DONE[verb] for record in done.values()):
        return ERROR
    return DRIFT if verb == "restore" and _still_wrong(orders[0], done.get(orders[0].resource)) else FINE


def _still_wrong(order: _Order, restored: Record | None) -> bool:
    """`restore` writes only managed values, and the incident may be about others."""
    if not (restored.incident_state == "open" if restored else any(each.matters for each in order.status.findings)):
        return False
    if not restored:
        _show(order.resource, [each for each in order.status.findings if each.matters])
    note(f"Its incident is still open. {_undo_advice(order.resource)}")
    return True


def _undo_advice(resource: str) -> str:
    return f"To take it back with your own credentials, add your --role to: {command('idwarden', 'undo', resource)}"


def _shown_order(
    connection: Connection, verb: str, resource: str, role: str | None, details: dict[str, Any]
) -> _Order:
    """Shows what the order would do. It will hold for just that."""
    runtime = connection.runtime
    if (kind := kind_of(resource)) is None:
        raise Failure(f"{resource} has no live state to {verb}.")
    seen = preview_stored(runtime, connection.cloud(role), kind, resource)
    if seen.assessment is None and seen.inputs.state.read.closed:
        raise Failure(f"The account of {resource} is closed, so there is nothing to {verb}.")
    if (assessment := seen.assessment) is None:
        raise Failure(*(finding.message for finding in seen.record.findings))
    if verb == "restore" and not assessment.managed:
        raise Failure(
            f"{resource} has no desired config, and idwarden never writes to such a resource.",
            _undo_advice(resource),
        )
    parts = tuple(sorted({kind.part_of(each.atom) for each in rules.to_be_accepted(assessment)} - {MAIN_PART}))
    order = Change(kind.name, resource, 0, Trigger(Cause(verb)), parts=parts, details=details)
    if verb == "accept":
        anything = _show_acceptance(runtime, kind, assessment, order)
    else:
        anything = _show_restore(assessment, resource)
    if not anything:
        if verb == "accept" or not any(each.matters for each in seen.record.findings):
            note(f"{resource} does not differ from its desired config. There is nothing to {verb}.")
        return _Order(resource, seen.record, None)
    return _Order(
        resource, seen.record, {"shown": rules.shown(kind, assessment, order), "parts": list(parts), **details}
    )


def _show_restore(assessment: Assessment, resource: str) -> bool:
    findings = (*assessment.drift, *assessment.waiting)
    _show(resource, findings)
    if findings and not any(finding.restorable for finding in findings):
        raise Failure("idwarden does not restore any of this.", _undo_advice(resource))
    return bool(findings)


def _show_acceptance(runtime: Runtime, kind: Kind, assessment: Assessment, order: Change) -> bool:
    covered, periods = rules.covered(kind, assessment, order), rules.periods_ended(assessment, order)
    if order.details.get(rules.WITH_CHANGES) and not periods:
        raise Failure(f"--with-changes is for a role that has a suspect period, and {order.resource} has none.")
    if rules.ACTOR in order.details and not (covered or periods):
        raise Failure(f"Nothing that is open on {order.resource} is by {order.details[rules.ACTOR]}.")
    atoms, origins = {each.atom for each in covered}, assessment.authorship.replayed.origins
    findings = [
        each
        for each in (*assessment.drift, *assessment.waiting, *assessment.others)
        if atoms.intersection(each.atoms)
    ]
    if rules.ACTOR in order.details:  # one finding may describe several authors' values
        _show_values(order.resource, covered, kind.access.names(assessment.live.memory) if kind.access else {})
    else:
        _show(order.resource, [*(each for each in assessment.others if each.atoms == (ATOM,)), *findings])
    authors = {actor.role or actor.arn for atom in atoms & origins.keys() if (actor := origins[atom].actor)}
    if len(authors) > 1:
        note(f"warning: these values are by {series(sorted(authors))}. With --actor, only one's are accepted.")
    if periods:
        _show_periods(runtime, order, periods, [each for each in assessment.config.suspect if each not in periods])
    if rules.takes_all(assessment, order) and (assessment.live.exists or not (findings or periods)):
        note(f"{order.resource} has no desired config. What is live now would become it.")
    return bool(findings or periods or rules.takes_all(assessment, order))


def _show(resource: str, findings: Sequence[Finding]) -> None:
    if findings:
        note(resource)
    for finding in findings:
        print_finding(finding, errors=True)


def _show_values(resource: str, differences: list[Difference], names: Mapping[str, str]) -> None:
    note(resource)
    for each in differences:
        said = f"{'with' if each.live else 'without'} {each.member}" if each.member else f"is {show(each.live)}"
        note(f"    {each.field} {clip(by_name(said, names), 600)}")


def _show_periods(runtime: Runtime, order: Change, periods: list[Period], others: list[Period]) -> None:
    role = Place.of(order.resource).account, path_of(order.resource)
    since = min(each.since for each in periods)

    def is_meant(caller: Actor) -> bool:
        return role_of(caller) == role and is_suspect(periods, caller) and not is_suspect(others, caller)

    calls = calls_of(runtime, role[1], since, is_meant)
    made = f"It made {count(len(calls), 'change')} while it was suspect, {series([*map(str, periods)])}."
    if order.details.get(rules.WITH_CHANGES):
        note(f"{made} They would count as a trusted role's again{':' if calls else '.'}")
        print_calls(calls)
    else:
        note(f"{made} It would be trusted from now on, and those stay held. --with-changes accepts them too.")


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
    actor: Annotated[
        str | None, Option(metavar="ROLE", help="Only the values of this role, by name or ARN.")
    ] = None,
    with_changes: Annotated[
        bool, Option("--with-changes", help="For a role, also what it changed while suspect.")
    ] = False,
    output: Output = Format.TABLE,
) -> int:
    return _carry_out(
        connect(context), "accept", id, yes, reason, role, output, actor=actor, with_changes=with_changes
    )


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
