"""Parameter Store, with the writer of each version, which moto does not keep."""

import re

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, page

_SHOWN = ("Name", "Type", "Value", "Version", "LastModifiedDate", "ARN", "DataType")


class Ssm:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._stores: dict[tuple[str, str], dict[str, list[Json]]] = {}

    def put_parameter(self, request: Request) -> Reply:
        name, versions = request["Name"], self._store(request).get(request["Name"], [])
        if not re.fullmatch(r"[A-Za-z0-9_./-]+", name) or name.count("/") > 15:
            raise AwsError(
                "ValidationException", "Parameter name: can't have more than 15 levels, or other than a-zA-Z0-9_.-/"
            )
        if not request["Value"] or (len(request["Value"]) > 4096 and request.get("Tier", "Standard") == "Standard"):
            raise AwsError(
                "ValidationException", "Standard tier parameters support a value of 1 to 4096 characters."
            )
        if versions and not request.get("Overwrite"):
            raise AwsError(
                "ParameterAlreadyExists",
                "The parameter already exists. To overwrite this value, set the overwrite option.",
            )
        version = {
            "Name": name,
            "ARN": f"arn:aws:ssm:{request.region}:{request.account}:parameter/{name.lstrip('/')}",
            "Type": request.get("Type") or (versions[-1]["Type"] if versions else "String"),
            "Value": request["Value"],
            "Version": versions[-1]["Version"] + 1 if versions else 1,
            "LastModifiedDate": self._environment.clock.now(),
            "LastModifiedUser": request.identity.arn,
            "DataType": "text",
            "Tier": request.get("Tier", "Standard"),
            "Description": request.get("Description", ""),
        }
        self._store(request)[name] = [*versions[-99:], version]
        return {"Version": version["Version"], "Tier": version["Tier"]}

    def get_parameter(self, request: Request) -> Reply:
        return {"Parameter": _shown(self._versions(request)[-1])}

    def get_parameters_by_path(self, request: Request) -> Reply:
        prefix = request["Path"].rstrip("/") + "/"
        found = [
            _shown(versions[-1])
            for name, versions in sorted(self._store(request).items())
            if name.startswith(prefix) and (request.get("Recursive") or "/" not in name.removeprefix(prefix))
        ]
        return page(request, "Parameters", found, 10)

    def get_parameter_history(self, request: Request) -> Reply:
        return page(request, "Parameters", [dict(each) for each in self._versions(request)], 50)

    def describe_parameters(self, request: Request) -> Reply:
        named = {
            value
            for each in request.get("ParameterFilters", ())
            if each["Key"] == "Name"
            for value in each["Values"]
        }
        latest = [versions[-1] for name, versions in self._store(request).items() if not named or name in named]
        return page(
            request,
            "Parameters",
            [{key: value for key, value in each.items() if key != "Value"} for each in latest],
            50,
        )

    def delete_parameter(self, request: Request) -> Reply:
        self._versions(request)
        del self._store(request)[request["Name"]]
        return {}

    def delete_parameters(self, request: Request) -> Reply:
        deleted = [name for name in request["Names"] if self._store(request).pop(name, None)]
        return {
            "DeletedParameters": deleted,
            "InvalidParameters": [name for name in request["Names"] if name not in deleted],
        }

    def list_tags_for_resource(self, request: Request) -> Reply:
        return {"TagList": []}

    def _store(self, request: Request) -> dict[str, list[Json]]:
        return self._stores.setdefault((request.account, request.region), {})

    def _versions(self, request: Request) -> list[Json]:
        if request["Name"] not in self._store(request):
            raise AwsError("ParameterNotFound", "")
        return self._store(request)[request["Name"]]


def _shown(version: Json) -> Json:
    return {key: version[key] for key in _SHOWN} | (
        {"Value": "AQICAHencrypted"} if version["Type"] == "SecureString" else {}
    )
