"""When a role's suspect periods change, each resource that its calls touched gets a look that judges them again."""

from functools import partial

from idwarden.aws import queues
from idwarden.deployment import names
from idwarden.engine.authorship import hindsight
from idwarden.engine.inputs import Inputs
from idwarden.engine.messages import intake
from idwarden.engine.read.roles import suspicion
from idwarden.model import Actor, Cause, Change, Record, Standing, Trigger, path_of
from idwarden.model.actors import role_of
from idwarden.model.periods import DISTRUST, is_suspect
from idwarden.model.values import digest
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden.store.state import periods_of, to_be_judged

_LOOKS_A_SECOND, _LONGEST_DELAY = 5, 600


def with_looks_queued(runtime: Runtime, inputs: Inputs) -> Inputs:
    """For the role's own look. The periods are stored already, so a worker that dies here only repeats this."""
    before, after = inputs.state.judged, to_be_judged(periods_of(inputs.config, inputs.state))
    if before == after:
        return inputs
    changed = set(before) ^ set(after) or set(after)
    role, since = (inputs.place.account, path_of(inputs.resource)), min(each.since for each in changed)
    touched: dict[str, tuple[str, Actor]] = {}
    for record in runtime.audit.search(Query(actor=role[1], since=since)):
        caller = hindsight.caller_of(record)
        if (
            caller
            and role_of(caller) == role
            and record.kind in runtime.kinds
            and is_suspect(before, caller) != is_suspect(after, caller)
        ):
            touched.setdefault(record.resource, (record.kind, replace(caller, run_url=None, standing=None)))
    reason = next((each.reason for each in after if each.reason and each in changed), None)
    trigger = Trigger(
        Cause.REJUDGE, DISTRUST if reason else None, digest([role, inputs.config.revision]), reason=reason
    )
    now = runtime.clock.now()
    looks = [
        intake.message(Change(kind, resource, now, trigger, caller, details={"since": since}))
        for resource, (kind, caller) in touched.items()
    ]
    for start in range(0, len(looks), 10):
        delay = min(start / _LOOKS_A_SECOND, _LONGEST_DELAY)
        queues.send(runtime.cloud, names.EVENT_QUEUE, looks[start : start + 10], delay)
    return replace(inputs, state=replace(inputs.state, judged=after))


def records_of(runtime: Runtime, resource: str) -> list[Record]:
    """Oldest first. All of them, because the value before a suspect call's may be an older suspect call's."""
    return [*runtime.audit.search(Query(resource))][::-1]


def judged_again(runtime: Runtime, inputs: Inputs) -> Inputs:
    """For the look of a resource that the role touched. The policy must have the role's periods."""
    records = records_of(runtime, inputs.resource)
    disowned = hindsight.disowned_values(inputs.config, inputs.state, records, suspicion(runtime))
    believed = {
        change.trigger: hindsight.suspect_calls(records, partial(_was_believed, inputs, change))
        for change in inputs.changes
        if change.trigger.type is Cause.REJUDGE
    }
    return replace(
        inputs,
        config=hindsight.without_values(inputs.config, disowned),
        state=replace(inputs.state, ledger=hindsight.with_authors(inputs.state.ledger, disowned)),
        believed=believed,
    )


def _was_believed(inputs: Inputs, change: Change, caller: Actor) -> bool:
    is_meant = role_of(caller) == role_of(change.actor) and (caller.time or 0) >= change.details["since"]
    return is_meant and caller.standing != Standing.OUTSIDER and inputs.policy.is_suspect(caller)
