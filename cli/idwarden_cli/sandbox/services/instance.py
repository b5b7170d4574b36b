"""The Identity Center instance's trusted token issuers and attributes for access control."""

from collections.abc import Callable
from copy import deepcopy

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, page

_ARN, _CONFIGURATION = "TrustedTokenIssuerArn", "TrustedTokenIssuerConfiguration"
_ATTRIBUTES = "InstanceAccessControlAttributeConfiguration"


class InstanceSettings:
    def __init__(self, environment: Environment, management: str, admit: Callable[[Request], object]) -> None:
        self._environment = environment
        self._management = management
        self._admit = admit
        self.issuers: dict[str, Json] = {}
        self.attributes: Json | None = None

    def create_trusted_token_issuer(self, request: Request) -> Reply:
        self._admit(request)
        instance = request["InstanceArn"].rpartition("/")[2]
        arn = f"arn:aws:sso::{self._management}:trustedTokenIssuer/{instance}/tti-{self._environment.new_id()}"
        self.issuers[arn] = {
            key: deepcopy(request[key]) for key in ("Name", "TrustedTokenIssuerType", _CONFIGURATION)
        } | {_ARN: arn}
        return {_ARN: arn}

    def describe_trusted_token_issuer(self, request: Request) -> Reply:
        if request[_ARN] not in self.issuers:
            raise AwsError("ResourceNotFoundException", "Trusted token issuer not found.")
        return deepcopy(self.issuers[request[_ARN]])

    def update_trusted_token_issuer(self, request: Request) -> Reply:
        issuer = self.describe_trusted_token_issuer(request)
        issuer[_CONFIGURATION]["OidcJwtConfiguration"] |= request.get(_CONFIGURATION, {}).get(
            "OidcJwtConfiguration", {}
        )
        self.issuers[request[_ARN]] = issuer | {"Name": request.get("Name", issuer["Name"])}
        return {}

    def delete_trusted_token_issuer(self, request: Request) -> Reply:
        del self.issuers[self.describe_trusted_token_issuer(request)[_ARN]]
        return {}

    def list_trusted_token_issuers(self, request: Request) -> Reply:
        self._admit(request)
        listed = [
            {key: value for key, value in each.items() if key != _CONFIGURATION} for each in self.issuers.values()
        ]
        return page(request, "TrustedTokenIssuers", listed, 100)

    def create_instance_access_control_attribute_configuration(self, request: Request) -> Reply:
        self._admit(request)
        if self.attributes is not None:
            raise AwsError("ConflictException", "Attributes for access control are already enabled.")
        self.attributes = deepcopy(request[_ATTRIBUTES])
        return {}

    def describe_instance_access_control_attribute_configuration(self, request: Request) -> Reply:
        self._admit(request)
        if self.attributes is None:
            raise AwsError("ResourceNotFoundException", "Attributes for access control are not enabled.")
        return {"Status": "ENABLED", _ATTRIBUTES: deepcopy(self.attributes)}

    def update_instance_access_control_attribute_configuration(self, request: Request) -> Reply:
        self.describe_instance_access_control_attribute_configuration(request)
        self.attributes = deepcopy(request[_ATTRIBUTES])
        return {}

    def delete_instance_access_control_attribute_configuration(self, request: Request) -> Reply:
        self.describe_instance_access_control_attribute_configuration(request)
        self.attributes = None
        return {}

    def update_instance(self, request: Request) -> Reply:
        self._admit(request)
        return {}
