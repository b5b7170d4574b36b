"""The built-in rules for permission sets."""

from collections.abc import Collection, Iterable, Iterator

from idwarden.aws.administration import allows_administration, is_administrator_policy, what_it_allows
from idwarden.config.documents import Body
from idwarden.config.shapes import duration
from idwarden.kinds.permission_set.fields import ADMINISTRATIVE, CUSTOMER, INLINE, MANAGED
from idwarden.kinds.protocol import BuiltinRule
from idwarden.model import Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.text import series


def gives_administrator(values: Values, administrative: Iterable[str] = (), accounts: Collection[str] = ()) -> bool:
    """`administrative` has the customer managed policies that do, as `account/path/name`.

    With `accounts`, only theirs count.
    """
    return (
        any(map(is_administrator_policy, values.get(MANAGED, ())))
        or allows_administration(values.get(INLINE))
        or any(
            each[12:] in values.get(CUSTOMER, ()) and (not accounts or each[:12] in accounts)
            for each in administrative
        )
    )


def _administrator(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    fix = "Grant less, or name this set in the rule's match.except_names."
    if attached := [arn for arn in values.get(MANAGED, ()) if is_administrator_policy(arn)]:
        yield Finding(
            "administrator_access",
            Severity.HIGH,
            f"{' and '.join(arn.rpartition('/')[2] for arn in attached)} {'is' if len(attached) == 1 else 'are'} "
            f"attached.",
            MANAGED,
            live=attached,
            fix=fix,
        )
    if allows_administration(values.get(INLINE)):
        yield Finding(
            "administrator_access",
            Severity.HIGH,
            f"The inline policy allows {what_it_allows(values[INLINE])}.",
            INLINE,
            fix=fix,
        )
    if found := [each for each in values.get(ADMINISTRATIVE, ()) if each[12:] in values.get(CUSTOMER, ())]:
        references, accounts = sorted({each[12:] for each in found}), sorted({each[:12] for each in found})
        message = (
            f"The customer managed policy {series(references)} gives administrator access in {series(accounts)}."
        )
        yield Finding("administrator_access", Severity.HIGH, message, CUSTOMER, live=references, fix=fix)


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
    BuiltinRule(
        "administrator_access",
        "A set gives administrator access, or the means to take it through IAM.",
        _administrator,
    ),
)
