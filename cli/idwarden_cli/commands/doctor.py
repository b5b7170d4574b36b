"""`idwarden doctor`."""

from dataclasses import asdict
from typing import Annotated

from typer import Context, Option

from idwarden.aws.directory import CLOSED, directory
from idwarden.coverage.forwarding import checked_regions
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.doctor.accounts import account_checks
from idwarden_cli.doctor.home import home_checks
from idwarden_cli.doctor.output import print_checks
from idwarden_cli.errors import DRIFT, FINE, Failure
from idwarden_cli.options import (
    Accounts,
    Format,
    Output,
    Role,
    example,
)
from idwarden_cli.terminal import print_json, working_through


@example("doctor --account 111122223333")
def doctor(
    context: Context,
    accounts: Accounts = None,
    role: Role = None,
    quick: Annotated[bool, Option("--quick", help="Do not search the regions that are not covered.")] = False,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    runtime, cloud = connection.runtime, connection.cloud(role)
    organization = directory(cloud)
    covered, asked = organization.covered(runtime.settings), arguments.accounts(accounts or ())
    if strangers := sorted(set(asked) - set(covered)):
        raise Failure(
            f"This deployment does not cover account {strangers[0]}. See its ous and excluded_accounts settings."
        )
    chosen = [account for account in asked or covered if organization.account(account).state != CLOSED]
    results = working_through(
        "Checking accounts",
        chosen,
        lambda account: list(account_checks(runtime, cloud, organization, account, everywhere=not quick)),
    )
    checks = [*home_checks(runtime, organization, covered), *(check for found in results for check in found)]
    if output == "json":
        print_json([asdict(check) for check in checks])
    else:
        print_checks(checks, organization, checked_regions(runtime.settings), runtime.clock.now())
    return DRIFT if any(check.status == "fail" for check in checks) else FINE
