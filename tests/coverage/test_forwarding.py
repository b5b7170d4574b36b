"""Events travel through the synthesized rules, roles and bus policy."""

import json
from copy import deepcopy

import pytest

from idwarden.deployment import names
from idwarden_cli.sandbox.deployment import shipped_blueprint
from tests.coverage.deployments import resettle
from tests.lab import DATA, DAY_LONG, HOME, MANAGEMENT, REGION, WEB, Established, Lab, codes, finding


def delivered(lab):
    events = []
    lab.eventbridge.delays = lambda event: events.append(event) or [0]
    return events


@pytest.mark.parametrize("account", [WEB, DATA, HOME])
@pytest.mark.parametrize("region", ["us-east-1", "eu-west-1"])
def test_an_edit_arrives_once_and_is_restored_through_the_member_role(lab, account, region):
    client = lab.client(account, region, **DAY_LONG).manage(access_token_validity="24h")
    events = delivered(lab)
    client.save(AccessTokenValidity=1)
    assert [(each["account"], each["region"]) for each in events] == [(account, region)]
    lab.run(5)
    assert (lab.alert()["outcome"], client.live["AccessTokenValidity"]) == ("restored", 24)
    [write] = lab.writes()
    assert write["userIdentity"]["arn"] == f"arn:aws:sts::{account}:assumed-role/idwarden-member/idwarden"


@pytest.mark.parametrize("account", [WEB, HOME])
def test_iams_events_arrive_once(lab, account):
    lab.deployed = True
    events = delivered(lab)
    lab.provider(account=account)
    assert [each["detail"]["eventName"] for each in events] == ["CreateOpenIDConnectProvider"]


def test_nothing_arrives_from_a_region_that_is_not_covered(lab):
    events = delivered(lab)
    lab.client(region="ap-south-1")
    assert events == []


def test_the_stack_set_does_not_reach_the_management_account():
    lab = Lab(delegated=True)
    assert lab.site(WEB).rules and not lab.site(MANAGEMENT).rules
    notes = lab.cli("doctor", "--output", "json").json
    assert [each["account"] for each in notes if each["code"] == "not_covered"] == [MANAGEMENT]


def test_where_restores_are_not_allowed_enforce_alerts_says_why_and_plan_warns(lab):
    resettle(lab, restorable=())
    client = lab.client(**DAY_LONG)
    planned = lab.cli("plan", "-", stdin=json.dumps(client.document(access_token_validity="24h")))
    assert "not allowed to restore app clients" in planned.out + planned.err
    client.manage(access_token_validity="24h").save(AccessTokenValidity=1)
    lab.settle()
    alert = lab.alert()
    assert (alert["outcome"], lab.writes(), client.live["AccessTokenValidity"]) == ("drifted", [], 1)
    assert "restorable_kinds" in finding(alert, "restore_not_allowed")["fix"]


def test_a_role_that_lacks_the_right_to_write_fails_the_restore():
    blueprint = json.loads(json.dumps(shipped_blueprint()).replace("cognito-idp:UpdateUserPoolClient", "none:None"))
    lab = Established(blueprint=blueprint)
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    client.save(AccessTokenValidity=1)
    lab.run(60)
    assert (lab.alert()["outcome"], client.live["AccessTokenValidity"]) == ("restore_failed", 1)


@pytest.mark.parametrize("noun", ["client", "provider", "permission set"])
def test_an_event_whose_body_names_another_accounts_resource_causes_no_work_there(lab, noun):
    client = lab.client(DATA, **DAY_LONG).manage(access_token_validity="24h")
    provider = lab.provider(account=DATA, audiences=["a"]).manage(audiences=["a"])
    permissions = lab.permission_set(SessionDuration="PT1H").manage(session_duration="1h")
    events = []
    lab.eventbridge.delays = lambda event: events.append(event) or []
    {
        "client": lambda: client.save(AccessTokenValidity=1),
        "provider": lambda: provider.remove("a"),
        "permission set": lambda: permissions.call("UpdatePermissionSet", SessionDuration="PT2H"),
    }[noun]()
    [event] = events
    victim, before = event["account"], lab.records()
    calls = lab.watch_calls()
    lab.sqs.queues[names.EVENT_QUEUE].send(json.dumps(deepcopy(event) | {"account": WEB}))
    lab.settle()
    identity = ("cognito-idp", "iam", "sso-admin", "ssm", "cloudtrail")
    assert calls and not [each for _, each in calls if each.account == victim and each.service in identity]
    added = [each for each in lab.records() if each not in before]
    assert [each for each in added if each["account"] != WEB and codes(each) != ["malformed_event"]] == []
    assert bool(added) == (noun != "permission set")  # no account but Identity Center's has a say in a set
    assert lab.writes() == []


def test_an_excluded_account_is_neither_heard_nor_swept(lab):
    resettle(lab, excluded_accounts=(DATA,))
    calls = lab.watch_calls()
    lab.client(DATA)
    lab.role(DATA, "dev")("events", "DisableRule", REGION, Name="idwarden-cognito")
    lab.functions.tick()
    lab.run(600)
    assert {each.account for _, each in calls if each.identity.name == "idwarden-member"} == {HOME, WEB}
    assert lab.records("--account", DATA) == []
    refused = lab.cli("sweep", "--account", DATA)
    assert refused.status == 1 and "does not cover" in refused.err


def test_drift_for_which_no_event_came_says_so(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    lab.lose_events()
    client.save(AccessTokenValidity=1)
    lab.sweep()
    lab.settle()
    assert "missed_event" in codes(lab.alerts()[-1])


def test_drift_that_an_event_reported_is_not_called_missed(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    client.save(AccessTokenValidity=1)
    lab.sweep()
    lab.settle()
    assert "missed_event" not in codes(lab.alert())


def test_an_event_that_keeps_failing_becomes_a_dead_letter_and_replay_brings_it_back(lab):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    lab.failures_expected = True
    lab.fail("PutItem", "InternalServerError")
    client.save(AccessTokenValidity=1)
    lab.run(3 * 3600)
    lab.heal()
    dead = lab.sqs.queues[names.dead_letters(names.EVENT_QUEUE)].messages
    assert (len(dead), client.live["AccessTokenValidity"]) == (1, 1)
    assert "dead_letters" in [each["code"] for each in lab.cli("doctor", "--output", "json").json]
    assert lab.cli("replay").status == 0
    lab.settle()
    assert (len(dead), client.live["AccessTokenValidity"], lab.alert()["outcome"]) == (0, 24, "restored")
