"""No policy that the stack ships gives a person a way to a secret."""

import json
import re

import pytest

from idwarden.aws.calls import AwsError
from idwarden.kinds import KINDS
from idwarden_cli.sandbox.policies import allows
from idwarden_cli.sandbox.request import Identity
from tests.conformance.driver import drivers
from tests.conformance.drivers.identity_provider import DETAILS
from tests.lab import DAY_LONG, HOME, RECOMMENDED, REGION, WEB

PEOPLE = ["idwarden-viewer", "idwarden-auditor", "idwarden-operator"]
SECRET = "opensesame"
# Each read that any of our policies grants was looked up in AWS's API reference. A new one must be, too.
HOLD_SECRETS = {
    "cloudtrail:LookupEvents",
    "cognito-identity:DescribeIdentityPool",
    "cognito-idp:DescribeIdentityProvider",
    "cognito-idp:DescribeUserPoolClient",
    "secretsmanager:GetSecretValue",
    "ssm:GetParameterHistory",
    "ssm:GetParametersByPath",
    "sqs:ReceiveMessage",  # CloudTrail's events, as AWS sent them
}
HOLD_NONE = (
    *("account:ListRegions", "cloudtrail:DescribeTrails", "cloudtrail:Get", "events:", "organizations:", "sso:"),
    *("cognito-identity:GetIdentityPoolRoles", "cognito-identity:List", "cognito-idp:List", "iam:List"),
    *("cognito-idp:DescribeRiskConfiguration", "cognito-idp:GetUserPoolMfaConfig", "identitystore:"),
    *("cognito-idp:GetWebACLForResource", "wafv2:GetWebACLForResource", "iam:GetAccountSummary", "iam:GetPolicy"),
    *("iam:GetOpenIDConnectProvider", "iam:GetRole", "iam:GetSAMLProvider"),
    *("iam:GetAccountAuthorizationDetails", "iam:GetGroup", "iam:GetLoginProfile", "iam:GetUser"),
)


def statements(policies):
    return [statement for policy in policies for statement in policy["Statement"]]


def listed(value):
    return value if isinstance(value, list) else [value]


def actions(policies):
    return {action for each in statements(policies) for action in listed(each["Action"])}


def reader_actions(lab):
    return actions(each["PolicyDocument"] for each in lab.site(HOME).roles["idwarden-reader"]["Policies"])


def relay(lab, service, operation, account=WEB, **params):
    payload = {"account": account, "region": REGION, "service": service, "operation": operation, "params": params}
    auditor = lab.transport(lab.holder_of("idwarden-auditor"))
    return json.load(
        auditor("lambda", "Invoke", FunctionName="idwarden-relay", Payload=json.dumps(payload))["Payload"]
    )


@pytest.mark.parametrize("policy", PEOPLE)
def test_a_policy_leads_to_the_tables_and_to_two_functions_at_most(lab, policy):
    policies = lab.holder_of(policy).policies
    assert actions(policies) <= {
        *("dynamodb:BatchGetItem", "dynamodb:GetItem", "dynamodb:Query", "events:DescribeRule"),
        *("events:ListTargetsByRule", "lambda:GetAccountSettings", "lambda:InvokeFunction", "ssm:GetParameter"),
        *("lambda:InvokeFunctionUrl", "sns:ListSubscriptionsByTopic", "sqs:GetQueueAttributes", "sqs:GetQueueUrl"),
        *("organizations:DescribePolicy", "organizations:ListPolicies", "organizations:ListTargetsForPolicy"),
    }
    assert not allows(policies, "ssm:GetParameter", lab.settings.arn("ssm", "parameter/idwarden-other"), {})
    functions = [each["FunctionName"] for each in lab.deployment.home.of_type("Lambda::Function")]
    context = {"lambda:InvokedViaFunctionUrl": "true"}
    invoked = {
        name
        for name in functions
        if allows(policies, "lambda:InvokeFunction", lab.settings.arn("lambda", f"function:{name}"), context)
    }
    assert invoked == set(["idwarden-relay", "idwarden-control"][: PEOPLE.index(policy)])


@pytest.mark.parametrize("account", [HOME, WEB])
def test_no_role_can_be_assumed_even_by_an_administrator_of_the_home_account(lab, account):
    names = [name for name in lab.site(account).roles if name.startswith("idwarden-")]
    assert {"idwarden-member", "idwarden-reader"} < set(names)
    for name in names:
        with pytest.raises(AwsError, match="AccessDenied"):
            lab.transport()(
                "sts", "AssumeRole", RoleArn=f"arn:aws:iam::{account}:role/{name}", RoleSessionName="me"
            )


