"""IAM users: their keys, password, MFA, groups and policies. A resource ID is `account/global/user/name`."""

from collections.abc import Iterator
from urllib.parse import quote

from idwarden.config.shapes import text
from idwarden.kinds.exchange import Memory
from idwarden.kinds.iam import policies, shared
from idwarden.kinds.iam.holders import holding_policies
from idwarden.kinds.iam_user import events, reading, writing
from idwarden.kinds.iam_user.reading import FIELDS as FIELDS
from idwarden.kinds.iam_user.reading import GROUPS, KEYS, PASSWORD
from idwarden.kinds.protocol import GivesAccess, Grant, Scope, Where
from idwarden.kinds.table import table_kind
from idwarden.model import Change, Place, path_of
from idwarden.model.access import GROUP_KEY, Link, Links, LinkType
from idwarden.model.values import EXISTS, Values, member_atom
from idwarden.primitives.frozen import replace

_OF_USERS = (
    "GetLoginProfile", "GetUser", "GetUserPolicy", "ListAccessKeys", "ListAttachedUserPolicies",
    "ListGroupsForUser", "ListMFADevices", "ListUserPolicies",
)  # fmt: skip
_OF_GROUPS = ("GetGroup", "GetGroupPolicy", "ListAttachedGroupPolicies", "ListGroupPolicies")


def _links(resource: str, values: Values, memory: Memory) -> Links:
    account = Place.of(resource).account
    links = policies.links(account, values, memory.get("arn"))
    for id in values.get(KEYS, ()):
        links[Link(LinkType.CREDENTIAL, account, id, member_atom(KEYS, id))] = None
    for name in values.get(GROUPS, ()):
        links[Link(LinkType.POLICY, account, f"{GROUP_KEY}{name.lower()}", member_atom(GROUPS, name))] = name
    return links | ({Link(LinkType.CREDENTIAL, account, PASSWORD, PASSWORD): None} if values.get(PASSWORD) else {})


def _resets(resource: str, call: Change) -> Iterator[Link]:
    account = Place.of(resource).account
    if PASSWORD in call.values or EXISTS in call.values:
        yield Link(LinkType.CREDENTIAL, account, "" if EXISTS in call.values else PASSWORD)
    yield from policies.resets(account, call)


_TABLE = table_kind(
    name=reading.NAME,
    noun="IAM user",
    segment=reading.SEGMENT,
    scope=Scope(Where.GLOBAL, ("iam",), selective=True),
    identity={"name": text(policies.NAME, "a user's name, without its path", 64)},
    fields=FIELDS,
    reads=(
        Grant(("iam:ListUsers",), ("*",)),
        Grant(tuple(f"iam:{each}" for each in _OF_USERS), ("arn:{partition}:iam::{account}:user/*",)),
        Grant(tuple(f"iam:{each}" for each in _OF_GROUPS), ("arn:{partition}:iam::{account}:group/*",)),
    ),
    get=reading.get,
    list=lambda account: [each["UserName"] for each in account.api("iam").items("ListUsers", "Users", "Marker")],
    events=events.CALLS,
    writes=writing.WRITES,
    console_url=lambda record: f"/iam/home#/users/details/{quote(path_of(record.resource), safe='')}",
)
KIND = holding_policies(
    replace(
        _TABLE,
        events=events.with_names_resolved(_TABLE.events),
        access=GivesAccess(LinkType.CREDENTIAL, _links, _resets),
    ),
    shared.source("iam-groups", *shared.GROUP_CALLS),
    lambda cloud, place, names: names,
)
