"""The built-in rules for permission sets."""

from collections.abc import Iterator
from typing import Any

from idwarden.aws.policies import statements_of
from idwarden.config.documents import Body
from idwarden.config.shapes import duration
from idwarden.kinds.permission_set.fields import INLINE, MANAGED
from idwarden.kinds.protocol import BuiltinRule
from idwarden.model import Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.durations import parse_duration


def is_administrator_policy(arn: str) -> bool:
    return arn.endswith(":iam::aws:policy/AdministratorAccess")


def grants_everything(policy: dict[str, Any] | None) -> bool:
    return any(
        each.effect == "Allow" and {"*", "*:*"}.intersection(each.texts("Action")) and "*" in each.texts("Resource")
        for each in statements_of(policy)
    )


def gives_administrator(values: Values) -> bool:
    return any(map(is_administrator_policy, values.get(MANAGED, ()))) or grants_everything(values.get(INLINE))


def _administrator(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    fix = "Grant less, or name this set in the rule's match.except_names."
    if attached := [arn for arn in values.get(MANAGED, ()) if is_administrator_policy(arn)]:
        yield Finding(
            "administrator_access",
            Severity.HIGH,
            "AdministratorAccess is attached.",
            MANAGED,
            live=attached,
            fix=fix,
        )
    if grants_everything(values.get(INLINE)):
        yield Finding(
            "administrator_access",
            Severity.HIGH,
            "The inline policy allows every action on every resource.",
            INLINE,
            fix=fix,
        )


def _session(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    length = values.get("session_duration")
    if length and "session" in rule and parse_duration(length) > parse_duration(rule["session"]):
        message = f"session_duration is {length}, and the longest allowed is {rule['session']}."
        yield Finding(
            "session_lifetime", Severity.MEDIUM, message, "session_duration", rule["session"], length, "Shorten it."
        )


RULES = (
    BuiltinRule(
        "session_lifetime", "A session lasts longer than allowed.", _session, {"session": duration("1h", "12h")}
    ),
    BuiltinRule("administrator_access", "A set has AdministratorAccess, or allows `*` on `*`.", _administrator),
)
