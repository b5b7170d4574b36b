"""The one write that restores an app client. An update replaces, so it sends every field."""

from typing import Any

from idwarden.aws.user_pools import SERVICE
from idwarden.kinds.cognito_client.constraints import conflicts
from idwarden.kinds.cognito_client.documents import declares_flows_unset
from idwarden.kinds.cognito_client.fields import DEFAULT_FLOWS, TOKENS, Facts, to_api
from idwarden.kinds.exchange import Comparison, Step, Unsafe
from idwarden.kinds.protocol import Removal
from idwarden.kinds.table import ReplaceAll
from idwarden.model import Finding, Place, Severity, path_of
from idwarden.model.values import Values, by_field
from idwarden.primitives.durations import UNITS, parse_duration
from idwarden.primitives.redaction import has_redaction, redacted
from idwarden.primitives.text import series


def _update_params(comparison: Comparison[Facts], values: Values) -> dict[str, Any]:
    live, changed, values = comparison.live, by_field(comparison.differences), dict(values)
    if live.facts.unknown_fields:
        raise Unsafe(
            Finding(
                "unknown_field",
                Severity.HIGH,
                f"Not restored: the client has {series(live.facts.unknown_fields)}, which this version of idwarden "
                "does not know. An update would reset it.",
                fix="Upgrade idwarden, or correct the client with the tool that manages it.",
            )
        )
    refused = []
    for token in TOKENS:
        seconds = parse_duration(values[token.lifetime])
        # An unmanaged unit is left alone unless the lifetime cannot be written in it.
        if token.unit not in comparison.target and seconds % UNITS[values[token.unit]]:
            values[token.unit] = next(unit for unit in reversed(UNITS) if seconds % UNITS[unit] == 0)
        if seconds % UNITS[values[token.unit]]:
            refused.append(f"{values[token.lifetime]} is no whole number of {values[token.unit]}.")
    stays_unset = (
        declares_flows_unset(comparison.documents) if "explicit_auth_flows" in changed else live.facts.flows_unset
    )
    if stays_unset and values["explicit_auth_flows"] == DEFAULT_FLOWS:
        values["explicit_auth_flows"] = []
    if refused := refused or [conflict for _, conflict in conflicts(values)]:
        raise Unsafe(
            Finding(
                "restore_conflict",
                Severity.HIGH,
                f"Not restored, because AWS would refuse it: {' '.join(refused)} The conflict is with a live value "
                "that idwarden may not change.",
                fix="Declare both fields in the desired config, or correct the other one by hand.",
            )
        )
    params = {**_about(comparison.resource), **_with_credentials(to_api(values), live.urls)}
    if live.facts.rotation_unset and "refresh_token_rotation" not in changed:
        # Left out, it stays unset whether an update keeps or resets it. An explicit DISABLED would show in
        # Terraform's next plan.
        del params["RefreshTokenRotation"]
    return params


def _with_credentials(params: dict[str, Any], live_urls: tuple[str, ...]) -> dict[str, Any]:
    """A live URL is sent back as it is, though all else knows it only in its redacted form."""

    def whole(url: str) -> list[str]:
        return [*dict.fromkeys(each for each in live_urls if redacted(each) == url)] if has_redaction(url) else []

    params = dict(params)
    for key in params.keys() & {"CallbackURLs", "LogoutURLs"}:
        params[key] = [each for url in params[key] for each in whole(url) or [url]]
    if default := params.get("DefaultRedirectURI"):
        params["DefaultRedirectURI"] = (whole(default) or [default])[0]
    return params


def if_denied(values: Values) -> str:
    return (
        "The client has an analytics configuration. Sending that back may need iam:PassRole and rights in "
        "Pinpoint, which idwarden is never given. Correct the client with the tool that manages it."
        if values.get("analytics_configuration")
        else ""
    )


def _about(resource: str) -> dict[str, str]:
    return dict(zip(("UserPoolId", "ClientId"), path_of(resource).split("/"), strict=True))


UPDATE = ReplaceAll[Facts](SERVICE, "UpdateUserPoolClient", _update_params)
REMOVAL = Removal[Facts](
    lambda resource, live: Step("delete it", SERVICE, "DeleteUserPoolClient", _about(resource)),
    lambda resource, live: (f"{Place.of(resource).account}/", _about(resource)["ClientId"]),
)
