"""Which roles trust a provider, and whether they let in a shared issuer's other tenants."""

import re
from collections.abc import Iterator
from typing import Any

from idwarden.aws.policies import Statement, statements_of
from idwarden.model import Finding, Severity
from idwarden.primitives.frozen import frozen

# Trusted by name, with no provider in the account.
BUILT_IN_ISSUERS = ("cognito-identity.amazonaws.com",)
_EXACT = r"[^*?]+\Z"


@frozen
class SharedIssuer:
    claim: str
    example: str
    pins: dict[str, str]  # by claim: how a pattern must start, for its wildcards to stay within one tenant


_ORGANIZATION = r"organization:[^*?:]+:"
_TERRAFORM = SharedIssuer("sub", "organization:ORG:project:PROJECT:workspace:*", {"sub": _ORGANIZATION})
SHARED_ISSUERS = {
    "token.actions.githubusercontent.com": SharedIssuer(
        "sub",
        "repo:ORG/REPO:*",
        {
            "sub": r"(repo|repository|job_workflow_ref):[^*?/@:]+[/@]|repository_(owner|owner_id|id):[^*?:]+:",
            "repository": r"[^*?/]+/",
            "job_workflow_ref": r"[^*?/]+/",
            **dict.fromkeys(
                ("repository_id", "repository_owner", "repository_owner_id", "enterprise_id", "actor_id"), _EXACT
            ),
        },
    ),
    "gitlab.com": SharedIssuer(
        "sub",
        "project_path:GROUP/PROJECT:*",
        {"sub": r"project_path:[^*?/:]+/|project_id:[0-9]+:", "namespace_id": _EXACT, "project_id": _EXACT},
    ),
    "app.terraform.io": _TERRAFORM,
    "app.eu.terraform.io": _TERRAFORM,
    "agent.buildkite.com": SharedIssuer("sub", "organization:ORG:pipeline:*", {"sub": _ORGANIZATION}),
    "cognito-identity.amazonaws.com": SharedIssuer("aud", "REGION:IDENTITY-POOL-ID", {"aud": _EXACT}),
    "api.pulumi.com/oidc": SharedIssuer("aud", "ORG", {"aud": _EXACT, "sub": r"pulumi:\w+:org:[^*?:]+:"}),
    "oidc.vercel.com": SharedIssuer("aud", "https://vercel.com/TEAM", {"aud": _EXACT, "sub": r"owner:[^*?:]+:"}),
}


@frozen
class Trust:
    """A stored format."""

    role: str
    audiences: tuple[str, ...] = ()  # patterns; none means any
    flaw: str | None = None


def trusted_urls(statement: Statement, account: str) -> list[str]:
    own, federated = f":iam::{account}:oidc-provider/", statement.principals("Federated")
    return [each.partition(own)[2] or each for each in federated if own in each or each in BUILT_IN_ISSUERS]


def trusts(roles: list[dict[str, Any]], account: str, url: str) -> Iterator[Trust]:
    for role in roles:
        statements = [
            each
            for each in statements_of(role.get("AssumeRolePolicyDocument"))
            if (url in trusted_urls(each, account) or (each.effect == "Deny" and each.texts("Principal") == ["*"]))
            and each.names_action("sts:AssumeRoleWithWebIdentity")
        ]
        fenced = any(_denies_other_tenants(each, url) for each in statements if each.effect == "Deny")
        for statement in (each for each in statements if each.effect == "Allow"):
            audiences = [each for _, claim, values in _tests(statement, url) if claim == "aud" for each in values]
            yield Trust(role["RoleName"], tuple(audiences), None if fenced else _flaw(statement, url))


def too_wide(found: tuple[Trust, ...], url: str) -> Iterator[Finding]:
    for role, flaw in {
        each.role: each.flaw for each in sorted(found, key=lambda each: each.role) if each.flaw
    }.items():
        issuer = SHARED_ISSUERS[url]
        yield Finding(
            "trust_too_wide",
            Severity.HIGH,
            f"The role {role} trusts {url} too widely: {flaw}. Other tenants of that issuer may be able "
            "to assume it.",
            fix=(
                f"Pin {url}:{issuer.claim} in its trust policy, as in {issuer.example}. idwarden never "
                "edits a role."
            ),
            details={"role": role},
            marks=(f"too wide {role}",),
        )


def _flaw(statement: Statement, url: str) -> str | None:
    issuer = SHARED_ISSUERS.get(url)
    tests = list(_tests(statement, url))
    # The conditions must all hold, so one that pins is enough.
    if issuer is None or any(_pins(issuer, *test) for test in tests):
        return None
    loose = [
        value
        for like, claim, values in tests
        if claim == issuer.claim
        for value in values
        if not _pins(issuer, like, claim, [value])
    ]
    return f"{issuer.claim} may be {loose[0]}" if loose else f"it has no condition on {issuer.claim}"


def _denies_other_tenants(statement: Statement, url: str) -> bool:
    tests = list(_tests(statement, url, "Not"))
    alone = len(tests) == len(statement.conditions) == 1
    return alone and url in SHARED_ISSUERS and _pins(SHARED_ISSUERS[url], *tests[0])


def _tests(statement: Statement, url: str, negation: str = "") -> Iterator[tuple[bool, str, list[str]]]:
    """Each test of one of the issuer's claims: whether wildcards count in it, the claim, and the values."""
    operators = rf"(ForAnyValue:|ForAllValues:)?String{negation}(Equals(?:IgnoreCase)?|Like)(IfExists)?"
    for condition in statement.conditions:
        issuer, _, claim = condition.key.lower().rpartition(":")
        if issuer == url.lower() and (match := re.fullmatch(operators, condition.operator)):
            # These two pass when the claim is absent, which `sub` and `aud` never are.
            lenient = (match[1] == "ForAllValues:" or match[3]) and claim not in ("sub", "aud")
            if not lenient:
                yield match[2] == "Like", claim, condition.values


def _pins(issuer: SharedIssuer, like: bool, claim: str, values: list[str]) -> bool:
    return claim in issuer.pins and all(
        not like or re.match(f"{_EXACT}|{issuer.pins[claim]}", value) for value in values
    )
