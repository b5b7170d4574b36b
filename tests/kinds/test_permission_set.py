import json

import pytest

from idwarden.aws.calls import AwsError
from idwarden.primitives.clock import DAY, HOUR
from idwarden_cli.sandbox.functions import Crash
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.organizations import WORKLOADS
from tests.lab import (
    ADMIN_POLICY,
    DATA,
    DRIFT_ONLY,
    HOME,
    MANAGEMENT,
    POLICY,
    VIEW_ONLY,
    WEB,
    Established,
    cli,
    codes,
    finding,
    outcomes,
)

BOTH = [WEB, DATA]
TRUSTING_DEV = {"kind": "Defaults", "name": "dev", "trusted_deployers": ["arn:aws:iam::*:role/dev"]}


def in_use(lab, accounts=BOTH, **fields):
    """A set that a group has in these accounts."""
    group, found = lab.principal("Group", "operators"), lab.permission_set(**fields)
    for account in accounts:
        found.assign(group, account, "deploy-sso")
    lab.run(600)
    lab.apply(DRIFT_ONLY)
    return found, group


def called(lab):
    return [record["eventName"] for record in lab.writes()]


def validate(**spec):
    document = {"kind": "PermissionSet", "account": HOME, "region": "us-east-1", "name": "operations", "spec": spec}
    return cli("validate", "-", stdin=json.dumps(document))


def test_s1_a_missing_policy_is_named_with_its_account_and_a_later_success_clears_it(lab):
    found, _ = in_use(lab)
    lab.apply(TRUSTING_DEV)
    lab.create_policy(WEB, "ops-extra")
    found.attach("ops-extra")
    found.provision()
    lab.run(300)
    alert = lab.alert()
    cause = finding(alert, "missing_customer_policy")
    assert (alert["outcome"], alert["name"], cause["accounts"]) == ("provisioning_failed", "operations", [DATA])
    assert (
        cause["reason"]
        == f"Received a 404 status error: Not supported policy arn:aws:iam::{DATA}:policy/ops-extra."
    )
    assert "create-policy --policy-name ops-extra" in cause["fix"] and "/dev/" in alert["actor"]["arn"]
    lab.sweep()
    assert lab.alerts() == []
    lab.create_policy(DATA, "ops-extra")
    found.provision()
    lab.run(300)
    cleared = lab.alert()
    assert (cleared["outcome"], cleared["incident_id"], cleared["incident_state"]) == (
        "provisioned",
        alert["incident_id"],
        "resolved",
    )


@pytest.mark.parametrize("command", ["check", "plan"])
def test_s1_the_failure_is_predicted_before_the_policy_is_attached(lab, command):
    found, _ = in_use(lab)
    lab.create_policy(WEB, "ops-extra")
    result = lab.with_documents(command, found.document(customer_managed_policies=[{"name": "ops-extra"}]))
    cause = finding(result.json[0], "missing_customer_policy")
    assert (result.status, cause["accounts"], cause["predicted"]) == (2, [DATA], True)


def test_the_loop_predicts_the_failure_when_a_policy_is_attached(lab):
    found, _ = in_use(lab)
    found.attach("ops-extra")
    lab.run(300)
    assert finding(lab.alert(), "missing_customer_policy")["message"].startswith("Provisioning will fail.")


def test_a_missing_boundary_is_told_from_a_missing_policy(lab):
    found, _ = in_use(lab)
    found.call(
        "PutPermissionsBoundaryToPermissionSet",
        PermissionsBoundary={"CustomerManagedPolicyReference": {"Name": "cap"}},
    )
    found.provision()
    lab.run(300)
    alert = lab.alert()
    assert finding(alert, "missing_boundary_policy")["accounts"] == BOTH and "missing_customer_policy" not in codes(
        alert
    )


