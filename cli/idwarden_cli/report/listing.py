"""The records as the page's script lists them: only text, and no more of it than a page can hold."""

from typing import Any

from idwarden.model import Outcome, Record
from idwarden.primitives.text import clip, printable, show

_MOST_ITEMS, _LONGEST = 30, 2000


def rows(records: list[Record]) -> list[dict[str, Any]]:
    """An uneventful daily record is left to the coverage section."""
    return [
        _row(each)
        for each in records
        if not (each.trigger.event_name == "daily" and each.outcome is Outcome.IN_SYNC)
    ]


def label(record: Record) -> str:
    return record.name or record.resource.split("/", 3)[-1]


def _row(record: Record) -> dict[str, Any]:
    actor, trigger = record.actor, record.trigger
    facts = {
        "Resource": record.resource,
        "Kind": record.kind,
        "Owner": record.owner,
        "Trigger": trigger.event_name or trigger.type,
        "Actor": actor and " ".join(filter(None, (actor.arn, "via", actor.via, actor.source_ip))),
        "Reason": trigger.reason,
        "Commit": trigger.commit,
        "idwarden did": "; ".join(record.actions),
        "Incident": record.incident_id and f"{record.incident_id} ({record.incident_state})",
        "Record": record.id,
        "Shortened": max(len(record.findings), len(record.changes)) > _MOST_ITEMS
        and "idwarden audit has the rest.",
    }
    findings = record.findings[:_MOST_ITEMS]
    drift = [
        [_text(each.field), _text(each.desired), _text(each.live)]
        for each in findings
        if each.field and each.desired is not None
    ]
    changes = [[_text(each.field), _text(each.before), _text(each.after)] for each in record.changes[:_MOST_ITEMS]]
    return {
        "time": record.time,
        "outcome": record.outcome,
        "severity": record.severity,
        "name": _text(label(record)),
        "account": _text(record.account_name or record.account),
        "who": _text(actor.person or actor.arn.rpartition(":")[2].removeprefix("assumed-role/")) if actor else "",
        "findings": [[each.code, _text(each.message), _text(each.fix or "")] for each in findings],
        "drift": drift,
        "changes": [each for each in changes if each not in drift],
        "facts": {name: _text(value) for name, value in facts.items() if value},
    }


def _text(value: Any) -> str:
    return clip(printable(show(value)), _LONGEST)
