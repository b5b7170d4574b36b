"""Decide: whether to write, and if not, why not. Pure."""

from dataclasses import field

from idwarden.clock import HOUR
from idwarden.engine import brakes
from idwarden.engine.assess import Assessment
from idwarden.engine.brakes import Stop
from idwarden.engine.case import Case
from idwarden.engine.state import Block
from idwarden.frozen import frozen, replace
from idwarden.kinds.protocol import Step, Unsafe
from idwarden.model import Cause, Finding, Mode, Outcome, Severity
from idwarden.store.cells import Fleet
from idwarden.values import MAIN_PART, Difference, by_field

_PARTS_AT_ONCE = 10


@frozen
class Decision:
    steps: list[Step] = field(default_factory=list)
    restoring: list[Difference] = field(default_factory=list)
    counted: tuple[str, ...] = ()  # the atoms for which this is an attempt, of which there is a limit
    outcome: Outcome = Outcome.DRIFTED  # of drift that stays
    reason: Finding | None = None  # why it stays
    block: Block | None = None
    trips_fleet: bool = False
    holds_removals: bool = False
    would_restore: bool | None = None
    resume_at: float | None = None
    parts: tuple[str, ...] = ()  # to be read afresh before they can be written
    ordered: bool = False  # by an operator
    pending: bool = False  # nothing but their deadlines holds up the remaining restores


def decide(
    case: Case, assessment: Assessment, fleet: Fleet, now: float, ordered_at: float | None = None
) -> Decision:
    """An operator's `restore`, given at `ordered_at`, overrides the mode, holds and brakes, but not safety."""
    if ordered_at is not None:
        return _obeying(case, assessment, _ordered(assessment), fleet, ordered_at, now)
    if (intent := case.state.intent) and (left := _left_of_order(case, assessment, now)):
        return _obeying(case, assessment, left, fleet, intent.ordered_at, now)
    if (assessment.drift or assessment.waiting) and (stop := brakes.exemption(assessment.config, now)):
        return _stopped(stop)
    if case.policy.mode is not Mode.ENFORCE:
        return Decision(would_restore=foreseen_steps(case, assessment) is not None if assessment.open else None)
    if not assessment.deadlines:
        return Decision()
    if case.kind.name not in case.settings.restorable:
        return Decision(reason=_not_allowed(case))
    if stop := (
        brakes.refusal(case, assessment) or brakes.removal_limit(case, assessment, now) or brakes.pause(fleet, now)
    ):
        return _stopped(stop)
    return _enforcing(case, assessment, fleet, now)


def _stopped(stop: Stop) -> Decision:
    return Decision(
        outcome=stop.outcome,
        reason=stop.finding,
        block=stop.block,
        resume_at=stop.until,
        holds_removals=stop.holds_removals,
    )


def _left_of_order(case: Case, assessment: Assessment, now: float) -> list[Difference]:
    """An order that takes several rounds goes on for what it covered, as long as it is getting somewhere."""
    intent = case.state.intent
    if not intent or intent.trigger.type is not Cause.RESTORE:
        return []
    left = [each for each in _ordered(assessment) if intent.before.get(each.atom, ...) == each.live]
    stuck = (intent.sent and len(left) >= intent.outstanding) or intent.retries >= brakes.MOST_ATTEMPTS
    return [] if stuck or intent.time <= now - HOUR else left


def _obeying(
    case: Case, assessment: Assessment, restoring: list[Difference], fleet: Fleet, ordered_at: float, now: float
) -> Decision:
    if not restoring:
        return Decision()
    if case.kind.name not in case.settings.restorable:
        return Decision(reason=_not_allowed(case))
    if stop := brakes.countermand(assessment.config, fleet, ordered_at, now):
        return _stopped(stop)
    return Decision() if assessment.live.busy else _planned(case, assessment, restoring, Decision(ordered=True))


def _enforcing(case: Case, assessment: Assessment, fleet: Fleet, now: float) -> Decision:
    fight, restoring = brakes.fight(case, assessment, now)
    decision = replace(_stopped(fight) if fight else Decision(), pending=True)
    if not (restoring := brakes.countable(case, assessment, restoring, now)):
        return decision
    latest = min(assessment.deadlines[each.atom].latest for each in restoring)
    if assessment.live.busy and now < latest:
        return replace(decision, resume_at=latest)
    if stop := brakes.fleet_limit(case, fleet, now):
        return replace(_stopped(stop), trips_fleet=True)
    decision = _planned(case, assessment, restoring, decision)
    written = {atom for step in decision.steps for atom in step.atoms}
    counted = {
        brakes.subject_of(case, each)
        for each in restoring
        if each.atom in written and brakes.is_attempt(case, assessment, each)
    }
    return replace(decision, counted=tuple(sorted(counted | (written & case.kind.derived))))


def _planned(case: Case, assessment: Assessment, restoring: list[Difference], decision: Decision) -> Decision:
    kind, live, intent = case.kind, assessment.live, case.state.intent
    if intent:  # what was begun is finished first, however much more keeps coming
        restoring = sorted(restoring, key=lambda each: each.atom not in intent.wanted)
    fresh = [each for each in restoring if kind.part_of(each.atom) in live.parts]
    parts = tuple(dict.fromkeys(kind.part_of(each.atom) for each in restoring))[:_PARTS_AT_ONCE]
    try:
        steps = kind.plan(assessment.comparison(fresh)) if fresh else []
    except Unsafe as unsafe:
        # One field that cannot be written must not shield the others.
        safe = [each for found in by_field(fresh).values() if _can_write(case, assessment, found) for each in found]
        if 0 < len(safe) < len(fresh):
            return _planned(case, assessment, safe, decision)
        return Decision(outcome=Outcome.RESTORE_FAILED, reason=unsafe.finding)
    if not steps and live.parts.issuperset((MAIN_PART, *parts)):
        return decision  # no further read would give the kind anything to do
    return replace(decision, steps=steps, restoring=restoring, parts=parts)


def _can_write(case: Case, assessment: Assessment, found: list[Difference]) -> bool:
    try:
        return bool(case.kind.plan(assessment.comparison(found)))
    except Unsafe:
        return False


def _ordered(assessment: Assessment) -> list[Difference]:
    atoms = {
        atom for finding in (*assessment.drift, *assessment.waiting) if finding.restorable for atom in finding.atoms
    }
    return [each for each in assessment.open if each.atom in atoms]


def foreseen_steps(case: Case, assessment: Assessment) -> list[Step] | None:
    """What `enforce` would write first, once things have settled. Nothing if it would not restore at all."""
    found = foreseen_differences(assessment)
    fresh = [each for each in found if case.kind.part_of(each.atom) in assessment.live.parts]
    try:
        return case.kind.plan(assessment.comparison(fresh)) if fresh else [] if found else None
    except Unsafe:
        return None


def foreseen_differences(assessment: Assessment) -> list[Difference]:
    findings = (*assessment.drift, *assessment.waiting)
    atoms = {atom for each in findings if each.restorable and "held" not in each.details for atom in each.atoms}
    return [each for each in assessment.open if each.atom in atoms]


def _not_allowed(case: Case) -> Finding:
    return Finding(
        "restore_not_allowed",
        Severity.LOW,
        f"Not restored: the mode is enforce, but this deployment is not allowed to write to {case.kind.noun}s.",
        fix=f"Add {case.kind.name} to the restorable_kinds setting and deploy again, or use mode alert.",
    )
