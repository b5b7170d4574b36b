"""What a role did in its suspect periods, from the audit trail. `distrust` and `accept` show it before they ask."""

from collections.abc import Sequence

from idwarden.alerts import wording
from idwarden.engine.authorship import hindsight
from idwarden.model import Record
from idwarden.primitives.text import count
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden_cli.terminal import note

_LISTED, _CHANGES = 50, 5


def calls_of(runtime: Runtime, name: str, since: float, is_suspect: hindsight.IsSuspect) -> list[Record]:
    by_resource: dict[str, list[Record]] = {}
    for record in runtime.audit.search(Query(actor=name, since=since)):
        by_resource.setdefault(record.resource, []).append(record)
    calls = [call for records in by_resource.values() for call in hindsight.suspect_calls(records, is_suspect)]
    return sorted(calls, key=lambda record: (record.trigger.event_time, record.id))


def print_calls(calls: Sequence[Record]) -> None:
    for call in calls[:_LISTED]:
        note(f"  {call.trigger.event_time}  {call.trigger.event_name}  {call.resource}")
        for change in call.changes[:_CHANGES]:
            note(f"      {wording.change_line(call, change)}")
        if more := call.changes[_CHANGES:]:
            note(f"      and {count(len(more), 'more field')}")
    if len(calls) > _LISTED:
        note(f"  and {len(calls) - _LISTED:,} more. `idwarden audit --actor` lists them all.")
