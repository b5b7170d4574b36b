"""Which records a look leaves besides the main one, and which record carries each notice. Pure."""

from typing import Any

from idwarden.engine.compare import outsiders
from idwarden.engine.inputs import HINTS, ORDERS, Inputs
from idwarden.engine.record.draft import Draft
from idwarden.engine.record.summary import Summary, distinct
from idwarden.model import NEW_ADMINISTRATOR, Actor, Change, FieldChange, Finding, Outcome, Severity, Trigger
from idwarden.model.values import EXISTS, Difference, field_of, flatten, value_at
from idwarden.notices.facts import Call, Edit, Facts
from idwarden.notices.rules import Notice, Notices, Why
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command, count
from idwarden.store.announced import Gathered
from idwarden.store.state import Gathering, Intent, change_id

_LONGEST_LIST = 100
_STALE_ORDER = Finding(
    "changed_since",
    Severity.INFO,
    "Nothing was done: the resource has changed since it was shown, or a restore is under way.",
    fix="Run the command again.",
)


class Drafts:
    def __init__(self, look: Summary, facts: Facts, notices: Notices, main: Draft | None) -> None:
        self._look, self._notices = look, notices
        self._calls = {call.trigger: call for call in facts.calls}
        self._outcome = Outcome.DRIFTED if look.assessment.managed else Outcome.UNMANAGED
        self._wanted = flatten(look.assessment.authorship.target)
        self.all = self._of_changes(main or look.intent)
        self.all += [main] if main else []
        self._by_trigger: dict[Trigger | None, Draft] = {each.trigger: each for each in reversed(self.all)}
        for notice in sorted(notices.calls, key=_needs_a_carrier):
            if _needs_a_carrier(notice):
                self._alert(notice)
            elif draft := self._by_trigger.get(notice.trigger):
                self._note(draft, notice)
        self.all += map(self._of_gathering, notices.released)
        self.all += (
            further_administrators(look.inputs, look.outcome, each) for each in notices.administrators.released
        )

    def _of_changes(self, named: Draft | Intent | None) -> list[Draft]:
        """Every caller is recorded. One of them is `named` by the main record, now or when its restore ends."""
        inputs, drafts = self._look.inputs, []
        recorded = set(map(change_id, inputs.state.read.unread))
        for change in inputs.foreign:
            if change.trigger.type in HINTS or change.rescan or (named and change.trigger == named.trigger):
                continue
            draft = self._of_change(change, self._calls.get(change.trigger))
            if change_id(change) not in recorded or draft.changes or any(each.matters for each in draft.findings):
                drafts.append(draft)
        return drafts

    def _of_change(self, change: Change, call: Call | None) -> Draft:
        if change.trigger.type in ORDERS:
            return Draft(Outcome.REJECTED, change.trigger, change.actor, (_STALE_ORDER,), Why.BOOKKEEPING)
        remarks, changes = (call.remarks, call.changes) if call else ((), ())
        outcome = self._outcome_of(change, remarks)
        return Draft(outcome, change.trigger, change.actor, remarks, Why.BOOKKEEPING, changes=changes)

    def _outcome_of(self, change: Change, remarks: tuple[Finding, ...]) -> Outcome:
        if change.refusal:
            return Outcome.REJECTED
        if not self._look.assessment.managed:
            return Outcome.UNMANAGED
        if any(each.code == "awaiting_adoption" for each in remarks):
            return Outcome.IN_SYNC
        for atom, value in flatten(change.values).items():
            if field_of(atom) in self._look.assessment.authorship.target and value != value_at(self._wanted, atom):
                return Outcome.DRIFTED
        return Outcome.IN_SYNC

    def _note(self, draft: Draft, notice: Notice) -> None:
        """A call that raises no alert still has a record that says what it did."""
        draft.explain(notice.why)
        if draft.actions or notice.why is Why.PUT_OFF:
            return
        edit, inputs = notice.edit, self._look.inputs
        if notice.findings:
            draft.add(notice.findings)
        elif edit and edit.severity is not Severity.INFO and not draft.incident:
            described = outsiders.describe(inputs, self._look.assessment.live, [*edit.differences], edit.actor)
            draft.add(inputs.policy.waive(described, self._look.now))

    def _alert(self, notice: Notice) -> None:
        if of_call := self._by_trigger.get(notice.trigger):
            of_call.explain(Why.SHARED_ALERT)
        draft = self._carrier(notice)
        draft.add(replace(each, new=each.matters, actor=each.actor or notice.actor) for each in notice.findings)
        if notice.edit and notice.edit.lasting:
            self._add_lasting(draft, notice.edit)
        draft.explain(notice.why)

    def _carrier(self, notice: Notice) -> Draft:
        """The record that is to tell of it: an alert that names this caller, or else the call's, or a new one."""
        of_call = self._by_trigger.get(notice.trigger)
        for draft in (*filter(None, [of_call]), *self.all):
            if draft.why.alerts and _same(draft.actor, notice.actor) and not draft.only_clears:
                return draft
        if of_call and not (notice.findings and of_call.only_clears):
            return of_call
        outcome = self._outcome if notice.edit else self._look.outcome
        self.all.append(Draft(outcome, notice.trigger or self._look.inputs.cause[0], notice.actor))
        return self.all[-1]

    def _add_lasting(self, draft: Draft, edit: Edit) -> None:
        if not any(each.why.alerts for each in self.all):
            # The first alert of a look also tells of whatever else the incident has gained.
            draft.add(distinct([*map(_being_restored, self._look.being_restored), *self._look.findings]))
        elif not draft.why.alerts:
            draft.add(edit.lasting)
        # What a call did is new even where its author already had a finding of that sort.
        sorts = {(each.code, each.field) for each in edit.lasting}
        draft.findings = tuple(
            replace(each, new=each.matters)
            if (each.code, each.field) in sorts and _same(each.actor, edit.actor)
            else each
            for each in draft.findings
        )
        if self._notices.incident.still_open:
            draft.incident = self._notices.incident

    def _of_gathering(self, gathering: Gathering) -> Draft:
        look, incident = self._look, self._notices.incident
        return Draft(
            self._outcome,
            gathering.trigger,
            gathering.actor,
            look.inputs.policy.waive([_further_grants(look, gathering)], look.now),
            Why.FURTHER_GRANTS,
            incident if incident.still_open else None,
            gathering.severity,
        )


