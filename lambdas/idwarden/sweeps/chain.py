"""One kind in one account and region is swept by one chain of messages, so its pace is the pace of a single worker.

Progress is stored after each shift. A worker that times out loses at most that shift.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.coverage import gaps, health
from idwarden.coverage.checks import awaits_upgrade, could_not_sweep, holes, outdated_stack, unsearched_region
from idwarden.coverage.forwarding import COVERAGE
from idwarden.coverage.regions import enabled_regions, misplaced_center, search_regions
from idwarden.coverage.scopes import HISTORY
from idwarden.deployment import names
from idwarden.engine.inputs import CALLS
from idwarden.engine.lease import reconcile
from idwarden.engine.messages.intake import message
from idwarden.engine.read.rest import rests_on
from idwarden.kinds import sweep_rates
from idwarden.kinds.exchange import Page
from idwarden.model import Cause, Change, Finding, Place, Trigger
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.fleet import read_fleet
from idwarden.store.sweeps import Progress, SweepScope, progress_of
from idwarden.store.table import Conflict
from idwarden.sweeps import lost_calls
from idwarden.sweeps.fanout import SHIFT_SECONDS, pass_on

_PARTS_A_LOOK = 10
_MOST_HOPS = 20_000


class _NotItsTurn(Exception):
    pass


def continue_sweep(runtime: Runtime, scope: SweepScope, baton: str) -> None:
    stored = progress_of(runtime.table, scope)
    steps = {COVERAGE: _check, HISTORY: _search_history, **dict.fromkeys(runtime.kinds, _shift)}
    if stored.value.baton != baton or scope.kind not in steps:
        return
    progress, findings = steps[scope.kind](runtime, scope, stored.value)
    now, waiting = runtime.clock.now(), progress.listing and progress == stored.value
    progress = replace(progress, touched=now, hops=progress.hops + 1)
    over = not (progress.listing or progress.pending)
    if over and progress.finished < progress.started:
        health.report(runtime, scope.account, scope.key, findings)
        error = next((each.code for each in findings if each.matters), None)
        progress = replace(progress, finished=now, error=error, since=progress.since if error else progress.started)
        progress = replace(progress, covered_since=progress.covered_since or (0 if error else progress.started))
        if progress.is_daily and not error:
            progress = replace(progress, parts_since=progress.started)
        kind = runtime.kinds.get(scope.kind)
        if kind and kind.access and not error and (not kind.parts or progress.is_daily):
            progress = replace(progress, inventoried=progress.inventoried or now)
    with suppress(Conflict):  # a newer chain has taken over
        stored.set(replace(progress, baton=None) if over else progress)
        if not over and progress.hops < _MOST_HOPS:
            pass_on(runtime, scope, baton, runtime.settings.timing.retry if waiting else 0)


def _check(runtime: Runtime, scope: SweepScope, progress: Progress) -> tuple[Progress, list[Finding]]:
    found = holes(runtime.cloud, runtime.kinds, scope.account, scope.region, retried=True)
    findings = [finding for findings in found.values() for finding in findings]
    outdated = any(each.code == gaps.UPGRADES for each in findings)
    gaps.note(runtime, gaps.UPGRADES, scope.account, [scope.region], [scope.region] * outdated)
    if scope.region == runtime.settings.region and not outdated:
        findings += _search_other_regions(runtime, scope.account)
    return replace(progress, listing=False), findings


def _search_other_regions(runtime: Runtime, account: str) -> list[Finding]:
    """What it finds is the organization's incident. What it could not search is the account's."""
    try:
        enabled = enabled_regions(runtime.cloud, account)
    except AwsError as error:
        if error.transient:
            raise
        return [could_not_sweep(runtime.settings.region, "the list of regions", error)]
    search = search_regions(runtime.cloud, runtime.kinds.values(), account, enabled)
    if transient := next((error for error in search.failures.values() if error.transient), None):
        raise transient
    known = gaps.gap_of(runtime, gaps.REGIONS).value.places.get(account, ())
    gaps.note(runtime, gaps.REGIONS, account, set(known).difference(search.failures), search.found)
    unsearched = [unsearched_region(region, error) for region, error in search.failures.items()]
    return unsearched + misplaced_center(runtime.cloud, runtime.kinds.values(), account, enabled)


def _search_history(runtime: Runtime, scope: SweepScope, progress: Progress) -> tuple[Progress, list[Finding]]:
    try:
        with _turn_to_search(runtime, scope.account):
            lost = lost_calls.evading_reads(runtime, scope.account, scope.region, progress)
    except _NotItsTurn:
        return progress, []
    except AwsError as error:
        if error.transient:
            raise
        return replace(progress, listing=False), [could_not_sweep(scope.region, "CloudTrail's history", error)]
    _look_at_lost(runtime, runtime.cloud, lost)
    return replace(progress, listing=bool(lost.rest), bookmark=lost.rest), []


def _look_at_lost(runtime: Runtime, cloud: Cloud, lost: lost_calls.Lost) -> None:
    """What there is no time for goes to the event queue."""
    until = runtime.clock.now() + SHIFT_SECONDS
    for changes in lost.calls:
        if runtime.clock.now() < until:
            _reconcile(runtime, cloud, changes)
        else:
            queues.send(runtime.cloud, names.EVENT_QUEUE, map(message, changes))


def _shift(runtime: Runtime, scope: SweepScope, progress: Progress) -> tuple[Progress, list[Finding]]:
    cloud = runtime.cloud.paced(sweep_rates(runtime.kinds[scope.kind], runtime.settings))
    if progress.listing and not (progress.covered_since or progress.hops) and _awaits_upgrade(runtime, scope):
        return _outdated(runtime, scope, progress)
    until = runtime.clock.now() + SHIFT_SECONDS
    while runtime.clock.now() < until and (progress.pending or progress.listing):
        if progress.pending:
            progress = _look(runtime, cloud, progress)
            continue
        try:
            progress = _list(runtime, cloud, scope, progress)
        except _NotItsTurn:
            break
        except AwsError as error:
            if error.transient:
                raise
            if error.denied and _awaits_upgrade(runtime, scope):
                return _outdated(runtime, scope, progress)
            return replace(progress, listing=False, cursor=None, unlisted=()), [
                could_not_sweep(scope.region, scope.kind, error)
            ]
    return progress, []


def _outdated(runtime: Runtime, scope: SweepScope, progress: Progress) -> tuple[Progress, list[Finding]]:
    gaps.note(runtime, gaps.UPGRADES, scope.account, (), [runtime.settings.region])
    return replace(progress, listing=False, pending=(), unlisted=()), [outdated_stack(scope.region)]


def _awaits_upgrade(runtime: Runtime, scope: SweepScope) -> bool:
    kind = runtime.kinds[scope.kind]
    try:
        return awaits_upgrade(runtime.cloud, runtime.kinds, kind, Place(scope.account, scope.region, kind.segment))
    except AwsError as error:
        if error.transient:
            raise
        return False  # the check of the rules reports that


def _list(runtime: Runtime, cloud: Cloud, scope: SweepScope, progress: Progress) -> Progress:
    kind = runtime.kinds[scope.kind]
    place = Place(scope.account, scope.region, kind.segment)
    since = progress.since or cloud.memo.installed()
    page = kind.list_page(cloud, place, progress.cursor, since)
    listed = {change.resource for change in page.changes if not change.parts}
    unlisted = tuple(resource for resource in progress.unlisted if resource not in listed)
    due = _without_resting(runtime, place, page)
    if page.cursor is not None:
        return replace(progress, cursor=page.cursor, pending=due, unlisted=unlisted)
    if kind.parts or (kind.scope.selective and progress.since):
        # A history that cannot be read is reported by the sweep of the history, and by the looks that need it.
        with _turn_to_search(runtime, place.account), suppress(AwsError):
            lost = lost_calls.on_resources(
                runtime, kind, place, replace(progress, since=since), is_empty=not (listed or unlisted)
            )
            _look_at_lost(runtime, cloud, lost)
            if lost.rest:  # this last page is listed again
                return replace(progress, bookmark=lost.rest)
    gone = (Change(kind.name, resource, runtime.clock.now(), Trigger(Cause.SWEEP)) for resource in unlisted)
    return replace(progress, listing=False, cursor=None, bookmark=None, pending=(*due, *gone), unlisted=())


def _without_resting(runtime: Runtime, place: Place, page: Page) -> tuple[Change, ...]:
    if not page.digests:
        return page.changes
    digest_of = rests_on(runtime, read_fleet(runtime.table).value, place.account)
    stored = {status.resource: status.rests_on for status in runtime.index.statuses(f"{place}/")}
    return tuple(
        each for each in page.changes if stored.get(each.resource) != digest_of(page.digests[each.resource])
    )


@contextmanager
def _turn_to_search(runtime: Runtime, account: str) -> Iterator[None]:
    """One search takes all of the sweeps' share of CloudTrail's quota, so an account's searches take turns."""
    if (turn := runtime.resources.take(f"search#{account}")) is None:
        raise _NotItsTurn
    try:
        yield
    finally:
        runtime.resources.abandon(turn)


