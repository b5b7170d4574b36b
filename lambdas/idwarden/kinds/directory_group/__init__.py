"""The members of Identity Center's groups that have an assignment. A resource ID is `account/region/group/id`."""

from typing import Any

from idwarden.aws.identity_center import SERVICE, SSO_ARNS, instance_of, name_only
from idwarden.kinds.directory_group import documents, events, findings, reading
from idwarden.kinds.exchange import Comparison, Memory
from idwarden.kinds.protocol import DocumentFormat, GivesAccess, Grant, Scope, Where
from idwarden.kinds.table import Address, Field, FieldTable, PerMember, table_kind, writes
from idwarden.model import Change, Severity, path_of
from idwarden.model.access import Link, Links, LinkType
from idwarden.model.actors import SCIM
from idwarden.model.values import EXISTS, Difference, Values, member_atom
from idwarden.primitives.frozen import replace

_DIRECTORY = (
    "DescribeGroup",
    "DescribeUser",
    "GetGroupId",
    "GetUserId",
    "ListGroupMemberships",
    "ListGroups",
    "ListUsers",
)
_SETS = (
    "DescribePermissionSet",
    "GetInlinePolicyForPermissionSet",
    "ListAccountAssignmentsForPrincipal",
    "ListCustomerManagedPolicyReferencesInPermissionSet",
    "ListManagedPoliciesInPermissionSet",
    "ListPermissionSets",
)


def _list(place: Address) -> list[str]:
    if (instance := instance_of(place.cloud, place.place)) is None:
        return []
    return [
        each["GroupId"]
        for each in instance.directory.items("ListGroups", "Groups", IdentityStoreId=instance.store, MaxResults=100)
    ]


def _links(resource: str, values: Values, memory: Memory) -> Links:
    group, names = path_of(resource), memory.get("names", {})
    members = {
        Link(LinkType.MEMBERSHIP, group, id, member_atom(reading.MEMBERS, id)): names.get(id)
        for id in values.get(reading.MEMBERS, ())
    }
    return members | ({Link(LinkType.MEMBERSHIP, group, "", ""): None} if values.get(EXISTS) else {})


def _resets(resource: str, call: Change) -> list[Link]:
    return [Link(LinkType.MEMBERSHIP, path_of(resource), "")] * (call.values.get(EXISTS) is False)


def _membership(comparison: Comparison[reading.Facts], difference: Difference) -> dict[str, Any]:
    reply = comparison.live.reply
    about = {"IdentityStoreId": reply["IdentityStoreId"]}
    if difference.desired:
        return about | {"GroupId": reply["GroupId"], "MemberId": {"UserId": difference.member}}
    return about | {
        "MembershipId": next(id for id, user in reply[reading.MEMBERS].items() if user == difference.member)
    }


_MEMBERS = PerMember(
    "identitystore", reading.MEMBERS, "member", "CreateGroupMembership", "DeleteGroupMembership", _membership
)
_TABLE = table_kind(
    name=documents.NAME,
    noun="group",
    segment=documents.SEGMENT,
    scope=Scope(Where.IDENTITY_CENTER, ("identitystore", SERVICE), selective=True),
    identity={"group_id": documents.GROUP_ID},
    fields=FieldTable(Field(reading.MEMBERS, "Members", documents.MEMBER_LIST, [], Severity.HIGH, "member")),
    reads=(
        Grant(
            ("sso:ListInstances", *(f"identitystore:{each}" for each in _DIRECTORY)),
            ("*",),
            identity_center_only=True,
        ),
        Grant(tuple(f"sso:{each}" for each in _SETS), SSO_ARNS, identity_center_only=True),
        Grant(("iam:GetPolicy", "iam:GetPolicyVersion"), ("arn:{partition}:iam::{account}:policy/*",)),
    ),
    get=reading.get,
    absent=reading.absent,
    list=_list,
    events=events.SOURCES,
    trusted_services=(SCIM,),
    writes=writes(_MEMBERS),
    console_url=lambda record: f"/singlesignon/home?region={record.region}#/groups",
)
KIND = replace(
    _TABLE,
    documents=DocumentFormat(
        (documents.DOCUMENT,),
        documents.capture,
        documents.amend,
        name_of=lambda resource, values: None,
        target=documents.target,
        spec_of=documents.spec_of,
        identify=documents.identify,
        pin=documents.pin,
        piecewise=frozenset({reading.MEMBERS}),
    ),
    events=replace(_TABLE.events, locate=events.locate),
    compare=findings.compare,
    effect=findings.effect,
    veils={
        "DescribeUser": name_only,
        "ListUsers": lambda reply: reply | {"Users": [*map(name_only, reply.get("Users", ()))]},
    },
    access=GivesAccess(
        LinkType.MEMBERSHIP,
        _links,
        _resets,
        sets=lambda resource, memory: {each["name"]: each["accounts"] for each in memory.get("access", ())},
        names=lambda memory: memory.get("names", {}),
        reach=lambda memory: (account for each in memory.get("access", ()) for account in each["accounts"]),
    ),
)
