"""What a change to a shared provider means, and for whom."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from idwarden.config.documents import Body, main_document
from idwarden.config.shapes import listing, text
from idwarden.kinds.exchange import Comparison, Effect
from idwarden.kinds.oidc_provider.facts import Facts
from idwarden.kinds.oidc_provider.identity import AUDIENCES, THUMBPRINTS, too_many
from idwarden.kinds.protocol import BuiltinRule
from idwarden.model import Change, Finding, Severity
from idwarden.model.values import Difference, Values, by_field
from idwarden.primitives.frozen import replace
from idwarden.primitives.hosts import issuer_matches
from idwarden.primitives.text import count, series


def compare(comparison: Comparison[Facts]) -> list[Finding]:
    changed, main = by_field(comparison.differences), main_document(comparison.documents)
    unclaimed = main.spec.get("unclaimed_audiences", "report") if main else "report"
    findings = [
        _missing(comparison, each) if each.desired else _extra(comparison, each, unclaimed)
        for each in changed.get(AUDIENCES, ())
        if each.desired or each.member in comparison.live.facts.released or unclaimed != "ignore"
    ]
    staying = [each for each in findings if each.code == "unclaimed_audience" and not each.restorable]
    ignored = set(comparison.live.values[AUDIENCES]) - {
        *comparison.live.facts.owners,
        *comparison.live.facts.released,
    }
    full = too_many(comparison.live.facts.owners, len(ignored) if unclaimed == "ignore" else len(staying))
    if full and any(each.desired for each in changed.get(AUDIENCES, ())):
        findings = [replace(each, restorable=each.restorable and not each.desired) for each in findings]
        findings.append(
            Finding(
                "audience_limit",
                Severity.HIGH,
                full,
                AUDIENCES,
                details={"refused": True},
                marks=("full",),
                blocks_apply=True,
            )
        )
    return [*findings, *_thumbprints(comparison, changed)]


def describe(comparison: Comparison[Facts]) -> list[Finding]:
    changed = by_field(comparison.differences)
    audiences = changed.get(AUDIENCES, [])
    groups = ([each for each in audiences if each.live], [each for each in audiences if not each.live])
    return [*(_audiences(group) for group in groups if group), *_thumbprints(comparison, changed)]


def effect(difference: Difference) -> Effect:
    if not difference.live:
        return Effect.OTHER
    return Effect.GRANT if difference.field == AUDIENCES else Effect.WIDENING


def _audiences(found: list[Difference]) -> Finding:
    """These were all added, or all removed."""
    audiences, added = [each.member for each in found], found[0].live
    return Finding(
        "value_changed",
        Severity.MEDIUM if added else Severity.HIGH,
        f"{'Added' if added else 'Removed'} {count(len(audiences), 'audience')}: {series(audiences)}. "
        f"Such tokens can {'now' if added else 'no longer'} assume the roles that trust this provider.",
        AUDIENCES,
        live=audiences if added else None,
        atoms=tuple(each.atom for each in found),
    )


def _thumbprints(comparison: Comparison[Facts], changed: dict[str, list[Difference]]) -> Iterator[Finding]:
    if THUMBPRINTS in changed:
        desired, live = comparison.target[THUMBPRINTS], comparison.live.values[THUMBPRINTS]
        message = (
            f"The thumbprints are now {series(live)}, not {series(desired)}. They decide whose certificates "
            "IAM believes."
        )
        atoms = tuple(each.atom for each in changed[THUMBPRINTS])
        yield Finding(
            "value_changed", Severity.HIGH, message, THUMBPRINTS, desired, live, atoms=atoms, restorable=True
        )


def _missing(comparison: Comparison[Facts], difference: Difference) -> Finding:
    facts, audience, actor = comparison.live.facts, difference.member, comparison.actors.get(difference.atom)
    owners = facts.owners.get(audience, [])
    whose = f"The audience {audience}, claimed by {series(owners) or 'an operator'},"
    details = {"audience": audience, "owners": owners}
    finding = Finding(
        "audience_missing",
        Severity.MEDIUM,
        f"{whose} is not on the provider yet.",
        AUDIENCES,
        audience,
        details=details,
        atoms=(difference.atom,),
        restorable=True,
    )
    if audience not in facts.delivered:
        return replace(finding, routine=True)
    trusting = [
        each
        for each in facts.trusts
        if not each.audiences or any(fnmatchcase(audience, one) for one in each.audiences)
    ]
    roles = sorted({each.role for each in trusting})
    effect = f"Its tokens can no longer assume {series(roles)}." if roles else "No role trusts it."
    return replace(
        finding,
        code="audience_removed",
        severity=Severity.HIGH,
        message=f"{whose} was removed{f' by {actor.arn}' if actor else ''}. {effect}",
        fix=(
            "If that is the provider's own stack, it owns the whole list. Give its resource ignore_changes = "
            "[client_id_list]."
        ),
        details=details | {"roles": roles},
    )


def _extra(comparison: Comparison[Facts], difference: Difference, unclaimed: str) -> Finding:
    audience, atoms = difference.member, (difference.atom,)
    if owners := comparison.live.facts.released.get(audience):
        message = f"The audience {audience} was released by {series(owners)}, and nobody else claims it."
        details = {"audience": audience, "owners": owners}
        return Finding(
            "audience_released",
            Severity.LOW,
            message,
            AUDIENCES,
            live=audience,
            details=details,
            marks=(f"released {audience}",),
            atoms=atoms,
            restorable=True,
            routine=True,
        )
    return Finding(
        "unclaimed_audience",
        Severity.MEDIUM,
        f"Nobody claims the audience {audience}, and the provider accepts tokens that were issued for it.",
        AUDIENCES,
        live=audience,
        fix=None
        if unclaimed == "remove"
        else "Claim it, remove it, or set unclaimed_audiences to remove or ignore.",
        details={"audience": audience},
        atoms=atoms,
        restorable=unclaimed == "remove",
    )


def notices(change: Change, before: Values, target: Values) -> list[Finding]:
    if change.trigger.event_name != "UpdateOpenIDConnectProvider" or change.refusal or change.rescan:
        return []
    message = (
        "The provider's context provider or Identity Center instance was changed. idwarden does not manage these."
    )
    return [Finding("provider_updated", Severity.MEDIUM, message, fix="Check that it was meant.")]


def _allowed_issuers(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    if "url" in values and not any(issuer_matches(values["url"], pattern) for pattern in rule.get("issuers", ())):
        message = f"{values['url']} is not an allowed issuer."
        fix = "Delete the provider, or add its issuer to the rule."
        yield Finding("oidc_issuer", Severity.HIGH, message, "url", rule.get("issuers"), values["url"], fix)


RULES = (
    BuiltinRule(
        "oidc_issuer", "A provider's issuer is not listed.", _allowed_issuers, {"issuers": listing(text())}
    ),
)
