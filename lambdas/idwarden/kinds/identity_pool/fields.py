"""What decides who gets which AWS credentials from an identity pool."""

from typing import Any

from idwarden.config.shapes import BOOLEAN, choice, integer, nullable, text
from idwarden.kinds.table import (
    FLAG,
    Field,
    FieldTable,
    KeyedList,
    MapOf,
    Scalar,
    SetOf,
    api_paths,
)
from idwarden.model import Severity
from idwarden.model.events import pick

SERVICE = "cognito-identity"
_HIGH, _ARN = Severity.HIGH, text(longest=2048)
_ADMITTED = "Its users now get AWS credentials from this pool."
_USER_POOLS = KeyedList(
    "provider_name",
    {
        "provider_name": ("ProviderName", text()),
        "client_id": ("ClientId", text()),
        "server_side_token_check": ("ServerSideTokenCheck", BOOLEAN),
    },
    ("provider_name", "client_id"),
)
MAPPINGS = KeyedList(
    "provider",
    {
        "provider": ("Provider", text()),
        "type": ("Type", choice("Token", "Rules")),
        "ambiguous_role_resolution": ("AmbiguousRoleResolution", choice("AuthenticatedRole", "Deny")),
        "position": ("Position", integer(1, 400)),
        "claim": ("Claim", text()),
        "match_type": ("MatchType", choice("Equals", "Contains", "StartsWith", "NotEqual")),
        "value": ("Value", text()),
        "role_arn": ("RoleARN", _ARN),
    },
    ("provider", "position"),
)
# fmt: off
_SETTINGS = (
    Field("name", "IdentityPoolName", Scalar(text(longest=128)), None, Severity.LOW, "the name"),
    Field("allow_unauthenticated_identities", "AllowUnauthenticatedIdentities", FLAG, False, _HIGH, "guest access",
          when={True: "Anyone who knows the pool's ID now gets the guest role's AWS credentials."}),
    Field("allow_classic_flow", "AllowClassicFlow", FLAG, False, _HIGH, "the classic flow",
          when={True: "Users can now ask for any role that trusts this pool, without Cognito's limits on a "
          "session."}),
    Field("cognito_identity_providers", "CognitoIdentityProviders", _USER_POOLS, [], _HIGH, "user pool", _ADMITTED),
    Field("supported_login_providers", "SupportedLoginProviders", MapOf(text()), [], _HIGH, "login provider",
          _ADMITTED),
    Field("openid_connect_provider_arns", "OpenIdConnectProviderARNs", SetOf(_ARN), [], _HIGH, "OIDC provider",
          _ADMITTED),
    Field("saml_provider_arns", "SamlProviderARNs", SetOf(_ARN), [], _HIGH, "SAML provider", _ADMITTED),
    Field("developer_provider_name", "DeveloperProviderName", Scalar(nullable(text())), None, _HIGH,
          "the developer provider", when_changed="A backend with the right to call it can now sign in as anyone."),
)
_ROLES = (
    Field("roles", "Roles", MapOf(_ARN), [], _HIGH, "role", "Those users now get that role's permissions."),
    Field("role_mappings", "RoleMappings", MAPPINGS, [], _HIGH, "role mapping",
          "It decides which role that provider's users get.", "Those users now get the default role."),
)
# fmt: on
FIELDS = FieldTable(*_SETTINGS, *_ROLES)
KNOWN = (*api_paths(FIELDS), "IdentityPoolId", "IdentityPoolTags")
SETTINGS, ROLES = (tuple(field.name for field in group) for group in (_SETTINGS, _ROLES))


def reshaped(data: dict[str, Any]) -> dict[str, Any]:
    """With one role mapping for each rule, and without two values that must not count."""
    shaped, mappings = dict(data), pick(data, "RoleMappings")
    if isinstance(mappings, dict):
        shaped["RoleMappings"] = [
            {"Provider": provider, **each, **rule}
            for provider, each in mappings.items()
            if isinstance(each, dict)
            for rule in _numbered(pick(each, "RulesConfiguration", "Rules")) or [{}]
        ]
    if isinstance(pools := pick(data, "CognitoIdentityProviders"), list):  # a reply spells out the default
        shaped["CognitoIdentityProviders"] = [
            each | {"ServerSideTokenCheck": bool(pick(each, "ServerSideTokenCheck"))}
            for each in pools
            if isinstance(each, dict)
        ]
    return without_secret(shaped)


def without_secret(data: dict[str, Any]) -> dict[str, Any]:
    """Twitter's entry is `key;secret`."""
    if not isinstance(logins := pick(data, "SupportedLoginProviders"), dict):
        return data
    keys = {name: str(value).partition(";")[0] for name, value in logins.items()}
    return data | {"SupportedLoginProviders": keys}


def _numbered(rules: Any) -> list[dict[str, Any]]:
    """The first rule that matches wins, so their order counts."""
    listed = rules if isinstance(rules, list) else []
    return [rule | {"Position": number} for number, rule in enumerate(listed, 1) if isinstance(rule, dict)]
