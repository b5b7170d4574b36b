"""What a deployment tells its functions and the CLI about itself."""

import json
from collections.abc import Mapping

from idwarden.deployment import names
from idwarden.model import Record, Severity
from idwarden.primitives.clock import HOUR, MINUTE
from idwarden.primitives.codec import decode
from idwarden.primitives.frozen import frozen

SETTINGS_VARIABLE = "IDWARDEN_SETTINGS"
DEPLOYMENT_PARAMETER = "/idwarden-deployment"
NAME_PREFIX = "idwarden-"
MEMBER_ROLE = "idwarden-member"
READER_ROLE = "idwarden-reader"
# The home account's roles that may assume each. Both can read client secrets, so no person is among them.
TRUSTED_BY = {
    MEMBER_ROLE: ("idwarden-reconcile",),
    READER_ROLE: ("idwarden-control", "idwarden-relay", "idwarden-sweep"),
}
SECURITY_HUB = "security_hub"  # a channel, and the ID of its one route
FUNCTION_TIMEOUT = 3 * MINUTE
WORKERS = {names.EVENT_QUEUE: 50, names.SWEEP_QUEUE: 10, names.DELIVERY_QUEUE: 2}  # at once, by queue

# The region label is spelled out, because `oidc.eks.s3.amazonaws.com` is somebody's bucket.
EKS_ISSUERS = (
    "oidc.eks.[a-z][a-z]-*-[0-9].amazonaws.com/id/*",
    "oidc.eks.cn-*-[0-9].amazonaws.com.cn/id/*",
    "oidc-eks.[a-z][a-z]-*-[0-9].api.aws/id/*",
)
GLOBAL_REGIONS = {"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-north-1"}


def partition_of(region: str) -> str:
    return "aws-us-gov" if region.startswith("us-gov-") else "aws-cn" if region.startswith("cn-") else "aws"


@frozen
class Timing:
    """In seconds, except `pace`."""

    settle: float = 15 * MINUTE  # until CloudTrail's history is taken to be complete
    debounce: float = 30  # until a tool that makes many calls is taken to have finished
    retry: float = 5  # the first step of every backoff
    stuck: float = HOUR  # until an asynchronous request is reported as never ending
    digest: float = 15 * MINUTE  # the window in which alerts to people are counted
    directory: float = 3 * HOUR  # until the list of accounts is too old to use
    pace: float = 1  # multiplies the pause between calls that share a quota

    @property
    def longest_wait(self) -> float:
        """How long other calls or requests can put off an alert or a restore. It leaves room within a minute."""
        return 1.5 * self.debounce


@frozen
class Route:
    """The alerts that one audience gets. An empty filter lets everything pass."""

    id: str
    channel: str
    min_severity: Severity = Severity.INFO
    owners: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    secret: str | None = None
    region: str | None = None  # PagerDuty's, if it is not the US
    members: tuple[str, ...] = ()  # in `Settings.audiences`: a digest of each subscriber's address

    def wants(self, record: Record) -> bool:
        return (
            record.severity.rank >= self.min_severity.rank
            and (not self.owners or record.owner in self.owners)
            and (not self.kinds or record.kind in self.kinds)
            and (not self.accounts or any(map(record.concerns, self.accounts)))
        )


@frozen
class Settings:
    account: str
    region: str
    organization_id: str | None = None
    ous: tuple[str, ...] = ()
    excluded_accounts: tuple[str, ...] = ()
    include_management_account: bool | None = False  # None if the settings do not say
    directory_account: str | None = None
    regions: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    restorable: tuple[str, ...] = ()
    identity_center_account: str | None = None
    identity_center_region: str | None = None
    expected_issuers: tuple[str, ...] = EKS_ISSUERS
    sweep_interval: float = 6 * HOUR
    retention_days: int = 400
    restore_limit: int = 25
    timing: Timing = Timing()
    version: str = "0.1.0"  # which did not say
    member_version: str = ""
    routes: tuple[Route, ...] = ()
    archive_bucket: str | None = None
    control_url: str | None = None
    unguarded_regions: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    audiences: tuple[Route, ...] = ()  # only the parameter has them, so that a lost subscriber is told of

    @staticmethod
    def from_environment(environment: Mapping[str, str]) -> "Settings":
        return decode(Settings, json.loads(environment[SETTINGS_VARIABLE]))

    @property
    def partition(self) -> str:
        return partition_of(self.region)

    @property
    def global_region(self) -> str:
        """The one region where IAM's events appear."""
        return GLOBAL_REGIONS[self.partition]

    @property
    def all_regions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.region, *self.regions)))

    @property
    def identity_center(self) -> tuple[str, str]:
        return self.identity_center_account or self.account, self.identity_center_region or self.region

    def should_search(self, region: str) -> bool:
        """Whether resources there would be a hole in coverage."""
        return region not in (*self.all_regions, *self.unguarded_regions)

    def arn(self, service: str, name: str) -> str:
        return f"arn:{self.partition}:{service}:{self.region}:{self.account}:{name}"

    def role_arn(self, account: str, name: str) -> str:
        return f"arn:{self.partition}:iam::{account}:role/{name}"
