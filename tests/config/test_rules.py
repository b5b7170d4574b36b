import json
import re
from pathlib import Path

import pytest

from idwarden.kinds import KINDS
from idwarden.model import Actor
from idwarden.model.actors import matches
from idwarden.policy.resolution import Policy
from idwarden.primitives.clock import DAY, iso
from idwarden_cli.sandbox.services.organizations import SECURITY, WORKLOADS
from tests.lab import ADMIN_POLICY, DATA, DRIFT_ONLY, OAUTH, RECOMMENDED, WEB, cli, codes, outcomes

STARTER = Path(__file__).parents[2] / "examples" / "rules.yaml"
CLIENT = {
    "kind": "CognitoAppClient",
    "account": WEB,
    "region": "eu-west-1",
    "user_pool_id": "eu-west-1_A",
    "client_id": "a",
}
SET = {"kind": "PermissionSet", "account": WEB, "region": "eu-west-1", "name": "operations"}
EVERYTHING = {"Statement": {"Effect": "Allow", "Action": ["*:*"], "Resource": "*"}}


@pytest.mark.parametrize(
    ("document", "spec", "expected"),
    [
        (CLIENT, {}, []),
        (CLIENT, {"refresh_token_validity": "91d"}, ["token_lifetime"]),
        (CLIENT, {"allowed_oauth_flows": ["implicit"]}, ["implicit_grant"]),
        (CLIENT, {"explicit_auth_flows": ["ALLOW_USER_PASSWORD_AUTH"]}, ["plain_password_flow"]),
        (CLIENT, {"enable_token_revocation": False}, ["revocation_off"]),
        (CLIENT, {"prevent_user_existence_errors": "LEGACY"}, ["user_existence_errors"]),
        (CLIENT, {"callback_urls": ["https://a.b.example.com/x", "http://localhost:3000"]}, []),
        (CLIENT, {"callback_urls": ["https://example.com.evil.test"]}, ["callback_host"]),
        (CLIENT, {"callback_urls": ["https://evil.test\\@example.com"]}, ["callback_host"]),
        (CLIENT, {"callback_urls": ["myapp://example.com"]}, ["callback_host"]),
        (CLIENT, {"allowed_oauth_scopes": ["aws.cognito.signin.user.admin"]}, ["admin-scope"]),
        (SET, {"session_duration": "9h"}, ["session_lifetime"]),
        (SET, {"managed_policies": [ADMIN_POLICY]}, ["administrator_access"]),
        (SET, {"inline_policy": EVERYTHING}, ["administrator_access"]),
        (SET | {"name": "break-glass"}, {"managed_policies": [ADMIN_POLICY]}, []),
        (SET | {"name": "AWSAdministratorAccess"}, {"managed_policies": [ADMIN_POLICY]}, []),
        ({"kind": "OidcProvider", "account": WEB, "url": "evil.test"}, {}, ["oidc_issuer"]),
    ],
)
def test_the_starter_rules_judge_desired_config(document, spec, expected):
    result = cli("validate", STARTER, "-", "--output", "json", stdin=json.dumps(document | {"spec": spec}))
    assert (result.status, [each["code"] for each in result.json]) == (2 if expected else 0, expected)


def test_a_rule_reports_unmanaged_resources_in_its_scope_and_never_restores(lab):
    inside, _ = lab.client(), lab.client(DATA)
    lab.apply(
        {"kind": "Defaults", "name": "all", "mode": "enforce"},
        {
            "kind": "Rule",
            "name": "hide",
            "check": "user_existence_errors",
            "match": {"ous": [WORKLOADS], "except_accounts": [DATA]},
        },
        {
            "kind": "Rule",
            "name": "elsewhere",
            "violated_when": "access_token_validity_seconds > `1`",
            "match": {"ous": [SECURITY]},
        },
    )
    alert = lab.alert()
    assert (alert["resource"], alert["outcome"], codes(alert), lab.writes()) == (
        inside.resource,
        "unmanaged",
        ["user_existence_errors"],
        [],
    )


def test_a_deployers_change_is_adopted_and_still_held_to_the_rules(lab):
    lab.apply(
        RECOMMENDED | {"new_resources": "record"}, {"kind": "Rule", "name": "implicit", "check": "implicit_grant"}
    )
    client = lab.client(**OAUTH).manage(allowed_oauth_flows=["code"])
    client.save("deploy-web", AllowedOAuthFlows=["code", "implicit"])
    lab.settle()
    alert = lab.alert()
    assert (codes(alert)[0], "deploy-web" in alert["actor"]["arn"]) == ("implicit_grant", True)
    assert (len(lab.records("--outcome", "adopted")), lab.writes()) == (1, [])


