"""What membership of a group gives."""

from idwarden.aws.administration import (
    ACCOUNTS_SAMPLED,
    administrative_references,
    allows_administration,
    is_administrator_policy,
)
from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import GROUPS_OF, Instance, name_for
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.frozen import frozen


@frozen
class Access:
    name: str  # of the permission set
    accounts: tuple[str, ...]
    administrator: bool


def assignments_of(cloud: Cloud, instance: Instance, group: str) -> tuple[dict[str, list[str]], bool]:
    """Accounts by permission set's ARN, and whether that is sure to be all."""
    about = {"InstanceArn": instance.arn, "PrincipalType": "GROUP", "PrincipalId": group}
    found: dict[str, list[str]] = {}
    try:
        for each in instance.api.items(
            "ListAccountAssignmentsForPrincipal", "AccountAssignments", MaxResults=100, **about
        ):
            found.setdefault(each["PermissionSetArn"], []).append(each["AccountId"])
    except AwsError as error:
        if not (error.denied or error.code == "ValidationException"):
            raise
        # AWS answers only the management account. Elsewhere, what the sets' own reads have noted must do.
        return {arn: groups[group] for arn, groups in _noted(cloud, instance).items() if group in groups}, False
    return found, True


def _noted(cloud: Cloud, instance: Instance) -> dict[str, dict[str, list[str]]]:
    def load() -> dict[str, dict[str, list[str]]]:
        arns = instance.api.items("ListPermissionSets", "PermissionSets", InstanceArn=instance.arn, MaxResults=100)
        return {arn: cloud.memo.get(f"{GROUPS_OF}{arn}") or {} for arn in arns}

    return cloud.cached(GROUPS_OF, MINUTE, load)


def access_through(cloud: Cloud, instance: Instance, arn: str, accounts: list[str]) -> Access:
    def is_administrator() -> bool:
        api, about = instance.api, instance.about(arn)
        managed = api.items("ListManagedPoliciesInPermissionSet", "AttachedManagedPolicies", **about)
        if any(is_administrator_policy(each["Arn"]) for each in managed):
            return True
        if allows_administration(api.call("GetInlinePolicyForPermissionSet", **about).get("InlinePolicy")):
            return True
        customer = api.items(
            "ListCustomerManagedPolicyReferencesInPermissionSet", "CustomerManagedPolicyReferences", **about
        )
        references = [f"{each.get('Path', '/')}{each['Name']}" for each in customer]
        return bool(administrative_references(cloud, references, sorted(accounts)[:ACCOUNTS_SAMPLED]))

    administrator = cloud.cached(("administrator", arn, *accounts), 10, is_administrator)
    return Access(name_for(cloud, instance, arn) or arn, tuple(sorted(accounts)), administrator)
