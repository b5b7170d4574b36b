"""Alerts that come from calls, as against from reads: which go out now, and which are gathered for later. Pure."""

from collections.abc import Iterator

from idwarden.engine.compare import outsiders
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.engine.record.call_reports import CallReport, CallReporter
from idwarden.engine.record.incidents import IncidentUpdate
from idwarden.engine.record.records import new_record, without_repeats
from idwarden.model import Finding, Mode, Outcome, Record, Severity, Trigger, worst
from idwarden.model.values import Difference
from idwarden.primitives.clock import HOUR, iso
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import command, count
from idwarden.store.state import Gathering, Intent


@frozen
class CallAlerts:
    prompt: list[CallReport]  # alerted now
    silent: list[CallReport]  # only recorded: gathered, waived, or in audit mode
    released: list[Gathering]  # whose time has come
    gatherings: dict[str, Gathering]  # to store
    due_at: float | None  # of the next alert that has been put off

    @property
    def told(self) -> set[str]:
        return {report.entry.id for report in (*self.prompt, *self.silent)}

    def is_gathering(self, report: CallReport) -> bool:
        """Whether the next call of this sort would be left for a later alert too."""
        return report.grant and _key(report) in self.gatherings

    def is_gathered(self, finding: Finding, *, wholly: bool = False) -> bool:
        """Whether a later alert is going to tell of this finding's latest values."""
        waiting = [each.after for each in (*self.gatherings.values(), *self.released) if _covers(each, finding)]
        gathered = (any(atom in each for each in waiting) for atom in finding.atoms)
        return bool(finding.atoms and waiting) and (all(gathered) if wholly else any(gathered))


def gather(
    inputs: Inputs, assessment: Assessment, intent: Intent | None, restoring: bool, now: float
) -> CallAlerts:
    """While `restoring`, an alert waits as long as it may, so that a quick restore is one alert."""
    window, loud = inputs.settings.timing.digest, inputs.policy.mode is not Mode.AUDIT
    gatherings = {
        key: each
        for key, each in inputs.state.gatherings.items()
        if loud and (each.calls or now < each.alerted_at + window)
    }
    reports = sorted(CallReporter(inputs, assessment, intent, now).reports(), key=lambda report: report.entry.time)
    still_open = {entry.id for entry in assessment.authorship.ledger.entries}
    can_wait = {report.entry.id for report in reports if now < report.due and report.entry.id in still_open}
    all_wait = restoring and len(can_wait) == len(reports)
    prompt, silent, deadlines = [], [], []
    for report in reports:
        if all_wait or (report.unconfirmed and report.entry.id in can_wait):
            deadlines.append(report.due)
        elif not loud or report.severity is Severity.INFO:
            silent.append(report)
        elif (earlier := gatherings.get(_key(report))) and report.grant and not _is_fight(inputs, report, now):
            gatherings[_key(report)] = _adding(earlier, report)
            silent.append(report)
        else:
            if report.grant and report.actor and report.trigger:
                gatherings.setdefault(_key(report), Gathering(report.actor, report.trigger, report.severity, now))
            prompt.append(report)
    # Whoever has just revoked a critical grant believes that it is over, so the next one must not wait.
    revoked = _revoked_actors(inputs, assessment)
    over = {
        key
        for key, each in gatherings.items()
        if each.severity is Severity.CRITICAL and each.actor.identity in revoked
    }
    released = {
        key: each
        for key, each in gatherings.items()
        if each.calls and (key in over or now >= each.alerted_at + window)
    }
    gatherings |= {key: Gathering(each.actor, each.trigger, each.severity, now) for key, each in released.items()}
    gatherings = {key: each for key, each in gatherings.items() if key not in over}
    deadlines += [each.alerted_at + window for each in gatherings.values() if each.calls]
    return CallAlerts(prompt, silent, [*released.values()], gatherings, min(deadlines, default=None))


def announced(
    inputs: Inputs,
    assessment: Assessment,
    news: CallAlerts,
    records: list[Record],
    update: IncidentUpdate,
    standing: tuple[Finding, ...],
    now: float,
) -> list[Record]:
    """The look's records, with an alert that names each caller who has to be reported now."""
    records, outcome = list(records), Outcome.DRIFTED if assessment.managed else Outcome.UNMANAGED
    first: dict[Trigger | None, int] = {each.trigger: index for index, each in reversed([*enumerate(records)])}
    for report in news.silent:
        if (index := first.get(report.trigger)) is not None and not records[index].actions:
            records[index] = _with_findings(
                records[index], _described(inputs, assessment, report, records[index], now)
            )
    for report in news.prompt:
        index = _alert_naming(records, report)
        if index is None and (index := _own_record(records, report, ending=not report.own)) is None:
            trigger = report.trigger or inputs.cause[0]
            records.append(new_record(inputs, assessment.live, outcome, trigger, report.actor, (), now + 3e-6))
            index = len(records) - 1
        record = records[index]
        # The first alert of a look also tells of whatever else the incident has gained.
        context = report.standing if any(each.alert for each in records) else standing
        record = _with_findings(record, (*report.own, *(context if report.standing and not record.alert else ())))
        record = _leading_with(record, report)
        records[index] = replace(_in_incident(record, update) if report.standing else record, alert=True)
    for gathering in news.released:
        findings = inputs.policy.waive(_summary(inputs, assessment, gathering), now)
        record = new_record(
            inputs, assessment.live, outcome, gathering.trigger, gathering.actor, findings, now + 4e-6
        )
        records.append(replace(_in_incident(record, update), severity=gathering.severity, alert=True))
    return records


