"""G11: one mistake cannot take access away everywhere, and a pause or an exemption holds at once."""

import pytest

from idwarden.primitives.clock import HOUR
from idwarden_cli.sandbox.services.organizations import ROOT, SECURITY, WORKLOADS
from tests.lab import DAY_LONG, DEPLOYERS, WEB, Established, cli, codes, finding

LIMIT = 25
BY_OU = [{"group": "operators", "ous": [WORKLOADS]}]
BRAKES = {"pause": ("pause",), "exempt": ("exempt", "ID", "--for", "2h", "--reason", "Stop")}


@pytest.fixture
def lab():
    lab = Established(delegated=True, extra_accounts=38, validate=False)
    yield lab
    lab.assert_nothing_failed()


@pytest.fixture
def members(lab):
    return [id for id, node in lab.organizations.accounts.items() if node.parent == WORKLOADS]


@pytest.fixture
def everywhere(lab, members, group):
    found = lab.permission_set()
    for account in members:
        found.live.provisioned[account], found.live.assignments[account] = found.live.version, {("GROUP", group)}
    return found


def move(lab, accounts, parent=ROOT):
    for account in accounts:
        lab.organizations.accounts[account].parent = parent
    lab.run(120)
    lab.functions.tick()
    lab.run(HOUR / 3)


def pull(lab, brake, resource):
    assert lab.cli(*(resource if word == "ID" else word for word in BRAKES[brake])).status == 0


def having(found, members):
    return [account for account in members if found.assigned(account)]


def test_a_plan_past_the_limit_holds_that_resource_alone_until_it_is_ordered(lab, everywhere, members):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    everywhere.manage(assignments=BY_OU, restore_assignments=["remove"])
    move(lab, members[: LIMIT + 1])
    alert = lab.alert("PermissionSet")
    assert (alert["severity"], finding(alert, "removal_limit")["accounts"]) == (
        "critical",
        sorted(members[: LIMIT + 1]),
    )
    move(lab, members[:5], WORKLOADS)
    lab.run(2 * HOUR)
    lab.sweep()
    client.save(AccessTokenValidity=2)
    lab.run(60)
    assert [each["eventName"] for each in lab.writes()] == ["UpdateUserPoolClient"]
    assert lab.cli("restore", everywhere.resource, "--yes").status == 0
    assert having(everywhere, members) == members[:5] + members[LIMIT + 1 :]


def test_removals_add_up_over_an_hour(lab, everywhere, members):
    everywhere.manage(assignments=BY_OU, restore_assignments=["remove"])
    move(lab, members[:LIMIT])
    move(lab, members[LIMIT : LIMIT + 1])
    assert (having(everywhere, members), "removal_limit" in codes(lab.alerts()[-1])) == (members[LIMIT:], True)


def test_removals_of_earlier_hours_do_not_count(lab, everywhere, members):
    everywhere.manage(assignments=BY_OU, restore_assignments=["remove"])
    move(lab, members[:LIMIT])
    lab.run(HOUR)
    move(lab, members[LIMIT:])
    assert having(everywhere, members) == []


@pytest.mark.parametrize("kept", [0, 20])
def test_a_first_apply_reads_every_account_before_it_removes_any(lab, everywhere, members, kept):
    assignments = [{"group": "operators", "accounts": members[:kept]}] if kept else []
    everywhere.manage(assignments=assignments, restore_assignments=["remove"])
    assert having(everywhere, members) == (members[:kept] if kept else members)


def test_adding_declared_assignments_does_not_count(lab, members, group):
    found = lab.permission_set().manage(assignments=BY_OU, restore_assignments=["add", "remove"])
    assert having(found, members) == members


def test_putting_the_accounts_back_ends_the_hold(lab, everywhere, members):
    everywhere.manage(assignments=BY_OU, restore_assignments=["remove"])
    move(lab, members)
    move(lab, members, WORKLOADS)
    assert ([alert["incident_state"] for alert in lab.alerts()], lab.writes()) == (["open", "resolved"], [])


@pytest.mark.parametrize("brake", BRAKES)
def test_a_brake_stops_an_ordered_restore_and_a_later_order_overrides_it(lab, everywhere, members, brake):
    everywhere.manage("alert", assignments=[], restore_assignments=["remove"])
    connection = lab.connection()
    wait = connection.clock.sleep

    def interrupted(seconds):
        wait(seconds)
        if lab.writes():
            raise KeyboardInterrupt

    connection.clock.sleep = interrupted
    cli("restore", everywhere.resource, "--yes", connection=connection)
    pull(lab, brake, everywhere.resource)
    written = len(lab.writes())
    lab.run(HOUR / 2)
    assert 0 < written == len(lab.writes()) < len(members)
    assert len(lab.records("--outcome", "restore_failed")[0]["actions"]) == written
    assert lab.cli("restore", everywhere.resource, "--yes").status == 0
    assert having(everywhere, members) == []


