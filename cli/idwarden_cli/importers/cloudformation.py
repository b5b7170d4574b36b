"""CloudFormation templates, which is also what CDK synthesizes."""

from collections.abc import Callable, Iterator
from typing import Any

from idwarden.primitives.text import clip
from idwarden_cli.importers.registry import CLOUDFORMATION
from idwarden_cli.importers.resources import Json, Malformed, Resource, Type, Unknown, folded, mapping_in, text_of
from idwarden_cli.importers.stack import Stack
from idwarden_cli.importers.unread import left_out, unread
from idwarden_cli.importers.variables import has_variable
from idwarden_cli.intrinsics import NO_VALUE, Intrinsics, Unresolved

_EXPORT = "export "  # no logical ID has a space
_PARTITIONS = {"cn-": ("aws-cn", "amazonaws.com.cn"), "us-gov-": ("aws-us-gov", "amazonaws.com")}
# The attributes that a physical ID holds, and where in it. Its parts are joined with |.
_IN_ID = {
    ("AWS::Cognito::UserPool", "UserPoolId"): 0,
    ("AWS::Cognito::UserPoolClient", "ClientId"): -1,
    ("AWS::IdentityStore::Group", "GroupId"): 0,
    ("AWS::SSO::PermissionSet", "PermissionSetArn"): -1,
    ("AWS::IAM::OIDCProvider", "Arn"): 0,
    ("AWS::IAM::SAMLProvider", "Arn"): 0,
    ("AWS::IAM::Role", "RoleName"): 0,
    ("AWS::Cognito::IdentityPool", "Id"): 0,
}
_MADE_BY_AWS = _IN_ID.keys() - {("AWS::IAM::Role", "RoleName")}


class _NotDeployed(Unresolved):
    pass


