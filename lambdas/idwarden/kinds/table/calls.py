"""The API calls that change a table's resources, and what their CloudTrail events say."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import Any

from idwarden.kinds.protocol import EventSource, Where
from idwarden.kinds.table.fields import FieldTable
from idwarden.kinds.table.identity import Identity
from idwarden.kinds.table.types import Secret
from idwarden.model import GLOBAL, Change, Finding, Place, Severity
from idwarden.model.events import Event, MalformedEvent, pick
from idwarden.model.values import EXISTS, Values
from idwarden.primitives.frozen import frozen, replace

SENT_SECRET = "sent_secret"  # in a change's details
# The call itself alerts, with what else it changed or as one that does not say.
_SECRET_SENT = Finding(
    "secret_sent",
    Severity.INFO,
    "The call sent a secret, and nothing shows whether it is the same as before.",
    fix="Deploy the right one again.",
)


class Does(Enum):
    CREATE = auto()
    UPDATE = auto()  # a field that the request leaves out stays as it is
    REPLACE = auto()  # one that it leaves out may go back to its default, which the next read will tell
    DELETE = auto()  # the resource or, if the event names only its parent, all that the parent contains
    OTHER = auto()  # it changes no field, and is recorded


@frozen
class Sent:
    values: Values = dataclasses.field(default_factory=dict)
    perhaps: Values = dataclasses.field(default_factory=dict)  # what it set only if the live resource agrees
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    may_reset: Values = dataclasses.field(default_factory=dict)
    vague: bool = False  # it may have set a field, and the event does not say to what
    replaces: tuple[str, ...] = ()


@frozen
class Call:
    name: str
    does: Does
    sent: Callable[[Event], Sent] | None = None  # where the table cannot read the request
    notice: Finding | None = None  # raised whenever an outsider makes the call
    fields: Collection[str] | None = None  # those that it can set, if not all
    may_evade_reads: bool = False  # in some form it sets what no read shows


@frozen
class Calls:
    rule: str  # the forwarding rule's name, without `idwarden-`
    service: str  # as in `cognito-idp.amazonaws.com`
    identify: Callable[[Event], Sequence[str | None]]  # the IDs that it names, in the order of the identity
    calls: tuple[Call, ...]
    reshape: Callable[[dict[str, Any]], dict[str, Any]] = dict  # a request, into the form that the table reads
    request: Mapping[str, Any] | None = None  # an EventBridge pattern that the request must match
    every_sweep: tuple[str, ...] | None = None

    def named(self, name: str | None) -> Call | None:
        return next((call for call in self.calls if call.name == name), None)

    def source(self, where: Where) -> EventSource:
        history = tuple(call.name for call in self.calls if call.does is not Does.OTHER)
        evading_reads = tuple(call.name for call in self.calls if call.does is Does.OTHER or call.may_evade_reads)
        names = tuple(call.name for call in self.calls)
        creating = tuple(call.name for call in self.calls if call.does is Does.CREATE)
        return EventSource(
            self.rule, self.service, where, names, history, self.request, evading_reads, creating, self.every_sweep
        )


def notices(sources: Sequence[Calls], change: Change, before: Values, target: Values) -> list[Finding]:
    call = next(filter(None, (each.named(change.trigger.event_name) for each in sources)), None)
    if not call or change.refusal or change.rescan:
        return []
    return [*filter(None, [call.notice]), *[_SECRET_SENT] * (SENT_SECRET in change.details and not change.creates)]


def changes(sources: Sequence[Calls], identity: Identity, fields: FieldTable, event: Event) -> list[Change]:
    of_service = [each for each in sources if event.source == f"{each.service}.amazonaws.com"]
    calls = next((each for each in of_service if each.named(event.name)), of_service[0])
    place = Place(event.account, event.region if identity.regional else GLOBAL, identity.segment)
    ids = [str(id) for id in takewhile(bool, calls.identify(event))]
    if event.refusal:
        # AWS may have refused the call for the very IDs that it names, or logged no parameters at all.
        named = len(ids) == len(identity.keys) and identity.are_valid(ids)
        return [event.change(identity.kind, identity.resource_of(place, ids) if named else str(place))]
    if not (call := calls.named(event.name)) or not identity.are_valid(ids):
        raise MalformedEvent(f"the {event.name} event names no valid {' and '.join(identity.keys)}")
    sent, creates = (
        call.sent(event) if call.sent else sent_by(call, fields, calls.reshape(event.request)),
        call.does is Does.CREATE,
    )
    what = vars(sent) | {"values": sent.values | ({EXISTS: True} if creates else {}), "creates": creates}
    return [event.change(identity.kind, identity.resource_of(place, ids), **what)]


def sent_by(call: Call, fields: FieldTable, request: dict[str, Any]) -> Sent:
    if call.does in (Does.DELETE, Does.OTHER):
        return Sent({EXISTS: False} if call.does is Does.DELETE else {})
    settable = FieldTable(*(field for name, field in fields.items() if call.fields is None or name in call.fields))
    values = settable.from_api(request, defaults=False)
    omitted = {name: field.default for name, field in settable.items() if field.given_in(request) is None}
    hidden = (
        len(values) + len(omitted) < len(settable) or not request or "omitted" in request
    )  # as for a very large one
    # Only whether a secret is set is kept, so nothing would show that it is another.
    secret = any(isinstance(settable[name].type, Secret) and value for name, value in values.items())
    may_reset = {} if call.does is Does.UPDATE else omitted
    emptied = [name for name in may_reset if pick(request, settable[name].api.partition(".")[0]) == {}]
    details: dict[str, Any] = ({"emptied": emptied} if emptied else {}) | ({SENT_SECRET: True} if secret else {})
    return Sent(values, {}, details, may_reset, vague=hidden or secret)


def for_each_candidate(change: Change, resources: Iterable[str]) -> list[Change]:
    """For a call that was about one of these resources. Its values must not be pinned on the wrong one."""
    hint = replace(change, values={}, perhaps={}, may_reset={}, details={}, vague=True, creates=False, replaces=())
    return [hint, *(replace(hint, resource=resource, rescan=True) for resource in sorted(set(resources)))]
