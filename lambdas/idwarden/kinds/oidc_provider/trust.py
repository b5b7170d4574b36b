"""Which roles trust a provider, and whether they let in a shared issuer's other tenants."""

from collections.abc import Iterator
from typing import Any

from idwarden.aws.issuers import BUILT_IN_ISSUERS, claim_tests, fence, flaw, shared_issuer
from idwarden.aws.policies import Statement, statements_of
from idwarden.model import Finding, Severity
from idwarden.primitives.frozen import frozen


@frozen
class Trust:
    """A stored format."""

    role: str
    audiences: tuple[str, ...] = ()  # patterns; none means any
    flaw: str | None = None


def trusted_urls(statement: Statement, account: str) -> list[str]:
    prefix, federated = f":iam::{account}:oidc-provider/", statement.principals("Federated")
    return [each.partition(prefix)[2] or each for each in federated if prefix in each or each in BUILT_IN_ISSUERS]


def trusts(roles: list[dict[str, Any]], account: str, url: str) -> Iterator[Trust]:
    for role in roles:
        statements = statements_of(role.get("AssumeRolePolicyDocument"))
        fenced = any(fence(each, url) for each in statements)
        for each in statements:
            if (
                each.effect == "Allow"
                and url in trusted_urls(each, account)
                and each.names_action("sts:AssumeRoleWithWebIdentity")
            ):
                audiences = [
                    value for test in claim_tests(each, url) if test.claim == "aud" for value in test.values
                ]
                yield Trust(role["RoleName"], tuple(audiences), None if fenced else flaw(each, url))


def too_wide(found: tuple[Trust, ...], url: str) -> Iterator[Finding]:
    if (issuer := shared_issuer(url)) is None:
        return
    key = issuer.claim if ":" in issuer.claim else f"{url}:{issuer.claim}"
    for role, why in sorted({each.role: each.flaw for each in found if each.flaw}.items()):
        yield Finding(
            "trust_too_wide",
            Severity.HIGH,
            f"The role {role} trusts {url} too widely: {why}. Other tenants of that issuer may be able to "
            f"assume it.",
            fix=" ".join(
                filter(
                    None,
                    (
                        f"Pin {key} in its trust policy, as in {issuer.example}.",
                        issuer.advice,
                        "idwarden never edits a role.",
                    ),
                )
            ),
            details={"role": role},
            marks=(f"too wide {role}",),
            subjects=((role,),),
        )
