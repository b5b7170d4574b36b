"""What a policy means, so that two can be compared however their statements are grouped, ordered or named."""

import json
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from idwarden.aws.policies import Statement, statements_of
from idwarden.primitives.frozen import frozen

_TAKEN_APART = ("Sid", "Effect", "Action", "Resource", "Principal")


@frozen
class Right:
    effect: str
    action: str
    target: str  # a resource, or in a trust policy a principal
    terms: str  # the rest of the statement, such as its Condition or NotAction

    def includes(self, other: "Right") -> bool:
        return (
            (self.effect, self.terms) == (other.effect, other.terms)
            and _includes(self.action.lower(), other.action.lower())
            and _includes(self.target, other.target)
        )

    def __str__(self) -> str:
        return " ".join(filter(None, (self.effect, self.action, self.target, self.terms)))


def rights_in(policy: dict[str, Any]) -> set[Right]:
    return {right for statement in statements_of(policy) for right in _rights(statement)}


def beyond(these: set[Right], those: set[Right]) -> list[Right]:
    """Those of `these` that nothing in `those` includes."""
    return sorted((right for right in these - those if not any(each.includes(right) for each in those)), key=str)


def _rights(statement: Statement) -> Iterator[Right]:
    rest = {key: _ordered(value) for key, value in statement.elements.items() if key not in _TAKEN_APART and value}
    terms = json.dumps(rest, sort_keys=True) if rest else ""
    targets = [*statement.texts("Resource"), *statement.principals()]
    for action, target in product(statement.texts("Action") or [""], targets or [""]):
        yield Right(statement.effect, action, target, terms)


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _ordered(each) for key, each in value.items()}
    return sorted({str(each) for each in (value if isinstance(value, list) else [value])})


def _includes(pattern: str, text: str) -> bool:
    # `text` is a pattern too, so `?` stays literal: it must not stand in for a `*`.
    first, *rest = re.split(r"\*+", pattern)
    if not rest:
        return pattern == text
    if not text.startswith(first):
        return False
    text = text.removeprefix(first)
    for part in rest[:-1]:
        _, found, text = text.partition(part)
        if not found:
            return False
    return text.endswith(rest[-1])
