"""Reading a provider, with the claims on it and the roles that trust it."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Cloud
from idwarden.aws.issuers import BUILT_IN_ISSUERS
from idwarden.config.documents import BASELINE_SOURCE, main_document
from idwarden.kinds.exchange import Documents, Live, Page, ReadRequest, Target
from idwarden.kinds.oidc_provider import parameters, trust
from idwarden.kinds.oidc_provider.claims import ClaimContext, Claims, judged, unexplained_deletions
from idwarden.kinds.oidc_provider.facts import Facts
from idwarden.kinds.oidc_provider.identity import AUDIENCES, NAME, THUMBPRINTS
from idwarden.kinds.oidc_provider.owners import CAPTURED, declared_claims, owners_of
from idwarden.kinds.oidc_provider.unread_claims import deleted_by_others, noted
from idwarden.model import Actor, Cause, Change, Finding, Place, Severity, Trigger, path_of
from idwarden.model.values import EXISTS, member_atom
from idwarden.primitives.clock import MINUTE, epoch
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import replace
from idwarden.primitives.hosts import issuer_matches
from idwarden.primitives.text import command, series

ROLES = "roles"


def target(documents: Documents, live: Live[Facts]) -> Target:
    main, facts = main_document(documents), live.facts
    values = {THUMBPRINTS: main.values[THUMBPRINTS]} if main and THUMBPRINTS in main.values else {}
    mentioned = any(each.spec.keys() & {AUDIENCES, "claimants", "unclaimed_audiences"} for each in documents)
    if mentioned or facts.owners or facts.released:
        # A baseline that is taken in this very look is not among the owners yet.
        values[AUDIENCES] = sorted(
            {*facts.owners, *(audience for _, claimed in declared_claims(documents) for audience in claimed)}
        )
    # No deployer can retire a provider that other teams still rely on.
    shared = len(documents) > 1 or bool(facts.claims.accepted)
    renewed = frozenset(member_atom(AUDIENCES, audience) for audience in facts.renewed)
    return Target(values, frozenset({AUDIENCES, EXISTS} if shared else {AUDIENCES}), renewed)


def read(cloud: Cloud, request: ReadRequest) -> Live[Facts]:
    account, url = Place.of(request.resource).account, path_of(request.resource)
    if not url or url.startswith("/"):
        return _stray_claim(cloud, request, account, url)
    arn = f"arn:{cloud.settings.partition}:iam::{account}:oidc-provider/{url}"
    provider = cloud.api("iam", account).find(
        "GetOpenIDConnectProvider", "NoSuchEntity", OpenIDConnectProviderArn=arn
    )
    audiences = sorted(set(provider.get("ClientIDList", ()))) if provider else []
    before = decode(Facts, request.memory)
    # `capture` describes the provider alone.
    present = None if request.whole and not request.thorough else parameters.current(cloud, account)
    claims, waiting = (
        (before.claims, []) if present is None else _claims(cloud, request, before.claims, audiences, present)
    )
    read_before = {*before.claims.accepted, *before.claims.refused, *before.claims.judged}
    unread = noted(before.unread, request.changes, {*read_before, *(present or ())}, cloud.clock.now())
    facts = _with_owners(replace(before, claims=claims, unread=unread), request, audiences)
    lost = set(facts.delivered) - set(audiences)
    if not provider and url not in BUILT_IN_ISSUERS:
        facts = replace(facts, trusts=(), new=False, by_deployer=False, delivered=())
    elif (
        ROLES in request.parts
        or request.thorough
        or lost
        or (provider and not request.previous and not request.whole)
    ):
        facts = replace(facts, trusts=_trusts(cloud, request, before.trusts))
    if provider and not request.previous:
        created = any(change.values.get(EXISTS) for change in request.changes)
        facts = replace(facts, new=created or epoch(provider["CreateDate"]) > cloud.memo.installed())
    if provider and any(change.creates and change.actor for change in request.changes):
        facts = replace(facts, by_deployer=True)
    settled = [
        since + cloud.settings.timing.settle + 1
        for name, since in claims.missing.items()
        if name not in claims.searched
    ]
    return Live(
        values=_values(provider, url, audiences),
        name=url,
        arn=arn,
        memory=encode(facts),
        findings=(
            *claims.refused.values(),
            *unexplained_deletions(claims, request.resource),
            *deleted_by_others(unread),
            *trust.too_wide(facts.trusts, url),
            *_undeclared(cloud, request, facts, audiences),
            *_waiting(cloud, request, facts, waiting, exists=provider is not None),
        ),
        history_at=min(settled, default=None),
        created=epoch(provider["CreateDate"]) if provider else None,
        summary={
            AUDIENCES: {each: facts.owners.get(each, []) for each in sorted({*audiences, *facts.owners})},
            "bindings": claims.bindings,
        },
        facts=facts,
    )


def _values(provider: Reply | None, url: str, audiences: list[str]) -> dict[str, Any]:
    if provider is None:
        return {EXISTS: False}
    thumbprints = sorted({each.lower() for each in provider.get("ThumbprintList", ())})
    return {"url": url, AUDIENCES: audiences, THUMBPRINTS: thumbprints, EXISTS: True}


def _is_suspect(request: ReadRequest, arn: str, time: float) -> bool:
    """Only the call's event says when its session began."""
    callers = (each.actor for each in request.changes if each.actor and each.time == int(time))
    return request.is_suspect(next((each for each in callers if each.arn == arn), Actor(arn, time=time)))


