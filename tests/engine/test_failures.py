"""A failure stays local, shows as an error, and does not multiply."""

import json
from dataclasses import replace

import pytest

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.kinds import KINDS
from idwarden.primitives.clock import DAY, HOUR
from idwarden.store.table import make_item
from idwarden_cli.sandbox.functions import Crash
from tests.lab import DAY_LONG, DEPLOYERS, RECOMMENDED, WEB, Lab, caller, codes


def queued(lab):
    return sum(len(queue.messages) for queue in lab.sqs.queues.values())


@pytest.fixture
def client(lab):
    return lab.client().manage(access_token_validity="1h")


@pytest.mark.parametrize("kind", ["Defaults", "Waiver"])
@pytest.mark.parametrize("name", [kind.segment for kind in KINDS.values()])
def test_a_policy_may_have_the_name_of_a_kind(lab, client, kind, name):
    rest = {"mode": "alert"} if kind == "Defaults" else {"codes": ["other"], "reason": "A test"}
    lab.apply({"kind": kind, "name": name, **rest})
    lab.run(HOUR)
    assert (queued(lab), [each["resource"] for each in lab.statuses()]) == (
        0,
        [client.resource],
    )
    assert lab.cli("forget", f"policy/{kind}/{name}", "--yes").status == 0


@pytest.mark.parametrize("failing", ["TransactWriteItems", "SendMessageBatch"])
def test_messages_stay_few_however_long_commits_or_sends_fail(lab, failing):
    client = lab.client().manage(settings={"trusted_deployers": DEPLOYERS}, access_token_validity="1h")
    lab.failures_expected = True
    lab.fail(failing, "InternalServerError")
    client.save("deploy-web", **DAY_LONG)
    lab.run(DAY)
    assert queued(lab) == 1
    lab.heal()
    lab.cli("replay")
    lab.settle()
    assert len(lab.records("--outcome", "adopted")) == 1


def test_a_worker_that_dies_between_its_commit_and_its_follow_up_loses_no_restore(lab):
    client = lab.client().manage(settings={"trusted_deployers": DEPLOYERS}, access_token_validity="1h")
    lab.fail("SendMessageBatch", Crash(), 1)
    client.save(**DAY_LONG)
    lab.run(HOUR)
    assert client.live["AccessTokenValidity"] == 1


@pytest.mark.parametrize(
    "flaw",
    [
        {"resource": ["x"]},
        {"resource": "x"},
        {"resource": "policy/Defaults/cognito"},
        {"kind": {}},
        {"time": "now"},
        {"time": float("nan")},
        {"values": 5},
        {"parts": [1]},
        {"actor": {"arn": 7}},
        {"trigger": {"type": "nonsense"}},
    ],
)
def test_a_bad_message_is_set_aside_and_its_neighbours_are_handled(lab, client, flaw):
    change = {"kind": "CognitoAppClient", "resource": client.resource, "time": 1, "trigger": {"type": "event"}}
    lab.sqs.queues[names.EVENT_QUEUE].send(json.dumps({"change": change | flaw}))
    client.save(**DAY_LONG)
    lab.run(60)
    assert client.live["AccessTokenValidity"] == 1
    lab.settle()
    assert queued(lab) == 0
    assert [*map(codes, lab.records("--outcome", "error"))] == [["malformed_event"]]


@pytest.mark.parametrize("body", ["[", "{}", '{"account_sweep": {"account": 5}}', '{"ground": [], "baton": "x"}'])
def test_a_bad_sweep_message_is_set_aside(lab, body):
    lab.sqs.queues[names.SWEEP_QUEUE].send(body)
    lab.run()
    assert ([*map(codes, lab.records("--outcome", "error"))], queued(lab)) == ([["malformed_event"]], 0)


@pytest.mark.parametrize(
    "error", [RuntimeError("injected"), AwsError("AccessDenied", "injected"), AwsError("Throttling", "injected")]
)
@pytest.mark.parametrize("step", ["changes", "locate"])
def test_one_kinds_failure_to_place_an_event_does_not_drop_it_for_another(monkeypatch, step, error):
    def failing(*arguments):
        raise error

    cognito = KINDS["CognitoAppClient"]
    own_changes = {
        "changes": lambda event: [replace(each, kind="PermissionSet") for each in cognito.events.changes(event)]
    }
    both = replace(KINDS["PermissionSet"], events=replace(cognito.events, **own_changes | {step: failing}))
    monkeypatch.setitem(KINDS, "PermissionSet", both)
    lab = Lab()
    lab.failures_expected = True
    client = lab.client().manage(access_token_validity="1h")
    client.save(**DAY_LONG)
    lab.run(5)
    assert client.live["AccessTokenValidity"] == 1


