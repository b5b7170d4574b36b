"""Where commands, adoptions, baselines and restores meet."""

import pytest

from idwarden.engine.messages import history
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    DAY_LONG,
    DEPLOYERS,
    DRIFT_ONLY,
    RESPONDERS,
    VIEW_ONLY,
    WEB,
    codes,
    finding,
)

TRUSTING = {"trusted_deployers": DEPLOYERS, "break_glass_roles": RESPONDERS}
BASELINE = {"kind": "Defaults", "name": "all", "mode": "enforce", "new_resources": "baseline"}
OPERATORS = [{"group": "operators", "accounts": [WEB]}]
BOTH_WAYS = ["add", "remove"]


@pytest.fixture
def found(lab, group):
    found = lab.permission_set()
    found.assign(group, WEB, "deploy-sso")
    lab.run(600)
    return found


@pytest.mark.parametrize(
    ("first", "second", "held"), [("dev", "deploy-sso", "doubt"), ("break-glass", "dev", "break_glass")]
)
def test_repeating_an_assignment_does_not_make_it_yours(lab, found, first, second, held):
    found.manage(settings=TRUSTING, assignments=OPERATORS, restore_assignments=BOTH_WAYS)
    user = lab.principal("User", "user-1")
    for role in (first, second):
        found.assign(user, WEB, role, "USER")
        lab.run(10)
    lab.settle()
    assert (finding(lab.status(found.resource), "assignment_added")["held"], lab.writes()) == (held, [])
    assert user not in lab.cli("export").out


@pytest.mark.parametrize("made_anew", [False, True])
def test_an_assignment_is_not_restored_into_a_set_that_an_outsider_has_widened(lab, found, group, made_anew):
    lab.apply(DRIFT_ONLY)
    found.manage(assignments=OPERATORS, restore_assignments=["add"])
    found.unassign(group, WEB)
    lab.clock.sleep(10)
    if made_anew:
        found.call("DeletePermissionSet")
        found = lab.permission_set()
    found.attach(ADMIN_POLICY)
    lab.settle()
    cause = "outsider_created" if made_anew else "unpublished_edits"
    assert (cause in codes(lab.alerts()[-1]), lab.writes()) == (True, [])


def test_a_new_entry_in_the_file_leaves_an_adopted_assignment_alone(lab, found, group):
    found.manage(settings=TRUSTING, assignments=OPERATORS, restore_assignments=BOTH_WAYS)
    found.assign(group, DATA, "deploy-sso")
    lab.settle()
    auditors = lab.principal("Group", "auditors")
    found.manage(
        settings=TRUSTING,
        assignments=[*OPERATORS, {"group": "auditors", "accounts": [WEB]}],
        restore_assignments=BOTH_WAYS,
    )
    assert (found.assigned(DATA), found.assigned(WEB)) == ({group}, {group, auditors})


def test_a_deployer_who_makes_a_set_anew_is_not_reverted(lab, found, group):
    found.manage(settings=TRUSTING, assignments=OPERATORS, restore_assignments=BOTH_WAYS)
    found.unassign(group, WEB, "deploy-sso")
    lab.run(60)
    found.call("DeletePermissionSet", "deploy-sso")
    lab.run(120)
    lab.permission_set().assign(group, DATA, "deploy-sso")
    lab.settle()
    lab.sweep()
    lab.settle()
    assert (lab.writes(), lab.alerts()) == ([], [])


def test_a_waived_edit_is_neither_published_nor_read_for_ever(lab, found):
    found.manage(managed_policies=[])
    lab.apply({"kind": "Waiver", "name": "trial", "codes": ["value_changed"], "reason": "A trial"})
    calls = lab.watch_calls()
    found.attach(VIEW_ONLY)
    lab.run(600)
    assert ("not_provisioned" in codes(lab.alert()), lab.writes()) == (True, [])
    assert sum(request.operation == "DescribePermissionSet" for _, request in calls) <= 3


def test_no_baseline_is_taken_of_edits_that_were_never_provisioned(lab, found):
    found.attach(ADMIN_POLICY)
    lab.apply(BASELINE)
    lab.settle()
    assert (lab.status(found.resource)["outcome"], lab.writes()) == ("unmanaged", [])


def test_to_forget_a_set_in_mid_restore_ends_its_incident(lab, found, group):
    lab.apply(DRIFT_ONLY)
    found.assign(group, DATA)
    found.manage(
        managed_policies=[],
        assignments=[{"group": "operators", "accounts": [WEB, DATA]}],
        restore_assignments=["add"],
    )
    found.attach(VIEW_ONLY)
    found.unassign(group, DATA)
    while not lab.writes():
        lab.run(1)
    assert lab.alert()["outcome"] == "drifted"
    lab.cli("forget", found.name)
    lab.settle()
    states = [alert["incident_state"] for alert in lab.alerts()]
    assert (states, found.assigned(DATA), codes(lab.records("--outcome", "restore_failed")[0])[-1]) == (
        ["resolved"],
        set(),
        "restore_abandoned",
    )


def test_accept_is_not_undone_by_a_deployment_that_had_not_settled(lab):
    client = lab.client(**DAY_LONG).manage(settings=TRUSTING, access_token_validity="24h")
    client.save("deploy-web", AccessTokenValidity=12)
    client.save(AccessTokenValidity=2)
    lab.run(60)
    assert lab.cli("accept", client.id, "--yes").status == 0
    lab.settle()
    assert (client.live["AccessTokenValidity"], lab.cli("status").status) == (2, 0)


