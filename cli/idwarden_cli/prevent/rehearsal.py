"""The recorded calls that the service control policies would have stopped."""

from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.coverage.forwarding import COVERAGE, TAMPER_SOURCES
from idwarden.deployment.settings import MEMBER_ROLE, NAME_PREFIX
from idwarden.engine.authorship.hindsight import caller_of
from idwarden.model import Actor, Outcome, Record, path_of
from idwarden.model.actors import service_of
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden_cli.prevent.control_policies import actions_of
from idwarden_cli.prevent.policies import OrganizationPolicy


def would_deny(
    runtime: Runtime, policies: Sequence[OrganizationPolicy], bound: set[str], since: float
) -> Iterator[dict[str, Any]]:
    """`bound` are the accounts to whose principals the policies apply. Newest first."""
    seen = set()
    actions = {kind: {each.partition(":")[2]: each for each in actions_of(kind)} for kind in runtime.kinds}
    for record in runtime.audit.search(Query(since=since)):
        caller, name = caller_of(record), str(record.trigger.event_name)
        if (
            not caller
            or service_of(caller)
            or record.outcome is Outcome.REJECTED
            or record.trigger.event_id in seen
        ):
            continue
        action, resource = actions.get(record.kind, {}).get(name), "*"
        action, resource = (action, resource) if action else _on_guarded(runtime, record, name)
        principal = _principal(caller)
        stopping = (
            each.name for each in policies if any(one.stops(action, principal, resource) for one in each.denials)
        )
        if "".join(principal.split(":")[4:5]) in bound and (policy := next(stopping, None)):
            seen.add(record.trigger.event_id)
            yield {
                "policy": policy,
                "time": record.trigger.event_time,
                "actor": principal,
                "action": action,
                "resource": record.resource,
            }


def _principal(caller: Actor) -> str:
    return caller.arn if ":federated-user/" in caller.arn else caller.role or caller.arn


def _on_guarded(runtime: Runtime, record: Record, name: str) -> tuple[str, str]:
    """The action and the resource of a call that `guard` may be about."""
    start = f"arn:{runtime.settings.partition}"
    if record.kind == COVERAGE:
        if any(each.service == "events" and name in each.names for each in TAMPER_SOURCES):
            return f"events:{name}", f"{start}:events:{runtime.settings.region}:{record.account}:rule/{NAME_PREFIX}"
        return f"iam:{name}", f"{start}:iam::{record.account}:role/{MEMBER_ROLE}"
    kind = runtime.kinds.get(record.kind)
    if kind and kind.writes.shut:
        return (
            f"iam:{name}",
            record.arn or f"{start}:iam::{record.account}:{kind.segment}/{path_of(record.resource)}",
        )
    return "", ""
