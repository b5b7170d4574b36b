"""Writing an identity pool's values back. Both of its updates replace all that they could send."""

from typing import Any

from idwarden.kinds.exchange import Comparison
from idwarden.kinds.identity_pool.fields import FIELDS, MAPPINGS, ROLES, SERVICE, SETTINGS
from idwarden.kinds.table import ReplaceAll, overlaid, writes
from idwarden.model.values import Difference, Values

_OF_RULES = ("Claim", "MatchType", "Value", "RoleARN")


def _settings(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    pool = overlaid(comparison.live.reply, FIELDS, comparison, values)
    return {key: value for key, value in pool.items() if key not in ("ResponseMetadata", "RoleMappings", "Roles")}


def _roles(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    mappings: dict[str, dict[str, Any]] = {}
    for each in sorted(MAPPINGS.to_api(values["role_mappings"]), key=lambda each: each.get("Position", 0)):
        mapping = mappings.setdefault(each["Provider"], {})
        mapping |= {key: each[key] for key in ("Type", "AmbiguousRoleResolution") if key in each}
        if "Position" in each:
            rules = mapping.setdefault("RulesConfiguration", {"Rules": []})["Rules"]
            rules.append({key: each[key] for key in _OF_RULES})
    roles = FIELDS["roles"].type.to_api(values["roles"])
    about = {"IdentityPoolId": comparison.live.reply["IdentityPoolId"], "Roles": roles}
    return about | ({"RoleMappings": mappings} if mappings else {})


def _refuses(comparison: Comparison[None], difference: Difference) -> str | None:
    if difference.field == "developer_provider_name" and difference.live:
        return "AWS never changes a developer provider. Deny its calls on this pool, or replace the pool."
    if difference.desired and difference.atom.startswith("supported_login_providers:api.twitter.com="):
        return "Its secret is not kept. Add the provider with the tool that manages the pool."
    return None


WRITES = writes(
    ReplaceAll(SERVICE, "UpdateIdentityPool", _settings, SETTINGS),
    ReplaceAll(SERVICE, "SetIdentityPoolRoles", _roles, ROLES),
    fields=FIELDS,
    refuses=_refuses,
)
