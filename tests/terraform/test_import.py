import json
from pathlib import Path

import pytest

from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.lab import HOME, POLICY, VIEW_ONLY, WEB

pytestmark = pytest.mark.terraform


def test_what_terraform_writes_for_all_three_kinds_imports_without_drift(workbench):
    group = workbench.console("identitystore", "CreateGroup", IdentityStoreId=IDENTITY_STORE_ID, DisplayName="ops")
    stack = workbench.stack("everything", Path(__file__).parent / "stacks/everything", group_id=group["GroupId"])

    def imported(text, *flags):
        result = workbench.idwarden("import", "-", "--output", "json", *flags, stdin=text)
        workbench.idwarden("validate", "-", stdin=result.out)
        return result

    early = imported(stack.plan_json(), "--account", HOME)
    assert "known only after" in workbench.idwarden("apply", "-", "--yes", stdin=early.out, expect=1).err

    stack.apply()
    state = imported((stack.folder / "terraform.tfstate").read_text())
    assert [each["kind"] for each in state.json] == [
        "OidcProvider",
        *["CognitoAppClient"] * 3,
        "PermissionSet",
        "CognitoUserPool",
    ]
    assert state.json[-2] in early.json
    assert state.json[-2]["spec"] == {
        "description": "On call",
        "session_duration": "2h",
        "relay_state": None,
        "managed_policies": ["arn:aws:iam::aws:policy/ReadOnlyAccess", VIEW_ONLY],
        "inline_policy": POLICY,
        "permissions_boundary": {"managed_policy_arn": "arn:aws:iam::aws:policy/PowerUserAccess"},
        "assignments": [{"group_id": group["GroupId"], "accounts": [WEB]}],
    }
    [worker] = [each for each in state.json if each["spec"].get("client_name") == "worker"]
    assert workbench.world.cognito.client(worker["client_id"])["ClientSecret"] not in state.out + state.err
    for text in (stack.run("show", "-json").stdout, stack.plan_json()):
        assert imported(text, "--account", HOME).json == state.json
    records = json.loads(workbench.idwarden("check", "-", "--output", "json", stdin=state.out).out)
    assert [(each["outcome"], each["findings"]) for each in records] == [("in_sync", [])] * 6

    source = stack.folder / "main.tf"
    source.write_text(source.read_text().replace('"minutes"', '"hours"'))
    assert "will last 15 hours, not 15 minutes" in imported(stack.plan_json(), "--account", HOME).err
