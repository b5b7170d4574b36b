"""From the schedule's tick to one message per account, and from there to one chain per kind and region."""

import math
import os
from collections.abc import Callable, Sequence
from functools import partial

from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.aws.directory import ACTIVE, CLOSED, directory
from idwarden.coverage import gaps, health
from idwarden.coverage.checks import unreachable
from idwarden.coverage.forwarding import COVERAGE
from idwarden.coverage.scopes import progress_in
from idwarden.deployment import names
from idwarden.engine.messages.intake import message
from idwarden.model import Cause, Change, Finding, Place, Trigger
from idwarden.primitives.clock import DAY, HOUR, MINUTE
from idwarden.primitives.codec import encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.runtime import Runtime
from idwarden.store.sweeps import Progress, SweepScope, progress_of
from idwarden.store.versioned import Versioned, compare_and_swap

SHIFT_SECONDS = 10  # how long a worker stays with one chain
_DIRECT_LOOKS = 5
_STALLED = 2 * HOUR
_TICK_SLACK = 10 * MINUTE
_LAST_DIRECTORY = "moves"  # the time of the latest directory whose moves have been queued


@frozen
class AccountSweep:
    account: str
    kinds: tuple[str, ...] = ()
    scheduled: bool = False  # only what is due
    parts: bool = True
    covered: bool = True
    moved: bool = False  # so everything is due


@frozen
class Moves:
    accounts: tuple[str, ...]


def sweep_accounts(runtime: Runtime, sweeps: Sequence[AccountSweep]) -> None:
    queues.send(runtime.cloud, names.SWEEP_QUEUE, ({"account_sweep": encode(each)} for each in sweeps))


def tick(runtime: Runtime) -> None:
    runtime.cloud.memo.installed()
    try:
        organization = directory(runtime.cloud, max_age=MINUTE)
    except AwsError as error:
        if not error.throttled:
            raise
        organization = directory(runtime.cloud)  # moves wait for the next tick, and sweeps need not
    covered = organization.covered(runtime.settings)
    # An account that is no longer covered may still have resources to retire, or an incident to end.
    leaving = [
        id
        for id in sorted(organization.accounts.keys() - covered)
        if organization.account(id).state == CLOSED or health.health_of(runtime, id).value.incident
    ]
    last = runtime.cloud.memo.get(_LAST_DIRECTORY)
    # Other Defaults may apply to an account that has moved, and one that has reopened has not been swept for long.
    moved = sorted(id for id, account in organization.accounts.items() if account.moved_at > (last or 0))
    sweeps = [
        AccountSweep(id, scheduled=True, covered=id not in leaving, moved=id in moved)
        for id in (*covered, *leaving)
    ]
    sweep_accounts(runtime, sweeps)
    queues.send(runtime.cloud, names.SWEEP_QUEUE, [{"deployment": True}])
    if moved:
        queues.send(runtime.cloud, names.SWEEP_QUEUE, [{"moves": encode(Moves(tuple(moved)))}])
        runtime.cloud.memo.put(_LAST_DIRECTORY, organization.time)
    runtime.counts["Ticks"] += 1


def sweep_account(runtime: Runtime, sweep: AccountSweep) -> None:
    now, account = runtime.clock.now(), sweep.account
    organization = directory(runtime.cloud, MINUTE if sweep.moved else math.inf)
    state = organization.account(account).state
    if account == runtime.settings.identity_center[0]:  # which is always covered
        gaps.review(runtime, organization)
    if state == CLOSED:
        _retire(runtime, account)
    if state == CLOSED or not sweep.covered:
        health.report(runtime, account, None, [])
    if not sweep.covered:
        return
    stored_progress = progress_in(runtime, account, list(sweep.kinds))
    outdated = gaps.gap_of(runtime, gaps.UPGRADES).value.places.get(account, ())
    awaited = health.health_of(runtime, account).value.tampered | {f"{region}/{COVERAGE}" for region in outdated}
    due = {
        scope: stored
        for scope, stored in stored_progress.items()
        if not sweep.scheduled or sweep.moved or scope.key in awaited or _due(runtime, scope, stored.value)
    }
    problem = _problem(runtime, account, state) if due else None
    if due and state != CLOSED:
        health.report(runtime, account, health.ACCOUNT_CHECK, [problem] if problem else [])
    for scope, stored in due.items():
        if problem or state == CLOSED:
            error = problem.code if problem else None
            _change(runtime, scope, stored, partial(replace, started=now, finished=now, baton=None, error=error))
        else:
            parts = sweep.parts and (not sweep.scheduled or now - stored.value.parts_at > DAY - _TICK_SLACK)
            _start(runtime, scope, stored, parts)
    if sweep.scheduled and state != CLOSED:
        health.daily_record(
            runtime, account, {scope.key: stored.value.finished for scope, stored in stored_progress.items()}
        )


