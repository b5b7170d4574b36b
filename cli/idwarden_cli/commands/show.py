"""`idwarden show`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from typer import Context

from idwarden.config.documents import Config
from idwarden.engine.preview import preview_stored
from idwarden.kinds import kind_of
from idwarden.kinds.protocol import Kind
from idwarden.model import Outcome, Record
from idwarden.model.access import by_name
from idwarden.model.records import record_json
from idwarden.model.values import EXISTS, Values, overlay
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip
from idwarden.primitives.text import show as spelled
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import (
    Format,
    Id,
    Output,
    Role,
    Time,
    example,
)
from idwarden_cli.record_output import exit_status, print_record, shortening
from idwarden_cli.terminal import Styled, note, print_json, print_table, say

_TIMELINE = 20


@dataclass(frozen=True)
class View:
    desired: Values
    live: Values | None
    status: Record | None
    names: Mapping[str, str] = field(default_factory=dict)  # of users and groups


@example("show operations --at 2026-01-05T09:30:00Z")
def show(context: Context, id: Id, at: Time = None, role: Role = None, output: Output = Format.TABLE) -> int:
    connection = connect(context)
    runtime = connection.runtime
    moment = arguments.moment("--at", at, connection.clock.now(), end_of_day=True) if at else None
    resource = arguments.resource(runtime, id, past=True)
    if (kind := kind_of(resource)) is None:
        raise Failure(f"{resource} has no live state. See: idwarden audit --resource, or idwarden history")
    view = _now(connection, kind, resource, role) if moment is None else _then(runtime, kind, resource, moment)
    timeline = list(islice(runtime.audit.search(Query(resource, until=moment), _TIMELINE), _TIMELINE))
    if output == "json":
        status = view.status and record_json(view.status)
        both = {"desired": _without_existence(view.desired), "live": view.live and _without_existence(view.live)}
        print_json(
            {
                "resource": resource,
                "at": moment and iso(moment),
                **both,
                "status": status,
                "timeline": [*map(record_json, timeline)],
            }
        )
    else:
        shorten = shortening(runtime)
        _print(replace(view, status=view.status and shorten(view.status)), [*map(shorten, timeline)])
    return exit_status([view.status]) if view.status and moment is None else FINE


def _now(connection: Connection, kind: Kind, resource: str, role: str | None) -> View:
    seen = preview_stored(connection.runtime, connection.cloud(role), kind, resource)
    if seen.assessment is None:
        note("The resource could not be read, so its live values are the last that were known.")
        return View(_declared(seen.inputs.config), seen.inputs.state.read.values or None, seen.record)
    live = seen.assessment.live
    return View(
        seen.assessment.authorship.target,
        live.values if live.exists else None,
        seen.record,
        kind.access.names(live.memory) if kind.access else {},
    )


def _then(runtime: Runtime, kind: Kind, resource: str, moment: float) -> View:
    config = next((each.config for each in runtime.configs.versions(resource) if each.time <= iso(moment)), None)
    status, live = None, None
    for record in runtime.audit.search(Query(resource, until=moment), _TIMELINE):
        status = status or (record if record.outcome not in (Outcome.REJECTED, Outcome.CONFIG_CHANGED) else None)
        if (live := record.snapshot) is not None:
            break
    if config is None and status is None:
        raise Failure(f"Nothing was known of {resource} at {iso(moment)}.")
    return View(
        _declared(config) if config else {},
        live if live and live[EXISTS] else None,
        status,
        kind.access.names(runtime.resources.state(resource).read.memory) if kind.access else {},
    )


def _declared(config: Config) -> Values:
    values: Values = {}
    for document in config.documents:
        for name, value in document.values.items():
            values[name] = sorted({*values.get(name, ()), *value}) if isinstance(value, list) else value
    return overlay(values, config.adopted)


def _without_existence(values: Values) -> Values:
    return {name: value for name, value in values.items() if name != EXISTS}


def _print(view: View, timeline: list[Record]) -> None:
    if view.status:
        print_record(view.status, timed=False)
    live = view.live or {}
    gone = view.status is not None and view.status.outcome in (Outcome.DELETED, Outcome.RETIRED)

    def row(name: str) -> list[Styled]:
        differs = name in view.desired and (view.desired[name] != live[name] if name in live else gone)
        wanted: Any = _cell(view.desired[name], view) if name in view.desired else ("(unmanaged)", "dim")
        return [
            "!" if differs else "",
            name,
            wanted,
            (
                _cell(live[name], view) if name in live else "(deleted)" if gone else "(unknown)",
                "red" if differs else "",
            ),
        ]

    say("")
    print_table(["", "field", "desired", "live"], map(row, _without_existence(live | view.desired)))
    say("")
    say(("Timeline", "bold"))
    for record in timeline:
        print_record(record, explained=True)


def _cell(value: Any, view: View) -> str:
    return clip(by_name(spelled(value), view.names), 600)
