"""A document belongs to its source, and is held against the deployment's rules."""

import json

import pytest

from idwarden_cli.errors import Failure
from tests.lab import DATA, EVERYTHING, OAUTH, RECOMMENDED, WEB, codes, finding, said

IMPLICIT = {"kind": "Rule", "name": "no-implicit", "check": "implicit_grant"}
WAIVER = {"kind": "Waiver", "name": "legacy", "codes": ["implicit_grant"], "reason": "An old app"}


def directly(lab, resource, body, revision=0, **more):
    edit = {"resource": resource, "revision": revision, "put": [{"body": body}]}
    return lab.connection().control("apply", resources=[edit], **{"source": "default"} | more)


def test_another_sources_document_needs_take_over(lab):
    lab.apply(RECOMMENDED, flags=("--source", "security"))
    copy = RECOMMENDED | {"match": {"accounts": [DATA]}}
    assert "belongs to the source security" in lab.with_documents("plan", copy).json[0]["refusals"][0]
    refused = lab.with_documents("apply", copy, flags=("--yes", "--source", "data"))
    assert refused.status == 1 and "--take-over" in refused.err
    assert codes(lab.records("--outcome", "rejected")[0]) == ["command_refused"]
    with pytest.raises(Failure, match="belongs to the source security"):
        directly(lab, "policy/Defaults/everything", copy, 1)
    assert DATA not in lab.cli("export").out
    lab.apply(copy, flags=("--source", "data", "--take-over"))
    assert DATA in lab.cli("export").out


@pytest.mark.parametrize("command", ["plan", "apply"])
def test_prune_needs_a_source(lab, command):
    result = lab.with_documents(command, RECOMMENDED, flags=("--prune",))
    assert result.status == 1 and "--prune needs --source" in result.err


def test_a_new_violation_of_a_stored_rule_is_named_and_refused_unless_it_is_waived(lab):
    client = lab.client(**OAUTH)
    lab.apply(IMPLICIT)
    document = client.document(allowed_oauth_flows=["implicit"])
    for command, flags, status in (("plan", (), 2), ("check", (), 2), ("apply", ("--yes",), 1)):
        result = lab.with_documents(command, document, flags=flags)
        assert result.status == status and "<stdin>:1: violation: implicit_grant" in result.err
    with pytest.raises(Failure, match="no-implicit"):
        directly(lab, client.resource, document)
    lab.apply(document, WAIVER)
    lab.settle()
    assert client.live["AllowedOAuthFlows"] == ["implicit"]


def test_a_violation_that_was_stored_before_the_rule_blocks_no_other_edit_and_is_never_written(lab):
    client = lab.client(**OAUTH).manage("alert", allowed_oauth_flows=["implicit"])
    lab.apply(IMPLICIT)
    client.manage("enforce", allowed_oauth_flows=["implicit"], client_name="shop")
    assert lab.cli("restore", client.id, "--yes").status == 1
    assert (client.live["AllowedOAuthFlows"], client.live["ClientName"]) == (["code"], "shop")
    assert "would break no-implicit" in said(lab.status(client.resource))


def test_a_restore_of_a_held_value_does_not_break_a_rule_either(lab):
    client = lab.client(**OAUTH | {"AllowedOAuthFlows": ["implicit"]}).manage(allowed_oauth_flows=["implicit"])
    lab.apply(RECOMMENDED, IMPLICIT)
    client.save("break-glass", AllowedOAuthFlows=["code"])
    lab.settle()
    result = lab.cli("restore", client.id, "--yes", "--output", "json")
    assert (result.status, lab.writes()) == (1, []) and finding(result.json, "breaks_rule")


def test_a_customer_policy_that_makes_administrators_is_not_attached_against_the_rule(lab):
    found = lab.permission_set()
    lab.create_policy(WEB, "all", EVERYTHING)
    found.assign(lab.principal("Group", "devs"), WEB, "deploy-sso")
    lab.apply({"kind": "Rule", "name": "no-admins", "check": "administrator_access"})
    found.manage(customer_managed_policies=[{"name": "all"}])
    assert lab.writes() == [] and "would break no-admins" in said(lab.status(found.resource))


def test_a_custom_rule_refuses_no_document_for_a_field_that_it_leaves_out(lab):
    client = lab.client()
    lab.apply({"kind": "Rule", "name": "revocable", "violated_when": "!enable_token_revocation"})
    lab.apply(client.document(client_name="web"))
    assert lab.with_documents("apply", client.document(enable_token_revocation=False), flags=("--yes",)).status == 1


def test_a_plan_tells_a_change_in_the_direction_in_which_it_will_happen(lab):
    client = lab.client(**OAUTH | {"CallbackURLs": ["https://old.example.com/cb"]})
    out = lab.cli("plan", "-", stdin=json.dumps(client.document(callback_urls=["https://new.example.com/cb"]))).out
    assert "Added 1 callback URL: https://new.example.com/cb" in out
    assert "Removed 1 callback URL: https://old.example.com/cb" in out and "idwarden accept" not in out


def test_a_plan_warns_of_fields_that_only_the_baseline_guarded(lab):
    client = lab.client(**OAUTH)
    lab.apply(RECOMMENDED)
    lab.settle()
    [plan] = lab.with_documents("plan", client.document(client_name="web")).json
    assert "callback_urls" in plan["warnings"][0] and "client_name" not in plan["warnings"][0]
