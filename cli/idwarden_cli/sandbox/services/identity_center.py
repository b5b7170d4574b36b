"""Identity Center's permission sets. Provisioning, which is asynchronous, is in provisioning.py."""

import json
import re
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.request import Json, Request, page
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN, PermissionSet, Provisioning

_MOST_POLICIES, _MOST_INLINE_BYTES = 20, 10240
_SETTINGS = ("Description", "SessionDuration", "RelayState")


class IdentityCenter(Provisioning):
    def list_instances(self, request: Request) -> Reply:
        owner, region = self._organizations.management, self._environment.settings.identity_center[1]
        instance = {
            "InstanceArn": INSTANCE_ARN,
            "IdentityStoreId": IDENTITY_STORE_ID,
            "OwnerAccountId": owner,
            "Status": "ACTIVE",
        }
        return {"Instances": [instance | {"PrimaryRegion": region}] if request.region == region else []}

    def list_permission_sets(self, request: Request) -> Reply:
        self.admit(request)
        return page(request, "PermissionSets", list(self.sets), 100)

    def create_permission_set(self, request: Request) -> Reply:
        self.admit(request)
        if not re.fullmatch(r"[\w+=,.@-]{1,32}", request["Name"], re.ASCII):
            raise AwsError("ValidationException", "Value at 'name' failed to satisfy constraint")
        if any(each.described["Name"] == request["Name"] for each in self.sets.values()):
            raise AwsError("ConflictException", f"PermissionSet with name {request['Name']} already exists.")
        id = f"ps-{self._environment.random.getrandbits(64):016x}"
        arn = f"{INSTANCE_ARN.replace('instance/', 'permissionSet/')}/{id}"
        described = {
            "Name": request["Name"],
            "PermissionSetArn": arn,
            "CreatedDate": self._environment.clock.now(),
            "SessionDuration": "PT1H",
        }
        self.sets[arn] = PermissionSet(described | _settings(request), tags=request.get("Tags", []))
        return {"PermissionSet": dict(self.sets[arn].described)}

    def describe_permission_set(self, request: Request) -> Reply:
        return {"PermissionSet": dict(self.find(request).described)}

    def update_permission_set(self, request: Request) -> Reply:
        settings, found = _settings(request), self.find(request, writing=True)
        described = {key: value for key, value in found.described.items() if key != "RelayState"} | settings
        found.version += described != found.described
        found.described = described
        return {}

    def delete_permission_set(self, request: Request) -> Reply:
        if self.find(request, writing=True).provisioned:
            raise AwsError(
                "ConflictException",
                "Could not delete because PermissionSet has ApplicationProfile associated with it.",
            )
        del self.sets[request["PermissionSetArn"]]
        return {}

    def attach_managed_policy_to_permission_set(self, request: Request) -> Reply:
        if not re.match(r"arn:aws[a-z-]*:iam::aws:policy/", request["ManagedPolicyArn"]):
            raise AwsError("ValidationException", "Value at 'managedPolicyArn' failed to satisfy constraint")
        return self._attach(request, "managed", request["ManagedPolicyArn"])

    def detach_managed_policy_from_permission_set(self, request: Request) -> Reply:
        return self._detach(request, "managed", request["ManagedPolicyArn"])

    def list_managed_policies_in_permission_set(self, request: Request) -> Reply:
        policies = [{"Name": arn.rpartition("/")[2], "Arn": arn} for arn in self.find(request).managed]
        return page(request, "AttachedManagedPolicies", policies, 10)

    def attach_customer_managed_policy_reference_to_permission_set(self, request: Request) -> Reply:
        return self._attach(request, "customer", {"Path": "/", **request["CustomerManagedPolicyReference"]})

    def detach_customer_managed_policy_reference_from_permission_set(self, request: Request) -> Reply:
        return self._detach(request, "customer", {"Path": "/", **request["CustomerManagedPolicyReference"]})

    def list_customer_managed_policy_references_in_permission_set(self, request: Request) -> Reply:
        return page(request, "CustomerManagedPolicyReferences", self.find(request).customer, 10)

    def put_inline_policy_to_permission_set(self, request: Request) -> Reply:
        text = request["InlinePolicy"]
        if (size := len(re.sub(r"\s", "", text).encode())) > _MOST_INLINE_BYTES:
            raise AwsError(
                "ValidationException",
                "Current size of the non-whitespace characters present in the InlinePolicy Document is "
                f"{size} bytes which has exceeded the maximum limit of {_MOST_INLINE_BYTES} bytes",
            )
        if len(text) > 32768 or not _is_policy(text):
            raise AwsError("ValidationException", "Invalid PermissionsPolicy Document")
        return self._set(request, "inline", text)

    def delete_inline_policy_from_permission_set(self, request: Request) -> Reply:
        return self._set(request, "inline", "")

    def get_inline_policy_for_permission_set(self, request: Request) -> Reply:
        return {"InlinePolicy": self.find(request).inline}

    def put_permissions_boundary_to_permission_set(self, request: Request) -> Reply:
        if len(request["PermissionsBoundary"]) != 1:
            raise AwsError(
                "ValidationException", "Only ManagedPolicyArn or CustomerManagedPolicyReference should be given."
            )
        return self._set(request, "boundary", request["PermissionsBoundary"])

    def delete_permissions_boundary_from_permission_set(self, request: Request) -> Reply:
        self.get_permissions_boundary_for_permission_set(request)
        return self._set(request, "boundary", None)

    def get_permissions_boundary_for_permission_set(self, request: Request) -> Reply:
        if not (boundary := self.find(request).boundary):
            raise AwsError("ResourceNotFoundException", "PermissionsBoundary not present in permission set")
        return {"PermissionsBoundary": boundary}

    def list_account_assignments_for_principal(self, request: Request) -> Reply:
        self.admit(request)
        if request.account != self._organizations.management:
            raise AwsError("AccessDeniedException", "This action must be called from the management account.")
        principal = {key: request[key] for key in ("PrincipalType", "PrincipalId")}
        found = [
            {"AccountId": account, "PermissionSetArn": arn, **principal}
            for arn, each in self.sets.items()
            for account, assigned in each.assignments.items()
            if tuple(principal.values()) in assigned
        ]
        return page(request, "AccountAssignments", found, 100)

    def list_tags_for_resource(self, request: Request) -> Reply:
        return {"Tags": self.find(request).tags}

    def tag_resource(self, request: Request) -> Reply:
        found = self.find(request)
        found.tags = list({tag["Key"]: tag for tag in (*found.tags, *request["Tags"])}.values())
        return {}

    def untag_resource(self, request: Request) -> Reply:
        found = self.find(request)
        found.tags = [tag for tag in found.tags if tag["Key"] not in request["TagKeys"]]
        return {}

    def _set(self, request: Request, name: str, value: Any) -> Reply:
        found = self.find(request, writing=True)
        found.version += getattr(found, name) != value
        setattr(found, name, value)
        return {}

    def _attach(self, request: Request, name: str, policy: Any) -> Reply:
        found = self.find(request, writing=True)
        if policy in getattr(found, name):
            raise AwsError("ConflictException", "The policy is already attached to the permission set.")
        if len(found.managed) + len(found.customer) >= _MOST_POLICIES:
            raise AwsError(
                "ServiceQuotaExceededException", f"A permission set can have {_MOST_POLICIES} managed policies."
            )
        return self._set(request, name, [*getattr(found, name), policy])

    def _detach(self, request: Request, name: str, policy: Any) -> Reply:
        attached = getattr(self.find(request, writing=True), name)
        if policy not in attached:
            raise AwsError("ResourceNotFoundException", "The policy is not attached to the permission set.")
        return self._set(request, name, [each for each in attached if each != policy])


def _settings(request: Request) -> Json:
    duration = re.fullmatch(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?", request.get("SessionDuration", "PT1H"))
    if (
        not duration
        or not 3600
        <= sum(int(n or 0) * size for n, size in zip(duration.groups(), (3600, 60, 1), strict=True))
        <= 43200
    ):
        raise AwsError("ValidationException", "The session duration must be between 1 and 12 hours.")
    return {key: request[key] for key in _SETTINGS if key in request.params}


def _is_policy(text: str) -> bool:
    try:
        statements = json.loads(text)["Statement"]
        return bool(statements) and all(
            each["Effect"] in ("Allow", "Deny")
            and each.keys() & {"Action", "NotAction"}
            and each.keys() & {"Resource", "NotResource"}
            for each in (statements if isinstance(statements, list) else [statements])
        )
    except (ValueError, KeyError, TypeError):
        return False
