"""What the gate says of new resources, and of values that a plan hides. The plans are synthetic."""

import json
from pathlib import Path

import pytest

from tests.conformance.drivers.role_trust import GITHUB, RoleTrust, policy, way_in
from tests.lab import ADMIN_POLICY, EVERYTHING, OAUTH, RECOMMENDED, VIEW_ONLY, WEB, Lab
from tests.own_code.plans import CLIENT, change, client_change, failing, part

ROLE, SETS = "aws_iam_role.ci", "aws_ssoadmin_permission_set.this"
ADMINISTRATORS = {"kind": "Rule", "name": "admins", "check": "administrator_access"}
TENANTS = {"kind": "Rule", "name": "ours", "check": "oidc_tenant", "tenants": {GITHUB: ["acme"]}}


@pytest.fixture
def lab():
    lab = Lab()
    lab.apply(RECOMMENDED)
    lab.sweep()
    lab.settle()
    return lab


def gate(lab, *changes, code=None, output="json", file="-"):
    """`code` has each resource's expressions, by its address without a key."""
    resources = [{"address": address, "expressions": each} for address, each in (code or {}).items()]
    plan = {
        "format_version": "1.2",
        "resource_changes": changes,
        "configuration": {"root_module": {"resources": resources}},
    }
    if file != "-":
        Path(file).write_text(json.dumps(plan))
    return lab.cli("gate", file, "--account", WEB, "--output", output, stdin=json.dumps(plan))


def marked(planned, **marks):
    planned["change"] |= marks
    return planned


def refers(*references):
    return {"references": [*references]}


def new_role(statement):
    return change(ROLE, None, {"name": "ci", "assume_role_policy": policy(statement)}, ("id", "arn"))


