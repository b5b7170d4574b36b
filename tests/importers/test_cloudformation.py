import json
from pathlib import Path

import pytest

from idwarden.config.documents import NOT_YET_KNOWN
from tests.importers.samples import (
    DEFAULT_UNITS,
    GROUP,
    PLACE,
    SECRET,
    SET_ARN,
    SET_TEMPLATE,
    STATE,
    TEMPLATE,
    URL,
    imported,
    spec_of,
    valid,
)
from tests.lab import HOME, POLICY, REGION, VIEW_ONLY, WEB, cli, outcomes

CLIENTS = ("--kind", "CognitoAppClient")
STACK = ("--stack", "auth", "--role", "reader", *PLACE)


def deploy(lab, content, name="auth", region=REGION, **parameters):
    given = [{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()]
    lab.role(WEB, "deploy-web")(
        "cloudformation", "CreateStack", region, StackName=name, TemplateBody=content, Parameters=given
    )


def pretend(lab, ids):
    """For templates that the sandbox cannot deploy: synthetic replies, with these physical IDs."""
    summaries = [
        {"LogicalResourceId": name, "PhysicalResourceId": id, "ResourceStatus": "CREATE_COMPLETE"}
        for name, id in ids.items()
    ]
    replies = {
        "DescribeStacks": {"Stacks": [{"StackName": "auth"}]},
        "ListStackResources": {"StackResourceSummaries": summaries},
    }
    lab.intercept = lambda request, proceed: replies.get(request.operation) or proceed()


def template(type, **properties):
    return {"Resources": {"It": {"Type": type, "Properties": properties}}}


def test_i5_a_template_resolves_from_defaults_and_warns_about_the_rest():
    assert [each["kind"] for each in valid(TEMPLATE, *PLACE).json] == ["CognitoAppClient", "CognitoUserPool"]
    result = valid(TEMPLATE, *PLACE, *CLIENTS)
    assert spec_of(result) == {
        "access_token_validity": "15m",
        "refresh_token_validity": "7d",
        "token_validity_units": DEFAULT_UNITS | {"access_token": "minutes"},
        "enable_token_revocation": True,
        "allowed_oauth_scopes": ["email", "openid"],
        "callback_urls": ["http://localhost:3000", "https://app.example.com/in"],
    }
    assert "logout_urls depends on the parameter Exit, which has no default" in result.err
    assert "client_name depends on the parameter Hidden, which is NoEcho" in result.err
    assert result.json[0]["client_id"] == NOT_YET_KNOWN and "pass --stack" in result.err


def test_i7_an_unquoted_account_and_policy_version_stay_as_typed():
    result = cli("import", "-", "--account", "012345678901", "--region", REGION, stdin=SET_TEMPLATE)
    assert "account: '012345678901'" in result.out and "Version: '2012-10-17'" in result.out
    assert cli("validate", "-", stdin=result.out.replace("'012345678901'", "012345678901")).status == 0
    assert spec_of(valid(SET_TEMPLATE, *PLACE)) == {
        "session_duration": "2h",
        "relay_state": "https://console.example.com/",
        "managed_policies": [VIEW_ONLY],
        "customer_managed_policies": [{"name": "extra", "path": "/"}],
        "inline_policy": POLICY,
        "assignments": [{"group_id": GROUP, "accounts": ["012345678901"]}],
    }


def test_a_stack_gives_the_ids_and_the_real_parameters_and_check_is_clean(lab):
    deploy(lab, TEMPLATE, Minutes="20", Exit="https://app.example.com/out")
    result = valid(TEMPLATE, *STACK, *CLIENTS, connection=lab.connection())
    assert spec_of(result)["access_token_validity"] == "20m"
    assert spec_of(result)["logout_urls"] == ["https://app.example.com/out"]
    assert outcomes(lab.with_documents("check", *result.json).json) == ["in_sync"]


def test_a_stack_resolves_imported_values(lab):
    outputs = {"Outputs": {"Pool": {"Value": {"Ref": "It"}, "Export": {"Name": "auth-pool"}}}}
    deploy(lab, json.dumps(template("AWS::Cognito::UserPool") | outputs), "shared")
    pretend(lab, {"It": "abc"})
    content = template(
        "AWS::Cognito::UserPoolClient", UserPoolId={"Fn::ImportValue": {"Fn::Sub": "${AWS::StackName}-pool"}}
    )
    [pool] = lab.user_pools.pools[WEB, REGION]
    assert valid(content, *STACK, connection=lab.connection()).json[0]["user_pool_id"] == pool


def test_a_deployed_set_joins_assignments_that_name_its_arn(lab):
    pretend(lab, {"Operations": f"instance|{SET_ARN}", "Assignment": "any"})
    for content in (SET_TEMPLATE, SET_TEMPLATE.replace("!GetAtt Operations.PermissionSetArn", SET_ARN)):
        assert spec_of(valid(content, *STACK, connection=lab.connection()))["assignments"][0]["group_id"] == GROUP


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (TEMPLATE, ("--stack", "other"), f"account {HOME} has no stack other in us-east-1"),
        (STATE, STACK, "none of the files is one"),
        (f"{TEMPLATE}---\n{SET_TEMPLATE}", STACK, "goes with one template"),
    ],
)
def test_a_stack_that_does_not_fit_is_an_error(lab, content, flags, message):
    deploy(lab, TEMPLATE, Exit="https://app.example.com/out")
    result = imported(content, *flags, connection=lab.connection())
    assert (result.status, result.out) == (1, "") and message in result.err


