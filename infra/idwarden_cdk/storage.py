"""What outlives the stack: the two tables, and the archive."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_s3 as s3
from constructs import Construct

from idwarden.deployment import names
from idwarden.store import audit
from idwarden.store.index import INDEX
from idwarden_cdk.nag import accept
from idwarden_cdk.settings import IdwardenSettings


class Storage(Construct):
    def __init__(self, scope: Construct, id: str, settings: IdwardenSettings) -> None:
        super().__init__(scope, id)
        self.state = self._table("State", names.STATE_TABLE, None)
        self.state.add_global_secondary_index(
            index_name=INDEX,
            partition_key=_text(INDEX),
            sort_key=_text("pk"),
            projection_type=dynamodb.ProjectionType.INCLUDE,
            non_key_attributes=["view"],
        )
        self.audit = self._table("Audit", names.AUDIT_TABLE, dynamodb.StreamViewType.NEW_AND_OLD_IMAGES)
        for index in audit.INDEXES:
            self.audit.add_global_secondary_index(
                index_name=index, partition_key=_text(index), sort_key=_text("sk")
            )
        self.archive = self._archive(settings) if settings.archive else None

    def _table(self, id: str, name: str, stream: dynamodb.StreamViewType | None) -> dynamodb.Table:
        # DynamoDB's own key encrypts them, so that retained data never depends on a key of the stack's.
        return dynamodb.Table(
            self,
            id,
            table_name=name,
            partition_key=_text("pk"),
            sort_key=_text("sk"),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute="expires",
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            deletion_protection=True,
            removal_policy=RemovalPolicy.RETAIN,
            stream=stream,
        )

    def _archive(self, settings: IdwardenSettings) -> s3.Bucket:
        locked = s3.ObjectLockRetention.compliance(Duration.days(settings.retention_days))
        bucket = s3.Bucket(
            self,
            "Archive",
            versioned=True,
            enforce_ssl=True,
            encryption=s3.BucketEncryption.S3_MANAGED,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            object_lock_default_retention=locked if settings.archive_object_lock else None,
            removal_policy=RemovalPolicy.RETAIN,
        )
        accept(bucket, "S1", "Who reads the archive is for the organization's own S3 data events to record.")
        return bucket


def _text(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)
