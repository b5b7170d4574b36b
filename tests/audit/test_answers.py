"""What the person on call and the auditor read."""

import json
import re
from itertools import islice

import pytest

from idwarden.deployment import names
from idwarden.deployment.settings import Route
from idwarden.model import Actor, Cause, FieldChange, Outcome, Record, Trigger
from idwarden.model.records import new_id
from idwarden.primitives.clock import iso
from idwarden.store.audit import Query
from tests.audit.people import People, role_in
from tests.lab import ADMIN_POLICY, DATA, DAY_LONG, HOME, OAUTH, RECOMMENDED, WEB, caller, codes, finding


@pytest.fixture
def guarded(lab):
    lab.apply(RECOMMENDED)
    lab.sweep()
    return lab


def email(lab):
    return [each for each in lab.sns.published if each.topic == names.ALERT_TOPIC][-1].email


def assigned(lab, name="admin", by="deploy-sso"):
    people, made = People(lab), lab.permission_set(name)
    made.assign(people.ids["user-a"], WEB, by, "USER")
    lab.settle()
    return people, made


def test_each_of_an_outsiders_calls_that_changed_something_is_listed_once(guarded):
    lab = guarded
    (people, admin), client, provider = assigned(lab), lab.client(**OAUTH), lab.provider(audiences=["web"])
    lab.settle()
    calls = [
        lambda: admin.attach(ADMIN_POLICY),
        admin.provision,
        lambda: admin.assign(people.ids["user-b"], DATA, type="USER"),
        lambda: admin.unassign(people.ids["user-b"], DATA, type="USER"),
        lambda: client.save(**DAY_LONG),
        lambda: client.save("break-glass", ClientName="other"),
        lambda: provider.add("stray"),
        lambda: provider.remove("stray"),
        lambda: client.call("DeleteUserPoolClient"),
    ]
    client.save()
    admin.provision()
    for call in calls:
        lab.run(100)
        call()
    provider.add("pipeline", "deploy-platform")
    lab.settle()
    listed = lab.records("--outside-pipeline")
    assert len(listed) == len({each["trigger"]["event_id"] for each in listed}) == len(calls)
    assert [each["trigger"]["event_name"] for each in listed if not each["changes"]] == ["ProvisionPermissionSet"]
    lab.apply(RECOMMENDED | {"trusted_deployers": ["arn:aws:iam::*:role/dev"]})
    assert lab.records("--outside-pipeline") == listed


def test_a_record_without_a_standing_is_judged_by_todays_config_and_says_so(guarded):
    now, grant = guarded.clock.now(), FieldChange("assignments", None, f"{WEB}/USER/1")
    for role in ("dev", "deploy-sso"):
        actor, trigger = Actor(f"arn:aws:sts::{HOME}:assumed-role/{role}/s"), Trigger(Cause.EVENT, "Create", role)
        old = Record(
            new_id(now),
            iso(now),
            "PermissionSet",
            f"{HOME}/us-east-1/sso/a",
            HOME,
            "us-east-1",
            Outcome.DRIFTED,
            trigger,
            actor=actor,
            changes=(grant,),
        )
        guarded.connection().runtime.audit.add(old)
    [record] = guarded.records("--outside-pipeline", "--account", WEB)
    assert (caller(record), record["details"], record["affected_accounts"]) == (
        "dev",
        {"standing_today": "outsider"},
        [WEB],
    )
    assert "judged by today's config" in guarded.cli("audit", "--outside-pipeline").out


def test_a_grant_belongs_to_the_account_that_it_opens_from_start_to_end(guarded):
    people, admin = assigned(guarded)
    admin.assign(people.ids["user-b"], DATA, type="USER")
    [alert] = guarded.alerts_within()
    assert (alert["affected_accounts"], alert["names"][people.ids["user-b"]]) == ([DATA], "user-b")
    assert "permission set admin in data-prod" in email(guarded)
    [record] = islice(guarded.connection().runtime.audit.search(Query(admin.resource)), 1)
    assert [Route("team", "email", accounts=(each,)).wants(record) for each in (DATA, HOME, WEB)] == [
        True,
        True,
        False,
    ]
    assert any(each.attributes.get("affected_accounts") == f'["{DATA}"]' for each in guarded.sns.published)
    assert alert["id"] in [each["id"] for each in guarded.records("--account", DATA)]
    assert alert["id"] not in [each["id"] for each in guarded.records("--account", WEB)]
    assert f"{DATA}/USER/user-b" in guarded.cli("audit", "--account", DATA).out
    assert admin.resource in guarded.cli("status", "--open", "--account", DATA).out
    guarded.cli("accept", "admin", "--yes")
    [end] = guarded.alerts_within()
    assert (end["incident_state"], end["affected_accounts"]) == ("resolved", [DATA])


