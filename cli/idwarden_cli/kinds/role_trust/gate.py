"""A role matters if the deployment watches it, or if the plan does not show whom it lets in."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from idwarden.kinds.iam.policies import INLINE, MANAGED
from idwarden.kinds.role_trust import KIND, wording
from idwarden.kinds.role_trust.statements import TRUST, statement_in
from idwarden.model import Finding, Place, Record, path_of
from idwarden.model.values import Values
from idwarden_cli.gate.findings import KindChecks
from idwarden_cli.importers.iam_policies import with_holders_from_elsewhere, without_mirrors
from idwarden_cli.importers.resources import PENDING, Resource, text_of
from idwarden_cli.kinds.oidc_provider.gate import open_to_other_tenants
from idwarden_cli.kinds.role_trust.importer import ROLE

NAME = KIND.name


def _marked(resources: list[Resource], statuses: Sequence[Record]) -> list[Resource]:
    names = {path_of(each.resource) for each in statuses if each.kind == NAME}

    def matters(role: Resource) -> bool:
        policy = role.get("assume_role_policy", "assume_role_policy_document")
        return text_of(role.get("name", "role_name")) in names or policy is PENDING

    return [
        replace(without_mirrors(each), watched=matters(each)) if each.type is ROLE else each
        for each in with_holders_from_elsewhere(resources, ROLE, "role", names)
    ]


def _too_wide(resource: str, values: Values) -> Iterator[Finding]:
    """The deployment has what concerns an issuer's other tenants as a finding of that provider."""
    members, name = values.get(TRUST, []), path_of(resource)
    yield from wording.too_wide(name, Place.of(resource).account, members)
    role = {"RoleName": name, "AssumeRolePolicyDocument": {"Statement": [*map(json.loads, members)]}}
    for principal in sorted({each for member in members for each in statement_in(member).principals("Federated")}):
        yield from open_to_other_tenants(role, principal)


CHECKS = KindChecks(prepared=_marked, standing=_too_wide, defaults={MANAGED: [], INLINE: []})
