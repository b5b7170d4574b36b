"""Which parameter claims count. An owner is bound to one role, which alone can change or release them."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import field

from idwarden.kinds.oidc_provider.identity import too_many
from idwarden.kinds.oidc_provider.owners import owners_of
from idwarden.kinds.oidc_provider.parameters import Version
from idwarden.model import Actor, Cause, Change, Finding, Severity, actors
from idwarden.model.values import digest
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import command


@frozen
class Deletion:
    by: str
    time: float


@frozen
class Claims:
    """A stored format. Each mapping but `bindings` is by parameter name."""

    accepted: dict[str, Version] = field(default_factory=dict)
    bindings: dict[str, str] = field(default_factory=dict)  # owner to role
    refused: dict[str, Finding] = field(default_factory=dict)
    judged: dict[str, str] = field(default_factory=dict)  # a digest of all that the verdict rested on
    deletions: dict[str, Deletion] = field(default_factory=dict)
    missing: dict[str, float] = field(
        default_factory=dict
    )  # when it was found deleted, with no event that names who did it
    searched: tuple[str, ...] = ()

    def pairs(self, but: str | None = None) -> list[tuple[str, list[str]]]:
        return [(each.owner, list(each.audiences)) for name, each in self.accepted.items() if name != but]


@frozen
class ClaimContext:
    """What a claim is judged against."""

    resource: str
    account: str
    url: str
    claimants: tuple[str, ...]
    declared: list[tuple[str, list[str]]]
    live: list[str]
    history: Callable[[str], list[Version]]
    is_suspect: Callable[[str, float], bool]  # given a caller's ARN and the time of the call


def role_of(arn: str) -> str:
    """Whichever session wrote it."""
    principal = actors.principal_of(arn)
    return f"{principal[1]}/{principal[2]} in {principal[0]}" if principal else arn


def judged(
    claims: Claims, context: ClaimContext, parameters: dict[str, Version], changes: tuple[Change, ...], now: float
) -> Claims:
    claims = deepcopy(claims)  # changed in place from here on
    if any(change.trigger.type is Cause.REJUDGE for change in changes):
        _forget_suspects(claims, context)
    named = set()
    for change in changes:
        _note(claims, change, parameters)
        named.add(change.details.get("parameter"))
    for name in sorted({*claims.accepted, *claims.refused, *claims.judged}):
        _release(claims, context, name, parameters.get(name), now)
    # Older claims come first, both to bind an owner and to fill the list.
    for name, version in sorted(parameters.items(), key=lambda pair: pair[1].modified):
        if version.url in (context.url, None) or name in (*named, *claims.accepted, *claims.judged):
            _judge(claims, context, version)
    claims = replace(
        claims, missing={name: since for name, since in claims.missing.items() if name in claims.accepted}
    )
    return replace(claims, searched=tuple(name for name in claims.searched if name in claims.missing))


def _forget_suspects(claims: Claims, context: ClaimContext) -> None:
    """A role's suspect periods have changed, so those parameters are judged again from their first version."""
    suspect = [name for name, held in claims.accepted.items() if context.is_suspect(held.writer, held.modified)]
    for name in (*suspect, *claims.refused):
        claims.judged[name] = ""
    for name in suspect:
        del claims.accepted[name]


def _note(claims: Claims, change: Change, parameters: dict[str, Version]) -> None:
    details = change.details
    if (
        details.get("deleted")
        and change.actor
        and not change.refusal
        and (held := claims.accepted.get(details["parameter"]))
    ):
        known = claims.deletions.get(held.name)
        if change.time >= math.floor(held.modified) and (known is None or change.time < known.time):
            claims.deletions[held.name] = Deletion(change.actor.arn, change.time)
    elif change.trigger.event_name == "rebind":
        claims.bindings.pop(details["owner"], None)
        claims.bindings.update({details["owner"]: role_of(details["role"])} if "role" in details else {})
        for name, held in list(claims.accepted.items()):
            if held.owner == details["owner"] and name not in parameters:
                del claims.accepted[name]  # rebinding releases a claim whose parameter is gone


def _may_release(claims: Claims, context: ClaimContext, held: Version, deletion: Deletion) -> bool:
    is_bound = role_of(deletion.by) == claims.bindings.get(held.owner)
    return is_bound and not context.is_suspect(deletion.by, deletion.time)


