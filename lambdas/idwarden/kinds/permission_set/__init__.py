"""Identity Center permission sets. A resource ID is `account/region/sso/name`, with the administering account.

A name cannot change and is unique, so a document names its set offline, and a set that is made anew keeps its ID.
"""

from idwarden.kinds.permission_set import (
    catalogue,
    documents,
    effects,
    events,
    findings,
    instance,
    reading,
    restoring,
    rules,
)
from idwarden.kinds.permission_set.assignments import ous_of, pin
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, NAME, SEGMENT, SERVICE, STALE
from idwarden.kinds.permission_set.listing import list_page
from idwarden.kinds.protocol import Grant, Kind
from idwarden.model import Record, path_of

_SSO = tuple(f"arn:{{partition}}:sso:::{each}" for each in ("instance/*", "permissionSet/*", "account/*"))
_READS = (
    "DescribeAccountAssignmentCreationStatus",
    "DescribeAccountAssignmentDeletionStatus",
    "DescribePermissionSet",
    "DescribePermissionSetProvisioningStatus",
    "GetInlinePolicyForPermissionSet",
    "GetPermissionsBoundaryForPermissionSet",
    "ListAccountAssignmentCreationStatus",
    "ListAccountAssignmentDeletionStatus",
    "ListAccountAssignments",
    "ListAccountsForProvisionedPermissionSet",
    "ListCustomerManagedPolicyReferencesInPermissionSet",
    "ListManagedPoliciesInPermissionSet",
    "ListPermissionSetProvisioningStatus",
    "ListPermissionSets",
)
_DIRECTORY = ("DescribeGroup", "DescribeUser", "GetGroupId", "GetUserId")


def _console_url(record: Record) -> str:
    ids = (record.arn or "").split("/")[1:]
    page = f"#/instances/{ids[0].partition('-')[2]}/permission-sets/details/{ids[1]}" if len(ids) == 2 else ""
    return f"/singlesignon/home?region={record.region}{page}"


KIND = Kind(
    name=NAME,
    noun="permission set",
    segment=SEGMENT,
    documents=(documents.DOCUMENT,),
    events=(events.SOURCE,),
    reads=(
        Grant(
            ("sso:ListInstances", *(f"identitystore:{each}" for each in _DIRECTORY)),
            ("*",),
            identity_center_only=True,
        ),
        Grant(tuple(f"sso:{each}" for each in _READS), _SSO, identity_center_only=True),
        Grant(("iam:GetAccountSummary",), ("*",)),
        Grant(("iam:GetPolicy", "iam:GetPolicyVersion"), ("arn:{partition}:iam::{account}:policy/*",)),
    ),
    writes=(Grant(tuple(f"sso:{each}" for each in restoring.OPERATIONS), _SSO, identity_center_only=True),),
    rules=rules.RULES,
    rates={SERVICE: 5},  # of 20 a second, for the whole API and everyone's pipelines
    regions=lambda settings, account: (
        settings.identity_center[1:] if account == settings.identity_center[0] else ()
    ),
    changes=events.changes,
    locate=events.locate,
    list_page=list_page,
    read=reading.read,
    target=reading.target,
    compare=findings.compare,
    describe=findings.describe,
    effect=effects.effect,
    plan=restoring.plan,
    capture=documents.capture,
    amend=documents.amend,
    name_of=lambda resource, values: path_of(resource),
    console_url=_console_url,
    notices=catalogue.notices,
    pin=pin,
    callers=instance.covered_callers,
    ous_of=ous_of,
    spec_of=documents.spec_of,
    partitioned=ASSIGNMENTS,
    piecewise=frozenset({ASSIGNMENTS}),
    derived=frozenset({STALE}),
    debounced=True,
)
