"""From a draft to its record: in which accounts it matters, whose IDs it has, and what to do about it. Pure."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from idwarden.engine.inputs import CALLS, Inputs
from idwarden.engine.record.calls import field_changes, revised_changes
from idwarden.engine.record.draft import Draft
from idwarden.engine.record.finding_notes import with_fix, with_trust_advice
from idwarden.engine.record.offers import with_commands
from idwarden.engine.record.summary import Summary
from idwarden.engine.record.undoings import linked
from idwarden.kinds.affected import affected_accounts
from idwarden.kinds.exchange import Live
from idwarden.model import DISTRUSTED, NOBODY_TRUSTED, Change, FieldChange, Finding, Outcome, Record, graver, worst
from idwarden.model.access import DIRECTORY_ID, by_name
from idwarden.model.periods import DISTRUST
from idwarden.model.records import new_id
from idwarden.model.values import MAIN_PART, Values
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.store.state import change_id

_MOST_MEMBERS, _MOST_IN_PARTS = 100, 5000
_MOST_NAMES = 200


def record_of(inputs: Inputs, live: Live, draft: Draft, now: float) -> Record:
    """Without the accounts, names and fixes that `Renderer` adds after a read."""
    known = inputs.state.shown.status
    record = Record(
        id=new_id(now),
        time=iso(now),
        kind=inputs.kind.name,
        resource=inputs.resource,
        account=inputs.place.account,
        region=inputs.place.region,
        outcome=draft.outcome,
        trigger=draft.trigger,
        severity=graver(worst(draft.findings), draft.least_severity),
        name=live.name or (known.name if known else None),
        arn=live.arn or (known.arn if known else None),
        account_name=inputs.account_name,
        owner=inputs.policy.owner,
        mode=inputs.policy.mode,
        actor=draft.actor,
        findings=tuple(finding.for_a_record() for finding in with_commands(inputs, draft)),
        changes=draft.changes,
        actions=draft.actions,
        would_restore=draft.would_restore,
        details=draft.details,
        affected_accounts=affected_accounts(inputs.kind, inputs.place.account, (), (), ()),
        written=draft.written,
        changed=False,
    )
    return draft.why.given_to(draft.incident.joined_by(record) if draft.incident else record)


def with_advice(inputs: Inputs, record: Record) -> Record:
    """While nobody is trusted, a pipeline is an outsider too. So each alert says how to trust its caller."""
    if inputs.policy.trusted_deployers or not record.alert:
        return record
    findings = with_trust_advice(inputs.policy, record.actor, record.findings)
    return replace(record, findings=findings, details=record.details | {NOBODY_TRUSTED: True})


class Renderer:
    def __init__(self, look: Summary) -> None:
        self._look, self._inputs, self._live = look, look.inputs, look.assessment.live
        # From before the read too, since a deletion leaves none.
        memories, access = (look.inputs.state.read.memory, self._live.memory), look.inputs.kind.access
        self._names: dict[str, str] = {}
        self._reach: set[str] = set()
        for memory in memories if access else ():
            self._names |= access.names(memory) if access else {}
            self._reach.update(access.reach(memory) if access and access.reach else ())

    def status(self, draft: Draft) -> Record:
        """It affects the accounts of all that is wrong. Nothing in it is new, and it is never sent."""
        record = record_of(self._inputs, self._live, draft, self._look.now)
        findings = tuple(replace(each, new=False) for each in record.findings)
        accounts = self._affected((), [each for each in findings if each.matters])
        return self._worded(replace(record, findings=findings, affected_accounts=accounts, alert=False, why=None))

    def adoption(self, draft: Draft) -> Record:
        return self._worded(record_of(self._inputs, self._live, draft, self._look.now))

    def records(self, drafts: Sequence[Draft]) -> list[Record]:
        calls = {
            call.trigger: call
            for call in self._inputs.foreign
            if call.trigger.type in CALLS and not (call.refusal or call.rescan)
        }
        # Only a call's first record stands for it.
        records = [self._record(draft, calls.pop(draft.trigger, None)) for draft in drafts]
        if records:
            revised = revised_changes(self._inputs, self._look.assessment.authorship)
            records[-1] = replace(
                records[-1], snapshot=self._snapshot(), failed_calls=self._failed_calls(), revised=revised
            )
        return records

    def _record(self, draft: Draft, call: Change | None) -> Record:
        record = record_of(self._inputs, self._live, draft, self._look.now)
        if call:
            record = replace(
                record, changes=record.changes or field_changes(self._look.assessment.authorship, call)
            )
        changed = self._has_changed(call, record) if call else bool(record.actions and record.changes)
        record = replace(record, changed=changed, affected_accounts=self._accounts(record, call, changed))
        if record.alert and any(each.trigger.event_name == DISTRUST for each in self._inputs.changes):
            record = replace(record, details=record.details | {DISTRUSTED: True})
        record = linked(record, self._look.undoing.get(draft.trigger))
        return with_advice(self._inputs, self._worded(record))

    def _has_changed(self, call: Change, record: Record) -> bool:
        """In doubt, it has: an auditor had better see one call too many."""
        state, authorship, id = self._inputs.state, self._look.assessment.authorship, change_id(call)
        if call.trigger.event_id in self._failed_calls():
            return False
        if record.changes or call.vague or id in authorship.replayed.moves:
            return True
        if call.values or call.perhaps or call.may_reset:
            was_compared = MAIN_PART in state.ledger.parts and any(each.id == id for each in authorship.entries)
            return not was_compared
        caused = any(each.new and not each.routine and each.actor == call.actor for each in record.findings)
        return caused or self._inputs.kind.events.had_effect(call, state.read.values, self._live.values)

    def _accounts(self, record: Record, call: Change | None, changed: bool) -> tuple[str, ...]:
        told, changes = _told_by(record), [*record.changes, *record.written]
        named = [part for part in self._parts_named(record, call) if part != MAIN_PART]
        did_something = changed or record.actions or record.outcome is Outcome.PROVISIONED
        if did_something and not (changes or told or named):
            changes.append(FieldChange("", None, None))  # it names no account, so it affects them all
        accounts = {*self._affected(changes, told), *filter(str.isdigit, named)}
        incident = self._inputs.state.told.incident
        if incident and record.incident_state == "resolved":
            accounts.update(incident.accounts)
        return tuple(sorted(accounts))

    def _parts_named(self, record: Record, call: Change | None) -> Iterable[str]:
        kind = self._inputs.kind
        if call:
            return call.parts
        for entry in reversed(self._look.assessment.authorship.entries) if kind.parts else ():
            if entry.trigger == record.trigger:
                return map(kind.part_of, entry.values | entry.perhaps)
        return ()

    def _affected(self, changes: Iterable[FieldChange], findings: Iterable[Finding]) -> tuple[str, ...]:
        return affected_accounts(self._inputs.kind, self._inputs.place.account, self._reach, changes, findings)

    def _worded(self, record: Record) -> Record:
        findings = [with_fix(each, restored=record.outcome is Outcome.RESTORED) for each in record.findings]
        if not self._names:
            return replace(record, findings=tuple(findings))
        values = [record.changes, record.written, record.actions, [(each.desired, each.live) for each in findings]]
        ids = dict.fromkeys(id for id in re.findall(DIRECTORY_ID, str(values)) if id in self._names)
        return replace(
            record,
            findings=tuple(replace(each, message=by_name(each.message, self._names)) for each in findings),
            names={id: self._names[id] for id in islice(ids, _MOST_NAMES)},
        )

    def _snapshot(self) -> Values | None:
        """Without the members of a long list, which the history of access has one by one."""
        kind, snapshot = self._inputs.kind, dict(self._live.values)
        if snapshot == self._inputs.state.read.values:
            return None
        for name, value in snapshot.items():
            if (
                kind.access
                and isinstance(value, list)
                and len(value) > (_MOST_IN_PARTS if kind.parts else _MOST_MEMBERS)
            ):
                snapshot[name] = f"{len(value):,} of them: see idwarden access --at"
        return snapshot

    def _failed_calls(self) -> tuple[str, ...]:
        failed = [end.trigger for end in self._live.requests.results if end.failure]
        return tuple(trigger.event_id for trigger in failed if trigger and trigger.event_id)


def _told_by(record: Record) -> list[Finding]:
    new = [each for each in record.findings if each.new or (each.about_call and each.matters)]
    return new or [each for each in record.findings if record.alert and each.matters]
