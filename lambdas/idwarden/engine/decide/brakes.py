"""What stops a restore that is due: an exemption, a pause, a refusal, a fight, or one of the limits. Pure."""

from collections import Counter

from idwarden.config.documents import Config
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.decide.decision import Decision
from idwarden.engine.inputs import Inputs
from idwarden.kinds.protocol import Kind
from idwarden.model import Finding, Outcome, Severity, Standing
from idwarden.model.values import MAIN_PART, Difference, digest, field_of
from idwarden.primitives.clock import HOUR, iso
from idwarden.primitives.text import command, count, series
from idwarden.store.fleet import Fleet, fleet_key
from idwarden.store.state import Block, State

MOST_ATTEMPTS = 3


def exemption(config: Config, now: float) -> Decision | None:
    if not (found := config.exemption) or found.until <= now:
        return None
    message = f"Exempt from restores until {iso(found.until)}, by {found.by}: {found.reason}"
    return Decision(Finding("exempted", Severity.INFO, message), Outcome.EXEMPTED, resume_at=found.until)


def pause(fleet: Fleet, now: float) -> Decision | None:
    if not (found := fleet.pause_at(now)):
        return None
    why = f"by {found.by}" + (f" until {iso(found.until)}" if found.until else "")
    return Decision(_paused(why + (f": {found.reason}" if found.reason else "")), resume_at=found.until)


def later_brake(config: Config, fleet: Fleet, ordered_at: float, now: float) -> Decision | None:
    """An order overrides the exemption and the pause that its operator could see, and no later one."""
    exempted = config.exemption is not None and config.exemption.since > ordered_at
    paused = fleet.pause is not None and fleet.pause.since > ordered_at
    return (exemption(config, now) if exempted else None) or (pause(fleet, now) if paused else None)


def refusal(inputs: Inputs, assessment: Assessment) -> Decision | None:
    block = inputs.state.restoring.block
    if block and not block.atoms and block.fingerprint in (fingerprint(assessment), _fighting(assessment)):
        return Decision(block.finding, Outcome.RESTORE_FAILED, block)
    return None


def fingerprint(assessment: Assessment) -> str:
    """Of the drift and the config. A restore that AWS refused is tried again only when this changes."""
    drift = [[each.atom, each.desired, each.live] for each in assessment.open]
    return digest([drift, assessment.authorship.ledger.applied])


def fleet_limit(inputs: Inputs, fleet: Fleet, now: float) -> Decision | None:
    restored = {key for key, time in fleet.restored.items() if time > now - HOUR}
    limit = inputs.settings.restore_limit
    if len(restored) < limit or fleet_key(inputs.resource) in (*restored, *fleet.approved):
        return None
    return Decision(_paused(f"by idwarden, after {count(limit, 'resource')} in an hour"), trips_fleet=True)


def losing_accounts(kind: Kind, found: list[Difference]) -> set[str]:
    """Where restoring these differences takes somebody's access away."""
    return {kind.part_of(each.atom) for each in found if each.live} - {MAIN_PART}


def recent_removals(state: State, now: float) -> dict[str, float]:
    return {account: time for account, time in state.restoring.removals.items() if time > now - HOUR}


def removal_limit(inputs: Inputs, assessment: Assessment, now: float) -> Decision | None:
    """Counts the whole plan, due or not, so that one that would pass the limit does not start."""
    losing = losing_accounts(inputs.kind, [each for each in assessment.open if each.atom in assessment.deadlines])
    total, limit = len({*losing, *recent_removals(inputs.state, now)}), inputs.settings.restore_limit
    if not losing or (total <= limit and not removals_held_at(inputs, assessment)):
        return None
    finding = Finding(
        "removal_limit",
        Severity.CRITICAL,
        f"idwarden has stopped restoring this {inputs.kind.noun}, because that would take access away in more than "
        f"{count(limit, 'account')} within an hour. Still to lose it: {series(sorted(losing))}. Accounts may have "
        "moved to another OU, or the desired config may be wrong.",
        fix=f"Correct the desired config. If it is right, run: {command('idwarden', 'restore', inputs.resource)}",
        details={"accounts": sorted(losing), "limit": limit},
    )
    return Decision(finding, holds_removals=True)


def removals_held_at(inputs: Inputs, assessment: Assessment) -> float:
    """When removals were held, or 0. Only `restore`, a new `apply` or the end of the drift lifts the hold."""
    since = inputs.state.restoring.removals_held_at
    declared = assessment.config.applied_at.get(inputs.kind.field_in_parts or "", 0)
    return since if since > declared and losing_accounts(inputs.kind, assessment.open) else 0


