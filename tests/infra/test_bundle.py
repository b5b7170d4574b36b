"""The built bundle, in an interpreter that has nothing else on its path."""

import json
import os
import subprocess
import sys

import pytest

from idwarden.deployment import names
from idwarden.deployment.settings import SETTINGS_VARIABLE
from idwarden_cdk.bundle import build_bundle
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.server import Server
from tests.lab import HOME, REGION, WEB, codes

RUNTIME = """
import importlib, json, sys
sys.path.insert(0, sys.argv[1])
module, _, name = sys.argv[2].rpartition(".")
reply = getattr(importlib.import_module(module), name)(json.load(sys.stdin), None)
print(json.dumps(reply))
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return build_bundle(tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def server():
    server = Server(0, Options())
    server.start(working=False)
    yield server
    server.stop()


def invoke(bundle, server, name, event):
    """As Lambda would: with the function's own handler, environment and role."""
    world = server.world
    [function] = [
        each
        for each in world.deployment.home.of_type("Lambda::Function")
        if each["FunctionName"] == f"idwarden-{name}"
    ]
    key = world.sts.issue(world.sts.role_identity(HOME, f"idwarden-{name}", name))
    environment = {
        **server.environment,
        **function["Environment"]["Variables"],
        SETTINGS_VARIABLE: world.adjusted(function["Environment"]["Variables"][SETTINGS_VARIABLE]),
        "AWS_ACCESS_KEY_ID": key,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    command = [sys.executable, "-I", "-S", "-c", RUNTIME, str(bundle), function["Handler"]]
    done = subprocess.run(command, input=json.dumps(event), env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and '"ERROR"' not in done.stdout, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def drain(bundle, server, queue):
    source = {"eventSource": "aws:sqs", "eventSourceARN": server.world.settings.arn("sqs", queue)}
    messages = server.world.sqs.queues[queue].receive(100)
    assert messages
    records = [{"messageId": each.id, "body": each.body, **source} for each in messages]
    assert invoke(bundle, server, "reconcile", {"Records": records}) == {"batchItemFailures": []}


def test_an_event_becomes_a_record_and_an_alert(bundle, server):
    world = server.world
    developer = world.transport(Identity(WEB, "dev", "session"))
    pool = developer("cognito-idp", "CreateUserPool", REGION, PoolName="pool")["UserPool"]["Id"]
    developer("cognito-idp", "CreateUserPoolClient", REGION, UserPoolId=pool, ClientName="web")
    developer("events", "DisableRule", REGION, Name="idwarden-cognito")
    drain(bundle, server, names.EVENT_QUEUE)
    assert len(world.dynamodb.stream) == 3
    assert invoke(bundle, server, "notify", {"Records": world.dynamodb.stream}) == {"batchItemFailures": []}
    published = [json.loads(each.message) for each in world.sns.published if each.topic == names.ALERT_TOPIC]
    client, _, alert = sorted(published, key=lambda each: each["kind"])
    assert (client["kind"], codes(client)) == ("CognitoAppClient", ["outsider_created"])
    assert (alert["account"], alert["trigger"]["event_name"]) == (WEB, "DisableRule")


def test_a_tick_sweeps_every_kind_with_the_service_models_that_were_kept(bundle, server):
    world, services = server.world, set()
    world.intercept = lambda request, proceed: services.add(request.service) or proceed()
    invoke(bundle, server, "sweep", {})
    for _ in ("accounts", "chains"):
        drain(bundle, server, names.SWEEP_QUEUE)
    assert services >= {"cloudtrail", "cognito-idp", "events", "iam", "organizations", "sso-admin"}
    assert '"error"' not in json.dumps(world.dynamodb.stream).replace("\\", "")


def test_the_control_function_answers(bundle, server):
    context = {"authorizer": {"iam": {"userArn": f"arn:aws:iam::{HOME}:user/admin"}}}
    reply = invoke(bundle, server, "control", {"requestContext": context, "body": '{"command": "pause"}'})
    assert (reply["statusCode"], len(server.world.dynamodb.stream)) == (200, 2)


def test_the_bundle_has_no_compiled_extension_and_none_of_the_cli(bundle):
    assert not [*bundle.rglob("*.so"), *bundle.glob("idwarden_*")]
