"""What a new app client has where its code says nothing."""

from idwarden.kinds.cognito_client.fields import FIELDS
from idwarden.kinds.cognito_client.fields import NAME as NAME
from idwarden_cli.gate.findings import KindChecks

CHECKS = KindChecks(defaults={name: field.default for name, field in FIELDS.items()})
