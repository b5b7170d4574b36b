"""`idwarden export` and `idwarden history`."""

from typing import Annotated

from typer import Context, Option

from idwarden.config.documents import Body, Config
from idwarden.kinds import KINDS
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.document_output import print_documents
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import (
    DocumentFormat,
    DocumentOutput,
    Force,
    Format,
    Id,
    OutDir,
    Output,
    example,
)
from idwarden_cli.terminal import print_json, print_table


def effective(config: Config, source: str | None = None) -> list[Body]:
    """The documents as they would have to read for files and deployment to agree."""
    if config.retired:
        return []
    amended = config.adopted and config.kind in KINDS
    bodies = (
        KINDS[config.kind].documents.amend(config.documents, config.adopted)
        if amended
        else [each.body for each in config.documents]
    )
    return [
        body for document, body in zip(config.documents, bodies, strict=True) if source in (None, document.source)
    ]


@example("export > config/all.yaml")
def export(
    context: Context,
    source: Annotated[str | None, Option(metavar="NAME", help="Only what was applied with this source.")] = None,
    out_dir: OutDir = None,
    force: Force = False,
    output: DocumentOutput = DocumentFormat.YAML,
) -> int:
    configs = connect(context).runtime.configs.everything()
    print_documents(
        [(resource, body) for resource, config in configs.items() for body in effective(config, source)],
        output,
        out_dir,
        force=force,
    )
    return FINE


@example("history operations --revision 3")
def history(
    context: Context,
    id: Id,
    revision: Annotated[int | None, Option(min=1, help="Print this version's documents.")] = None,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    resource = arguments.resource(connection.runtime, id, past=True)
    versions = [
        each for each in connection.runtime.configs.versions(resource) if revision in (None, each.config.revision)
    ]
    if not versions:
        raise Failure(
            f"{resource} has no revision {revision}." if revision else f"{resource} has never had a desired config."
        )
    if revision:
        print_documents([(resource, body) for body in effective(versions[0].config)], output)
        return FINE
    rows = [
        {
            "revision": each.config.revision,
            "time": each.time,
            "by": each.actor.arn if each.actor else None,
            "how": each.trigger.event_name or str(each.trigger.type),
            "commit": each.trigger.commit,
            "reason": each.trigger.reason,
        }
        for each in versions
    ]
    if output == "json":
        print_json([{**row, "documents": effective(each.config)} for row, each in zip(rows, versions, strict=True)])
    else:
        print_table(list(rows[0]), [[str(value or "") for value in row.values()] for row in rows])
    return FINE
