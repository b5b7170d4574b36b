"""The facts of one look, for the decision on what to tell. Pure."""

from idwarden.engine.inputs import CALLS
from idwarden.engine.record.calls import field_changes, lost_protections, once_believed, remarks_on
from idwarden.engine.record.edits import Edits
from idwarden.engine.record.summary import Summary
from idwarden.model import Actor, Standing, Trigger
from idwarden.notices.facts import Call, Facts
from idwarden.primitives.frozen import replace
from idwarden.store.undos import SHARED_CALLS


def facts_of(look: Summary) -> Facts:
    ended = look.ended
    return Facts(
        calls=_calls(look),
        edits=Edits(look).untold(),
        findings=(*look.findings, *look.being_restored),
        restored=ended.intent.findings if ended and not ended.failure else (),
        complete=not (look.assessment.waiting or look.restoring),
        watched=look.inputs.watched and not look.assessment.live.ephemeral,
        restoring=look.restoring,
        will_restore=look.restoring or look.decision.pending,
        derived=look.inputs.kind.derived,
        overruled=_overruled(look),
        reviewed=look.reviewed,
        undoing=frozenset(trigger for trigger in look.undoing if trigger.event_name not in SHARED_CALLS),
    )


def _calls(look: Summary) -> tuple[Call, ...]:
    inputs, assessment = look.inputs, look.assessment
    calls: dict[Trigger, Call] = {}

    def call_of(trigger: Trigger, actor: Actor | None) -> Call:
        return calls.get(trigger) or Call(trigger, actor, inputs.policy.standing(actor))

    for change in inputs.foreign:
        if change.trigger.type in CALLS:
            calls[change.trigger] = replace(
                call_of(change.trigger, change.actor),
                refused=change.refusal is not None,
                changes=field_changes(assessment.authorship, change),
                remarks=() if change.trigger in look.undoing else remarks_on(inputs, assessment, change, look.now),
            )
    # The remarks on the call that a restore undoes were stored with the intent, and are told when it ends.
    intent = look.ended.intent if look.ended else look.intent
    if intent and intent.trigger.type in CALLS:
        remarks = tuple(each for each in intent.findings if each.about_call and look.ended)
        calls[intent.trigger] = replace(call_of(intent.trigger, intent.actor), remarks=remarks)
    for trigger, believed in inputs.believed.items():
        if believed:
            remarks = inputs.policy.waive([once_believed(inputs, believed)], look.now)
            calls[trigger] = Call(trigger, believed[-1].actor, Standing.SUSPECT, remarks=remarks)
    for entry in assessment.authorship.entries:
        if (
            entry.trigger
            and entry.trigger not in look.undoing
            and (lost := lost_protections(inputs, assessment, entry))
        ):
            calls[entry.trigger] = replace(call_of(entry.trigger, entry.actor), lost_protections=lost)
    return tuple(calls.values())


def _overruled(look: Summary) -> frozenset[str]:
    triggers, identities = {change.trigger for change in look.inputs.foreign}, set()
    for ended in look.assessment.authorship.replayed.ended_values:
        author, ender = ended.origin.actor, ended.entry.actor
        if author and ender and ended.entry.trigger in triggers and author.identity != ender.identity:
            identities.add(author.identity)
    return frozenset(identities)
