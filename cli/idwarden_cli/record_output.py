"""Records as text, JSON, JSON Lines or CSV. Each form is written as the records arrive."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence

from idwarden.model import Finding, Outcome, Record, Severity
from idwarden.model.records import record_json
from idwarden.primitives.text import clip, printable, show
from idwarden_cli.errors import DRIFT, ERROR, FINE
from idwarden_cli.terminal import say

_SETTLED = (Outcome.RESTORED, Outcome.ADOPTED, Outcome.RETIRED, Outcome.CONFIG_CHANGED)
_WRONG = (Outcome.DRIFTED, Outcome.RESTORE_FAILED, Outcome.DELETED, Outcome.PROVISIONING_FAILED, Outcome.EXEMPTED)
_COLOURS = {
    Severity.INFO: "dim",
    Severity.LOW: "cyan",
    Severity.MEDIUM: "yellow",
    Severity.HIGH: "red",
    Severity.CRITICAL: "bold red",
}
_COLUMNS = (
    "time", "outcome", "severity", "kind", "resource", "name", "account", "account_name", "region", "owner", "mode",
    "actor", "person", "via", "source_ip", "trigger", "reason", "findings", "changes", "incident_id", "id",
    "commit",
)  # fmt: skip


def needs_attention(record: Record) -> bool:
    if record.outcome in _SETTLED:
        return record.incident_state == "open"
    return record.outcome in _WRONG or any(finding.matters for finding in record.findings)


def exit_status(records: Sequence[Record]) -> int:
    if any(record.outcome is Outcome.ERROR for record in records):
        return ERROR
    return DRIFT if any(map(needs_attention, records)) else FINE


def print_records(records: Iterable[Record], output: str, *, timed: bool = True) -> int:
    """Gives the number printed."""
    number, writer = 0, csv.writer(sys.stdout, lineterminator="\n")
    if output == "csv":
        writer.writerow(_COLUMNS)
    for number, record in enumerate(records, 1):
        if output == "json":
            print("[" if number == 1 else ",", json.dumps(record_json(record), indent=2), sep="\n", end="")
        elif output == "jsonl":
            print(json.dumps(record_json(record)))
        elif output == "csv":
            writer.writerow(map(_cell, _row(record)))
        else:
            print_record(record, timed=timed)
    if output == "json":
        print("\n]" if number else "[]")
    return number


def print_record(record: Record, *, timed: bool = True) -> None:
    colour = "red" if record.outcome is Outcome.ERROR else "yellow" if needs_attention(record) else "green"
    label = f" ({record.name})" if record.name and not record.resource.endswith(record.name) else ""
    say(
        (f"{record.time}  " if timed else "", "dim"),
        (f"{record.outcome:<14} ", colour),
        record.resource,
        (label, "bold"),
    )
    if record.actor and (timed or record.findings):
        person = f" ({record.actor.person})" if record.actor.person else ""
        call = f"{record.trigger.event_name} " if record.trigger.event_name else ""
        say(f"    {call}by {record.actor.arn}{person} via {record.actor.via}")
    if record.trigger.reason:
        say(f"    reason: {record.trigger.reason}")
    if timed and record.trigger.commit:
        say(f"    commit: {record.trigger.commit}")
    for finding in record.findings:
        print_finding(finding)
    if timed and not record.findings:
        for change in record.changes[:10]:
            say(f"    {change.field}: {clip(show(change.before), 150)} -> {clip(show(change.after), 150)}")
        if len(record.changes) > 10:
            say(f"    and {len(record.changes) - 10:,} more, in --output json")
    for action in record.actions:
        say(("    did: ", "green"), action)
    if not timed:
        for audience, owners in record.details.get("audiences", {}).items():
            say(f"    audience {audience}: {', '.join(owners) or 'unclaimed'}")


def print_finding(finding: Finding, *, errors: bool = False) -> None:
    say((f"    {finding.severity}: ", _COLOURS[finding.severity]), finding.message, errors=errors)
    if finding.fix:
        say(("      fix: ", "dim"), finding.fix, errors=errors)


def _row(record: Record) -> list[str | None]:
    plain, actor = record_json(record), record.actor
    return [
        *(plain[name] for name in _COLUMNS[:11]),
        *((actor.arn, actor.person, actor.via, actor.source_ip) if actor else [None] * 4),
        record.trigger.event_name or record.trigger.type,
        record.trigger.reason,
        " | ".join(f"{finding.code}: {finding.message}" for finding in record.findings),
        " | ".join(f"{change.field}: {show(change.before)} -> {show(change.after)}" for change in record.changes),
        record.incident_id,
        record.id,
        record.trigger.commit,
    ]


def _cell(value: str | None) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some start a new cell at a semicolon."""
    pieces = clip(printable(value or ""), 30_000).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "')[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20") else piece
        for piece in pieces
    )
