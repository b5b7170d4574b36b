"""G12: an outsider's change is heard."""

import shlex

import pytest

from idwarden.primitives.clock import HOUR
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    DAY_LONG,
    DEPLOYERS,
    EVERYTHING,
    GRANTORS,
    HOME,
    OAUTH,
    POLICY,
    RECOMMENDED,
    VIEW_ONLY,
    WEB,
    Configured,
    caller,
    codes,
    finding,
    outcomes,
)
from tests.undo.scenes import writes_by

RECORDING = RECOMMENDED | {"new_resources": "record"}
EVIL = "https://evil.example/cb"
OPERATORS = [{"group": "operators", "accounts": [WEB]}]


def guard(lab, defaults=RECOMMENDED, **settings):
    lab.apply(defaults | settings)
    lab.settle()
    assert lab.alerts() == []


def test_an_administrator_grant_is_critical_at_once_and_its_command_undoes_it(lab, in_use, guest):
    in_use.attach(ADMIN_POLICY, "deploy-sso")
    in_use.provision("deploy-sso")
    guard(lab)
    in_use.assign(guest, DATA, type="USER")
    lab.run()
    alert = lab.alert()
    found = finding(alert, "outsider_changed")
    assert (alert["severity"], caller(alert), alert["actor"]["standing"]) == ("critical", "dev", "outsider")
    assert "User guest" in found["message"] and f"data-prod ({DATA})" in found["message"]

    lab.run(200)
    [line] = [each["command"] for each in found["commands"] if each["purpose"] == "undo"]
    assert lab.cli(*shlex.split(line)[1:], "--yes").status == 0
    lab.settle()
    ended = lab.alert()
    assert (ended["incident_id"], ended["incident_state"], lab.writes()) == (alert["incident_id"], "resolved", [])
    assert [each["userIdentity"]["arn"].split("/")[1] for each in writes_by(lab, "break-glass")] == ["break-glass"]


# Each is given the lab and a permission set, a client and a provider, with the seconds that its alert may take.
CHANGES = {
    "attach": (5, lambda lab, found, client, provider: found.attach(ADMIN_POLICY)),
    "attach own": (5, lambda lab, found, client, provider: found.attach("extra")),
    "detach": (60, lambda lab, found, client, provider: found.detach(VIEW_ONLY)),
    "inline": (5, lambda lab, found, client, provider: found.put_inline(POLICY)),
    "session": (5, lambda lab, found, client, provider: found.call("UpdatePermissionSet", SessionDuration="PT9H")),
    "describe": (60, lambda lab, found, client, provider: found.call("UpdatePermissionSet", Description="x")),
    "assign": (5, lambda lab, found, client, provider: found.assign(lab.principal("Group", "x"), DATA)),
    "unassign": (60, lambda lab, found, client, provider: found.unassign(*found.assigned(WEB), WEB)),
    "new set": (60, lambda lab, found, client, provider: lab.permission_set("new", "dev")),
    "callback": (5, lambda lab, found, client, provider: client.save(CallbackURLs=[EVIL])),
    "rename": (60, lambda lab, found, client, provider: client.save(ClientName="other")),
    "secret": (5, lambda lab, found, client, provider: client.call("AddUserPoolClientSecret")),
    "new client": (5, lambda lab, found, client, provider: lab.client(by="dev")),
    "delete client": (60, lambda lab, found, client, provider: client.call("DeleteUserPoolClient")),
    "audience": (5, lambda lab, found, client, provider: provider.add("stray")),
    "no audience": (60, lambda lab, found, client, provider: provider.remove("base")),
    "thumbprint": (
        5,
        lambda lab, found, client, provider: provider.call(
            "UpdateOpenIDConnectProviderThumbprint", ThumbprintList=["a" * 40]
        ),
    ),
    "new provider": (5, lambda lab, found, client, provider: lab.provider("evil.example", None).create(by="dev")),
    "delete provider": (60, lambda lab, found, client, provider: provider.call("DeleteOpenIDConnectProvider")),
}


