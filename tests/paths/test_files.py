"""`import` and `gate` for roles and users. The state, plans and templates are synthetic."""

import json

from tests.conformance.drivers.role_trust import policy
from tests.lab import ADMIN_POLICY, DATA, POLICY, VIEW_ONLY, WEB, cli
from tests.own_code.plans import change
from tests.own_code.test_gate import failing, gate
from tests.paths.scenes import arn, calm, role, service, trusts, user

ROLE = {"name": "reader", "arn": arn("reader"), "assume_role_policy": policy(trusts(DATA))}
USER = {"name": "robot", "arn": arn("robot", type="user")}


def specs(file):
    result = cli("import", "-", "--account", WEB, "--output", "json", stdin=json.dumps(file))
    assert result.status == 0 and "hunter2" not in result.out + result.err, result.err
    return {each["name"]: each["spec"] for each in result.json}


def state(*resources):
    entries = [
        {
            "mode": "managed",
            "type": f"aws_iam_{type}",
            "name": f"x{index}",
            "instances": [{"attributes": attributes}],
        }
        for index, (type, attributes) in enumerate(resources)
    ]
    return {"version": 4, "resources": entries}


def test_policies_keys_and_groups_are_joined_to_their_holders():
    found = specs(
        state(
            ("role", ROLE | {"managed_policy_arns": [VIEW_ONLY], "permissions_boundary": ADMIN_POLICY}),
            ("role", {"name": "function", "arn": arn("function"), "assume_role_policy": policy(service("lambda"))}),
            ("role_policy_attachment", {"role": "reader", "policy_arn": VIEW_ONLY}),
            ("role_policy", {"role": "reader", "name": "logs", "policy": json.dumps(POLICY)}),
            ("user", USER),
            (
                "access_key",
                {"user": "robot", "id": "AKIAEXAMPLEEXAMPLE00", "status": "Active", "secret": "hunter2"},
            ),
            ("group_membership", {"group": "staff", "users": ["robot", "other"]}),
        )
    )
    del found["reader"]["trust_policy"]
    assert found == {
        "reader": {
            "managed_policies": [VIEW_ONLY],
            "inline_policies": {"logs": POLICY},
            "permissions_boundary": ADMIN_POLICY,
        },
        "robot": {"access_keys": ["AKIAEXAMPLEEXAMPLE00"], "groups": ["staff"]},
    }


def test_what_the_state_only_mirrors_does_not_become_desired():
    mirrored = ROLE | {"managed_policy_arns": [VIEW_ONLY, ADMIN_POLICY]}
    found = specs(
        state(("role", mirrored), ("role_policy_attachment", {"role": "reader", "policy_arn": VIEW_ONLY}))
    )
    assert found["reader"].keys() == {"trust_policy"}


def test_a_templates_role_has_its_own_policies_and_those_that_name_it():
    properties = {"RoleName": "reader", "AssumeRolePolicyDocument": json.loads(ROLE["assume_role_policy"])}
    properties |= {"ManagedPolicyArns": [VIEW_ONLY], "Policies": [{"PolicyName": "own", "PolicyDocument": POLICY}]}
    default = {"PolicyName": "default", "PolicyDocument": POLICY, "Roles": ["reader"]}
    resources = {
        "Role": {"Type": "AWS::IAM::Role", "Properties": properties},
        "Policy": {"Type": "AWS::IAM::Policy", "Properties": default},
    }
    found = specs({"Resources": resources})["reader"]
    assert (found["managed_policies"], found["inline_policies"].keys()) == ([VIEW_ONLY], {"own", "default"})


def test_the_gate_fails_a_plan_that_undoes_a_responders_containment(lab):
    reader, robot = role(lab, "reader", trusts(DATA), admin=True), user(lab, "robot")
    calm(lab)
    reader.iam("break-glass", "DetachRolePolicy", PolicyArn=ADMIN_POLICY)
    reader.edit_inline_policies("break-glass")
    robot.iam("break-glass", "UpdateAccessKey", AccessKeyId=robot.key, Status="Inactive")
    calm(lab)
    live = ROLE | {"managed_policy_arns": [], "inline_policy": [{"name": "logs", "policy": json.dumps(POLICY)}]}
    unchanged = [change("aws_iam_role.reader", live, live), change("aws_iam_user.robot", USER, USER)]
    key = {"user": "robot", "id": robot.key, "status": "Inactive"}
    attached = change("aws_iam_role_policy_attachment.x", None, {"role": "reader", "policy_arn": ADMIN_POLICY})
    activated = change("aws_iam_access_key.x", key, key | {"status": "Active"})
    assert failing(gate(lab, *unchanged)) == []
    for each in (attached, activated):
        assert [code for _, code in failing(gate(lab, *unchanged, each))] == ["undoes_held_value"]