def test_pruning_does_not_turn_drift_into_a_baseline(lab):
    client = lab.client(**DAY_LONG)
    lab.apply(BASELINE, client.document("alert", access_token_validity="24h"))
    client.save(AccessTokenValidity=2)
    lab.apply(BASELINE, flags=["--prune", "--source=default"])
    assert lab.status(client.resource)["outcome"] == "unmanaged"


def test_nothing_is_adopted_from_a_history_that_was_cut_short(lab, monkeypatch):
    monkeypatch.setattr(history, "_MOST_EVENTS", 5)
    client = lab.client(**DAY_LONG)
    other = lab.client(pool=client.pool)
    client.manage(settings=TRUSTING, access_token_validity="24h")
    lab.lose_events()
    client.save(AccessTokenValidity=2)
    lab.heal()
    client.save("deploy-web")
    for _ in range(50):  # a page of the history, so that the outsider's call is on the next
        other.save()
    lab.settle()
    assert (lab.status(client.resource)["findings"][0]["held"], lab.records("--outcome", "adopted")) == (
        "doubt",
        [],
    )


def test_an_accepted_removal_stands_until_somebody_claims_the_audience_anew(lab):
    provider = lab.provider().manage(settings=TRUSTING, unclaimed_audiences="remove")
    lab.apply(provider.claim_document("data", "data"))
    provider.remove("data", "break-glass")
    lab.settle()
    assert lab.cli("accept", provider.url, "--yes").status == 0
    lab.apply(provider.claim_document("mobile", "mobile"))
    lab.settle()
    assert provider.audiences == {"mobile"}
    provider.claim("web", "data")
    lab.settle()
    assert provider.audiences == {"mobile", "data"}


def test_a_claimed_audience_that_is_put_back_after_an_accept_stays(lab):
    provider = lab.provider(audiences=["data"]).manage(
        settings=TRUSTING, audiences=["data"], unclaimed_audiences="remove"
    )
    provider.remove("data", "break-glass")
    lab.settle()
    lab.cli("accept", provider.url, "--yes")
    provider.add("data")
    lab.settle()
    assert (provider.audiences, lab.cli("status").status) == ({"data"}, 0)


@pytest.mark.parametrize("how", ["baseline", "accept"])
def test_replacing_a_captured_provider_releases_nothing(lab, how):
    provider = lab.provider(audiences=["platform", "legacy"])
    lab.run(60)
    lab.apply(BASELINE) if how == "baseline" else lab.cli("accept", provider.url, "--yes")
    lab.sweep()
    provider.manage(audiences=["platform"])
    assert (codes(lab.status(provider.resource)), lab.writes()) == (["unclaimed_audience"], [])


def test_rebind_releases_a_claim_whose_deletion_nobody_saw(lab):
    provider = lab.provider().manage()
    provider.claim("data", "data")
    lab.settle()
    lab.lose_events()
    provider.release("data")
    del lab.cloudtrail.history[WEB, "us-east-1", "DeleteParameter"]
    lab.heal()
    lab.sweep()
    lab.settle()
    assert (codes(lab.status(provider.resource)), provider.audiences) == (["claim_unreleased"], {"data"})
    assert lab.cli("rebind", provider.url, "--owner", "data").status == 0
    assert provider.audiences == set()


def test_a_failed_assignment_is_made_once_its_cause_is_gone(lab, found, group):
    lab.apply(DRIFT_ONLY)
    lab.create_policy(WEB, "extra")
    found.attach("extra")
    found.provision()
    found.assign(group, DATA)
    found.manage(assignments=[{"group": "operators", "accounts": [WEB, DATA]}], restore_assignments=["add"])
    assert lab.writes() == []
    lab.create_policy(DATA, "extra")
    lab.sweep()
    lab.settle()
    assert (found.assigned(DATA), lab.alerts()[-1]["incident_state"]) == ({group}, "resolved")


def test_new_drift_is_not_labelled_as_a_failure_that_still_stands(lab, found):
    lab.apply(DRIFT_ONLY)
    found.manage("alert", managed_policies=[])
    found.attach("absent")
    found.provision()
    lab.run(300)
    found.attach(ADMIN_POLICY)
    lab.run(300)
    assert [alert["outcome"] for alert in lab.alerts()] == ["provisioning_failed", "drifted"]


def test_plan_shows_an_accepted_removal_until_the_file_has_caught_up(lab, found, group):
    found.manage(settings=TRUSTING, assignments=OPERATORS)
    found.unassign(group, WEB, "break-glass")
    lab.run(300)
    lab.cli("accept", found.name, "--yes")
    [old], [new] = (
        lab.with_documents("plan", found.document(settings=TRUSTING, assignments=each)).json
        for each in (OPERATORS, [])
    )
    assert ([(each["member"], each["adopted"]) for each in old["adopted"]], new["adopted"]) == (
        [(f"{WEB}/GROUP/{group}", False)],
        [],
    )


def test_a_resource_that_never_existed_is_no_missed_event(lab):
    lab.apply(lab.client().document(settings=TRUSTING) | {"client_id": "absent"})
    lab.settle()
    assert codes(lab.alert()) == ["not_found"]