@pytest.fixture
def estate(lab, in_use):
    lab.lose_events()  # so that it predates the deployment
    provider = lab.provider(audiences=["base"])
    lab.heal()
    lab.create_policy(WEB, "extra")
    return in_use, lab.client(**OAUTH, GenerateSecret=True), provider


@pytest.mark.parametrize("defaults", [RECOMMENDED, RECORDING], ids=["baselined", "unmanaged"])
@pytest.mark.parametrize("change", CHANGES)
def test_every_change_alerts_in_time_and_names_the_outsider(lab, estate, defaults, change):
    guard(lab, defaults)
    seconds, make = CHANGES[change]
    make(lab, *estate)
    lab.run(seconds - 2)  # the call itself has taken up to two
    assert caller(lab.alert()) == "dev"
    lab.settle()
    lab.sweep()
    assert (lab.writes(), lab.alerts()) == ([], [])


@pytest.mark.parametrize(
    "quiet", [{"mode": "audit"}, {"new_resources": "ignore"}, {"outsider_changes": "record"}], ids=str
)
def test_three_settings_keep_it_quiet(lab, estate, guest, quiet):
    guard(lab, RECORDING, **quiet)
    for name in ("attach", "assign", "callback", "secret", "new client", "delete client"):
        CHANGES[name][1](lab, *estate)
        lab.run(60)
    estate[0].provision()
    lab.settle()
    # Only a new administrator alerts whoever made them.
    assert [each["why"] for each in lab.alerts()] == ["new_administrator"] * ("outsider_changes" in quiet)
    assert "ignore" in quiet.values() or "outsider_changed" in codes(lab.status(estate[0].resource))


def test_a_waiver_can_name_either_code(lab, in_use, guest):
    guard(lab)
    lab.apply(
        {"kind": "Waiver", "name": "w", "codes": ["outsider_changed", "outsider_created"], "reason": "Configured"}
    )
    in_use.assign(guest, WEB, type="USER")
    lab.client(by="dev").save(ClientName="other")
    lab.settle()
    assert (lab.alerts(), finding(lab.status(in_use.resource), "outsider_changed")["waived_by"]) == ([], "w")


def test_dynamic_clients_are_no_news(lab):
    guard(lab)
    for delays in ([10], []):
        lab.eventbridge.delays = lambda event, delays=delays: delays
        client = lab.client(by="registrar")
        client.live["ClientType"] = "DCR"
        lab.heal()
        lab.run(100)
        client.call("DeleteUserPoolClient", "registrar")
    lab.settle()
    assert lab.alerts() == []


def test_a_run_of_calls_cannot_put_its_alert_off(lab, in_use):
    guard(lab)

    def edit(second):
        if second % 10 == 0:
            in_use.call("UpdatePermissionSet", Description=f"d{second}")

    assert lab.seconds_until(lab.alerts, meanwhile=edit) <= 60


@pytest.mark.parametrize("settings", [{}, {"trusted_deployers": DEPLOYERS}], ids=["nobody trusted", "trusting"])
def test_an_inline_policy_that_is_rewritten_again_and_again_alerts_at_once_and_then_rarely(lab, in_use, settings):
    in_use.manage("alert", settings, inline_policy=None)
    times = []
    for number in range(180):
        in_use.put_inline(EVERYTHING | {"Id": f"p{number}"})
        lab.run(9)
        times += [number] * len(lab.alerts())
    assert times[0] == 0 and len(times) <= 3


@pytest.mark.parametrize("defaults", [RECOMMENDED, None], ids=["unmanaged", "declared"])
def test_a_grant_that_came_and_went_before_the_read_alerts_once_with_its_lifetime(lab, in_use, guest, defaults):
    guard(lab) if defaults else in_use.manage(assignments=OPERATORS, restore_assignments=["remove"])
    in_use.assign(guest, WEB, type="USER")
    lab.clock.sleep(239)
    in_use.unassign(guest, WEB, type="USER")
    lab.clock.sleep(10)
    lab.settle()
    alert = lab.alert()
    found = finding(alert, "outsider_changed")
    assert (caller(alert), found["live_seconds"], "guest" in found["message"]) == ("dev", 240, True)
    assert (lab.cli("status").status, lab.writes()) == (0, [])


