"""Who made a call, and whether a pattern in the config trusts them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from idwarden.model import Actor
from idwarden.primitives.redaction import redacted
from idwarden.primitives.text import clip

_PRINCIPAL = r"arn:(aws[a-z-]*):(?:iam|sts)::([0-9]{12}|\*):(role|assumed-role|user)/(.+)"
IDENTITY_CENTER, SCIM = "sso.amazonaws.com", "identitystore-scim.amazonaws.com"
SET_ROLE = "AWSReservedSSO_"  # then a permission set's name, and a suffix
_CLOUDFORMATION = "cloudformation.amazonaws.com"
_TOOLS = (
    ("pulumi", "pulumi"),  # first, because its provider also calls itself Terraform
    ("opentofu", "opentofu"),
    ("terraform", "terraform"),
    ("aws-cli", "cli"),
    ("console", "console"),
    ("boto", "sdk"),
    ("aws-sdk", "sdk"),
)
_SHARED_ROLES = {
    "cdk-*-cfn-exec-role-*": "CDK's execution role, which runs everyone's CDK deployments in the account",
    "AWSReservedSSO_*": "an Identity Center role, which everyone with that permission set uses",
    "OrganizationAccountAccessRole": "the role that every administrator of the management account can assume",
    "AWSControlTowerExecution": "the role that every administrator of the management account can assume",
}


def read_actor(detail: dict[str, Any]) -> Actor:
    identity = _mapping(detail.get("userIdentity"))
    session = _mapping(identity.get("sessionContext"))
    behalf = _text(_mapping(identity.get("onBehalfOf")).get("userId"))
    role = _text(_mapping(session.get("sessionIssuer")).get("arn"))
    invoked_by = _text(identity.get("invokedBy"))
    arn = _text(identity.get("arn")) or role or invoked_by or (behalf and f"identity-center-user/{behalf}")
    if detail.get("eventSource") == SCIM:
        arn, role = SCIM, None  # only the holder of the SCIM token can call it, and the event names nobody
    elif invoked_by == IDENTITY_CENTER and detail.get("eventSource") == "iam.amazonaws.com":
        role = IDENTITY_CENTER  # in the management account it acts with its caller's credentials
    agent = redacted(_text(detail.get("userAgent")))
    # A stack that is updated from the console has both marks.
    if str(detail.get("sessionCredentialFromConsole")).lower() == "true" and invoked_by != _CLOUDFORMATION:
        via = "console"
    elif invoked_by:
        via = invoked_by.removesuffix(".amazonaws.com")
    else:
        via = next((tool for word, tool in _TOOLS if word in (agent or "").lower()), "api")
    return Actor(
        arn=arn or "unknown",
        via=via,
        role=role,
        person=_text(session.get("sourceIdentity")) or person_in(arn or "") or behalf,
        source_ip=_text(detail.get("sourceIPAddress")),
        user_agent=agent and clip(agent, 200),
    )


def person_in(arn: str) -> str | None:
    """Identity Center, not the caller, names the sessions of its roles, after the user."""
    match = re.search(r":assumed-role/AWSReservedSSO_[^/]+/(.+)", arn)
    return match[1] if match else None


@lru_cache(1024)
def principal_of(arn: str) -> tuple[str, str, str] | None:
    """Account, `role` or `user`, and name. A session's ARN has no path, so the path is dropped."""
    match = re.fullmatch(_PRINCIPAL, arn)
    if not match:
        return None
    _, account, kind, rest = match.groups()
    if kind == "assumed-role":
        return account, "role", rest.split("/")[0]
    return account, kind, rest.split("/")[-1]


def service_of(actor: Actor | None) -> str | None:
    """The AWS service that made the call, as itself or through its service-linked role."""
    name = (actor.role or actor.arn) if actor else ""
    linked = re.match(r"arn:aws[a-z-]*:iam::[0-9]{12}:role/aws-service-role/([^/]+)/", name)
    return linked[1] if linked else name if re.fullmatch(r"[\w.-]+\.amazonaws\.com", name) else None


def role_of(actor: Actor | None) -> tuple[str, str] | None:
    """The account and the name of the caller's role."""
    principal = principal_of(actor.role or actor.arn) if actor else None
    return (principal[0], principal[2]) if principal and principal[1] == "role" else None


def is_named(actor: Actor | None, written: str) -> bool:
    """Whether a person means this caller by an ARN, or by a role's or a user's name."""
    principal = principal_of(actor.role or actor.arn) if actor else None
    if principal is None:
        return actor is not None and actor.arn == written
    return principal == principal_of(written) or principal[2].lower() == written.lower()


def role_matches(patterns: Iterable[str], account: str, name: str) -> bool:
    return matches(patterns, Actor(f"arn:aws:iam::{account}:role/{name}"), account)


def matches(patterns: Iterable[str], actor: Actor | None, own_account: str) -> bool:
    # A federated user's issuer is the IAM user who minted the token, and is not the caller.
    if actor is None or ":federated-user/" in actor.arn:
        return False
    caller = principal_of(actor.role or actor.arn)
    if caller is None:
        return False
    for pattern in patterns:
        account, kind, name = principal_of(pattern) or ("", "", "")
        if (own_account if account == "*" else account, kind) == caller[:2] and fnmatchcase(caller[2], name):
            return True
    return False


def check_pattern(pattern: str) -> str:
    match = re.fullmatch(_PRINCIPAL, pattern)
    if not match or match[3] == "assumed-role" or not re.fullmatch(r"[\w+=,.@*/-]*[\w+=,.@*-]", match[4], re.ASCII):
        raise ValueError(
            f"{clip(pattern, 120)!r} is not a role pattern. Write arn:aws:iam::111122223333:role/name."
        )
    if not match[4].strip("*"):
        raise ValueError("a name of * alone would trust every role. Name the role, or a prefix such as deploy-*.")
    if "/" in match[4] and "*" in match[4]:
        raise ValueError(
            "a pattern with both a path and * would trust more than it seems to, because roles match by "
            "account and name. Leave out the path."
        )
    return pattern


def shared_role_warning(pattern: str) -> str | None:
    name = (principal_of(pattern) or ("", "", ""))[2]
    for shared, what in _SHARED_ROLES.items():
        if fnmatchcase(name, shared) or fnmatchcase(shared.replace("*", "hnb659fds"), name):
            return f"{pattern} matches {what}. All of their changes would be trusted."
    return None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str | None:
    return clip(value, 600) if isinstance(value, str) and value else None
