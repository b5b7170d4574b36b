"""Who joined or left a group, and what they gained or lost."""

from idwarden.kinds.directory_group.reading import MEMBERS, Facts
from idwarden.kinds.exchange import Comparison, Effect
from idwarden.model import Finding, Severity, path_of
from idwarden.model.values import Difference, member_atom, missing_and_extra
from idwarden.primitives.text import count, series

_NAMED = 5


def effect(difference: Difference) -> Effect:
    return Effect.GRANT if difference.member and difference.live else Effect.OTHER


def compare(comparison: Comparison[Facts]) -> list[Finding]:
    left, joined = missing_and_extra([each for each in comparison.differences if each.field == MEMBERS])
    return [_finding(comparison, users, joined=added) for users, added in ((joined, True), (left, False)) if users]


def _finding(comparison: Comparison[Facts], users: list[str], *, joined: bool) -> Finding:
    facts, group = comparison.live.facts, comparison.live.name or path_of(comparison.resource)
    names = [facts.names.get(id, id) for id in users]
    administrator = joined and any(each.administrator for each in facts.access)
    subject = f"User {names[0]} was" if len(names) == 1 else f"{count(len(names), 'user')} ({series(names)}) were"
    message = f"{subject} {'added to' if joined else 'removed from'} the group {group}. {_gives(facts)}"
    return Finding(
        "member_added" if joined else "member_missing",
        Severity.CRITICAL if administrator else Severity.HIGH if joined else Severity.MEDIUM,
        message + " That is administrator access." * administrator,
        MEMBERS,
        None if joined else names[:100],
        names[:100] if joined else None,
        details={"accounts": sorted({account for each in facts.access for account in each.accounts})},
        atoms=tuple(member_atom(MEMBERS, id) for id in users),
        subjects=tuple(zip(users, names, strict=True)),
    )


def _gives(facts: Facts) -> str:
    def where(accounts: tuple[str, ...]) -> str:
        named = [f"{name} ({id})" if (name := facts.account_names.get(id)) else id for id in accounts]
        return series(named) if len(named) <= 3 else f"{len(named)} accounts"

    gravest = sorted(facts.access, key=lambda each: not each.administrator)
    parts = [f"{each.name} in {where(each.accounts)}" for each in gravest[:_NAMED]]
    more = f", and {len(gravest) - _NAMED} more" * (len(gravest) > _NAMED)
    return (
        f"Its members have the permission set {'; '.join(parts)}{more}."
        if parts
        else "No assignment of it is known."
    )