def test_a_client_that_came_and_went_before_the_read_is_heard(lab):
    guard(lab)
    lab.delay_events("dev", 100)
    lab.client(by="dev").call("DeleteUserPoolClient")
    lab.settle()
    assert "outsider_created" in codes(lab.alerts()[0]) and lab.cli("status").status == 0


def test_a_deployer_who_overwrites_an_outsiders_value_does_not_hide_it(lab):
    client = lab.client(**OAUTH)
    guard(lab)
    client.save(CallbackURLs=[*OAUTH["CallbackURLs"], EVIL])
    client.save("deploy-web", CallbackURLs=OAUTH["CallbackURLs"])
    lab.settle()
    alert = lab.alert()
    assert caller(alert) == "dev" and EVIL in finding(alert, "outsider_changed")["message"]


def test_more_grants_are_gathered_but_a_new_actor_or_severity_is_not(lab, in_use):
    guard(lab)
    users = [lab.principal("User", f"user-{number}") for number in range(6)]

    def alerts_for(user, by="dev"):
        in_use.assign(user, WEB, by, "USER")
        lab.run(20)
        return [(caller(alert), alert["severity"]) for alert in lab.alerts()]

    assert [alerts_for(user) for user in users[:3]] == [[("dev", "high")], [], []]
    assert alerts_for(users[3], "intern") == [("intern", "high")]
    lab.run(900)
    message = finding(lab.alert(), "outsider_changed")["message"]
    assert "2 more calls" in message and "user-1" in message and "user-2" in message
    in_use.attach(ADMIN_POLICY, "deploy-sso")
    lab.run(60)
    assert lab.alert()["severity"] == "critical"
    assert alerts_for(users[4]) == [("dev", "critical")]


def test_two_outsiders_in_one_batch_are_each_named(lab, in_use, guest, group):
    guard(lab)
    in_use.assign(guest, WEB, "dev", "USER")
    in_use.assign(group, DATA, "intern")
    lab.run()
    assert sorted(map(caller, lab.alerts())) == ["dev", "intern"]


@pytest.mark.parametrize("tool", ["assigns", "is fought", "revokes"])
def test_an_untrusted_tools_hour_of_assignments_is_a_handful_of_alerts(tool):
    lab = Configured(validate=False)
    found = lab.permission_set()
    guard(lab)
    if tool == "is fought":
        found.manage(assignments=[], restore_assignments=["remove"])
    for number in range(120):
        user = lab.principal("User", f"user-{number}")
        found.assign(user, WEB, "tool", "USER")
        lab.run(14)
        if tool == "revokes":
            found.unassign(user, WEB, "tool", "USER")
        lab.run(14)
    lab.settle()
    alerts = lab.alerts()
    gathered = sum(each.get("calls", 0) for alert in alerts for each in alert["findings"])
    lab.assert_nothing_failed()
    assert (len(alerts) <= 10, gathered) == (True, 119)
    assert len(found.assigned(WEB)) == (120 if tool == "assigns" else 0)


@pytest.mark.parametrize("change", ["assign", "attach", "new client", "delete client"])
def test_accept_ends_the_incident_for_good(lab, estate, change):
    guard(lab, RECORDING)
    CHANGES[change][1](lab, *estate)
    lab.run(60)
    resource = lab.alert()["resource"]
    estate[0].provision("deploy-sso")
    lab.run(60)
    assert lab.cli("accept", resource, "--yes").status == 0
    lab.settle()
    lab.sweep()
    assert (lab.alert()["incident_state"], lab.cli("status").status) == ("resolved", 0)


def test_trusting_the_role_ends_the_incident(lab, in_use, guest):
    guard(lab)
    in_use.assign(guest, WEB, "vending", "USER")
    lab.settle()
    lab.apply(RECOMMENDED | {"trusted_deployers": [*DEPLOYERS, "arn:aws:iam::*:role/vending"]})
    assert [alert["incident_state"] for alert in lab.alerts()] == ["open", "resolved"]


