"""What a change of documents leaves less guarded, in sentences. A change that only tightens has none. Pure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import permutations
from typing import Any

from idwarden.config.documents import Body, Document
from idwarden.kinds import KINDS
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, Mode, Severity, Standing, actors
from idwarden.model.values import digest
from idwarden.policy.resolution import Policy, Subject, matches, matches_account, resolve
from idwarden.policy.trusted_roles import account_of, patterns_in
from idwarden.primitives.durations import format_duration, parse_duration
from idwarden.primitives.text import clip, series, show

Accounts = Mapping[str, tuple[str, ...]]  # each with its OUs

_NEW_ACCOUNT, _ANY_NAME = "0" * 12, "\0"
_STRICTNESS = {
    "mode": tuple(Mode),
    "outsider_changes": ("record", "alert"),
    "new_resources": ("ignore", "record", "baseline"),
}
_TRUSTED_AS = {
    Standing.DEPLOYER: "a deployer",
    Standing.BREAK_GLASS: "a break-glass role",
    Standing.GRANTOR: "a grantor",
}
_WORDING = ("kind", "name", "match", "message", "fix", "reason")


def of_policies(before: Sequence[Document], after: Sequence[Document], accounts: Accounts) -> list[str]:
    def bodies(kind: str) -> tuple[list[Body], list[Body]]:
        old, new = ([each.body for each in side if each.kind == kind] for side in (before, after))
        return old, new

    found = [
        *_of_defaults(before, after, accounts),
        *_of_rules(*bodies("Rule"), accounts),
        *_of_waivers(*bodies("Waiver"), accounts),
        *_of_teams(*bodies("Team"), accounts),
    ]
    return list(dict.fromkeys(found))


def of_resource(kind: Kind, before: tuple[Policy, Body], after: tuple[Policy, Body]) -> list[str]:
    """Each side is the policy that the resource has, and its own document's spec."""
    (old, old_spec), (new, new_spec) = before, after
    found = [
        *_loosened(old, new),
        *(f"the rule {each['name']} no longer applies" for each in old.rules if each not in new.rules),
        *(f"the waiver {each['name']} now applies" for each in new.waivers if each not in old.waivers),
        *kind.documents.loosened(old_spec, new_spec),
    ]
    for field in kind.documents.trusting:
        added = unmatched(new_spec.get(field, ()), old_spec.get(field, ()), old.account)
        found += [f"{pattern} is now among {field}" for pattern in added]
    return found


def _of_defaults(before: Sequence[Document], after: Sequence[Document], accounts: Accounts) -> Iterator[str]:
    """Layers override each other, so only what they come to can be compared. Removing one may trust more."""
    old, new = ({digest(each.body): each for each in side if each.kind == "Defaults"} for side in (before, after))
    keys = {id(each.body): key for key, each in (old | new).items()}
    changed = [each.body for key, each in (old | new).items() if (key in old) != (key in new)]
    causes: dict[str, dict[str, None]] = {}
    for subject, matching in _subjects(changed, [each.body for key, each in new.items() if key in old], accounts):
        found = [keys[id(body)] for body in matching]
        was, now = (resolve([side[key] for key in found if key in side], subject, None) for side in (old, new))
        edited = [body for body, key in zip(matching, found, strict=True) if (key in old) != (key in new)]
        for what in _loosened(was, now):
            causes.setdefault(what, {}).update(
                {f"{scope_of(each)} (Defaults {each['name']})": None for each in edited}
            )
    return (f"Within {series(list(scopes), 3)}, {what}." for what, scopes in causes.items())


