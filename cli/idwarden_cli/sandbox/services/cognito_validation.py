"""What Cognito refuses in an app client. Written apart from idwarden's checks, so that it can catch them out."""

import re

from idwarden.aws.calls import AwsError
from idwarden_cli.sandbox.request import Json

_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
_STANDARD_SCOPES = {"openid", "email", "phone", "profile", "aws.cognito.signin.user.admin"}


def validate(client: Json, providers: set[str], scopes: set[str]) -> None:
    _fields(client)
    _lifetimes(client)
    _urls(client)
    _flows(client)
    _oauth(client)
    for provider in set(client.get("SupportedIdentityProviders", ())) - providers - {"COGNITO"}:
        raise _invalid(f"The provider {provider} does not exist for User Pool {client['UserPoolId']}.")
    for scope in set(client.get("AllowedOAuthScopes", ())) - scopes - _STANDARD_SCOPES:
        raise AwsError("ScopeDoesNotExistException", f"Invalid scope requested: {scope}")


def _invalid(message: str) -> AwsError:
    return AwsError("InvalidParameterException", message)


def _fields(client: Json) -> None:
    analytics = client.get("AnalyticsConfiguration", {})
    constraints = {
        "clientName": re.fullmatch(r"[\w\s+=,.@-]{1,128}", client["ClientName"], re.ASCII),
        "authSessionValidity": 3 <= client["AuthSessionValidity"] <= 15,
        "refreshTokenRotation": 0 <= client.get("RefreshTokenRotation", {}).get("RetryGracePeriodSeconds", 0) <= 60,
        "tokenValidityUnits": set(client["TokenValidityUnits"].values()) <= _SECONDS.keys(),
        "preventUserExistenceErrors": client.get("PreventUserExistenceErrors") in (None, "LEGACY", "ENABLED"),
        "allowedOAuthFlows": set(client.get("AllowedOAuthFlows", ())) <= {"code", "implicit", "client_credentials"},
        "analyticsConfiguration": not ("ApplicationArn" in analytics and "RoleArn" in analytics),
    }
    for name, holds in constraints.items():
        if not holds:
            raise _invalid(f"1 validation error detected: Value at '{name}' failed to satisfy constraint")
    if client["EnablePropagateAdditionalUserContextData"] and "ClientSecret" not in client:
        raise _invalid("Client Secret is required to set EnablePropagateAdditionalUserContextData as true")


def _lifetimes(client: Json) -> None:
    def seconds(token: str, default_unit: str) -> int:
        number = client.get(f"{token}Validity")
        return (
            3600
            if number is None
            else int(number * _SECONDS[client["TokenValidityUnits"].get(token, default_unit)])
        )

    short, refresh = [seconds("AccessToken", "hours"), seconds("IdToken", "hours")], seconds("RefreshToken", "days")
    if not (min(short) >= 300 and max(short) <= min(86400, refresh) and 3600 <= refresh <= 3650 * 86400):
        raise _invalid("Invalid range for token validity.")


def _urls(client: Json) -> None:
    for key in ("CallbackURLs", "LogoutURLs"):
        if len(client.get(key, ())) > 100:
            raise _invalid(f"Value at '{key}' must have length less than or equal to 100")
        for url in client.get(key, ()):
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:[^#\s]*", url):
                raise _invalid(f"{url} is not a valid absolute URL without a fragment.")
            if url.startswith("http:") and not re.match(r"http://(localhost|127\.0\.0\.1|\[::1\])([:/?]|$)", url):
                raise _invalid(f"{url} cannot use the HTTP protocol.")
    if "DefaultRedirectURI" in client and client["DefaultRedirectURI"] not in client.get("CallbackURLs", ()):
        raise _invalid("The default redirect URI must be in the list of callback URLs.")


def _flows(client: Json) -> None:
    flows = client.get("ExplicitAuthFlows", ())
    if len({flow.startswith("ALLOW_") for flow in flows}) > 1:
        raise _invalid("Auth flow name with prefix 'ALLOW' cannot be used with legacy auth flow names.")
    if "ALLOW_REFRESH_TOKEN_AUTH" in flows and client.get("RefreshTokenRotation", {}).get("Feature") == "ENABLED":
        raise _invalid(
            "ALLOW_REFRESH_TOKEN_AUTH is not a permitted ExplicitAuthFlow when refresh token rotation is enabled."
        )


def _oauth(client: Json) -> None:
    flows, scopes = set(client.get("AllowedOAuthFlows", ())), client.get("AllowedOAuthScopes", ())
    enabled = client["AllowedOAuthFlowsUserPoolClient"]
    problems = {
        "client_credentials flow can not be selected along with code flow or implicit flow.": "client_credentials"
        in flows
        and len(flows) > 1,
        "client_credentials flow can not be selected if client does not have a client secret.": "client_credentials"
        in flows
        and "ClientSecret" not in client,
        "openid is not supported with client_credentials flow": "client_credentials" in flows
        and "openid" in scopes,
        "AllowedOAuthFlows and AllowedOAuthScopes are required if the client may use OAuth flows.": enabled
        and not (flows and scopes),
        "CallbackUrls can not be empty when code flow or implicit flow is selected": enabled
        and flows & {"code", "implicit"}
        and not client.get("CallbackURLs"),
    }
    for message, broken in problems.items():
        if broken:
            raise AwsError("InvalidOAuthFlowException", message)
