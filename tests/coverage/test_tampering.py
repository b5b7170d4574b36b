import json
from copy import deepcopy

import pytest

from idwarden.coverage.forwarding import DESCRIPTION, forwarding_rules
from idwarden.kinds import KINDS
from tests.coverage.deployments import resettle, ticks
from tests.lab import ADMIN_POLICY, HOME, POLICY, REGION, WEB, caller, codes

RULES = [rule.name for rule in forwarding_rules(KINDS.values())]
OTHER_PATTERN = '{"source": ["shop"]}'


def cloudformation(lab):
    return lab.role(WEB, "stacksets-exec-1", invoked_by="cloudformation.amazonaws.com")


def rewrite_rule(lab, by):
    rule = lab.site(WEB).rules[REGION, "idwarden-cognito"]
    pattern, description = json.dumps(rule["EventPattern"]), rule["Description"]
    by("events", "PutRule", REGION, Name="idwarden-cognito", EventPattern=pattern, Description=description)


def remove_rule(by, region=REGION):
    by("events", "RemoveTargets", region, Rule="idwarden-cognito", Ids=["home"])
    by("events", "DeleteRule", region, Name="idwarden-cognito")


@pytest.mark.parametrize("account", [WEB, HOME])
@pytest.mark.parametrize("rule", RULES)
def test_disabling_any_rule_is_a_critical_alert_that_names_who(lab, account, rule):
    lab.role(account, "dev")("events", "DisableRule", Name=rule)
    lab.run(5)
    alert = lab.alert()
    assert (alert["severity"], alert["account"], codes(alert)) == ("critical", account, ["guardrail_tampered"])
    assert "/dev/" in alert["actor"]["arn"] and rule in alert["findings"][0]["message"]


def test_removing_a_rule_is_one_alert_with_a_record_for_each_call(lab):
    remove_rule(lab.role(WEB, "dev"))
    lab.run(5)
    assert codes(lab.alert()) == ["guardrail_tampered"]
    assert sorted(each["trigger"]["event_name"] for each in lab.records()) == ["DeleteRule", "RemoveTargets"]


@pytest.mark.parametrize("role", ["idwarden-member", "idwarden-reader", f"idwarden-forwarder-{REGION}"])
@pytest.mark.parametrize(
    ("operation", "params"),
    [
        ("DeleteRole", {}),
        ("DeleteRolePolicy", {"PolicyName": "idwarden"}),
        ("PutRolePolicy", {"PolicyName": "idwarden", "PolicyDocument": json.dumps(POLICY)}),
        ("UpdateAssumeRolePolicy", {"PolicyDocument": json.dumps(POLICY)}),
    ],
)
def test_changing_a_role_is_an_alert(lab, role, operation, params):
    lab.role(WEB, "dev")("iam", operation, RoleName=role, **params)
    lab.run(5)
    assert f"{operation} was called on {role}" in lab.alert()["findings"][0]["message"]


def test_other_peoples_rules_are_not_watched(lab):
    lab.role(WEB, "dev")("events", "PutRule", Name="orders", EventPattern='{"source": ["shop"]}')
    lab.run(5)
    assert lab.records() == []


def test_the_next_tick_keeps_the_incident_open_or_ends_it_by_what_it_finds(lab):
    ticks(lab, 1)
    developer = lab.role(WEB, "dev")
    developer("events", "DisableRule", REGION, Name="idwarden-cognito")
    lab.run(5)
    ticks(lab, 1)
    assert [codes(each) for each in lab.alerts()] == [["guardrail_tampered"], ["rule_disabled"]]
    developer("events", "EnableRule", REGION, Name="idwarden-cognito")
    ticks(lab, 6)
    assert lab.alert()["incident_state"] == "resolved"


def test_an_upgrade_is_quiet_and_has_one_record_that_names_its_caller(lab):
    ticks(lab, 1)
    for _ in range(3):
        rewrite_rule(lab, cloudformation(lab))
    assert lab.alerts_within(2 * 3600) == []
    [record] = [each for each in lab.records("--account", WEB) if each["actor"]]
    assert (caller(record), codes(record)) == ("stacksets-exec-1", ["changed_by_cloudformation"])


def test_an_upgrade_is_not_blamed_for_an_earlier_hole(lab):
    lab.site(WEB).rules[REGION, "idwarden-watch-rules-a"]["State"] = "DISABLED"
    ticks(lab, 1)
    assert codes(lab.alert()) == ["rule_disabled"]
    rewrite_rule(lab, cloudformation(lab))
    assert lab.alerts_within(900) == []


def test_an_upgrade_is_not_blamed_for_a_trail_that_stops_meanwhile(lab):
    ticks(lab, 1)
    rewrite_rule(lab, cloudformation(lab))
    lab.cloudtrail.stopped.add(WEB)
    assert [codes(each) for each in lab.alerts_within(900)] == [["no_trail"]]


