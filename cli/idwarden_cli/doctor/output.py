"""The checks as a table of accounts and regions, and a list of what is wrong."""

import shutil

from idwarden.aws.directory import Directory
from idwarden.model import GLOBAL
from idwarden.primitives.clock import DAY, HOUR, MINUTE, epoch
from idwarden.primitives.text import count
from idwarden_cli.doctor.check import NO_EVENT, NO_SWEEP, Check
from idwarden_cli.terminal import Styled, print_table, say

_EXAMPLES = 5
_OF_THE_DEPLOYMENT = (
    "version",
    "concurrency",
    "kinds",
    "trust",
    "intake",
    "subscribers",
    "queues",
    "restores",
    "management_account",
)


def print_checks(checks: list[Check], organization: Directory, regions: tuple[str, ...], now: float) -> None:
    by_account: dict[str, list[Check]] = {}
    for check in checks:
        if check.check not in _OF_THE_DEPLOYMENT:
            by_account.setdefault(check.account, []).append(check)

    def cell(account: str, region: str) -> Styled:
        here = [check for check in by_account[account] if check.region == region]
        failed = dict.fromkeys(check.check for check in here if check.status == "fail")
        return (" ".join(failed), "red") if failed else ("ok", "green") if here else "?"

    def times(account: str, name: str) -> list[str]:
        return [check.message for check in by_account[account] if check.check == name]

    def summary(account: str) -> list[Styled]:
        events, sweeps = times(account, "last_event"), times(account, "last_sweep")
        last_event = max((time for time in events if time != NO_EVENT), default=NO_EVENT if events else "?")
        last_sweep = NO_SWEEP if NO_SWEEP in sweeps else min(sweeps, default="?")
        name = organization.account(account).name or ""
        return [account, name, cell(account, GLOBAL), _age(last_event, now), _age(last_sweep, now)]

    print_table(["account", "name", GLOBAL, "last event", "last sweep"], map(summary, by_account))
    across = max(1, (shutil.get_terminal_size().columns - 12) // (max(map(len, regions)) + 2))
    for start in range(0, len(regions), across):
        some = regions[start : start + across]
        say()
        print_table(["account", *some], ([id, *(cell(id, region) for region in some)] for id in by_account))
    say()
    _print_problems(checks)


def _age(time: str, now: float) -> str:
    if not time[0].isdigit():
        return time
    seconds = max(0, now - epoch(time))
    size, unit = (DAY, "d") if seconds >= 2 * DAY else (HOUR, "h") if seconds >= 2 * HOUR else (MINUTE, "m")
    return f"{seconds // size:.0f}{unit} ago"


def _print_problems(checks: list[Check]) -> None:
    """One cause, such as an old template, may show in every rule of every account. Its fix is said once."""
    alike: dict[tuple[str, str | None, str | None], list[Check]] = {}
    for check in sorted(checks, key=lambda check: check.status):
        if check.status != "ok":
            alike.setdefault((check.status, check.code, check.fix), []).append(check)
    for (status, _, fix), group in alike.items():
        for check in group[:_EXAMPLES]:
            say(
                (f"{status}: ", {"fail": "red", "warn": "yellow"}.get(status, "dim")),
                f"{check.account} {check.region} {check.check}: {check.message}",
            )
        if rest := group[_EXAMPLES:]:
            where = count(len({check.account for check in rest}), "account")
            say((f"  and {len(rest):,} more in {where}, which --output json lists", "dim"))
        if fix:
            say(("  fix: ", "dim"), fix)
    for check in checks:
        if check.check == "version" and check.status == "ok":
            say(check.message)
    numbers = {
        noun: sum(check.status == status for check in checks)
        for status, noun in (("fail", "problem"), ("warn", "warning"))
    }
    totals = ", ".join(count(number, noun) for noun, number in numbers.items() if number)
    say(f"{totals}." if totals else "Every check passed.")
