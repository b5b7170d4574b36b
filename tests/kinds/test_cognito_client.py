import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.aws.calls import AwsError
from idwarden.kinds.cognito_client.fields import READ_ONLY, UPDATABLE, from_api
from idwarden_cli.sandbox.functions import Crash
from idwarden_cli.sandbox.moto_bridge import service_model
from tests.lab import DAY_LONG, DRIFT_ONLY, OAUTH, REGION, WEB, Lab, cli, codes, finding, outcomes

ONE_DAY = {"AccessTokenValidity": 1, "TokenValidityUnits": {"AccessToken": "days"}}
ROTATING = {
    "RefreshTokenRotation": {"Feature": "ENABLED", "RetryGracePeriodSeconds": 10},
    "ExplicitAuthFlows": ["ALLOW_USER_SRP_AUTH"],
}
FLOWS = ["ALLOW_REFRESH_TOKEN_AUTH", "ALLOW_USER_SRP_AUTH"]


def validate(**spec):
    identity = {"account": WEB, "region": REGION, "user_pool_id": "eu-west-1_Ab12Cd34E", "client_id": "1example"}
    return cli("validate", "-", stdin=json.dumps({"kind": "CognitoAppClient", **identity, "spec": spec}))


def test_every_field_of_botocores_model_is_known():
    model = service_model("cognito-idp")
    sent = set(model.operation_model("UpdateUserPoolClient").input_shape.members)
    assert sent - {"UserPoolId", "ClientId", "PublishSecretsInAWSSecretsManager"} == UPDATABLE
    assert set(model.shape_for("UserPoolClientType").members) == UPDATABLE | READ_ONLY


def test_c1_a_unit_change_is_one_finding_and_is_restored(either):
    client = either.client(**DAY_LONG).manage(
        access_token_validity="24h", token_validity_units={"access_token": "hours"}
    )
    client.save(**ONE_DAY)
    either.settle()
    alert = either.alert()
    [found] = alert["findings"]
    assert (alert["outcome"], alert["incident_state"], found["field"]) == (
        "restored",
        "resolved",
        "token_validity_units",
    )
    assert "Same lifetime, other unit" in found["message"] and "Terraform" in found["message"]
    assert alert["actor"]["arn"] == f"arn:aws:sts::{WEB}:assumed-role/dev/session"
    assert (client.live["AccessTokenValidity"], client.live["TokenValidityUnits"]["AccessToken"]) == (24, "hours")


def test_c1_a_unit_change_is_in_sync_where_no_unit_is_declared(lab):
    lab.apply(DRIFT_ONLY)
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    client.save(**ONE_DAY)
    lab.settle()
    assert (lab.alerts(), lab.writes(), lab.status(client.resource)["outcome"]) == ([], [], "in_sync")


def test_c2_only_the_token_whose_lifetime_changed_has_a_finding(either):
    minutes = dict.fromkeys(("AccessToken", "IdToken", "RefreshToken"), "minutes")
    client = either.client(
        AccessTokenValidity=60, IdTokenValidity=60, RefreshTokenValidity=60, TokenValidityUnits=minutes
    )
    units = dict.fromkeys(("access_token", "id_token", "refresh_token"), "minutes")
    client.manage(
        "alert",
        access_token_validity="60m",
        id_token_validity="60m",
        refresh_token_validity="60m",
        token_validity_units=units,
    )
    client.save(TokenValidityUnits=minutes | {"RefreshToken": "hours"})
    either.run(5)
    [found] = either.alert()["findings"]
    assert (found["field"], found["desired"], found["live"]) == ("refresh_token_validity", "1h", "60h")
    assert "60 times longer" in found["message"]


@pytest.mark.parametrize("units", [{}, {"IdToken": "hours"}])
def test_c3_defaults_apply_to_each_token(lab, units):
    client = lab.client(AccessTokenValidity=2, TokenValidityUnits=units)
    declared = {"access_token": "hours", "id_token": "hours", "refresh_token": "days"}
    spec = {
        "access_token_validity": "2h",
        "id_token_validity": "1h",
        "refresh_token_validity": "30d",
        "token_validity_units": declared,
    }
    result = lab.with_documents("check", client.document(**spec))
    assert (result.status, outcomes(result.json)) == (0, ["in_sync"])


