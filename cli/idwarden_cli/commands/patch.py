"""`idwarden patch`."""

from typing import Annotated, Any

from typer import Argument, Context, Option

from idwarden.engine.record.kept_values import WAITING
from idwarden.kinds import kind_of
from idwarden.runtime import Runtime
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import Format, Output, Role, example
from idwarden_cli.patches.edits import Tool
from idwarden_cli.patches.kept import Known, has_held, kept_json
from idwarden_cli.patches.writing import comment
from idwarden_cli.terminal import note, print_json, working_through


@example("patch 1example23456789 --format cloudformation")
def patch(
    context: Context,
    id: Annotated[str | None, Argument(metavar="[ID]", help="One resource. [default: all]")] = None,
    tool: Annotated[
        Tool, Option("--format", case_sensitive=False, help="The language of your code.")
    ] = Tool.TERRAFORM,
    role: Role = None,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    runtime = connection.runtime
    resources = [arguments.resource(runtime, id)] if id else _candidates(runtime)
    if not all(map(kind_of, resources)):
        raise Failure(f"{resources[0]} has no live values.")
    entries = []
    for known in working_through("Reading", resources, lambda each: Known.load(runtime, each), parallel=False):
        if known.behind and (problem := known.read_live(connection.cloud(role))):
            note(f"warning: {known.config.resource} may have changed since it was last read. {problem}")
        if entry := _entry(known, tool):
            entries.append(entry)
    if output == "json":
        print_json(entries)
    elif not entries:
        note("No held or accepted value is missing from the code.")
    elif tool is Tool.TERRAFORM:
        print("\n\n".join(each["patch"] for each in entries))
    else:
        print("Resources:", *(f"  {line}" for each in entries for line in each["patch"].split("\n")), sep="\n")
    return FINE


def _candidates(runtime: Runtime) -> list[str]:
    accepted = [id for id, config in runtime.configs.everything().items() if config.accepted]
    return sorted({*accepted, *(each.resource for each in runtime.index.statuses() if has_held(each))})


def _entry(known: Known, tool: Tool) -> dict[str, Any] | None:
    if not (kept := tuple(each for each in known.state.shown.kept if not (each.sent or each.why == WAITING))):
        return None
    resource, address = known.config.resource, known.address(tool)
    lines = [
        comment(f"{address} ({resource})" if address else resource),
        *(comment(f"  {known.story(each)}") for each in kept),
        *known.patch(kept, tool, address),
    ]
    values = [kept_json(known, each) for each in kept]
    return {
        "resource": resource,
        "kind": known.kind.name,
        "address": address,
        "values": values,
        "patch": "\n".join(lines),
    }
