"""Where AWS's and GitHub's documentation says something that is easy to get wrong."""

import json

import pytest

from idwarden.aws.calls import AwsError
from idwarden.aws.issuers import COGNITO, flaw
from idwarden.aws.policies import Statement
from idwarden.kinds.role_trust.wording import who
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.conformance.drivers.role_trust import GITHUB, RoleTrust, policy, way_in
from tests.conformance.drivers.user_pool import UserPool
from tests.lab import HOME, OAUTH, POLICY, RECOMMENDED, REGION, WEB, breaks_rule, caller, cli, codes, finding, said

FLOW = "acme/shared/.github/workflows/deploy.yml@refs/heads/main"
LAMBDA = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}


def exactly(url, **claims):
    return way_in(None, url) | {
        "Condition": {"StringEquals": {f"{url}:{key}": each for key, each in claims.items()}}
    }


def role(*statements):
    return {"kind": "RoleTrust", "account": WEB, "name": "r", "spec": {"trust_policy": policy(*statements)}}


@pytest.mark.parametrize(
    ("url", "way", "is_open"),
    [
        (GITHUB, way_in("repo:*", job_workflow_ref=FLOW), True),
        (GITHUB, way_in(f"job_workflow_ref:{FLOW}"), True),
        (GITHUB, way_in("repo:*", actor_id="1"), True),
        (GITHUB, exactly(GITHUB, sub="environment:prod"), True),
        (GITHUB, way_in("environment:prod:repository_owner:acme"), False),
        (GITHUB, way_in(f"repo:acme/web:job_workflow_ref:{FLOW}"), False),
        ("oidc.modal.com", exactly("oidc.modal.com", aud="oidc.modal.com"), True),
        ("oidc.modal.com", way_in("modal:workspace_id:ac-1:*", "oidc.modal.com"), False),
        (COGNITO[1], way_in(None, COGNITO[1]), True),
        (COGNITO[2], exactly(COGNITO[2], aud="us-gov-east-1:0a"), False),
    ],
)
def test_what_pins_a_tenant(url, way, is_open):
    assert bool(flaw(Statement(way), url)) is is_open


def test_pulumi_esc_and_a_circleci_project_are_sound():
    pulumi, circle = "api.pulumi.com/oidc", "oidc.circleci.com/org/1"
    assert not breaks_rule(role(exactly(pulumi, aud="aws:acme")), "oidc_tenant", tenants={pulumi: ["acme"]})
    assert not breaks_rule(role(exactly(circle, **{"oidc.circleci.com/project-id": "2"})), "oidc_subject_unpinned")


@pytest.mark.parametrize(
    ("way", "words"),
    [
        (exactly(COGNITO[0], aud="p", amr="graph.facebook.com"), "signed-in users of the identity pool p (through"),
        (exactly(COGNITO[0], aud="p"), "guests and signed-in users of the identity pool p"),
        (exactly(GITHUB, sub="repo:acme/*"), f"whoever has a token from {GITHUB} whose sub is exactly repo:acme/*"),
        (exactly(GITHUB, repository_id="7"), f"whoever has a token from {GITHUB} whose repository_id is exactly 7"),
    ],
)
def test_whom_an_alert_names_is_true_or_quoted(way, words):
    assert who(Statement(way)).startswith(words)


def test_a_policy_that_would_multiply_is_refused_before_it_does():
    way = way_in([f"s{number}" for number in range(5000)], "a.example")
    way["Principal"] = {
        "Federated": [f"arn:aws:iam::{number:012}:oidc-provider/a.example" for number in range(500)]
    }
    result = cli("validate", "-", stdin=json.dumps(role(way)))
    assert result.status == 1 and "far more principals and subjects" in result.err


@pytest.fixture
def guarded(lab):
    lab.apply(RECOMMENDED)
    lab.sweep()
    return lab


def test_a_deleted_principal_is_a_remark(guarded):
    runner, made = f"arn:aws:iam::{WEB}:role/runner", RoleTrust(guarded)
    made.create("deploy-web").update("deploy-web", way_in(), LAMBDA | {"Principal": {"AWS": runner}})
    guarded.settle(), guarded.alerts()

    def swapping(request, proceed):
        if request.operation not in ("GetRole", "ListRoles", "GetAccountAuthorizationDetails"):
            return proceed()
        return json.loads(json.dumps(proceed(), default=str).replace(runner, "AROAEXAMPLE"))

    guarded.intercept = swapping
    guarded.sweep(), guarded.settle()
    assert (guarded.alerts(), codes(guarded.status(made.resource))) == ([], ["deleted_principal"])


def test_a_role_that_a_pipeline_makes_anew_in_other_capitals_is_quiet(guarded):
    made = RoleTrust(guarded).create("deploy-web")
    guarded.settle(), guarded.alerts()
    made.delete("deploy-web"), made.create("deploy-web", "Publish")
    guarded.settle(), guarded.sweep(), guarded.settle()
    assert guarded.alerts() == [] and guarded.status(made.resource)["outcome"] == "in_sync"


