"""The settings of the Identity Center instance. Its resource ID is `account/region/ssoinstance/instance`."""

import json
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import (
    NOT_FOUND,
    SERVICE,
    instance_of,
    name_of,
    name_only,
    place_of_instance,
    required_instance,
)
from idwarden.kinds.exchange import Live
from idwarden.kinds.identity_center_instance import notices
from idwarden.kinds.identity_center_instance.fields import ATTRIBUTES, CONFIGURATION, FIELDS, ISSUER, ISSUERS
from idwarden.kinds.identity_center_instance.writing import WRITES
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import (
    Address,
    Call,
    Calls,
    Does,
    Sent,
    table_kind,
)
from idwarden.kinds.table.identity import ONLY_ONE
from idwarden.model import Change, Finding, Place
from idwarden.model.events import Event, pick, pick_mapping
from idwarden.model.values import Values, member_atom
from idwarden.primitives.frozen import replace


def _issuer(data: Any) -> dict[str, Any]:
    return {
        "Name": pick(data, "Name"),
        **pick_mapping(data, "TrustedTokenIssuerConfiguration", "OidcJwtConfiguration"),
    }


def _attributes(data: Any) -> Any:
    listed = pick(data, CONFIGURATION, "AccessControlAttributes")
    if not isinstance(listed, list):
        return listed
    sources = {str(pick(each, "Key")): pick(each, "Value", "Source") for each in listed}
    return {key: source[0] if isinstance(source, list) and source else source for key, source in sources.items()}


def _get(address: Address) -> Live[None] | None:
    instance = required_instance(address.cloud, address.place)
    api, arn = instance.api, instance.arn
    listed = api.items("ListTrustedTokenIssuers", "TrustedTokenIssuers", InstanceArn=arn)
    described = (
        api.find("DescribeTrustedTokenIssuer", NOT_FOUND, TrustedTokenIssuerArn=each["TrustedTokenIssuerArn"])
        for each in listed
    )
    issuers = [*filter(None, described)]
    attributes = _attributes(api.find(f"Describe{CONFIGURATION}", NOT_FOUND, InstanceArn=arn))
    return Live(
        FIELDS.from_api({"Issuers": [*map(_issuer, issuers)], "Attributes": attributes}),
        None,
        "Identity Center",
        arn,
        reply={"Issuers": issuers, "HasAttributes": attributes is not None},
    )


def _created_issuer(event: Event) -> Sent:
    members = FIELDS.from_api({"Issuers": [_issuer(event.request)]}).get(ISSUERS, [])
    whole = [each for each in members if json.loads(each).keys() == ISSUER.keys()]
    return Sent({member_atom(ISSUERS, each): True for each in whole}, vague=not whole)


def _sent_attributes(event: Event) -> Sent:
    values = FIELDS.from_api({"Attributes": _attributes(event.request)}, defaults=False)
    return Sent(values, vague=not values)


_CALLS = (
    Call("CreateTrustedTokenIssuer", Does.UPDATE, _created_issuer),
    # These two give only the issuer's ARN.
    *(
        Call(f"{verb}TrustedTokenIssuer", Does.UPDATE, lambda event: Sent(vague=True))
        for verb in ("Update", "Delete")
    ),
    *(Call(f"{verb}{CONFIGURATION}", Does.UPDATE, _sent_attributes) for verb in ("Create", "Update")),
    Call(f"Delete{CONFIGURATION}", Does.UPDATE, lambda event: Sent({ATTRIBUTES: []})),
)
_TABLE = table_kind(
    name="IdentityCenterInstance",
    noun="Identity Center instance",
    segment="ssoinstance",
    scope=Scope(Where.IDENTITY_CENTER, (SERVICE,)),
    identity={},
    fields=FIELDS,
    reads=(
        Grant(
            ("identitystore:DescribeUser", "sso:ListInstances", "sso:ListPermissionSets"),
            ("*",),
            identity_center_only=True,
        ),
        Grant(
            ("sso:DescribeTrustedTokenIssuer", "sso:ListTrustedTokenIssuers", f"sso:Describe{CONFIGURATION}"),
            ("arn:{partition}:sso:::instance/*", "arn:{partition}:sso::*:trustedTokenIssuer/*"),
            identity_center_only=True,
        ),
    ),
    get=_get,
    list=lambda place: [ONLY_ONE] if instance_of(place.cloud, place.place) else [],
    events=(
        Calls("instance", "sso", lambda event: [], (*_CALLS, *notices.SSO)),
        Calls("instance-console", "sso-directory", lambda event: [], notices.DIRECTORY),
    ),
    writes=WRITES,
    console_url=lambda record: f"/singlesignon/home?region={record.region}#/settings",
)


def _locate(cloud: Cloud, change: Change) -> list[Change]:
    if (place := place_of_instance(cloud, Place.of(change.resource))) is None:
        return []
    if user := change.details.get("user"):
        name = name_of(required_instance(cloud, place), f"USER/{user}")
        change = replace(change, details=change.details | {"name": name})
    return [replace(change, resource=place.resource(ONLY_ONE))]


def _notices(change: Change, before: Values, target: Values) -> list[Finding]:
    return [notices.naming_the_person(change, each) for each in _TABLE.events.notices(change, before, target)]


KIND = replace(
    _TABLE, events=replace(_TABLE.events, locate=_locate, notices=_notices), veils={"DescribeUser": name_only}
)
