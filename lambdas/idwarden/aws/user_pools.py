"""Cognito user pools, as the parents of app clients and identity providers."""

from collections.abc import Callable

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Api, Cloud
from idwarden.model import Change, Place, path_of
from idwarden.primitives.frozen import replace

SERVICE = "cognito-idp"
POOL_ID = r"[\w-]+_[0-9a-zA-Z]+"
POOL_ARNS = ("arn:{partition}:cognito-idp:*:{account}:userpool/*",)
NOT_FOUND = "ResourceNotFoundException"

Locate = Callable[[Cloud, Change], list[Change]]


def primary_region(pool: str) -> str:
    """A replica keeps the ID of its primary, which starts with that one's region."""
    return pool.rpartition("_")[0]


def pool_ids(cloud: Cloud, place: Place) -> list[str]:
    """Without replicas, which cannot be changed."""
    pools = cloud.api(SERVICE, place.account, place.region).items("ListUserPools", "UserPools", MaxResults=60)
    return [pool["Id"] for pool in pools if primary_region(pool["Id"]) == place.region]


def in_primary_region(locate: Locate) -> Locate:
    """A call to a replica is about the primary, and sets none of its values."""

    def located(cloud: Cloud, change: Change) -> list[Change]:
        place, path = Place.of(change.resource), path_of(change.resource)
        region = primary_region(path.partition("/")[0])
        if not region or region == place.region:
            return locate(cloud, change)
        if region not in cloud.settings.all_regions:
            return []
        resource = replace(place, region=region).resource(path)
        return locate(cloud, replace(change, resource=resource, values={}, perhaps={}, may_reset={}, creates=False))

    return located


def inside_pool(api: Api, pool: str, operation: str, key: str, **params: str) -> list[Reply]:
    """Empty once the pool has been deleted."""
    try:
        return [*api.items(operation, key, UserPoolId=pool, MaxResults=60, **params)]
    except AwsError as error:
        if error.code != NOT_FOUND:
            raise
        return []
