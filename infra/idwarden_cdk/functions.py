"""The functions, each with only the permissions that it uses."""

import json
from dataclasses import replace

from aws_cdk import Aws, CfnCondition, Duration, Fn, RemovalPolicy, Token
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from idwarden.deployment import names
from idwarden.deployment.settings import (
    DEPLOYMENT_PARAMETER,
    FUNCTION_TIMEOUT,
    MEMBER_ROLE,
    READER_ROLE,
    SECURITY_HUB,
    SETTINGS_VARIABLE,
    WORKERS,
    Settings,
)
from idwarden.primitives.codec import encode
from idwarden_cdk.bundle import shared_bundle
from idwarden_cdk.messaging import INTAKE_ARN, Messaging
from idwarden_cdk.nag import accept, accept_lint, accept_wildcard
from idwarden_cdk.settings import SettingsError
from idwarden_cdk.storage import Storage

_ENVIRONMENT_BYTES = 3900
_PARAMETER_ARN = f"arn:{Aws.PARTITION}:ssm:{Aws.REGION}:{Aws.ACCOUNT_ID}:parameter{DEPLOYMENT_PARAMETER}"
# A function that has the setting may fail to deploy there.
_NO_LOOP_DETECTION = (
    "ap-southeast-6",
    "cn-north-1",
    "cn-northwest-1",
    "mx-central-1",
    "us-gov-east-1",
    "us-gov-west-1",
)
_STATE_ACTIONS = (
    "GetItem",
    "BatchGetItem",
    "Query",
    "PutItem",
    "BatchWriteItem",
    "UpdateItem",
    "DeleteItem",
    "ConditionCheckItem",
)


def allow(service: str, actions: tuple[str, ...], *resources: str) -> iam.PolicyStatement:
    return iam.PolicyStatement(actions=[f"{service}:{action}" for action in actions], resources=list(resources))


def as_text(settings: Settings) -> str:
    """CDK's own `to_json_string` would drop a null, and with it the difference between unset and false."""
    return json.dumps(encode(settings), separators=(",", ":"))


def assuming(scope: Construct, settings: Settings, role: str) -> iam.PolicyStatement:
    arn = f"arn:{Aws.PARTITION}:iam::{'*' if settings.organization_id else Aws.ACCOUNT_ID}:role/{role}"
    statement = allow("sts", ("AssumeRole",), arn)
    if settings.organization_id:
        statement.add_condition("StringEquals", {"aws:ResourceOrgID": settings.organization_id})
        accept_wildcard(scope, arn, "One role name, in any account of this organization.")
    return statement


