"""What `undo` needs stored: its plans, and the earlier values that only a digest stands for elsewhere."""

import json
import math
from collections.abc import Sequence
from dataclasses import field
from typing import Any

from idwarden.model import Actor
from idwarden.model.values import Atoms, digest
from idwarden.primitives.clock import DAY, HOUR
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen
from idwarden.store.table import Item, Table, Write, body_of, make_item

UNDO_KEY = "undo"
HOLDS_FOR = HOUR
FURTHEST_BACK = 2 * DAY  # of a search for lost events. Sweeps have found what is older
# No ledger can tell whether these go back to an earlier value, so an administrator that one makes still alerts.
SHARED_CALLS = ("DeleteGroupPolicy", "DetachGroupPolicy", "SetDefaultPolicyVersion")
_KEPT_FOR = 4 * DAY  # longer than a sweep searches back for a call whose event was lost
_MOST_PLANS = 20
_LARGEST_ORIGINAL = 300_000  # characters


@frozen
class Undo:
    """One resource's share of a plan. A stored format."""

    id: str
    time: float
    by: Actor
    reason: str | None = None
    values: Atoms = field(default_factory=dict)  # as they will be. `exists` is true for a resource that is shut
    calls: tuple[
        str, ...
    ] = ()  # on a policy or a group that it shares: an event's name, that name, and a version or a policy
    undoes: tuple[str, ...] = ()  # the IDs of the events whose changes those take back

    def holds_at(self, time: float) -> bool:
        return math.floor(self.time) <= time <= self.time + HOLDS_FOR


def undos_in(item: Item | None) -> tuple[Undo, ...]:
    return tuple(decode(Undo, each) for each in body_of(item)) if item else ()


def adding_undo(table: Table, resource: str, undo: Undo) -> Write:
    earlier = [each for each in undos_in(table.get(resource, UNDO_KEY)) if each.time > undo.time - _KEPT_FOR]
    plans: Sequence[Undo] = [*earlier, undo][-_MOST_PLANS:]
    return table.put(make_item(resource, UNDO_KEY, [*map(encode, plans)], expires=round(undo.time + _KEPT_FOR)))


def within_limit(originals: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in originals.items() if len(json.dumps(value)) <= _LARGEST_ORIGINAL}


def retiring_originals(
    table: Table, resource: str, before: dict[str, Any], after: dict[str, Any], expires: float
) -> list[Write]:
    """The state has the present ones. Those that have been replaced are kept as long as the audit trail is."""
    replaced = {key: value for key, value in before.items() if key not in after}
    item = make_item(f"originals#{resource}", digest([*replaced]), replaced, expires=round(expires))
    return [table.put(item)] if replaced else []


def earlier_originals(table: Table, resource: str) -> dict[str, Any]:
    items = table.query("#pk = :pk", pk=f"originals#{resource}")
    return {key: value for item in items for key, value in body_of(item).items()}
