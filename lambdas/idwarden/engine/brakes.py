"""What stops a restore that is due: an exemption, a pause, a refusal, a fight, or one of the limits. Pure."""

from collections import Counter

from idwarden.clock import HOUR, iso
from idwarden.config.documents import Config
from idwarden.config.policy import Standing
from idwarden.engine.assess import Assessment
from idwarden.engine.case import Case
from idwarden.engine.state import Block, State
from idwarden.frozen import frozen
from idwarden.kinds.protocol import Kind
from idwarden.model import Finding, Outcome, Severity
from idwarden.store.cells import Fleet
from idwarden.text import command, count, series
from idwarden.values import MAIN_PART, Difference, digest, field_of

MOST_ATTEMPTS = 3


@frozen
class Stop:
    finding: Finding
    outcome: Outcome = Outcome.DRIFTED
    block: Block | None = None
    until: float | None = None
    holds_removals: bool = False


def exemption(config: Config, now: float) -> Stop | None:
    if not (found := config.exemption) or found.until <= now:
        return None
    message = f"Exempt from restores until {iso(found.until)}, by {found.by}: {found.reason}"
    return Stop(Finding("exempted", Severity.INFO, message), Outcome.EXEMPTED, until=found.until)


def pause(fleet: Fleet, now: float) -> Stop | None:
    if not (found := fleet.pause_at(now)):
        return None
    why = f"by {found.by}" + (f" until {iso(found.until)}" if found.until else "")
    return Stop(_paused(why + (f": {found.reason}" if found.reason else "")), until=found.until)


def countermand(config: Config, fleet: Fleet, ordered_at: float, now: float) -> Stop | None:
    """An order overrides the exemption and the pause that its operator could see, and no later one."""
    exempted = config.exemption is not None and config.exemption.since > ordered_at
    paused = fleet.pause is not None and fleet.pause.since > ordered_at
    return (exemption(config, now) if exempted else None) or (pause(fleet, now) if paused else None)


def refusal(case: Case, assessment: Assessment) -> Stop | None:
    block = case.state.block
    if block and not block.atoms and block.fingerprint in (fingerprint(assessment), _fighting(assessment)):
        return Stop(block.finding, Outcome.RESTORE_FAILED, block)
    return None


def fingerprint(assessment: Assessment) -> str:
    """Of the drift and the config. A restore that AWS refused is tried again only when this changes."""
    drift = [[each.atom, each.desired, each.live] for each in assessment.open]
    return digest([drift, assessment.attribution.ledger.applied])


def fleet_key(resource: str) -> str:
    return digest(resource, 10)


def fleet_limit(case: Case, fleet: Fleet, now: float) -> Stop | None:
    restored, limit = (
        {key for key, time in fleet.restored.items() if time > now - HOUR},
        case.settings.restore_limit,
    )
    if len(restored) < limit or fleet_key(case.resource) in (*restored, *fleet.approved):
        return None
    return Stop(_paused(f"by idwarden, after {count(limit, 'resource')} in an hour"))


def losing_accounts(kind: Kind, found: list[Difference]) -> set[str]:
    """Where restoring these differences takes somebody's access away."""
    return {kind.part_of(each.atom) for each in found if each.live} - {MAIN_PART}


def recent_removals(state: State, now: float) -> dict[str, float]:
    return {account: time for account, time in state.removals.items() if time > now - HOUR}


def removal_limit(case: Case, assessment: Assessment, now: float) -> Stop | None:
    """Counts the whole plan, due or not, so that one that would pass the limit does not start."""
    losing = losing_accounts(case.kind, [each for each in assessment.open if each.atom in assessment.deadlines])
    total, limit = len({*losing, *recent_removals(case.state, now)}), case.settings.restore_limit
    if not losing or (total <= limit and not removals_held_at(case, assessment)):
        return None
    finding = Finding(
        "removal_limit",
        Severity.CRITICAL,
        f"idwarden has stopped restoring this {case.kind.noun}, because that would take access away in more than "
        f"{count(limit, 'account')} within an hour. Still to lose it: {series(sorted(losing))}. Accounts may have "
        "moved to another OU, or the desired config may be wrong.",
        fix=f"Correct the desired config. If it is right, run: {command('idwarden', 'restore', case.resource)}",
        details={"accounts": sorted(losing), "limit": limit},
    )
    return Stop(finding, holds_removals=True)