def test_c4_a_bare_number_is_refused():
    result = validate(access_token_validity=60)
    assert result.status == 1
    assert "access_token_validity: 60 has no unit. Write 60m; 60h is out of range (5m to 24h)." in result.err


def test_c5_the_refresh_tokens_range():
    assert "36500d is out of range (60m to 3650d)" in validate(refresh_token_validity="36500d").err
    assert [validate(refresh_token_validity=each).status for each in ("36500d", "36500m", "3600s")] == [1, 0, 0]


@pytest.mark.parametrize("logs_replies", [True, False])
def test_c6_one_alert_lists_all_that_an_update_cleared(either, logs_replies):
    either.cloudtrail.logs_replies = logs_replies
    client = either.client(**OAUTH).manage(callback_urls=OAUTH["CallbackURLs"])
    client.call("UpdateUserPoolClient", AuthSessionValidity=5)
    either.settle()
    alert = either.alert()
    assert "cleared 3 callback URLs" in finding(alert, "update_replaced")["message"]
    assert "replaces" in finding(alert, "update_replaced")["message"]
    lost = {
        each["field"]: each["last_known"] for each in alert["findings"] if each["code"] == "unmanaged_field_lost"
    }
    assert lost == {
        "allowed_oauth_flows": ["code"],
        "allowed_oauth_flows_user_pool_client": True,
        "allowed_oauth_scopes": ["email", "openid"],
        "logout_urls": OAUTH["LogoutURLs"],
        "supported_identity_providers": ["COGNITO"],
    }
    assert client.live["CallbackURLs"] == OAUTH["CallbackURLs"]
    assert "LogoutURLs" not in client.live and client.live["AuthSessionValidity"] == 5


def test_losing_only_unmanaged_fields_alerts_too(lab):
    client = lab.client(**OAUTH).manage(access_token_validity="1h")
    client.save(without=["LogoutURLs"])
    lab.settle()
    assert finding(lab.alert(), "unmanaged_field_lost")["field"] == "logout_urls"
    assert lab.writes() == []


def test_c7_a_restore_changes_nothing_else_and_keeps_no_secret(either):
    either.cloudtrail.hides = set()
    client = either.client(GenerateSecret=True, **DAY_LONG, **OAUTH, **ROTATING).manage(access_token_validity="24h")
    before = dict(client.live)
    client.save(AccessTokenValidity=2)
    added = client.call("AddUserPoolClientSecret")["ClientSecretDescriptor"]["ClientSecretValue"]
    either.settle()
    assert sorted(codes(alert)[0] for alert in either.alerts()) == ["secret_added", "value_changed"]
    assert from_api(client.live) == from_api(before) and client.live["ClientSecret"] == before["ClientSecret"]
    commands = (["audit"], ["status"], ["export"], ["show", client.id], ["capture", "--account", WEB])
    seen = either.everything_kept() + "".join(either.cli(*each, "--output", "json").out for each in commands)
    assert client.id in seen and before["ClientSecret"] not in seen and added not in seen


def test_c8_one_write_restores_rotation_and_its_flow(either):
    client = either.client(ExplicitAuthFlows=FLOWS).manage(
        explicit_auth_flows=FLOWS, refresh_token_rotation={"feature": "DISABLED"}
    )
    client.save(**ROTATING)
    either.settle()
    assert (either.alert()["outcome"], len(either.writes())) == ("restored", 1)
    assert (client.live["ExplicitAuthFlows"], client.live["RefreshTokenRotation"]) == (
        FLOWS,
        {"Feature": "DISABLED"},
    )


