"""What decides whom a user pool's identity provider can sign in."""

import hashlib
from typing import Any

from idwarden.config.shapes import BOOLEAN, choice, nullable, text
from idwarden.kinds.table import (
    Field,
    FieldTable,
    MapOf,
    Scalar,
    Secret,
    SetOf,
    api_paths,
)
from idwarden.model import Severity
from idwarden.model.events import HIDDEN, pick

_TEXT, _HIGH = Scalar(nullable(text(longest=2048))), Severity.HIGH
_TYPES = choice("SAML", "Facebook", "Google", "LoginWithAmazon", "SignInWithApple", "OIDC", future="[A-Z][A-Za-z]+")
_FILLED_IN = (("username", "sub"), ("username", "id"), ("username", "user_id"))
_VOUCHES = "Whoever answers there can sign in as any of this provider's users."
# fmt: off
_DETAILS = (
    Field("issuer", "ProviderDetails.oidc_issuer", _TEXT, None, _HIGH, "the issuer", when_changed=_VOUCHES),
    *(Field(f"endpoints.{name}", f"ProviderDetails.{name}", _TEXT, None, _HIGH, f"the endpoint {name}",
          when_changed=_VOUCHES)
      for name in ("authorize_url", "token_url", "attributes_url", "jwks_uri")),
    Field("client_id", "ProviderDetails.client_id", _TEXT, None, _HIGH, "the client ID at the provider",
          when_changed="Users of that application can now sign in."),
    Field("has_client_secret", "ProviderDetails.client_secret", Secret(), False, Severity.LOW, "the client secret"),
    Field("metadata_url", "ProviderDetails.MetadataURL", _TEXT, None, _HIGH, "the SAML metadata's URL",
          when_changed=_VOUCHES),
    Field("metadata_digest", "MetadataDigest", _TEXT, None, _HIGH, "the SAML metadata's digest",
          when_changed="Whoever has the keys in it can sign in as any of this provider's users."),
    Field("idp_initiated", "ProviderDetails.IDPInit", Scalar(BOOLEAN.then(lambda on: str(on).lower())), "false",
          Severity.MEDIUM,
          "sign-in that the provider starts", when={"true": "Assertions that nobody asked for are now accepted."}),
)
FIELDS = FieldTable(
    Field("provider_type", "ProviderType", Scalar(_TYPES), None, _HIGH, "the type"),
    *_DETAILS,
    Field("attribute_mapping", "AttributeMapping", MapOf(text(longest=2048)), [], _HIGH, "attribute mapping",
          "The provider now decides that attribute of its users, which apps may rely on for access."),
    Field("idp_identifiers", "IdpIdentifiers", SetOf(text(longest=40), 50), [], _HIGH, "identifier",
          "Users with that identifier or email domain are now sent to this provider."),
)
# fmt: on
FROM_METADATA = ("ActiveEncryptionCertificate", "MetadataFile", "SLORedirectBindingURI", "SSORedirectBindingURI")
KNOWN = (
    *api_paths(FIELDS),
    *("CreationDate", "LastModifiedDate", "ProviderName", "UserPoolId"),
    *(f"ProviderDetails.{name}" for name in FROM_METADATA),
)


def reshaped(data: dict[str, Any]) -> dict[str, Any]:
    """With a digest of the metadata. Cognito makes a user name mapping by itself, so that one does not count."""
    metadata, mapping = pick(data, "ProviderDetails", "MetadataFile"), pick(data, "AttributeMapping")
    shaped = dict(data)
    if isinstance(mapping, dict):
        shaped["AttributeMapping"] = {
            key: value for key, value in mapping.items() if (key, value) not in _FILLED_IN
        }
    if isinstance(metadata, str):
        shaped["MetadataDigest"] = (
            metadata
            if metadata == HIDDEN
            else hashlib.sha256(metadata.strip().encode(errors="replace")).hexdigest()
        )
    return shaped
