import gzip
import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.deployment import names
from idwarden.model.actors import read_actor
from tests.lab import OAUTH, POLICY, VIEW_ONLY, WEB, Lab, cli
from tests.strategies import mutations


def busy_lab():
    lab, events = Lab(), []
    lab.eventbridge.delays = lambda event: events.append(event) or [0]
    lab.client(**OAUTH).manage(access_token_validity="1h").save()
    found, provider = lab.permission_set(), lab.provider()
    found.attach(VIEW_ONLY)
    found.attach("ops-extra")
    found.call("PutInlinePolicyToPermissionSet", InlinePolicy=json.dumps(POLICY))
    found.assign(lab.principal("Group", "operators"), WEB)
    provider.add("a")
    provider.claim("web", "a")
    provider.trust("role", {})
    lab.heal()
    lab.run(60)
    return lab, [each for each in events if each["detail"]["eventName"] != "CreateUserPool"]


@cache
def samples():
    return busy_lab()[1]


@pytest.mark.parametrize(
    "saved",
    [
        lambda event: json.dumps(event),
        lambda event: json.dumps([event["detail"]]).encode("utf-16"),
        lambda event: gzip.compress(json.dumps({"Records": [event["detail"]]}).encode()),
        lambda event: json.dumps({"Events": [{"EventId": "1", "CloudTrailEvent": json.dumps(event["detail"])}]}),
        lambda event: json.dumps({"Records": [{"eventSource": "aws:sqs", "body": json.dumps(event)}]}),
        lambda event: json.dumps({"Messages": [{"Body": json.dumps(event)}]}),
        lambda event: json.dumps(event["detail"] | {"eventName": "SignIn"}) + "\r\n" + json.dumps(event),
        lambda event: json.dumps(event["detail"] | {"errorCode": ""}).replace("userPoolId", "UserPoolID"),
    ],
    ids=range(8),
)
def test_an_event_is_read_however_it_was_saved(saved):
    event = samples()[1]
    [read] = cli("event", "-", "--output", "json", stdin=saved(event)).json
    request = event["detail"]["requestParameters"]
    assert read["resource"] == f"{WEB}/eu-west-1/cognito/{request['userPoolId']}/{request['clientId']}"
    assert (read["trigger"]["event_name"], read["rejected"]) == ("UpdateUserPoolClient", None)


def test_a_malformed_event_is_named_and_the_others_are_still_read():
    result = cli("event", "-", "--output", "json", stdin=json.dumps(samples()[1]) + "\n{}")
    assert (result.status, len(result.json), result.err) == (1, 1, "<stdin>:2: the event has no valid eventName.\n")


@pytest.mark.parametrize(
    ("detail", "arn", "via", "person"),
    [
        (
            {
                "userIdentity": {"arn": "root", "sessionContext": {"sessionIssuer": {}}},
                "sessionCredentialFromConsole": "true",
            },
            "root",
            "console",
            None,
        ),
        ({"userIdentity": {"onBehalfOf": {"userId": "u-1"}}}, "identity-center-user/u-1", "api", "u-1"),
        ({"userIdentity": {"arn": "a", "invokedBy": "cloudformation.amazonaws.com"}}, "a", "cloudformation", None),
        (
            {
                "userIdentity": {"arn": "a", "sessionContext": {"sourceIdentity": "p"}},
                "userAgent": "aws-cli/2 botocore",
            },
            "a",
            "cli",
            "p",
        ),
        ({}, "unknown", "api", None),
    ],
)
def test_the_actor_is_read_from_each_shape_of_identity(detail, arn, via, person):
    actor = read_actor(detail)
    assert (actor.arn, actor.via, actor.person) == (arn, via, person)


def test_any_event_is_handled_or_set_aside():
    lab, events = busy_lab()
    queue = lab.sqs.queues[names.EVENT_QUEUE]

    @settings(max_examples=400)
    @given(st.sampled_from(events).flatmap(mutations))
    def handled(event):
        if isinstance(event.get("detail"), dict):
            event["detail"]["eventID"] = lab.new_id()
        assert cli("event", "-", stdin=json.dumps(event)).status in (0, 1)
        id = queue.send(json.dumps(event))
        lab.run(40)
        lab.assert_nothing_failed()
        assert id not in queue.messages

    handled()
