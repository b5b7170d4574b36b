"""A permission set's fields, and what a read learns besides."""

from dataclasses import field

from idwarden.kinds.permission_set import field_types as types
from idwarden.kinds.table import Field, FieldTable
from idwarden.model import Severity
from idwarden.model.values import Values
from idwarden.primitives.frozen import frozen

NAME, SEGMENT = "PermissionSet", "sso"
MANAGED = "managed_policies"
CUSTOMER = "customer_managed_policies"
INLINE = "inline_policy"
BOUNDARY = "permissions_boundary"
ADMINISTRATIVE = "administrative_policies"  # seen by rules only
ASSIGNMENTS, STALE = "assignments", "stale_accounts"
# What UpdatePermissionSet takes and DescribePermissionSet gives. A plain new field needs only a row here.
SETTINGS = FieldTable(
    Field("description", "Description", types.DESCRIPTION, None, Severity.LOW, "the description"),
    Field("session_duration", "SessionDuration", types.SESSION_DURATION, "1h", Severity.MEDIUM, "a session"),
    Field("relay_state", "RelayState", types.RELAY_STATE, None, Severity.MEDIUM, "the page on which people land"),
)
FIELDS = FieldTable(
    *SETTINGS.values(),
    Field(MANAGED, "ManagedPolicies", types.MANAGED_POLICIES, [], Severity.HIGH, "AWS managed"),
    Field(CUSTOMER, "CustomerManagedPolicyReferences", types.REFERENCES, [], Severity.HIGH, "customer managed"),
    Field(INLINE, "InlinePolicy", types.INLINE_POLICY, None, Severity.HIGH, "the inline policy"),
    Field(BOUNDARY, "PermissionsBoundary", types.BOUNDARY, None, Severity.HIGH, "the permissions boundary"),
)
EMPTY = FIELDS.from_api({})
PUBLISHED = tuple(name for name in FIELDS if name != "description")  # what provisioning copies into the accounts


@frozen
class Facts:
    """What `read` learns for `compare` and `plan`."""

    instance_arn: str = ""
    primary_region: str | None = None
    management: str | None = None
    centers: tuple[str | None, ...] = ()  # the accounts in which sets can be assigned
    provisioned: tuple[str, ...] = ()
    published: dict[str, str] = field(default_factory=dict)  # digests of the fields when no account was behind
    published_members: dict[str, list[str]] = field(default_factory=dict)  # and the lists among them
    published_administrator: bool = False  # a version that some account has may give administrator access
    desired_assignments: tuple[str, ...] = ()
    names: dict[str, str | None] = field(default_factory=dict)  # of principals; None for one that was deleted
    inactive: frozenset[str] = frozenset()  # accounts
    explained: frozenset[str] = frozenset()  # accounts that are behind because of a failure that has been reported
    obstructed: frozenset[str] = frozenset()  # accounts where provisioning is bound to fail
    whole: bool = False
    account_names: dict[str, str | None] = field(default_factory=dict)
    administrative: tuple[str, ...] = ()  # customer managed policies with such rights, as `account/path/name`
    judged: tuple[str, ...] = ()  # the declared customer managed policies, which are read even if not attached
    writing: bool = False  # a request of idwarden's own is under way


def boundary_reference(values: Values) -> str | None:
    return types.reference_from((values.get(BOUNDARY) or {}).get("customer_managed_policy_reference"))
