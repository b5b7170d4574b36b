"""Which policies make their holder an administrator. Denies, boundaries and SCPs are not weighed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.policies import Statement, policy_from, statements_of

ACCOUNTS_SAMPLED = 3  # in which a customer managed policy is read while an alert is waiting
_AWS_MANAGED = (":iam::aws:policy/AdministratorAccess", ":iam::aws:policy/IAMFullAccess")
# Each gives any permission to a role or user of the caller's choice.
_ESCALATIONS = (
    "iam:AttachRolePolicy",
    "iam:AttachUserPolicy",
    "iam:CreatePolicyVersion",
    "iam:PutRolePolicy",
    "iam:PutUserPolicy",
)
_LIMITING_KEYS = ("iam:permissionsboundary", "iam:policyarn")
_EVERY_IDENTITY = r"\*|arn:[^:]+:(iam|\*):\*?:[^:]*:(\*|(role|user|policy)/?\*)|arn:[^:]+:(iam|\*):\*"


def is_administrator_policy(arn: str) -> bool:
    return arn.endswith(_AWS_MANAGED)


def grants_everything(policy: Any) -> bool:
    return any(
        each.effect == "Allow" and {"*", "*:*"}.intersection(each.texts("Action")) and "*" in each.texts("Resource")
        for each in statements_of(policy)
    )


def allows_administration(policy: Any) -> bool:
    return grants_everything(policy) or any(map(_opens_iam, statements_of(policy)))


def what_it_allows(policy: Any) -> str:
    return (
        "every action on every resource"
        if grants_everything(policy)
        else "giving any permission through IAM, which is administrator access"
    )


def _opens_iam(statement: Statement) -> bool:
    if statement.effect != "Allow" or any(each.key.lower() in _LIMITING_KEYS for each in statement.conditions):
        return False
    excepted = [each.lower() for each in statement.texts("NotAction")]
    allowed = any(
        statement.names_action(action)
        or (excepted and not any(fnmatchcase(action.lower(), each) for each in excepted))
        for action in _ESCALATIONS
    )
    element = "NotResource" if statement.texts("NotResource") else "Resource"
    names_all = any(re.fullmatch(_EVERY_IDENTITY, each) for each in statement.texts(element))
    return allowed and names_all is (element == "Resource")


def referenced_policy(cloud: Cloud, account: str, reference: str) -> dict[str, Any] | None:
    """The default version of a customer managed policy, given as its path and name."""
    iam, arn = cloud.api("iam", account), f"arn:{cloud.settings.partition}:iam::{account}:policy{reference}"
    if not (found := iam.find("GetPolicy", "NoSuchEntity", PolicyArn=arn)):
        return None
    version = iam.call("GetPolicyVersion", PolicyArn=arn, VersionId=found["Policy"]["DefaultVersionId"])
    return policy_from(version["PolicyVersion"]["Document"])


def administrative_references(cloud: Cloud, references: Iterable[str], accounts: Iterable[str]) -> list[str]:
    """As `account/path/name`, since each account has its own policy of that name. An unreadable one is left out."""
    found = []
    for account, reference in product(accounts, references):
        with suppress(AwsError):
            found += [f"{account}{reference}"] * allows_administration(referenced_policy(cloud, account, reference))
    return found
