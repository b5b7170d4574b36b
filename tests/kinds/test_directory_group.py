import pytest

from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.conformance.drivers.directory_group import DirectoryGroup
from tests.lab import ADMIN_POLICY, HOME, RECOMMENDED, WEB, Lab, caller, codes, said


@pytest.fixture
def group(made):
    return made(DirectoryGroup)


def join_without_the_api(lab, group, user):
    lab.identity_store.memberships[group.id][user] = lab.new_id()


@pytest.mark.parametrize("delegated", [False, True])
def test_joining_an_administrators_group_is_critical_and_names_the_person_and_the_access(delegated):
    lab = Lab(delegated=delegated)
    lab.apply(RECOMMENDED)
    group = DirectoryGroup(lab)
    group.create("deploy-sso")
    group.set.attach(ADMIN_POLICY, "deploy-sso")
    group.set.provision("deploy-sso")
    lab.settle()
    lab.alerts()
    group.add("mallory", lab.principal("User", "eve"))
    [alert] = lab.alerts_within(3)
    assert (alert["severity"], caller(alert)) == ("critical", "mallory")
    assert (
        f"User eve was added to the group operators. Its members have the permission set operations in web-prod "
        f"({WEB})." in said(alert)
    )


def test_the_first_call_on_a_group_that_was_never_read_names_the_person(guarded):
    group = DirectoryGroup(guarded)
    group.id = guarded.principal("Group", "operators")
    guarded.permission_set().assign(group.id, WEB, "deploy-sso")
    guarded.run(60)
    group.add("mallory", guarded.principal("User", "eve"))
    assert "User eve was added to the group operators." in said(*guarded.alerts_within(3))


def test_a_group_without_an_assignment_leaves_no_record(guarded):
    group = DirectoryGroup(guarded)
    group.id = guarded.principal("Group", "readers")
    group.add("mallory", guarded.principal("User", "eve"))
    guarded.sweep()
    guarded.settle()
    assert guarded.records("--kind", "DirectoryGroup") == []


@pytest.mark.parametrize("operation", ["DeleteGroupMembership", "DeleteUser"])
@pytest.mark.parametrize("by", ["mallory", "deploy-sso"])
def test_a_removal_that_names_no_group_is_placed(lab, group, operation, by):
    group.send(
        by, operation, **({"UserId": group.first} if "User" in operation else {"MembershipId": group.membership})
    )
    alerts = lab.alerts_within()
    lab.settle()
    assert lab.alerts() == []
    assert [("User first was removed" in said(each), caller(each)) for each in alerts] == [(True, by)] * (
        by == "mallory"
    )


def test_deleting_the_group_alerts(lab, group):
    group.send("mallory", "DeleteGroup", GroupId=group.id)
    assert "The group operators was deleted." in said(*lab.alerts_within())


def test_the_consoles_own_event_is_read(lab, group):
    join_without_the_api(lab, group, user := lab.principal("User", "eve"))
    lab.inject("mallory", "sso-directory", "AddMemberToGroup", groupId=group.id, member={"memberId": user})
    [alert] = lab.alerts_within(3)
    assert (caller(alert), "User eve was added" in said(alert)) == ("mallory", True)


def test_an_event_from_an_account_that_has_no_say_is_dropped(lab, group):
    lab.inject(
        "mallory", "sso-directory", "AddMemberToGroup", WEB, groupId=group.id, member={"memberId": lab.new_id()}
    )
    assert lab.alerts_within() == []


@pytest.mark.parametrize("logged", [True, False])
def test_scim_raises_no_alert_with_or_without_events(lab, group, logged):
    lab.identity_store.principals["Group"][group.id]["ExternalIds"] = (
        [] if logged else [{"Issuer": "scim", "Id": "1"}]
    )
    join_without_the_api(lab, group, lab.principal("User", "joiner"))
    if logged:
        lab.inject("nobody", "identitystore-scim", "PatchGroup", id=group.id)
    for _ in range(2):
        lab.settle()
        lab.sweep()
    assert (lab.alerts(), lab.status(group.resource)["outcome"]) == ([], "in_sync")
    group.edit("mallory")
    assert [caller(each) for each in lab.alerts_within()] == ["mallory"]


def test_a_change_with_no_event_alerts_where_scim_does_not_provision(lab, group):
    join_without_the_api(lab, group, lab.principal("User", "eve"))
    lab.sweep()
    lab.settle()
    assert "User eve was added" in said(*lab.alerts())


def test_a_document_may_name_the_group_and_its_members(lab, group):
    document = {"kind": "DirectoryGroup", "account": HOME, "region": "us-east-1", "group": "operators"}
    lab.apply(document | {"spec": {"members": ["first"]}})
    assert lab.status(group.resource)["outcome"] == "in_sync"
    group.edit("mallory")
    assert "member_added" in codes(lab.alerts_within()[-1])
    for flawed, problem in (
        ({"group": "nobody"}, "no group named 'nobody'"),
        ({"spec": {"members": ["x"]}}, "no user named 'x'"),
    ):
        result = lab.with_documents("plan", document | flawed)
        assert (result.status, problem in result.err) == (1, True)


def test_of_a_person_only_the_id_and_the_user_name_are_kept(lab, group):
    private = {"Emails": [{"Value": "private@example.com"}], "DisplayName": "Private Name"}
    user = lab.transport()(
        "identitystore", "CreateUser", IdentityStoreId=IDENTITY_STORE_ID, UserName="eve", **private
    )
    group.add("mallory", user["UserId"])
    lab.sweep()
    assert (
        "eve" in lab.everything_kept()
        and "rivate@" not in lab.everything_kept()
        and "Private Name" not in lab.everything_kept()
    )
