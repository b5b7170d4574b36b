"""Looks in the target accounts for what would make provisioning fail. It only reads them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field
from typing import Any

from idwarden.aws.administration import allows_administration, referenced_policy
from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.kinds.permission_set.catalogue import explain
from idwarden.kinds.permission_set.fields import CUSTOMER, MANAGED, boundary_reference
from idwarden.model import Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import count, series

_LOWEST_POLICY_QUOTA = 10
_ONE_BY_ONE = 16


@frozen
class Needs:
    """What a set asks of every account that it is provisioned to."""

    policies: tuple[str, ...] = ()
    boundaries: tuple[str, ...] = ()
    count: int = 0

    @staticmethod
    def of(*versions: Values) -> "Needs":
        return Needs(
            tuple(sorted({policy for values in versions for policy in values.get(CUSTOMER, ())})),
            tuple(sorted(set(filter(None, map(boundary_reference, versions))))),
            max(len(values.get(MANAGED, ())) + len(values.get(CUSTOMER, ())) for values in versions),
        )


@frozen
class Obstacle:
    code: str
    facts: dict[str, Any] = field(default_factory=dict)
    accounts: tuple[str, ...] = ()


@frozen
class Preflight:
    signature: str = ""  # of what was checked
    obstacles: tuple[Obstacle, ...] = ()
    unchecked: tuple[str, ...] = ()
    administrative: tuple[str, ...] = ()  # the policies that make an administrator, as `account/path/name`


def survey(cloud: Cloud, needs: Needs, accounts: list[str], new: set[str], inactive: frozenset[str]) -> Preflight:
    """`new` accounts have no role for the set yet."""

    administrative: list[str] = []

    def check(account: str) -> list[Obstacle] | None:
        try:
            return (
                [Obstacle("account_unavailable")]
                if account in inactive
                else list(_check(cloud, needs, account, account in new, administrative))
            )
        except AwsError:
            return None

    # Each account has its own IAM quota, and a thousand of them in turn would outlast the function.
    with ThreadPoolExecutor(8) as pool:
        results = dict(
            zip(accounts, (pool.map if len(accounts) > _ONE_BY_ONE else map)(check, accounts), strict=True)
        )
    merged: dict[str, Obstacle] = {}
    for account, obstacles in results.items():
        for obstacle in obstacles or ():
            known = merged.get(key := f"{obstacle.code} {obstacle.facts.get('policy', '')}", obstacle)
            merged[key] = replace(known, accounts=(*known.accounts, account))
    return Preflight(
        obstacles=tuple(merged.values()),
        unchecked=tuple(account for account in accounts if results[account] is None),
        administrative=tuple(sorted(administrative)),
    )


def _check(cloud: Cloud, needs: Needs, account: str, new: bool, administrative: list[str]) -> Iterator[Obstacle]:
    iam = cloud.api("iam", account)
    for reference in needs.policies:
        if (policy := referenced_policy(cloud, account, reference)) is None:
            yield Obstacle("missing_customer_policy", {"policy": reference})
        elif allows_administration(policy):
            administrative.append(f"{account}{reference}")
    for reference in needs.boundaries:
        if not iam.find(
            "GetPolicy",
            "NoSuchEntity",
            PolicyArn=f"arn:{cloud.settings.partition}:iam::{account}:policy{reference}",
        ):
            yield Obstacle("missing_boundary_policy", {"policy": reference})
    if new or needs.count > _LOWEST_POLICY_QUOTA:
        summary = iam.call("GetAccountSummary")["SummaryMap"]
        if needs.count > (quota := summary.get("AttachedPoliciesPerRoleQuota", needs.count)):
            yield Obstacle("managed_policy_quota", {"quota": quota, "count": needs.count})
        if new and "RolesQuota" in summary and summary.get("Roles", 0) >= summary["RolesQuota"]:
            yield Obstacle("role_quota", {"quota": summary["RolesQuota"], "count": summary["Roles"]})


def predictions(found: Preflight, reported: set[tuple[str, str | None]]) -> Iterator[Finding]:
    """`reported` holds the code and policy of each failure that has already happened."""
    for obstacle in found.obstacles:
        if (obstacle.code, obstacle.facts.get("policy")) not in reported:
            facts = obstacle.facts | {"accounts": list(obstacle.accounts), "predicted": True}
            finding = explain(obstacle.code, facts, "Provisioning will fail. ")
            yield replace(
                finding, severity=Severity.MEDIUM, marks=(f"will fail {obstacle.code} {facts.get('policy')}",)
            )
    if found.unchecked:
        message = (
            f"Could not check whether provisioning will work in {count(len(found.unchecked), 'account')}: "
            f"{series(found.unchecked)}."
        )
        yield Finding("preflight_incomplete", Severity.INFO, message, details={"accounts": list(found.unchecked)})
