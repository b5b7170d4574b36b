"""The settings of Cognito user pools, their identity providers, and the web ACLs in front of them."""

from copy import deepcopy

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.moto_bridge import call_moto
from idwarden_cli.sandbox.policies import allows
from idwarden_cli.sandbox.request import Json, Request, denied, page

_NOT_FOUND = "ResourceNotFoundException"
_PASSWORDS = {
    "MinimumLength": 8,
    **{f"Require{each}": True for each in ("Uppercase", "Lowercase", "Numbers", "Symbols")},
}
_DEFAULTS = {
    "Policies": {"PasswordPolicy": _PASSWORDS, "SignInPolicy": {"AllowedFirstAuthFactors": ["PASSWORD"]}},
    "DeletionProtection": "INACTIVE",
    "LambdaConfig": {},
    "MfaConfiguration": "OFF",
    "AdminCreateUserConfig": {"AllowAdminCreateUserOnly": False},
    "UserPoolTier": "ESSENTIALS",
}
# By public reports, an update keeps these when it leaves them out, and resets the rest.
_KEPT = ("Name", "MfaConfiguration", "Policies", "UserPoolTier")
_FIXED = (
    "Id",
    "Arn",
    "CreationDate",
    "SchemaAttributes",
    "UsernameAttributes",
    "AliasAttributes",
    "UsernameConfiguration",
)


