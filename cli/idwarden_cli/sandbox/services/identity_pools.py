"""Cognito identity pools, with updates that replace."""

from copy import deepcopy

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, page


class IdentityPools:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.pools: dict[tuple[str, str], dict[str, Json]] = {}  # by account and region, then by ID
        self._roles: dict[str, Json] = {}

    def create_identity_pool(self, request: Request) -> Reply:
        return self._store(request, f"{request.region}:{self._environment.new_id()}")

    def update_identity_pool(self, request: Request) -> Reply:
        return self._store(request, self.describe_identity_pool(request)["IdentityPoolId"])

    def describe_identity_pool(self, request: Request) -> Reply:
        if (pool := self._here(request).get(request["IdentityPoolId"])) is None:
            raise AwsError("ResourceNotFoundException", f"IdentityPool '{request['IdentityPoolId']}' not found.")
        return deepcopy(pool)

    def delete_identity_pool(self, request: Request) -> Reply:
        del self._here(request)[self.describe_identity_pool(request)["IdentityPoolId"]]
        return {}

    def list_identity_pools(self, request: Request) -> Reply:
        listed = [
            {key: each[key] for key in ("IdentityPoolId", "IdentityPoolName")}
            for each in self._here(request).values()
        ]
        return page(request, "IdentityPools", listed, 60)

    def set_identity_pool_roles(self, request: Request) -> Reply:
        self._roles[self.describe_identity_pool(request)["IdentityPoolId"]] = deepcopy(request.params)
        return {}

    def get_identity_pool_roles(self, request: Request) -> Reply:
        return deepcopy(self._roles.get(self.describe_identity_pool(request)["IdentityPoolId"], request.params))

    def set_principal_tag_attribute_map(self, request: Request) -> Reply:
        self.describe_identity_pool(request)
        return deepcopy(request.params)

    def _here(self, request: Request) -> dict[str, Json]:
        return self.pools.setdefault((request.account, request.region), {})

    def _store(self, request: Request, id: str) -> Reply:
        pool: Json = deepcopy(request.params) | {"IdentityPoolId": id}
        for provider in pool.get("CognitoIdentityProviders", ()):
            provider.setdefault("ServerSideTokenCheck", False)
        self._here(request)[id] = pool
        return deepcopy(pool)
