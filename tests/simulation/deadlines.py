"""G12 to G14: what must happen, and by when.

A deadline counts from the event's arrival. It is checked in the schedules where calls and workers do not fail,
whatever happens to the events. In the others, the same thing must have happened by the end.
"""

import math

from idwarden.model.values import field_of, flatten
from idwarden.primitives.clock import epoch
from idwarden.primitives.durations import parse_duration
from tests.simulation.truth import OUTSIDER, RESPONDER, Edit, Write

SETTLE, GATHERING = 900, 900
_GRANTS = ("managed_policies", "assignments", "audiences")
_HIGH = ("access_token_validity", "callback_urls", *_GRANTS)
_BRAKES = {"restore_loop", "restores_paused", "restore_refused", "unpublished_edits"}


def deviations(subject):
    """Each atom that an outsider's call moved away from its rightful value."""
    for edit in subject.edits:
        for atom, value in edit.changed.items() if edit.by == OUTSIDER else ():
            # Where nobody is trusted, each undeclared assignment is a finding, and to undo one is no edit.
            undoes = field_of(atom) == "assignments" and not (value or subject.guarded or subject.manages(atom))
            if value != subject.rightful(atom, edit.time) and not undoes:
                yield edit, atom, value


def alerts_with(run, subject, code):
    return [alert for alert in run.alerts_of(subject) if any(each["code"] == code for each in alert["findings"])]


def braked(run, subject, since):
    return any(
        _BRAKES.intersection(finding.code for finding in record.findings)
        for record in (*run.of(subject), run.stored(subject).state.shown.status)
        if epoch(record.time) >= since - 1 or record is run.stored(subject).state.shown.status
    ) or any(finding.code == "restore_limit" for record in run.records for finding in record.findings)


def _widens(edit, atom, value):
    if field_of(atom) in ("access_token_validity", "session_duration"):
        return parse_duration(value) > parse_duration(edit.before[atom])
    return value is True and field_of(atom) in ("callback_urls", *_GRANTS)


def g12(run):
    for subject in run.subjects:
        heard = [
            epoch(alert["time"])
            for alert in run.alerts_of(subject)
            if f"/{OUTSIDER}/" in str([alert["actor"], [each.get("by") for each in alert["findings"]]])
        ]
        for edit, atom, value in deviations(subject):
            # Until the earlier events about a value are there, a call can look as if it had changed nothing.
            arrival = max(
                each.arrival
                for each in subject.edits
                if each.time <= edit.time and (each is edit or atom in each.changed)
            )
            limit = 5 if _widens(edit, atom, value) else 60
            gatherable = field_of(atom) == "assignments" or (value is True and field_of(atom) in _GRANTS)
            if gatherable and any(arrival - GATHERING - 1 <= time <= arrival + limit for time in heard):
                limit += GATHERING
            deadline = math.inf if run.schedule.rate else arrival + limit
            if not any(int(edit.time) <= time <= deadline for time in heard):
                yield f"no alert within {limit} s named the outsider who set {atom} on {subject.resource}"


def _allowed(subject, atom, value):
    if not subject.guarded:
        return 60
    if value is True and field_of(atom) in _GRANTS:
        return 60
    return 70 if subject.containing and field_of(atom) in _HIGH else SETTLE + 60


def _exposure(subject, edit, atom):
    """The outsider's calls in this run, and when it ended. Taking the change back for a moment does not end it."""
    calls, ended = [], math.inf
    for time, value, step in subject.history(atom):
        if time < edit.time:
            continue
        if isinstance(step, Write) or step.by != OUTSIDER:
            return calls, min(ended, time)
        if value == subject.rightful(atom, time):
            ended = time
        elif time - ended > 20:
            break
        else:
            ended = math.inf
        calls.append(step)
    return calls, ended


