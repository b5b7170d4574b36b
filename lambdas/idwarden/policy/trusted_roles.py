"""Which role names are trusted in an account, by whatever policy and for whatever resource."""

from collections.abc import Iterator, Sequence

from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.config.documents import Body, Document
from idwarden.kinds import KINDS
from idwarden.model.actors import principal_of, role_matches
from idwarden.policy.resolution import matches_account, needs_ous

_LISTS = ("trusted_deployers", "break_glass_roles", "trusted_role_creators")


def patterns_in(body: Body) -> list[str]:
    return [
        *(each for key in _LISTS for each in body.get(key, ())),
        *(each["role"] for each in body.get("temporary_grantors", ())),
    ]


def account_of(pattern: str, own_account: str) -> str:
    account = (principal_of(pattern) or ("*",))[0]
    return own_account if account == "*" else account


def trusted_by_defaults(cloud: Cloud, policies: Sequence[Document], account: str) -> list[str]:
    """The patterns that name roles of this account."""
    return [pattern for _, patterns in _by_document(cloud, policies, account) for pattern in patterns]


def peers_of(cloud: Cloud, policies: Sequence[Document], account: str, role: str) -> list[tuple[str, ...]]:
    """For each `Defaults` that trusts the role: who else is trusted for all that it matches."""
    documents, peers = [*_by_document(cloud, policies, account)], []
    for body, patterns in documents:
        if role_matches(patterns, account, role):
            # Its own list of deployers hides any wider document's.
            wider = [] if "trusted_deployers" in body else [each for each in documents if _contains(each[0], body)]
            peers.append((*patterns, *(pattern for _, listed in wider for pattern in listed)))
    return peers


def _contains(wider: Body, body: Body) -> bool:
    return all(body.get("match", {}).get(key) == value for key, value in wider.get("match", {}).items())


def _by_document(cloud: Cloud, policies: Sequence[Document], account: str) -> Iterator[tuple[Body, list[str]]]:
    ous = directory(cloud).account(account).ous if needs_ous(policies) else ()
    for body in (each.body for each in policies if each.kind == "Defaults"):
        match = body.get("match", {})
        has_such = any(KINDS[name].scope.regions(cloud.settings, account) for name in match.get("kinds", KINDS))
        applies = has_such and matches_account(match, account, ous)
        yield body, [each for each in patterns_in(body) if account_of(each, account if applies else "") == account]
