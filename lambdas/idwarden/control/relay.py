"""Reads for people. IAM cannot withhold one field of a reply, so only idwarden's functions make these calls."""

from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.config.documents import ACCOUNT, REGION
from idwarden.config.shapes import ANYTHING, BOOLEAN, mapping, text
from idwarden.control.request import checked
from idwarden.coverage.forwarding import role_grants
from idwarden.kinds import KINDS
from idwarden.primitives.redaction import redacted
from idwarden.runtime import Runtime

_CALL = mapping(
    {
        "account": ACCOUNT,
        "region": REGION,
        "service": text(),
        "operation": text(),
        "params": ANYTHING,
        "raw": BOOLEAN,
    },
    ("account", "region", "service", "operation", "params"),
)
_IAM_PREFIXES = {"sso-admin": "sso"}
_VEILS = {operation: veil for kind in KINDS.values() for operation, veil in kind.veils.items()}


def relayed_actions(runtime: Runtime) -> set[str]:
    """The reader's, without two that no command needs: events and firewall rules may hold anything."""
    granted = {action for grant in role_grants([*runtime.kinds.values()], ()) for action in grant.actions}
    return granted - {"cloudtrail:LookupEvents", "wafv2:GetWebACL"} | {"sts:GetCallerIdentity"}


def relay(runtime: Runtime, request: Any) -> Reply:
    call = checked(_CALL, request)
    service, operation, params = call["service"], call["operation"], call["params"]
    action = f"{_IAM_PREFIXES.get(service, service)}:{operation}"
    if action not in relayed_actions(runtime) or not isinstance(params, dict):
        raise AwsError("AccessDenied", f"This deployment does not read with {action}. See its kinds setting.")
    api = runtime.cloud.api(service, call["account"], call["region"])
    reply = redacted(api.send(operation, params, raw=call.get("raw", False)))
    reply.pop("ResponseMetadata", None)
    return _VEILS[operation](reply) if operation in _VEILS else reply
