"""`idwarden gate`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Context, Option

from idwarden.model import NEW_ADMINISTRATOR
from idwarden_cli import arguments
from idwarden_cli.connection import connect, stored_directory
from idwarden_cli.errors import DRIFT, FINE
from idwarden_cli.gate.administrators import Administrators
from idwarden_cli.gate.checks import Gate
from idwarden_cli.gate.leftovers import leftovers
from idwarden_cli.gate.matching import planned_resources
from idwarden_cli.gate.output import as_json, markdown, print_text
from idwarden_cli.gate.plan import load_plan
from idwarden_cli.gate.sarif import sarif
from idwarden_cli.gate.verdicts import reported
from idwarden_cli.options import OUTPUT, Role, example
from idwarden_cli.terminal import print_json, working_through


class GateFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"
    SARIF = "sarif"


@example("gate plan.json --account 111122223333 --output markdown")
def gate(
    context: Context,
    file: Annotated[str, Argument(metavar="PLAN.json", help="What `terraform show -json` prints of a plan, or -.")],
    account: Annotated[str | None, Option(metavar="ID", help="The account, where the plan does not say.")] = None,
    role: Role = None,
    output: Annotated[GateFormat, OUTPUT] = GateFormat.TABLE,
) -> int:
    connection = connect(context)
    if account is not None and not account.isdigit():
        account = arguments.account(stored_directory(connection.runtime), account)
    plan = load_plan(file, account and arguments.accounts([account])[0])
    runtime = connection.runtime
    planned = [*planned_resources(runtime, plan)]
    checks = Gate(runtime, connection.cloud(role), stored_directory(runtime), plan)
    checked = [*working_through("Checking", planned, checks.check, parallel=False)]
    findings = [
        *Administrators(checks, checked).findings(),
        *reported(plan, checked, connection.clock.now()),
        *leftovers(runtime, plan, planned),
    ]
    findings.sort(key=lambda each: not each.finding.matters and each.finding.code != NEW_ADMINISTRATOR)
    changing = sorted({each.address for one in planned for each in one.resources} & plan.actions.keys())
    if output == "json":
        print_json([*map(as_json, findings)])
    elif output == "sarif":
        print_json(sarif(findings, file))
    elif output == "markdown":
        print(markdown(findings, len(planned), changing), end="")
    else:
        print_text(findings, len(planned), changing)
    return DRIFT if any(each.finding.matters for each in findings) else FINE
