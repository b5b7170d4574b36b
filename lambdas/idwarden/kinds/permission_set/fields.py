"""A permission set's fields, and the way between AWS's spelling and ours."""

from dataclasses import field
from typing import Any

from idwarden.model.events import pick, pick_text
from idwarden.model.values import Values
from idwarden.primitives.durations import format_duration, parse_duration
from idwarden.primitives.frozen import frozen

NAME, SEGMENT = "PermissionSet", "sso"
MANAGED = "managed_policies"
CUSTOMER = "customer_managed_policies"
INLINE = "inline_policy"
BOUNDARY = "permissions_boundary"
ADMINISTRATIVE = "administrative_policies"  # seen by rules only
ASSIGNMENTS, STALE = "assignments", "stale_accounts"
SETTINGS = {"session_duration": "SessionDuration", "relay_state": "RelayState", "description": "Description"}
# What provisioning copies into the accounts.
PUBLISHED = ("session_duration", "relay_state", MANAGED, CUSTOMER, INLINE, BOUNDARY)
EMPTY: Values = {
    "session_duration": "1h",
    "relay_state": None,
    "description": None,
    MANAGED: [],
    CUSTOMER: [],
    INLINE: None,
    BOUNDARY: None,
}


@frozen
class Facts:
    """What `read` learns for `compare` and `plan`."""

    instance_arn: str = ""
    primary_region: str | None = None
    management: str | None = None
    provisioned: tuple[str, ...] = ()
    published: dict[str, str] = field(default_factory=dict)  # digests of the fields when no account was behind
    published_members: dict[str, list[str]] = field(default_factory=dict)  # and the lists among them
    published_administrator: bool = False  # a version that some account has may give administrator access
    desired_assignments: tuple[str, ...] = ()
    names: dict[str, str | None] = field(default_factory=dict)  # of principals; None for one that was deleted
    inactive: frozenset[str] = frozenset()  # accounts
    explained: frozenset[str] = frozenset()  # accounts that are behind because of a failure that has been reported
    obstructed: frozenset[str] = frozenset()  # accounts where provisioning is bound to fail
    whole: bool = False
    account_names: dict[str, str | None] = field(default_factory=dict)
    administrative: tuple[
        str, ...
    ] = ()  # the customer managed policies that make an administrator, as `account/path/name`
    writing: bool = False  # a request of idwarden's own is under way


def settings_from(data: Any) -> Values:
    values: Values = {name: pick_text(data, api) for name, api in SETTINGS.items()}
    try:
        return values | {"session_duration": format_duration(parse_duration(values["session_duration"] or "1h"))}
    except ValueError:
        return values


def reference_from(data: Any) -> str | None:
    """A customer managed policy, as its path and name together."""
    name = pick_text(data, "Name")
    return name and f"{pick_text(data, 'Path') or '/'}{name}"


def reference_spec(reference: str) -> dict[str, str]:
    path, _, name = reference.rpartition("/")
    return {"name": name, "path": f"{path}/"}


def reference_api(reference: str) -> dict[str, str]:
    return {key.capitalize(): value for key, value in reference_spec(reference).items()}


def boundary_from(data: Any) -> dict[str, Any] | None:
    if arn := pick_text(data, "ManagedPolicyArn"):
        return {"managed_policy_arn": arn}
    reference = reference_from(pick(data, "CustomerManagedPolicyReference"))
    return {"customer_managed_policy_reference": reference_spec(reference)} if reference else None


def boundary_reference(values: Values) -> str | None:
    return reference_from((values.get(BOUNDARY) or {}).get("customer_managed_policy_reference"))
