"""A small IAM evaluator. It refuses whatever it does not know, so that nothing passes by being ignored."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from idwarden_cli.sandbox.request import Json

_ELEMENTS = {"Sid", "Effect", "Action", "Resource", "Principal", "Condition"}


class UnknownPolicyElement(Exception):
    pass


def allows(policies: Iterable[Json], action: str, resource: str, context: dict[str, str]) -> bool:
    """`context` holds the condition keys, and for a resource's policy `principal`: an ARN or a service."""
    effects = {
        statement["Effect"]
        for policy in policies
        for statement in _each(policy["Statement"])
        if _applies(statement, action, resource, context)
    }
    return effects == {"Allow"}


def denies(policies: Iterable[Json], action: str, resource: str, context: dict[str, str]) -> bool:
    statements = (statement for policy in policies for statement in _each(policy["Statement"]))
    return any(each["Effect"] == "Deny" and _applies(each, action, resource, context) for each in statements)


def refuse_unknown(policy: Json) -> None:
    """Before it is stored, so that no later call fails for it."""
    for statement in _each(policy["Statement"]):
        denies([{"Statement": statement}], "", "", {})
        for operator in statement.get("Condition", {}):
            _holds(operator, None, [])


def _applies(statement: Json, action: str, resource: str, context: dict[str, str]) -> bool:
    if unknown := statement.keys() - _ELEMENTS:
        raise UnknownPolicyElement(", ".join(sorted(unknown)))
    return (
        any(_like(action.lower(), pattern.lower()) for pattern in _each(statement["Action"]))
        and any(_like(resource, pattern) for pattern in _each(statement.get("Resource", "*")))
        and _names(statement.get("Principal", "*"), context.get("principal", ""))
        and all(
            _holds(
                operator,
                context.get(key),
                [str(each).lower() if isinstance(each, bool) else each for each in _each(values)],
            )
            for operator, tests in statement.get("Condition", {}).items()
            for key, values in tests.items()
        )
    )


def _names(principal: Any, caller: str) -> bool:
    named = ["*"] if principal == "*" else [each for values in principal.values() for each in _each(values)]
    root = re.sub(r"^(arn:aws:iam::\d+:).*", r"\1root", caller)
    return not {"*", caller, root}.isdisjoint(named)


def _holds(operator: str, actual: str | None, wanted: list[str]) -> bool:
    if operator == "Null":
        return str(actual is None).lower() in wanted
    plain, is_negated = operator.removesuffix("IfExists").replace("Not", ""), "Not" in operator
    if plain not in ("StringEquals", "Bool", "StringLike", "ArnEquals", "ArnLike"):
        raise UnknownPolicyElement(operator)
    if actual is None:
        return is_negated or operator.endswith("IfExists")
    found = actual in wanted if plain in ("StringEquals", "Bool") else any(_like(actual, each) for each in wanted)
    return found != is_negated


def _like(text: str, pattern: str) -> bool:
    return text == pattern or _compiled(pattern).fullmatch(text) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
