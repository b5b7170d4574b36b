"""A user pool's identity providers. A resource ID is `account/region/idp/pool/name`."""

import hashlib
from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.user_pools import NOT_FOUND, POOL_ARNS, POOL_ID, SERVICE, in_primary_region, inside_pool, pool_ids
from idwarden.config.shapes import BOOLEAN, choice, nullable, text
from idwarden.kinds.exchange import Comparison, Live
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import (
    Address,
    Call,
    Calls,
    Does,
    Field,
    FieldTable,
    MapOf,
    Scalar,
    Secret,
    SetOf,
    api_paths,
    table_kind,
    unlisted_digests,
    veiled,
)
from idwarden.model import Finding, Place, Severity, path_of
from idwarden.model.events import HIDDEN, pick, pick_text
from idwarden.primitives.clock import epoch
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command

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
_FROM_METADATA = ("ActiveEncryptionCertificate", "MetadataFile", "SLORedirectBindingURI", "SSORedirectBindingURI")
KNOWN = (
    *api_paths(FIELDS),
    *("CreationDate", "LastModifiedDate", "ProviderName", "UserPoolId"),
    *(f"ProviderDetails.{name}" for name in _FROM_METADATA),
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


def _get(address: Address) -> Live[None] | None:
    pool, name = address.ids
    if not (
        reply := address.api(SERVICE).find(
            "DescribeIdentityProvider", NOT_FOUND, UserPoolId=pool, ProviderName=name
        )
    ):
        return None
    provider = reply["IdentityProvider"]
    values = FIELDS.from_api(reshaped(provider))
    source = values["issuer"] or values["metadata_url"] or f"that {values['provider_type']} provider"
    meaning = f"Whomever {source} vouches for can sign in to the app clients that list it."
    digests = unlisted_digests(provider, KNOWN)
    return Live(values, None, created=epoch(provider["CreationDate"]), meaning=meaning, digests=digests)


def _veil(reply: Reply) -> Reply:
    return {"IdentityProvider": veiled(reply["IdentityProvider"], KNOWN, "ProviderDetails.client_secret")}


def _undo(comparison: Comparison[None], finding: Finding) -> str:
    pool, _, name = path_of(comparison.resource).partition("/")
    where = ("--region", Place.of(comparison.resource).region, "--user-pool-id", pool, f"--provider-name={name}")
    return (
        f"To undo it, send the earlier value with: "
        f"{command('aws', 'cognito-idp', 'update-identity-provider', *where)} ..."
    )


_TABLE = table_kind(
    name="CognitoIdentityProvider",
    noun="identity provider",
    segment="idp",
    scope=Scope(Where.EVERYWHERE, (SERVICE,)),
    identity={
        "user_pool_id": text(POOL_ID, "a user pool ID, such as eu-west-1_Ab12Cd34E", 55),
        "provider_name": text(r"[^\x00-\x1f\x7f]+", "a provider's name", 32),
    },
    fields=FIELDS,
    reads=(
        Grant(("cognito-idp:ListUserPools",), ("*",)),
        Grant(("cognito-idp:DescribeIdentityProvider", "cognito-idp:ListIdentityProviders"), POOL_ARNS),
    ),
    get=_get,
    parents=lambda region: pool_ids(region.cloud, region.place),
    list=lambda pool: [
        each["ProviderName"]
        for each in inside_pool(pool.api(SERVICE), pool.ids[0], "ListIdentityProviders", "Providers")
    ],
    events=Calls(
        "identity-providers",
        SERVICE,
        lambda event: [pick_text(event.request, "userPoolId"), pick_text(event.request, "providerName")],
        (
            Call("CreateIdentityProvider", Does.CREATE),
            Call("UpdateIdentityProvider", Does.REPLACE),
            Call("DeleteIdentityProvider", Does.DELETE),
            Call("DeleteUserPool", Does.DELETE),
        ),
        reshaped,
    ),
    undo=_undo,
    console_url=lambda record: (
        f"/cognito/v2/idp/user-pools/{path_of(record.resource).partition('/')[0]}/overview?region={record.region}"
    ),
)
KIND = replace(
    _TABLE,
    events=replace(_TABLE.events, locate=in_primary_region(_TABLE.events.locate)),
    veils={"DescribeIdentityProvider": _veil},
)
