"""Listing and reading live app clients."""

from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.clock import epoch
from idwarden.frozen import frozen
from idwarden.kinds.cognito_client.fields import (
    ANALYTICS,
    FIELDS,
    NAME,
    READ_ONLY,
    SERVICE,
    TOKENS,
    UPDATABLE,
    from_api,
)
from idwarden.kinds.protocol import Live, Look, Page
from idwarden.model import Cause, Change, Place, Trigger, path_of
from idwarden.values import EXISTS

DYNAMIC = "dynamic"
_NOT_FOUND = "ResourceNotFoundException"
_NESTED = {
    "TokenValidityUnits": {token.api for token in TOKENS},
    "RefreshTokenRotation": {"Feature", "RetryGracePeriodSeconds"},
    "AnalyticsConfiguration": set(ANALYTICS.values()),
}


@frozen
class Facts:
    flows_unset: bool
    rotation_unset: bool
    unknown_fields: tuple[str, ...]  # their names only: a new field could be a new secret


def read(cloud: Cloud, look: Look) -> Live:
    place = Place.of(look.resource)
    pool, _, client_id = path_of(look.resource).partition("/")
    if not client_id:
        return Live({EXISTS: False})
    try:
        reply = cloud.api(SERVICE, place.account, place.region).raw(
            "DescribeUserPoolClient", UserPoolId=pool, ClientId=client_id
        )
    except AwsError as error:
        if error.code != _NOT_FOUND:
            raise
        return _absent(look)
    client = reply["UserPoolClient"]
    dynamic = client.get("ClientType") == "DCR"
    values = from_api(client)
    unknown = sorted(client.keys() - UPDATABLE - READ_ONLY)
    unknown += [
        f"{outer}.{key}" for outer, known in _NESTED.items() for key in client.get(outer) or {} if key not in known
    ]
    unknown += [name for name in (*FIELDS, *(token.lifetime for token in TOKENS)) if name not in values]
    return Live(
        values={**values, EXISTS: True},
        name=values.get("client_name"),
        modified=epoch(client["LastModifiedDate"]) if client.get("LastModifiedDate") else None,
        created=epoch(client["CreationDate"]) if client.get("CreationDate") else None,
        ephemeral=dynamic,
        memory={DYNAMIC: dynamic},
        facts=Facts(not client.get("ExplicitAuthFlows"), not client.get("RefreshTokenRotation"), tuple(unknown)),
    )


def _absent(look: Look) -> Live:
    """Sweeps list every regular client, so one that was never seen or reported counts as dynamically registered."""
    created = [bool(change.details.get(DYNAMIC)) for change in look.changes if change.creates]
    dynamic = created[0] if created else look.memory.get(DYNAMIC, not (look.previous or look.documents))
    return Live({EXISTS: False}, ephemeral=dynamic, memory={DYNAMIC: dynamic})


def clients_of(cloud: Cloud, place: Place, pool: str) -> list[tuple[str, str]]:
    """IDs and names, without the dynamically registered clients, of which there can be very many."""
    api = cloud.api(SERVICE, place.account, place.region)
    clients = api.items(
        "ListUserPoolClients", "UserPoolClients", UserPoolId=pool, MaxResults=60, ClientType="REGULAR"
    )
    try:
        return [(client["ClientId"], client.get("ClientName", "")) for client in clients]
    except AwsError as error:
        if error.code != _NOT_FOUND:
            raise
        return []


def list_page(cloud: Cloud, place: Place, cursor: Any, since: float) -> Page:
    """A page is one pool. The cursor is the pools that remain."""
    if cursor is None:
        api = cloud.api(SERVICE, place.account, place.region)
        cursor = [pool["Id"] for pool in api.items("ListUserPools", "UserPools", MaxResults=60)]
    if not cursor:
        return Page(())
    now, pool = cloud.clock.now(), cursor[0]
    found = (
        Change(NAME, place.resource(pool, id), now, Trigger(Cause.SWEEP))
        for id, _ in clients_of(cloud, place, pool)
    )
    return Page(tuple(found), cursor[1:] or None)
