"""The record step without a read: it failed, the account is closed, or the call was elsewhere. Pure."""

from collections.abc import Sequence
from itertools import accumulate

from idwarden.aws.calls import AwsError
from idwarden.engine.inputs import CALLS, HINTS, ORDERS, Inputs
from idwarden.engine.read.request import remembering
from idwarden.engine.record.draft import Draft
from idwarden.engine.record.drafting import further_administrators
from idwarden.engine.record.finding_notes import marked_new
from idwarden.engine.record.next_state import LookResult
from idwarden.engine.record.rendering import record_of, with_advice
from idwarden.engine.record.undoings import linked, undo_of_shared
from idwarden.kinds.exchange import Live
from idwarden.model import Change, Finding, Mode, Outcome, Record, Severity, Standing
from idwarden.model.values import EXISTS
from idwarden.notices.facts import Call, Facts, Reviewed
from idwarden.notices.rules import IncidentNotice, Why, about_incident, what_to_tell
from idwarden.primitives.frozen import replace
from idwarden.store.announced import Gathered
from idwarden.store.state import LastRead, Told, change_id

_MOST_CALLS, _MOST_CHARACTERS = 1500, 1_000_000
_FAILURES_WITHOUT_ALERT = 2
_MOST_RETRIES = 10  # which take some hours. Then the sweep takes over
_UNSEEN = Live[object]({EXISTS: True}, None)


def could_not_look(inputs: Inputs, error: AwsError, parts: frozenset[str], now: float) -> LookResult:
    """Never "in sync", and never "deleted": earlier findings stand, and the changes wait for the next read."""
    state, read = inputs.state, _after_failure(inputs)
    message = f"idwarden could not read this {inputs.kind.noun}: {error}"
    finding = Finding(
        "unreadable", Severity.HIGH, message, fix="Run: idwarden doctor", details={"error_code": error.code}
    )
    findings = marked_new(inputs, [finding])
    if error.transient and read.failures <= _FAILURES_WITHOUT_ALERT:
        notice = IncidentNotice(Why.NOT_READ, state.told.incident)
    else:
        notice = about_incident(
            state.told.incident, Facts(findings=findings, complete=False), inputs.policy.mode, now
        )
    recorded = set(map(change_id, state.read.unread))
    calls = [each for each in inputs.foreign if each.trigger.type not in HINTS and change_id(each) not in recorded]
    records = _error_records(inputs, calls, findings, notice, now)
    state = replace(
        state,
        read=read,
        told=replace(state.told, incident=notice.still_open),
        shown=replace(state.shown, status=_as_status(records[-1]), listed=True),
        schedule=replace(state.schedule, wanted_parts=tuple(sorted(parts))),
    )
    wake_at = now + inputs.settings.timing.retry * 2**read.failures if read.failures <= _MOST_RETRIES else None
    return LookResult(
        state, inputs.config, records if calls or notice.changed or read.failures == 1 else [], wake_at
    )


def _error_records(
    inputs: Inputs, calls: list[Change], findings: tuple[Finding, ...], notice: IncidentNotice, now: float
) -> list[Record]:
    causes = [(change.trigger, change.actor) for change in calls] or [inputs.cause]
    drafts = [Draft(Outcome.ERROR, *cause, findings, Why.NOT_READ, notice) for cause in causes]
    if notice.why.alerts:
        drafts[-1].why = notice.why
    made = {each.trigger for each in calls if each.trigger.type in CALLS and not (each.refusal or each.rescan)}
    return [replace(record_of(inputs, _UNSEEN, draft, now), changed=draft.trigger in made) for draft in drafts]


def _after_failure(inputs: Inputs) -> LastRead:
    """The oldest calls are dropped if there is no room. They do not count as seen, so a search finds them again."""
    waiting = [change for change in inputs.changes if change.trigger.type not in (*HINTS, *ORDERS)]
    sizes = accumulate(len(str([each.values, each.perhaps, each.refusal])) for each in reversed(waiting))
    first_kept = len(waiting) - min(sum(size <= _MOST_CHARACTERS for size in sizes), _MOST_CALLS)
    dropped = set(map(id, waiting[:first_kept]))
    seen = remembering(replace(inputs, changes=tuple(each for each in inputs.changes if id(each) not in dropped)))
    last = inputs.state.read
    return replace(last, seen=seen, unread=tuple(waiting[first_kept:]), failures=last.failures + 1)


