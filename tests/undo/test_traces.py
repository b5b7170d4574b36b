"""What an actor leaves that is easily missed, or that an undoing could make worse."""

import json
import shlex

import pytest

from idwarden.primitives.clock import iso
from tests.conformance.drivers.identity_provider import DETAILS
from tests.lab import ADMIN_POLICY, EVERYTHING, OAUTH, REGION, WEB, codes
from tests.undo.scenes import DRIVERS, live, made, news, open_incidents, quiet, results, undo

POLICY = f"arn:aws:iam::{WEB}:policy/own"
STORAGE = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}


@pytest.fixture
def user(lab):
    user = made(lab, "IamUser")
    user.edit_access_keys("deploy-platform")
    lab.create_policy(WEB, "own")
    user.iam("deploy-platform", "AttachUserPolicy", PolicyArn=POLICY)
    user.since = quiet(lab)
    return user


def on_policy(lab, user, operation, **params):
    reply = user.call("intruder", "iam", operation, PolicyArn=POLICY, **params)
    lab.run(60)
    return reply


def new_version(lab, user, document, *, default=True):
    on_policy(lab, user, "CreatePolicyVersion", SetAsDefault=default, PolicyDocument=json.dumps(document))


def remaining(lab, since, folder):
    lab.cli("report", "--actor", "intruder", "--since", iso(since), "--out", str(folder / "page.html"))
    return (folder / "page.html").read_text().partition('<section id="remaining">')[2].partition("</section>")[0]


def test_a_plan_does_not_excuse_another_version_of_its_policy(lab, user):
    new_version(lab, user, STORAGE)
    lab.settle()
    assert results(undo(lab, "intruder", user.since)) == ["undone"]
    lab.run(60)
    lab.alerts()
    on_policy(lab, user, "SetDefaultPolicyVersion", VersionId="v2")
    assert [codes(each) for each in lab.alerts()] == [["referenced_policy_changed"]]


def test_a_version_that_was_never_the_default_is_not_made_so(lab, user):
    new_version(lab, user, EVERYTHING, default=False)
    new_version(lab, user, EVERYTHING)
    on_policy(lab, user, "DeletePolicyVersion", VersionId="v1")
    lab.settle()
    assert results(undo(lab, "intruder", user.since)) == ["by_hand"]
    assert on_policy(lab, user, "GetPolicy")["Policy"]["DefaultVersionId"] == "v3"


def test_undoing_a_resource_points_to_a_call_that_left_no_incident(lab, user):
    new_version(lab, user, STORAGE)
    lab.settle()
    result = lab.cli("undo", user.resource, "--yes", "-o", "json")
    assert (result.status, results(result)) == (2, ["by_hand"])
    assert lab.cli(*shlex.split(result.json[0]["note"].partition("idwarden ")[2]), "--yes").status == 0
    lab.settle()
    assert lab.cli("undo", user.resource, "--yes").status == 0


def test_a_replaced_password_remains(lab, user, tmp_path):
    user.edit_console_password("deploy-platform")
    since = quiet(lab)
    user.iam("intruder", "DeleteLoginProfile")
    lab.run(30)
    user.iam("intruder", "CreateLoginProfile", Password="synthetic-2")
    lab.settle()
    assert results(undo(lab, "intruder", since)) == ["by_hand"]
    assert "console_password" in remaining(lab, since, tmp_path)


def test_a_secret_that_came_with_a_visible_change_is_left_to_a_person(lab):
    provider = made(lab, "CognitoIdentityProvider")
    since = quiet(lab)
    hostile = {"oidc_issuer": "https://evil.example", "client_secret": "synthetic-other"}
    provider.send("intruder", "Update", ProviderDetails=DETAILS | hostile)
    lab.settle()
    assert results(undo(lab, "intruder", since)) == ["by_hand", "undone"]


def test_undoing_what_idwarden_never_heard_of_opens_no_incident(lab):
    since = quiet(lab)
    lab.delay_events("intruder", None)
    DRIVERS["IamUser"](lab).create("intruder").edit_access_keys("intruder")
    DRIVERS["SamlProvider"](lab).create("intruder")
    lab.run(1200)
    assert set(results(undo(lab, "intruder", since, role="break-glass"))) == {"undone"}
    lab.settle()
    lab.sweep()
    lab.settle()
    assert open_incidents(lab) == {}


def test_tampering_with_idwarden_remains(lab, tmp_path):
    since = quiet(lab)
    lab.role(WEB, "intruder")("events", "DisableRule", REGION, Name="idwarden-cognito")
    lab.settle()
    result = undo(lab, "intruder", since)
    assert (result.status, results(result)) == (2, ["by_hand"]) and "DisableRule" in remaining(lab, since, tmp_path)
    lab.role(WEB, "break-glass")("events", "EnableRule", REGION, Name="idwarden-cognito")
    lab.sweep()
    assert undo(lab, "intruder", since).json == []


def test_a_user_that_the_actor_made_and_renamed_is_shut(lab):
    since, user = quiet(lab), DRIVERS["IamUser"](lab).create("intruder")
    user.edit_access_keys("intruder")
    user.iam("intruder", "AttachUserPolicy", PolicyArn=ADMIN_POLICY)
    lab.run(60)
    user.iam("intruder", "UpdateUser", NewUserName="android")
    lab.settle()
    assert results(undo(lab, "intruder", since)) == ["undone"]
    assert live(lab, f"{WEB}/global/user/android")["access_keys"] == []


def test_a_claim_is_listed(lab):
    provider = lab.provider("oidc.example.com", ["web"])
    provider.claim("data", "data")
    since = quiet(lab)
    provider.claim("data", "evil", by="deploy-data")
    lab.settle()
    assert results(undo(lab, "deploy-data", since)) == ["by_hand"]
    provider.claim("data", "data", by="deploy-platform")
    lab.settle()
    assert undo(lab, "deploy-data", since).json == []


def test_the_command_that_keeps_a_deletion_ends_its_incident(lab):
    client = lab.client(**OAUTH)
    quiet(lab)
    client.call("DeleteUserPoolClient", "intruder")
    lab.settle()
    [line] = {each["command"] for each in lab.alert()["findings"][0]["commands"] if each["purpose"] == "keep"}
    assert lab.cli(*shlex.split(line)[1:], "--yes").status == 0
    lab.settle()
    assert (open_incidents(lab), news(lab)) == ({}, [])


def test_a_user_that_was_shut_never_becomes_desired(lab):
    since, user = quiet(lab), DRIVERS["IamUser"](lab).create("intruder")
    user.edit_access_keys("intruder")
    lab.settle()
    assert set(results(undo(lab, "intruder", since))) == {"undone"}
    quiet(lab)
    assert open_incidents(lab) == {} and "IamUser" not in lab.cli("export").out
