"""Each form in which real Terraform hides a value from a plan."""

import json
from pathlib import Path

import pytest

from idwarden_cli.sandbox.request import Identity
from tests.conformance.drivers.role_trust import GITHUB, policy, way_in
from tests.lab import HOME, RECOMMENDED

pytestmark = pytest.mark.terraform
DEPLOYER = f"arn:aws:iam::{HOME}:role/deploy-web"
CHECKS = {
    "administrator_access": {},
    "callback_host": {"hosts": ["*.example.com"]},
    "leaked_passwords_allowed": {},
    "oidc_issuer": {"issuers": [GITHUB]},
    "oidc_tenant": {"tenants": {GITHUB: ["example"]}},
    "self_sign_up": {},
    "temporary_password_lifetime": {},
    "token_lifetime": {"access_token": "2h"},
    "weak_password_policy": {},
}
POOL, CLIENT, SETS = (
    "aws_cognito_user_pool.staff",
    "aws_cognito_user_pool_client",
    "aws_ssoadmin_permission_set.this",
)
WEB, DATA = (f'module.role["{each}"].aws_iam_role.this[0]' for each in ("web", "data"))
FORMS = {
    "lifetime=1": set(),
    "subject=*": {(WEB, "trust_too_wide"), (WEB, "oidc_tenant")},
    "subject=repo:stranger/web:*": {(WEB, "oidc_tenant")},
    "role_policy=*": {(WEB, "new_administrator"), (DATA, "new_administrator")},
    "set_policy=AdministratorAccess": {(f'{SETS}["{each}"]', "administrator_access") for each in "ab"},
    "minimum_length=6": {(POOL, "weak_password_policy")},
    "leaked=NO_ACTION": {(POOL, "leaked_passwords_allowed")},
    "closed=false": {(POOL, "self_sign_up")},
    "lifetime=5": {(f"{CLIENT}.web", "token_lifetime")},
    "computed_url=true": {(f"{CLIENT}.web", "not_known")},
    "encoded=true": {("aws_iam_role.encoded[0]", "not_known")},
    "hidden_url=https://hush.elsewhere.example": {(f"{CLIENT}.hidden", "callback_host")},
}


def failing(workbench, plan, *flags):
    result = workbench.idwarden("gate", "-", "--output", "json", *flags, stdin=plan, expect=None)
    assert "hush" not in result.out + result.err
    found = {(each["address"], each["code"]) for each in result.json if each["severity"] != "info"}
    assert result.status == (2 if found else 0)
    return found


def test_a_sound_plan_passes_and_each_spoiled_form_fails(workbench):
    rules = [
        {"kind": "Rule", "name": name.replace("_", "-"), "check": name} | more for name, more in CHECKS.items()
    ]
    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps([RECOMMENDED, *rules]))
    stack = workbench.stack("forms", Path(__file__).parent / "stacks/forms", DEPLOYER)
    sound = stack.plan_json()
    assert failing(workbench, sound) == failing(workbench, sound, "--account", HOME) == set()
    assert {each: failing(workbench, stack.plan_json("-var", each), "--account", HOME) for each in FORMS} == FORMS


def test_a_rename_does_not_hide_that_a_fix_is_undone(workbench):
    both, code = way_in(["repo:acme/web:*", "repo:acme/old:*"]), 'resource "aws_iam_role" "{}" {{\n{}\n}}'
    body = f'name = "ci"\nassume_role_policy = {json.dumps(policy(both))}'
    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps(RECOMMENDED))
    stack = workbench.stack("role", code.format("a", body), DEPLOYER)
    stack.apply()
    responder = workbench.world.transport(Identity(HOME, "break-glass", "session"))
    responder("iam", "UpdateAssumeRolePolicy", RoleName="ci", PolicyDocument=policy(way_in()))
    workbench.wait_until(lambda: workbench.idwarden("patch").out)
    (stack.folder / "main.tf").write_text(code.format("b", body))
    assert failing(workbench, stack.plan_json()) == {("aws_iam_role.b", "undoes_held_value")}
