"""What a look's records say last: what each call changed, in which accounts, and whose IDs those are. Pure."""

import re
from itertools import islice

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import CALLS, Inputs
from idwarden.engine.record.call_findings import field_changes
from idwarden.engine.record.finding_notes import with_fix
from idwarden.kinds.affected import affected_accounts
from idwarden.kinds.exchange import Live
from idwarden.kinds.protocol import Kind
from idwarden.model import Change, FieldChange, Outcome, Record
from idwarden.model.access import DIRECTORY_ID, by_name
from idwarden.model.values import MAIN_PART, Values, field_of, is_member, overlay
from idwarden.primitives.frozen import replace
from idwarden.store.state import Intent, change_id

_MOST_MEMBERS, _MOST_IN_PARTS = 100, 5000
_MOST_NAMES = 200


def with_particulars(inputs: Inputs, assessment: Assessment, records: list[Record]) -> list[Record]:
    calls = {
        call.trigger: call
        for call in inputs.foreign
        if call.trigger.type in CALLS and not (call.refusal or call.rescan)
    }
    live, incident, result = assessment.live, inputs.state.incident, []
    known, reach = _names(inputs, live), reach_of(inputs, live)
    triggers = {record.trigger for record in records}
    parts = {
        entry.trigger: [*map(inputs.kind.part_of, entry.values | entry.perhaps)]
        for entry in assessment.authorship.entries
        if inputs.kind.parts and entry.trigger in triggers
    }
    for record in records:
        call = calls.pop(record.trigger, None) if record.changes_of == "live" else None
        if call:
            record = replace(record, changes=record.changes or field_changes(assessment, call))
        changed = (
            _has_changed(inputs, assessment, call, record) if call else bool(record.actions and record.changes)
        )
        told = [each for each in record.findings if each.new or (each.about_call and each.matters)]
        told = told or [each for each in record.findings if record.alert and each.matters]
        changes = [*record.changes, *record.written]
        named = [part for part in (call.parts if call else parts.get(record.trigger, ())) if part != MAIN_PART]
        if not (changes or told or named) and (changed or record.actions or record.outcome is Outcome.PROVISIONED):
            changes.append(FieldChange("", None, None))  # it names no account
        accounts = set(affected_accounts(inputs.kind, record.account, reach, changes, told))
        accounts.update(filter(str.isdigit, named))
        accounts.update(incident.accounts if incident and record.incident_state == "resolved" else ())
        result.append(_worded(known, replace(record, changed=changed, affected_accounts=tuple(sorted(accounts)))))
    failed = [
        end.trigger.event_id
        for end in live.requests.results
        if end.failure and end.trigger and end.trigger.event_id
    ]
    return [*result[:-1], replace(result[-1], failed_calls=tuple(failed))] if result and failed else result


def as_status(inputs: Inputs, live: Live, record: Record) -> Record:
    """A status affects the accounts of all that is wrong, and has no news."""
    findings = tuple(replace(each, new=False) for each in record.findings)
    accounts = affected_accounts(
        inputs.kind, record.account, reach_of(inputs, live), (), [each for each in findings if each.matters]
    )
    return worded(inputs, live, replace(record, findings=findings, affected_accounts=accounts, alert=False))


def snapshot_of(kind: Kind, values: Values) -> Values:
    """Without the members of a long list, which the history of access has one by one."""
    most = _MOST_IN_PARTS if kind.parts else _MOST_MEMBERS
    return {
        name: f"{len(value):,} of them: see idwarden access --at"
        if kind.access and isinstance(value, list) and len(value) > most
        else value
        for name, value in values.items()
    }


def reach_of(inputs: Inputs, live: Live) -> set[str]:
    """Before and after the read, since a deletion leaves none."""
    reach = inputs.kind.access.reach if inputs.kind.access else None
    return {*reach(inputs.state.memory), *reach(live.memory)} if reach else set()


def worded(inputs: Inputs, live: Live, record: Record) -> Record:
    return _worded(_names(inputs, live), record)


def _names(inputs: Inputs, live: Live) -> dict[str, str] | None:
    access = inputs.kind.access
    return {**access.names(inputs.state.memory), **access.names(live.memory)} if access else None


def _worded(known: dict[str, str] | None, record: Record) -> Record:
    findings = [with_fix(each, restored=record.outcome is Outcome.RESTORED) for each in record.findings]
    if known is None:
        return replace(record, findings=tuple(findings))
    values = [record.changes, record.written, record.actions, [(each.desired, each.live) for each in findings]]
    ids = dict.fromkeys(id for id in re.findall(DIRECTORY_ID, str(values)) if id in known)
    return replace(
        record,
        findings=tuple(replace(each, message=by_name(each.message, known)) for each in findings),
        names={id: known[id] for id in islice(ids, _MOST_NAMES)},
    )


def written_by(inputs: Inputs, live: Live, intent: Intent) -> tuple[FieldChange, ...]:
    """A set is given whole, unless it is read in parts."""
    atoms = [atom for atom in intent.wanted if atom not in intent.unwritten and atom in intent.before]
    main = [atom for atom in atoms if inputs.kind.part_of(atom) == MAIN_PART]
    before, after = (
        overlay(live.values, {atom: side[atom] for atom in main}) for side in (intent.before, intent.wanted)
    )
    members = [(atom, atom.partition(":")[2]) for atom in atoms if is_member(atom) and atom not in main]
    return (
        *(FieldChange(name, before[name], after[name]) for name in dict.fromkeys(map(field_of, main))),
        *(
            FieldChange(field_of(atom), *((None, member) if intent.wanted[atom] else (member, None)))
            for atom, member in members
        ),
    )


def _has_changed(inputs: Inputs, assessment: Assessment, call: Change, record: Record) -> bool:
    """In doubt, it has: an auditor had better see one call too many."""
    live, id = assessment.live, change_id(call)
    if any(end.failure and end.trigger == call.trigger for end in live.requests.results):
        return False
    if record.changes or call.vague or id in assessment.authorship.replayed.moves:
        return True
    if call.values or call.perhaps or call.may_reset:
        compared = MAIN_PART in inputs.state.ledger.parts and any(
            each.id == id for each in assessment.authorship.entries
        )
        return not compared
    caused = any(each.new and not each.routine and each.actor == call.actor for each in record.findings)
    return caused or inputs.kind.events.had_effect(call, inputs.state.values, live.values)
