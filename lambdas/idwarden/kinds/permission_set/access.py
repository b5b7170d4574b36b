"""Whom a permission set lets into which account, and where that is as an administrator."""

from collections.abc import Iterator

from idwarden.aws.administration import allows_administration, is_administrator_policy
from idwarden.aws.powers import powers_of
from idwarden.kinds.exchange import Memory
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, CUSTOMER, INLINE, MANAGED
from idwarden.kinds.protocol import GivesAccess
from idwarden.model import Change, path_of
from idwarden.model.access import ALL_SETS, EVERY_ACCOUNT, INLINE_KEY, Link, Links, LinkType
from idwarden.model.values import EXISTS, Values, member_atom


def _links(resource: str, values: Values, memory: Memory) -> Links:
    names = memory.get("names", {})
    assignments = {
        Link(LinkType.ASSIGNMENT, member[:12], member[13:], member_atom(ASSIGNMENTS, member)): names.get(
            member[13:]
        )
        for member in values.get(ASSIGNMENTS, ())
        if names.get(member[13:], "") is not None  # or else its user or group has been deleted
    }
    reasons = {
        **{
            f"{EVERY_ACCOUNT}/{arn}": member_atom(MANAGED, arn)
            for arn in values.get(MANAGED, ())
            if is_administrator_policy(arn)
        },
        **({f"{EVERY_ACCOUNT}/inline": INLINE} if allows_administration(values.get(INLINE)) else {}),
        **{
            each: member_atom(CUSTOMER, each[12:])
            for each in memory.get("administrative", ())
            if each[12:] in values.get(CUSTOMER, ())
        },
        **{f"{account}/provisioned": "" for account in memory.get("administrator_in", ())},
    }
    administrator: Links = {
        Link(LinkType.ADMINISTRATOR, ALL_SETS, key, atom): None for key, atom in reasons.items()
    }
    return assignments | administrator | _policies(values)


def _policies(values: Values) -> Links:
    links: Links = {
        Link(LinkType.POLICY, ALL_SETS, each.lower(), member_atom(field, each)): each.rpartition("/")[2]
        for field in (MANAGED, CUSTOMER)
        for each in values.get(field, ())
    }
    if values.get(INLINE):
        links[Link(LinkType.POLICY, ALL_SETS, INLINE_KEY, INLINE, powers_of(values[INLINE]))] = "inline"
    return links


def _resets(resource: str, call: Change) -> Iterator[Link]:
    if EXISTS in call.values:
        yield from (Link(type, ALL_SETS, "") for type in (LinkType.ADMINISTRATOR, LinkType.POLICY))
    elif INLINE in call.values:
        yield Link(LinkType.ADMINISTRATOR, ALL_SETS, f"{EVERY_ACCOUNT}/inline")
        yield Link(LinkType.POLICY, ALL_SETS, INLINE_KEY)


def _names(memory: Memory) -> dict[str, str]:
    return {principal.partition("/")[2]: name for principal, name in memory.get("names", {}).items() if name}


def _after_new_policy_version(memory: Memory, change: Change) -> Memory:
    if change.details["field"] != CUSTOMER:
        return memory
    policy = f"{change.made_in}{change.details['policy']}"
    others = set(memory.get("administrative", ())) - {policy}
    return memory | {"administrative": sorted(others | ({policy} if change.details["administrator"] else set()))}


ACCESS = GivesAccess(
    LinkType.ASSIGNMENT,
    _links,
    _resets,
    sets=lambda resource, memory: {path_of(resource): memory.get("provisioned", ())},
    names=_names,
    reach=lambda memory: memory.get("provisioned", ()),
    after_call_elsewhere=_after_new_policy_version,
)