def account_closed(inputs: Inputs, now: float) -> LookResult:
    """The config and the ledger stay, because an account can be reopened."""
    state = inputs.state
    if state.read.closed:
        return LookResult(state, inputs.config, [])
    message = "The account is closed. If it is reopened, its resources are guarded again."
    # An incident that was alerted must end with an alert, whatever the mode is now.
    notice, intent = about_incident(state.told.incident, Facts(), Mode.ALERT, now), state.restoring.intent
    draft = Draft(
        Outcome.RETIRED, *inputs.cause, (Finding("account_closed", Severity.INFO, message),), notice.why, notice
    )
    draft.actions = intent.actions if intent else ()
    record = record_of(inputs, _UNSEEN, draft, now)
    state = replace(
        state,
        read=replace(state.read, closed=True, seen=remembering(inputs)),
        restoring=replace(state.restoring, intent=None, overwrite=None),
        told=replace(state.told, incident=None),
        shown=replace(state.shown, status=_as_status(record), listed=False),
        schedule=replace(state.schedule, history_at=None, due_at=None),
    )
    return LookResult(state, inputs.config, [record])


def calls_elsewhere(inputs: Inputs, calls: Sequence[Change], reviewed: Reviewed, now: float) -> LookResult:
    """They get no read, so that an event from one account never leads to a write in another (G10)."""
    records, gathered = [], reviewed.gathered
    for call in calls if inputs.watched else ():
        new = tuple(
            each
            for each in reviewed.new
            if each.trigger == call.trigger or (not each.trigger and call is calls[-1])
        )
        record, gathered = _call_elsewhere(inputs, call, replace(reviewed, new=new, gathered=gathered), now)
        records += record
    return LookResult(inputs.state, inputs.config, records, flood=inputs.flood, gathered=gathered)


def _call_elsewhere(
    inputs: Inputs, change: Change, reviewed: Reviewed, now: float
) -> tuple[list[Record], dict[str, Gathered]]:
    assert change.actor and change.made_in
    policy, managed = replace(inputs.policy, account=change.made_in), bool(inputs.config.documents)
    standing, remarks = policy.standing(change.actor), inputs.kind.events.notices(change, {}, {})
    undo = undo_of_shared(inputs, change, remarks)
    if undo or standing is Standing.DEPLOYER or not (managed or policy.outsider_changes == "alert"):
        remarks = [replace(each, severity=Severity.INFO) for each in remarks]
    remarks = [*policy.waive(remarks, now)]
    facts = Facts(calls=(Call(change.trigger, change.actor, standing, remarks=tuple(remarks)),), reviewed=reviewed)
    notices = what_to_tell(facts, policy, Told(), inputs.settings.timing.digest, now)
    outcome = Outcome.DRIFTED if any(each.matters for each in remarks) else Outcome.IN_SYNC
    draft = Draft(outcome if managed else Outcome.UNMANAGED, change.trigger, change.actor)
    for notice in notices.calls:
        draft.explain(notice.why)
        draft.add(replace(each, actor=change.actor, new=each.matters) for each in (*remarks, *notice.findings))
    further = [further_administrators(inputs, draft.outcome, each) for each in notices.administrators.released]
    records = []
    for each in (draft, *further):
        reached = {id for finding in each.findings for id in finding.details.get("accounts", ())}
        record = replace(record_of(inputs, _UNSEEN, each, now), changed=each is draft)
        record = linked(record, undo if each is draft else None)
        records.append(replace(record, affected_accounts=tuple(sorted(reached | {change.made_in}))))
    return [with_advice(replace(inputs, policy=policy), each) for each in records], notices.administrators.open


def _as_status(record: Record) -> Record:
    return replace(record, alert=False, why=None)
