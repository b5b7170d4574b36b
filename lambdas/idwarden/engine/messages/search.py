"""Searching CloudTrail's history for one resource.

A search can take half a minute, so it has a message of its own and holds no lease. What it finds goes through
the journal, followed by a change that says how it ended.
"""

from collections.abc import Iterable
from typing import Any

from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import directory
from idwarden.deployment import names
from idwarden.deployment.settings import Timing
from idwarden.engine.inputs import Inputs
from idwarden.engine.messages import history
from idwarden.engine.read.request import never_seen
from idwarden.engine.read.roles import role_kind, role_resource
from idwarden.model import GLOBAL, Cause, Change, Finding, Refusal, Searched, Severity, Standing, Trigger
from idwarden.model.actors import role_matches, role_of
from idwarden.primitives.clock import DAY
from idwarden.primitives.codec import encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.runtime import Runtime
from idwarden.store.state import Entry, SearchFailure, State
from idwarden.store.sweeps import Bookmark, SweepScope, progress_of

_MOST_RETRIES = 10


@frozen
class Search:
    kind: str
    resource: str
    time: float
    hops: int = 0
    rest: Bookmark | None = None
    since: float | None = None  # for a resource that was never read, and so has no ledger to say how far back


def message(request: Search) -> dict[str, Any]:
    return {"search": encode(request)}


def queue(cloud: Cloud, request: Search) -> None:
    queues.send(cloud, names.EVENT_QUEUE, [message(request)], delay=request.time - cloud.clock.now())


def search(runtime: Runtime, request: Search) -> list[Change]:
    if request.time > runtime.clock.now():
        queue(runtime.cloud, request)  # SQS cannot delay a message for the whole settle period
        return []
    state, now = runtime.resources.state(request.resource), runtime.clock.now()
    if request.since is not None:
        return _first_calls(runtime, request, request.since, state)
    due, found, searched = due_at(state, runtime.settings.timing, now), [], Searched()
    if due is not None and due <= now:
        kind = runtime.kinds[request.kind]
        since = (
            min(state.ledger.through, int(state.restoring.overwrite.start))
            if state.restoring.overwrite
            else state.ledger.through
        )
        try:
            result = history.look_up(runtime.cloud, kind, request.resource, since, due, request.rest)
            found = never_seen(state, result.changes)
            if result.rest:
                queue(runtime.cloud, replace(request, rest=result.rest))
                return found
            on_roles, whole = _calls_on_trusted_roles(runtime, request, (*state.ledger.entries, *found), due)
            found, searched = [*on_roles, *found], Searched(result.read_at, result.whole and whole)
        except AwsError as error:
            found, searched = [], Searched(now, error=Refusal(error.code, str(error)), transient=error.transient)
    # Its time puts it behind every call that it found.
    last = max([runtime.clock.now(), *(change.time + 0.001 for change in found)])
    return [
        *found,
        Change(
            request.kind, request.resource, last, Trigger(Cause.FOLLOW_UP), searched=searched, hops=request.hops
        ),
    ]


def _first_calls(runtime: Runtime, request: Search, since: float, state: State) -> list[Change]:
    kind = runtime.kinds[request.kind]
    result = history.look_up(runtime.cloud, kind, request.resource, since, request.time, request.rest)
    if result.rest:
        queue(runtime.cloud, replace(request, rest=result.rest))
    return never_seen(state, result.changes)


def _calls_on_trusted_roles(
    runtime: Runtime, request: Search, calls: Iterable[Entry | Change], due: float
) -> tuple[list[Change], bool]:
    """What IAM's history adds about the callers' roles, and whether it could all be read (G15)."""
    cloud, found, whole = runtime.cloud, list[Change](), True
    if (kind := role_kind(runtime)) is None:
        return found, whole
    for role in sorted({role for call in calls if (role := role_of(call.actor))}):
        account, resource = role[0], role_resource(kind, role)
        if resource == request.resource or not role_matches(cloud.memo.trusted_roles(account), *role):
            continue
        if account not in directory(cloud).covered(runtime.settings):
            continue
        state, swept = (
            runtime.resources.state(resource),
            progress_of(runtime.table, SweepScope(account, GLOBAL, kind.name)),
        )
        if swept.value.error == "template_outdated":
            continue  # its roles cannot be read yet
        # The last sweep has seen all that is older, though it may still be looking for an author.
        since = (swept.value.since or cloud.clock.now() - DAY) - runtime.settings.timing.settle
        if any(entry.standing is Standing.UNKNOWN for entry in state.ledger.entries):
            since = min(since, state.ledger.through)
        result = history.look_up(cloud, kind, resource, since, due)
        found += never_seen(state, (each for each in result.changes if each.time >= state.ledger.through))
        whole &= result.whole and not result.rest
    return found, whole


def due_at(state: State, timing: Timing, now: float) -> float | None:
    # A write is checked for overlaps after whichever look comes next, to spare every restore a follow-up.
    checked_at = state.restoring.overwrite.end + timing.settle + 1 if state.restoring.overwrite else None
    times = [
        time
        for time in (state.schedule.history_at, checked_at if checked_at and checked_at <= now else None)
        if time
    ]
    if not times:
        return None
    passed = [time for time in times if time <= now]
    due = max(passed) if passed else min(times)
    if failure := state.schedule.search_failure:
        return max(due, failure.time + timing.retry * 2 ** min(failure.count, _MOST_RETRIES))
    return due


def failure_after(inputs: Inputs, now: float) -> SearchFailure | None:
    """Nothing is adopted, and what waits for the history is not restored, until it can be read."""
    earlier, searched = inputs.state.schedule.search_failure, inputs.searched
    if searched is None or searched.read_at is None:
        return earlier
    if searched.error is None:
        return None
    count = earlier.count + 1 if earlier else 1
    finding = Finding(
        "unreadable",
        Severity.HIGH,
        f"idwarden could not read CloudTrail's history of this {inputs.kind.noun}: {searched.error.message}",
        fix="Run: idwarden doctor",
        details={"error_code": searched.error.code},
    )
    return SearchFailure(count, now, finding if count >= 3 or not searched.transient else None)
