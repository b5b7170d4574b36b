"""Alerts that come from calls, as against from reads: which go out now, and which are gathered for later. Pure."""

from collections.abc import Iterator

from idwarden.clock import HOUR, iso
from idwarden.engine import outsiders
from idwarden.engine.assess import Assessment
from idwarden.engine.case import Case
from idwarden.engine.incidents import Transition
from idwarden.engine.recording import distinct, new_record
from idwarden.engine.reports import Report, Reporter
from idwarden.engine.state import Gathering, Intent
from idwarden.frozen import frozen, replace
from idwarden.model import Finding, Mode, Outcome, Record, Severity, worst
from idwarden.text import command, count
from idwarden.values import Difference


@frozen
class News:
    prompt: list[Report]  # alerted now
    silent: list[Report]  # only recorded: gathered, waived, or in audit mode
    released: list[Gathering]  # whose time has come
    gatherings: dict[str, Gathering]  # to store
    due_at: float | None  # of the next alert that has been put off

    @property
    def told(self) -> set[str]:
        return {report.entry.id for report in (*self.prompt, *self.silent)}

    def is_gathering(self, report: Report) -> bool:
        """Whether the next call of this sort would be left for a later alert too."""
        return report.grant and _key(report) in self.gatherings

    def is_gathered(self, finding: Finding, *, wholly: bool = False) -> bool:
        """Whether a later alert is going to tell of this finding's latest values."""
        waiting = [each.after for each in (*self.gatherings.values(), *self.released) if _covers(each, finding)]
        gathered = (any(atom in each for each in waiting) for atom in finding.atoms)
        return bool(finding.atoms and waiting) and (all(gathered) if wholly else any(gathered))


def gather(case: Case, assessment: Assessment, intent: Intent | None, restoring: bool, now: float) -> News:
    """While `restoring`, an alert waits as long as it may, so that a quick restore is one alert."""
    window, loud = case.settings.timing.digest, case.policy.mode is not Mode.AUDIT
    gatherings = {
        key: each
        for key, each in case.state.gatherings.items()
        if loud and (each.calls or now < each.alerted_at + window)
    }
    reports = sorted(Reporter(case, assessment, intent, now).reports(), key=lambda report: report.entry.time)
    still_open = {entry.id for entry in assessment.attribution.ledger.entries}
    can_wait = {report.entry.id for report in reports if now < report.due and report.entry.id in still_open}
    all_wait = restoring and len(can_wait) == len(reports)
    prompt, silent, deadlines = [], [], []
    for report in reports:
        if all_wait or (report.unconfirmed and report.entry.id in can_wait):
            deadlines.append(report.due)
        elif not loud or report.severity is Severity.INFO:
            silent.append(report)
        elif (earlier := gatherings.get(_key(report))) and report.grant and not _is_fight(case, report, now):
            gatherings[_key(report)] = _adding(earlier, report)
            silent.append(report)
        else:
            if report.grant and report.actor and report.trigger:
                gatherings.setdefault(_key(report), Gathering(report.actor, report.trigger, report.severity, now))
            prompt.append(report)
    # Whoever has just revoked a critical grant believes that it is over, so the next one must not wait.
    revoked = _revoked_actors(case, assessment)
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
    return News(prompt, silent, [*released.values()], gatherings, min(deadlines, default=None))


def announced(
    case: Case,
    assessment: Assessment,
    news: News,
    records: list[Record],
    transition: Transition,
    standing: tuple[Finding, ...],
    now: float,
) -> list[Record]:
    """The look's records, with an alert that names each caller who is news."""
    records, outcome = list(records), Outcome.DRIFTED if assessment.managed else Outcome.UNMANAGED
    for report in news.silent:
        if (index := _own_record(records, report)) is not None and not records[index].actions:
            records[index] = _with_findings(
                records[index], _described(case, assessment, report, records[index], now)
            )
    for report in news.prompt:
        index = _alert_naming(records, report)
        if index is None and (index := _own_record(records, report, ending=not report.own)) is None:
            trigger = report.trigger or case.occasion[0]
            records.append(new_record(case, assessment.live, outcome, trigger, report.actor, (), now + 3e-6))
            index = len(records) - 1
        record = records[index]
        # The first alert of a look also tells of whatever else the incident has gained.
        context = report.standing if any(each.alert for each in records) else standing
        record = _with_findings(record, (*report.own, *(context if report.standing and not record.alert else ())))
        records[index] = replace(_in_incident(record, transition) if report.standing else record, alert=True)
    for gathering in news.released:
        findings = case.policy.waive(_summary(case, assessment, gathering), now)
        record = new_record(
            case, assessment.live, outcome, gathering.trigger, gathering.actor, findings, now + 4e-6
        )
        records.append(replace(_in_incident(record, transition), severity=gathering.severity, alert=True))
    return records