def test_a_policy_affects_every_account_of_its_set_and_keeps_its_author_when_a_pipeline_provisions(guarded):
    _, admin = assigned(guarded)
    admin.attach(ADMIN_POLICY)
    [alert] = guarded.alerts_within(20)
    guarded.settle()
    admin.provision("deploy-sso")
    guarded.settle()
    newest = guarded.records("--resource", admin.resource)[0]
    drift = finding(newest, "value_changed")
    assert (alert["affected_accounts"], caller(newest)) == ([WEB], "deploy-sso")
    assert (role_in(drift["actor"]["arn"]), drift["new"], finding(alert, "value_changed")["new"]) == (
        "dev",
        False,
        True,
    )
    assert [each["purpose"] for each in drift["commands"]] == ["keep", "undo"]
    shown = guarded.cli("status", "--open").out
    assert "/dev/" in shown and "/deploy-sso/" not in shown


def test_an_alert_leads_with_what_is_new_and_a_record_shows_its_own_change(guarded):
    client = guarded.client(**OAUTH)
    guarded.settle()
    client.save(CallbackURLs=["https://evil.example/"])
    guarded.settle()
    client.save("intern", ClientName="renamed")
    guarded.settle()
    bullets = [line for line in email(guarded).splitlines() if line.startswith("* ")]
    assert (
        "renamed" in bullets[0] and bullets[1].startswith("* Still open: ") and "By: arn:aws:sts" in email(guarded)
    )
    assert "changed: client_name: web -> renamed" in guarded.cli("audit", "--actor", "intern").out
    assert all(each["fix"] and each["actor"] for each in guarded.alerts()[-1]["findings"])


def test_a_restore_says_what_idwarden_wrote_and_a_desired_change_says_that_it_is_one(lab):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    client.save(AccessTokenValidity=2)
    [alert] = lab.alerts_within()
    assert alert["written"] == [{"field": "access_token_validity", "before": "2h", "after": "24h"}]
    assert "It wrote access_token_validity = 24h" in email(lab)
    lab.apply(client.document("alert", access_token_validity="12h"))
    shown = lab.cli("audit").out
    assert "idwarden wrote: access_token_validity: 2h -> 24h" in shown
    assert "desired config: access_token_validity: 24h -> 12h" in shown
    assert lab.records("--outcome", "config_changed")[0]["changes_of"] == "desired"


def test_a_broken_rule_names_its_deployer_has_one_outcome_and_its_waiver_says_so(guarded):
    guarded.apply({"kind": "Rule", "name": "short", "check": "token_lifetime", "access_token": "2h"})
    client = guarded.client()
    guarded.settle()
    client.save("deploy-web", **DAY_LONG)
    guarded.settle()
    guarded.sweep()
    assert email(guarded).startswith("Rule broken: ") and "->" not in email(guarded)
    assert role_in(finding(guarded.status(client.resource), "token_lifetime")["actor"]["arn"]) == "deploy-web"
    assert guarded.cli("status").out.split()[0] == guarded.alerts()[-1]["outcome"] == "drifted"
    guarded.apply({"kind": "Waiver", "name": "legacy", "codes": ["token_lifetime"], "reason": "agreed"})
    guarded.settle()
    assert email(guarded).startswith("Waived: ") and "The waiver legacy ended the incident" in email(guarded)


def test_a_claim_and_its_release_are_recorded_without_an_alert(guarded):
    provider = guarded.provider(audiences=["platform"]).manage(audiences=["platform"])
    provider.claim("data", "data")
    guarded.settle()
    assert provider.audiences == {"platform", "data"}
    provider.release("data")
    guarded.settle()
    assert (provider.audiences, guarded.alerts()) == ({"platform"}, [])
    assert len(guarded.records("--outcome", "restored")) == 2 and guarded.records("--outside-pipeline") == []


