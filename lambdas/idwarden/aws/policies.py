"""IAM policies, as events, replies and documents write them: as text, percent-encoded, or already parsed."""

import json
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from idwarden.primitives.frozen import frozen
from idwarden.primitives.redaction import redacted

UNREADABLE = "unreadable"  # the one key of a canonical policy that could not be parsed
_LISTS = ("Action", "NotAction", "Resource", "NotResource")


@frozen
class Condition:
    operator: str
    key: str
    values: list[str]


@frozen
class Statement:
    """Tolerant: an element of the wrong type reads as absent."""

    elements: dict[str, Any]

    @property
    def effect(self) -> str:
        return str(self.elements.get("Effect", ""))

    @property
    def conditions(self) -> list[Condition]:
        return [
            Condition(operator, key, _texts(values))
            for operator, tests in _mapping(self.elements.get("Condition")).items()
            for key, values in _mapping(tests).items()
        ]

    def texts(self, element: str) -> list[str]:
        return _texts(self.elements.get(element))

    def principals(self, type: str | None = None) -> list[str]:
        """Of one type, such as `Federated`, or of all. A bare `*` has no type."""
        given = self.elements.get("Principal")
        named = given if isinstance(given, dict) else {None: given}
        return [each for key, value in named.items() if type in (None, key) for each in _texts(value)]

    def names_action(self, action: str) -> bool:
        return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in self.texts("Action"))

    def covers_action(self, action: str) -> bool:
        """By `Action`, or by a `NotAction` that leaves it in."""
        excepted = [pattern.lower() for pattern in self.texts("NotAction")]
        left_in = bool(excepted) and not any(fnmatchcase(action.lower(), pattern) for pattern in excepted)
        return left_in or self.names_action(action)


def statements_of(policy: Any) -> list[Statement]:
    """Empty for what is not a policy."""
    try:
        given = _mapping(parsed(policy)).get("Statement")
    except ValueError:
        return []
    return [Statement(each) for each in _list(given) if isinstance(each, dict)]


def parsed(policy: Any) -> Any:
    """Raises `ValueError` for text that is not JSON."""
    if not isinstance(policy, str):
        return policy
    try:
        return json.loads(policy if policy.lstrip().startswith("{") else unquote(policy), parse_float=str)
    except RecursionError:
        raise ValueError("it is nested too deeply.") from None


def policy_from(given: Any) -> dict[str, Any] | None:
    """The canonical form of what AWS gave, so that any difference in meaning shows."""
    if not given:
        return None
    try:
        return canonical_policy(redacted(parsed(given)))
    except (ValueError, RecursionError):
        return {UNREADABLE: redacted(str(given))[:2000]}


def canonical_policy(policy: Any) -> dict[str, Any]:
    """One spelling for one meaning, which is itself a valid policy: order and lists of one do not count."""
    if not isinstance(policy, dict):
        raise ValueError("a policy is a mapping with a Statement.")
    given = policy.get("Statement", [])
    statements = {json.dumps(_canonical_statement(each), sort_keys=True) for each in _list(given)}
    return {
        **{key: policy[key] for key in ("Version", "Id") if policy.get(key)},
        "Statement": [*map(json.loads, sorted(statements))],
    }


def _canonical_statement(statement: Any) -> dict[str, Any]:
    if not isinstance(statement, dict):
        raise ValueError("a statement is a mapping.")
    result = {
        key: _canonical_texts(value) if key in _LISTS else value
        for key, value in statement.items()
        if value not in ("", {})
    }
    if "Condition" in result:
        operators = result["Condition"]
        if not isinstance(operators, dict) or not all(isinstance(tests, dict) for tests in operators.values()):
            raise ValueError("a Condition maps operators to keys and values.")
        result["Condition"] = {
            name: {key: _canonical_texts(value) for key, value in tests.items()}
            for name, tests in operators.items()
        }
    return result


def _canonical_texts(value: Any) -> str | list[str]:
    items = _list(value)
    if not all(isinstance(item, str | int | float) for item in items):
        raise ValueError("a policy's values are texts, or lists of texts.")
    texts = sorted({str(item).lower() if isinstance(item, bool) else str(item) for item in items})
    return texts[0] if len(texts) == 1 else texts


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: Any) -> list[str]:
    return [str(each) for each in _list(value) if isinstance(each, str | int)]
