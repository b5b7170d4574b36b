"""One call to AWS as a value, and what can go wrong with it."""

from dataclasses import field
from typing import Any, Protocol

from idwarden.primitives.frozen import frozen
from idwarden.primitives.redaction import redacted

Reply = dict[str, Any]

_THROTTLED = {
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
}
_TRANSIENT = _THROTTLED | {
    "ConcurrentModification",
    "ConcurrentModificationException",
    "ConflictException",
    "InternalError",
    "InternalErrorException",
    "InternalFailure",
    "InternalServerError",
    "InternalServerException",
    "ServiceFailure",
    "ServiceUnavailable",
    "TransactionConflictException",
    "TransactionInProgressException",
    "Unreachable",
}
_DENIED = {"AccessDenied", "AccessDeniedException", "AuthorizationError", "NotAuthorizedException"}


@frozen
class Credentials:
    key: str
    secret: str = field(repr=False)
    token: str = field(repr=False)
    expires: float


@frozen
class Call:
    service: str
    operation: str
    region: str
    params: dict[str, Any]
    credentials: Credentials | None = None  # the process's own, if absent
    raw: bool = False  # give the reply as sent, with credentials in URLs, and fields that botocore lacks
    once: bool = False  # never retry: a write must follow a fresh read


class AwsError(Exception):
    def __init__(self, code: str, message: str, operation: str = "", reply: Reply | None = None) -> None:
        message = redacted(message)
        super().__init__(f"{operation}: {code}: {message}" if operation else f"{code}: {message}")
        self.code = code
        self.message = message
        self.operation = operation
        self.reply = reply or {}

    @property
    def throttled(self) -> bool:
        return self.code in _THROTTLED

    @property
    def transient(self) -> bool:
        return self.code in _TRANSIENT or self.reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500

    @property
    def denied(self) -> bool:
        return self.code in _DENIED


class Transport(Protocol):
    def send(self, call: Call) -> Reply:
        """Makes the call, or raises `AwsError`."""
