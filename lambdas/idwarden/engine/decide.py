"""Decide: whether to write, and if not, why not. Pure."""

from collections import Counter
from dataclasses import dataclass, field, replace

from idwarden.clock import HOUR, iso
from idwarden.config.policy import Standing
from idwarden.engine.assess import Assessment
from idwarden.engine.case import Case
from idwarden.engine.state import Block, State
from idwarden.kinds.protocol import Step, Unsafe
from idwarden.model import Cause, Finding, Mode, Outcome, Severity
from idwarden.store.cells import Fleet
from idwarden.text import command, count, series
from idwarden.values import MAIN_PART, Difference, by_field, digest, field_of

MOST_ATTEMPTS = 3
_PARTS_AT_ONCE = 10


@dataclass(frozen=True)
class Decision:
    steps: list[Step] = field(default_factory=list)
    restoring: list[Difference] = field(default_factory=list)
    counted: tuple[str, ...] = ()  # the atoms for which this is an attempt, of which there is a limit
    outcome: Outcome = Outcome.DRIFTED  # of drift that stays
    reason: Finding | None = None  # why it stays
    block: Block | None = None
    trips_fleet: bool = False
    would_restore: bool | None = None
    resume_at: float | None = None
    parts: tuple[str, ...] = ()  # to be read afresh before they can be written
    pending: bool = False  # nothing but their deadlines holds up the remaining restores


