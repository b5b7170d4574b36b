"""Cognito user pools, as the parents of app clients and identity providers."""

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Api

SERVICE = "cognito-idp"
POOL_ID = r"[\w-]+_[0-9a-zA-Z]+"
POOL_ARNS = ("arn:{partition}:cognito-idp:*:{account}:userpool/*",)
NOT_FOUND = "ResourceNotFoundException"


def pool_ids(api: Api) -> list[str]:
    return [pool["Id"] for pool in api.items("ListUserPools", "UserPools", MaxResults=60)]


def inside_pool(api: Api, pool: str, operation: str, key: str, **params: str) -> list[Reply]:
    """Empty once the pool has been deleted."""
    try:
        return [*api.items(operation, key, UserPoolId=pool, MaxResults=60, **params)]
    except AwsError as error:
        if error.code != NOT_FOUND:
            raise
        return []
