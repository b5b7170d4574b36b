"""Builds a whole `Kind` from a table."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Generic

from idwarden.aws.cloud import Cloud
from idwarden.config.documents import RESOURCE_SETTINGS, Body, Document, document_type
from idwarden.config.shapes import At, Shape
from idwarden.kinds.exchange import Comparison, Documents, F, Live, Page, ReadRequest
from idwarden.kinds.protocol import BuiltinRule, DocumentFormat, Events, Grant, Kind, Restores, Scope, Where, Writes
from idwarden.kinds.table import calls, meanings
from idwarden.kinds.table.calls import Calls, for_each_candidate
from idwarden.kinds.table.fields import FieldTable
from idwarden.kinds.table.identity import Address, Identity
from idwarden.model import Cause, Change, Finding, Place, Record, Trigger
from idwarden.model.values import EXISTS, Atoms, Values, by_field, overlay
from idwarden.primitives.frozen import frozen, replace

_ABSENT: Live[Any] = Live({EXISTS: False}, None)


@frozen
class _Table(Generic[F]):
    identity: Identity
    fields: FieldTable
    named_by: str | None
    get: Callable[[Address], Live[F] | None]
    members: Callable[[Address], Iterable[str]]
    parents: Callable[[Address], Iterable[str]] | None
    absent: Callable[[ReadRequest], Live[F]]
    check: Callable[[Document, At], Document]
    restorable: bool

    def build(self, body: Body, at: At) -> Document:
        values = self.fields.from_spec(body.get("spec", {}))
        return self.check(Document(self.identity.kind, self.identity.resource_in(body), body, values), at)

    def capture(self, resource: str, live: Live[F]) -> Body:
        return self.identity.body_of(resource) | {"spec": self.fields.to_spec(live.values)}

    def amend(self, documents: Documents, adopted: Atoms) -> list[Body]:
        return [each.body | {"spec": self.fields.to_spec(overlay(each.values, adopted))} for each in documents]

    def name_of(self, resource: str, values: Values) -> str | None:
        return values.get(self.named_by) if self.named_by else "".join(self.identity.ids_of(resource)[-1:]) or None

    def read(self, cloud: Cloud, request: ReadRequest) -> Live[F]:
        ids = self.identity.ids_of(request.resource)
        live = (
            self.get(Address(cloud, Place.of(request.resource), ids, request))
            if len(ids) == len(self.identity.keys)
            else None
        )
        if live is None:
            return self.absent(request)
        name = live.name or self.name_of(request.resource, live.values)
        return replace(live, values=live.values | {EXISTS: True}, name=name)

    def list_page(self, cloud: Cloud, place: Place, cursor: Any, since: float) -> Page:
        """A page is all that one parent contains. The cursor is the parents that remain."""
        if self.parents and cursor is None:
            cursor = [*self.parents(Address(cloud, place))]
        if self.parents and not cursor:
            return Page(())
        parent, now = Address(cloud, place, tuple(cursor[:1]) if cursor else ()), cloud.clock.now()
        found = (
            Change(self.identity.kind, resource, now, Trigger(Cause.SWEEP)) for resource in self._inside(parent)
        )
        return Page(tuple(found), (cursor[1:] or None) if cursor else None)

    def locate(self, cloud: Cloud, change: Change) -> list[Change]:
        """An event may name only a parent, because it deletes that or because CloudTrail hid the rest."""
        address = Address(cloud, Place.of(change.resource), self.identity.ids_of(change.resource))
        if change.refusal or len(address.ids) == len(self.identity.keys):
            return [change]
        known, listed = cloud.memo.known(f"{change.resource}/"), self._inside(address)
        if change.values.get(EXISTS) is False:
            return [replace(change, resource=resource) for resource in known if resource not in listed]
        return for_each_candidate(change, (*known, *listed))

    def compare(self, comparison: Comparison[F]) -> list[Finding]:
        changed = by_field(comparison.differences)
        found = [
            meanings.finding_for(field, changed[name], comparison.target[name], comparison.live.values.get(name))
            for name, field in self.fields.items()
            if name in changed
        ]
        return [replace(each, restorable=self.restorable) for each in found]

    def _inside(self, parent: Address) -> list[str]:
        if self.parents and not parent.ids:
            return [each for id in self.parents(parent) for each in self._inside(replace(parent, ids=(id,)))]
        return [parent.place.resource(*parent.ids, id) for id in self.members(parent)]


def table_kind(
    *,
    name: str,
    noun: str,
    segment: str,
    scope: Scope,
    identity: Mapping[str, Shape],
    fields: FieldTable,
    reads: tuple[Grant, ...],
    get: Callable[[Address], Live[F] | None],
    list: Callable[[Address], Iterable[str]],
    events: Calls | tuple[Calls, ...],
    console_url: Callable[[Record], str],
    parents: Callable[[Address], Iterable[str]] | None = None,
    named_by: str | None = None,
    check: Callable[[Document, At], Document] = lambda document, at: document,
    rules: tuple[BuiltinRule, ...] = (),
    trusted_services: tuple[str, ...] = (),
    writes: Writes[F] | None = None,
    restores: Restores[F] | None = None,
    absent: Callable[[ReadRequest], Live[F]] = lambda request: _ABSENT,
) -> Kind[F]:
    """CONTRIBUTING.md explains each argument, under "Adding a kind"."""
    sources = events if isinstance(events, tuple) else (events,)
    naming = Identity(name, segment, identity, regional=scope.where is not Where.GLOBAL)
    table = _Table(naming, fields, named_by, get, list, parents, absent, check, restorable=restores is not None)
    document = document_type(name, naming.shapes, {**RESOURCE_SETTINGS, "spec": fields.shape}, table.build)
    return Kind(
        name=name,
        noun=noun,
        segment=segment,
        scope=scope,
        documents=DocumentFormat(
            (document,),
            table.capture,
            table.amend,
            table.name_of,
            spec_of=lambda values, live: fields.as_rules_see(values),
        ),
        events=Events(
            tuple(each.source(scope.where) for each in sources),
            partial(calls.changes, sources, naming, fields),
            table.locate,
            partial(calls.notices, sources),
            trusted_services=trusted_services,
            lost_protections=partial(meanings.lost_protections, fields),
        ),
        reads=reads,
        list_page=table.list_page,
        read=table.read,
        compare=table.compare,
        effect=partial(meanings.effect, fields),
        console_url=console_url,
        rules=rules,
        writes=writes or Writes(),
        restores=restores,
    )
