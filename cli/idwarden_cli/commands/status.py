"""`idwarden status`."""

from collections import Counter

from typer import Context

from idwarden.coverage.forwarding import COVERAGE
from idwarden.primitives.clock import iso
from idwarden.store.fleet import read_fleet
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.options import (
    Accounts,
    Format,
    Kinds,
    Output,
    example,
)
from idwarden_cli.record_output import exit_status, print_records
from idwarden_cli.statuses import statuses
from idwarden_cli.terminal import note


@example("status --account 111122223333")
def status(context: Context, kinds: Kinds = None, accounts: Accounts = None, output: Output = Format.TABLE) -> int:
    runtime = connect(context).runtime
    records = statuses(runtime, arguments.kinds(kinds or (), COVERAGE), arguments.accounts(accounts or ()))
    print_records(records, output, timed=False)
    totals = ", ".join(
        f"{number:,} {outcome}" for outcome, number in Counter(record.outcome for record in records).most_common()
    )
    note(f"{totals}." if records else "No resource to show. If none has been seen yet, run: idwarden sweep --wait")
    if pause := read_fleet(runtime.table).value.pause_at(runtime.clock.now()):
        until = iso(pause.until) if pause.until else "`idwarden resume`"
        note((f"Restores are paused until {until}, by {pause.by}.", "yellow"))
    return exit_status(records)
