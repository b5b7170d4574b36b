"""Adds to a table's kind what roles and users do alike."""

from collections.abc import Callable
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.kinds.exchange import Comparison
from idwarden.kinds.iam import policies, shared
from idwarden.kinds.protocol import EventSource, Kind
from idwarden.model import Change, Finding, Place, path_of
from idwarden.model.events import Event
from idwarden.model.values import Values
from idwarden.primitives.frozen import replace


def holding_policies(
    kind: Kind[Any], source: EventSource, among: Callable[[Cloud, Place, list[str]], list[str]]
) -> Kind[Any]:
    """`source` has the calls on what it shares with others. `among` picks the watched ones from their holders."""
    own, noun = kind.events, kind.noun.rpartition(" ")[2]

    def changes(event: Event) -> list[Change]:
        return shared.changes(kind.name, kind.segment, event) if event.name in source.names else own.changes(event)

    def locate(cloud: Cloud, change: Change) -> list[Change]:
        if not shared.is_shared(change):
            return own.locate(cloud, change)
        place, names = Place.of(change.resource), shared.holders(cloud, change, noun.capitalize())
        return [replace(change, resource=place.resource(name)) for name in names and among(cloud, place, names)]

    def notices(change: Change, before: Values, target: Values) -> list[Finding]:
        return shared.notices(change) if shared.is_shared(change) else own.notices(change, before, target)

    def compare(comparison: Comparison[Any]) -> list[Finding]:
        return [policies.graded(comparison, finding) for finding in kind.compare(comparison)]

    events = replace(
        own, sources=(*own.sources, source), changes=changes, locate=locate, notices=notices, history_name=path_of
    )
    return replace(kind, events=events, compare=compare, reads=(*kind.reads, shared.READS))
