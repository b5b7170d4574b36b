"""On which days each account was guarded, going by its daily coverage records."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from idwarden.coverage.forwarding import COVERAGE
from idwarden.model import Outcome, Record
from idwarden.primitives.clock import DAY, iso
from idwarden_cli.report.period import Period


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


@dataclass(slots=True)
class _Signs:
    """Of one account on one day."""

    daily: bool = False
    error: bool = False
    causes: tuple[str, ...] = ()


class CoverageDays:
    def __init__(self) -> None:
        self.by_account: dict[str, dict[str, _Signs]] = defaultdict(dict)

    def add(self, record: Record) -> None:
        signs = self.by_account[record.account].setdefault(sys.intern(record.time[:10]), _Signs())
        signs.daily |= record.trigger.event_name == "daily"
        signs.error |= record.outcome is Outcome.ERROR
        signs.causes = tuple({*signs.causes, *(finding.code for finding in record.findings)})


def by_account(period: Period, coverage: CoverageDays, statuses: list[Record]) -> list[AccountCoverage]:
    """The worst first."""
    dates = [iso(day * DAY)[:10] for day in range(int(period.watched_since // DAY), int(period.until // DAY) + 1)]
    seen = {each: dict[str, _Signs]() for each in period.directory.covered(period.settings)} | coverage.by_account
    resources: dict[str, int] = defaultdict(int)
    for status in statuses:
        resources[status.account] += status.kind != COVERAGE
    # The first and the current day are partial, and the records of the oldest have expired.
    expired = period.now - period.settings.retention_days * DAY
    after, today = iso(max(period.installed or period.now, expired))[:10], iso(period.now)[:10]
    rows = [
        AccountCoverage(
            account,
            period.directory.account(account).name,
            resources[account],
            _stretches(dates, days, after, today),
        )
        for account, days in seen.items()
        if period.account in (None, account)
    ]
    return sorted(rows, key=lambda row: (-row.days(Day.GAP), -row.days(Day.IMPAIRED), row.account))


def _stretches(dates: list[str], days: dict[str, _Signs], after: str, before: str) -> list[Stretch]:
    def state(date: str) -> Day:
        own = days.get(date)
        if not (own and own.daily) and after < date < before:
            return Day.GAP
        if own and own.error:
            return Day.IMPAIRED
        return Day.COVERED if own else Day.NOT_DUE

    stretches, offset = [], 0
    for kind, grouped in groupby(dates, state):
        run = list(grouped)
        causes = {code for date in run if date in days for code in days[date].causes}
        stretches.append(Stretch(kind, offset, len(run), run[0], run[-1], tuple(sorted(causes))))
        offset += len(run)
    return stretches
