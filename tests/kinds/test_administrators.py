"""Effective administrator access, and the customer managed policies that a set refers to."""

import json

import pytest

from idwarden.aws.administration import allows_administration
from tests.lab import DATA, EVERYTHING, POLICY, WEB, caller, codes, finding, said

ARN = f"arn:aws:iam::{WEB}:policy/extra"


def allow(**elements):
    return {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", **({} if "NotResource" in elements else {"Resource": "*"}), **elements}],
    }


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (allow(Action="IAM:*"), True),
        (allow(Action="iam:Attach*", Resource="arn:aws:iam::*:role/*"), True),
        (allow(NotAction=["s3:*", "iam:DeleteUser"]), True),
        (allow(Action="*", NotResource="arn:aws:s3:::logs"), True),
        (allow(NotAction=["iam:*", "organizations:*"]), False),
        (allow(Action=["iam:Get*", "iam:List*", "s3:*"]), False),
        (allow(Action="iam:*", Resource="arn:aws:iam::*:role/app-*"), False),
        (allow(Action="iam:PutRolePolicy", Condition={"StringEquals": {"iam:PermissionsBoundary": "x"}}), False),
        (allow(Action="iam:*", Effect="Deny"), False),
    ],
)
def test_what_counts_as_administrator_access(policy, expected):
    assert allows_administration(policy) is expected


@pytest.fixture
def referring(guarded):
    """A set that refers to a harmless policy, and is provisioned in one of the two accounts that have it."""
    for account in (WEB, DATA):
        guarded.create_policy(account, "extra")
    found = guarded.permission_set()
    found.attach("extra", "deploy-sso")
    found.assign(guarded.principal("Group", "operators"), WEB, "deploy-sso")
    guarded.settle()
    assert guarded.alerts() == []
    return found


def rewrite(lab, by, policy, account=WEB, **more):
    arguments = {"PolicyArn": ARN.replace(WEB, account), "PolicyDocument": json.dumps(policy), "SetAsDefault": True}
    lab.role(account, by)("iam", "CreatePolicyVersion", **arguments | more)


@pytest.mark.parametrize("give", ["IAMFullAccess", "inline", "referenced"])
def test_giving_effective_administrator_access_is_critical(lab, referring, give):
    if give == "inline":
        referring.put_inline(allow(NotAction="s3:*"), "mallory")
    elif give == "referenced":
        lab.create_policy(WEB, "wide", EVERYTHING)
        referring.attach("wide", "mallory")
    else:
        referring.attach(f"arn:aws:iam::aws:policy/{give}", "mallory")
    assert lab.alerts_within(4)[0]["severity"] == "critical"


@pytest.mark.parametrize(("policy", "severity"), [(EVERYTHING, "critical"), (POLICY, "high")])
def test_a_new_default_version_alerts_on_the_set_and_causes_no_write(lab, referring, policy, severity):
    referring.manage(customer_managed_policies=[{"name": "extra"}])
    lab.alerts()
    rewrite(lab, "mallory", policy)
    [alert] = lab.alerts_within(4)
    assert (alert["resource"], alert["severity"], caller(alert)) == (referring.resource, severity, "mallory")
    assert finding(alert, "referenced_policy_changed")["accounts"] == [WEB]
    lab.settle()
    assert lab.writes() == []


def test_a_deployers_version_an_unused_one_and_one_where_the_set_is_not_provisioned_are_quiet(lab, referring):
    rewrite(lab, "deploy-web", EVERYTHING)
    rewrite(lab, "mallory", EVERYTHING, SetAsDefault=False)
    rewrite(lab, "mallory", EVERYTHING, DATA)
    assert lab.alerts_within() == []
    lab.role(WEB, "mallory")("iam", "SetDefaultPolicyVersion", PolicyArn=ARN, VersionId="v3")
    assert codes(lab.alerts_within()[0]) == ["referenced_policy_changed"]


def test_a_grant_is_critical_only_where_the_referenced_policy_gives_that_much(lab, referring):
    rewrite(lab, "deploy-web", EVERYTHING)
    referring.assign(lab.principal("User", "eve"), DATA, "mallory", "USER")
    assert lab.alerts_within()[0]["severity"] == "high"
    referring.assign(lab.principal("User", "trudy"), WEB, "mallory", "USER")
    assert lab.alerts_within()[0]["severity"] == "critical"


def test_the_rule_sees_a_referenced_policy(lab, referring):
    rewrite(lab, "deploy-web", EVERYTHING)
    lab.apply({"kind": "Rule", "name": "no-admins", "check": "administrator_access"})
    lab.sweep()
    assert f"/extra gives administrator access in {WEB}" in said(lab.status(referring.resource))
