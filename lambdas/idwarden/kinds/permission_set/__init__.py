"""Identity Center permission sets. A resource ID is `account/region/sso/name`, with the administering account.

A name cannot change and is unique, so a document names its set offline, and a set that is made anew keeps its ID.
"""

from idwarden.aws.identity_center import SERVICE, SSO_ARNS
from idwarden.kinds.permission_set import (
    access,
    documents,
    effects,
    events,
    findings,
    reading,
    references,
    restoring,
    rules,
)
from idwarden.kinds.permission_set.administration import restore_gives_administrator
from idwarden.kinds.permission_set.assignments import ous_of, pin
from idwarden.kinds.permission_set.explaining import explained
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, NAME, SEGMENT, STALE
from idwarden.kinds.permission_set.listing import list_page
from idwarden.kinds.protocol import DocumentFormat, Events, Grant, Kind, Parts, Restores, Scope, Where
from idwarden.model import Record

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
    scope=Scope(Where.IDENTITY_CENTER, (SERVICE,), weight=6),
    documents=DocumentFormat(
        (documents.DOCUMENT,),
        documents.capture,
        documents.amend,
        target=reading.target,
        spec_of=documents.spec_of,
        pin=pin,
        loosened=documents.loosened,
        piecewise=frozenset({ASSIGNMENTS}),
    ),
    events=Events(
        (events.SOURCE, references.SOURCE),
        events.changes,
        events.locate,
        events.notices,
        debounced=True,
        had_effect=events.had_effect,
    ),
    reads=(
        Grant(
            ("sso:ListInstances", *(f"identitystore:{each}" for each in _DIRECTORY)),
            ("*",),
            identity_center_only=True,
        ),
        Grant(tuple(f"sso:{each}" for each in _READS), SSO_ARNS, identity_center_only=True),
        Grant(("iam:GetAccountSummary",), ("*",)),
        Grant(("iam:GetPolicy", "iam:GetPolicyVersion"), ("arn:{partition}:iam::{account}:policy/*",)),
    ),
    list_page=list_page,
    read=reading.read,
    compare=findings.compare,
    effect=effects.effect,
    console_url=_console_url,
    rules=rules.RULES,
    writes=restoring.WRITES,
    restores=Restores(
        (Grant(tuple(f"sso:{each}" for each in restoring.OPERATIONS), SSO_ARNS, identity_center_only=True),),
        restoring.check,
        gives_administrator=restore_gives_administrator,
    ),
    parts=Parts(ASSIGNMENTS, ous_of),
    access=access.ACCESS,
    describe=findings.describe,
    explain=explained,
    derived=frozenset({STALE}),
    temporary_grants=ASSIGNMENTS,
)
