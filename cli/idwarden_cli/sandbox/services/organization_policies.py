"""Service and resource control policies. AWS's default policies, which allow everything, are always attached."""

import base64
import json
from contextlib import suppress
from dataclasses import dataclass, field

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.policies import UnknownPolicyElement, denies, refuse_unknown
from idwarden_cli.sandbox.request import Json, Request, denied, page
from idwarden_cli.sandbox.services.iam_entities import Entities
from idwarden_cli.sandbox.services.organizations import ORGANIZATION_ID, ROOT, Organizations

_SCP, _RCP = "SERVICE_CONTROL_POLICY", "RESOURCE_CONTROL_POLICY"
_LARGEST, _MOST_ATTACHED = {_SCP: 10_240, _RCP: 5_120}, {_SCP: 9, _RCP: 4}  # besides the default


@dataclass
class _Policy:
    summary: Json
    content: str = ""
    document: Json = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)

    @property
    def reply(self) -> Reply:
        return {"Policy": {"PolicySummary": dict(self.summary), "Content": self.content}}


class OrganizationPolicies:
    def __init__(self, environment: Environment, organizations: Organizations, entities: Entities) -> None:
        self._environment, self._organizations, self._entities = environment, organizations, entities
        self._policies: dict[str, _Policy] = {}

    @property
    def any_attached(self) -> bool:
        return any(each.targets for each in self._policies.values())

    def enforce(self, request: Request, action: str, resource: str) -> None:
        caller, resource = request.identity, self._with_path(request, resource)
        context = {"aws:PrincipalArn": caller.principal, "aws:PrincipalAccount": caller.account}
        context |= {"aws:PrincipalOrgID": ORGANIZATION_ID} if caller.account in self._organizations.accounts else {}
        context |= {"aws:PrincipalIsAWSService": "false"}
        context = _claims(request["WebIdentityToken"]) if request.get("WebIdentityToken") else context
        if caller.path.startswith("/aws-service-role/"):
            return
        if "aws:PrincipalArn" in context and denies(self._above(caller.account, _SCP), action, resource, context):
            raise denied(request, action, resource, "with an explicit deny in a service control policy")
        owner = "".join(resource.split(":")[4:5])
        bounding = self._above(owner, _RCP) if request.service == "sts" else []
        if denies(bounding, action, resource, context | {"aws:ResourceAccount": owner}):
            raise denied(request, action, resource, "with an explicit deny in a resource control policy")

    def create_policy(self, request: Request) -> Reply:
        self._admit(request)
        name, type, id = request["Name"], request["Type"], f"p-{self._environment.new_id()[:8]}"
        if any((each.summary["Name"], each.summary["Type"]) == (name, type) for each in self._policies.values()):
            raise AwsError("DuplicatePolicyException", "A policy with the specified name and type already exists.")
        arn = (
            f"arn:aws:organizations::{self._organizations.management}:policy/{ORGANIZATION_ID}/{type.lower()}/{id}"
        )
        about = {"Id": id, "Arn": arn, "Name": name, "Description": request["Description"], "Type": type}
        self._policies[id] = _with_content(_Policy(about | {"AwsManaged": False}), request["Content"])
        return self._policies[id].reply

    def update_policy(self, request: Request) -> Reply:
        self._admit(request)
        policy = self._named(request)
        _with_content(policy, request.get("Content") or policy.content)
        policy.summary |= {key: request[key] for key in ("Name", "Description") if request.get(key)}
        return policy.reply

    def delete_policy(self, request: Request) -> Reply:
        self._admit(request)
        if self._named(request).targets:
            raise AwsError("PolicyInUseException", "The policy is attached to one or more entities.")
        del self._policies[request["PolicyId"]]
        return {}

    def attach_policy(self, request: Request) -> Reply:
        self._admit(request)
        policy, target = self._named(request), request["TargetId"]
        if target not in (ROOT, *self._organizations.units, *self._organizations.accounts):
            raise AwsError("TargetNotFoundException", "We can't find a root, OU or account with that ID.")
        if target in policy.targets:
            raise AwsError("DuplicatePolicyAttachmentException", "The policy is already attached to that target.")
        if len(self._at(target, policy.summary["Type"])) >= _MOST_ATTACHED[policy.summary["Type"]]:
            raise AwsError("ConstraintViolationException", "MAX_POLICY_TYPE_ATTACHMENT_LIMIT_EXCEEDED")
        policy.targets.append(target)
        return {}

    def detach_policy(self, request: Request) -> Reply:
        self._admit(request)
        if request["TargetId"] not in (policy := self._named(request)).targets:
            raise AwsError("PolicyNotAttachedException", "The policy is not attached to that target.")
        policy.targets.remove(request["TargetId"])
        return {}

    def describe_policy(self, request: Request) -> Reply:
        return self._named(request).reply

    def list_policies(self, request: Request) -> Reply:
        summaries = [each.summary for each in self._policies.values() if each.summary["Type"] == request["Filter"]]
        return page(request, "Policies", summaries, 20)

    def list_targets_for_policy(self, request: Request) -> Reply:
        return page(request, "Targets", [{"TargetId": each} for each in self._named(request).targets], 20)

    def list_tags_for_resource(self, request: Request) -> Reply:
        return {"Tags": []}

    def _admit(self, request: Request) -> None:
        if request.account != self._organizations.management:
            raise AwsError("AccessDeniedException", "You don't have permissions to access this resource.")

    def _named(self, request: Request) -> _Policy:
        if request["PolicyId"] not in self._policies:
            raise AwsError("PolicyNotFoundException", "We can't find a policy with that ID.")
        return self._policies[request["PolicyId"]]

    def _at(self, target: str, type: str) -> list[Json]:
        return [
            each.document
            for each in self._policies.values()
            if target in each.targets and each.summary["Type"] == type
        ]

    def _above(self, account: str, type: str) -> list[Json]:
        path = (
            () if account == self._organizations.management else (*self._organizations.ancestors(account), account)
        )
        return [each for target in path for each in self._at(target, type)]

    def _with_path(self, request: Request, resource: str) -> str:
        """IAM authorizes a call against the whole ARN, though the call gives only a name."""
        for noun in ("Role", "User") if request.service == "iam" else ():
            if name := request.get(f"{noun}Name"):
                entity = self._entities.of(request.account, noun).get(name.lower(), {})
                new = f"arn:aws:iam::{request.account}:{noun.lower()}{request.get('Path') or '/'}{name}"
                is_ours = name.lower() in self._entities.deployed_roles(request.account)
                return str(entity.get("Arn") or (new.lower() if is_ours else new))
        return resource


def _with_content(policy: _Policy, content: str) -> _Policy:
    if len(content) > _LARGEST.get(policy.summary["Type"], 0):
        raise AwsError("ConstraintViolationException", "POLICY_CONTENT_LIMIT_EXCEEDED")
    try:
        refuse_unknown(document := json.loads(content))
    except (ValueError, KeyError, TypeError, AttributeError, UnknownPolicyElement) as error:
        raise AwsError(
            "MalformedPolicyDocumentException", f"The sandbox cannot read this policy: {error}"
        ) from None
    policy.content, policy.document = content, document
    return policy


def _claims(token: str) -> dict[str, str]:
    """As condition keys. The sandbox verifies no signature."""
    with suppress(ValueError, IndexError, KeyError, AttributeError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return {f"{claims['iss'].removeprefix('https://')}:{name}": str(value) for name, value in claims.items()}
    raise AwsError("InvalidIdentityToken", "The token is not a JWT with an issuer.")
