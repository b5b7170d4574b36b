"""`gate`, on synthetic plans. tests/terraform has real ones."""

import json

import pytest
from markdown_it import MarkdownIt

from idwarden.engine.messages.intake import changes_in
from idwarden.kinds import KINDS
from idwarden.model.events import read_event
from tests.lab import ADMIN_POLICY, DATA, OAUTH, RECOMMENDED, VIEW_ONLY, WEB
from tests.own_code.plans import (
    CLIENT,
    PROVIDER,
    change,
    client_attributes,
    client_change,
    failing,
    gate,
    part,
    provider_change,
)

URLS = OAUTH["CallbackURLs"]
ATTACHMENT, ASSIGNMENT = "aws_ssoadmin_managed_policy_attachment.a", "aws_ssoadmin_account_assignment.a"


def respond(client):
    client.save("break-glass", CallbackURLs=URLS[:2])
    client.lab.run(5)


@pytest.mark.parametrize("policy", ["idwarden-viewer", "idwarden-auditor"])
def test_code_that_would_put_back_what_a_responder_removed_fails(lab, client, policy):
    respond(client)
    result = gate(lab, client_change(client, callback_urls=URLS), identity=lab.holder_of(policy))
    assert failing(result) == [(CLIENT, "undoes_held_value")]
    [found] = result.json
    assert (found["resource"], found["why"]) == (client.resource, "break_glass") and "/break-glass/" in found["by"]
    assert f"callback_urls = {json.dumps(URLS[:2])}" in found["patch"]
    assert failing(gate(lab, client_change(client), identity=lab.holder_of(policy))) == []
    assert failing(gate(lab, client_change(client, name="renamed"))) == []


def test_it_sees_an_edit_whose_event_has_not_been_handled(lab, client):
    client.save("break-glass", CallbackURLs=URLS[:2])
    lab.connection().runtime.resources.journal(
        changes_in(read_event(lab.cloudtrail.history[WEB, client.region, "UpdateUserPoolClient"][-1][1]), KINDS)
    )
    assert failing(gate(lab, client_change(client, callback_urls=URLS))) == [(CLIENT, "undoes_held_value")]
    viewed = gate(lab, client_change(client, callback_urls=URLS), identity=lab.holder_of("idwarden-viewer"))
    assert failing(viewed) == [(CLIENT, "unreadable")]


def test_it_does_not_pass_an_undoing_whose_author_is_not_known_yet(lab, client):
    lab.lose_events()
    respond(client)
    assert failing(gate(lab, client_change(client, callback_urls=URLS))) == [(CLIENT, "author_unknown")]


def test_undoing_an_outsiders_change_passes(lab, client):
    client.save(CallbackURLs=[*URLS, "https://evil.example.com"])
    lab.run(5)
    assert failing(gate(lab, client_change(client, callback_urls=URLS))) == []


def test_an_accepted_value_is_guarded_until_a_deployer_has_sent_it(lab, client):
    client.save(AccessTokenValidity=2)
    lab.run(5)
    assert lab.cli("accept", client.id, "--yes", "--reason", "Agreed in the review").status == 0
    lab.settle()
    result = gate(lab, client_change(client, access_token_validity=24))
    assert failing(result) == [(CLIENT, "undoes_accepted_value")]
    assert (result.json[0]["why"], result.json[0]["values"][0]["accepted_by"].rpartition("/")[2]) == (
        "Agreed in the review",
        "admin",
    )
    assert "/dev/" in result.json[0]["by"]
    client.save("deploy-web")
    lab.run(5)
    assert failing(gate(lab, client_change(client, access_token_validity=24))) == []


def test_a_waiver_lets_a_deliberate_undoing_pass(lab, client):
    respond(client)
    lab.apply({"kind": "Waiver", "name": "back", "codes": ["undoes_held_value"], "reason": "The URL is safe again"})
    assert failing(gate(lab, client_change(client, callback_urls=URLS))) == []


def test_a_value_that_the_plan_does_not_have_is_not_taken_on_trust(lab, client):
    respond(client)
    result = gate(lab, client_change(client, unknown=["callback_urls"]))
    assert (
        failing(result) == [(CLIENT, "undoes_held_value")] and "known only after apply" in result.json[0]["message"]
    )


