"""Whom a permission set lets into which account, and where that is as an administrator."""

from idwarden.aws.administration import allows_administration, is_administrator_policy
from idwarden.kinds.exchange import Memory
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, CUSTOMER, INLINE, MANAGED
from idwarden.kinds.protocol import GivesAccess
from idwarden.model import Change
from idwarden.model.access import ALL_SETS, EVERY_ACCOUNT, Link, Links, LinkType
from idwarden.model.values import Values, member_atom


def _links(resource: str, values: Values, memory: Memory) -> Links:
    names = memory.get("names", {})
    assignments = {
        Link(LinkType.ASSIGNMENT, member[:12], member[13:], member_atom(ASSIGNMENTS, member)): names.get(
            member[13:]
        )
        for member in values.get(ASSIGNMENTS, ())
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
    return assignments | {Link(LinkType.ADMINISTRATOR, ALL_SETS, key, atom): None for key, atom in reasons.items()}


def _names(memory: Memory) -> dict[str, str]:
    return {principal.partition("/")[2]: name for principal, name in memory.get("names", {}).items() if name}


def _after_new_policy_version(memory: Memory, change: Change) -> Memory:
    if change.details["field"] != CUSTOMER:
        return memory
    policy = f"{change.made_in}{change.details['policy']}"
    others = set(memory.get("administrative", ())) - {policy}
    return memory | {"administrative": sorted(others | ({policy} if change.details["administrator"] else set()))}


ACCESS = GivesAccess(
    LinkType.ASSIGNMENT, _links, _names, lambda memory: memory.get("provisioned", ()), _after_new_policy_version
)
