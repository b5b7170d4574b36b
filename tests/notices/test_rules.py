"""The decision by itself, on synthetic facts."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from idwarden.model import Actor, Cause, FieldChange, Finding, Mode, Severity, Standing, Trigger
from idwarden.model.values import Difference
from idwarden.notices.facts import Call, Edit, Facts, Reason
from idwarden.notices.rules import Why, what_to_tell
from idwarden.policy.resolution import Policy
from idwarden.primitives.frozen import replace
from idwarden.store.state import Told

NOW, WINDOW = 1_000_000, 900
POLICY = Policy("111122223333")
DEV = Actor("arn:aws:iam::111122223333:role/dev")
TRIGGER = Trigger(Cause.EVENT, "UpdateUserPool", "event-1")
DRIFT = Finding("value_changed", Severity.HIGH, "It differs.", "size", atoms=("size",))
REMARK = replace(DRIFT, severity=Severity.INFO)
WAIVED = replace(REMARK, details={"waived_by": "ticket"})
CALL = Call(TRIGGER, DEV, Standing.OUTSIDER)
RESET = replace(CALL, standing=Standing.DEPLOYER, lost_protections=(DRIFT,))
EDIT = Edit("entry", TRIGGER, DEV, Standing.OUTSIDER, transient=(DRIFT,))


def decide(told=None, at=0, policy=POLICY, **facts):
    return what_to_tell(Facts(**facts), policy, told or Told(), WINDOW, NOW + at)


def whys(notices):
    return [each.why for each in notices.calls]


def grant(member, severity=Severity.HIGH):
    finding = Finding("outsider_changed", severity, f"Added {member}.", "members", atoms=(f"members:{member}",))
    found = (Difference(f"members:{member}", False, True),)
    return replace(EDIT, id=str(member), differences=found, transient=(finding,), single_grant=True)


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (replace(CALL, remarks=(DRIFT,)), Why.CALL_FINDING),
        (replace(CALL, remarks=(WAIVED,)), Why.WAIVED),
        (replace(CALL, refused=True, remarks=(REMARK,)), Why.REFUSED),
        (replace(CALL, standing=Standing.DEPLOYER), Why.TRUSTED),
        (replace(CALL, standing=Standing.GRANTOR), Why.TRUSTED),
        (replace(CALL, changes=(FieldChange("size", 1, 2),)), Why.HARMLESS),
        (CALL, Why.NO_CHANGE),
    ],
)
def test_a_call_has_its_reason(call, why):
    assert whys(decide(calls=(call,))) == [why]


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (EDIT, Why.OUTSIDER),
        (replace(EDIT, standing=Standing.SUSPECT), Why.OUTSIDER),
        (replace(EDIT, standing=Standing.BREAK_GLASS), Why.BREAK_GLASS),
        (replace(EDIT, standing=Standing.DEPLOYER, reason=Reason.REVERTED_FIX), Why.FIX_UNDONE),
        (replace(EDIT, standing=Standing.BREAK_GLASS, reason=Reason.WRONG_RESTORE), Why.WRONG_RESTORE),
        (replace(EDIT, transient=(WAIVED,)), Why.WAIVED),
        (replace(EDIT, unconfirmed=True, can_wait_until=NOW + 60), Why.PUT_OFF),
        (replace(EDIT, unconfirmed=True), Why.OUTSIDER),
    ],
)
def test_an_edit_has_its_reason(edit, why):
    assert whys(decide(edits=(edit,))) == [why]


def test_an_edit_waits_for_a_restore_only_while_all_can():
    patient = replace(EDIT, can_wait_until=NOW + 60)
    waiting = decide(edits=(patient,), findings=(DRIFT,), restoring=True)
    assert (whys(waiting), waiting.due_at, waiting.settled_edits) == ([Why.PUT_OFF], NOW + 60, [])
    assert waiting.told == Told()
    assert whys(decide(edits=(patient, EDIT), restoring=True)) == [Why.OUTSIDER] * 2


def test_a_refusal_alerts_once_an_hour_and_any_other_remark_each_time():
    refused, added = replace(CALL, refused=True, remarks=(DRIFT,)), replace(CALL, remarks=(DRIFT,))
    told = decide(calls=(refused,)).told
    assert [whys(decide(told, at, calls=(refused,))) for at in (3599, 3600)] == [
        [Why.ALREADY_TOLD],
        [Why.CALL_FINDING],
    ]
    assert whys(decide(decide(calls=(added,)).told, 1, calls=(added,))) == [Why.CALL_FINDING]


def test_an_effect_alerts_once_for_each_call_whoever_made_it():
    first = decide(calls=(RESET,))
    assert whys(first) == [Why.TRUSTED, Why.PROTECTION_RESET]
    assert whys(decide(first.told, 900, calls=(RESET,))) == [Why.TRUSTED]
    again = replace(RESET, trigger=replace(TRIGGER, event_id="event-2"))
    assert Why.PROTECTION_RESET in whys(decide(first.told, 1, calls=(again,)))


def test_an_effect_can_be_waived_and_is_not_told_of_an_ignored_resource():
    waiving = replace(POLICY, waivers=({"name": "ticket", "codes": ["protection_reset"]},))
    assert whys(decide(policy=waiving, calls=(RESET,))) == [Why.TRUSTED, Why.WAIVED]
    assert whys(decide(calls=(RESET,), watched=False)) == [Why.TRUSTED]


def test_an_incident_alerts_when_it_opens_gains_a_finding_gets_graver_and_ends():
    other, told, heard = replace(DRIFT, field="colour"), Told(), []
    for findings in ((), (DRIFT,), (DRIFT,), (DRIFT, other), (replace(DRIFT, severity=Severity.CRITICAL),), ()):
        notices = decide(told, findings=findings)
        told, heard = notices.told, [*heard, notices.incident.why]
    assert heard == [Why.NOTHING_WRONG, Why.NEW_FINDING, Why.ALREADY_TOLD, Why.NEW_FINDING, Why.GRAVER, Why.CLEARED]
    assert told == Told()


def test_an_incomplete_look_ends_no_incident():
    told = decide(findings=(DRIFT,)).told
    assert decide(told, complete=False).told == told


def test_what_was_only_recorded_in_audit_mode_alerts_once_the_mode_is_raised():
    quiet = decide(policy=replace(POLICY, mode=Mode.AUDIT), findings=(DRIFT,))
    assert (quiet.incident.why, quiet.incident.changed) == (Why.AUDIT_MODE, True)
    assert decide(quiet.told, findings=(DRIFT,)).incident.why is Why.NEW_FINDING


def test_a_restore_alerts_unless_it_was_asked_for():
    routine = replace(DRIFT, routine=True, restorable=True)
    assert [decide(restored=(each,)).incident.why for each in (DRIFT, routine)] == [Why.RESTORED, Why.ROUTINE]


def test_further_grants_are_gathered_until_the_window_ends():
    first = decide(edits=tuple(map(grant, "abc")))
    assert (whys(first), first.due_at) == ([Why.OUTSIDER, Why.GATHERED, Why.GATHERED], NOW + WINDOW)
    assert decide(first.told, WINDOW - 1).released == []
    [gathered] = decide(first.told, WINDOW).released
    assert (gathered.calls, gathered.after) == (2, {"members:b": True, "members:c": True})


def test_a_graver_grant_a_fight_and_a_grant_after_a_revocation_are_not_gathered():
    told = decide(edits=(grant("a"),)).told
    edits = (grant("b", Severity.CRITICAL), replace(grant("c"), undoes_restore=True))
    notices = decide(told, 1, edits=edits, overruled=frozenset({DEV.identity}))
    assert whys(notices) == [Why.OUTSIDER] * 2
    assert whys(decide(notices.told, 2, edits=(grant("d", Severity.CRITICAL),))) == [Why.OUTSIDER]


@given(some.lists(some.integers(0, 1200), min_size=1, max_size=30))
def test_every_grant_is_told_exactly_once_and_within_the_window(pauses):
    told, due_at, now, heard, made = Told(), None, 0, {}, {}

    def look(at, edits=()):
        nonlocal told, due_at
        notices = decide(told, at, edits=edits)
        told, due_at = notices.told, notices.due_at and notices.due_at - NOW
        atoms = [each.edit.differences[0].atom for each in notices.calls if each.why.alerts]
        for atom in (*atoms, *(atom for each in notices.released for atom in each.after)):
            assert heard.setdefault(atom, at) == at

    for number, pause in enumerate([*pauses, 2 * WINDOW]):
        now += pause
        while due_at and due_at <= now:
            look(due_at)
        if number < len(pauses):
            made[f"members:{number}"] = now
            look(now, (grant(number),))
    assert heard.keys() == made.keys()
    assert max(heard[atom] - made[atom] for atom in made) <= WINDOW


def test_nothing_alerts_in_audit_mode():
    facts = {
        "calls": (replace(RESET, remarks=(DRIFT,)),),
        "edits": (EDIT,),
        "findings": (DRIFT,),
        "restored": (DRIFT,),
    }
    loud, quiet = (decide(policy=replace(POLICY, mode=mode), **facts) for mode in (Mode.ALERT, Mode.AUDIT))
    assert [why.alerts for why in (*whys(loud), loud.incident.why)] == [True] * 4
    assert [*whys(quiet), quiet.incident.why] == [Why.AUDIT_MODE] * 4


def test_only_the_decision_switches_an_alert_on():
    core = Path(__file__).parents[2] / "lambdas"
    setters = [path.name for path in core.rglob("*.py") if re.search(r"\balert=(?!False)", path.read_text())]
    assert setters == ["rules.py"]
