import json

import pytest

from idwarden.deployment import names
from idwarden.primitives.clock import DAY, HOUR, iso
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.services.organizations import ORGANIZATION_ID, ROOT, WORKLOADS
from tests.audit.people import People
from tests.conformance.drivers.role_trust import GITHUB, way_in
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    EVERYTHING,
    GRANTORS,
    HOME,
    POLICY,
    RECOMMENDED,
    REGION,
    WEB,
    Established,
    caller,
    codes,
    finding,
    said,
)
from tests.paths.scenes import (
    DEPLOYER,
    STRANGER,
    allowing,
    arn,
    calm,
    guarded,
    put,
    role,
    service,
    trusts,
    user,
    with_code,
)

NEW = "new_administrator"


@pytest.fixture
def people(lab):
    return People(lab, users=("user-a", "user-b", "user-c"))


@pytest.fixture
def admin(lab):
    made = lab.permission_set("admin")
    made.attach(ADMIN_POLICY, "deploy-sso")
    assert calm(lab) == []
    return made


def test_a_pipeline_that_makes_an_administrator_alerts_once_within_a_minute_and_is_adopted(lab, people, admin):
    admin.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    [alert] = lab.alerts_within(58)
    path = "user-a -> permission set admin in web-prod -> policy AdministratorAccess"
    assert (finding(alert, NEW)["path"], caller(alert), alert["why"]) == (path, "deploy-sso", NEW)
    assert (alert["incident_id"], alert["affected_accounts"], calm(lab)) == (None, [WEB], [])
    assert lab.cli("status").status == 0


@pytest.mark.parametrize("how", ["assignment", "policy", "membership"])
def test_an_outsiders_call_is_one_alert_with_both_reasons(lab, people, admin, how):
    plain = lab.permission_set("plain")
    plain.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    admin.assign(people.ids["operators"], WEB, "deploy-sso")
    assert calm(lab) == []
    {
        "assignment": lambda: admin.assign(people.ids["user-a"], WEB, "dev", "USER"),
        "policy": lambda: plain.attach(ADMIN_POLICY),
        "membership": lambda: people.join("user-a", "operators", "dev"),
    }[how]()
    [alert] = lab.alerts_within(58)
    assert (finding(alert, NEW)["principals"], alert["why"]) == (["user-a"], "outsider")
    assert with_code(calm(lab), NEW) == []


def test_who_could_already_be_administrator_is_no_news(lab, people, admin):
    people.join("user-a", "operators")
    admin.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    calm(lab)
    admin.assign(people.ids["operators"], WEB, "deploy-sso")
    assert calm(lab) == []
    people.join("user-b", "operators")
    assert finding(*lab.alerts_within(58), NEW)["principals"] == ["user-b"]


def test_one_actors_further_administrators_are_one_later_alert_across_accounts_and_kinds(lab, people, admin):
    admin.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    assert len(lab.alerts_within(58)) == 1
    admin.assign(people.ids["user-b"], DATA, "deploy-sso", "USER")
    put(user(lab, "robot", by="deploy-sso"), EVERYTHING, "deploy-sso")
    assert lab.alerts_within(13 * 60) == []
    [alert] = lab.alerts_within(3 * 60)
    assert all(name in said(alert) for name in ("user-b", "robot")) and {WEB, DATA} <= {*alert["affected_accounts"]}
    assert calm(lab) == []


def test_a_temporary_grant_is_quiet_and_hides_no_lasting_one():
    lab = guarded(RECOMMENDED | {"temporary_grantors": GRANTORS})
    people, sets = People(lab), [lab.permission_set(name) for name in ("elevated", "lasting")]
    for each in sets:
        each.attach(ADMIN_POLICY, "deploy-sso")
    sets[0].assign(people.ids["user-a"], WEB, "elevator", "USER")
    assert calm(lab) == []
    sets[1].assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    assert codes(*lab.alerts_within(58)) == [NEW]


