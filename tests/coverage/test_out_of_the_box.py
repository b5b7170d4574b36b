"""What a deployment hears with the shipped settings, before any document is applied."""

import json
import re
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from idwarden.deployment import names
from idwarden_cdk.blueprint import blueprint
from idwarden_cdk.settings import IdwardenSettings
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.conformance.drivers.identity_pool import IdentityPool
from tests.conformance.drivers.role_trust import RoleTrust, way_in
from tests.coverage.deployments import resettle, ticks
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    HOME,
    MANAGEMENT,
    OAUTH,
    RECOMMENDED,
    REGION,
    WEB,
    Configured,
    codes,
    finding,
)

ROOT = Path(__file__).parents[2]
SHIPPED = json.loads((ROOT / "cdk.json").read_text())["context"]["idwarden"]
ORGANIZATION = {
    "home_region": "us-east-1",
    "organization_id": "o-a1b2c3d4e5",
    "ous": ["r-ab12"],
    "stack_set": "management_account",
}
LISTENERS = [{"email": "platform@example.com"}, {"pagerduty_secret": "pagerduty"}]


@cache
def _synthesized(settings):
    return blueprint(IdwardenSettings.from_context(SHIPPED | json.loads(settings)))


def template(**settings):
    return _synthesized(json.dumps(settings))


def organization(**settings):
    lab = Configured(blueprint=template(**ORGANIZATION, subscribers=LISTENERS))
    lab.transport()("secretsmanager", "CreateSecret", Name="pagerduty", SecretString="0" * 32)
    resettle(lab, **settings)
    return lab


def emails(lab):
    return [each.message for each in lab.sns.published if each.topic == names.EMAIL_TOPIC]


def doctor(lab):
    result = lab.cli("doctor", "--output", "json")
    return result.status, {each["code"]: each["status"] for each in result.json if each["code"]}


