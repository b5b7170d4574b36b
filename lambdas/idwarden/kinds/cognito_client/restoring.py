"""The one write that restores an app client. An update replaces, so it sends every field."""

from typing import Any

from idwarden.durations import UNITS, parse_duration
from idwarden.kinds.cognito_client.constraints import conflicts
from idwarden.kinds.cognito_client.fields import ANALYTICS, DEFAULT_FLOWS, FIELDS, SERVICE, TOKENS
from idwarden.kinds.protocol import Comparison, Step, Unsafe
from idwarden.model import Finding, Severity, path_of
from idwarden.text import series
from idwarden.values import EXISTS, Values, by_field, overlay


def plan(comparison: Comparison) -> list[Step]:
    live, changed = comparison.live, by_field(comparison.differences)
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
    values = overlay(live.values, {each.atom: each.desired for each in comparison.differences})
    for token in TOKENS:
        seconds = parse_duration(values[token.lifetime])
        # An unmanaged unit is left alone unless the lifetime cannot be written in it.
        if token.unit not in comparison.target and seconds % UNITS[values[token.unit]]:
            values[token.unit] = next(unit for unit in reversed(UNITS) if seconds % UNITS[unit] == 0)
    declared_unset = comparison.documents[0].spec.get("explicit_auth_flows") == []
    stays_unset = declared_unset if "explicit_auth_flows" in changed else live.facts.flows_unset
    if stays_unset and values["explicit_auth_flows"] == DEFAULT_FLOWS:
        values["explicit_auth_flows"] = []
    if refused := [conflict for _, conflict in conflicts(values)]:
        raise Unsafe(
            Finding(
                "restore_conflict",
                Severity.HIGH,
                f"Not restored, because AWS would refuse it: {' '.join(refused)} The conflict is with a live value "
                "that idwarden may not change.",
                fix="Declare both fields in the desired config, or correct the other one by hand.",
            )
        )
    pool, client = path_of(comparison.resource).split("/")
    params = {"UserPoolId": pool, "ClientId": client, **_to_api(values)}
    if live.facts.rotation_unset and "refresh_token_rotation" not in changed:
        # Unset stays unset under both readings, and an explicit DISABLED would show in Terraform's next plan.
        del params["RefreshTokenRotation"]
    atoms = tuple(each.atom for each in comparison.differences)
    resent = tuple(name for name in values if name != EXISTS)
    return [Step(f"set {', '.join(changed)}", SERVICE, "UpdateUserPoolClient", params, resends=resent, atoms=atoms)]


def _to_api(values: Values) -> dict[str, Any]:
    params: dict[str, Any] = {"TokenValidityUnits": {token.api: values[token.unit] for token in TOKENS}}
    for token in TOKENS:
        params[f"{token.api}Validity"] = parse_duration(values[token.lifetime]) // UNITS[values[token.unit]]
    for field in FIELDS.values():
        if values[field.name] is not None and values[field.name] != []:
            params[field.api] = values[field.name]
    params["AuthSessionValidity"] = parse_duration(values["auth_session_validity"]) // 60
    rotation = values["refresh_token_rotation"]
    params["RefreshTokenRotation"] = {"Feature": rotation["feature"]}
    if "retry_grace_period_seconds" in rotation:
        params["RefreshTokenRotation"]["RetryGracePeriodSeconds"] = rotation["retry_grace_period_seconds"]
    if analytics := values["analytics_configuration"]:
        params["AnalyticsConfiguration"] = {ANALYTICS[name]: value for name, value in analytics.items()}
    return params
