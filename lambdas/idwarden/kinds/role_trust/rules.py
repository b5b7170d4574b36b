"""The built-in rules for trust policies."""

import re
from collections.abc import Iterator

from idwarden.aws.issuers import ClaimTest, claim_tests, fence, issuer_of, shared_issuer, tenants
from idwarden.aws.policies import Statement
from idwarden.config.documents import Body
from idwarden.config.shapes import dictionary, listing, text
from idwarden.kinds.protocol import BuiltinRule
from idwarden.kinds.role_trust.statements import TRUST, statement_in
from idwarden.model import Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.text import series

_ANY_SUBJECT = r"(system:(serviceaccount:)?)?[*?:]*\*[*?:]*"


def _allowed(values: Values) -> Iterator[tuple[Statement, str]]:
    """Each Allow for an OIDC issuer, with the issuer's URL."""
    for statement in map(statement_in, values.get(TRUST, ())):
        for url in filter(None, map(issuer_of, statement.principals("Federated"))):
            if statement.effect == "Allow":
                yield statement, url


def _tenant(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    by_url = {url.removeprefix("https://").rstrip("/"): names for url, names in rule["tenants"].items()}
    for statement, url in _allowed(values):
        if (names := by_url.get(url.rstrip("/"))) is None:
            continue
        ours = {name.lower() for name in names}
        fences = [tenant for each in values[TRUST] for tenant in fence(statement_in(each), url)]
        strangers = [
            sorted(name for name in each if name.lower() not in ours)
            for each in (*tenants(statement, url), *fences)
        ]
        if all(strangers):
            let_in = min(strangers, key=len, default=["any tenant"])
            yield Finding(
                "oidc_tenant",
                Severity.HIGH,
                f"The role lets in {series(let_in)} of {url}, and the allowed tenants are {series(names)}.",
                TRUST,
                live=let_in,
                fix="Correct the trust policy's condition, or add the tenant to the rule.",
                marks=tuple(f"tenant {url} {each}" for each in let_in),
                subjects=tuple((each, values.get("name", each)) for each in let_in),
            )


def _unpinned(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    def pins(test: ClaimTest) -> bool:
        return test.claim in ("sub", "email", "oidc.circleci.com/project-id") and not (
            test.like and any(re.fullmatch(_ANY_SUBJECT, each) for each in test.values)
        )

    open_to_all = {
        url
        for statement, url in _allowed(values)
        if not (shared_issuer(url) or any(map(pins, claim_tests(statement, url))))
    }
    for url in sorted(open_to_all):
        yield Finding(
            "oidc_subject_unpinned",
            Severity.HIGH,
            f"The role pins no subject of {url}, so every pod of that cluster, or user of that issuer, can "
            f"assume it.",
            TRUST,
            fix=f"Add a condition on {url}:sub.",
            marks=(f"unpinned {url}",),
            subjects=((url, values.get("name", url)),),
        )


RULES = (
    BuiltinRule(
        "oidc_tenant",
        "A role lets in a tenant of an issuer that `tenants` does not list.",
        _tenant,
        {"tenants": dictionary(listing(text(), 1000), 100)},
    ),
    BuiltinRule(
        "oidc_subject_unpinned", "A role trusts a cluster or a company's issuer, and pins no subject.", _unpinned
    ),
)
