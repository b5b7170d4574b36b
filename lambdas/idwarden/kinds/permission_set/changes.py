"""What a change to a permission set means whether or not it is managed."""

from collections.abc import Iterator

from idwarden.kinds.exchange import Comparison
from idwarden.kinds.permission_set.assignments import by_principal
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, Facts
from idwarden.kinds.permission_set.rules import gives_administrator
from idwarden.model import Finding, Severity
from idwarden.model.values import Difference
from idwarden.primitives.text import count, series

_NAMED = 5


def assignment_changes(comparison: Comparison[Facts], found: list[Difference]) -> Iterator[Finding]:
    facts = comparison.live.facts
    for given in (True, False):
        if not (members := [each.member for each in found if bool(each.live) is given]):
            continue
        principals = by_principal(members)
        administrator = gives_administrator(
            comparison.live.values, facts.administrative, {each[:12] for each in members}
        )
        verb = "was given this permission set in" if given else "lost this permission set in"
        sentences = [
            f"{who(principal, facts)} {verb} {where(accounts, facts)}."
            for principal, accounts in list(principals.items())[:_NAMED]
        ]
        if len(principals) > _NAMED:
            sentences.append(
                f"So did {count(len(principals) - _NAMED, 'more user or group', 'more users and groups')}."
            )
        if given and administrator:
            sentences.append("That is administrator access.")
        yield Finding(
            "assignment_added" if given else "assignment_missing",
            Severity.CRITICAL if given and administrator else Severity.HIGH,
            " ".join(sentences),
            ASSIGNMENTS,
            live=members[:100] if given else None,
            details={"accounts": sorted({member[:12] for member in members})},
            atoms=tuple(each.atom for each in found if bool(each.live) is given),
            subjects=tuple(names_of(principal, facts) for principal in principals),
        )


def who(principal: str, facts: Facts) -> str:
    type, _, id = principal.partition("/")
    name = facts.names.get(principal, id)
    return f"{type.capitalize()} {f'{id} (an orphan: deleted from the directory)' if name is None else name}"


def names_of(principal: str, facts: Facts) -> tuple[str, ...]:
    return tuple(filter(None, (principal.partition("/")[2], facts.names.get(principal))))


def where(accounts: list[str], facts: Facts) -> str:
    named = [f"{name} ({id})" if (name := facts.account_names.get(id)) else id for id in accounts]
    return named[0] if len(named) == 1 else f"{count(len(named), 'account')}: {series(named)}"
