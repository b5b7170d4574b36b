"""Filling the journal from CloudTrail's history, which has the events that never arrived."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product

from idwarden.aws.cloud import Cloud
from idwarden.engine.messages.intake import changes_in
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import GLOBAL, Cause, Change, Place
from idwarden.model.events import MalformedEvent, read_event
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import frozen, replace

_RATE = 2 / 3  # a third of LookupEvents' quota
_MOST_EVENTS = 2500  # at that rate, what can be read well within the function's timeout
_FURTHEST_BACK = 3 * DAY  # every resource is swept at least daily

Lookup = tuple[str, str, str]  # an event's name, a region and an account


@frozen
class History:
    start: float
    read_at: float
    changes: list[Change]
    whole: bool


def look_up(cloud: Cloud, kind: Kind, resource: str, since: float, due: float) -> History:
    history = look_up_place(cloud, kind, Place.of(resource), since, due)
    return replace(history, changes=[each for each in history.changes if each.resource == resource])


def look_up_place(cloud: Cloud, kind: Kind, place: Place, since: float, due: float) -> History:
    """One deployment changes many resources of a place, so a lookup made at or after `due` serves them all."""

    def fetch() -> History:
        return changes_found(cloud, kind, _lookups(cloud, kind, place), since)

    history = cloud.cached(("history", place), 300, fetch)
    if history.start > since or history.read_at < due:
        history = cloud.cached(("history", place), 0, fetch)
    return replace(history, changes=[each for each in history.changes if each.time >= since])


def changes_found(cloud: Cloud, kind: Kind, lookups: Iterable[Lookup], since: float) -> History:
    now = cloud.clock.now()
    start = max(since, now - _FURTHEST_BACK)
    events = list(islice(_events(cloud, lookups, start), _MOST_EVENTS + 1))
    changes = [change for text in events for change in _changes(cloud, kind, text)]
    return History(since, now, changes, len(events) <= _MOST_EVENTS)


def _lookups(cloud: Cloud, kind: Kind, place: Place) -> list[Lookup]:
    regions = {Where.GLOBAL: GLOBAL, Where.HOME: cloud.settings.region}
    names = dict.fromkeys(
        (name, regions.get(each.where, place.region)) for each in kind.events.sources for name in each.history
    )
    # Each account has its own quota, so taking them in turn for each name wastes no time.
    return [(name, region, account) for (name, region), account in product(names, kind.scope.callers(cloud, place))]


def _events(cloud: Cloud, lookups: Iterable[Lookup], start: float) -> Iterator[str]:
    paced = cloud.paced({"cloudtrail": _RATE})
    for name, region, account in lookups:
        attributes = [{"AttributeKey": "EventName", "AttributeValue": name}]
        found = paced.api("cloudtrail", account, region).items(
            "LookupEvents", "Events", LookupAttributes=attributes, StartTime=int(start), MaxResults=50
        )
        yield from (item["CloudTrailEvent"] for item in found)


def _changes(cloud: Cloud, kind: Kind, text: str) -> list[Change]:
    with suppress(MalformedEvent):
        event = read_event(json.loads(text), Cause.HISTORY)
        if not event.refusal:
            return [
                each
                for change in changes_in(event, {kind.name: kind})
                for each in kind.events.locate(cloud, change)
            ]
    return []
