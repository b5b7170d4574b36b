"""Compare, decide and record, called directly on synthetic values with no sandbox."""

import pytest

from idwarden.config.documents import Config
from idwarden.deployment.settings import Settings
from idwarden.engine.authorship.verdicts import Hold, Verdict
from idwarden.engine.compare.assessment import compare
from idwarden.engine.decide.rules import decide
from idwarden.engine.inputs import Inputs
from idwarden.engine.record.next_state import record_look
from idwarden.engine.record.schedule import Wake, wakes
from idwarden.engine.record.summary import summarize
from idwarden.kinds import KINDS
from idwarden.kinds.cognito_client.fields import Facts, from_api
from idwarden.kinds.exchange import Live
from idwarden.model import Actor, Cause, Change, Mode, Outcome, Trigger
from idwarden.model.periods import Period
from idwarden.model.values import EXISTS
from idwarden.policy.parsing import parse_document
from idwarden.policy.resolution import Policy
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import replace
from idwarden.store.fleet import Fleet, Pause
from idwarden.store.state import State
from tests.lab import DEPLOYERS, HOME, REGION, RESPONDERS, WEB

KIND, NOW, FIELD = KINDS["CognitoAppClient"], 1_800_000_000, "auth_session_validity"
IDENTITY = {"account": WEB, "region": REGION, "user_pool_id": f"{REGION}_A", "client_id": "a"}
DOCUMENT, _ = parse_document({"kind": KIND.name, **IDENTITY, "spec": {FIELD: "3m"}})
SETTINGS = replace(Settings(HOME, REGION), restorable=(KIND.name,))
TRUSTING = Policy(WEB, mode=Mode.ENFORCE, trusted_deployers=tuple(DEPLOYERS), break_glass_roles=tuple(RESPONDERS))
UNGUARDED = Policy(WEB, mode=Mode.ENFORCE)


def read(value):
    return Live(from_api({"ClientName": "web"}) | {FIELD: value, EXISTS: True}, Facts())


def call(role, value, ago=5):
    actor = Actor(f"arn:aws:iam::{WEB}:role/{role}")
    trigger = Trigger(Cause.EVENT, "UpdateUserPoolClient", f"{role}-{ago}")
    return Change(KIND.name, DOCUMENT.resource, NOW - ago, trigger, actor, read(value).values)


def look(value, *calls, policy=TRUSTING, fleet=None, state=None, now=NOW):
    state = state or record_look(look("3m", state=State(), now=NOW - 5000)).state
    config = Config(KIND.name, DOCUMENT.resource, documents=(DOCUMENT,))
    inputs = Inputs(KIND, SETTINGS, config, state, policy, calls)
    assessment = compare(inputs, read(value), now)
    return summarize(inputs, assessment, decide(inputs, assessment, fleet or Fleet(), now), None, None, now)


@pytest.mark.parametrize(
    ("calls", "verdicts"),
    [
        ([call("dev", "5m")], [Verdict.DRIFT]),
        ([call("deploy-web", "5m")], []),
        ([call("break-glass", "5m")], [Hold.BREAK_GLASS]),
        ([call("deploy-stolen", "5m")], [Hold.SUSPECT_ROLE]),
        ([call("dev", "5m", 9), call("deploy-web", "5m")], [Hold.DOUBT]),
        ([call("deploy-web", "5m", 9), call("dev", "5m")], []),
        ([], [Verdict.WAITING]),
    ],
)
def test_the_verdict_on_a_difference_follows_from_who_introduced_it(calls, verdicts):
    policy = replace(TRUSTING, periods={(WEB, "deploy-stolen"): (Period(0),)})
    assessment = look("5m", *calls, policy=policy).assessment
    assert [verdict for _, verdict in assessment.authorship.verdicts] == verdicts
    assert [each.details["held"] for each in assessment.drift if each.held] == [
        each for each in verdicts if isinstance(each, Hold)
    ]


def test_drift_is_written_at_once_only_where_nobody_trusted_could_have_made_it():
    at_once, guarded = (look("5m", call("dev", "5m"), policy=each).decision for each in (UNGUARDED, TRUSTING))
    assert [step.params["AuthSessionValidity"] for step in at_once.steps] == [3]
    assert (guarded.steps, guarded.pending) == ([], True)


def test_alert_mode_and_a_pause_write_nothing_and_say_so():
    alerting = look("5m", call("dev", "5m"), policy=Policy(WEB)).decision
    paused = look(
        "5m", call("dev", "5m"), policy=UNGUARDED, fleet=Fleet(pause=Pause(NOW, "operator", None))
    ).decision
    assert (alerting.steps, alerting.would_restore) == ([], True)
    assert (paused.steps, paused.reason.code) == ([], "restores_paused")


def test_each_caller_has_a_record_and_a_second_look_adds_none():
    first = record_look(look("5m", call("deploy-web", "3m", 9), call("dev", "5m")))
    assert [(each.outcome, each.why) for each in first.records] == [
        (Outcome.IN_SYNC, "trusted"),
        (Outcome.DRIFTED, "outsider"),
    ]
    assert sorted(first.records, key=lambda each: each.id) == first.records
    second = record_look(look("5m", state=decode(State, encode(first.state)), now=NOW + 1))
    assert (second.records, second.state.told) == ([], first.state.told)


def test_a_read_that_does_not_show_a_call_is_a_reason_to_wake():
    stale = look("3m", call("dev", "5m"))
    assert wakes(stale, record_look(stale).state, None).keys() == {Wake.STALE_READ, Wake.DEADLINE}


def test_the_states_groups_are_stored_flat_under_their_released_names():
    stored = {"failures": 2, "noticed": {"mark": 1.0}, "beside_kept": {"a": 1}, "due_at": 5.0}
    state = decode(State, stored)
    assert (state.read.failures, state.told.calls, state.shown.displaced) == (2, {"mark": 1.0}, {"a": 1})
    assert encode(state) == stored