@pytest.mark.parametrize("change", ["assign", "callback", "new client"])
def test_a_lost_event_is_heard_after_the_next_sweep(lab, estate, change):
    guard(lab, RECORDING)
    lab.lose_events()
    CHANGES[change][1](lab, *estate)
    lab.heal()
    lab.run(5 * HOUR)
    lab.sweep()
    lab.settle()
    alert = lab.alert()
    assert (caller(alert), "missed_event" in codes(alert)) == ("dev", True)


def test_a_change_that_nobody_is_known_to_have_made_is_heard(lab):
    client = lab.client(**DAY_LONG)
    guard(lab, RECORDING)
    client.live["AccessTokenValidity"] = 2
    lab.sweep()
    lab.settle()
    assert "No event says who" in finding(lab.alert(), "outsider_changed")["message"]


def test_a_call_whose_event_has_no_values_is_heard(lab, in_use, guest):
    guard(lab)
    lab.lose_events()
    in_use.assign(guest, DATA, type="USER")
    lab.heal()
    _, record = lab.cloudtrail.history[HOME, "us-east-1", "CreateAccountAssignment"].pop()
    request = {"permissionSetId": in_use.arn.rpartition("/")[2], "accountId": DATA}
    lab.eventbridge.publish(record | {"eventName": "AssociateProfile", "requestParameters": request})
    lab.run()
    assert "AssociateProfile" in finding(lab.alert(), "outsider_changed")["message"]


def test_a_failed_request_leaves_no_outsiders_grant_behind(lab, in_use, guest):
    guard(lab)
    lab.identity_center.next_failures.append("An unexpected internal service exception was encountered")
    in_use.assign(guest, DATA, type="USER")
    lab.settle()
    assert (outcomes(lab.alerts()), codes(lab.status(in_use.resource))) == (
        ["drifted", "provisioning_failed"],
        ["unknown"],
    )


def test_a_responders_change_to_an_unmanaged_value_is_heard_under_its_own_code(lab, in_use, guest):
    guard(lab)
    in_use.assign(guest, WEB, "break-glass", "USER")
    lab.run()
    alert = lab.alert()
    assert (codes(alert), alert["actor"]["standing"]) == (["break_glass_changed"], "break_glass")


def test_a_history_that_cannot_be_read_silences_no_alert(lab, in_use, guest):
    guard(lab)
    lab.fail("LookupEvents", "AccessDeniedException")
    in_use.put_inline(POLICY, "deploy-sso")
    lab.settle()
    assert lab.alert()["outcome"] == "error"
    in_use.assign(guest, WEB, type="USER")
    lab.run()
    assert "outsider_changed" in codes(lab.alert())


def test_a_search_of_the_history_holds_up_no_alert(lab, in_use, guest):
    guard(lab)
    in_use.assign(guest, DATA, "deploy-sso", "USER")
    heard = []

    def meanwhile(request, proceed):
        if request.operation == "LookupEvents":
            lab.heal()
            in_use.assign(guest, WEB, type="USER")
            lab.run()
            heard.extend(lab.alerts())
        return proceed()

    lab.intercept = meanwhile
    lab.settle()
    assert list(map(caller, heard)) == ["dev"]


@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize(("deleter", "found"), [("dev", ["claim_deleted"]), ("deploy-web", [])])
def test_a_claim_that_a_stranger_deletes_before_it_is_read_is_heard(lab, delay, deleter, found):
    provider = lab.provider(audiences=["base"]).manage(audiences=["base"])
    lab.eventbridge.delays = lambda event: [delay]
    provider.claim("web", "web")
    lab.run(10)
    provider.release("web", deleter)
    lab.settle()
    assert [code for alert in lab.alerts() for code in codes(alert)] == found
    provider.claim("web", "web")
    lab.settle()
    assert (provider.audiences, lab.cli("status").status) == ({"base", "web"}, 0)


