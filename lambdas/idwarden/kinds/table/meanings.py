"""What a difference in a table's field means, in the table's own words."""

from collections.abc import Collection, Sequence
from typing import Any

from idwarden.kinds.exchange import Effect
from idwarden.kinds.table.fields import Field, FieldTable
from idwarden.kinds.table.types import Duration, MapOf
from idwarden.model import FieldChange, Finding, Severity
from idwarden.model.values import Difference, differences, missing_and_extra
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.text import clip, count, series, show


def effect(fields: FieldTable, difference: Difference) -> Effect:
    if (field := fields.get(difference.field)) is None:
        return Effect.OTHER
    widens = (difference.live or field.when_emptied) if difference.member else field.severity is not Severity.LOW
    return Effect.WIDENING if widens else Effect.OTHER


def lost_protections(fields: FieldTable, omitted: Collection[str], changes: Sequence[FieldChange]) -> list[Finding]:
    """Of the fields that were left out. If there is one, the keys that a map was sent without are lost too."""
    protections = [
        (fields[each.field], each) for each in changes if each.field in fields and fields[each.field].protects
    ]
    lost = [found for field, change in protections if field.name in omitted for found in _lost(field, change)]
    for field, change in protections if lost else ():
        if isinstance(field.type, MapOf) and field.name not in omitted:
            replaced = field.type.to_spec(change.after).keys()
            gone = [member for member in change.before if replaced.isdisjoint(field.type.to_spec([member]))]
            lost += _lost(field, FieldChange(field.name, [*gone, *change.after], change.after))
    return lost


def _lost(field: Field, change: FieldChange) -> list[Finding]:
    moved = differences({field.name: change.before}, {field.name: change.after})
    found = [each for each in moved if _weakens(field, bool(each.member), each.desired, each.live)]
    return [finding_for(field, found, change.before, change.after)] if found else []


def _weakens(field: Field, is_member: bool, before: Any, after: Any) -> bool:
    if isinstance(field.type, Duration):
        return bool(before and after) and parse_duration(after) > parse_duration(before)
    if is_member and field.default:
        return bool(after)  # the default has members that had been taken out
    return bool(before if is_member else after == field.default)


def finding_for(field: Field, found: list[Difference], desired: Any, live: Any) -> Finding:
    if isinstance(desired, list):
        message, live = _about_members(field, found, emptied=not live), live or []
    else:
        meaning = (
            field.when.get(live, field.when_changed) if isinstance(live, str | bool | None) else field.when_changed
        )
        message = f"{field.noun[0].upper()}{field.noun[1:]} is now {_state(live)}, not {_state(desired)}. {meaning}"
    shown = (field.type.to_spec(desired), field.type.to_spec(live))
    atoms = tuple(difference.atom for difference in found)
    return Finding("value_changed", field.severity, message.strip(), field.name, *shown, atoms=atoms)


def _state(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else clip(show(value), 1100)


def _about_members(field: Field, found: list[Difference], emptied: bool) -> str:
    missing, extra = ([*map(field.type.spell, members)] for members in missing_and_extra(found))
    sentences = []
    if extra:
        meanings = dict.fromkeys([field.when_added, *(field.when.get(member, "") for member in extra)])
        sentences += [f"Added {count(len(extra), field.noun)}: {series(extra)}.", *meanings]
    if missing:
        verb, meaning = ("Cleared", field.when_emptied) if emptied else ("Removed", "")
        sentences += [
            f"{verb} {count(len(missing), field.noun)}: {series(missing)}.",
            meaning or field.when_removed,
        ]
    return " ".join(filter(None, sentences))
