"""Every kind's importer, and its resource types by each tool's names."""

from idwarden_cli.importers.drafts import Importer
from idwarden_cli.kinds import modules

IMPORTERS: tuple[Importer, ...] = tuple(each.IMPORTER for each in modules("importer"))
_TYPES = [type for importer in IMPORTERS for type in importer.types]
TERRAFORM = {name: type for type in _TYPES for name in type.terraform}
PULUMI = {name: type for type in _TYPES for name in type.pulumi}
CLOUDFORMATION = {name: type for type in _TYPES for name in type.cloudformation}
