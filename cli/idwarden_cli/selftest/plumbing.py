"""The checks of what lies between AWS and a reader: the bus, CloudTrail's history, and the alert topic."""

import json
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.engine.messages.intake import changes_in
from idwarden.model import path_of
from idwarden.model.events import MalformedEvent, read_event
from idwarden.model.values import Values
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch


class Inbox:
    """A queue in the home account that gets the alerts about the test's own resources, and no others."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, settings, name = scratch, scratch.runtime.settings, scratch.name
        self._sqs, sns = scratch.cloud.home("sqs"), scratch.cloud.home("sns")
        topic, queue = settings.arn("sns", names.ALERT_TOPIC), settings.arn("sqs", name)
        admission = {
            "Effect": "Allow",
            "Principal": {"Service": "sns.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": queue,
            "Condition": {"ArnEquals": {"aws:SourceArn": topic}},
        }

        def unsubscribe() -> None:
            for each in [*sns.items("ListSubscriptionsByTopic", "Subscriptions", TopicArn=topic)]:
                if each["Endpoint"] == queue:
                    sns.call("Unsubscribe", SubscriptionArn=each["SubscriptionArn"])

        policy = json.dumps({"Version": "2012-10-17", "Statement": [admission]})
        with scratch.creating(f"the queue {name}", self._delete):
            self._url = self._sqs.call("CreateQueue", QueueName=name, Attributes={"Policy": policy})["QueueUrl"]
        attributes = {"RawMessageDelivery": "true", "FilterPolicy": json.dumps({"owner": [name]})}
        with scratch.creating(f"the subscription of {name}", unsubscribe):
            sns.call("Subscribe", TopicArn=topic, Protocol="sqs", Endpoint=queue, Attributes=attributes)

    def check(self, results: Results, calls: list[Made]) -> None:
        def probe() -> bool:
            messages = self._sqs.call("ReceiveMessage", QueueUrl=self._url, MaxNumberOfMessages=10).get(
                "Messages", ()
            )
            return any(call.resource in each["Body"] for each in messages for call in calls)

        arrived = self._scratch.wait("an alert", probe)
        results.judge("alert_arrives", arrived, "It reached the test's queue.", "None reached the test's queue.")

    def _delete(self) -> None:
        try:
            url = self._sqs.call("GetQueueUrl", QueueName=self._scratch.name)["QueueUrl"]
        except AwsError as error:
            if "NonExistentQueue" not in error.code and error.code != "QueueDoesNotExist":
                raise
        else:
            self._sqs.call("DeleteQueue", QueueUrl=url)


def check_aws_source(scratch: Scratch, results: Results) -> None:
    """No rule of idwarden's takes this source, so the event does nothing if it is accepted."""
    entry = {"Source": f"aws.{scratch.name}", "DetailType": scratch.name, "Detail": "{}"}
    [reply] = scratch.api("events").call("PutEvents", Entries=[entry])["Entries"]
    code = reply.get("ErrorCode")
    if code and code != "NotAuthorizedForSourceException":
        results.skip(f"EventBridge refused it for another reason: {code}.", "aws_source_refused")
    else:
        results.judge("aws_source_refused", code, f"EventBridge answered {code}.", "EventBridge accepted one.")


def check_history(scratch: Scratch, results: Results, calls: dict[str, tuple[Made, Values]]) -> list[Any]:
    """`calls` has, by the check of its event's shape, each call and what it sent. Gives their events."""
    settle, seen = scratch.runtime.settings.timing.settle, dict[str, list[Any]]()
    delays: list[float] = []

    def probe() -> bool:
        for name, (call, _) in calls.items():
            if name not in seen and (events := _logged(scratch, call)):
                seen[name] = events
                delays.append(scratch.clock.now() - call.time)
        return len(seen) == len(calls)

    deadline = min(call.time for call, _ in calls.values()) + settle
    in_time = scratch.wait("CloudTrail's history", probe, deadline - scratch.clock.now())
    if_held = f"It had them after at most {max(delays, default=0):.0f} s."
    results.judge("history_lag", in_time, if_held, f"A call was still missing after {settle:.0f} s.")
    for name, (call, sent) in calls.items():
        if name in seen:
            readable = any(_says(scratch, each, call, sent) for each in seen[name])
            results.judge(name, readable, "idwarden read the call's values from it.", "idwarden could not read it.")
    results.skip("CloudTrail's history did not have the event in time.", *calls)
    return [each for events in seen.values() for each in events]


def _logged(scratch: Scratch, call: Made) -> list[Any]:
    """Only the test's own events. Others in the account may make the same call."""
    found = scratch.api("cloudtrail", call.region).items(
        "LookupEvents",
        "Events",
        LookupAttributes=[{"AttributeKey": "EventName", "AttributeValue": call.operation}],
        StartTime=int(call.time) - 60,
    )
    marks = (scratch.name, path_of(call.resource).partition("/")[0])
    texts = (each["CloudTrailEvent"] for each in found)
    return [json.loads(text) for text in texts if any(mark in text for mark in marks)]


def _says(scratch: Scratch, raw: Any, call: Made, sent: Values) -> bool:
    """A client's ID may be hidden, which leaves its pool's."""
    try:
        changes = changes_in(read_event(raw), scratch.runtime.kinds)
    except MalformedEvent:
        return False
    return any(
        path_of(each.resource) and call.resource.startswith(each.resource) and each.values | sent == each.values
        for each in changes
    )
