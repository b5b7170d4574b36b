"""`idwarden audit`."""

from itertools import islice
from typing import Annotated

from typer import Context, Option

from idwarden.config.shapes import choice
from idwarden.coverage.forwarding import COVERAGE
from idwarden.model import Outcome
from idwarden.runtime.deployment_records import DEPLOYMENT
from idwarden.store.audit import Query
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import (
    OUTPUT,
    RecordFormat,
    Time,
    example,
)
from idwarden_cli.outside_pipeline import OutsidePipeline
from idwarden_cli.record_output import print_records
from idwarden_cli.terminal import note

_IN_A_TABLE = 50


@example("audit --actor deploy-web --since 24h --output csv")
def audit(
    context: Context,
    resource: Annotated[
        str | None, Option(metavar="ID", help="A resource ID, or any unambiguous part of one.")
    ] = None,
    account: Annotated[str | None, Option(metavar="ID", help="What happened in it, or to access to it.")] = None,
    actor: Annotated[
        str | None, Option(metavar="TEXT", help="A role, user, session or person, or part of one.")
    ] = None,
    kind: str | None = None,
    outcome: str | None = None,
    outside_pipeline: Annotated[
        bool,
        Option(
            "--outside-pipeline",
            help="One record for each call by which an outsider or a break-glass role changed something.",
        ),
    ] = False,
    since: Time = None,
    until: Time = None,
    limit: Annotated[int | None, Option(min=1, help="[default: 50 in a table, otherwise all]")] = None,
    output: Annotated[RecordFormat, OUTPUT] = RecordFormat.TABLE,
) -> int:
    connection = connect(context)
    now = connection.clock.now()
    query = Query(
        account=arguments.accounts([account])[0] if account else None,
        affecting=True,
        actor=actor or None,
        kind=arguments.kinds([kind], COVERAGE, DEPLOYMENT, "Defaults", "Rule", "Team", "Waiver")[0]
        if kind
        else None,
        outcome=arguments.option("--outcome", choice(*map(str, Outcome)), outcome) if outcome else None,
        since=arguments.moment("--since", since, now) if since else None,
        until=arguments.moment("--until", until, now, end_of_day=True) if until else None,
        resource=arguments.resource(connection.runtime, resource, past=True) if resource else None,
    )
    if query.since is not None and query.until is not None and query.since > query.until:
        raise Failure("--since is later than --until, so no record can match.")
    most = limit or (_IN_A_TABLE if output == "table" else None)
    # Where the key does not settle the match, small pages would mean many calls for few records.
    filtered = query.kind or query.outcome or query.actor or query.account or outside_pipeline
    records = connection.runtime.audit.search(
        query, page=0 if most is None else max(most, 200) if filtered else most
    )
    if outside_pipeline:
        records = filter(None, map(OutsidePipeline(connection.runtime).pick, records))
    printed = print_records(islice(records, most), output, runtime=connection.runtime)
    if output == "table" and printed in (0, most) and not (limit and printed):
        note(f"These are the newest {printed}. Use --limit for more." if printed else "No records match.")
    return FINE
