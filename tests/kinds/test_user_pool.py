import pytest

from tests.conformance.drivers.identity_pool import IdentityPool
from tests.conformance.drivers.user_pool import SETTINGS, UserPool
from tests.lab import RECOMMENDED, REGION, WEB, Configured, breaks_rule, caller, said
from tests.undo.scenes import made, quiet

POOL = {"kind": "CognitoUserPool", "account": WEB, "region": REGION, "user_pool_id": "eu-west-1_Example"}
BLOCKING = dict.fromkeys(("low", "medium", "high"), "BLOCK")


def test_self_sign_up_is_said_in_those_words(lab, made):
    made(UserPool).edit("mallory", "allow_admin_create_user_only")
    assert "Anyone can now sign up." in said(*lab.alerts_within(3))


def test_an_update_that_wipes_the_triggers_by_leaving_them_out_says_so(lab, made):
    pool = made(UserPool)
    pool.send(
        "mallory", "UpdateUserPool", **{key: value for key, value in SETTINGS.items() if key != "LambdaConfig"}
    )
    [alert] = lab.alerts_within()
    assert (caller(alert), "left out lambda_config, so AWS reset it" in said(alert)) == ("mallory", True)
    assert "MFA" not in said(alert)  # AWS keeps that one


def test_what_a_deployers_update_resets_is_the_deployers(lab, made):
    pool = made(UserPool)
    pool.send("deploy-web", "UpdateUserPool")
    lab.settle()
    assert (lab.alert()["why"], "PreSignUp" in lab.cli("export").out) == ("protection_reset", False)


def test_calls_that_change_no_field_that_is_read_still_alert(lab, made):
    pool, identities = made(UserPool), made(IdentityPool)
    pool.send("mallory", "SetRiskConfiguration", ClientId="client")
    identities.send(
        "mallory", "SetPrincipalTagAttributeMap", IdentityProviderName="accounts.google.com", UseDefaults=True
    )
    assert sorted(each["code"] for alert in lab.alerts_within() for each in alert["findings"]) == [
        "client_risk_changed",
        "principal_tags_changed",
    ]


@pytest.mark.parametrize(
    ("check", "bad", "good"),
    [
        ("mfa_off", {"mfa_configuration": False}, {"mfa_configuration": "OPTIONAL"}),
        ("mfa_not_required", {"mfa_configuration": "OPTIONAL"}, {"mfa_configuration": "on"}),
        ("self_sign_up", {"allow_admin_create_user_only": False}, {"allow_admin_create_user_only": True}),
        ("threat_protection_off", {"advanced_security_mode": "AUDIT"}, {"advanced_security_mode": "ENFORCED"}),
        ("custom_auth_unprotected", {"custom_auth_mode": None}, {"custom_auth_mode": "ENFORCED"}),
        ("deletion_protection_off", {"deletion_protection": "INACTIVE"}, {"deletion_protection": "ACTIVE"}),
        ("no_web_acl", {"web_acl_arn": None}, {"web_acl_arn": "arn:aws:wafv2:acl"}),
        (
            "weak_password_policy",
            {"password_policy": {"minimum_length": 13}},
            {"password_policy": {"minimum_length": 14}},
        ),
        (
            "weak_password_policy",
            {"password_policy": {"require_symbols": False}},
            {"password_policy": {"require_symbols": True}},
        ),
        (
            "temporary_password_lifetime",
            *({"password_policy": {"temporary_password_validity_days": days}} for days in (8, 7)),
        ),
        (
            "leaked_passwords_allowed",
            {"compromised_credentials_events": ["SIGN_UP"]},
            {"compromised_credentials_action": "BLOCK"},
        ),
        (
            "risky_sign_ins_allowed",
            {"account_takeover": BLOCKING | {"low": "NO_ACTION"}},
            {"account_takeover": BLOCKING},
        ),
        (
            "sms_recovery_first",
            {"recovery_mechanisms": []},
            {"recovery_mechanisms": [{"name": "verified_email", "priority": 1}]},
        ),
    ],
)
def test_rules(check, bad, good):
    assert [breaks_rule(POOL | {"spec": spec}, check) for spec in (bad, good, {})] == [True, False, False]


def test_what_a_password_policy_leaves_out_is_its_senders_and_not_an_earlier_callers():
    lab = Configured()
    lab.apply(RECOMMENDED)
    pool = made(lab, "CognitoUserPool")
    quiet(lab)
    pool.edit_allowed_first_auth_factors("colleague")
    lab.run(4)
    pool.edit_password_policy("intruder")
    lab.settle()
    findings = [
        each for each in lab.status(pool.resource)["findings"] if "password_policy" in (each["field"] or "")
    ]
    assert (len(findings), {caller(each) for each in findings}) == (5, {"intruder"})
