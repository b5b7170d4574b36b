"""Who may do what, by the synthesized policies."""

import json

import pytest

from idwarden.aws.calls import AwsError
from idwarden_cli.sandbox.policies import UnknownPolicyElement, allows
from tests.lab import DAY_LONG, HOME, WEB

OURS, FORWARDER = "o-a1b2c3d4e5", f"arn:aws:iam::{WEB}:role/idwarden-forwarder-eu-west-1"
AUDITOR, OPERATOR = "idwarden-auditor", "idwarden-operator"


def test_the_bus_admits_this_organizations_forwarders_only(lab):
    assert lab.eventbridge.bus_admits(FORWARDER, OURS)
    assert not lab.eventbridge.bus_admits(FORWARDER, "o-0000000000")
    assert not lab.eventbridge.bus_admits(f"arn:aws:iam::{WEB}:role/dev", OURS)


@pytest.mark.parametrize("command", ["status", "audit", "export", "doctor", "capture --org"])
def test_an_auditor_sees_what_an_administrator_sees(lab, command):
    lab.client(HOME)
    lab.client(**DAY_LONG).manage(access_token_validity="24h")
    seen = lab.cli(*command.split(), identity=lab.holder_of(AUDITOR))
    assert (seen.status, seen.out) == (0, lab.cli(*command.split()).out), seen.err
    assert WEB in seen.out


@pytest.mark.parametrize("command", ["apply - --yes", "pause", "sweep", "replay"])
def test_an_operator_can_change_things_and_an_auditor_cannot(lab, command):
    document = json.dumps(lab.client(**DAY_LONG).document(access_token_validity="24h"))
    before = lab.records()
    refused = lab.cli(*command.split(), stdin=document, identity=lab.holder_of(AUDITOR))
    assert refused.status == 1 and "Permission denied" in refused.err and "idwarden-control" in refused.err
    assert lab.records() == before
    assert lab.cli(*command.split(), stdin=document, identity=lab.holder_of(OPERATOR)).status == 0


@pytest.mark.parametrize("policy", [AUDITOR, OPERATOR])
@pytest.mark.parametrize(
    ("service", "operation", "params"),
    [
        ("dynamodb", "PutItem", {"TableName": "idwarden-state", "Item": {"pk": {"S": "a"}, "sk": {"S": "b"}}}),
        ("dynamodb", "DeleteItem", {"TableName": "idwarden-audit", "Key": {"pk": {"S": "a"}, "sk": {"S": "b"}}}),
        ("sqs", "SendMessage", {"QueueUrl": f"http://127.0.0.1:9/{HOME}/idwarden-events", "MessageBody": "{}"}),
        ("sts", "AssumeRole", {"RoleArn": f"arn:aws:iam::{WEB}:role/idwarden-member", "RoleSessionName": "me"}),
    ],
)
def test_nobody_gets_round_the_control_function(lab, policy, service, operation, params):
    with pytest.raises(AwsError, match="AccessDenied"):
        lab.transport(lab.holder_of(policy))(service, operation, **params)


def test_an_operator_cannot_invoke_the_control_function_except_by_its_url(lab):
    policies, function = lab.holder_of(OPERATOR).policies, lab.settings.arn("lambda", "function:idwarden-control")
    assert allows(policies, "lambda:InvokeFunction", function, {"lambda:InvokedViaFunctionUrl": "true"})
    assert not allows(policies, "lambda:InvokeFunction", function, {})


@pytest.mark.parametrize("element", [{"NotAction": "s3:*"}, {"Condition": {"IpAddress": {"aws:SourceIp": "::1"}}}])
def test_the_evaluator_refuses_what_it_does_not_know(element):
    with pytest.raises(UnknownPolicyElement):
        allows([{"Statement": {"Effect": "Allow", "Action": "*", **element}}], "s3:GetObject", "*", {})


@pytest.mark.parametrize("command", ["status", "audit", "export", "access", "patch"])
def test_a_viewer_reads_the_tables(lab, command):
    lab.client(**DAY_LONG).manage(access_token_validity="24h")
    seen = lab.cli(command, identity=lab.holder_of("idwarden-viewer"))
    assert (seen.status, seen.out) == (0, lab.cli(command).out), seen.err
