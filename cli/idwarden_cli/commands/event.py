"""`idwarden event`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument

from idwarden.config.shapes import Path
from idwarden.engine.messages.intake import changes_in
from idwarden.kinds import KINDS
from idwarden.model.events import MalformedEvent, pick, read_event
from idwarden.model.records import actor_json
from idwarden.primitives.text import count
from idwarden_cli.errors import ERROR, FINE
from idwarden_cli.files.text import display_name, read_text
from idwarden_cli.files.trees import read_trees
from idwarden_cli.options import (
    Format,
    Output,
    example,
)
from idwarden_cli.terminal import note, print_json, print_table

_MEGABYTES = 128
# How CloudTrail's files and history, SQS, SNS and CloudWatch Logs wrap events.
_LISTS, _TEXTS = ("Records", "Events", "Messages"), ("CloudTrailEvent", "body", "Message")


@example("event cloudtrail.json.gz")
def event(
    file: Annotated[str, Argument(metavar="FILE", help="Or - for standard input.")], output: Output = Format.TABLE
) -> int:
    name, rows, skipped, malformed = display_name(file), [], 0, 0
    for tree in read_trees(name, read_text(file, _MEGABYTES)):
        for path, raw in _unwrapped(tree.value, (), 0):
            try:
                read = read_event(raw)
                changes = changes_in(read, KINDS)
            except MalformedEvent as error:
                malformed += 1
                note(f"{name}:{tree.line(path)}: {error}.")
                continue
            skipped += not changes
            rows += [
                {
                    "kind": change.kind,
                    "resource": change.resource,
                    "account": read.account,
                    "region": read.region,
                    "actor": actor_json(read.actor),
                    "trigger": dict(vars(change.trigger)),
                    "values": change.values,
                    "rejected": change.refusal and dict(vars(change.refusal)),
                }
                for change in changes
            ]
    _print(rows, output)
    if skipped or not (rows or malformed):
        note(
            f"Skipped {count(skipped, 'event')} that idwarden does not watch."
            if skipped
            else f"{name} has no events."
        )
    return ERROR if malformed else FINE


def _print(rows: list[dict[str, Any]], output: str) -> None:
    if output == "json":
        print_json(rows)
    elif rows:
        cells = [
            [
                row["trigger"]["event_time"],
                row["trigger"]["event_name"] + (" (rejected)" if row["rejected"] else ""),
                row["resource"],
                row["actor"]["arn"],
                row["actor"]["via"],
            ]
            for row in rows
        ]
        print_table(["time", "event", "resource", "actor", "via"], cells)


def _unwrapped(value: Any, path: Path, depth: int) -> Iterator[tuple[Path, Any]]:
    if depth > 8 or (
        isinstance(value, dict) and ("detail" in value or "eventSource" in value) and "body" not in value
    ):
        yield path, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unwrapped(item, (*path, index), depth + 1)
    elif isinstance(value, str):
        try:
            inner = json.loads(value)
        except (ValueError, RecursionError):
            inner = None
        yield from _unwrapped(inner, path, depth + 1)
    elif key := next((key for key in (*_LISTS, *_TEXTS) if pick(value, key) is not None), None):
        yield from _unwrapped(pick(value, key), (*path, key), depth + 1)
    else:
        yield path, value
