"""Incidents: which were open, when they began, and how long they lasted."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from idwarden.kinds import KINDS
from idwarden.model import Outcome, Record, Severity
from idwarden.primitives.clock import DAY, HOUR, epoch, iso
from idwarden_cli.report.evidence import Evidence

_MOST_BARS = 62
_STEPS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}


class Ending(StrEnum):
    RESTORED = "restored"
    CLEARED = "cleared"
    OPEN = "open"


@dataclass(frozen=True)
class Incident:
    opened: float
    ending: Ending
    seconds: float  # from the change, where an event gives its time, to the last record


@dataclass(frozen=True)
class Drift:
    unit: str
    bars: list[tuple[str, Counter[Ending]]]

    @property
    def peak(self) -> int:
        return max(numbers.total() for _, numbers in self.bars)


@dataclass(frozen=True)
class Durations:
    number: int
    median: float
    ninetieth: float
    longest: float


def gravest_first(records: list[Record]) -> list[Record]:
    return sorted(records, key=lambda each: (-each.severity.rank, each.incident_opened or "", each.resource))


def by_owner(records: list[Record]) -> dict[str | None, Counter[Severity]]:
    owners: dict[str | None, Counter[Severity]] = {}
    for record in gravest_first(records):
        owners.setdefault(record.owner, Counter())[record.severity] += 1
    return owners


def of_resources(evidence: Evidence) -> list[Incident]:
    """Those with a record in the period. Trouble with coverage is not drift."""
    stories: dict[str, list[Record]] = {}
    for record in reversed(evidence.records):
        if record.incident_id and record.kind in KINDS:
            stories.setdefault(record.incident_id, []).append(record)
    return [*map(_incident, stories.values())]


def _incident(story: list[Record]) -> Incident:
    last = next((each for each in story if each.incident_state == "resolved"), story[-1])
    opened = epoch(last.incident_opened or story[0].time)
    began = min(opened, epoch(story[0].trigger.event_time or opened))
    resolved = Ending.RESTORED if last.outcome is Outcome.RESTORED else Ending.CLEARED
    return Incident(
        opened, resolved if last.incident_state == "resolved" else Ending.OPEN, epoch(last.time) - began
    )


def drift(evidence: Evidence, incidents: list[Incident]) -> Drift:
    since, until = evidence.watched_since, evidence.until
    unit = next((name for name, step in _STEPS.items() if until - since < _MOST_BARS * step), "week")
    step = _STEPS[unit]
    start = since - since % min(step, DAY)
    counts: list[Counter[Ending]] = [Counter() for _ in range(int((until - start) // step) + 1)]
    for incident in incidents:
        if int(since) <= incident.opened <= until:
            counts[int((incident.opened - start) // step)][incident.ending] += 1
    width = 16 if unit == "hour" else 10
    return Drift(unit, [(iso(start + n * step)[:width].replace("T", " "), each) for n, each in enumerate(counts)])


def durations(incidents: list[Incident], ending: Ending) -> Durations | None:
    """Percentiles by nearest rank, so each is a time that some incident took."""
    seconds = sorted(each.seconds for each in incidents if each.ending is ending)
    if not seconds:
        return None
    return Durations(len(seconds), *(seconds[math.ceil(share * len(seconds)) - 1] for share in (0.5, 0.9, 1)))
