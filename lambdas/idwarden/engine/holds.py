"""Differences that `enforce` leaves for a person to decide, and how their findings say so. Pure."""

from collections.abc import Iterable

from idwarden.config.documents import Config
from idwarden.config.policy import Standing
from idwarden.engine.attribute import Attribution, Verdict, predates_baseline, would_equip_outsider
from idwarden.engine.case import Case
from idwarden.frozen import replace
from idwarden.kinds.protocol import Live
from idwarden.model import Finding, Mode, Severity
from idwarden.text import command, series
from idwarden.values import EXISTS, Difference, Values, overlay

_REASONS = {
    "break_glass": "a break-glass role made this change",
    "unexplained": "no event says who made this change, and it may have been a trusted role",
    "outsider": "an outsider made this change before the baseline was taken, so the baseline leaves it out",
    "doubt": "trusted and untrusted roles both had a hand in this value",
}


def held_for_its_author(finding: Finding, case: Case, attribution: Attribution) -> Finding:
    if EXISTS in finding.atoms:
        return finding
    if any(
        would_equip_outsider(case.kind, each, attribution.replayed, attribution.terms)
        for each in attribution.of(Verdict.HELD)
        if each.atom in finding.atoms
    ):
        why = f"nobody has accepted this {case.kind.noun}, which no trusted deployer created"
        return _held(finding, case, "created", why)
    origins = {atom: attribution.replayed.origins[atom] for atom in finding.atoms}
    standings = {origin.standing for origin in origins.values()}
    if Standing.BREAK_GLASS in standings:
        held = "break_glass"
    elif standings & {Standing.UNKNOWN, Standing.FOUND}:
        held = "unexplained"
    elif all(predates_baseline(case.config, atom, origin) for atom, origin in origins.items()):
        held = "outsider"
    else:
        held = "doubt"
    if held == "outsider" and case.policy.outsider_changes == "record":
        finding = replace(finding, severity=Severity.INFO)
    if held == "doubt" and case.policy.mode is Mode.ENFORCE:
        # An earlier alert may have promised its restore.
        finding = replace(finding, marks=(*finding.identity, f"held {finding.code} {finding.field}"))
    return _held(finding, case, held, _REASONS[held])


def held_for_a_rule(finding: Finding, case: Case, broken: dict[str, list[str]]) -> Finding:
    rules = series(sorted({rule for atom in finding.atoms for rule in broken[atom]}))
    return _held(finding, case, "rule", f"nobody declared the desired value, and writing it would break {rules}")


def rule_breakers(
    case: Case, config: Config, live: Live, attribution: Attribution, found: list[Difference], now: float
) -> dict[str, list[str]]:
    """The baselined and adopted values that would add a violation, each with the rules that it would break."""

    def is_undeclared(difference: Difference) -> bool:
        atom, accepted = difference.atom, config.accepted.get(difference.atom)
        if atom == EXISTS or difference.field in case.kind.derived:
            return False
        if accepted and accepted.value == difference.desired:
            return False
        baselined = config.baseline is not None and difference.field in config.baseline.values
        return baselined or atom in config.adopted or atom in attribution.replayed.adopted

    def violations(values: Values) -> set[tuple[str, ...]]:
        findings = case.policy.waive(case.policy.violations(case.kind, values, live), now)
        return {key for finding in findings if finding.matters for key in _violation_keys(finding)}

    candidates = list(filter(is_undeclared, found)) if case.policy.rules and live.exists else []
    if not candidates:
        return {}
    standing = violations(live.values)

    def added(written: Iterable[Difference]) -> list[str]:
        new = violations(overlay(live.values, {each.atom: each.desired for each in written})) - standing
        return sorted({rule for rule, *_ in new})

    if not (together := added(candidates)):
        return {}
    alone = {each.atom: rules for each in candidates if (rules := added([each]))}
    return alone or {each.atom: together for each in candidates}


def _violation_keys(finding: Finding) -> list[tuple[str, ...]]:
    """Another offending member is another violation. Another offending number is the same one."""
    members = finding.live if isinstance(finding.live, list) else [""]
    return [(finding.details["rule"], finding.code, finding.field or "", str(member)) for member in members]


def _held(finding: Finding, case: Case, held: str, why: str) -> Finding:
    accept, restore = (command("idwarden", verb, case.resource) for verb in ("accept", "restore"))
    return replace(
        finding,
        message=f"{finding.message} It is held, because {why}.",
        fix=f"To keep it, run: {accept}  To undo it, run: {restore}",
        details=finding.details | {"held": held},
    )
