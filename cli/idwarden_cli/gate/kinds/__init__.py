"""The checks that only one kind has."""

from idwarden_cli.gate.kinds import oidc_provider, permission_set, role_trust

CHECKS = {each.NAME: each.CHECKS for each in (oidc_provider, permission_set, role_trust)}
