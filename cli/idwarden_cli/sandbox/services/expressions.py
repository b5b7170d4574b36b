"""The few DynamoDB expressions that idwarden uses. Any other is refused."""

import operator
import re
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden_cli.sandbox.request import Json

Item = dict[str, dict[str, Any]]

_COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}
_LAST = "\U0010ffff"


def holds(params: Json, item: Item) -> bool:
    _check_placeholders(params)
    options = params.get("ConditionExpression", "").split(" OR ")
    if options == [""]:
        return True
    # Every term is evaluated, so that an unknown one is refused whatever the others say.
    results = [[_term(params, term, item) for term in option.split(" AND ")] for option in options]
    return any(map(all, results))


def updated(params: Json, item: Item) -> Item:
    if match := re.fullmatch(r"SET (\S+) = (:\w+)", params["UpdateExpression"]):
        return item | {_name(params, match[1]): params["ExpressionAttributeValues"][match[2]]}
    if match := re.fullmatch(r"REMOVE (\S+)", params["UpdateExpression"]):
        return {name: value for name, value in item.items() if name != _name(params, match[1])}
    raise _unknown(params["UpdateExpression"])


def key_range(params: Json, partition: str, sort: str) -> tuple[str, str, str]:
    """The partition, and the lowest and highest sort key."""
    _check_placeholders(params)
    expression = params["KeyConditionExpression"]
    values = {name: value["S"] for name, value in params["ExpressionAttributeValues"].items()}
    match = re.fullmatch(
        r"(\S+) = (:\w+)(?: AND (?:begins_with\((\S+), (:\w+)\)|(\S+) BETWEEN (:\w+) AND (:\w+)))?", expression
    )
    if not match or _name(params, match[1]) != partition or _name(params, match[3] or match[5] or sort) != sort:
        raise _unknown(expression)
    low, high = (
        (values[match[6]], values[match[7]])
        if match[5]
        else (values.get(match[4], ""), values.get(match[4], "") + _LAST)
    )
    if low > high:
        raise AwsError(
            "ValidationException", "The BETWEEN operator requires upper bound to be at least the lower bound"
        )
    return values[match[2]], low, high


def _term(params: Json, term: str, item: Item) -> bool:
    if match := re.fullmatch(r"attribute_not_exists\((\S+)\)", term):
        return _name(params, match[1]) not in item
    if not (match := re.fullmatch(r"(\S+) (=|<|>=) (:\w+)", term)):
        raise _unknown(term)
    left, right = item.get(_name(params, match[1])), params["ExpressionAttributeValues"][match[3]]
    if left is None or left.keys() != right.keys():
        return False
    return bool(_COMPARISONS[match[2]](*(float(each["N"]) if "N" in each else each["S"] for each in (left, right))))


def _name(params: Json, written: str) -> str:
    return str(params.get("ExpressionAttributeNames", {}).get(written, written))


def _check_placeholders(params: Json) -> None:
    used = set(
        re.findall(r"[#:]\w+", " ".join(value for key, value in params.items() if key.endswith("Expression")))
    )
    if used != {*params.get("ExpressionAttributeNames", ()), *params.get("ExpressionAttributeValues", ())}:
        raise AwsError("ValidationException", "Every placeholder must be both defined and used")


def _unknown(expression: str) -> AwsError:
    return AwsError("ValidationException", f"The sandbox does not know the expression: {expression}")
