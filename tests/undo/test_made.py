"""What the actor made, opened or deleted."""

import json

import pytest

from idwarden_cli.sandbox.request import Identity
from tests.lab import ADMIN_POLICY, EVERYTHING, OAUTH, POLICY, REGION, WEB
from tests.trust.scenes import EVIL, OPEN, add_url, distrust, role
from tests.undo.scenes import DRIVERS, live, made, news, open_incidents, quiet, results, undo, writes_by


@pytest.mark.parametrize("actor", ["intruder", "deploy-stolen"])
@pytest.mark.parametrize("kind", ["CognitoIdentityProvider", "OidcProvider", "PermissionSet", "SamlProvider"])
def test_what_cannot_be_shut_is_deleted(lab, kind, actor):
    since, driver = quiet(lab), DRIVERS[kind](lab)
    driver.create(actor)
    driver.edit(actor)
    lab.settle()
    if actor != "intruder":
        distrust(lab, actor, since)
    lab.run(120)
    lab.alerts()
    [row] = [
        each
        for each in undo(lab, actor, since).json
        if each["resource"] == driver.resource and "created" in each["change"]
    ]
    lab.settle()
    assert row["result"] == "undone" and "deletes it" in row["change"]
    assert live(lab, driver.resource) == {"exists": False}
    assert driver.resource not in open_incidents(lab) and news(lab) == []


@pytest.mark.parametrize("actor", ["intruder", "deploy-stolen"])
def test_roles_and_users_are_shut_and_their_own_changes_undone(lab, actor):
    client = lab.client(**OAUTH)
    since = quiet(lab)
    door, user = role(lab, actor, "door", OPEN), DRIVERS["IamUser"](lab).create(actor)
    door.call(actor, "iam", "AttachRolePolicy", RoleName="door", PolicyArn=ADMIN_POLICY)
    key = user.edit_access_keys(actor)
    lab.run(60)
    second = role(lab, "door", "second", OPEN)
    add_url(client, "second")
    lab.transport(Identity(WEB, "robot"))("iam", "CreateLoginProfile", UserName="robot", Password="synthetic")
    lab.settle()
    if actor != "intruder":
        distrust(lab, actor, since)
    lab.run(120)
    lab.alerts()

    result = undo(lab, actor, since)
    lab.settle()

    assert (result.status, set(results(result))) == (0, {"undone"}), result.out
    assert all(f"={name} " in result.err for name in (actor, "door", "second", "robot")), "their sessions"
    assert EVIL not in client.live["CallbackURLs"]
    for each in (door, second):
        values = live(lab, each.resource)
        assert [json.loads(way)["Effect"] for way in values["trust_policy"]] == ["Deny"]
        assert values["managed_policies"] == []
    [stored] = user.iam("observer", "ListAccessKeys")["AccessKeyMetadata"]
    assert (stored["AccessKeyId"], stored["Status"], live(lab, user.resource)["console_password"]) == (
        key,
        "Inactive",
        False,
    )
    assert ([each for each in open_incidents(lab) if not each.endswith(actor)], news(lab)) == ([], [])
    assert undo(lab, actor, since).json == [] and lab.cli("access", "--admin", "-o", "json").json == []


def test_a_user_with_no_way_in_needs_no_write_and_its_incident_ends(lab):
    since = quiet(lab)
    DRIVERS["IamUser"](lab).create("intruder")
    lab.settle()
    assert results(undo(lab, "intruder", since)) == ["undone"]
    lab.settle()
    assert (writes_by(lab), open_incidents(lab)) == ([], {})
    lab.run(5 * 86400)
    lab.sweep()
    assert open_incidents(lab) == {} and undo(lab, "intruder", since).json == []


def test_a_role_that_was_only_opened_has_its_later_calls_listed(lab):
    client, found = lab.client(**OAUTH), role(lab, "deploy-platform", "support", OPEN)
    since = quiet(lab)
    found.edit("intruder", "trust_policy")
    add_url(client, "support")
    lab.settle()
    [left] = [each for each in undo(lab, "intruder", since).json if each["result"] != "undone"]
    assert "UpdateUserPoolClient" in left["change"] and f"--actor arn:aws:iam::{WEB}:role/support" in left["note"]
    assert EVIL in client.live["CallbackURLs"]
    assert results(undo(lab, "support", since)) == ["undone"]
    lab.run(60)
    assert undo(lab, "intruder", since).json == []


@pytest.mark.parametrize("kind", ["CognitoUserPool", "CognitoIdentityPool"])
def test_a_pool_is_left_to_a_person(lab, kind):
    since, driver = quiet(lab), DRIVERS[kind](lab)
    driver.create("intruder")
    lab.settle()
    assert "by_hand" in results(undo(lab, "intruder", since)) and live(lab, driver.resource)["exists"]