def test_s2_the_policy_quota_has_both_numbers(lab):
    found, _ = in_use(lab)
    lab.apply(TRUSTING_DEV)
    lab.iam.policy_quotas[WEB] = 20
    for number in range(11):
        found.attach(f"arn:aws:iam::aws:policy/P{number}")
    found.provision()
    lab.run(300)
    cause = finding(lab.alert(), "managed_policy_quota")
    assert (cause["count"], cause["quota"], cause["accounts"]) == (11, 10, [DATA])
    assert "Service Quotas" in cause["fix"] and "us-east-1" in cause["fix"]


def test_s3_a_destroy_races_and_nobody_gets_their_access_back(lab):
    found, group = in_use(lab)
    found.attach(VIEW_ONLY)
    found.provision()
    found.manage(session_duration="1h", assignments=[{"group": "operators", "accounts": BOTH}])
    found.unassign(group, WEB)
    found.call("DetachManagedPolicyFromPermissionSet", ManagedPolicyArn=VIEW_ONLY)
    found.provision()
    lab.settle()
    assert finding(lab.alerts()[0], "assignment_race")["severity"] == "low"
    assert (found.assigned(WEB), WEB in found.live.provisioned, called(lab)) == (set(), False, [])


def test_s4_the_role_quota_is_explained_for_an_unmanaged_set(lab):
    lab.iam.role_quotas[WEB] = 1
    in_use(lab, [WEB])
    lab.permission_set("second").assign(lab.principal("User", "user-1"), WEB, type="USER")
    lab.run(300)
    cause = finding(lab.alert(), "role_quota")
    assert (cause["account"], cause["quota"], cause["count"]) == (WEB, 1, 1)


def test_s5_a_suspended_account_is_not_retried(lab):
    found, group = in_use(lab, [WEB])
    lab.organizations.accounts[DATA].state = "SUSPENDED"
    found.assign(group, DATA)
    lab.run(300)
    assert finding(lab.alert(), "account_unavailable")["account"] == DATA
    found.manage(assignments=[{"group_id": group, "accounts": BOTH}], restore_assignments=["add"])
    assert called(lab) == []


def test_s6_a_delegated_administrator_cannot_assign_to_the_management_account():
    lab = Established(delegated=True)
    found, group = in_use(lab)
    with pytest.raises(AwsError):
        found.assign(group, MANAGEMENT)
    lab.run(300)
    alert = lab.alert()
    assert (alert["outcome"], codes(alert), alert["findings"][0]["account"]) == (
        "rejected",
        ["management_account"],
        MANAGEMENT,
    )


def policy_of(size):
    policy = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": ["s3:A"] * 900, "Resource": "*", "Sid": ""}],
    }
    policy["Statement"][0]["Sid"] = "x" * (size - len(json.dumps(policy, separators=(",", ":"))))
    return policy


def test_s7_whitespace_does_not_count_towards_the_inline_limit():
    refused, indented = validate(inline_policy=policy_of(10405)), json.dumps(policy_of(9000), indent=3)
    assert refused.status == 1 and "10405" in refused.err and "10240" in refused.err
    assert len(indented) > 20000 and validate(inline_policy=indented).status == 0


