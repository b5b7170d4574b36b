"""OIDC issuers that many tenants share, and which of those tenants a trust policy's conditions let in."""

import re
from collections.abc import Iterator
from dataclasses import field

from idwarden.aws.policies import Statement
from idwarden.primitives.frozen import frozen

GITHUB = "token.actions.githubusercontent.com"
COGNITO = (
    "cognito-identity.amazonaws.com",
    "cognito-identity-us-gov.amazonaws.com",
    "cognito-identity.us-gov-east-1.amazonaws.com",
)
# Trusted by name, with no provider in the account.
BUILT_IN_ISSUERS = (*COGNITO, "accounts.google.com", "graph.facebook.com", "www.amazon.com")
_SESSION_NAME = "sts:RoleSessionName"
_EXACT = r"([^*?]+)\Z"


@frozen
class SharedIssuer:
    claim: str  # the one that IAM asks to be pinned
    example: str
    # By claim: how a pattern must start for its wildcards to stay within one tenant, which its group captures.
    pins: dict[str, str] = field(default_factory=dict)
    advice: str = ""
    anybodys: str = "(?!)"  # how a value starts that any tenant can have, though it is exact

    def tenant(self, claim: str, value: str, *, like: bool) -> str | None:
        """None if the value may stand for any tenant."""
        if claim not in self.pins and claim != self.claim.lower():
            return None
        if match := re.match(self.pins.get(claim, _EXACT), value):
            return next(filter(None, match.groups()))
        loose = re.match(self.anybodys, value) or (like and not re.match(_EXACT, value))
        return None if loose else value


@frozen
class ClaimTest:
    claim: str
    values: list[str]
    like: bool  # wildcards count


def _exact(*claims: str) -> dict[str, str]:
    return dict.fromkeys(claims, _EXACT)


_ORGANIZATION = {"sub": r"organization:([^*?:]+):"}
_TERRAFORM = SharedIssuer("sub", "organization:ORG:project:PROJECT:workspace:*", _ORGANIZATION)
_GITHUB_SUBJECT = (
    r"(?:[^*?:]+:[^*?:]+:)*?"  # a custom subject may have other claims first
    r"(?:(?:repo|repository):([^*?/@:]+)[/@]|(?:repository_(?:owner|owner_id|id)|enterprise(?:_id)?):([^*?:]+)(?::|\Z))"
)
# Any repository can call a public workflow, and a person can set off a run in a stranger's repository.
_GITHUB_ANYBODYS = (
    r"(job_workflow_\w+|actor(_id)?|environment|workflow|ref(_type)?|event_name|repository_visibility):"
)
_TURBONOMIC = (
    "oidc.op1.openshiftapps.com/2c51blsaqa9gkjt0o9rt11mle8mmropu",
    "oidc.op1.openshiftapps.com/2f785sojlpb85i7402pk3qogugim5nfb",
    "rh-oidc.s3.us-east-1.amazonaws.com/22ejnvnnturfmt6km08idd0nt4hekbn7",
    "rh-oidc.s3.us-east-1.amazonaws.com/23e3sd27sju1hoou6ohfs68vbno607tr",
    "rh-oidc.s3.us-east-1.amazonaws.com/23ne21h005qjl3n33d8dui5dlrmv2tmg",
    "rh-oidc.s3.us-east-1.amazonaws.com/24jrf12m5dj7ljlfb4ta2frhrcoadm26",
)
_SHARED = {
    GITHUB: SharedIssuer(
        "sub",
        "repo:ORG/REPO:*",
        {"sub": _GITHUB_SUBJECT, "repository": r"([^*?/]+)/"}
        | _exact("repository_id", "repository_owner", "repository_owner_id", "enterprise_id"),
        "That pattern does not match a subject with immutable IDs, such as repo:ORG@1/REPO@2. For those, pin "
        "repository_owner_id.",
        _GITHUB_ANYBODYS,
    ),
    "vstoken.actions.githubusercontent.com": SharedIssuer(
        "sub", "repo:ORG/REPO:*", {"sub": _GITHUB_SUBJECT}, anybodys=_GITHUB_ANYBODYS
    ),
    "oidc-configuration.audit-log.githubusercontent.com": SharedIssuer(
        "sub", "https://github.com/ENTERPRISE", {"sub": r"https://github\.com/([^*?/]+)\Z"}
    ),
    "gitlab.com": SharedIssuer(
        "sub",
        "project_path:GROUP/PROJECT:*",
        {"sub": r"project_path:([^*?/:]+)/|project_id:([0-9]+):"} | _exact("namespace_id", "project_id"),
    ),
    "app.terraform.io": _TERRAFORM,
    "app.eu.terraform.io": _TERRAFORM,
    "agent.buildkite.com": SharedIssuer("sub", "organization:ORG:pipeline:*", _ORGANIZATION),
    "api.pulumi.com/oidc": SharedIssuer(
        "aud", "ORG", {"sub": r"pulumi:\w+:org:([^*?:]+):", "aud": rf"(?:aws:)?{_EXACT}"}
    ),
    "oidc.vercel.com": SharedIssuer(
        "aud", "https://vercel.com/TEAM", {"aud": r"https://vercel\.com/([^*?]+)\Z", "sub": r"owner:([^*?:]+):"}
    ),
    "oidc.codefresh.io": SharedIssuer("sub", "account:ACCOUNT:pipeline:*", {"sub": r"account:([^*?:]+):"}),
    "scalr.io": SharedIssuer("sub", "account:ACCOUNT:environment:*", {"sub": r"account:([^*?:]+):"}),
    "studio.datachain.ai/api": SharedIssuer("sub", "credentials:OWNER/*", {"sub": r"credentials:([^*?/]+)/"}),
    "tokens.cloud.shisho.dev": SharedIssuer("sub", "job:ORG:*", {"sub": r"job:([^*?:]+):"}),
    "proidc.upbound.io": SharedIssuer("sub", "mcp:ORG/CONTROL-PLANE:*", {"sub": r"mcp:([^*?/]+)/"}),
    "oidc.modal.com": SharedIssuer("sub", "modal:workspace_id:ID:*", {"sub": r"modal:workspace_id:([^*?:]+):"}),
    **dict.fromkeys(_TURBONOMIC, SharedIssuer("sub", "SUBJECT")),
    "sandboxes.cloud": SharedIssuer("aud", "ORG"),
    "sts.windows.net/33e01921-4d64-4f8c-a055-5bdaffd5e33d": SharedIssuer(
        _SESSION_NAME, "MicrosoftSentinel_WORKSPACE-ID"
    ),
    **dict.fromkeys(COGNITO, SharedIssuer("aud", "REGION:IDENTITY-POOL-ID")),
    "accounts.google.com": SharedIssuer("aud", "CLIENT-ID", _exact("sub", "email")),
    "graph.facebook.com": SharedIssuer("app_id", "APP-ID", _exact("id")),
    "www.amazon.com": SharedIssuer("app_id", "APP-ID", _exact("user_id")),
}


