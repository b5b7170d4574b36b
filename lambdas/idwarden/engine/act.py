"""Act: store the intent, then write. A worker may die between any two lines here."""

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.clock import HOUR
from idwarden.engine.assess import Assessment
from idwarden.engine.brakes import fleet_key, losing_accounts, recent_removals
from idwarden.engine.case import Case
from idwarden.engine.decide import Decision
from idwarden.engine.ledger import restored
from idwarden.engine.remarks import field_changes, remarks
from idwarden.engine.state import Attempt, Intent, Ledger, Overwrite, State, change_id
from idwarden.frozen import frozen, replace
from idwarden.kinds.protocol import Step
from idwarden.model import Cause, Change
from idwarden.runtime import Runtime
from idwarden.store.cells import Cell, Fleet, read_fleet
from idwarden.store.resources import Lease
from idwarden.values import MAIN_PART, Atoms

_LONGEST_CALL = 30
_MOST_TOKENS = 20


@frozen
class Acted:
    state: State
    error: AwsError | None = None


def act(
    runtime: Runtime,
    cloud: Cloud,
    lease: Lease,
    case: Case,
    assessment: Assessment,
    decision: Decision,
    fleet: Cell[Fleet],
    read_at: float,
    order: Change | None,
) -> Acted:
    now = runtime.clock.now()
    state = _intending(case, assessment, decision, order, read_at, now)
    # The transaction fails if a pause, a policy or an `apply` has come since they were read.
    writes = [
        *runtime.resources.saving(case.resource, state),
        runtime.configs.unchanged(case.config),
        fleet.setting(_counting(fleet.value, case.resource, now)),
    ]
    runtime.resources.commit(lease, writes, release=False)

    assert state.intent
    intent, failure = state.intent, None
    for index, step in enumerate(decision.steps):
        if index and _is_outdated(runtime, case, fleet.value):
            intent = _without(intent, decision.steps[index:])
            break
        try:
            api = cloud.api(step.service, case.place.account, step.region or case.place.region)
            reply = api.once(step.operation, **step.params)
        except AwsError as error:
            failure = error
            break
        if step.token:
            intent = replace(intent, tokens=(*intent.tokens, step.token(reply)))
    overwrite = state.overwrite
    if overwrite and overwrite.start == read_at and not failure:
        overwrite = replace(overwrite, end=runtime.clock.now())
    intent = replace(
        intent, sent=not failure, rejected=bool(failure and (failure.throttled or not failure.transient))
    )
    return Acted(replace(state, intent=intent, overwrite=overwrite), failure)


def _is_outdated(runtime: Runtime, case: Case, decided_under: Fleet) -> bool:
    """Whether a pause, an exemption or a new config may have come since the decision."""
    try:
        fleet, stored = read_fleet(runtime.table).value, runtime.configs.get([case.resource]).get(case.resource)
    except AwsError:
        return True
    return (fleet.pause, fleet.policy_revision, stored.revision if stored else 0) != (
        decided_under.pause,
        decided_under.policy_revision,
        case.config.revision,
    )


def _without(intent: Intent, skipped: list[Step]) -> Intent:
    atoms = [atom for step in skipped for atom in step.atoms if atom in intent.wanted]
    descriptions = {step.description for step in skipped}
    return replace(
        intent,
        actions=tuple(each for each in intent.actions if each not in descriptions),
        unwritten=(*intent.unwritten, *atoms),
        early=tuple(atom for atom in intent.early if atom not in atoms),
    )


