"""The ways into each account: links joined up, from a person or a workload to a permission set or a role."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from idwarden.aws.directory import CLOSED, Directory
from idwarden.model import path_of
from idwarden.model.access import ALL_SETS, EVERY_ACCOUNT, LinkType
from idwarden.primitives.clock import DAY, iso
from idwarden.primitives.text import count, series
from idwarden.runtime import Runtime
from idwarden.store.sweeps import SweepScope, progress_of
from idwarden_cli.access.timeline import Grant, grants_at
from idwarden_cli.terminal import working_through

_WHAT_IS_MISSING = {
    LinkType.ASSIGNMENT: "assignments",
    LinkType.MEMBERSHIP: "groups' members",
    LinkType.TRUST: "workloads",
}


@dataclass(frozen=True, slots=True)
class Way:
    """An assignment, or one way into a role."""

    account: str
    grant: Grant
    administrator: Grant | None = None  # what first made the set give administrator access there
    members: list[Grant] | None = None  # of an assigned group, if it had been read

    @property
    def target(self) -> str:
        return path_of(self.grant.resource)

    @property
    def is_workload(self) -> bool:
        return self.grant.type is LinkType.TRUST

    @property
    def is_group(self) -> bool:
        return self.grant.key.startswith("GROUP/")

    @property
    def holder_id(self) -> str:
        return self.grant.key.rpartition("/")[2]


class AccessAt:
    """Reads only the state table, and only by key. Without a moment, it is now."""

    def __init__(self, runtime: Runtime, directory: Directory, moment: float | None) -> None:
        self._runtime = runtime
        self._directory = directory
        self._moment = math.inf if moment is None else moment
        self._groups: dict[str, list[Grant] | None] = {}

    def accounts(self) -> list[str]:
        known = {self._runtime.settings.account, *self._directory.accounts}
        return sorted(id for id in known if self._moment < math.inf or self._directory.account(id).state != CLOSED)

    def ways_into(self, account: str, *, administrators_only: bool = False) -> list[Way]:
        ways = [
            Way(account, grant, self._administrator(grant, account))
            for grant in grants_at(self._runtime.access.entries(account), self._moment)
        ]
        ways = [way for way in ways if way.administrator or not administrators_only]
        unread = sorted({way.holder_id for way in ways if way.is_group} - self._groups.keys())
        self._groups |= zip(unread, working_through("Reading groups", unread, self._members), strict=True)
        ways = [
            Way(account, way.grant, way.administrator, self._groups[way.holder_id]) if way.is_group else way
            for way in ways
        ]
        return sorted(
            ways, key=lambda way: (not way.administrator, way.is_workload, way.target, way.grant.name or "")
        )

    def gaps(self, accounts: list[str]) -> Iterator[str]:
        """Why the answer may be incomplete."""
        runtime, settings = self._runtime, self._runtime.settings
        if self._moment < (kept := runtime.clock.now() - settings.retention_days * DAY):
            yield (
                f"The trail does not reach back that far: it is kept for {settings.retention_days} days, since "
                f"{iso(kept)}."
            )
        kinds = {kind.access.gives: kind for kind in runtime.kinds.values() if kind.access}
        covered = self._directory.covered(settings)
        for type, what in _WHAT_IS_MISSING.items():
            if type not in kinds:
                yield f"No {what} are known, because the deployment's setting `kinds` lacks their kind."
                continue
            places = [*{*accounts} & {*covered}] if type is LinkType.TRUST else [settings.identity_center[0]]
            scopes = [
                SweepScope(id, region, kinds[type].name)
                for id in sorted(places)
                for region in kinds[type].scope.regions(settings, id)
            ]
            yield from self._gaps_in_sweeps(scopes, what)
        if LinkType.TRUST in kinds and (outside := [id for id in accounts if id not in covered]):
            yield f"No workloads are known in {series(outside)}, which the deployment does not cover."

    def _gaps_in_sweeps(self, scopes: list[SweepScope], what: str) -> Iterator[str]:
        progress = [
            *working_through("Reading sweeps", scopes, lambda scope: progress_of(self._runtime.table, scope).value)
        ]

        def where(number: int) -> str:
            return f" in {count(number, 'account')}" * (len(scopes) > 1)

        if never := sum(not each.inventoried for each in progress):
            yield (
                f"No sweep has listed all {what}{where(never)} yet, so older ones may be missing. Run: idwarden "
                "sweep --wait"
            )
        if late := [each.inventoried for each in progress if each.inventoried > self._moment]:
            yield (
                f"The trail does not reach back that far: all {what}{where(len(late))} were first listed at "
                f"{iso(max(late))}."
            )
        if failed := sum(bool(each.error) for each in progress):
            yield (
                f"The last sweep of {what}{where(failed)} failed, so they may be out of date. Run: idwarden doctor"
            )

    def _members(self, group: str) -> list[Grant] | None:
        entries = [*self._runtime.access.entries(group)]
        members = grants_at(entries, self._moment)
        was_read = members or any(change.time <= self._moment for entry in entries for change in entry.changes)
        return (
            sorted((each for each in members if each.key), key=lambda each: each.name or each.key)
            if was_read
            else None
        )

    def _administrator(self, grant: Grant, account: str) -> Grant | None:
        reasons = (
            each for where in (EVERY_ACCOUNT, account) for each in self._reasons.get((grant.resource, where), ())
        )
        return min(reasons, key=lambda each: (not each.by, each.since), default=None)

    @cached_property
    def _reasons(self) -> dict[tuple[str, str], list[Grant]]:
        reasons = defaultdict(list)
        for grant in grants_at(self._runtime.access.entries(ALL_SETS), self._moment):
            reasons[grant.resource, grant.key.partition("/")[0]].append(grant)
        return reasons
