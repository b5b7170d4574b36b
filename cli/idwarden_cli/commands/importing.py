"""`idwarden import`."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated

from typer import Argument, Context, Option

from idwarden.config.documents import NOT_YET_KNOWN, Body
from idwarden.kinds import KINDS
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.document_output import print_documents
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.importers.drafts import Defaults, Draft, finish
from idwarden_cli.importers.formats import Reader
from idwarden_cli.importers.registry import IMPORTERS
from idwarden_cli.importers.stack import Stack, read_stack
from idwarden_cli.options import (
    DocumentFormat,
    DocumentOutput,
    Kinds,
    Role,
    example,
)
from idwarden_cli.terminal import note


@example("import terraform.tfstate --account 111122223333")
def import_files(
    context: Context,
    files: Annotated[list[str], Argument(metavar="FILE...", help="Or - for standard input.")],
    account: Annotated[str | None, Option(metavar="ID", help="The account, where the file does not say.")] = None,
    region: Annotated[str | None, Option(help="The region, where the file does not say.")] = None,
    stack: Annotated[
        str | None, Option(metavar="NAME", help="The deployed stack that has a template's IDs.")
    ] = None,
    role: Role = None,
    kind: Kinds = None,
    output: DocumentOutput = DocumentFormat.YAML,
) -> int:
    account = None if account is None else arguments.accounts([account])[0]
    region = None if region is None else arguments.regions([region])[0]

    def deployed(name: str) -> Stack:
        return read_stack(connect(context), name, account, region, role)

    resources = Reader(account, region, partial(deployed, stack) if stack else None, _warn).read(files)
    defaults = Defaults(account, region, _warn)
    chosen = [each for each in IMPORTERS if each.kind in (arguments.kinds(kind or []) or KINDS)]
    documents = _documents(draft for importer in chosen for draft in importer.drafts(resources, defaults))
    if not documents:
        _warn(f"found no {', '.join(KINDS[each.kind].noun for each in chosen)} or part of one to import.")
    print_documents(documents, output)
    return FINE


def _warn(message: str) -> None:
    note(f"warning: {message}")


def _documents(drafts: Iterable[Draft]) -> list[tuple[str, Body]]:
    """In a stable order, and one for each resource however many files have it. A bad one stops no other."""
    documents: list[tuple[str, Body]] = []
    failures: list[Failure] = []
    first: dict[str, tuple[Body, str]] = {}
    disputed: set[str] = set()
    for draft in drafts:
        try:
            document = finish(draft, _warn)
        except Failure as failure:
            failures.append(failure)
            continue
        if document is None:
            continue
        id, body = document
        if NOT_YET_KNOWN in id or id not in first:
            first[id] = body, draft.resource.where
            documents.append(document)
        elif first[id][0] | {"address": None} != body | {"address": None}:
            disputed.add(id)
            failures.append(
                Failure(f"{draft.resource.where} and {first[id][1]} describe {id} differently. Import one of them.")
            )
    documents = [each for each in documents if each[0] not in disputed]
    if failures and not documents:
        raise Failure(*(line for failure in failures for line in failure.lines))
    for each in failures:
        _warn(f"{' '.join(each.lines)} It is left out.")
    return sorted(documents, key=lambda document: document[0])
