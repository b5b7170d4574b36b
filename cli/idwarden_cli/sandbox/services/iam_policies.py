"""IAM's managed policies, and the policies of roles, users and groups."""

import re
from collections.abc import Callable
from copy import deepcopy
from functools import partial

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.request import Json, Request
from idwarden_cli.sandbox.services.iam_entities import HOLDERS, Entities, described, document_in, paged

_MOST_VERSIONS = 5


class HeldPolicies:
    """A deployed role's attached policies and boundary can be read back, but do not count in authorization."""

    def __init__(self, entities: Entities) -> None:
        self._entities = entities

    def __getattr__(self, method: str) -> Callable[[Request], Reply]:
        """Roles, users and groups have the same calls."""
        if not (
            found := re.fullmatch("([a-z_]+)_(role|user|group)_(policy|policies|permissions_boundary)", method)
        ):
            raise AttributeError(method)
        answer = object.__getattribute__(self, f"_{found[1]}_{found[3]}")
        return lambda request: answer(request, self._entities.named(request, found[2].capitalize())) or {}

    def _attach_policy(self, request: Request, holder: Json) -> None:
        arn = self._entities.policy(request.account, request["PolicyArn"])["Arn"]
        holder["ManagedPolicyArns"] = sorted({*holder.get("ManagedPolicyArns", ()), arn})

    def _detach_policy(self, request: Request, holder: Json) -> None:
        kept = [arn for arn in holder.get("ManagedPolicyArns", ()) if arn.lower() != request["PolicyArn"].lower()]
        if len(kept) == len(holder.get("ManagedPolicyArns", ())):
            raise AwsError("NoSuchEntity", f"Policy {request['PolicyArn']} was not found.")
        holder["ManagedPolicyArns"] = kept

    def _list_attached_policies(self, request: Request, holder: Json) -> Reply:
        return paged(request, AttachedPolicies=_attached(holder))

    def _list_policies(self, request: Request, holder: Json) -> Reply:
        return paged(request, PolicyNames=sorted(each["PolicyName"] for each in holder.get("Policies", ())))

    def _get_policy(self, request: Request, holder: Json) -> Reply:
        for each in holder.get("Policies", ()):
            if each["PolicyName"].lower() == request["PolicyName"].lower():
                return {**request.params, **deepcopy(each)}
        raise AwsError("NoSuchEntity", f"The policy with name {request['PolicyName']} cannot be found.")

    def _put_policy(self, request: Request, holder: Json) -> None:
        _replace_inline(
            request, holder, {"PolicyName": request["PolicyName"], "PolicyDocument": document_in(request)}
        )

    def _delete_policy(self, request: Request, holder: Json) -> None:
        self._get_policy(request, holder)
        _replace_inline(request, holder)

    def _put_permissions_boundary(self, request: Request, holder: Json) -> None:
        holder["PermissionsBoundary"] = request["PermissionsBoundary"]

    def _delete_permissions_boundary(self, request: Request, holder: Json) -> None:
        holder["PermissionsBoundary"] = None


