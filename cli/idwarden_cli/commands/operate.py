"""The commands that are one call to the control function."""

import sys
from collections import Counter
from typing import Annotated, Any

from typer import Context, Option

from idwarden.config.shapes import duration
from idwarden.control.operating import held_by_pause
from idwarden.model.records import record_json
from idwarden.primitives.text import count, printable
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.errors import FINE
from idwarden_cli.options import (
    Format,
    Id,
    Output,
    Reason,
    Yes,
    example,
)
from idwarden_cli.record_output import print_finding
from idwarden_cli.terminal import confirm, note, print_json, say


@example("forget 1example23456789")
def forget(
    context: Context,
    id: Id,
    reason: Reason = None,
    yes: Yes = False,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    resource = arguments.resource(connection.runtime, id)
    question = f"Remove the desired config of {printable(resource)}? It is then never restored or baselined."
    confirm(question, yes or not sys.stdin.isatty())
    connection.control("forget", resource=resource, reason=reason)
    return _done(output, f"{resource} is no longer managed. It was not changed.", resource=resource)


@example("exempt 1example23456789 --for 2h --reason 'Load test'")
def exempt(
    context: Context,
    id: Id,
    length: Annotated[str, Option("--for", metavar="DURATION")],
    reason: Annotated[str, Option(metavar="TEXT")],
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    resource = arguments.resource(connection.runtime, id)
    reply = connection.control("exempt", resource=resource, reason=reason, **_length(length))
    return _done(output, f"{resource} will not be restored until {reply['until']}.", resource=resource, **reply)


@example("pause --for 1h --reason 'Migration'")
def pause(
    context: Context,
    length: Annotated[str | None, Option("--for", metavar="DURATION", help="[default: until resume]")] = None,
    reason: Reason = None,
    output: Output = Format.TABLE,
) -> int:
    reply = connect(context).control("pause", reason=reason, **_length(length))
    return _done(
        output, f"Restores are paused until {reply['until'] or '`idwarden resume`'}. Alerts go on.", **reply
    )


@example("resume")
def resume(context: Context, yes: Yes = False, reason: Reason = None, output: Output = Format.TABLE) -> int:
    connection = connect(context)
    held, errors = held_by_pause(connection.runtime), output == "json"
    say(f"Resuming would restore {count(len(held), 'resource')}{':' if held else '.'}", errors=errors)
    for record in held:
        say(f"  {record.resource}", errors=errors)
        for finding in record.findings:
            if finding.field:
                print_finding(finding, errors=errors)
    confirm("Resume?", yes or not held or not sys.stdin.isatty())
    connection.control("resume", approved=[record.resource for record in held], reason=reason)
    return _done(output, "Restores are on.", would_restore=[*map(record_json, held)])


@example("replay")
def replay(context: Context, output: Output = Format.TABLE) -> int:
    moved: Counter[str] = Counter()
    # Bounded, because letters that fail again come back.
    for _ in range(10):
        reply = connect(context).control("replay")
        moved.update(reply["replayed"])
        if not reply["more"]:
            break
    else:
        note("More are left. Run the command again.")
    return _done(output, f"Replayed {count(moved.total(), 'dead letter')}.", replayed=dict(moved))


@example("alerts test")
def test_alert(context: Context, output: Output = Format.TABLE) -> int:
    connection = connect(context)
    reply = connection.control("test_alert")
    channels = ["machines", *(route.channel for route in connection.runtime.settings.routes)]
    return _done(
        output, f"A test alert is on its way to: {', '.join(dict.fromkeys(channels))}.", channels=channels, **reply
    )


def _length(written: str | None) -> dict[str, str]:
    return {} if written is None else {"for": arguments.option("--for", duration("1s", "365d"), written)}


def _done(output: str, sentence: str, **result: Any) -> int:
    if output == "json":
        print_json(result)
    else:
        say(sentence)
    return FINE