class Template:
    def __init__(self, file: str, body: Json, stack: Stack | None, account: str | None, region: str | None) -> None:
        self._file, self._stack = file, stack
        self._account, self._region = (stack.account, stack.region) if stack else (account, region)
        self._body = _with_exports(body)
        self._entries = mapping_in(self._body, "Resources")
        self._intrinsics = Intrinsics(self._body, self._lookup)
        self._joining = Intrinsics(self._body, self._set_key)

    def resources(self, warn: Callable[[str], None]) -> Iterator[Resource]:
        for name, entry in self._entries.items():
            where = f"{self._file}: {clip(name, 255)}"
            if name.startswith("Fn::"):
                warn(
                    f"{where} is not expanded. Import `aws cloudformation get-template --template-stage Processed`."
                )
            elif not isinstance(entry, dict):
                warn(f"{where} is left out: it is not an object.")
            elif entry.get("Type") == "AWS::CloudFormation::Stack":
                warn(f"{where} is a nested stack. Import its template too.")
            elif type := CLOUDFORMATION.get(text_of(entry.get("Type"))):
                exists = self._stack and name in self._stack.ids
                if exists := exists or _attempt(self._intrinsics.exists, entry):
                    doubt = exists if isinstance(exists, Unknown) else None
                    if doubt and type.main:
                        warn(f"{where} may not exist: its condition {doubt.why}.")
                    try:
                        yield self._resource(type, name, entry, doubt, warn)
                    except (Malformed, Unresolved) as error:
                        yield from left_out(self._file, name, type, str(error), warn)
            else:
                given = text_of(entry.get("Type"))
                custom = not given.startswith("AWS::") or given == "AWS::CloudFormation::CustomResource"
                yield from unread(self._file, name, given, names_a_set=custom and "PermissionSet" in str(entry))

    def _resource(
        self, type: Type, name: str, entry: Json, doubt: Unknown | None, warn: Callable[[str], None]
    ) -> Resource:
        properties = {}
        for key, written in mapping_in(entry, "Properties").items():
            if key.startswith("Fn::"):
                raise Malformed(
                    f"the properties of {clip(name, 80)} come from {clip(key, 40)}. Import the processed template"
                )
            if (entry["Type"], key) in _MADE_BY_AWS:
                warn(
                    f"{self._file}: {clip(name, 255)}: {key} is ignored: AWS makes it, and no template can set it."
                )
                continue
            intrinsics = self._joining if key == "PermissionSetArn" else self._intrinsics
            if (value := _attempt(intrinsics.resolve, written)) is not NO_VALUE:
                variable = has_variable(value, has_literals="${!" in str(written))
                properties[key] = Unknown("has another tool's variable in it", written=value) if variable else value
        declared = folded(properties)
        if type.id_attribute:
            properties["Id"] = _attempt(self._lookup, f"{name}.{type.id_attribute}")
        if type.joined_by:
            properties["Arn"] = self._set_key(f"{name}.{type.joined_by}")
        return Resource(
            type,
            self._file,
            name,
            folded(properties),
            self._account,
            self._region,
            proposed=True,
            declared=declared,
            doubt=doubt,
            addressable=True,
        )

    def _set_key(self, name: str) -> Any:
        """Until a set has an ARN, its logical ID does that job."""
        try:
            return self._lookup(name)
        except _NotDeployed:
            return f"{self._file}#{name.removesuffix('.PermissionSetArn')}"

    def _lookup(self, name: str) -> Any:
        if name in mapping_in(self._body, "Parameters"):
            return self._parameter(name)
        if name.startswith("AWS::"):
            return self._pseudo_parameter(name)
        if name.startswith(_EXPORT):
            if self._stack and name.removeprefix(_EXPORT) in self._stack.exports():
                return self._stack.exports()[name.removeprefix(_EXPORT)]
            raise Unresolved(f"the {name}")
        logical, _, attribute = name.rpartition(".") if name not in self._entries else (name, "", "")
        if logical not in self._entries:
            raise Unresolved(f"{name}, which the template does not define")
        if not self._stack or logical not in self._stack.ids:
            raise _NotDeployed(
                f"{logical}, which is not in the stack" if self._stack else f"{logical} (pass --stack)"
            )
        if not attribute:
            return self._stack.ids[logical]
        part = _IN_ID.get((text_of(mapping_in(self._entries, logical).get("Type")), attribute))
        if part is None:
            raise Unresolved(f"the attribute {name}")
        return self._stack.ids[logical].split("|")[part]

    def _parameter(self, name: str) -> Any:
        definition = mapping_in(self._body["Parameters"], name)
        type = text_of(definition.get("Type"))
        if str(definition.get("NoEcho")).lower() in ("true", "yes", "on"):
            raise Unresolved(f"the parameter {name}, which is NoEcho")
        if self._stack and name in self._stack.parameters:
            value: Any = self._stack.parameters[name]
            if value == "****":
                raise Unresolved(f"the parameter {name}, which is NoEcho in the stack")
        elif type.startswith("AWS::SSM::Parameter::Value"):
            raise Unresolved(f"the parameter {name}, whose value is in Parameter Store")
        elif (value := definition.get("Default")) is None:
            raise Unresolved(f"the parameter {name}, which has no default")
        if "List" in type and not isinstance(value, list):
            return [each.strip() for each in str(value).split(",")]
        return value

    def _pseudo_parameter(self, name: str) -> str:
        region = self._region or ""
        partition, suffix = next(
            (each for prefix, each in _PARTITIONS.items() if region.startswith(prefix)), ("aws", "amazonaws.com")
        )
        known = {
            "AWS::AccountId": self._account,
            "AWS::Region": region,
            "AWS::Partition": partition,
            "AWS::URLSuffix": suffix,
            "AWS::StackName": self._stack.name if self._stack else None,
        }
        if value := known.get(name):
            return value
        raise Unresolved(name)


def _attempt(resolve: Callable[[Any], Any], value: Any) -> Any:
    try:
        return resolve(value)
    except Unresolved as error:
        why = f"depends on {clip(str(error), 300)}"
        return Unknown(why, pending=isinstance(error, _NotDeployed), written=value)
    except Malformed as error:
        return Unknown(f"cannot be worked out: {error}", written=value)
    except RecursionError:
        return Unknown("refers to itself")


def _with_exports(value: Any) -> Any:
    """Turns each `Fn::ImportValue` into a `Ref`, which is the one thing that `Intrinsics` asks its caller for."""
    if isinstance(value, list):
        return [*map(_with_exports, value)]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"Fn::ImportValue"}:
        return {"Ref": {"Fn::Join": ["", [_EXPORT, value["Fn::ImportValue"]]]}}
    return {key: _with_exports(each) for key, each in value.items()}