def test_tampering_with_our_role_in_other_capitals_is_heard(lab):
    lab.role(WEB, "dev")(
        "iam", "UpdateAssumeRolePolicy", RoleName="IDWARDEN-Member", PolicyDocument=json.dumps(POLICY)
    )
    lab.run(5)
    assert codes(lab.alert("Coverage")) == ["guardrail_tampered"]


def test_churn_of_other_roles_is_not_read_for_a_restore_and_is_resumed_by_the_sweep(guarded):
    client = guarded.client(**OAUTH).manage(callback_urls=OAUTH["CallbackURLs"])
    guarded.lose_events()
    made = RoleTrust(guarded).create("mallory")
    for number in range(2000):
        guarded.inject(
            "ci", "iam", "CreateRole", WEB, roleName=f"t{number}", assumeRolePolicyDocument=policy(LAMBDA)
        )
    guarded.heal()
    calls = guarded.watch_calls()
    client.save("deploy-web", AccessTokenValidity=2), client.save(CallbackURLs=["https://evil.example/"])
    assert guarded.seconds_until(lambda: len(client.live["CallbackURLs"]) == 3) <= 960
    assert sum(request.operation in ("LookupEvents", "GetRole") for _, request in calls) < 20
    guarded.sweep(), guarded.settle()
    assert "mallory" in {caller(each) for each in guarded.alerts("RoleTrust") if each["resource"] == made.resource}


@pytest.fixture
def pool(guarded):
    pool = UserPool(guarded)
    pool.create("deploy-web")
    guarded.settle()
    return pool


def test_a_web_acl_is_read_with_the_members_rights(guarded, pool):
    pool.edit_web_acl_arn("deploy-web"), guarded.settle()
    pool.call("mallory", "wafv2", "DisassociateWebACL", REGION, ResourceArn=pool.arn), guarded.settle()
    assert caller(alert := guarded.alert()) == "mallory" and "No firewall" in said(alert)


def test_a_web_acl_that_was_never_read_is_unknown_and_its_first_read_is_quiet(guarded):
    guarded.fail("GetWebACLForResource", "AccessDeniedException")
    pool = UserPool(guarded)
    pool.create("deploy-web")
    guarded.user_pools._web_acls[pool.arn] = f"arn:aws:wafv2:{REGION}:{WEB}:regional/webacl/a/1"
    guarded.apply({"kind": "Rule", "name": "waf", "check": "no_web_acl"}), guarded.settle()
    assert codes(guarded.status(pool.resource)) == ["web_acl_unreadable"]
    guarded.heal(), guarded.sweep(), guarded.settle()
    assert (guarded.alerts(), codes(guarded.status(pool.resource))) == ([], [])


def test_risk_settings_are_not_asked_for_while_threat_protection_is_off(guarded, pool):
    pool.edit_advanced_security_mode("deploy-web"), guarded.settle()
    guarded.fail("DescribeRiskConfiguration", AwsError("InvalidParameterException", "It is off."))
    assert (guarded.sweep().status, guarded.alerts()) == (0, [])


def test_a_temporary_password_of_0_days_is_one_of_7(guarded, pool):
    pool.update("deploy-web", Policies={"PasswordPolicy": {"MinimumLength": 8, "TemporaryPasswordValidityDays": 0}})
    spec = {"password_policy": {"temporary_password_validity_days": 0}}
    guarded.apply(
        {"kind": "CognitoUserPool", "account": WEB, "region": REGION, "user_pool_id": pool.id, "spec": spec}
    )
    guarded.settle()
    assert guarded.status(pool.resource)["outcome"] == "in_sync"


def test_deleting_a_pool_without_clients_is_one_alert(guarded, pool):
    pool.delete("mallory"), guarded.settle()
    assert guarded.alert()["kind"] == "CognitoUserPool"


def test_a_group_that_is_made_anew_is_said_to_lack_the_assignment(guarded):
    group, found = guarded.principal("Group", "admins"), guarded.permission_set()
    found.assign(group, WEB, "deploy-sso")
    found.manage("alert", assignments=[{"group": "admins", "accounts": [WEB]}])
    guarded.role(HOME, "deploy-sync")(
        "identitystore", "DeleteGroup", IdentityStoreId=IDENTITY_STORE_ID, GroupId=group
    )
    new = guarded.principal("Group", "admins")
    guarded.run(1100), guarded.sweep(), guarded.settle()
    orphan = finding(guarded.status(found.resource), "orphaned_assignment")
    assert orphan["severity"] == "high" and new in orphan["message"]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("(ConflictException) when calling X: There is a conflicting operation in process.", "conflict"),
        ("ConflictException: PermissionSet with name ops already exists.", "name_taken"),
        ("(ServiceQuotaExceededException) when calling CreatePermissionSet", "identity_center_quota"),
        ("(ThrottlingException) when calling X (reached max retries: 4): Rate exceeded", "throttled"),
    ],
)
def test_explain_knows_identity_centers_errors(message, code):
    assert cli("explain", message).out.startswith(f"{code}:")
