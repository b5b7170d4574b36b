"""Updates that reset what they are not sent, and what is kept for them."""

import pytest

from tests.conformance.driver import SECRET
from tests.lab import REGION, WEB
from tests.saml import metadata
from tests.undo.scenes import live, made, news, open_incidents, quiet, results, undo, writes_by

OTHERS = {
    "DeviceConfiguration": {"ChallengeRequiredOnNewDevice": True},
    "VerificationMessageTemplate": {"EmailSubject": "Your code"},
    "LambdaConfig": {
        "PreTokenGenerationConfig": {
            "LambdaVersion": "V2_0",
            "LambdaArn": "arn:aws:lambda:eu-west-1:111122223333:function:claims",
        }
    },
    "UserPoolTags": {"team": "web"},
}


def described(lab, pool):
    found = pool.call("observer", "cognito-idp", "DescribeUserPool", REGION, UserPoolId=pool.id)["UserPool"]
    factors = pool.call("observer", "cognito-idp", "GetUserPoolMfaConfig", REGION, UserPoolId=pool.id)
    return found | factors | {"LastModifiedDate": None}


def test_what_a_partial_update_reset_comes_back_with_the_second_factors(lab):
    pool = made(lab, "CognitoUserPool")
    pool.update("deploy-platform", **OTHERS | {"UserPoolTags": {}})
    pool.send(
        "deploy-platform",
        "SetUserPoolMfaConfig",
        MfaConfiguration="ON",
        SoftwareTokenMfaConfiguration={"Enabled": True},
    )
    since, before = quiet(lab), live(lab, pool.resource)
    pool.send("intruder", "UpdateUserPool", AutoVerifiedAttributes=["email"])
    pool.edit_mfa_configuration("intruder")
    lab.settle()
    lab.alerts()
    result = undo(lab, "intruder", since)
    lab.settle()
    assert (result.status, live(lab, pool.resource)) == (0, before), result.out
    assert (
        described(lab, pool)["LambdaConfig"]["PreTokenGenerationConfig"]
        == OTHERS["LambdaConfig"]["PreTokenGenerationConfig"]
    )
    assert (open_incidents(lab), news(lab)) == ({}, [])


def test_a_pools_other_settings_are_sent_back(lab):
    pool = made(lab, "CognitoUserPool")
    pool.update("deploy-platform", **OTHERS)
    since, before = quiet(lab), described(lab, pool)
    pool.edit_allow_admin_create_user_only("intruder")
    lab.run(60)
    assert results(undo(lab, "intruder", since)) == ["undone"] and described(lab, pool) == before


def test_a_pool_with_a_field_that_this_version_lacks_is_not_updated(lab):
    pool = made(lab, "CognitoUserPool")
    since = quiet(lab)
    pool.edit_allow_admin_create_user_only("intruder")
    lab.run(60)
    lab.user_pools.pools[WEB, REGION][pool.id]["FromTheFuture"] = {"Enabled": True}
    [row] = [each for each in undo(lab, "intruder", since).json if "FromTheFuture" in each["note"]]
    assert (row["result"], writes_by(lab)) == ("by_hand", [])


def test_a_field_outside_the_table_is_left_if_two_callers_may_have_set_it(lab):
    pool = made(lab, "CognitoUserPool")
    since = quiet(lab)
    pool.update("deploy-platform", DeviceConfiguration=OTHERS["DeviceConfiguration"])
    pool.edit_allow_admin_create_user_only("intruder")
    lab.settle()
    assert results(undo(lab, "intruder", since)) == ["by_hand", "undone"]
    assert described(lab, pool)["DeviceConfiguration"] == OTHERS["DeviceConfiguration"]


@pytest.mark.parametrize("kind", ["CognitoIdentityProvider", "CognitoIdentityPool"])
def test_a_secret_is_sent_back_and_neither_kept_nor_shown(lab, kind):
    driver = made(lab, kind)
    since = quiet(lab)
    driver.edit("intruder")
    lab.run(60)
    result = undo(lab, "intruder", since)
    lab.settle()
    assert results(result) == ["by_hand", "undone"] and SECRET in repr(
        [lab.user_pools.providers, lab.identity_pools.pools]
    )
    assert SECRET not in lab.everything_kept() + result.out + result.err


def test_a_provider_whose_secret_is_gone_is_left(lab):
    pool = made(lab, "CognitoIdentityPool")
    since = quiet(lab)
    pool.edit_supported_login_providers("intruder")
    lab.run(60)
    assert results(undo(lab, "intruder", since)) == ["by_hand", "undone"]


@pytest.mark.parametrize(("padding", "result"), [(250_000, "undone"), (300_000, "by_hand")])
def test_saml_metadata_is_kept_up_to_its_limit_however_often_it_is_replaced(lab, padding, result):
    provider, first = made(lab, "SamlProvider"), metadata() + " " * padding
    provider.update("deploy-platform", SAMLMetadataDocument=first)
    since = quiet(lab)
    for number in range(8):
        provider.update("intruder", SAMLMetadataDocument=metadata(f"https://evil.example/{number}"))
        lab.run(60)
    assert set(results(undo(lab, "intruder", since))) == {result}
    assert (lab.saml.providers[provider.arn]["SAMLMetadataDocument"] == first) == (result == "undone")
