"""What a new identity pool has where its code says nothing."""

from idwarden.kinds.identity_pool import KIND
from idwarden.kinds.identity_pool.fields import FIELDS
from idwarden_cli.gate.findings import KindChecks

NAME = KIND.name
CHECKS = KindChecks(defaults=FIELDS.from_api({}))
