"""Calls that changed, in another account, something that a resource depends on.

They are recorded without a look, so that an event from one account never leads to a write in another (G10).
"""

from collections.abc import Iterator

from idwarden.engine.inputs import Inputs
from idwarden.engine.record.day_one import with_trust_advice
from idwarden.engine.record.records import new_record
from idwarden.kinds.exchange import Live
from idwarden.model import Mode, Outcome, Record, Severity, Standing
from idwarden.model.values import EXISTS
from idwarden.primitives.frozen import replace


def records_of(inputs: Inputs, now: float) -> Iterator[Record]:
    alerting = inputs.policy.outsider_changes == "alert" or inputs.config.documents
    for call in inputs.changes:
        if not (call.made_in and call.actor and inputs.watched):
            continue
        policy = replace(inputs.policy, account=call.made_in)
        counts = policy.standing(call.actor) is not Standing.DEPLOYER and alerting
        notices = inputs.kind.events.notices(call, {}, {})
        findings = policy.waive(
            (each if counts else replace(each, severity=Severity.INFO) for each in notices), now
        )
        matters = any(each.matters for each in findings)
        outcome = (
            Outcome.UNMANAGED if not inputs.config.documents else Outcome.DRIFTED if matters else Outcome.IN_SYNC
        )
        actor = replace(call.actor, standing=policy.published_standing(call.actor))
        findings = tuple(replace(each, actor=actor, new=each.matters) for each in findings)
        record = new_record(inputs, Live({EXISTS: True}, None), outcome, call.trigger, actor, findings, now)
        alert = matters and policy.mode is not Mode.AUDIT
        yield with_trust_advice(
            policy, replace(record, alert=alert, affected_accounts=(call.made_in,), changed=True)
        )
