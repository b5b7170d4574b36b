"""Every updatable field of an app client, and the way from AWS's spelling to ours."""

import re
from typing import Any
from urllib.parse import urlsplit

from idwarden.config.shapes import BOOLEAN, Shape, choice, duration, integer, listing, mapping, nullable, text
from idwarden.durations import UNITS, format_duration
from idwarden.events import HIDDEN, pick
from idwarden.frozen import frozen
from idwarden.model import Severity
from idwarden.values import Values

NAME, SEGMENT, SERVICE = "CognitoAppClient", "cognito", "cognito-idp"
UNITS_FIELD = "token_validity_units"
LEGACY_FLOWS = ("ADMIN_NO_SRP_AUTH", "CUSTOM_AUTH_FLOW_ONLY", "USER_PASSWORD_AUTH")
DEFAULT_FLOWS = ["ALLOW_CUSTOM_AUTH", "ALLOW_REFRESH_TOKEN_AUTH", "ALLOW_USER_SRP_AUTH"]
ROTATION_OFF = {"feature": "DISABLED"}
ANALYTICS = {
    "application_id": "ApplicationId",
    "application_arn": "ApplicationArn",
    "role_arn": "RoleArn",
    "external_id": "ExternalId",
    "user_data_shared": "UserDataShared",
}
# In a reply, and never sent back.
READ_ONLY = {
    "UserPoolId",
    "ClientId",
    "ClientSecret",
    "ClientSecretArn",
    "ClientType",
    "CreationDate",
    "LastModifiedDate",
}


@frozen
class Token:
    noun: str
    name: str
    api: str
    default: str
    default_unit: str
    shape: Shape

    @property
    def lifetime(self) -> str:
        return f"{self.name}_validity"

    @property
    def unit(self) -> str:
        return f"{UNITS_FIELD}.{self.name}"


@frozen
class Field:
    name: str
    api: str
    shape: Shape
    default: Any
    noun: str
    severity: Severity
    may_survive: bool = False  # the docs say that omitting it resets it; reports say that it is kept


def _url(written: str) -> str:
    try:
        url = urlsplit(written)
        host = url.hostname
    except ValueError:
        raise ValueError(f"{written[:80]!r} is not a URL.") from None
    if not url.scheme or re.search(r"\s", written) or (url.scheme in ("http", "https") and not host):
        raise ValueError(f"{written[:80]!r} is not an absolute URL.")
    if "#" in written:
        raise ValueError(f"{written[:80]!r} has a fragment, which Cognito refuses.")
    if url.scheme == "http" and host not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError(f"{written[:80]!r} uses http, which Cognito allows for localhost only. Use https.")
    return written


