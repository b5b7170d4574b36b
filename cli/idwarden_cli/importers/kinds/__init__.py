"""One importer for each kind that other tools' files can hold. A new one is a new file, and an entry here."""

from idwarden_cli.importers.drafts import Importer
from idwarden_cli.importers.kinds import (
    cognito_client,
    directory_group,
    identity_center_instance,
    identity_pool,
    identity_provider,
    oidc_provider,
    permission_set,
    role_trust,
    saml_provider,
    user_pool,
)

IMPORTERS: tuple[Importer, ...] = tuple(
    each.IMPORTER
    for each in (
        cognito_client,
        permission_set,
        oidc_provider,
        user_pool,
        identity_provider,
        identity_pool,
        saml_provider,
        role_trust,
        directory_group,
        identity_center_instance,
    )
)
_TYPES = [type for importer in IMPORTERS for type in importer.types]
TERRAFORM = {name: type for type in _TYPES for name in type.terraform}
PULUMI = {name: type for type in _TYPES for name in type.pulumi}
CLOUDFORMATION = {name: type for type in _TYPES for name in type.cloudformation}
