"""Which value each change goes back to, and whose values are left."""

import json

import pytest

from idwarden.primitives.clock import iso
from tests.lab import ADMIN_POLICY, EVERYTHING, HOME, OAUTH, POLICY, RECOMMENDED, VIEW_ONLY, WEB, codes
from tests.trust.scenes import EVIL, LAMBDA, NEW, OPEN, accept, add_url, role
from tests.undo.scenes import live, made, news, open_incidents, quiet, results, undo, writes_by


def lifetime(client, by, minutes):
    client.save(by, AccessTokenValidity=minutes, TokenValidityUnits={"AccessToken": "minutes"})
    client.lab.run(60)


@pytest.fixture
def client(lab):
    client = lab.client(**OAUTH, AccessTokenValidity=10, TokenValidityUnits={"AccessToken": "minutes"})
    client.since = quiet(lab)
    return client


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize(
    ("calls", "after", "result"),
    [
        ("intruder:20 intruder:30", 10, ["undone"]),
        ("dev:20 intruder:30", 20, ["undone"]),
        ("break-glass:20 intruder:30", 20, ["undone"]),
        ("break-glass:20 intruder:10", 20, ["undone"]),
        ("deploy-web:20 intruder:30", 20, ["undone"]),
        ("intruder:20 dev:30 intruder:40", 30, ["undone"]),
        ("intruder:20 deploy-web:20", 10, ["undone"]),
        ("intruder:20 dev:20", 10, ["undone"]),
        ("intruder:20 dev:30", 30, ["changed_since"]),
        ("intruder:20 deploy-web:30", 30, ["changed_since"]),
        ("intruder:20 dev:30 dev:20", 20, ["changed_since"]),
        ("dev:20 intruder:20", 20, []),
        ("intruder:20 dev:10", 10, []),
        ("intruder:20 intruder:10", 10, []),
    ],
)
def test_a_value_goes_back_to_what_the_actor_found(lab, client, calls, after, result, settled):
    for call in calls.split():
        by, minutes = call.split(":")
        lifetime(client, by, int(minutes))
        lab.run(2000 * settled)
    assert results(undo(lab, "intruder", client.since)) == result
    assert client.live["AccessTokenValidity"] == after


def test_only_the_window_and_the_session_count(lab, client):
    lifetime(client, "intruder", 20)
    since = lab.clock.now()
    lifetime(client, "intruder", 30)
    assert results(undo(lab, "intruder", client.since, "--until", iso(since - 5))) == ["changed_since"]
    assert undo(lab, "intruder", client.since, "--session", "another").json == []
    assert results(undo(lab, "intruder", since, "--session", "session")) == ["undone"]
    assert client.live["AccessTokenValidity"] == 20


def test_the_value_of_another_outsider_is_theirs_again(lab, client):
    lifetime(client, "dev", 20)
    lifetime(client, "intruder", 30)
    undo(lab, "intruder", client.since)
    lab.settle()
    [finding] = open_incidents(lab)[client.resource]
    assert "/dev/" in finding["actor"]["arn"]
    assert results(undo(lab, "dev", client.since)) == ["undone"] and client.live["AccessTokenValidity"] == 10


def test_an_accepted_value_is_left(lab, client):
    add_url(client, "intruder")
    lab.run(60)
    accept(lab, client.resource)
    assert results(undo(lab, "intruder", client.since)) == ["changed_since"] and writes_by(lab) == []


def test_an_inline_policy_that_somebody_has_replaced_since_is_not_put_back(lab):
    user = made(lab, "IamUser")
    user.edit_inline_policies("deploy-platform")
    since = quiet(lab)
    for by, policy in (("intruder", EVERYTHING), ("dev", POLICY | {"Id": "newer"})):
        user.iam(by, "PutUserPolicy", PolicyName="logs", PolicyDocument=json.dumps(policy))
        lab.run(60)
    assert results(undo(lab, "intruder", since)) == ["changed_since"] and writes_by(lab) == []


def test_a_replaced_inline_policy_comes_back_in_one_write(lab):
    user = made(lab, "IamUser")
    user.edit_inline_policies("deploy-platform")
    since, before = quiet(lab), live(lab, user.resource)
    user.iam("intruder", "PutUserPolicy", PolicyName="logs", PolicyDocument=json.dumps(EVERYTHING))
    lab.run(60)
    assert results(undo(lab, "intruder", since)) == ["undone"] and live(lab, user.resource) == before
    assert [each["eventName"] for each in writes_by(lab)] == ["PutUserPolicy"]


def test_the_other_statements_of_a_trust_policy_stay_as_they_were_written(lab):
    written = {"Sid": "Partners", **OPEN, "Principal": {"AWS": [HOME, WEB]}}
    found = role(lab, "deploy-platform", "shared", written)
    since = quiet(lab)
    document = json.dumps({"Version": "2012-10-17", "Statement": [written, OPEN | {"Principal": {"AWS": "*"}}]})
    found.call("intruder", "iam", "UpdateAssumeRolePolicy", RoleName="shared", PolicyDocument=document)
    lab.run(60)
    undo(lab, "intruder", since)
    policy = found.call("observer", "iam", "GetRole", RoleName="shared")["Role"]["AssumeRolePolicyDocument"]
    assert policy["Statement"] == [written]


