"""A role matters if the deployment watches it, though the plan may not show a federated principal."""

from collections.abc import Sequence
from dataclasses import replace

from idwarden.kinds.role_trust import KIND
from idwarden.model import Record, path_of
from idwarden_cli.gate.findings import KindChecks
from idwarden_cli.importers.resources import Resource, text_of
from idwarden_cli.kinds.role_trust.importer import ROLE

NAME = KIND.name


def _marked(resources: list[Resource], statuses: Sequence[Record]) -> list[Resource]:
    names = {path_of(each.resource) for each in statuses if each.kind == NAME}
    return [
        replace(each, watched=text_of(each.get("name", "role_name")) in names)
        for each in resources
        if each.type is ROLE
    ]


CHECKS = KindChecks(lambda forecast: (), _marked)
