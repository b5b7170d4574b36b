"""CloudTrail records, bare or in EventBridge's envelope, read into one shape."""

import re
from contextlib import suppress
from typing import Any

from idwarden.model import Actor, Cause, Change, Refusal, Trigger
from idwarden.model.actors import read_actor
from idwarden.model.values import digest
from idwarden.primitives.clock import epoch, iso
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.redaction import redacted
from idwarden.primitives.text import clip

HIDDEN = "HIDDEN_DUE_TO_SECURITY_REASONS"
DETAIL_TYPE = "AWS API Call via CloudTrail"


class MalformedEvent(ValueError):
    """Says what is wrong, and never quotes the event, which might hold a secret."""


@frozen
class Event:
    source: str  # as in `cognito-idp.amazonaws.com`
    name: str
    account: str
    region: str
    time: float
    trigger: Trigger
    actor: Actor
    request: dict[str, Any]
    response: dict[str, Any]
    request_id: str | None
    refusal: Refusal | None

    def change(self, kind: str, resource: str, **what: Any) -> Change:
        if self.refusal:
            what |= {"values": {}, "perhaps": {}, "may_reset": {}, "vague": False, "creates": False, "replaces": ()}
        return Change(kind, resource, self.time, self.trigger, self.actor, refusal=self.refusal, **what)


def read_event(raw: Any, cause: Cause = Cause.EVENT) -> Event:
    if not isinstance(raw, dict):
        raise MalformedEvent("the event is not a JSON object")
    envelope, detail = (raw, raw["detail"]) if "detail" in raw else ({}, raw)
    if not isinstance(detail, dict):
        raise MalformedEvent("the event's detail is not a JSON object")
    # AWS stamps the envelope. What the body says of an account counts only where there is no envelope.
    if envelope:
        account = envelope.get("account")
    else:
        account = detail.get("recipientAccountId") or pick(detail, "userIdentity", "accountId")
    name = _required(detail.get("eventName"), r"[A-Za-z0-9_]{1,128}", "eventName")
    time = _time(detail.get("eventTime") or envelope.get("time"))
    code, message = detail.get("errorCode"), redacted(str(detail.get("errorMessage") or ""))
    return Event(
        source=_required(detail.get("eventSource"), r"[a-z0-9.-]{1,128}", "eventSource"),
        name=name,
        account=_required(account, r"[0-9]{12}", "account"),
        region=_required(
            envelope.get("region") or detail.get("awsRegion"), r"[a-z]{2,4}(-[a-z]+)+-[0-9]+", "region"
        ),
        time=time,
        trigger=Trigger(cause, name, _event_id(detail, envelope, time), iso(time)),
        actor=replace(read_actor(detail), time=time, session_start=_session_start(detail)),
        request=redacted(pick_mapping(detail, "requestParameters")),
        response=redacted(pick_mapping(detail, "responseElements")),
        request_id=pick_text(detail, "requestID"),
        refusal=Refusal(clip(str(code), 128), clip(message, 4000)) if code else None,
    )


def pick(data: Any, *path: str) -> Any:
    """A nested value, in any letter case: CloudTrail's keys differ from the API's in ways nobody documents."""
    for key in path:
        if not isinstance(data, dict):
            return None
        wanted = key.lower()
        data = data[key] if key in data else next((data[each] for each in data if each.lower() == wanted), None)
    return data


def pick_text(data: Any, *path: str) -> str | None:
    value = pick(data, *path)
    return value if isinstance(value, str) and value and value != HIDDEN else None


def pick_mapping(data: Any, *path: str) -> dict[str, Any]:
    value = pick(data, *path)
    return value if isinstance(value, dict) else {}


def _required(value: Any, pattern: str, what: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise MalformedEvent(f"the event has no valid {what}")
    return value


def _time(value: Any) -> float:
    try:
        moment = epoch(value)
        iso(moment)
    except (TypeError, ValueError, OverflowError, OSError):
        raise MalformedEvent("the event has no valid eventTime") from None
    return moment


def _session_start(detail: dict[str, Any]) -> float | None:
    with suppress(MalformedEvent):
        return _time(pick(detail, "userIdentity", "sessionContext", "attributes", "creationDate"))
    return None


def _event_id(detail: dict[str, Any], envelope: dict[str, Any], time: float) -> str:
    given = pick_text(detail, "eventID") or pick_text(envelope, "id")
    return clip(given, 64) if given else digest([time, str(detail)], 32)
