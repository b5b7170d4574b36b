"""G14: nothing of an outsider's becomes desired without a person."""

import pytest

from tests.lab import (
    ADMIN_POLICY,
    DATA,
    DAY_LONG,
    DEPLOYERS,
    EVERYTHING,
    OAUTH,
    RECOMMENDED,
    RESPONDERS,
    VIEW_ONLY,
    WEB,
    Configured,
    caller,
    codes,
    finding,
)

ENFORCING = RECOMMENDED | {"mode": "enforce"}
TRUSTING = {"trusted_deployers": DEPLOYERS, "break_glass_roles": RESPONDERS}
NO_ADMINISTRATORS = {"kind": "Rule", "name": "no-admins", "check": "administrator_access"}
OPERATORS = [{"group": "operators", "accounts": [WEB]}]
EVIL = "https://evil.example/cb"


@pytest.fixture
def lab():
    """What happens before the first document matters here, so all of it is heard."""
    lab = Configured()
    yield lab
    lab.assert_nothing_failed()


def spec_of(lab, kind):
    specs = [each["spec"] for each in lab.cli("export", "--output", "json").json if each["kind"] == kind]
    return specs[0] if specs else None


@pytest.mark.parametrize("age", [60, 200_000])
def test_an_outsiders_older_value_is_left_out_and_neither_removed_nor_defended(lab, in_use, age):
    in_use.attach(ADMIN_POLICY)
    in_use.provision()
    lab.run(age)
    lab.sweep()
    lab.apply(ENFORCING)
    lab.settle()
    assert "dev" in {caller(each) for each in lab.alerts() if each["severity"] == "critical" and each["actor"]}
    alert = lab.status(in_use.resource)
    assert (
        caller(finding(alert, "value_changed")),
        alert["severity"],
        finding(alert, "value_changed")["held"],
    ) == (
        "dev",
        "critical",
        "outsider",
    )
    assert (spec_of(lab, "PermissionSet")["managed_policies"], lab.writes()) == ([VIEW_ONLY], [])
    in_use.detach(ADMIN_POLICY, "security")
    in_use.provision("security")
    lab.settle()
    assert (lab.alert()["incident_state"], in_use.live.managed, lab.writes()) == ("resolved", [VIEW_ONLY], [])


def test_authors_are_judged_by_todays_policy_however_they_took_turns(lab):
    client = lab.client(**DAY_LONG, **OAUTH)
    for role, changes in (
        ("dev", {"AccessTokenValidity": 2}),
        ("deploy-web", {"AccessTokenValidity": 3, "LogoutURLs": [], "AuthSessionValidity": 5}),
        ("dev", {"AccessTokenValidity": 4, "CallbackURLs": [EVIL]}),
        ("intern", {"AccessTokenValidity": 5, "AuthSessionValidity": 3}),
    ):
        client.save(role, **changes)
        lab.settle()
        lab.sweep()
    lab.apply(ENFORCING)
    lab.settle()
    spec = spec_of(lab, "CognitoAppClient")
    assert [
        spec[name] for name in ("access_token_validity", "auth_session_validity", "logout_urls", "callback_urls")
    ] == [
        "3h",
        "3m",  # the intern undid what was a finding at the time
        [],
        OAUTH["CallbackURLs"],
    ]
    assert lab.writes() == []


def test_what_predates_the_coverage_is_taken_whoever_made_it(lab):
    lab.lose_events()
    client = lab.client(by="dev", **DAY_LONG)
    client.save(AccessTokenValidity=2)
    lab.heal()
    lab.apply(ENFORCING)
    client.save("deploy-web", AuthSessionValidity=5)
    lab.settle()
    assert (spec_of(lab, "CognitoAppClient")["access_token_validity"], lab.alerts()) == ("2h", [])


def test_with_no_trusted_deployers_an_outsiders_resource_gets_no_baseline(lab):
    lab.client(by="dev").save(AccessTokenValidity=2)
    lab.run(60)
    lab.apply({"kind": "Defaults", "name": "all", "new_resources": "baseline"})
    assert (spec_of(lab, "CognitoAppClient"), lab.statuses()[0]["incident_state"]) == (None, "open")