def test_a_waiver_keeps_a_finding_quiet_and_unrestored_until_it_expires(lab):
    expires = iso(lab.clock.now() + DAY)[:10]
    client = lab.client()
    lab.apply(
        {"kind": "Waiver", "name": "trial", "codes": ["value_changed"], "reason": "A trial", "expires": expires}
    )
    client.manage(access_token_validity="2h")
    assert (lab.alerts(), lab.writes(), lab.status(client.resource)["findings"][0]["waived_by"]) == (
        [],
        [],
        "trial",
    )
    lab.run(2 * DAY)
    lab.sweep()
    assert outcomes(lab.alerts()) == ["restored"]


def test_the_narrowest_defaults_win_field_by_field_and_ignored_resources_leave_no_trace(lab):
    lab.apply(
        {"kind": "Defaults", "name": "a", "owner": "everyone", "mode": "audit"},
        {"kind": "Defaults", "name": "b", "match": {"accounts": [WEB]}, "owner": "team-web"},
        {"kind": "Defaults", "name": "c", "match": {"names": ["scratch-*"]}, "new_resources": "ignore"},
    )
    lab.client()
    ignored = lab.client(ClientName="scratch-1")
    [status] = lab.statuses()
    assert (status["owner"], status["mode"], ignored.id in str(lab.records())) == ("team-web", "audit", False)


@pytest.mark.parametrize(
    ("pattern", "arn", "expected"),
    [
        ("*:role/deploy-*", f"sts::{WEB}:assumed-role/deploy-web/s", True),
        ("*:role/deploy-*", f"sts::{DATA}:assumed-role/deploy-web/s", False),
        ("*:role/deploy-*", f"sts::{WEB}:assumed-role/dev/deploy-web", False),
        ("*:role/deploy-*", f"iam::{WEB}:role/deploy-x/intern", False),
        ("*:role/deploy-*", f"iam::{WEB}:user/deploy-web", False),
        (f"{DATA}:role/ci/deploy", f"sts::{DATA}:assumed-role/deploy/s", True),
    ],
)
def test_roles_match_by_account_and_name(pattern, arn, expected):
    assert matches([f"arn:aws:iam::{pattern}"], Actor(f"arn:aws:{arn}"), WEB) == expected


def rule(expression, **more):
    return {"kind": "Rule", "name": "custom", "violated_when": expression, **more}


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("a||" * 600 + "a", "nested more than 200 deep"),
        ("(" * 900 + "a" + ")" * 900, "nested more than 200 deep"),
        ("!" * 1500 + "a", "nested more than 200 deep"),
        ("length(to_string(@" + "|[@,@]" * 34 + ")) > `0`", "copy its input"),
        ("client_name && (callback_urls" + " | [*].{a: @, b: @}" * 30 + ")", "copy its input"),
        ("client_name &&& access_token_validity", "a single &"),
        ("&client_name", "a single &"),
        ("a" * 2001, "The most is 2,000"),
    ],
)
def test_an_expression_past_a_limit_is_refused(expression, cause):
    result = cli("validate", "-", stdin=json.dumps([rule(expression), CLIENT]))
    assert (result.status, cause in result.err) == (1, True)


@pytest.mark.parametrize(
    "expression",
    ["[to_string(@)] | " * 60 + "@", "length(`1`)", "sort_by(`[1]`, @)", "to_array(&a)"],
)
def test_a_rule_that_cannot_be_evaluated_stops_neither_the_others_nor_the_restore(lab, expression):
    client = lab.client(**OAUTH).manage(access_token_validity="1h")
    lab.apply(rule(expression), {"kind": "Rule", "name": "hide", "check": "user_existence_errors"})
    client.save(AccessTokenValidity=2)
    lab.run(60)
    assert (client.live["AccessTokenValidity"], codes(lab.status(client.resource))[-2:]) == (
        1,
        ["rule_failed", "user_existence_errors"],
    )


def test_a_stored_rule_that_is_too_deep_fails_alone():
    rules = (rule("a||" * 600 + "a"), rule("client_name") | {"name": "named"})
    found = Policy(WEB, rules=rules).violations(KINDS["CognitoAppClient"], {"client_name": "web"})
    assert [each.code for each in found] == ["rule_failed", "named"]