def _revoked_actors(case: Case, assessment: Assessment) -> set[str]:
    """Those who have had a value undone by somebody else, in the calls of this look."""
    triggers = {change.trigger for change in case.foreign}
    return {
        author.identity
        for each in assessment.attribution.replayed.undoings
        if (author := each.origin.actor)
        and each.entry.trigger in triggers
        and each.entry.actor
        and each.entry.actor.identity != author.identity
    }


def _covers(gathering: Gathering, finding: Finding) -> bool:
    return bool(gathering.calls) and finding.severity.rank <= gathering.severity.rank


def _key(report: Report) -> str:
    what = [f"{each.field} {each.live is not False}" for each in report.differences[:1]]
    return " ".join([report.actor.identity if report.actor else "", report.severity, *what])


def _is_fight(case: Case, report: Report, now: float) -> bool:
    """A value that comes back after a restore is news each time, until idwarden gives up on it."""
    restored = {atom for attempt in case.state.attempts if attempt.time > now - HOUR for atom in attempt.atoms}
    given_up = case.state.block.atoms if case.state.block else ()
    return not report.repeated and any(
        each.atom in restored and each.atom not in given_up for each in report.differences
    )


def _adding(gathering: Gathering, report: Report) -> Gathering:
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


def _summary(case: Case, assessment: Assessment, gathering: Gathering) -> Iterator[Finding]:
    differences = [Difference(atom, gathering.before[atom], value) for atom, value in gathering.after.items()]
    meanings = outsiders.meanings(case, assessment.live, differences) if differences else []
    opening = f"{count(gathering.calls, 'more call')} since the alert of {iso(gathering.alerted_at)}."
    message = " ".join([opening, *(each.message for each in meanings), "Some of this may have been undone since."])
    fix = command("idwarden", "audit", "--resource", case.resource, "--since", iso(gathering.alerted_at))
    finding = Finding(
        "", gathering.severity, message, fix=f"To list them, run: {fix}", details={"calls": gathering.calls}
    )
    yield replace(outsiders.attributed(case, finding, gathering.actor), severity=gathering.severity)


def _described(
    case: Case, assessment: Assessment, report: Report, record: Record, now: float
) -> tuple[Finding, ...]:
    """A call that raises no alert of its own still has a record that says what it did."""
    if report.own or record.incident_id or not any(each.matters for each in report.standing):
        return report.own
    return case.policy.waive(outsiders.describe(case, assessment.live, [*report.differences], report.actor), now)


def _own_record(records: list[Record], report: Report, *, ending: bool = True) -> int | None:
    return next(
        (
            index
            for index, record in enumerate(records)
            if record.trigger == report.trigger and (ending or not _only_clears(record))
        ),
        None,
    )


def _alert_naming(records: list[Record], report: Report) -> int | None:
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
    """Such an alert says that nothing more is needed, so no news can go with it."""
    return record.incident_state == "resolved" and not record.actions


def _with_findings(record: Record, findings: tuple[Finding, ...]) -> Record:
    if not findings:
        return record
    added = [replace(each, marks=(), atoms=(), restorable=False) for each in findings]
    severity = max(record.severity, worst(added), key=lambda each: each.rank)
    return replace(record, findings=distinct([*record.findings, *added], by_message=True), severity=severity)


def _in_incident(record: Record, transition: Transition) -> Record:
    return transition.stamp(record, main=False) if transition.remaining else record
