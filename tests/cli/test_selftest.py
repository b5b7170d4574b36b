"""`selftest` against the sandbox: each assumption holds there, and comes out as broken when it is broken."""

import json
import re
import signal
import threading
from dataclasses import replace

import pytest

from idwarden.aws.calls import AwsError
from idwarden_cli.sandbox.moto_bridge import call_moto
from idwarden_cli.sandbox.world import ADMINISTRATOR
from idwarden_cli.selftest.results import ASSUMPTIONS
from tests.coverage.deployments import resettle, ticks
from tests.lab import DAY_LONG, HOME, RECOMMENDED, WEB, Lab

ROLE = "OrganizationAccountAccessRole"


def selftest(lab, *flags, account=WEB, **more):
    return lab.cli("selftest", "--account", account, "--role", ROLE, "--output", "json", *flags, **more)


def named(result, outcome):
    return {each["name"] for each in result.json if each["result"] == outcome}


def everything(lab):
    home, admin = lab.transport(), lab.role(WEB, "admin")
    return [
        [id for pools in lab.user_pools.pools.values() for id in pools],
        [*lab.iam.providers],
        [*lab.identity_center.sets, *lab.identity_store.principals["Group"], *lab.saml.providers],
        admin("iam", "ListRoles")["Roles"],
        admin("cognito-identity", "ListIdentityPools", MaxResults=60)["IdentityPools"],
        admin("ssm", "GetParametersByPath", Path="/", Recursive=True)["Parameters"],
        queues(lab),
        home("sns", "ListSubscriptions")["Subscriptions"],
        lab.cli("export").out,
    ]


def queues(lab):
    return call_moto(lab.request(ADMINISTRATOR, "sqs", "ListQueues", "us-east-1", {})).get("QueueUrls")


def after(lab, operation, edit):
    """Changes the reply to one operation, or what the sandbox is left with."""

    def intercept(request, proceed):
        reply = proceed()
        return (edit(request, reply) or reply) if request.operation == operation else reply

    lab.intercept = intercept


def in_logs(lab, edit):
    inject = lab.cloudtrail.inject
    lab.cloudtrail.inject = lambda request, reply=None, error=None: inject(*edit(request, reply), error)


def losing(lab, source):
    lab.eventbridge.delays = lambda event: [] if event["source"] == source else [0]


def restore_wipes(lab):
    def wipe(request, reply):
        if request.identity.name == "idwarden-member":
            lab.cognito.client(request["ClientId"])["AuthSessionValidity"] = 3

    after(lab, "UpdateUserPoolClient", wipe)


def keeps_relay_state(lab):
    after(
        lab,
        "DescribePermissionSet",
        lambda request, reply: reply["PermissionSet"].update(RelayState="https://a.invalid"),
    )