@pytest.mark.parametrize("brake", BRAKES)
def test_a_brake_holds_between_two_writes_of_one_round(lab, brake):
    provider = lab.provider(audiences=["a"]).manage(audiences=["a"], unclaimed_audiences="remove")
    for number in range(5):
        provider.add(f"stray-{number}")

    def brake_after_a_write(request, proceed):
        reply = proceed()
        if request.operation == "RemoveClientIDFromOpenIDConnectProvider":
            lab.heal()
            connection, arguments = lab.connection(), {"resource": provider.resource, "for": "2h"}
            connection.control(brake, reason="Stop", **(arguments if brake == "exempt" else {}))
        return reply

    lab.intercept = brake_after_a_write
    lab.run(HOUR)
    assert (len(lab.writes()), [len(each["actions"]) for each in lab.records() if each["actions"]]) == (1, [1])


@pytest.mark.parametrize("paused", [False, True])
def test_a_deployer_is_trusted_as_soon_as_its_account_has_moved(lab, paused):
    client = lab.client().manage(access_token_validity="1h")
    lab.apply({"kind": "Defaults", "name": "a", "match": {"ous": [SECURITY]}, "trusted_deployers": DEPLOYERS})
    if paused:
        lab.cli("pause", "--for", "1h")
    lab.organizations.accounts[WEB].parent = SECURITY
    client.save("deploy-web", **DAY_LONG)
    lab.run(2 * HOUR)
    assert (lab.writes(), lab.alerts(), len(lab.records("--outcome", "adopted"))) == ([], [], 1)


def test_a_deployer_is_not_adopted_once_its_account_has_left_the_ou(lab):
    lab.apply({"kind": "Defaults", "name": "a", "match": {"ous": [WORKLOADS]}, "trusted_deployers": DEPLOYERS})
    client = lab.client().manage(access_token_validity="1h")
    lab.organizations.accounts[WEB].parent = SECURITY
    client.save("deploy-web", **DAY_LONG)
    lab.settle()
    assert (len(lab.writes()), lab.records("--outcome", "adopted")) == (1, [])


def test_an_account_that_has_just_moved_in_keeps_its_assignment(lab, everywhere, members, group):
    everywhere.manage(assignments=BY_OU, restore_assignments=["remove"])
    move(lab, [WEB])
    lab.cli("sweep", "--account", WEB)  # renews the directory
    lab.organizations.accounts[WEB].parent = WORKLOADS
    everywhere.assign(group, WEB)
    lab.settle()
    assert (len(lab.writes()), everywhere.assigned(WEB)) == (1, {group})


@pytest.mark.parametrize("mode", ["alert", "enforce"])
def test_an_account_that_joins_has_its_assignments_looked_at_after_the_next_tick(lab, everywhere, group, mode):
    everywhere.manage(mode, assignments=BY_OU, restore_assignments=["add"])
    move(lab, [])
    created = lab.transport()("organizations", "CreateAccount", AccountName="new", Email="new@example.com")
    move(lab, [account := created["CreateAccountStatus"]["AccountId"]], WORKLOADS)
    [alert] = [each for each in lab.alerts() if each["kind"] == "PermissionSet"]
    assert finding(alert, "assignment_missing")["accounts"] == [account]
    assert everywhere.assigned(account) == ({group} if mode == "enforce" else set())


def test_a_reopened_account_is_guarded_from_the_next_tick(lab):
    client = lab.client().manage(access_token_validity="1h")
    for state in ("CLOSED", "ACTIVE"):
        lab.organizations.accounts[WEB].state = state
        if state == "ACTIVE":
            lab.lose_events()
            client.save(**DAY_LONG)
            lab.heal()
        move(lab, [])
        assert ("is closed" in lab.cli("restore", client.resource, "--yes").err) == (state == "CLOSED")
    assert (client.live["AccessTokenValidity"], lab.alert()["outcome"]) == (1, "restored")


@pytest.mark.parametrize("interlude", ["exemption", "another field", "another mode"])
def test_only_an_order_ends_the_hold_while_the_removals_remain(lab, everywhere, members, interlude):
    spec = {"assignments": BY_OU, "restore_assignments": ["remove"]}
    everywhere.manage(**spec)
    move(lab, members[:20])
    move(lab, members[20:])
    if interlude == "exemption":
        pull(lab, "exempt", everywhere.resource)
    lab.run(3 * HOUR)
    if interlude == "another mode":
        lab.apply(everywhere.document("alert", **spec))
    lab.apply(everywhere.document(**spec, **({"session_duration": "1h"} if interlude == "another field" else {})))
    lab.sweep()
    assert having(everywhere, members) == members[20:]


@pytest.mark.parametrize(("kept", "writes", "warnings"), [(20, 20, 0), (1, 39, 1)])
def test_plan_counts_every_removal_and_warns_of_the_limit(lab, everywhere, members, kept, writes, warnings):
    assignments = [{"group": "operators", "accounts": members[:kept]}]
    document = everywhere.document(assignments=assignments, restore_assignments=["remove"])
    [planned] = lab.with_documents("plan", document).json
    assert (len(planned["writes"]), sum("restore_limit" in each for each in planned["warnings"])) == (
        writes,
        warnings,
    )
