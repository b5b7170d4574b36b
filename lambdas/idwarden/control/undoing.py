"""`undo`: stores a responder's plan, so that the loop knows its calls. The responder's own CLI makes them."""

from contextlib import suppress
from typing import Any

from idwarden.aws import queues
from idwarden.control.edits import blank_config
from idwarden.control.request import Refused, Request, wait_for_next_second
from idwarden.deployment import names
from idwarden.engine.messages.search import Search, message
from idwarden.kinds import kind_of
from idwarden.model import Cause, Change, Outcome, Trigger
from idwarden.model.records import UNDOES
from idwarden.model.values import EXISTS
from idwarden.primitives.frozen import replace
from idwarden.primitives.redaction import redacted
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record
from idwarden.store.table import Conflict
from idwarden.store.undos import FURTHEST_BACK, Undo, adding_undo
from idwarden.sweeps.fanout import queue_changes


def undo(runtime: Runtime, request: Request) -> dict[str, Any]:
    now, plans, reason = runtime.clock.now(), request.arguments["resources"], request.arguments.get("reason")
    writes, looks, searches = [], [], []
    for plan in {each["resource"]: each for each in plans}.values():
        resource, values = plan["resource"], redacted(plan["values"])
        if (kind := kind_of(resource)) is None or kind.name not in runtime.kinds:
            raise Refused(f"{resource} is not a resource that this deployment watches.", 404)
        stored = Undo(request.id, now, request.actor, reason, values, tuple(plan["calls"]), tuple(plan[UNDOES]))
        writes.append(adding_undo(runtime.table, resource, stored))
        if not runtime.resources.state(resource).read.values:  # the events of the calls to be undone were lost
            searches.append(Search(kind.name, resource, now, since=now - FURTHEST_BACK))
        elif values == {EXISTS: True}:  # it is shut already, so no call will have it looked at
            looks.append(Change(kind.name, resource, now, Trigger(Cause.CHECK)))
    details = {"of": request.arguments["of"], "resources": {each["resource"]: each[UNDOES] for each in plans}}
    record = deployment_record(
        runtime, "undo", Outcome.CONFIG_CHANGED, request.trigger(), actor=request.actor, details=details
    )
    runtime.table.write(*writes, runtime.audit.adding(record))
    for resource in {each["resource"] for each in plans if each["values"].get(EXISTS)}:
        _keep_from_baseline(runtime, request, resource)
    queue_changes(runtime, looks)
    queues.send(runtime.cloud, names.EVENT_QUEUE, map(message, searches))
    wait_for_next_second(runtime, now)
    return {"id": request.id}


def _keep_from_baseline(runtime: Runtime, request: Request, resource: str) -> None:
    """A role or a user that is shut has no finding left, and is still the actor's."""
    config = runtime.configs.get([resource]).get(resource) or blank_config(resource)
    if not (config.documents or config.forgotten):
        forgotten, now = replace(config, forgotten=True), runtime.clock.now()
        with suppress(Conflict):  # somebody has just given it a document
            runtime.table.write(*runtime.configs.saving(forgotten, now, request.trigger(), request.actor))
