"""Act: store the intent, then write. A worker may die between any two lines here."""

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.engine.authorship.ledger import restored
from idwarden.engine.compare.assessment import MISSED_EVENT, Assessment
from idwarden.engine.decide.brakes import losing_accounts, recent_removals
from idwarden.engine.decide.decision import Decision
from idwarden.engine.inputs import Inputs
from idwarden.engine.record.calls import field_changes, remarks_on
from idwarden.engine.record.finding_notes import with_notes
from idwarden.engine.restore_progress import after_writes, with_next_attempt
from idwarden.model import Change, Finding
from idwarden.model.values import MAIN_PART
from idwarden.primitives.clock import HOUR
from idwarden.primitives.frozen import frozen, replace
from idwarden.runtime import Runtime
from idwarden.store.fleet import Fleet, fleet_key, read_fleet
from idwarden.store.resources import Lease
from idwarden.store.state import Attempt, Intent, Overwrite, Restoring, State, change_id
from idwarden.store.versioned import Versioned

_LONGEST_CALL = 30


@frozen
class Plan:
    """What one look has found and decided."""

    inputs: Inputs
    assessment: Assessment
    decision: Decision
    read_at: float
    order: Change | None  # an operator's `restore`


def act(
    runtime: Runtime, cloud: Cloud, lease: Lease, fleet: Versioned[Fleet], plan: Plan
) -> tuple[State, AwsError | None]:
    """The state after the writes, and the error that ended them, if any did."""
    inputs, steps, now = plan.inputs, plan.decision.steps, runtime.clock.now()
    state = _state_before_writing(plan, now)
    # The transaction fails if a pause, a policy or an `apply` has come since they were read.
    writes = [
        runtime.resources.saving(inputs.resource, state),
        runtime.configs.unchanged(inputs.config),
        fleet.setting(_counting(fleet.value, inputs.resource, now)),
    ]
    runtime.resources.commit(lease, writes, release=False)

    tokens, skipped, failure = [], [], None
    for index, step in enumerate(steps):
        if index and _is_outdated(runtime, inputs, fleet.value):
            skipped = steps[index:]
            break
        try:
            api = cloud.api(step.service, inputs.place.account, step.region or inputs.place.region)
            reply = api.once(step.operation, **step.params)
        except AwsError as error:
            failure = error
            break
        tokens += [step.token(reply)] if step.token else []
    overwrite = state.restoring.overwrite
    if overwrite and overwrite.start == plan.read_at and not failure:
        overwrite = replace(overwrite, end=runtime.clock.now())
    assert state.restoring.intent
    intent = after_writes(state.restoring.intent, tokens, skipped, failure)
    return replace(state, restoring=replace(state.restoring, intent=intent, overwrite=overwrite)), failure


def _is_outdated(runtime: Runtime, inputs: Inputs, decided_under: Fleet) -> bool:
    """Whether a pause, an exemption or a new config may have come since the decision."""
    try:
        fleet, stored = read_fleet(runtime.table).value, runtime.configs.get([inputs.resource]).get(inputs.resource)
    except AwsError:
        return True
    return (fleet.pause, fleet.policy_revision, stored.revision if stored else 0) != (
        decided_under.pause,
        decided_under.policy_revision,
        inputs.config.revision,
    )


def _state_before_writing(plan: Plan, now: float) -> State:
    inputs, decision, earlier = plan.inputs, plan.decision, plan.assessment.restore
    state, intent = inputs.state, _intent(plan, now)
    wrote = {atom: value for atom, value in intent.wanted.items() if atom not in intent.unwritten}
    losing = losing_accounts(inputs.kind, [each for each in decision.restoring if each.atom in wrote])
    resent = {name: plan.assessment.live.values[name] for step in decision.steps for name in step.resends}
    overwrite = Overwrite(plan.read_at, now + _LONGEST_CALL, resent, intent.known, wrote)
    restoring = Restoring(
        intent=with_next_attempt(earlier, intent) if earlier else intent,
        attempts=_attempts(plan, intent, now),
        overwrite=overwrite if resent else state.restoring.overwrite,
        block=decision.block,
        removals_held_at=0 if decision.ordered else state.restoring.removals_held_at,
        removals={} if decision.ordered else recent_removals(state, now) | dict.fromkeys(sorted(losing), now),
    )
    # The new attempt forgets what the last one wrote, so that goes into the ledger now.
    ledger = (
        restored(state.ledger, earlier.written, earlier.intent) if earlier and earlier.written else state.ledger
    )
    return replace(state, ledger=ledger, restoring=restoring)


