"""The key, the bus, the queues and the topics."""

import math
from typing import Any

from aws_cdk import Annotations, Aws, CfnParameter, CfnResource, Duration, RemovalPolicy, Token
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from idwarden.coverage.forwarding import FORWARDER_PREFIX
from idwarden.coverage.intake import INTAKE_RULE, intake_pattern
from idwarden.deployment import names
from idwarden.deployment.settings import FUNCTION_TIMEOUT, SECURITY_HUB, Route
from idwarden.kinds import KINDS
from idwarden.model import Severity
from idwarden.model.values import digest
from idwarden_cdk.settings import EMAIL_PATTERN, IdwardenSettings, Subscriber

INTAKE_ARN = f"arn:{Aws.PARTITION}:events:{Aws.REGION}:{Aws.ACCOUNT_ID}:rule/{names.BUS}/{INTAKE_RULE}"
_OWN_ACCOUNT = {"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}}
_ALERT_EMAIL = "AlertEmail"
_MOST_COMBINATIONS = 150  # of the values in a filter policy


class Messaging(Construct):
    def __init__(self, scope: Construct, id: str, settings: IdwardenSettings) -> None:
        super().__init__(scope, id)
        # EventBridge and CloudWatch cannot use AWS-managed keys. Only messages in flight depend on this one.
        self.key = kms.Key(self, "Key", enable_key_rotation=True, removal_policy=RemovalPolicy.DESTROY)
        self.key.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[
                    iam.ServicePrincipal(f"{service}.amazonaws.com") for service in ("events", "cloudwatch")
                ],
                actions=["kms:Decrypt", "kms:GenerateDataKey*"],
                resources=["*"],
                conditions={"StringEqualsIfExists": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        self.queues: dict[str, sqs.Queue] = {}
        self.dead_letters: dict[str, sqs.Queue] = {}
        for name in (names.EVENT_QUEUE, names.SWEEP_QUEUE, names.DELIVERY_QUEUE):
            self._add_queue(name)
        self.bus = events.EventBus(self, "Bus", event_bus_name=names.BUS)
        if settings.organization_id:
            self._admit_organization(settings.organization_id)
        self.intake = self._intake(settings)

        self.alerts = self._topic("Alerts", names.ALERT_TOPIC)
        self.alarms = self._topic("Alarms", names.ALARM_TOPIC)
        self.alarms.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[self.alarms.topic_arn],
                conditions=_OWN_ACCOUNT,
            )
        )
        subscribers = settings.subscribers or (Subscriber(email=self._ask_for_an_address()),)
        for address in settings.alarm_emails or [each.email for each in subscribers if each.email]:
            self._subscribe(self.alarms, "email", address, None)
        self.topics = {names.ALERT_TOPIC: self.alerts}
        self.routes = tuple(dict.fromkeys(route for each in subscribers if (route := self._add_subscriber(each))))

    def _ask_for_an_address(self) -> str:
        """It has no default, so that no deployment tells nobody."""
        parameter = CfnParameter(
            self,
            _ALERT_EMAIL,
            description="Who gets idwarden's alerts. It is asked for because the settings have no subscriber.",
            allowed_pattern=EMAIL_PATTERN,
            constraint_description="an email address",
        )
        parameter.override_logical_id(_ALERT_EMAIL)
        return parameter.value_as_string

    def _add_queue(self, name: str) -> None:
        id = name.removeprefix("idwarden-").capitalize()

        def queue(id: str, name: str, dead: sqs.DeadLetterQueue | None) -> sqs.Queue:
            return sqs.Queue(
                self,
                id,
                queue_name=name,
                encryption_master_key=self.key,
                data_key_reuse=Duration.hours(1),
                enforce_ssl=True,
                retention_period=Duration.days(4 if dead else 14),
                visibility_timeout=Duration.seconds(6 * FUNCTION_TIMEOUT if dead else 120),
                dead_letter_queue=dead,
            )

        self.dead_letters[name] = queue(f"{id}Dead", names.dead_letters(name), None)
        self.queues[name] = queue(id, name, sqs.DeadLetterQueue(queue=self.dead_letters[name], max_receive_count=5))

    def _admit_organization(self, organization: str) -> None:
        statement = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": "events:PutEvents",
            "Resource": self.bus.event_bus_arn,
            "Condition": {
                "StringEquals": {"aws:PrincipalOrgID": organization},
                "ArnLike": {"aws:PrincipalArn": f"arn:{Aws.PARTITION}:iam::*:role/{FORWARDER_PREFIX}*"},
            },
        }
        # CfnEventBusPolicy warns of a deprecated property on every synth, even when it is not given.
        CfnResource(
            self,
            "BusPolicy",
            type="AWS::Events::EventBusPolicy",
            properties={
                "EventBusName": self.bus.event_bus_name,
                "StatementId": "organization",
                "Statement": statement,
            },
        )

    def _intake(self, settings: IdwardenSettings) -> events.CfnRule:
        queue, dead = self.queues[names.EVENT_QUEUE], self.dead_letters[names.EVENT_QUEUE]
        for each in (queue, dead):
            each.add_to_resource_policy(
                iam.PolicyStatement(
                    principals=[iam.ServicePrincipal("events.amazonaws.com")],
                    actions=["sqs:SendMessage"],
                    resources=[each.queue_arn],
                    conditions={"ArnEquals": {"aws:SourceArn": INTAKE_ARN}},
                )
            )
        target = events.CfnRule.TargetProperty(
            id="queue",
            arn=queue.queue_arn,
            dead_letter_config=events.CfnRule.DeadLetterConfigProperty(arn=dead.queue_arn),
        )
        return events.CfnRule(
            self,
            "Intake",
            name=INTAKE_RULE,
            event_bus_name=self.bus.event_bus_name,
            event_pattern=intake_pattern(KINDS[name] for name in settings.kinds),
            targets=[target],
        )

    def _topic(self, id: str, name: str) -> sns.Topic:
        return sns.Topic(self, id, topic_name=name, master_key=self.key, enforce_ssl=True)

    def _add_subscriber(self, subscriber: Subscriber) -> Route | None:
        """SNS filters for machines. For people the notify function does, so that it can count each one's storm."""
        least = Severity(subscriber.min_severity)
        owners, kinds, accounts = tuple(subscriber.owners), tuple(subscriber.kinds), tuple(subscriber.accounts)
        if endpoint := subscriber.sqs or subscriber.https:
            severities = [str(each) for each in Severity if each.rank >= least.rank] if least.rank else []
            filters = {"severity": severities, "owner": owners, "kind": kinds, "account": accounts}
            policy: dict[str, Any] = {name: list(values) for name, values in filters.items() if values}
            if accounts and 2 * math.prod(map(len, policy.values())) <= _MOST_COMBINATIONS:
                policy["$or"] = [{"account": policy.pop("account")}, {"affected_accounts": list(accounts)}]
            elif accounts:
                Annotations.of(self).add_warning_v2(
                    "idwarden:accounts-filter",
                    f"The filters of {endpoint} are too many for SNS to match affected accounts as well, so "
                    "it hears "
                    "only of resources that are in those accounts. Drop a filter, or name fewer accounts.",
                )
            self._subscribe(self.alerts, "sqs" if subscriber.sqs else "https", endpoint, policy or None)
            return None
        if subscriber.security_hub:
            return Route(SECURITY_HUB, SECURITY_HUB, least, owners, kinds, accounts)
        id = subscriber.chat or digest([subscriber.pagerduty_secret, least, owners, kinds, accounts], 8)
        channel = "email" if subscriber.email else "chat" if subscriber.chat else "pagerduty"
        if subscriber.email:
            if names.EMAIL_TOPIC not in self.topics:
                self.topics[names.EMAIL_TOPIC] = self._topic("Email", names.EMAIL_TOPIC)
            self._subscribe(self.topics[names.EMAIL_TOPIC], "email", subscriber.email, {"route": [id]})
        elif subscriber.chat:
            self.topics[names.chat_topic(id)] = self._topic(f"Chat-{id}", names.chat_topic(id))
        return Route(
            id, channel, least, owners, kinds, accounts, subscriber.pagerduty_secret, subscriber.pagerduty_region
        )

    def _subscribe(self, topic: sns.Topic, protocol: str, endpoint: str, policy: dict[str, Any] | None) -> None:
        sns.CfnSubscription(
            topic,
            _ALERT_EMAIL if Token.is_unresolved(endpoint) else digest([protocol, endpoint], 8),
            topic_arn=topic.topic_arn,
            protocol=protocol,
            endpoint=endpoint,
            filter_policy=policy,
        )