def removals_held_at(case: Case, assessment: Assessment) -> float:
    """Time does not end the hold. An order does, and so does declaring the members anew, or their being right."""
    since, declared = case.state.removals_held_at, assessment.config.applied_at.get(case.kind.partitioned or "", 0)
    return since if since > declared and losing_accounts(case.kind, assessment.open) else 0


def countable(case: Case, assessment: Assessment, due: list[Difference], now: float) -> list[Difference]:
    """Leaves out removals that no call explains, while unread accounts could take the plan past the limit."""
    kind, origins = case.kind, assessment.attribution.replayed.origins
    unread = set(assessment.live.all_parts).difference(assessment.attribution.ledger.parts)
    possible = {*unread, *losing_accounts(kind, assessment.open), *recent_removals(case.state, now)}
    if not unread or len(possible) <= case.settings.restore_limit:
        return due
    return [
        each
        for each in due
        if not losing_accounts(kind, [each]) or (each.atom in origins and origins[each.atom].actor)
    ]


def attempts_at(state: State, now: float) -> Counter[str]:
    """In the last hour, by atom. Version 0.1.0 counted for the whole resource, and its attempts are under ""."""
    return Counter(atom for each in state.attempts if each.time > now - HOUR for atom in each.atoms or ("",))


def subject_of(case: Case, difference: Difference) -> str:
    """What attempts are counted by. A derived field is mended as a whole."""
    return difference.field if difference.field in case.kind.derived else difference.atom


def is_attempt(case: Case, assessment: Assessment, difference: Difference) -> bool:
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


def fight(case: Case, assessment: Assessment, now: float) -> tuple[Stop | None, list[Difference]]:
    """Gives up on each value that keeps coming back. Also gives the values that are still to be restored."""
    state, attempts = case.state, attempts_at(case.state, now)
    earlier = state.block if state.block and state.block.fingerprint == _fighting(assessment) else None
    differing = {subject_of(case, each) for each in assessment.open}
    given_up = differing.intersection(earlier.atoms if earlier else ())
    exhausted = {
        subject
        for each in assessment.ready
        if attempts[subject := subject_of(case, each)] + attempts[""] >= MOST_ATTEMPTS
        and is_attempt(case, assessment, each)
    }
    lost = given_up | exhausted
    rest = [each for each in assessment.ready if subject_of(case, each) not in lost]
    # The last attempt may yet succeed.
    fought = given_up if state.intent and assessment.live.requests & {*state.intent.tokens} else lost
    if not fought:
        return None, rest
    if earlier and fought == given_up:
        finding = earlier.finding
    else:
        origins = assessment.attribution.replayed.origins
        rivals = {each.against for each in state.attempts if not each.atoms or fought.intersection(each.atoms)}
        rivals |= {origin.actor.arn for atom in fought if (origin := origins.get(atom)) and origin.actor}
        finding = _restore_loop(case, sorted(fought), sorted(filter(None, rivals)))
    return Stop(finding, Outcome.RESTORE_FAILED, Block(_fighting(assessment), finding, tuple(sorted(fought)))), rest


def _fighting(assessment: Assessment) -> str:
    return digest(["fight", assessment.attribution.ledger.applied])


def _paused(why: str) -> Finding:
    return Finding(
        "restores_paused", Severity.LOW, f"Not restored: restores were paused {why}.", fix="Run: idwarden resume"
    )


def _restore_loop(case: Case, atoms: list[str], rivals: list[str]) -> Finding:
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
