"""Whom the stored config trusts, in the few terms that an organization policy has. It errs towards more."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from idwarden.config.documents import Body, Document
from idwarden.kinds import KINDS
from idwarden.model import Place
from idwarden.model.actors import principal_of
from idwarden.policy.trusted_roles import account_of, patterns_in
from idwarden.primitives.text import series

_NARROWING = ("names", "except_names", "ous", "except_accounts")


@dataclass(frozen=True)
class Source:
    """A `Defaults`, or a resource's own document."""

    label: str
    body: Body
    kinds: frozenset[str]
    accounts: tuple[str, ...]  # empty if it may be any
    narrowed_by: str | None  # what else limits it, which no policy can say
    is_defaults: bool

    def contains(self, other: "Source") -> bool:
        match = other.body.get("match", {})
        return self.is_defaults and all(match.get(key) == each for key, each in self.body.get("match", {}).items())

    def patterns(self, *keys: str, by_account: bool = True) -> set[str]:
        """Those in some of its lists, or in all."""
        listed = patterns_in({key: each for key, each in self.body.items() if key in keys or not keys})
        return {each for pattern in listed for each in _in_accounts(pattern, self.accounts if by_account else ())}


def sources_in(documents: Iterable[Document]) -> list[Source]:
    sources = []
    for each in (each for each in documents if patterns_in(each.body)):
        if each.kind == "Defaults":
            match = each.body.get("match", {})
            kinds, accounts = frozenset(match.get("kinds", KINDS)), tuple(match.get("accounts", ()))
            names_others = any(account_of(one, "*") not in ("*", *accounts) for one in patterns_in(each.body))
            keys = (*_NARROWING, *["accounts"] * names_others)
            limits = series([f"match.{key}" for key in keys if key in match]) or None
            sources.append(Source(f"Defaults {each.body['name']}", each.body, kinds, accounts, limits, True))
        elif each.kind in KINDS:
            own = frozenset([each.kind]), (Place.of(each.resource).account,)
            sources.append(Source(f"The document of {each.resource}", each.body, *own, "one resource", False))
    return sorted(sources, key=lambda each: each.label)


def trusted_for(sources: Iterable[Source], kind: str, *, by_account: bool) -> set[str]:
    keys = "trusted_deployers", "temporary_grantors", *["trusted_role_creators"] * KINDS[kind].is_role
    return {
        pattern for each in sources if kind in each.kinds for pattern in each.patterns(*keys, by_account=by_account)
    }


def responders(sources: Iterable[Source], *, by_account: bool) -> set[str]:
    return {pattern for each in sources for pattern in each.patterns("break_glass_roles", by_account=by_account)}


def wider_than_config(sources: list[Source], documents: Iterable[Document]) -> Iterator[str]:
    for each in sources:
        if each.narrowed_by:
            yield f"{each.label} is limited by {each.narrowed_by}. The policies exempt its roles beyond that."
        elif "break_glass_roles" in each.body and each.kinds != set(KINDS):
            yield f"{each.label} is limited by match.kinds. Its break-glass roles are exempt for every kind."
    for key in ("trusted_deployers", "break_glass_roles", "temporary_grantors"):
        if sum(key in each.body for each in documents) > 1:
            yield f"A narrower document's {key} replaces a wider one's. The policies exempt the roles of both."


def _in_accounts(pattern: str, accounts: tuple[str, ...]) -> list[str]:
    """A pattern's `*` is the account of the resource."""
    is_any = (principal_of(pattern) or ("",))[0] == "*"
    return [pattern.replace("::*:", f"::{each}:", 1) for each in accounts] if is_any and accounts else [pattern]