def test_an_assignment_under_an_unresolved_condition_leaves_the_list_unmanaged():
    conditions = "Parameters: {P: {Type: String}}\nConditions: {C: !Equals [!Ref P, x]}\n"
    result = valid(f"{conditions}{SET_TEMPLATE}    Condition: C\n", *PLACE)
    assert "assignments" not in spec_of(result) and "assignments is in doubt" in result.err


@pytest.mark.parametrize(
    ("type", "key"),
    [("AWS::IAM::OIDCProvider", "ClientIdList"), ("Custom::AWSCDKOpenIdConnectProvider", "ClientIDList")],
)
def test_a_provider_keeps_the_thumbprints_that_it_declares(type, key):
    content = template(type, Url=URL, ThumbprintList=["F" * 40], **{key: ["a", "b"]})
    for wrapped in (content, {"TemplateBody": content}):
        assert spec_of(valid(wrapped, *PLACE)) == {"audiences": ["a", "b"], "thumbprints": ["f" * 40]}


def test_a_provider_that_states_no_audiences_manages_none():
    assert spec_of(valid(template("AWS::IAM::OIDCProvider", Url=URL), *PLACE)) == {}


@pytest.mark.parametrize(
    "value", [f"{{{{resolve:secretsmanager:{SECRET}}}}}", {"Ref": "Stored"}, {"Fn::FindInMap": ["M", "a", "b"]}]
)
def test_a_value_from_elsewhere_is_never_guessed(value):
    content = template("AWS::Cognito::UserPoolClient", ClientName=value) | {
        "Parameters": {"Stored": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "name"}},
        "Mappings": {"M": {"a": {"b": {"Fn::FindInMap": ["M", "a", "b"]}}}},
    }
    result = valid(content, *PLACE)
    assert "client_name" not in spec_of(result) and "client_name " in result.err


def test_the_example_template_is_no_document_and_claims_until_its_stack_is_deleted(lab):
    examples = Path(__file__).parents[2] / "examples/oidc-claims"
    claim, provider = (examples / "cloudformation.yaml").read_text(), lab.provider(audiences=["platform"])
    assert valid(claim, *PLACE).json == []
    assert lab.cli("apply", examples / "idwarden.yaml", "--yes").status == 0
    deploy(lab, claim, region="us-east-1")
    lab.settle()
    assert provider.audiences == {"platform", "data"}
    lab.role(WEB, "deploy-web")("cloudformation", "DeleteStack", StackName="auth")
    lab.settle()
    assert provider.audiences == {"platform"}
