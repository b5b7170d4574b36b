"""The times at which a role is not believed, whatever its name. A stored format."""

from collections.abc import Iterable

from idwarden.model import Actor
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import frozen

DISTRUST = "distrust"


@frozen
class Period:
    since: float
    until: float | None = None
    by: Actor | None = None  # who made or opened the role, or the operator who distrusted it
    reason: str | None = None  # the operator's. A takeover has none
    session: str | None = None  # the name of the only session that is meant
    openings: tuple[
        float, ...
    ] = ()  # when `by` made or opened the role, as far as the ledger still has those calls
    calls: int = 0  # how many of those there have been
    lifted: bool = False  # an operator has accepted its changes too

    @property
    def is_open(self) -> bool:
        return self.until is None

    def __str__(self) -> str:
        session = f" in the session {self.session}" if self.session else ""
        return f"since {iso(self.since)}{f' until {iso(self.until)}' if self.until else ''}{session}"

    def includes(self, time: float | None) -> bool:
        return time is not None and self.since <= time and (self.until is None or time <= self.until)

    def covers(self, actor: Actor) -> bool:
        """A session that began in the period stays suspect after it."""
        if self.lifted or self.session not in (None, actor.arn.rpartition("/")[2]):
            return False
        if actor.time is None:
            return self.is_open  # versions before 0.3.0 stored no time with a caller
        return self.includes(actor.time) or self.includes(actor.session_start)


def is_suspect(periods: Iterable[Period], actor: Actor) -> bool:
    return any(period.covers(actor) for period in periods)
