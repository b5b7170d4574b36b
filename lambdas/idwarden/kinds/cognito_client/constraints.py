"""The combinations of fields that Cognito refuses. A field that is absent is unknown, and breaks nothing."""

from collections.abc import Iterator

from idwarden.kinds.cognito_client.fields import LEGACY_FLOWS, TOKENS
from idwarden.model.values import Values
from idwarden.primitives.durations import UNITS, parse_duration


def conflicts(values: Values) -> Iterator[tuple[str, str]]:
    """Each conflict's field, and a sentence about it."""
    yield from _lifetimes(values)
    yield from _sign_in(values)
    yield from _oauth(values)


def _lifetimes(values: Values) -> Iterator[tuple[str, str]]:
    refresh = values.get("refresh_token_validity")
    for token in TOKENS:
        lifetime, unit = values.get(token.lifetime), values.get(token.unit)
        if lifetime and unit and parse_duration(lifetime) % UNITS[unit]:
            yield token.lifetime, f"{lifetime} is not a whole number of {unit}, the unit in token_validity_units."
        if lifetime and refresh and parse_duration(lifetime) > parse_duration(refresh):
            yield token.lifetime, f"{token.noun}s ({lifetime}) cannot outlast refresh tokens ({refresh})."


def _sign_in(values: Values) -> Iterator[tuple[str, str]]:
    flows = values.get("explicit_auth_flows", [])
    legacy = [flow for flow in flows if flow in LEGACY_FLOWS]
    if legacy and any(flow.startswith("ALLOW_") for flow in flows):
        yield "explicit_auth_flows", f"the legacy flow {legacy[0]} cannot be mixed with ALLOW_ flows."
    if "ALLOW_REFRESH_TOKEN_AUTH" in flows and values.get("refresh_token_rotation", {}).get("feature") == "ENABLED":
        yield (
            "explicit_auth_flows",
            "ALLOW_REFRESH_TOKEN_AUTH cannot be used while refresh_token_rotation is ENABLED.",
        )


def _oauth(values: Values) -> Iterator[tuple[str, str]]:
    flows, scopes = values.get("allowed_oauth_flows"), values.get("allowed_oauth_scopes")
    callbacks, enabled = values.get("callback_urls"), values.get("allowed_oauth_flows_user_pool_client")
    if flows and "client_credentials" in flows:
        if len(flows) > 1:
            yield "allowed_oauth_flows", "client_credentials cannot be combined with code or implicit."
        if scopes and "openid" in scopes:
            yield "allowed_oauth_scopes", "client_credentials cannot have the openid scope."
    if enabled and [] in (flows, scopes):
        yield "allowed_oauth_flows_user_pool_client", "OAuth needs allowed_oauth_flows and allowed_oauth_scopes."
    if enabled is not False and callbacks == [] and {"code", "implicit"} & set(flows or ()):
        yield "callback_urls", "the code and implicit flows need a callback URL."
    redirect = values.get("default_redirect_uri")
    if redirect and callbacks is not None and redirect not in callbacks:
        yield "default_redirect_uri", "default_redirect_uri must be one of callback_urls."
