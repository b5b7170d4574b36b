"""A reply with some values put back, for an update that resets whatever it is not sent."""

from copy import deepcopy
from typing import Any

from idwarden.aws.calls import Reply
from idwarden.kinds.exchange import Comparison, original_key
from idwarden.kinds.table.fields import FieldTable
from idwarden.kinds.table.types import MapOf
from idwarden.model.values import UNLISTED, Values, is_unlisted


def overlaid(reply: Reply, fields: FieldTable, comparison: Comparison[Any], values: Values) -> Reply:
    """Only what differs is touched, so what the table lacks, or keeps only in part, is sent back as it is."""
    result = deepcopy(reply)
    for each in sorted(comparison.differences, key=lambda each: bool(each.desired)):
        if is_unlisted(each.atom):
            original = comparison.originals.get(original_key(each.atom, each.desired))
            put_at(result, each.atom.removeprefix(UNLISTED).split("."), original)
        elif field := fields.get(each.field):
            path = field.api.split(".")
            if isinstance(field.type, MapOf):
                [(key, value)] = field.type.to_api([each.member]).items()
                put_at(result, [*path, key], value if each.desired else None)
            else:
                value = values[field.name]
                put_at(result, path, None if value in (None, []) else field.type.to_api(value))
    return result


def put_at(data: Reply, path: list[str], value: Any) -> None:
    """None removes it, and each block that this leaves empty."""
    key, *rest = path
    if rest:
        put_at(inner := data.get(key) or {}, rest, value)
        value = inner or None
    if value is None:
        data.pop(key, None)
    else:
        data[key] = value
