"""`idwarden rebind`."""

from typing import Annotated

from typer import Context, Option

from idwarden.model import Outcome
from idwarden_cli import arguments
from idwarden_cli.commands.orders import outcome_of_order
from idwarden_cli.connection import connect
from idwarden_cli.errors import ERROR, FINE, Failure
from idwarden_cli.options import (
    Format,
    Id,
    Output,
    Reason,
    example,
)


@example("rebind api.pulumi.com/oidc --owner team-data --to arn:aws:iam::111122223333:role/deploy-data")
def rebind(
    context: Context,
    id: Id,
    owner: Annotated[str, Option(metavar="NAME")],
    to: Annotated[str | None, Option(metavar="ARN", help="[default: whichever claimant writes next]")] = None,
    reason: Reason = None,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    resource = arguments.resource(connection.runtime, id)
    status = connection.runtime.resources.load("", resource).state.shown.status
    if not status or owner not in status.details.get("bindings", {}):
        raise Failure(f"No owner {owner!r} is bound to a role on {resource}.")
    sent = connection.control("rebind", resource=resource, owner=owner, role=to, reason=reason)
    return ERROR if outcome_of_order(connection, resource, sent, output).outcome is Outcome.ERROR else FINE
