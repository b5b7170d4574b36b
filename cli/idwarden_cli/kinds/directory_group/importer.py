"""Groups and their memberships, as drafts of `DirectoryGroup` documents.

A declared list is the whole list, so a group of which the files have no membership gets no document.
"""

from collections.abc import Iterator, Sequence

from idwarden.kinds.directory_group import KIND
from idwarden.kinds.directory_group.reading import MEMBERS
from idwarden.primitives.text import count
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.resources import Resource, Type, text_of
from idwarden_cli.importers.tables import (
    regional,
    value_at,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    memberships = [each for each in resources if each.type is MEMBERSHIP]
    names = {
        each.get("group_id", "id"): each.get("display_name")
        for each in resources
        if each.type is GROUP and text_of(each.get("group_id", "id"))
    }
    by_group: dict[str, list[Resource]] = {}
    for each in memberships:
        if isinstance(group := each.get("group_id"), str):
            by_group.setdefault(group, []).append(each)
        else:
            defaults.warn(f"{each.where} is left out: the file does not have its group's ID.")
    for id, parts in by_group.items():
        users = [
            part.doubt or (user if isinstance(user := part.get("member_id"), str) else value_at(user, "UserId"))
            for part in parts
        ]
        label = {"group": name} if (name := text_of(names.get(id))) else {}
        yield Draft(
            KIND.name, parts[0], regional(parts[0], defaults) | label | {"group_id": id}, {MEMBERS: users}, parts
        )
    if by_group:
        defaults.warn(
            f"the members of {count(len(by_group), 'group')} are only those that these files add. If other stacks "
            f"add more, import all together."
        )


GROUP = Type(
    ("aws_identitystore_group", "awscc_identitystore_group"),
    ("identitystore:Group",),
    ("AWS::IdentityStore::Group",),
    id_attribute="GroupId",
    context=True,
)
MEMBERSHIP = Type(
    ("aws_identitystore_group_membership", "awscc_identitystore_group_membership"),
    ("identitystore:GroupMembership",),
    ("AWS::IdentityStore::GroupMembership",),
)
IMPORTER = Importer(KIND.name, (GROUP, MEMBERSHIP), drafts, piecemeal=(MEMBERS,))