def check_account(runtime: Runtime, account: str, after: float) -> None:
    """Once a grace period is over. The account may have left the covered OUs meanwhile."""
    if runtime.clock.now() < after:
        health.check_after(runtime, account, after)
        return
    covered = account in directory(runtime.cloud, MINUTE).covered(runtime.settings)
    sweep_account(runtime, AccountSweep(account, parts=False, covered=covered))


def queue_changes(runtime: Runtime, changes: list[Change]) -> None:
    """A few looks go straight to the event queue. Many, or those that read in parts, keep a sweep's pace."""
    by_scope: dict[SweepScope, list[Change]] = {}
    for change in changes:
        place = Place.of(change.resource)
        by_scope.setdefault(SweepScope(place.account, place.region, change.kind), []).append(change)
    for scope, group in by_scope.items():
        few = len(group) <= _DIRECT_LOOKS
        if few:
            queues.send(runtime.cloud, names.EVENT_QUEUE, map(message, group))
        if not few or runtime.kinds[scope.kind].parts:
            batches = (group[start : start + 100] for start in range(0, len(group), 100))
            queues.send(
                runtime.cloud,
                names.SWEEP_QUEUE,
                ({"ground": encode(scope), "looks": [*map(encode, each)]} for each in batches),
            )


def queue_looks(runtime: Runtime, scope: SweepScope, changes: Sequence[Change]) -> None:
    """Puts looks at the front of a chain, which keeps to the quota however many there are."""
    _hand_over(
        runtime,
        scope,
        progress_of(runtime.table, scope),
        lambda old: replace(old, pending=(*changes, *old.pending)),
    )


def _due(runtime: Runtime, scope: SweepScope, progress: Progress) -> bool:
    now = runtime.clock.now()
    if progress.baton:
        stalled = now - progress.touched > _STALLED
        runtime.counts["StalledSweeps"] += stalled
        return stalled
    if progress.error == gaps.UPGRADES:
        return True  # so that the new kinds are guarded within an hour of the member's upgrade
    interval = DAY if scope.kind == COVERAGE and not progress.error else runtime.settings.sweep_interval
    return now - progress.started > interval - _TICK_SLACK


def _problem(runtime: Runtime, account: str, state: str) -> Finding | None:
    if state == CLOSED:
        return None
    if state != ACTIVE:
        return health.inactive(account, state)
    try:
        runtime.cloud.reach(account)
    except AwsError as error:
        if error.transient:
            raise
        return unreachable(runtime.cloud, account, error)
    return None


def _start(runtime: Runtime, scope: SweepScope, stored: Versioned[Progress], parts: bool) -> None:
    kind, now = runtime.kinds.get(scope.kind), runtime.clock.now()
    known = runtime.index.known(f"{Place(scope.account, scope.region, kind.segment)}/") if kind else []

    def afresh(old: Progress) -> Progress:
        queued = tuple(
            change
            for change in old.pending
            if change.trigger.type is not Cause.SWEEP or (change.parts and not parts)
        )
        parts_at = now if parts else old.parts_at
        fresh = Progress(
            now, old.finished, 0, old.since, parts_at, covered_since=old.covered_since, parts_since=old.parts_since
        )
        return replace(fresh, listing=True, pending=queued, unlisted=tuple(known), inventoried=old.inventoried)

    _hand_over(runtime, scope, stored, afresh)


def _hand_over(
    runtime: Runtime, scope: SweepScope, stored: Versioned[Progress], edit: Callable[[Progress], Progress]
) -> None:
    baton, now = os.urandom(8).hex(), runtime.clock.now()
    before = _change(runtime, scope, stored, lambda old: replace(edit(old), baton=baton, touched=now, hops=0))
    # A worker may still be busy with the old baton, and two at once would double the rate.
    pass_on(runtime, scope, baton, SHIFT_SECONDS * runtime.settings.timing.pace if before.baton else 0)


def _change(
    runtime: Runtime, scope: SweepScope, stored: Versioned[Progress], edit: Callable[[Progress], Progress]
) -> Progress:
    """Returns what it replaced. Running chains and other messages write here too, and that is no failure."""

    def write(latest: Versioned[Progress]) -> Progress:
        latest.set(edit(latest.value))
        return latest.value

    return compare_and_swap(lambda: progress_of(runtime.table, scope), write, stored)


def pass_on(runtime: Runtime, scope: SweepScope, baton: str, delay: float = 0) -> None:
    queues.send(runtime.cloud, names.SWEEP_QUEUE, [{"ground": encode(scope), "baton": baton}], delay)


def _retire(runtime: Runtime, account: str) -> None:
    now, segments = runtime.clock.now(), {kind.segment: name for name, kind in runtime.kinds.items()}
    changes = [
        Change(segments[segment], resource, now, Trigger(Cause.ACCOUNT_CLOSED))
        for resource in runtime.index.known(f"{account}/")
        if (segment := Place.of(resource).segment) in segments
    ]
    queues.send(runtime.cloud, names.EVENT_QUEUE, map(message, changes))
