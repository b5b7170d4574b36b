"""Permission sets, joined with their attachments and assignments into drafts of `PermissionSet` documents.

A declared list is the whole list: `enforce` detaches whatever else it finds. So a list is declared only when the
files add to it, and never when one of its members is in doubt.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from idwarden.config.documents import NOT_YET_KNOWN, Body
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, BOUNDARY, CUSTOMER, INLINE, MANAGED, NAME, SETTINGS
from idwarden.primitives.text import count, series
from idwarden_cli.importers.drafts import Defaults, Draft, Importer, unknown_in
from idwarden_cli.importers.resources import ABSENT, Resource, Type, Unknown, block, lookup, text_of
from idwarden_cli.importers.unread import UNREAD
from idwarden_cli.kinds.permission_set.resource_types import (
    ALL_CUSTOMER_POLICIES,
    ALL_MANAGED_POLICIES,
    ASSIGNMENT,
    BOUNDARY_POLICY,
    CUSTOMER_POLICY,
    INLINE_POLICY,
    MANAGED_POLICY,
    SET,
    paired,
    read_reply,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    resources = [*paired(resources)]
    sets = [each for each in resources if each.type is SET]
    keys = {_key(each) for each in sets} - {""}
    joined: dict[str, list[Resource]] = defaultdict(list)
    orphans: list[Resource] = []
    strays, pieced = [], []
    for part in (each for each in resources if each.type in _PARTS):
        key = part.get("permission_set_arn")
        if isinstance(key, Unknown):
            defaults.warn(f"{part.where} is left out: its permission_set_arn {key.why}.")
            strays.append(part)
        else:
            (joined[key] if text_of(key) in keys else orphans).append(part)
    if orphans:
        defaults.warn(
            f"{series([each.where for each in orphans], 3)}: left out, because the permission set is in none of "
            "the files. Import them together with the file that has it."
        )
    beyond_reading = _beyond_reading(resources)
    for each in sets:
        parts = joined[_key(each)]
        spec = _own_spec(each) | _joined_spec(each, parts) | _in_doubt(each, strays) | beyond_reading
        identity = {
            "account": defaults.account_of(each),
            "region": defaults.region_of(each),
            "name": each.get("name"),
        }
        if any(part.type in _PIECEMEAL and not unknown_in(spec[_PARTS[part.type][0]]) for part in parts):
            pieced.append(each)
        yield Draft(NAME, each, identity, spec, parts, _owned_whole(each, parts))
    if pieced:
        defaults.warn(
            f"the lists of {count(len(pieced), 'permission set')} hold only what these files attach and assign. "
            "If other stacks add to them, import all together. Run `idwarden check` before you enforce them."
        )


def _owned_whole(found: Resource, parts: list[Resource]) -> list[str]:
    exclusive = [
        _PARTS[part.type][0] for part in parts if part.type in (ALL_MANAGED_POLICIES, ALL_CUSTOMER_POLICIES)
    ]
    return [*exclusive, *(name for name, value in _own_spec(found).items() if isinstance(value, list))]


def _key(permission_set: Resource) -> str:
    return text_of(permission_set.get("permission_set_arn", "arn"))


def _own_spec(found: Resource) -> Body:
    """CloudFormation and aws-native keep the policies in the set itself."""
    return {
        **{name: found.get(name) or field.default for name, field in SETTINGS.items()},
        "description": found.get("description") or ABSENT,  # AWS has no way to clear one
        "relay_state": found.get("relay_state", "relay_state_type") or None,
        MANAGED: _all_managed(found),
        CUSTOMER: _all_customer(found),
        INLINE: _inline(found),
        BOUNDARY: _boundary(found),
    }


def _joined_spec(found: Resource, parts: list[Resource]) -> Body:
    values: dict[str, list[Any]] = defaultdict(list)
    own = _own_spec(found)
    for part in parts:
        name, read = _PARTS[part.type]
        value = part.doubt or read(part)
        unknown = unknown_in(value)
        values[name].append(Unknown(f"is in doubt: {part.address} {unknown.why}") if unknown else value)
    spec: dict[str, Any] = {}
    for name, given in values.items():
        given = given if own.get(name, ABSENT) is ABSENT else [own[name], *given]
        if unknown := unknown_in(given):
            spec[name] = unknown
        elif name in (INLINE, BOUNDARY):
            spec[name] = (
                given[0] if all(each == given[0] for each in given) else Unknown("is set twice, differently")
            )
        else:
            members = [member for each in given for member in each]
            spec[name] = _entries(members) if name == ASSIGNMENTS else members
    return spec


def _in_doubt(found: Resource, strays: list[Resource]) -> Body:
    """What belongs to a set that nobody can name may belong to this one, unless only this one has an ARN."""
    exists = _key(found).startswith("arn:")
    return {
        _PARTS[stray.type][0]: Unknown(f"may also be set by {stray.address}")
        for stray in strays
        if not (exists and stray.get("permission_set_arn").pending)
    }


def _beyond_reading(resources: Sequence[Resource]) -> Body:
    """A resource of a type that nobody here reads may add to any set."""
    fields = {"assigns": (ASSIGNMENTS,), "attaches": (MANAGED, CUSTOMER, INLINE, BOUNDARY)}
    return {
        name: Unknown(f"may also be set by {each.address}, of the type {each.get('type')}")
        for each in resources
        if each.type is UNREAD
        for effect, names in fields.items()
        if each.get(effect)
        for name in names
    }


def _entries(assignments: list[tuple[str, str, str]]) -> list[Body]:
    accounts: dict[tuple[str, str], set[str]] = defaultdict(set)
    for key, principal, account in assignments:
        accounts[key, principal].add(account)
    return [{key: principal, "accounts": sorted(each)} for (key, principal), each in accounts.items()]


def _listed(given: Any, read: Callable[[Any], Any]) -> Any:
    if isinstance(given, Unknown):
        return given
    if given in (None, [""]):
        return []
    return [*map(read, given)] if isinstance(given, list) else Unknown("is not a list")


def _all_managed(found: Resource) -> Any:
    given = found.get("managed_policies", "managed_policy_arns", "attached_managed_policies")
    return _listed(given, lambda each: each.get("Arn") if isinstance(each, dict) else each)


def _all_customer(found: Resource) -> Any:
    return _listed(found.get("customer_managed_policy_references", "customer_managed_policy_reference"), _reference)


def _reference(given: Any) -> Any:
    parts = block(given)
    if isinstance(parts, Unknown):
        return parts
    return {"name": parts.get("name"), "path": parts.get("path") or "/"}


def _inline(found: Resource) -> Any:
    return found.get("inline_policy") or None


def _boundary(found: Resource) -> Any:
    parts = block(found.get("permissions_boundary"))
    if isinstance(parts, Unknown):
        return parts
    arn, reference = lookup(parts, "managed_policy_arn"), lookup(parts, "customer_managed_policy_reference")
    if arn and arn is not ABSENT:
        return {"managed_policy_arn": arn}
    return (
        {"customer_managed_policy_reference": _reference(reference)}
        if reference and reference is not ABSENT
        else None
    )


def _assignment(found: Resource) -> Any:
    type, principal, account = (
        found.get("principal_type"),
        found.get("principal_id"),
        found.get("target_id", "account_id"),
    )
    if isinstance(principal, Unknown) and principal.pending:
        principal = NOT_YET_KNOWN
    if unknown := unknown_in([type, principal, account]):
        return Unknown(f"has a value that {unknown.why}")
    if type not in ("USER", "GROUP"):
        return Unknown("is for neither a USER nor a GROUP")
    return [(f"{type.lower()}_id", str(principal), str(account))]


# The field that each resource adds to, and how to read what it adds.
_PARTS: dict[Type, tuple[str, Callable[[Resource], Any]]] = {
    MANAGED_POLICY: (MANAGED, lambda part: [part.get("managed_policy_arn")]),
    CUSTOMER_POLICY: (CUSTOMER, lambda part: [_reference(part.get("customer_managed_policy_reference"))]),
    ALL_MANAGED_POLICIES: (MANAGED, _all_managed),
    ALL_CUSTOMER_POLICIES: (CUSTOMER, _all_customer),
    INLINE_POLICY: (INLINE, _inline),
    BOUNDARY_POLICY: (BOUNDARY, _boundary),
    ASSIGNMENT: (ASSIGNMENTS, _assignment),
}
_PIECEMEAL = (MANAGED_POLICY, CUSTOMER_POLICY, ASSIGNMENT)
IMPORTER = Importer(
    NAME,
    (SET, *_PARTS),
    drafts,
    read_reply,
    {"PermissionSets": "aws sso-admin describe-permission-set"},
    (MANAGED, CUSTOMER, ASSIGNMENTS),
)
