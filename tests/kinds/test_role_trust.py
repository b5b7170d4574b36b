import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idwarden.aws.issuers import flaw
from idwarden.aws.policies import Statement
from idwarden.kinds.role_trust.statements import TrustPolicy
from tests.conformance.drivers.role_trust import GITHUB, RoleTrust, policy, way_in
from tests.lab import DATA, DAY_LONG, RECOMMENDED, WEB, breaks_rule, caller, codes, finding, said
from tests.saml import metadata

CLUSTER = "oidc.eks.eu-west-1.amazonaws.com/id/EXAMPLE"
ACCOUNT = {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{DATA}:root"}, "Action": "sts:AssumeRole"}
LAMBDA = ACCOUNT | {"Principal": {"Service": "lambda.amazonaws.com"}}
SAML = {
    "Effect": "Allow",
    "Principal": {"Federated": f"arn:aws:iam::{WEB}:saml-provider/okta"},
    "Action": "sts:AssumeRoleWithSAML",
}


def document(*statements):
    return {"kind": "RoleTrust", "account": WEB, "name": "publish", "spec": {"trust_policy": policy(*statements)}}


@pytest.mark.parametrize(
    ("statement", "who"),
    [
        (way_in("repo:stranger/*"), "Repositories of the organization stranger (repo:stranger/*)"),
        (way_in("repo:stranger/app:*"), "The repository stranger/app on GitHub (repo:stranger/app:*)"),
        (way_in(None), f"Any tenant of {GITHUB}"),
        (
            way_in("system:serviceaccount:shop:api", CLUSTER),
            f"The service account shop/api of the cluster {CLUSTER}",
        ),
        (way_in(None, CLUSTER), f"Anyone with a token from {CLUSTER}"),
        (SAML, "Whoever the SAML provider okta vouches for"),
        (ACCOUNT, f"Whoever account {DATA} allows"),
        (ACCOUNT | {"Principal": {"AWS": "*"}}, "Anyone in any AWS account"),
        (
            ACCOUNT | {"Condition": {"StringEquals": {"sts:ExternalId": "x"}}},
            f"Whoever account {DATA} allows, subject to sts:ExternalId,",
        ),
    ],
)
def test_a_finding_names_who_was_let_in(lab, made, statement, who):
    role = made(RoleTrust)
    role.update("mallory", way_in(), statement)
    alerts = [each for each in lab.alerts_within(3) if each["kind"] == "RoleTrust"]
    assert f"{who} can now assume publish." in said(*alerts)


def test_a_role_that_is_named_in_other_capitals_is_the_same_role(lab, made):
    role = made(RoleTrust)
    role.update("mallory", way_in("repo:stranger/*"), name="PUBLISH")
    [alert] = lab.alerts_within()
    assert (alert["resource"], caller(alert)) == (role.resource, "mallory")


def test_a_role_that_was_federated_before_the_change_alerts(lab, made):
    made(RoleTrust).update("mallory", ACCOUNT)
    assert f"Whoever account {DATA} allows can now assume publish." in said(*lab.alerts_within())


def test_roles_for_services_leave_no_record_until_they_let_others_in(guarded):
    role = RoleTrust(guarded).create("mallory", "worker", LAMBDA)
    role.update("mallory", LAMBDA | {"Principal": {"Service": "ec2.amazonaws.com"}})
    RoleTrust(guarded).create("mallory", "brief", LAMBDA).delete("mallory")
    guarded.sweep()
    guarded.settle()
    assert guarded.records("--kind", "RoleTrust") == [] and "/role/" not in guarded.cli("status").out
    role.update("mallory", way_in("repo:stranger/*"))
    [alert] = guarded.alerts_within()
    assert "organization stranger" in said(alert)


def test_a_role_from_a_template_is_heard_too(guarded):
    values = {"RoleName": "acquired", "AssumeRolePolicyDocument": policy(way_in())}
    arguments = {key: {"Values": [value]} for key, value in values.items()}
    guarded.role(WEB, "mallory")(
        "iam", "AcquireRole", TemplateArn="arn:aws:iam::aws:role-template/x", ReplacementValues=arguments
    )
    assert "outsider_created" in codes(guarded.alerts_within()[0])


def test_hundreds_of_cluster_roles_and_identity_centers_own_raise_no_alert(guarded):
    for number in range(200):
        RoleTrust(guarded).create(
            "deploy-eks", f"pod-{number}", way_in(f"system:serviceaccount:a:{number}", CLUSTER)
        )
    service = guarded.role(WEB, "AWSServiceRoleForSSO", path="/aws-service-role/sso.amazonaws.com/")
    service("iam", "CreateSAMLProvider", Name="AWSSSO_1_DO_NOT_DELETE", SAMLMetadataDocument=metadata())
    service(
        "iam",
        "CreateRole",
        RoleName="AWSReservedSSO_admin_1",
        Path="/aws-reserved/sso.amazonaws.com/",
        AssumeRolePolicyDocument=policy(SAML),
    )
    guarded.settle()
    guarded.sweep()
    guarded.settle()
    assert guarded.alerts() == []


def test_g15_a_role_that_takes_a_trusted_name_is_critical_and_its_changes_are_held(guarded):
    client = guarded.client().manage(access_token_validity="1h")
    role = RoleTrust(guarded).create("mallory", "deploy-x", ACCOUNT)
    [alert] = guarded.alerts_within(3)
    assert (alert["severity"], caller(alert), "trust_taken" in codes(alert)) == ("critical", "mallory", True)

    client.save("deploy-x", **DAY_LONG)
    guarded.settle()
    held = finding(guarded.status(client.resource), "value_changed")
    assert (held["held"], guarded.writes()) == ("suspect_role", [])
    assert "access_token_validity: 1h" in guarded.cli("export").out

    assert guarded.cli("accept", role.resource, client.resource, "--yes").status == 0
    guarded.run(5)
    client.save("deploy-x", AccessTokenValidity=2)
    guarded.settle()
    assert (guarded.cli("status").status, "access_token_validity: 2h" in guarded.cli("export").out) == (0, True)


def test_g15_opening_a_trusted_role_counts_even_after_it_is_undone(guarded):
    role = RoleTrust(guarded).create("deploy-platform", "deploy-web", LAMBDA)
    guarded.settle()
    role.update("mallory", ACCOUNT)
    role.update("mallory", LAMBDA)
    guarded.settle()
    assert "trust_taken" in codes(guarded.status(role.resource))


def test_g15_an_adoption_waits_for_iams_history(guarded):
    client = guarded.client().manage(access_token_validity="1h")
    guarded.delay_events("mallory", None)
    RoleTrust(guarded).create("mallory", "deploy-x", ACCOUNT)
    client.save("deploy-x", **DAY_LONG)
    guarded.settle()
    assert {"trust_taken", "value_changed"} <= {code for alert in guarded.alerts() for code in codes(alert)}
    assert "access_token_validity: 1h" in guarded.cli("export").out


def test_g15_role_creators_may_make_trusted_roles_and_are_trusted_names_themselves(guarded):
    guarded.apply(RECOMMENDED | {"trusted_role_creators": ["arn:aws:iam::*:role/stacksets-exec-*"]})
    guarded.alerts()
    RoleTrust(guarded).create("stacksets-exec-1", "deploy-new", ACCOUNT)
    guarded.settle()
    assert guarded.alerts() == []
    RoleTrust(guarded).create("mallory", "stacksets-exec-2", ACCOUNT)
    assert "trust_taken" in codes(guarded.alerts_within()[0])


def test_g15_a_role_that_a_taken_role_makes_is_taken_too(guarded):
    RoleTrust(guarded).create("mallory", "deploy-x", ACCOUNT)
    guarded.run(5)
    second = RoleTrust(guarded).create("deploy-x", "deploy-y", ACCOUNT)
    guarded.settle()
    assert "trust_taken" in codes(guarded.status(second.resource))


def test_g15_a_role_that_only_one_document_trusts_is_watched(lab):
    lab.client().manage(settings={"trusted_deployers": ["arn:aws:iam::*:role/ci-*"]}, access_token_validity="1h")
    lab.alerts()
    RoleTrust(lab).create("mallory", "ci-x", ACCOUNT)
    assert "trust_taken" in codes(lab.alerts_within()[0])


@pytest.mark.parametrize(
    ("statement", "broken"),
    [
        (way_in("repo:Acme/web:*"), False),
        (way_in("repo:acme@1/web@2:*"), False),
        (way_in(None, repository_owner_id="42"), False),
        (way_in("repo:stranger/*", url="gitlab.com"), False),
        (way_in(["repo:acme/*", "repo:stranger/*"]), True),
        (way_in("repo:acme*"), True),
        (way_in(None), True),
    ],
)
def test_oidc_tenant(statement, broken):
    assert breaks_rule(document(statement), "oidc_tenant", tenants={GITHUB: ["acme", "42"]}) is broken


@pytest.mark.parametrize(
    ("subject", "broken"),
    [(None, True), ("*", True), ("system:serviceaccount:*:*", True), ("system:serviceaccount:shop:*", False)],
)
def test_a_cluster_role_must_pin_a_subject(subject, broken):
    assert (
        breaks_rule(document(way_in(subject, CLUSTER, aud="sts.amazonaws.com")), "oidc_subject_unpinned") is broken
    )


@pytest.mark.parametrize(
    ("url", "key", "pinned"),
    [
        ("scalr.io", "sub", "account:acme:*"),
        ("oidc.codefresh.io", "sub", "account:1:pipeline:*"),
        ("studio.datachain.ai/api", "sub", "credentials:acme/*"),
        ("proidc.upbound.io", "sub", "mcp:acme/*"),
        ("tokens.cloud.shisho.dev", "sub", "job:acme:*"),
        ("sandboxes.cloud", "aud", "acme"),
        ("oidc.op1.openshiftapps.com/2f785sojlpb85i7402pk3qogugim5nfb", "sub", "acme"),
        ("sts.windows.net/33e01921-4d64-4f8c-a055-5bdaffd5e33d/", "sts:RoleSessionName", "MicrosoftSentinel_1"),
        ("vstoken.actions.githubusercontent.com", "sub", "repo:acme/*"),
        ("oidc-configuration.audit-log.githubusercontent.com", "sub", "https://github.com/acme"),
        ("accounts.google.com", "aud", "1.apps.googleusercontent.com"),
        ("graph.facebook.com", "app_id", "1"),
        ("www.amazon.com", "app_id", "1"),
    ],
)
def test_each_shared_issuer_must_have_its_claim_pinned(url, key, pinned):
    def flawed(value):
        return bool(
            flaw(Statement({"Condition": {"StringLike": {key if ":" in key else f"{url}:{key}": value}}}), url)
        )

    assert (flaw(Statement({}), url) is not None, flawed("*"), flawed(pinned)) == (True, True, False)


def test_waiving_one_role_does_not_hide_the_next(lab):
    lab.apply(
        {
            "kind": "Waiver",
            "name": "old",
            "codes": ["trust_too_wide"],
            "subjects": ["legacy-ci"],
            "reason": "Soon gone",
        }
    )
    provider = lab.provider(GITHUB, ["sts.amazonaws.com"]).manage("alert")
    provider.trust("legacy-ci", {})
    lab.run(58)
    assert lab.alerts("OidcProvider") == []
    provider.trust("next", {})
    lab.run(58)
    assert [each["role"] for each in lab.alert("OidcProvider")["findings"] if each["severity"] == "high"] == [
        "next"
    ]


statements = st.builds(
    way_in, st.lists(st.sampled_from("abc"), max_size=3), st.sampled_from([GITHUB, CLUSTER])
) | st.sampled_from([ACCOUNT, LAMBDA, SAML])


@given(st.lists(statements, max_size=4))
def test_a_policy_has_one_form_however_it_is_ordered_or_split(listed):
    type = TrustPolicy()
    members = type.from_api(policy(*listed))
    assert type.from_api(policy(*reversed(listed))) == members == type.from_api(json.dumps(type.to_spec(members)))
