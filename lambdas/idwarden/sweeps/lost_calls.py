"""Calls whose events never arrived, and that no read can show. Only CloudTrail's history has them."""

from collections import Counter
from collections.abc import Callable

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import administrators
from idwarden.coverage.forwarding import appears_in
from idwarden.engine.messages import history
from idwarden.engine.messages.history import History, Lookup
from idwarden.engine.read.request import never_seen
from idwarden.kinds.protocol import EventSource, Kind, Where
from idwarden.model import Change, Place
from idwarden.primitives.frozen import frozen, replace
from idwarden.runtime import Runtime
from idwarden.store.state import State
from idwarden.store.sweeps import Bookmark, Progress, SweepScope, progress_of

_SECONDS = 45
_TAKING_AWAY = ("Deactivate", "Delete", "Detach", "Remove")


@frozen
class Lost:
    calls: list[list[Change]]  # by resource
    rest: Bookmark | None


def on_resources(runtime: Runtime, kind: Kind, place: Place, progress: Progress, *, is_empty: bool) -> Lost:
    """A read shows neither access that came and went, nor who changed a resource that was not watched before."""
    lookups = history.lookups_in(runtime.cloud, kind, place)
    creating = {name for each in kind.events.sources for name in each.creating}
    if is_empty and creating and not kind.is_role:
        lookups = [each for each in lookups if each.value in creating]  # the look at what was made finds the rest
    elif kind.events.history_name:
        # One of two calls that undo each other leads to the resource, and the search for its name finds the other.
        lookups = [each for each in lookups if not each.value.startswith(_TAKING_AWAY)]
    found = _scan(runtime, lookups, progress)
    # The next read shows the effect of a single edit, and its look then searches for the author.
    edits = Counter(each.resource for each in found.changes if not each.perhaps)
    wanted = [each for each in found.changes if each.perhaps or kind.scope.selective or edits[each.resource] > 1]

    def counts(change: Change, state: State) -> bool:
        """A creation may be older than the ledger of a role that a later call made known, and still gave access."""
        opened = change.creates and kind.opens_role(change)
        return opened or change.time >= state.ledger.through

    return _unseen(runtime, replace(found, changes=wanted), counts)


def evading_reads(runtime: Runtime, account: str, region: str, progress: Progress) -> Lost:
    """Those made in one account and region that change no field, such as a new client secret."""
    lookups, covered = [], {}
    for kind in runtime.kinds.values():
        sources = [each for each in kind.events.sources if _may_log(runtime.cloud, each, account, region)]
        if covered_since := sources and _covered_since(runtime, kind, account, region):
            covered[kind.name] = covered_since
            names = dict.fromkeys(name for each in sources for name in each.evading_reads)
            lookups += [Lookup(kind, account, region, name) for name in names]
    found = _scan(runtime, lookups, progress, min(covered.values(), default=0))
    return _unseen(runtime, found, lambda change, state: change.time >= covered[change.kind])


def _scan(runtime: Runtime, lookups: list[Lookup], progress: Progress, earliest: float = 0) -> History:
    """Since the last sweep that made the same lookups."""
    settle, due = runtime.settings.timing.settle, []
    for lookup in lookups:
        source = next(each for each in lookup.kind.events.sources if lookup.value in each.names)
        if source.every_sweep is None or lookup.value in source.every_sweep:
            due.append(lookup)
        elif progress.is_daily:
            due.append(replace(lookup, since=max((progress.parts_since or progress.since) - settle, earliest)))
    return history.scan(runtime.cloud, due, max(progress.since - settle, earliest), progress.bookmark, _SECONDS)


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
