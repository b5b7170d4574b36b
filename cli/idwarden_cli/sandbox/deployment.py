"""Deploys the synthesized templates: works out which resources each account and region gets."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from idwarden_cli.intrinsics import Intrinsics
from idwarden_cli.sandbox.request import Json

_NAME_PROPERTIES = ("TableName", "QueueName", "TopicName", "RoleName", "FunctionName", "ManagedPolicyName", "Name")
_ARNS = {
    "AWS::DynamoDB::Table": "dynamodb:{here}:table/{name}",
    "AWS::Events::EventBus": "events:{here}:event-bus/{name}",
    "AWS::IAM::Role": "iam::{account}:role/{name}",
    "AWS::KMS::Key": "kms:{here}:key/{name}",
    "AWS::Lambda::Function": "lambda:{here}:function:{name}",
    "AWS::Logs::LogGroup": "logs:{here}:log-group:{name}:*",
    "AWS::S3::Bucket": "s3:::{name}",
    "AWS::SNS::Topic": "sns:{here}:{name}",
    "AWS::SQS::Queue": "sqs:{here}:{name}",
}


@cache
def shipped_blueprint() -> Json:
    blueprint: Json = json.loads(
        files("idwarden_cli.sandbox").joinpath("blueprint.json").read_text(encoding="utf-8")
    )
    return blueprint


class Stack:
    """One template in one account and region."""

    def __init__(self, template: Json, account: str, region: str, parameters: dict[str, str]) -> None:
        self._resources = template["Resources"]
        self._given = {"AWS::AccountId": account, "AWS::Region": region, "AWS::Partition": "aws", **parameters}
        self._intrinsics = Intrinsics(template, self._lookup)
        self._resolved: dict[str, list[Json]] = {}

    def of_type(self, type: str) -> list[Json]:
        if type not in self._resolved:
            self._resolved[type] = [
                self._properties(id)
                for id, resource in self._resources.items()
                if resource["Type"] == f"AWS::{type}" and self._intrinsics.exists(resource)
            ]
        return self._resolved[type]

    def _properties(self, id: str) -> Json:
        given = self._resources[id].get("Properties", {})
        resolved = {
            key: value if key == "TemplateBody" else self._intrinsics.resolve(value) for key, value in given.items()
        }
        return resolved | {"PhysicalName": self._name(id), "Arn": self._arn(id)}

    def _name(self, id: str) -> str:
        given = self._resources[id].get("Properties", {})
        return str(
            next((self._intrinsics.resolve(given[key]) for key in _NAME_PROPERTIES if key in given), id.lower())
        )

    def _arn(self, id: str) -> str:
        account, region = self._given["AWS::AccountId"], self._given["AWS::Region"]
        form = _ARNS.get(self._resources[id]["Type"], "unknown")
        return "arn:aws:" + form.format(here=f"{region}:{account}", account=account, name=self._name(id))

    def _lookup(self, reference: str) -> Any:
        id, _, attribute = reference.partition(".")
        if reference in self._given or attribute == "FunctionUrl":
            return self._given[attribute or reference]
        if attribute == "ApiEndpoint":
            return f"https://{self._name(id)}.execute-api.{self._given['AWS::Region']}.amazonaws.com"
        if attribute == "StreamArn":
            return f"{self._arn(id)}/stream/current"
        return (
            self._arn(id)
            if attribute == "Arn" or self._resources[id]["Type"] == "AWS::SNS::Topic"
            else self._name(id)
        )


@dataclass
class Site:
    """What is deployed in one account. Tests and users may change it, to make a hole on purpose."""

    roles: dict[str, Json]
    rules: dict[tuple[str, str], Json]  # by region and name, on the default bus
    buses: dict[tuple[str, str], dict[tuple[str, str], Json]]  # the other buses by region and name, and their rules


class Deployment:
    def __init__(self, blueprint: Json, account: str, region: str, control_url: str) -> None:
        self.account = account
        given = {"FunctionUrl": control_url, "AlertEmail": "platform@example.com"}
        self.home = _stack(json.dumps(blueprint), account, region, tuple(given.items()))
        self._sites: dict[str, Site] = {}
        self.region = region

    def site(self, account: str, ous: tuple[str, ...], management: str) -> Site:
        if account not in self._sites:
            stacks = [(self.region, self.home)] if account == self.account else []
            for stack_set in self.home.of_type("CloudFormation::StackSet"):
                [group] = stack_set["StackInstancesGroup"]
                targets = group["DeploymentTargets"]
                if stack_set["PermissionModel"] == "SELF_MANAGED":
                    included = account in targets["Accounts"]
                else:  # StackSets skip the management account
                    inside = not set(ous).isdisjoint(targets["OrganizationalUnitIds"])
                    included = inside and account not in (management, *targets.get("Accounts", ()))
                parameters = tuple(
                    (each["ParameterKey"], each["ParameterValue"]) for each in stack_set["Parameters"]
                )
                template = json.dumps(stack_set["TemplateBody"])
                stacks += [
                    (region, _stack(template, account, region, parameters))
                    for region in group["Regions"]
                    if included
                ]
            self._sites[account] = _site(stacks)
        return self._sites[account]


@cache
def _stack(template: str, account: str, region: str, parameters: tuple[tuple[str, str], ...]) -> Stack:
    return Stack(_parsed(template), account, region, dict(parameters))


_parsed = cache(json.loads)


def _site(stacks: list[tuple[str, Stack]]) -> Site:
    site = Site({}, {}, {})
    for region, stack in stacks:
        for role in stack.of_type("IAM::Role"):
            if role["PhysicalName"] in site.roles:
                raise ValueError(f"The role {role['PhysicalName']} is created twice in one account.")
            site.roles[role["PhysicalName"]] = dict(role)
        for bus in stack.of_type("Events::EventBus"):
            site.buses[region, bus["Name"]] = {}
        for rule in stack.of_type("Events::Rule"):
            if "EventPattern" in rule:
                rules = site.buses[region, rule["EventBusName"]] if "EventBusName" in rule else site.rules
                rules[region, rule["Name"]] = {"State": "ENABLED", "Description": "", **rule}
    return site
