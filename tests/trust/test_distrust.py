import json
import re

import pytest

from idwarden.deployment import names
from idwarden.primitives.clock import DAY, iso
from tests.conformance.driver import drivers
from tests.lab import ADMIN_POLICY, DATA, HOME, OAUTH, RECOMMENDED, VIEW_ONLY, WEB, caller, cli, codes, said
from tests.trust.scenes import EVIL, LAMBDA, NEW, OPEN, accept, add_url, desired, distrust, held, role

ROLE = f"{WEB}/global/role/deploy-web"


@pytest.fixture
def stolen(lab, client):
    """When the pipeline was stolen. It had added one URL before, and the thief's has been adopted for days."""
    add_url(client, "deploy-web", NEW)
    lab.settle()
    since = lab.clock.now()
    add_url(client, "deploy-web")
    lab.run(3 * DAY)
    assert EVIL in desired(lab) and lab.alerts() == []
    return since


def test_what_was_adopted_leaves_the_desired_config_and_nothing_is_written(lab, client, stolen):
    distrust(lab, "deploy-web", stolen)
    assert (EVIL in desired(lab), NEW in desired(lab)) == (False, True)
    [alert] = lab.alerts("CognitoAppClient")
    assert (caller(alert), codes(alert)) == ("deploy-web", ["value_changed", "suspect_calls"])
    lab.run(2 * DAY)
    assert (held(lab, client.resource), lab.writes(), lab.alerts()) == (["suspect_role"], [], [])
    assert codes(lab.status(ROLE))[0] == "role_distrusted"


def test_it_shows_the_calls_and_what_would_leave_before_it_asks(lab, stolen):
    result = lab.cli("distrust", "deploy-web", "--since", iso(stolen), "--reason", "Leak")
    assert result.status == 1 and "--yes" in result.err
    assert "made 1 change since" in result.err and f"callback_urls with {EVIL}" in result.err
    lab.settle()
    assert EVIL in desired(lab)


def test_its_calls_appear_outside_the_pipeline_and_no_record_is_rewritten(lab, stolen):
    before = lab.records()
    assert lab.records("--outside-pipeline") == []
    shown = distrust(lab, "deploy-web", stolen, "--output", "json").json
    assert (
        [each["id"] for each in lab.records("--outside-pipeline")] == [each["id"] for each in shown["calls"]] != []
    )
    assert lab.records()[-len(before) :] == before


def test_it_says_where_the_audit_trail_is_too_short(lab, stolen):
    assert "reaches back only to" not in distrust(lab, "deploy-web", stolen).err
    assert "reaches back only to" in distrust(lab, "deploy-web", stolen - 30 * DAY).err


def test_a_later_call_is_held_until_the_role_is_accepted_and_stays_held_after(lab, client, stolen):
    distrust(lab, "deploy-web", stolen)
    add_url(client, "deploy-web", "https://evil.example/2")
    lab.settle()
    accept(lab, ROLE)
    assert "is trusted again" in said(lab.alert("Deployment"))
    add_url(client, "deploy-web", "https://app.example.com/later")
    lab.settle()
    assert ("evil" in desired(lab), "/later" in desired(lab), lab.writes()) == (False, True, [])


def test_a_session_that_began_in_the_period_stays_suspect(lab, client):
    began = lab.clock.now()
    distrust(lab, "deploy-web", began)
    accept(lab, ROLE)
    lab.role(WEB, "deploy-web", session_start=began + 5)(
        "cognito-idp",
        "UpdateUserPoolClient",
        client.region,
        UserPoolId=client.pool,
        ClientId=client.id,
        **OAUTH | {"CallbackURLs": [EVIL]},
    )
    lab.settle()
    assert (EVIL in desired(lab), held(lab, client.resource)) == (False, ["suspect_role"])


@pytest.mark.parametrize("closed", [False, True])
def test_a_mistake_is_taken_back_with_its_changes(lab, client, stolen, closed):
    distrust(lab, "deploy-web", stolen, *["--until", "1d"] * closed)
    assert EVIL in accept(lab, ROLE, "--with-changes").err
    assert EVIL in desired(lab) and lab.status(client.resource)["outcome"] == "in_sync"
    assert (lab.records("--outside-pipeline"), lab.cli("patch").out) == ([], "")


@pytest.mark.parametrize("flags", [("--session", "another"), ("--account", DATA), ("--until", "4d")])
def test_other_sessions_accounts_and_times_are_left_alone(lab, stolen, flags):
    lab.client(account=DATA)
    lab.settle()
    distrust(lab, "deploy-web", stolen - 2 * DAY, *flags)
    assert EVIL in desired(lab)