BREAKS = {
    "member_role_reads": lambda lab: lab.fail("DescribeUserPoolClient", "AccessDeniedException"),
    "client_defaults": lambda lab: after(
        lab,
        "CreateUserPoolClient",
        lambda request, reply: lab.cognito.client(reply["UserPoolClient"]["ClientId"]).update(
            AuthSessionValidity=9
        ),
    ),
    "client_fields": lambda lab: after(
        lab, "DescribeUserPoolClient", lambda request, reply: reply["UserPoolClient"].update(Novel=True)
    ),
    "cognito_events": lambda lab: losing(lab, "aws.cognito-idp"),
    "iam_events": lambda lab: losing(lab, "aws.iam"),
    "identity_center_events": lambda lab: losing(lab, "aws.sso"),
    "caller_named": lambda lab: in_logs(
        lab, lambda request, reply: (replace(request, identity=replace(request.identity, session=None)), reply)
    ),
    "alert_arrives": lambda lab: lab.fail("Publish", "KMSAccessDeniedException"),
    "client_restore": lambda lab: lab.fail("UpdateUserPoolClient", "AccessDeniedException"),
    "restore_keeps_fields": restore_wipes,
    "provider_restore": lambda lab: lab.fail("RemoveClientIDFromOpenIDConnectProvider", "AccessDenied"),
    "update_resets": lambda lab: setattr(lab, "options", replace(lab.options, cognito_omitted="kept")),
    "history_lag": lambda lab: setattr(lab.cloudtrail, "lag", 3600),
    "cognito_event_shape": lambda lab: in_logs(
        lab,
        lambda request, reply: (
            (
                replace(
                    request, params={key: each for key, each in request.params.items() if key != "callbackURLs"}
                ),
                None,
            )
            if request.operation == "UpdateUserPoolClient"
            else (request, reply)
        ),
    ),
    "iam_event_shape": lambda lab: lab.cloudtrail.hides.add("ClientID"),
    "aws_source_refused": lambda lab: after(
        lab, "PutEvents", lambda request, reply: {"Entries": [{"EventId": "a"}]}
    ),
    "parameter_writer": lambda lab: after(lab, "GetParameterHistory", lambda request, reply: {"Parameters": [{}]}),
    "relay_state_cleared": keeps_relay_state,
    "user_pool_read": lambda lab: lab.fail("GetWebACLForResource", "AccessDeniedException"),
    "identity_provider_read": lambda lab: lab.fail("DescribeIdentityProvider", "AccessDeniedException"),
    "identity_pool_read": lambda lab: lab.fail("GetIdentityPoolRoles", "AccessDeniedException"),
    "saml_provider_read": lambda lab: lab.fail("GetSAMLProvider", "AccessDenied"),
    "role_read": lambda lab: after(
        lab, "GetRole", lambda request, reply: reply["Role"].update(AssumeRolePolicyDocument={"Statement": []})
    ),
    "iam_user_read": lambda lab: lab.fail("GetLoginProfile", "AccessDenied"),
    "group_read": lambda lab: lab.fail("ListGroupMemberships", "AccessDeniedException"),
    "instance_read": lambda lab: lab.fail("ListTrustedTokenIssuers", "AccessDeniedException"),
    "watch_only_events": lambda lab: losing(lab, "aws.cognito-identity"),
    "history_by_name": lambda lab: after(
        lab,
        "LookupEvents",
        lambda request, reply: {"Events": []} if "ResourceName" in str(request.params) else None,
    ),
}


@pytest.mark.parametrize("account", [WEB, HOME])
@pytest.mark.parametrize(
    "config", [(), (RECOMMENDED,), (RECOMMENDED | {"mode": "enforce", "new_resources": "ignore"},)]
)
def test_all_holds_in_the_sandbox_and_nothing_is_left(lab, config, account):
    if config:
        lab.apply(*config)
    ticks(lab, 1)
    before = everything(lab)
    result = selftest(lab, "--yes", "--identity-center", account=account)
    assert (result.status, named(result, "held")) == (0, set(ASSUMPTIONS)), result.err
    ticks(lab, 7)
    assert everything(lab) == before
    assert lab.cli("status", "--open", "--output", "json").json == []
    opened, closed = (
        {each["incident_id"] for each in lab.records() if each["alert"] and each["incident_state"] == state}
        for state in ("open", "resolved")
    )
    assert opened and opened <= closed


@pytest.mark.parametrize("name", ASSUMPTIONS)
def test_each_assumption_comes_out_as_broken_when_it_is(name):
    lab = Lab()
    lab.failures_expected, before = name == "alert_arrives", everything(lab)
    BREAKS[name](lab)
    result = selftest(lab, "--yes", "--identity-center")
    # An update is refused where a field is unknown, since it would wipe that.
    assert (result.status, named(result, "broken")) == (
        2,
        {name, *["client_restore"] * (name == "client_fields")},
    ), result.err
    assert all(each["consequence"] for each in result.json if each["result"] != "held")
    lab.heal()
    assert everything(lab) == before


def test_it_asks_first(lab):
    calls = lab.watch_calls()
    result = selftest(lab, stdin="no\n")
    assert result.status == 1 and "idwarden-selftest-" in result.err and "Nothing was changed" in result.err
    assert {request.operation for _, request in calls} <= {"GetParameter", "GetItem", "AssumeRole"}


