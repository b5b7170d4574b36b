"""G15 and G19 to G21, checked against what really happened in a schedule of `Trust`.

As for G12, a deadline is checked where calls and workers do not fail. Otherwise it must have happened by the end.
"""

import json
import math

from idwarden.deployment import names
from idwarden.model.values import field_of, flatten, value_at
from idwarden.primitives.clock import epoch
from tests.lab import ADMIN_POLICY, codes
from tests.simulation.guarantees import no_bug

_GATHERING = 900


def _alerts(world):
    published = world.lab.sns.published[world.first_alert :]
    return [json.loads(each.message) for each in published if each.topic == names.ALERT_TOPIC]


def _names(alert, role):
    return f"/{role}" in str([alert["actor"], [[each.get("by"), each["actor"]] for each in alert["findings"]]])


def _is_trusted(world, step):
    return step.by.startswith("deploy-") and not world.suspicion_of(step)


def _unvouched(world):
    """Each value that an untrusted or suspect call brought, and that no trusted call or person has chosen."""
    for step in world.steps:
        if _is_trusted(world, step) or step.accepted or step.by == "break-glass":
            continue
        for atom, value in step.changed.items():
            others = [each for each in world.steps if each is not step and atom in each.changed]
            earlier = [each for each in others if each.time < step.time]
            chosen = any(
                each.changed[atom] == value and (_is_trusted(world, each) or each.accepted) for each in others
            )
            # After an earlier change, it may only have put back what was there at first.
            if not (chosen or (earlier and value == earlier[0].before.get(atom, False))):
                yield step, atom, value


def _has(atoms, atom, value, target):
    return field_of(atom) in target and value_at(atoms, atom) == value


def g15(run):
    """A takeover alerts within 5 s of its event, and each suspect change within a minute of being known as one."""
    world, alerts = run.schedule, _alerts(run.schedule)
    for each in world.suspicions:
        code, limit = ("trust_taken", 5) if each.opener else ("role_distrusted", 60)
        told = [
            epoch(alert["time"])
            for alert in alerts
            if code in codes(alert) and _names(alert, each.opener or "admin")
        ]
        if not (told or each.until < math.inf):
            yield f"{each.role} became suspect in silence"
        elif not world.rate and min(each.until, *told, math.inf) > each.known + limit:
            yield f"no alert within {limit} s said that {each.role} is suspect"
    for step in {id(step): step for step, _, _ in _unvouched(world)}.values():
        if not (suspicion := world.suspicion_of(step)):
            continue
        told = [
            epoch(each["time"])
            for each in alerts
            if each["resource"] == step.subject.resource and _names(each, step.by)
        ]
        known = math.inf if world.rate else max(step.arrival, suspicion.known)
        deadline = known + 60 + _GATHERING * any(time <= known for time in told)
        if not any(int(step.time) <= time <= deadline for time in told):
            yield f"no alert in time named {step.by}, who set {step.changed} on {step.subject.resource}"
    if world.quiet and alerts:
        yield f"trusted calls alone raised {codes(alerts[0])}"


def g19(run):
    """No value of a suspect or untrusted call is desired or written, unless a person has accepted it."""
    world = run.schedule
    for step, atom, value in _unvouched(world):
        target, suspicion = world.seen(step.subject).assessment.authorship.target, world.suspicion_of(step)
        if _has(flatten(target), atom, value, target):
            yield f"{step.by}'s {atom} on {step.subject.resource} is desired"
        in_hindsight = suspicion and not suspicion.opener and step.time < suspicion.known
        if in_hindsight and not world.rate and _has(suspicion.desired_a_minute_later, atom, value, target):
            yield f"{step.by}'s {atom} was still desired a minute after distrust"
        known = suspicion.known if suspicion and not suspicion.opener else step.time
        for record in run.records:
            if record.resource == step.subject.resource and epoch(record.time) > known + 60:
                for change in record.written:
                    if _has(
                        flatten({change.field: change.after}), atom, value, [change.field]
                    ) and value != value_at(flatten({change.field: change.before}), atom):
                        yield f"idwarden wrote {step.by}'s {atom} on {step.subject.resource}"
    if any(step.by == "intruder" and "stranger" in str(step.changed) for step in world.steps):
        subject = next(step.subject for step in world.steps if "stranger" in str(step.changed))
        by_pipeline = any(
            _is_trusted(world, step) and "stranger" in str(step.changed) and "TagSession" not in str(step.changed)
            for step in world.steps
        )
        if "stranger" in str(world.seen(subject).assessment.authorship.target) and not by_pipeline:
            yield "an intruder's way in became desired in other words"


def g20(run):
    """Only a responder's or an accepted value is defended."""
    for step, atom, value in _unvouched(run.schedule):
        kept = run.runtime.resources.state(step.subject.resource).shown.kept
        responders = [each for each in run.schedule.steps if each.by == "break-glass"]
        # Two issuers can be alike in every value, and then the responder's own shows as no change.
        by_responder = any(
            each.changed.get(atom) == value or each.field == field_of(atom) == "trusted_token_issuers"
            for each in responders
        )
        if any((each.atom, each.value) == (atom, value) for each in kept) and not by_responder:
            yield f"{step.by}'s {atom} on {step.subject.resource} is defended"


def g21(run):
    """Nothing in these schedules is declared, so no write may give administrator access."""
    for write in run.lab.writes():
        if write["eventName"].startswith("Attach") and ADMIN_POLICY in str(write["requestParameters"]):
            yield "idwarden attached AdministratorAccess"


CHECKS = {check.__name__.upper(): check for check in (g15, g19, g20, g21, no_bug)}
