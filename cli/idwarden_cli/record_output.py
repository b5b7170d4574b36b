"""Records as text, JSON, JSON Lines or CSV. Each form is written as the records arrive."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from idwarden.alerts import wording
from idwarden.model import FieldChange, Finding, Outcome, Record, Severity
from idwarden.model.access import by_name
from idwarden.model.records import UNDO, record_json
from idwarden.notices.rules import Why
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.runtime.short_ids import ShortIds, known_resources, with_short_id
from idwarden_cli.errors import DRIFT, ERROR, FINE
from idwarden_cli.outside_pipeline import STANDING_TODAY
from idwarden_cli.terminal import print_csv, print_json_list, say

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
    "commit", "standing", "affected_accounts", "changes_of", "written", "run_url", "why",
)  # fmt: skip
_MOST_CHANGES = 10
_SENTENCES = {why.code: why.sentence for why in Why}


def needs_attention(record: Record) -> bool:
    if record.outcome in _SETTLED:
        return record.incident_state == "open"
    return record.outcome in _WRONG or any(finding.matters for finding in record.findings)


def exit_status(records: Sequence[Record]) -> int:
    if any(record.outcome is Outcome.ERROR for record in records):
        return ERROR
    return DRIFT if any(map(needs_attention, records)) else FINE


def print_records(
    records: Iterable[Record], output: str, *, timed: bool = True, runtime: Runtime | None = None
) -> int:
    """Gives the number printed. With `runtime`, suggested commands get short IDs."""
    if output == "csv":
        return print_csv(_COLUMNS, map(_row, records))
    if output == "json":
        return print_json_list(json.dumps(record_json(record), indent=2) for record in records)
    number, shorten = 0, shortening(runtime)
    for record in records:
        if output == "jsonl":
            print(json.dumps(record_json(record)))
        else:
            print_record(shorten(record), timed=timed)
        number += 1
    return number


def shortening(runtime: Runtime | None) -> Callable[[Record], Record]:
    """Lists the resources once, and only if a fix names one."""
    ids = cache(lambda: ShortIds(dict(known_resources(runtime)) if runtime else {}))

    def shorten(record: Record) -> Record:
        named = any(each.commands or record.resource in (each.fix or "") for each in record.findings)
        return with_short_id(record, ids().of(record)) if named else record

    return shorten


def print_record(record: Record, *, timed: bool = True, explained: bool = False) -> None:
    colour = "red" if record.outcome is Outcome.ERROR else "yellow" if needs_attention(record) else "green"
    label = f" ({record.name})" if record.name and not record.resource.endswith(record.name) else ""
    say(
        (f"{record.time}  " if timed else "", "dim"),
        (f"{record.outcome:<14} ", colour),
        record.resource,
        (label, "bold"),
        f" in {wording.where(record)}" * any(each != record.account for each in record.affected_accounts or ()),
    )
    # In a status, the latest caller may have had no part in what is wrong.
    named = record.actor if timed or (record.findings and not any(each.actor for each in record.findings)) else None
    if record.actor and named:
        person = f" ({record.actor.person})" if record.actor.person else ""
        call = f"{record.trigger.event_name} " if record.trigger.event_name else ""
        say(f"    {call}by {record.actor.arn}{person} via {record.actor.via}{_standing(record)}")
        if record.actor.run_url:
            say(f"    run: {record.actor.run_url}")
    if record.trigger.reason:
        say(f"    reason: {record.trigger.reason}")
    if timed and record.trigger.commit:
        say(f"    commit: {record.trigger.commit}")
    if timed:
        _print_changes(
            record, record.changes, "desired config: " if record.changes_of == "desired" else "changed: "
        )
    for finding in wording.ordered_findings(record):
        print_finding(finding, author=wording.other_author(replace(record, actor=named), finding))
    for offer in dict.fromkeys(each for finding in wording.ordered_findings(record) for each in finding.commands):
        say((f"    {offer.purpose}: ", "dim"), offer.command)
    if plan := record.details.get(UNDO):
        say(("    undo by: ", "dim"), plan["by"], f", because: {plan['reason']}" if plan["reason"] else "")
    for action in record.actions:
        say(("    did: ", "green"), by_name(action, record.names))
    _print_changes(record, record.written, "idwarden wrote: ")
    if "ended_by_waivers" in record.details:
        say(f"    {wording.what_was_done(record)}")
    if explained and record.why:
        say((f"    {'alerted' if record.alert else 'no alert'}: ", "dim"), _SENTENCES.get(record.why, record.why))
    if not timed:
        for audience, owners in record.details.get("audiences", {}).items():
            say(f"    audience {audience}: {', '.join(owners) or 'unclaimed'}")


def _standing(record: Record) -> str:
    if today := record.details.get(STANDING_TODAY):
        return f" [{today}, judged by today's config]"
    return f" [{record.actor.standing}]" if record.actor and record.actor.standing else ""


def _print_changes(record: Record, changes: Sequence[FieldChange], label: str) -> None:
    for change in changes[:_MOST_CHANGES]:
        say((f"    {label}", "dim"), wording.change_line(record, change))
    if len(changes) > _MOST_CHANGES:
        say(f"    and {len(changes) - _MOST_CHANGES:,} more, in --output json")


def print_finding(finding: Finding, *, author: str | None = None, errors: bool = False) -> None:
    say((f"    {finding.severity}: ", _COLOURS[finding.severity]), finding.message, errors=errors)
    if author:
        say(("      by: ", "dim"), author, errors=errors)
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
        " | ".join(wording.change_line(record, change, 30_000) for change in record.changes),
        record.incident_id,
        record.id,
        record.trigger.commit,
        _standing(record).strip(" []"),
        " ".join(record.affected_accounts or ()),
        record.changes_of if record.changes else None,
        " | ".join(wording.change_line(record, change, 30_000) for change in record.written),
        wording.run_link(record),
        record.why,
    ]
