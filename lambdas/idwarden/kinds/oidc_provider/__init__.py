"""IAM OIDC providers, shared by teams that each claim audiences. A resource ID is `account/global/oidc/url`."""

from urllib.parse import quote

from idwarden.config.documents import OWNER, ROLE_PATTERN
from idwarden.kinds.exchange import Step
from idwarden.kinds.oidc_provider import documents, events, findings, parameters, reading
from idwarden.kinds.oidc_provider.facts import Facts
from idwarden.kinds.oidc_provider.identity import AUDIENCES, NAME, SEGMENT, THUMBPRINTS
from idwarden.kinds.protocol import Command, DocumentFormat, Events, Grant, Kind, Removal, Scope, Where
from idwarden.kinds.table import PerMember, ReplaceAll, restores, writes
from idwarden.model import Place
from idwarden.primitives.codec import decode

_PROVIDERS = ("arn:{partition}:iam::{account}:oidc-provider/*",)
_CLAIMS = tuple(f"arn:{{partition}}:ssm:*:{{account}}:parameter/idwarden/oidc-claims{rest}" for rest in ("", "/*"))
# A provider is never made anew, and nobody else's audience is ever resent.
_AUDIENCES = PerMember[Facts](
    "iam",
    AUDIENCES,
    "audience",
    add="AddClientIDToOpenIDConnectProvider",
    remove="RemoveClientIDFromOpenIDConnectProvider",
    params=lambda found, each: {"OpenIDConnectProviderArn": found.live.arn, "ClientID": each.member},
)
_THUMBPRINTS = ReplaceAll[Facts](
    "iam",
    "UpdateOpenIDConnectProviderThumbprint",
    lambda found, values: {"OpenIDConnectProviderArn": found.live.arn, "ThumbprintList": values[THUMBPRINTS]},
    only=(THUMBPRINTS,),
)
_REMOVAL = Removal[Facts](
    lambda resource, live: Step(
        "delete it", "iam", "DeleteOpenIDConnectProvider", {"OpenIDConnectProviderArn": live.arn}
    ),
    lambda resource, live: (f"{Place.of(resource).account}/", str(live.arn)),
)

KIND: Kind[Facts] = Kind(
    name=NAME,
    noun="OIDC provider",
    segment=SEGMENT,
    scope=Scope(Where.GLOBAL, ("iam", "ssm")),
    documents=DocumentFormat(
        (documents.PROVIDER, documents.CLAIM),
        documents.capture,
        documents.amend,
        target=reading.target,
        review=documents.review,
        piecewise=frozenset({AUDIENCES}),
        identifying=("url",),
        trusting=("claimants",),
        loosened=documents.loosened,
    ),
    # A tool overwrites the list with one call for each audience.
    events=Events(
        (events.IAM, events.PARAMETERS),
        events.changes,
        events.locate,
        findings.notices,
        debounced=True,
        had_effect=events.had_effect,
    ),
    reads=(
        Grant(("iam:ListOpenIDConnectProviders", "iam:ListRoles"), ("*",)),
        Grant(("iam:GetOpenIDConnectProvider",), _PROVIDERS),
        Grant(("ssm:GetParameterHistory", "ssm:GetParametersByPath"), _CLAIMS),
    ),
    list_page=reading.list_page,
    read=reading.read,
    compare=findings.compare,
    effect=findings.effect,
    console_url=lambda record: (
        "/iam/home#/identity_providers" + (f"/details/OPENID/{quote(record.arn, safe='')}" if record.arn else "")
    ),
    rules=findings.RULES,
    writes=writes(_AUDIENCES, _THUMBPRINTS, removal=_REMOVAL),
    restores=restores(_PROVIDERS, [_AUDIENCES, _THUMBPRINTS]),
    commands=(Command("rebind", {"owner": OWNER, "role": ROLE_PATTERN}, ("owner",)),),
    claimed_by=lambda memory: [owner for owner, _ in decode(Facts, memory).claims.pairs()],
    veils=dict.fromkeys(("GetParameterHistory", "GetParametersByPath"), parameters.veil),
    describe=findings.describe,
    must_be_declared=True,
)
