"""Cognito app clients. A resource ID is `account/region/cognito/pool/client`."""

from collections.abc import Collection, Sequence

from idwarden.aws.user_pools import POOL_ARNS, POOL_ID, SERVICE, in_primary_region, pool_ids
from idwarden.config.documents import Body
from idwarden.config.shapes import text
from idwarden.kinds.cognito_client import documents, events, findings, reading, restoring, rules
from idwarden.kinds.cognito_client.fields import FIELDS, NAME, TOKEN_FIELDS, TOKENS, Facts
from idwarden.kinds.exchange import Comparison, Documents, Live
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import restores, table_kind, writes
from idwarden.model import Change, FieldChange, Finding, Record, path_of
from idwarden.model.values import Atoms, Values
from idwarden.primitives.frozen import replace


def _console_url(record: Record) -> str:
    pool, _, client = path_of(record.resource).partition("/")
    return f"/cognito/v2/idp/user-pools/{pool}/applications/app-clients/{client}?region={record.region}"


_TABLE = table_kind(
    name=NAME,
    noun="app client",
    segment="cognito",
    scope=Scope(Where.EVERYWHERE, (SERVICE,)),
    identity={
        "user_pool_id": text(POOL_ID, "a user pool ID, such as eu-west-1_Ab12Cd34E", 55),
        "client_id": text(r"[\w+]+", "an app client ID", 128),
    },
    named_by="client_name",
    fields=FIELDS,
    check=documents.checked,
    reads=(
        Grant(("cognito-idp:ListUserPools",), ("*",)),
        Grant(("cognito-idp:DescribeUserPoolClient", "cognito-idp:ListUserPoolClients"), POOL_ARNS),
    ),
    get=reading.get,
    absent=reading.absent,
    parents=lambda region: pool_ids(region.cloud, region.place),
    list=reading.clients_of,
    events=events.CALLS,
    writes=writes(restoring.UPDATE, removal=restoring.REMOVAL),
    restores=replace(restores(POOL_ARNS, [restoring.UPDATE]), if_denied=restoring.if_denied),
    rules=rules.RULES,
    console_url=_console_url,
)


def _compare(comparison: Comparison[Facts]) -> list[Finding]:
    others = [each for each in comparison.differences if each.field not in TOKEN_FIELDS]
    return [*findings.token_findings(comparison), *_TABLE.compare(replace(comparison, differences=others))]


def _capture(resource: str, live: Live[Facts]) -> Body:
    return documents.with_flows_unset(_TABLE.documents.capture(resource, live), live.facts.flows_unset)


def _amend(declared: Documents, adopted: Atoms) -> list[Body]:
    unset = documents.declares_flows_unset(declared)
    return [documents.with_flows_unset(body, unset) for body in _TABLE.documents.amend(declared, adopted)]


def _notices(change: Change, before: Values, target: Values) -> list[Finding]:
    return _TABLE.events.notices(change, before, target) or findings.lost_fields(change, before, target)


def _lost_protections(omitted: Collection[str], changes: Sequence[FieldChange]) -> list[Finding]:
    """A unit that is reset changes the lifetime too, though its number was sent."""
    reset = {change.field for change in changes}.intersection(omitted)
    return _TABLE.events.lost_protections(
        [*omitted, *(each.lifetime for each in TOKENS if each.unit in reset)], changes
    )


KIND = replace(
    _TABLE,
    documents=replace(_TABLE.documents, capture=_capture, amend=_amend),
    events=replace(
        _TABLE.events, locate=in_primary_region(events.locate), notices=_notices, lost_protections=_lost_protections
    ),
    compare=_compare,
    veils={"DescribeUserPoolClient": reading.veil},
    effect=lambda difference: findings.lifetime_effect(difference) or _TABLE.effect(difference),
)