def _revoked_actors(inputs: Inputs, assessment: Assessment) -> set[str]:
    """Those who have had a value undone by somebody else, in the calls of this look."""
    triggers = {change.trigger for change in inputs.foreign}
    return {
        author.identity
        for each in assessment.authorship.replayed.ended_values
        if (author := each.origin.actor)
        and each.entry.trigger in triggers
        and each.entry.actor
        and each.entry.actor.identity != author.identity
    }


def _covers(gathering: Gathering, finding: Finding) -> bool:
    return bool(gathering.calls) and finding.severity.rank <= gathering.severity.rank


def _key(report: CallReport) -> str:
    what = [f"{each.field} {each.live is not False}" for each in report.differences[:1]]
    return " ".join([report.actor.identity if report.actor else "", report.severity, *what])


def _is_fight(inputs: Inputs, report: CallReport, now: float) -> bool:
    """A value that comes back after a restore alerts each time, until idwarden stops restoring it."""
    restored = {atom for attempt in inputs.state.attempts if attempt.time > now - HOUR for atom in attempt.atoms}
    given_up = inputs.state.block.atoms if inputs.state.block else ()
    return not report.repeated and any(
        each.atom in restored and each.atom not in given_up for each in report.differences
    )


def _adding(gathering: Gathering, report: CallReport) -> Gathering:
    before, after = dict(gathering.before), dict(gathering.after)
    for difference in report.differences:
        before.setdefault(difference.atom, difference.desired)
        after[difference.atom] = difference.live
    return replace(
        gathering,
        actor=report.actor or gathering.actor,
        trigger=report.trigger or gathering.trigger,
        calls=gathering.calls + 1,
        before=before,
        after=after,
    )


def _summary(inputs: Inputs, assessment: Assessment, gathering: Gathering) -> Iterator[Finding]:
    differences = [Difference(atom, gathering.before[atom], value) for atom, value in gathering.after.items()]
    meanings = outsiders.meanings(inputs, assessment.live, differences) if differences else []
    opening = f"{count(gathering.calls, 'more call')} since the alert of {iso(gathering.alerted_at)}."
    message = " ".join([opening, *(each.message for each in meanings), "Some of this may have been undone since."])
    accounts = sorted({account for each in meanings for account in each.details.get("accounts", ())})
    fix = command("idwarden", "audit", "--resource", inputs.resource, "--since", iso(gathering.alerted_at))
    finding = Finding(
        "",
        gathering.severity,
        message,
        fix=f"To list them, run: {fix}",
        details={"calls": gathering.calls} | ({"accounts": accounts} if accounts else {}),
    )
    yield replace(outsiders.attributed(inputs, finding, gathering.actor), severity=gathering.severity, new=True)


def _described(
    inputs: Inputs, assessment: Assessment, report: CallReport, record: Record, now: float
) -> tuple[Finding, ...]:
    """A call that raises no alert of its own still has a record that says what it did."""
    if report.own or record.incident_id or not any(each.matters for each in report.standing):
        return report.own
    return inputs.policy.waive(
        outsiders.describe(inputs, assessment.live, [*report.differences], report.actor), now
    )


def _own_record(records: list[Record], report: CallReport, *, ending: bool) -> int | None:
    return next(
        (
            index
            for index, record in enumerate(records)
            if record.trigger == report.trigger and (ending or not _only_clears(record))
        ),
        None,
    )


def _alert_naming(records: list[Record], report: CallReport) -> int | None:
    return next(
        (
            index
            for index, record in enumerate(records)
            if record.alert
            and (record.actor and record.actor.identity) == (report.actor and report.actor.identity)
            and not _only_clears(record)
        ),
        None,
    )


def _only_clears(record: Record) -> bool:
    """Such an alert says that nothing more is needed, so no new finding may be added to it."""
    return record.incident_state == "resolved" and not record.actions


def _with_findings(record: Record, findings: tuple[Finding, ...]) -> Record:
    if not findings:
        return record
    added = [each.for_a_record() for each in findings]
    severity = max(record.severity, worst(added), key=lambda each: each.rank)
    return replace(record, findings=without_repeats([*record.findings, *added]), severity=severity)


def _leading_with(record: Record, report: CallReport) -> Record:
    """What a call did is news even where its author already had a finding of that sort."""
    own, described = {each.message for each in report.own}, {(each.code, each.field) for each in report.standing}

    def marked(finding: Finding) -> Finding:
        if finding.message in own:
            return replace(finding, new=finding.matters, actor=finding.actor or report.actor)
        same_author = (finding.actor and finding.actor.identity) == (report.actor and report.actor.identity)
        return (
            replace(finding, new=finding.matters)
            if same_author and (finding.code, finding.field) in described
            else finding
        )

    return replace(record, findings=tuple(map(marked, record.findings)))


def _in_incident(record: Record, update: IncidentUpdate) -> Record:
    return update.stamp(record, main=False) if update.remaining else record
