"""Listing and reading live app clients."""

from idwarden.aws.calls import Reply
from idwarden.aws.user_pools import NOT_FOUND, SERVICE, inside_pool
from idwarden.kinds.cognito_client.fields import ANALYTICS, FIELDS, READ_ONLY, TOKENS, UPDATABLE, Facts, from_api
from idwarden.kinds.exchange import Live, ReadRequest, Watch
from idwarden.kinds.table import DIGESTS, Address, api_paths, unlisted_digests, veiled
from idwarden.model import path_of
from idwarden.model.values import EXISTS
from idwarden.primitives.clock import epoch
from idwarden.primitives.redaction import redacted

DYNAMIC = "dynamic"
# The secret's ARN shows whether a call has published it to Secrets Manager.
KNOWN = (*api_paths(FIELDS), *(READ_ONLY - {"ClientSecretArn"}))
_NESTED = {
    "TokenValidityUnits": {token.api for token in TOKENS},
    "RefreshTokenRotation": {"Feature", "RetryGracePeriodSeconds"},
    "AnalyticsConfiguration": set(ANALYTICS.values()),
}


def get(address: Address) -> Live[Facts] | None:
    pool, client_id = address.ids
    reply = address.api(SERVICE).raw.find("DescribeUserPoolClient", NOT_FOUND, UserPoolId=pool, ClientId=client_id)
    if reply is None:
        return None
    client = reply["UserPoolClient"]
    urls, client = (*client.get("CallbackURLs", ()), *client.get("LogoutURLs", ())), redacted(client)
    values, dynamic = from_api(client), client.get("ClientType") == "DCR"
    unknown = sorted(client.keys() - UPDATABLE - READ_ONLY - {DIGESTS})
    unknown += [
        f"{outer}.{key}" for outer, known in _NESTED.items() for key in client.get(outer) or {} if key not in known
    ]
    unknown += [name for name in FIELDS if name not in values and "." not in name]
    return Live(
        values,
        Facts(not client.get("ExplicitAuthFlows"), not client.get("RefreshTokenRotation"), tuple(unknown)),
        urls=urls,
        modified=epoch(client["LastModifiedDate"]) if client.get("LastModifiedDate") else None,
        created=epoch(client["CreationDate"]) if client.get("CreationDate") else None,
        watch=Watch.EPHEMERAL if dynamic else Watch.FULLY,
        memory={DYNAMIC: dynamic},
        digests=unlisted_digests(client, KNOWN),
    )


def veil(reply: Reply) -> Reply:
    return {"UserPoolClient": veiled(reply["UserPoolClient"], KNOWN, "ClientSecret")}


def absent(request: ReadRequest) -> Live[Facts]:
    """Sweeps list every regular client, so one that was never seen or reported counts as dynamically registered."""
    if "/" not in path_of(request.resource):
        return Live({EXISTS: False}, Facts())
    created = [bool(change.details.get(DYNAMIC)) for change in request.changes if change.creates]
    dynamic = created[0] if created else request.memory.get(DYNAMIC, not (request.previous or request.documents))
    return Live(
        {EXISTS: False}, Facts(), watch=Watch.EPHEMERAL if dynamic else Watch.FULLY, memory={DYNAMIC: dynamic}
    )


def clients_of(pool: Address) -> dict[str, str]:
    """Names by ID, without the dynamically registered clients, of which there can be very many."""
    clients = inside_pool(
        pool.api(SERVICE), pool.ids[0], "ListUserPoolClients", "UserPoolClients", ClientType="REGULAR"
    )
    return {client["ClientId"]: client.get("ClientName", "") for client in clients}
