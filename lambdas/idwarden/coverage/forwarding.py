"""What every covered account must have: forwarding rules and roles. All of it is derived from the kinds."""

from collections.abc import Iterable, Sequence
from typing import Any

from idwarden.deployment.settings import MEMBER_ROLE, NAME_PREFIX, READER_ROLE, Settings
from idwarden.kinds import KINDS
from idwarden.kinds.protocol import EventSource, Grant, Kind, Where
from idwarden.model.events import DETAIL_TYPE
from idwarden.primitives.frozen import frozen, replace

COVERAGE = "Coverage"
FORWARDER_PREFIX = f"{NAME_PREFIX}forwarder-"
DESCRIPTION = "idwarden member template"  # of each rule, followed by the template's version
ROLE_POLICY = "idwarden"  # the one inline policy of each role
REMOVALS = ("DeleteRule", "DisableRule", "RemoveTargets", "DeleteRole", "DeleteRolePolicy")

_OURS = [{"prefix": NAME_PREFIX}]
_RULE_EVENTS = ("DeleteRule", "DisableRule", "PutRule", "PutTargets", "RemoveTargets")
_ROLE_EVENTS = (
    "AttachRolePolicy",
    "DeleteRole",
    "DeleteRolePolicy",
    "PutRolePermissionsBoundary",
    "PutRolePolicy",
    "UpdateAssumeRolePolicy",
)
# A rule cannot report its own removal, so there are two, which watch each other.
TAMPER_SOURCES = (
    *(
        EventSource(
            rule, "events", Where.EVERYWHERE, _RULE_EVENTS, request={"$or": [{"name": _OURS}, {"rule": _OURS}]}
        )
        for rule in ("watch-rules-a", "watch-rules-b")
    ),
    EventSource(
        "watch-roles",
        "iam",
        Where.GLOBAL,
        _ROLE_EVENTS,
        # IAM takes a role's name in any letter case.
        request={
            "roleName": [
                *({"equals-ignore-case": name} for name in (MEMBER_ROLE, READER_ROLE)),
                {"prefix": {"equals-ignore-case": FORWARDER_PREFIX}},
            ]
        },
    ),
)
OWN_READS = (
    Grant(("account:ListRegions", "cloudtrail:DescribeTrails", "cloudtrail:LookupEvents"), ("*",)),
    Grant(
        ("cloudtrail:GetEventSelectors", "cloudtrail:GetTrailStatus"), ("arn:{partition}:cloudtrail:*:*:trail/*",)
    ),
    Grant(
        ("events:DescribeRule", "events:ListTargetsByRule"), ("arn:{partition}:events:*:{account}:rule/idwarden-*",)
    ),
    Grant(
        ("iam:GetRole", "iam:GetRolePolicy", "iam:ListAttachedRolePolicies", "iam:ListRolePolicies"),
        ("arn:{partition}:iam::{account}:role/idwarden-*",),
    ),
    Grant(
        (
            "organizations:DescribeOrganization",
            "organizations:ListAccountsForParent",
            "organizations:ListDelegatedAdministrators",
            "organizations:ListOrganizationalUnitsForParent",
            "organizations:ListParents",
            "organizations:ListRoots",
        ),
        ("*",),
    ),
)


@frozen
class ForwardingRule:
    name: str
    where: Where
    pattern: dict[str, Any]


def forwarding_rules(kinds: Iterable[Kind]) -> list[ForwardingRule]:
    """A call that two kinds watch is forwarded once, by the rule of the kind that was registered first."""
    rules, forwarded = [], set[tuple[str, Where, str]]()
    for source in (
        source
        for kind in sorted(kinds, key=lambda each: [*KINDS].index(each.name))
        for source in kind.events.sources
    ):
        names = tuple(name for name in source.names if (source.service, source.where, name) not in forwarded)
        forwarded |= set() if source.request else {(source.service, source.where, name) for name in names}
        rules += [replace(source, names=names)] if names else []
    return [
        ForwardingRule(f"{NAME_PREFIX}{each.rule}", each.where, _pattern(each))
        for each in (*rules, *TAMPER_SOURCES)
    ]


def appears_in(settings: Settings, where: Where, region: str) -> bool:
    only = {
        Where.GLOBAL: settings.global_region,
        Where.HOME: settings.region,
        Where.IDENTITY_CENTER: settings.identity_center[1],
    }
    return only.get(where, region) == region


def rules_in(settings: Settings, kinds: Iterable[Kind], region: str) -> list[ForwardingRule]:
    return [rule for rule in forwarding_rules(kinds) if appears_in(settings, rule.where, region)]


def role_grants(kinds: Sequence[Kind], restorable: Sequence[str]) -> list[Grant]:
    """With nothing restorable, these are the reader's."""
    writes = [
        grant for kind in kinds if kind.restores and kind.name in restorable for grant in kind.restores.writes
    ]
    return [*OWN_READS, *(grant for kind in kinds for grant in kind.reads), *writes]


def checked_regions(settings: Settings) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*settings.all_regions, settings.global_region, settings.identity_center[1])))


def expected_names(settings: Settings, kinds: Iterable[Kind], region: str) -> set[str]:
    """The rules of one region, and the roles of the account."""
    forwarders = (f"{FORWARDER_PREFIX}{each}" for each in checked_regions(settings))
    return {MEMBER_ROLE, READER_ROLE, *forwarders, *(rule.name for rule in rules_in(settings, kinds, region))}


def _pattern(source: EventSource) -> dict[str, Any]:
    detail: dict[str, Any] = {"eventSource": [f"{source.service}.amazonaws.com"], "eventName": sorted(source.names)}
    if source.request:
        detail["requestParameters"] = dict(source.request)
    return {"source": [f"aws.{source.service}"], "detail-type": [DETAIL_TYPE], "detail": detail}