def _loosened(old: Policy, new: Policy) -> Iterator[str]:
    for pattern in dict.fromkeys((*_patterns(new), *_patterns(old))):
        caller = _caller(pattern, new.account)
        was, now = old.standing(caller), new.standing(caller)
        if now in _TRUSTED_AS and was not in (now, Standing.DEPLOYER):
            is_creator = now is Standing.DEPLOYER and pattern in new.role_creators
            yield f"{pattern} is now trusted as {'a role creator' if is_creator else _TRUSTED_AS[now]}"
        elif was is now is Standing.GRANTOR and new.longest_grant(caller) > old.longest_grant(caller):
            yield f"the grants of {pattern} may now last {format_duration(new.longest_grant(caller))}"
    for key, order in _STRICTNESS.items():
        if order.index(getattr(new, key)) < order.index(getattr(old, key)):
            yield f"{key} goes from {getattr(old, key)} to {getattr(new, key)}"
    if old.contain_after and not (new.contain_after and new.contain_after <= old.contain_after):
        later = format_duration(new.contain_after) if new.contain_after else "unset"
        yield f"contain_after goes from {format_duration(old.contain_after)} to {later}"


def _of_rules(before: list[Body], after: list[Body], accounts: Accounts) -> Iterator[str]:
    for old in (each for each in before if each not in after):
        if _is_covered(old, [each for each in after if not _looser_fields(old, each)], accounts):
            continue
        new = next((each for each in after if each["name"] == old["name"]), None)
        if new is None:
            yield f"The rule {old['name']} is removed, for {scope_of(old)}."
        elif fields := _looser_fields(old, new):
            changes = (f"{key} goes from {_shown(old.get(key))} to {_shown(new.get(key))}" for key in fields)
            yield f"In the rule {old['name']}, {'; '.join(changes)}."
        else:
            yield f"The rule {old['name']} is narrowed from {scope_of(old)} to {scope_of(new)}."


def _looser_fields(old: Body, new: Body) -> list[str]:
    checks = (rule for kind in KINDS.values() for rule in kind.rules if rule.code == old.get("check"))
    defaults = {name: value for rule in checks for name, value in rule.defaults.items()}
    old, new = defaults | old, defaults | new
    # A custom rule's name is its code, which a waiver may name.
    keys = (old.keys() | new.keys()) - {*_WORDING} | ({"name"} if "violated_when" in old else set())
    return [key for key in sorted(keys) if not _is_as_strict(key, old.get(key), new.get(key))]


def _is_as_strict(key: str, old: Any, new: Any) -> bool:
    """A built-in rule's parameter is a least number, a longest duration, or what is allowed."""
    if old == new:
        return True
    if new is None or key in ("check", "violated_when", "name"):
        return False
    if key == "severity":
        return Severity(new).rank >= Severity(old or Severity.HIGH).rank  # no rule is graver by itself
    if isinstance(new, str):
        return old is None or parse_duration(new) < parse_duration(old)
    if isinstance(new, int):
        return bool(new >= (old or 0))
    if isinstance(new, dict):
        return all(_is_as_strict(key, allowed, new.get(name)) for name, allowed in (old or {}).items())
    return all(any(each == allowed or fnmatchcase(each, allowed) for allowed in old or ()) for each in new)


def _of_waivers(before: list[Body], after: list[Body], accounts: Accounts) -> Iterator[str]:
    def waives_all(old: Body, new: Body) -> bool:
        return (
            set(new["codes"]) <= set(old["codes"])
            and new.get("expires", "9999") <= old.get("expires", "9999")
            and ("subjects" not in old or ("subjects" in new and set(new["subjects"]) <= set(old["subjects"])))
        )

    for new in (each for each in after if each not in before):
        if not _is_covered(new, [each for each in before if waives_all(each, new)], accounts):
            about = f" about {series(new['subjects'])}" if "subjects" in new else ""
            until = f"through {new['expires']}" if "expires" in new else "for ever"
            yield f"The waiver {new['name']} waives {series(new['codes'], 20)}{about} in {scope_of(new)}, {until}."


def _of_teams(before: list[Body], after: list[Body], accounts: Accounts) -> Iterator[str]:
    if before and not after:
        yield "The last team is removed, so whoever has the operator policy may do everything."
    for new in (each for each in after if each not in before):
        for role in new["roles"]:
            earlier = [each for each in before if not unmatched([role], each["roles"], _NEW_ACCOUNT)]
            if not _is_covered(new, earlier, accounts):
                yield f"{role} may now manage {scope_of(new)}, as the team {new['name']}."


