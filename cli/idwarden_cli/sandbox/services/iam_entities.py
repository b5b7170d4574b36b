"""What IAM keeps of roles, users, groups and managed policies. Each has the shape that CloudFormation gives it."""

import json
from base64 import b32encode
from collections import defaultdict
from copy import deepcopy
from functools import cache
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request

HOLDERS = ("Role", "User", "Group")
_ID_PREFIXES = {"Role": "AROA", "User": "AIDA", "Group": "AGPA", "Policy": "ANPA"}
_SHOWN = ("Path", "Arn", "CreateDate", "AssumeRolePolicyDocument", "Description", "MaxSessionDuration", "Tags")


class Entities:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._all: dict[tuple[str, str], dict[str, Json]] = defaultdict(dict)

    def of(self, account: str, noun: str) -> dict[str, Json]:
        """By name in lower case, since IAM takes any. idwarden's own roles are their site's, and in no listing."""
        return self._all[account, noun]

    def deployed_roles(self, account: str) -> dict[str, Json]:
        return self._environment.site(account).roles

    def named(self, request: Request, noun: str) -> Json:
        """A call about a user that names none is about its caller."""
        name = request.get(f"{noun}Name", request.identity.name)
        deployed = self.deployed_roles(request.account).get(name.lower()) if noun == "Role" else None
        if (entity := deployed or self.of(request.account, noun).get(name.lower())) is None:
            raise AwsError("NoSuchEntity", f"The {noun.lower()} with name {name} cannot be found.")
        return entity

    def create(self, request: Request, noun: str, **more: Any) -> Json:
        name, path, others = request[f"{noun}Name"], request.get("Path", "/"), self.of(request.account, noun)
        if name.lower() in others:
            raise AwsError("EntityAlreadyExists", f"{noun} with name {name} already exists.")
        given = {key: request[key] for key in ("Description", "Tags", "PermissionsBoundary") if request.get(key)}
        others[name.lower()] = {
            f"{noun}Name": name,
            f"{noun}Id": self.new_id(_ID_PREFIXES[noun]),
            "Path": path,
            "Arn": f"arn:aws:iam::{request.account}:{noun.lower()}{path}{name}",
            "CreateDate": self.now(),
            **given,
            **more,
        }
        return others[name.lower()]

    def delete(self, request: Request, noun: str) -> None:
        entity = self.named(request, noun)
        name = entity[f"{noun}Name"].lower()
        if noun == "Role" and name in (deployed := self.deployed_roles(request.account)):
            del deployed[name]
            return
        if any(map(entity.get, ("Policies", "ManagedPolicyArns", "Groups", "Keys", "Password", "MfaDevices"))):
            raise AwsError("DeleteConflict", "Cannot delete entity, must remove what depends on it first.")
        del self.of(request.account, noun)[name]

    def policy(self, account: str, arn: str) -> Json:
        name = arn.rpartition("/")[2].lower()
        if arn.startswith("arn:aws:iam::aws:policy/"):
            found = _aws_policies().get(name)
        else:
            found = self.of(account, "Policy").get(name) if f"::{account}:" in arn else None
        if found is None or found["Arn"].lower() != arn.lower():
            raise AwsError("NoSuchEntity", f"Policy {arn} was not found.")
        return found

    def now(self) -> float:
        return self._environment.clock.now()

    def new_id(self, prefix: str) -> str:
        return prefix + b32encode(self._environment.random.randbytes(10)).decode()


def described(entity: Json, noun: str) -> Json:
    shown = {"Path": "/", f"{noun}Id": "AROASANDBOX0000000000", "CreateDate": 0}
    shown |= {key: deepcopy(entity[key]) for key in (f"{noun}Name", f"{noun}Id", *_SHOWN) if key in entity}
    if arn := entity.get("PermissionsBoundary"):
        shown["PermissionsBoundary"] = {"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": arn}
    return shown


def document_in(request: Request, key: str = "PolicyDocument") -> Json:
    try:
        document = json.loads(request[key])
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or "Statement" not in document:
        raise AwsError("MalformedPolicyDocument", "Syntax errors in policy.")
    return document


def paged(request: Request, **lists: list[Any]) -> Reply:
    """The lists share each page, and a page may have fewer items than were asked for."""
    start = int(request.get("Marker", 0))
    end = start + min(request.get("MaxItems", 100), 200)
    items = [(key, item) for key, each in lists.items() for item in each]
    reply: Reply = {key: [item for of, item in items[start:end] if of == key] for key in lists}
    return reply | {"IsTruncated": end < len(items)} | ({"Marker": str(end)} if end < len(items) else {})


@cache
def _aws_policies() -> dict[str, Json]:
    from moto.iam.aws_managed_policies import aws_managed_policies_data  # it takes a second

    return {
        name.lower(): {
            "PolicyName": name,
            "Arn": f"arn:aws:iam::aws:policy{each['Path']}{name}",
            "Path": each["Path"],
            "CreateDate": 0,
            "DefaultVersionId": each["DefaultVersionId"],
            "Versions": {each["DefaultVersionId"]: each["Document"]},
        }
        for name, each in json.loads(aws_managed_policies_data).items()
    }
