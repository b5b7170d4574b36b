"""Access as links: a person is in a group, a group has a set in an account, a set makes administrators."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from idwarden.primitives.frozen import frozen

EVERY_ACCOUNT = "*"
ALL_SETS = "sets"  # the one scope of all `ADMINISTRATOR` links
DIRECTORY_ID = r"(?:[0-9a-f]{10}-)?[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"


class LinkType(StrEnum):
    ASSIGNMENT = "assignment"  # scope: an account. Key: `USER/id` or `GROUP/id`
    TRUST = "trust"  # scope: an account. Key: a digest of one way into a role
    MEMBERSHIP = "membership"  # scope: a group's ID. Key: a user's ID, or empty to say that the group was read
    ADMINISTRATOR = "administrator"  # key: an account or `EVERY_ACCOUNT`, a slash, and the reason


class Link(NamedTuple):
    """A tuple, because a look may compare tens of thousands."""

    type: LinkType
    scope: str  # by which it is stored and looked up
    key: str
    atom: str  # by setting which a call makes or ends it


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


@frozen
class AccessEntry:
    """What one look learned of one resource's links in one scope. A stored format."""

    resource: str
    scope: str
    changes: tuple[LinkChange, ...]


def by_name(text: str, names: Mapping[str, str]) -> str:
    """The text with each user's and group's name in place of their ID."""
    return re.sub(DIRECTORY_ID, lambda id: names.get(id[0], id[0]), text) if names else text
