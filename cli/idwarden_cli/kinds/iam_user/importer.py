"""IAM users, as drafts of `IamUser` documents. Of a key only the ID and the status are read."""

from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.kinds.iam_user import KIND
from idwarden.kinds.iam_user.reading import GROUPS, KEYS, PASSWORD
from idwarden_cli.importers import iam_policies
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.iam_policies import ATTACHMENT, INLINE_POLICY, members
from idwarden_cli.importers.resources import (
    ABSENT,
    Json,
    Resource,
    Type,
    described,
    mapping_in,
    mappings_in,
    text_of,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    all_parts = iam_policies.Parts(resources, "user", *_PARTS)
    for user in (each for each in resources if each.type is USER):
        name = text_of(user.get("name", "user_name")) or user.get("id")
        parts = all_parts.of(user, name)
        has_password = isinstance(user.get("login_profile"), dict) or any(each.type is LOGIN for each in parts)
        spec = {
            KEYS: members(parts, KEY, _active) if any(each.type is KEY for each in parts) else ABSENT,
            PASSWORD: has_password or ABSENT,
            GROUPS: [*_groups(user), *members(parts, MEMBERSHIP, _groups)] or ABSENT,
            **iam_policies.spec_of(user, parts),
        }
        yield Draft(KIND.name, user, {"account": defaults.account_of(user), "name": name}, spec, parts)


def _active(key: Resource) -> list[Any]:
    return [key.get("id")] * (key.get("status") != "Inactive")


def _groups(resource: Resource) -> list[Any]:
    given = resource.get("groups", "group", "group_name")
    return given if isinstance(given, list) else [given] * (given not in (ABSENT, None))


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    users = [mapping_in(reply, "User")] if "User" in reply else mappings_in(reply, "Users")
    if not (users and all(":iam::" in text_of(each.get("Arn")) for each in users)):
        return None
    return [described(USER, file, text_of(each.get("UserName")), each) for each in users]


USER = Type(
    ("aws_iam_user", "awscc_iam_user"), ("iam:User",), ("AWS::IAM::User",), main=True, id_attribute="UserName"
)
KEY = Type(("aws_iam_access_key",), ("iam:AccessKey",), ("AWS::IAM::AccessKey",), id_attribute="Id")
LOGIN = Type(("aws_iam_user_login_profile",), ("iam:UserLoginProfile",))
MEMBERSHIP = Type(
    ("aws_iam_user_group_membership", "aws_iam_group_membership"),
    ("iam:UserGroupMembership", "iam:GroupMembership"),
    ("AWS::IAM::UserToGroupAddition",),
)
_PARTS = (KEY, LOGIN, MEMBERSHIP, ATTACHMENT, INLINE_POLICY)
IMPORTER = Importer(
    KIND.name, (USER, *_PARTS), drafts, _read_reply, piecemeal=(KEYS, GROUPS, *iam_policies.PIECEMEAL)
)
