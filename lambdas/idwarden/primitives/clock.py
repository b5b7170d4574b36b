"""Time, as seconds since the epoch, and the clock that is passed in wherever it is needed."""

import time
from datetime import UTC, datetime
from typing import Protocol

MINUTE, HOUR, DAY = 60, 3600, 86400


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epoch(moment: datetime | float | str) -> float:
    """Reads a time as botocore, a raw reply or an event gives it. One without a zone is UTC."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return float(moment)
