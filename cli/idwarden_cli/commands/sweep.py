"""`idwarden sweep`."""

from typing import Annotated

from typer import Context, Option

from idwarden.coverage.forwarding import COVERAGE
from idwarden.coverage.scopes import progress_in
from idwarden.model import Outcome
from idwarden.primitives.clock import HOUR
from idwarden.primitives.text import count, series
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import (
    Accounts,
    Format,
    Kinds,
    Output,
    example,
)
from idwarden_cli.record_output import exit_status, needs_attention, print_records
from idwarden_cli.statuses import statuses
from idwarden_cli.terminal import Progress, note, print_json


@example("sweep --account 111122223333 --wait")
def sweep(
    context: Context,
    kinds: Kinds = None,
    accounts: Accounts = None,
    wait: Annotated[bool, Option("--wait", help="Until it has finished, then show what is not in sync.")] = False,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    kinds, accounts = arguments.kinds(kinds or (), COVERAGE), arguments.accounts(accounts or ())
    started = connection.control("sweep", kinds=kinds, accounts=accounts)
    if not wait:
        note(f"Sweeping {count(len(started['accounts']), 'account')}.")
        if output == "json":
            print_json({"accounts": started["accounts"]})
        return FINE
    _wait(connection, started["accounts"], kinds, started["started"])
    records = statuses(connection.runtime, [*kinds, COVERAGE] if kinds else [], accounts)
    wrong = [record for record in records if needs_attention(record) or record.outcome is Outcome.ERROR]
    print_records(records if output == "json" else wrong, output, timed=False, runtime=connection.runtime)
    note(
        f"Swept {count(len(started['accounts']), 'account')}: {count(len(records), 'resource')}, "
        f"{len(wrong):,} with findings."
    )
    return exit_status(records)


def _wait(connection: Connection, accounts: list[str], kinds: list[str], started: float) -> None:
    """Asks after one account at a time, so that waiting costs the same in any organization."""
    pause, moved = 0.1, connection.clock.now()
    with Progress("Accounts swept") as progress:
        for done, account in enumerate(accounts):
            progress.update(done, len(accounts))
            while True:
                stored_progress = progress_in(connection.runtime, account, kinds)
                left = {
                    scope.key: stored.value
                    for scope, stored in stored_progress.items()
                    if not started <= stored.value.started <= stored.value.finished
                }
                if not left:
                    break
                moved = max([moved, *(each.touched for each in left.values())])
                if connection.clock.now() - moved > HOUR / 2:
                    raise Failure(
                        f"The sweep of {account} has stalled at {series(list(left))}. Run: idwarden doctor"
                    )
                connection.clock.sleep(pause := min(pause * 1.2, 5))
            moved = connection.clock.now()