def _is_covered(body: Body, others: list[Body], accounts: Accounts) -> bool:
    return all(len(matching) > 1 for _, matching in _subjects([body], others, accounts))


def _subjects(bodies: list[Body], others: list[Body], accounts: Accounts) -> Iterator[tuple[Subject, list[Body]]]:
    """Within `bodies`, one resource of each sort that these documents tell apart, with those that match it."""
    everyone = [(body, body.get("match", {})) for body in (*bodies, *others)]
    # To a role pattern, `*` is the resource's own account, so an account that one names is a sort of its own.
    named = {account_of(pattern, "") for body, _ in everyone for pattern in patterns_in(body)}
    seen = set()

    def is_new(*sort: object, positions: tuple[int, ...]) -> bool:
        known = (*sort, positions) in seen
        seen.add((*sort, positions))
        return not known and bool(positions) and positions[0] < len(bodies)

    for account, ous in _places([match for _, match in everyone], accounts):
        here = tuple(index for index, (_, match) in enumerate(everyone) if matches_account(match, account, ous))
        for kind in KINDS.values():
            there = tuple(index for index in here if kind.name in everyone[index][1].get("kinds", KINDS))
            sort = ous, account in named and account, kind.is_role
            for name in _names([everyone[index][1] for index in there]) if is_new(*sort, positions=there) else ():
                subject = Subject(kind.name, account, name, ous)
                found = tuple(index for index in there if matches(everyone[index][1], subject))
                if is_new(*sort, "named", positions=found):
                    yield subject, [everyone[index][0] for index in found]


def _places(every_match: list[Body], accounts: Accounts) -> list[tuple[str, tuple[str, ...]]]:
    """Today's accounts, those that are only named, and a new one in each OU."""
    named = {id: () for match in every_match for id in match.get("accounts", ())}
    paths = {ous[: depth + 1] for ous in accounts.values() for depth in range(len(ous))}
    known = {path[-1] for path in paths}
    paths |= {(ou,) for match in every_match for ou in match.get("ous", ()) if ou not in known}
    return [*{**named, **accounts}.items(), *((_NEW_ACCOUNT, path) for path in sorted(paths or {()}))]


def _names(some_matches: list[Body]) -> list[str]:
    patterns = (each for match in some_matches for key in ("names", "except_names") for each in match.get(key, ()))
    return _names_for(tuple(dict.fromkeys(patterns)))


@lru_cache(maxsize=256)
def _names_for(patterns: tuple[str, ...]) -> list[str]:
    """One that fits no pattern, one for each, and one for each two that can both fit, as web-* and *-prod can."""
    # A wildcard fits itself, and a set of characters its first.
    fitting = {each: re.sub(r"\[(.)[^\]]*\]", r"\1", each.replace("[!", f"[{_ANY_NAME}")) for each in patterns}
    both = (
        name
        for first, second in permutations(patterns, 2)
        if fnmatchcase(name := fitting[first] + fitting[second], first) and fnmatchcase(name, second)
    )
    return [_ANY_NAME, *fitting.values(), *both]


def _patterns(policy: Policy) -> list[str]:
    grantors = (each["role"] for each in policy.temporary_grantors)
    return [*policy.trusted_deployers, *policy.break_glass_roles, *grantors]


def _caller(pattern: str, account: str) -> Actor:
    """Named like the pattern, so that only as wide a pattern matches it."""
    return Actor(pattern.replace("::*:", f"::{account}:"))


def unmatched(patterns: Sequence[str], earlier: Sequence[str], account: str) -> list[str]:
    return [each for each in patterns if not actors.matches(earlier, _caller(each, account), account)]


def scope_of(body: Body) -> str:
    parts = [f"{key} {series(values, 5)}" for key, values in body.get("match", {}).items() if values]
    return "; ".join(parts) or "every resource"


def _shown(value: Any) -> str:
    return "unset" if value is None else clip(show(value), 200)
