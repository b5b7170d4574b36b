"""Assignments as members `account/GROUP/id`, and the names and OUs in which documents state them."""

import re
from collections.abc import Iterable

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import ACTIVE, Directory, directory
from idwarden.aws.identity_center import PRINCIPAL_TYPES, find_principal, instance_of, name_of
from idwarden.config.documents import NOT_YET_KNOWN, Body, Document
from idwarden.kinds.exchange import UnknownName
from idwarden.kinds.permission_set.fields import ASSIGNMENTS
from idwarden.model import Place
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.frozen import replace

PRINCIPAL_KEYS = ("group", "group_id", "user", "user_id")


def principal_of(entry: Body) -> str:
    """`GROUP/id`, or `GROUP:name` for one that has yet to be pinned."""
    key = next(key for key in PRINCIPAL_KEYS if key in entry)
    return f"{key.removesuffix('_id').upper()}{'/' if key.endswith('_id') else ':'}{entry[key]}"


def _pinned(document: Document, entry: Body) -> str:
    return document.pins.get(principal_of(entry), principal_of(entry))


def ous_of(documents: Iterable[Document]) -> set[str]:
    return {ou for each in documents for entry in each.spec.get(ASSIGNMENTS, ()) for ou in entry.get("ous", ())}


def pin(cloud: Cloud, document: Document, stored: Document | None) -> Document:
    """A pin holds as long as its ID exists, so a rename in the directory changes nothing."""
    entries, pins, problems = document.spec.get(ASSIGNMENTS, ()), {}, []
    if ous := ous_of([document]):
        problems += [f"there is no OU {ou}." for ou in sorted(ous - set(directory(cloud, MINUTE).ous))]
    for principal in sorted(set(map(principal_of, entries))):
        type, _, name = principal.partition(":")
        if NOT_YET_KNOWN in principal:
            problems.append("a group's or user's ID is known only after it is created.")
        elif type in PRINCIPAL_TYPES:
            instance = instance_of(cloud, Place.of(document.resource))
            earlier = stored.pins.get(principal) if stored else None
            found = instance and (
                earlier if earlier and name_of(instance, earlier) else find_principal(instance, type, name)
            )
            if found:
                pins[principal] = found
            else:
                problems.append(f"the directory has no {type.lower()} named {name!r}.")
    if problems:
        raise UnknownName(ASSIGNMENTS, " ".join(problems))
    return replace(document, pins=pins)


def desired_assignments(cloud: Cloud, document: Document | None, *, moved: bool) -> tuple[str, ...]:
    entries = document.spec.get(ASSIGNMENTS, ()) if document else ()
    if not document or not entries:
        return ()
    organization = Directory(0)
    if ous_of([document]):
        # A new list takes long. Before it writes, the loop asks where the accounts in question are now.
        organization = directory(cloud, MINUTE) if moved else directory(cloud)
    return tuple(
        sorted(
            {
                f"{account}/{_pinned(document, entry)}"
                for entry in entries
                for account in _accounts(entry, organization)
            }
        )
    )


def _accounts(entry: Body, organization: Directory) -> set[str]:
    if missing := set(entry.get("ous", ())) - set(organization.ous):
        # Read as an empty OU, it would turn everyone's access into drift.
        raise AwsError(
            "OrganizationalUnitNotFound", f"The desired config names {min(missing)}, which does not exist."
        )
    inside = {
        each for each in organization.under(entry.get("ous", ())) if organization.account(each).state == ACTIVE
    }
    return (inside - {organization.management} | set(entry.get("accounts", ()))) - set(
        entry.get("except_accounts", ())
    )


def by_principal(members: Iterable[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for member in sorted(members):
        account, _, principal = member.partition("/")
        grouped.setdefault(principal, []).append(account)
    return grouped


def as_entries(members: Iterable[str], names: dict[str, str | None]) -> list[Body]:
    entries = []
    for principal, accounts in by_principal(members).items():
        type, _, id = principal.lower().partition("/")
        name = names.get(principal)
        who = {type: name} if name and name.lower() != id else {f"{type}_id": principal.partition("/")[2]}
        entries.append({**who, "accounts": accounts})
    return entries


def as_rules_see(members: Iterable[str], names: dict[str, str | None]) -> list[Body]:
    """An entry for each principal, with both its ID and its name where they are known."""
    entries: dict[str, Body] = {}
    for member in members:
        where, _, principal = member.partition("/")
        if principal not in entries:
            type, separator, rest = re.split("([/:])", principal, maxsplit=1)
            known = {f"{type.lower()}_id": rest} if separator == "/" else {}
            name = names.get(principal) if known else rest
            entries[principal] = known | ({type.lower(): name} if name else {})
        key = "except_accounts" if where.startswith("not ") else "accounts" if where.isdigit() else "ous"
        entries[principal].setdefault(key, []).append(where.removeprefix("not "))
    return [*entries.values()]


def amended(document: Document, edits: dict[str, bool]) -> list[Body]:
    """Keeps the names and OUs, and says only what differs from them."""
    added, removed = (
        by_principal(member for member, value in edits.items() if value is wanted) for wanted in (True, False)
    )
    entries = []
    for entry in document.spec[ASSIGNMENTS]:
        principal = _pinned(document, entry)
        more, fewer = set(added.pop(principal, ())), set(removed.get(principal, ()))
        accounts = sorted((set(entry.get("accounts", ())) | more) - fewer)
        excepted = sorted((set(entry.get("except_accounts", ())) | (fewer if "ous" in entry else set())) - more)
        where = {"accounts": accounts, "ous": entry.get("ous"), "except_accounts": excepted}
        if accounts or "ous" in entry:
            entries.append(
                {key: entry[key] for key in PRINCIPAL_KEYS if key in entry}
                | {key: each for key, each in where.items() if each}
            )
    return entries + as_entries(
        [f"{account}/{principal}" for principal, accounts in added.items() for account in accounts], {}
    )
