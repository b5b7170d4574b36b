"""Gets the forwarding rules and roles into the home account and, by StackSets, into all the others."""

import json
from typing import Any

from aws_cdk import Aws, CfnCondition, CfnResource, CfnStackSet, Fn, ICfnConditionExpression, Stack, Token
from aws_cdk import aws_iam as iam
from aws_cdk.region_info import RegionInfo
from constructs import Construct

from idwarden.coverage.forwarding import FORWARDER_PREFIX
from idwarden.deployment.settings import GLOBAL_REGIONS, partition_of
from idwarden_cdk.functions import allow
from idwarden_cdk.member import home_resources, member_template
from idwarden_cdk.nag import accept, accept_wildcard
from idwarden_cdk.settings import IdwardenSettings, SettingsError

_RULE_ACTIONS = (
    "DeleteRule",
    "DescribeRule",
    "ListTagsForResource",
    "ListTargetsByRule",
    "PutRule",
    "PutTargets",
    "RemoveTargets",
    "TagResource",
    "UntagResource",
)
_ROLE_ACTIONS = (
    "CreateRole", "DeleteRole", "DeleteRolePolicy", "GetRole", "GetRolePolicy", "ListAttachedRolePolicies",
    "ListRolePolicies", "PassRole", "PutRolePolicy", "TagRole", "UntagRole", "UpdateAssumeRolePolicy",
)  # fmt: skip


