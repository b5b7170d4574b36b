"""Who could get into each account when the period ended, and who gained or lost access in it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from idwarden.model import Standing
from idwarden.model.timeline import Grant
from idwarden.paths import wording
from idwarden.paths.graph import Graph, Hop, Route
from idwarden.paths.history import SET, History, Identity, span_of
from idwarden.paths.spans import Span, claim
from idwarden.primitives.clock import iso
from idwarden.primitives.text import series
from idwarden.runtime import Runtime
from idwarden_cli.access.view import AccessView
from idwarden_cli.report.listing import Words
from idwarden_cli.report.period import Period

_MOST_WAYS, _MOST_PATHS, _MOST_CHANGES, _MOST_HOPS = 150_000, 3000, 1000, 20
_AT_ONCE = 25  # accounts
_TRUSTED = (Standing.DEPLOYER, Standing.GRANTOR, Standing.UNKNOWN, "idwarden")


@dataclass(frozen=True)
class Drawn:
    """One hop of a path."""

    words: str
    made: str
    by_outsider: bool
    grant: Grant


@dataclass(frozen=True)
class Path:
    who: str
    hops: list[Drawn]


@dataclass(frozen=True)
class AccountAccess:
    account: str
    name: str | None
    people: int
    administrators: int
    others: int  # ways in for all but the directory's people
    paths: list[Path]
    more_paths: int
    ways: list[list[Any]] | None  # None if the page had no room for them

    @property
    def has_outsiders_hop(self) -> bool:
        return any(hop.by_outsider for path in self.paths for hop in path.hops)


@dataclass(frozen=True)
class AccessChange:
    time: float
    gained: bool
    who: str
    what: str
    administrator: bool
    by: str | None


@dataclass
class AccessSection:
    """A group's members are given once, however many accounts it is assigned in."""

    accounts: list[AccountAccess] = field(default_factory=list)
    groups: dict[str, list[list[int]] | None] = field(default_factory=dict)
    changes: list[AccessChange] = field(default_factory=list)
    more_changes: int = 0
    gaps: list[str] = field(default_factory=list)
    words: Words = field(default_factory=Words)

    @property
    def data(self) -> dict[str, Any]:
        return {
            "ways": {each.account: each.ways for each in self.accounts},
            "groups": self.groups,
            "words": self.words.all,
        }


def access_section(runtime: Runtime, period: Period) -> AccessSection:
    until = None if period.until >= period.now - 1 else period.until
    view = AccessView(runtime, period.directory, period.since, until)
    builder, accounts = _Builder(view), [period.account] if period.account else view.accounts()
    for start in range(0, len(accounts), _AT_ONCE):
        # A history keeps all that it has read, which for a whole organization is too much.
        history = History(runtime.access, runtime.settings, period.directory, view.period)
        graph = Graph(history, whole_groups=True)
        for account in accounts[start : start + _AT_ONCE]:
            builder.add(graph, account)
    section = builder.finished()
    section.gaps += AccessView(runtime, period.directory, None, until).gaps(accounts)
    return section


