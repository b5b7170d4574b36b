"""A plan's findings. The loop tells how live strayed from desired, and a plan tells of the way back."""

from collections.abc import Iterable

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.outsiders import meanings
from idwarden.engine.inputs import Inputs
from idwarden.model import Finding
from idwarden.model.values import EXISTS, Difference, overlay
from idwarden.primitives.frozen import replace


def findings_to_come(inputs: Inputs, assessment: Assessment, found: Iterable[Finding]) -> list[Finding]:
    drift = [each for each in (*assessment.drift, *assessment.waiting) if each.matters and _turns(inputs, each)]
    replaced = {(each.code, each.field) for each in drift}
    rest = [
        each
        for each in found
        if (each.matters or each.code == "claim_waiting") and (each.code, each.field) not in replaced
    ]
    return [*(turned for each in drift for turned in _turned(inputs, assessment, each)), *rest]


def _turns(inputs: Inputs, finding: Finding) -> bool:
    """A value that is held for its author stays, and that author's change is what there is to tell."""
    stays = finding.held and finding.details.get("held") != "rule"
    return bool(finding.atoms) and not (stays or EXISTS in finding.atoms or finding.field in inputs.kind.derived)


def _turned(inputs: Inputs, assessment: Assessment, finding: Finding) -> list[Finding]:
    differences = [each for each in assessment.open if each.atom in finding.atoms]
    then = replace(
        assessment.live, values=overlay(assessment.live.values, {each.atom: each.desired for each in differences})
    )
    back = [Difference(each.atom, each.live, each.desired) for each in differences]
    held = " idwarden will not write it, because it breaks a rule." * finding.held
    return [
        replace(finding, severity=each.severity, message=f"Once live matches: {each.message}{held}", fix=None)
        for each in meanings(inputs, then, back)
    ] or [finding]
