"""Calls whose events never arrived, and that no read can show. Only CloudTrail's history has them."""

from collections.abc import Callable

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import administrators
from idwarden.coverage.forwarding import appears_in
from idwarden.engine.messages import history
from idwarden.engine.messages.history import History, Lookup
from idwarden.engine.read.request import never_seen
from idwarden.kinds.protocol import EventSource, Kind, Where
from idwarden.model import Change, Place
from idwarden.primitives.frozen import frozen
from idwarden.runtime import Runtime
from idwarden.store.state import State
from idwarden.store.sweeps import Bookmark, SweepScope, progress_of

_SECONDS = 45


@frozen
class Lost:
    calls: list[list[Change]]  # by resource
    rest: Bookmark | None


def on_resources(
    runtime: Runtime, kind: Kind, place: Place, since: float, rest: Bookmark | None, *, is_empty: bool
) -> Lost:
    """A read shows neither access that came and went, nor who changed a resource that was not watched before."""
    lookups = history.lookups_in(runtime.cloud, kind, place)
    if (
        is_empty
        and not kind.is_role
        and (creating := {name for each in kind.events.sources for name in each.creating})
    ):
        lookups = [
            each for each in lookups if each.value in creating
        ]  # the look at one that was made finds the rest
    found = history.scan(runtime.cloud, lookups, since, rest, _SECONDS)
    return _unseen(runtime, found, lambda change, state: change.time >= state.ledger.through)


def evading_reads(runtime: Runtime, account: str, region: str, since: float, rest: Bookmark | None) -> Lost:
    """Those made in one account and region that change no field, such as a new client secret."""
    lookups, covered = [], {}
    for kind in runtime.kinds.values():
        sources = [each for each in kind.events.sources if _may_log(runtime.cloud, each, account, region)]
        if covered_since := sources and _covered_since(runtime, kind, account, region):
            covered[kind.name] = covered_since
            names = dict.fromkeys(name for each in sources for name in each.evading_reads)
            lookups += [Lookup(kind, account, region, name) for name in names]
    found = history.scan(runtime.cloud, lookups, max(since, min(covered.values(), default=0)), rest, _SECONDS)
    return _unseen(runtime, found, lambda change, state: change.time >= covered[change.kind])


def _unseen(runtime: Runtime, found: History, counts: Callable[[Change, State], bool]) -> Lost:
    by_resource: dict[str, list[Change]] = {}
    for change in found.changes:
        # The event of a recent call may still be on its way, and the next sweep goes back far enough for it.
        if change.time < found.read_at - runtime.settings.timing.longest_wait:
            by_resource.setdefault(change.resource, []).append(change)
    calls = []
    for resource, changes in by_resource.items():
        state = runtime.resources.state(resource)
        calls.append(never_seen(state, (each for each in changes if counts(each, state))))
    return Lost([*filter(None, calls)], found.rest)


def _may_log(cloud: Cloud, source: EventSource, account: str, region: str) -> bool:
    if not (source.evading_reads and appears_in(cloud.settings, source.where, region)):
        return False
    center = Place(*cloud.settings.identity_center, "")
    return source.where is not Where.IDENTITY_CENTER or account in administrators(cloud, center)


def _covered_since(runtime: Runtime, kind: Kind, account: str, region: str) -> float:
    """0 where there is nothing to ask about. A lookup takes over a second, and most regions are empty."""
    if kind.scope.where is Where.IDENTITY_CENTER:
        account, region = runtime.settings.identity_center
    elif kind.scope.where is Where.GLOBAL:
        [region] = kind.scope.regions(runtime.settings, account)
    if next(runtime.index.statuses(f"{Place(account, region, kind.segment)}/"), None) is None:
        return 0
    return progress_of(runtime.table, SweepScope(account, region, kind.name)).value.covered_since
