import json
from pathlib import Path

import pytest

from tests.lab import HOME

pytestmark = pytest.mark.terraform
FIXED = ("ClientSecret", "ClientType", "CreationDate", "LastModifiedDate")


@pytest.mark.parametrize("workbench", ["reset", "kept"], indirect=True)
def test_the_plan_is_clean_again_after_a_console_edit_is_restored(workbench):
    stack = workbench.stack("client", Path(__file__).parent / "stacks/client")
    stack.apply()
    [document] = workbench.idwarden(
        "import", stack.folder / "terraform.tfstate", "--kind", "CognitoAppClient", "--output", "json"
    ).json
    assert (document["account"], document["spec"]["access_token_validity"]) == (HOME, "24h")

    def live():
        return workbench.world.cognito.client(document["client_id"])

    def save_as_one_day():
        fields = {key: value for key, value in live().items() if key not in FIXED}
        units = fields["TokenValidityUnits"] | {"AccessToken": "days", "IdToken": "days"}
        edit = {"AccessTokenValidity": 1, "IdTokenValidity": 1, "TokenValidityUnits": units}
        workbench.console("cognito-idp", "UpdateUserPoolClient", **fields | edit)

    def restores():
        return workbench.idwarden("audit", "--outcome", "restored", "--output", "json").json

    # With nothing to restore it, Terraform meets the edit.
    save_as_one_day()
    plan = stack.plan()
    assert plan.returncode == 2 and '"days" -> "hours"' in plan.stdout, plan.stdout + plan.stderr

    workbench.idwarden("apply", "-", "--yes", stdin=json.dumps(document | {"mode": "enforce"}))
    workbench.wait_until(lambda: len(restores()) == 1)
    save_as_one_day()
    workbench.wait_until(lambda: len(restores()) == 2)

    assert restores()[0]["actor"]["via"] == "console"
    assert (live()["AccessTokenValidity"], live()["TokenValidityUnits"]["AccessToken"]) == (24, "hours")
    stack.assert_clean()
