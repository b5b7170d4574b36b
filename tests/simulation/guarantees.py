"""G1 to G14, checked against what really happened in a schedule. Each check yields its violations."""

import json
from collections import defaultdict
from itertools import pairwise

from idwarden.deployment import names
from idwarden.primitives.clock import HOUR, epoch
from idwarden.store.audit import Query
from idwarden_cli.sandbox.functions import LOG
from tests.simulation.deadlines import g12, g13, g14, was_early, wrongly_restored
from tests.simulation.faults import RESTORE_LIMIT
from tests.simulation.truth import DEPLOYER


class Aftermath:
    def __init__(self, schedule):
        self.schedule, self.lab, self.subjects = schedule, schedule.lab, schedule.subjects
        self.runtime = self.lab.connection().runtime
        self.records = list(self.runtime.audit.search(Query()))[::-1]
        self.alerts = [
            json.loads(each.message) for each in self.lab.sns.published if each.topic == names.ALERT_TOPIC
        ]

    def of(self, subject):
        return [record for record in self.records if record.resource == subject.handle.resource]

    def alerts_of(self, subject):
        return [alert for alert in self.alerts if alert["resource"] == subject.handle.resource]

    def stored(self, subject):
        return self.runtime.resources.load("", subject.handle.resource)


def overlapping(subject, write):
    """AWS has no conditional write, so these cannot be prevented, only reported."""
    return [edit for edit in subject.edits if write.read_at <= edit.time <= write.time]


def g1(run):
    for subject in run.subjects:
        for write in subject.writes:
            # A unit that is not managed may have to change for the lifetime to be written.
            strayed = {
                atom
                for atom in write.changed
                if not subject.manages(atom) and not atom.startswith("token_validity_units")
            }
            lost = {atom for edit in overlapping(subject, write) for atom in edit.changed}
            reported = any(
                finding.code == "write_overlap" for record in run.of(subject) for finding in record.findings
            )
            if write.time - write.read_at > 180 or strayed - lost or (strayed and not reported):
                yield f"a write to {subject.handle.resource} changed {sorted(strayed)}, or followed no read"


def g2(run):
    for subject in run.subjects:
        stored, live = (
            run.stored(subject),
            {
                atom: value
                for atom, value in subject.atoms().items()
                if value is not False and subject.manages(atom)
            },
        )
        desired = {
            atom: value
            for atom, value in (subject.declared | stored.config.adopted).items()
            if value is not False and subject.manages(atom)
        }
        findings = stored.state.shown.status.findings if stored.state.shown.status else ()
        stopped = {finding.code for finding in findings} & {"restore_loop", "restores_paused"}
        if live != desired and not stored.state.told.incident:
            yield f"{subject.handle.resource} differs from its desired config, and no incident is open"
        if live != desired and subject.mode == "enforce" and not subject.guarded and not stopped:
            yield f"{subject.handle.resource} was not restored"


def g3(run):
    sent = {alert["id"] for alert in run.alerts}
    yield from (
        f"the alert {record.id} was lost" for record in run.records if record.alert and record.id not in sent
    )
    for subject in run.subjects:
        ends = [epoch(record.time) for record in run.of(subject) if record.actions]
        if run.stored(subject).state.restoring.intent or any(
            int(write.time) > max(ends, default=0) for write in subject.writes
        ):
            yield f"a write to {subject.handle.resource} has no record"


def g4(run):
    for subject in run.subjects:
        alerts = [record for record in run.of(subject) if record.alert and record.incident_state == "open"]
        for first, second in pairwise(alerts):
            between = [
                record
                for record in run.of(subject)
                if first.id < record.id < second.id and record.findings != first.findings
            ]
            # An edit up to an hour earlier may only now have been seen.
            disturbed = any(
                epoch(first.time) - HOUR < edit.time < epoch(second.time) + 1 for edit in subject.edits[1:]
            )
            if (first.incident_id, first.findings) == (second.incident_id, second.findings) and not (
                between or second.actions or disturbed
            ):
                yield f"{subject.handle.resource} alerted twice for one drift"


def g5(run):
    for subject in run.subjects:
        for write, atom, edit in wrongly_restored(subject):
            if not was_early(run, subject, write, atom, edit):
                yield f"{edit.by}'s {atom} on {subject.handle.resource} was reverted"


def g6(run):
    for subject in run.subjects:
        deployed = {
            pair
            for edit in subject.edits
            if edit.by == DEPLOYER and subject.guarded
            for pair in edit.changed.items()
        }
        for atom, value in run.stored(subject).config.adopted.items():
            if (atom, value) not in deployed:
                yield f"{atom} = {value} was adopted on {subject.handle.resource}, and no deployer introduced it"
        owed = {(atom, edit.changed[atom]) for _, atom, edit in wrongly_restored(subject)}
        for write in subject.writes if subject.guarded else ():
            for atom, value in write.changed.items():
                if (
                    subject.manages(atom)
                    and not overlapping(subject, write)
                    and value != subject.declared.get(atom, False)
                    and (atom, value) not in deployed | owed
                ):
                    yield f"{atom} on {subject.handle.resource} was restored to a value that nobody trusted had set"


def g7(run):
    for subject in run.subjects:
        times = defaultdict(list)
        for write in subject.writes:
            for atom in filter(subject.manages, write.changed) if not overlapping(subject, write) else ():
                times[atom].append(write.time)
        for atom, each in times.items():
            # An attempt is stored up to a function's timeout before its write.
            if any(fourth - first < HOUR - 180 for first, fourth in zip(each, each[3:], strict=False)):
                yield f"{atom} on {subject.handle.resource} was restored four times in an hour"


def g8(run):
    yield from (f"a failed read was recorded as {outcome}" for outcome in run.schedule.blind_records)
    yield from (
        "a resource was taken for deleted"
        for subject in run.subjects
        for record in run.of(subject)
        if record.outcome in ("deleted", "retired")
    )


def g9(run):
    if run.subjects[0].handle.live["ClientSecret"] in run.lab.everything_kept():
        yield "the client's secret was stored, logged or sent"


def g10(run):
    for subject in run.subjects:
        if subject.writes and subject.mode != "enforce":
            yield f"{subject.handle.resource} was written to in mode {subject.mode}"
        if any(record.trigger.event_id == "forged" for record in run.of(subject)):
            yield "an event caused work outside its envelope's account"


def g11(run):
    intents = sorted((time, resource) for resource, times in run.schedule.intents.items() for time in times)
    for start, _ in intents:
        if len({resource for time, resource in intents if start <= time < start + HOUR - 1}) > RESTORE_LIMIT:
            yield "more resources were restored in an hour than the limit allows"


def bounded(run):
    if len(run.lab.sqs.queues[names.EVENT_QUEUE].messages) > 2 * len(run.subjects):
        yield "messages were still going round an hour after the last fault"


def no_bug(run):
    """Injected faults surface as AWS errors. Any other exception is ours."""
    for line in LOG:
        if '"ERROR"' in line and json.loads(line).get("exception_name") not in (
            None,
            "AwsError",
            "LeaseLost",
            "Conflict",
            "InjectedBug",
        ):
            yield json.loads(line)["exception"]


CHECKS = {
    check.__name__.upper(): check
    for check in (g1, g2, g3, g4, g5, g6, g7, g8, g9, g10, g11, g12, g13, g14, bounded, no_bug)
}
