"""What a policy lets its holder do on the way to administrator. Denies, boundaries and SCPs are not weighed.

A power is a text, so that it can be stored: `administrator`, `assigns`, or `assumes` and a pattern of roles' ARNs.
"""

import re
from collections.abc import Iterator
from typing import Any

from idwarden.aws.policies import Statement, statements_of

ADMINISTRATOR = "administrator"
ASSIGNS = "assigns"  # permission sets, which counts only in an account that administers Identity Center
ASSUMES = "assumes "
CONDITIONAL = "?"  # starts a power that rests on a condition

Powers = tuple[str, ...]

# With any of these on every identity of that type, a caller can take any permission.
_WAYS_UP = {
    "role": ("AttachRolePolicy", "PutRolePolicy", "UpdateAssumeRolePolicy"),
    "user": ("AttachUserPolicy", "PutUserPolicy", "CreateAccessKey", "CreateLoginProfile", "UpdateLoginProfile"),
    "group": ("AttachGroupPolicy", "PutGroupPolicy", "AddUserToGroup"),
    "policy": ("CreatePolicyVersion",),
}
_LIMITING_KEYS = ("iam:permissionsboundary", "iam:policyarn")
_VARIABLE = r"\$\{[^}]*\}"


def powers_of(policy: Any) -> Powers:
    powers = {
        f"{CONDITIONAL * bool(statement.conditions or re.search(_VARIABLE, power))}{re.sub(_VARIABLE, '*', power)}"
        for statement in statements_of(policy)
        if statement.effect == "Allow"
        for power in _powers(statement)
    }
    return (ADMINISTRATOR,) if ADMINISTRATOR in powers else tuple(sorted(powers))


def has(powers: Powers, power: str) -> bool:
    return power in powers or f"{CONDITIONAL}{power}" in powers


def grants_everything(policy: Any) -> bool:
    return any(each.effect == "Allow" and _names_everything(each) for each in statements_of(policy))


def _names_everything(statement: Statement) -> bool:
    return bool({"*", "*:*"}.intersection(statement.texts("Action"))) and "*" in statement.texts("Resource")


def _powers(statement: Statement) -> Iterator[str]:
    if _names_everything(statement) or _opens_iam(statement):
        yield ADMINISTRATOR
        return
    resources = statement.texts("Resource") or ["*"] * bool(statement.texts("NotResource"))
    of_center = any(each == "*" or re.match(r"arn:[^:]+:(sso|\*):", each) for each in resources)
    if of_center and statement.covers_action("sso:CreateAccountAssignment"):
        yield ASSIGNS
    if statement.covers_action("sts:AssumeRole"):
        yield from (
            f"{ASSUMES}{each}" for each in resources if each == "*" or re.match(r"arn:(\*|[^:]+:(iam|\*))", each)
        )


def _opens_iam(statement: Statement) -> bool:
    if any(each.key.lower() in _LIMITING_KEYS for each in statement.conditions):
        return False
    return any(
        _reaches_every(statement, type) and any(statement.covers_action(f"iam:{action}") for action in actions)
        for type, actions in _WAYS_UP.items()
    )


def _reaches_every(statement: Statement, type: str) -> bool:
    # IAM fills in the fields that an ARN leaves out with wildcards.
    every = rf"\*|arn:(\*|[^:]+:(\*|(iam|\*):(\*|\*?:(\*|[^:]*:({type}/?)?\*))))"
    element = "NotResource" if statement.texts("NotResource") else "Resource"
    return any(re.fullmatch(every, each) for each in statement.texts(element)) is (element == "Resource")