def test_a_service_role_that_was_opened_is_closed_though_it_had_never_been_read(lab):
    found = role(lab, "deploy-platform", "worker")
    since = quiet(lab)
    document = json.dumps({"Statement": [LAMBDA, OPEN]})
    found.call("intruder", "iam", "UpdateAssumeRolePolicy", RoleName="worker", PolicyDocument=document)
    lab.run(60)
    lab.alerts()
    assert results(undo(lab, "intruder", since)) == ["by_hand", "undone"]
    lab.settle()
    policy = found.call("observer", "iam", "GetRole", RoleName="worker")["Role"]["AssumeRolePolicyDocument"]
    assert (policy["Statement"], news(lab)) == ([LAMBDA], [])


@pytest.mark.parametrize("late", ["intruder", "deploy-web"])
def test_calls_whose_events_were_lost_are_found_in_the_history(lab, client, late):
    lab.delay_events(late, None)
    add_url(client, "deploy-web", NEW)
    add_url(client, "intruder")
    lab.run(30)
    result = undo(lab, "intruder", client.since)
    assert (result.status, results(result)) == (2, ["undone"]) and "Run this again after" in result.err
    assert set(client.live["CallbackURLs"]) == {*OAUTH["CallbackURLs"], NEW}
    lab.settle()
    assert undo(lab, "intruder", client.since).status == 0


def test_a_deployer_must_be_distrusted_first_and_enforce_does_not_fight_the_undo(lab, client):
    lab.apply(RECOMMENDED | {"mode": "enforce"})
    since = lab.clock.now()
    add_url(client, "deploy-web")
    lab.settle()
    refused = undo(lab, "deploy-web", since)
    assert (
        refused.status == 1
        and "idwarden distrust deploy-web --since" in refused.err
        and EVIL in client.live["CallbackURLs"]
    )

    assert lab.cli("distrust", "deploy-web", "--since", iso(since), "--reason", "Leaked", "--yes").status == 0
    assert results(undo(lab, "deploy-web", since)) == ["undone"]
    lab.settle()
    assert (
        EVIL not in client.live["CallbackURLs"]
        and lab.writes() == []
        and client.resource not in open_incidents(lab)
    )


def test_no_earlier_value_is_written_that_breaks_a_rule(lab):
    client = lab.client(**OAUTH | {"AllowedOAuthFlows": ["code", "implicit"]})
    lab.apply({"kind": "Rule", "name": "no-implicit", "check": "implicit_grant"})
    since = quiet(lab)
    client.save("intruder", AllowedOAuthFlows=["code"])
    lab.run(60)
    [row] = undo(lab, "intruder", since).json
    assert row["result"] == "by_hand" and "no-implicit" in row["note"]


def test_a_set_is_provisioned_again_and_administrators_get_their_access_back_quietly(lab):
    found, group = lab.permission_set("admin"), lab.principal("Group", "admins")
    found.attach(ADMIN_POLICY, "deploy-sso")
    found.assign(group, WEB, "deploy-sso")
    other = lab.permission_set("viewers")
    other.attach(VIEW_ONLY, "deploy-sso")
    other.assign(group, WEB, "deploy-sso")
    since, before = quiet(lab), [live(lab, each.resource) for each in (found, other)]
    found.unassign(group, WEB, "intruder")
    other.attach(ADMIN_POLICY, "intruder")
    other.provision("intruder")
    lab.settle()
    lab.alerts()
    assert undo(lab, "intruder", since).status == 0
    lab.settle()
    assert [live(lab, each.resource) for each in (found, other)] == before
    assert (open_incidents(lab), news(lab)) == ({}, [])


def test_somebody_elses_unpublished_edit_is_not_provisioned(lab):
    found = lab.permission_set()
    found.assign(lab.principal("Group", "staff"), WEB, "deploy-sso")
    since = quiet(lab)
    found.attach(VIEW_ONLY, "intruder")
    found.provision("intruder")
    lab.run(120)
    found.attach(ADMIN_POLICY, "dev")
    lab.run(120)
    assert results(undo(lab, "intruder", since)) == ["by_hand", "undone"]
    assert [each["eventName"] for each in writes_by(lab)] == ["DetachManagedPolicyFromPermissionSet"]


def test_a_made_up_plan_hides_no_grant(lab):
    found, user = lab.permission_set("admin"), lab.principal("User", "friend")
    found.attach(ADMIN_POLICY, "deploy-sso")
    quiet(lab)
    share = {
        "resource": found.resource,
        "values": {f"assignments:{WEB}/USER/{user}": True},
        "calls": [],
        "undoes": [],
    }
    lab.connection().control("undo", resources=[share], of="nobody")
    found.assign(user, WEB, "dev", "USER")
    assert {"outsider_changed", "new_administrator"} <= {
        code for each in lab.alerts_within() for code in codes(each)
    }


def test_the_audit_trail_links_each_change_to_its_undoing(lab, client):
    add_url(client, "intruder")
    lab.run(60)
    undo(lab, "intruder", client.since, "--reason", "Ticket 7")
    lab.run(60)
    [change], [undoing] = (lab.records("--actor", each) for each in ("intruder", "responder"))
    assert undoing["details"]["undoes"] == [change["trigger"]["event_id"]]
    assert undoing["details"]["undo"] | {"id": None} == {
        "id": None,
        "by": f"arn:aws:iam::{HOME}:user/admin",
        "reason": "Ticket 7",
    }
    assert undoing["incident_state"] == "resolved" and undoing["incident_id"] == change["incident_id"]
