"""Every reason to alert or to stay quiet, and the rules that choose between them.

To alert on something that a call did, add a `Why`, and a function in `_EFFECTS` that yields its findings.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum

from idwarden.model import (
    NEW_ADMINISTRATOR,
    Actor,
    Finding,
    Mode,
    Record,
    Severity,
    Standing,
    Trigger,
    graver,
    worst,
)
from idwarden.model.records import new_id
from idwarden.model.values import digest, field_of
from idwarden.notices.facts import Call, Edit, Facts, NewAccess, Reason
from idwarden.notices.gatherings import Gatherings, NewAdministrators, key_of
from idwarden.policy.resolution import Policy
from idwarden.primitives.clock import DAY, HOUR, iso
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Gathering, Incident, Told

_ALERT, _QUIET = True, False
_MOST_CALLS_REMEMBERED = 50
_REMEMBERED = 2 * DAY  # longer than from one sweep to the next


class Why(Enum):
    """A record's `why` is the `code` of one of these."""

    OUTSIDER = _ALERT, "The change was made by a caller who is not trusted."
    BREAK_GLASS = _ALERT, "The change was made by a break-glass role."
    FIX_UNDONE = _ALERT, "A deployer undid a value that a break-glass role set or an operator accepted."
    WRONG_RESTORE = _ALERT, "A late event showed that idwarden had undone a trusted role's change."
    PROTECTION_RESET = _ALERT, "The call left out a protection, and AWS reset it."
    NEW_ADMINISTRATOR = _ALERT, "Somebody can now become administrator of an account, and could not before."
    NEW_EXTERNAL_PARTY = _ALERT, "A role trusts an outside party that no role in the organization trusted before."
    CALL_FINDING = _ALERT, "The call has a finding of its own, such as a new secret or a refusal."
    FURTHER_GRANTS = _ALERT, "It tells of the calls that were gathered since the last alert about this caller."
    NEW_FINDING = _ALERT, "The incident is new, or has a finding that no alert has told of."
    GRAVER = _ALERT, "The incident has become graver."
    RESTORED = _ALERT, "idwarden restored a value."
    CLEARED = _ALERT, "An incident that had been alerted has ended."
    GUARD = _ALERT, "It is about idwarden itself, to which no mode or waiver applies."

    AUDIT_MODE = _QUIET, "The mode is audit."
    NOT_WATCHED = _QUIET, "The resource is unmanaged, and new_resources is ignore."
    WAIVED = _QUIET, "A waiver covers the finding."
    ONLY_RECORDED = _QUIET, "outsider_changes is record, and the change broke no desired config."
    TRUSTED = _QUIET, "The caller is a trusted deployer or a temporary grantor."
    UNDOING = _QUIET, "The call only takes back a change, as an operator's undo had planned."
    REFUSED = _QUIET, "AWS refused the call, so it changed nothing."
    NO_CHANGE = _QUIET, "The read showed no value that the call changed."
    HARMLESS = _QUIET, "The call only put values back, or set ones that are accepted or have been told of."
    PUT_OFF = _QUIET, "Its alert waits for a moment, for a restore to end or for a read to show the change."
    GATHERED = _QUIET, "This caller's grants have just been alerted, so one later alert tells of the further ones."
    SHARED_ALERT = _QUIET, "Another record of the same moment alerted, and tells of this call too."
    ALREADY_TOLD = _QUIET, "An earlier alert has told of this."
    ROUTINE = _QUIET, "It only carries out what was asked for in the proper way."
    AWAITING_AUTHOR = _QUIET, "A value differs, and its alert waits for its event or for CloudTrail's history."
    NOT_READ = _QUIET, "The resource could not be read. Its calls are judged once it can be."
    NOTHING_WRONG = _QUIET, "Nothing is wrong."
    BOOKKEEPING = _QUIET, "It only records a command or a check, which left nothing less guarded."

    def __init__(self, alerts: bool, sentence: str) -> None:
        self.alerts, self.sentence = alerts, sentence

    @property
    def code(self) -> str:
        return self.name.lower()

    def given_to(self, record: Record) -> Record:
        """Nothing else makes a record alert."""
        return replace(record, why=self.code, alert=self.alerts)


