"""Cognito app clients. A resource ID is `account/region/cognito/pool/client`."""

from idwarden.kinds.cognito_client import documents, events, findings, reading, restoring, rules
from idwarden.kinds.cognito_client.fields import NAME, SEGMENT, SERVICE
from idwarden.kinds.protocol import Grant, Kind, Target
from idwarden.model import Record, path_of

_POOLS = ("arn:{partition}:cognito-idp:*:{account}:userpool/*",)


def _console_url(record: Record) -> str:
    pool, _, client = path_of(record.resource).partition("/")
    return f"/cognito/v2/idp/user-pools/{pool}/applications/app-clients/{client}?region={record.region}"


KIND = Kind(
    name=NAME,
    noun="app client",
    segment=SEGMENT,
    documents=(documents.DOCUMENT,),
    events=(events.SOURCE,),
    reads=(
        Grant(("cognito-idp:ListUserPools",), ("*",)),
        Grant(("cognito-idp:DescribeUserPoolClient", "cognito-idp:ListUserPoolClients"), _POOLS),
    ),
    writes=(Grant(("cognito-idp:UpdateUserPoolClient",), _POOLS),),
    rules=rules.RULES,
    rates={SERVICE: 1},  # the quota is 5 a second for each operation and pool
    regions=lambda settings, account: settings.all_regions,
    changes=events.changes,
    locate=events.locate,
    list_page=reading.list_page,
    read=reading.read,
    target=lambda declared, live: Target(declared[0].values),
    compare=findings.compare,
    describe=findings.compare,
    effect=findings.effect,
    plan=restoring.plan,
    capture=documents.capture,
    amend=documents.amend,
    name_of=lambda resource, values: values.get("client_name"),
    console_url=_console_url,
    notices=findings.notices,
)
