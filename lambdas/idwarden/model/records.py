"""Records as users see them: the versioned JSON of alerts and of the CLI."""

import json
import os
from itertools import count
from typing import Any

from idwarden.model import SCHEMA, Actor, FieldChange, Finding, Record
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip

# In the details of a call that carried out an `undo`: its order, and the IDs of the events that it takes back.
UNDO, UNDOES = "undo", "undoes"

_serial = count()


def new_id(now: float) -> str:
    """Sorts by time and, within a microsecond, in the order in which one process made them."""
    return f"{round(now * 1e6):014x}{next(_serial) % 0x10000:04x}{os.urandom(4).hex()}"


def time_of(record: Record) -> float:
    """To the microsecond, where `record.time` has whole seconds."""
    return int(record.id[:14], 16) / 1e6


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "code": finding.code,
        "field": finding.field,
        "desired": finding.desired,
        "live": finding.live,
        "severity": str(finding.severity),
        "message": finding.message,
        "fix": finding.fix,
        "commands": [dict(vars(each)) for each in finding.commands],
        "actor": finding.actor and actor_json(finding.actor),
        "new": finding.new,
        **finding.details,
    }


def actor_json(actor: Actor) -> dict[str, Any]:
    published = {name: value for name, value in vars(actor).items() if name not in ("time", "session_start")}
    return published | {"standing": actor.standing or "unknown"}


def record_json(record: Record) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "id": record.id,
        "time": record.time,
        "kind": record.kind,
        "resource": record.resource,
        "name": record.name,
        "arn": record.arn,
        "account": record.account,
        "account_name": record.account_name,
        "region": record.region,
        "affected_accounts": list(record.affected_accounts or ()),
        "owner": record.owner,
        "mode": str(record.mode),
        "outcome": str(record.outcome),
        "severity": str(record.severity),
        "incident_id": record.incident_id,
        "incident_state": record.incident_state,
        "incident_opened": record.incident_opened,
        "trigger": vars(record.trigger) | {"type": str(record.trigger.type)},
        "actor": record.actor and actor_json(record.actor),
        "findings": [finding_json(finding) for finding in record.findings],
        "changes": [dict(vars(change)) for change in record.changes],
        "changes_of": record.changes_of,
        "actions": list(record.actions),
        "written": [dict(vars(change)) for change in record.written],
        "names": record.names,
        "would_restore": record.would_restore,
        "alert": record.alert,
        "why": record.why,
        "details": record.details,
    }


def shortened(record: Record, limit: int) -> Record:
    """The record, with its longest values cut until its JSON has at most `limit` bytes."""
    shorter = record
    for items, letters in ((200, 4000), (40, 1000), (10, 300), (3, 100), (1, 60)):
        if len(json.dumps(record_json(shorter))) <= limit:
            break
        shorter = _cut_record(record, items, letters)
    return shorter


def _cut_record(record: Record, items: int, letters: int) -> Record:
    def cut(value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return clip(value, letters)
        if isinstance(value, list | dict) and depth > 3:
            return "..."
        if isinstance(value, list):
            return [cut(each, depth + 1) for each in value[:items]]
        if isinstance(value, dict):
            return {key: cut(each, depth + 1) for key, each in list(value.items())[: max(items, 8)]}
        return value

    def cut_changes(changes: tuple[FieldChange, ...]) -> tuple[FieldChange, ...]:
        return tuple(replace(each, before=cut(each.before), after=cut(each.after)) for each in changes[:items])

    gravest = sorted(record.findings, key=lambda finding: (not finding.new, -finding.severity.rank))[:items]
    return replace(
        record,
        findings=tuple(
            replace(
                each,
                message=cut(each.message),
                fix=cut(each.fix),
                desired=cut(each.desired),
                live=cut(each.live),
                details=cut(each.details),
            )
            for each in gravest
        ),
        changes=cut_changes(record.changes),
        written=cut_changes(record.written),
        names=cut(record.names),
        actions=tuple(cut(list(record.actions))),
        details={**cut(record.details), "shortened": True},
    )
