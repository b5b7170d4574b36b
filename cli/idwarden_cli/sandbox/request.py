"""A call as a service in the sandbox sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from idwarden.aws.calls import AwsError, Reply

Json = dict[str, Any]


@dataclass(frozen=True)
class Identity:
    account: str
    name: str
    session: str | None = None  # a role has one, a user does not
    path: str = "/"
    source_identity: str | None = None
    invoked_by: str | None = None
    console: bool = False
    policies: tuple[Json, ...] | None = None  # an administrator has none
    session_start: float | None = None  # without it, the session begins with the call

    @property
    def principal(self) -> str:
        return f"arn:aws:iam::{self.account}:{'role' if self.session else 'user'}{self.path}{self.name}"

    @property
    def arn(self) -> str:
        return (
            f"arn:aws:sts::{self.account}:assumed-role/{self.name}/{self.session}"
            if self.session
            else self.principal
        )


@dataclass(frozen=True)
class Request:
    identity: Identity
    service: str
    operation: str
    region: str
    params: Json
    id: str
    user_agent: str = "Boto3"

    @property
    def account(self) -> str:
        return self.identity.account

    def __getitem__(self, name: str) -> Any:
        return self.params[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.params.get(name, default)


def denied(request: Request, action: str, resource: str, why: str = "") -> AwsError:
    code = "AccessDenied" if request.service in ("iam", "sts", "sqs", "s3") else "AccessDeniedException"
    message = f"User: {request.identity.arn} is not authorized to perform: {action} on resource: {resource} {why}"
    return AwsError(code, message.strip())


def page(request: Request, key: str, items: Sequence[Any], size: int) -> Reply:
    start = int(request.get("NextToken") or 0)
    end = start + min(size, request.get("MaxResults") or size)
    return {key: list(items[start:end]), **({"NextToken": str(end)} if end < len(items) else {})}
