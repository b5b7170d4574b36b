import pytest

from idwarden.aws.calls import AwsError
from idwarden.primitives.clock import DAY, HOUR
from tests.coverage.deployments import resettle, ticks
from tests.lab import HOME, RECOMMENDED, REGION, WEB, Lab

FORWARDER = f"idwarden-forwarder-{REGION}"
NOBODY = {"Statement": []}


def failures(lab, *flags):
    result = lab.cli("doctor", "--output", "json", *flags)
    found = [each for each in result.json if each["status"] == "fail"]
    assert result.status == (2 if found else 0)
    assert all(each["fix"] for each in found)
    return {(each["account"], each["region"], each["code"]) for each in found}


def rule(lab):
    return lab.site(WEB).rules[REGION, "idwarden-cognito"]


def answer(lab, operation, reply):
    lab.intercept = lambda request, proceed: reply(request) if request.operation == operation else proceed()


def test_a_sound_deployment_passes(lab):
    lab.apply(RECOMMENDED)
    ticks(lab, 1)
    assert failures(lab) == set()
    assert lab.cli("doctor").out.endswith("Every check passed.\n")


HOLES = {
    "rule deleted": (lambda lab: lab.site(WEB).rules.pop((REGION, "idwarden-cognito")), REGION, "rule_missing"),
    "rule disabled": (lambda lab: rule(lab).update(State="DISABLED"), REGION, "rule_disabled"),
    "no target": (lambda lab: rule(lab).update(Targets=[]), REGION, "rule_changed"),
    "target with another role": (
        lambda lab: rule(lab).update(Targets=[rule(lab)["Targets"][0] | {"RoleArn": f"arn:aws:iam::{WEB}:role/x"}]),
        REGION,
        "rule_changed",
    ),
    "pattern rewritten": (
        lambda lab: rule(lab).update(EventPattern={"source": ["x"]}, Description=""),
        REGION,
        "rule_changed",
    ),
    "old template": (
        lambda lab: rule(lab).update(Description="idwarden member template 000000000000"),
        REGION,
        "template_outdated",
    ),
    "forwarder deleted": (lambda lab: lab.site(WEB).roles.pop(FORWARDER), REGION, "role_missing"),
    "forwarder distrusts": (
        lambda lab: lab.site(WEB).roles[FORWARDER].update(AssumeRolePolicyDocument=NOBODY),
        REGION,
        "role_changed",
    ),
    "member deleted": (lambda lab: lab.site(WEB).roles.pop("idwarden-member"), "us-east-1", "role_missing"),
    "member distrusts": (
        lambda lab: lab.site(WEB).roles["idwarden-member"].update(AssumeRolePolicyDocument=NOBODY),
        "us-east-1",
        "role_changed",
    ),
    "reader deleted": (lambda lab: lab.site(WEB).roles.pop("idwarden-reader"), "global", "role_unavailable"),
    "region denied": (lambda lab: lab.denied_regions.add((WEB, REGION)), REGION, "denied_by_policy"),
    "suspended": (
        lambda lab: setattr(lab.organizations.accounts[WEB], "state", "SUSPENDED"),
        "global",
        "account_unavailable",
    ),
}


@pytest.mark.parametrize("hole", HOLES)
def test_doctor_finds_the_hole_and_nothing_else(lab, hole):
    make, region, code = HOLES[hole]
    make(lab)
    assert failures(lab) == {(WEB, region, code)}


def test_a_stopped_trail_is_a_hole_in_every_region(lab):
    lab.cloudtrail.stopped.add(WEB)
    assert failures(lab) == {(WEB, region, "no_trail") for region in lab.settings.all_regions}


MANAGEMENT_EVENTS = {"Field": "eventCategory", "Equals": ["Management"]}


