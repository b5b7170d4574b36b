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
from idwarden.config.shapes import text
from idwarden.kinds.exchange import Comparison, Live
from idwarden.kinds.identity_center_instance import notices
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import Address, Call, Calls, Does, Field, FieldTable, KeyedList, MapOf, Sent, table_kind
from idwarden.kinds.table.identity import ONLY_ONE
from idwarden.model import Change, Finding, Place, Severity
from idwarden.model.events import Event, pick, pick_mapping
from idwarden.model.values import Values, member_atom
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command

ISSUERS, ATTRIBUTES = "trusted_token_issuers", "access_control_attributes"
_CONFIGURATION = "InstanceAccessControlAttributeConfiguration"
_ISSUER = {
    "name": ("Name", text()),
    "issuer_url": ("IssuerUrl", text()),
    "claim_attribute_path": ("ClaimAttributePath", text()),
    "identity_store_attribute_path": ("IdentityStoreAttributePath", text()),
}
ISSUER_LIST = KeyedList("name", _ISSUER)
# fmt: off
FIELDS = FieldTable(
    Field(ISSUERS, "Issuers", ISSUER_LIST, [], Severity.HIGH, "trusted token issuer",
          "Applications that accept it exchange its tokens for the identity of any user.",
          "Applications that rely on it can no longer exchange its tokens."),
    Field(ATTRIBUTES, "Attributes", MapOf(text()), [], Severity.HIGH, "attribute for access control",
          "It becomes a session tag, so whoever can edit that attribute decides what tag-based policies allow.",
          "Policies that test that session tag no longer match, Denies included."),
)
# fmt: on


def _issuer(data: Any) -> dict[str, Any]:
    return {
        "Name": pick(data, "Name"),
        **pick_mapping(data, "TrustedTokenIssuerConfiguration", "OidcJwtConfiguration"),
    }


def _attributes(data: Any) -> Any:
    listed = pick(data, _CONFIGURATION, "AccessControlAttributes")
    if not isinstance(listed, list):
        return listed
    sources = {str(pick(each, "Key")): pick(each, "Value", "Source") for each in listed}
    return {key: source[0] if isinstance(source, list) and source else source for key, source in sources.items()}


def _get(address: Address) -> Live[None] | None:
    instance = required_instance(address.cloud, address.place)
    api, arn = instance.api, instance.arn
    listed = api.items("ListTrustedTokenIssuers", "TrustedTokenIssuers", InstanceArn=arn)
    issuers = (
        api.find("DescribeTrustedTokenIssuer", NOT_FOUND, TrustedTokenIssuerArn=each["TrustedTokenIssuerArn"])
        for each in listed
    )
    attributes = _attributes(api.find(f"Describe{_CONFIGURATION}", NOT_FOUND, InstanceArn=arn))
    return Live(
        FIELDS.from_api({"Issuers": [_issuer(each) for each in issuers if each], "Attributes": attributes}),
        None,
        "Identity Center",
        arn,
    )


def _created_issuer(event: Event) -> Sent:
    members = FIELDS.from_api({"Issuers": [_issuer(event.request)]}).get(ISSUERS, [])
    whole = [each for each in members if json.loads(each).keys() == _ISSUER.keys()]
    return Sent({member_atom(ISSUERS, each): True for each in whole}, vague=not whole)


def _sent_attributes(event: Event) -> Sent:
    values = FIELDS.from_api({"Attributes": _attributes(event.request)}, defaults=False)
    return Sent(values, vague=not values)


def _undo(comparison: Comparison[None], finding: Finding) -> str:
    where = ("--region", Place.of(comparison.resource).region, "--instance-arn", comparison.live.arn or "ARN")
    if finding.field == ISSUERS:
        return (
            f"To undo it, delete or correct the issuer. Its ARN is in: "
            f"{command('aws', 'sso-admin', 'list-trusted-token-issuers', *where)}"
        )
    line = command("aws", "sso-admin", "update-instance-access-control-attribute-configuration", *where)
    return f"To undo it, send the attributes shown as desired with: {line} ..."


_CALLS = (
    Call("CreateTrustedTokenIssuer", Does.UPDATE, _created_issuer),
    # These two give only the issuer's ARN.
    *(
        Call(f"{verb}TrustedTokenIssuer", Does.UPDATE, lambda event: Sent(vague=True))
        for verb in ("Update", "Delete")
    ),
    *(Call(f"{verb}{_CONFIGURATION}", Does.UPDATE, _sent_attributes) for verb in ("Create", "Update")),
    Call(f"Delete{_CONFIGURATION}", Does.UPDATE, lambda event: Sent({ATTRIBUTES: []})),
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
            ("sso:DescribeTrustedTokenIssuer", "sso:ListTrustedTokenIssuers", f"sso:Describe{_CONFIGURATION}"),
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
    undo=_undo,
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