def readme_steps():
    block = re.search(r"## A first alert, on AWS.*?```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return [shlex.split(line, comments=True) for line in block[1].splitlines()]


def test_the_readmes_steps_lead_to_an_email_for_each_change_that_names_its_caller(monkeypatch):
    monkeypatch.chdir(ROOT)
    steps, lab = readme_steps(), Configured(blueprint=template())
    [deploy] = [step for step in steps if step[:3] == ["npx", "aws-cdk", "deploy"]]
    given = dict([deploy[deploy.index("--parameters") + 1].split("=")])
    assert given.keys() == template()["Parameters"].keys()
    assert {each["Endpoint"] for each in lab.deployment.home.of_type("SNS::Subscription")} == {*given.values()}

    client = lab.client(HOME, "us-east-1", **OAUTH)
    provider, admin = lab.provider("oidc.example.com", ["web"], HOME), lab.permission_set("admin")
    admin.attach(ADMIN_POLICY, "deploy-sso")
    admin.assign(group := lab.principal("Group", "admins"), HOME, "deploy-sso")
    lab.settle()
    *first, trusting = [step[1:] for step in steps[steps.index(deploy) :] if step[0] == "idwarden"]
    assert [lab.cli(*step).err for step in first if lab.cli(*step).status == 1] == []
    lab.run(2 * 3600)

    member = {"GroupId": group, "MemberId": {"UserId": lab.principal("User", "guest")}}
    changes = {
        "editor": lambda by: client.save(by, CallbackURLs=["https://elsewhere.example/in"]),
        "grantor": lambda by: admin.assign(lab.principal("User", "contractor"), HOME, by, "USER"),
        "joiner": lambda by: lab.role(HOME, by)(
            "identitystore", "CreateGroupMembership", IdentityStoreId=IDENTITY_STORE_ID, **member
        ),
        "adder": lambda by: provider.add("elsewhere", by),
    }
    for role, change in changes.items():
        before = len(emails(lab))
        change(role)
        lab.run(58)
        [email] = emails(lab)[before:]
        assert f"assumed-role/{role}/" in email and f"add arn:aws:iam::{HOME}:role/{role} to" in email

    assert doctor(lab)[1]["nobody_trusted"] == "warn"
    assert lab.cli(*trusting, "--yes").status == 0
    assert "nobody_trusted" not in doctor(lab)[1]
    lab.assert_nothing_failed()


@pytest.mark.parametrize("pause", [0, 15], ids=["at once", "over the hour"])
def test_an_untrusted_pipeline_sends_ten_messages_at_most_and_trust_ends_its_incidents(pause):
    lab = organization(include_management_account=False)
    lab.sweep()
    start = lab.clock.now()
    for number in range(200):
        lab.provider(f"oidc.example.com/{number}", ["web"], (WEB, DATA)[number % 2])
        lab.run(pause)
    lab.run(start + 3600 - lab.clock.now())
    assert 0 < len(emails(lab)) <= 10 and 0 < len(lab.functions.pages) <= 10
    assert len({each["resource"] for each in lab.alerts()}) == 200

    allowed = {"kind": "Rule", "name": "issuers", "check": "oidc_issuer", "issuers": ["oidc.example.com/*"]}
    cleared = [each["clears"] for each in lab.with_documents("plan", RECOMMENDED, allowed).json if each["clears"]]
    assert [{each["role"].split("/")[1] for each in changes} for changes in cleared] == [{"deploy-platform"}] * 200
    lab.apply(RECOMMENDED, allowed)
    lab.settle()
    assert {each["incident_state"] for each in lab.statuses("OidcProvider")} <= {None, "resolved"}
    last_events = {each["dedup_key"]: each["event_action"] for each in lab.functions.pages}
    [weakened] = [each for each in lab.records("--kind", "Deployment")[:1] if each["alert"]]
    assert [key for key, action in last_events.items() if action != "resolve"] == [weakened["id"]]


def test_trusting_a_pipeline_ends_the_incidents_of_its_clients_and_keeps_an_outsiders(lab):
    lab.sweep()
    made, edited = lab.client(**OAUTH), lab.client(**OAUTH)
    edited.save("mallory", CallbackURLs=["https://elsewhere.example/in"])
    lab.settle()
    assert lab.cli("apply", ROOT / "examples" / "defaults.yaml", "--yes").status == 0
    lab.settle()
    assert [lab.status(each.resource)["outcome"] for each in (made, edited)] == ["in_sync", "drifted"]


def test_one_callers_storm_does_not_hide_another_callers_critical_change():
    lab = organization(include_management_account=False)
    for number in range(20):
        lab.provider(f"oidc.example.com/{number}", ["web"])
    admin = lab.permission_set("admin")
    lab.run(120)
    admin.attach(ADMIN_POLICY, "mallory")
    lab.run(58)
    assert "assumed-role/mallory/" in emails(lab)[-1]


def test_whoever_makes_a_role_with_a_trusted_name_is_not_believed():
    lab = organization(include_management_account=False)
    lab.apply(RECOMMENDED)
    lab.sweep()
    RoleTrust(lab).create("mallory", "deploy-x", way_in("repo:stranger/*"))
    assert "trust_taken" in codes(lab.alerts_within()[0])


def test_an_expected_issuer_excuses_no_outsider(lab):
    lab.apply(RECOMMENDED)
    for by in ("deploy-eks", "mallory"):
        lab.provider(f"oidc.eks.eu-west-1.amazonaws.com/id/{by}", None).create(["sts.amazonaws.com"], by)
    lab.settle()
    assert [each["resource"].rpartition("/")[2] for each in lab.alerts()] == ["mallory"]


@pytest.mark.parametrize(
    ("settings", "alarms"),
    [({}, ["platform@example.com"]), ({"alarm_emails": ["on-call@example.com"]}, ["on-call@example.com"])],
)
def test_alarms_go_to_the_email_subscribers_unless_others_are_named(settings, alarms):
    made = template(**ORGANIZATION, subscribers=LISTENERS, **settings)
    subscriptions = Configured(blueprint=made).deployment.home.of_type("SNS::Subscription")
    assert [each["Endpoint"] for each in subscriptions if each["TopicArn"].endswith("-alarms")] == alarms
    assert made["Parameters"] == {}


def test_an_uncovered_management_account_is_an_incident_until_it_is_left_out_on_purpose():
    lab = Configured(blueprint=template(**ORGANIZATION | {"stack_set": "delegated_admin"}), delegated=True)
    ticks(lab, 26)
    assert MANAGEMENT in finding(lab.alert(), "management_account_not_covered")["message"]
    status, checks = doctor(lab)
    assert (status, checks["management_account_not_covered"]) == (2, "fail")
    resettle(lab, include_management_account=False)
    ticks(lab, 2)
    assert (lab.alert()["incident_state"], doctor(lab)[0]) == ("resolved", 0)


def test_an_uncovered_region_is_one_incident_until_it_is_left_out_on_purpose():
    lab = organization(include_management_account=False)
    lab.client(WEB), lab.client(DATA)
    ticks(lab, 26)
    assert REGION in finding(lab.alert(), "region_not_covered")["message"]
    status, checks = doctor(lab)
    assert (status, checks["region_not_covered"]) == (2, "fail")
    resettle(lab, include_management_account=False, unguarded_regions=(REGION,))
    ticks(lab, 2)
    assert (lab.alert()["incident_state"], doctor(lab)[0]) == ("resolved", 0)


def test_a_region_that_a_service_control_policy_denies_is_a_remark():
    lab = organization(include_management_account=False)
    lab.denied_regions.add((WEB, REGION))
    ticks(lab, 26)
    status, checks = doctor(lab)
    assert (lab.alerts(), status, checks["denied_by_policy"]) == ([], 0, "info")


def test_a_grant_that_only_a_sweep_finds_alerts():
    settings = ORGANIZATION | {"stack_set": "delegated_admin"}
    lab = Configured(blueprint=template(**settings), delegated=True)
    lab.apply(RECOMMENDED)
    admin = lab.permission_set("admin")
    admin.attach(ADMIN_POLICY, "deploy-sso")
    admin.assign(lab.principal("Group", "admins"), WEB, "deploy-sso")
    ticks(lab, 2)
    lab.alerts()
    for account in (WEB, DATA):  # one that had the set, and one that gets it now
        admin.assign(lab.principal("User", f"guest-{account}"), account, "dev", "USER", account=MANAGEMENT)
    ticks(lab, 26)
    told = [each for alert in lab.alerts() for each in alert["findings"] if each["severity"] == "critical"]
    assert all(any(f"guest-{account}" in each["message"] for each in told) for account in (WEB, DATA))


def test_identity_center_in_another_region_is_an_incident(lab):
    lab.settings = replace(lab.settings, identity_center_region=REGION)  # which moves only the sandbox's instance
    ticks(lab, 2)
    assert REGION in finding(lab.alert(), "identity_center_not_covered")["message"]
    assert doctor(lab)[1]["identity_center_not_covered"] == "fail"


def test_trust_clears_a_value_that_the_pipeline_set_and_then_left_out(lab):
    pool = IdentityPool(lab)
    pool.create("deploy-platform")
    lab.sweep()
    lab.settle()
    pool.update("deploy-platform", AllowClassicFlow=True)
    lab.run(120)
    pool.update("deploy-platform", AllowUnauthenticatedIdentities=True)
    lab.settle()
    lab.apply(RECOMMENDED)
    lab.settle()
    assert lab.status(pool.resource)["outcome"] == "in_sync"