def test_a_deployer_sets_up_a_new_account_quietly_for_one_day(lab, people, admin):
    organizations = lab.transport()
    account = organizations("organizations", "CreateAccount", Email="a@example.com", AccountName="new")
    id = account["CreateAccountStatus"]["AccountId"]
    organizations("organizations", "MoveAccount", AccountId=id, SourceParentId=ROOT, DestinationParentId=WORKLOADS)
    admin.assign(people.ids["user-a"], id, "deploy-sso", "USER")
    assert lab.alerts_within(DAY) == []
    admin.assign(people.ids["user-b"], id, "deploy-sso", "USER")
    assert codes(*lab.alerts_within(58)) == [NEW]


@pytest.mark.parametrize("scope", [{"subjects": ["user-a"]}, {"match": {"accounts": [DATA]}}])
def test_a_waiver_covers_its_subject_or_the_account_reached_and_nothing_else(lab, people, admin, scope):
    lab.apply({"kind": "Waiver", "name": "known", "codes": [NEW], "reason": "Agreed", **scope})
    admin.assign(people.ids["user-a"], DATA, "deploy-sso", "USER")
    assert calm(lab) == [] and finding(*with_code(lab.records(), NEW), NEW)["waived_by"] == "known"
    admin.assign(people.ids["user-b"], WEB, "deploy-sso", "USER")
    assert codes(*lab.alerts_within(58)) == [NEW]


def test_the_first_inventory_is_quiet():
    lab = Established(validate=False)
    role(lab, "vendor", trusts(STRANGER), admin=True)
    put(user(lab, "robot"), EVERYTHING)
    lab.apply(RECOMMENDED)
    assert calm(lab) == [] and len(lab.cli("access", "--admin", "-o", "json").json) == 2


@pytest.mark.parametrize("last", ["trust", "permission", "policy", "key"])
def test_whichever_call_completes_a_chain_is_named_within_five_minutes(lab, last):
    robot, hop = user(lab, "robot", key=False), role(lab, "hop", trusts(WEB))
    top = role(lab, "top", service("ec2"), DATA)
    put(robot, allowing("sts:AssumeRole", arn("hop")))
    steps = {
        "trust": lambda by: top.update(by, trusts(WEB)),
        "permission": lambda by: put(hop, allowing("sts:Assume*", arn("t*", DATA)), by),
        "policy": lambda by: top.iam(by, "AttachRolePolicy", PolicyArn=ADMIN_POLICY),
        "key": robot.edit_access_keys,
    }
    for name in sorted(steps.keys() - {last}):
        steps[name](DEPLOYER)
    assert calm(lab) == []
    steps[last]("deploy-last")
    [alert] = lab.alerts_within(58)
    path = "user robot in web-prod -> role hop in web-prod -> role top in data-prod -> policy AdministratorAccess"
    assert (finding(alert, NEW)["path"], caller(alert), DATA in alert["affected_accounts"]) == (
        path,
        "deploy-last",
        True,
    )
    assert calm(lab) == []


def test_two_hops_that_are_added_at_once_by_two_workers_alert_once(lab):
    robot, top = user(lab, "robot"), role(lab, "top", trusts(WEB), DATA)
    calm(lab)
    put(robot, allowing("sts:AssumeRole"))
    lab.run(0)
    # The first worker's entries are not there yet when the second reads them.
    table = lab.dynamodb.tables[names.STATE_TABLE]
    key = max(key for key in table.items if key[0] == f"access#{WEB}")
    item = table.items[key]
    lab.dynamodb._store(table, key, None)
    top.iam(DEPLOYER, "AttachRolePolicy", PolicyArn=ADMIN_POLICY)
    assert lab.alerts_within(10) == []
    lab.dynamodb._store(table, key, item)
    assert [codes(each) for each in lab.alerts_within(280)] == [[NEW]] and calm(lab) == []


@pytest.mark.parametrize("by", [DEPLOYER, "dev"])
@pytest.mark.parametrize("shared", ["policy", "group", "group's policy"])
def test_a_change_to_what_is_shared_counts_for_whoever_holds_it(lab, by, shared):
    robot, policy = user(lab, "robot"), arn("own", type="policy")
    lab.create_policy(WEB, "own")
    robot.edit_groups(DEPLOYER)
    robot.iam(DEPLOYER, "AttachUserPolicy", PolicyArn=policy) if shared == "policy" else robot.call(
        DEPLOYER, "iam", "AttachGroupPolicy", GroupName="staff", PolicyArn=policy
    )
    assert calm(lab) == []
    everything = {"PolicyDocument": json.dumps(EVERYTHING)}
    if shared == "group":
        robot.call(by, "iam", "PutGroupPolicy", GroupName="STAFF", PolicyName="all", **everything)
    else:
        robot.call(by, "iam", "CreatePolicyVersion", PolicyArn=policy, SetAsDefault=True, **everything)
    [alert] = lab.alerts_within(58)
    assert (finding(alert, NEW)["principals"], caller(alert), calm(lab)) == (["robot"], by, [])


