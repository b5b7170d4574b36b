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
    """A map that is sent counts only beside a field that was reset. Alone, it lost its entries on purpose."""
    if not any(change.field in omitted for change in changes):
        return []
    lost = []
    for change in changes:
        field = fields.get(change.field)
        if not (field and field.protects and (field.name in omitted or isinstance(field.type, MapOf))):
            continue
        found = [
            each
            for each in differences({field.name: change.before}, {field.name: change.after})
            if _weakens(field, each)
        ]
        lost += [finding_for(field, found, change.before, change.after)] if found else []
    return lost


def _weakens(field: Field, reset: Difference) -> bool:
    if isinstance(field.type, Duration):
        return parse_duration(reset.live) > parse_duration(reset.desired)
    if reset.member and field.default:
        return bool(reset.live)  # the default has members that had been taken out
    return bool(reset.desired) if reset.member else reset.live == field.default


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