def _rotation(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("feature", "DISABLED") == "DISABLED":
        return ROTATION_OFF
    return {"feature": given["feature"], "retry_grace_period_seconds": given.get("retry_grace_period_seconds") or 0}


def _analytics(given: dict[str, Any]) -> dict[str, Any] | None:
    # With an application's ARN, AWS fills in a role of its own, and refuses to be given it back.
    dropped = ("role_arn", "application_id", "external_id") if given.get("application_arn") else ()
    kept = {key: value for key, value in given.items() if key not in dropped and value not in (None, "")}
    return {"user_data_shared": False, **kept} if kept.keys() - {"user_data_shared"} else None


TOKENS = (
    Token("access token", "access_token", "AccessToken", "1h", "hours", duration("5m", "24h")),
    Token("ID token", "id_token", "IdToken", "1h", "hours", duration("5m", "24h")),
    Token("refresh token", "refresh_token", "RefreshToken", "30d", "days", duration("60m", "3650d")),
)
_URL = text().then(_url)
_ATTRIBUTES = listing(text(longest=2048))
_FLOW = choice(
    "ALLOW_ADMIN_USER_PASSWORD_AUTH",
    "ALLOW_CUSTOM_AUTH",
    "ALLOW_REFRESH_TOKEN_AUTH",
    "ALLOW_TOKEN_EXCHANGE_DELEGATION",
    "ALLOW_TOKEN_EXCHANGE_IMPERSONATION",
    "ALLOW_USER_AUTH",
    "ALLOW_USER_PASSWORD_AUTH",
    "ALLOW_USER_SRP_AUTH",
    *LEGACY_FLOWS,
    future="ALLOW_[A-Z_]+",
)
_ROTATION = mapping(
    {"feature": choice("ENABLED", "DISABLED"), "retry_grace_period_seconds": integer(0, 60)}, ("feature",)
)
_ANALYTICS = mapping({name: BOOLEAN if name == "user_data_shared" else text(longest=2048) for name in ANALYTICS})
_NAME = text(r"[\w\s+=,.@-]+", "a client name, which has letters, digits, spaces and +=,.@_- only", 128)
_SCOPE = text(r"[\x21\x23-\x5B\x5D-\x7E]+", "a scope", 256)
_LOW, _MEDIUM, _HIGH = Severity.LOW, Severity.MEDIUM, Severity.HIGH

# fmt: off
FIELDS = {field.name: field for field in (
    Field("client_name", "ClientName", _NAME, None, "the name", _LOW, may_survive=True),
    Field("auth_session_validity", "AuthSessionValidity", duration("3m", "15m", "minutes"), "3m",
          "the time to finish signing in", _LOW, may_survive=True),
    Field("refresh_token_rotation", "RefreshTokenRotation", _ROTATION.then(_rotation), ROTATION_OFF,
          "refresh token rotation", _HIGH, may_survive=True),
    Field("enable_token_revocation", "EnableTokenRevocation", BOOLEAN, True,
          "token revocation", _HIGH, may_survive=True),
    Field("explicit_auth_flows", "ExplicitAuthFlows", listing(_FLOW), DEFAULT_FLOWS, "sign-in flow", _HIGH),
    Field("prevent_user_existence_errors", "PreventUserExistenceErrors", choice("ENABLED", "LEGACY"), "LEGACY",
          "hiding of user-existence errors", _MEDIUM),
    Field("supported_identity_providers", "SupportedIdentityProviders", listing(text(longest=32)), [],
          "identity provider", _HIGH),
    Field("allowed_oauth_flows_user_pool_client", "AllowedOAuthFlowsUserPoolClient", BOOLEAN, False,
          "OAuth", _HIGH),
    Field("allowed_oauth_flows", "AllowedOAuthFlows", listing(choice("code", "implicit", "client_credentials")),
          [], "OAuth flow", _HIGH),
    Field("allowed_oauth_scopes", "AllowedOAuthScopes", listing(_SCOPE, 50), [], "OAuth scope", _HIGH),
    Field("callback_urls", "CallbackURLs", listing(_URL, 100), [], "callback URL", _HIGH),
    Field("logout_urls", "LogoutURLs", listing(_URL, 100), [], "logout URL", _MEDIUM),
    Field("default_redirect_uri", "DefaultRedirectURI", nullable(_URL), None, "the default redirect URI", _MEDIUM),
    Field("read_attributes", "ReadAttributes", _ATTRIBUTES, [], "readable attribute", _MEDIUM),
    Field("write_attributes", "WriteAttributes", _ATTRIBUTES, [], "writable attribute", _HIGH),
    Field("enable_propagate_additional_user_context_data", "EnablePropagateAdditionalUserContextData", BOOLEAN,
          False, "trust in user context data from the app", _MEDIUM),
    Field("analytics_configuration", "AnalyticsConfiguration", nullable(_ANALYTICS.then(_analytics)), None,
          "the analytics configuration", _LOW),
)}
# fmt: on
UPDATABLE = {
    "TokenValidityUnits",
    *(f"{token.api}Validity" for token in TOKENS),
    *(each.api for each in FIELDS.values()),
}


def from_api(client: dict[str, Any]) -> Values:
    """Copies by allow-list, with AWS's defaults filled in. A value of an unexpected type is left out."""
    values: Values = {}
    for token in TOKENS:
        unit = pick(client, "TokenValidityUnits", token.api) or token.default_unit
        number = pick(client, f"{token.api}Validity") or 0
        if isinstance(unit, str) and unit in UNITS and isinstance(number, int) and 0 <= number < 10**10:
            values[token.lifetime] = format_duration(number * UNITS[unit]) if number else token.default
            values[token.unit] = unit
    for field in FIELDS.values():
        try:
            values[field.name] = _value(field, pick(client, field.api))
        except TypeError:
            continue
    return values


def _value(field: Field, given: Any) -> Any:
    if given is None or given == [] or given == {} or given == "":
        return field.default
    if given == HIDDEN:
        raise TypeError
    if isinstance(field.default, list):
        return sorted({_typed(member, str) for member in _typed(given, list)})
    if field.name == "auth_session_validity":
        return format_duration(_typed(given, int) * 60)
    if field.name == "refresh_token_rotation":
        feature, grace = (
            _typed(pick(given, "Feature"), str),
            _typed(pick(given, "RetryGracePeriodSeconds") or 0, int),
        )
        return _rotation({"feature": feature, "retry_grace_period_seconds": grace})
    if field.name == "analytics_configuration":
        return _analytics({name: pick(given, api) for name, api in ANALYTICS.items()})
    return _typed(given, bool if isinstance(field.default, bool) else str)


def _typed(value: Any, expected: type) -> Any:
    if not isinstance(value, expected):
        raise TypeError
    return value