def _look(runtime: Runtime, cloud: Cloud, progress: Progress) -> Progress:
    change, rest = progress.pending[0], progress.pending[1:]
    if change.parts and _being_changed(runtime, change):
        # The slice would be journaled, and the event's worker would read it with all the others, at no pace.
        runtime.clock.sleep(runtime.settings.timing.retry)
        return progress
    looked = _reconcile(runtime, cloud, [change])
    cause = change.trigger.type
    wanted = cause is Cause.APPLY or (cause is Cause.SWEEP and progress.is_daily)
    if not (wanted and runtime.kinds[change.kind].parts) or change.parts:
        return replace(progress, pending=rest)
    # Each slice takes the lease anew, so an event never waits for more than one of them.
    parts = runtime.resources.state(change.resource).read.all_parts if looked else ()
    slices = (
        replace(change, parts=parts[start : start + _PARTS_A_LOOK]) for start in range(0, len(parts), _PARTS_A_LOOK)
    )
    return replace(progress, pending=(*slices, *rest))


def _reconcile(runtime: Runtime, cloud: Cloud, changes: list[Change]) -> bool:
    """One resource that always fails must not end the sweep of the others. The event queue retries and logs it."""
    try:
        reconcile(runtime, changes, cloud)
    except Exception as error:
        if isinstance(error, AwsError) and error.transient:
            raise
        queues.send(runtime.cloud, names.EVENT_QUEUE, map(message, changes))
        return False
    return True


def _being_changed(runtime: Runtime, change: Change) -> bool:
    """Only recent calls count, so that a journal that is stuck cannot stop the sweep."""
    since = runtime.clock.now() - 2 * runtime.settings.timing.debounce
    journal = runtime.resources.load(change.kind, change.resource).journal
    return any(each.trigger.type in CALLS and each.time > since for each in journal)