def _claims(
    cloud: Cloud, request: ReadRequest, claims: Claims, audiences: list[str], present: dict[str, parameters.Version]
) -> tuple[Claims, list[str]]:
    """The claims that count, and the owners of those that wait for the provider's document."""
    account = Place.of(request.resource).account
    url = path_of(request.resource)
    main = main_document(request.documents)
    if main is None or (main.source == BASELINE_SOURCE and not main.spec.get("claimants")):
        waiting = [version for version in present.values() if version.url == url]
        index(cloud, url, (f"{account}{version.name}" for version in waiting))
        return replace(claims, refused={}, judged={}, missing={}, searched=()), [
            version.owner for version in waiting
        ]
    claimants, declared = tuple(main.spec.get("claimants", ())), [*declared_claims(request.documents)]
    history, is_suspect = partial(parameters.history, cloud, account), partial(_is_suspect, request)
    context = ClaimContext(request.resource, account, url, claimants, declared, audiences, history, is_suspect)
    now, after = cloud.clock.now(), judged(claims, context, present, request.changes, cloud.clock.now())
    index(
        cloud,
        url,
        (f"{account}{name}" for name in {*after.accepted, *after.refused} - {*claims.accepted, *claims.refused}),
    )
    if request.searched:
        after = replace(
            after,
            searched=tuple(
                name for name, since in after.missing.items() if now - since >= cloud.settings.timing.settle
            ),
        )
    return after, []


def index(cloud: Cloud, url: str, keys: Iterable[str]) -> None:
    """An event that deletes a parameter or a role does not say which provider it concerned."""
    for key in sorted(keys):
        if url not in (known := cloud.memo.get(key) or []):
            cloud.memo.put(key, [*known[-9:], url])


def _with_owners(facts: Facts, request: ReadRequest, audiences: list[str]) -> Facts:
    documents, declared = request.documents, main_document(request.documents) is not None
    # A baseline is taken after a read, so that read could not yet note its audiences as delivered.
    baselined = declared and not facts.declared and documents[0].source == BASELINE_SOURCE
    seen = {*audiences, *facts.delivered, *(documents[0].spec.get(AUDIENCES, ()) if baselined else ())}
    owners = owners_of([*declared_claims(documents), *facts.claims.pairs()]) if documents else {}
    # Removing the provider's document, or replacing a captured one, releases no audience.
    earlier = facts.released | facts.owners if documents and (declared or not facts.declared) else {}
    return replace(
        facts,
        owners=owners,
        released={
            audience: each
            for audience, each in earlier.items()
            if audience in audiences and audience not in owners and not CAPTURED.issuperset(each)
        },
        delivered=tuple(audience for audience in owners if audience in seen),
        declared=declared,
        renewed=tuple(
            each for each in owners if each in audiences or not set(owners[each]) <= set(facts.owners.get(each, ()))
        ),
    )


def _roles(cloud: Cloud, account: str, max_age: float) -> list[dict[str, Any]]:
    def federated() -> list[dict[str, Any]]:
        roles = cloud.api("iam", account).items("ListRoles", "Roles", "Marker", MaxItems=1000)
        return [role for role in roles if "Federated" in str(role.get("AssumeRolePolicyDocument"))]

    return cloud.cached(("roles", account), max_age, federated)


