"""Cognito identity pools, which hand out AWS credentials. A resource ID is `account/region/identitypool/id`."""

from idwarden.config.shapes import text
from idwarden.kinds.exchange import Live
from idwarden.kinds.identity_pool.fields import FIELDS, KNOWN, ROLES, SERVICE, SETTINGS, reshaped, without_secret
from idwarden.kinds.identity_pool.writing import WRITES
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import (
    Address,
    Call,
    Calls,
    Does,
    Sent,
    forbid,
    sent_by,
    table_kind,
    unlisted_digests,
)
from idwarden.kinds.table.calls import SENT_SECRET
from idwarden.model import Finding, Severity
from idwarden.model.events import Event, pick_mapping, pick_text
from idwarden.primitives.frozen import replace

_NOT_FOUND, _HIGH = "ResourceNotFoundException", Severity.HIGH
_UPDATE = Call("UpdateIdentityPool", Does.REPLACE, fields=SETTINGS)
_TAGS = Finding(
    "principal_tags_changed",
    _HIGH,
    "The claims that become session tags were changed. Policies that rely on those tags may now allow other users.",
    fix="Check that it was meant.",
)


def _updated(event: Event) -> Sent:
    sent = sent_by(_UPDATE, FIELDS, reshaped(event.request))
    has_secret = any(";" in str(each) for each in pick_mapping(event.request, "SupportedLoginProviders").values())
    return replace(sent, vague=True, details=sent.details | {SENT_SECRET: True}) if has_secret else sent


def _get(address: Address) -> Live[None] | None:
    api, [id] = address.api(SERVICE), address.ids
    pool = api.find("DescribeIdentityPool", _NOT_FOUND, IdentityPoolId=id)
    if not pool or (roles := api.find("GetIdentityPoolRoles", _NOT_FOUND, IdentityPoolId=id)) is None:
        return None
    values = FIELDS.from_api(reshaped(pool | roles))
    meaning = "It gives AWS credentials to guests." if values["allow_unauthenticated_identities"] else ""
    arn = address.arn(SERVICE, f"identitypool/{id}")
    digests = unlisted_digests(pool | roles, KNOWN)
    return Live(values, None, arn=arn, meaning=meaning, digests=digests, reply=pool | roles)


_TABLE = table_kind(
    name="CognitoIdentityPool",
    noun="identity pool",
    segment="identitypool",
    # A pool has no date of creation, so only CloudTrail's history can show that one is new.
    scope=Scope(Where.EVERYWHERE, (SERVICE,), selective=True),
    identity={
        "identity_pool_id": text(r"[\w-]+:[0-9a-f-]+", "an identity pool's ID, such as eu-west-1:0a1b2c3d-...", 55)
    },
    named_by="name",
    fields=FIELDS,
    reads=(
        Grant(("cognito-identity:ListIdentityPools",), ("*",)),
        Grant(
            ("cognito-identity:DescribeIdentityPool", "cognito-identity:GetIdentityPoolRoles"),
            ("arn:{partition}:cognito-identity:*:{account}:identitypool/*",),
        ),
    ),
    get=_get,
    list=lambda region: [
        each["IdentityPoolId"]
        for each in region.api(SERVICE).items("ListIdentityPools", "IdentityPools", MaxResults=60)
    ],
    events=Calls(
        "identity-pools",
        SERVICE,
        lambda event: [pick_text(event.request, "identityPoolId") or pick_text(event.response, "identityPoolId")],
        (
            Call("CreateIdentityPool", Does.CREATE),
            replace(_UPDATE, sent=_updated),
            Call("SetIdentityPoolRoles", Does.REPLACE, fields=ROLES),
            Call("SetPrincipalTagAttributeMap", Does.OTHER, notice=_TAGS),
            Call("DeleteIdentityPool", Does.DELETE),
        ),
        reshaped,
    ),
    writes=WRITES,
    rules=(
        forbid(
            "guest_access",
            "allow_unauthenticated_identities",
            (True,),
            "Guests get AWS credentials.",
            "Switch guest access off.",
            _HIGH,
        ),
        forbid(
            "classic_flow",
            "allow_classic_flow",
            (True,),
            "The classic flow lets users choose their role.",
            "Switch it off.",
        ),
    ),
    console_url=lambda record: f"/cognito/v2/identity/identity-pools?region={record.region}",
)
KIND = replace(_TABLE, veils={"DescribeIdentityPool": without_secret})