def _needs_a_carrier(notice: Notice) -> bool:
    """Whether its alert may go on another record than the call's, which an earlier look may have written."""
    return notice.why.alerts and bool(notice.edit or notice.findings)


def _same(one: Actor | None, other: Actor | None) -> bool:
    return (one and one.identity) == (other and other.identity)


def _being_restored(finding: Finding) -> Finding:
    message = f"{finding.message} idwarden has begun to restore it."
    return replace(finding, message=message, fix=None, details=finding.details | {"restoring": True})


def _further_grants(look: Summary, gathering: Gathering) -> Finding:
    differences = [Difference(atom, gathering.before[atom], value) for atom, value in gathering.after.items()]
    meanings = outsiders.meanings(look.inputs, look.assessment.live, differences)
    opening = f"{count(gathering.calls, 'more call')} since the alert of {iso(gathering.alerted_at)}."
    message = " ".join([opening, *(each.message for each in meanings), "Some of this may have been undone since."])
    accounts = sorted({account for each in meanings for account in each.details.get("accounts", ())})
    details = {"calls": gathering.calls} | ({"accounts": accounts} if accounts else {})
    listing = command("idwarden", "audit", "--resource", look.inputs.resource, "--since", iso(gathering.alerted_at))
    finding = Finding("", gathering.severity, message, fix=f"To list them, run: {listing}", details=details)
    return replace(
        outsiders.attributed(look.inputs, finding, gathering.actor), severity=gathering.severity, new=True
    )


def further_administrators(inputs: Inputs, outcome: Outcome, gathered: Gathered) -> Draft:
    trigger = gathered.trigger or inputs.cause[0]
    return Draft(outcome, trigger, gathered.actor, gathered_findings(gathered), Why.FURTHER_GRANTS)


def gathered_findings(gathered: Gathered) -> tuple[Finding, ...]:
    listing = command("idwarden", "access", "--admin", "--since", iso(gathered.alerted_at))
    message = (
        f"The same caller has made more administrators since the alert of {iso(gathered.alerted_at)}, in "
        f"{count(len(gathered.accounts), 'account')}."
    ) + f" {gathered.more:,} of those grants are not listed here." * bool(gathered.more)
    details = {"accounts": [*gathered.accounts]}
    opening = Finding(
        NEW_ADMINISTRATOR, Severity.HIGH, message, fix=f"To list them, run: {listing}", details=details
    )
    return tuple(
        replace(each, new=True) for each in (opening, *(replace(each, fix=None) for each in gathered.findings))
    )


def adoption_draft(look: Summary) -> Draft | None:
    inputs, authorship = look.inputs, look.assessment.authorship
    before = flatten(authorship.context.target)
    adopted = {
        atom: entry
        for atom, (value, entry) in authorship.final.items()
        if atom != EXISTS and value != value_at(before, atom)
    }
    if adopted:
        entry = max(adopted.values(), key=lambda entry: entry.time)
        names = dict.fromkeys(map(field_of, adopted))
        changes = tuple(_change(name, authorship.context.target[name], authorship.target[name]) for name in names)
        return Draft(
            Outcome.ADOPTED, entry.trigger or inputs.cause[0], entry.actor, (), Why.TRUSTED, changes=changes
        )
    if look.assessment.config.main and not inputs.config.main:
        finding = Finding("baseline_taken", Severity.INFO, "What was first seen is now the desired config.")
        return Draft(Outcome.ADOPTED, *inputs.cause, (finding,))
    return None


def _change(name: str, before: Any, after: Any) -> FieldChange:
    """Of a long list, only the members that went and those that came."""
    if isinstance(before, list) and len(before) > _LONGEST_LIST:
        return FieldChange(name, sorted(set(before) - set(after)), sorted(set(after) - set(before)))
    return FieldChange(name, before, after)