class Functions(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        settings: Settings,
        storage: Storage,
        messaging: Messaging,
        region: str | None = None,
    ) -> None:
        super().__init__(scope, id)
        self._settings = settings
        self._storage = storage
        self._messaging = messaging
        self._code = lambda_.Code.from_asset(shared_bundle().name)
        state, shelves = storage.state.table_arn, f"{storage.state.table_arn}/index/shelf"
        # PutItem overwrites, so IAM alone cannot make the table append-only. The stream shows any overwrite.
        add_records = allow("dynamodb", ("PutItem",), storage.audit.table_arn)
        audit = storage.audit.table_arn
        keep_state = allow("dynamodb", _STATE_ACTIONS, state, shelves)

        self.reconcile = self._function(
            "reconcile",
            keep_state,
            add_records,
            # To judge a role's calls again.
            allow("dynamodb", ("Query",), audit, f"{audit}/index/principal", f"{audit}/index/person"),
            assuming(self, settings, MEMBER_ROLE),
            allow("events", ("DescribeRule", "ListTargetsByRule"), INTAKE_ARN),
            allow("ssm", ("GetParameterHistory",), _PARAMETER_ARN),
            self._sending(names.EVENT_QUEUE, names.SWEEP_QUEUE),
            self._receiving(*(messaging.queues[name].queue_arn for name in (names.EVENT_QUEUE, names.SWEEP_QUEUE))),
        )
        self._allow_recursion(self.reconcile, region)
        self._consume(self.reconcile, names.EVENT_QUEUE, batch=10)
        self._consume(self.reconcile, names.SWEEP_QUEUE, batch=1)

        self.sweep = self._function(
            "sweep",
            allow("dynamodb", ("GetItem", "PutItem"), state),
            assuming(self, settings, READER_ROLE),
            self._sending(names.SWEEP_QUEUE),
        )
        self.schedule = events.Rule(
            self,
            "Tick",
            schedule=events.Schedule.rate(Duration.hours(1)),
            targets=[targets.LambdaFunction(self.sweep)],
        )

        self.control = self._function(
            "control",
            allow("dynamodb", ("GetItem", "BatchGetItem", "Query", "PutItem"), state, shelves),
            add_records,
            allow("dynamodb", ("Query",), f"{storage.audit.table_arn}/index/shard"),
            assuming(self, settings, READER_ROLE),
            self._sending(*messaging.queues),
            self._receiving(*(queue.queue_arn for queue in messaging.dead_letters.values())),
        )

        self.relay = self._function("relay", assuming(self, settings, READER_ROLE), encrypts=False)

        self.notify = self._function("notify", add_records, *self._notifying())
        accept_wildcard(self.node.find_child("NotifyRole"), "*", "dynamodb:ListStreams takes no resource.")
        self._consume(self.notify, names.DELIVERY_QUEUE, batch=10)
        self._follow_stream()
        self.all = {
            "reconcile": self.reconcile,
            "sweep": self.sweep,
            "control": self.control,
            "relay": self.relay,
            "notify": self.notify,
        }

    def _function(self, name: str, *statements: iam.PolicyStatement, encrypts: bool = True) -> lambda_.Function:
        id, settings = name.capitalize(), self._settings
        log_group = logs.LogGroup(
            self, f"{id}Logs", retention=logs.RetentionDays.THREE_MONTHS, removal_policy=RemovalPolicy.DESTROY
        )
        own = [allow("logs", ("CreateLogStream", "PutLogEvents"), log_group.log_group_arn)]
        if encrypts:
            own.append(allow("kms", ("Decrypt", "GenerateDataKey"), self._messaging.key.key_arn))
        role = iam.Role(
            self,
            f"{id}Role",
            role_name=f"idwarden-{name}",
            assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"),
            inline_policies={"idwarden": iam.PolicyDocument(statements=[*own, *statements])},
        )
        variables = as_text(settings if name == "notify" else replace(settings, routes=()))
        if (size := len(variables)) > _ENVIRONMENT_BYTES:
            raise SettingsError(
                f"The settings take {size:,} bytes, and a function's environment holds {_ENVIRONMENT_BYTES:,}. "
                "Exclude OUs instead of accounts, or give more subscribers the same filters."
            )
        function = lambda_.Function(
            self,
            id,
            function_name=f"idwarden-{name}",
            runtime=lambda_.Runtime.PYTHON_3_13,
            architecture=lambda_.Architecture.ARM_64,
            code=self._code,
            handler=f"idwarden.handlers.{name}.handler",
            role=role,
            memory_size=512,
            timeout=Duration.seconds(FUNCTION_TIMEOUT),
            log_group=log_group,
            environment={SETTINGS_VARIABLE: variables},
        )
        accept(function, "L1", "The runtime is the newest that the tests run on.")
        accept_lint(function, "W3005", "CDK makes every function depend on the role that it also refers to.")
        return function

    def _allow_recursion(self, function: lambda_.Function, region: str | None) -> None:
        """Settling, paging and polling requeue on purpose, under a hop limit of their own."""
        resource = function.node.default_child
        assert isinstance(resource, lambda_.CfnFunction)
        if region is None:
            tests = (Fn.condition_equals(Aws.REGION, each) for each in _NO_LOOP_DETECTION)
            lacking = CfnCondition(self, "NoLoopDetection", expression=Fn.condition_or(*tests))
            resource.recursive_loop = Token.as_string(Fn.condition_if(lacking.logical_id, Aws.NO_VALUE, "Allow"))
        elif region not in _NO_LOOP_DETECTION:
            resource.recursive_loop = "Allow"

    def _sending(self, *queues: str) -> iam.PolicyStatement:
        return allow(
            "sqs", ("GetQueueUrl", "SendMessage"), *(self._messaging.queues[name].queue_arn for name in queues)
        )

    def _receiving(self, *arns: str) -> iam.PolicyStatement:
        return allow("sqs", ("DeleteMessage", "GetQueueAttributes", "GetQueueUrl", "ReceiveMessage"), *arns)

    def _consume(self, function: lambda_.Function, queue: str, *, batch: int) -> None:
        function.add_event_source_mapping(
            queue,
            event_source_arn=self._messaging.queues[queue].queue_arn,
            batch_size=batch,
            max_concurrency=WORKERS[queue],
            report_batch_item_failures=True,
        )

    def _notifying(self) -> list[iam.PolicyStatement]:
        storage, messaging = self._storage, self._messaging
        statements = [
            allow(
                "dynamodb", ("BatchGetItem", "GetItem", "Query", "PutItem", "DeleteItem"), storage.state.table_arn
            ),
            allow("dynamodb", ("Query",), f"{storage.state.table_arn}/index/shelf"),
            allow(
                "dynamodb",
                ("DescribeStream", "GetRecords", "GetShardIterator"),
                str(storage.audit.table_stream_arn),
            ),
            allow("dynamodb", ("ListStreams",), "*"),
            allow("sns", ("Publish",), *(topic.topic_arn for topic in messaging.topics.values())),
            allow("sqs", ("SendMessage",), messaging.dead_letters[names.DELIVERY_QUEUE].queue_arn),
            self._sending(names.DELIVERY_QUEUE),
            self._receiving(messaging.queues[names.DELIVERY_QUEUE].queue_arn),
        ]
        for secret in sorted({route.secret for route in self._settings.routes if route.secret}):
            arn = f"arn:{Aws.PARTITION}:secretsmanager:{Aws.REGION}:{Aws.ACCOUNT_ID}:secret:{secret}-??????"
            statements.append(allow("secretsmanager", ("GetSecretValue",), arn))
        if any(route.channel == SECURITY_HUB for route in self._settings.routes):
            here = f"{Aws.PARTITION}:securityhub:{Aws.REGION}:{Aws.ACCOUNT_ID}"
            statements.append(
                allow("securityhub", ("BatchImportFindings",), f"arn:{here}:product/{Aws.ACCOUNT_ID}/default")
            )
        if storage.archive:
            objects = storage.archive.arn_for_objects("records/*")
            statements.append(allow("s3", ("PutObject",), objects))
            accept_wildcard(self, objects, "Each batch of records is a new object under this prefix.")
        return statements

    def _follow_stream(self) -> None:
        dead = self._messaging.dead_letters[names.DELIVERY_QUEUE]
        mapping = lambda_.CfnEventSourceMapping
        mapping(
            self,
            "AuditStream",
            function_name=self.notify.function_name,
            event_source_arn=self._storage.audit.table_stream_arn,
            starting_position="TRIM_HORIZON",
            batch_size=25,
            maximum_retry_attempts=10,
            function_response_types=["ReportBatchItemFailures"],
            destination_config=mapping.DestinationConfigProperty(
                on_failure=mapping.OnFailureProperty(destination=dead.queue_arn)
            ),
        )
