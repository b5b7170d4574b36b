"""The checks that only one kind has."""

from idwarden_cli.gate.findings import KindChecks
from idwarden_cli.kinds import modules

CHECKS: dict[str, KindChecks] = {each.NAME: each.CHECKS for each in modules("gate")}
