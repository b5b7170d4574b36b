"""Checks of the deployment itself."""

from collections.abc import Iterator
from itertools import chain

from idwarden.aws.calls import AwsError
from idwarden.aws.directory import Directory
from idwarden.aws.queues import queue_url
from idwarden.config.documents import Document
from idwarden.control.operating import QUEUES
from idwarden.coverage.gaps import management_findings, uncovered_management
from idwarden.coverage.intake import intake_hole
from idwarden.deployment import names
from idwarden.deployment.settings import SECURITY_HUB, WORKERS
from idwarden.deployment.version import VERSION
from idwarden.kinds import KINDS
from idwarden.model import GLOBAL
from idwarden.primitives.clock import iso
from idwarden.primitives.text import count
from idwarden.runtime import Runtime
from idwarden.store.fleet import read_fleet
from idwarden_cli.doctor.check import Check, from_finding

_OTHER_WORKERS = 3  # the stream's, the tick's and one command's


def home_checks(runtime: Runtime, organization: Directory, covered: list[str]) -> Iterator[Check]:
    settings, cloud = runtime.settings, runtime.cloud
    here = settings.account, settings.region
    yield from _versions(runtime)
    yield from _capacity(runtime)
    yield _trust(runtime)
    hole = intake_hole(cloud, runtime.kinds.values())
    yield from_finding(*here, "intake", hole) if hole else Check(*here, "intake", "ok")
    if off := [name for name in KINDS if name not in runtime.kinds]:
        yield Check(
            *here,
            "kinds",
            "info",
            f"These kinds are off: {', '.join(off)}.",
            "Leave the kinds setting out.",
            "kinds_off",
        )
    topics = {
        names.ALERT_TOPIC,
        *(
            names.EMAIL_TOPIC if each.channel == "email" else names.chat_topic(each.id)
            for each in settings.routes
            if each.channel in ("email", "chat")
        ),
    }
    heard = any(route.secret or route.channel == SECURITY_HUB for route in settings.routes)
    for topic in (*sorted(topics), names.ALARM_TOPIC):
        subscriptions = list(
            cloud.home("sns").items(
                "ListSubscriptionsByTopic", "Subscriptions", TopicArn=settings.arn("sns", topic)
            )
        )
        pending = [each["Endpoint"] for each in subscriptions if not each["SubscriptionArn"].startswith("arn:")]
        heard |= topic != names.ALARM_TOPIC and len(subscriptions) > len(pending)
        for endpoint in pending:
            yield Check(
                *here,
                "subscribers",
                "fail",
                f"{endpoint} has not confirmed its subscription to {topic}.",
                "Follow the link in SNS's message.",
                "unconfirmed_subscriber",
            )
        if not subscriptions:
            alarms = topic == names.ALARM_TOPIC
            yield Check(
                *here,
                "subscribers",
                "fail" if alarms else "info",
                f"Nobody subscribes to {topic}.",
                "Set alarm_emails." if alarms else None,
                "no_subscriber",
            )
    if heard:
        yield Check(*here, "subscribers", "ok")
    else:
        yield Check(
            *here,
            "subscribers",
            "fail",
            "No alert reaches anybody.",
            "Add to the subscribers setting, and deploy.",
            "no_subscriber",
        )
    for queue in map(names.dead_letters, QUEUES):
        reply = cloud.home("sqs").call(
            "GetQueueAttributes", QueueUrl=queue_url(cloud, queue), AttributeNames=["ApproximateNumberOfMessages"]
        )
        if number := int(reply["Attributes"]["ApproximateNumberOfMessages"]):
            yield Check(
                *here,
                "queues",
                "fail",
                f"{queue} holds {count(number, 'message')}.",
                "Remove the cause, then run: idwarden replay",
                "dead_letters",
            )
    if pause := read_fleet(runtime.table).value.pause_at(cloud.clock.now()):
        yield Check(
            *here,
            "restores",
            "info",
            f"Restores were paused by {pause.by} at {iso(pause.since)}.",
            "Run: idwarden resume",
            "paused",
        )
    if management := uncovered_management(settings, organization):
        [finding] = management_findings({management: ()})
        yield from_finding(management, GLOBAL, "management_account", finding)
    elif settings.organization_id and organization.management and organization.management not in covered:
        message = "The management account is left out, so its Identity Center changes wait for a sweep."
        yield Check(organization.management, GLOBAL, "management_account", "info", message, code="not_covered")


def _trust(runtime: Runtime) -> Check:
    here = runtime.settings.account, runtime.settings.region, "trust"
    documents = chain(runtime.policies(), _resource_documents(runtime))
    if any(each.body.get("trusted_deployers") for each in documents):
        return Check(*here, "ok")
    message = "Nobody is trusted, so your pipelines' changes alert like anyone else's."
    fix = "Name their roles in trusted_deployers, as examples/defaults.yaml does, and run: idwarden apply"
    return Check(*here, "warn", message, fix, "nobody_trusted")


def _resource_documents(runtime: Runtime) -> Iterator[Document]:
    for config in runtime.configs.everything().values():
        yield from config.documents


def _versions(runtime: Runtime) -> Iterator[Check]:
    settings = runtime.settings
    message = f"The CLI is version {VERSION}, and the deployment {settings.version}."
    fix = "Use the CLI of the deployment's version, or upgrade as docs/deploy.md says."
    here = settings.account, settings.region, "version"
    yield (
        Check(*here, "ok", message)
        if settings.version == VERSION
        else Check(*here, "warn", message, fix, "versions_differ")
    )


def _capacity(runtime: Runtime) -> Iterator[Check]:
    here, needed = (
        (runtime.settings.account, runtime.settings.region, "concurrency"),
        sum(WORKERS.values()) + _OTHER_WORKERS,
    )
    try:
        free = runtime.cloud.home("lambda").call("GetAccountSettings")["AccountLimit"][
            "UnreservedConcurrentExecutions"
        ]
    except AwsError as error:
        yield Check(*here, "info", f"Could not read Lambda's quota: {error}", code="unreadable")
        return
    message = f"Lambda has {free:,} unreserved concurrent executions here, and idwarden may use {needed}."
    fix = 'Raise "Concurrent executions" in Service Quotas. Until then, sweeps can hold up events and alerts.'
    yield Check(*here, "ok", message) if free >= needed else Check(*here, "fail", message, fix, "low_concurrency")