def test_a_day_of_pipelines_alone_raises_no_alert_and_causes_no_write():
    lab = Configured(validate=False)
    random, user, group = lab.random, lab.principal("User", "on-call"), lab.principal("Group", "operators")
    lab.apply(RECOMMENDED | {"mode": "enforce", "contain_after": "60s", "temporary_grantors": GRANTORS})
    lab.eventbridge.delays = lambda event: random.choice([[0], [0], [2], [0, 30], [40], [300]])
    client, found, previews = lab.client(**OAUTH), lab.permission_set(), []
    found.assign(group, WEB, "deploy-sso")
    for step in range(144):
        lab.run(600)
        if step % 6 == 0:
            lab.functions.tick()
        (found.unassign if step % 2 else found.assign)(user, (WEB, DATA)[step // 2 % 2], "elevator", "USER")
        lab.run(random.choice([6, 20]))
        if step % 3 == 0:
            previews.append(lab.client(pool=client.pool, ClientName=f"preview-{step}"))
        if len(previews) > random.randint(0, 3):
            previews.pop().call("DeleteUserPoolClient", "deploy-web")
        if step % 5 == 0:
            client.save("deploy-web", CallbackURLs=[f"https://app.example.com/{step}"])
        if step % 7 == 0:
            found.put_inline(POLICY | {"Id": f"v{step}"}, "deploy-sso")
            (found.detach if VIEW_ONLY in found.live.managed else found.attach)(VIEW_ONLY, "deploy-sso")
            found.provision("deploy-sso")
    lab.settle()
    lab.assert_nothing_failed()
    assert (lab.alerts(), lab.writes(), lab.cli("status").status) == ([], [], 0)
    assert lab.cli("check", "-", stdin=lab.cli("export").out).status == 0


def test_widening_again_just_after_an_undoing_is_not_debounced(lab, in_use):
    in_use.manage("alert", session_duration="1h")
    for hours in (8, 1, 8):
        lab.alerts()
        in_use.call("UpdatePermissionSet", SessionDuration=f"PT{hours}H")
        lab.run(2)
    assert [caller(alert) for alert in lab.alerts()] == ["dev"]


def test_the_first_sweep_hears_of_a_grant_whose_event_was_lost(lab, in_use, guest):
    in_use.manage("alert", {"trusted_deployers": DEPLOYERS}, session_duration="1h")
    lab.lose_events()
    in_use.assign(guest, WEB, type="USER")
    lab.heal()
    lab.run(600)
    lab.sweep()
    lab.settle()
    assert caller(lab.alert()) == "dev"


@pytest.mark.parametrize("revoker", ["break-glass", "security"])
def test_an_outsider_who_gives_back_what_somebody_revoked_is_heard(lab, in_use, revoker):
    in_use.attach(ADMIN_POLICY, "deploy-sso")
    in_use.provision("deploy-sso")
    guard(lab)
    in_use.detach(ADMIN_POLICY, revoker)
    lab.settle()
    lab.alerts()
    in_use.attach(ADMIN_POLICY)
    lab.run(4)
    [alert] = [each for each in lab.alerts() if "outsider_changed" in codes(each)]
    assert (caller(alert), finding(alert, "outsider_changed")["severity"]) == ("dev", "critical")


def test_a_critical_grant_after_somebody_revoked_the_last_one_is_not_gathered(lab, in_use, guest, group):
    in_use.attach(ADMIN_POLICY, "deploy-sso")
    in_use.provision("deploy-sso")
    guard(lab)
    in_use.assign(guest, WEB, type="USER")
    lab.run(60)
    in_use.unassign(guest, WEB, "security", "USER")
    lab.run(60)
    assert [alert["incident_state"] for alert in lab.alerts()] == ["open", "resolved"]
    in_use.assign(group, DATA)
    lab.run(4)
    assert (caller(alert := lab.alert()), alert["severity"]) == ("dev", "critical")


def test_removing_the_boundary_of_an_administrator_set_is_critical(lab, in_use):
    in_use.attach(ADMIN_POLICY, "deploy-sso")
    boundary = {"ManagedPolicyArn": VIEW_ONLY}
    in_use.call("PutPermissionsBoundaryToPermissionSet", "deploy-sso", PermissionsBoundary=boundary)
    in_use.provision("deploy-sso")
    guard(lab)
    in_use.call("DeletePermissionsBoundaryFromPermissionSet")
    lab.run(4)
    assert lab.alert()["severity"] == "critical"


def test_no_fix_tells_the_reader_to_publish_an_outsiders_policy(lab, in_use):
    guard(lab)
    in_use.attach(ADMIN_POLICY)
    lab.settle()
    fixes = {each["code"]: each["fix"] for each in lab.status(in_use.resource)["findings"]}
    assert "provision" not in fixes["value_changed"]
    assert fixes["not_provisioned"].startswith("First undo or accept the changes to managed_policies")


def test_a_pipeline_that_makes_a_provider_anew_is_quiet_whatever_thumbprint_aws_fetches(lab, estate):
    provider = estate[2]
    guard(lab)
    provider.call("DeleteOpenIDConnectProvider", "deploy-platform")
    provider.create(["base"])
    lab.settle()
    assert lab.alerts() == []


@pytest.mark.parametrize("creator", ["dev", "deploy-platform"])
def test_accept_ends_the_incident_of_an_undeclared_provider(lab, creator):
    guard(lab)
    provider = lab.provider("new.example", None)
    provider.create(["a"], creator)
    lab.settle()
    assert lab.cli("accept", provider.resource, "--yes").status == 0
    lab.settle()
    lab.sweep()
    assert [alert["incident_state"] for alert in lab.alerts()] == ["open", "resolved"]


def test_the_record_of_a_finished_request_has_its_callers_standing(lab, in_use):
    guard(lab)
    in_use.provision("deploy-sso")
    lab.settle()
    assert lab.records("--outcome", "provisioned")[0]["actor"]["standing"] == "deployer"


def test_where_nobody_is_trusted_the_daily_sweep_still_names_who_removed_an_assignment(lab, in_use, group):
    in_use.manage("alert", assignments=OPERATORS)
    lab.lose_events()
    in_use.unassign(group, WEB)
    lab.heal()
    lab.run(5 * HOUR)
    in_use.call("UpdatePermissionSet", "other", Description="Moves the ledger on")
    lab.run(HOUR)
    lab.sweep()
    lab.settle()
    assert next(caller(each) for each in lab.alerts() if "assignment_missing" in codes(each)) == "dev"


def test_a_grant_that_came_and_went_is_heard_however_late_its_event_is(lab):
    provider = lab.provider(audiences=["a"]).manage("alert", audiences=["a"])
    lab.delay_events("mallory", 2 * HOUR)
    provider.add("sneaky", "mallory")
    provider.remove("sneaky")
    lab.run(HOUR)
    lab.sweep()
    alert = lab.alert()  # from the history, before the event
    lab.run(HOUR + 5)
    assert lab.alerts() == []
    assert (caller(alert), "sneaky" in finding(alert, "outsider_changed")["message"]) == ("mallory", True)


def test_a_late_event_is_no_news_if_its_value_was_desired_at_the_time(lab):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    lab.delay_events("mallory", 2 * HOUR)
    client.save("mallory")
    lab.run(HOUR)
    client.manage(access_token_validity="1h")
    lab.alerts()
    lab.run(2 * HOUR)
    assert (client.live["AccessTokenValidity"], lab.alerts()) == (1, [])


def test_every_call_made_while_reads_fail_is_heard_afterwards(lab):
    lab.apply(RECOMMENDED)
    provider = lab.provider(audiences=["a"])
    lab.settle()
    lab.alerts()
    lab.fail("GetOpenIDConnectProvider", "ServiceUnavailable")
    provider.add("sneaky", "mallory")
    provider.remove("sneaky", "mallory")
    for number in range(60):
        provider.add(f"cluster-{number}", "deploy-platform")
    lab.run(60)
    lab.heal()
    lab.settle()
    assert any("sneaky" in str(alert["findings"]) and caller(alert) == "mallory" for alert in lab.alerts())
