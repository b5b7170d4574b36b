"""IAM: OIDC providers, quotas and the roles that idwarden deploys. Other roles, and policies, are moto's."""

import json
import re
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.moto_bridge import call_moto
from idwarden_cli.sandbox.request import Json, Request

_AUDIENCES, _THUMBPRINTS, _PROVIDERS = 100, 5, 100


class Iam:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.providers: dict[str, Json] = {}
        self.policy_quotas: dict[str, int] = {}
        self.role_quotas: dict[str, int] = {}
        self.reserved_roles: Callable[[str], int] = lambda account: 0  # how many Identity Center has made there
        self._created: dict[
            tuple[str, str], tuple[str, float]
        ] = {}  # a role's name and time, by its name in lower case
        self._in_moto: Counter[tuple[str, str]] = Counter()  # spares the accounts that moto knows nothing of

    def has_policy(self, account: str, arn: str) -> bool:
        return bool(self._in_moto[account, "policy"]) and arn in _backend(account).managed_policies

    def summary(self, account: str) -> dict[str, int]:
        own = len(_backend(account).roles) if self._in_moto[account, "role"] else 0
        return {
            "AttachedPoliciesPerRoleQuota": self.policy_quotas.get(account, 10),
            "RolesQuota": self.role_quotas.get(account, 1000),
            "Roles": own + self.reserved_roles(account),
        }

    def get_account_summary(self, request: Request) -> Reply:
        return {"SummaryMap": self.summary(request.account)}

    def create_policy(self, request: Request) -> None:
        self._in_moto[request.account, "policy"] += 1

    def get_policy(self, request: Request) -> None:
        if not self.has_policy(request.account, request["PolicyArn"]):
            raise AwsError("NoSuchEntity", f"Policy {request['PolicyArn']} was not found.")

    def create_role(self, request: Request) -> Reply:
        if self._spelled(request.account, request["RoleName"]):
            raise AwsError("EntityAlreadyExists", f"Role with name {request['RoleName']} already exists.")
        self._in_moto[request.account, "role"] += 1
        reply = call_moto(request)
        self._created[request.account, request["RoleName"].lower()] = (
            request["RoleName"],
            self._environment.clock.now(),
        )
        return {"Role": self._dated(request, reply["Role"])}

    def acquire_role(self, request: Request) -> Reply:
        """Stands in for any template: its values give the role's name and trust policy."""
        values = {key: each["Values"][0] for key, each in request.get("ReplacementValues", {}).items()}
        if values.keys() != {"RoleName", "AssumeRolePolicyDocument"}:
            raise AwsError("InvalidInput", "The sandbox's template takes RoleName and AssumeRolePolicyDocument.")
        return self.create_role(replace(request, operation="CreateRole", params=values))

    def list_roles(self, request: Request) -> Reply:
        if not self._in_moto[request.account, "role"]:
            return {"Roles": [], "IsTruncated": False}
        reply = call_moto(request)
        return reply | {"Roles": [self._dated(request, role) for role in reply["Roles"]]}

    def get_role(self, request: Request) -> Reply | None:
        if role := self._deployed(request):
            fixed: Json = {"Path": "/", "RoleId": "AROASANDBOX0000000000", "CreateDate": 0}
            if arn := role.get("PermissionsBoundary"):
                fixed["PermissionsBoundary"] = {"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": arn}
            return {"Role": {key: role[key] for key in ("RoleName", "Arn", "AssumeRolePolicyDocument")} | fixed}
        return {"Role": self._dated(request, self._by_any_case(request)["Role"])}

    def delete_role(self, request: Request) -> Reply | None:
        if self._deployed(request):
            del self._environment.site(request.account).roles[request["RoleName"].lower()]
            return {}
        reply = self._by_any_case(request)
        del self._created[request.account, request["RoleName"].lower()]
        return reply

    def list_role_policies(self, request: Request) -> Reply | None:
        role = self._deployed(request)
        return role and {"PolicyNames": sorted(_inline(role)), "IsTruncated": False}

    def get_role_policy(self, request: Request) -> Reply | None:
        role = self._deployed(request)
        return role and {**request.params, "PolicyDocument": deepcopy(_named_policy(role, request))}

    def delete_role_policy(self, request: Request) -> Reply | None:
        if role := self._deployed(request):
            _named_policy(role, request)
            _set_inline(role, {name: each for name, each in _inline(role).items() if name != request["PolicyName"]})
            return {}
        return None

    def put_role_policy(self, request: Request) -> Reply | None:
        if role := self._deployed(request):
            _set_inline(role, _inline(role) | {request["PolicyName"]: json.loads(request["PolicyDocument"])})
            return {}
        return None

    # A deployed role's attached policies and boundary can be read back, but do not count in authorization.
    def list_attached_role_policies(self, request: Request) -> Reply | None:
        if role := self._deployed(request):
            attached = [{"PolicyName": arn.rpartition("/")[2], "PolicyArn": arn} for arn in _attached(role)]
            return {"AttachedPolicies": attached, "IsTruncated": False}
        return None

    def attach_role_policy(self, request: Request) -> Reply | None:
        role = self._deployed(request)
        return role and self._change_deployed(
            request, ManagedPolicyArns=sorted({*_attached(role), request["PolicyArn"]})
        )

    def detach_role_policy(self, request: Request) -> Reply | None:
        role = self._deployed(request)
        if role and request["PolicyArn"] not in _attached(role):
            raise AwsError("NoSuchEntity", f"Policy {request['PolicyArn']} was not found.")
        return role and self._change_deployed(
            request, ManagedPolicyArns=[arn for arn in _attached(role) if arn != request["PolicyArn"]]
        )

    def put_role_permissions_boundary(self, request: Request) -> Reply | None:
        return self._change_deployed(request, PermissionsBoundary=request["PermissionsBoundary"])

    def delete_role_permissions_boundary(self, request: Request) -> Reply | None:
        return self._change_deployed(request, PermissionsBoundary=None)

    def update_assume_role_policy(self, request: Request) -> Reply | None:
        if self._deployed(request):
            return self._change_deployed(request, AssumeRolePolicyDocument=json.loads(request["PolicyDocument"]))
        return self._by_any_case(request)

    def create_open_id_connect_provider(self, request: Request) -> Reply:
        if not request["Url"].startswith("https://") or "?" in request["Url"]:
            raise AwsError("ValidationError", "Invalid Open ID Connect Provider URL")
        url = request["Url"].removeprefix("https://")
        arn = f"arn:aws:iam::{request.account}:oidc-provider/{url}"
        if arn in self.providers:
            raise AwsError("EntityAlreadyExists", f"Provider with url {request['Url']} already exists.")
        audiences = list(dict.fromkeys(request.get("ClientIDList", ())))
        _limit(len(audiences), _AUDIENCES, "ClientIdsPerOpenIdConnectProvider")
        _limit(
            len(self.list_open_id_connect_providers(request)["OpenIDConnectProviderList"]) + 1,
            _PROVIDERS,
            "OpenIdConnectProvidersPerAccount",
        )
        self.providers[arn] = {
            "Url": url,
            "ClientIDList": audiences,
            # IAM fetches a thumbprint by itself when it is given none.
            "ThumbprintList": _thumbprints(
                request.get("ThumbprintList") or [f"{self._environment.random.getrandbits(160):040x}"]
            ),
            "CreateDate": self._environment.clock.now(),
            "Tags": request.get("Tags", []),
        }
        return {"OpenIDConnectProviderArn": arn}

    def list_open_id_connect_providers(self, request: Request) -> Reply:
        return {
            "OpenIDConnectProviderList": [{"Arn": arn} for arn in self.providers if f"::{request.account}:" in arn]
        }

    def get_open_id_connect_provider(self, request: Request) -> Reply:
        return deepcopy(self._provider(request))

    def delete_open_id_connect_provider(self, request: Request) -> Reply:
        self._provider(request)
        del self.providers[request["OpenIDConnectProviderArn"]]
        return {}

    def add_client_id_to_open_id_connect_provider(self, request: Request) -> Reply:
        audiences = self._provider(request)["ClientIDList"]
        if len(request["ClientID"]) > 255:
            raise AwsError("ValidationError", "Value at 'clientID' must have length less than or equal to 255")
        if request["ClientID"] not in audiences:
            _limit(len(audiences) + 1, _AUDIENCES, "ClientIdsPerOpenIdConnectProvider")
            audiences.append(request["ClientID"])
        return {}

    def remove_client_id_from_open_id_connect_provider(self, request: Request) -> Reply:
        provider = self._provider(request)
        provider["ClientIDList"] = [each for each in provider["ClientIDList"] if each != request["ClientID"]]
        return {}

    def update_open_id_connect_provider_thumbprint(self, request: Request) -> Reply:
        self._provider(request)["ThumbprintList"] = _thumbprints(request["ThumbprintList"])
        return {}

    def update_open_id_connect_provider(self, request: Request) -> Reply:
        self._provider(request).update(
            {key: request[key] for key in ("ContextProvider", "IdentityCenterInstanceArn") if key in request.params}
        )
        return {}

    def tag_open_id_connect_provider(self, request: Request) -> Reply:
        provider = self._provider(request)
        provider["Tags"] = list({tag["Key"]: tag for tag in (*provider["Tags"], *request["Tags"])}.values())
        return {}

    def untag_open_id_connect_provider(self, request: Request) -> Reply:
        provider = self._provider(request)
        provider["Tags"] = [tag for tag in provider["Tags"] if tag["Key"] not in request["TagKeys"]]
        return {}

    def list_open_id_connect_provider_tags(self, request: Request) -> Reply:
        return {"Tags": self._provider(request)["Tags"], "IsTruncated": False}

    def _spelled(self, account: str, name: str) -> str | None:
        return self._created.get((account, name.lower()), (None, 0))[0]

    def _by_any_case(self, request: Request) -> Reply:
        """IAM finds a role by its name in any letter case, and moto does not."""
        name = self._spelled(request.account, request["RoleName"]) or request["RoleName"]
        return call_moto(replace(request, params=request.params | {"RoleName": name}))

    def _dated(self, request: Request, role: Json) -> Json:
        return role | {"CreateDate": self._created[request.account, role["RoleName"].lower()][1]}

    def _provider(self, request: Request) -> Json:
        arn = request["OpenIDConnectProviderArn"]
        if arn not in self.providers or f"::{request.account}:" not in arn:
            raise AwsError("NoSuchEntity", f"OpenIDConnect Provider not found for arn {arn}")
        return self.providers[arn]

    def _deployed(self, request: Request) -> Json | None:
        role = self._environment.site(request.account).roles.get(request["RoleName"].lower())
        if role is None and not self._in_moto[request.account, "role"]:
            raise AwsError("NoSuchEntity", f"The role with name {request['RoleName']} cannot be found.")
        return role

    def _change_deployed(self, request: Request, **changes: Any) -> Reply | None:
        if role := self._deployed(request):
            role.update(changes)
            return {}
        return None


