"""What one look found and did, with each finding in its final words. Pure."""

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.decide.decision import Decision
from idwarden.engine.inputs import Inputs
from idwarden.engine.messages.search import failure_after
from idwarden.engine.record.finding_notes import marked_new, with_notes
from idwarden.engine.record.undoings import undoing_calls
from idwarden.engine.record.waits import with_waits
from idwarden.engine.restore_progress import RestoreEnd
from idwarden.model import Change, Finding, Outcome, Trigger
from idwarden.model.values import EXISTS
from idwarden.notices.facts import Reviewed
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Intent, SearchFailure
from idwarden.store.undos import Undo


@frozen
class Summary:
    inputs: Inputs
    assessment: Assessment
    decision: Decision
    ended: RestoreEnd | None  # a restore that has just succeeded or failed
    obeyed: Change | None  # an operator's order
    search_failure: SearchFailure | None
    findings: tuple[Finding, ...]  # all that is wrong now, and whose author is known
    now: float
    undoing: dict[Trigger, Undo]  # the calls that carry out a plan
    reviewed: Reviewed = Reviewed()

    @property
    def intent(self) -> Intent | None:
        """Of a restore that goes on."""
        return None if self.ended else self.inputs.state.restoring.intent

    @property
    def restoring(self) -> bool:
        return bool(self.intent or self.decision.parts)

    @property
    def being_restored(self) -> tuple[Finding, ...]:
        findings = self.intent.findings if self.intent else ()
        return marked_new(self.inputs, (each for each in findings if each.atoms))

    @property
    def outcome(self) -> Outcome:
        assessment, decision = self.assessment, self.decision
        differs = any(each.matters for each in (*assessment.drift, *assessment.waiting))
        if self.search_failure and self.search_failure.finding:
            return Outcome.ERROR
        if not assessment.live.exists and (gone := self._outcome_if_gone(differs)):
            return gone
        if assessment.live.requests.failed and not (differs and decision.outcome is Outcome.RESTORE_FAILED):
            return Outcome.PROVISIONING_FAILED
        if differs:
            return decision.outcome
        if not assessment.managed:
            return Outcome.UNMANAGED
        return Outcome.DRIFTED if any(each.matters for each in assessment.others) else Outcome.IN_SYNC

    def _outcome_if_gone(self, differs: bool) -> Outcome | None:
        assessment, status = self.assessment, self.inputs.state.shown.status
        if assessment.config.retired or EXISTS in assessment.authorship.final:
            return Outcome.RETIRED
        if assessment.managed:
            return Outcome.DELETED if differs else Outcome.DRIFTED
        return Outcome.RETIRED if status and status.outcome is Outcome.RETIRED else None


def summarize(
    inputs: Inputs,
    assessment: Assessment,
    decision: Decision,
    ended: RestoreEnd | None,
    obeyed: Change | None,
    now: float,
) -> Summary:
    decision = replace(decision, parts=()) if ended else decision
    assessment = with_notes(inputs, with_waits(inputs, assessment, decision, now))
    failure = failure_after(inputs, now)
    obstacles = (ended.failure if ended else None, decision.reason, failure.finding if failure else None)
    findings = distinct([*assessment.drift, *assessment.others, *marked_new(inputs, filter(None, obstacles))])
    undoing = undoing_calls(inputs, assessment.authorship)
    return Summary(inputs, assessment, decision, ended, obeyed, failure, findings, now, undoing)


def distinct(findings: list[Finding]) -> tuple[Finding, ...]:
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault((finding.code, finding.identity), finding)
    return tuple(first.values())