@pytest.mark.parametrize(
    ("expression", "kinds", "hints"),
    [
        ("sesion_duration_seconds > `1`", None, ["session_duration_seconds"]),
        ("assignments[?usr_id]", None, ["user_id"]),
        ("customer_managed_policies[0].nme", None, ["name"]),
        ("contains(callback_url || `[]`, 'x')", ["CognitoAppClient"], ["callback_urls"]),
        ("session_duration", ["OidcProvider"], [None]),
        ("assignments[?user_id].accounts[] | [0]", ["PermissionSet"], []),
        ("inline_policy.Statement[?Effect == 'Allow']", None, []),
        ("token_validity_units.access_token == 'days' && url", None, []),
        ("{n: session_duration} | n", None, []),
        ("sort_by(assignments, &group)", None, []),
    ],
)
def test_a_field_that_the_rules_kinds_lack_is_a_warning_with_the_nearest(expression, kinds, hints):
    document = rule(expression, **({"match": {"kinds": kinds}} if kinds else {}))
    result = cli("validate", "-", "--output", "json", stdin=json.dumps(document))
    suggested = [(re.findall(r"Did you mean (\w+)", each["message"]) or [None])[0] for each in result.json]
    assert (result.status, suggested) == (0, hints)


@pytest.mark.parametrize(
    "expression",
    [
        "assignments[?user_id]",
        "assignments[?user == 'guest'].accounts[]",
        "customer_managed_policies[?name == 'extra']",
    ],
)
@pytest.mark.parametrize("declared", [True, False])
def test_rules_see_live_values_in_the_shape_of_a_document(lab, expression, declared):
    lab.create_policy(WEB, "extra")
    found, guest = lab.permission_set(), lab.principal("User", "guest")
    lab.lose_events()
    found.attach("extra")
    found.assign(guest, WEB, type="USER")
    lab.heal()
    lab.run(60)
    who = {"user_id": guest} if "user_id" in expression else {"user": "guest"}
    spec = {"assignments": [who | {"accounts": [WEB]}]}
    documents = [found.document("alert", **spec, customer_managed_policies=[{"name": "extra"}])] * declared
    assert lab.with_documents("validate", rule(expression), *documents).status == 2 * declared
    lab.apply(DRIFT_ONLY, *documents)
    lab.apply(rule(expression))
    lab.settle()
    assert codes(lab.alert()) == ["custom"]


POOL = {"kind": "CognitoUserPool", "account": WEB, "region": "eu-west-1", "user_pool_id": "eu-west-1_A"}


@pytest.mark.parametrize(
    ("expression", "broken_by"),
    [
        ("mfa_configuration != 'ON'", {"CognitoUserPool"}),
        ("enable_token_revocation != `true`", {"CognitoAppClient"}),
        ("exists == null && !session_duration", {"PermissionSet"}),
        ("!session_duration || !client_name", {"PermissionSet", "CognitoAppClient"}),
        ("!session_duration && !no_such_field", {"PermissionSet"}),
        ("!no_such_field", set()),
    ],
)
def test_a_custom_rule_applies_to_the_kinds_that_have_its_fields(expression, broken_by):
    results = {
        each["kind"]: cli("validate", "-", stdin=json.dumps([rule(expression), each]))
        for each in (CLIENT, SET, POOL)
    }
    assert {kind for kind, result in results.items() if result.status == 2} == broken_by


@pytest.mark.parametrize(
    "document",
    [
        rule("!no_such_field"),
        rule("session_duration", match={"kinds": ["PermissionSet", "OidcProvider"]}),
        {"kind": "Rule", "name": "mine", "check": "implicit_grant", "match": {"kinds": ["PermissionSet"]}},
        {"kind": "Rule", "name": "mine", "check": "implicit_grant", "match": {"ous": [WORKLOADS]}},
    ],
)
def test_a_rule_that_is_skipped_is_reported(document):
    assert " is skipped" in cli("validate", "-", stdin=json.dumps([document, CLIENT])).err


@pytest.mark.parametrize("command", ["plan", "check"])
def test_commands_that_can_ask_organizations_apply_a_rule_that_is_scoped_by_ou(lab, command):
    scoped = {"kind": "Rule", "name": "mine", "check": "implicit_grant", "match": {"ous": [WORKLOADS]}}
    result = lab.with_documents(command, scoped, lab.client(**OAUTH).document(allowed_oauth_flows=["implicit"]))
    assert (result.status, "violation: implicit_grant" in result.err, "skipped" in result.err) == (2, True, False)
