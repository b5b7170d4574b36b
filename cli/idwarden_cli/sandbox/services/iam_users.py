"""IAM's users, their credentials, and their groups."""

from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.request import Json, Request
from idwarden_cli.sandbox.services.iam_entities import Entities, described, paged

_MOST_KEYS = 2


class Users:
    def __init__(self, entities: Entities) -> None:
        self._entities = entities

    def create_user(self, request: Request) -> Reply:
        user = self._entities.create(request, "User", Groups=[], Keys={}, MfaDevices=[], Password=False)
        return {"User": described(user, "User")}

    def get_user(self, request: Request) -> Reply:
        return {"User": described(self._user(request), "User")}

    def list_users(self, request: Request) -> Reply:
        return paged(request, Users=[described(each, "User") for each in self._users(request)])

    def update_user(self, request: Request) -> Reply:
        self._rename(request, "User")
        return {}

    def delete_user(self, request: Request) -> Reply:
        self._entities.delete(request, "User")
        return {}

    def create_access_key(self, request: Request) -> Reply:
        user, id = self._user(request), self._entities.new_id("AKIA")
        if len(user["Keys"]) == _MOST_KEYS:
            raise AwsError("LimitExceeded", f"Cannot exceed quota for AccessKeysPerUser: {_MOST_KEYS}")
        user["Keys"][id] = "Active"
        return {"AccessKey": _key(user, id) | {"SecretAccessKey": self._entities.new_id("synthetic")}}

    def list_access_keys(self, request: Request) -> Reply:
        user = self._user(request)
        return paged(request, AccessKeyMetadata=[_key(user, id) for id in user["Keys"]])

    def update_access_key(self, request: Request) -> Reply:
        self._having(request, "Keys", request["AccessKeyId"])[request["AccessKeyId"]] = request["Status"]
        return {}

    def delete_access_key(self, request: Request) -> Reply:
        del self._having(request, "Keys", request["AccessKeyId"])[request["AccessKeyId"]]
        return {}

    def create_login_profile(self, request: Request) -> Reply:
        if (user := self._user(request))["Password"]:
            raise AwsError("EntityAlreadyExists", f"Login Profile for user {user['UserName']} already exists.")
        user["Password"] = True
        return self.get_login_profile(request)

    def get_login_profile(self, request: Request) -> Reply:
        if not (user := self._user(request))["Password"]:
            raise AwsError("NoSuchEntity", f"Login Profile for User {user['UserName']} cannot be found.")
        return {"LoginProfile": {key: user[key] for key in ("UserName", "CreateDate")}}

    def update_login_profile(self, request: Request) -> Reply:
        self.get_login_profile(request)
        return {}

    def delete_login_profile(self, request: Request) -> Reply:
        self.get_login_profile(request)
        self._user(request)["Password"] = False
        return {}

    def enable_mfa_device(self, request: Request) -> Reply:
        self._user(request)["MfaDevices"].append(request["SerialNumber"])
        return {}

    def deactivate_mfa_device(self, request: Request) -> Reply:
        self._having(request, "MfaDevices", request["SerialNumber"]).remove(request["SerialNumber"])
        return {}

    def list_mfa_devices(self, request: Request) -> Reply:
        user = self._user(request)
        about = {"UserName": user["UserName"], "EnableDate": user["CreateDate"]}
        return paged(request, MFADevices=[about | {"SerialNumber": each} for each in user["MfaDevices"]])

    def create_service_specific_credential(self, request: Request) -> Reply:
        """It is logged, and not kept."""
        about = {"UserName": self._user(request)["UserName"], "ServiceName": request["ServiceName"]}
        return {"ServiceSpecificCredential": about | {"ServicePassword": self._entities.new_id("synthetic")}}

    def create_group(self, request: Request) -> Reply:
        return {"Group": described(self._entities.create(request, "Group"), "Group")}

    def get_group(self, request: Request) -> Reply:
        members = [described(each, "User") for each in self._members(request)]
        return paged(request, Users=members) | {"Group": described(self._group(request), "Group")}

    def update_group(self, request: Request) -> Reply:
        members, before = self._members(request), self._group(request)["GroupName"]
        after = self._rename(request, "Group")
        for user in members:
            user["Groups"] = [after if each == before else each for each in user["Groups"]]
        return {}

    def delete_group(self, request: Request) -> Reply:
        if self._members(request):
            raise AwsError("DeleteConflict", "Cannot delete entity, must remove users from group first.")
        self._entities.delete(request, "Group")
        return {}

    def add_user_to_group(self, request: Request) -> Reply:
        user = self._user(request)
        user["Groups"] = sorted({*user["Groups"], self._group(request)["GroupName"]})
        return {}

    def remove_user_from_group(self, request: Request) -> Reply:
        name = self._group(request)["GroupName"]
        self._having(request, "Groups", name).remove(name)
        return {}

    def list_groups_for_user(self, request: Request) -> Reply:
        groups = self._entities.of(request.account, "Group")
        return paged(
            request, Groups=[described(groups[each.lower()], "Group") for each in self._user(request)["Groups"]]
        )

    def _user(self, request: Request) -> Json:
        return self._entities.named(request, "User")

    def _group(self, request: Request) -> Json:
        return self._entities.named(request, "Group")

    def _users(self, request: Request) -> list[Json]:
        return [*self._entities.of(request.account, "User").values()]

    def _members(self, request: Request) -> list[Json]:
        name = self._group(request)["GroupName"]
        return [each for each in self._users(request) if name in each["Groups"]]

    def _having(self, request: Request, key: str, item: str) -> Any:
        if item not in (items := self._user(request)[key]):
            raise AwsError("NoSuchEntity", f"{item} cannot be found.")
        return items

    def _rename(self, request: Request, noun: str) -> str:
        entity, others = self._entities.named(request, noun), self._entities.of(request.account, noun)
        name, path = request.get(f"New{noun}Name", entity[f"{noun}Name"]), request.get("NewPath", entity["Path"])
        if others.get(name.lower(), entity) is not entity:
            raise AwsError("EntityAlreadyExists", f"{noun} with name {name} already exists.")
        others[name.lower()] = others.pop(entity[f"{noun}Name"].lower())
        arn = f"arn:aws:iam::{request.account}:{noun.lower()}{path}{name}"
        entity.update({f"{noun}Name": name, "Path": path, "Arn": arn})
        return str(name)


def _key(user: Json, id: str) -> Json:
    return {"UserName": user["UserName"], "AccessKeyId": id, "Status": user["Keys"][id]}
