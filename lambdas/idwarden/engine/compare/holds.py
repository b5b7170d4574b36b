"""Differences that `enforce` leaves for a person to decide, and how their findings say so. Pure."""

from collections.abc import Iterable

from idwarden.engine.authorship.verdicts import Authorship, Hold
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Live
from idwarden.model import Finding, Mode, Severity
from idwarden.model.values import EXISTS, Difference, field_of, overlay
from idwarden.policy.new_violations import violations
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command, series

KEEP_OR_UNDO = "Ask its author, then keep it or undo it."
REASONS: dict[str, str] = {
    Hold.CREATED: "nobody has accepted this {noun}, which no trusted deployer created",
    Hold.BREAK_GLASS: "a break-glass role made this change",
    Hold.SUSPECT_ROLE: "the trusted role that made this change was suspect at the time",
    Hold.UNEXPLAINED: "no event says who made this change, and it may have been a trusted role",
    Hold.DOUBT: "trusted and untrusted roles both had a hand in this value",
    Hold.OUTSIDER: "an outsider made this change before the baseline was taken, so the baseline leaves it out",
    Hold.ADMINISTRATOR: "restoring it would give administrator access that nobody has declared",
}


def held_for_its_author(finding: Finding, inputs: Inputs, holds: dict[str, Hold]) -> Finding:
    if EXISTS in finding.atoms:
        return finding
    hold = min((holds[atom] for atom in finding.atoms), key=list(Hold).index)
    if hold is Hold.OUTSIDER and inputs.policy.outsider_changes == "record":
        finding = replace(finding, severity=Severity.INFO)
    if hold is Hold.DOUBT and inputs.policy.mode is Mode.ENFORCE:
        # An earlier alert may have promised its restore.
        finding = replace(finding, marks=(*finding.identity, f"held {finding.code} {finding.field}"))
    return _held(finding, inputs, str(hold), REASONS[hold].format(noun=inputs.kind.noun))


def held_for_a_rule(finding: Finding, inputs: Inputs, broken: dict[str, list[str]]) -> Finding:
    rules = series(sorted({rule for atom in finding.atoms for rule in broken[atom]}))
    held = _held(finding, inputs, "rule", f"writing the desired value would break {rules}")
    fix = "Keep it, correct the desired config, or waive the rule."
    return replace(held, fix=fix, restorable=False)


def rule_breakers(inputs: Inputs, live: Live, found: list[Difference], now: float) -> dict[str, list[str]]:
    """The desired values that would break a rule if they were written, each with those rules."""
    kind, policy = inputs.kind, inputs.policy
    candidates = [each for each in found if each.atom != EXISTS and each.field not in kind.derived]
    if not (candidates and policy.rules and live.exists):
        return {}
    earlier = violations(policy, kind, live.values, now, live).keys()

    def added(written: Iterable[Difference]) -> list[str]:
        values = overlay(live.values, {each.atom: each.desired for each in written})
        return sorted({rule for rule, *_ in violations(policy, kind, values, now, live).keys() - earlier})

    if not (together := added(candidates)):
        return {}
    alone = {each.atom: rules for each in candidates if (rules := added([each]))}
    rest = [each for each in candidates if each.atom not in alone]
    held = rest if added(rest) else _emptying(live, rest, set(map(field_of, alone)) - {kind.field_in_parts})
    return alone | dict.fromkeys((each.atom for each in held), together)


def _emptying(live: Live, written: list[Difference], half_held: set[str]) -> list[Difference]:
    """Half of an exchange must not leave a list empty, which would end every sign-in."""
    left = overlay(live.values, {each.atom: each.desired for each in written})
    return [each for each in written if each.field in half_held and left.get(each.field) == []]


def team_breakers(inputs: Inputs, authorship: Authorship, found: list[Difference]) -> dict[str, list[str]]:
    """What a team's document would newly set outside the team's accounts. An outsider's change is still undone."""
    if not inputs.policy.beyond_team:
        return {}
    limit, origins = f"its team's limits in {series(inputs.policy.beyond_team)}", authorship.replayed.origins
    return {
        each.atom: [limit]
        for each in found
        if each.field not in inputs.kind.derived
        if each.atom not in origins or origins[each.atom].time < authorship.context.decided_at(each.atom)
    }


def patch_advice(inputs: Inputs) -> str:
    return f"For the change to your code, run: {command('idwarden', 'patch', inputs.resource)}"


def _held(finding: Finding, inputs: Inputs, held: str, why: str) -> Finding:
    return replace(
        finding,
        message=f"{finding.message} It is held, because {why}.",
        fix=f"{KEEP_OR_UNDO} {patch_advice(inputs)}" if held == Hold.BREAK_GLASS else KEEP_OR_UNDO,
        details=finding.details | {"held": held},
        held=True,
    )
