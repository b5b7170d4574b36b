"""The built-in rules for app clients."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from idwarden.config.documents import Body
from idwarden.config.shapes import listing, text
from idwarden.kinds.cognito_client.fields import TOKENS
from idwarden.kinds.protocol import BuiltinRule
from idwarden.kinds.table import forbid
from idwarden.model import Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.hosts import host_matches
from idwarden.primitives.text import series

_PASSWORD_FLOWS = (
    "ALLOW_USER_PASSWORD_AUTH",
    "ALLOW_ADMIN_USER_PASSWORD_AUTH",
    "USER_PASSWORD_AUTH",
    "ADMIN_NO_SRP_AUTH",
)


def _lifetimes(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    for token in TOKENS:
        limit, lifetime = rule.get(token.name), values.get(token.lifetime)
        if limit and lifetime and parse_duration(lifetime) > parse_duration(limit):
            message = f"{token.lifetime} is {lifetime}, and the longest allowed is {limit}."
            yield Finding(
                "token_lifetime", Severity.MEDIUM, message, token.lifetime, limit, lifetime, "Shorten it."
            )


def _callback_hosts(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    if strangers := [url for url in values.get("callback_urls", ()) if not _allowed(url, rule["hosts"])]:
        message = f"Callback URLs lead to hosts that are not allowed: {series(strangers)}."
        fix = "Remove them, or add their hosts to the rule."
        yield Finding("callback_host", Severity.HIGH, message, "callback_urls", rule["hosts"], strangers, fix)


def _allowed(written: str, hosts: list[str]) -> bool:
    try:
        # Browsers read a backslash as a slash, and so must we.
        url = urlsplit(written.replace("\\", "/"))
        if url.scheme not in ("http", "https"):
            return f"{url.scheme}://" in hosts
        return any(host_matches(url.hostname or "", pattern) for pattern in hosts)
    except ValueError:
        return False


RULES = (
    BuiltinRule(
        "token_lifetime",
        "A token lasts longer than allowed.",
        _lifetimes,
        {token.name: token.type.shape for token in TOKENS},
    ),
    forbid(
        "implicit_grant",
        "allowed_oauth_flows",
        ("implicit",),
        "The implicit grant is on, so tokens travel in URLs.",
        "Use the code flow with PKCE.",
    ),
    forbid(
        "plain_password_flow",
        "explicit_auth_flows",
        _PASSWORD_FLOWS,
        "A sign-in flow sends the password itself.",
        "Use ALLOW_USER_SRP_AUTH.",
    ),
    forbid(
        "revocation_off",
        "enable_token_revocation",
        (False,),
        "Token revocation is off, so a stolen refresh token cannot be invalidated.",
        "Set enable_token_revocation to true.",
    ),
    forbid(
        "user_existence_errors",
        "prevent_user_existence_errors",
        ("LEGACY",),
        "Sign-in errors reveal which user names exist.",
        "Set prevent_user_existence_errors to ENABLED.",
    ),
    BuiltinRule(
        "callback_host", "A callback URL's host is not listed.", _callback_hosts, {"hosts": listing(text())}
    ),
)
