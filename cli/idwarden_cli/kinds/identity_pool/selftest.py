"""An identity pool that has no roles."""

from idwarden_cli.selftest.scratch import Scratch, Specimen

NAME, READ_CHECK = "CognitoIdentityPool", "identity_pool_read"


def specimen(scratch: Scratch) -> Specimen:
    api = scratch.api("cognito-identity")

    def remove() -> None:
        for each in [*api.items("ListIdentityPools", "IdentityPools", MaxResults=60)]:
            if each["IdentityPoolName"] == scratch.name:
                api.call("DeleteIdentityPool", IdentityPoolId=each["IdentityPoolId"])

    with scratch.creating(f"the identity pool {scratch.name}", remove):
        made = api.once("CreateIdentityPool", IdentityPoolName=scratch.name, AllowUnauthenticatedIdentities=False)
    identity = scratch.regional | {"identity_pool_id": made["IdentityPoolId"]}
    return Specimen(identity, "CreateIdentityPool", {"allow_classic_flow": False, "roles": []})