def test_each_of_the_readers_calls_holds_no_secret_or_is_veiled_or_is_refused(lab):
    veiled = {operation for kind in KINDS.values() for operation in kind.veils}
    doubtful = {each for each in reader_actions(lab) if not each.startswith(HOLD_NONE)}
    assert doubtful - HOLD_SECRETS == {"cognito-idp:DescribeUserPool", "wafv2:GetWebACL"}  # unlike the prefixes
    assert relay(lab, "wafv2", "GetWebACL")["error"]["code"] == "AccessDenied"
    bare = {each for each in doubtful & HOLD_SECRETS if each.partition(":")[2] not in veiled}
    assert bare == {"cloudtrail:LookupEvents"}
    assert relay(lab, "cloudtrail", "LookupEvents")["error"]["code"] == "AccessDenied"


@pytest.mark.parametrize(
    ("service", "operation"),
    [("cognito-idp", "UpdateUserPoolClient"), ("sts", "AssumeRole"), ("ssm", "GetParameter"), ("iam", "get_role")],
)
def test_the_relay_makes_no_other_call(lab, service, operation):
    calls = lab.watch_calls()
    assert relay(lab, service, operation)["error"]["code"] == "AccessDenied"
    assert [request.operation for _, request in calls] == ["Invoke"]


def test_the_relay_withholds_a_clients_secret_and_any_field_that_aws_adds(lab):
    client = lab.client(GenerateSecret=True)
    client.live["SigningMaterial"] = {"Key": SECRET}
    reply = relay(lab, "cognito-idp", "DescribeUserPoolClient", UserPoolId=client.pool, ClientId=client.id)
    assert reply["reply"]["UserPoolClient"]["ClientName"] == "web"
    assert SECRET not in str(reply) and client.live["ClientSecret"] not in str(reply)


def test_the_relay_withholds_the_secrets_of_providers_and_identity_pools(lab):
    owner, pool = lab.role(WEB, "deploy-web"), lab.client().pool
    provider = {"UserPoolId": pool, "ProviderName": "partner"}
    details = DETAILS | {"client_secret": SECRET}
    owner("cognito-idp", "CreateIdentityProvider", REGION, **provider, ProviderType="OIDC", ProviderDetails=details)
    guests = {"IdentityPoolName": "guests", "AllowUnauthenticatedIdentities": False}
    twitter = {"SupportedLoginProviders": {"api.twitter.com": f"key;{SECRET}"}}
    id = owner("cognito-identity", "CreateIdentityPool", REGION, **guests, **twitter)["IdentityPoolId"]
    replies = [
        relay(lab, "cognito-idp", "DescribeIdentityProvider", **provider)["reply"],
        relay(lab, "cognito-identity", "DescribeIdentityPool", IdentityPoolId=id)["reply"],
    ]
    assert SECRET not in str(replies) and DETAILS["oidc_issuer"] in str(replies)


@pytest.mark.parametrize("type", ["String", "SecureString"])
def test_the_relay_shows_of_a_parameter_only_what_is_a_claim(lab, type):
    provider = lab.provider()
    provider.claim("web", value=json.dumps({"url": provider.url, "password": SECRET}), type=type)
    provider.claim("data", "aws:data")
    where = {"account": WEB, "region": "us-east-1", "service": "ssm", "operation": "GetParametersByPath"}
    params = {"Path": "/idwarden/oidc-claims", "Recursive": True, "WithDecryption": True}
    reply = str(lab.functions.invoke("relay", where | {"params": params}))
    assert "aws:data" in reply and SECRET not in reply


@pytest.mark.parametrize("name", KINDS)
def test_an_auditor_reads_every_kind_as_idwarden_does(lab, name):
    lab.apply(RECOMMENDED)
    driver = drivers()[name](lab)
    driver.create("deploy-platform")
    lab.settle()
    for command in (["show", driver.resource], ["capture", "--account", driver.account]):
        relayed = lab.cli(*command, "--output", "json", identity=lab.holder_of("idwarden-auditor"))
        direct = lab.cli(*command, "--output", "json", "--role", "security")
        seen = [(each.status, re.sub(r'"(id|time)": "[^"]*"', "", each.out)) for each in (relayed, direct)]
        assert seen[0] == seen[1] and relayed.status != 1, relayed.err


@pytest.mark.parametrize("command", ["check", "plan"])
def test_an_auditor_checks_and_plans(lab, command):
    document = json.dumps(lab.client(GenerateSecret=True, **DAY_LONG).document(access_token_validity="1h"))
    result = lab.cli(command, "-", stdin=document, identity=lab.holder_of("idwarden-auditor"))
    assert result.status == 2 and "24h" in result.out, result.err


def test_a_missing_relay_is_not_taken_for_a_missing_resource(lab):
    document = json.dumps(lab.client().document(client_name="web"))
    result = lab.cli("check", "-", stdin=document, identity=Identity("444455556666", "dev"))
    assert result.status != 0 and "--role" in result.out + result.err and "not exist" not in result.out
