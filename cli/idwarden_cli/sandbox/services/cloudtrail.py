"""Every mutating call yields a synthetic CloudTrail record, which goes to the history and to EventBridge."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.model.events import HIDDEN, pick_text
from idwarden.primitives.clock import epoch, iso
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.moto_bridge import service_model
from idwarden_cli.sandbox.request import Identity, Json, Request, denied, page
from idwarden_cli.sandbox.services.eventbridge import EventBridge
from idwarden_cli.sandbox.services.organizations import Organizations

_SOURCES = {"sso-admin": "sso"} | {
    each: each for each in ("cognito-identity", "cognito-idp", "events", "iam", "identitystore", "ssm", "wafv2")
}
_IAM_SECRETS = {"Password", "SecretAccessKey", "ServicePassword"}
_READS = ("Describe", "Get", "List")


class CloudTrail:
    def __init__(self, environment: Environment, organizations: Organizations, eventbridge: EventBridge) -> None:
        self._environment = environment
        self._organizations = organizations
        self._eventbridge = eventbridge
        self.history: dict[tuple[str, str, str], list[tuple[float, Json]]] = {}  # by account, region and name
        self.stopped: set[str] = set()  # accounts whose trail is not logging
        self.lag = 0.0  # until an event can be looked up
        # No real record of these calls is public, so each reading of the docs can be chosen.
        self.hides: set[str] = {
            "ClientSecret",
            "ClientSecretValue",
            "Value",
            "AddPrivateKey",
            "UserName",
            "DisplayName",
        }
        self.logs_replies = True
        self.members_read_selectors = True  # sources differ

    def log(self, request: Request, reply: Reply | None, error: AwsError | None) -> None:
        if (
            request.service not in _SOURCES
            or request.operation.startswith(_READS)
            or request.operation == "PutEvents"
        ):
            return
        model = service_model(request.service).operation_model(request.operation)
        logged = reply and (self.logs_replies or request.operation != "UpdateUserPoolClient")
        hidden = _IAM_SECRETS | self.hides - {"UserName"} if request.service == "iam" else self.hides
        params = _logged(model.input_shape, request.params, hidden)
        shown = replace(request, service=_SOURCES[request.service], params=params)
        self.inject(shown, _logged(model.output_shape, reply, hidden) if logged else None, error)

    def inject(self, request: Request, reply: Reply | None = None, error: AwsError | None = None) -> None:
        """Logs a call as it is given. The console and SCIM make calls that no public API has."""
        now, region = self._environment.clock.now(), "us-east-1" if request.service == "iam" else request.region
        identity = request.identity
        record = {
            "eventVersion": "1.11",
            "userIdentity": _user_identity(identity, now),
            "eventTime": iso(now),
            "eventSource": f"{request.service}.amazonaws.com",
            "eventName": request.operation,
            "awsRegion": region,
            "sourceIPAddress": identity.invoked_by or "192.0.2.10",
            "userAgent": request.user_agent,
            "requestParameters": request.params,
            "responseElements": reply,
            "requestID": request.id,
            "eventID": self._environment.new_id(),
            "readOnly": False,
            "eventType": "AwsApiCall",
            "recipientAccountId": request.account,
            **({"errorCode": error.code, "errorMessage": error.message} if error else {}),
            **({"sessionCredentialFromConsole": "true"} if identity.console else {}),
        }
        self.history.setdefault((request.account, region, request.operation), []).append((now, record))
        if request.account not in self.stopped:
            self._eventbridge.publish(record)

    def lookup_events(self, request: Request) -> Reply:
        wanted = {each["AttributeKey"]: each["AttributeValue"] for each in request.get("LookupAttributes", ())}
        if wanted.keys() - {"EventName", "EventSource", "ReadOnly", "ResourceName"}:
            raise AwsError(
                "InvalidLookupAttributesException",
                "The sandbox looks up by EventName, EventSource, ReadOnly or ResourceName only.",
            )
        start, end = epoch(request.get("StartTime", 0)), self._environment.clock.now() - self.lag
        end = min(end, epoch(request.get("EndTime", end)))
        resource = wanted.get("ResourceName")
        source = "iam.amazonaws.com" if resource else wanted.get("EventSource")
        found = [
            (time, record)
            for (account, region, name), records in self.history.items()
            if (account, region, name) == (request.account, request.region, wanted.get("EventName", name))
            for time, record in records
            if source in (None, record["eventSource"]) and start <= time <= end
            if wanted.get("ReadOnly", "false") == "false"  # it logs no reads
            if resource is None or resource in _resource_names(record)
        ]
        reply = page(request, "Events", sorted(found, key=lambda pair: -pair[0]), 50)
        reply["Events"] = [
            {
                "EventId": each["eventID"],
                "EventName": each["eventName"],
                "EventTime": int(time),
                "CloudTrailEvent": json.dumps(each),
            }
            for time, each in reply["Events"]
        ]
        return reply

    def describe_trails(self, request: Request) -> Reply:
        arn = f"arn:aws:cloudtrail:us-east-1:{self._organizations.management}:trail/organization"
        return {
            "trailList": [
                {
                    "Name": "organization",
                    "TrailARN": arn,
                    "IsMultiRegionTrail": True,
                    "IsOrganizationTrail": True,
                    "IncludeGlobalServiceEvents": True,
                }
            ]
        }

    def get_trail_status(self, request: Request) -> Reply:
        return {"IsLogging": request.account not in self.stopped}

    def get_event_selectors(self, request: Request) -> Reply:
        if not self.members_read_selectors and request.account != self._organizations.management:
            raise denied(request, "cloudtrail:GetEventSelectors", request["TrailName"])
        return {"EventSelectors": [{"ReadWriteType": "All", "IncludeManagementEvents": True}]}

    def stop_logging(self, request: Request) -> Reply:
        self.stopped.add(request.account)
        return {}

    def start_logging(self, request: Request) -> Reply:
        self.stopped.discard(request.account)
        return {}


def _logged(shape: Any, value: Any, hidden: set[str]) -> Any:
    if shape.type_name == "structure" and isinstance(value, dict):
        return {
            name[0].lower() + name[1:]: HIDDEN
            if name in hidden and shape.members[name].type_name == "string"
            else _logged(shape.members[name], each, hidden)
            for name, each in value.items()
            if name in shape.members
        }
    if shape.type_name == "list" and isinstance(value, list):
        return [_logged(shape.member, each, hidden) for each in value]
    if shape.type_name == "map" and isinstance(value, dict):
        return {key: _logged(shape.value, each, hidden) for key, each in value.items()}
    if shape.type_name == "timestamp":
        return datetime.fromtimestamp(epoch(value), UTC).strftime("%b %d, %Y %I:%M:%S %p")
    return value


def _user_identity(identity: Identity, now: float) -> Json:
    plain = {
        "arn": identity.arn,
        "accountId": identity.account,
        **({"invokedBy": identity.invoked_by} if identity.invoked_by else {}),
    }
    if not identity.session:
        return {"type": "IAMUser", **plain, "userName": identity.name}
    issuer = {"type": "Role", "arn": identity.principal, "accountId": identity.account, "userName": identity.name}
    source = {"sourceIdentity": identity.source_identity} if identity.source_identity else {}
    attributes = {"creationDate": iso(identity.session_start or now), "mfaAuthenticated": "false"}
    return {
        "type": "AssumedRole",
        **plain,
        "sessionContext": {"sessionIssuer": issuer, "attributes": attributes, **source},
    }


def _resource_names(record: Json) -> set[str]:
    """The only resources whose names the sandbox indexes are roles and users."""
    paths = (
        ("responseElements", "role", "roleName"),
        ("responseElements", "accessKey", "userName"),
        *(("requestParameters", key) for key in ("roleName", "userName", "newUserName")),
    )
    return {name for path in paths if (name := pick_text(record, *path))}