@pytest.mark.parametrize("delay", [0, 300, None], ids=["on time", "late", "lost"])
@pytest.mark.parametrize("ending", ["accept", "delete", "declare"])
def test_an_outsiders_resource_stays_an_incident_and_gets_no_baseline(lab, delay, ending):
    lab.apply(ENFORCING)
    lab.delay_events("dev", delay)
    client = lab.client(by="dev")
    client.save("deploy-web")
    lab.settle()
    lab.sweep()
    alert = lab.alert()
    assert (caller(alert), "outsider_created" in codes(alert), spec_of(lab, "CognitoAppClient")) == (
        "dev",
        True,
        None,
    )
    if ending == "accept":
        lab.cli("accept", client.id, "--yes")
    elif ending == "delete":
        client.call("DeleteUserPoolClient", "security")
    else:
        client.manage(access_token_validity="1h")
    lab.settle()
    assert (lab.alert()["incident_state"], lab.sweep().status, lab.writes()) == ("resolved", 0, [])


@pytest.mark.parametrize("delay", [300, None], ids=["late", "lost"])
@pytest.mark.parametrize(("role", "urls"), [("dev", OAUTH["CallbackURLs"]), ("deploy-x", [EVIL])])
def test_a_call_before_the_first_read_is_judged_even_if_its_event_is_not_there_yet(lab, delay, role, urls):
    lab.apply(ENFORCING)
    lab.eventbridge.delays = lambda event: [20]
    client = lab.client(**OAUTH)
    lab.delay_events(role, delay)
    client.save(role, CallbackURLs=[EVIL])
    lab.settle()
    assert (spec_of(lab, "CognitoAppClient")["callback_urls"], lab.writes()) == (urls, [])
    assert list(map(caller, lab.alerts())) == ["dev"] * (role == "dev")


def test_a_late_event_corrects_the_baseline_of_a_resource_that_was_never_read_before(lab):
    lab.lose_events()
    found = lab.permission_set()
    lab.delay_events("dev", 300)
    lab.run(100)
    found.attach(ADMIN_POLICY)
    lab.apply(ENFORCING)
    lab.settle()
    assert (spec_of(lab, "PermissionSet")["managed_policies"], caller(lab.alert()), lab.writes()) == ([], "dev", [])


@pytest.mark.parametrize("how", ["baselined", "adopted"])
def test_an_undeclared_value_that_breaks_a_rule_is_not_written(lab, in_use, how):
    if how == "adopted":
        in_use.manage(settings=TRUSTING, managed_policies=[VIEW_ONLY])
    in_use.attach(ADMIN_POLICY, "deploy-sso")
    in_use.provision("deploy-sso")
    lab.run(60)
    lab.apply(ENFORCING, NO_ADMINISTRATORS)
    lab.settle()
    in_use.detach(ADMIN_POLICY, "security")
    in_use.detach(VIEW_ONLY, "security")
    in_use.provision("security")
    lab.settle()
    [held] = [each for each in lab.status(in_use.resource)["findings"] if "held" in each]
    assert (in_use.live.managed, held["held"], "no-admins" in held["message"]) == ([VIEW_ONLY], "rule", True)
    assert (lab.cli("restore", in_use.name, "--yes").status, ADMIN_POLICY in in_use.live.managed) == (1, False)


@pytest.mark.parametrize("settings", [{}, TRUSTING], ids=["nobody trusted", "trusting"])
@pytest.mark.parametrize("command", ["exempt", "resume", "unrelated apply", "sweep", "declare"])
def test_only_declaring_an_outsiders_policy_lets_an_assignment_publish_it(lab, in_use, group, settings, command):
    spec = {"managed_policies": [VIEW_ONLY], "assignments": OPERATORS, "restore_assignments": ["add"]}
    in_use.manage(settings=settings, **spec)
    lab.cli("pause")
    in_use.unassign(group, WEB)
    lab.run(60)
    in_use.put_inline(EVERYTHING)
    lab.settle()
    lab.cli("resume", "--yes")
    if command == "exempt":
        lab.cli("exempt", in_use.name, "--for", "10m", "--reason", "Looking into it")
    elif command == "sweep":
        lab.sweep()
    elif command != "resume":
        more = {"inline_policy": EVERYTHING} if command == "declare" else {"session_duration": "2h"}
        in_use.manage(settings=settings, **spec, **more)
    lab.settle()
    assert bool(in_use.assigned(WEB)) == (command == "declare")


