"""From an event to the changes that it reports."""

import re
from typing import Any, TypeVar

from idwarden.aws.calls import AwsError
from idwarden.kinds import kind_of
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Finding, Outcome, Place, Severity, Trigger
from idwarden.model.events import Event, MalformedEvent
from idwarden.primitives.codec import conforms, decode, encode
from idwarden.primitives.frozen import replace
from idwarden.primitives.redaction import has_redaction
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record

T = TypeVar("T")
NOT_A_MESSAGE = "it is neither an event nor a message of idwarden's"


def changes_in(event: Event, kinds: dict[str, Kind]) -> list[Change]:
    """Offline, so the resources are named as the event names them."""
    return [
        # Two URLs that differ only in a credential look the same once it is taken out.
        replace(change, vague=True) if has_redaction([change.values, change.perhaps]) else change
        for kind in kinds.values()
        if any(
            event.name in source.names and event.source == f"{source.service}.amazonaws.com"
            for source in kind.events.sources
        )
        for change in kind.events.changes(event)
    ]


def placed(runtime: Runtime, event: Event) -> tuple[list[Change], Exception | None]:
    """The changes that could be placed, and a failure for which the event must be delivered again."""
    changes: list[Change] = []
    failure = None
    for name, kind in runtime.kinds.items():
        try:
            for change in changes_in(event, {name: kind}):
                try:
                    changes += kind.events.locate(runtime.cloud, change)
                except AwsError as error:
                    if error.transient:
                        raise
                    _unlocated(runtime, change, error)
        except Exception as error:  # the other kinds still get the event
            failure = error
    return changes, failure


def own_message(cls: type[T], data: Any) -> T:
    """Raises `MalformedEvent` for one that would fail every look at its resource, once it was in the journal."""
    try:
        value = decode(cls, data)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise MalformedEvent(NOT_A_MESSAGE) from None
    if not conforms(cls, value):
        raise MalformedEvent(NOT_A_MESSAGE)
    return value


def is_for_kind(runtime: Runtime, name: str, resource: str) -> bool:
    """False if the kind has been switched off since the message was sent."""
    kind = kind_of(resource)
    if name in runtime.kinds and not (kind and kind.name == name and re.match("[0-9]{12}/.+/.+/", resource)):
        raise MalformedEvent("it does not name a resource of its kind")
    return name in runtime.kinds


def message(change: Change) -> dict[str, Any]:
    return {"change": encode(change)}


def set_aside(runtime: Runtime, message_id: str, reason: str) -> None:
    """The body is not kept: nothing is known about it, so it might hold a secret."""
    finding = Finding("malformed_event", Severity.LOW, f"A message was set aside: {reason}.")
    trigger = Trigger(Cause.EVENT, event_id=message_id)
    runtime.counts["MalformedEvents"] += 1
    runtime.audit.add(deployment_record(runtime, "events", Outcome.ERROR, trigger, finding))


def _unlocated(runtime: Runtime, change: Change, error: AwsError) -> None:
    """The call is still recorded. The sweep raises the account's incident, and finds any drift."""
    finding = Finding("unreadable", Severity.MEDIUM, f"Could not tell which resource this call was about: {error}")
    place = Place.of(change.resource)
    record = deployment_record(runtime, "events", Outcome.ERROR, change.trigger, finding, actor=change.actor)
    runtime.audit.add(
        replace(record, kind=change.kind, resource=change.resource, account=place.account, region=place.region)
    )
