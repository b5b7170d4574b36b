"""What must hold after a run of `Operations`. Each check yields its violations."""

from collections import Counter

from idwarden.primitives.clock import HOUR
from idwarden_cli.sandbox.services.organizations import SECURITY, WORKLOADS
from tests.lab import WEB
from tests.simulation.faults import RESTORE_LIMIT
from tests.simulation.guarantees import bounded, g3, no_bug
from tests.simulation.truth import DEPLOYER


def stayed(world, account, parent, start, end):
    """Whether the account was open and in that OU all that time."""
    places = world.places[account]
    first = max(index for index, place in enumerate(places) if place[0] < start or index == 0)
    return all(place[1:] == (parent, "ACTIVE") for place in places[first:] if place[0] <= end)


def differs(world, subject):
    if subject.resource in world.deleted:
        return True
    atoms = {atom: value for atom, value in subject.atoms().items() if subject.manages(atom)}
    if subject is world.client:
        deployed = [each.changed.get("access_token_validity") for each in subject.edits if each.by == DEPLOYER]
        return atoms["access_token_validity"] not in ("1h", *deployed)
    if subject is world.set:
        return {*atoms} != {f"assignments:{id}/GROUP/{world.group}" for id in world.assigned_accounts()}
    return {*atoms} != {f"audiences:{each}" for each in ("a0", *world.claims.values())}


def g2(run):
    world = run.schedule
    for subject in run.subjects:
        stored = run.stored(subject)
        if not stored.config.documents:
            yield f"{subject.resource} has lost its desired config"
        if world.orders["accept", subject.resource] or stored.config.retired or not differs(world, subject):
            continue
        if not stored.state.told.incident:
            yield f"{subject.resource} differs from its desired config, and no incident is open"
        elif subject.mode == "enforce" and not any(map(_explains_drift, stored.state.shown.status.findings)):
            yield f"{subject.resource} was not restored, and no finding says why"
    if world.unheard_moves:
        yield f"an hour after a tick, nothing told of the assignments in {world.unheard_moves}"


def _explains_drift(finding):
    brakes = ("restore_loop", "restores_paused", "removal_limit", "deleted")
    left_alone = finding.code == "assignment_missing" and "restore_assignments" in (finding.fix or "")
    return finding.code in brakes or "claim_" in finding.code or "held" in finding.details or left_alone


def g5(run):
    world = run.schedule
    for write in world.client.writes:
        edits = [each for each in world.client.edits if each.time < write.read_at]
        ordered = any(time <= write.time for time in world.orders["restore", world.client.resource])
        deployed = edits and edits[-1].by == DEPLOYER and edits[-1].changed and not ordered
        if deployed and stayed(world, WEB, SECURITY, edits[-1].time + 0.001, write.time):
            yield "a deployer's change was reverted, though its account's OU trusts it"
    for each in world.circumstances:
        removal = each.operation == "DeleteAccountAssignment" and not world.orders["accept", each.subject.resource]
        if (
            removal
            and each.principal == world.group
            and stayed(world, each.account, WORKLOADS, each.worker_started, each.time)
        ):
            yield f"the group lost its assignment in {each.account}, which is in the declared OU"


def g8(run):
    yield from (f"every look failed, and the status said {outcome}" for outcome in run.schedule.blind_statuses)
    yield from (
        f"a failed read was recorded as {outcome}" for outcome in run.schedule.blind_records if outcome != "retired"
    )


def g9(run):
    if run.schedule.secret in run.lab.everything_kept():
        yield "the client's secret was stored, logged or sent"


def g10(run):
    for each in run.schedule.circumstances:
        if each.subject.mode != "enforce" and each.ordered_at < 0:
            yield f"{each.subject.resource} was written to in mode {each.subject.mode}"


def g11(run):
    writes = run.schedule.circumstances
    removals = [each for each in writes if each.operation == "DeleteAccountAssignment" and each.ordered_at < 0]
    for first in removals:
        # A removal is counted up to a function's timeout before it is made.
        if len({each.account for each in removals if 0 <= each.time - first.time < HOUR - 180}) > RESTORE_LIMIT:
            yield "assignments were removed in more accounts in an hour than the limit allows"
    # One write may have been on its way when the brake was stored.
    braked = Counter(
        (each.subject.resource, each.braked_since)
        for each in writes
        if each.braked_since and each.ordered_at < each.braked_since
    )
    yield from (
        f"{resource} got {n} writes under a pause or an exemption" for (resource, _), n in braked.items() if n > 1
    )


CHECKS = {check.__name__.upper(): check for check in (g2, g3, g5, g8, g9, g10, g11, bounded, no_bug)}