def test_what_somebody_else_has_changed_is_not_deleted_or_shut(lab):
    pool = lab.client().pool
    since = quiet(lab)
    client, door = lab.client(pool=pool, by="intruder", **OAUTH), role(lab, "intruder", "door", OPEN)
    lab.run(60)
    add_url(client, "deploy-web")
    door.edit("dev", "trust_policy")
    lab.settle()
    assert results(undo(lab, "intruder", since)) == ["changed_since"] * 2 and writes_by(lab) == []


@pytest.mark.parametrize(("user", "result"), [("intruder", "undone"), ("deploy-web", "by_hand")])
def test_a_provider_is_deleted_only_once_nothing_depends_on_it(lab, user, result):
    client = lab.client(**OAUTH)
    since = quiet(lab)
    details = {"ProviderType": "OIDC", "ProviderDetails": {"oidc_issuer": "https://evil.example", "client_id": "x"}}
    lab.role(WEB, "intruder")(
        "cognito-idp", "CreateIdentityProvider", REGION, UserPoolId=client.pool, ProviderName="evil", **details
    )
    lab.run(5)
    client.save(user, SupportedIdentityProviders=["COGNITO", "evil"])
    lab.settle()
    assert set(results(undo(lab, "intruder", since))) == {result}
    assert bool(lab.user_pools.providers[client.pool]) == (result == "by_hand")


def test_a_set_that_was_made_and_assigned_is_unassigned_and_deleted(lab):
    since, user = quiet(lab), lab.principal("User", "contractor")
    found = lab.permission_set("backdoor", by="intruder")
    found.attach(ADMIN_POLICY, "intruder")
    found.assign(user, WEB, "intruder", "USER")
    lab.settle()
    lab.alerts()
    assert results(undo(lab, "intruder", since)) == ["undone"] * 2
    lab.settle()
    assert (lab.identity_center.sets, open_incidents(lab), news(lab)) == ({}, {}, [])


def test_a_deleted_client_and_a_new_secret_are_listed_with_what_to_do(lab):
    gone, other = lab.client(**OAUTH), lab.client(GenerateSecret=True)
    since = quiet(lab)
    gone.call("DeleteUserPoolClient", "intruder")
    other.call("AddUserPoolClientSecret", "intruder")
    lab.settle()
    result = undo(lab, "intruder", since)
    notes = {each["resource"]: each["note"] for each in result.json}
    assert (result.status, results(result)) == (2, ["by_hand"] * 2)
    assert "cannot come back" in notes[gone.resource] and "rotate" in notes[other.resource]


def test_a_renamed_user_keeps_its_key(lab):
    user = made(lab, "IamUser")
    user.edit_access_keys("deploy-platform")
    since = quiet(lab)
    user.iam("intruder", "UpdateUser", NewUserName="android")
    lab.settle()
    assert "undone" not in results(undo(lab, "intruder", since)) and writes_by(lab) == []


def test_a_new_policy_version_and_a_groups_new_policy_are_undone(lab):
    user = made(lab, "IamUser")
    user.edit_groups("deploy-platform")
    lab.create_policy(WEB, "own")
    arn = f"arn:aws:iam::{WEB}:policy/own"
    user.iam("deploy-platform", "AttachUserPolicy", PolicyArn=arn)
    user.call(
        "deploy-platform",
        "iam",
        "PutGroupPolicy",
        GroupName="staff",
        PolicyName="logs",
        PolicyDocument=json.dumps(POLICY),
    )
    since, everything = quiet(lab), {"PolicyDocument": json.dumps(EVERYTHING)}
    user.call("intruder", "iam", "CreatePolicyVersion", PolicyArn=arn, SetAsDefault=True, **everything)
    user.call("intruder", "iam", "AttachGroupPolicy", GroupName="staff", PolicyArn=ADMIN_POLICY)
    for name in ("logs", "all"):
        user.call("intruder", "iam", "PutGroupPolicy", GroupName="staff", PolicyName=name, **everything)
    lab.settle()
    lab.alerts()

    rows = undo(lab, "intruder", since).json
    lab.settle()

    assert [each["change"] for each in rows if each["result"] != "undone"] == [
        "PutGroupPolicy changed the policy logs of the IAM group staff."
    ]
    assert sorted(each["eventName"] for each in writes_by(lab)) == [
        "DeleteGroupPolicy",
        "DetachGroupPolicy",
        "SetDefaultPolicyVersion",
    ]
    assert user.call("observer", "iam", "GetPolicy", PolicyArn=arn)["Policy"]["DefaultVersionId"] == "v1"
    assert news(lab) == [] and results(undo(lab, "intruder", since)) == ["by_hand"]
