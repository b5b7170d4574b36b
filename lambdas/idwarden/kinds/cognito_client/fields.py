"""Every updatable field of an app client, and the way from AWS's spelling to ours."""

import re
from typing import Any
from urllib.parse import urlsplit

from idwarden.config.shapes import BOOLEAN, choice, integer, mapping, nullable, text
from idwarden.kinds.table import FLAG, Duration, FieldTable, Scalar, SetOf, Struct
from idwarden.kinds.table.fields import Field
from idwarden.model import Severity
from idwarden.model.values import Values
from idwarden.primitives.durations import UNITS, format_duration
from idwarden.primitives.frozen import frozen

NAME = "CognitoAppClient"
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


# The docs say that an update resets these if it leaves them out. Reports say that it keeps them.
MAY_SURVIVE = ("client_name", "auth_session_validity", "refresh_token_rotation", "enable_token_revocation")


@frozen
class Token:
    noun: str
    name: str
    api: str
    default: str
    default_unit: str
    type: Duration

    @property
    def lifetime(self) -> str:
        return f"{self.name}_validity"

    @property
    def unit(self) -> str:
        return f"{UNITS_FIELD}.{self.name}"


@frozen
class Facts:
    flows_unset: bool = False
    rotation_unset: bool = False
    unknown_fields: tuple[str, ...] = ()  # their names only: a new field could be a new secret


