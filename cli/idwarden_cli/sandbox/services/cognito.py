"""Cognito app clients, with updates that replace. Resource servers are moto's."""

import string
from copy import deepcopy
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.policies import allows
from idwarden_cli.sandbox.request import Json, Request, denied, page
from idwarden_cli.sandbox.services.cognito_validation import validate
from idwarden_cli.sandbox.services.user_pools import UserPools

_DEFAULTS = {
    "RefreshTokenValidity": 30,
    "TokenValidityUnits": {},
    "AllowedOAuthFlowsUserPoolClient": False,
    "EnableTokenRevocation": True,
    "EnablePropagateAdditionalUserContextData": False,
    "AuthSessionValidity": 3,
}
_FIXED = ("UserPoolId", "ClientId", "ClientName", "ClientSecret", "ClientSecretArn", "ClientType", "CreationDate")
# The docs say that an update resets these when it leaves them out. Reports say that it keeps them.
_KEPT = (
    "TokenValidityUnits",
    "RefreshTokenValidity",
    "RefreshTokenRotation",
    "EnableTokenRevocation",
    "AuthSessionValidity",
)
_NOT_STORED = ("GenerateSecret", "PublishSecretsInAWSSecretsManager")


class Cognito:
    def __init__(self, environment: Environment, user_pools: UserPools) -> None:
        self._environment = environment
        self.checks_pass_role = False  # for a client's analytics role. No source says for sure
        self._user_pools = user_pools
        self.clients: dict[str, dict[str, Json]] = {}  # by pool, then by ID
        self._secrets: dict[str, list[str]] = {}

    def client(self, id: str) -> Json:
        return next(clients[id] for clients in self.clients.values() if id in clients)

    def create_user_pool_client(self, request: Request) -> Reply:
        fixed = {"ClientId": self._letters(26), "CreationDate": self._environment.clock.now()}
        if request.get("GenerateSecret") or request.get("ClientSecret"):
            fixed["ClientSecret"] = request.get("ClientSecret") or self._letters(52)
        return self._store(request, fixed)

    def update_user_pool_client(self, request: Request) -> Reply:
        old = self._client(request)
        role, policies = request.get("AnalyticsConfiguration", {}).get("RoleArn"), request.identity.policies
        if (
            self.checks_pass_role
            and role
            and policies is not None
            and not allows(policies, "iam:PassRole", role, {})
        ):
            raise denied(request, "iam:PassRole", role)
        kept = (*_FIXED, *(_KEPT if self._environment.options.cognito_omitted == "kept" else ()))
        return self._store(request, {key: old[key] for key in kept if key in old})

    def describe_user_pool_client(self, request: Request) -> Reply:
        return {"UserPoolClient": deepcopy(self._client(request))}

    def delete_user_pool_client(self, request: Request) -> Reply:
        del self._clients(request)[self._client(request)["ClientId"]]
        return {}

    def list_user_pool_clients(self, request: Request) -> Reply:
        # The filter applies after paging, so a page may be empty and still carry a token.
        reply = page(request, "UserPoolClients", list(self._clients(request).values()), 60)
        reply["UserPoolClients"] = [
            {key: each[key] for key in ("ClientId", "UserPoolId", "ClientName")}
            for each in reply["UserPoolClients"]
            if request.get("ClientType") in (None, each.get("ClientType", "REGULAR"))
        ]
        return reply

    def add_user_pool_client_secret(self, request: Request) -> Reply:
        secrets = self._secret_ids(request)
        if len(secrets) == 2:
            raise AwsError("LimitExceededException", "An app client can have two secrets at most.")
        secrets.append(f"{request['ClientId']}--{self._letters(8)}")
        value = request.get("ClientSecret") or self._letters(52)
        self._client(request).setdefault("ClientSecret", value)
        shown = {} if request.get("ClientSecret") else {"ClientSecretValue": value}
        return {
            "ClientSecretDescriptor": {
                "ClientSecretId": secrets[-1],
                "ClientSecretCreateDate": self._environment.clock.now(),
                **shown,
            }
        }

    def delete_user_pool_client_secret(self, request: Request) -> Reply:
        secrets = self._secret_ids(request)
        if request["ClientSecretId"] not in secrets:
            raise AwsError("ResourceNotFoundException", "Client secret does not exist.")
        if len(secrets) == 1:
            raise AwsError("InvalidParameterException", "The last secret of an app client cannot be deleted.")
        secrets.remove(request["ClientSecretId"])
        return {}

    def list_user_pool_client_secrets(self, request: Request) -> Reply:
        return {"ClientSecrets": [{"ClientSecretId": id} for id in self._secret_ids(request)]}

    def _store(self, request: Request, base: Json) -> Reply:
        clients = self._clients(request)
        sent = {
            key: deepcopy(value) for key, value in request.params.items() if value != [] and key not in _NOT_STORED
        }
        client = {**deepcopy(_DEFAULTS), **base, **sent, "LastModifiedDate": self._environment.clock.now()}
        if "RefreshTokenValidity" not in base | sent or not client["RefreshTokenValidity"]:
            per_day = {"seconds": 86400, "minutes": 1440, "hours": 24}.get(
                client["TokenValidityUnits"].get("RefreshToken"), 1
            )
            client["RefreshTokenValidity"] = 30 * per_day
        pool = _pool(request, request["UserPoolId"])
        scopes = {
            f"{id}/{scope['ScopeName']}"
            for id, server in pool.resource_servers.items()
            for scope in server.scopes or ()
        }
        validate(client, set(self._user_pools.providers[request["UserPoolId"]]), scopes)
        if "ApplicationArn" in client.get("AnalyticsConfiguration", {}):
            role = f"arn:aws:iam::{request.account}:role/aws-service-role/AWSServiceRoleForAmazonCognitoIdp"
            client["AnalyticsConfiguration"]["RoleArn"] = role
        if (publish := request.get("PublishSecretsInAWSSecretsManager")) is not None:
            self._move_secret(request, client, publish=publish)
        clients[client["ClientId"]] = client
        return {"UserPoolClient": deepcopy(client)}

    def _move_secret(self, request: Request, client: Json, *, publish: bool) -> None:
        if publish and client.pop("ClientSecret", None):
            name = f"cognito-{client['ClientId']}"
            client["ClientSecretArn"] = f"arn:aws:secretsmanager:{request.region}:{request.account}:secret:{name}"
        elif not publish and client.pop("ClientSecretArn", None):
            client["ClientSecret"] = self._letters(52)

    def _clients(self, request: Request) -> dict[str, Json]:
        return self.clients.setdefault(self._user_pools.pool(request)["Id"], {})

    def _client(self, request: Request) -> Json:
        if request["ClientId"] not in self._clients(request):
            raise AwsError("ResourceNotFoundException", "User pool client does not exist.")
        return self._clients(request)[request["ClientId"]]

    def _secret_ids(self, request: Request) -> list[str]:
        first = [f"{request['ClientId']}--first"] if "ClientSecret" in self._client(request) else []
        return self._secrets.setdefault(request["ClientId"], first)

    def _letters(self, length: int) -> str:
        return "".join(self._environment.random.choices(string.ascii_lowercase + string.digits, k=length))


def _pool(request: Request, id: str) -> Any:
    from moto.cognitoidp.models import cognitoidp_backends

    return cognitoidp_backends[request.account][request.region].user_pools[id]
