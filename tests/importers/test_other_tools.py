"""Files as other tools and people leave them. All are synthetic."""

import json

import pytest

from tests.importers.samples import (
    GROUP,
    PLACE,
    SET_ARN,
    change,
    client_state,
    component,
    entry,
    export,
    imported,
    plan,
    spec_of,
    state,
)
from tests.lab import VIEW_ONLY, WEB, cli

CLIENT = {
    "Type": "AWS::Cognito::UserPoolClient",
    "Properties": {"ClientName": "web", "UserPoolId": "eu-west-1_Ab12Cd34E"},
}
CLIENT_YAML = f"  Web: {json.dumps(CLIENT)}\n"
ASSIGNED = {"PrincipalType": "GROUP", "PrincipalId": GROUP, "TargetId": WEB}
SET = {
    "Set": {"Type": "AWS::SSO::PermissionSet", "Properties": {"Name": "ops", "ManagedPolicies": [VIEW_ONLY]}},
    "One": {
        "Type": "AWS::SSO::Assignment",
        "Properties": {"PermissionSetArn": {"Fn::GetAtt": "Set.PermissionSetArn"}, **ASSIGNED},
    },
}


def client_with(**properties):
    return imported({"Resources": {"Web": CLIENT | {"Properties": CLIENT["Properties"] | properties}}}, *PLACE)


@pytest.mark.parametrize(
    "flawed",
    [
        "  Queue: {Type: AWS::SQS::Queue, Properties: {A: 1, A: 2}}\n",
        "  Queue: {Type: AWS::SQS::Queue}\n  Queue: {Type: AWS::SQS::Queue}\n",
        "  Queue: {Type: AWS::SQS::Queue, Properties: {A: !!binary aGk=}}\n",
        "  Queue:\n    Type: AWS::SQS::Queue\n    Properties:\n      A: {{ delay }}\n",
        "  Queue: ${file(queue.yml)}\n",
        "  Role: {Type: AWS::IAM::Role, Properties: {Path: /a/, Path: /b/}}\n",
        "Outputs: {A: {Value: 1}, A: {Value: 2}}\n",
    ],
)
def test_a_flaw_in_something_else_is_at_most_a_warning(flawed):
    result = imported(f"Resources:\n{CLIENT_YAML}{flawed}", *PLACE)
    assert (result.status, spec_of(result)["client_name"]) == (0, "web"), result.err


def test_so_is_a_repeated_key_in_json():
    text = json.dumps({"Resources": {"Web": CLIENT, "Q": {"Type": "AWS::SQS::Queue", "A": 1, "B": 2}}})
    assert spec_of(imported(text.replace('"B"', '"A"'), *PLACE))["client_name"] == "web"


@pytest.mark.parametrize(
    "flawed",
    [
        "  Web: {Type: AWS::SQS::Queue}\n",
        "  Other: {Type: AWS::SSO::Assignment, Type: AWS::SQS::Queue}\n",
        "Parameters: {A: {Default: 1, Default: 2}}\n",
    ],
)
def test_a_flaw_that_could_change_which_resources_there_are_refuses_the_file(flawed):
    result = imported(f"Resources:\n{CLIENT_YAML}{flawed}", *PLACE)
    assert (result.status, result.out) == (1, "") and ":3: the key" in result.err


def test_a_flawed_property_is_left_unmanaged_with_a_warning():
    flawed = "  Web: {Type: AWS::Cognito::UserPoolClient, Properties: {ClientName: a, ClientName: b}}\n"
    result = imported(f"Resources:\n{flawed}", *PLACE)
    assert "client_name" not in spec_of(result) and ":2: the key" in result.err


def test_our_own_config_stays_strict():
    assert cli("validate", "-", stdin="kind: Defaults\nname: a\nmode: audit\nmode: alert\n").status == 1


def test_a_malformed_resource_of_another_type_does_not_refuse_a_state():
    body = client_state()
    body["resources"].append(entry("aws_s3_bucket") | {"instances": [{"attributes": "?"}]})
    assert imported(body, *PLACE).json == imported(client_state(), *PLACE).json


def test_an_id_that_aws_makes_is_not_taken_from_a_template():
    result = client_with(ClientId="web")
    assert result.json[0]["client_id"] == "(known after apply)" and "ClientId is ignored" in result.err


@pytest.mark.parametrize(
    "variable",
    [
        "${self:custom.x}",
        "${sls:stage}",
        "${opt:stage, 'dev'}",
        "${env:HOST}",
        "${ssm:/a/b}",
        "${cf:a.B}",
        "${aws:region}",
        "${file(a.yml):b}",
        "${STAGE}",
        "${AWS::Region}",
        "{{host}}",
        "<%=host%>",
        "#{Host}",
        "$(host)",
    ],
)
def test_another_tools_variable_is_never_a_value(variable):
    result = client_with(CallbackURLs=[f"https://example.com/{variable}"])
    assert "callback_urls" not in spec_of(result) and "callback_urls has another tool's variable" in result.err


def test_iams_own_variables_are_values():
    statement = {
        "Effect": "Allow",
        "Action": "s3:*",
        "Resource": "arn:aws:s3:::b/${aws:username}/${s3:prefix}/${*}",
    }
    properties = {"Name": "ops", "InlinePolicy": {"Version": "2012-10-17", "Statement": [statement]}}
    result = imported({"Resources": {"Set": SET["Set"] | {"Properties": properties}}}, *PLACE)
    assert "${aws:username}" in json.dumps(spec_of(result)["inline_policy"])


