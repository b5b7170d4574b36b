import csv
import io
import json

import pytest

from idwarden.aws.administration import allows_administration
from idwarden.aws.managed_policies import POWERS
from idwarden.primitives.clock import DAY, HOUR, iso
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.organizations import ORGANIZATION_ID, WORKLOADS
from tests.audit.people import People, access, role_in
from tests.conformance.drivers.role_trust import way_in
from tests.lab import ADMIN_POLICY, DATA, EVERYTHING, HOME, RECOMMENDED, VIEW_ONLY, WEB
from tests.paths.scenes import DEPLOYER, STRANGER, allowing, arn, calm, guarded, put, role, service, trusts, user
from tests.release import managed_policies

POWER_USER = "arn:aws:iam::aws:policy/PowerUserAccess"


def rows(lab, *flags, at=None):
    return [(each["principal"], each["role"] or each["permission_set"]) for each in access(lab, *flags, at=at).json]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (allowing("iam:UpdateAssumeRolePolicy"), True),
        (allowing("iam:AddUserToGroup", "arn:aws:iam::*:group/*"), True),
        (allowing("iam:*AccessKey*", arn("*", type="user")), True),
        (allowing("iam:UpdateLoginProfile"), True),
        (allowing("iam:*AccessKey*", "arn:aws:iam::*:user/${aws:username}"), False),
        (allowing("iam:CreateAccessKey", arn("*")), False),
        (allowing("iam:AttachRolePolicy", arn("app-*")), False),
        (allowing("iam:Get*"), False),
    ],
)
def test_the_usual_ways_up_are_administrator_access(policy, expected):
    assert allows_administration(policy) is expected


def test_the_table_of_aws_policies_is_current():
    assert managed_policies.table() == POWERS and POWERS["iamfullaccess"] == ("administrator",)


def test_assigning_sets_counts_only_in_identity_centers_account(lab):
    people, assigner = People(lab), lab.permission_set("assigner")
    assigner.put_inline(allowing("sso:*"), "deploy-sso")
    for account in (HOME, WEB):
        assigner.assign(people.ids["user-a"], account, "deploy-sso", "USER")
    calm(lab)
    assert {each["account"]: each["admin"] for each in access(lab).json} == {HOME: True, WEB: False}


def test_a_chain_has_each_hop_with_its_own_author_and_was_granted_by_the_last_call(lab):
    people, developer = People(lab), lab.permission_set("developer")
    developer.attach(POWER_USER, "deploy-sso")
    people.join("user-a", "operators", "deploy-people")
    developer.assign(people.ids["operators"], WEB, "deploy-sso")
    top = role(lab, "top", trusts(WEB, Bool={"aws:MultiFactorAuthPresent": "true"}), DATA)
    top.edit_managed_policies(DEPLOYER)
    lab.run(HOUR)
    top.iam("dev", "AttachRolePolicy", PolicyArn=ADMIN_POLICY)
    lab.run(60)
    assert lab.cli("accept", top.resource, "--yes", "--reason", "Ticket 7").status == 0
    [row] = access(lab, "--account", "data-prod").json
    assert [(each["name"], role_in(each["by"]), each["standing"]) for each in row["via"]] == [
        ("operators", "deploy-people", "deployer"),
        ("developer", "deploy-sso", "deployer"),
        ("top", DEPLOYER, "deployer"),
        ("AdministratorAccess", "dev", "outsider"),
    ]
    assert (row["principal"], row["admin"], role_in(row["admin_by"])) == ("user-a", True, "dev")
    assert role_in(row["granted_by"]) == DEPLOYER and "/dev/" in lab.cli("access", "--admin").out
    assert (row["conditional"], row["reason"]) == (True, "Ticket 7")
    assert row["policies"] == ["AdministratorAccess", "ViewOnlyAccess"]
    [line] = csv.DictReader(io.StringIO(lab.cli("access", "--account", DATA, "-o", "csv").out))
    assert line["via"].count(" > ") == 3 and f"developer in {WEB} > top (on a condition)" in lab.cli("access").out


def test_a_hop_needs_a_name_or_a_permission(lab):
    named, allowed, _ = (user(lab, name) for name in ("named", "allowed", "neither"))
    put(allowed, allowing("sts:AssumeRole", arn("by-*", DATA)))
    role(lab, "by-name", trusts(arn(named.name, type="user")), DATA)
    role(lab, "by-account", trusts(WEB), DATA)
    role(lab, "by-organization", trusts("*", StringEquals={"aws:PrincipalOrgID": ORGANIZATION_ID}), DATA)
    role(lab, "by-condition", trusts(WEB, ArnLike={"aws:PrincipalArn": arn("nei*", type="user")}), DATA)
    role(lab, "other", trusts(WEB), DATA)
    calm(lab)
    found = [each for each in rows(lab, "--account", DATA) if "anyone in o-" not in each[0]]
    assert found == [
        ("allowed", "by-account"),
        ("named", "by-name"),
        ("allowed", "by-organization"),
        ("named", "by-organization"),
    ]


def test_a_trust_policy_can_name_a_sets_role(lab):
    people, viewer = People(lab), lab.permission_set("viewer")
    viewer.attach(VIEW_ONLY, "deploy-sso")
    of_set = arn("aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_viewer_0123456789abcdef")
    role(lab, "top", trusts(of_set), DATA, admin=True)
    assert calm(lab) == []
    viewer.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    assert len(lab.alerts_within(58)) == 1 and rows(lab, "--admin") == [("user-a", "top")]