class Reach(Construct):
    def __init__(self, scope: Construct, id: str, settings: IdwardenSettings) -> None:
        super().__init__(scope, id)
        self._settings = settings
        self.unconditional: list[CfnResource] = []  # nothing may depend on a resource that might not exist
        region = Stack.of(self).region
        self.home_region = settings.home_region if Token.is_unresolved(region) else region
        if settings.home_region not in (None, self.home_region):
            raise SettingsError(f"home_region is {settings.home_region}, and the stack's region is {region}.")
        named = [each for each in (self.home_region, *settings.regions, settings.identity_center_region) if each]
        if len({*map(partition_of, named)}) > 1:
            raise SettingsError(f"The regions are not all in the partition of {self.home_region}.")
        regions = list(dict.fromkeys([*named, GLOBAL_REGIONS[partition_of(named[0]) if named else "aws"]]))

        self._add_home_resources()
        if elsewhere := [each for each in regions if each != self.home_region]:
            self._add_home_account_stack_set(elsewhere)
        if settings.organization_id and settings.stack_set != "none":
            if self.home_region is None:
                raise SettingsError("Organization mode needs the home region at synth. Set home_region.")
            self._add_organization_stack_set(regions)

    def _add_home_resources(self) -> None:
        template = home_resources(self._settings)
        conditions = {}
        for name, expression in template["Conditions"].items():
            conditions[name] = CfnCondition(self, name, expression=_condition(expression))
            conditions[name].override_logical_id(name)
        for name, definition in template["Resources"].items():
            resource = CfnResource(self, name, type=definition["Type"], properties=definition["Properties"])
            resource.override_logical_id(name)
            resource.cfn_options.condition = conditions.get(definition.get("Condition"))
            self.unconditional += [] if "Condition" in definition else [resource]

    def _stack_set(self, id: str, name: str, *, members_only: bool = False, **options: Any) -> None:
        parameters = {"HomeAccount": Aws.ACCOUNT_ID, "HomeRegion": Aws.REGION}
        stack_set = CfnStackSet(
            self,
            id,
            stack_set_name=name,
            template_body=json.dumps(
                member_template(self._settings, members_only=members_only), separators=(",", ":")
            ),
            capabilities=["CAPABILITY_NAMED_IAM"],
            parameters=[
                CfnStackSet.ParameterProperty(parameter_key=key, parameter_value=value)
                for key, value in parameters.items()
            ],
            managed_execution={"Active": True},
            **options,
        )
        self.unconditional.append(stack_set)

    def _add_organization_stack_set(self, regions: list[str]) -> None:
        settings = self._settings
        # With any filter, StackSets take one region at a time. So the template itself leaves the home account out.
        targets = CfnStackSet.DeploymentTargetsProperty(
            organizational_unit_ids=list(settings.ous),
            accounts=[Aws.ACCOUNT_ID, *settings.excluded_accounts] if settings.excluded_accounts else None,
            account_filter_type="DIFFERENCE" if settings.excluded_accounts else None,
        )
        self._stack_set(
            "Members",
            "idwarden-members",
            members_only=True,
            permission_model="SERVICE_MANAGED",
            call_as="DELEGATED_ADMIN" if settings.stack_set == "delegated_admin" else "SELF",
            auto_deployment=CfnStackSet.AutoDeploymentProperty(
                enabled=True, retain_stacks_on_account_removal=False
            ),
            stack_instances_group=[CfnStackSet.StackInstancesProperty(deployment_targets=targets, regions=regions)],
            # One suspended account must not roll back the rest. The sweep and `doctor` report what failed.
            operation_preferences=CfnStackSet.OperationPreferencesProperty(
                failure_tolerance_percentage=100, max_concurrent_percentage=25, region_concurrency_type="PARALLEL"
            ),
        )

    def _add_home_account_stack_set(self, regions: list[str]) -> None:
        """The home account's other regions, IAM's among them. This needs no organization and no bootstrapping."""
        execution_name = "idwarden-home-regions"
        rules = f"arn:{Aws.PARTITION}:events:*:{Aws.ACCOUNT_ID}:rule/idwarden-*"
        roles = f"arn:{Aws.PARTITION}:iam::{Aws.ACCOUNT_ID}:role/{FORWARDER_PREFIX}*"
        assume = allow("sts", ("AssumeRole",), f"arn:{Aws.PARTITION}:iam::{Aws.ACCOUNT_ID}:role/{execution_name}")
        # In a region that is off by default, CloudFormation acts under a name of that region's.
        services = ["cloudformation", *(f"cloudformation.{each}" for each in regions if _is_opt_in(each))]
        administration = iam.Role(
            self,
            "Administration",
            assumed_by=iam.CompositePrincipal(
                *(iam.ServicePrincipal(f"{each}.amazonaws.com") for each in services)
            ),
            inline_policies={"idwarden": iam.PolicyDocument(statements=[assume])},
        )
        statements = [
            allow("cloudformation", ("*",), "*"),
            allow("sns", ("Publish",), "*"),
            allow("events", _RULE_ACTIONS, rules),
            allow("iam", _ROLE_ACTIONS, roles),
        ]
        execution = iam.Role(
            self,
            "Execution",
            role_name=execution_name,
            assumed_by=administration,
            inline_policies={"idwarden": iam.PolicyDocument(statements=statements)},
        )
        required = "StackSets requires this of an execution role, which only the administration role can assume."
        accept(execution, "IAM5[Action::cloudformation:*]", required)
        accept_wildcard(execution, "*", required)
        for arn in (rules, roles):
            accept_wildcard(execution, arn, "idwarden's own rules and forwarding roles, in each region.")
        targets = CfnStackSet.DeploymentTargetsProperty(accounts=[Aws.ACCOUNT_ID])
        self._stack_set(
            "HomeRegions",
            "idwarden-home-regions",
            permission_model="SELF_MANAGED",
            administration_role_arn=administration.role_arn,
            execution_role_name=execution.role_name,
            operation_preferences=CfnStackSet.OperationPreferencesProperty(region_concurrency_type="PARALLEL"),
            stack_instances_group=[CfnStackSet.StackInstancesProperty(deployment_targets=targets, regions=regions)],
        )


def _is_opt_in(region: str) -> bool:
    return RegionInfo.get(region).is_opt_in_region


def _condition(expression: dict[str, Any]) -> ICfnConditionExpression:
    if "Fn::Or" in expression:
        return Fn.condition_or(*map(_condition, expression["Fn::Or"]))
    return Fn.condition_equals(*expression["Fn::Equals"])
