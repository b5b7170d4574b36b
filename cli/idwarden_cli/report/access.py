"""Who could get into each account when the period ended, as the page's script lists it."""

from dataclasses import dataclass, field
from typing import Any

from idwarden.primitives.clock import iso
from idwarden.runtime import Runtime
from idwarden_cli.access.timeline import Grant
from idwarden_cli.access.ways import AccessAt, Way
from idwarden_cli.report.listing import Words
from idwarden_cli.report.period import Period

_MOST_WAYS = 150_000


@dataclass(frozen=True)
class AccountAccess:
    account: str
    name: str | None
    people: int
    administrators: int
    workloads: int
    ways: list[list[Any]] | None  # None if the page had no room for them


@dataclass
class AccessView:
    """A group's members are given once, however many accounts it is assigned in."""

    accounts: list[AccountAccess] = field(default_factory=list)
    groups: dict[str, list[list[int]] | None] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    words: Words = field(default_factory=Words)

    @property
    def data(self) -> dict[str, Any]:
        return {
            "ways": {each.account: each.ways for each in self.accounts},
            "groups": self.groups,
            "words": self.words.all,
        }

    def holder(self, grant: Grant) -> list[int]:
        when = iso(grant.since)[:16].replace("T", " ")
        granted = f"{when} by {grant.by}" if grant.by else f"by {when}; no event says by whom"
        return [self.words.number(grant.name or grant.key.rpartition("/")[2]), self.words.number(granted)]

    def row(self, way: Way) -> list[Any]:
        if way.is_group and way.holder_id not in self.groups:
            self.groups[way.holder_id] = None if way.members is None else [*map(self.holder, way.members)]
        target = self.words.number(f"role {way.target}" if way.is_workload else way.target)
        admin = None if way.is_workload else bool(way.administrator)
        return [target, admin, *self.holder(way.grant), way.holder_id if way.is_group else None]


def access_view(runtime: Runtime, period: Period) -> AccessView:
    source = AccessAt(runtime, period.directory, None if period.until >= period.now - 1 else period.until)
    view, room = AccessView(), _MOST_WAYS
    for account in source.accounts():
        if ways := source.ways_into(account):
            room -= len(ways)
            view.accounts.append(
                AccountAccess(
                    account,
                    period.directory.account(account).name,
                    len(_people(ways)),
                    len(_people([way for way in ways if way.administrator])),
                    sum(way.is_workload for way in ways),
                    [*map(view.row, ways)] if room >= 0 else None,
                )
            )
    view.gaps += source.gaps(source.accounts())
    return view


def _people(ways: list[Way]) -> set[str]:
    groups = {way.holder_id: way.members or () for way in ways if way.is_group}
    users = {way.holder_id for way in ways if not (way.is_group or way.is_workload)}
    return users | {member.key for members in groups.values() for member in members}
