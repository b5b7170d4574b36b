"""What a difference in a table's field means, in the table's own words."""

from typing import Any

from idwarden.kinds.exchange import Comparison, Effect
from idwarden.kinds.table.fields import Field, FieldTable
from idwarden.model import Finding, Severity
from idwarden.model.values import Difference, missing_and_extra
from idwarden.primitives.text import clip, count, series, show


def effect(fields: FieldTable, difference: Difference) -> Effect:
    if (field := fields.get(difference.field)) is None:
        return Effect.OTHER
    widens = (difference.live or field.when_emptied) if difference.member else field.severity is not Severity.LOW
    return Effect.WIDENING if widens else Effect.OTHER


def finding_for(field: Field, found: list[Difference], comparison: Comparison[Any]) -> Finding:
    desired, live = comparison.target[field.name], comparison.live.values.get(field.name)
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