def test_a_tick_in_the_middle_of_an_upgrade_accuses_nobody(lab):
    ticks(lab, 1)
    other = lab.site(WEB).rules[REGION, "idwarden-watch-rules-a"]
    current, other["Description"] = other["Description"], "idwarden member template earlier"
    rewrite_rule(lab, cloudformation(lab))
    lab.run(30)
    lab.functions.tick()
    lab.run(60)
    other["Description"] = current
    lab.run(900)
    assert "guardrail_tampered" not in {code for each in lab.alerts() for code in codes(each)}


REWRITES = {
    "pattern": lambda stack: stack(
        "events", "PutRule", REGION, Name="idwarden-cognito", EventPattern=OTHER_PATTERN
    ),
    "description": lambda stack: stack(
        "events",
        "PutRule",
        REGION,
        Name="idwarden-cognito",
        EventPattern=OTHER_PATTERN,
        Description=f"{DESCRIPTION} 1",
    ),
    "target": lambda stack: stack("events", "RemoveTargets", REGION, Rule="idwarden-cognito", Ids=["home"]),
    "policy": lambda stack: stack(
        "iam",
        "PutRolePolicy",
        RoleName=f"idwarden-forwarder-{REGION}",
        PolicyName="idwarden",
        PolicyDocument=json.dumps(POLICY),
    ),
    "trust": lambda stack: stack(
        "iam", "UpdateAssumeRolePolicy", RoleName="idwarden-member", PolicyDocument=json.dumps(POLICY)
    ),
    "blinding": lambda stack: stack(
        "iam", "PutRolePolicy", RoleName="idwarden-member", PolicyName="idwarden", PolicyDocument=json.dumps(POLICY)
    ),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_through_cloudformation_alerts_within_six_minutes_and_names_who(lab, rewrite):
    ticks(lab, 1)
    REWRITES[rewrite](lab.role(WEB, "dev", invoked_by="cloudformation.amazonaws.com"))
    lab.run(360)
    tampered = [
        each for each in lab.records("--account", WEB) if each["alert"] and "guardrail_tampered" in codes(each)
    ]
    assert {(caller(each), each["severity"]) for each in tampered} == {("dev", "critical")}
    ticks(lab, 2)
    assert "guardrail_tampered" in codes(lab.status(f"{WEB}/global/coverage"))


@pytest.mark.parametrize(
    ("service", "operation", "params"),
    [
        ("events", "DisableRule", {"Name": "idwarden-cognito"}),
        ("events", "PutRule", {"Name": "idwarden-cognito", "EventPattern": OTHER_PATTERN, "State": "DISABLED"}),
        ("iam", "AttachRolePolicy", {"RoleName": "idwarden-member", "PolicyArn": ADMIN_POLICY}),
        (
            "iam",
            "PutRolePolicy",
            {"RoleName": "idwarden-member", "PolicyName": "more", "PolicyDocument": json.dumps(POLICY)},
        ),
    ],
)
def test_what_no_upgrade_does_alerts_at_once(lab, service, operation, params):
    cloudformation(lab)(service, operation, **params)
    lab.run(5)
    assert codes(lab.alert("Coverage")) == ["guardrail_tampered"]


def test_a_user_agent_does_not_make_a_call_an_upgrade(lab):
    rewrite_rule(lab, lab.role(WEB, "dev", agent="cloudformation.amazonaws.com"))
    lab.run(5)
    assert codes(lab.alert()) == ["guardrail_tampered"]


@pytest.mark.parametrize("settings", [{"kinds": ("OidcProvider",)}, {"regions": ()}])
def test_an_upgrade_that_drops_a_kind_or_a_region_is_quiet(lab, settings):
    resettle(lab, **settings)
    remove_rule(cloudformation(lab))
    lab.run(5)
    assert lab.records() == []


def test_a_member_stack_that_stays_deleted_alerts_after_the_grace_period(lab):
    remove_rule(cloudformation(lab))
    assert lab.alerts_within(29 * 60) == []
    assert "member_stack_removed" in codes(lab.records("--account", WEB)[0])
    [alert] = lab.alerts_within(3 * 60)
    assert "rule_missing" in codes(alert) and alert["severity"] in ("high", "critical")


def test_a_member_stack_that_is_deleted_and_made_anew_pages_nobody(lab):
    rule = deepcopy(lab.site(WEB).rules[REGION, "idwarden-cognito"])
    remove_rule(cloudformation(lab))
    lab.run(600)
    lab.site(WEB).rules[REGION, "idwarden-cognito"] = rule
    ticks(lab, 2)
    assert lab.alerts() == []


def test_a_stack_that_is_updated_from_the_console_is_cloudformations(lab):
    rewrite_rule(lab, lab.role(WEB, "admin", console=True, invoked_by="cloudformation.amazonaws.com"))
    assert lab.alerts_within() == []
    rewrite_rule(lab, lab.console(WEB, "admin"))
    assert codes(lab.alerts_within()[0]) == ["changed_by_cloudformation", "guardrail_tampered"]
