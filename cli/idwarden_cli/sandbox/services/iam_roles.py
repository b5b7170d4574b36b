"""IAM's roles."""

from dataclasses import replace

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.request import Json, Request
from idwarden_cli.sandbox.services.iam_entities import Entities, described, document_in, paged


class Roles:
    def __init__(self, entities: Entities) -> None:
        self._entities = entities

    def create_role(self, request: Request) -> Reply:
        trust, longest = document_in(request, "AssumeRolePolicyDocument"), request.get("MaxSessionDuration", 3600)
        role = self._entities.create(request, "Role", AssumeRolePolicyDocument=trust, MaxSessionDuration=longest)
        return {"Role": described(role, "Role")}

    def acquire_role(self, request: Request) -> Reply:
        """Stands in for any template: its values give the role's name and trust policy."""
        values = {key: each["Values"][0] for key, each in request.get("ReplacementValues", {}).items()}
        if values.keys() != {"RoleName", "AssumeRolePolicyDocument"}:
            raise AwsError("InvalidInput", "The sandbox's template takes RoleName and AssumeRolePolicyDocument.")
        return self.create_role(replace(request, operation="CreateRole", params=values))

    def get_role(self, request: Request) -> Reply:
        return {"Role": described(self._role(request), "Role")}

    def list_roles(self, request: Request) -> Reply:
        roles = self._entities.of(request.account, "Role").values()
        reply = paged(
            request, Roles=[each for each in roles if each["Path"].startswith(request.get("PathPrefix", "/"))]
        )
        return reply | {"Roles": [described(each, "Role") for each in reply["Roles"]]}

    def delete_role(self, request: Request) -> Reply:
        self._entities.delete(request, "Role")
        return {}

    def update_assume_role_policy(self, request: Request) -> Reply:
        self._role(request)["AssumeRolePolicyDocument"] = document_in(request)
        return {}

    def update_role(self, request: Request) -> Reply:
        given: Json = {key: request[key] for key in ("Description", "MaxSessionDuration") if key in request.params}
        self._role(request).update(given)
        return {}

    def update_role_description(self, request: Request) -> Reply:
        return self.update_role(request) | self.get_role(request)

    def tag_role(self, request: Request) -> Reply:
        role = self._role(request)
        role["Tags"] = [*{tag["Key"]: tag for tag in (*role.get("Tags", ()), *request["Tags"])}.values()]
        return {}

    def untag_role(self, request: Request) -> Reply:
        role = self._role(request)
        role["Tags"] = [tag for tag in role.get("Tags", ()) if tag["Key"] not in request["TagKeys"]]
        return {}

    def list_role_tags(self, request: Request) -> Reply:
        return paged(request, Tags=self._role(request).get("Tags", []))

    def list_instance_profiles_for_role(self, request: Request) -> Reply:
        self._role(request)
        return paged(request, InstanceProfiles=[])

    def _role(self, request: Request) -> Json:
        return self._entities.named(request, "Role")