def test_destroying_a_resource_undoes_its_held_values(lab, client):
    client.save("break-glass", AccessTokenValidity=1)
    lab.run(5)
    assert failing(gate(lab, change(CLIENT, client_attributes(client), None))) == [(CLIENT, "undoes_held_value")]


def test_only_a_rule_that_the_plan_breaks_fails_it(lab, client):
    lab.apply({"kind": "Rule", "name": "short", "violated_when": "access_token_validity_seconds > `7200`"})
    assert failing(gate(lab, client_change(client, name="renamed"))) == []
    assert failing(gate(lab, client_change(client, access_token_validity=1))) == []
    assert failing(gate(lab, client_change(client, access_token_validity=12))) == [(CLIENT, "short")]
    new = {"name": "new", "access_token_validity": 12, "token_validity_units": []}
    assert failing(gate(lab, change(CLIENT, None, new, ["id", "user_pool_id"]))) == [(CLIENT, "short")]
    assert (
        failing(gate(lab, change(CLIENT, None, new | {"access_token_validity": 1}, ["id", "user_pool_id"]))) == []
    )


def test_a_lifetime_that_loses_its_unit_fails(lab, client):
    client.save("deploy-web", AccessTokenValidity=60, TokenValidityUnits={"AccessToken": "minutes"})
    lab.run(5)
    assert failing(gate(lab, client_change(client, token_validity_units=[]))) == [
        (CLIENT, "unit_trap"),
        (CLIENT, "invalid_value"),
    ]


def test_the_providers_stack_may_drop_its_own_audiences_only(lab):
    provider = lab.provider(audiences=["platform", "old"]).manage(audiences=["platform", "old"])
    provider.claim("web", "web")
    lab.run(120)
    result = gate(lab, provider_change(provider, ["platform"]))
    assert failing(result) == [(PROVIDER, "removes_claimed_audience")]
    assert result.json[0]["owners"] == ["web"] and "ignore_changes = [client_id_list]" in result.json[0]["patch"]
    assert failing(gate(lab, provider_change(provider, None))) == [(PROVIDER, "removes_claimed_audience")]
    assert failing(gate(lab, provider_change(provider, ["platform", "web"]))) == []
    assert failing(gate(lab, provider_change(provider, provider.audiences))) == []


@pytest.fixture
def ops(lab):
    lab.apply(RECOMMENDED)
    ops = lab.permission_set()
    ops.attach(ADMIN_POLICY, "deploy-sso")
    ops.group = lab.principal("Group", "team")
    ops.assign(ops.group, WEB, "deploy-sso")
    lab.settle()
    return ops


def test_a_stack_of_attachments_alone_is_matched_by_the_sets_arn(lab, ops):
    ops.detach(ADMIN_POLICY, "break-glass")
    ops.attach(VIEW_ONLY, "break-glass")
    ops.unassign(ops.group, WEB, "break-glass")
    lab.run(120)
    assignment = part(ops, principal_type="GROUP", principal_id=ops.group, target_id=WEB)
    for address, attributes in ((ATTACHMENT, part(ops, managed_policy_arn=ADMIN_POLICY)), (ASSIGNMENT, assignment)):
        result = gate(lab, change(address, None, attributes))
        assert (
            failing(result) == [(address, "undoes_held_value")]
            and "# Remove the resource" in result.json[0]["patch"]
        )
    # Terraform leaves alone the policy that the responder attached, unless it has a resource for it.
    assert failing(gate(lab, change(ASSIGNMENT, None, assignment | {"target_id": DATA}))) == []
    assert failing(gate(lab, change(ATTACHMENT, part(ops, managed_policy_arn=VIEW_ONLY), None))) == [
        (ATTACHMENT, "undoes_held_value")
    ]


def test_a_policy_that_an_account_lacks_fails_as_preflight_predicts(lab, ops):
    address = "aws_ssoadmin_customer_managed_policy_attachment.a"
    attaching = change(address, None, part(ops, customer_managed_policy_reference=[{"name": "logs", "path": "/"}]))
    result = gate(lab, attaching)
    assert failing(result) == [(address, "missing_customer_policy")] and WEB in result.json[0]["message"]
    assert failing(gate(lab, attaching, change("aws_iam_policy.logs", None, {"name": "logs"}))) == []
    lab.create_policy(WEB, "logs")
    assert failing(gate(lab, attaching)) == []


