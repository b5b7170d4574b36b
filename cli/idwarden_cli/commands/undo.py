"""`idwarden undo`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Context, Option

from idwarden.kinds import kind_of
from idwarden.model import Actor, Standing
from idwarden.model.actors import is_named, principal_of
from idwarden.primitives.clock import iso
from idwarden.primitives.text import command
from idwarden.store.audit import Query
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect, share_directory, stored_directory
from idwarden_cli.errors import DRIFT, FINE, Failure
from idwarden_cli.live_reads import RespondersCloud
from idwarden_cli.options import Format, Output, Reason, Time, Yes, example
from idwarden_cli.terminal import confirm, note, print_json
from idwarden_cli.undo import late_calls
from idwarden_cli.undo.items import Item, Plan, Result
from idwarden_cli.undo.output import as_json, print_plan, print_results
from idwarden_cli.undo.planning import Planner
from idwarden_cli.undo.running import carry_out
from idwarden_cli.undo.scope import Party, party_in, scope_of
from idwarden_cli.undo.values import NEEDS_DISTRUST


@example("undo --actor deploy-web --since 2026-01-05T09:00:00Z --role break-glass --reason 'Its token leaked'")
def undo(
    context: Context,
    id: Annotated[str | None, Argument(metavar="[ID]", help="A resource, to undo its open incident.")] = None,
    actor: Annotated[str | None, Option(metavar="ROLE", help="A role or an IAM user, by name or ARN.")] = None,
    since: Time = None,
    until: Time = None,
    session: Annotated[str | None, Option(metavar="NAME", help="Only the session of this name.")] = None,
    role: Annotated[
        str | None,
        Option(metavar="NAME", help="Your role in each account. Without it, only your own account is written to."),
    ] = None,
    reason: Reason = None,
    yes: Yes = False,
    output: Output = Format.TABLE,
) -> int:
    if not (id or (actor and since)) or (not actor and (since or until or session)):
        raise Failure("Give a resource's ID, or --actor and --since.")
    connection = connect(context)
    runtime, cloud = connection.runtime, connection.as_responder(role)
    cloud.memo = late_calls.BorrowedMemo(runtime)
    party = party_in(actor, since, until, session, connection.clock.now()) if actor else None
    resource = arguments.resource(runtime, id, past=True) if id else None
    if resource:
        planned = _of_incident(connection, cloud, resource, party)
    else:
        assert party
        planned = _of_actor(connection, cloud, party)
    plan, accounts = planned.plan, stored_directory(runtime)
    has_work = any(each.result is Result.PLANNED for each in plan.items)
    if resource and not (has_work or party):
        plan.others += planned.planner.still_wrong(resource) or planned.planner.last_call(resource)
    print_plan(plan, planned.callers, accounts, connection.clock.now())
    shown = [each for each in plan.items if each.result is not Result.PLANNED]
    try:
        if has_work:
            confirm("Undo this in AWS?", yes)
            carry_out(connection, cloud, plan, resource or str(actor), reason)
            plan.others += planned.planner.still_wrong(resource) if resource and not party else []
    finally:
        if output == "json":
            print_json(as_json(plan))
        elif plan.items:
            print_results(plan, accounts, shown)
    if not plan.items:
        note("There is nothing to undo.")
    if is_unsettled := planned.settles_at > planned.searched_at:
        note(f"CloudTrail may not have every call yet. Run this again after {iso(planned.settles_at)}.")
    return DRIFT if is_unsettled or any(each.result is not Result.UNDONE for each in plan.items) else FINE


@dataclass(frozen=True)
class _Planned:
    planner: Planner
    plan: Plan
    callers: list[Actor]  # whose sessions are to be cut off
    searched_at: float = 0
    settles_at: float = 0


def _of_incident(connection: Connection, cloud: RespondersCloud, resource: str, party: Party | None) -> _Planned:
    runtime = connection.runtime
    if kind_of(resource) is None:
        raise Failure(f"{resource} has no live state to undo.")
    since = runtime.resources.state(resource).ledger.through
    planner, unsearched = _planner(connection, cloud, {resource[:12]}, since, set())
    plan = planner.of_incident(resource, party)
    plan.others += unsearched if any(each.result is Result.PLANNED for each in plan.items) else []
    origins = [
        origin
        for task in plan.tasks
        for item in task.planned
        for each in item.differences
        if (origin := task.assessment.authorship.replayed.origins.get(each.atom))
    ]
    return _Planned(
        planner, plan, [each.actor for each in origins if each.actor and each.standing is not Standing.BREAK_GLASS]
    )


def _of_actor(connection: Connection, cloud: RespondersCloud, party: Party) -> _Planned:
    runtime, now = connection.runtime, connection.clock.now()
    recorded, named = scope_of(runtime, party), principal_of(party.name)
    accounts = {each[:12] for each in recorded.resources} | {
        each[0] for caller in recorded.callers if (each := principal_of(caller.role or caller.arn))
    }
    # A bare name may be of any account, and one whose events were lost has no record.
    accounts |= (
        {named[0]} if named else set(filter(cloud.reaches, stored_directory(runtime).covered(runtime.settings)))
    )
    known = {str(each.trigger.event_id) for records in recorded.calls.values() for each in records}
    planner, unsearched = _planner(connection, cloud, accounts, party.since, known)
    scope = scope_of(runtime, party, planner.searched) if planner.searched else recorded
    plan = planner.of_actor(scope)
    if plan.items and all((each.note or "").startswith(NEEDS_DISTRUST) for each in plan.items):
        window = ("--since", iso(party.since), *(("--until", iso(party.until)) if party.until < math.inf else ()))
        raise Failure(
            f"{party.name} is a trusted deployer, so its changes would stay desired. Nothing was changed.",
            f"First run: {command('idwarden', 'distrust', party.name, *window, '--reason', 'Stolen')}",
        )
    if not (plan.items or scope.resources or named or unsearched or _is_known(connection, party.name)):
        raise Failure(
            f"idwarden knows no caller named {party.name!r}. See: idwarden audit --since {iso(party.since)}"
        )
    plan.others += unsearched
    last = max(
        [party.since, *(each.time or 0 for each in scope.callers), *[party.until] * (party.until < math.inf)]
    )
    return _Planned(planner, plan, scope.callers, now, last + runtime.settings.timing.settle)


def _is_known(connection: Connection, name: str) -> bool:
    return any(is_named(each.actor, name) for each in connection.runtime.audit.search(Query(actor=name), 50))


def _planner(
    connection: Connection, cloud: RespondersCloud, accounts: Iterable[str], since: float, known: set[str]
) -> tuple[Planner, list[Item]]:
    """Also gives an item for each account whose history could not be searched."""
    runtime, reader, accounts = connection.runtime, connection.cloud(None), set(accounts)
    share_directory(runtime, reader)
    organization = stored_directory(runtime)
    centers = {
        runtime.settings.identity_center[0],
        *{organization.management or ""} & {*organization.covered(runtime.settings)},
    }
    accounts |= centers if accounts & centers else set()  # either account's calls change the same sets
    searched = late_calls.search(runtime, cloud, filter(cloud.reaches, accounts), since, known)
    unsearched = [
        Item(
            account,
            "A call whose event was lost may be missing.",
            Result.FAILED,
            note=f"CloudTrail's history could not be read: {error}",
        )
        for account, error in searched.errors.items()
    ]
    return Planner(runtime, cloud, reader, searched.changes), unsearched
