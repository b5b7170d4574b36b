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
        self.memberships: dict[str, dict[str, str]] = {}  # by group, then by user: the membership's ID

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

    def create_group_membership(self, request: Request) -> Reply:
        members, user = self._members(request), request["MemberId"]["UserId"]
        if user not in self.principals["User"]:
            raise AwsError("ResourceNotFoundException", "USER not found.")
        if user in members:
            raise AwsError("ConflictException", "Member and Group relationship already exists")
        members[user] = self._environment.new_id()
        return {"MembershipId": members[user], "IdentityStoreId": IDENTITY_STORE_ID}

    def get_group_membership_id(self, request: Request) -> Reply:
        if not (id := self._members(request).get(request["MemberId"]["UserId"])):
            raise AwsError("ResourceNotFoundException", "GROUP_MEMBERSHIP not found.")
        return {"MembershipId": id, "IdentityStoreId": IDENTITY_STORE_ID}

    def describe_group_membership(self, request: Request) -> Reply:
        for group, members in self.memberships.items():
            for user, id in members.items():
                if id == request["MembershipId"]:
                    return _membership(group, user, id)
        raise AwsError("ResourceNotFoundException", "GROUP_MEMBERSHIP not found.")

    def delete_group_membership(self, request: Request) -> Reply:
        found = self.describe_group_membership(request)
        del self.memberships[found["GroupId"]][found["MemberId"]["UserId"]]
        return {}

    def list_group_memberships(self, request: Request) -> Reply:
        reply = page(request, "GroupMemberships", [*self._members(request).items()], 100)
        return reply | {
            "GroupMemberships": [_membership(request["GroupId"], *each) for each in reply["GroupMemberships"]]
        }

    def _members(self, request: Request) -> dict[str, str]:
        return self.memberships.setdefault(self._describe(request, "Group")["GroupId"], {})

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
        id = self._describe(request, noun)[f"{noun}Id"]
        del self.principals[noun][id]
        self.memberships.pop(id, None)
        for members in self.memberships.values():
            members.pop(id, None)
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


def _membership(group: str, user: str, id: str) -> Json:
    return {
        "IdentityStoreId": IDENTITY_STORE_ID,
        "MembershipId": id,
        "GroupId": group,
        "MemberId": {"UserId": user},
    }