class UserPools:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.pools: dict[tuple[str, str], dict[str, Json]] = {}  # by account and region, then by ID
        self.providers: dict[str, dict[str, Json]] = {}  # by pool, then by name
        self._risks: dict[tuple[str, str | None], Json] = {}
        self._replicas: set[tuple[str, str]] = set()  # pool and region
        self._mfa: dict[str, Json] = {}
        self._web_acls: dict[str, str] = {}

    def pool(self, request: Request) -> Json:
        id = request["UserPoolId"]
        if (found := self._visible(request).get(id)) is None:
            raise AwsError(_NOT_FOUND, f"User pool {id} does not exist.")
        if not id.startswith(f"{request.region}_") and not request.operation.startswith(
            ("Describe", "Get", "List")
        ):
            raise AwsError("OperationNotEnabledException", "A replica of a user pool cannot be changed.")
        return found

    def create_user_pool_replica(self, request: Request) -> Reply:
        self._replicas.add((self.pool(request)["Id"], request["RegionName"]))
        return {"UserPoolReplica": {"RegionName": request["RegionName"]}}

    def set_user_pool_session_configuration(self, request: Request) -> Reply:
        """Accepted and logged. Nobody signs in here, so it has no effect."""
        self.pool(request)
        return {}

    set_user_pool_client_session_configuration = set_user_pool_session_configuration

    def create_user_pool(self, request: Request) -> Reply:
        made = call_moto(request)["UserPool"]  # moto keeps its users, domains and resource servers
        self.providers[made["Id"]] = {}
        fixed = {key: made[key] for key in _FIXED if key in made} | {"CreationDate": self._environment.clock.now()}
        return {"UserPool": self._store(request, fixed)}

    def update_user_pool(self, request: Request) -> Reply:
        self._store(request, {key: value for key, value in self.pool(request).items() if key in (*_FIXED, *_KEPT)})
        return {}

    def describe_user_pool(self, request: Request) -> Reply:
        return {"UserPool": deepcopy(self.pool(request))}

    def delete_user_pool(self, request: Request) -> Reply:
        if self.pool(request)["DeletionProtection"] == "ACTIVE":
            raise AwsError(
                "InvalidParameterException",
                "The user pool cannot be deleted because deletion protection is activated.",
            )
        reply = call_moto(request)
        del self.pools[request.account, request.region][request["UserPoolId"]]
        return reply

    def list_user_pools(self, request: Request) -> Reply:
        pools = self._visible(request)
        return page(request, "UserPools", [{"Id": id, "Name": each["Name"]} for id, each in pools.items()], 60)

    def set_user_pool_mfa_config(self, request: Request) -> Reply:
        self.pool(request)["MfaConfiguration"] = request.get("MfaConfiguration", "OFF")
        self._mfa[request["UserPoolId"]] = _without(request.params, "UserPoolId")
        return self.get_user_pool_mfa_config(request)

    def get_user_pool_mfa_config(self, request: Request) -> Reply:
        return self._mfa.get(request["UserPoolId"], {}) | {
            "MfaConfiguration": self.pool(request)["MfaConfiguration"]
        }

    def set_risk_configuration(self, request: Request) -> Reply:
        self.describe_risk_configuration(request)
        self._risks[request["UserPoolId"], request.get("ClientId")] = deepcopy(request.params)
        return self.describe_risk_configuration(request)

    def describe_risk_configuration(self, request: Request) -> Reply:
        if self.pool(request).get("UserPoolAddOns", {}).get("AdvancedSecurityMode", "OFF") == "OFF":
            raise AwsError("UserPoolAddOnNotEnabledException", "UserPoolAddOn not enabled for this pool.")
        found = self._risks.get((request["UserPoolId"], request.get("ClientId")), request.params)
        return {"RiskConfiguration": deepcopy(found)}

    def create_identity_provider(self, request: Request) -> Reply:
        if request["ProviderName"] in self._providers(request):
            raise AwsError("DuplicateProviderException", f"{request['ProviderName']} already exists for tenant.")
        return self._store_provider(request, {"CreationDate": self._environment.clock.now(), "IdpIdentifiers": []})

    def update_identity_provider(self, request: Request) -> Reply:
        return self._store_provider(request, self.describe_identity_provider(request)["IdentityProvider"])

    def describe_identity_provider(self, request: Request) -> Reply:
        if (provider := self._providers(request).get(request["ProviderName"])) is None:
            raise AwsError(_NOT_FOUND, f"Identity provider {request['ProviderName']} does not exist.")
        return {"IdentityProvider": deepcopy(provider)}

    def delete_identity_provider(self, request: Request) -> Reply:
        self.describe_identity_provider(request)
        del self._providers(request)[request["ProviderName"]]
        return {}

    def list_identity_providers(self, request: Request) -> Reply:
        listed = [
            {key: each[key] for key in ("ProviderName", "ProviderType")}
            for each in self._providers(request).values()
        ]
        return page(request, "Providers", listed, 60)

    def associate_web_acl(self, request: Request) -> Reply:
        self._web_acls[request["ResourceArn"]] = request["WebACLArn"]
        return {}

    def disassociate_web_acl(self, request: Request) -> Reply:
        self._web_acls.pop(request["ResourceArn"], None)
        return {}

    def get_web_acl_for_resource(self, request: Request) -> Reply:
        if not (arn := self._web_acls.get(request["ResourceArn"])):
            return {}
        policies = request.identity.policies
        if policies is not None and not allows(policies, "wafv2:GetWebACL", arn, {}):
            raise denied(request, "wafv2:GetWebACL", arn)
        return {"WebACL": {"ARN": arn}}

    def _visible(self, request: Request) -> dict[str, Json]:
        own = self.pools.get((request.account, request.region), {})
        replicas = {
            id: pool
            for id, region in self._replicas
            if region == request.region
            and (pool := self.pools.get((request.account, id.rpartition("_")[0]), {}).get(id))
        }
        return own | replicas if replicas else own

    def _store(self, request: Request, base: Json) -> Json:
        sent = deepcopy(_without(request.params, "UserPoolId", "PoolName", "Schema"))
        pool: Json = deepcopy(_DEFAULTS) | base | sent | {"Name": request.get("PoolName") or base["Name"]}
        policies = base.get("Policies", _DEFAULTS["Policies"]) | sent.get("Policies", {})
        days = policies["PasswordPolicy"].get("TemporaryPasswordValidityDays") or 7
        policies["PasswordPolicy"] = policies["PasswordPolicy"] | {"TemporaryPasswordValidityDays": days}
        pool |= {"Policies": policies, "LastModifiedDate": self._environment.clock.now()}
        self.pools.setdefault((request.account, request.region), {})[pool["Id"]] = pool
        return deepcopy(pool)

    def _providers(self, request: Request) -> dict[str, Json]:
        return self.providers[self.pool(request)["Id"]]

    def _store_provider(self, request: Request, base: Json) -> Reply:
        provider: Json = base | deepcopy(request.params) | {"LastModifiedDate": self._environment.clock.now()}
        filled_in = {"username": "sub"} if provider["ProviderType"] in ("OIDC", "Google") else {}
        provider["AttributeMapping"] = filled_in | provider.get("AttributeMapping", {})
        self._providers(request)[request["ProviderName"]] = provider
        return {"IdentityProvider": deepcopy(provider)}


def _without(params: Json, *keys: str) -> Json:
    return {key: value for key, value in params.items() if key not in keys}
