"""The kinds of resource that idwarden guards. A new kind is a new folder, and an entry here."""

import re

from idwarden.aws.quotas import share_of
from idwarden.deployment.settings import Settings
from idwarden.kinds import (
    cognito_client,
    directory_group,
    iam_user,
    identity_center_instance,
    identity_pool,
    identity_provider,
    oidc_provider,
    permission_set,
    role_trust,
    saml_provider,
    user_pool,
)
from idwarden.kinds.protocol import Kind
from idwarden.kinds.registry import register

KINDS = register(
    cognito_client.KIND,
    permission_set.KIND,
    oidc_provider.KIND,
    user_pool.KIND,
    identity_provider.KIND,
    identity_pool.KIND,
    saml_provider.KIND,
    role_trust.KIND,
    directory_group.KIND,
    identity_center_instance.KIND,
    iam_user.KIND,
)


def kind_of(resource: str) -> Kind | None:
    """None for a policy, whatever its name is."""
    found = re.match(r"(?!policy/)[^/]*/[^/]*/([^/]+)", resource)
    return next((kind for kind in KINDS.values() if found and kind.segment == found[1]), None)


def enabled_kinds(settings: Settings) -> dict[str, Kind]:
    return {name: kind for name, kind in KINDS.items() if name in (settings.kinds or KINDS)}


def sweep_rates(kind: Kind, settings: Settings) -> dict[str, float]:
    """Calls a second that one sweep of this kind may make to each service."""
    scopes = [each.scope for each in enabled_kinds(settings).values()]
    return {
        service: share_of(
            service, kind.scope.weight, sum(each.weight for each in scopes if service in each.services)
        )
        for service in kind.scope.services
    }


def whole_read_rates(kind: Kind, settings: Settings) -> dict[str, float]:
    """Reading every part of a resource takes very many calls, so it keeps a sweep's pace wherever it is done."""
    return sweep_rates(kind, settings) if kind.parts else {}
