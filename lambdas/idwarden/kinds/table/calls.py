"""The API calls that change a table's resources, and what their CloudTrail events say."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import Any

from idwarden.kinds.protocol import EventSource, Where
from idwarden.kinds.table.fields import FieldTable
from idwarden.kinds.table.identity import Identity
from idwarden.model import GLOBAL, Change, Finding, Place
from idwarden.model.events import Event, MalformedEvent
from idwarden.model.values import EXISTS, Values
from idwarden.primitives.frozen import frozen, replace


class Does(Enum):
    CREATE = auto()  # a field that the request leaves out gets its default
    UPDATE = auto()  # a field that the request leaves out stays as it is
    DELETE = auto()  # the resource or, if the event names only its parent, all that the parent contains
    OTHER = auto()  # it changes no field, and is recorded


@frozen
class Sent:
    values: Values = dataclasses.field(default_factory=dict)
    perhaps: Values = dataclasses.field(default_factory=dict)  # what it set only if the live resource agrees
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    vague: bool = False  # it may have set a field, and the event does not say to what


@frozen
class Call:
    name: str
    does: Does
    sent: Callable[[Event], Sent] | None = None  # where the request does not spell the fields as a reply does
    notice: Finding | None = None  # raised whenever an outsider makes the call


@frozen
class Calls:
    rule: str  # the forwarding rule's name, without `idwarden-`
    service: str  # as in `cognito-idp.amazonaws.com`
    identify: Callable[[Event], Sequence[str | None]]  # the IDs that it names, in the order of the identity
    calls: tuple[Call, ...]

    def named(self, name: str | None) -> Call | None:
        return next((call for call in self.calls if call.name == name), None)

    def source(self, where: Where) -> EventSource:
        history = tuple(call.name for call in self.calls if call.does is not Does.OTHER)
        return EventSource(self.rule, self.service, where, tuple(call.name for call in self.calls), history)

    def notices(self, change: Change, before: Values, target: Values) -> list[Finding]:
        call = self.named(change.trigger.event_name)
        return [call.notice] if call and call.notice and not (change.refusal or change.rescan) else []


def changes(calls: Calls, identity: Identity, fields: FieldTable, event: Event) -> list[Change]:
    place = Place(event.account, event.region if identity.regional else GLOBAL, identity.segment)
    ids = [str(id) for id in takewhile(bool, calls.identify(event))]
    if event.refusal:
        # AWS may have refused the call for the very IDs that it names, or logged no parameters at all.
        named = len(ids) == len(identity.keys) and identity.are_valid(ids)
        return [event.change(identity.kind, place.resource(*ids) if named else str(place))]
    if not (call := calls.named(event.name)) or not identity.are_valid(ids):
        raise MalformedEvent(f"the {event.name} event names no valid {' and '.join(identity.keys)}")
    sent, creates = call.sent(event) if call.sent else _sent(call, fields, event), call.does is Does.CREATE
    what = vars(sent) | {"values": sent.values | ({EXISTS: True} if creates else {}), "creates": creates}
    return [event.change(identity.kind, place.resource(*ids), **what)]


def _sent(call: Call, fields: FieldTable, event: Event) -> Sent:
    if call.does in (Does.DELETE, Does.OTHER):
        return Sent({EXISTS: False} if call.does is Does.DELETE else {})
    values = fields.from_api(event.request, defaults=call.does is Does.CREATE)
    hidden = any(name not in values and field.given_in(event.request) is not None for name, field in fields.items())
    return Sent(values, vague=hidden or not event.request)


def for_each_candidate(change: Change, resources: Iterable[str]) -> list[Change]:
    """For a call that was about one of these resources. Its values must not be pinned on the wrong one."""
    hint = replace(change, values={}, perhaps={}, details={}, vague=True, creates=False)
    return [hint, *(replace(hint, resource=resource, rescan=True) for resource in sorted(set(resources)))]
