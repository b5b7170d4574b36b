"""The settings of the instance that an API reads."""

from idwarden.config.shapes import text
from idwarden.kinds.table import Field, FieldTable, KeyedList, MapOf
from idwarden.model import Severity

ISSUERS, ATTRIBUTES = "trusted_token_issuers", "access_control_attributes"
CONFIGURATION = "InstanceAccessControlAttributeConfiguration"
ISSUER = {
    "name": ("Name", text()),
    "issuer_url": ("IssuerUrl", text()),
    "claim_attribute_path": ("ClaimAttributePath", text()),
    "identity_store_attribute_path": ("IdentityStoreAttributePath", text()),
}
ISSUER_LIST = KeyedList("name", ISSUER, ("issuer_url",))
# fmt: off
FIELDS = FieldTable(
    Field(ISSUERS, "Issuers", ISSUER_LIST, [], Severity.HIGH, "trusted token issuer",
          "Applications that accept it exchange its tokens for the identity of any user.",
          "Applications that rely on it can no longer exchange its tokens."),
    Field(ATTRIBUTES, "Attributes", MapOf(text()), [], Severity.HIGH, "attribute for access control",
          "It becomes a session tag, so whoever can edit that attribute decides what tag-based policies allow.",
          "Policies that test that session tag no longer match, Denies included."),
)
# fmt: on
