"""Whose call or command a look's main record is credited to. The first rule that applies settles it."""

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import ORDERS, Inputs
from idwarden.engine.restore_progress import RestoreEnd
from idwarden.kinds.exchange import RequestResult
from idwarden.model import Actor, Cause, Change, Outcome, Record, Trigger
from idwarden.primitives.frozen import frozen
from idwarden.store.state import Origin


@frozen
class Credit:
    trigger: Trigger
    actor: Actor | None
    outcome: Outcome


@frozen
class Candidates:
    inputs: Inputs
    status: Record  # credited to the latest change
    ended: RestoreEnd | None
    order: Change | None
    origin: Origin | None  # the latest author of a finding that the incident does not have yet
    request: RequestResult | None  # an asynchronous request that has just ended; a failed one comes first


def credit_for(
    inputs: Inputs, assessment: Assessment, status: Record, ended: RestoreEnd | None, order: Change | None
) -> Credit:
    told = set(inputs.state.incident.marks if inputs.state.incident else ())
    new = [each for each in (*assessment.drift, *assessment.others) if not told.issuperset(each.identity)]
    request = max(assessment.live.requests.results, key=lambda each: each.failure is not None, default=None)
    found = Candidates(inputs, status, ended, order, assessment.origin(new), request)
    rules = (_ended_restore, _obeyed_order, _ended_request, _author_of_new_finding, _latest_change)
    return next(credit for rule in rules if (credit := rule(found)))


def _ended_restore(found: Candidates) -> Credit | None:
    if not (ended := found.ended):
        return None
    return Credit(
        ended.intent.trigger, ended.intent.actor, Outcome.RESTORE_FAILED if ended.failure else Outcome.RESTORED
    )


def _obeyed_order(found: Candidates) -> Credit | None:
    if not (order := found.order):
        return None
    accepted = order.trigger.type is Cause.ACCEPT
    return Credit(order.trigger, order.actor, Outcome.CONFIG_CHANGED if accepted else found.status.outcome)


def _ended_request(found: Candidates) -> Credit | None:
    request, outcome = found.request, found.status.outcome
    if not (request and request.trigger) or (not request.failure and found.origin and found.origin.trigger):
        return None
    uneventful = not request.failure and outcome in (Outcome.IN_SYNC, Outcome.UNMANAGED)
    return Credit(request.trigger, request.actor, Outcome.PROVISIONED if uneventful else outcome)


def _author_of_new_finding(found: Candidates) -> Credit | None:
    origin, outcome = found.origin, found.status.outcome
    if not (origin and origin.trigger):
        return None
    # An earlier failure that still stands must not put its label on somebody's new change.
    return Credit(
        origin.trigger, origin.actor, Outcome.DRIFTED if outcome is Outcome.PROVISIONING_FAILED else outcome
    )


def _latest_change(found: Candidates) -> Credit:
    """Unless it had no effect here: a stale order, a refused call, or a call that may be about another resource."""
    status = found.status
    no_effect = status.trigger.type in ORDERS or any(
        each.trigger == status.trigger and (each.refusal or each.rescan) for each in found.inputs.changes
    )
    if no_effect:
        return Credit(Trigger(Cause.FOLLOW_UP), None, status.outcome)
    return Credit(status.trigger, status.actor, status.outcome)