def _rotation(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("feature", "DISABLED") == "DISABLED":
        return ROTATION_OFF
    return {"feature": given["feature"], "retry_grace_period_seconds": given.get("retry_grace_period_seconds") or 0}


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


def _analytics(given: dict[str, Any]) -> dict[str, Any] | None:
    # With an application's ARN, AWS fills in a role of its own, and refuses to be given it back.
    dropped = ("role_arn", "application_id", "external_id") if given.get("application_arn") else ()
    kept = {key: value for key, value in given.items() if key not in dropped and value not in (None, "")}
    return {"user_data_shared": False, **kept} if kept.keys() - {"user_data_shared"} else None


_URL = text().then(_url)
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
_ROTATION = Struct(
    mapping({"feature": choice("ENABLED", "DISABLED"), "retry_grace_period_seconds": integer(0, 60)}, ("feature",)),
    {"feature": "Feature", "retry_grace_period_seconds": "RetryGracePeriodSeconds"},
    _rotation,
)
_ANALYTICS = mapping({name: BOOLEAN if name == "user_data_shared" else text(longest=2048) for name in ANALYTICS})
_NAME = text(r"[\w\s+=,.@-]+", "a client name, which has letters, digits, spaces and +=,.@_- only", 128)
_SCOPE = text(r"[\x21\x23-\x5B\x5D-\x7E]+", "a scope", 256)


_ATTRIBUTES = SetOf(text(longest=2048))
_DEFAULTS_APPLY = "An empty list widens access to the default attributes."
_PLAIN_PASSWORD, _APPS_FAIL = "Passwords can now be sent as they are.", "Apps that use it now fail."
_LOW, _MEDIUM, _HIGH = Severity.LOW, Severity.MEDIUM, Severity.HIGH

TOKENS = (
    Token("access token", "access_token", "AccessToken", "1h", "hours", Duration("5m", "24h")),
    Token("ID token", "id_token", "IdToken", "1h", "hours", Duration("5m", "24h")),
    Token("refresh token", "refresh_token", "RefreshToken", "30d", "days", Duration("60m", "3650d")),
)
# fmt: off
FIELDS = FieldTable(
    Field("client_name", "ClientName", Scalar(_NAME), None, _LOW, "the name"),
    *(Field(each.lifetime, f"{each.api}Validity", each.type, each.default, _HIGH, f"the {each.noun}'s lifetime",
            protects=True) for each in TOKENS),
    *(Field(each.unit, f"TokenValidityUnits.{each.api}", Scalar(choice(*UNITS)), each.default_unit, _LOW, "unit")
      for each in TOKENS),
    Field("auth_session_validity", "AuthSessionValidity", Duration("3m", "15m", "minutes"), "3m", _LOW,
          "the time to finish signing in"),
    Field("refresh_token_rotation", "RefreshTokenRotation", _ROTATION, ROTATION_OFF, _HIGH,
          "refresh token rotation", protects=True),
    Field("enable_token_revocation", "EnableTokenRevocation", FLAG, True, _HIGH, "token revocation",
          when={False: "Signing out no longer invalidates a stolen refresh token."}),
    Field("explicit_auth_flows", "ExplicitAuthFlows", SetOf(_FLOW), DEFAULT_FLOWS, _HIGH, "sign-in flow",
          when=dict.fromkeys(("ALLOW_USER_PASSWORD_AUTH", "ALLOW_ADMIN_USER_PASSWORD_AUTH"), _PLAIN_PASSWORD),
          when_removed=_APPS_FAIL, protects=True),
    Field("prevent_user_existence_errors", "PreventUserExistenceErrors", Scalar(choice("ENABLED", "LEGACY")),
          "LEGACY", _MEDIUM, "hiding of user-existence errors",
          when={"LEGACY": "Anyone can now find out which user names exist."}),
    Field("supported_identity_providers", "SupportedIdentityProviders", SetOf(text(longest=32)), [], _HIGH,
          "identity provider", "Its users can now sign in.", "Its users can no longer sign in."),
    Field("allowed_oauth_flows_user_pool_client", "AllowedOAuthFlowsUserPoolClient", FLAG, False, _HIGH, "OAuth",
          when={False: "Managed login and the OAuth endpoints stop working for it."}),
    Field("allowed_oauth_flows", "AllowedOAuthFlows", SetOf(choice("code", "implicit", "client_credentials")), [],
          _HIGH, "OAuth flow", when_removed=_APPS_FAIL, when={"implicit": "Tokens now travel in URLs."}),
    Field("allowed_oauth_scopes", "AllowedOAuthScopes", SetOf(_SCOPE, 50), [], _HIGH, "OAuth scope",
          when_removed="Apps that ask for it now fail."),
    Field("callback_urls", "CallbackURLs", SetOf(_URL, 100), [], _HIGH, "callback URL",
          "Authorization codes and tokens can be sent there.", "Sign-ins that return there now fail."),
    Field("logout_urls", "LogoutURLs", SetOf(_URL, 100), [], _MEDIUM, "logout URL"),
    Field("default_redirect_uri", "DefaultRedirectURI", Scalar(nullable(_URL)), None, _MEDIUM,
          "the default redirect URI"),
    Field("read_attributes", "ReadAttributes", _ATTRIBUTES, [], _MEDIUM, "readable attribute",
          when_emptied=_DEFAULTS_APPLY),
    Field("write_attributes", "WriteAttributes", _ATTRIBUTES, [], _HIGH, "writable attribute",
          when_emptied=_DEFAULTS_APPLY, protects=True),
    Field("enable_propagate_additional_user_context_data", "EnablePropagateAdditionalUserContextData", FLAG, False,
          _MEDIUM, "trust in user context data from the app",
          when={True: "The app can now name the IP address that is judged."}),
    Field("analytics_configuration", "AnalyticsConfiguration", Struct(nullable(_ANALYTICS), ANALYTICS, _analytics),
          None, _LOW, "the analytics configuration"),
)
# fmt: on
TOKEN_FIELDS = {name for token in TOKENS for name in (token.lifetime, token.unit)}
UPDATABLE = {field.api.partition(".")[0] for field in FIELDS.values()}


def from_api(client: dict[str, Any]) -> Values:
    """A lifetime is a number and a unit, which the table cannot read one at a time."""
    values = {name: value for name, value in FIELDS.from_api(client).items() if name not in TOKEN_FIELDS}
    tokens: Values = {}
    for token in TOKENS:
        unit = FIELDS[token.unit].given_in(client) or token.default_unit
        number = FIELDS[token.lifetime].given_in(client) or 0
        if isinstance(unit, str) and unit in UNITS and isinstance(number, int) and 0 <= number < 10**10:
            tokens[token.lifetime] = format_duration(number * UNITS[unit]) if number else token.default
            tokens[token.unit] = unit
    return tokens | values


def to_api(values: Values) -> dict[str, Any]:
    params = FIELDS.to_api(values)
    return params | {(key := f"{token.api}Validity"): params[key] // UNITS[values[token.unit]] for token in TOKENS}
