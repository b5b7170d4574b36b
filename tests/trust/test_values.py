"""Which values are accepted, defended and written back."""

import json

import pytest

from idwarden.deployment import names
from tests.conformance.drivers.directory_group import DirectoryGroup
from tests.conformance.drivers.role_trust import policy, way_in
from tests.lab import ADMIN_POLICY, DATA, EVERYTHING, OAUTH, VIEW_ONLY, WEB, codes
from tests.own_code.plans import change, client_change, failing, gate
from tests.trust.scenes import EVIL, NEW, OPEN, accept, add_url, desired, held, role

ALERTING = pytest.mark.parametrize("lab", [{"mode": "alert"}], indirect=True)
TAGGED = {"Action": ["sts:AssumeRoleWithWebIdentity", "sts:TagSession"]}
DENY = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]}


@ALERTING
def test_accepting_one_actor_leaves_anothers_grant_open(lab):
    ops, colleague, intruder = lab.permission_set(), lab.principal("User", "ours"), lab.principal("User", "theirs")
    lab.settle()
    ops.assign(colleague, WEB, "colleague", "USER")
    ops.assign(intruder, WEB, "intruder", "USER")
    lab.settle()
    assert "With --actor" in lab.cli("accept", ops.resource).err
    assert "Nothing that is open" in lab.cli("accept", ops.resource, "--actor", "nobody", "--yes").err
    shown = accept(lab, ops.resource, "--actor", "colleague").err
    assert ("ours" in shown, "theirs" in shown) == (True, False)
    [left] = lab.status(ops.resource)["findings"]
    assert "theirs" in left["message"] and "ours" not in left["message"]


def test_an_accept_that_meets_a_due_restore_is_recorded_and_the_restore_follows(lab):
    ops = lab.permission_set()
    lab.settle()
    ops.call("UpdatePermissionSet", "colleague", SessionDuration="PT12H")
    ops.attach(ADMIN_POLICY, "intruder")
    lab.run(5)
    lab.sqs.queues[names.EVENT_QUEUE].messages.clear()  # so that the order's look is the first after the deadline
    lab.run(60)
    accept(lab, ops.resource, "--actor", "colleague")
    orders = [each["outcome"] for each in lab.records() if each["trigger"]["type"] == "accept"]
    assert orders == ["config_changed"]
    assert "DetachManagedPolicyFromPermissionSet" in [each["eventName"] for each in lab.writes()]


@pytest.mark.parametrize("lab", [{"new_resources": "record"}], indirect=True)
def test_accepting_one_actor_takes_no_desired_config_with_anothers_value(lab, client):
    add_url(client, "colleague", NEW)
    add_url(client, "intruder")
    lab.settle()
    accept(lab, client.resource, "--actor", f"arn:aws:iam::{WEB}:role/colleague")
    assert EVIL not in desired(lab) and [
        each["actor"]["role"][-8:] for each in lab.status(client.resource)["findings"]
    ] == ["intruder"]


@pytest.mark.parametrize("how", ["suspect_role", "doubt"])
def test_a_quarantined_value_is_neither_printed_nor_defended_beside_a_protected_one(lab, client, how):
    role(lab, "intruder", "deploy-x", OPEN)
    add_url(client, "deploy-x" if how == "suspect_role" else "intruder")
    client.save("deploy-web")
    lab.settle()
    assert (held(lab, client.resource), lab.cli("patch").out) == ([how], "")
    add_url(client, "break-glass", NEW)
    lab.settle()
    printed = lab.cli("patch").out
    assert (NEW in printed, EVIL in printed) == (True, False)
    assert failing(gate(lab, client_change(client, callback_urls=[*OAUTH["CallbackURLs"], NEW]))) == []
    assert failing(gate(lab, client_change(client, callback_urls=OAUTH["CallbackURLs"]))) != []


def administrators(lab):
    ops, group = lab.permission_set(), lab.principal("Group", "admins")
    ops.attach(ADMIN_POLICY, "deploy-sso")
    ops.assign(group, WEB, "deploy-sso")
    lab.settle()
    return ops, group


@pytest.mark.parametrize(
    "take_away",
    [
        lambda ops: ops.detach(ADMIN_POLICY, "engineer"),
        lambda ops: ops.put_inline(DENY, "engineer"),
        lambda ops: ops.attach("arn:aws:iam::aws:policy/AWSDenyAll", "engineer"),
        lambda ops: ops.call(
            "PutPermissionsBoundaryToPermissionSet", "engineer", PermissionsBoundary={"ManagedPolicyArn": VIEW_ONLY}
        ),
    ],
    ids=["detached", "inline deny", "managed deny", "boundary"],
)
def test_administrator_access_that_nobody_declared_comes_back_only_by_order(lab, take_away):
    ops, _ = administrators(lab)
    take_away(ops)
    ops.provision("engineer")
    lab.settle()
    assert (held(lab, ops.resource), lab.writes(), bool(lab.alerts())) == (["administrator"], [], True)
    assert lab.cli("restore", ops.resource, "--yes").status == 0
    lab.settle()
    assert (lab.status(ops.resource)["outcome"], lab.cli("status").status) == ("restored", 0)


def test_declared_administrator_access_and_lesser_values_are_still_restored(lab):
    ops, _ = administrators(lab)
    ops.attach(VIEW_ONLY, "engineer")
    lab.settle()
    assert lab.status(ops.resource)["outcome"] in ("in_sync", "restored") and lab.writes()
    ops.manage(managed_policies=[ADMIN_POLICY])
    ops.detach(ADMIN_POLICY, "engineer")
    lab.settle()
    assert "AttachManagedPolicyToPermissionSet" in [each["eventName"] for each in lab.writes()]


