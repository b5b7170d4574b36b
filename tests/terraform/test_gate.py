import json
import re
from pathlib import Path
from random import Random

import pytest

from idwarden_cli.patches.writing import hcl_text
from idwarden_cli.sandbox.request import Identity
from tests.lab import DEPLOYERS, HOME, RECOMMENDED, WEB

pytestmark = pytest.mark.terraform
EXAMPLES = Path(__file__).parents[2] / "examples/oidc-claims"
FIXED = ("ClientSecret", "ClientType", "CreationDate", "LastModifiedDate")


def gate(workbench, stack, expect):
    return workbench.idwarden("gate", "-", "--output", "json", stdin=stack.plan_json(), expect=expect).json


def paste(stack, patch):
    """As a person does: each attribute and block of the patch replaces the one of that name."""
    code = (stack.folder / "main.tf").read_text()
    for piece in re.finditer(
        r"^  (\w+) (?:\{\n.*?^  \}|= \[\n.*?^  \]|= [^\n]*)$", patch, re.MULTILINE | re.DOTALL
    ):
        code, found = re.subn(
            rf"^  {piece[1]} +(?:\{{\n.*?^  \}}|= [^\n]*)$",
            lambda _, new=piece[0]: new,
            code,
            flags=re.MULTILINE | re.DOTALL,
        )
        assert found == 1, piece[0]
    (stack.folder / "main.tf").write_text(code)


def test_the_gate_fails_until_the_patch_is_pasted_in(workbench):
    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps(RECOMMENDED))
    stack = workbench.stack(
        "client", Path(__file__).parent / "stacks/client", f"arn:aws:iam::{HOME}:role/deploy-web"
    )
    assert gate(workbench, stack, 0) == []
    stack.apply()
    documents = workbench.idwarden("import", stack.folder / "terraform.tfstate", "--output", "json").json
    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps(documents))
    assert gate(workbench, stack, 0) == []

    live = workbench.world.cognito.client(documents[0]["client_id"])
    edit = {
        "CallbackURLs": ['https://app.example.com/${path.cwd}/%{if}/$${a}/"'],
        "AccessTokenValidity": 15,
        "TokenValidityUnits": live["TokenValidityUnits"] | {"AccessToken": "minutes"},
    }
    responder = workbench.world.transport(Identity(HOME, "break-glass", "session"))
    responder(
        "cognito-idp",
        "UpdateUserPoolClient",
        **{key: each for key, each in live.items() if key not in FIXED} | edit,
    )
    workbench.wait_until(lambda: workbench.idwarden("patch").out)
    found = gate(workbench, stack, 2)
    assert {(each["address"], each["code"]) for each in found} == {
        ("aws_cognito_user_pool_client.web", "undoes_held_value")
    }

    patch = workbench.idwarden("patch").out
    assert 'resource "aws_cognito_user_pool_client" "web" {' in patch
    paste(stack, patch)
    stack.assert_clean()
    assert gate(workbench, stack, 0) == []

    paste(stack, "  id_token_validity = 12")
    stack.apply()
    workbench.wait_until(lambda: not workbench.idwarden("patch").out)


def test_the_gate_fails_the_plan_that_drops_other_teams_audiences(workbench):
    ignoring = (EXAMPLES / "terraform-provider.tf").read_text()
    stack = workbench.stack("platform", ignoring, f"arn:aws:iam::{WEB}:role/deploy-platform")
    stack.apply()
    [document] = workbench.idwarden("import", stack.folder / "terraform.tfstate", "--output", "json").json
    document |= {"owner": "platform", "mode": "enforce", "spec": document["spec"] | {"claimants": DEPLOYERS}}
    claim = {
        "kind": "OidcAudienceClaim",
        "account": WEB,
        "url": document["url"],
        "owner": "web",
        "spec": {"audiences": ["web"]},
    }
    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps([document, claim]))
    [provider] = workbench.world.iam.providers.values()
    workbench.wait_until(lambda: "web" in provider["ClientIDList"])

    (stack.folder / "main.tf").write_text(ignoring.replace("[client_id_list]", "[]"))
    assert [(each["code"], each["live"]) for each in gate(workbench, stack, 2)] == [
        ("removes_claimed_audience", "web")
    ]
    (stack.folder / "main.tf").write_text(ignoring)
    assert gate(workbench, stack, 0) == []


def test_terraform_reads_back_every_text_as_it_was(workbench):
    random = Random(1)
    texts = [
        "".join(random.choices('$$%{{}"\\\n#~ a\x00\u2028\U0001f600', k=random.randrange(9))) for _ in range(3000)
    ]
    stack = workbench.stack("texts", f'output "texts" {{\n  value = [{", ".join(map(hcl_text, texts))}]\n}}\n')
    assert json.loads(stack.plan_json())["planned_values"]["outputs"]["texts"]["value"] == texts
