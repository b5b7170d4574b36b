"""CloudFormation, as far as `import --stack` and claims need it: a few types, created and deleted at once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.files.text import BadFile
from idwarden_cli.files.trees import read_trees
from idwarden_cli.intrinsics import Intrinsics, Unresolved
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.moto_bridge import service_model
from idwarden_cli.sandbox.request import Json, Request, page

_SERVICE = "cloudformation.amazonaws.com"


@dataclass(frozen=True)
class _Type:
    service: str
    create: str
    delete: str
    # From the properties and the reply, the arguments that delete it. The last is its physical ID.
    identify: Callable[[Json, Reply], Json]
    name: str = ""  # the argument that CloudFormation makes up if the template does not give it


_TYPES = {
    "AWS::Cognito::UserPool": _Type(
        "cognito-idp",
        "CreateUserPool",
        "DeleteUserPool",
        lambda _, reply: {"UserPoolId": reply["UserPool"]["Id"]},
        "PoolName",
    ),
    "AWS::Cognito::UserPoolClient": _Type(
        "cognito-idp",
        "CreateUserPoolClient",
        "DeleteUserPoolClient",
        lambda _, reply: {key: reply["UserPoolClient"][key] for key in ("UserPoolId", "ClientId")},
        "ClientName",
    ),
    "AWS::IAM::OIDCProvider": _Type(
        "iam", "CreateOpenIDConnectProvider", "DeleteOpenIDConnectProvider", lambda _, reply: reply
    ),
    "AWS::SSM::Parameter": _Type(
        "ssm", "PutParameter", "DeleteParameter", lambda given, _: {"Name": given["Name"]}, "Name"
    ),
}


@dataclass
class _Stack:
    name: str
    arn: str
    template: Json
    parameters: dict[str, str]
    resources: dict[str, tuple[str, Json]] = field(default_factory=dict)  # type and identity, oldest first
    exports: dict[str, str] = field(default_factory=dict)

    def id(self, logical: str) -> str:
        return str([*self.resources[logical][1].values()][-1])


class CloudFormation:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._stacks: dict[tuple[str, str], dict[str, _Stack]] = {}

    def __getattr__(self, operation: str) -> Any:
        """Nothing is left to moto, whose CloudFormation needs packages that the sandbox does not install."""
        if operation.startswith("_"):
            raise AttributeError(operation)
        raise AwsError("NotImplemented", f"The sandbox has no cloudformation {operation}.")

    def create_stack(self, request: Request) -> Reply:
        name = request["StackName"]
        if name in self._here(request):
            raise AwsError("AlreadyExistsException", f"Stack [{name}] already exists")
        arn = f"arn:aws:cloudformation:{request.region}:{request.account}:stack/{name}/{self._environment.new_id()}"
        stack = _Stack(
            name, arn, {}, {each["ParameterKey"]: each["ParameterValue"] for each in request.get("Parameters", ())}
        )
        try:
            stack.template = read_trees("TemplateBody", request["TemplateBody"], intrinsics=True)[0].value
            self._deploy(request, stack)
        except (
            AwsError,
            BadFile,
            Unresolved,
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            RecursionError,
        ) as error:
            self._remove(request, stack)
            raise AwsError("ValidationError", f"The sandbox cannot deploy this template: {error}") from None
        self._here(request)[name] = stack
        return {"StackId": arn}

    def delete_stack(self, request: Request) -> Reply:
        stack = self._stack(request)
        self._remove(request, stack)
        del self._here(request)[stack.name]
        return {}

    def describe_stacks(self, request: Request) -> Reply:
        stacks = [self._stack(request)] if request.get("StackName") else self._here(request).values()
        return {"Stacks": [*map(_described, stacks)]}

    def list_stack_resources(self, request: Request) -> Reply:
        stack = self._stack(request)
        summaries = [
            {
                "LogicalResourceId": name,
                "PhysicalResourceId": stack.id(name),
                "ResourceType": type,
                "ResourceStatus": "CREATE_COMPLETE",
            }
            for name, (type, _) in stack.resources.items()
        ]
        return page(request, "StackResourceSummaries", summaries, 100)

    def list_exports(self, request: Request) -> Reply:
        exports = [
            {"ExportingStackId": stack.arn, "Name": name, "Value": value}
            for stack in self._here(request).values()
            for name, value in stack.exports.items()
        ]
        return page(request, "Exports", exports, 100)

    def _deploy(self, request: Request, stack: _Stack) -> None:
        definitions, entries = stack.template.get("Parameters", {}), stack.template["Resources"]
        stack.parameters = {
            name: str(each["Default"]) for name, each in definitions.items() if "Default" in each
        } | stack.parameters
        pseudo = {
            "AccountId": request.account,
            "Region": request.region,
            "Partition": "aws",
            "StackName": stack.name,
        }

        def lookup(name: str) -> Any:
            if name in definitions:
                value = stack.parameters[name]
                return [each.strip() for each in value.split(",")] if "List" in definitions[name]["Type"] else value
            if name.startswith("AWS::"):
                return pseudo[name.removeprefix("AWS::")]
            if name not in stack.resources:
                self._create(request, stack, name, intrinsics.resolve(entries[name].get("Properties", {})))
            return stack.id(name)

        intrinsics = Intrinsics(stack.template, lookup)
        for name, entry in entries.items():
            if intrinsics.exists(entry):
                lookup(name)
        for output in stack.template.get("Outputs", {}).values():
            if "Export" in output:
                stack.exports[intrinsics.resolve(output["Export"]["Name"])] = intrinsics.resolve(output["Value"])

    def _create(self, request: Request, stack: _Stack, name: str, properties: Json) -> None:
        written = stack.template["Resources"][name]["Type"]
        if (type := _TYPES.get(written)) is None:
            raise Unresolved(f"it has no {written}, only {', '.join(_TYPES)}.")
        shape = service_model(type.service).operation_model(type.create).input_shape
        params = ({type.name: f"{stack.name}-{name}"} if type.name else {}) | _typed(shape, properties)
        stack.resources[name] = (
            written,
            type.identify(params, self._call(request, type.service, type.create, params)),
        )

    def _remove(self, request: Request, stack: _Stack) -> None:
        while stack.resources:
            _, (written, identity) = stack.resources.popitem()
            self._call(request, _TYPES[written].service, _TYPES[written].delete, identity)

    def _call(self, request: Request, service: str, operation: str, params: Json) -> Reply:
        caller = replace(request.identity, invoked_by=_SERVICE)
        return self._environment.transport(caller, _SERVICE)(service, operation, request.region, **params)

    def _here(self, request: Request) -> dict[str, _Stack]:
        return self._stacks.setdefault((request.account, request.region), {})

    def _stack(self, request: Request) -> _Stack:
        for stack in self._here(request).values():
            if request["StackName"] in (stack.name, stack.arn):
                return stack
        raise AwsError("ValidationError", f"Stack with id {request['StackName']} does not exist")


def _described(stack: _Stack) -> Json:
    hidden = {
        name for name, each in stack.template.get("Parameters", {}).items() if each.get("NoEcho") in (True, "true")
    }
    parameters = [
        {"ParameterKey": name, "ParameterValue": "****" if name in hidden else value}
        for name, value in stack.parameters.items()
    ]
    return {
        "StackName": stack.name,
        "StackId": stack.arn,
        "StackStatus": "CREATE_COMPLETE",
        "Parameters": parameters,
    }


def _typed(shape: Any, value: Any) -> Any:
    """A template writes numbers and booleans as text too, and some names in another case."""
    match shape.type_name:
        case "structure":
            names = {name.lower(): name for name in shape.members}
            return {
                name: _typed(shape.members[name], each)
                for key, each in value.items()
                if (name := names.get(key.lower()))
            }
        case "list":
            return [_typed(shape.member, each) for each in value]
        case "integer":
            return int(value)
        case "boolean":
            return str(value).lower() == "true"
    return str(value) if shape.type_name == "string" else value