def _inline(role: Json) -> dict[str, Json]:
    return {each["PolicyName"]: each["PolicyDocument"] for each in role.get("Policies", ())}


def _set_inline(role: Json, policies: dict[str, Json]) -> None:
    role["Policies"] = [{"PolicyName": name, "PolicyDocument": each} for name, each in policies.items()]
    role["Documents"] = tuple(policies.values())


def _named_policy(role: Json, request: Request) -> Json:
    if (policy := _inline(role).get(request["PolicyName"])) is None:
        raise AwsError("NoSuchEntity", f"The role policy with name {request['PolicyName']} cannot be found.")
    return policy


def _attached(role: Json) -> list[str]:
    return list(role.get("ManagedPolicyArns", ()))


def _backend(account: str) -> Any:
    from moto.iam.models import iam_backends

    return iam_backends[account]["aws"]


def _limit(number: int, most: int, quota: str) -> None:
    if number > most:
        raise AwsError("LimitExceeded", f"Cannot exceed quota for {quota}: {most}")


def _thumbprints(given: list[str]) -> list[str]:
    if not 0 < len(given) <= _THUMBPRINTS or not all(re.fullmatch("[0-9a-fA-F]{40}", each) for each in given):
        raise AwsError("InvalidInput", "Thumbprint list must contain 1 to 5 thumbprints of 40 characters.")
    return list(dict.fromkeys(each.lower() for each in given))