class ManagedPolicies:
    def __init__(self, entities: Entities) -> None:
        self._entities = entities

    def create_policy(self, request: Request) -> Reply:
        versions = {"v1": document_in(request)}
        policy = self._entities.create(request, "Policy", Versions=versions, DefaultVersionId="v1", Latest=1)
        return {"Policy": _summary(policy)}

    def get_policy(self, request: Request) -> Reply:
        return {"Policy": _summary(self._policy(request))}

    def delete_policy(self, request: Request) -> Reply:
        if any(self.list_entities_for_policy(request)[f"Policy{noun}s"] for noun in HOLDERS):
            raise AwsError("DeleteConflict", "Cannot delete a policy attached to entities.")
        del self._entities.of(request.account, "Policy")[self._own(request)["PolicyName"].lower()]
        return {}

    def create_policy_version(self, request: Request) -> Reply:
        policy, document = self._own(request), document_in(request)
        if len(policy["Versions"]) == _MOST_VERSIONS:
            raise AwsError("LimitExceeded", f"A managed policy can have up to {_MOST_VERSIONS} versions.")
        policy["Latest"] += 1
        policy["Versions"][id := f"v{policy['Latest']}"] = document
        policy.setdefault("Dates", {})[id] = self._entities.now()
        if request.get("SetAsDefault"):
            policy["DefaultVersionId"] = id
        return {"PolicyVersion": {"VersionId": id, "IsDefaultVersion": id == policy["DefaultVersionId"]}}

    def get_policy_version(self, request: Request) -> Reply:
        return {"PolicyVersion": _version(self._policy(request), request["VersionId"])}

    def list_policy_versions(self, request: Request) -> Reply:
        policy = self._policy(request)
        return paged(request, Versions=[*map(partial(_version, policy), policy["Versions"])])

    def set_default_policy_version(self, request: Request) -> Reply:
        self._own(request)["DefaultVersionId"] = self.get_policy_version(request)["PolicyVersion"]["VersionId"]
        return {}

    def delete_policy_version(self, request: Request) -> Reply:
        if self.get_policy_version(request)["PolicyVersion"]["IsDefaultVersion"]:
            raise AwsError("DeleteConflict", "Cannot delete the default version of a policy.")
        del self._own(request)["Versions"][request["VersionId"]]
        return {}

    def list_entities_for_policy(self, request: Request) -> Reply:
        arn = self._policy(request)["Arn"]
        lists = {
            f"Policy{noun}s": [
                {key: each[key] for key in (f"{noun}Name", f"{noun}Id")}
                for each in self._entities.of(request.account, noun).values()
                if arn in (*each.get("ManagedPolicyArns", ()), each.get("PermissionsBoundary"))
                and request.get("EntityFilter", noun) == noun
            ]
            for noun in HOLDERS
        }
        return paged(request, **lists)

    def get_account_authorization_details(self, request: Request) -> Reply:
        account, wanted = request.account, request.get("Filter") or (*HOLDERS, "LocalManagedPolicy")

        def of(noun: str, sort: str) -> list[Json]:
            return [*self._entities.of(account, noun).values()] if sort in wanted else []

        lists = {f"{noun}DetailList": of(noun, noun) for noun in HOLDERS}
        reply = paged(request, **lists, Policies=of("Policy", "LocalManagedPolicy"))
        reply |= {
            key: [_details(each, noun) for each in reply[key]] for noun, key in zip(HOLDERS, lists, strict=True)
        }
        return reply | {
            "Policies": [
                _summary(each) | {"PolicyVersionList": [_version(each, id) for id in each["Versions"]]}
                for each in reply["Policies"]
            ]
        }

    def _policy(self, request: Request) -> Json:
        return self._entities.policy(request.account, request["PolicyArn"])

    def _own(self, request: Request) -> Json:
        if ":aws:policy/" in request["PolicyArn"]:
            raise AwsError("AccessDenied", "Cannot change policies outside your own account.")
        return self._policy(request)


def _attached(holder: Json) -> list[Json]:
    return [{"PolicyName": arn.rpartition("/")[2], "PolicyArn": arn} for arn in holder.get("ManagedPolicyArns", ())]


def _replace_inline(request: Request, holder: Json, *new: Json) -> None:
    name = request["PolicyName"].lower()
    holder["Policies"] = [
        *(each for each in holder.get("Policies", ()) if each["PolicyName"].lower() != name),
        *new,
    ]
    holder["Documents"] = tuple(each["PolicyDocument"] for each in holder["Policies"])


def _details(holder: Json, noun: str) -> Json:
    held = {f"{noun}PolicyList": deepcopy(holder.get("Policies", [])), "AttachedManagedPolicies": _attached(holder)}
    return described(holder, noun) | held | ({"GroupList": [*holder["Groups"]]} if noun == "User" else {})


def _summary(policy: Json) -> Json:
    return described(policy, "Policy") | {"DefaultVersionId": policy["DefaultVersionId"]}


def _version(policy: Json, id: str) -> Json:
    if id not in policy["Versions"]:
        raise AwsError("NoSuchEntity", f"Policy {policy['Arn']} version {id} does not exist.")
    return {
        "VersionId": id,
        "IsDefaultVersion": id == policy["DefaultVersionId"],
        "CreateDate": policy.get("Dates", {}).get(id, policy["CreateDate"]),
        "Document": deepcopy(policy["Versions"][id]),
    }
