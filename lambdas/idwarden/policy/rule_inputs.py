"""What a custom rule can see of each kind, and so which kinds it applies to."""

from functools import cache

from idwarden.config.documents import Body
from idwarden.config.shapes import DURATION_PATTERN
from idwarden.kinds import KINDS
from idwarden.model.values import EXISTS
from idwarden.policy.expressions import Schema, top_level_fields


@cache
def schemas_of(name: str) -> list[Schema]:
    """A kind's specs, each duration again in seconds, and what identifies a resource."""
    kind, schemas = KINDS[name], []
    for document in kind.documents.types:
        spec = document.shape.schema["properties"]["spec"]["properties"]
        seconds = [f"{field}_seconds" for field, each in spec.items() if each.get("pattern") == DURATION_PATTERN]
        others = (*seconds, EXISTS, *kind.derived, *kind.documents.identifying)
        schemas.append({"properties": spec | {field: {} for field in others}})
    return schemas


def matched_kinds(rule: Body) -> tuple[str, ...]:
    return tuple(rule.get("match", {}).get("kinds", KINDS))


def kinds_of(rule: Body) -> list[str]:
    """Of the kinds that it matches, those that have all of its fields. Where none has, those that have any."""
    return _kinds_with_fields(rule["violated_when"], matched_kinds(rule))


@cache
def _kinds_with_fields(expression: str, kinds: tuple[str, ...]) -> list[str]:
    named = top_level_fields(expression)
    has = {
        kind: {field for each in schemas_of(kind) for field in named if field in each["properties"]}
        for kind in kinds
    }
    known = set().union(*has.values())
    if named and not known:
        return []
    return [kind for kind in kinds if has[kind] == known] or [kind for kind in kinds if has[kind]]
