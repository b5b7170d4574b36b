"""The rule on the home bus, in `doctor` and in the sandbox."""

import shlex

import pytest

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from tests.coverage.deployments import resettle, ticks
from tests.coverage.test_doctor import failures
from tests.lab import HOME, REGION, WEB, codes

INTAKE, ON_BUS = "idwarden-intake", {"EventBusName": names.BUS}
DISABLE = ("DisableRule", {"Name": INTAKE})
UNTARGET = ("RemoveTargets", {"Rule": INTAKE, "Ids": ["queue"]})
HOLES = [
    ([DISABLE], "intake_disabled"),
    ([UNTARGET], "intake_changed"),
    ([("PutRule", {"Name": INTAKE, "EventPattern": '{"source": ["shop"]}'})], "intake_changed"),
    ([UNTARGET, ("DeleteRule", {"Name": INTAKE})], "intake_missing"),
]


def change(lab, *calls):
    for operation, params in calls:
        lab.transport()("events", operation, **params, **ON_BUS)


def hears(lab):
    queue = lab.sqs.queues[names.EVENT_QUEUE].messages
    before = len(queue)
    lab.provider(f"issuer{before}.example.com")
    return len(queue) > before


@pytest.mark.parametrize(("calls", "code"), HOLES)
def test_a_broken_intake_rule_delivers_nothing_and_doctor_says_why(lab, calls, code):
    change(lab, *calls)
    assert not hears(lab)
    assert failures(lab) == {(HOME, "us-east-1", code)}


def test_a_target_that_is_another_queue_is_a_hole(lab):
    rule = lab.site(HOME).buses["us-east-1", names.BUS]["us-east-1", INTAKE]
    rule["Targets"] = [{"Id": "queue", "Arn": lab.settings.arn("sqs", names.SWEEP_QUEUE)}]
    assert failures(lab) == {(HOME, "us-east-1", "intake_changed")}


def test_the_fix_for_a_disabled_rule_brings_events_back(lab):
    change(lab, DISABLE)
    [fix] = [each["fix"] for each in lab.cli("doctor", "--output", "json").json if each["check"] == "intake"]
    words = shlex.split(fix.removeprefix("Run: aws events enable-rule"))
    flags = dict(zip(words[::2], words[1::2], strict=True))
    lab.transport()(
        "events", "EnableRule", flags["--region"], Name=flags["--name"], EventBusName=flags["--event-bus-name"]
    )
    assert hears(lab)
    assert failures(lab) == set()


def test_a_rule_that_cannot_be_read_is_a_failure_and_the_other_checks_go_on(lab):
    def intercept(request, proceed):
        if request.get("EventBusName"):
            raise AwsError("AccessDeniedException", "not authorized")
        return proceed()

    lab.intercept = intercept
    lab.site(WEB).rules.pop((REGION, "idwarden-cognito"))
    assert failures(lab) == {(HOME, "us-east-1", "unreadable"), (WEB, REGION, "rule_missing")}


def test_a_bus_is_named_by_its_name_or_its_arn_and_lists_only_its_own_rules(lab):
    for bus in (names.BUS, lab.settings.arn("events", f"event-bus/{names.BUS}")):
        [rule] = lab.transport()("events", "ListRules", EventBusName=bus)["Rules"]
        assert rule["Arn"] == lab.settings.arn("events", f"rule/{names.BUS}/{INTAKE}")


@pytest.mark.parametrize(
    ("account", "region", "bus"), [(HOME, "us-east-1", {}), (HOME, REGION, ON_BUS), (WEB, "us-east-1", ON_BUS)]
)
def test_the_rule_is_on_the_home_bus_only(lab, account, region, bus):
    with pytest.raises(AwsError, match="ResourceNotFoundException"):
        lab.role(account, "dev")("events", "DescribeRule", region, Name=INTAKE, **bus)


def test_a_disabled_intake_rule_alerts_at_the_next_tick_once_and_clears(lab):
    ticks(lab, 1)
    rule = {"Name": "idwarden-intake", "EventBusName": "idwarden"}
    lab.role(HOME, "dev")("events", "DisableRule", **rule)
    lab.functions.tick()
    [alert] = lab.alerts_within(60)
    assert (codes(alert), alert["severity"]) == (["intake_disabled"], "critical")
    ticks(lab, 3)
    lab.role(HOME, "dev")("events", "EnableRule", **rule)
    ticks(lab, 1)
    assert [each["incident_state"] for each in lab.alerts()] == ["resolved"]


def test_an_intake_rule_may_lag_behind_new_settings_for_three_hours(lab):
    resettle(lab, kinds=("CognitoAppClient",))
    ticks(lab, 2)
    assert ["intake_changed"] not in map(codes, lab.alerts())
    ticks(lab, 2)
    assert ["intake_changed"] in map(codes, lab.alerts())