@pytest.mark.parametrize(
    ("by", "url", "quiet"),
    [("deploy-platform", "a.example", True), ("deploy-platform", "b.example", False), ("dev", "a.example", False)],
)
def test_only_a_deployers_provider_with_an_allowed_issuer_is_quiet(guarded, by, url, quiet):
    guarded.apply({"kind": "Rule", "name": "issuers", "check": "oidc_issuer", "issuers": ["a.example"]})
    guarded.provider(url, None).create(["web"], by)
    guarded.settle()
    assert ["undeclared_provider" in codes(each) for each in guarded.alerts()] == ([] if quiet else [True])


def test_no_issuer_is_allowed_until_a_rule_says_so(guarded):
    guarded.provider("a.example", ["web"])
    guarded.settle()
    assert codes(guarded.alert()) == ["undeclared_provider"]


def test_an_early_claim_on_a_baselined_provider_waits(guarded):
    provider = guarded.provider(audiences=["platform"])
    guarded.settle()
    guarded.alerts()
    provider.claim("data", "data")
    guarded.settle()
    assert "claim_waiting" in codes(guarded.status(provider.resource)) and guarded.alerts() == []


def test_status_filters_hold_together(lab):
    clients = [
        lab.client(**DAY_LONG).manage("alert", {"owner": owner}, access_token_validity="24h", client_name="web")
        for owner in "abb"
    ]
    clients[0].save(AccessTokenValidity=2)
    clients[1].save(ClientName="other")
    lab.settle()

    def listed(*flags):
        found = {each["resource"] for each in lab.cli("status", "--output", "json", *flags).json}
        return [index for index, client in enumerate(clients) if client.resource in found]

    assert (listed("--open"), listed("--owner", "b"), listed("--min-severity", "HIGH")) == ([0, 1], [1, 2], [0])
    assert lab.cli("status", "--owner", "b", "--min-severity", "high").status == 0
    assert "Did you mean" in lab.cli("status", "--min-severity", "hihg").err


def test_plan_tells_empty_from_unmanaged_and_shows_only_what_changes(lab, tmp_path):
    urls = [f"https://app.example.com/{number:040}" for number in range(12)]
    client = lab.client(**OAUTH).manage("alert", logout_urls=[], callback_urls=urls, access_token_validity="1h")
    document = client.document(
        "alert", callback_urls=[*urls, "https://z.example/"], access_token_validity="60m", default_redirect_uri=None
    )
    rows = re.findall(r"^    (\w+: .*)", lab.cli("plan", "-", stdin=json.dumps(document)).out, re.MULTILINE)
    assert sorted(row for row in rows if not row.startswith(("high", "medium"))) == [
        "callback_urls: adds https://z.example/",
        "default_redirect_uri: (unmanaged) -> (empty)",
        "logout_urls: (empty) -> (unmanaged)",
    ]


def test_suggested_commands_have_the_shortest_id_that_names_one_resource(guarded):
    first = guarded.provider("a.example/id", ["web"])
    guarded.settle()
    first.add("stray")
    guarded.settle()
    assert "idwarden show a.example/id\n" in f"{email(guarded)}\n"
    guarded.provider("a.example/id", ["web"], DATA)
    guarded.settle()
    first.add("other", "intern")
    guarded.settle()
    assert f"idwarden show {first.resource}" in email(guarded)
    people, admin = assigned(guarded)
    admin.assign(people.ids["user-b"], WEB, type="USER")
    guarded.settle()
    assert "idwarden accept admin\n" in email(guarded) and "idwarden accept admin\n" in guarded.cli("status").out
    assert guarded.cli("accept", "admin", "--yes").status == 0


def test_help_groups_every_command_by_task(lab):
    shown = lab.cli("--help").out
    assert re.search(r"See what is going on:\n(  .*\n)*  access ", shown) and "Commands:" not in shown
    assert "test" in lab.cli("alerts", "--help").out and re.search(r"^  alerts ", shown, re.MULTILINE)
