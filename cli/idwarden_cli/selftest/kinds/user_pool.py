"""A user pool that has no users and lets nobody sign up."""

from idwarden.aws.user_pools import SERVICE
from idwarden.kinds.user_pool import KIND
from idwarden_cli.selftest.scratch import Scratch


def make_pool(scratch: Scratch) -> str:
    api, made = scratch.api(SERVICE), list[str]()

    def remove() -> None:
        listed = () if made else api.items("ListUserPools", "UserPools", MaxResults=60)
        for id in made or [each["Id"] for each in listed if each["Name"] == scratch.name]:
            api.call("DeleteUserPool", UserPoolId=id)

    with scratch.creating(f"the user pool {scratch.name}", remove):
        reply = api.once(
            "CreateUserPool", PoolName=scratch.name, AdminCreateUserConfig={"AllowAdminCreateUserOnly": True}
        )
    made.append(reply["UserPool"]["Id"])
    if KIND.name in scratch.runtime.kinds:
        place = {"account": scratch.account, "region": scratch.region}
        scratch.declare({"kind": KIND.name, **place, "user_pool_id": made[0]}, {})
    return made[0]
