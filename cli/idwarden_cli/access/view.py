"""The history of access for one moment or period, and why an answer from it may be incomplete."""

from collections.abc import Iterator
from functools import cache

from idwarden.aws.directory import CLOSED, Directory
from idwarden.engine.read.roles import suspicion
from idwarden.model import Actor, Standing
from idwarden.model.access import ROLES_LISTED, LinkType
from idwarden.model.timeline import Grant
from idwarden.paths.history import History
from idwarden.paths.spans import Span
from idwarden.primitives.clock import DAY, iso
from idwarden.primitives.text import count, series
from idwarden.runtime import Runtime
from idwarden.store.memo import StoredMemo
from idwarden.store.sweeps import SweepScope, progress_of
from idwarden_cli.terminal import working_through

_WHAT_IS_MISSING = {
    LinkType.ASSIGNMENT: "assignments",
    LinkType.MEMBERSHIP: "groups' members",
    LinkType.TRUST: "roles",
    LinkType.CREDENTIAL: "IAM users",
}
_IN_EACH_ACCOUNT = (LinkType.TRUST, LinkType.CREDENTIAL)
_INSTANT = 0.0005
_CLOCK_SKEW = 60


class AccessView:
    def __init__(
        self,
        runtime: Runtime,
        directory: Directory,
        since: float | None,
        until: float | None,
        *,
        uncut: bool = False,
    ) -> None:
        """Without `until`, it ends now. Without `since`, it is only that moment."""
        self._runtime, self._is_present = runtime, since is None and until is None
        end = runtime.clock.now() + _CLOCK_SKEW if until is None else until
        self.period = Span(end if since is None else since, end + _INSTANT)
        # Access that a period cuts off began or ends outside it, and rows say when.
        self.history = History(runtime.access, runtime.settings, directory, Span() if uncut else self.period)
        self.standing = cache(self._standing)
        self._is_suspect = suspicion(runtime)
        self.searched_until: float | None = None  # by the sweeps, for calls whose events were lost

    def accounts(self) -> list[str]:
        directory = self.history.directory
        known = {self._runtime.settings.account, *directory.accounts}
        return sorted(id for id in known if not self._is_present or directory.account(id).state != CLOSED)

    def _standing(self, grant: Grant) -> str:
        """As its author was seen at the time, unless that role has since turned out to be suspect."""
        made = grant.made
        if (
            made.by
            and made.standing not in (None, Standing.OUTSIDER)
            and self._is_suspect(Actor(made.by, time=made.time))
        ):
            return Standing.OUTSIDER
        return made.standing or Standing.UNKNOWN

    def gaps(self, accounts: list[str]) -> Iterator[str]:
        """Of these accounts, and of those whose identities may lead into them."""
        runtime, settings, covered = self._runtime, self._runtime.settings, self.history.covered
        if self.period.start < (kept := runtime.clock.now() - settings.retention_days * DAY):
            yield (
                f"History does not reach back that far: it is kept for {settings.retention_days} days, since "
                f"{iso(kept)}."
            )
        kinds = {kind.access.gives: kind for kind in runtime.kinds.values() if kind.access}
        involved = sorted({*accounts, *self.history.scopes_read} & covered)
        for type, what in _WHAT_IS_MISSING.items():
            if type not in kinds:
                yield f"No {what} are known, because the deployment's setting `kinds` lacks their kind."
                continue
            scopes = [
                SweepScope(id, region, kinds[type].name)
                for id in (involved if type in _IN_EACH_ACCOUNT else [settings.identity_center[0]])
                for region in kinds[type].scope.regions(settings, id)
            ]
            yield from self._gaps_in_sweeps(scopes, what)
        if outside := [id for id in accounts if id not in covered]:
            yield f"No roles or IAM users are known in {series(outside)}, which the deployment does not cover."

    def _gaps_in_sweeps(self, scopes: list[SweepScope], what: str) -> Iterator[str]:
        progress = [
            *working_through("Reading sweeps", scopes, lambda scope: progress_of(self._runtime.table, scope).value)
        ]

        swept = [
            each.parts_since - self._runtime.settings.timing.longest_wait for each in progress if each.parts_since
        ]
        self.searched_until = min(filter(None, (self.searched_until, *swept)), default=None)

        def where(number: int) -> str:
            return f" in {count(number, 'account')}" * (len(scopes) > 1)

        if never := sum(not each.inventoried for each in progress):
            yield (
                f"No sweep has listed all {what}{where(never)} yet, so older ones may be missing. Run: idwarden "
                "sweep --wait"
            )
        listed = [
            max(each.inventoried, self._listed_at(scope)) for scope, each in zip(scopes, progress, strict=True)
        ]
        if late := [time for time in listed if time > self.period.start]:
            yield (
                f"History does not reach back that far: all {what}{where(len(late))} were first listed at "
                f"{iso(max(late))}."
            )
        if failed := sum(bool(each.error) for each in progress):
            yield (
                f"The last sweep of {what}{where(failed)} failed, so they may be out of date. Run: idwarden doctor"
            )

    def _listed_at(self, scope: SweepScope) -> float:
        """Versions before 0.3.0 listed only some roles."""
        runtime = self._runtime
        if not runtime.kinds[scope.kind].is_role or self._is_present:
            return 0
        return float(
            StoredMemo(runtime.table, runtime.cloud, runtime.policies).get(f"{ROLES_LISTED}{scope.account}") or 0
        )