def _findings(plan: Plan) -> list[Finding]:
    atoms, assessment = {each.atom for each in plan.decision.restoring}, with_notes(plan.inputs, plan.assessment)
    return [each for each in (*assessment.drift, *assessment.waiting) if atoms.intersection(each.atoms)]


def _intent(plan: Plan, now: float) -> Intent:
    inputs, assessment, decision = plan.inputs, plan.assessment, plan.decision
    wanted = {each.atom: each for each in decision.restoring if each.field not in inputs.kind.derived}
    stepped = {atom for step in decision.steps for atom in step.atoms}
    known = (*(entry.id for entry in assessment.authorship.ledger.entries), *map(change_id, inputs.changes))
    return replace(
        _story(plan, now),
        wanted={atom: each.desired for atom, each in wanted.items()},
        before={atom: each.live for atom, each in wanted.items()},
        known=tuple(dict.fromkeys(known)),
        outstanding=len(wanted),
        unwritten=tuple(atom for atom in wanted if atom not in stepped),
        early=_early(plan, stepped),
        edited=MAIN_PART in map(inputs.kind.part_of, stepped.intersection(wanted)),
        ordered_at=plan.order.time if plan.order else 0,
    )


def _story(plan: Plan, now: float) -> Intent:
    """The part of the intent from which the restore's record is made, perhaps by another worker."""
    inputs, assessment, findings = plan.inputs, plan.assessment, _findings(plan)
    author = plan.order or assessment.origin(findings)
    trigger, actor = (author.trigger, author.actor) if author and author.trigger else inputs.cause
    call = next((change for change in inputs.changes if change.trigger == trigger), None)
    findings += [replace(each, about_call=True) for each in assessment.others if each.code == MISSED_EVENT]
    findings += remarks_on(inputs, assessment, call, now) if call else ()
    changes = field_changes(assessment.authorship, call) if call else ()
    actions = tuple(step.description for step in plan.decision.steps)
    return Intent(now, {}, {}, tuple(findings), trigger, actor, changes, actions)


def _early(plan: Plan, stepped: set[str]) -> tuple[str, ...]:
    if plan.decision.ordered:
        return ()
    written = sorted(stepped.intersection(each.atom for each in plan.decision.restoring))
    return tuple(atom for atom in written if plan.assessment.deadlines[atom].early)


def _attempts(plan: Plan, intent: Intent, now: float) -> tuple[Attempt, ...]:
    """Those that count towards the limit on fights. An operator's order starts the count afresh."""
    # Publishing new edits is not another try at publishing the earlier ones.
    forgiven = plan.inputs.kind.derived if intent.edited else frozenset()
    attempts = [
        replace(each, atoms=kept)
        for each in plan.inputs.state.restoring.attempts
        if each.time > now - HOUR and not plan.order
        if (kept := tuple(atom for atom in each.atoms if atom not in forgiven)) or not each.atoms
    ]
    if plan.decision.counted:
        origin = plan.assessment.origin(_findings(plan))
        attempts.append(Attempt(now, origin.actor.arn if origin and origin.actor else None, plan.decision.counted))
    return tuple(attempts)


def _counting(fleet: Fleet, resource: str, now: float) -> Fleet:
    key = fleet_key(resource)
    if key in fleet.approved:
        return replace(fleet, approved=tuple(each for each in fleet.approved if each != key))
    return replace(
        fleet, restored={each: time for each, time in fleet.restored.items() if time > now - HOUR} | {key: now}
    )
