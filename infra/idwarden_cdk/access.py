"""Managed policies for people. The right to change desired config is the right to change the resource."""

from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_ssm as ssm
from constructs import Construct

from idwarden.store import audit
from idwarden_cdk.entrance import Entrance
from idwarden_cdk.functions import allow
from idwarden_cdk.messaging import INTAKE_ARN, Messaging
from idwarden_cdk.nag import accept_wildcard
from idwarden_cdk.storage import Storage


class Access(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        relay: lambda_.Function,
        storage: Storage,
        messaging: Messaging,
        entrance: Entrance,
        parameter: ssm.StringParameter,
    ) -> None:
        super().__init__(scope, id)
        state, records = storage.state.table_arn, storage.audit.table_arn
        indexes = [f"{state}/index/shelf", *(f"{records}/index/{index}" for index in audit.INDEXES)]
        topics = [topic.topic_arn for topic in (*messaging.topics.values(), messaging.alarms)]
        viewing = [
            allow("ssm", ("GetParameter",), parameter.parameter_arn),
            allow("dynamodb", ("BatchGetItem", "GetItem", "Query"), state, records, *indexes),
        ]
        reading = [
            *viewing,
            allow("lambda", ("GetAccountSettings",), "*"),
            allow("organizations", ("DescribePolicy", "ListPolicies", "ListTargetsForPolicy"), "*"),
            allow("sns", ("ListSubscriptionsByTopic",), *topics),
            allow(
                "sqs",
                ("GetQueueAttributes", "GetQueueUrl"),
                *(each.queue_arn for each in messaging.dead_letters.values()),
            ),
            allow("events", ("DescribeRule", "ListTargetsByRule"), INTAKE_ARN),
            allow("lambda", ("InvokeFunction",), relay.function_arn),
        ]
        accept_wildcard(
            self, "*", "Two of these reads take no resource, and a policy's ID is not known beforehand."
        )
        self.viewer = iam.ManagedPolicy(self, "Viewer", managed_policy_name="idwarden-viewer", statements=viewing)
        self.auditor = iam.ManagedPolicy(
            self, "Auditor", managed_policy_name="idwarden-auditor", statements=reading
        )
        self.operator = iam.ManagedPolicy(
            self, "Operator", managed_policy_name="idwarden-operator", statements=[*reading, *entrance.calling]
        )
