"""Cognito identity pools, which hand out AWS credentials. A resource ID is `account/region/identitypool/id`."""

from typing import Any

from idwarden.config.shapes import BOOLEAN, choice, integer, nullable, text
from idwarden.kinds.exchange import Comparison, Live
from idwarden.kinds.protocol import Grant, Scope, Where
from idwarden.kinds.table import (
    FLAG,
    Address,
    Call,
    Calls,
    Does,
    Field,
    FieldTable,
    KeyedList,
    MapOf,
    Scalar,
    Sent,
    SetOf,
    api_paths,
    forbid,
    sent_by,
    table_kind,
    unlisted_digests,
)
from idwarden.model import Finding, Place, Severity, path_of
from idwarden.model.events import Event, pick, pick_mapping, pick_text
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command

SERVICE = "cognito-identity"
_NOT_FOUND, _HIGH, _ARN = "ResourceNotFoundException", Severity.HIGH, text(longest=2048)
_ADMITTED = "Its users now get AWS credentials from this pool."
_USER_POOLS = KeyedList(
    "provider_name",
    {
        "provider_name": ("ProviderName", text()),
        "client_id": ("ClientId", text()),
        "server_side_token_check": ("ServerSideTokenCheck", BOOLEAN),
    },
)
MAPPINGS = KeyedList(
    "provider",
    {
        "provider": ("Provider", text()),
        "type": ("Type", choice("Token", "Rules")),
        "ambiguous_role_resolution": ("AmbiguousRoleResolution", choice("AuthenticatedRole", "Deny")),
        "position": ("Position", integer(1, 400)),
        "claim": ("Claim", text()),
        "match_type": ("MatchType", choice("Equals", "Contains", "StartsWith", "NotEqual")),
        "value": ("Value", text()),
        "role_arn": ("RoleARN", _ARN),
    },
)
# fmt: off
_SETTINGS = (
    Field("name", "IdentityPoolName", Scalar(text(longest=128)), None, Severity.LOW, "the name"),
    Field("allow_unauthenticated_identities", "AllowUnauthenticatedIdentities", FLAG, False, _HIGH, "guest access",
          when={True: "Anyone who knows the pool's ID now gets the guest role's AWS credentials."}),
    Field("allow_classic_flow", "AllowClassicFlow", FLAG, False, _HIGH, "the classic flow",
          when={True: "Users can now ask for any role that trusts this pool, without Cognito's limits on a "
          "session."}),
    Field("cognito_identity_providers", "CognitoIdentityProviders", _USER_POOLS, [], _HIGH, "user pool", _ADMITTED),
    Field("supported_login_providers", "SupportedLoginProviders", MapOf(text()), [], _HIGH, "login provider",
          _ADMITTED),
    Field("openid_connect_provider_arns", "OpenIdConnectProviderARNs", SetOf(_ARN), [], _HIGH, "OIDC provider",
          _ADMITTED),
    Field("saml_provider_arns", "SamlProviderARNs", SetOf(_ARN), [], _HIGH, "SAML provider", _ADMITTED),
    Field("developer_provider_name", "DeveloperProviderName", Scalar(nullable(text())), None, _HIGH,
          "the developer provider", when_changed="A backend with the right to call it can now sign in as anyone."),
)
_ROLES = (
    Field("roles", "Roles", MapOf(_ARN), [], _HIGH, "role", "Those users now get that role's permissions."),
    Field("role_mappings", "RoleMappings", MAPPINGS, [], _HIGH, "role mapping",
          "It decides which role that provider's users get.", "Those users now get the default role."),
)
# fmt: on
FIELDS = FieldTable(*_SETTINGS, *_ROLES)
KNOWN = (*api_paths(FIELDS), "IdentityPoolId", "IdentityPoolTags")
_UPDATE = Call("UpdateIdentityPool", Does.REPLACE, fields=[field.name for field in _SETTINGS])
_TAGS = Finding(
    "principal_tags_changed",
    _HIGH,
    "The claims that become session tags were changed. Policies that rely on those tags may now allow other users.",
    fix="Check that it was meant.",
)


def reshaped(data: dict[str, Any]) -> dict[str, Any]:
    """With one role mapping for each rule, and without two values that must not count."""
    shaped, mappings = dict(data), pick(data, "RoleMappings")
    if isinstance(mappings, dict):
        shaped["RoleMappings"] = [
            {"Provider": provider, **each, **rule}
            for provider, each in mappings.items()
            if isinstance(each, dict)
            for rule in _numbered(pick(each, "RulesConfiguration", "Rules")) or [{}]
        ]
    if isinstance(pools := pick(data, "CognitoIdentityProviders"), list):  # a reply spells out the default
        shaped["CognitoIdentityProviders"] = [
            each | {"ServerSideTokenCheck": bool(pick(each, "ServerSideTokenCheck"))}
            for each in pools
            if isinstance(each, dict)
        ]
    return _without_secret(shaped)


def _without_secret(data: dict[str, Any]) -> dict[str, Any]:
    """Twitter's entry is `key;secret`."""
    if not isinstance(logins := pick(data, "SupportedLoginProviders"), dict):
        return data
    keys = {name: str(value).partition(";")[0] for name, value in logins.items()}
    return data | {"SupportedLoginProviders": keys}


def _numbered(rules: Any) -> list[dict[str, Any]]:
    """The first rule that matches wins, so their order counts."""
    listed = rules if isinstance(rules, list) else []
    return [rule | {"Position": number} for number, rule in enumerate(listed, 1) if isinstance(rule, dict)]


def _updated(event: Event) -> Sent:
    sent = sent_by(_UPDATE, FIELDS, reshaped(event.request))
    has_secret = any(";" in str(each) for each in pick_mapping(event.request, "SupportedLoginProviders").values())
    return replace(sent, vague=sent.vague or has_secret)


def _get(address: Address) -> Live[None] | None:
    api, [id] = address.api(SERVICE), address.ids
    pool = api.find("DescribeIdentityPool", _NOT_FOUND, IdentityPoolId=id)
    if not pool or (roles := api.find("GetIdentityPoolRoles", _NOT_FOUND, IdentityPoolId=id)) is None:
        return None
    values = FIELDS.from_api(reshaped(pool | roles))
    meaning = "It gives AWS credentials to guests." if values["allow_unauthenticated_identities"] else ""
    arn = address.arn(SERVICE, f"identitypool/{id}")
    return Live(values, None, arn=arn, meaning=meaning, digests=unlisted_digests(pool | roles, KNOWN))


def _undo(comparison: Comparison[None], finding: Finding) -> str:
    operation = "set-identity-pool-roles" if finding.field in ("roles", "role_mappings") else "update-identity-pool"
    where = ("--region", Place.of(comparison.resource).region, "--identity-pool-id", path_of(comparison.resource))
    line = command("aws", SERVICE, operation, *where)
    return f"To undo it, send the earlier value with all other settings, since omitted ones are reset: {line} ..."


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
            Call("SetIdentityPoolRoles", Does.REPLACE, fields=[field.name for field in _ROLES]),
            Call("SetPrincipalTagAttributeMap", Does.OTHER, notice=_TAGS),
            Call("DeleteIdentityPool", Does.DELETE),
        ),
        reshaped,
    ),
    undo=_undo,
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
KIND = replace(_TABLE, veils={"DescribeIdentityPool": _without_secret})
