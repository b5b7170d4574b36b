"""A role matters if the deployment watches it, though the plan may not show whom it lets in."""

from collections.abc import Sequence
from dataclasses import replace

from idwarden.kinds.role_trust import KIND
from idwarden.model import Record, path_of
from idwarden_cli.gate.findings import KindChecks
from idwarden_cli.importers.iam_policies import without_mirrors
from idwarden_cli.importers.resources import Resource, text_of
from idwarden_cli.kinds.role_trust.importer import ROLE

NAME = KIND.name


def _marked(resources: list[Resource], statuses: Sequence[Record]) -> list[Resource]:
    names = {path_of(each.resource) for each in statuses if each.kind == NAME}
    return [
        replace(without_mirrors(each), watched=text_of(each.get("name", "role_name")) in names)
        if each.type is ROLE
        else each
        for each in resources
    ]


CHECKS = KindChecks(lambda forecast: (), _marked)
