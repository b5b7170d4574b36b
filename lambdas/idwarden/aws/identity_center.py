"""The organization's Identity Center instance, and the way between the names and the IDs of what it holds."""

import math
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Api, Cloud
from idwarden.aws.directory import directory
from idwarden.model import Place
from idwarden.primitives.clock import HOUR
from idwarden.primitives.frozen import frozen

SERVICE = "sso-admin"
NOT_FOUND = "ResourceNotFoundException"
PRINCIPAL_TYPES = {"GROUP": ("Group", "DisplayName"), "USER": ("User", "UserName")}
SSO_ARNS = tuple(f"arn:{{partition}}:sso:::{each}" for each in ("instance/*", "permissionSet/*", "account/*"))
GROUPS_OF = "groups of "  # then a set's ARN: the memo's key for the accounts in which each group has it


@frozen
class Instance:
    arn: str
    store: str
    management: str | None
    primary_region: str
    api: Api
    directory: Api

    def about(self, set_arn: str) -> dict[str, Any]:
        return {"InstanceArn": self.arn, "PermissionSetArn": set_arn}

    def describe(self, set_arn: str) -> Reply | None:
        reply = self.api.find("DescribePermissionSet", NOT_FOUND, **self.about(set_arn))
        return reply["PermissionSet"] if reply else None


def instance_of(cloud: Cloud, place: Place) -> Instance | None:
    api, key = cloud.api(SERVICE, place.account, place.region), ("sso instance", place)

    def choose() -> Reply | None:
        # An account may also have an instance of its own, which has no permission sets.
        listed = sorted(
            api.items("ListInstances", "Instances"), key=lambda each: each.get("OwnerAccountId") == place.account
        )
        named = cloud.settings.identity_center_account
        return next((each for each in listed if named or _is_administered(cloud, api, place, each)), None)

    if (found := cloud.cached(key, HOUR, choose)) is None:
        cloud.forget(key)
        return None
    store, primary = (
        cloud.api("identitystore", place.account, place.region),
        found.get("PrimaryRegion") or place.region,
    )
    return Instance(
        found["InstanceArn"], found["IdentityStoreId"], found.get("OwnerAccountId"), primary, api, store
    )


def _is_administered(cloud: Cloud, api: Api, place: Place, listed: Reply) -> bool:
    """AWS also lists an account's own instance, and shows the organization's to every member."""
    try:
        api.call("ListPermissionSets", InstanceArn=listed["InstanceArn"], MaxResults=1)
    except AwsError as error:
        # Where the account does administer it, or once did, a refusal must not pass for absence (G8).
        if not (error.denied or error.code == "ValidationException") or cloud.memo.known(f"{place}/"):
            raise
        if error.denied and place.account in (
            listed.get("OwnerAccountId"),
            *directory(cloud).identity_center_delegates,
        ):
            raise
        return False
    return True


def name_for(cloud: Cloud, instance: Instance, arn: str) -> str | None:
    """A name never changes, and is noted so that it is still known once the set has been deleted."""

    def look_up() -> str | None:
        if (name := cloud.memo.get(arn)) is None and (described := instance.describe(arn)):
            cloud.memo.put(arn, name := described["Name"])
        return str(name) if name else None

    if (name := cloud.cached(arn, math.inf, look_up)) is None:
        cloud.forget(arn)
    return name


def find_set(cloud: Cloud, instance: Instance, name: str, likely_arn: str | None) -> Reply | None:
    if likely_arn and (described := instance.describe(likely_arn)) and described["Name"] == name:
        return described
    for arn in instance.api.items("ListPermissionSets", "PermissionSets", InstanceArn=instance.arn, MaxResults=100):
        if name_for(cloud, instance, arn) == name:
            return instance.describe(arn)
    return None


def administrators(cloud: Cloud, place: Place) -> set[str]:
    """The accounts that can edit the sets. An event from any other is not to be believed."""
    organization = directory(cloud)
    return {place.account, *organization.identity_center_delegates, *filter(None, [organization.management])}


def covered_callers(cloud: Cloud, place: Place) -> list[str]:
    return sorted(administrators(cloud, place) & {place.account, *directory(cloud).covered(cloud.settings)})


def find_principal(instance: Instance, type: str, name: str) -> str | None:
    noun, attribute = PRINCIPAL_TYPES[type]
    unique = {"UniqueAttribute": {"AttributePath": attribute[0].lower() + attribute[1:], "AttributeValue": name}}
    reply = instance.directory.find(
        f"Get{noun}Id", NOT_FOUND, IdentityStoreId=instance.store, AlternateIdentifier=unique
    )
    return f"{type}/{reply[f'{noun}Id']}" if reply else None


def name_only(user: Reply) -> Reply:
    """The rest of a user is personal data that idwarden has no use for."""
    return {key: user[key] for key in ("UserId", "UserName") if key in user}


def name_of(instance: Instance, principal: str) -> str | None:
    """None for a user or group that has been deleted."""
    type, _, id = principal.partition("/")
    noun, attribute = PRINCIPAL_TYPES[type]
    reply = instance.directory.find(
        f"Describe{noun}", NOT_FOUND, IdentityStoreId=instance.store, **{f"{noun}Id": id}
    )
    return str(reply.get(attribute) or id) if reply else None


def place_of_instance(cloud: Cloud, caller: Place) -> Place | None:
    """Where the resources are that a call was about. None if the caller's account has no say in them."""
    place = Place(*cloud.settings.identity_center, caller.segment)
    has_say = caller.region == place.region and (
        caller.account == place.account or caller.account in administrators(cloud, place)
    )
    return place if has_say and (cloud.settings.identity_center_account or instance_of(cloud, place)) else None


def required_instance(cloud: Cloud, place: Place) -> Instance:
    if (instance := instance_of(cloud, place)) is None:
        raise AwsError("InstanceNotFound", "There is no Identity Center instance in this region.")
    return instance
