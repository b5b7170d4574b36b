"""Which AWS principals a statement of a trust policy lets in. Conditions that cannot be judged count as met."""

import re
from typing import NamedTuple

from idwarden.aws.issuers import claim_tests, issuer_of, shared_issuer, tenants
from idwarden.aws.policies import Statement
from idwarden.model.actors import principal_of

ANYONE = "*"
_ASSUMING = ("sts:AssumeRole", "sts:AssumeRoleWithSAML", "sts:AssumeRoleWithWebIdentity")
_ARN = "aws:principalarn"
# The keys that can name an account or an organization, each with how a value starts that does.
_PINS = {
    **dict.fromkeys((_ARN, "aws:sourcearn"), r"arn:[^:]*:[^:]*:[^:]*:([0-9]{12}):"),
    **dict.fromkeys(("aws:principalaccount", "aws:sourceaccount"), r"([0-9]{12})\Z"),
    **dict.fromkeys(("aws:principalorgid", "aws:sourceorgid"), r"(o-[a-z0-9]+)\Z"),
    **dict.fromkeys(("aws:principalorgpaths", "aws:sourceorgpaths"), r"(o-[a-z0-9]+)/"),
}
_ALWAYS_SENT = (_ARN, "aws:principalaccount")
_JUDGED = (*_ALWAYS_SENT, "aws:principalorgid", "saml:aud")


class Entrants(NamedTuple):
    party: str  # an account, an organization, or `ANYONE`
    patterns: tuple[str, ...] = ("*",)  # of the principals' ARNs
    direct: bool = False  # they need no permission of their own


def lets_in(statement: Statement) -> bool:
    return statement.effect == "Allow" and any(map(statement.covers_action, _ASSUMING))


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


def is_conditional(statement: Statement) -> bool:
    """Whether it has a condition that does not merely say who may come in."""
    issuers = tuple(f"{url.lower()}:" for url in map(issuer_of, statement.principals("Federated")) if url)
    return any(
        "Not" in each.operator or not (each.key.lower() in _JUDGED or each.key.lower().startswith(issuers))
        for each in statement.conditions
    )


def tenants_in(statement: Statement) -> list[tuple[str, str]]:
    """The tenants of a shared issuer that it lets in, each with the issuer's URL."""
    urls = [url for url in map(issuer_of, statement.principals("Federated")) if url and shared_issuer(url)]
    fewest = {url: sorted(tenants(statement, url), key=len)[:1] for url in urls}
    return [(url, name) for url in urls for names in fewest[url] for name in sorted(names)]


def bearers(statement: Statement) -> str:
    """Whom a federated statement lets in, as a pattern that matches the text of any narrower one."""
    principal = "".join(statement.principals())
    if not (url := issuer_of(principal)):
        return principal
    claims = {test.claim: "|".join(test.values) for test in claim_tests(statement, url)}
    subject = claims.pop("sub", None)
    others = [f"{claim}={value}" for claim, value in sorted(claims.items()) if claim != "aud" or not subject]
    return " ".join([url, *others, subject or "*"])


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