def test_a_pipelines_new_version_of_a_sets_policy_alerts(lab, people):
    lab.create_policy(WEB, "own")
    (ops := lab.permission_set()).attach("own", "deploy-sso")
    ops.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    calm(lab)
    version = {
        "PolicyArn": arn("own", type="policy"),
        "PolicyDocument": json.dumps(EVERYTHING),
        "SetAsDefault": True,
    }
    lab.role(WEB, DEPLOYER)("iam", "CreatePolicyVersion", **version)
    assert (finding(*lab.alerts_within(58), NEW)["principals"], calm(lab)) == (["user-a"], [])


@pytest.mark.parametrize("in_history", [True, False])
def test_an_administrator_whose_event_is_lost_alerts_once_after_the_sweep(lab, in_history):
    publish = role(lab, "publish", way_in())
    calm(lab)
    lab.lose_events()
    publish.iam(DEPLOYER, "AttachRolePolicy", PolicyArn=ADMIN_POLICY)
    if not in_history:
        lab.cloudtrail.history.clear()
    lab.run(HOUR)
    [alert] = calm(lab)
    assert ("No event says" in finding(alert, NEW)["message"], calm(lab)) == (not in_history, [])


def test_an_administrator_who_came_and_went_before_any_read_is_told_of(lab):
    publish = role(lab, "publish", way_in())
    calm(lab)
    lab.delay_events(DEPLOYER, 300)
    publish.iam(DEPLOYER, "AttachRolePolicy", PolicyArn=ADMIN_POLICY)
    lab.run(100)
    ended = lab.clock.now()
    publish.iam(DEPLOYER, "DetachRolePolicy", PolicyArn=ADMIN_POLICY)
    assert "That ended" in said(*calm(lab))
    assert lab.cli("access", "--admin", "--at", iso(ended - 1), "-o", "json").json


def test_narrowing_or_respelling_an_administrators_role_is_no_news(lab):
    publish = role(lab, "publish", way_in("repo:acme/*"), admin=True)
    put(publish, EVERYTHING)
    calm(lab)
    publish.update(DEPLOYER, way_in("repo:acme/web:ref:refs/heads/main", aud="sts.amazonaws.com"))
    publish.iam(DEPLOYER, "DetachRolePolicy", PolicyArn=ADMIN_POLICY)
    put(publish, allowing("iam:*"))
    assert calm(lab) == []


@pytest.mark.parametrize("statement", [trusts(STRANGER), trusts(arn("theirs", STRANGER)), way_in("repo:other/x:*")])
def test_an_outside_party_is_news_once_in_the_whole_organization(lab, statement):
    role(lab, "first", statement)
    role(lab, "second", statement, DATA)
    [alert] = lab.alerts_within(58)
    assert (codes(alert)[-1], alert["incident_id"]) == ("new_external_party", None)
    lab.run(30 * DAY)
    role(lab, "third", statement, HOME)
    assert calm(lab) == []


def test_our_own_accounts_and_listed_tenants_are_no_outside_party(lab):
    lab.apply({"kind": "Rule", "name": "ours", "check": "oidc_tenant", "tenants": {GITHUB: ["Acme"]}})
    in_organization = trusts("*", StringEquals={"aws:PrincipalOrgID": ORGANIZATION_ID})
    for index, statement in enumerate((trusts(DATA), way_in(), in_organization, way_in(url="idp.example.com"))):
        role(lab, f"role-{index}", statement)
    assert calm(lab) == []


