"""Who a trust policy lets in, in words."""

import re
from collections.abc import Iterator

from idwarden.aws.issuers import COGNITO, GITHUB, claim_tests, issuer_of, shared_issuer, tenants
from idwarden.aws.policies import Statement
from idwarden.kinds.exchange import Comparison, Effect
from idwarden.kinds.role_trust.statements import TRUST, TrustPolicy, statement_in
from idwarden.model import Finding, Severity, path_of
from idwarden.model.values import Difference, missing_and_extra
from idwarden.primitives.text import command, series

_NAMED = 5
_DELETED = r"A(ROA|IDA)[A-Z0-9]+"  # IAM puts the ID of a deleted user or role in place of its ARN


def effect(difference: Difference) -> Effect:
    if difference.field != TRUST or not difference.member:
        return Effect.OTHER
    statement = statement_in(difference.member)
    if statement.effect != "Allow":
        return Effect.MAY_DENY if difference.live else Effect.WIDENING
    return (
        Effect.WIDENING
        if difference.live and not re.fullmatch(_DELETED, "".join(statement.principals()))
        else Effect.OTHER
    )


def compare(comparison: Comparison[None]) -> list[Finding]:
    found, role = [each for each in comparison.differences if each.field == TRUST], path_of(comparison.resource)
    if not found:
        return []
    removed, added = missing_and_extra(found)
    sentences = [
        *_sentences(added, "Allow", f"can now assume {role}."),
        *_sentences(removed, "Deny", "is no longer kept out by a Deny."),
        *_sentences(removed, "Allow", "lost that way in."),
        *_sentences(added, "Deny", "is now kept out by a Deny."),
    ]
    line = command(
        "aws", "iam", "update-assume-role-policy", f"--role-name={role}", "--policy-document", "file://trust.json"
    )
    widened = any(effect(each) is Effect.WIDENING for each in found)
    return [
        Finding(
            "value_changed",
            Severity.HIGH if widened else Severity.MEDIUM,
            " ".join(sentences),
            TRUST,
            TrustPolicy().to_spec(comparison.target.get(TRUST, [])),
            TrustPolicy().to_spec(comparison.live.values.get(TRUST, [])),
            fix=f"To undo it, save the policy shown as desired in trust.json, and run: {line}",
            atoms=tuple(each.atom for each in found),
            subjects=((role,),),
        )
    ]


def meaning(members: list[str]) -> str:
    return " ".join(_sentences(members, "Allow", "can assume it."))


def _sentences(members: list[str], effect: str, predicate: str) -> Iterator[str]:
    named = [*dict.fromkeys(who(each) for each in map(statement_in, members) if each.effect == effect)]
    yield from (f"{each[0].upper()}{each[1:]} {predicate}" for each in named[:_NAMED])
    if len(named) > _NAMED:
        yield f"The same holds for {len(named) - _NAMED} more."


def who(statement: Statement) -> str:
    """For a statement with one principal. Conditions that say no more about who it is are only counted."""
    principal, conditions = "".join(statement.principals()), [each.key for each in statement.conditions]
    if statement.principals("Federated") and (url := issuer_of(principal)):
        name, conditions = (
            _bearer(statement, url),
            [each for each in conditions if not each.lower().startswith(url.lower())],
        )
    elif statement.principals("Federated"):
        name = f"whoever the SAML provider {principal.rpartition('/')[2]} vouches for"
        conditions = [each for each in conditions if each.lower() != "saml:aud"]
    elif statement.principals("Service"):
        name = f"the service {principal}"
    elif principal.isdigit():
        name = f"whoever account {principal} allows"
    elif re.fullmatch(_DELETED, principal):
        name = f"nobody (the deleted principal {principal})"
    else:
        name = "anyone in any AWS account" if principal in ("*", "") else principal
    return f"{name}, subject to {series(conditions)}," if conditions else name


def _bearer(statement: Statement, url: str) -> str:
    tests = {test.claim: test.values for test in claim_tests(statement, url)}
    subject, pinned = series(tests.get("sub", [])), tenants(statement, url)
    tenant = series(min(map(sorted, pinned), key=len)) if pinned else None
    if shared_issuer(url) and not tenant:
        return f"any tenant of {url}" + f" ({subject})" * bool(subject)
    if url == GITHUB and (repository := re.match(r"repo:([^*?:]+/[^*?:]+):", subject)):
        return f"the repository {repository[1]} on GitHub ({subject})"
    if url == GITHUB:
        return f"repositories of the organization {tenant}" + f" ({subject})" * bool(subject)
    if url == COGNITO:
        return (
            f"{'signed-in users' if tests.get('amr') == ['authenticated'] else 'guests'} of the identity pool "
            f"{tenant}"
        )
    if account := re.fullmatch(r"system:serviceaccount:([^:]+):(.+)", subject):
        return f"the service account {account[1]}/{account[2]} of the cluster {url}"
    return (
        f"the subject {subject} of {url}"
        if subject
        else f"the tenant {tenant} of {url}"
        if tenant
        else f"anyone with a token from {url}"
    )