def _protection_reset(call: Call) -> Iterator[Finding]:
    for lost in call.lost_protections:
        yield replace(
            lost,
            code="protection_reset",
            message=f"{call.trigger.event_name} left out {lost.field}, so AWS reset it. {lost.message}",
            fix="Unless that was meant, set it again. Make the caller read first, and send every field back.",
        )


# These alert whoever the caller is, once for each call. Where several apply, the last gives the record its `why`.
_EFFECTS: dict[Why, Callable[[Call], Iterable[Finding]]] = {
    Why.PROTECTION_RESET: _protection_reset,
}


@frozen
class Notice:
    """Whether to alert of one call."""

    why: Why
    trigger: Trigger | None
    actor: Actor | None
    findings: tuple[Finding, ...] = ()  # that the call's record does not have yet
    edit: Edit | None = None


@frozen
class IncidentNotice:
    """Whether to alert of the resource as a whole."""

    why: Why
    incident: Incident | None = None
    ended: bool = False
    changed: bool = False  # enough to be worth a record

    @property
    def still_open(self) -> Incident | None:
        return None if self.ended else self.incident

    def joined_by(self, record: Record) -> Record:
        if self.incident is None:
            return record
        return replace(
            record,
            incident_id=self.incident.id,
            incident_state="resolved" if self.ended else "open",
            incident_opened=self.incident.opened,
            # Whoever was alerted at some severity must also hear the end.
            severity=graver(record.severity, self.incident.severity) if self.ended else record.severity,
        )

    def told_by(self, record: Record) -> Record:
        return self.why.given_to(self.joined_by(record))


@frozen
class Notices:
    incident: IncidentNotice
    calls: list[Notice]  # a call may have several: for its remarks, its edit and each effect
    released: list[Gathering]  # each is an alert
    told: Told
    due_at: float | None  # of the next alert that has been put off
    administrators: NewAdministrators

    @property
    def settled_edits(self) -> list[tuple[Edit, Why]]:
        return [(each.edit, each.why) for each in self.calls if each.edit and each.why is not Why.PUT_OFF]


def what_to_tell(facts: Facts, policy: Policy, told: Told, window: float, now: float) -> Notices:
    """`window` is for how long further grants are gathered."""
    return _Decision(facts, policy, told, window, now).notices()


