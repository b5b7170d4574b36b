"""The rules that decide, in order. The first that has something to say settles it."""

from collections.abc import Callable

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.holds import rule_breakers
from idwarden.engine.decide import brakes
from idwarden.engine.decide.decision import Decision, foreseen_steps, with_steps
from idwarden.engine.inputs import Inputs
from idwarden.engine.restore_progress import is_stuck
from idwarden.model import Cause, Change, Finding, Mode, Severity
from idwarden.model.values import Difference
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import series
from idwarden.store.fleet import Fleet


@frozen
class Question:
    inputs: Inputs
    assessment: Assessment
    fleet: Fleet
    now: float
    order: Change | None  # an operator's `restore`


def decide(
    inputs: Inputs, assessment: Assessment, fleet: Fleet, now: float, order: Change | None = None
) -> Decision:
    question = Question(inputs, assessment, fleet, now, order)
    return next(decision for rule in _RULES if (decision := rule(question)))


def _new_order(question: Question) -> Decision | None:
    """An operator's `restore` overrides the mode, holds and brakes, but not safety or a rule."""
    return _obeying(question, _restorable(question.assessment), question.order.time) if question.order else None


def _order_under_way(question: Question) -> Decision | None:
    """An order that takes several rounds goes on for what it covered, as long as it is getting somewhere."""
    intent = question.inputs.state.restoring.intent
    if not intent or intent.trigger.type is not Cause.RESTORE:
        return None
    left = [each for each in _restorable(question.assessment) if intent.before.get(each.atom, ...) == each.live]
    if not left or is_stuck(intent, len(left), brakes.MOST_ATTEMPTS, question.now):
        return None
    return _obeying(question, left, intent.ordered_at)


def _exempted(question: Question) -> Decision | None:
    return (
        brakes.exemption(question.assessment.config, question.now)
        if question.assessment.drift or question.assessment.waiting
        else None
    )


def _not_enforcing(question: Question) -> Decision | None:
    if question.inputs.policy.mode is Mode.ENFORCE:
        return None
    return Decision(
        would_restore=foreseen_steps(question.inputs, question.assessment) is not None
        if question.assessment.open
        else None
    )


def _watch_only(question: Question) -> Decision | None:
    if question.inputs.kind.restores or not any(each.matters for each in question.assessment.drift):
        return None
    message = f"Not restored: the mode is enforce, but idwarden only watches {question.inputs.kind.noun}s."
    return Decision(reason=Finding("watch_only", Severity.INFO, message))


def _nothing_to_restore(question: Question) -> Decision | None:
    return None if question.assessment.deadlines else Decision()


def _writes_not_allowed(question: Question) -> Decision | None:
    if (kind := question.inputs.kind).name in question.inputs.settings.restorable:
        return None
    message = f"Not restored: the mode is enforce, but this deployment is not allowed to write to {kind.noun}s."
    fix = f"Add {kind.name} to the restorable_kinds setting and deploy again, or use mode alert."
    return Decision(reason=Finding("restore_not_allowed", Severity.LOW, message, fix=fix))


def _refused_before(question: Question) -> Decision | None:
    return brakes.refusal(question.inputs, question.assessment)


def _too_many_removals(question: Question) -> Decision | None:
    return brakes.removal_limit(question.inputs, question.assessment, question.now)


def _paused(question: Question) -> Decision | None:
    return brakes.pause(question.fleet, question.now)


def _restore_what_is_due(question: Question) -> Decision:
    inputs, assessment = question.inputs, question.assessment
    fight, restoring = brakes.fight(inputs, assessment, question.now)
    decision = replace(fight or Decision(), pending=True)
    if not (restoring := brakes.countable(inputs, assessment, restoring, question.now)):
        return decision
    latest = min(assessment.deadlines[each.atom].latest for each in restoring)
    if assessment.live.busy and question.now < latest:
        return replace(decision, resume_at=latest)
    if stopped := brakes.fleet_limit(inputs, question.fleet, question.now):
        return stopped
    decision = with_steps(inputs, assessment, restoring, decision)
    written = {atom for step in decision.steps for atom in step.atoms}
    counted = {
        brakes.subject_of(inputs, each)
        for each in restoring
        if each.atom in written and brakes.is_attempt(inputs, assessment, each)
    }
    return replace(decision, counted=tuple(sorted(counted | (written & inputs.kind.derived))))


_RULES: tuple[Callable[[Question], Decision | None], ...] = (
    _new_order,
    _order_under_way,
    _exempted,
    _not_enforcing,
    _watch_only,
    _nothing_to_restore,
    _writes_not_allowed,
    _refused_before,
    _too_many_removals,
    _paused,
    _restore_what_is_due,
)


def _obeying(question: Question, restoring: list[Difference], ordered_at: float) -> Decision:
    if not restoring:
        return Decision()
    if stopped := _writes_not_allowed(question) or brakes.later_brake(
        question.assessment.config, question.fleet, ordered_at, question.now
    ):
        return stopped
    if question.assessment.live.busy:
        return Decision()
    broken = rule_breakers(question.inputs, question.assessment.live, restoring, question.now)
    if not (restoring := [each for each in restoring if each.atom not in broken]):
        rules = series(sorted({rule for each in broken.values() for rule in each}))
        message = f"Not restored: writing the desired value would break {rules}."
        return Decision(reason=Finding("breaks_rule", Severity.LOW, message))
    return with_steps(question.inputs, question.assessment, restoring, Decision(ordered=True))


def _restorable(assessment: Assessment) -> list[Difference]:
    findings = (*assessment.drift, *assessment.waiting)
    atoms = {atom for finding in findings if finding.restorable for atom in finding.atoms}
    return [each for each in assessment.open if each.atom in atoms]
