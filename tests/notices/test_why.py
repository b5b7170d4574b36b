"""What the records of synthetic calls say about their alerts, and protections that a partial update resets."""

import pytest

from tests.conformance.drivers.user_pool import SETTINGS, TRIGGER, UserPool
from tests.lab import OAUTH, RECOMMENDED, Configured, caller, codes, said

ROTATING = {"RefreshTokenRotation": {"Feature": "ENABLED"}, "ExplicitAuthFlows": ["ALLOW_USER_SRP_AUTH"]}


def started(reading="reset", **settings):
    lab = Configured(cognito_omitted=reading)
    lab.apply(RECOMMENDED | settings)
    pool = UserPool(lab)
    pool.create("deploy-web")
    lab.settle()
    lab.alerts()
    return lab, pool


def lost(alert):
    return {each["field"] for each in alert["findings"] if each["code"] == "protection_reset"}


def update_without(pool, by, *left_out, **changes):
    pool.send(
        by, "UpdateUserPool", **{key: each for key, each in SETTINGS.items() if key not in left_out} | changes
    )


def test_every_record_says_why_and_show_prints_it():
    lab, _ = started()
    client = lab.client(**OAUTH)
    for by, changes in (
        ("deploy-web", {"AccessTokenValidity": 2}),
        ("dev", {}),
        ("dev", {"AccessTokenValidity": 3}),
    ):
        lab.settle()
        client.save(by, **changes)
    lab.settle()
    records = lab.records()
    updates = [each for each in records[::-1] if each["trigger"]["event_name"] == "UpdateUserPoolClient"]
    assert [each["why"] for each in updates if each["outcome"] != "adopted"] == ["trusted", "no_change", "outsider"]
    assert None not in [each["why"] for each in records]
    shown = lab.cli("show", client.resource).out
    assert "no alert: The caller is a trusted deployer" in shown
    assert "alerted: The change was made by a caller who is not trusted." in shown


def test_a_pipelines_reset_alerts_once_at_once_and_is_still_adopted():
    lab, pool = started()
    update_without(pool, "deploy-web", "AdminCreateUserConfig", "LambdaConfig")
    [alert] = lab.alerts_within(3)
    assert (alert["why"], alert["severity"], alert["incident_id"]) == ("protection_reset", "high", None)
    assert lost(alert) == {"allow_admin_create_user_only", "lambda_config"}
    assert "Anyone can now sign up." in said(alert) and TRIGGER in said(alert)
    lab.run(2 * 86400)
    assert (lab.alerts(), lab.status(pool.resource)["outcome"]) == ([], "in_sync")


def test_a_value_that_was_sent_and_a_lesser_protection_are_quiet():
    lab, pool = started()
    for left_out, changes in (
        ((), {"AdminCreateUserConfig": {"AllowAdminCreateUserOnly": False}}),
        ((), {"LambdaConfig": {"UserMigration": TRIGGER}}),
        ((), {"LambdaConfig": {}}),
    ):
        update_without(pool, "deploy-web", *left_out, **changes)
        lab.settle()
    pool.update("deploy-web", DeletionProtection="ACTIVE", DcrConfiguration={"OpenDcrEnabled": True})
    lab.settle()
    update_without(pool, "deploy-web")
    lab.settle()
    assert len(lab.records("--outcome", "adopted", "--resource", pool.resource)) == 6
    assert lab.alerts() == []


def test_a_trigger_that_a_partial_update_did_not_resend_is_lost_too():
    lab, pool = started()
    pool.send("deploy-web", "UpdateUserPool", LambdaConfig={"UserMigration": TRIGGER})
    [alert] = lab.alerts_within(3)
    assert "Removed 1 Lambda trigger: PreSignUp" in said(alert) and "Added" not in said(alert)


def test_an_outsiders_reset_is_one_alert_with_both_reasons():
    lab, pool = started()
    update_without(pool, "mallory", "AdminCreateUserConfig")
    lab.settle()
    assert {"value_changed", "protection_reset"} <= set(codes(lab.alert()))


