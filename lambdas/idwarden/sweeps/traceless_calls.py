"""Calls that no read can show, such as a new client secret. If the event is lost, only the history has them."""

from collections.abc import Iterator
from itertools import product

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import administrators
from idwarden.coverage.forwarding import appears_in
from idwarden.engine.messages import history
from idwarden.engine.read.request import unseen
from idwarden.kinds.protocol import EventSource, Kind, Where
from idwarden.model import Change, Place
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.sweeps import SweepScope, progress_of


def lost_calls(runtime: Runtime, account: str, region: str, since: float) -> Iterator[list[Change]]:
    """Those made in one account and region, by resource."""
    # The event of a recent call may still be on its way, and the next sweep goes back far enough for it.
    until, by_resource = runtime.clock.now() - runtime.settings.timing.longest_wait, dict[str, list[Change]]()
    for kind in runtime.kinds.values():
        sources = [each for each in kind.events.sources if _may_log(runtime.cloud, each, account, region)]
        if not (covered_since := sources and _covered_since(runtime, kind, account, region)):
            continue
        lookups = product(dict.fromkeys(name for each in sources for name in each.traceless), [region], [account])
        for change in history.changes_found(runtime.cloud, kind, lookups, max(since, covered_since)).changes:
            if change.time < until:
                by_resource.setdefault(change.resource, []).append(change)
    for resource, changes in by_resource.items():
        if lost := unseen(replace(runtime.resources.state(resource), unread=()), changes):
            yield [*lost]


def _may_log(cloud: Cloud, source: EventSource, account: str, region: str) -> bool:
    if not (source.traceless and appears_in(cloud.settings, source.where, region)):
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
