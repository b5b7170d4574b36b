"""Each member of a group is a resource of its own."""

from collections.abc import Iterator
from typing import Any

from idwarden.kinds.directory_group import KIND
from idwarden.kinds.directory_group.reading import MEMBERS
from idwarden.model import path_of
from idwarden_cli.kinds.directory_group.importer import MEMBERSHIP
from idwarden_cli.patches.edits import Block, Edit, Tool, Wanted, type_in

NAME = KIND.name


def edits(wanted: Wanted, tool: Tool) -> Iterator[Edit]:
    group, terraform = path_of(wanted.config.resource), tool is Tool.TERRAFORM
    for user, present in wanted.members(MEMBERS):
        attributes: dict[str, Any] = (
            {"group_id": group, "member_id": user}
            if terraform
            else {"GroupId": group, "MemberId": Block(UserId=user)}
        )
        yield Edit(
            type_in(MEMBERSHIP, tool), attributes, "Add the identity store's ID." * present, remove=not present
        )
