"""Incidents: which were open, when they began, and how long they lasted."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from idwarden.engine.inputs import CALLS
from idwarden.kinds import KINDS
from idwarden.model import Actor, Outcome, Record, Severity
from idwarden.primitives.clock import DAY, HOUR, epoch, iso
from idwarden_cli.report.period import Period

_MOST_BARS = 62
_STEPS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}


class Ending(StrEnum):
    RESTORED = "restored"
    CLEARED = "cleared"
    OPEN = "open"


@dataclass(slots=True)
class Incident:
    opened: float
    began: float  # the time of the change, where an event gives it
    latest: float  # of its end, or else of its last record
    ending: Ending
    row: int | None  # of that record
    rows: list[int | None]
    callers: dict[str, Actor] = field(default_factory=dict)  # by code: of the first call whose record has it

    @property
    def seconds(self) -> float:
        return self.latest - self.began


@dataclass(frozen=True)
class Drift:
    unit: str
    bars: list[tuple[str, dict[Ending, list[Incident]]]]

    @property
    def peak(self) -> int:
        return max(sum(map(len, endings.values())) for _, endings in self.bars)


@dataclass(frozen=True)
class Durations:
    incidents: list[Incident]
    median: float
    ninetieth: float
    longest: float


class Stories:
    """Each incident's records, which must be added newest first."""

    def __init__(self) -> None:
        self._all: dict[str | None, Incident] = {}
        self.of_resources: list[
            Incident
        ] = []  # those with a record in the period. Trouble with coverage is not drift

    def add(self, record: Record, row: int | None) -> None:
        known = record.incident_id in self._all
        self.add_earlier(record, row)
        if record.incident_id and record.kind in KINDS and not known:
            self.of_resources.append(self._all[record.incident_id])

    def add_earlier(self, record: Record, row: int | None) -> None:
        if not record.incident_id:
            return
        time, opened = epoch(record.time), epoch(record.incident_opened or record.time)
        incident = self._all.setdefault(record.incident_id, Incident(opened, opened, time, Ending.OPEN, row, []))
        incident.rows.append(row)
        if record.actor and record.trigger.type in CALLS:
            incident.callers |= dict.fromkeys((each.code for each in record.findings if each.new), record.actor)
        incident.began = min(opened, epoch(record.trigger.event_time or opened))
        if record.incident_state == "resolved":
            incident.ending = Ending.RESTORED if record.outcome is Outcome.RESTORED else Ending.CLEARED
            incident.latest, incident.row = time, row

    def began_by(self, record: Record, code: str) -> Actor | None:
        return self._all[record.incident_id].callers.get(code) if record.incident_id in self._all else None

    def rows_of(self, record: Record) -> list[int | None]:
        return self._all[record.incident_id].rows if record.incident_id in self._all else []


def gravest_first(records: list[Record]) -> list[Record]:
    return sorted(records, key=lambda each: (-each.severity.rank, each.incident_opened or "", each.resource))


def by_owner(records: list[Record]) -> dict[str | None, dict[Severity, list[Record]]]:
    owners: dict[str | None, dict[Severity, list[Record]]] = {}
    for record in gravest_first(records):
        owners.setdefault(record.owner, defaultdict(list))[record.severity].append(record)
    return owners


def drift(period: Period, incidents: list[Incident]) -> Drift:
    since, until = period.watched_since, period.until
    unit = next((name for name, step in _STEPS.items() if until - since < _MOST_BARS * step), "week")
    step = _STEPS[unit]
    start = since - since % min(step, DAY)
    bars: list[dict[Ending, list[Incident]]] = [defaultdict(list) for _ in range(int((until - start) // step) + 1)]
    for incident in incidents:
        if int(since) <= incident.opened <= until:
            bars[int((incident.opened - start) // step)][incident.ending].append(incident)
    width = 16 if unit == "hour" else 10
    return Drift(unit, [(iso(start + n * step)[:width].replace("T", " "), each) for n, each in enumerate(bars)])


def durations(incidents: list[Incident], ending: Ending) -> Durations | None:
    """Percentiles by nearest rank, so each is a time that some incident took."""
    ended = [each for each in incidents if each.ending is ending]
    seconds = sorted(each.seconds for each in ended)
    if not seconds:
        return None
    return Durations(ended, *(seconds[math.ceil(share * len(seconds)) - 1] for share in (0.5, 0.9, 1)))
