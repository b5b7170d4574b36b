"""A route as `access` prints it."""

from typing import Any

from idwarden.model.timeline import Grant
from idwarden.paths.graph import Hop, Route, latest
from idwarden.paths.history import ROLE, SET
from idwarden.paths.spans import Span
from idwarden.primitives.clock import iso
from idwarden_cli.access.view import AccessView

Row = dict[str, Any]
COLUMNS = (
    "account", "account_name", "principal", "principal_id", "principal_type", "group", "permission_set", "role",
    "admin", "granted_by", "granted_at", "known_since", "admin_by", "admin_at", "via", "conditional", "policies",
    "reason", "run_url",
)  # fmt: skip
PERIOD_COLUMNS = ("from", "to")


def row_of(view: AccessView, route: Route, *, of_period: bool) -> Row:
    history, principal, target = view.history, route.entrance.principal, route.target
    last = latest(grant for hop in route.hops if hop.type != "policy" for grant in hop.grants)
    policy = route.hops[-1].completed_by if route.is_administrator else None
    reasons = (grant.reason for hop in reversed(route.hops) for grant in hop.grants)
    row = {
        "account": target.account,
        "account_name": history.directory.account(target.account).name,
        "principal": principal.name,
        "principal_id": _id_of(route),
        "principal_type": principal.type,
        "group": route.hops[0].name if route.hops[0].type == "group" else None,
        "permission_set": target.name if target.type == SET else None,
        "role": target.name if target.type == ROLE else None,
        "admin": route.is_administrator or (False if history.was_read(target, route.span) else None),
        "granted_by": last.made.by,
        "granted_at": _call_time(last),
        "known_since": iso(last.made.time),
        "admin_by": policy and policy.made.by,
        "admin_at": policy and _call_time(policy),
        "via": [_hop(view, hop) for hop in route.hops],
        "conditional": any(hop.conditional for hop in route.hops),
        "policies": history.policies(target, route.span),
        "reason": next(filter(None, reasons), None),
        "run_url": last.made.run_url,
    }
    if not of_period:
        return row
    return row | {"from": iso(route.span.start), "to": iso(route.span.end) if route.span.end < Span().end else None}


def _id_of(route: Route) -> str | None:
    principal = route.entrance.principal
    if principal.id is None or principal.type in ("workload", "anyone"):
        return None
    party, _, arn = principal.id.partition(" ")
    return party if principal.type == "account" else arn or party


def _hop(view: AccessView, hop: Hop) -> Row:
    grant = hop.completed_by
    return {
        "type": hop.type,
        "name": hop.name,
        "account": hop.account,
        "by": grant.made.by,
        "at": _call_time(grant),
        "standing": str(view.standing(grant)),
        "run_url": grant.made.run_url,
        "conditional": hop.conditional,
    }


def _call_time(grant: Grant) -> str | None:
    return iso(grant.made.time) if grant.made.by else None
