"""What CloudTrail's events say about providers, the roles that trust them, and claims."""

import re
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.aws.policies import statements_of
from idwarden.kinds.oidc_provider import parameters
from idwarden.kinds.oidc_provider.identity import AUDIENCES, NAME, SEGMENT, THUMBPRINTS, normal_url, resource_id
from idwarden.kinds.oidc_provider.reading import ROLES, index, provider_urls
from idwarden.kinds.oidc_provider.trust import trusted_urls
from idwarden.kinds.protocol import EventSource, Where
from idwarden.model import GLOBAL, Change, Place, path_of
from idwarden.model.events import Event, MalformedEvent, pick, pick_text
from idwarden.model.values import EXISTS, MAIN_PART, Values, member_atom
from idwarden.primitives.frozen import replace

_CREATE, _DELETE = "CreateOpenIDConnectProvider", "DeleteOpenIDConnectProvider"
_ADD, _REMOVE = "AddClientIDToOpenIDConnectProvider", "RemoveClientIDFromOpenIDConnectProvider"
_VALUED = (_CREATE, _DELETE, _ADD, _REMOVE, "UpdateOpenIDConnectProviderThumbprint")
_UPDATE = "UpdateOpenIDConnectProvider"
_OTHERS = ("TagOpenIDConnectProvider", "UntagOpenIDConnectProvider", _UPDATE)
_ROLE_EVENTS = ("CreateRole", "DeleteRole", "UpdateAssumeRolePolicy")
_RELEASES = ("DeleteParameter", "DeleteParameters")
_OURS = [{"prefix": "/idwarden/"}]

IAM = EventSource(
    "oidc", "iam", Where.GLOBAL, (*_VALUED, *_OTHERS, *_ROLE_EVENTS), _VALUED, evading_reads=(_UPDATE,)
)
PARAMETERS = EventSource(
    "claims",
    "ssm",
    Where.HOME,
    ("PutParameter", *_RELEASES),
    _RELEASES,
    {"$or": [{"name": _OURS}, {"names": _OURS}]},
)


def changes(event: Event) -> list[Change]:
    place = Place(event.account, GLOBAL, SEGMENT)
    if event.source.startswith("ssm."):
        return _claim_changes(event, place)
    if event.name in _ROLE_EVENTS:
        return [] if event.refusal else _role_changes(event, place)
    arn = (
        pick_text(event.request, "openIDConnectProviderArn")
        or pick_text(event.response, "openIDConnectProviderArn")
        or ""
    )
    owner, _, url = arn.partition(":oidc-provider/")
    if url and not owner.endswith(f":iam::{event.account}"):
        if not event.refusal:
            raise MalformedEvent("the event names a provider of another account")
        url = ""
    try:
        resource = place.resource(normal_url(url or pick_text(event.request, "url") or ""))
    except ValueError:
        return [event.change(NAME, str(place), vague=True)]
    values = _values(event)
    return [
        event.change(
            NAME, resource, values=values, vague=event.name in _VALUED and not values, creates=event.name == _CREATE
        )
    ]


def _values(event: Event) -> Values:
    if event.name == _DELETE:
        return {EXISTS: False}
    if event.name in (_ADD, _REMOVE):
        audience = pick_text(event.request, "clientID")
        return {member_atom(AUDIENCES, audience): event.name == _ADD} if audience else {}
    thumbprints = sorted({each.lower() for each in _texts(pick(event.request, "thumbprintList"))})
    created = (
        {AUDIENCES: sorted(set(_texts(pick(event.request, "clientIDList")))), EXISTS: True}
        if event.name == _CREATE
        else {}
    )
    return {**created, **({THUMBPRINTS: thumbprints} if thumbprints else {})}


def _texts(value: Any) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _claim_changes(event: Event, place: Place) -> list[Change]:
    """The value is never read from the event. `locate` finds the provider."""
    names = _texts(pick(event.request, "names")) or _texts([pick(event.request, "name")])
    absent = _texts(pick(event.response, "invalidParameters"))
    return [
        event.change(NAME, place.resource(name), details={"parameter": name, "deleted": event.name in _RELEASES})
        for name in names
        if re.fullmatch(rf"{parameters.PATH}/[\w./-]{{1,900}}", name, re.ASCII) and name not in absent
    ]


def _role_changes(event: Event, place: Place) -> list[Change]:
    policy = pick(event.request, "assumeRolePolicyDocument") or pick(event.request, "policyDocument")
    urls = {
        url
        for statement in statements_of(policy)
        for url in trusted_urls(statement, event.account)
        if len(url) <= 255
    }
    about: dict[str, Any] = {
        "parts": (MAIN_PART, ROLES),
        "details": {"role": (pick_text(event.request, "roleName") or "")[:64]},
    }
    # The role may have stopped trusting a provider, which only `locate` can know.
    former = [event.change(NAME, str(place), **about)] if event.name != "CreateRole" else []
    return [*(event.change(NAME, place.resource(url), **about) for url in sorted(urls)), *former]


def locate(cloud: Cloud, change: Change) -> list[Change]:
    account, path = Place.of(change.resource).account, path_of(change.resource)
    if name := change.details.get("parameter"):
        versions = parameters.history(cloud, account, name)
        named = {version.url for version in versions if version.url}
        for url in sorted(named):  # the parameter may be deleted before any look has read it
            index(cloud, url, [f"{account}{name}"])
        urls = {*(cloud.memo.get(f"{account}{name}") or ()), *named}
        # A claim that names no provider is a resource of its own, until it is corrected.
        as_resource = [change] if not urls or cloud.memo.known(change.resource) else []
        return [*as_resource, *(replace(change, resource=resource_id(account, url)) for url in sorted(urls))]
    if path or change.refusal:
        return [change]
    if "role" in change.details:
        urls = set(cloud.memo.get(f"{account}/role/{change.details['role']}") or ())
        return [replace(change, resource=resource_id(account, url)) for url in sorted(urls)]
    resources = {
        *cloud.memo.known(f"{change.resource}/"),
        *(resource_id(account, url) for url in provider_urls(cloud, account)),
    }
    return [change, *(replace(change, resource=resource, rescan=True) for resource in sorted(resources))]


def had_effect(change: Change, before: Values, after: Values) -> bool:
    """Neither a claim nor a role is part of the provider."""
    return not change.details.keys() & {"parameter", "role"}
