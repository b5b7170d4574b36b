"""`idwarden explain`."""

from typing import Annotated

from typer import Argument

from idwarden.kinds import KINDS
from idwarden.model.records import finding_json
from idwarden_cli.errors import FINE
from idwarden_cli.files.text import STANDARD_INPUT, read_text
from idwarden_cli.options import (
    Format,
    Output,
    example,
)
from idwarden_cli.terminal import print_json, say


@example("explain 'Received a 404 status error: Assignment not found.'")
def explain(
    text: Annotated[list[str], Argument(metavar="TEXT", help="The message, or - for standard input.")],
    output: Output = Format.TABLE,
) -> int:
    [explained] = [kind.explain for kind in KINDS.values() if kind.explain]
    finding = explained(read_text(STANDARD_INPUT, 1) if text == [STANDARD_INPUT] else " ".join(text))
    if output == "json":
        print_json(finding_json(finding))
    else:
        say((f"{finding.code}: ", "bold"), finding.message)
        say(("fix: ", "dim"), finding.fix or "")
    return FINE
