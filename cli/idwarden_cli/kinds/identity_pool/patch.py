"""The settings of an identity pool that are one attribute each."""

from idwarden.kinds.identity_pool import KIND
from idwarden.kinds.identity_pool.fields import FIELDS
from idwarden_cli.kinds.identity_pool.importer import POOL
from idwarden_cli.patches.tables import TablePatcher, same_names

NAME = KIND.name
# Not the login providers: Twitter's entry also holds a secret, which idwarden never has.
_TERRAFORM = {
    **same_names("allow_unauthenticated_identities", "allow_classic_flow"),
    **same_names("openid_connect_provider_arns", "saml_provider_arns", "developer_provider_name"),
    "name": "identity_pool_name",
}
edits = TablePatcher(POOL, FIELDS, _TERRAFORM)
