"""The directory of users and groups behind Identity Center."""

from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, page

IDENTITY_STORE_ID = "d-9067000000"
_NAMES = {"Group": "DisplayName", "User": "UserName"}


class IdentityStore:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.principals: dict[str, dict[str, Json]] = {"Group": {}, "User": {}}

    def __getattr__(self, method: str) -> Any:
        """Users and groups have the same calls."""
        verb, _, noun = method.removesuffix("_id").removesuffix("s").partition("_")
        if noun.capitalize() not in _NAMES or verb not in ("create", "describe", "delete", "update", "list", "get"):
            raise AttributeError(method)

        def answer(request: Request) -> Any:
            if request["IdentityStoreId"] != IDENTITY_STORE_ID:
                raise AwsError("ResourceNotFoundException", "IdentityStore not present")
            return getattr(self, f"_{verb}")(request, noun.capitalize())

        return answer

    def _create(self, request: Request, noun: str) -> Reply:
        if any(each[_NAMES[noun]] == request.get(_NAMES[noun]) for each in self.principals[noun].values()):
            raise AwsError("ConflictException", f"Duplicate {_NAMES[noun]}")
        ids = {f"{noun}Id": self._environment.new_id(), "IdentityStoreId": IDENTITY_STORE_ID}
        self.principals[noun][ids[f"{noun}Id"]] = {_NAMES[noun]: None, **request.params, **ids}
        return ids

    def _describe(self, request: Request, noun: str) -> Reply:
        if request[f"{noun}Id"] not in self.principals[noun]:
            raise AwsError("ResourceNotFoundException", f"{noun.upper()} not found.")
        return dict(self.principals[noun][request[f"{noun}Id"]])

    def _delete(self, request: Request, noun: str) -> Reply:
        del self.principals[noun][self._describe(request, noun)[f"{noun}Id"]]
        return {}

    def _update(self, request: Request, noun: str) -> Reply:
        principal = self.principals[noun][self._describe(request, noun)[f"{noun}Id"]]
        for operation in request["Operations"]:
            path = operation["AttributePath"]
            principal[path[0].upper() + path[1:]] = operation.get("AttributeValue")
        return {}

    def _list(self, request: Request, noun: str) -> Reply:
        wanted = [each["AttributeValue"] for each in request.get("Filters", ())]
        return page(
            request,
            f"{noun}s",
            [dict(each) for each in self.principals[noun].values() if not wanted or each[_NAMES[noun]] in wanted],
            100,
        )

    def _get(self, request: Request, noun: str) -> Reply:
        name = request["AlternateIdentifier"]["UniqueAttribute"]["AttributeValue"]
        for id, principal in self.principals[noun].items():
            if str(principal[_NAMES[noun]]).lower() == str(name).lower():
                return {f"{noun}Id": id, "IdentityStoreId": IDENTITY_STORE_ID}
        raise AwsError("ResourceNotFoundException", f"{noun.upper()} not found.")