@pytest.mark.parametrize("operation", ["DescribeUserPoolClient", "UpdateUserPoolClient"])
def test_a_look_that_meets_a_bug_is_an_error_and_is_finished_once_that_is_mended(lab, client, operation):
    lab.failures_expected = True
    lab.fail(operation, KeyError("a-secret"))
    client.save(**DAY_LONG)
    lab.run(HOUR / 2)
    alert = lab.alert()
    assert (alert["outcome"], lab.status(client.resource)["outcome"], lab.cli("status").status) == (
        "error",
        "error",
        1,
    )
    assert ("KeyError" in str(alert), "a-secret" in str(alert), queued(lab)) == (True, False, 1)
    lab.heal()
    lab.run(HOUR / 2)
    assert (client.live["AccessTokenValidity"], caller(lab.alerts()[-1])) == (1, "dev")


def test_a_resource_whose_config_cannot_be_read_is_an_error_and_does_not_end_the_sweep(lab):
    first = lab.client()
    broken, other = sorted((first, lab.client(pool=first.pool)), key=lambda each: each.id)
    for each in (broken, other):
        each.manage(access_token_validity="1h")
    lab.failures_expected = True
    lab.dynamodb.tables[names.STATE_TABLE].items[broken.resource, "config"]["format"] = {"N": "99"}
    lab.lose_events()
    other.save(**DAY_LONG)
    lab.heal()
    lab.connection().control("sweep", accounts=[WEB])
    lab.settle()
    assert (lab.status(broken.resource)["outcome"], other.live["AccessTokenValidity"]) == ("error", 1)


@pytest.mark.parametrize("transaction", range(1, 6))
def test_a_round_too_large_for_one_transaction_records_each_call_once_wherever_it_dies(transaction):
    lab = Lab(validate=False)
    found = lab.permission_set()
    lab.apply(RECOMMENDED)
    lab.settle()
    users, left = [lab.principal("User", f"user-{number}") for number in range(130)], [transaction]
    runtime = lab.connection().runtime
    runtime.table.write(runtime.table.put(make_item(found.resource, "lease", None, until=lab.clock.now() + 200)))
    for user in users:  # these pile up in the journal, behind the lease
        found.assign(user, WEB, "tool", "USER")
        lab.run()
    lab.run(100)
    found.provision("deploy-sso")

    def dying(request, proceed):
        left[0] -= request.operation == "TransactWriteItems"
        if left[0] == 0:
            left[0] = -1
            raise Crash
        return proceed()

    lab.intercept = dying
    lab.run(HOUR)
    assert left[0] < 0
    granted = [change["after"] for each in lab.records("--actor", "tool") for change in each["changes"]]
    assert sorted(granted) == sorted(f"{WEB}/USER/{user}" for user in users)
    assert runtime.resources.load("", found.resource).journal == ()


def test_a_flood_costs_few_looks_and_delays_no_other_alert(lab, in_use, guest):
    lab.apply(RECOMMENDED)
    lab.settle()
    calls = lab.watch_calls()
    for number in range(300):
        in_use.assign(lab.principal("User", f"user-{number}"), WEB, "tool", "USER")
        lab.run()
    looks = sum(request.operation == "DescribePermissionSet" for _, request in calls)
    assert (looks < 25, len(lab.alerts())) == (True, 1)
    in_use.assign(guest, WEB, "intern", "USER")
    lab.run(4)
    assert caller(lab.alert()) == "intern"


def test_accept_covers_the_calls_of_a_flood_that_are_still_in_the_journal(lab, in_use):
    lab.apply(RECOMMENDED)
    lab.settle()
    for number in range(20):
        in_use.assign(lab.principal("User", f"user-{number}"), WEB, "tool", "USER")
        lab.run()
    lab.run(6)
    assert lab.cli("accept", in_use.resource, "--yes").status == 0
    lab.settle()
    assert lab.status(in_use.resource)["outcome"] == "in_sync"


def test_a_flood_does_not_delay_a_broken_rule(lab, in_use, guest):
    expression = "assignments[?user == 'guest']"
    lab.apply(
        RECOMMENDED, {"kind": "Rule", "name": "no-guests", "violated_when": expression, "severity": "critical"}
    )
    for number in range(30):
        in_use.assign(lab.principal("User", f"user-{number}"), WEB, "tool", "USER")
        lab.run()
    in_use.assign(guest, WEB, "tool", "USER")
    lab.run(10)  # the assignment itself takes five seconds
    assert "no-guests" in codes(lab.alerts()[-1])