def test_s8_explain_says_when_the_reason_is_missing():
    pasted = (
        "╷\n│ Error: waiting for SSO Permission Set to provision: unexpected state\n│ 'FAILED', wanted target "
        "'SUCCEEDED'. last error:\n│ %!s(<nil>)\n│\n│   with aws_x.y,\n╵"
    )
    found = cli("explain", pasted, "--output", "json").json
    assert (found["code"], "missing" in found["message"]) == ("unknown", True)
    assert "describe-permission-set-provisioning-status" in found["fix"]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (
            "missing_customer_policy",
            "│ last error: Received a 404 status error: Not\n│ supported policy\n│ "
            f"arn:aws:iam::{WEB}:policy/team/X.",
        ),
        ("assignment_race", "Received a 404 status error: Assignment not found."),
        (
            "assignment_race",
            f"Received a 404 status error: Permission set provision not found in AWS account {WEB}.",
        ),
        (
            "missing_sso_permission",
            "User: x is not authorized to perform: sso:ProvisionPermissionSet on resource: "
            f"arn:aws:sso:::account/{WEB} because",
        ),
        (
            "missing_iam_permission",
            "Received a 403 status error: Access denied by IAM. x is not authorized to perform: "
            "iam:ListRolePolicies on resource: role R",
        ),
        ("managed_policy_quota", "Cannot exceed quota for PoliciesPerRole: 10"),
        ("role_quota", "Cannot exceed quota for RolesPerAccount: 1000"),
        (
            "policy_too_large",
            "the InlinePolicy Document is 10405 bytes which has exceeded the maximum limit of 10240 bytes",
        ),
        (
            "malformed_policy",
            'Value "Invalid PermissionsPolicy Document" failed to satisfy constraint: length less than or '
            "equal to 1024",
        ),
        ("account_unavailable", f"Obtaining permissions to manage your AWS account '{WEB}' is taking longer"),
        ("throttled", "ThrottlingException: Rate exceeded"),
        ("unknown", "An unexpected internal service exception was encountered {not a template}"),
    ],
)
def test_explain_knows_each_message(code, text):
    found = cli("explain", "-", "--output", "json", stdin=text).json
    assert found["code"] == code and found["fix"]


def test_s9_a_deleted_user_is_shown_by_id_as_an_orphan(lab):
    found, _ = in_use(lab)
    user = lab.principal("User", "user-1")
    found.assign(user, WEB, type="USER")
    lab.transport()("identitystore", "DeleteUser", IdentityStoreId=IDENTITY_STORE_ID, UserId=user)
    lab.run(60)
    [record] = lab.with_documents(
        "check", found.document(assignments=[{"group": "operators", "accounts": BOTH}])
    ).json
    assert f"{user} (an orphan" in finding(record, "assignment_added")["message"]
    [captured] = lab.cli("capture", "--kind", "PermissionSet", "--output", "json").json
    assert captured["spec"]["assignments"] == [
        {"group": "operators", "accounts": BOTH},
        {"user_id": user, "accounts": [WEB]},
    ]


def test_s10_accounts_without_the_latest_version_are_named(lab):
    found, _ = in_use(lab)
    found.manage("alert", session_duration="1h")
    found.attach(VIEW_ONLY)
    lab.run(300)
    assert finding(lab.alert(), "not_provisioned")["accounts"] == BOTH


@pytest.mark.parametrize("reason", ["Something new", ""])
def test_an_unknown_or_empty_reason_is_passed_on_as_such(lab, reason):
    found, _ = in_use(lab)
    lab.identity_center.next_failures.append(reason)
    request = found.provision()["PermissionSetProvisioningStatus"]["RequestId"]
    lab.run(300)
    cause = finding(lab.alert(), "unknown")
    assert cause["reason"] == reason and request in cause["fix"]


def test_a_request_that_never_ends_is_one_alert(lab):
    found, _ = in_use(lab)
    found.provision()
    lab.identity_center.running.clear()
    calls = lab.watch_calls()
    lab.run(3 * HOUR)
    assert codes(lab.alert()) == ["request_stuck"]
    assert sum(request.operation == "DescribePermissionSetProvisioningStatus" for _, request in calls) < 30


def test_one_cause_in_300_accounts_is_one_alert():
    lab = Established(extra_accounts=300, validate=False)
    found, group = lab.permission_set(), lab.principal("Group", "operators")
    found.attach("ops-extra", "deploy-sso")
    lab.apply(DRIFT_ONLY)
    lab.run(120)
    accounts = [account for account in lab.organizations.accounts if account.startswith("5")]
    for account in accounts:
        found.assign(group, account)
        lab.run()
    lab.settle()
    assert codes(lab.alert())[0] == "missing_customer_policy"
    assert finding(lab.status(found.resource), "missing_customer_policy")["accounts"][:200] == accounts[:200]


