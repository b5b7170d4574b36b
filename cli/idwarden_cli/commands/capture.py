"""`idwarden capture`."""

import math
from collections.abc import Iterator
from typing import Annotated

from typer import Context, Option

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import ACTIVE, directory
from idwarden.config.documents import Body
from idwarden.kinds import KINDS, enabled_kinds, whole_read_rates
from idwarden.kinds.exchange import ReadRequest
from idwarden.kinds.protocol import Kind
from idwarden.model import GLOBAL, Place
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.document_output import print_documents
from idwarden_cli.errors import ERROR, FINE, Failure
from idwarden_cli.options import (
    Accounts,
    DocumentFormat,
    DocumentOutput,
    Force,
    Kinds,
    OutDir,
    Role,
    example,
)
from idwarden_cli.terminal import note, working_through


@example("capture --kind CognitoAppClient --account 111122223333 --region eu-west-1")
def capture(
    context: Context,
    kinds: Kinds = None,
    accounts: Accounts = None,
    org: Annotated[bool, Option("--org", help="Every account of the organization.")] = False,
    regions: Annotated[
        list[str] | None, Option("--region", help="[default: the deployment's, or the current one]")
    ] = None,
    out_dir: OutDir = None,
    force: Force = False,
    role: Role = None,
    output: DocumentOutput = DocumentFormat.YAML,
) -> int:
    connection = connect(context)
    if org and accounts:
        raise Failure("Give either --org or --account.")
    named, accounts, regions = (
        arguments.kinds(kinds or ()),
        arguments.accounts(accounts or ()),
        arguments.regions(regions or ()),
    )
    cloud = connection.cloud(role)
    if cloud.settings.control_url is None:
        # Without a deployment, only the arguments can say where Identity Center is.
        center = {
            "identity_center_account": accounts[0] if accounts else None,
            "identity_center_region": regions[0] if regions else None,
        }
        cloud = connection.cloud(role, **center)
    places = [
        (KINDS[name], Place(account, region, KINDS[name].segment))
        for account in (_organization(cloud) if org else accounts or [connection.account])
        for name in named or enabled_kinds(cloud.settings)
        for region in _regions(cloud, KINDS[name], account, regions)
    ]
    failed = []

    def read(pair: tuple[Kind, Place]) -> list[tuple[str, Body]]:
        kind, place = pair
        try:
            return sorted(
                _documents(cloud.paced(whole_read_rates(kind, cloud.settings)), kind, place),
                key=lambda each: each[0],
            )
        except AwsError as error:
            guessed = error.denied and not named and cloud.settings.control_url is None and _is_central(cloud, kind)
            note(f"{place}: {'skipped' if guessed else 'could not be read'}: {error}")
            failed.append(not guessed)
            return []

    documents = [document for found in working_through("Capturing", places, read) for document in found]
    print_documents(documents, output, out_dir, force=force)
    if not documents:
        note("Nothing was found.")
    return ERROR if any(failed) else FINE


def _organization(cloud: Cloud) -> list[str]:
    found = directory(cloud)
    if found.management is None:
        raise Failure(
            "The accounts cannot be listed from here. Use the management account or a delegated administrator."
        )
    accounts = found.covered(cloud.settings) if cloud.settings.organization_id else sorted(found.accounts)
    return [account for account in accounts if found.account(account).state == ACTIVE]


def _is_central(cloud: Cloud, kind: Kind) -> bool:
    return not kind.scope.regions(cloud.settings, "")


def _regions(cloud: Cloud, kind: Kind, account: str, asked: list[str]) -> list[str]:
    usual = list(kind.scope.regions(cloud.settings, account))
    if not asked or usual == [GLOBAL]:
        return usual
    return [region for region in usual if region in asked] if _is_central(cloud, kind) else asked


def _documents(cloud: Cloud, kind: Kind, place: Place) -> Iterator[tuple[str, Body]]:
    cursor, seen = None, set()
    while True:
        page = kind.list_page(cloud, place, cursor, math.inf)
        for resource in (change.resource for change in page.changes if change.resource not in seen):
            seen.add(resource)
            if (live := kind.read(cloud, ReadRequest(resource, whole=True))).exists:
                yield resource, kind.documents.capture(resource, live)
        if (cursor := page.cursor) is None:
            return