def countable(inputs: Inputs, assessment: Assessment, due: list[Difference], now: float) -> list[Difference]:
    """Leaves out removals that no call explains, while unread accounts could take the plan past the limit."""
    kind, origins = inputs.kind, assessment.authorship.replayed.origins
    unread = set(assessment.live.all_parts).difference(assessment.authorship.ledger.parts)
    possible = {*unread, *losing_accounts(kind, assessment.open), *recent_removals(inputs.state, now)}
    if not unread or len(possible) <= inputs.settings.restore_limit:
        return due
    return [
        each
        for each in due
        if not losing_accounts(kind, [each]) or (each.atom in origins and origins[each.atom].actor)
    ]


def attempts_at(state: State, now: float) -> Counter[str]:
    """In the last hour, by atom. Version 0.1.0 counted for the whole resource, and its attempts are under ""."""
    return Counter(
        atom for each in state.restoring.attempts if each.time > now - HOUR for atom in each.atoms or ("",)
    )


def subject_of(inputs: Inputs, difference: Difference) -> str:
    """What attempts are counted by. A derived field is mended as a whole."""
    return difference.field if difference.field in inputs.kind.derived else difference.atom


def is_attempt(inputs: Inputs, assessment: Assessment, difference: Difference) -> bool:
    """Whether a write counts towards the limit on fights. The first write of a new desired value does not."""
    intent, origin = inputs.state.restoring.intent, assessment.authorship.replayed.origins.get(difference.atom)
    if difference.field in inputs.kind.derived:
        return True
    if intent and difference.atom in intent.wanted and difference.atom not in intent.unwritten:
        return True
    return (
        origin is not None
        and origin.standing is not Standing.FOUND
        and origin.time >= assessment.config.applied_at.get(field_of(difference.atom), 0)
    )


def fight(inputs: Inputs, assessment: Assessment, now: float) -> tuple[Decision | None, list[Difference]]:
    """Gives up on each value that keeps coming back. Also gives the values that are still to be restored."""
    state, attempts = inputs.state, attempts_at(inputs.state, now)
    earlier = (
        state.restoring.block
        if state.restoring.block and state.restoring.block.fingerprint == _fighting(assessment)
        else None
    )
    differing = {subject_of(inputs, each) for each in assessment.open}
    given_up = differing.intersection(earlier.atoms if earlier else ())
    exhausted = {
        subject
        for each in assessment.ready
        if attempts[subject := subject_of(inputs, each)] + attempts[""] >= MOST_ATTEMPTS
        and is_attempt(inputs, assessment, each)
    }
    lost = given_up | exhausted
    rest = [each for each in assessment.ready if subject_of(inputs, each) not in lost]
    # The last attempt may yet succeed.
    fought = given_up if assessment.restore and assessment.restore.following else lost
    if not fought:
        return None, rest
    if earlier and fought == given_up:
        finding = earlier.finding
    else:
        finding = _restore_loop(inputs, sorted(fought), _rivals(state, assessment, fought))
    block = Block(_fighting(assessment), finding, tuple(sorted(fought)))
    return Decision(finding, Outcome.RESTORE_FAILED, block), rest


def _rivals(state: State, assessment: Assessment, fought: set[str]) -> list[str]:
    origins, attempts = assessment.authorship.replayed.origins, state.restoring.attempts
    rivals = {each.against for each in attempts if not each.atoms or fought.intersection(each.atoms)}
    rivals |= {origin.actor.arn for atom in fought if (origin := origins.get(atom)) and origin.actor}
    return sorted(filter(None, rivals))


def _fighting(assessment: Assessment) -> str:
    return digest(["fight", assessment.authorship.ledger.applied])


def _paused(why: str) -> Finding:
    return Finding(
        "restores_paused", Severity.LOW, f"Not restored: restores were paused {why}.", fix="Run: idwarden resume"
    )


def _restore_loop(inputs: Inputs, atoms: list[str], rivals: list[str]) -> Finding:
    return Finding(
        "restore_loop",
        Severity.CRITICAL,
        f"idwarden has stopped restoring {series(atoms, 3)} of this {inputs.kind.noun}, after "
        f"{MOST_ATTEMPTS} attempts in an hour. "
        + (
            f"It is fighting {series(rivals)}."
            if rivals
            else "The attempts did not hold, and no event names anyone."
        ),
        fix=f"Stop the other writer or trust it, then run: {command('idwarden', 'restore', inputs.resource)}",
        details={"by": rivals},
    )