def test_the_sweep_finds_a_lost_failure_and_leaves_old_history_alone(lab):
    lab.lose_events()
    old, new, group = lab.permission_set("old"), lab.permission_set("new"), lab.principal("Group", "operators")
    old.attach("absent")
    old.assign(group, WEB)
    lab.run(3 * DAY)
    lab.sweep()
    assert lab.alerts() == []
    new.attach("absent")
    new.assign(group, WEB)
    lab.run(60)
    lab.sweep()
    lab.sweep()
    alert = lab.alert()
    assert (alert["name"], alert["outcome"]) == ("new", "provisioning_failed")


def test_a_tools_many_calls_are_one_incident_restored_and_provisioned(lab):
    found, _ = in_use(lab, Description="Operations", RelayState="https://example.com/a")
    found.manage(session_duration="1h", managed_policies=[], inline_policy=None, permissions_boundary=None)
    found.attach(ADMIN_POLICY)
    found.call("UpdatePermissionSet", SessionDuration="PT12H", RelayState="https://example.com/a")
    found.call("PutInlinePolicyToPermissionSet", InlinePolicy=json.dumps(POLICY))
    found.call("PutPermissionsBoundaryToPermissionSet", PermissionsBoundary={"ManagedPolicyArn": VIEW_ONLY})
    found.provision()
    lab.settle()
    (opened, alert), live = lab.alerts(), found.live
    assert (opened["outcome"], opened["severity"], opened["incident_id"]) == (
        "drifted",
        "critical",
        alert["incident_id"],
    )
    assert (alert["outcome"], alert["severity"], alert["incident_state"]) == ("restored", "critical", "resolved")
    assert (live.managed, live.inline, live.boundary, set(live.provisioned.values())) == (
        [],
        "",
        None,
        {live.version},
    )
    assert [live.described[key] for key in ("SessionDuration", "RelayState", "Description")] == [
        "PT1H",
        "https://example.com/a",
        "Operations",
    ]
    assert called(lab).count("ProvisionPermissionSet") == 1


def test_apply_writes_every_field_and_provisions(lab):
    found, _ = in_use(lab)
    for account in BOTH:
        lab.create_policy(account, "ops-extra")
    spec = {
        "session_duration": "PT90M",
        "relay_state": "https://example.com",
        "description": "Ops",
        "inline_policy": POLICY,
    }
    spec |= {
        "managed_policies": [VIEW_ONLY],
        "customer_managed_policies": [{"name": "ops-extra"}],
        "permissions_boundary": {"name": "ops-extra"},
    }
    found.manage(**spec)
    assert lab.alert()["outcome"] == "restored"
    assert outcomes(lab.with_documents("check", found.document(**spec)).json) == ["in_sync"]


def test_an_inline_policy_is_compared_by_meaning(lab):
    found = lab.permission_set()
    first, second = (
        {"Effect": "Allow", "Action": ["b:B", "a:A"], "Resource": "*"},
        {"Effect": "Deny", "Action": "c:C", "Resource": ["*"]},
    )
    found.call(
        "PutInlinePolicyToPermissionSet",
        InlinePolicy=json.dumps({"Statement": [first, second], "Version": "2012-10-17"}, indent=4),
    )
    same = {
        "Version": "2012-10-17",
        "Statement": [second | {"Action": ["c:C"], "Resource": "*"}, first | {"Action": ["a:A", "b:B"]}],
    }
    other = {"Version": "2012-10-17", "Statement": [first]}
    assert [lab.with_documents("check", found.document(inline_policy=each)).status for each in (same, other)] == [
        0,
        2,
    ]