def shared_issuer(url: str) -> SharedIssuer | None:
    return _SHARED.get(url.rstrip("/"))


def issuer_of(principal: str) -> str | None:
    """The URL of a federated principal, unless it is a SAML provider."""
    return principal.partition(":oidc-provider/")[2] or (None if principal.startswith("arn:") else principal)


def claim_tests(statement: Statement, url: str, negation: str = "") -> Iterator[ClaimTest]:
    operators = rf"(ForAnyValue:|ForAllValues:)?String{negation}(Equals(?:IgnoreCase)?|Like)(IfExists)?"
    for condition in statement.conditions:
        key = condition.key.lower()
        issuer, _, claim = (url.lower(), "", key) if key == _SESSION_NAME.lower() else key.rpartition(":")
        if issuer == url.lower() and (match := re.fullmatch(operators, condition.operator)):
            # These two pass when the claim is absent, which `sub` and `aud` never are.
            lenient = (match[1] == "ForAllValues:" or match[3]) and claim not in ("sub", "aud")
            if not lenient:
                yield ClaimTest(claim, condition.values, match[2] == "Like")


def tenants(statement: Statement, url: str, negation: str = "") -> list[set[str]]:
    """For each condition that keeps other tenants out, those that it lets in. All conditions must hold."""
    issuer = shared_issuer(url) or SharedIssuer("sub", "")
    found = (
        {issuer.tenant(test.claim, value, like=test.like) for value in test.values}
        for test in claim_tests(statement, url, negation)
    )
    return [{*filter(None, each)} for each in found if None not in each]


def flaw(statement: Statement, url: str) -> str | None:
    """Why an Allow lets in any tenant of a shared issuer."""
    if (issuer := shared_issuer(url)) is None or tenants(statement, url):
        return None
    tests = (test for test in claim_tests(statement, url) if test.claim == issuer.claim.lower())
    loose = [
        value for test in tests for value in test.values if not issuer.tenant(test.claim, value, like=test.like)
    ]
    return f"{issuer.claim} may be {loose[0]}" if loose else f"it has no condition on {issuer.claim}"


def fence(statement: Statement, url: str) -> list[set[str]]:
    """The tenants outside of which a Deny keeps everyone out. Empty if it is no such Deny."""
    applies = statement.principals() == ["*"] or url in map(issuer_of, statement.principals("Federated"))
    alone = len(statement.conditions) == 1 and statement.names_action("sts:AssumeRoleWithWebIdentity")
    return tenants(statement, url, "Not") if statement.effect == "Deny" and applies and alone else []
