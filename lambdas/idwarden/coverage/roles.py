"""The roles that one region's stack makes in an account, and how a live role differs from its template."""

from collections.abc import Iterable, Iterator
from typing import Any

from idwarden.aws.cloud import Api
from idwarden.coverage.forwarding import FORWARDER_PREFIX, ROLE_POLICY, role_grants
from idwarden.coverage.rights import Right, beyond, rights_in
from idwarden.deployment import names
from idwarden.deployment.settings import MEMBER_ROLE, READER_ROLE, TRUSTED_BY, Settings
from idwarden.kinds.protocol import Kind
from idwarden.primitives.frozen import frozen, replace

_EXAMPLES, _LONGEST = 3, 200


@frozen
class Role:
    name: str
    trust: set[Right]
    rights: set[Right]


def roles_in(settings: Settings, kinds: Iterable[Kind], account: str, region: str) -> list[Role]:
    forwarder = Role(
        f"{FORWARDER_PREFIX}{region}",
        _trust({"Service": "events.amazonaws.com"}, {"StringEquals": {"aws:SourceAccount": account}}),
        {Right("Allow", "events:PutEvents", settings.arn("events", f"event-bus/{names.BUS}"), "")},
    )
    if region != settings.region:
        return [forwarder]
    guarded = list(kinds)

    def rights(restorable: tuple[str, ...]) -> set[Right]:
        return {
            Right("Allow", action, resource.format(partition=settings.partition, account=account), "")
            for grant in role_grants(guarded, restorable)
            if account == settings.identity_center[0] or not grant.identity_center_only
            for action in grant.actions
            for resource in grant.resources
        }

    def trust(role: str) -> set[Right]:
        functions = [settings.role_arn(settings.account, name) for name in TRUSTED_BY[role]]
        return _trust({"AWS": _home(settings)}, {"ArnEquals": {"aws:PrincipalArn": functions}})

    return [
        forwarder,
        Role(MEMBER_ROLE, trust(MEMBER_ROLE), rights(settings.restorable)),
        Role(READER_ROLE, trust(READER_ROLE), rights(())),
    ]


def as_outdated(role: Role, settings: Settings, live: dict[str, Any]) -> Role:
    """An earlier template may let other roles of the home account read, and never anybody outside it."""
    trust = rights_in(live["AssumeRolePolicyDocument"])
    inside = role.name == READER_ROLE and {each.target for each in trust} == {_home(settings)}
    return replace(role, trust=trust) if inside else role


def changes_to_role(role: Role, live: dict[str, Any]) -> Iterator[str]:
    """What shows in the reply of GetRole."""
    yield from _compared(f"The trust policy of {role.name}", role.trust, live["AssumeRolePolicyDocument"])
    if boundary := live.get("PermissionsBoundary"):
        yield f"The role {role.name} has the permissions boundary {boundary['PermissionsBoundaryArn']}."


def changes_to_policies(iam: Api, role: Role) -> Iterator[str]:
    policy = iam.find("GetRolePolicy", "NoSuchEntity", RoleName=role.name, PolicyName=ROLE_POLICY)
    if policy is None:
        yield f"The role {role.name} has lost its policy."
    else:
        yield from _compared(f"The policy of {role.name}", role.rights, policy["PolicyDocument"])
    inline = iam.items("ListRolePolicies", "PolicyNames", "Marker", RoleName=role.name)
    attached = iam.items("ListAttachedRolePolicies", "AttachedPolicies", "Marker", RoleName=role.name)
    if others := [*(name for name in inline if name != ROLE_POLICY), *(each["PolicyArn"] for each in attached)]:
        yield f"The role {role.name} has policies that are not idwarden's: {_some(others)}."


def _home(settings: Settings) -> str:
    return f"arn:{settings.partition}:iam::{settings.account}:root"


def _trust(principal: dict[str, str], condition: dict[str, Any]) -> set[Right]:
    statement = {"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole", "Condition": condition}
    return rights_in({"Statement": statement})


def _compared(subject: str, wanted: set[Right], policy: dict[str, Any]) -> Iterator[str]:
    live = rights_in(policy)
    if missing := beyond(wanted, live):
        yield f"{subject} lacks: {_some(missing)}."
    if extra := beyond(live, wanted):
        yield f"{subject} has gained: {_some(extra)}."


def _some(items: list[Any]) -> str:
    rest = len(items) - _EXAMPLES
    return "; ".join(str(each)[:_LONGEST] for each in items[:_EXAMPLES]) + (
        f"; and {rest} more" if rest > 0 else ""
    )
