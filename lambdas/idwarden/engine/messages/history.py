"""Filling the journal from CloudTrail's history, which has the events that never arrived."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from idwarden.aws.cloud import Cloud
from idwarden.engine.inputs import HISTORY_SECONDS
from idwarden.engine.messages.intake import changes_in
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import GLOBAL, Cause, Change, Place
from idwarden.model.events import MalformedEvent, read_event
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.sweeps import Bookmark

_RATE = 2 / 3  # a third of LookupEvents' quota
_MOST_EVENTS = 2500  # for one resource's search, whose restore is waiting
_SEARCH_SECONDS = 100  # after which a search goes on in another invocation
_FURTHEST_BACK = 3 * DAY  # every resource is swept at least daily


@frozen
class Lookup:
    kind: Kind
    account: str
    region: str
    value: str
    key: str = "EventName"
    since: float = math.inf  # if it is to go back further than the others


@frozen
class History:
    start: float
    read_at: float
    changes: list[Change]
    whole: bool = True
    rest: Bookmark | None = None  # where to go on, if time ran out


def look_up(
    cloud: Cloud, kind: Kind, resource: str, since: float, due: float, rest: Bookmark | None = None
) -> History:
    """One deployment changes many resources of a place, so a lookup made at or after `due` serves them all."""
    place, name_of = Place.of(resource), kind.events.history_name
    by_name = [Lookup(kind, place.account, place.region, name_of(resource), "ResourceName")] if name_of else None
    key = "history", resource if by_name else place

    def fetch() -> History:
        return scan(cloud, by_name or lookups_in(cloud, kind, place), since, rest, _SEARCH_SECONDS, _MOST_EVENTS)

    history = fetch() if rest else cloud.cached(key, 300, fetch)
    if not rest and (history.start > since or history.read_at < due):
        history = cloud.cached(key, 0, fetch)
    return replace(
        history, changes=[each for each in history.changes if each.resource == resource and each.time >= since]
    )


def lookups_in(cloud: Cloud, kind: Kind, place: Place) -> list[Lookup]:
    regions = {Where.GLOBAL: GLOBAL, Where.HOME: cloud.settings.region}
    names = dict.fromkeys(
        (name, regions.get(each.where, place.region)) for each in kind.events.sources for name in each.history
    )
    # Each account has its own quota, so taking them in turn for each name wastes no time.
    callers = kind.scope.callers(cloud, place)
    return [Lookup(kind, account, region, name) for (name, region), account in product(names, callers)]


def scan(
    cloud: Cloud,
    lookups: Sequence[Lookup],
    since: float,
    rest: Bookmark | None,
    seconds: float,
    most: float = math.inf,
) -> History:
    """A page at a time, for that long."""
    now, paced, changes = cloud.clock.now(), cloud.paced({"cloudtrail": _RATE}), list[Change]()
    by_name = all(each.key == "ResourceName" for each in lookups)
    at = rest or Bookmark(int(max(since, now - (HISTORY_SECONDS if by_name else _FURTHEST_BACK))), now)
    while at.lookup < len(lookups) and at.events <= most:
        if cloud.clock.now() > now + seconds:
            return History(since, at.read_at, changes, rest=at)
        lookup = lookups[at.lookup]
        page = paced.api("cloudtrail", lookup.account, lookup.region).call(
            "LookupEvents",
            LookupAttributes=[{"AttributeKey": lookup.key, "AttributeValue": lookup.value}],
            StartTime=int(min(at.start, max(lookup.since, at.read_at - _FURTHEST_BACK))),
            EndTime=math.ceil(at.read_at),
            MaxResults=50,
            **({"NextToken": at.token} if at.token else {}),
        )
        events, token = page.get("Events", ()), page.get("NextToken")
        changes += [change for each in events for change in _changes(cloud, lookup.kind, each["CloudTrailEvent"])]
        at = replace(at, lookup=at.lookup + (not token), token=token, events=at.events + len(events))
    return History(since, at.read_at, changes, whole=at.events <= most)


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