def g13(run):
    for subject in run.subjects:
        yield from _reversals(run, subject)
        for edit, atom, value in deviations(subject) if subject.mode == "enforce" else ():
            reported_only = subject.baselined and field_of(atom) == "audiences" and value
            if not subject.manages(atom) or reported_only or atom in subject.older or "units" in atom:
                continue
            calls, ended = _exposure(subject, edit, atom)
            # A responder's value is held, and so is one that a deployer sent again, or that replaced a held one.
            held = subject.guarded and any(
                each.time < ended
                and ((each.by == RESPONDER and atom in each.changed) or _resent(subject, each, atom))
                for each in subject.edits
            )
            if held or braked(run, subject, edit.time):
                continue
            touching = [each for each in subject.edits if each.time < ended and atom in each.changed]
            late = [each.arrival for each in touching if each.arrival > each.time + 5]
            limit = _allowed(subject, atom, value)
            deadline = max(edit.arrival + limit, max(late, default=0) + limit, calls[-1].time + 30)
            if ended > (run.lab.clock.now() if run.schedule.rate else min(deadline, run.lab.clock.now())):
                yield f"the outsider's {atom} on {subject.resource} outlasted its {limit} s"


def _resent(subject, edit, atom):
    unchanged = edit.sends(atom) and atom not in edit.changed
    return edit.by != OUTSIDER and unchanged and edit.before.get(atom, False) != subject.rightful(atom, edit.time)


def wrongly_restored(subject):
    """Each write that undid a trusted role's value, with that role's edit."""
    for write in subject.writes:
        for atom in filter(subject.manages, write.changed):
            earlier = [step for time, _, step in subject.history(atom) if time < write.read_at]
            last = earlier[-1] if earlier else None
            if (
                isinstance(last, Edit)
                and subject.trusts(last, atom)
                and last.changed[atom] == write.before.get(atom, False)
            ):
                yield write, atom, last


def was_early(run, subject, write, atom, edit):
    """The one exception to G5: the trusted event had not come, and an outsider's seemed to explain the value."""
    seemed = any(each.by == OUTSIDER and each.sends(atom) and each.arrival < write.time for each in subject.edits)
    return seemed and (edit.arrival > write.read_at or run.schedule.rate > 0)


def _reversals(run, subject):
    for write, atom, edit in wrongly_restored(subject):
        if not was_early(run, subject, write, atom, edit):
            continue
        if not any(
            epoch(alert["time"]) >= int(write.time) for alert in alerts_with(run, subject, "restore_reversed")
        ):
            yield f"the early restore of {edit.by}'s {atom} on {subject.resource} was never reported"
        touched = any(each.time > write.read_at and each.sends(atom) for each in subject.edits)
        back = any(each.time > write.time and atom in each.changed for each in subject.writes)
        if not (touched or back or braked(run, subject, write.time)):
            yield f"{edit.by}'s {atom} on {subject.resource} was not written back"


def g14(run):
    for subject in run.subjects:
        config = run.stored(subject).config
        if subject.baselined and config.main and (baseline := flatten(config.main.values)):
            for atom in filter(subject.manages, {*baseline, *subject.declared}):
                if (baseline.get(atom) or None) != (subject.declared.get(atom) or None):
                    yield f"the baseline of {subject.resource} has an outsider's {atom}"
        if subject.older and not run.alerts_of(subject):
            yield f"what the baseline of {subject.resource} left out was not alerted"
        for atom in subject.older:
            if any(isinstance(step, Write) for _, _, step in subject.history(atom)[:1]):
                yield f"{atom} on {subject.resource} was older than the baseline, and was not held"
        for edit in subject.edits:
            for atom in edit.changed:
                earlier = [step for time, _, step in subject.history(atom) if time < edit.time]
                fix = earlier[-1] if earlier and isinstance(earlier[-1], Edit) else None
                if (
                    fix
                    and fix.by == RESPONDER
                    and subject.adopts(edit, atom)
                    and fix.changed[atom] != subject.rightful(atom, edit.time)
                    and not alerts_with(run, subject, "deployer_reverted_fix")
                ):
                    yield f"a deployer undid the responder's {atom} on {subject.resource} in silence"