def test_c9_a_restore_that_aws_would_refuse_is_not_tried(lab):
    client = lab.client(ExplicitAuthFlows=FLOWS).manage(explicit_auth_flows=FLOWS)
    client.save(**ROTATING)
    lab.settle()
    lab.sweep()
    alert = lab.alert()
    assert (alert["outcome"], lab.writes()) == ("restore_failed", [])
    assert "refresh_token_rotation" in finding(alert, "restore_conflict")["message"]


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("myapp://cb", 0),
        ("http://localhost:3000", 0),
        ("http://[::1]/x", 0),
        ("http://example.com", 1),
        ("", 1),
        ("https://a.example/#x", 1),
        ("/cb", 1),
    ],
)
def test_c10_callback_urls(url, status):
    assert validate(callback_urls=[url], allowed_oauth_flows_user_pool_client=False).status == status


def test_c11_lists_are_sets_and_empty_is_absent(lab):
    client = lab.client(CallbackURLs=["https://b.example", "https://a.example"])
    spec = {
        "callback_urls": ["https://a.example", "https://b.example"],
        "logout_urls": [],
        "explicit_auth_flows": [],
    }
    assert outcomes(lab.with_documents("check", client.document(**spec)).json) == ["in_sync"]


def test_c12_aws_refuses_the_restore_once(lab):
    lab.apply(DRIFT_ONLY)
    client = lab.client()
    admin, idp = lab.role(WEB, "admin"), {"UserPoolId": client.pool, "ProviderName": "Corp"}
    admin("cognito-idp", "CreateIdentityProvider", REGION, **idp, ProviderType="OIDC", ProviderDetails={})
    client.save(SupportedIdentityProviders=["Corp"])
    client.manage(supported_identity_providers=["Corp"])
    client.save(SupportedIdentityProviders=["COGNITO"])
    admin("cognito-idp", "DeleteIdentityProvider", REGION, **idp)
    before = dict(client.live)
    lab.settle()
    lab.sweep()
    alert = lab.alert()
    assert (alert["outcome"], len(lab.writes()), client.live) == ("restore_failed", 1, before)
    assert "The provider Corp does not exist" in finding(alert, "restore_refused")["reason"]


@pytest.mark.parametrize("whole_pool", [False, True])
def test_c13_a_deleted_client_is_critical_and_never_recreated(lab, whole_pool):
    client = lab.client(**OAUTH).manage(access_token_validity="1h")
    if whole_pool:
        lab.role(WEB, "dev")("cognito-idp", "DeleteUserPool", REGION, UserPoolId=client.pool)
    else:
        client.call("DeleteUserPoolClient")
    lab.run(5)
    alert = lab.alert("CognitoAppClient")
    assert (alert["outcome"], alert["severity"], "/dev/" in alert["actor"]["arn"]) == ("deleted", "critical", True)
    assert finding(alert, "deleted")["desired"]["callback_urls"] == OAUTH["CallbackURLs"]
    lab.sweep()
    lab.settle()
    assert (lab.alerts(), lab.writes()) == ([], [])


def test_c14_a_worker_that_dies_after_its_write_still_reports_it_once(lab):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    lab.fail("UpdateUserPoolClient", Crash(), 1, after=True)
    client.save(AccessTokenValidity=2)
    lab.settle()
    alert = lab.alert()
    assert (alert["outcome"], alert["findings"][0]["live"], len(lab.writes())) == ("restored", "2h", 1)
    assert len(lab.records("--outcome", "restored")) == 1


def test_an_unmanaged_client_is_recorded_and_never_written_to(lab):
    client = lab.client()
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert outcomes(lab.records("--resource", client.id)) == ["unmanaged"]
    assert (codes(lab.alert()), lab.writes()) == (["outsider_changed"], [])


def test_a_call_that_aws_refused_is_recorded_as_rejected(lab):
    client = lab.client(**ONE_DAY).manage(access_token_validity="24h")
    with pytest.raises(AwsError):
        client.save(AccessTokenValidity=24)
    lab.run(5)
    [record] = lab.records("--outcome", "rejected")
    assert "Invalid range for token validity" in record["findings"][0]["message"]
    assert lab.alerts() == []


def test_a_field_unknown_to_this_version_stops_the_write(lab):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    client.save(AccessTokenValidity=2)
    client.live["FutureSetting"] = "hunter2"
    lab.settle()
    assert "FutureSetting" in finding(lab.alert(), "unknown_field")["message"]
    assert lab.writes() == [] and "hunter2" not in lab.everything_kept()