def decide(case: Case, assessment: Assessment, fleet: Fleet, now: float, *, ordered: bool = False) -> Decision:
    """`ordered` is an operator's `restore`, which overrides the mode, holds and brakes, but not safety."""
    restoring = _ordered(assessment) if ordered else assessment.ready
    if (intent := case.state.intent) and intent.trigger.type is Cause.RESTORE:
        # An order that takes several rounds goes on for what it covered, as long as it is getting somewhere.
        left = [each for each in _ordered(assessment) if intent.before.get(each.atom, ...) == each.live]
        if (
            left
            and not (intent.sent and len(left) >= intent.outstanding)
            and intent.time > now - HOUR
            and intent.retries < MOST_ATTEMPTS
        ):
            restoring, ordered = left, True
    if not ordered:
        exemption = assessment.config.exemption
        if exemption and now < exemption.until and (assessment.drift or assessment.waiting):
            message = f"Exempt from restores until {iso(exemption.until)}, by {exemption.by}: {exemption.reason}"
            return Decision(
                outcome=Outcome.EXEMPTED,
                reason=Finding("exempted", Severity.INFO, message),
                resume_at=exemption.until,
            )
        if case.policy.mode is not Mode.ENFORCE:
            return Decision(would_restore=foreseen_steps(case, assessment) is not None if assessment.open else None)
    if not (restoring or (assessment.deadlines and not ordered)):
        return Decision()
    if case.kind.name not in case.settings.restorable:
        return Decision(reason=_not_allowed(case))
    if ordered:
        return Decision() if assessment.live.busy else _planned(case, assessment, restoring, Decision())
    if brake := _brake(case, assessment, fleet, now):
        return brake
    decision, restoring = _without_fights(case, assessment, now)
    if not restoring:
        return decision
    latest = min(assessment.deadlines[each.atom].latest for each in restoring)
    if assessment.live.busy and now < latest:
        return replace(decision, resume_at=latest)
    if _is_over_limit(case, fleet, now):
        reason = _paused(f"by idwarden, after {count(case.settings.restore_limit, 'resource')} in an hour")
        return Decision(reason=reason, trips_fleet=True)
    decision = _planned(case, assessment, restoring, decision)
    written = {atom for step in decision.steps for atom in step.atoms}
    counted = {
        _subject(case, each) for each in restoring if each.atom in written and _counts(case, assessment, each)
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


def attempts_at(state: State, now: float) -> Counter[str]:
    """In the last hour, by atom. Version 0.1.0 counted for the whole resource, and its attempts are under ""."""
    return Counter(atom for each in state.attempts if each.time > now - HOUR for atom in each.atoms or ("",))


def fingerprint(assessment: Assessment) -> str:
    """Of the drift and the config. A restore that AWS refused is tried again only when this changes."""
    drift = [[each.atom, each.desired, each.live] for each in assessment.open]
    return digest([drift, assessment.attribution.ledger.applied])


def fleet_key(resource: str) -> str:
    return digest(resource, 10)


def _ordered(assessment: Assessment) -> list[Difference]:
    atoms = {
        atom for finding in (*assessment.drift, *assessment.waiting) if finding.restorable for atom in finding.atoms
    }
    return [each for each in assessment.open if each.atom in atoms]


def foreseen_steps(case: Case, assessment: Assessment) -> list[Step] | None:
    """What `enforce` would write once things have settled. Nothing if it would not restore at all."""
    findings = [
        each for each in (*assessment.drift, *assessment.waiting) if each.restorable and "held" not in each.details
    ]
    atoms = {atom for finding in findings for atom in finding.atoms}
    fresh = [
        each
        for each in assessment.open
        if each.atom in atoms and case.kind.part_of(each.atom) in assessment.live.parts
    ]
    try:
        return case.kind.plan(assessment.comparison(fresh)) if fresh else [] if atoms else None
    except Unsafe:
        return None


def _subject(case: Case, difference: Difference) -> str:
    """What attempts are counted by. A derived field is mended as a whole."""
    return difference.field if difference.field in case.kind.derived else difference.atom


def _counts(case: Case, assessment: Assessment, difference: Difference) -> bool:
    """Writing a new desired value for the first time is no attempt."""
    intent, origin = case.state.intent, assessment.attribution.replayed.origins.get(difference.atom)
    if difference.field in case.kind.derived:
        return True
    if intent and difference.atom in intent.wanted and difference.atom not in intent.unwritten:
        return True
    return (
        origin is not None
        and origin.standing is not Standing.FOUND
        and origin.time >= assessment.config.applied_at.get(field_of(difference.atom), 0)
    )


def _fighting(assessment: Assessment) -> str:
    return digest(["fight", assessment.attribution.ledger.applied])


def _brake(case: Case, assessment: Assessment, fleet: Fleet, now: float) -> Decision | None:
    block = case.state.block
    if block and not block.atoms and block.fingerprint in (fingerprint(assessment), _fighting(assessment)):
        return Decision(outcome=Outcome.RESTORE_FAILED, reason=block.finding, block=block)
    if pause := fleet.pause_at(now):
        why = f"by {pause.by}" + (f" until {iso(pause.until)}" if pause.until else "")
        return Decision(reason=_paused(why + (f": {pause.reason}" if pause.reason else "")), resume_at=pause.until)
    return None


def _without_fights(case: Case, assessment: Assessment, now: float) -> tuple[Decision, list[Difference]]:
    """Gives up on each value that keeps coming back. The resource's other values are still restored."""
    state, attempts = case.state, attempts_at(case.state, now)
    earlier = state.block if state.block and state.block.fingerprint == _fighting(assessment) else None
    differing = {_subject(case, each) for each in assessment.open}
    given_up = differing.intersection(earlier.atoms if earlier else ())
    exhausted = {
        subject
        for each in assessment.ready
        if attempts[subject := _subject(case, each)] + attempts[""] >= MOST_ATTEMPTS
        and _counts(case, assessment, each)
    }
    rest = [each for each in assessment.ready if _subject(case, each) not in given_up | exhausted]
    # The last attempt may yet succeed.
    fought = (
        given_up if state.intent and assessment.live.requests & {*state.intent.tokens} else given_up | exhausted
    )
    if not fought:
        return Decision(pending=True), rest
    if earlier and fought == given_up:
        finding = earlier.finding
    else:
        origins = assessment.attribution.replayed.origins
        rivals = {each.against for each in state.attempts if not each.atoms or fought.intersection(each.atoms)}
        rivals |= {origin.actor.arn for atom in fought if (origin := origins.get(atom)) and origin.actor}
        finding = _fight(case, sorted(fought), sorted(filter(None, rivals)))
    block = Block(_fighting(assessment), finding, tuple(sorted(fought)))
    return Decision(outcome=Outcome.RESTORE_FAILED, reason=finding, block=block, pending=True), rest


def _is_over_limit(case: Case, fleet: Fleet, now: float) -> bool:
    restored = {key for key, time in fleet.restored.items() if time > now - HOUR}
    return len(restored) >= case.settings.restore_limit and fleet_key(case.resource) not in (
        *restored,
        *fleet.approved,
    )


def _not_allowed(case: Case) -> Finding:
    return Finding(
        "restore_not_allowed",
        Severity.LOW,
        f"Not restored: the mode is enforce, but this deployment is not allowed to write to {case.kind.noun}s.",
        fix=f"Add {case.kind.name} to the restorable_kinds setting and deploy again, or use mode alert.",
    )


def _paused(why: str) -> Finding:
    return Finding(
        "restores_paused", Severity.LOW, f"Not restored: restores were paused {why}.", fix="Run: idwarden resume"
    )


def _fight(case: Case, atoms: list[str], rivals: list[str]) -> Finding:
    return Finding(
        "restore_loop",
        Severity.CRITICAL,
        f"idwarden has stopped restoring {series(atoms, 3)} of this {case.kind.noun}, after "
        f"{MOST_ATTEMPTS} attempts in an hour. "
        + (
            f"It is fighting {series(rivals)}."
            if rivals
            else "The attempts did not hold, and no event names anyone."
        ),
        fix=f"Stop the other writer or trust it, then run: {command('idwarden', 'restore', case.resource)}",
        details={"by": rivals},
    )