def _intending(
    case: Case, assessment: Assessment, decision: Decision, order: Change | None, read_at: float, now: float
) -> State:
    state, earlier = case.state, case.state.intent
    atoms = {each.atom for each in decision.restoring}
    findings = [each for each in (*assessment.drift, *assessment.waiting) if atoms.intersection(each.atoms)]
    origin = assessment.origin(findings)
    if order and order.trigger.type is Cause.RESTORE:
        trigger, actor = order.trigger, order.actor
    else:
        trigger, actor = (origin.trigger, origin.actor) if origin and origin.trigger else case.occasion
    culprit = next((change for change in case.changes if change.trigger == trigger), None)
    findings += [each for each in assessment.others if each.code == "missed_event"]
    findings += remarks(case, assessment, culprit, now) if culprit else ()
    derived = case.kind.derived
    wanted = [each for each in decision.restoring if each.field not in derived]
    stepped = {atom for step in decision.steps for atom in step.atoms}
    ordered = decision.ordered
    known = (*(entry.id for entry in assessment.attribution.ledger.entries), *map(change_id, case.changes))
    intent = Intent(
        time=now,
        wanted={each.atom: each.desired for each in wanted},
        before={each.atom: each.live for each in wanted},
        findings=tuple(findings),
        trigger=trigger,
        actor=actor,
        changes=field_changes(assessment, culprit) if culprit else (),
        actions=tuple(step.description for step in decision.steps),
        known=tuple(dict.fromkeys(known)),
        outstanding=len(wanted),
        unwritten=tuple(each.atom for each in wanted if each.atom not in stepped),
        early=()
        if ordered
        else tuple(sorted(atom for atom in atoms & stepped if assessment.deadlines[atom].early)),
        edited=any(each.atom in stepped and case.kind.part_of(each.atom) == MAIN_PART for each in wanted),
        ordered_at=order.time if order and order.trigger == trigger else 0,
    )
    losing = losing_accounts(case.kind, [each for each in wanted if each.atom in stepped])
    resent = {name: assessment.live.values[name] for step in decision.steps for name in step.resends}
    wrote = {each.atom: each.desired for each in wanted if each.atom in stepped}
    overwrite = Overwrite(read_at, now + _LONGEST_CALL, resent, intent.known, wrote) if resent else state.overwrite
    attempts = [
        # Publishing new edits is not another try at publishing the earlier ones.
        replace(attempt, atoms=kept)
        for attempt in state.attempts
        if attempt.time > now - HOUR
        and not (order and order.trigger == trigger)
        and (
            (kept := tuple(atom for atom in attempt.atoms if not (intent.edited and atom in derived)))
            or not attempt.atoms
        )
    ]
    if decision.counted:
        attempts.append(Attempt(now, origin.actor.arn if origin and origin.actor else None, decision.counted))
    return replace(
        state,
        ledger=_with_finished_writes(case, assessment),
        intent=_continuing(earlier, intent, assessment.undone) if earlier else intent,
        attempts=tuple(attempts),
        overwrite=overwrite,
        block=decision.block,
        removals_held_at=0 if ordered else state.removals_held_at,
        removals={} if ordered else recent_removals(state, now) | dict.fromkeys(sorted(losing), now),
    )


def _with_finished_writes(case: Case, assessment: Assessment) -> Ledger:
    """The next round replaces the intent, so what the last one wrote must be in the ledger by then."""
    ledger, intent = case.state.ledger, case.state.intent
    written = {atom: value for atom, value in assessment.undone.items() if intent and atom not in intent.unwritten}
    return restored(ledger, written, intent) if intent and written else ledger


def _continuing(earlier: Intent, intent: Intent, undone: Atoms) -> Intent:
    """A further attempt is part of the same restore, and ends in the same record.

    What is done has been entered in the ledger, and is dropped. Of what is new it takes on only what it writes
    now, so that it ends however much more keeps coming.
    """
    remaining = {atom: value for atom, value in earlier.wanted.items() if atom not in undone}
    written = {atom: value for atom, value in intent.wanted.items() if atom not in intent.unwritten}
    wanted, told = remaining | written, {mark for finding in earlier.findings for mark in finding.identity}
    added = [each for each in intent.findings if each.atoms and not told.issuperset(each.identity)]
    return replace(
        earlier,
        time=intent.time,
        wanted=wanted,
        before={atom: value for atom, value in (earlier.before | intent.before).items() if atom in wanted},
        findings=(*earlier.findings, *added),
        actions=tuple(dict.fromkeys((*earlier.actions, *intent.actions))),
        known=intent.known,
        outstanding=intent.outstanding,
        retries=earlier.retries + (not earlier.sent),
        tokens=earlier.tokens[-_MOST_TOKENS:],
        sent=False,
        rejected=False,
        unwritten=tuple(atom for atom in earlier.unwritten if atom in remaining and atom not in written),
        early=(*(atom for atom in earlier.early if atom in remaining and atom not in written), *intent.early),
        edited=earlier.edited or intent.edited,
    )


def _counting(fleet: Fleet, resource: str, now: float) -> Fleet:
    key = fleet_key(resource)
    if key in fleet.approved:
        return replace(fleet, approved=tuple(each for each in fleet.approved if each != key))
    return replace(
        fleet, restored={each: time for each, time in fleet.restored.items() if time > now - HOUR} | {key: now}
    )
