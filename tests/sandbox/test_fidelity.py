"""The sandbox's own parts, against other implementations and against what they must refuse."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.aws.boto import BotoTransport
from idwarden.aws.calls import AwsError, Call
from idwarden.aws.cloud import Cloud
from idwarden.deployment import names
from idwarden.store.table import Conflict, Table, make_item
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.moto_bridge import call_moto, offline_session
from idwarden_cli.sandbox.policies import UnknownPolicyElement, allows
from idwarden_cli.sandbox.server import Server
from idwarden_cli.sandbox.world import ADMINISTRATOR
from tests.lab import Lab


class Moto:
    def __init__(self, lab):
        self.lab = lab

    def send(self, call):
        return call_moto(self.lab.request(ADMINISTRATOR, call.service, call.operation, call.region, call.params))


KEY = st.sampled_from(["a", "ab", "b"])
ACTION = st.tuples(st.sampled_from(["put", "revise", "mark", "unmark", "delete", "both"]), KEY, st.integers(0, 2))


def act(table, verb, key, number):
    item = make_item("p", key, number, until=number, shelf="s" if number else None)
    writes = {
        "put": [table.put(item, "attribute_not_exists(#pk) OR #until < :now", now=number)],
        "revise": [table.put_revision(item, number)],
        "mark": [table.update("p", key, "SET #dirty = :now", "#until >= :now", now=number)],
        "unmark": [table.update("p", key, "REMOVE #dirty", "#until = :now", now=number)],
        "delete": [table.delete("p", key, "#until = :now AND attribute_not_exists(#dirty)", now=number)],
        "both": [table.put(make_item("p", "z", number)), table.check_revision("p", key, number)],
    }
    try:
        table.write(*writes[verb])
    except Conflict:
        return "conflict"
    everything = table.query(
        "#pk = :pk AND #sk BETWEEN :low AND :high", backward=True, page=2, pk="p", low="ab", high="z"
    )
    return list(everything), sorted(
        each["sk"]["S"] for each in table.query("#shelf = :s AND begins_with(#pk, :p)", index="shelf", s="s", p="p")
    )


@settings(max_examples=25)
@given(st.lists(ACTION, max_size=8))
def test_the_sandboxs_dynamodb_agrees_with_motos(actions):
    lab = Lab()
    definition = lab.transport()("dynamodb", "DescribeTable", TableName=names.STATE_TABLE)["Table"]
    Moto(lab).send(Call("dynamodb", "CreateTable", "us-east-1", definition | {"BillingMode": "PAY_PER_REQUEST"}))
    ours, theirs = (
        Table(Cloud(each, lab.clock, lab.settings, ""), names.STATE_TABLE) for each in (lab.transport(), Moto(lab))
    )
    for action in actions:
        assert act(ours, *action) == act(theirs, *action)


@pytest.mark.parametrize("extra", [{"NotAction": "a:b"}, {"Condition": {"NumericLessThan": {"a": "1"}}}])
def test_the_evaluator_refuses_what_it_does_not_know(extra):
    with pytest.raises(UnknownPolicyElement):
        allows([{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*", **extra}}], "a:b", "*", {})


def test_a_handlers_missing_permission_fails_in_the_sandbox(lab):
    identity = lab.sts.role_identity(ADMINISTRATOR.account, "idwarden-reconcile", "test")
    with pytest.raises(AwsError, match="dynamodb:DeleteItem"):
        lab.transport(identity)(
            "dynamodb", "DeleteItem", TableName=names.AUDIT_TABLE, Key={"pk": {"S": "a"}, "sk": {"S": "b"}}
        )


def test_through_botocore_a_raw_reply_keeps_unknown_fields_and_a_write_is_sent_once():
    server = Server(0, Options())
    server.start(working=False)
    try:
        seen, transport = [], BotoTransport(offline_session("testing"), server.url)
        call = Call("cognito-idp", "DescribeUserPoolClient", "us-east-1", {"UserPoolId": "a_b", "ClientId": "c"})
        server.world.intercept = lambda request, proceed: {"UserPoolClient": {"Future": 1}}
        assert [transport.send(each)["UserPoolClient"] for each in (call, replace(call, raw=True))] == [
            {},
            {"Future": 1},
        ]

        def throttle(request, proceed):
            seen.append(request)
            raise AwsError("TooManyRequestsException", "")

        server.world.intercept = throttle
        with pytest.raises(AwsError) as raised:
            transport.send(replace(call, once=True))
        assert (raised.value.transient, len(seen)) == (True, 1)
    finally:
        server.stop()
