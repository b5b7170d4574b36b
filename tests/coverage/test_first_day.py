"""What public sources say that a real account does, and that a first deployment meets."""

from dataclasses import replace

import pytest

from idwarden.aws.calls import AwsError
from idwarden.deployment.version import VERSION
from tests.coverage.deployments import resettle, ticks
from tests.lab import DAY_LONG, HOME, MANAGEMENT, RECOMMENDED, REGION, WEB, Lab, codes, finding


def doctor(lab, *flags):
    return {each["code"]: each for each in lab.cli("doctor", "--output", "json", *flags).json if each["code"]}


def test_an_accounts_own_instance_counts_as_no_identity_center(lab):
    lab.identity_center.account_instance = True
    ticks(lab, 7)
    assert lab.alerts() == []
    assert doctor(lab)["no_instance"]["status"] == "info"


def test_an_instance_that_was_named_and_has_no_sets_is_an_incident(lab):
    lab.identity_center.account_instance, lab.failures_expected = True, True
    resettle(lab, identity_center_account=HOME)
    ticks(lab, 7)
    assert "not supported for account instances" in str(lab.alerts())


def test_a_replica_is_one_resource_in_its_primary_region(lab):
    lab.apply(RECOMMENDED)
    client = lab.client(**DAY_LONG)
    lab.role(WEB, "deploy-web")(
        "cognito-idp", "CreateUserPoolReplica", REGION, UserPoolId=client.pool, RegionName="eu-central-1"
    )
    with pytest.raises(AwsError):
        lab.role(WEB, "dev")(
            "cognito-idp", "UpdateUserPoolClient", "eu-central-1", UserPoolId=client.pool, ClientId=client.id
        )
    lab.run(60)
    lab.sweep()
    for kind in ("CognitoAppClient", "CognitoUserPool"):
        assert [each["region"] for each in lab.statuses(kind)] == [REGION]
    assert lab.records("--outcome", "rejected")[0]["resource"] == client.resource


def test_a_refusal_to_restore_a_client_with_analytics_says_why(lab):
    analytics = {"ApplicationId": "ab12", "RoleArn": f"arn:aws:iam::{WEB}:role/pinpoint", "ExternalId": "x"}
    client = lab.client(AnalyticsConfiguration=analytics, **DAY_LONG).manage(access_token_validity="24h")
    lab.cognito.checks_pass_role = True
    client.save(AccessTokenValidity=2)
    assert "iam:PassRole" in finding(lab.alerts_within()[-1], "restore_refused")["fix"]


def test_the_target_tells_a_delegated_administrators_limit_from_a_missing_grant():
    lab = Lab(delegated=True)
    admin = lab.permission_set()
    with pytest.raises(AwsError) as refusal:
        admin.assign(lab.principal("Group", "team"), MANAGEMENT)
    assert "resource-based" not in refusal.value.message
    lab.run(60)
    assert codes(lab.records("--outcome", "rejected")[0]) == ["management_account"]


def test_organizations_is_asked_within_its_quota():
    lab, throttled = Lab(extra_accounts=120), []

    def intercept(request, proceed):
        try:
            return proceed()
        except AwsError as error:
            throttled.extend([request.operation] * error.throttled)
            raise

    lab.intercept = intercept
    lab.functions.tick()
    assert throttled == []
    lab.assert_nothing_failed()


@pytest.mark.parametrize("times", [1, float("inf")])
def test_a_throttled_call_to_organizations_does_not_fail_the_tick(lab, times):
    ticks(lab, 1)
    lab.lose_events()
    client = lab.client()
    lab.fail("ListRoots", "TooManyRequestsException", times)
    ticks(lab, 1)
    lab.assert_nothing_failed()
    lab.intercept = lambda request, proceed: proceed()
    ticks(lab, 6)
    assert lab.status(client.resource)


def test_doctor_fails_a_new_accounts_concurrency(lab):
    lab.account.concurrency = 10
    assert doctor(lab)["low_concurrency"]["status"] == "fail"


def test_a_trail_whose_selectors_a_member_may_not_read_is_a_remark(lab):
    lab.cloudtrail.members_read_selectors = False
    ticks(lab, 7)
    assert lab.alerts() == []
    assert (doctor(lab)["trail_unchecked"]["status"], lab.cli("doctor").status) == ("info", 0)


def test_doctor_fails_for_resources_in_a_region_that_is_not_covered(lab):
    lab.client(region="ap-south-1")
    assert "region_not_covered" not in doctor(lab, "--quick")
    check = doctor(lab)["region_not_covered"]
    assert (check["status"], check["account"], check["region"]) == ("fail", WEB, "ap-south-1")
    ticks(lab, 1)
    assert "region_not_covered" in doctor(lab, "--quick")


def test_doctor_fails_a_covered_region_that_is_not_enabled(lab):
    resettle(lab, regions=(*lab.settings.regions, "eu-south-2"))
    assert doctor(lab)["region_disabled"]["region"] == "eu-south-2"


def test_doctor_shows_both_versions(lab):
    assert f"The CLI is version {VERSION}, and the deployment {VERSION}." in lab.cli("doctor").out
    resettle(lab, version="0.1.0")
    assert "the deployment 0.1.0" in doctor(lab)["versions_differ"]["message"]


def test_a_change_to_how_long_a_client_reuses_a_sign_in_alerts(lab):
    lab.apply(RECOMMENDED)
    client = lab.client()
    lab.run(60)
    lab.options = replace(lab.options, validate=False)
    client.call("SetUserPoolClientSessionConfiguration")
    assert codes(lab.alerts_within()[0]) == ["session_settings_changed"]
