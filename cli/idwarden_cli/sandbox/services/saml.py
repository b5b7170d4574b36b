"""IAM's SAML providers."""

from copy import deepcopy

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request

_COPIED = ("SAMLMetadataDocument", "AssertionEncryptionMode")


class SamlProviders:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.providers: dict[str, Json] = {}

    def create_saml_provider(self, request: Request) -> Reply:
        arn = f"arn:aws:iam::{request.account}:saml-provider/{request['Name']}"
        if arn in self.providers:
            raise AwsError("EntityAlreadyExists", f"SAML provider {request['Name']} already exists.")
        provider = {
            "CreateDate": self._environment.clock.now(),
            "Tags": request.get("Tags", []),
            "PrivateKeyList": [],
        }
        self.providers[arn] = self._updated(provider | {"SAMLProviderUUID": self._environment.new_id()}, request)
        return {"SAMLProviderArn": arn}

    def update_saml_provider(self, request: Request) -> Reply:
        self.providers[request["SAMLProviderArn"]] = self._updated(self.get_saml_provider(request), request)
        return {"SAMLProviderArn": request["SAMLProviderArn"]}

    def get_saml_provider(self, request: Request) -> Reply:
        arn = request["SAMLProviderArn"]
        if arn not in self.providers or f"::{request.account}:" not in arn:
            raise AwsError("NoSuchEntity", f"Manifest not found for arn {arn}")
        return deepcopy(self.providers[arn])

    def delete_saml_provider(self, request: Request) -> Reply:
        self.get_saml_provider(request)
        del self.providers[request["SAMLProviderArn"]]
        return {}

    def list_saml_providers(self, request: Request) -> Reply:
        return {"SAMLProviderList": [{"Arn": arn} for arn in self.providers if f"::{request.account}:" in arn]}

    def _updated(self, provider: Json, request: Request) -> Json:
        keys = [key for key in provider["PrivateKeyList"] if key["KeyId"] != request.get("RemovePrivateKey")]
        if request.get("AddPrivateKey"):
            id = "SAMLPK" + self._environment.new_id().replace("-", "")[:16].upper()
            keys.append({"KeyId": id, "Timestamp": self._environment.clock.now()})
        return provider | {key: request[key] for key in _COPIED if key in request.params} | {"PrivateKeyList": keys}
