"""Which AWS principals a statement of a trust policy lets in. Conditions that cannot be judged count as met."""

import json
import re
from collections.abc import Iterable
from itertools import islice, product
from typing import NamedTuple

from idwarden.aws.issuers import claim_tests, issuer_of, shared_issuer, tenants
from idwarden.aws.policies import Statement
from idwarden.model.actors import principal_of

ANYONE = "*"
_ASSUMING = ("sts:AssumeRole", "sts:AssumeRoleWithSAML", "sts:AssumeRoleWithWebIdentity")
SIGN_IN_SERVICES = frozenset({"rolesanywhere.amazonaws.com", "account-access.amazonaws.com"})
_ARN = "aws:principalarn"
# The keys that can name an account or an organization, each with how a value starts that does.
_PINS = {
    **dict.fromkeys((_ARN, "aws:sourcearn"), r"arn:[^:]*:[^:]*:[^:]*:([0-9]{12}):"),
    **dict.fromkeys(("aws:principalaccount", "aws:sourceaccount"), r"([0-9]{12})\Z"),
    **dict.fromkeys(("aws:principalorgid", "aws:sourceorgid"), r"(o-[a-z0-9]+)\Z"),
    **dict.fromkeys(("aws:principalorgpaths", "aws:sourceorgpaths"), r"(o-[a-z0-9]+)/"),
}
_MOST_BEARERS = 1000
_ALWAYS_SENT = (_ARN, "aws:principalaccount")
_JUDGED = (*_ALWAYS_SENT, "aws:principalorgid", "saml:aud")


class Entrants(NamedTuple):
    party: str  # an account, an organization, or `ANYONE`
    patterns: tuple[str, ...] = ("*",)  # of the principals' ARNs
    direct: bool = False  # they need no permission of their own


def lets_in(statement: Statement) -> bool:
    return statement.effect == "Allow" and any(map(statement.covers_action, _ASSUMING))


def lets_others_in(statements: Iterable[str]) -> bool:
    """Than the AWS services that run the account's own workloads. Each statement is in JSON."""
    allowed = (statement for each in statements if (statement := Statement(json.loads(each))).effect == "Allow")
    return any(
        each.principals() != (services := each.principals("Service")) or not SIGN_IN_SERVICES.isdisjoint(services)
        for each in allowed
    )


def entrants(statement: Statement, account: str) -> list[Entrants]:
    """For a statement with one principal, of a role in `account`. Empty for services and federation."""
    principal = "".join(statement.principals("AWS"))
    if not statement.covers_action("sts:AssumeRole"):
        return []
    if named := principal_of(principal):
        return [Entrants(named[0], (principal,), direct=True)]
    patterns = tuple(next(iter(_values(statement, _ARN)), ["*"]))
    if principal.isdigit():
        return [Entrants(principal, patterns)]
    if principal != "*":
        return []
    return [Entrants(party, patterns, direct=party == account) for party in _pinned(statement) or [ANYONE]]


def fences_out_strangers(statement: Statement) -> bool:
    """Whether it is a Deny for everyone but some accounts or organizations."""
    applies = statement.principals() == ["*"] and statement.covers_action("sts:AssumeRole")
    alone = len(statement.conditions) == 1
    return statement.effect == "Deny" and applies and alone and bool(_pinned(statement, "Not"))


def behind_fence(statement: Statement, fence: Statement) -> list[Statement]:
    """What is left of an Allow for anyone: one for each value that the Deny spares."""
    [test] = fence.conditions
    operator, others = (
        test.operator.replace("Not", "").removesuffix("IfExists"),
        statement.elements.get("Condition", {}),
    )
    operator = operator.replace("ForAllValues:", "ForAnyValue:")
    return [
        Statement(
            statement.elements | {"Condition": others | {operator: others.get(operator, {}) | {test.key: value}}}
        )
        for value in test.values
    ]


def is_conditional(statement: Statement) -> bool:
    """Whether it has a condition that does not merely say who may come in."""
    issuers = tuple(f"{url.lower()}:" for url in map(issuer_of, statement.principals("Federated")) if url)
    return any(
        "Not" in each.operator or not (each.key.lower() in _JUDGED or each.key.lower().startswith(issuers))
        for each in statement.conditions
    )


def tenants_in(statement: Statement) -> list[list[str]]:
    """For each condition that pins tenants of a shared issuer, those tenants, after the issuer's URL."""
    urls = [url for url in map(issuer_of, statement.principals("Federated")) if url and shared_issuer(url)]
    return [sorted(f"{url} {name.lower()}" for name in names) for url in urls for names in tenants(statement, url)]


def bearers(statement: Statement) -> tuple[str, ...]:
    """Whom a federated statement lets in, as patterns that match those of any narrower one."""
    principal = "".join(statement.principals())
    if not (url := issuer_of(principal)):
        return (principal,)
    claims = {test.claim: test.values for test in claim_tests(statement, url)}
    subjects = claims.pop("sub", None)
    others = [
        [f"*{claim}={each}" for each in claims[claim]] for claim in sorted(claims) if claim != "aud" or not subjects
    ]
    return tuple(" ".join((url, *each, "*")) for each in islice(product(subjects or ["*"], *others), _MOST_BEARERS))


def _pinned(statement: Statement, negation: str = "") -> list[str]:
    """The parties of the first condition all of whose values name one."""
    for key, start in _PINS.items():
        for values in _values(statement, key, negation):
            if values and all(found := [re.match(start, value) for value in values]):
                return sorted({each[1] for each in found if each})
    return []


def _values(statement: Statement, key: str, negation: str = "") -> list[list[str]]:
    # `IfExists` and `ForAllValues` pass when the key is absent, as it is for an account in no organization.
    lenient = key in _ALWAYS_SENT or negation
    operators = (
        rf"(ForAnyValue:{'|ForAllValues:' * bool(lenient)})?(String|Arn){negation}(Equals(IgnoreCase)?|Like)"
    )
    return [
        each.values
        for each in statement.conditions
        if each.key.lower() == key and re.fullmatch(operators + "(IfExists)?" * bool(lenient), each.operator)
    ]
