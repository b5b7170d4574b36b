"""An identity provider's other fields share one attribute with its secret, which idwarden never has."""

from idwarden.kinds.identity_provider import KIND
from idwarden.kinds.identity_provider.fields import FIELDS
from idwarden_cli.kinds.identity_provider.importer import PROVIDER
from idwarden_cli.patches.tables import TablePatcher, same_names

NAME = KIND.name
edits = TablePatcher(PROVIDER, FIELDS, same_names("attribute_mapping", "idp_identifiers"))