@pytest.mark.parametrize(
    ("selectors", "enough"),
    [
        ({"EventSelectors": [{"ReadWriteType": "WriteOnly"}]}, True),
        ({"EventSelectors": [{"ReadWriteType": "ReadOnly"}]}, False),
        ({"EventSelectors": [{"IncludeManagementEvents": False}]}, False),
        ({"AdvancedEventSelectors": [{"FieldSelectors": [MANAGEMENT_EVENTS]}]}, True),
        ({"AdvancedEventSelectors": [{"FieldSelectors": [{"Field": "eventCategory", "Equals": ["Data"]}]}]}, False),
        (
            {
                "AdvancedEventSelectors": [
                    {"FieldSelectors": [MANAGEMENT_EVENTS, {"Field": "readOnly", "Equals": ["true"]}]}
                ]
            },
            False,
        ),
    ],
)
def test_a_trail_counts_only_if_it_logs_management_writes(lab, selectors, enough):
    answer(lab, "GetEventSelectors", lambda request: selectors)
    assert {code for _, _, code in failures(lab, "--account", WEB)} == (set() if enough else {"no_trail"})


def test_one_trail_that_cannot_be_read_does_not_hide_a_good_one(lab):
    def intercept(request, proceed):
        if request.operation == "GetTrailStatus" and request["Name"].endswith("-gone"):
            raise AwsError("TrailNotFoundException", "Unknown trail")
        reply = proceed()
        if request.operation == "DescribeTrails":
            [good] = reply["trailList"]
            reply["trailList"].insert(0, good | {"TrailARN": f"{good['TrailARN']}-gone"})
        return reply

    lab.intercept = intercept
    assert failures(lab) == set()


@pytest.mark.parametrize(
    ("subscriptions", "expected"),
    [
        ([], {"no_subscriber"}),
        (
            [{"SubscriptionArn": "PendingConfirmation", "Endpoint": "a@example.com"}],
            {"no_subscriber", "unconfirmed_subscriber"},
        ),
    ],
)
def test_alerts_that_reach_nobody_are_a_hole(lab, subscriptions, expected):
    answer(lab, "ListSubscriptionsByTopic", lambda request: {"Subscriptions": subscriptions})
    assert failures(lab) == {(HOME, "us-east-1", code) for code in expected}


def test_sweeps_that_have_stopped_are_a_hole(lab):
    ticks(lab, 1)
    lab.clock.sleep(3 * DAY)
    assert {code for _, _, code in failures(lab)} == {"sweep_overdue"}


def test_what_only_the_function_can_see_comes_from_its_last_sweep(lab):
    lab.site(WEB).roles["idwarden-member"]["Documents"] = ()
    lab.sweep("--kind", "OidcProvider")
    assert failures(lab) == {(WEB, "global", "unreadable")}


def test_an_account_that_is_not_covered_is_refused(lab):
    result = lab.cli("doctor", "--account", "000000000000")
    assert result.status == 1 and "does not cover account 000000000000" in result.err


def test_the_table_shows_accounts_by_regions_and_the_fix(lab, monkeypatch):
    lab.apply(RECOMMENDED)
    monkeypatch.setenv("COLUMNS", "80")
    lab.client()
    ticks(lab, 1)
    lab.clock.sleep(2.5 * HOUR)
    rule(lab).update(State="DISABLED")
    lines = [line.rstrip() for line in lab.cli("doctor").out.splitlines()]
    assert lines[:12] == [
        "account       name       global  last event   last sweep",
        "111122223333  web-prod   ok      3h ago       3h ago",
        "123456789012  security   ok      none lately  3h ago",
        "444455556666  data-prod  ok      none lately  3h ago",
        "",
        "account       us-east-1  eu-central-1  eu-west-1  us-west-2",
        "111122223333  ok         ok            rules      ok",
        "123456789012  ok         ok            ok         ok",
        "444455556666  ok         ok            ok         ok",
        "",
        "fail: 111122223333 eu-west-1 rules: The rule idwarden-cognito in eu-west-1 is disabled.",
        "  fix: Run: aws events enable-rule --name idwarden-cognito --region eu-west-1",
    ]
    assert lines[-1] == "1 problem."


def test_many_regions_fit_a_terminal_and_one_cause_has_its_fix_once(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lab = Lab(extra_accounts=3)
    lab.apply(RECOMMENDED)
    resettle(lab, regions=tuple(f"ap-southeast-{number}" for number in range(1, 17)))
    lab.account.opted_in |= {(id, region) for id in lab.organizations.accounts for region in lab.settings.regions}
    lines = lab.cli("doctor").out.splitlines()
    assert max(len(line) for line in lines if line[:1].isdigit() or line.startswith("account")) <= 80
    assert sum(line.startswith("fail:") for line in lines) == 10
    assert sum(line.startswith("  fix:") for line in lines) == 2