def test_an_adopted_administrators_assignment_is_not_made_again(lab):
    ops, group = administrators(lab)
    ops.manage(assignments=[{"group_id": group, "accounts": [WEB]}], restore_assignments=["add"])
    ops.assign(group, DATA, "deploy-sso")
    lab.settle()
    for account in (WEB, DATA):
        ops.unassign(group, account, "engineer")
    lab.settle()
    assert (ops.assigned(WEB), ops.assigned(DATA), held(lab, ops.resource)) == ({group}, set(), ["administrator"])


def test_a_pipelines_administrator_policy_is_not_provisioned_for_it(lab):
    ops = lab.permission_set()
    ops.assign(lab.principal("Group", "all"), WEB, "deploy-sso")
    lab.settle()
    ops.put_inline(EVERYTHING, "deploy-sso")
    lab.settle()
    assert (lab.writes(), codes(lab.status(ops.resource))) == ([], ["not_provisioned"])


def test_containment_as_a_break_glass_role_is_never_undone(lab):
    """The sorts of call that AWSSupport-ContainIAMPrincipal makes for an Identity Center user."""
    ops, user = lab.permission_set(), lab.principal("User", "stolen")
    ops.assign(user, WEB, "deploy-sso", "USER")
    ops.assign(group := lab.principal("Group", "all"), WEB, "deploy-sso")
    assignments = [{"user_id": user, "accounts": [WEB]}, {"group_id": group, "accounts": [WEB]}]
    ops.manage(assignments=assignments, restore_assignments=["add", "remove"], inline_policy=None)
    ops.put_inline(DENY, "break-glass")
    ops.provision("break-glass")
    ops.unassign(user, WEB, "break-glass", "USER")
    lab.run(3 * 86400)
    assert (lab.writes(), set(held(lab, ops.resource))) == ([], {"break_glass"})


def test_a_way_in_stays_its_authors_however_a_pipeline_spells_it(lab):
    made, both = role(lab, "deploy-platform", "publish", way_in()), way_in(["repo:acme/web:*", "repo:stranger/*"])
    lab.settle()
    made.update("intruder", both)
    lab.settle()
    made.update("deploy-platform", both | TAGGED)
    lab.settle()
    assert ("stranger" in desired(lab), "TagSession" in desired(lab), held(lab, made.resource)) == (
        False,
        True,
        ["doubt"],
    )


@pytest.mark.parametrize("delays", [[], [1200]], ids=["lost", "late"])
def test_a_role_that_was_never_read_keeps_an_intruders_way_in_out_of_its_baseline(lab, delays):
    lab.eventbridge.delays = lambda event: {"CreateRole": []}.get(
        event["detail"]["eventName"], delays if "intruder" in str(event) else [0]
    )
    made, both = role(lab, "deploy-platform", "publish", way_in()), way_in(["repo:acme/web:*", "repo:stranger/*"])
    lab.run(2000)
    made.update("intruder", both)
    lab.run(1000)
    made.update("deploy-platform", both | TAGGED)
    lab.run(2000)
    assert "stranger" not in desired(lab)
    assert "/intruder" in json.dumps(lab.alerts())


def test_a_way_in_that_a_responder_removed_cannot_come_back_in_other_words(lab):
    made = role(lab, "deploy-platform", "publish", way_in(["repo:acme/web:*", "repo:acme/old:*"]))
    lab.settle()
    made.update("break-glass", way_in())
    lab.settle()
    again = (way_in(), way_in("repo:acme/old:*") | TAGGED)
    before = {
        "name": "publish",
        "id": "publish",
        "arn": f"arn:aws:iam::{WEB}:role/publish",
        "assume_role_policy": policy(way_in()),
    }
    assert gate(lab, change("aws_iam_role.a", before, before | {"assume_role_policy": policy(*again)})).status == 2
    made.update("deploy-platform", *again)
    lab.settle()
    assert "deployer_reverted_fix" in json.dumps(lab.alerts())


def test_a_member_whose_joining_was_never_reported_leaves_in_silence(lab):
    group, delays = DirectoryGroup(lab), [[]]
    group.create("deploy-sso")
    user = lab.principal("User", "temporary")
    lab.settle()
    lab.eventbridge.delays = lambda event: delays.pop() if delays else [0]
    membership = group.add("deploy-sso", user)
    group.send("deploy-sso", "DeleteGroupMembership", MembershipId=membership)
    lab.sweep()
    lab.settle()
    calls = [each["trigger"]["event_name"] for each in lab.records("--resource", group.resource)]
    assert (lab.alerts(), "DeleteGroupMembership" in calls) == ([], True)


def test_a_declared_assignment_is_not_made_again_if_only_an_adopted_policy_makes_it_an_administrators(lab):
    ops, group = lab.permission_set(), lab.principal("Group", "all")
    ops.assign(group, WEB, "deploy-sso")
    assignments = [{"group_id": group, "accounts": [WEB]}]
    ops.manage(managed_policies=[], assignments=assignments, restore_assignments=["add"])
    ops.attach(ADMIN_POLICY, "deploy-sso")
    ops.provision("deploy-sso")
    lab.settle()
    ops.unassign(group, WEB, "engineer")
    lab.settle()
    assert (lab.writes(), held(lab, ops.resource)) == ([], ["administrator"])


def test_an_assignment_that_was_removed_is_shown_beside_one_that_the_same_caller_added(lab):
    ops, group = lab.permission_set(), lab.principal("Group", "staff")
    ops.assign(group, WEB, "deploy-sso")
    lab.settle()
    ops.unassign(group, WEB, "engineer")
    ops.assign(lab.principal("User", "guest"), WEB, "engineer", "USER")
    lab.settle()
    assert all(name in str(lab.status(ops.resource)["findings"]) for name in ("staff", "guest"))