@pytest.mark.parametrize(
    ("conditions", "wide"),
    [
        ({}, True),
        ({"StringEquals": {"sts:ExternalId": "guessable"}}, True),
        ({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/admin"}}, True),
        ({"StringEqualsIfExists": {"aws:PrincipalOrgID": ORGANIZATION_ID}}, True),
        ({"StringNotEquals": {"aws:PrincipalAccount": STRANGER}}, True),
        ({"StringLike": {"aws:PrincipalOrgID": "o-*"}}, True),
        ({"StringEquals": {"AWS:principalorgid": ORGANIZATION_ID}}, False),
        ({"ForAnyValue:StringLike": {"aws:PrincipalOrgPaths": f"{ORGANIZATION_ID}/*"}}, False),
        ({"ArnLike": {"aws:PrincipalArn": arn("*", DATA)}}, False),
        ({"StringEquals": {"aws:PrincipalAccount": [WEB, DATA]}}, False),
    ],
)
def test_a_role_that_any_account_can_assume_is_an_incident_whoever_made_it(lab, conditions, wide):
    made = role(lab, "open", trusts("*", **conditions))
    assert [codes(each) for each in lab.alerts_within(58)] == [["trust_too_wide"]] * wide
    assert (lab.status(made.resource)["incident_state"] == "open") == wide


def test_a_deny_for_everyone_outside_the_organization_fences_a_role(lab):
    fence = trusts("*", StringNotEquals={"aws:PrincipalOrgID": ORGANIZATION_ID}) | {"Effect": "Deny"}
    role(lab, "open", service("ec2")).update(DEPLOYER, trusts("*"), fence)
    assert calm(lab) == []


@pytest.mark.parametrize("statement", [trusts(DATA), trusts(arn("x", type="user")), service("rolesanywhere")])
def test_an_outsiders_role_alerts_unless_it_only_runs_a_service(lab, statement):
    put(role(lab, "function", service("lambda"), by="dev"), EVERYTHING, "dev")
    assert calm(lab) == [] == lab.statuses("RoleTrust")
    role(lab, "way-in", statement, by="dev")
    assert "outsider_created" in codes(*lab.alerts_within(58))


def test_replacing_an_inline_policy_is_explained_by_its_call(lab):
    put(made := role(lab, "reader", trusts(DATA)), POLICY)
    calm(lab)
    put(made, allowing("s3:GetObject"))
    assert calm(lab) == [] and lab.status(made.resource)["outcome"] == "in_sync"
    made.iam("dev", "DeleteRolePolicy", PolicyName="extra")
    assert [caller(each) for each in calm(lab)] == ["dev"]


def test_a_policy_on_a_trusted_role_opens_no_suspect_period(lab):
    role(lab, "deploy-web", trusts(DATA)).edit_managed_policies("dev")
    assert with_code(alerts := calm(lab), "trust_taken") == [] != alerts


@pytest.mark.parametrize("operation", ["UpdatePassword", "DeleteMfaDeviceForUser"])
def test_a_reset_of_a_persons_sign_in_alerts_with_their_name(lab, people, operation):
    lab.inject("helpdesk", "sso-directory", operation, userId=people.ids["user-a"])
    [alert] = lab.alerts_within(58)
    assert "user-a" in finding(alert, "sign_in_reset")["message"]


def test_a_users_own_calls_other_spellings_and_renames_are_heard(lab):
    robot = user(lab, "Robot")
    robot.edit_console_password(DEPLOYER)
    calm(lab)
    lab.transport(Identity(WEB, "Robot"))("iam", "CreateAccessKey")
    assert lab.alerts_within(58)[0]["resource"] == robot.resource
    robot.call("dev", "iam", "UpdateLoginProfile", UserName="ROBOT", Password="synthetic-password")
    assert "credential_changed" in codes(*lab.alerts_within(58))
    robot.iam("dev", "UpdateUser", NewUserName="innocent")
    assert {each["name"] for each in calm(lab)} == {"Robot", "innocent"}
    assert "synthetic" not in lab.everything_kept()


def test_what_was_gathered_is_told_even_if_its_account_closes_and_later_grants_alert_at_once(lab):
    for name, account in (("first", WEB), ("second", DATA)):
        put(user(lab, name, account), EVERYTHING)
        lab.run(30)
    lab.alerts()
    lab.transport()("organizations", "CloseAccount", AccountId=DATA)
    lab.run(120), lab.functions.tick()
    assert "second" not in said(*lab.alerts_within(HOUR))
    put(user(lab, "third"), EVERYTHING)
    assert "third" in said(*lab.alerts_within(58))
    lab.functions.tick()
    assert "second" in said(*with_code(lab.alerts_within(300), NEW))


def test_a_fence_lets_in_whom_it_spares_and_hides_nobody(lab):
    def fence(*accounts):
        return trusts("*", StringNotEquals={"aws:PrincipalAccount": accounts}) | {"Effect": "Deny"}

    made = role(lab, "open", trusts(DATA), admin=True)
    made.update(DEPLOYER, trusts("*"), fence(DATA, HOME))
    assert calm(lab) == []
    made.update(DEPLOYER, trusts("*"), fence(DATA, HOME, STRANGER))
    assert {NEW, "new_external_party"} <= set(codes(*calm(lab)))


def test_a_role_for_anyone_hides_no_other_administrator(lab):
    role(lab, "open", trusts("*"), admin=True)
    calm(lab)
    put(user(lab, "robot"), allowing("*", "arn:aws:iam::*"))
    assert finding(*calm(lab), NEW)["principals"] == ["robot"]


def test_in_a_list_of_patterns_only_an_addition_is_news_and_a_further_claim_is_none(lab):
    def any_of(*subjects, **claims):
        statement = way_in(subjects, **claims)
        return statement | {"Condition": {"ForAnyValue:StringLike": statement["Condition"]["StringLike"]}}

    made = role(lab, "publish", any_of("repo:acme/a:*"), admin=True)
    calm(lab)
    made.update(DEPLOYER, any_of("repo:acme/a:*", "repo:acme/b:*"))
    assert codes(*calm(lab))[-1] == NEW
    made.update(DEPLOYER, any_of("repo:acme/b:*", repository_owner_id="7"))
    assert calm(lab) == []


def test_a_role_for_the_whole_organization_needs_no_permission_in_its_own_account(lab, people):
    role(lab, "top", trusts("*", StringEquals={"aws:PrincipalOrgID": ORGANIZATION_ID}), admin=True)
    viewer = lab.permission_set()
    calm(lab)
    viewer.assign(people.ids["user-a"], WEB, "deploy-sso", "USER")
    assert finding(*lab.alerts_within(58), NEW)["principals"] == ["user-a"]


def test_a_service_that_is_passed_a_role_and_our_own_identity_pool_are_no_news(lab):
    role(lab, "deploy-stacks", service("cloudformation"), admin=True)
    settings = {"IdentityPoolName": "app", "AllowUnauthenticatedIdentities": False}
    pool = lab.role(WEB, DEPLOYER)("cognito-identity", "CreateIdentityPool", REGION, **settings)["IdentityPoolId"]
    lab.run(10)
    guests = way_in(None, "cognito-identity.amazonaws.com", aud=pool)
    role(lab, "guests", guests | {"Principal": {"Federated": "cognito-identity.amazonaws.com"}})
    assert calm(lab) == []


def test_a_pipelines_renames_are_explained_by_their_calls(lab):
    robot = user(lab, "robot")
    robot.edit_groups(DEPLOYER)
    calm(lab)
    robot.call(DEPLOYER, "iam", "UpdateGroup", GroupName="staff", NewGroupName="crew")
    assert calm(lab) == []
    robot.call(DEPLOYER, "iam", "UpdateUser", UserName="ROBOT", NewUserName="Robot")
    assert calm(lab) == []


def test_the_daily_sweep_finds_an_administrator_who_came_and_went_with_both_events_lost(lab):
    robot = user(lab, "robot")
    calm(lab)
    lab.lose_events()
    put(robot, EVERYTHING, "dev")
    robot.iam("dev", "DeleteUserPolicy", PolicyName="extra")
    for _ in range(31):
        lab.functions.tick()
        lab.run(HOUR)
    assert "That ended" in said(*with_code(lab.alerts(), NEW))


def test_opening_a_role_that_only_ran_a_service_is_one_alert_and_no_missed_event(lab):
    function = role(lab, "function", service("lambda"), by="dev", admin=True)
    lab.run(HOUR)
    function.update("dev", trusts(STRANGER))
    [alert] = lab.alerts_within(58)
    assert (NEW in codes(alert), calm(lab)) == (True, [])
