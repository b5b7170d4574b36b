"""`idwarden sandbox` as a user runs it: its own process, real time, boto3 and the installed command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import boto3
import pytest

from tests.lab import ADMIN_POLICY, DAY_LONG, HOME, RECOMMENDED, REGION, WEB, finding

IDWARDEN = [sys.executable, "-m", "idwarden_cli"]


@pytest.fixture(scope="module")
def exported():
    with subprocess.Popen([*IDWARDEN, "sandbox", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        variables = {}
        while "ready" not in (line := process.stdout.readline()):
            assert line
            variables.update([line.split()[1].split("=")] if line.startswith("export") else [])
        yield variables
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == 0
        finally:
            process.kill()


def connect(exported, service, role=None, account=WEB, region=REGION):
    keys = {}
    if role:
        issued = connect(exported, "sts").assume_role(
            RoleArn=f"arn:aws:iam::{account}:role/{role}", RoleSessionName="test"
        )["Credentials"]
        keys = {"aws_access_key_id": issued["AccessKeyId"], "aws_secret_access_key": issued["SecretAccessKey"]}
    return boto3.client(service, region if role else "us-east-1", endpoint_url=exported["AWS_ENDPOINT_URL"], **keys)


@pytest.fixture
def idwarden(exported):
    return lambda *arguments, stdin=None: subprocess.run(
        [*IDWARDEN, *arguments], env=os.environ | exported, input=stdin, capture_output=True, text=True
    )


def in_a_shell(exported, line, folder):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment = os.environ | exported | path
    return subprocess.run(
        ["sh", "-c", line], env=environment, cwd=folder, input="y\n", capture_output=True, text=True
    )


def subscribe(exported, name, wanted):
    sns, sqs = connect(exported, "sns"), connect(exported, "sqs")
    [topic] = [each["TopicArn"] for each in sns.list_topics()["Topics"] if "alerts" in each["TopicArn"]]
    queue = sqs.create_queue(QueueName=name)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn, Attributes={"FilterPolicy": json.dumps(wanted)})
    return queue


def receive(exported, queue):
    sqs, messages, deadline = connect(exported, "sqs"), [], time.time() + 120
    while not messages and time.time() < deadline:
        messages = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10, WaitTimeSeconds=20).get("Messages")
    return [json.loads(json.loads(each["Body"])["Message"]) for each in messages]


def test_drift_from_boto3_is_restored_and_a_subscriber_gets_one_alert(exported, idwarden):
    sqs, cognito = connect(exported, "sqs"), connect(exported, "cognito-idp", "dev")
    queue = subscribe(exported, "inbox", {"outcome": ["restored"], "kind": ["CognitoAppClient"]})
    pool = cognito.create_user_pool(PoolName="pool")["UserPool"]["Id"]
    ids = {
        "UserPoolId": pool,
        "ClientId": cognito.create_user_pool_client(UserPoolId=pool, ClientName="web", **DAY_LONG)[
            "UserPoolClient"
        ]["ClientId"],
    }
    captured = idwarden("capture", "--kind", "CognitoAppClient", "--account", WEB, "--region", REGION).stdout
    assert idwarden("apply", "-", "--yes", stdin=captured + "mode: enforce\n").returncode == 0

    cognito.update_user_pool_client(**ids, AccessTokenValidity=1, TokenValidityUnits={"AccessToken": "days"})
    [alert] = receive(exported, queue)
    assert (alert["outcome"], alert["findings"][0]["field"]) == ("restored", "token_validity_units")
    assert cognito.describe_user_pool_client(**ids)["UserPoolClient"]["AccessTokenValidity"] == 24
    assert idwarden("sweep", "--wait", "--account", WEB, "--kind", "CognitoAppClient").returncode == 0
    assert json.loads(idwarden("audit", "--outcome", "restored", "--output", "json").stdout) == [alert]
    waiting = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["All"])["Attributes"]
    assert int(waiting["ApproximateNumberOfMessages"]) + int(waiting["ApproximateNumberOfMessagesNotVisible"]) == 1


def test_an_outsiders_administrator_grant_reaches_a_subscriber_with_the_command_that_undoes_it(
    exported, idwarden, tmp_path
):
    pipeline, outsider = (connect(exported, "sso-admin", role, HOME, "us-east-1") for role in ("deploy-sso", "dev"))
    assert idwarden("apply", "-", "--yes", stdin=json.dumps(RECOMMENDED)).returncode == 0
    queue = subscribe(exported, "pager", {"severity": ["critical"]})
    [instance] = pipeline.list_instances()["Instances"]
    store = connect(exported, "identitystore")
    user = store.create_user(IdentityStoreId=instance["IdentityStoreId"], UserName="contractor")["UserId"]
    created = pipeline.create_permission_set(InstanceArn=instance["InstanceArn"], Name="admin")["PermissionSet"]
    found = {"InstanceArn": instance["InstanceArn"], "PermissionSetArn": created["PermissionSetArn"]}
    pipeline.attach_managed_policy_to_permission_set(**found, ManagedPolicyArn=ADMIN_POLICY)

    grant = found | {"TargetId": WEB, "TargetType": "AWS_ACCOUNT", "PrincipalType": "USER", "PrincipalId": user}
    outsider.create_account_assignment(**grant)
    [alert] = receive(exported, queue)
    told = finding(alert, "outsider_changed")
    assert ("User contractor" in told["message"], f"web-prod ({WEB})" in told["message"]) == (True, True)
    [line] = [each["command"] for each in told["commands"] if each["purpose"] == "undo"]
    assert in_a_shell(exported, line, tmp_path).returncode == 0
    assert pipeline.list_account_assignments(**found, AccountId=WEB)["AccountAssignments"] == []


def test_the_commands_that_alerts_offer_run_in_a_shell_whatever_the_names(exported, idwarden, tmp_path):
    assert idwarden("apply", "-", "--yes", stdin=json.dumps(RECOMMENDED)).returncode == 0
    pipeline, outsider = (connect(exported, "cognito-idp", role) for role in ("deploy-web", "-o=,@+."))
    pool, random = pipeline.create_user_pool(PoolName="hostile")["UserPool"]["Id"], Random(1)
    pieces = [
        "$(:>a)",
        "`:>b`",
        ";:>c;",
        "'",
        '"',
        "\\",
        "*",
        "|",
        "&",
        "--yes",
        "!!",
        "~",
        "#",
        "\u202e",
        "\u00e9",
        " ",
    ]
    random.shuffle(pieces)
    names = [f"{''.join(pieces[start::4])}{start}" for start in range(4)]
    queue = subscribe(exported, "providers", {"kind": ["CognitoIdentityProvider"]})
    details = {"ProviderType": "OIDC", "ProviderDetails": {"oidc_issuer": "https://evil.example", "client_id": "x"}}
    for name in names:
        outsider.create_identity_provider(UserPoolId=pool, ProviderName=name, **details)
    alerts = {}
    while len(alerts) < len(names):
        received = receive(exported, queue)
        assert received
        alerts |= {each["name"]: each for each in received}

    for name, purpose in zip(names, ("keep", "undo", "undo", "undo"), strict=True):
        offers = {
            each["purpose"]: each["command"] for each in finding(alerts[name], "outsider_created")["commands"]
        }
        result = in_a_shell(exported, offers[purpose], tmp_path)
        assert result.returncode == 0, result.stderr
    left = pipeline.list_identity_providers(UserPoolId=pool)["Providers"]
    assert ([each["ProviderName"] for each in left], [*tmp_path.iterdir()]) == (names[:1], [])


def test_doctor_reaches_the_rest_services(idwarden):
    checks = json.loads(idwarden("doctor", "--quick", "--account", WEB, "--output", "json").stdout)
    assert [each["status"] for each in checks if each["check"] in ("concurrency", "regions")] == ["ok"]