@pytest.mark.parametrize(
    ("opted", "kept", "regained"),
    [([], True, False), (["add"], True, True), (["remove"], False, False), (["add", "remove"], False, True)],
)
def test_each_direction_of_an_assignment_needs_its_own_opt_in(lab, opted, kept, regained):
    found, group = in_use(lab)
    found.manage(assignments=[{"group": "operators", "ous": [WORKLOADS]}], restore_assignments=opted)
    user = lab.principal("User", "user-1")
    found.assign(user, WEB, type="USER")
    found.unassign(group, DATA)
    lab.settle()
    assert (user in found.assigned(WEB), group in found.assigned(DATA)) == (kept, regained)
    alerts = lab.alerts()
    assert sorted(codes(alerts[0])) == ["assignment_added", "assignment_missing"]
    assert outcomes(alerts) == ["drifted", *["restored"] * bool(opted)]


def test_a_long_restore_of_assignments_is_not_a_fight():
    lab = Established(extra_accounts=25)
    found, group = in_use(lab)
    found.manage(
        assignments=[{"group": "operators", "ous": [WORKLOADS], "except_accounts": [DATA]}],
        restore_assignments=["add", "remove"],
    )
    assert (
        len(found.live.assignments) == 26
        and DATA not in found.live.assignments
        and found.assigned("500000000025") == {group}
    )
    assert outcomes(lab.alerts()) == ["drifted", "restored"] and lab.cli("status").status == 0


def test_with_scope_groups_users_are_left_alone(lab):
    found, _ = in_use(lab)
    found.manage(
        assignments=[{"group": "operators", "accounts": BOTH}],
        assignment_scope="groups",
        restore_assignments=["remove"],
    )
    found.assign(lab.principal("User", "user-1"), WEB, type="USER")
    lab.settle()
    assert (lab.alerts(), called(lab)) == ([], [])


def test_an_ou_that_is_gone_is_an_error_and_not_an_empty_list(lab):
    found, _ = in_use(lab)
    unit = lab.transport()("organizations", "CreateOrganizationalUnit", ParentId=WORKLOADS, Name="sub")[
        "OrganizationalUnit"
    ]["Id"]
    found.manage(
        assignments=[{"group": "operators", "accounts": BOTH, "ous": [unit]}], restore_assignments=["remove"]
    )
    del lab.organizations.units[unit]
    lab.sweep()
    assert (lab.alert()["outcome"], called(lab)) == ("error", [])


def test_a_set_in_the_management_account_is_never_written_to(lab):
    found, _ = in_use(lab, [HOME])
    found.manage(managed_policies=[])
    found.attach(ADMIN_POLICY)
    lab.settle()
    alert = lab.alert()
    assert (alert["outcome"], "management_account" in codes(alert), called(lab)) == ("restore_failed", True, [])


def test_pending_edits_of_unmanaged_fields_are_not_published(lab):
    found, _ = in_use(lab)
    found.manage(session_duration="1h")
    found.attach(ADMIN_POLICY)
    found.call("UpdatePermissionSet", SessionDuration="PT2H")
    lab.settle()
    assert finding(lab.alert(), "not_provisioned")["unpublished"] == ["managed_policies"]
    assert called(lab) == ["UpdatePermissionSet"]


@pytest.mark.parametrize(
    ("reasons", "provisions", "outcome"),
    [
        (["Rate exceeded"], 2, "restored"),
        (["Rate exceeded"] * 9, 3, "restore_failed"),
        (["Cannot exceed quota for RolesPerAccount: 1000"], 1, "restore_failed"),
    ],
)
def test_only_transient_causes_are_retried_and_only_so_often(lab, reasons, provisions, outcome):
    found, _ = in_use(lab)
    found.manage(managed_policies=[])
    lab.identity_center.next_failures += reasons
    found.attach(VIEW_ONLY)
    lab.run(3 * HOUR)
    lab.sweep()
    assert (called(lab).count("ProvisionPermissionSet"), outcomes(lab.alerts())) == (
        provisions,
        ["drifted", outcome],
    )


