"""The calls that CloudTrail's history has, and whose events may not have reached idwarden."""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Cloud
from idwarden.engine.messages.intake import changes_in
from idwarden.model import Cause, Change
from idwarden.model.access import AccessEntry, Links
from idwarden.model.events import MalformedEvent, read_event
from idwarden.runtime import Runtime
from idwarden.store.memo import StoredMemo
from idwarden.store.undos import FURTHEST_BACK
from idwarden_cli.terminal import working_through

_RATE = 1.5  # of LookupEvents' 2 a second
_MOST_PAGES = 40  # of all writes. Past that, a lookup for each watched name is quicker


class BorrowedMemo(StoredMemo):
    """The deployment's notes, which only its functions may write."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime.table, runtime.cloud, runtime.policies)
        self._own: dict[str, Any] = {}

    def get(self, key: str) -> Any:
        return self._own[key] if key in self._own else super().get(key)

    def put(self, key: str, value: Any) -> None:
        self._own[key] = value

    def add_call(self, entry: AccessEntry, call: Change) -> None:
        pass

    def add_reads(self, account: str, read: Mapping[str, Links], time: float) -> None:
        pass

    def installed(self) -> float:
        return self._clock.now()


@dataclass
class Searched:
    changes: list[Change] = field(default_factory=list)
    errors: dict[str, AwsError] = field(default_factory=dict)  # by account


def search(
    runtime: Runtime, cloud: Cloud, accounts: Iterable[str], since: float, known: Collection[str]
) -> Searched:
    """Everyone's calls, since a late one of somebody else makes a value theirs. Skips the `known` event IDs."""
    now, settings, found = cloud.clock.now(), runtime.settings, Searched()
    window = {"StartTime": int(max(since, now - FURTHEST_BACK)), "EndTime": math.ceil(now), "MaxResults": 50}
    regions = sorted({*settings.all_regions, settings.global_region, settings.identity_center[1]})
    places, paced = [*product(sorted(accounts), regions)], cloud.paced({"cloudtrail": _RATE})

    def pages(place: tuple[str, str], key: str, value: str) -> Iterator[Reply]:
        params: dict[str, Any] = window | {"LookupAttributes": [{"AttributeKey": key, "AttributeValue": value}]}
        while params.get("NextToken", True):
            yield (page := paced.api("cloudtrail", *place).call("LookupEvents", **params))
            params["NextToken"] = page.get("NextToken")

    def begin(place: tuple[str, str]) -> tuple[Reply, Iterator[Reply]] | AwsError:
        try:
            return next(rest := pages(place, "ReadOnly", "false")), rest
        except AwsError as error:
            return error

    def events(place: tuple[str, str], first: Reply, rest: Iterator[Reply]) -> Iterator[Reply]:
        read = [first, *(page for _, page in zip(range(_MOST_PAGES), rest, strict=False))]
        if read[-1].get("NextToken"):
            names = {name for kind in runtime.kinds.values() for each in kind.events.sources for name in each.names}
            read = [page for name in sorted(names) for page in pages(place, "EventName", name)]
        return (event for page in read for event in page.get("Events", ()) if event["EventId"] not in known)

    for place, begun in zip(places, [*working_through("Searching CloudTrail", places, begin)], strict=True):
        try:
            if isinstance(begun, AwsError):
                raise begun
            # Oldest first, since a call that adds a member says what the one that removes it means.
            found.changes += [
                each for event in [*events(place, *begun)][::-1] for each in _changes(runtime, cloud, event)
            ]
        except AwsError as error:
            if not _is_closed_region(error) or place[1] == settings.global_region:
                found.errors.setdefault(place[0], error)
    return found


def _is_closed_region(error: AwsError) -> bool:
    return error.code == "UnrecognizedClientException" or "service control policy" in error.message


def _changes(runtime: Runtime, cloud: Cloud, listed: Reply) -> list[Change]:
    with suppress(MalformedEvent):
        event = read_event(json.loads(listed["CloudTrailEvent"]), Cause.HISTORY)
        named = [] if event.refusal else changes_in(event, runtime.kinds)
        return [each for change in named for each in runtime.kinds[change.kind].events.locate(cloud, change)]
    return []
