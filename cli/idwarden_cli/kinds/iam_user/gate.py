"""A user's keys and policies may be in another stack than the user."""

from collections.abc import Sequence

from idwarden.kinds.iam.policies import INLINE, MANAGED
from idwarden.kinds.iam_user.reading import NAME as NAME
from idwarden.model import Record, path_of
from idwarden_cli.gate.findings import KindChecks
from idwarden_cli.importers.iam_policies import with_holders_from_elsewhere
from idwarden_cli.importers.resources import Resource
from idwarden_cli.kinds.iam_user.importer import USER


def _prepared(resources: list[Resource], statuses: Sequence[Record]) -> list[Resource]:
    names = {path_of(each.resource) for each in statuses if each.kind == NAME}
    return with_holders_from_elsewhere(resources, USER, "user", names)


CHECKS = KindChecks(prepared=_prepared, defaults={MANAGED: [], INLINE: []})
