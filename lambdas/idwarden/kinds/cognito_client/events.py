"""What CloudTrail's events say about app clients."""

from idwarden.aws.cloud import Cloud
from idwarden.aws.user_pools import SERVICE
from idwarden.kinds.cognito_client.fields import FIELDS, MAY_SURVIVE, TOKEN_FIELDS, TOKENS, from_api
from idwarden.kinds.cognito_client.reading import DYNAMIC, clients_of
from idwarden.kinds.table import Address, Call, Calls, Does, Sent
from idwarden.kinds.table.calls import for_each_candidate
from idwarden.model import Change, Finding, Place, Severity, path_of
from idwarden.model.events import HIDDEN, Event, MalformedEvent, pick, pick_mapping, pick_text
from idwarden.model.values import EXISTS
from idwarden.primitives.frozen import replace

_DELETE_POOL = "DeleteUserPool"


def _identify(event: Event) -> list[str | None]:
    reply = pick_mapping(event.response, "userPoolClient")
    pool, client = (pick_text(event.request, key) or pick_text(reply, key) for key in ("userPoolId", "clientId"))
    if not (pool or event.refusal):
        raise MalformedEvent(f"the {event.name} event names no valid user pool and client")
    return [pool, client]


def _created(event: Event) -> Sent:
    dynamic = pick_text(event.response, "userPoolClient", "clientType") == "DCR"
    return replace(_updated(event), details={DYNAMIC: True} if dynamic else {})


def _updated(event: Event) -> Sent:
    """An update resets what it leaves out, except perhaps the fields that may survive."""
    request, reply = event.request, pick_mapping(event.response, "userPoolClient")
    omitted = [
        name for name, field in FIELDS.items() if field.given_in(request) is None and name not in TOKEN_FIELDS
    ]
    doubtful = set(omitted).intersection(MAY_SURVIVE)
    for token in TOKENS:
        if FIELDS[token.lifetime].given_in(request) is None:
            omitted.append(token.lifetime)
            doubtful.add(token.lifetime)
        if FIELDS[token.unit].given_in(request) is None:
            doubtful |= {token.lifetime, token.unit}
    units = [token.unit for token in TOKENS if FIELDS[token.unit].given_in(request) is None]
    asked, details = from_api(request) | {EXISTS: True}, {"omitted": [*omitted, *units]} if omitted or units else {}
    if pick(reply, "ClientName") not in (None, HIDDEN):
        # The reply shows which of them survived. The caller did not send those.
        result = from_api(reply) | {EXISTS: True}
        survived = {name for name in doubtful if result.get(name) != asked.get(name)}
        survived -= {token.lifetime for token in TOKENS if token.lifetime not in omitted}
        return Sent({name: value for name, value in result.items() if name not in survived}, details=details)
    certain = {name: value for name, value in asked.items() if name not in doubtful}
    return Sent(certain, {name: asked[name] for name in sorted(doubtful) if asked.get(name) is not None}, details)


def _secret(code: str, message: str) -> Finding:
    return Finding(code, Severity.HIGH, message, fix="If nobody expected it, rotate the client's secrets.")


_SECRET_ADDED = _secret("secret_added", "A client secret was added. Whoever has it can act as this client.")
_SECRET_DELETED = _secret("secret_deleted", "A client secret was deleted. Apps that still use it now fail.")
_SESSION_REUSE = Finding(
    "session_settings_changed",
    Severity.MEDIUM,
    "The time for which this client reuses a sign-in without asking again was set. idwarden does not manage it.",
    fix="Check that it was meant.",
)
CALLS = Calls(
    "cognito",
    SERVICE,
    _identify,
    (
        Call("CreateUserPoolClient", Does.CREATE, _created),
        Call("UpdateUserPoolClient", Does.UPDATE, _updated),
        Call("DeleteUserPoolClient", Does.DELETE),
        Call(_DELETE_POOL, Does.DELETE),
        Call("AddUserPoolClientSecret", Does.OTHER, notice=_SECRET_ADDED),
        Call("DeleteUserPoolClientSecret", Does.OTHER, notice=_SECRET_DELETED),
        Call("SetUserPoolClientSessionConfiguration", Does.OTHER, notice=_SESSION_REUSE),
    ),
)


def locate(cloud: Cloud, change: Change) -> list[Change]:
    """CloudTrail may hide a client's ID. Its name, or its being gone, often still tells which one is meant."""
    pool = path_of(change.resource)
    if not pool or "/" in pool:
        return [change]
    known = cloud.memo.known(f"{change.resource}/")
    if change.trigger.event_name == _DELETE_POOL:
        return [replace(change, resource=resource) for resource in known]
    clients = clients_of(Address(cloud, Place.of(change.resource), (pool,)))
    listed = {f"{change.resource}/{id}": name for id, name in clients.items()}
    if change.values.get(EXISTS) is False:
        candidates = [resource for resource in known if resource not in listed]
    else:
        candidates = [resource for resource, name in listed.items() if name == change.values.get("client_name")]
    if len(candidates) == 1:
        return [replace(change, resource=candidates[0])]
    return for_each_candidate(change, (*known, *listed))
