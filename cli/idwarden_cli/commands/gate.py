"""`idwarden gate`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Context, Option

from idwarden_cli import arguments
from idwarden_cli.connection import connect, stored_directory
from idwarden_cli.errors import DRIFT, FINE
from idwarden_cli.gate.checks import Gate
from idwarden_cli.gate.leftovers import leftovers
from idwarden_cli.gate.matching import planned_resources
from idwarden_cli.gate.output import as_json, markdown, print_text
from idwarden_cli.gate.plan import load_plan
from idwarden_cli.options import OUTPUT, Role, example
from idwarden_cli.terminal import print_json, working_through


class GateFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"


@example("gate plan.json --account 111122223333 --output markdown")
def gate(
    context: Context,
    file: Annotated[str, Argument(metavar="PLAN.json", help="What `terraform show -json` prints of a plan, or -.")],
    account: Annotated[str | None, Option(metavar="ID", help="The account, where the plan does not say.")] = None,
    role: Role = None,
    output: Annotated[GateFormat, OUTPUT] = GateFormat.TABLE,
) -> int:
    account = None if account is None else arguments.accounts([account])[0]
    plan, connection = load_plan(file), connect(context)
    runtime = connection.runtime
    planned = [*planned_resources(runtime, plan, account)]
    checks = Gate(runtime, connection.cloud(role), stored_directory(runtime), plan)
    results = working_through("Checking", planned, checks.findings, parallel=False)
    findings = [*(each for found in results for each in found), *leftovers(runtime, plan, planned)]
    findings.sort(key=lambda each: not each.finding.matters)
    if output == "json":
        print_json([*map(as_json, findings)])
    elif output == "markdown":
        print(markdown(findings, len(planned)), end="")
    else:
        print_text(findings, len(planned))
    return DRIFT if any(each.finding.matters for each in findings) else FINE