def test_a_worker_that_dies_before_provisioning_is_finished_by_the_next(lab):
    found, _ = in_use(lab)
    found.manage(managed_policies=[])
    lab.fail("ProvisionPermissionSet", Crash(), 1)
    found.attach(ADMIN_POLICY)
    found.provision()
    lab.settle()
    assert outcomes(lab.alerts()) == ["drifted", "restored"]
    assert set(found.live.provisioned.values()) == {found.live.version}


def test_an_event_lists_assignments_in_its_own_account_only():
    lab = Established(extra_accounts=30)
    accounts = [account for account in lab.organizations.accounts if account != HOME]
    found, _ = in_use(lab, accounts)
    found.manage("alert", managed_policies=[], assignments=[{"group": "operators", "ous": [WORKLOADS]}])
    assert lab.alerts() == []
    calls = lab.watch_calls()
    found.assign(lab.principal("Group", "others"), WEB)
    found.attach(VIEW_ONLY)
    lab.settle()
    assert {request["AccountId"] for _, request in calls if request.operation == "ListAccountAssignments"} == {WEB}


def test_events_count_only_from_the_accounts_that_administer(lab):
    found, _ = in_use(lab)
    before = lab.records()
    with pytest.raises(AwsError):
        found.call("DeletePermissionSet", account=WEB)
    lab.settle()
    assert lab.records() == before


def test_a_throttled_call_alerts_only_if_it_is_not_retried(lab):
    found, _ = in_use(lab)

    def throttled(role):
        request = lab.request(
            lab.role(HOME, role).identity,
            "sso-admin",
            "ProvisionPermissionSet",
            "us-east-1",
            {"PermissionSetArn": found.arn},
        )
        lab.cloudtrail.log(request, None, AwsError("ThrottlingException", "Rate exceeded"))
        lab.run(3)

    throttled("dev")
    found.provision("dev")
    lab.settle()
    assert lab.alerts() == []
    throttled("impatient")
    lab.settle()
    assert "impatient" in finding(lab.alert(), "throttled")["message"]


def test_an_older_event_that_names_no_set_causes_a_rescan(lab):
    found, _ = in_use(lab)
    found.manage("alert", managed_policies=[])
    lab.lose_events()
    found.attach(VIEW_ONLY)
    lab.heal()
    [(_, record)] = lab.cloudtrail.history[HOME, "us-east-1", "AttachManagedPolicyToPermissionSet"]
    lab.eventbridge.publish(record | {"eventName": "UpdateProfile", "requestParameters": {"profileId": "p-1"}})
    lab.run(120)
    assert lab.alert()["trigger"]["event_name"] == "UpdateProfile"


def test_a_set_that_is_made_anew_keeps_its_desired_config(lab):
    found = lab.permission_set().manage(session_duration="1h")
    found.call("DeletePermissionSet")
    lab.run(120)
    assert lab.alert()["outcome"] == "deleted"
    again = lab.permission_set(SessionDuration="PT4H")
    lab.settle()
    assert (again.live.described["SessionDuration"], lab.alerts()[-1]["incident_state"]) == ("PT1H", "open")
    assert codes(lab.status(found.resource)) == ["outsider_created"]


def test_an_edit_during_a_sweep_does_not_make_its_event_read_every_account():
    lab = Established(extra_accounts=100, validate=False)
    found, _ = in_use(lab, [account for account in lab.organizations.accounts if account != HOME])
    found.manage("alert", managed_policies=[], assignments=[{"group": "operators", "ous": [WORKLOADS]}])
    reads = []

    def intercept(request, proceed):
        if request.operation == "ListAccountAssignments":
            reads.append(lab.clock.now())
            if len(reads) == 5:
                found.attach(VIEW_ONLY)
                lab.functions.step("idwarden-events")
        return proceed()

    lab.intercept = intercept
    lab.sweep("--kind", "PermissionSet")
    lab.settle()
    assert len(reads) >= 102 and all(seventh - first >= 1 for first, seventh in zip(reads, reads[6:], strict=False))