def _trusts(cloud: Cloud, request: ReadRequest, before: tuple[trust.Trust, ...]) -> tuple[trust.Trust, ...]:
    account, url = Place.of(request.resource).account, path_of(request.resource)
    # A sweep has just listed the roles, and they serve all of the account's providers.
    sweeping = request.changes and all(change.trigger.type is Cause.SWEEP for change in request.changes)
    found = tuple(trust.trusts(_roles(cloud, account, MINUTE if sweeping else 0), account, url))
    flawed = {each.role for each in found if each.flaw} - {each.role for each in before if each.flaw}
    index(cloud, url, (f"{account}/role/{role}" for role in flawed))
    return found


def is_expected(cloud: Cloud, url: str) -> bool:
    return any(issuer_matches(url, pattern) for pattern in cloud.settings.expected_issuers)


def _undeclared(cloud: Cloud, request: ReadRequest, facts: Facts, audiences: list[str]) -> Iterator[Finding]:
    url, declared = path_of(request.resource), any(each.source != BASELINE_SOURCE for each in request.documents)
    if facts.new and not declared and not is_expected(cloud, url):
        yield replace(undeclared_provider(request.resource, audiences), routine=facts.by_deployer)


def undeclared_provider(resource: str, audiences: list[str]) -> Finding:
    url = path_of(resource)
    return Finding(
        "undeclared_provider",
        Severity.HIGH,
        f"Nobody declared the new provider {url} (audiences: {series(audiences) or 'none'}). Whoever controls "
        "that issuer can assume any role that trusts it, which is a known way for an intruder to keep access.",
        fix=(
            "Delete it if nobody expected it. Otherwise declare it, or run: "
            f"{command('idwarden', 'accept', resource)}"
        ),
        atoms=(EXISTS,),
    )


def _waiting(
    cloud: Cloud, request: ReadRequest, facts: Facts, waiting: list[str], *, exists: bool
) -> Iterator[Finding]:
    account, url = Place.of(request.resource).account, path_of(request.resource)
    owners = sorted({*waiting, *(() if exists else (owner for each in facts.owners.values() for owner in each))})
    if owners:
        lacking = "an OidcProvider document that names claimants" if exists else "the provider to be created"
        yield Finding(
            "claim_waiting",
            Severity.INFO,
            f"The claims of {series(owners)} are waiting for {lacking}.",
            details={"owners": owners},
        )
    if not exists and (owners or request.documents):
        for near in (
            each for each in provider_urls(cloud, account) if each.lower().rstrip("/") == url.lower().rstrip("/")
        ):
            message = (
                f"There is no provider https://{url}, but there is https://{near}. A trailing slash and "
                "letter case count."
            )
            yield Finding(
                "near_match",
                Severity.MEDIUM,
                message,
                "url",
                f"https://{url}",
                f"https://{near}",
                f"Write https://{near}.",
            )


def _stray_claim(cloud: Cloud, request: ReadRequest, account: str, name: str) -> Live[Facts]:
    versions = parameters.history(cloud, account, name) if name else []
    if not versions or any(version.url for version in versions):
        unread = noted(
            decode(Facts, request.memory).unread, request.changes, {name} if versions else (), cloud.clock.now()
        )
        findings, facts = tuple(deleted_by_others(unread)), Facts(unread=unread)
        return Live({EXISTS: False}, facts, name if findings else None, findings=findings, memory=encode(facts))
    finding = Finding(
        "claim_malformed",
        Severity.MEDIUM,
        f"The claim {name} names no provider: {versions[-1].problem}.",
        fix='Write {"url": "https://...", "audiences": ["..."]} as a String parameter.',
        details={"parameter": name, "claim_owner": versions[-1].owner, "by": [versions[-1].writer]},
    )
    return Live({EXISTS: False}, Facts(), name, findings=(finding,))


def provider_urls(cloud: Cloud, account: str) -> list[str]:
    listed = cloud.api("iam", account).call("ListOpenIDConnectProviders")["OpenIDConnectProviderList"]
    return [provider["Arn"].partition(":oidc-provider/")[2] for provider in listed]


def list_page(cloud: Cloud, place: Place, cursor: Any, since: float) -> Page:
    """The providers, and for a sweep also what claims and roles name without there being one."""
    account, paths = place.account, set(provider_urls(cloud, place.account))
    if since != math.inf:
        paths |= {version.url or version.name for version in parameters.current(cloud, account).values()}
        roles = _roles(cloud, account, 0)
        paths |= {url for url in BUILT_IN_ISSUERS if any(each.flaw for each in trust.trusts(roles, account, url))}
    return Page(
        tuple(Change(NAME, place.resource(path), cloud.clock.now(), Trigger(Cause.SWEEP)) for path in sorted(paths))
    )
