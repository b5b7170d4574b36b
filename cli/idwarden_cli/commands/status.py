"""`idwarden status`."""

from collections import Counter
from dataclasses import replace

from idwarden.clock import iso
from idwarden.coverage.forwarding import COVERAGE
from idwarden.coverage.health import health_of
from idwarden.model import Outcome, Record, worst
from idwarden.runtime import Runtime
from idwarden.store.cells import read_fleet
from idwarden_cli import arguments
from idwarden_cli.connection import Connection
from idwarden_cli.record_output import exit_status, print_records
from idwarden_cli.terminal import note


def status(connection: Connection, kinds: list[str], accounts: list[str], output: str) -> int:
    runtime = connection.runtime
    records = statuses(runtime, arguments.kinds(kinds, COVERAGE), arguments.accounts(accounts))
    print_records(records, output, timed=False)
    totals = ", ".join(
        f"{number:,} {outcome}" for outcome, number in Counter(record.outcome for record in records).most_common()
    )
    note(f"{totals}." if records else "No resource to show. If none has been seen yet, run: idwarden sweep --wait")
    if pause := read_fleet(runtime.table).value.pause_at(runtime.clock.now()):
        until = iso(pause.until) if pause.until else "`idwarden resume`"
        note((f"Restores are paused until {until}, by {pause.by}.", "yellow"))
    return exit_status(records)


def statuses(runtime: Runtime, kinds: list[str], accounts: list[str]) -> list[Record]:
    """Where the last sweep could not look, what was known before is not passed off as current."""
    records = [
        record
        for prefix in [f"{account}/" for account in accounts] or [""]
        for record in runtime.shelves.statuses(prefix)
    ]
    health = {
        record.account: health_of(runtime, record.account).value.findings
        for record in records
        if record.kind == COVERAGE
    }

    def current(record: Record) -> Record:
        known = health.get(record.account, {})
        blind = (*known.get("account", ()), *known.get(f"{record.region}/{record.kind}", ()))
        if not blind or record.kind == COVERAGE:
            return record
        return replace(
            record,
            outcome=Outcome.ERROR,
            findings=(*blind, *record.findings),
            severity=worst((*blind, *record.findings)),
        )

    return [current(record) for record in records if not kinds or record.kind in kinds]