@pytest.mark.parametrize("flags", [(), ("--account", WEB), ("--account", "000000000000")])
def test_what_cannot_be_matched_fails(lab, client, flags):
    before = client_attributes(client) | {"id": "nosuchclient"}
    stranger = {"permission_set_arn": "arn:aws:sso:::permissionSet/ssoins-1/ps-2", "managed_policy_arn": VIEW_ONLY}
    result = gate(
        lab,
        change(CLIENT, before, before | {"name": "a"}),
        change(ATTACHMENT, None, stranger),
        flags=("-o", "json", *flags),
    )
    assert failing(result) == [(CLIENT, "unmatched"), (ATTACHMENT, "unmatched")]


def test_other_resources_pass_and_unread_ones_are_named(lab):
    result = gate(lab, change("aws_s3_bucket.a", None, {}), change("aws_cognito_user_group.a", None, {"name": "a"}))
    assert (failing(result), [each["code"] for each in result.json]) == ([], ["not_checked"])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "[]",
        '{"version": 4, "resources": []}',
        '{"format_version": "1.0", "values": {}}',
        '{"format_version": "1.2", "resource_changes": [], "errored": true}',
        '{"format_version": "1.2", "resource_changes": [1]}',
    ],
)
def test_what_is_not_a_whole_plan_is_an_error(lab, text):
    result = lab.cli("gate", "-", stdin=text)
    assert (result.status, result.out) == (1, "") and result.err.startswith("<stdin>")


def test_it_writes_nothing(lab, client):
    respond(client)
    calls = lab.watch_calls()
    gate(lab, client_change(client, callback_urls=URLS))
    assert all(
        request.operation.startswith(("Get", "Query", "BatchGet", "Describe", "List", "Assume"))
        for _, request in calls
    )


def test_in_markdown_other_peoples_text_stays_inside_fences(lab, client):
    hostile = "https://example.com/```/[a](b)<img/src=x>@team${x}"
    client.save(CallbackURLs=[*URLS, hostile])
    lab.run(5)
    lab.cli("accept", client.id, "--yes", "--reason", "``` ````` # hostile <b>")
    planned = client_change(client, callback_urls=URLS)
    planned["address"] = 'module.a["```\n# hostile"].' + CLIENT
    result = gate(lab, planned, flags=("--output", "markdown"))
    tokens = MarkdownIt().parse(result.out)
    assert result.status == 2 and [each.info for each in tokens if each.type == "fence"] == ["text", "hcl", "text"]
    outside = [each.content for each in tokens if each.type != "fence" and each.content]
    assert outside == [
        "idwarden gate",
        "The plan fails, with 1 finding. It has 1 guarded resource.",
        "**Fails** (high)",
    ]


def with_marks(planned, **marks):
    planned["change"] |= marks
    return planned


def test_replacing_a_client_does_not_hide_an_undoing(lab, client):
    respond(client)
    for urls, found in ((URLS, [(CLIENT, "undoes_held_value")]), (URLS[:2], [])):
        replacing = with_marks(client_change(client, ["id"], callback_urls=urls), actions=["delete", "create"])
        assert failing(gate(lab, replacing)) == found


@pytest.mark.parametrize(("by", "found"), [("break-glass", [(CLIENT, "undoes_held_value")]), ("dev", [])])
def test_making_anew_what_a_responder_deleted_fails(lab, client, by, found):
    before = client_attributes(client)
    client.call("DeleteUserPoolClient", by)
    lab.run(5)
    anew = change(CLIENT, None, {name: each for name, each in before.items() if name != "id"}, ["id"])
    assert failing(gate(lab, anew, drift=[change(CLIENT, before, None)])) == found
    assert ("Remove the app client from the code" in lab.cli("patch").out) == bool(found)


def test_a_sensitive_value_passes_only_if_it_stays_and_is_never_printed(lab, client):
    respond(client)
    marks = {f"{side}_sensitive": {"callback_urls": True} for side in ("before", "after")}
    assert failing(gate(lab, with_marks(client_change(client, name="renamed"), **marks))) == []
    result = gate(
        lab, with_marks(client_change(client, callback_urls=[*URLS, "https://hush.example.com"]), **marks)
    )
    assert failing(result) == [(CLIENT, "undoes_held_value")] and "hush" not in result.out