def _release(claims: Claims, context: ClaimContext, name: str, present: Version | None, now: float) -> None:
    held, deletion = claims.accepted.get(name), claims.deletions.get(name)
    if held and present and present.modified == held.modified:
        claims.deletions.pop(name, None)  # it deleted an earlier parameter of that name, in the same second
    elif held and deletion and _may_release(claims, context, held, deletion):
        del claims.accepted[name]
    if present or name not in claims.accepted:
        claims.missing.pop(name, None)
    if name not in claims.accepted:
        claims.deletions.pop(name, None)
    if present:
        return
    claims.judged.pop(name, None)
    claims.refused.pop(name, None)
    if held and name in claims.accepted:
        if deletion:
            claims.missing.pop(name, None)
            why = f"{deletion.by} deleted it, and only {claims.bindings.get(held.owner)} can release it"
            claims.refused[name] = _refusal(context, replace(held, writer=deletion.by), "claim_refused", why)
        else:
            claims.missing.setdefault(name, now)


def _judge(claims: Claims, context: ClaimContext, latest: Version) -> None:
    name, owner = latest.name, latest.owner

    def basis() -> str:
        return digest([latest.modified, latest.number, context.claimants, claims.bindings.get(owner)])

    if claims.judged.get(name) == basis():
        return
    held, versions = claims.accepted.get(name), context.history(name)
    if not held and all(version.url != context.url for version in versions):
        claims.judged[name] = basis()
        return
    refusal = None
    for version in versions:
        if (held and version.modified <= held.modified and version is not versions[-1]) or (
            name not in claims.accepted and version.url not in (context.url, None)
        ):
            refusal = None
            continue
        if (refusal := _objection(claims, context, version)) is None:
            claims.deletions.pop(name, None)
            if version.url == context.url:
                claims.bindings.setdefault(owner, role_of(version.writer))
                claims.accepted[name] = version
            else:
                claims.accepted.pop(name, None)  # its owner has pointed it at another provider
    claims.refused.pop(name, None)
    claims.refused.update({name: refusal} if refusal else {})
    # A full list may have room next time.
    claims.judged[name] = "" if refusal and refusal.code == "audience_limit" else basis()


def _objection(claims: Claims, context: ClaimContext, version: Version) -> Finding | None:
    bound, held = claims.bindings.get(version.owner), claims.accepted.get(version.name)
    if not actors.matches(context.claimants, Actor(version.writer), context.account):
        return _refusal(
            context,
            version,
            "claim_refused",
            f"{version.writer} wrote it, and is not among the provider's claimants",
        )
    if context.is_suspect(version.writer, version.modified):
        return _refusal(context, version, "claim_refused", f"{version.writer} wrote it while its role was suspect")
    if held and held.modified == version.modified:
        return None  # it still stands after a rebind
    if bound not in (None, role_of(version.writer)):
        return _refusal(
            context, version, "claim_refused", f"{version.writer} wrote it, and {version.owner} is bound to {bound}"
        )
    if version.problem:
        return _refusal(context, version, "claim_malformed", version.problem)
    before = owners_of([*context.declared, *claims.pairs()])
    after = owners_of(
        [*context.declared, *claims.pairs(but=version.name), (version.owner, list(version.audiences))]
    )
    full = too_many(after, len(set(context.live) - after.keys() - before.keys()))
    if full and version.url == context.url and not {*before, *context.live}.issuperset(version.audiences):
        return _refusal(context, version, "audience_limit", f"{full[0].lower()}{full[1:-1]}")
    return None


def _refusal(context: ClaimContext, version: Version, code: str, why: str) -> Finding:
    rebind = command("idwarden", "rebind", context.resource, f"--owner={version.owner}")
    fixes = {
        "claim_refused": (
            f"Write it with the owner's role, or add the role to claimants. If the role has changed, run: {rebind}"
        ),
        "claim_malformed": 'Write {"url": "https://...", "audiences": ["..."]} as a String parameter.',
        "audience_limit": "Release or remove audiences that are no longer used.",
    }
    return Finding(
        code,
        Severity.HIGH if code == "claim_refused" else Severity.MEDIUM,
        f"The claim {version.name} is refused: {why}. Any earlier claim of {version.owner} stands.",
        fix=fixes[code],
        details={"parameter": version.name, "claim_owner": version.owner, "by": [version.writer]},
        marks=(f"{code} {version.name} {role_of(version.writer)}",),
    )


def unexplained_deletions(claims: Claims, resource: str) -> Iterator[Finding]:
    for name in claims.searched:
        owner = claims.accepted[name].owner
        yield Finding(
            "claim_unreleased",
            Severity.MEDIUM,
            f"The parameter {name} is gone, and no event says who deleted it, so the claim of {owner} stands.",
            fix=f"To release it, run: {command('idwarden', 'rebind', resource, f'--owner={owner}')}",
            marks=(f"unreleased {name}",),
        )