def test_each_sort_of_principal(lab):
    role(lab, "open", trusts("*"))
    role(lab, "vendor", trusts(STRANGER))
    role(lab, "publish", way_in())
    role(lab, "function", service("lambda"))
    role(lab, "for-function", trusts(arn("function")))
    user(lab, "robot"), user(lab, "dormant", key=False)
    calm(lab)
    assert {
        (each["role"], each["principal_type"], each["principal_id"], each["admin"]) for each in access(lab).json
    } == {
        ("open", "anyone", None, False),
        ("vendor", "account", STRANGER, False),
        ("publish", "workload", None, False),
        ("for-function", "workload", None, False),
        (None, "iam_user", arn("robot", type="user"), False),
    }


def test_a_period_shows_who_was_administrator_for_two_hours_in_it(lab):
    robot = user(lab, "robot")
    lab.run(DAY)
    since = lab.clock.now()
    lab.run(DAY)
    began = lab.clock.now()
    put(robot, EVERYTHING, "dev")
    lab.run(2 * HOUR)
    ended = lab.clock.now()
    robot.iam("dev", "DeleteUserPolicy", PolicyName="extra")
    calm(lab)
    [row] = access(lab, "--since", iso(since), "--admin").json
    assert (row["from"], row["to"], rows(lab, "--admin")) == (iso(began), iso(ended), [])
    before, after = (each for each in access(lab, "--since", iso(since)).json if not each["admin"])
    assert (before["from"] < iso(since), before["to"], after["from"], after["to"]) == (
        True,
        row["from"],
        row["to"],
        None,
    )
    assert rows(lab, "--since", iso(since), "--until", iso(began - 1), "--admin") == []
    assert access(lab, "--since", iso(ended + 60)).json == [after]
    assert access(lab, "--since", iso(since), "--until", iso(began - 1)).json == [before]


def test_an_ou_and_what_is_no_question(lab):
    user(lab, "robot"), user(lab, "central", HOME)
    calm(lab)
    assert rows(lab, "--ou", WORKLOADS) == [("robot", None)]
    for flags in (
        ("--ou", "ou-none"),
        ("--at", "1h", "--since", "2h"),
        ("--until", "1h"),
        ("--since", "1h", "--until", "2h"),
    ):
        assert lab.cli("access", *flags).status == 1


def test_a_renamed_person_is_found_by_either_name_and_a_deleted_ones_access_ends(lab):
    people = People(lab)
    about = {"IdentityStoreId": IDENTITY_STORE_ID, "UserId": people.ids["user-a"]}
    lab.permission_set().assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    calm(lab)
    before = lab.clock.now() - 5
    rename = [{"AttributePath": "userName", "AttributeValue": "renamed"}]
    lab.transport()("identitystore", "UpdateUser", Operations=rename, **about)
    lab.run(2 * DAY)
    calm(lab)
    assert rows(lab, "--person", "renamed", at=before) == [("user-a", "operations")]
    assert rows(lab, "--person", "user-a") == [("renamed", "operations")]
    lab.role(HOME, "deploy-sso")("identitystore", "DeleteUser", **about)
    lab.run(5)
    assert rows(lab) == [] != rows(lab, at=before)


def test_a_row_has_its_pipelines_run_and_a_distrusted_roles_hop_is_an_outsiders():
    links = [{"session_name": "{run}", "url": "https://ci.example.com/{run}"}]
    lab = guarded(RECOMMENDED | {"run_links": links})
    since = lab.clock.now()
    user(lab, "robot")
    lab.settle()
    assert access(lab).json[0]["run_url"].startswith("https://ci.example.com/")
    assert lab.cli("distrust", DEPLOYER, "--since", iso(since), "--reason", "Leak", "--yes").status == 0
    assert access(lab).json[0]["via"][0]["standing"] == "outsider"


def test_a_sweep_passes_over_unchanged_roles_and_looks_at_all_once_a_policy_changes(lab):
    roles = [role(lab, f"reader-{index}", trusts(DATA)) for index in range(60)]
    lab.create_policy(WEB, "own")
    roles[0].iam(DEPLOYER, "AttachRolePolicy", PolicyArn=arn("own", type="policy"))
    calm(lab)

    def read_by(action):
        calls = lab.watch_calls()
        action()
        lab.sweep("--kind", "RoleTrust")
        return {request["RoleName"] for _, request in calls if request.operation == "ListRolePolicies"}

    assert read_by(lambda: None) == set()
    lab.lose_events()
    version = {
        "PolicyArn": arn("own", type="policy"),
        "PolicyDocument": json.dumps(EVERYTHING),
        "SetAsDefault": True,
    }
    assert read_by(lambda: roles[1].edit_permissions_boundary("dev")) == {"reader-1"}
    assert "reader-0" in read_by(lambda: roles[0].call("dev", "iam", "CreatePolicyVersion", **version))
    assert len(read_by(lambda: lab.apply(RECOMMENDED | {"owner": "platform"}))) == len(roles)


def test_a_period_says_for_how_long_a_groups_members_were_not_known(lab):
    people, since = People(lab), lab.clock.now()
    people.join("user-a", "operators")
    viewer = lab.permission_set()
    calm(lab), calm(lab)
    lab.lose_events()
    viewer.assign(people.ids["operators"], WEB, "deploy-sso")
    lab.run(3 * HOUR)
    calm(lab), calm(lab)
    result = access(lab, "--since", iso(since))
    assert (result.json[0]["principal"], role_in(result.json[0]["granted_by"])) == (None, "deploy-sso")
    assert "operators" in result.err
