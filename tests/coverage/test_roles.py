"""A role must have what its template gives it, and nothing else."""

import json
import re

import pytest

from idwarden.primitives.clock import DAY
from idwarden_cli.sandbox.deployment import shipped_blueprint
from tests.coverage.deployments import resettle, ticks
from tests.coverage.test_doctor import FORWARDER, failures
from tests.lab import ADMIN_POLICY, DATA, HOME, POLICY, REGION, WEB, Lab, codes, finding

MEMBER, READER = "idwarden-member", "idwarden-reader"
REGIONS = {MEMBER: "us-east-1", READER: "us-east-1", FORWARDER: REGION}
PASS_ROLE = {"Effect": "Allow", "Action": "iam:PassRole", "Resource": "*"}


def statements(lab, role, account=WEB):
    return lab.site(account).roles[role]["Policies"][0]["PolicyDocument"]["Statement"]


def call(lab, operation, role, **params):
    lab.role(WEB, "dev")("iam", operation, RoleName=role, **params)


def put(lab, role, statements, name="idwarden"):
    call(lab, "PutRolePolicy", role, PolicyName=name, PolicyDocument=json.dumps(POLICY | {"Statement": statements}))


def trust_everyone_too(lab, role):
    own = lab.site(WEB).roles[role]["AssumeRolePolicyDocument"]["Statement"]
    everyone = {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}
    call(lab, "UpdateAssumeRolePolicy", role, PolicyDocument=json.dumps({"Statement": [*own, everyone]}))


def messages(lab):
    return " ".join(each["message"] for each in lab.cli("doctor", "--output", "json").json)


ADDITIONS = {
    "iam:PassRole": lambda lab, role: put(lab, role, [*statements(lab, role), PASS_ROLE]),
    "Deny iam:PassRole": lambda lab, role: put(lab, role, [*statements(lab, role), PASS_ROLE | {"Effect": "Deny"}]),
    "not idwarden's: extra": lambda lab, role: put(lab, role, [PASS_ROLE], "extra"),
    f"not idwarden's: {ADMIN_POLICY}": lambda lab, role: call(
        lab, "AttachRolePolicy", role, PolicyArn=ADMIN_POLICY
    ),
    "boundary": lambda lab, role: call(lab, "PutRolePermissionsBoundary", role, PermissionsBoundary=ADMIN_POLICY),
    "gained: Allow sts:AssumeRole *": trust_everyone_too,
}


@pytest.mark.parametrize("role", REGIONS)
@pytest.mark.parametrize("says", ADDITIONS)
def test_doctor_names_what_was_added_to_a_role(lab, role, says):
    ADDITIONS[says](lab, role)
    assert failures(lab) == {(WEB, REGIONS[role], "role_changed")}
    assert says in messages(lab)


@pytest.mark.parametrize("role", [MEMBER, FORWARDER])
def test_doctor_finds_a_role_without_its_policy(lab, role):
    call(lab, "DeleteRolePolicy", role, PolicyName="idwarden")
    assert failures(lab) == {(WEB, REGIONS[role], "role_changed")}


def test_a_reader_without_its_policy_can_vouch_for_nothing(lab):
    call(lab, "DeleteRolePolicy", READER, PolicyName="idwarden")
    assert failures(lab) - {(WEB, "global", "regions_unknown")} == {
        (WEB, region, "unreadable") for region in lab.settings.all_regions
    }


def test_doctor_names_a_right_that_was_taken_away(lab):
    put(lab, MEMBER, [each for each in statements(lab, MEMBER) if "UpdateUserPoolClient" not in str(each)])
    assert "lacks: Allow cognito-idp:UpdateUserPoolClient" in messages(lab)


def test_the_reader_may_not_have_the_members_writes(lab):
    put(lab, READER, statements(lab, MEMBER))
    assert failures(lab) == {(WEB, "us-east-1", "role_changed")}


def test_only_identity_centers_account_may_have_rights_over_it(lab):
    central = [each for each in statements(lab, MEMBER, HOME) if "sso:" in str(each["Action"])]
    put(lab, MEMBER, [*statements(lab, MEMBER), *central])
    assert failures(lab) == {(WEB, "us-east-1", "role_changed")}
    assert re.search("gained: Allow (identitystore|sso):", messages(lab))


def test_a_policy_that_is_only_written_differently_passes(lab):
    apart = [
        {"Effect": "Allow", "Action": action.lower(), "Resource": each["Resource"]}
        for each in reversed(statements(lab, MEMBER))
        for action in each["Action"]
    ]
    put(lab, MEMBER, apart)
    assert failures(lab) == set()


@pytest.mark.parametrize("role", REGIONS)
def test_a_tamper_incident_stays_open_until_the_role_is_right(lab, role):
    ticks(lab, 1)
    right = statements(lab, role)
    put(lab, role, [*right, PASS_ROLE])
    lab.run(5)
    ticks(lab, 1)
    assert [codes(each) for each in lab.alerts()] == [["guardrail_tampered"], ["role_changed"]]
    ticks(lab, 7)
    assert lab.alerts() == []
    put(lab, role, right)
    lab.run(5)
    ticks(lab, 1)
    assert lab.alerts()[-1]["incident_state"] == "resolved"


def test_the_daily_check_finds_a_change_for_which_no_event_came(lab):
    ticks(lab, 1)
    lab.lose_events()
    call(lab, "DeleteRolePolicy", FORWARDER, PolicyName="idwarden")
    ticks(lab, int(DAY // 3600))
    assert codes(lab.alert()) == ["role_changed"]


def test_an_earlier_template_with_other_rights_is_only_outdated(lab):
    resettle(lab, restorable=(), member_version="0123456789ab")
    assert {code for _, _, code in failures(lab)} == {"template_outdated"}


def test_an_earlier_template_whose_roles_may_not_read_policies_is_only_outdated():
    lab = Lab(blueprint=json.loads(json.dumps(shipped_blueprint()).replace("iam:GetRolePolicy", "iam:GetRole")))
    assert {code for _, _, code in failures(lab, "--account", WEB)} == {"unreadable"}
    for (region, _), rule in lab.site(WEB).rules.items():
        if region == "us-east-1":  # the other regions have been updated
            rule["Description"] = "idwarden member template 000000000000"
    assert failures(lab, "--account", WEB) == {(WEB, "us-east-1", "template_outdated")}


def test_members_that_await_an_upgrade_are_one_incident(lab):
    ticks(lab, 1)
    current = lab.settings.member_version
    resettle(lab, member_version="later")
    ticks(lab, 25)
    [alert] = lab.alerts()
    assert set(finding(lab.status(alert["resource"]), "template_outdated")["accounts"]) >= {WEB, DATA}
    resettle(lab, member_version=current)
    ticks(lab, 2)
    assert lab.alert()["incident_state"] == "resolved"