def test_rules_see_the_known_members_of_a_list(lab, client):
    lab.apply({"kind": "Rule", "name": "hosts", "violated_when": "(callback_urls || `[]`)[?contains(@, 'evil')]"})
    planned = client_change(client, callback_urls=["https://evil.example.com", None])
    result = gate(lab, with_marks(planned, after_unknown={"callback_urls": [False, True]}))
    assert failing(result) == [(CLIENT, "hosts")]


def test_an_unknown_attachment_does_not_hide_its_sibling_from_rules(lab, ops):
    lab.apply(
        {"kind": "Rule", "name": "views", "violated_when": f"contains(managed_policies || `[]`, '{VIEW_ONLY}')"}
    )
    unknown = change(f"{ATTACHMENT}2", None, part(ops), ["managed_policy_arn"])
    assert failing(gate(lab, change(ATTACHMENT, None, part(ops, managed_policy_arn=VIEW_ONLY)), unknown)) == [
        (ATTACHMENT, "views")
    ]


def test_an_unknown_list_of_audiences_may_drop_a_claimed_one(lab):
    provider = lab.provider(audiences=["platform"]).manage(audiences=["platform"])
    provider.claim("web", "web")
    lab.run(120)
    planned = with_marks(provider_change(provider, []), after_unknown={"client_id_list": True})
    assert failing(gate(lab, planned)) == [(PROVIDER, "removes_claimed_audience")]


def test_an_exclusive_list_drops_what_it_does_not_name(lab, ops):
    ops.attach(VIEW_ONLY, "break-glass")
    lab.run(120)
    address = "aws_ssoadmin_managed_policy_attachments_exclusive.a"
    assert failing(gate(lab, change(address, None, part(ops, managed_policy_arns=[ADMIN_POLICY])))) == [
        (address, "undoes_held_value")
    ]


def test_a_watched_role_whose_policy_is_known_only_after_apply_is_not_passed(lab):
    def policy(*subjects):
        principal = {"Federated": f"arn:aws:iam::{WEB}:oidc-provider/idp.example.com"}
        condition = {"StringEquals": {"idp.example.com:sub": subjects}}
        statement = {
            "Effect": "Allow",
            "Principal": principal,
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": condition,
        }
        return json.dumps({"Version": "2012-10-17", "Statement": [statement]})

    lab.apply(RECOMMENDED)
    lab.role(WEB, "deploy-web")("iam", "CreateRole", RoleName="ci", AssumeRolePolicyDocument=policy("good", "bad"))
    lab.settle()
    lab.role(WEB, "break-glass")("iam", "UpdateAssumeRolePolicy", RoleName="ci", PolicyDocument=policy("good"))
    lab.run(60)
    role, address = {"name": "ci", "arn": f"arn:aws:iam::{WEB}:role/ci"}, "aws_iam_role.ci"
    before = role | {"assume_role_policy": policy("good")}
    assert failing(gate(lab, change(address, before, role, ["assume_role_policy"]))) == [
        (address, "undoes_held_value"),
        (address, "not_known"),
    ]
    assert failing(gate(lab, change(address, before, before))) == []
    assert "assume_role_policy = jsonencode({" in lab.cli("patch").out


def test_a_group_that_is_not_watched_is_a_remark(lab):
    member = {"group_id": lab.principal("Group", "idle"), "member_id": lab.principal("User", "somebody")}
    result = gate(
        lab,
        change("aws_identitystore_group_membership.a", member, member),
        identity=lab.holder_of("idwarden-viewer"),
    )
    assert (failing(result), [each["code"] for each in result.json]) == ([], ["not_checked"])


def test_a_plan_with_too_many_guarded_resources_is_refused(lab, monkeypatch):
    monkeypatch.setattr("idwarden_cli.gate.plan.MOST_RESOURCES", 2)
    clients = [change(f"{CLIENT}{number}", None, {"name": "web"}) for number in range(3)]
    assert gate(lab, *clients[:2], change("aws_s3_bucket.b", None, {})).status == 0
    result = gate(lab, *clients)
    assert (result.status, "more than 2 resources of guarded types" in result.err) == (1, True)
