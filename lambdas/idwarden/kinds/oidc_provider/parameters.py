"""The SSM parameters with which any IaC tool can claim an audience."""

import json
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Api, Cloud
from idwarden.config.shapes import At
from idwarden.kinds.oidc_provider.identity import AUDIENCE_LIST, normal_url
from idwarden.primitives.clock import epoch
from idwarden.primitives.frozen import frozen

PATH = "/idwarden/oidc-claims"
_SHOWN = ("Name", "Type", "Version", "LastModifiedDate", "LastModifiedUser")


@frozen
class Version:
    """One version of a parameter. The text of a malformed one is not kept: it might be a secret."""

    name: str
    modified: float
    number: int
    writer: str = ""
    url: str | None = None
    audiences: tuple[str, ...] = ()
    problem: str | None = None

    @property
    def owner(self) -> str:
        return self.name.removeprefix(f"{PATH}/").partition("/")[0]


def current(cloud: Cloud, account: str) -> dict[str, Version]:
    """Without their writers, which only the history has."""
    found = _api(cloud, account).items(
        "GetParametersByPath", "Parameters", Path=PATH, Recursive=True, MaxResults=10
    )
    return {parameter["Name"]: _version(parameter) for parameter in found}


def history(cloud: Cloud, account: str, name: str) -> list[Version]:
    """Oldest first, and empty once the parameter has been deleted."""
    try:
        found = list(_api(cloud, account).items("GetParameterHistory", "Parameters", Name=name, MaxResults=50))
    except AwsError as error:
        if error.code != "ParameterNotFound":
            raise
        return []
    return sorted(map(_version, found), key=lambda version: version.number)


def veil(reply: Reply) -> Reply:
    """Anything may have been put under the path by mistake, so only a claim's own parts are shown."""
    return reply | {"Parameters": [*map(_veiled, reply.get("Parameters", ()))]}


def _veiled(parameter: dict[str, Any]) -> dict[str, Any]:
    url, audiences, problem = _claim(parameter["Value"] if parameter.get("Type") == "String" else "")
    claim = {"url": url and f"https://{url}"} | ({} if problem else {"audiences": audiences})
    return {key: parameter[key] for key in _SHOWN if key in parameter} | {"Value": json.dumps(claim) if url else ""}


def _api(cloud: Cloud, account: str) -> Api:
    return cloud.api("ssm", account, cloud.settings.region)


def _version(parameter: dict[str, Any]) -> Version:
    name = parameter["Name"]
    url, audiences, problem = (
        _claim(parameter["Value"]) if parameter.get("Type") == "String" else (None, (), "its type is not String")
    )
    if "/" not in name.removeprefix(f"{PATH}/"):
        problem = f"its name is not {PATH}/<owner>/<any name>"
    modified = round(epoch(parameter["LastModifiedDate"]), 3)
    return Version(
        name, modified, parameter["Version"], parameter.get("LastModifiedUser", ""), url, audiences, problem
    )


def _claim(text: str) -> tuple[str | None, tuple[str, ...], str | None]:
    try:
        value = json.loads(text.lstrip("\ufeff"))
        url = normal_url(value["url"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return None, (), "its value is not JSON with the https url of an issuer"
    at = At()
    audiences = AUDIENCE_LIST.check(value.get("audiences"), at)
    if at.problems or value.keys() != {"url", "audiences"}:
        return (
            url,
            (),
            "its value must have url and audiences only, and audiences must list texts of 1 to 255 characters",
        )
    return url, tuple(audiences), None
