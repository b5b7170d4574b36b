"""Which links there were at one moment, given all that is known of them in any order."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from idwarden.model.access import AccessEntry, LinkChange, LinkType
from idwarden.primitives.clock import MINUTE

# A group is first read just after it is assigned, so what a first read finds counts from a little earlier.
_JUST_BEFORE = 2 * MINUTE
_EVENT_PRECISION = 1  # seconds


@dataclass(frozen=True, slots=True)
class Grant:
    """A link while it lasts."""

    resource: str
    type: LinkType
    key: str
    name: str | None
    since: float  # of the call, or else of the first read that showed it
    by: str | None
    found: bool

    @property
    def counts_from(self) -> float:
        return self.since - _JUST_BEFORE if self.found else self.since


def grants_at(entries: Iterable[AccessEntry], moment: float) -> list[Grant]:
    stories: dict[tuple[str, LinkType, str], list[LinkChange]] = defaultdict(list)
    for entry in entries:
        for change in entry.changes:
            stories[entry.resource, change.type, change.key].append(change)
    return [grant for (resource, _, _), story in stories.items() if (grant := _at(resource, story, moment))]


def _at(resource: str, story: list[LinkChange], moment: float) -> Grant | None:
    name = next((change.name for change in reversed(story) if change.name), None)
    start: LinkChange | None = None
    later = [change for change in story if change.time > moment]
    # A read from the second of a call may have come before it.
    for change in sorted(
        (each for each in story if each.time <= moment),
        key=lambda each: each.time + _EVENT_PRECISION * bool(each.by),
    ):
        if not change.present:
            start = None
        elif start is None or (change.by and not start.by and change.time <= start.time):
            start = change
    if start is None and len(later) == len(story):
        first = min(later, key=lambda change: change.time)
        start = first if first.found and first.time - _JUST_BEFORE <= moment else None
    return Grant(resource, start.type, start.key, name, start.time, start.by, start.found) if start else None
