"""`idwarden status`."""

from collections import Counter
from typing import Annotated

from typer import Context, Option

from idwarden.config.shapes import choice
from idwarden.coverage.forwarding import COVERAGE
from idwarden.model import Outcome, Record, Severity
from idwarden.primitives.clock import iso
from idwarden.primitives.text import count
from idwarden.store.fleet import read_fleet
from idwarden_cli import arguments
from idwarden_cli.connection import connect, stored_directory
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


@example("status --open --min-severity high")
def status(
    context: Context,
    kinds: Kinds = None,
    accounts: Accounts = None,
    only_open: Annotated[
        bool, Option("--open", help="Only those with an open incident, or that cannot be read.")
    ] = False,
    owners: Annotated[
        list[str] | None, Option("--owner", metavar="NAME", help="Only this owner's. May be repeated.")
    ] = None,
    min_severity: Annotated[str | None, Option(metavar="SEVERITY", help=f"One of {', '.join(Severity)}.")] = None,
    output: Output = Format.TABLE,
) -> int:
    least = Severity(arguments.option("--min-severity", choice(*map(str, Severity)), min_severity or "info"))
    runtime = connect(context).runtime
    wanted_kinds = arguments.kinds(kinds or (), COVERAGE)
    if accounts:
        directory = stored_directory(runtime)
        accounts = [*dict.fromkeys(arguments.account(directory, each) for each in accounts)]
    everything = statuses(runtime, wanted_kinds, accounts or [], affecting=True)
    records = [
        each
        for each in everything
        if (each.incident_state == "open" or each.outcome is Outcome.ERROR or not only_open)
        and (not owners or each.owner in owners)
        and _standing_severity(each).rank >= least.rank
    ]
    print_records(records, output, timed=False, runtime=runtime)
    totals = ", ".join(
        f"{number:,} {outcome}" for outcome, number in Counter(each.outcome for each in records).most_common()
    )
    if everything:
        note(f"{totals}." if records else f"Nothing to show, among {count(len(everything), 'resource')}.")
    else:
        note("No resource to show. If none has been seen yet, run: idwarden sweep --wait")
    if pause := read_fleet(runtime.table).value.pause_at(runtime.clock.now()):
        until = iso(pause.until) if pause.until else "`idwarden resume`"
        note((f"Restores are paused until {until}, by {pause.by}.", "yellow"))
    return exit_status(records)


def _standing_severity(record: Record) -> Severity:
    """The end of an incident is as severe as the incident was, and is nothing to look at."""
    return Severity.INFO if record.incident_state == "resolved" else record.severity
