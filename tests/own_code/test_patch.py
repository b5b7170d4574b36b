"""`patch`. tests/terraform has real Terraform read what it prints."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from idwarden_cli.patches.edits import Edit, Tool
from idwarden_cli.patches.writing import hcl_text, written
from tests.importers.samples import entry, imported, state
from tests.lab import ADMIN_POLICY, OAUTH, POLICY, RECOMMENDED, VIEW_ONLY, WEB, finding
from tests.own_code.plans import CLIENT, client_attributes

URLS = OAUTH["CallbackURLs"]


def patches(lab, *flags):
    return lab.cli("patch", "--output", "json", *flags).json


def properties(lab):
    resources = YAML(typ="safe").load(lab.cli("patch", "--format", "cloudformation").out)["Resources"]
    return {each["Type"]: each["Properties"] for each in resources.values()}


def test_a_held_value_is_printed_under_the_address_that_import_saw(lab, client):
    source = state(entry("aws_cognito_user_pool_client", client_attributes(client), name="web"))
    lab.apply(*imported(source, "--account", WEB).json)
    assert patches(lab) == []
    client.save("break-glass", CallbackURLs=URLS[:2])
    assert f"idwarden patch {client.resource}" in lab.alerts_within()[0]["findings"][0]["fix"]
    lines = lab.cli("patch", client.id).out.splitlines()
    assert (
        lines[0] == f"# {CLIENT} ({client.resource})" and f"{URLS[2]} was removed from callback_urls by" in lines[1]
    )
    assert lines[2:] == [
        'resource "aws_cognito_user_pool_client" "web" {',
        f"  callback_urls = {json.dumps(URLS[:2])}",
        "}",
    ]
    assert properties(lab) == {"AWS::Cognito::UserPoolClient": {"CallbackURLs": URLS[:2]}}


@pytest.mark.parametrize("accepted", [False, True])
def test_an_entry_goes_away_once_a_deployer_has_sent_the_value(lab, client, accepted):
    client.save("break-glass", AccessTokenValidity=30, TokenValidityUnits={"AccessToken": "minutes"})
    lab.run(5)
    if accepted:
        lab.cli("accept", client.id, "--yes")
    client.save("dev")
    lab.settle()
    [entry] = patches(lab)
    assert "access_token_validity = 30" in entry["patch"] and 'access_token = "minutes"' in entry["patch"]
    client.save("deploy-web")
    lab.run(5)
    assert patches(lab) == []
    lab.settle()
    lab.sweep()
    assert patches(lab) == []


def test_an_entry_goes_away_when_the_value_does(lab, client):
    client.save("break-glass", CallbackURLs=URLS[:2])
    lab.run(5)
    lab.cli("restore", client.id, "--yes")
    assert patches(lab) == []


def test_an_outsiders_member_is_never_carried_into_the_code(lab, client):
    client.save(CallbackURLs=[*URLS, "https://evil.example.com"])
    client.save("break-glass", CallbackURLs=[*URLS[:2], "https://evil.example.com"])
    lab.run(5)
    assert properties(lab)["AWS::Cognito::UserPoolClient"] == {"CallbackURLs": URLS[:2]}


def test_a_responders_value_in_an_unmanaged_field_has_a_patch_too(lab):
    lab.apply(RECOMMENDED | {"new_resources": "record"})
    client = lab.client(**OAUTH)
    lab.settle()
    client.save("break-glass", CallbackURLs=URLS[:1])
    assert "idwarden patch" in finding(lab.alerts_within()[0], "break_glass_changed")["fix"]
    assert properties(lab)["AWS::Cognito::UserPoolClient"] == {"CallbackURLs": URLS[:1]}


def test_a_sets_policies_and_assignments_are_resources_to_add_or_remove(lab):
    lab.apply(RECOMMENDED)
    ops, group = lab.permission_set(), lab.principal("Group", "team")
    ops.attach(ADMIN_POLICY, "deploy-sso")
    lab.settle()
    ops.detach(ADMIN_POLICY, "break-glass")
    ops.attach(VIEW_ONLY, "break-glass")
    ops.put_inline(POLICY, "break-glass")
    ops.assign(group, WEB, "break-glass")
    ops.call("UpdatePermissionSet", "break-glass", SessionDuration="PT90M")
    lab.run(120)
    text = lab.cli("patch").out
    assert (
        f'\n#   managed_policy_arn = "{ADMIN_POLICY}"' in text and f'\n  managed_policy_arn = "{VIEW_ONLY}"' in text
    )
    assert 'session_duration = "PT1H30M"' in text and "inline_policy = jsonencode({" in text
    found = properties(lab)
    assert found["AWS::SSO::PermissionSet"]["ManagedPolicies"] == [VIEW_ONLY]
    assert found["AWS::SSO::PermissionSet"]["InlinePolicy"]["Statement"][0]["Effect"] == "Allow"
    assert (found["AWS::SSO::Assignment"]["PrincipalId"], found["AWS::SSO::Assignment"]["TargetId"]) == (group, WEB)


def test_a_shared_providers_patch_keeps_other_teams_audiences_out_of_its_code(lab):
    lab.apply(RECOMMENDED)
    provider = lab.provider(audiences=["platform"]).manage(audiences=["platform"])
    provider.claim("web", "web")
    lab.run(120)
    provider.add("rescue", "break-glass")
    lab.run(120)
    text = lab.cli("patch").out
    assert 'client_id_list = ["platform", "rescue"]' in text and "ignore_changes = [client_id_list]" in text


def test_a_state_of_the_first_release_is_read_live(lab, client):
    client.save("break-glass", CallbackURLs=URLS[:2])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("idwarden.engine.record.next_state.kept_values", lambda *_: ())
        lab.run(5)
    assert [each["resource"] for each in patches(lab)] == [client.resource]


HOSTILE = st.text(st.sampled_from('$%{}"\\\n\r#:- a`\x00\x85\u2028\U0001f600'), max_size=12)


@given(HOSTILE, HOSTILE)
def test_no_text_breaks_out_of_the_yaml(key, value):
    edit = Edit("AWS::A::B", {"Map": {key: value}, "List": [value, {key: [value]}]}, note=value, main=True)
    loaded = YAML(typ="safe").load("\n".join(written([edit], Tool.CLOUDFORMATION, "id", "No")))
    assert loaded == {"No": {"Type": "AWS::A::B", "Properties": edit.attributes}}


def test_a_dynamic_reference_is_never_printed_as_a_value():
    edit = Edit("AWS::A::B", {"Name": "{{resolve:secretsmanager:a}}"})
    assert all(
        line.startswith("#") and "{{" not in line for line in written([edit], Tool.CLOUDFORMATION, "id", None)
    )


@pytest.mark.parametrize(
    ("text", "quoted"),
    [("${a}", '"$${a}"'), ("%{if}", '"%%{if}"'), ('"\n}', r'"\"\u000a}"'), ("$${a}", r'"\u0024\u0024{a}"')],
)
def test_hcl_takes_no_text_for_a_template(text, quoted):
    assert hcl_text(text) == quoted
