"""Writing an identity provider's values back. Its client secret is sent back as it is, and never kept."""

from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.user_pools import SERVICE
from idwarden.kinds.exchange import Comparison, Step, original_key
from idwarden.kinds.identity_provider.fields import FIELDS, FROM_METADATA
from idwarden.kinds.protocol import Removal
from idwarden.kinds.table import ReplaceAll, originals, overlaid, writes
from idwarden.kinds.table.overlays import put_at
from idwarden.kinds.table.writes import NOT_KEPT
from idwarden.model import Place, path_of
from idwarden.model.values import Atoms, Difference, Values
from idwarden.primitives.frozen import replace
from idwarden.primitives.redaction import has_redaction

_DIGEST, _SECRET, _FILE = "metadata_digest", "has_client_secret", "MetadataFile"
_PLAIN_DETAILS = tuple(
    f"ProviderDetails.{name}"
    for name in (
        "EncryptedResponses", "IDPSignout", "RequestSigningAlgorithm", "api_version", "attributes_request_method",
        "attributes_url_add_attributes", "authorize_scopes", "token_request_method",
    )
)  # fmt: skip


def originals_of(provider: Reply, values: Values, digests: Atoms) -> dict[str, Any]:
    metadata = provider.get("ProviderDetails", {}).get(_FILE)
    kept = {original_key(_DIGEST, values[_DIGEST]): metadata} if metadata and not has_redaction(metadata) else {}
    return originals(provider, digests, _PLAIN_DETAILS) | kept


def _about(resource: str) -> dict[str, str]:
    return dict(zip(("UserPoolId", "ProviderName"), path_of(resource).split("/", 1), strict=True))


def _update(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    plain = [each for each in comparison.differences if each.field not in (_DIGEST, _SECRET)]
    provider = overlaid(comparison.live.reply, FIELDS, replace(comparison, differences=plain), values)
    details = provider.get("ProviderDetails", {})
    if values[_DIGEST] != comparison.live.values[_DIGEST]:
        put_at(details, [_FILE], comparison.originals.get(original_key(_DIGEST, values[_DIGEST])))
    dropped = {*FROM_METADATA, *([] if values[_SECRET] else ["client_secret"])} - {_FILE}
    params = {
        "ProviderDetails": {key: value for key, value in details.items() if key not in dropped},
        "AttributeMapping": provider.get("AttributeMapping", {}),
        "IdpIdentifiers": provider.get("IdpIdentifiers", []),
    }
    return _about(comparison.resource) | params | {key: provider[key] for key in provider.keys() & {"AcrMapping"}}


def _refuses(comparison: Comparison[None], difference: Difference) -> str | None:
    if comparison.live.values["provider_type"] == "SignInWithApple":
        return "An update needs Apple's private key, which Cognito never shows. Use the tool that manages it."
    if difference.field == "provider_type" or (difference.field == _SECRET and difference.desired):
        return "Neither its type nor its secret can be written back. Use the tool that manages it."
    is_lost = difference.desired and original_key(_DIGEST, difference.desired) not in comparison.originals
    return NOT_KEPT if difference.field == _DIGEST and is_lost else None


def _dependents(resource: str, live: object) -> tuple[str, str]:
    pool, name = _about(resource).values()
    return replace(Place.of(resource), segment="cognito").resource(pool, ""), f"identity_providers:{name}"


WRITES = writes(
    ReplaceAll(SERVICE, "UpdateIdentityProvider", _update, unlisted=_PLAIN_DETAILS),
    fields=FIELDS,
    refuses=_refuses,
    removal=Removal[None](
        lambda resource, live: Step("delete it", SERVICE, "DeleteIdentityProvider", _about(resource)), _dependents
    ),
)
