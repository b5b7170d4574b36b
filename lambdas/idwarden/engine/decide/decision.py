"""What was decided, and the writes that would carry it out."""

from dataclasses import field

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Step, Unsafe
from idwarden.model import Finding, Outcome, Severity
from idwarden.model.values import MAIN_PART, Difference, by_field
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.redaction import has_redaction
from idwarden.store.state import Block

_PARTS_AT_ONCE = 10


@frozen
class Decision:
    reason: Finding | None = None  # why drift stays
    outcome: Outcome = Outcome.DRIFTED  # of drift that stays
    block: Block | None = None
    steps: list[Step] = field(default_factory=list)
    restoring: list[Difference] = field(default_factory=list)
    counted: tuple[str, ...] = ()  # the atoms for which this is an attempt, of which there is a limit
    trips_fleet: bool = False
    holds_removals: bool = False
    would_restore: bool | None = None
    resume_at: float | None = None
    parts: tuple[str, ...] = ()  # to be read afresh before they can be written
    ordered: bool = False  # by an operator
    pending: bool = False  # nothing but their deadlines holds up the remaining restores


def with_steps(inputs: Inputs, assessment: Assessment, restoring: list[Difference], decision: Decision) -> Decision:
    kind, live, intent = inputs.kind, assessment.live, inputs.state.restoring.intent
    if intent:  # what was begun is finished first, however much more keeps coming
        restoring = sorted(restoring, key=lambda each: each.atom not in intent.wanted)
    fresh = [each for each in restoring if kind.part_of(each.atom) in live.parts]
    parts = tuple(dict.fromkeys(kind.part_of(each.atom) for each in restoring))[:_PARTS_AT_ONCE]
    try:
        steps = planned_steps(inputs, assessment, fresh) if fresh else []
    except Unsafe as unsafe:
        # One field that cannot be written must not shield the others.
        safe = [
            each for found in by_field(fresh).values() if _can_write(inputs, assessment, found) for each in found
        ]
        if 0 < len(safe) < len(fresh):
            return with_steps(inputs, assessment, safe, decision)
        return Decision(outcome=Outcome.RESTORE_FAILED, reason=unsafe.finding)
    if not steps and live.parts.issuperset((MAIN_PART, *parts)):
        return decision  # no further read would give the kind anything to do
    return replace(decision, steps=steps, restoring=restoring, parts=parts)


def planned_steps(inputs: Inputs, assessment: Assessment, found: list[Difference]) -> list[Step]:
    """May raise `Unsafe`."""
    if inputs.kind.restores is None:
        return []
    inputs.kind.restores.check(comparison := assessment.comparison(found))
    steps = inputs.kind.writes.plan(comparison)
    possible = [step for step in steps if not has_redaction(step.params, assessment.live.urls)]
    if steps and not possible:
        message = "Not restored: the write needs a URL with a credential in it, which idwarden does not keep."
        fix = f"Correct the {inputs.kind.noun} with the tool that manages it."
        raise Unsafe(Finding("credential_not_kept", Severity.HIGH, message, fix=fix))
    return possible


def _can_write(inputs: Inputs, assessment: Assessment, found: list[Difference]) -> bool:
    try:
        return bool(planned_steps(inputs, assessment, found))
    except Unsafe:
        return False


def foreseen_steps(inputs: Inputs, assessment: Assessment) -> list[Step] | None:
    """What `enforce` would write first, once things have settled. None if it would not restore at all."""
    found = foreseen_differences(assessment)
    fresh = [each for each in found if inputs.kind.part_of(each.atom) in assessment.live.parts]
    try:
        return planned_steps(inputs, assessment, fresh) if fresh else [] if found else None
    except Unsafe:
        return None


def foreseen_differences(assessment: Assessment) -> list[Difference]:
    findings = (*assessment.drift, *assessment.waiting)
    atoms = {atom for each in findings if each.restorable and not each.held for atom in each.atoms}
    return [each for each in assessment.open if each.atom in atoms]
