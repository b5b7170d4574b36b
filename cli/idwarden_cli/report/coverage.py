"""On which days each account was guarded, going by its daily coverage records."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from idwarden.coverage.forwarding import COVERAGE
from idwarden.model import Outcome, Record
from idwarden.primitives.clock import DAY, iso
from idwarden_cli.report.evidence import Evidence


class Day(StrEnum):
    COVERED = "covered"
    IMPAIRED = "impaired"  # idwarden ran, and could not see everything
    GAP = "gap"
    NOT_DUE = "not-due"


@dataclass(frozen=True)
class Stretch:
    state: Day
    offset: int
    days: int
    first: str
    last: str
    causes: tuple[str, ...]


@dataclass(frozen=True)
class AccountCoverage:
    account: str
    name: str | None
    resources: int
    stretches: list[Stretch]

    def days(self, *states: str) -> int:
        return sum(each.days for each in self.stretches if not states or each.state in states)

    @property
    def complete(self) -> bool:
        return bool(self.days(Day.COVERED)) and not self.problems

    @property
    def problems(self) -> list[Stretch]:
        return [each for each in self.stretches if each.state in (Day.GAP, Day.IMPAIRED)]


def by_account(evidence: Evidence) -> list[AccountCoverage]:
    """The worst first."""
    dates = [
        iso(day * DAY)[:10] for day in range(int(evidence.watched_since // DAY), int(evidence.until // DAY) + 1)
    ]
    seen: dict[str, dict[str, list[Record]]] = {each: {} for each in evidence.directory.covered(evidence.settings)}
    for record in evidence.coverage:
        seen.setdefault(record.account, {}).setdefault(record.time[:10], []).append(record)
    resources: dict[str, int] = defaultdict(int)
    for status in evidence.statuses:
        resources[status.account] += status.kind != COVERAGE
    # The first and the current day are partial, and the records of the oldest have expired.
    expired = evidence.now - evidence.settings.retention_days * DAY
    after, today = iso(max(evidence.installed or evidence.now, expired))[:10], iso(evidence.now)[:10]
    rows = [
        AccountCoverage(
            account,
            evidence.directory.account(account).name,
            resources[account],
            _stretches(dates, days, after, today),
        )
        for account, days in seen.items()
    ]
    return sorted(rows, key=lambda row: (-row.days(Day.GAP), -row.days(Day.IMPAIRED), row.account))


def _stretches(dates: list[str], records: dict[str, list[Record]], after: str, before: str) -> list[Stretch]:
    def state(date: str) -> Day:
        own = records.get(date, [])
        if not any(each.trigger.event_name == "daily" for each in own) and after < date < before:
            return Day.GAP
        if any(each.outcome is Outcome.ERROR for each in own):
            return Day.IMPAIRED
        return Day.COVERED if own else Day.NOT_DUE

    stretches, offset = [], 0
    for kind, grouped in groupby(dates, state):
        run = list(grouped)
        causes = {finding.code for date in run for each in records.get(date, ()) for finding in each.findings}
        stretches.append(Stretch(kind, offset, len(run), run[0], run[-1], tuple(sorted(causes))))
        offset += len(run)
    return stretches
