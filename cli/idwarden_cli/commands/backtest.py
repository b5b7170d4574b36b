"""`idwarden backtest`."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from idwarden.policy.parsing import parse_document
from idwarden.primitives.clock import iso
from idwarden.primitives.text import count
from idwarden_cli.backtest.actors import DEPLOYING_TOOLS, Caller, role_name, suggested_defaults
from idwarden_cli.backtest.alerts import Estimate
from idwarden_cli.backtest.calls import Calls, Totals
from idwarden_cli.backtest.history import steps
from idwarden_cli.backtest.logs import log_files, size_of
from idwarden_cli.document_output import to_yaml
from idwarden_cli.errors import ERROR, FINE, Failure
from idwarden_cli.files.config import ConfigFiles, read_config
from idwarden_cli.options import Format, Output, example
from idwarden_cli.terminal import Progress, note, print_columns, print_json, say

_LISTED_EVENTS = 20


@example("backtest AWSLogs/ --config config/")
def backtest(
    logs: Annotated[list[str], Argument(metavar="LOGS...", help="CloudTrail files or folders, gzipped or not.")],
    config: Annotated[
        list[str] | None, Option(metavar="PATH", help="Count this config's alerts. [default: the suggested one's]")
    ] = None,
    output: Output = Format.TABLE,
) -> int:
    files = read_config(config).usable() if config else None
    with closing(Calls()) as calls:
        _read(calls, logs)
        result = _result(calls, files)
    _note_unreadable(totals := calls.totals)
    readable = totals.events > totals.unreadable_events or not totals.unreadable
    if output == "json":
        print_json(result)
    elif readable:
        _print(result, "This config" if files else "The suggested config")
    return FINE if readable else ERROR


def _read(calls: Calls, logs: list[str]) -> None:
    total, done = sum(map(size_of, log_files(logs))), 0
    if next(log_files(logs), None) is None:
        raise Failure(f"There are no files in {', '.join(logs)}.")
    with Progress("Reading", of_bytes=True) as progress:

        def on_bytes(size: int) -> None:
            nonlocal done
            progress.update(done := done + size, total)

        for path in log_files(logs):
            calls.add_file(path, on_bytes)


def _result(calls: Calls, files: ConfigFiles | None) -> dict[str, Any]:
    callers: dict[str, Caller] = {}
    first = last = None
    with Progress("Calls") as progress:
        for done, call in enumerate(steps(calls)):
            role, last = role_name(call[0].change.actor), call[0].change.time
            callers.setdefault(role, Caller(role)).count(call)
            first = first or last
            if done % 1000 == 0:
                progress.update(done)
    suggested, reasons = suggested_defaults([*callers.values()]), Counter[str]()
    estimate = Estimate(
        calls,
        files.policies if files else tuple(filter(None, parse_document(suggested)[:1])),
        {id: tuple(each for each, _ in pairs) for id, pairs in files.by_resource().items()} if files else {},
    )
    for call in steps(calls):
        for reason in filter(None, map(estimate.reason, call)):
            reasons[reason] += 1
            callers[role_name(call[0].change.actor)].alerts += 1
    return {
        "files": calls.totals.files,
        "events": calls.totals.events,
        "first": first and iso(first),
        "last": last and iso(last),
        "actors": [each.as_json() for each in sorted(callers.values(), key=lambda each: (-each.calls, each.role))],
        "alerts": reasons.total(),
        "alerts_by_reason": dict(reasons.most_common()),
        "unreadable": [*map(asdict, calls.totals.unreadable)],
        "unreadable_events": calls.totals.unreadable_events,
        "suggested": suggested,
    }


def _note_unreadable(totals: Totals) -> None:
    events = [each for each in totals.unreadable if not each.whole_file][:_LISTED_EVENTS]
    for each in (*(each for each in totals.unreadable if each.whole_file), *events):
        where = f"{each.file}:{each.line}" if each.line else each.file
        note(f"{where}: {each.reason} The {'file' if each.whole_file else 'event'} is skipped.")
    if more := totals.unreadable_events - len(events):
        note(f"{count(more, 'more event')} could not be read. See --output json.")


def _print(result: dict[str, Any], config: str) -> None:
    actors, read = result["actors"], f"{count(result['events'], 'event')} in {count(result['files'], 'file')}"
    if not actors:
        say(f"Read {read}. None is a change to identity config.")
        return
    calls = count(sum(each["calls"] for each in actors), "call")
    say(f"Read {read}: {calls} changed identity config, from {result['first']} to {result['last']}.")
    say()
    rows = (
        [
            each["role"],
            f"{each['calls']:,}",
            f"{each['alerts']:,}",
            ", ".join(each["tools"]),
            ", ".join(each["kinds"]),
        ]
        for each in actors
    )
    print_columns(["caller", "calls", "alerts", "tools", "kinds"], rows)
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in result["alerts_by_reason"].items())
    say()
    say(f"{config} would have raised about {count(result['alerts'], 'alert')}{f' ({reasons})' * bool(reasons)}.")
    say()
    say("# A suggestion to review. Callers name their own tool, so trust only roles that you know to be pipelines.")
    for each in actors:
        if each["not_suggested_because"] and each["tools"].keys() & DEPLOYING_TOOLS:
            say(f"# Left out: {each['role']}, because {each['not_suggested_because']}.")
    print(to_yaml([result["suggested"]]), end="")
