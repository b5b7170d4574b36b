import csv
import io
import json

import pytest

from idwarden.primitives.clock import DAY, HOUR, iso
from tests.audit.people import People, access, role_in
from tests.conformance.drivers.role_trust import RoleTrust, way_in
from tests.lab import ADMIN_POLICY, DATA, EVERYTHING, RECOMMENDED, WEB


@pytest.fixture
def people(lab):
    lab.apply(RECOMMENDED)
    lab.sweep()
    return People(lab)


@pytest.fixture
def admin(lab, people):
    made = lab.permission_set("admin")
    made.attach(ADMIN_POLICY, "deploy-sso")
    lab.settle()
    return made


def who(lab, *flags, at=None):
    return [each["principal"] for each in access(lab, *flags, at=at).json]


def moment(lab):
    lab.run(100)
    now = int(lab.clock.now())
    lab.run(2)
    return now


def test_a_group_that_is_assigned_gives_its_earlier_members_access_without_a_sweep(lab, people, admin):
    people.join("user-a", "operators")
    lab.run(HOUR)
    granted = lab.clock.now()
    admin.assign(people.ids["operators"], WEB)
    lab.run(60)
    result = access(lab, "--account", WEB)
    [row] = result.json
    assert (row["principal"], row["group"], row["permission_set"], row["admin"]) == (
        "user-a",
        "operators",
        "admin",
        True,
    )
    assert (role_in(row["granted_by"]), row["granted_at"], role_in(row["admin_by"])) == (
        "dev",
        iso(granted),
        "deploy-sso",
    )
    assert result.err == "" and who(lab, "--account", DATA) == [] and who(lab, at=granted - 5) == []


def test_what_predates_idwarden_is_listed_after_a_sweep_and_has_no_author(lab):
    lab.lose_events()
    people, admin = People(lab), lab.permission_set("admin")
    people.join("user-a", "operators")
    admin.assign(people.ids["operators"], WEB)
    lab.run(DAY)
    before = moment(lab)
    assert "No sweep has listed all assignments yet" in access(lab).err
    lab.run(HOUR)
    lab.sweep()
    [row] = access(lab).json
    assert (row["principal"], row["granted_by"], row["granted_at"]) == ("user-a", None, None)
    earlier = access(lab, at=before)
    assert (
        earlier.json == [] and "does not reach back that far: all assignments were first listed at" in earlier.err
    )


def test_a_grant_that_came_and_went_between_two_reads_is_remembered(lab, people, admin):
    lab.eventbridge.delays = lambda event: [300]
    admin.assign(people.ids["user-a"], WEB, type="USER")
    during = moment(lab)
    admin.unassign(people.ids["user-a"], WEB, type="USER")
    lab.run(HOUR)
    assert (who(lab, at=during), who(lab)) == (["user-a"], [])


def test_a_request_that_failed_granted_nothing_and_is_no_change(lab, people, admin):
    admin.attach("absent", "deploy-sso")
    lab.settle()
    admin.assign(people.ids["user-a"], WEB, type="USER")
    called = int(lab.clock.now())
    lab.settle()
    assert who(lab, at=called) == who(lab) == [] == lab.records("--outside-pipeline")


def test_a_lost_event_is_made_up_for_by_the_sweep_with_its_author(lab, people, admin):
    lab.lose_events()
    admin.assign(people.ids["user-a"], WEB, type="USER")
    during = moment(lab)
    lab.run(HOUR)
    lab.heal()
    lab.sweep()
    lab.settle()
    [row] = access(lab, at=during).json
    assert role_in(row["granted_by"]) == "dev"


def test_an_assignment_that_idwarden_removed_lasted_until_then(lab, people, admin):
    admin.manage("enforce", assignments=[], restore_assignments=["remove"])
    admin.assign(people.ids["user-a"], WEB, type="USER")
    during = int(lab.clock.now()) + 2
    lab.settle()
    assert (who(lab, at=during), who(lab, at=during + 90), who(lab)) == (["user-a"], [], [])


def test_administrators_stay_so_until_the_set_is_provisioned_again(lab, people, admin):
    admin.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    lab.settle()
    admin.detach(ADMIN_POLICY, "deploy-sso")
    behind = moment(lab)
    admin.provision("deploy-sso")
    lab.settle()
    assert (who(lab, "--admin", at=behind), who(lab, "--admin"), who(lab)) == (["user-a"], [], ["user-a"])


def test_a_rewritten_policy_makes_administrators_in_its_own_account_only(lab, people):
    operations = lab.permission_set()
    operations.attach("extra", "deploy-sso")
    for account in (WEB, DATA):
        lab.create_policy(account, "extra")
        operations.assign(people.ids["user-a"], account, "deploy-sso", "USER")
    lab.settle()
    before = moment(lab)
    version = {"PolicyDocument": json.dumps(EVERYTHING), "SetAsDefault": True}
    lab.role(WEB, "dev")("iam", "CreatePolicyVersion", PolicyArn=f"arn:aws:iam::{WEB}:policy/extra", **version)
    lab.run(10)
    [row] = access(lab, "--admin").json
    assert (row["account"], role_in(row["admin_by"])) == (WEB, "dev") and who(lab, "--admin", at=before) == []


def test_workloads_come_and_go_with_a_roles_trust(lab, people):
    role = RoleTrust(lab).create("deploy-platform")
    first = moment(lab)
    role.update("dev", way_in("repo:stranger/*"))
    second = moment(lab)
    role.delete("dev")
    lab.settle()
    [ours], [theirs] = (access(lab, at=each).json for each in (first, second))
    assert (ours["principal_type"], ours["role"], ours["admin"]) == ("workload", "publish", False)
    assert "acme/web" in ours["principal"] and "stranger" in theirs["principal"]
    assert [role_in(each["granted_by"]) for each in (ours, theirs)] == ["deploy-platform", "dev"]
    assert who(lab) == [] == who(lab, "--admin", at=first)


def test_access_outlasts_the_retention_and_older_times_are_refused_an_answer(lab, people, admin):
    admin.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    start = moment(lab)
    for _ in range(12):
        lab.run(55 * DAY)
        lab.sweep()
    for table in lab.dynamodb.tables.values():
        for key in [
            key
            for key, item in table.items.items()
            if float(item.get("expires", {"N": "inf"})["N"]) < lab.clock.now()
        ]:
            lab.dynamodb._store(table, key, None)
    assert who(lab, "--admin") == who(lab, "--admin", at=lab.clock.now() - 399 * DAY) == ["user-a"]
    assert "it is kept for 400 days" in access(lab, at=start).err


def test_names_stay_text_and_one_account_takes_no_scan(lab, admin):
    people = People(lab, users=["=cmd"], groups=())
    admin.assign(people.ids["=cmd"], WEB, type="USER")
    lab.settle()
    calls = lab.watch_calls()
    [row] = csv.DictReader(io.StringIO(lab.cli("access", "--account", WEB, "--output", "csv").out))
    assert (row["principal"], row["admin"]) == ("'=cmd", "true")
    assert {request.operation for _, request in calls} <= {"GetCallerIdentity", "GetParameter", "GetItem", "Query"}
    assert lab.cli("access", "--person", "CMD").out.splitlines()[1].split()[:4] == [
        "web-prod",
        "admin",
        "yes",
        "=cmd",
    ]
    assert "in the future" in lab.cli("access", "--at", "2999-01-01").err
