"""The messages by which a resource's next look, and its next search of the history, come about."""

from typing import Any

from idwarden.aws import queues
from idwarden.aws.cloud import Cloud
from idwarden.deployment import names
from idwarden.deployment.settings import FUNCTION_TIMEOUT, Timing
from idwarden.engine.messages import intake, search
from idwarden.model import Cause, Change, Trigger
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.resources import StoredResource
from idwarden.store.state import State

# Lambda's own loop detection is off, because settling and polling requeue on purpose. The sweep starts afresh.
_MOST_HOPS = 200


@frozen
class FollowUp:
    time: float
    message: dict[str, Any]

    def send(self, cloud: Cloud) -> None:
        queues.send(cloud, names.EVENT_QUEUE, [self.message], delay=self.time - cloud.clock.now())


def look_at(kind: str, resource: str, time: float, hops: int = 0) -> FollowUp:
    change = Change(kind, resource, time, Trigger(Cause.FOLLOW_UP), hops=hops)
    return FollowUp(time, intake.message(change))


def delivered(stored: StoredResource, wakes: list[Change], now: float) -> State:
    """Without the messages that have now arrived, or that were never sent."""
    wake_at, search_at = stored.state.schedule.wake_at, stored.state.schedule.search_at
    woken = any(not wake.searched and wake.time >= (wake_at or 0) for wake in wakes)
    if stored.unsent or woken or (wake_at or 0) <= now:
        wake_at = None
    if stored.unsent or any(wake.searched for wake in wakes):
        search_at = None
    return replace(stored.state, schedule=replace(stored.state.schedule, wake_at=wake_at, search_at=search_at))


def scheduled(
    kind: str, resource: str, state: State, wanted: float | None, wakes: list[Change], timing: Timing, now: float
) -> tuple[State, list[FollowUp]]:
    """A message is needed only if none of its sort is queued for that time or earlier."""
    hops, messages = min((wake.hops for wake in wakes), default=0), []
    if hops >= _MOST_HOPS:
        return state, []
    queued = state.schedule
    if wanted is not None:
        wanted = min(wanted, now + queues.LONGEST_DELAY)
        if queued.wake_at is None or wanted < queued.wake_at:
            messages.append(look_at(kind, resource, wanted, hops + 1))
            queued = replace(queued, wake_at=wanted)
    if (due := search.due_at(state, timing, now)) is not None:
        due = max(due, now)
        if queued.search_at is None or not now - FUNCTION_TIMEOUT < queued.search_at <= due:
            messages.append(FollowUp(due, search.message(search.Search(kind, resource, due, hops + 1))))
            queued = replace(queued, search_at=due)
    return replace(state, schedule=queued), messages
