"""Reading a group: its members, their user names, and what they get."""

from dataclasses import field
from itertools import islice

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import account_name
from idwarden.aws.identity_center import NOT_FOUND, Instance, name_of, required_instance
from idwarden.kinds.directory_group.access import Access, access_through, assignments_of
from idwarden.kinds.exchange import Live, ReadRequest, Watch
from idwarden.kinds.table import Address
from idwarden.model.values import EXISTS, is_member, member_atom
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace

MEMBERS = "members"
MEMBERSHIPS = "memberships of "  # then a resource: the memo's key for the user behind each membership's ID
_ONE_BY_ONE, _FORMER = 20, 200
_MOST_MEMBERS, _MOST_NAMES = 55_000, 10_000  # at a sweep's pace, both are listed within the function's timeout


@frozen
class Facts:
    """All but `whole` is stored."""

    names: dict[str, str] = field(default_factory=dict)  # by user ID
    access: tuple[Access, ...] = ()
    account_names: dict[str, str | None] = field(default_factory=dict)
    store: str = ""
    whole: bool = False


def get(address: Address) -> Live[Facts] | None:
    cloud, request, [id] = address.cloud, address.request, address.ids
    instance = required_instance(cloud, address.place)
    about = {"IdentityStoreId": instance.store, "GroupId": id}
    if not (group := instance.directory.find("DescribeGroup", NOT_FOUND, **about)):
        return None
    assignments, complete = assignments_of(cloud, instance, id)
    watch = Watch.NOT_AT_ALL if complete and not assignments else Watch.FULLY
    listed = instance.directory.items("ListGroupMemberships", "GroupMemberships", MaxResults=100, **about)
    memberships = {each["MembershipId"]: each["MemberId"]["UserId"] for each in islice(listed, _MOST_MEMBERS + 1)}
    if len(memberships) > _MOST_MEMBERS:
        raise AwsError("GroupTooLarge", f"idwarden watches groups of up to {_MOST_MEMBERS:,} members.")
    members, facts = sorted(set(memberships.values())), decode(Facts, request.memory)
    if watch is not Watch.NOT_AT_ALL or request.previous or request.documents:
        _note(cloud, request, memberships)
        access = facts.access
        changed = members != request.previous.get(MEMBERS) or any(each.actor for each in request.changes)
        if changed or len(access) != len(assignments):
            access = tuple(
                access_through(cloud, instance, arn, accounts) for arn, accounts in sorted(assignments.items())
            )
        named = {account: account_name(cloud, account) for each in access for account in each.accounts[:3]}
        facts = Facts(_names(cloud, instance, request, members, facts.names), access, named, instance.store)
    synced, administrator = bool(group.get("ExternalIds")), any(each.administrator for each in facts.access)
    deleted = set() if synced else _deleted_users(instance, request, members)

    def needs_no_call(atom: str, joined: bool) -> bool:
        return not (joined and administrator) if synced else atom in deleted

    name, shown = group.get("DisplayName") or id, replace(facts, whole=request.whole)
    memory, reply = encode(facts), about | {MEMBERS: memberships}
    return Live(
        {MEMBERS: members}, shown, name, memory=memory, watch=watch, needs_no_call=needs_no_call, reply=reply
    )


def _deleted_users(instance: Instance, request: ReadRequest, members: list[str]) -> set[str]:
    """The atoms of those who have left since the last read, with no call, and are gone from the directory."""
    called = {atom for change in request.changes for atom in change.values}
    left = {member_atom(MEMBERS, id): id for id in set(request.previous.get(MEMBERS, ())).difference(members)}
    return {atom for atom, id in left.items() if atom not in called and not name_of(instance, f"USER/{id}")}


def absent(request: ReadRequest) -> Live[Facts]:
    return Live({EXISTS: False}, decode(Facts, request.memory), memory=request.memory, watch=Watch.NOT_AT_ALL)


def _note(cloud: Cloud, request: ReadRequest, memberships: dict[str, str]) -> None:
    """The event that ends a membership gives only its ID, and may arrive after a read has missed the member."""
    key = f"{MEMBERSHIPS}{request.resource}"
    known = cloud.memo.get(key) or {}
    created = {
        each.details["membership"]: each.details["user"]
        for each in request.changes
        if each.details.keys() >= {"membership", "user"}
    }
    former = [pair for pair in (known | created).items() if pair[0] not in memberships][-_FORMER:]
    if (noted := dict(former) | memberships) != known:
        cloud.memo.put(key, noted)


def _names(
    cloud: Cloud, instance: Instance, request: ReadRequest, members: list[str], known: dict[str, str]
) -> dict[str, str]:
    def everyone() -> dict[str, str]:
        users = instance.directory.items("ListUsers", "Users", IdentityStoreId=instance.store, MaxResults=100)
        return {
            each["UserId"]: each.get("UserName") or each["UserId"]
            for each in islice(users, None if request.whole else _MOST_NAMES)
        }

    called = [atom.partition(":")[2] for change in request.changes for atom in change.values if is_member(atom)]
    wanted = dict.fromkeys([*called, *members])
    names = dict([pair for pair in known.items() if pair[0] not in wanted][-_FORMER:])
    names |= {id: known[id] for id in wanted if id in known}
    missing = [id for id in wanted if id not in names]
    if not request.urgent and (len(missing) > _ONE_BY_ONE or (request.thorough and wanted)):
        listed = cloud.cached("user names", 10 * MINUTE, everyone)
        names |= {id: listed[id] for id in wanted if id in listed}
    unnamed = [each for each in missing if each not in names]
    if len(unnamed) > _ONE_BY_ONE and not request.thorough:  # the sweeps will get to the rest
        unnamed = [each for each in dict.fromkeys(called) if each not in names]
    for id in unnamed[:_ONE_BY_ONE]:
        names |= {id: name} if (name := name_of(instance, f"USER/{id}")) else {}
    return names