@pytest.mark.parametrize(
    ("statement", "found"),
    [
        (way_in(), []),
        (way_in("*"), ["trust_too_wide"]),
        ({"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}, ["trust_too_wide"]),
    ],
)
def test_the_gate_finds_what_the_deployment_finds_after_the_apply(lab, statement, found):
    lab.provider(GITHUB, ["sts.amazonaws.com"]).manage(audiences=["sts.amazonaws.com"])
    lab.settle()
    assert [code for _, code in failing(gate(lab, new_role(statement)))] == found
    lab.role(WEB, "deploy-web")("iam", "CreateRole", RoleName="ci", AssumeRolePolicyDocument=policy(statement))
    lab.settle()
    standing = lab.cli("status", "--open", "-o", "json").json
    assert [one["code"] for each in standing for one in each["findings"] if one["severity"] != "info"] == found


def test_a_provider_needs_a_document_or_a_rule(lab):
    address = "aws_iam_openid_connect_provider.new"
    provider = change(address, None, {"url": f"https://{GITHUB}", "client_id_list": ["a"]}, ("id", "arn"))
    assert failing(gate(lab, provider)) == [(address, "undeclared_provider")]
    lab.apply({"kind": "Rule", "name": "issuers", "check": "oidc_issuer", "issuers": [GITHUB]})
    assert failing(gate(lab, provider)) == []


def test_a_new_administrator_is_a_remark_with_its_path_and_fails_under_the_rule(lab):
    operations, user = lab.permission_set(), lab.principal("User", "contractor")
    operations.attach(ADMIN_POLICY, "deploy-sso")
    lab.settle()
    grant = part(operations, principal_type="USER", principal_id=user, target_id=WEB)
    assignment = change("aws_ssoadmin_account_assignment.a", None, grant)
    result = gate(lab, assignment, output="table")
    assert result.status == 0 and "It makes a new administrator" in result.out
    assert f"{user} would become an administrator of web-prod" in " ".join(result.out.split())
    lab.apply(ADMINISTRATORS, {"kind": "Waiver", "name": "old", "codes": ["administrator_access"], "reason": "Old"})
    assert failing(gate(lab, assignment)) == [(assignment["address"], "new_administrator")]


@pytest.mark.parametrize("form", ["attachment", "exclusive", "new version"])
def test_a_role_of_another_stack_can_be_made_an_administrator(lab, form):
    own = f"arn:aws:iam::{WEB}:policy/own"
    lab.create_policy(WEB, "own")
    RoleTrust(lab).create("deploy-web").iam("deploy-web", "AttachRolePolicy", PolicyArn=own)
    lab.apply(ADMINISTRATORS)
    lab.settle()
    before = {"name": "own", "arn": own, "policy": "{}"}
    planned = {
        "attachment": change(
            "aws_iam_role_policy_attachment.a", None, {"role": "publish", "policy_arn": ADMIN_POLICY}
        ),
        "exclusive": change(
            "aws_iam_role_policy_attachments_exclusive.a",
            None,
            {"role_name": "publish", "policy_arns": [ADMIN_POLICY]},
        ),
        "new version": change("aws_iam_policy.own", before, before | {"policy": json.dumps(EVERYTHING)}),
    }[form]
    assert failing(gate(lab, planned)) == [(planned["address"], "new_administrator")]


@pytest.mark.parametrize(
    ("policy_arn", "excepted", "found"),
    [(VIEW_ONLY, [], []), (ADMIN_POLICY, [], ["administrator_access"] * 2), (ADMIN_POLICY, ["a"], ["not_known"])],
)
def test_an_attachment_that_may_be_any_instances_is_held_against_each(lab, policy_arn, excepted, found):
    lab.apply(ADMINISTRATORS | {"match": {"except_names": [*excepted, "other"]}})
    sets = [change(f'{SETS}["{each}"]', None, {"name": each}, ("id", "arn")) for each in "ab"]
    address = "aws_ssoadmin_managed_policy_attachment.this"
    attachment = change(f'{address}["x"]', None, {"managed_policy_arn": policy_arn}, ["permission_set_arn"])
    code = {SETS: {}, address: {"permission_set_arn": refers(SETS, "each.value.set", "each.value")}}
    assert [code for _, code in failing(gate(lab, *sets, attachment, code=code))] == found


@pytest.mark.parametrize(
    ("subject", "found"),
    [("repo:acme/web:*", []), ("repo:other/web:*", ["oidc_tenant"]), (None, ["not_known"])],
)
def test_a_policy_document_that_is_read_during_apply_is_judged(lab, subject, found):
    lab.apply(TENANTS)
    statement = {
        "actions": ["sts:AssumeRoleWithWebIdentity"],
        "principals": [{"type": "Federated", "identifiers": [None]}],
        "condition": [{"test": "StringLike", "variable": f"{GITHUB}:sub", "values": [subject]}],
    }
    marks = {"principals": [{"identifiers": [True]}], "condition": [{"values": [subject is None]}]}
    document = change("data.aws_iam_policy_document.a", None, {"statement": [statement]}) | {"mode": "data"}
    marked(document, actions=["read"], after_unknown={"json": True, "statement": [marks]})
    role = change(ROLE, None, {"name": "ci"}, ("id", "arn", "assume_role_policy"))
    code = {ROLE: {"assume_role_policy": refers(f"{document['address']}.json")}}
    assert [code for _, code in failing(gate(lab, document, role, code=code))] == found


def test_an_unknown_value_fails_only_a_rule_that_reads_it_and_can_be_waived(lab):
    client = lab.client(**OAUTH)
    lab.apply({"kind": "Rule", "name": "hosts", "check": "callback_host", "hosts": ["*.example.com"]})
    lab.settle()
    assert failing(gate(lab, client_change(client, ["logout_urls"]))) == []
    assert failing(gate(lab, client_change(client, ["callback_urls"]))) == [(CLIENT, "not_known")]
    lab.apply({"kind": "Waiver", "name": "later", "codes": ["not_known"], "subjects": ["hosts"], "reason": "CDN"})
    assert failing(gate(lab, client_change(client, ["callback_urls"]))) == []


def test_a_new_pool_has_its_known_leaves_and_the_defaults_of_aws(lab):
    lab.apply(
        *({"kind": "Rule", "name": each[:4], "check": each} for each in ("weak_password_policy", "self_sign_up"))
    )
    pool = change("aws_cognito_user_pool.a", None, {"name": "a", "password_policy": [{"minimum_length": 6}]})
    unknown = {"id": True, "admin_create_user_config": True, "password_policy": [{"password_history_size": True}]}
    result = gate(lab, marked(pool, after_unknown=unknown), code={pool["address"]: {"name": {}}})
    assert sorted(code for _, code in failing(result)) == ["self_sign_up", "weak_password_policy"]


@pytest.mark.parametrize("output", ["table", "json", "markdown", "sarif"])
def test_a_sensitive_value_is_judged_and_not_printed(lab, output):
    lab.apply(TENANTS)
    role = marked(new_role(way_in("repo:hush/*")), after_sensitive={"assume_role_policy": True})
    attachment = change("aws_iam_role_policy_attachment.a", None, {"role": "ci", "policy_arn": ADMIN_POLICY})
    result = gate(lab, role, attachment, output=output)
    assert result.status == 2 and "oidc_tenant" in result.out and "new_administrator" in result.out
    assert "hush" not in result.out + result.err


def test_a_rename_without_an_account_is_the_same_resource(lab):
    both = way_in(["repo:acme/web:*", "repo:acme/old:*"])
    RoleTrust(lab).create("deploy-web", statement=both).update("break-glass", way_in())
    lab.settle()
    role = {"name": "publish", "assume_role_policy": policy(way_in())}
    changes = [
        change("aws_iam_role.a", role | {"arn": f"arn:aws:iam::{WEB}:role/publish"}, None),
        change("aws_iam_role.b", None, role | {"assume_role_policy": policy(both)}, ("id", "arn")),
    ]
    result = lab.cli(
        "gate", "-", "-o", "json", stdin=json.dumps({"format_version": "1.2", "resource_changes": changes})
    )
    assert failing(result) == [("aws_iam_role.b", "undoes_held_value")]


def test_every_resource_of_a_watched_type_is_mentioned(lab):
    service = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    changes = [
        new_role(way_in()),
        change("aws_iam_role.function", None, {"name": "function", "assume_role_policy": policy(service)}),
        change("aws_iam_role_policy_attachment.a", None, {}, ("role", "policy_arn")),
    ]
    for output in ("table", "markdown"):
        assert all(each["address"] in gate(lab, *changes, output=output).out for each in changes)


def test_sarif_points_to_the_block_beside_the_plan(lab, tmp_path):
    (tmp_path / "roles.tf").write_text('# Roles\n\nresource "aws_iam_role" "ci" {\n}\n')
    result = gate(lab, new_role(way_in("*")), output="sarif", file=str(tmp_path / "plan.json"))
    [found] = result.json["runs"][0]["results"]
    place = found["locations"][0]["physicalLocation"]
    assert (result.status, found["ruleId"], found["level"]) == (2, "trust_too_wide", "error")
    assert (Path(place["artifactLocation"]["uri"]).name, place["region"]["startLine"]) == ("roles.tf", 3)


@pytest.mark.parametrize(
    ("address", "advice"),
    [(f'module.app["a"].{CLIENT}', 'the input of module.app["a"]'), (f"{CLIENT}[1]", "the entry [1]")],
)
def test_a_patch_never_has_a_block_that_instances_share(lab, address, advice):
    client = lab.client(**OAUTH)
    [document] = lab.cli("capture", "--account", WEB, "--kind", "CognitoAppClient", "-o", "json").json
    lab.apply(document | {"address": address})
    client.save("break-glass", CallbackURLs=["https://fixed.example.com"])
    lab.settle()
    out = lab.cli("patch").out
    assert advice in out and "fixed.example.com" in out and all(each.startswith("#") for each in out.splitlines())


@pytest.mark.parametrize("match", [{"accounts": [WEB]}, {"names": ["ci-*"]}])
def test_a_rule_is_not_skipped_because_its_match_cannot_be_told(lab, match):
    lab.apply(TENANTS | {"match": match})
    for subject, found in (("repo:acme/web:*", []), ("repo:other/web:*", [(ROLE, "not_known")])):
        role = change(ROLE, None, {"assume_role_policy": policy(way_in(subject))}, ("id", "arn", "name"))
        plan = json.dumps({"format_version": "1.2", "resource_changes": [role]})
        assert failing(lab.cli("gate", "-", "-o", "json", stdin=plan)) == found


def test_a_held_policy_that_becomes_unknown_fails_under_the_rule(lab):
    own = {"name": "own", "arn": f"arn:aws:iam::{WEB}:policy/own"}
    lab.create_policy(WEB, "own")
    lab.apply(ADMINISTRATORS)
    planned = change("aws_iam_policy.own", own | {"policy": "{}"}, own, ["policy"])
    assert failing(gate(lab, planned)) == []
    RoleTrust(lab).create("deploy-web").iam("deploy-web", "AttachRolePolicy", PolicyArn=own["arn"])
    lab.settle()
    assert failing(gate(lab, planned)) == [("aws_iam_policy.own", "not_known")]


def test_a_looked_up_arn_is_not_taken_for_the_plans_new_policy(lab):
    lab.apply(ADMINISTRATORS)
    lookup = change("data.aws_iam_policy.a", None, {"name": "AdministratorAccess"}, ["arn"]) | {"mode": "data"}
    harmless = change("aws_iam_policy.a", None, {"name": "a", "policy": "{}"}, ["arn"])
    attachment = change("aws_iam_role_policy_attachment.a", None, {"role": "ci"}, ["policy_arn"])
    for source in ("local.admin", "data.aws_iam_policy.a.arn"):
        code = {attachment["address"]: {"policy_arn": refers(source)}}
        assert failing(gate(lab, new_role(way_in()), lookup, harmless, attachment, code=code)) == [
            (ROLE, "not_known")
        ]
