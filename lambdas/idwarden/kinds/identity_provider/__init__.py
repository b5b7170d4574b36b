"""A user pool's identity providers. A resource ID is `account/region/idp/pool/name`."""

from idwarden.aws.calls import Reply
from idwarden.aws.user_pools import NOT_FOUND, POOL_ARNS, POOL_ID, SERVICE, in_primary_region, inside_pool, pool_ids
from idwarden.config.shapes import text
from idwarden.kinds.exchange import Live
from idwarden.kinds.identity_provider.fields import FIELDS, KNOWN, reshaped
from idwarden.kinds.identity_provider.writing import WRITES, originals_of
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import (
    Address,
    Call,
    Calls,
    Does,
    table_kind,
    unlisted_digests,
    veiled,
)
from idwarden.model import path_of
from idwarden.model.events import pick_text
from idwarden.primitives.clock import epoch
from idwarden.primitives.frozen import replace


def _get(address: Address) -> Live[None] | None:
    pool, name = address.ids
    if not (
        reply := address.api(SERVICE).find(
            "DescribeIdentityProvider", NOT_FOUND, UserPoolId=pool, ProviderName=name
        )
    ):
        return None
    provider = reply["IdentityProvider"]
    values = FIELDS.from_api(reshaped(provider))
    source = values["issuer"] or values["metadata_url"] or f"that {values['provider_type']} provider"
    meaning = f"Whomever {source} vouches for can sign in to the app clients that list it."
    digests = unlisted_digests(provider, KNOWN)
    return Live(
        values,
        None,
        created=epoch(provider["CreationDate"]),
        meaning=meaning,
        digests=digests,
        reply=provider,
        originals=originals_of(provider, values, digests),
    )


def _veil(reply: Reply) -> Reply:
    return {"IdentityProvider": veiled(reply["IdentityProvider"], KNOWN, "ProviderDetails.client_secret")}


_TABLE = table_kind(
    name="CognitoIdentityProvider",
    noun="identity provider",
    segment="idp",
    scope=Scope(Where.EVERYWHERE, (SERVICE,)),
    identity={
        "user_pool_id": text(POOL_ID, "a user pool ID, such as eu-west-1_Ab12Cd34E", 55),
        "provider_name": text(r"[^\x00-\x1f\x7f]+", "a provider's name", 32),
    },
    fields=FIELDS,
    reads=(
        Grant(("cognito-idp:ListUserPools",), ("*",)),
        Grant(("cognito-idp:DescribeIdentityProvider", "cognito-idp:ListIdentityProviders"), POOL_ARNS),
    ),
    get=_get,
    parents=lambda region: pool_ids(region.cloud, region.place),
    list=lambda pool: [
        each["ProviderName"]
        for each in inside_pool(pool.api(SERVICE), pool.ids[0], "ListIdentityProviders", "Providers")
    ],
    events=Calls(
        "identity-providers",
        SERVICE,
        lambda event: [pick_text(event.request, "userPoolId"), pick_text(event.request, "providerName")],
        (
            Call("CreateIdentityProvider", Does.CREATE),
            Call("UpdateIdentityProvider", Does.REPLACE),
            Call("DeleteIdentityProvider", Does.DELETE),
            Call("DeleteUserPool", Does.DELETE),
        ),
        reshaped,
    ),
    writes=WRITES,
    console_url=lambda record: (
        f"/cognito/v2/idp/user-pools/{path_of(record.resource).partition('/')[0]}/overview?region={record.region}"
    ),
)
KIND = replace(
    _TABLE,
    events=replace(_TABLE.events, locate=in_primary_region(_TABLE.events.locate)),
    veils={"DescribeIdentityProvider": _veil},
)
