"""The record about the resource as a whole: what it says, whom it names, and whether a look needs one. Pure."""

from idwarden.engine.inputs import HINTS, ORDERS
from idwarden.engine.record.draft import Draft
from idwarden.engine.record.finding_notes import marked_new
from idwarden.engine.record.summary import Summary
from idwarden.engine.restore_progress import RestoreEnd
from idwarden.model import Actor, Cause, FieldChange, Finding, Outcome, Trigger
from idwarden.model.values import MAIN_PART, field_of, is_member, overlay
from idwarden.notices.facts import Facts
from idwarden.notices.rules import IncidentNotice
from idwarden.primitives.frozen import replace
from idwarden.store.state import Intent

_MOMENTARY = (Outcome.RESTORED, Outcome.PROVISIONED, Outcome.CONFIG_CHANGED)


def status_draft(look: Summary, incident: IncidentNotice) -> Draft:
    waiting = [replace(each, details=each.details | {"waiting": True}) for each in look.assessment.waiting]
    return Draft(
        look.outcome,
        *look.inputs.cause,
        findings=(*look.findings, *waiting),
        why=incident.why,
        incident=incident if incident.incident else None,
        would_restore=look.decision.would_restore,
        details=look.assessment.live.summary | _ending_waivers(look, incident),
    )


def main_draft(look: Summary, facts: Facts, incident: IncidentNotice) -> Draft | None:
    """The status, in the name of whoever is behind it. None if the look has nothing to add to the last one."""
    if look.restoring:
        return None
    draft = status_draft(look, incident)
    if look.ended:
        return _after_restore(look, look.ended, draft)
    draft.trigger, draft.actor, draft.outcome = _author(look)
    for call in facts.calls:
        if call.trigger == draft.trigger:
            draft.findings, draft.changes = (*draft.findings, *call.remarks), call.changes
    return draft if incident.changed or _is_worth_a_record(look, draft) else None


def _after_restore(look: Summary, ended: RestoreEnd, draft: Draft) -> Draft:
    intent, lasting = ended.intent, draft.findings
    draft.outcome = Outcome.RESTORE_FAILED if ended.failure else Outcome.RESTORED
    draft.trigger, draft.actor = intent.trigger, intent.actor
    draft.changes, draft.actions = intent.changes, intent.actions
    draft.written = () if ended.failure else _written(look, intent)
    # After a failure the differences are still among the resource's findings.
    undone = [each for each in marked_new(look.inputs, intent.findings) if not (ended.failure and each.atoms)]
    draft.findings = tuple(replace(each, fix=None) if each.fix_undoes else each for each in undone)
    draft.add(lasting)
    return draft


def _written(look: Summary, intent: Intent) -> tuple[FieldChange, ...]:
    """A set is given whole, unless it is read in parts."""
    atoms = [atom for atom in intent.wanted if atom not in intent.unwritten and atom in intent.before]
    main = [atom for atom in atoms if look.inputs.kind.part_of(atom) == MAIN_PART]
    before = overlay(look.assessment.live.values, {atom: intent.before[atom] for atom in main})
    after = overlay(look.assessment.live.values, {atom: intent.wanted[atom] for atom in main})
    written = [FieldChange(name, before[name], after[name]) for name in dict.fromkeys(map(field_of, main))]
    for atom in atoms:
        if is_member(atom) and atom not in main:
            written.append(FieldChange.of_member(atom, added=intent.wanted[atom]))
    return tuple(written)


def _author(look: Summary) -> tuple[Trigger, Actor | None, Outcome]:
    """The first that there is: an order, a new judgement, an ended request, a new finding, the latest change."""
    assessment, outcome = look.assessment, look.outcome
    if order := look.obeyed:
        return order.trigger, order.actor, Outcome.CONFIG_CHANGED if order.trigger.type is Cause.ACCEPT else outcome
    if again := [each for each in look.inputs.changes if each.trigger.type is Cause.REJUDGE]:
        return again[-1].trigger, again[-1].actor, outcome
    told = set(look.inputs.state.told.marks)
    origin = assessment.origin(
        each for each in (*assessment.drift, *assessment.others) if not told.issuperset(each.identity)
    )
    request = max(assessment.live.requests.results, key=lambda each: each.failure is not None, default=None)
    if request and request.trigger and request.failure:
        return request.trigger, request.actor, outcome
    if origin and origin.trigger:
        # An earlier failure that still stands must not put its label on somebody's new change.
        return origin.trigger, origin.actor, Outcome.DRIFTED if outcome is Outcome.PROVISIONING_FAILED else outcome
    if request and request.trigger:
        uneventful = outcome in (Outcome.IN_SYNC, Outcome.UNMANAGED)
        return request.trigger, request.actor, Outcome.PROVISIONED if uneventful else outcome
    return *_latest_change(look), outcome


def _latest_change(look: Summary) -> tuple[Trigger, Actor | None]:
    """Unless it had no effect here: a stale order, a refused call, or a call that may be about another resource."""
    trigger, actor = look.inputs.cause
    without_effect = {each.trigger for each in look.inputs.changes if each.refusal or each.rescan}
    if trigger.type in ORDERS or trigger in without_effect:
        return Trigger(Cause.FOLLOW_UP), None
    return trigger, actor


def _is_worth_a_record(look: Summary, draft: Draft) -> bool:
    state, live = look.inputs.state, look.assessment.live
    asked = draft.trigger.type not in HINTS and any(each.trigger == draft.trigger for each in look.inputs.foreign)
    if asked or live.requests.results:
        return True
    if (last := state.shown.status) is None:
        return live.exists or bool(draft.findings)
    same = (last.outcome, _codes(last.findings)) == (draft.outcome, _codes(draft.findings))
    if not same and last.outcome not in _MOMENTARY:
        return True
    # The first read of a part is no change.
    return live.parts.issubset(state.ledger.parts) and (live.values if live.exists else {}) != state.read.values


def _codes(findings: tuple[Finding, ...]) -> set[str]:
    return {finding.code for finding in findings if finding.matters}


def _ending_waivers(look: Summary, incident: IncidentNotice) -> dict[str, list[str]]:
    """An incident that a waiver ends is not over in the way that "cleared" suggests."""
    assessment, marks = look.assessment, set(look.inputs.state.told.marks)
    waivers = {
        each.details["waived_by"]
        for each in (*assessment.drift, *assessment.waiting, *assessment.others)
        if "waived_by" in each.details and not marks.isdisjoint(each.identity)
    }
    return {"ended_by_waivers": sorted(waivers)} if waivers and incident.ended else {}