class _Decision:
    def __init__(self, facts: Facts, policy: Policy, told: Told, window: float, now: float) -> None:
        self._facts, self._policy, self._incident, self._now = facts, policy, told.incident, now
        self._muted = policy.mode is Mode.AUDIT
        self._gatherings = Gatherings({} if self._muted else told.gatherings, window, now)
        self._administrators = NewAdministrators(facts.reviewed, window, now)
        self._told_calls = {mark: time for mark, time in told.calls.items() if time > now - _REMEMBERED}
        # So that a quick restore is one alert, at its end.
        self._awaits_restore = facts.restoring and all(edit.can_wait_until for edit in facts.edits)

    def notices(self) -> Notices:
        facts = self._facts
        calls = [Notice(self._why_call(call), call.trigger, call.actor) for call in facts.calls]
        edits = [
            Notice(self._why_edit(edit), edit.trigger, edit.actor, edit.transient, edit) for edit in facts.edits
        ]
        effects = [notice for call in facts.calls for notice in self._effects(call)]
        effects += [self._about_new_access(each, [*calls, *edits]) for each in facts.reviewed.new]
        self._gatherings.release(facts.overruled)
        incident = self._about_incident(edits)
        remembered = dict(list(self._told_calls.items())[-_MOST_CALLS_REMEMBERED:])
        told = Told(incident.still_open, remembered, self._gatherings.open)
        notices, released = [*calls, *edits, *effects], self._gatherings.released
        return Notices(incident, notices, released, told, self._due_at(edits), self._administrators)

    def _why_call(self, call: Call) -> Why:
        """By its remarks alone. Its edit and its effects have notices of their own."""
        if self._muted:
            return Why.AUDIT_MODE
        if said := [each.message for each in call.remarks if each.matters]:
            # Tools repeat a call that is refused, so that alerts once an hour.
            mark = digest([call.actor and (call.actor.role or call.actor.arn), said])
            if self._told_calls.get(mark, 0) > self._now - HOUR:
                return Why.ALREADY_TOLD
            if call.refused:
                self._told_calls[mark] = self._now
            return Why.CALL_FINDING
        if _is_waived(call.remarks):
            return Why.WAIVED
        return _why_call_is_quiet(call, self._facts, self._policy)

    def _why_edit(self, edit: Edit) -> Why:
        if self._awaits_restore or (edit.unconfirmed and edit.can_wait_until):
            return Why.PUT_OFF
        if self._muted:
            return Why.AUDIT_MODE
        if edit.severity is Severity.INFO:
            return _why_only_a_remark(edit, self._policy)
        # A value that comes back after a restore alerts each time.
        if edit.single_grant and key_of(edit) in self._gatherings.open and not edit.undoes_restore:
            self._gatherings.add(edit)
            return Why.GATHERED
        self._gatherings.start(edit)
        if edit.reason is Reason.UNTRUSTED:
            return Why.BREAK_GLASS if edit.standing is Standing.BREAK_GLASS else Why.OUTSIDER
        return Why.FIX_UNDONE if edit.reason is Reason.REVERTED_FIX else Why.WRONG_RESTORE

    def _effects(self, call: Call) -> Iterator[Notice]:
        for why, findings_of in _EFFECTS.items() if self._facts.watched else ():
            findings = self._policy.waive(findings_of(call), self._now)
            if not findings:
                continue
            # A call stays a fact until CloudTrail has settled, because only a later read may show its effect.
            mark = digest([call.trigger.event_id, [each.identity for each in findings]])
            is_told = mark in self._told_calls
            self._told_calls[mark] = self._now
            if is_told:
                continue
            if self._muted:
                why = Why.AUDIT_MODE
            elif all(_is_waived([each]) for each in findings):
                why = Why.WAIVED
            yield Notice(why, call.trigger, call.actor, findings)

    def _about_new_access(self, new: NewAccess, others: list[Notice]) -> Notice:
        """Whoever the caller is. A call that alerts anyway, or has been gathered, only gains the finding."""
        administrators = [each for each in new.findings if each.matters and each.code == NEW_ADMINISTRATOR]
        of_call = [each.why for each in others if new.trigger and each.trigger == new.trigger]
        if self._muted or not self._facts.watched:
            why = Why.AUDIT_MODE if self._muted else Why.NOT_WATCHED
        elif new.trigger in self._facts.undoing:
            why = Why.UNDOING
        elif not any(each.matters for each in new.findings):
            why = Why.WAIVED
        elif alerting := [each for each in of_call if each.alerts]:
            why = alerting[-1]
        elif len(administrators) < sum(each.matters for each in new.findings):
            why = Why.NEW_ADMINISTRATOR if administrators else Why.NEW_EXTERNAL_PARTY
        elif Why.GATHERED in of_call:
            why = Why.GATHERED
        elif self._administrators.has_alerted(new):
            why = Why.GATHERED
            self._administrators.add(new, administrators)
        else:
            why = Why.NEW_ADMINISTRATOR
        if why.alerts and administrators:
            self._administrators.start(new)
        return Notice(why, new.trigger, new.actor, new.findings)

    def _about_incident(self, edits: list[Notice]) -> IncidentNotice:
        if self._facts.restoring and not any(each.why.alerts for each in edits):
            return IncidentNotice(Why.PUT_OFF, self._incident)
        findings = [each for each in self._facts.findings if not self._can_go_untold(each)]
        return about_incident(
            self._incident, self._facts, self._policy.mode, self._now, findings, self._restores_to_tell()
        )

    def _can_go_untold(self, finding: Finding) -> bool:
        facts = self._facts
        if self._gatherings.atoms_covering(finding) or (facts.will_restore and _is_routine(finding)):
            return True
        if not (finding.atoms and field_of(finding.atoms[0]) in facts.derived):
            return False
        # That an edit has yet to be provisioned adds nothing to the alert of the edit itself.
        edited = any(each.matters and each.field not in (None, *facts.derived) for each in facts.findings)
        return edited and self._incident is not None and self._incident.alerted

    def _restores_to_tell(self) -> list[Finding]:
        values = [each for each in self._facts.restored if each.atoms and each.field]
        if values and all(self._gatherings.atoms_covering(each) == set(each.atoms) for each in values):
            return []
        return [each for each in self._facts.restored if not _is_routine(each)]

    def _due_at(self, edits: list[Notice]) -> float | None:
        put_off = [each.edit.can_wait_until for each in edits if each.edit and each.why is Why.PUT_OFF]
        return min(filter(None, (*put_off, *self._gatherings.deadlines)), default=None)