def test_a_retired_pipeline_keeps_what_it_deployed_until_it_is_distrusted(lab, stolen):
    lab.apply(RECOMMENDED | {"trusted_deployers": ["arn:aws:iam::*:role/deploy-next"]})
    lab.settle()
    assert EVIL in desired(lab) and lab.alerts() == []
    distrust(lab, f"arn:aws:iam::{WEB}:role/deploy-web", stolen)
    assert EVIL not in desired(lab)


def test_a_value_goes_back_to_the_last_that_was_desired_and_not_to_an_outsiders(lab, client):
    lab.cli("pause")
    client.save("deploy-web", AccessTokenValidity=2)
    lab.settle()
    client.save("dev", AccessTokenValidity=9)
    lab.run(2 * DAY)
    since = lab.clock.now()
    for hours in (20, 24):
        client.save("deploy-web", AccessTokenValidity=hours)
        lab.settle()
    distrust(lab, "deploy-web", since)
    assert "access_token_validity: 2h" in desired(lab)


def test_what_a_person_or_another_pipeline_decided_since_stays(lab, client):
    since = lab.clock.now()
    client.save("deploy-web", AccessTokenValidity=20, IdTokenValidity=20)
    lab.settle()
    client.save("deploy-other", AccessTokenValidity=3)
    lab.settle()
    lab.apply(client.document(id_token_validity="20h", access_token_validity="3h"))
    distrust(lab, "deploy-web", since)
    assert lab.status(client.resource)["outcome"] == "in_sync"


def test_a_resource_that_it_made_loses_its_baseline_and_one_that_it_deleted_is_missed(lab, client):
    client.manage(callback_urls=OAUTH["CallbackURLs"])
    since, made = lab.clock.now(), lab.client(pool=client.pool, by="deploy-x")
    client.call("DeleteUserPoolClient", "deploy-x")
    lab.settle()
    distrust(lab, "deploy-x", since)
    lab.run(DAY)
    assert made.id not in desired(lab)
    assert [codes(lab.status(each.resource))[0] for each in (made, client)] == ["outsider_created", "deleted"]


def test_a_call_that_left_no_value_is_told_too(lab):
    client, since = lab.client(GenerateSecret=True), lab.clock.now()
    client.call("AddUserPoolClientSecret", "deploy-x")
    lab.settle()
    distrust(lab, "deploy-x", since)
    assert "AddUserPoolClientSecret" in said(lab.alert("CognitoAppClient"))


def test_enforce_no_longer_writes_its_value_back(lab):
    ops = lab.permission_set()
    lab.settle()
    since = lab.clock.now()
    ops.call("UpdatePermissionSet", "deploy-ops", SessionDuration="PT12H")
    ops.attach(ADMIN_POLICY, "deploy-ops")
    lab.settle()
    distrust(lab, "deploy-ops", since)
    ops.call("UpdatePermissionSet", "engineer", SessionDuration="PT1H")
    ops.detach(ADMIN_POLICY, "engineer")
    lab.settle()
    assert (lab.writes(), lab.status(ops.resource)["outcome"]) == ([], "in_sync")


def test_a_value_leaves_even_while_its_resource_cannot_be_read(lab, stolen):
    lab.fail("DescribeUserPoolClient", "AccessDeniedException")
    distrust(lab, "deploy-web", stolen)
    assert EVIL not in desired(lab)


def test_a_distrusted_responders_value_is_no_longer_protected(lab, client):
    since = lab.clock.now()
    add_url(client, "break-glass")
    lab.settle()
    assert EVIL in lab.cli("patch").out
    distrust(lab, "break-glass", since)
    assert (lab.cli("patch").out, held(lab, client.resource)) == ("", ["suspect_role"])


@pytest.mark.parametrize("driver", drivers().values(), ids=drivers())
def test_every_kind_disowns_a_change(lab, driver):
    made = driver(lab)
    made.create("deploy-platform")
    lab.sweep()
    lab.settle()
    before, since = desired(lab), lab.clock.now()
    made.edit("deploy-thief")
    lab.settle()
    lab.alerts()
    distrust(lab, "deploy-thief", since)
    assert [caller(each) for each in lab.alerts() if each["resource"] == made.resource] == ["deploy-thief"]
    assert desired(lab) == before