def test_an_outsiders_published_policy_is_carried_into_no_further_account_until_it_is_accepted(lab, in_use):
    in_use.manage(settings=TRUSTING, assignments=OPERATORS, restore_assignments=["add"])
    in_use.put_inline(EVERYTHING)
    in_use.provision()
    lab.settle()
    wider = {"assignments": [{"group": "operators", "accounts": [WEB, DATA]}], "restore_assignments": ["add"]}
    in_use.manage(settings=TRUSTING, **wider)
    assert (in_use.assigned(DATA), "unpublished_edits" in codes(lab.status(in_use.resource))) == (set(), True)
    in_use.manage(settings=TRUSTING, assignments=OPERATORS, restore_assignments=["add"])
    lab.cli("accept", in_use.name, "--yes")
    assert in_use.manage(settings=TRUSTING, **wider).assigned(DATA)


def test_a_deployers_edit_of_a_set_without_accounts_needs_no_approval(lab, group):
    found = lab.permission_set().manage(settings=TRUSTING, assignments=[], restore_assignments=["add"])
    found.attach(VIEW_ONLY, "deploy-sso")
    assert found.manage(settings=TRUSTING, assignments=OPERATORS, restore_assignments=["add"]).assigned(WEB)


@pytest.mark.parametrize("fix", ["break-glass", "accepted"])
def test_a_deployer_who_undoes_a_fix_is_adopted_and_alerted_once(lab, fix):
    client = lab.client(**OAUTH)
    lab.apply(ENFORCING)
    client.save("break-glass", CallbackURLs=OAUTH["CallbackURLs"][:2])
    lab.settle()
    if fix == "accepted":
        lab.cli("accept", client.id, "--yes")
        lab.settle()
    lab.alerts()
    client.save("deploy-web", CallbackURLs=OAUTH["CallbackURLs"])
    lab.run()
    [alert] = [each for each in lab.alerts() if each["incident_state"] != "resolved"]
    assert (caller(alert), OAUTH["CallbackURLs"][2] in finding(alert, "deployer_reverted_fix")["message"]) == (
        "deploy-web",
        True,
    )
    lab.settle()
    assert (spec_of(lab, "CognitoAppClient")["callback_urls"], lab.writes()) == (OAUTH["CallbackURLs"], [])
    for urls in (OAUTH["CallbackURLs"][:2], OAUTH["CallbackURLs"]):
        client.save("deploy-web", CallbackURLs=urls)
        lab.settle()
    assert lab.alerts() == []


def test_a_deployer_who_gives_back_what_a_responder_revoked_is_alerted(lab, in_use, group):
    lab.apply(ENFORCING)
    in_use.unassign(group, WEB, "break-glass")
    lab.settle()
    in_use.assign(group, WEB, "deploy-sso")
    lab.run(60)
    assert ["deployer_reverted_fix"] in map(codes, lab.alerts())


def test_a_sweep_that_finds_a_responders_value_gone_looks_for_who_undid_it(lab):
    lab.apply(ENFORCING)
    client = lab.client(**OAUTH)
    lab.settle()
    client.save("break-glass", CallbackURLs=OAUTH["CallbackURLs"][:2])
    lab.settle()
    lab.lose_events()
    client.save("deploy-web", CallbackURLs=OAUTH["CallbackURLs"])
    lab.heal()
    lab.run(60)
    lab.sweep()
    lab.settle()
    assert [caller(alert) for alert in lab.alerts() if "deployer_reverted_fix" in codes(alert)] == ["deploy-web"]


@pytest.mark.parametrize("deleter", ["deploy-sso", "dev"])
@pytest.mark.parametrize("creator", ["deploy-sso", "dev"])
def test_a_set_that_is_made_anew_does_not_inherit_the_old_ones_policies(lab, guest, deleter, creator):
    old = lab.permission_set()
    old.attach(ADMIN_POLICY, "deploy-sso")
    lab.apply(ENFORCING)
    lab.settle()
    old.call("DeletePermissionSet", deleter)
    new = lab.permission_set(by=creator)
    new.assign(guest, WEB, creator, "USER")
    new.attach(VIEW_ONLY)
    lab.run(3 * 3600)
    assert (list(new.live.managed), bool(lab.alerts())) == ([], True)