class _Builder:
    def __init__(self, view: AccessView) -> None:
        self._view, self._history, self._section = view, view.history, AccessSection()
        self._end = Span(view.period.end - 0.0001, view.period.end)
        self._ways_left, self._paths_left = _MOST_WAYS, _MOST_PATHS
        self._members: dict[str, list[Grant] | None] = {}
        self._groups: dict[
            str, tuple[str, list[Span]]
        ] = {}  # each one's name, and when it gave administrator access

    def add(self, graph: Graph, account: str) -> None:
        in_period = [*graph.routes_into(account)]
        self._section.changes += self._changes(in_period)
        routes = sorted((each for each in in_period if each.span & self._end), key=_order)
        if not routes:
            return
        paths = sorted((self._path(each) for each in routes if each.is_administrator), key=_outsiders_first)
        # A path with an outsider's hop is always drawn.
        drawn = [each for index, each in enumerate(paths) if index < self._paths_left or not _outsiders_first(each)]
        self._ways_left, self._paths_left = self._ways_left - len(routes), self._paths_left - len(drawn)
        self._section.accounts.append(
            AccountAccess(
                account,
                self._history.directory.account(account).name,
                len(self._people(routes)),
                len(self._people([each for each in routes if each.is_administrator])),
                sum(each.entrance.principal.type != "user" for each in routes),
                drawn,
                len(paths) - len(drawn),
                [*map(self._row, routes)] if self._ways_left >= 0 else None,
            )
        )

    def finished(self) -> AccessSection:
        section = self._section
        for id, (name, administrator) in self._groups.items():
            for member in self._history.members(id) or ():
                who = member.name_at(self._end.start) or member.key
                for change in self._ends_of(span_of(member), member, who, f"group {name}", False):
                    mattered = any(each.start <= change.time <= each.end for each in administrator)
                    section.changes.append(replace(change, administrator=mattered))
        section.changes.sort(key=lambda each: (not each.administrator, -each.time))
        section.more_changes = len(section.changes[_MOST_CHANGES:])
        del section.changes[_MOST_CHANGES:]
        return section

    def _members_of(self, route: Route) -> list[Grant] | None:
        if (id := _group_of(route)) is None:
            return None
        if id not in self._members:
            members = self._history.members(id)
            self._members[id] = members and [each for each in members if span_of(each) & self._end]
        return self._members[id]

    def _people(self, routes: list[Route]) -> set[str | None]:
        groups = {_group_of(each): each for each in routes}
        users = {each.entrance.principal.id for each in routes if each.entrance.principal.type == "user"} - {None}
        return users | {member.key for each in groups.values() for member in self._members_of(each) or ()}

    def _path(self, route: Route) -> Path:
        members, hops = self._members_of(route), [*map(self._drawn, route.hops[-_MOST_HOPS:])]
        if _group_of(route) is None:
            return Path(wording.who(route), hops)
        names = sorted(each.name_at(self._end.start) or each.key for each in members or ())
        who = "(members not known)" if members is None else series(names, 5) or "(no members)"
        # The group's hop is its members', and one that an outsider added must not hide among them.
        if members and route.hops[0].type == "group" and len(route.hops) <= _MOST_HOPS:
            member = max(members, key=lambda each: (self._is_outsiders(each), each.start))
            hops[0] = self._drawn(route.hops[0]._replace(grants=(member,)))
            hops[0] = replace(hops[0], made=f"{member.name_at(self._end.start) or member.key} added {hops[0].made}")
        return Path(who, hops)

    def _is_outsiders(self, grant: Grant) -> bool:
        return self._view.standing(grant) not in _TRUSTED

    def _drawn(self, hop: Hop) -> Drawn:
        grant = next(filter(self._is_outsiders, hop.grants), hop.completed_by)
        return Drawn(
            wording.hop_in_words(hop, self._history.directory), _made(grant), self._is_outsiders(grant), grant
        )

    def _row(self, route: Route) -> list[Any]:
        section, group = self._section, _group_of(route)
        if group and group not in section.groups:
            members = self._members_of(route)
            section.groups[group] = (
                None
                if members is None
                else [
                    [*map(section.words.number, (each.name_at(self._end.start) or each.key, _made(each)))]
                    for each in members
                ]
            )
        who = route.hops[0].name if group else wording.who(route)
        target, holder, granted = map(section.words.number, (_target(route), who, _made(route.completed_by)))
        admin = route.is_administrator or (False if self._history.was_read(route.target, route.span) else None)
        return [target, admin, holder, granted, group]

    def _changes(self, routes: list[Route]) -> Iterator[AccessChange]:
        """Access that only came to rest on other hops has not changed. Administrator access counts by itself."""
        same: dict[tuple[str | None, Identity, bool], list[Route]] = defaultdict(list)
        for route in routes:
            if group := _group_of(route):
                _, administering = self._groups.setdefault(group, (route.hops[0].name, []))
                claim(administering, route.span if route.is_administrator else Span(0, 0))
            for administrator in {False, route.is_administrator}:
                same[group or route.entrance.principal.id, route.target, administrator].append(route)
        for (*_, administrator), alike in same.items():
            spans: list[Span] = []
            for route in alike:
                claim(spans, route.span)
            for span in spans:
                first = next(each for each in alike if each.span.start == span.start)
                if administrator or not all(each.is_administrator for each in alike):
                    account = self._history.directory.account(first.target.account).name or first.target.account
                    what = f"{_target(first)} in {account}"
                    yield from self._ends_of(span, first.completed_by, wording.who(first), what, administrator)

    def _ends_of(self, span: Span, grant: Grant, who: str, what: str, admin: bool) -> Iterator[AccessChange]:
        if self._view.period.start < span.start and not grant.found:
            yield AccessChange(span.start, True, who, what, admin, grant.made.by)
        if span.end < self._view.period.end:
            yield AccessChange(span.end, False, who, what, admin, None)


def _group_of(route: Route) -> str | None:
    return route.hops[0].completed_by.key.partition("/")[2] if route.hops[0].type == "group" else None


def _target(route: Route) -> str:
    return route.target.name if route.target.type == SET else f"{route.target.type} {route.target.name}"


def _made(grant: Grant) -> str:
    when = iso(grant.made.time)[:16].replace("T", " ")
    return f"{when} by {grant.made.by}" if grant.made.by else f"by {when}; no event says by whom"


def _order(route: Route) -> tuple[bool, bool, str, str]:
    return (
        not route.is_administrator,
        route.entrance.principal.type != "user",
        route.target.name,
        wording.who(route),
    )


def _outsiders_first(path: Path) -> bool:
    return not any(hop.by_outsider for hop in path.hops)
