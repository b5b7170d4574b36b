"""Storing a plan, and carrying it out in a safe order."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from idwarden.model import path_of
from idwarden.model.actors import SET_ROLE, principal_of
from idwarden.model.records import UNDOES
from idwarden.primitives.clock import MINUTE
from idwarden.store.undos import HOLDS_FOR
from idwarden_cli.connection import Connection
from idwarden_cli.live_reads import RespondersCloud
from idwarden_cli.terminal import Progress
from idwarden_cli.undo.items import Plan, Result, Task
from idwarden_cli.undo.writing import Writer, write_shared

_AT_ONCE = 50


class _Job(NamedTuple):
    cuts_responder_off: bool
    deletes: bool  # after the values, some of which depend on it
    gives_no_access: bool
    mildness: int
    work: Callable[[], None]


def carry_out(connection: Connection, cloud: RespondersCloud, plan: Plan, of: str, reason: str | None) -> None:
    jobs, stored_at = sorted(_jobs(cloud, plan), key=lambda job: job[:-1]), None
    with Progress("Undoing") as progress:
        for done, job in enumerate(jobs):
            if stored_at is None or connection.clock.now() > stored_at + HOLDS_FOR / 2:
                stored_at, shares = connection.clock.now(), _shares(plan)
                for start in range(0, len(shares), _AT_ONCE):
                    connection.control("undo", resources=shares[start : start + _AT_ONCE], of=of, reason=reason)
                _await_first_reads(connection, [each["resource"] for each in shares])
            progress.update(done, len(jobs))
            job.work()


def _await_first_reads(connection: Connection, resources: list[str]) -> None:
    """Without one, the deployment would take the undoing for a change to what had always been there."""
    runtime, deadline = connection.runtime, connection.clock.now() + MINUTE
    while resources := [each for each in resources if not runtime.resources.state(each).read.values]:
        if connection.clock.now() > deadline:
            return
        connection.clock.sleep(runtime.settings.timing.pace)


def _jobs(cloud: RespondersCloud, plan: Plan) -> Iterator[_Job]:
    for task in plan.tasks:
        if task.planned:
            writer, is_own = Writer(cloud, task), _is_responders(cloud, task)
            order = task.kind.access is None, -max(each.severity.rank for each in task.planned)
            yield _Job(is_own, False, *order, writer.write_values)
            if task.deletion:  # what others depend on goes last
                yield _Job(is_own, True, bool(task.deletion.waits_for), 0, writer.delete)
    for each in plan.shared:
        if each.item.result is Result.PLANNED:
            is_own = any(_is_responders(cloud, task) for task in plan.tasks if task.resource in each.holders)
            yield _Job(is_own, False, False, -each.item.severity.rank, partial(write_shared, cloud, each))


def _is_responders(cloud: RespondersCloud, task: Task) -> bool:
    """The role or user that is at work here, or the permission set or a group by which they signed in."""
    account, _, name = principal_of(cloud.caller) or ("", "", "")
    if task.kind.writes.shut:
        own = {cloud.role.rpartition("/")[2].lower(), name.lower() * (account == task.place.account)}
        return path_of(task.resource).lower() in own
    access = task.kind.access
    sets = access.sets(task.resource, task.assessment.live.memory) if access and access.sets else {}
    return name.rpartition("_")[0] in (f"{SET_ROLE}{each}" for each in sets)


def _shares(plan: Plan) -> list[dict[str, Any]]:
    shares: dict[str, dict[str, Any]] = {}

    def share(resource: str, events: set[str]) -> dict[str, Any]:
        found = shares.setdefault(resource, {"resource": resource, "values": {}, "calls": [], UNDOES: []})
        found[UNDOES] += events
        return found

    for task in plan.tasks:
        for item in task.planned:
            share(task.resource, item.events)["values"] |= {each.atom: each.desired for each in item.differences}
    for each in plan.shared:
        for holder in each.holders if each.item.result is Result.PLANNED else ():
            share(holder, each.item.events)["calls"].append(each.call)
    return [each | {UNDOES: sorted(set(each[UNDOES]))} for each in shares.values()]
