"""The stretch of time that a report is about, and the deployment in it."""

from dataclasses import dataclass

from idwarden.aws.directory import Directory
from idwarden.deployment.settings import Settings


@dataclass(frozen=True)
class Period:
    since: float
    until: float
    now: float
    installed: float | None
    first_record: float
    settings: Settings
    directory: Directory
    account: str | None = None  # the only one that the report is about

    @property
    def watched_since(self) -> float:
        """The period, less the time before the first sweep or record."""
        return max(self.since, min(self.installed or self.first_record, self.first_record))
