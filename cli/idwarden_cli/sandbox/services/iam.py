"""IAM's OIDC providers and quotas."""

import re
from collections.abc import Callable
from copy import deepcopy

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request
from idwarden_cli.sandbox.services.iam_entities import Entities

_AUDIENCES, _THUMBPRINTS, _PROVIDERS = 100, 5, 100


class Iam:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.entities = Entities(environment)
        self.providers: dict[str, Json] = {}
        self.policy_quotas: dict[str, int] = {}
        self.role_quotas: dict[str, int] = {}
        self.reserved_roles: Callable[[str], int] = lambda account: 0  # how many Identity Center has made there

    def has_policy(self, account: str, arn: str) -> bool:
        return any(each["Arn"] == arn for each in self.entities.of(account, "Policy").values())

    def summary(self, account: str) -> dict[str, int]:
        return {
            "AttachedPoliciesPerRoleQuota": self.policy_quotas.get(account, 10),
            "RolesQuota": self.role_quotas.get(account, 1000),
            "Roles": len(self.entities.of(account, "Role")) + self.reserved_roles(account),
        }

    def get_account_summary(self, request: Request) -> Reply:
        return {"SummaryMap": self.summary(request.account)}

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

    def _provider(self, request: Request) -> Json:
        arn = request["OpenIDConnectProviderArn"]
        if arn not in self.providers or f"::{request.account}:" not in arn:
            raise AwsError("NoSuchEntity", f"OpenIDConnect Provider not found for arn {arn}")
        return self.providers[arn]


def _limit(number: int, most: int, quota: str) -> None:
    if number > most:
        raise AwsError("LimitExceeded", f"Cannot exceed quota for {quota}: {most}")


def _thumbprints(given: list[str]) -> list[str]:
    if not 0 < len(given) <= _THUMBPRINTS or not all(re.fullmatch("[0-9a-fA-F]{40}", each) for each in given):
        raise AwsError("InvalidInput", "Thumbprint list must contain 1 to 5 thumbprints of 40 characters.")
    return list(dict.fromkeys(each.lower() for each in given))