@pytest.mark.parametrize(
    "resources", [{"Resources": {"Web": CLIENT}}, ["${file(a.yml)}", {"Resources": {"Web": CLIENT}}]]
)
def test_the_serverless_frameworks_resources_are_read(resources):
    result = imported({"service": "shop", "provider": {"name": "aws"}, "resources": resources}, *PLACE)
    assert spec_of(result)["client_name"] == "web"
    assert ("Import that file too" in result.err) == isinstance(resources, list)


@pytest.mark.parametrize(
    "type", ["Community::SSO::AssignmentGroup", "SSOUtil::SSO::AssignmentGroup", "Custom::Access"]
)
def test_a_type_that_may_assign_leaves_assignments_unmanaged(type):
    assert "assignments" in spec_of(imported({"Resources": SET}, *PLACE))
    result = imported({"Resources": SET | {"Rest": {"Type": type, "Properties": {"PermissionSets": []}}}}, *PLACE)
    assert "assignments" not in spec_of(result) and f"does not read the type {type}" in result.err


@pytest.mark.parametrize(
    ("content", "type"),
    [
        (state(entry("aws_ssoadmin_application", {"name": "a"})), "aws_ssoadmin_application"),
        (state(entry("okta_app_saml", {"label": "a"})), "okta_app_saml"),
        (plan(change("aws_cognito_user_group.a", {"name": "a"})), "aws_cognito_user_group"),
        (export(component("aws:cognito/userGroup:UserGroup", {}, custom=True)), "aws:cognito/userGroup:UserGroup"),
        ({"Resources": {"A": {"Type": "AWS::Cognito::UserPoolDomain"}}}, "AWS::Cognito::UserPoolDomain"),
    ],
)
def test_no_identity_resource_is_dropped_in_silence(content, type):
    assert f"does not read the type {type}" in imported(content, *PLACE).err


def test_a_name_that_merely_has_those_letters_is_no_identity_resource():
    assert "does not read" not in imported(state(entry("aws_route_table_association", {"id": "a"})), *PLACE).err


def test_the_awscc_provider_is_read():
    client = {
        "client_id": "1a",
        "user_pool_id": "eu-west-1_Ab12Cd34E",
        "client_name": "web",
        "callback_ur_ls": ["https://example.com/a"],
        "token_validity_units": None,
    }
    assignment = {"permission_set_arn": SET_ARN, "principal_type": "GROUP", "principal_id": GROUP, "target_id": WEB}
    content = state(
        entry("awscc_cognito_user_pool_client", client),
        entry(
            "awscc_sso_permission_set",
            {"permission_set_arn": SET_ARN, "name": "ops", "managed_policies": [VIEW_ONLY]},
        ),
        entry("awscc_sso_assignment", assignment),
        entry("awscc_iam_oidc_provider", {"url": "https://idp.example.com", "client_id_list": ["web"]}),
    )
    specs = {each["kind"]: each["spec"] for each in imported(content, *PLACE).json}
    assert specs["CognitoAppClient"]["callback_urls"] == ["https://example.com/a"]
    assert specs["PermissionSet"]["managed_policies"] == [VIEW_ONLY]
    assert specs["PermissionSet"]["assignments"] == [{"group_id": GROUP, "accounts": [WEB]}]
    assert specs["OidcProvider"] == {"audiences": ["web"]}


def test_a_new_awscc_set_is_joined_with_its_assignment():
    address = "awscc_sso_assignment.a"
    root = {
        "resources": [
            {
                "address": address,
                "expressions": {
                    "permission_set_arn": {"references": ["awscc_sso_permission_set.a.permission_set_arn"]}
                },
            }
        ]
    }
    content = plan(
        change("awscc_sso_permission_set.a", {"name": "ops"}, ["permission_set_arn"]),
        change(
            address, {"principal_type": "GROUP", "principal_id": GROUP, "target_id": WEB}, ["permission_set_arn"]
        ),
        root=root,
    )
    assert spec_of(imported(content, *PLACE))["assignments"] == [{"group_id": GROUP, "accounts": [WEB]}]


@pytest.mark.parametrize(
    ("message", "code", "said"),
    [
        (
            (
                "403 status error: Access denied by IAM. User: x is not authorized to perform: "
                "iam:CreateSAMLProvider on"
            ),
            "missing_iam_permission",
            "iam:CreateSAMLProvider",
        ),
        (
            "ConflictException: Could not delete because PermissionSet has ApplicationProfile associated",
            "still_assigned",
            "assignments first",
        ),
        ("ConflictException: PermissionSet with name ops already exists.", "name_taken", "named ops"),
        ("failed to get rate limit token, retry quota exceeded, 0 available", "throttled", "backoff"),
        ("https response error StatusCode: 429, RequestID: a", "throttled", "backoff"),
        ("(Service: SsoAdmin, Status Code: 429)", "throttled", "backoff"),
        ("An error occurred (Throttling) when calling", "throttled", "backoff"),
    ],
)
def test_explain_knows_these_messages(message, code, said):
    out = cli("explain", "-", stdin=message).out
    assert out.startswith(f"{code}:") and said in out
