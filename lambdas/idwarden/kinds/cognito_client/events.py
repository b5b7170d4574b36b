"""What CloudTrail's events say about app clients."""

import re
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.events import HIDDEN, Event, MalformedEvent, pick, pick_mapping, pick_text
from idwarden.frozen import replace
from idwarden.kinds.cognito_client.documents import CLIENT_ID, POOL_ID
from idwarden.kinds.cognito_client.fields import FIELDS, NAME, SEGMENT, SERVICE, TOKENS, from_api
from idwarden.kinds.cognito_client.reading import DYNAMIC, clients_of
from idwarden.kinds.protocol import EventSource, Where
from idwarden.model import Change, Place, path_of
from idwarden.values import EXISTS, Values

_CREATE, _UPDATE, _DELETE_POOL = "CreateUserPoolClient", "UpdateUserPoolClient", "DeleteUserPool"
_DELETES = ("DeleteUserPoolClient", _DELETE_POOL)
SOURCE = EventSource(
    "cognito",
    SERVICE,
    Where.EVERYWHERE,
    names=(_CREATE, _UPDATE, *_DELETES, "AddUserPoolClientSecret", "DeleteUserPoolClientSecret"),
    history=(_CREATE, _UPDATE, *_DELETES),
)


def changes(event: Event) -> list[Change]:
    place, reply = Place(event.account, event.region, SEGMENT), pick_mapping(event.response, "userPoolClient")
    pool = pick_text(event.request, "userPoolId") or pick_text(reply, "userPoolId")
    client = pick_text(event.request, "clientId") or pick_text(reply, "clientId")
    valid_pool = bool(pool and re.fullmatch(POOL_ID, pool, re.ASCII) and len(pool) <= 55)
    valid_client = bool(client and re.fullmatch(CLIENT_ID, client, re.ASCII) and len(client) <= 128)
    if event.refusal:
        # AWS may have refused the call for the very IDs that it names, or logged no parameters at all.
        named = pool and client and valid_pool and valid_client
        return [event.change(NAME, place.resource(f"{pool}/{client}") if named else str(place))]
    if not pool or not valid_pool or (client and not valid_client):
        raise MalformedEvent(f"the {event.name} event names no valid user pool and client")
    resource = place.resource(pool, client) if client else place.resource(pool)
    if event.name in _DELETES:
        return [event.change(NAME, resource, values={EXISTS: False})]
    if event.name not in (_CREATE, _UPDATE):
        return [event.change(NAME, resource)]
    values, perhaps, omitted = _sent(event.request, reply)
    details: dict[str, Any] = {"omitted": omitted} if event.name == _UPDATE and omitted else {}
    values, creates = {**values, EXISTS: True}, event.name == _CREATE
    if creates and pick_text(reply, "clientType") == "DCR":
        details = {DYNAMIC: True}
    return [event.change(NAME, resource, values=values, perhaps=perhaps, details=details, creates=creates)]


def _sent(request: dict[str, Any], reply: dict[str, Any]) -> tuple[Values, Values, list[str]]:
    """What the call set, what it may have reset by leaving it out, and all that it left out."""
    omitted = [field.name for field in FIELDS.values() if pick(request, field.api) is None]
    doubtful = {name for name in omitted if FIELDS[name].may_survive}
    for token in TOKENS:
        if pick(request, f"{token.api}Validity") is None:
            omitted.append(token.lifetime)
            doubtful.add(token.lifetime)
        if pick(request, "TokenValidityUnits", token.api) is None:
            doubtful |= {token.lifetime, token.unit}
    asked = from_api(request)
    if pick(reply, "ClientName") not in (None, HIDDEN):
        # The reply settles which reading applies. A value that merely survived was not sent.
        result = from_api(reply)
        survived = {name for name in doubtful if result.get(name) != asked.get(name)}
        survived -= {token.lifetime for token in TOKENS if token.lifetime not in omitted}
        return {name: value for name, value in result.items() if name not in survived}, {}, omitted
    certain = {name: value for name, value in asked.items() if name not in doubtful}
    return certain, {name: asked[name] for name in sorted(doubtful) if asked.get(name) is not None}, omitted


def locate(cloud: Cloud, change: Change) -> list[Change]:
    """A change that names only a pool concerns all of its clients, or one whose ID CloudTrail hid."""
    pool = path_of(change.resource)
    if not pool or "/" in pool:
        return [change]
    known = cloud.memo.known(f"{change.resource}/")
    if change.trigger.event_name == _DELETE_POOL:
        return [replace(change, resource=resource) for resource in known] or [change]
    listed = {f"{change.resource}/{id}": name for id, name in clients_of(cloud, Place.of(change.resource), pool)}
    if change.values.get(EXISTS) is False:
        candidates = [resource for resource in known if resource not in listed]
    else:
        candidates = [resource for resource, name in listed.items() if name == change.values.get("client_name")]
    if len(candidates) == 1:
        return [replace(change, resource=candidates[0])]
    # Its values must not be pinned on a client that it may not have touched.
    hint = replace(change, values={}, perhaps={}, details={}, vague=True, creates=False)
    return [hint, *(replace(hint, resource=resource, rescan=True) for resource in sorted({*known, *listed}))]
