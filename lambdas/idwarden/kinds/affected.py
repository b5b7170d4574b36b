"""Whose access a change touched."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from idwarden.kinds.protocol import Kind
from idwarden.model import FieldChange, Finding


def affected_accounts(
    kind: Kind,
    account_of_resource: str,
    reach: Collection[str],
    changes: Iterable[FieldChange],
    findings: Iterable[Finding],
) -> tuple[str, ...]:
    """Whatever names no account touches all that the resource can `reach`."""
    if kind.access is None or kind.access.reach is None:
        return tuple(
            sorted({account_of_resource, *(id for each in findings for id in each.details.get("accounts", ()))})
        )
    named = [
        *(
            [*_accounts_in(each.before, each.after)] if each.field == kind.field_in_parts else []
            for each in changes
        ),
        *([*filter(str.isdigit, each.details.get("accounts", ()))] for each in findings),
    ]
    return tuple(sorted({account for accounts in named for account in accounts}.union(() if all(named) else reach)))


def _accounts_in(before: Any, after: Any) -> Iterator[str]:
    sides = [set(each if isinstance(each, list) else [each] if each else []) for each in (before, after)]
    return (member.partition("/")[0] for member in sides[0] ^ sides[1])
