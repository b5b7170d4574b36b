"""One importer for each kind that other tools' files can hold. A new one is a new file, and an entry here."""

from idwarden_cli.importers.kinds import cognito_client, oidc_provider, permission_set

IMPORTERS = (cognito_client.IMPORTER, permission_set.IMPORTER, oidc_provider.IMPORTER)
_TYPES = [type for importer in IMPORTERS for type in importer.types]
TERRAFORM = {name: type for type in _TYPES for name in type.terraform}
PULUMI = {name: type for type in _TYPES for name in type.pulumi}
CLOUDFORMATION = {name: type for type in _TYPES for name in type.cloudformation}