def test_a_lifetime_that_does_not_fit_the_live_unit_is_still_restored(either):
    client = either.client(AccessTokenValidity=15, TokenValidityUnits={"AccessToken": "minutes"}).manage(
        access_token_validity="15m"
    )
    client.save(**DAY_LONG)
    either.run(5)
    assert from_api(client.live)["access_token_validity"] == "15m"


def test_a_hidden_client_id_is_found_by_name(lab):
    lab.apply(DRIFT_ONLY)
    lab.cloudtrail.hides |= {"ClientId"}
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    other = lab.client(pool=client.pool, ClientName="other").manage(access_token_validity="1h")
    client.save(AccessTokenValidity=2)
    lab.run(5)
    assert (lab.alert()["resource"], lab.status(other.resource)["outcome"]) == (client.resource, "in_sync")


def test_a_hidden_client_id_without_a_name_makes_it_look_at_the_whole_pool(lab):
    lab.apply(DRIFT_ONLY)
    lab.cloudtrail.hides |= {"ClientId"}
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    lab.client(pool=client.pool)
    client.save(AccessTokenValidity=2)
    lab.run(5)
    assert (lab.alert()["outcome"], client.live["AccessTokenValidity"]) == ("restored", 24)


def test_dynamically_registered_clients_raise_no_alerts(lab):
    lab.apply({"kind": "Rule", "name": "hide", "check": "user_existence_errors"})
    lab.eventbridge.delays = lambda event: [10]
    lab.client().live["ClientType"] = "DCR"
    lab.settle()
    lab.sweep()
    assert lab.alerts("CognitoAppClient") == []


OPTIONAL = {
    "IdTokenValidity": st.integers(1, 24),
    "RefreshTokenValidity": st.integers(1, 3650),
    "AuthSessionValidity": st.integers(3, 15),
    "EnableTokenRevocation": st.booleans(),
    "EnablePropagateAdditionalUserContextData": st.booleans(),
    "PreventUserExistenceErrors": st.sampled_from(["LEGACY", "ENABLED"]),
    "ReadAttributes": st.lists(st.sampled_from(["email", "name"]), unique=True),
    "WriteAttributes": st.lists(st.sampled_from(["email", "name"]), unique=True),
    "LogoutURLs": st.lists(st.sampled_from(["https://a.example", "app://out"]), unique=True),
    "AnalyticsConfiguration": st.sampled_from(
        [
            {"ApplicationArn": f"arn:aws:mobiletargeting:eu-west-1:{WEB}:apps/ab12", "UserDataShared": True},
            {"ApplicationId": "ab12", "RoleArn": f"arn:aws:iam::{WEB}:role/pinpoint", "ExternalId": "x"},
        ]
    ),
}


@settings(max_examples=60)
@given(
    fields=st.fixed_dictionaries({}, optional=OPTIONAL),
    extra=st.lists(st.sampled_from([OAUTH, ROTATING, {"ExplicitAuthFlows": ["USER_PASSWORD_AUTH"]}]), max_size=2),
    reading=st.sampled_from(["reset", "kept"]),
)
def test_a_restore_leaves_unmanaged_fields_alone(fields, extra, reading):
    lab = Lab(cognito_omitted=reading)
    client = lab.client(
        GenerateSecret=True,
        AccessTokenValidity=2,
        **fields | {key: value for each in extra for key, value in each.items()},
    )
    before = json.loads(json.dumps(client.live))
    lab.apply(client.document(access_token_validity="5h"))
    assert from_api(client.live) == from_api(before) | {"access_token_validity": "5h"}
    # By AWS's own spelling too: what was set is as it was, and no list has appeared.
    after = {key: sorted(value) if isinstance(value, list) else value for key, value in client.live.items()}
    changed = {
        key
        for key, value in before.items()
        if after.get(key) != (sorted(value) if isinstance(value, list) else value)
    }
    assert changed <= {"AccessTokenValidity", "TokenValidityUnits", "LastModifiedDate", "AnalyticsConfiguration"}
    assert not any(isinstance(value, list) for key, value in client.live.items() if key not in before)
