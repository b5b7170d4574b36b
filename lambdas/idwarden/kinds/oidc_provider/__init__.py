"""IAM OIDC providers, shared by teams that each claim audiences. A resource ID is `account/global/oidc/url`."""

from urllib.parse import quote

from idwarden.kinds.oidc_provider import documents, events, findings, reading, restoring
from idwarden.kinds.oidc_provider.identity import AUDIENCES, NAME, SEGMENT
from idwarden.kinds.protocol import Grant, Kind
from idwarden.model import GLOBAL, path_of

_PROVIDERS = ("arn:{partition}:iam::{account}:oidc-provider/*",)
_CLAIMS = tuple(f"arn:{{partition}}:ssm:*:{{account}}:parameter/idwarden/oidc-claims{rest}" for rest in ("", "/*"))

KIND = Kind(
    name=NAME,
    noun="OIDC provider",
    segment=SEGMENT,
    documents=(documents.PROVIDER, documents.CLAIM),
    events=(events.IAM, events.PARAMETERS),
    reads=(
        Grant(("iam:ListOpenIDConnectProviders", "iam:ListRoles"), ("*",)),
        Grant(("iam:GetOpenIDConnectProvider",), _PROVIDERS),
        Grant(("ssm:GetParameterHistory", "ssm:GetParametersByPath"), _CLAIMS),
    ),
    writes=(Grant(tuple(f"iam:{operation}" for operation in restoring.OPERATIONS), _PROVIDERS),),
    rules=findings.RULES,
    rates={"iam": 3, "ssm": 10},  # IAM publishes no quota, and Parameter Store's is 40 a second
    regions=lambda settings, account: (GLOBAL,),
    changes=events.changes,
    locate=events.locate,
    list_page=reading.list_page,
    read=reading.read,
    target=reading.target,
    compare=findings.compare,
    describe=findings.describe,
    effect=findings.effect,
    plan=restoring.plan,
    capture=documents.capture,
    amend=documents.amend,
    name_of=lambda resource, values: path_of(resource),
    console_url=lambda record: (
        "/iam/home#/identity_providers" + (f"/details/OPENID/{quote(record.arn, safe='')}" if record.arn else "")
    ),
    notices=findings.notices,
    review=documents.review,
    piecewise=frozenset({AUDIENCES}),
    identifying=("url",),
    debounced=True,  # a tool overwrites the list with one call for each audience
)