def test_people_get_one_message_however_many_resources_it_touched(lab):
    clients = [lab.client(**OAUTH) for _ in range(8)]
    lab.settle()
    since = lab.clock.now()
    for client in clients:
        add_url(client, "deploy-x")
    lab.settle()
    sent = len(lab.sns.published)
    distrust(lab, "deploy-x", since)
    lab.settle()
    [email] = [each for each in lab.sns.published[sent:] if each.topic == names.EMAIL_TOPIC]
    assert "8 x suspect_calls" in email.message and len(lab.alerts()) == 9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("nobody", "--since", "1d"), "knows no role"),
        ((f"arn:aws:iam::{HOME}:user/admin", "--since", "1d"), "is not a role"),
        (("deploy-web", "--since", "2099-01-01"), "in the past"),
        (("deploy-web", "--since", "1d", "--until", "2d"), "before --until"),
        (("deploy-web", "--since", "1d", "--session", "a b"), "a session's name"),
    ],
)
def test_bad_arguments_change_nothing(lab, client, arguments, cause):
    before = json.dumps(lab.records())
    result = lab.cli("distrust", *arguments, "--reason", "Leak", "--yes")
    assert (result.status, cause in result.err, json.dumps(lab.records())) == (1, True, before)


def lifetime(lab):
    return re.search(r"access_token_validity: (\w+)", desired(lab))[1]


@pytest.mark.parametrize(("first", "second"), [("deploy-web", "deploy-web"), ("deploy-a", "deploy-b")])
@pytest.mark.parametrize("latest_first", [True, False])
def test_no_suspect_value_takes_the_place_of_another(lab, client, first, second, latest_first):
    trusted, thefts = lifetime(lab), []
    for name, hours in ((first, 5), (second, 10)):
        thefts.append((name, lab.clock.now()))
        client.save(name, AccessTokenValidity=hours)
        lab.run(2 * DAY)
    for name, since in thefts[::-1] if latest_first else thefts:
        distrust(lab, name, since)
    assert lifetime(lab) == trusted


def test_what_a_thief_took_back_from_a_responder_is_not_desired(lab):
    ops = lab.permission_set()
    ops.attach(ADMIN_POLICY, "deploy-sso")
    lab.settle()
    ops.detach(ADMIN_POLICY, "break-glass")
    lab.settle()
    since = lab.clock.now()
    ops.attach(ADMIN_POLICY, "deploy-x")
    lab.settle()
    distrust(lab, "deploy-x", since)
    assert (held(lab, ops.resource), ADMIN_POLICY in desired(lab)) == (["suspect_role"], False)


@pytest.mark.parametrize("declared", [True, False])
def test_a_set_that_a_thief_made_anew_is_neither_desired_nor_written(lab, declared):
    ops = lab.permission_set(SessionDuration="PT2H")
    ops.attach(VIEW_ONLY, "deploy-sso")
    lab.settle()
    if declared:
        ops.manage(session_duration="2h", managed_policies=[VIEW_ONLY])
    since = lab.clock.now()
    ops.call("DeletePermissionSet", "deploy-x")
    lab.run(60)
    lab.permission_set(by="deploy-x", SessionDuration="PT12H")
    lab.run(DAY)
    distrust(lab, "deploy-x", since)
    lab.run(DAY)
    assert (lab.writes(), "12h" in desired(lab), VIEW_ONLY in desired(lab)) == ([], False, declared)
    assert lab.status(ops.resource)["incident_state"] == "open"
    assert cli("validate", "-", stdin=desired(lab)).status == 0


def test_accepting_a_role_does_not_accept_the_way_that_its_thief_added_to_it(lab):
    pipeline = role(lab, "deploy-platform", "deploy-web")
    lab.settle()
    since = lab.clock.now()
    pipeline.update("deploy-web", LAMBDA, OPEN)
    lab.run(DAY)
    distrust(lab, "deploy-web", since)
    accept(lab, ROLE)
    lab.settle()
    assert (DATA in desired(lab), held(lab, ROLE)) == (False, ["suspect_role"])


def test_it_warns_that_a_role_which_the_thief_made_becomes_suspect_too(lab):
    since = lab.clock.now()
    role(lab, "deploy-web", "deploy-new")
    lab.settle()
    assert f"{WEB}/global/role/deploy-new. Any of those" in distrust(lab, "deploy-web", since).err


def test_a_suspect_role_can_neither_claim_nor_release_an_audience(lab):
    provider = lab.provider().manage()
    provider.claim("web", "good")
    lab.settle()
    since = lab.clock.now()
    provider.claim("web", "good", "evil")
    lab.settle()
    distrust(lab, "deploy-web", since)
    assert "claim_refused" in codes(lab.alert("OidcProvider"))
    if "evil" in provider.audiences:
        provider.remove("evil", "engineer")
    provider.claim("web", "good", "worse")
    lab.settle()
    assert provider.audiences == {"good"}
    provider.release("web")
    lab.settle()
    assert (provider.audiences, "claim_refused" in codes(lab.status(provider.resource))) == ({"good"}, True)