def _why_call_is_quiet(call: Call, facts: Facts, policy: Policy) -> Why:
    if call.refused:
        return Why.REFUSED
    if call.trigger in facts.undoing:
        return Why.UNDOING
    if call.standing in (Standing.DEPLOYER, Standing.GRANTOR):
        return Why.TRUSTED
    if not facts.watched:
        return Why.NOT_WATCHED
    if policy.outsider_changes == "record" and (call.changes or call.remarks):
        return Why.ONLY_RECORDED
    return Why.HARMLESS if call.changes else Why.NO_CHANGE


def _why_only_a_remark(edit: Edit, policy: Policy) -> Why:
    if _is_waived((*edit.lasting, *edit.transient)):
        return Why.WAIVED
    return Why.ONLY_RECORDED if policy.outsider_changes == "record" else Why.HARMLESS


def about_incident(
    incident: Incident | None,
    facts: Facts,
    mode: Mode,
    now: float,
    to_tell: Sequence[Finding] | None = None,
    restored: Sequence[Finding] = (),
) -> IncidentNotice:
    """One incident, one alert: when it opens, gains a finding or ends. `to_tell` is all findings, unless given."""
    wrong = [each for each in facts.findings if each.matters]
    if not (incident or wrong or facts.restored):
        return IncidentNotice(_why_no_incident(facts))
    incident = incident or Incident(new_id(now), iso(now), Severity.INFO)
    marks = _marks(wrong)
    if not facts.complete:
        marks |= set(incident.marks) - _marks(facts.restored)
    why = _why_incident(incident, facts, mode, wrong if to_tell is None else to_tell, restored, ended=not marks)
    changed = why.alerts or bool(facts.restored) or not marks
    why = Why.AUDIT_MODE if mode is Mode.AUDIT else why
    incident = replace(
        incident,
        marks=tuple(sorted(marks)),
        severity=graver(incident.severity, worst([*wrong, *facts.restored])),
        alerted=incident.alerted or why.alerts,
        graded=incident.graded or facts.complete,
    )
    return IncidentNotice(why, incident, ended=not marks, changed=changed)


def _why_no_incident(facts: Facts) -> Why:
    if not facts.complete:
        return Why.AWAITING_AUTHOR
    return Why.WAIVED if _is_waived(facts.findings) else Why.NOTHING_WRONG


def _why_incident(
    incident: Incident,
    facts: Facts,
    mode: Mode,
    to_tell: Sequence[Finding],
    restored: Sequence[Finding],
    ended: bool,
) -> Why:
    to_tell = [each for each in to_tell if each.matters]
    never_alerted = not incident.alerted and mode is not Mode.AUDIT
    if restored:
        return Why.RESTORED
    if _marks(to_tell).difference(incident.marks) or (to_tell and never_alerted):
        return Why.NEW_FINDING
    # Version 0.1.0 rated some findings lower, so its incidents are graded anew in silence.
    if incident.graded and worst(to_tell).rank > incident.severity.rank:
        return Why.GRAVER
    if ended and incident.alerted:
        return Why.CLEARED
    if any(map(_is_routine, (*facts.findings, *facts.restored))) and not to_tell:
        return Why.ROUTINE
    return Why.NOTHING_WRONG if ended else Why.ALREADY_TOLD


def _marks(findings: Iterable[Finding]) -> set[str]:
    return {mark for finding in findings for mark in finding.identity}


def _is_routine(finding: Finding) -> bool:
    return finding.routine and finding.restorable


def _is_waived(findings: Iterable[Finding]) -> bool:
    return any("waived_by" in each.details for each in findings)
