"""Who a trust policy lets in, in words."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from idwarden.aws.issuers import COGNITO, GITHUB, claim_tests, issuer_of, shared_issuer, tenants
from idwarden.aws.policies import Statement
from idwarden.aws.trust import ANYONE, entrants, fences_out_strangers, lets_in
from idwarden.kinds.exchange import Comparison, Effect
from idwarden.kinds.role_trust.statements import TRUST, TrustPolicy, names_deleted, statement_in
from idwarden.model import Finding, Severity, path_of
from idwarden.model.values import Difference, missing_and_extra
from idwarden.primitives.text import series

_NAMED = 5


def effect(difference: Difference) -> Effect:
    if difference.field != TRUST or not difference.member:
        return Effect.OTHER
    statement = statement_in(difference.member)
    if statement.effect != "Allow":
        return Effect.MAY_DENY if difference.live else Effect.WIDENING
    return Effect.WIDENING if difference.live and not names_deleted(statement) else Effect.OTHER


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
    # IAM refuses a policy that names a deleted principal.
    sendable = [each for each in comparison.target.get(TRUST, []) if not names_deleted(statement_in(each))]
    widened = any(effect(each) is Effect.WIDENING for each in found)
    return [
        Finding(
            "value_changed",
            Severity.HIGH if widened else Severity.MEDIUM,
            " ".join(sentences),
            TRUST,
            TrustPolicy().to_spec(sendable),
            TrustPolicy().to_spec(comparison.live.values.get(TRUST, [])),
            atoms=tuple(each.atom for each in found),
            subjects=((role,),),
        )
    ]


def deleted_principals(members: list[str]) -> Iterator[Finding]:
    if ids := sorted(
        {id for each in map(statement_in, members) if names_deleted(each) for id in each.principals()}
    ):
        message = (
            f"The trust policy names a user or role that has been deleted, which IAM now shows as {series(ids)}. "
            "A new one of the same name does not get in."
        )
        yield Finding("deleted_principal", Severity.INFO, message, fix="Take it out of the policy.")


def too_wide(role: str, account: str, members: list[str]) -> Iterator[Finding]:
    """A shared issuer's other tenants are a finding of its provider."""
    statements = [*map(statement_in, members)]
    parties = {each.party for statement in filter(lets_in, statements) for each in entrants(statement, account)}
    if ANYONE in parties and not any(map(fences_out_strangers, statements)):
        yield Finding(
            "trust_too_wide",
            Severity.CRITICAL,
            f"Any AWS account can assume the role {role}: no condition names an organization or an account.",
            fix="Name the accounts, or add a condition on aws:PrincipalOrgID. idwarden never edits a role.",
            details={"role": role},
            subjects=((role,),),
        )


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
        name, told = _bearer(statement, url), {each.claim for each in claim_tests(statement, url)}
        conditions = [
            each.key
            for each in statement.conditions
            if "Not" in each.operator or each.key.lower().removeprefix(f"{url.lower()}:") not in told
        ]
    elif statement.principals("Federated"):
        name = f"whoever the SAML provider {principal.rpartition('/')[2]} vouches for"
        conditions = [each for each in conditions if each.lower() != "saml:aud"]
    elif statement.principals("Service"):
        name = f"the service {principal}"
    elif principal.isdigit():
        name = f"whoever account {principal} allows"
    elif names_deleted(statement):
        name = f"nobody (the deleted principal {principal})"
    else:
        parties = [each.party for each in entrants(statement, "") if each.party != ANYONE]
        everyone = f"anyone in {series(parties) or 'any AWS account'}"
        name = everyone if principal in ("*", "") else principal
    return f"{name}, subject to {series(conditions)}," if conditions else name


def _bearer(statement: Statement, url: str) -> str:
    """In words where those are sure to be true, and otherwise by quoting the conditions."""
    tests, pinned = list(claim_tests(statement, url)), tenants(statement, url)
    subject = next((each.values[0] for each in tests if each.claim == "sub" and len(each.values) == 1), "")
    quoted = " and ".join(
        f"{each.claim} {'is like' if each.like else 'is exactly'} {' or '.join(each.values)}" for each in tests
    )
    if shared_issuer(url) and not pinned:
        return f"any tenant of {url}" + f" whose {quoted}" * bool(tests)
    literal = any(not each.like and "*" in "".join(each.values) for each in tests)
    if not literal and (words := _in_words(url, subject, {each.claim: each.values for each in tests})):
        return words
    return f"whoever has a token from {url} whose {quoted}" if tests else f"anyone with a token from {url}"


def _in_words(url: str, subject: str, claims: dict[str, list[str]]) -> str | None:
    if url in COGNITO and not subject:
        ways = claims.get("amr", ["*"])
        guests = any(fnmatchcase("unauthenticated", each) for each in ways)
        people = (
            "guests"
            if ways == ["unauthenticated"]
            else "guests and signed-in users"
            if guests
            else "signed-in users"
        )
        through = f" (through {series(ways)})" * (not guests and ways != ["authenticated"])
        return f"{people} of the identity pool {series(claims['aud'])}{through}"
    if claims.keys() - {"sub", "aud"}:
        return None
    if url == GITHUB and (repository := re.match(r"repo:([^*?:]+/[^*?:]+):", subject)):
        return f"the repository {repository[1]} on GitHub ({subject})"
    if url == GITHUB and (owner := re.match(r"repo:([^*?:/@]+)[/@]", subject)):
        return f"repositories of the organization {owner[1]} ({subject})"
    if account := re.fullmatch(r"system:serviceaccount:([^:]+):(.+)", subject):
        return f"the service account {account[1]}/{account[2]} of the cluster {url}"
    return f"the subject {subject} of {url}" if subject else None