@pytest.mark.parametrize("delay", [400, None])
def test_a_reset_whose_event_is_late_or_lost_is_heard_once(delay):
    lab, pool = started()
    lab.delay_events("deploy-web", delay)
    update_without(pool, "deploy-web", "AdminCreateUserConfig")
    lab.sweep()
    lab.settle()
    [alert] = [each for each in lab.alerts() if lost(each)]
    assert caller(alert) == "deploy-web"


@pytest.mark.parametrize("logs_replies", [True, False])
@pytest.mark.parametrize(("reading", "rotation"), [("reset", {"refresh_token_rotation"}), ("kept", set())])
def test_a_client_alerts_of_what_aws_really_reset(reading, rotation, logs_replies):
    lab, _ = started(reading)
    lab.cloudtrail.logs_replies = logs_replies
    client = lab.client(WriteAttributes=["email"], **ROTATING, **OAUTH)
    lab.settle()
    client.save("deploy-web", without=("WriteAttributes", "RefreshTokenRotation"))
    lab.settle()
    assert lost(lab.alert()) == {"write_attributes", *rotation}


@pytest.mark.parametrize(("days", "alerts"), [(1, 1), (90, 0)])
def test_a_reset_lifetime_alerts_only_if_it_grew(days, alerts):
    lab, _ = started()
    client = lab.client(RefreshTokenValidity=days)
    lab.settle()
    client.save("deploy-web", without=("RefreshTokenValidity",))
    lab.settle()
    assert (client.live["RefreshTokenValidity"], len(lab.alerts())) == (30, alerts)


def test_a_reset_does_not_hide_in_the_alert_that_ends_an_incident():
    lab, pool = started()
    pool.update("mallory", AutoVerifiedAttributes=["email", "phone_number"])
    lab.settle()
    lab.alerts()
    update_without(pool, "deploy-web", "LambdaConfig")
    lab.settle()
    told = {(each["incident_state"], bool(lost(each))) for each in lab.alerts()}
    assert told == {("resolved", False), (None, True)}


@pytest.mark.parametrize(("by", "closed_again"), [("mallory", True), ("deploy-web", False)])
def test_a_reset_is_heard_though_the_next_call_hid_it_from_every_read(by, closed_again):
    lab, pool = started()
    lab.delay_events(by, 120)
    update_without(pool, by, "AdminCreateUserConfig")
    lab.run(60)
    pool.update(by, AdminCreateUserConfig={"AllowAdminCreateUserOnly": closed_again})
    lab.settle()
    assert [lost(each) for each in lab.alerts() if lost(each)] == [{"allow_admin_create_user_only"}]


def test_a_unit_that_is_reset_counts_for_its_lifetime():
    lab, _ = started()
    client = lab.client(AccessTokenValidity=15, TokenValidityUnits={"AccessToken": "minutes"})
    lab.settle()
    client.save("deploy-web", without=("TokenValidityUnits",))
    lab.settle()
    assert "now 15h, not 15m" in said(lab.alert())


def test_a_new_version_of_a_trigger_is_not_lost():
    lab, pool = started()
    update_without(pool, "deploy-web", "AdminCreateUserConfig", LambdaConfig={"PreSignUp": f"{TRIGGER}:2"})
    [alert] = lab.alerts_within(3)
    assert lost(alert) == {"allow_admin_create_user_only"}


def test_a_reset_to_what_is_desired_only_ends_the_incident():
    lab, _ = started()
    client = lab.client()
    lab.settle()
    client.save(WriteAttributes=["email"])
    lab.settle()
    client.save("deploy-web", without=("WriteAttributes",))
    lab.settle()
    assert [each["why"] for each in lab.alerts()] == ["outsider", "cleared"]


def test_a_reset_alerts_once_however_long_the_history_cannot_be_read():
    lab, pool = started()
    lab.fail("LookupEvents", "AccessDeniedException")
    update_without(pool, "deploy-web", "AdminCreateUserConfig")
    lab.run(9 * 3600)
    assert sum(bool(lost(each)) for each in lab.alerts()) == 1


def test_a_difference_that_awaits_its_author_says_so():
    lab, pool = started()
    lab.lose_events()
    pool.edit("mallory", "allow_admin_create_user_only")
    lab.sweep()
    assert lab.records("--resource", pool.resource)[0]["why"] == "awaiting_author"
