"""Roles that are trusted, or that more than AWS's services can assume. An ID is `account/global/role/name`."""

from urllib.parse import quote

from idwarden.config.shapes import text
from idwarden.kinds.exchange import Comparison, Effect
from idwarden.kinds.iam import policies, shared
from idwarden.kinds.iam.holders import holding_policies
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.role_trust import events, reading, wording, writing
from idwarden.kinds.role_trust.access import ACCESS
from idwarden.kinds.role_trust.reading import FIELDS as FIELDS
from idwarden.kinds.role_trust.rules import RULES
from idwarden.kinds.role_trust.statements import TRUST, way_of
from idwarden.kinds.table import table_kind
from idwarden.model import Finding, path_of
from idwarden.model.actors import IDENTITY_CENTER
from idwarden.model.values import Difference
from idwarden.primitives.frozen import replace

_TABLE = table_kind(
    name=reading.NAME,
    noun="role",
    segment="role",
    scope=Scope(Where.GLOBAL, ("iam",), selective=True),
    identity={"name": text(policies.NAME, "a role's name, without its path", 64)},
    fields=FIELDS,
    reads=(
        Grant(("iam:GetAccountAuthorizationDetails", "iam:ListRoles"), ("*",)),
        Grant(
            ("iam:GetRole", "iam:GetRolePolicy", "iam:ListAttachedRolePolicies", "iam:ListRolePolicies"),
            ("arn:{partition}:iam::{account}:role/*",),
        ),
    ),
    get=reading.get,
    absent=reading.absent,
    list=lambda account: (),
    events=events.SOURCES,
    # The last two make the first roles of a new account.
    trusted_services=(
        IDENTITY_CENTER,
        "organizations.amazonaws.com",
        "member.org.stacksets.cloudformation.amazonaws.com",
    ),
    rules=RULES,
    writes=writing.WRITES,
    console_url=lambda record: (
        f"/iam/home#/roles/details/{quote(path_of(record.resource), safe='')}?section=trust_relationships"
    ),
)


def _compare(comparison: Comparison[None]) -> list[Finding]:
    of_policies = [each for each in comparison.differences if each.field != TRUST]
    return [*wording.compare(comparison), *_TABLE.compare(replace(comparison, differences=of_policies))]


def _effect(difference: Difference) -> Effect:
    return (wording.effect if difference.field == TRUST else _TABLE.effect)(difference)


KIND = holding_policies(
    replace(
        _TABLE,
        events=replace(_TABLE.events, locate=events.locate),
        list_page=reading.list_page,
        compare=_compare,
        effect=_effect,
        access=ACCESS,
        ownership=way_of,
        ways_in=TRUST,
    ),
    shared.source("policies"),
    events.watched_among,
)
