"""A change to what a kind's table lacks is heard, and so is a call that no read can show."""

import pytest

from idwarden.kinds import user_pool
from tests.conformance.driver import SECRET
from tests.conformance.drivers.cognito_client import AppClient
from tests.conformance.drivers.identity_pool import IdentityPool
from tests.conformance.drivers.identity_provider import DETAILS, IdentityProvider
from tests.conformance.drivers.user_pool import UserPool
from tests.lab import DATA, DEPLOYERS, RECOMMENDED, WEB, Lab, caller, codes, said

DEVICES = {"DeviceConfiguration": {"ChallengeRequiredOnNewDevice": True}}
SENDER = f"arn:aws:ses:eu-west-1:{DATA}:identity/elsewhere.example"
SMS = {"SmsConfiguration": {"SnsCallerArn": f"arn:aws:iam::{WEB}:role/sms"}}
EDITS = {
    "ClientSecretArn": (
        AppClient,
        lambda driver, by: driver.client.save(by, PublishSecretsInAWSSecretsManager=True),
    ),
    "DeviceConfiguration": (UserPool, lambda pool, by: pool.update(by, MfaConfiguration="ON", **DEVICES)),
    "EmailConfiguration": (
        UserPool,
        lambda pool, by: pool.update(by, MfaConfiguration="ON", EmailConfiguration={"SourceArn": SENDER}),
    ),
    "SmsMfaConfiguration": (
        UserPool,
        lambda pool, by: pool.send(by, "SetUserPoolMfaConfig", MfaConfiguration="ON", SmsMfaConfiguration=SMS),
    ),
    "authorize_scopes": (
        IdentityProvider,
        lambda provider, by: provider.send(by, "Update", ProviderDetails=DETAILS | {"authorize_scopes": "openid"}),
    ),
}
TRACELESS = {
    "principal_tags_changed": (
        IdentityPool,
        lambda pool, by: pool.send(
            by, "SetPrincipalTagAttributeMap", IdentityProviderName="example.com", PrincipalTags={"team": "name"}
        ),
    ),
    "secret_added": (AppClient, lambda driver, by: driver.client.call("AddUserPoolClientSecret", by)),
}


@pytest.fixture
def lab():
    lab = Lab(validate=False)
    lab.apply(RECOMMENDED)
    lab.sweep()
    yield lab
    lab.assert_nothing_failed()


def made(lab, driver_class):
    driver = driver_class(lab)
    driver.create("deploy-platform")
    swept(lab)
    lab.alerts()
    return driver


def swept(lab):
    lab.settle()
    lab.sweep()
    lab.settle()


@pytest.mark.parametrize("field", EDITS)
def test_an_outsiders_change_alerts_within_a_minute_and_names_the_field(lab, field):
    driver_class, edit = EDITS[field]
    edit(made(lab, driver_class), "mallory")
    [alert] = lab.alerts_within()
    assert (caller(alert), field in said(alert), alert["incident_state"]) == ("mallory", True, "open")
    swept(lab)
    assert lab.alerts() == []
    # A field that is known to be no secret is kept for `undo`, and is in no record.
    assert SENDER not in repr(lab.records()) + repr(alert) and SECRET not in lab.everything_kept()


@pytest.mark.parametrize("field", EDITS)
def test_a_deployers_change_is_quiet(lab, field):
    driver_class, edit = EDITS[field]
    edit(made(lab, driver_class), "deploy-platform")
    swept(lab)
    assert lab.alerts() == []


@pytest.mark.parametrize("field", EDITS)
def test_a_lost_event_is_made_up_for(lab, field):
    driver_class, edit = EDITS[field]
    driver = made(lab, driver_class)
    lab.lose_events()
    edit(driver, "mallory")
    swept(lab)
    [alert] = lab.alerts()
    assert (caller(alert), field in said(alert)) == ("mallory", True)


@pytest.mark.parametrize("ending", ["undo", "accept"])
def test_the_incident_ends(lab, ending):
    pool = made(lab, UserPool)
    before = pool.settings
    pool.update("mallory", MfaConfiguration="ON", **DEVICES)
    lab.settle()
    if ending == "undo":
        pool.send("mallory", "UpdateUserPool", MfaConfiguration="ON", **before)
    else:
        assert lab.cli("accept", pool.resource, "--yes").status == 0
    swept(lab)
    assert [each["incident_state"] for each in lab.alerts()] == ["open", "resolved"]


def test_a_field_that_aws_adds_to_its_reply_is_no_change(lab):
    made(lab, UserPool)

    def with_a_new_field(request, proceed):
        reply = proceed()
        is_read = request.operation == "DescribeUserPool"
        return {"UserPool": reply["UserPool"] | {"Novelty": {"Mode": "DEFAULT"}}} if is_read else reply

    lab.intercept = with_a_new_field
    swept(lab)
    assert lab.alerts() == []


def test_an_upgrade_that_changes_the_table_is_no_change(lab, monkeypatch):
    pool = made(lab, UserPool)
    pool.update("deploy-platform", MfaConfiguration="ON", **DEVICES)
    swept(lab)
    monkeypatch.setattr(user_pool, "KNOWN", (*user_pool.KNOWN, "DeviceConfiguration"))
    swept(lab)
    assert lab.alerts() == []


@pytest.mark.parametrize("lost", [False, True])
@pytest.mark.parametrize("code", TRACELESS)
def test_a_call_that_changes_no_field_alerts_once(lab, code, lost):
    driver_class, call = TRACELESS[code]
    driver = made(lab, driver_class)
    if lost:
        lab.lose_events()
    call(driver, "mallory")
    swept(lab)
    swept(lab)
    [alert] = lab.alerts()
    assert (caller(alert), code in codes(alert)) == ("mallory", True)


@pytest.mark.parametrize("lost", [False, True])
def test_each_caller_who_may_have_made_the_change_is_named_and_trusting_one_does_not_clear_it(lab, lost):
    pool = made(lab, UserPool)
    if lost:
        lab.delay_events("mallory", None)
    pool.update("mallory", MfaConfiguration="ON", **DEVICES)
    pool.update("release", MfaConfiguration="ON", DeletionProtection="ACTIVE")
    swept(lab)
    assert {caller(each) for each in lab.alerts() if each["actor"]} == {"mallory", "release"}
    lab.apply(RECOMMENDED | {"trusted_deployers": [*DEPLOYERS, "arn:aws:iam::*:role/release"]})
    swept(lab)
    assert "DeviceConfiguration" in said(lab.status(pool.resource))


@pytest.mark.parametrize("by", ["mallory", "deploy-platform"])
def test_an_outsiders_new_secret_alerts_though_no_read_shows_it(lab, by):
    provider, pool = made(lab, IdentityProvider), made(lab, IdentityPool)
    provider.send(by, "Update", ProviderDetails=DETAILS | {"client_secret": "another"})
    pool.update(by, SupportedLoginProviders={"api.twitter.com": "key;another"})
    assert [caller(each) for each in lab.alerts_within()] == ["mallory"] * 2 * (by == "mallory")
