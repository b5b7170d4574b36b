"""When each link lasted, from replaying calls and reads in order of time, whatever order they were stored in."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from idwarden.model.access import AccessEntry, LinkChange, LinkType
from idwarden.primitives.clock import MINUTE

EVENT_PRECISION = 1  # seconds
# A group is first read just after it is assigned, so what a first read finds counts from a little earlier.
_JUST_BEFORE = 2 * MINUTE
_READ_LAG = MINUTE  # by which a read may be off: it may be stale, or be dated from before it was answered


@dataclass(slots=True, eq=False)
class Grant:
    """A link while it lasts."""

    resource: str
    made: LinkChange  # the call, or else the first read that showed it
    found: bool  # it may have been there long before
    terms: tuple[str, ...] | None
    end: float = math.inf
    reason: str | None = None
    names: list[tuple[float, str]] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.made.key

    @property
    def start(self) -> float:
        if not self.found:
            return self.made.time
        return min(self.made.time - _JUST_BEFORE, math.inf if self.made.earliest is None else self.made.earliest)

    def name_at(self, time: float) -> str | None:
        earlier = [name for since, name in self.names if since <= time]
        return earlier[-1] if earlier else next((name for _, name in self.names), None)


def grants_in(entries: Iterable[AccessEntry]) -> list[Grant]:
    stories: dict[tuple[str, LinkType], list[LinkChange]] = defaultdict(list)
    for entry in entries:
        for change in entry.changes:
            stories[entry.resource, change.type].append(change)
    return [grant for (resource, _), changes in stories.items() for grant in _Story(resource).replay(changes)]


def _order(change: LinkChange) -> tuple[float, bool]:
    """A read from the second of a call may have come before it. Of one second's calls, those that add come last."""
    return change.time + EVENT_PRECISION * bool(change.by), change.only is None


class _Story:
    """One resource's links of one type."""

    def __init__(self, resource: str) -> None:
        self._resource = resource
        self._grants: list[Grant] = []
        self._open: dict[str, Grant] = {}
        self._named: set[str] = set()  # the keys of all changes so far
        self._missed: dict[str, Grant] = {}  # those that only a read has ended, which may have been stale
        self._was_reset = False

    def replay(self, changes: list[LinkChange]) -> list[Grant]:
        for change in sorted(changes, key=_order):
            if change.only is not None:
                self._was_reset |= not change.key
                ending = self._open.keys() | self._missed.keys()
                for key in [each for each in ending if each.startswith(change.key) and each not in change.only]:
                    self._end(key, change)
            elif change.present:
                self._show(change)
            else:
                self._end(change.key, change)
        return [grant for grant in self._grants if grant.start < grant.end]

    def _end(self, key: str, change: LinkChange) -> None:
        self._named.add(key)
        if change.by:
            self._missed.pop(key, None)
        if grant := self._open.pop(key, None):
            # What a call gave lasted for some time, even if the next came in the same second.
            grant.end = max(change.time, grant.start + 0.001 * bool(grant.made.by))
            self._missed |= {} if change.by else {key: grant}

    def _show(self, change: LinkChange) -> None:
        grant = self._open.get(change.key) or self._missed_by_a_read(change)
        if grant and grant.terms not in (None, change.terms) and change.terms is not None:
            self._end(change.key, change)
            self._missed.pop(change.key, None)
            grant = None
        if grant is None:
            found = change.found and not self._was_reset and change.key not in self._named
            grant = Grant(self._resource, change, found, change.terms)
            self._grants.append(grant)
        elif change.by and not grant.made.by and change.time <= grant.made.time + _READ_LAG * (not grant.found):
            grant.made, grant.found = change, False
        grant.end, grant.terms, grant.reason = math.inf, grant.terms or change.terms, change.reason or grant.reason
        if change.name and (not grant.names or grant.names[-1][1] != change.name):
            grant.names.append((change.time, change.name))
        self._open[change.key] = grant
        self._named.add(change.key)

    def _missed_by_a_read(self, change: LinkChange) -> Grant | None:
        last = self._missed.pop(change.key, None)
        return last if last and not change.by and change.time < last.end + _READ_LAG else None
