"""Access as links: a person is in a group, a group has a set in an account, a set makes administrators."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from idwarden.primitives.frozen import frozen

EVERY_ACCOUNT = "*"
ALL_SETS = "sets"  # the one scope of what all permission sets allow
DELETED_USERS = "deleted users"
ROLES_LISTED = "roles listed in "  # then an account: the memo of when all its roles were first listed
INLINE_KEY, GROUP_KEY = "inline/", "group/"
DIRECTORY_ID = r"(?:[0-9a-f]{10}-)?[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"


class LinkType(StrEnum):
    ASSIGNMENT = "assignment"  # scope: an account. Key: `USER/id` or `GROUP/id`
    TRUST = "trust"  # scope: an account. Key: a digest of one way into a role. Terms: its statement
    MEMBERSHIP = "membership"  # scope: a group's ID. Key: a user's ID, or empty to say that the group was read
    ADMINISTRATOR = "administrator"  # key: an account or `EVERY_ACCOUNT`, a slash, and the reason
    POLICY = (
        "policy"  # key: an ARN, a set's reference, `group/name` or `inline/name/`. Terms: an inline one's powers
    )
    CREDENTIAL = "credential"  # of an IAM user. Key: an access key's ID, or `password`
    IDENTITY = "identity"  # it exists, and its policies were read. Name: its ARN
    PARTY = "party"  # an index of `TRUST` by whom it lets in, which is never ended. Terms: who needs no permission
    DELETION = "deletion"  # key: a user of the directory, whose assignments outlast them


def shared_scope(account: str) -> str:
    """Of an account's managed policies and IAM groups, each of which counts for all who hold it."""
    return f"shared in {account}"


def shared_resource(account: str, type: str, name: str) -> str:
    """For a `policy` or a `group`, by its name or ARN. A name is unique in an account, whatever its path."""
    return f"{account}/global/iam{type}/{name.rpartition('/')[2].lower()}"


def party_scope(party: str) -> str:
    return f"roles that trust {party}"


class Link(NamedTuple):
    """A tuple, because a look may compare tens of thousands."""

    type: LinkType
    scope: str  # by which it is stored and looked up
    key: str
    atom: str = ""  # by setting which a call makes or ends it
    terms: tuple[str, ...] | None = None

    def change(self, time: float, **what: Any) -> "LinkChange":
        return LinkChange(
            self.type, self.key, time, terms=self.terms if what.get("present", True) else None, **what
        )


Links = dict[Link, str | None]  # each with the name of whom it lets in, if that is known


@frozen
class LinkChange:
    """A stored format. Without `by`, it is what a read showed."""

    type: LinkType
    key: str
    time: float
    present: bool = True
    by: str | None = None
    name: str | None = None
    found: bool = False  # it may have been there long before this read
    terms: tuple[str, ...] | None = None
    only: tuple[str, ...] | None = None  # if given, it ends all other links of its type whose keys start with `key`
    earliest: float | None = None  # from when a found link counts, if nothing else is known of it
    standing: str | None = None
    run_url: str | None = None
    reason: str | None = None  # with which an operator accepted the link


@frozen
class AccessEntry:
    """What one look learned of one resource's links in one scope. A stored format."""

    resource: str
    scope: str
    changes: tuple[LinkChange, ...]


def by_name(text: str, names: Mapping[str, str]) -> str:
    """The text with each user's and group's name in place of their ID."""
    return re.sub(DIRECTORY_ID, lambda id: names.get(id[0], id[0]), text) if names else text