def test_it_touches_only_what_it_made_and_identity_center_only_if_asked(lab):
    client, provider, ops = (
        lab.client(region="us-east-1", **DAY_LONG),
        lab.provider(audiences=["a"]),
        lab.permission_set(),
    )
    calls = lab.watch_calls()
    result = selftest(lab, "--yes")
    assert named(result, "skipped") == {"identity_center_events", "relay_state_cleared", "group_read"}
    own = [request for _, request in calls if request.identity.name in (ROLE, "admin")]
    assert not any(request.service == "sso-admin" for request in own)
    changing = str(
        [request.params for request in own if not request.operation.startswith(("Get", "List", "Query"))]
    )
    assert not any(id in changing for id in (client.pool, provider.url, ops.arn))


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), AwsError("InternalError", "The reply was lost.")])
@pytest.mark.parametrize(
    "operation",
    [
        "CreateQueue",
        "Subscribe",
        "CreateUserPool",
        "CreateUserPoolClient",
        "CreateOpenIDConnectProvider",
        "InvokeFunctionUrl",
        "UpdateUserPoolClient",
        "PutParameter",
        "CreatePermissionSet",
    ],
)
def test_it_cleans_up_wherever_it_is_stopped(lab, operation, failure):
    before, pending = everything(lab), [failure]

    def stop(request, reply):
        if pending and not request.identity.name.startswith("idwarden-"):
            raise pending.pop()

    after(lab, operation, stop)
    status = selftest(lab, "--yes", "--identity-center").status
    assert not pending and (status == 130) == isinstance(failure, KeyboardInterrupt)
    lab.run(120)
    assert everything(lab) == before


def test_what_cannot_be_removed_is_named(lab):
    def intercept(request, proceed):
        if request.operation == "DeleteUserPool":
            raise AwsError("AccessDeniedException", "No.")
        return proceed()

    lab.intercept = intercept
    result = selftest(lab, "--yes")
    assert result.status == 1 and "Could not remove the user pool idwarden-selftest-" in result.err
    assert lab.iam.providers == {}


def test_a_deployment_that_may_not_write_skips_the_restores(lab):
    resettle(lab, restorable=())
    result = selftest(lab, "--yes")
    assert result.status == 0 and named(result, "skipped") >= {"client_restore", "provider_restore"}
    assert lab.writes() == []


def test_the_recording_names_no_account_role_or_address(lab, tmp_path):
    lab.failures_expected = True
    lab.fail("UpdateUserPoolClient", AwsError("AccessDenied", f"arn:aws:sts::{WEB}:assumed-role/x/jo@example.com"))
    selftest(lab, "--yes", "--record", tmp_path / "run.json")
    text = (tmp_path / "run.json").read_text()
    assert not re.search(rf"[0-9]{{12}}|arn:|{ROLE}|192\.0\.2|example\.com", text)
    events = json.loads(text)["events"]
    assert events[0]["requestParameters"]["callbackURLs"] == ["<text>"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--account", "000000000000"), "does not cover account"),
        (("--region", "sa-east-1"), "does not cover sa-east-1"),
        (("--role", "idwarden-member"), "Cannot assume"),
        (("--role", "arn:aws:iam::1:role/a"), "--role"),
    ],
)
def test_bad_usage_makes_nothing(lab, flags, said):
    ticks(lab, 1)
    before, result = everything(lab), selftest(lab, "--yes", *flags)
    assert (result.status, everything(lab)) == (1, before) and said in result.err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("operation", "status"), [("PutParameter", 130), ("DeleteParameter", 0)])
def test_a_signal_leaves_nothing_even_while_it_cleans_up(lab, number, operation, status):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("Only the main thread gets signals.")
    before = everything(lab)
    after(lab, operation, lambda request, reply: signal.raise_signal(number))
    assert selftest(lab, "--yes").status == status
    assert everything(lab) == before
