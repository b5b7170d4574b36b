"""Whether a policy makes its holder an administrator, whoever wrote it: AWS, the account, or the holder's owner."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.managed_policies import POWERS
from idwarden.aws.policies import policy_from
from idwarden.aws.powers import ADMINISTRATOR, Powers, grants_everything, has, powers_of

ACCOUNTS_SAMPLED = 3  # in which a customer managed policy is read while an alert is waiting


def is_aws_policy(arn: str) -> bool:
    return ":iam::aws:policy/" in arn.lower()


def powers_of_aws_policy(arn: str) -> Powers:
    return POWERS.get(arn.rpartition("/")[2].lower(), ()) if is_aws_policy(arn) else ()


def is_administrator_policy(arn: str) -> bool:
    return has(powers_of_aws_policy(arn), ADMINISTRATOR)


def allows_administration(policy: Any) -> bool:
    return has(powers_of(policy), ADMINISTRATOR)


def what_it_allows(policy: Any) -> str:
    return (
        "every action on every resource"
        if grants_everything(policy)
        else "giving any permission through IAM, which is administrator access"
    )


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
