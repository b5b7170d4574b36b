"""What a look adds to the history of access. Reads say which links there are, and calls when and by whom."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Live, Memory
from idwarden.kinds.protocol import GivesAccess
from idwarden.model import Cause, Change
from idwarden.model.access import AccessEntry, Link, LinkChange, Links, LinkType
from idwarden.model.values import EXISTS, MAIN_PART, Values, field_of, is_member, overlay
from idwarden.primitives.frozen import replace
from idwarden.store.access import relisting_interval
from idwarden.store.state import Entry, change_id

_LATEST_CALLS = 3  # of a link, which are entered again in case that a read has only now confirmed them


def is_relisting_due(inputs: Inputs, now: float) -> bool:
    state = inputs.state
    sweeping = any(change.trigger.type is Cause.SWEEP for change in inputs.changes)
    due = not state.shown.links_listed_at or now - state.shown.links_listed_at > relisting_interval(inputs.settings)
    return inputs.kind.access is not None and due and (sweeping or not state.read.values)


def entries_of_look(inputs: Inputs, assessment: Assessment, reads: Sequence[Live], now: float) -> list[AccessEntry]:
    """A look that restores has two reads."""
    access, state, last = inputs.kind.access, inputs.state, reads[-1]
    relisting = is_relisting_due(inputs, now)
    if access is None or not (
        relisting
        or inputs.calls
        or any((state.read.values, state.read.memory) != (each.values, each.memory) for each in reads)
    ):
        return []
    versions = [access.links(inputs.resource, each.values, each.memory) for each in reads]
    versions.insert(0, access.links(inputs.resource, state.read.values, state.read.memory))
    parts_read = set(state.ledger.parts)
    changes = [
        (link, replace(change, found=change.present and _part_of(inputs, link) not in parts_read))
        for before, after in pairwise(versions)
        for link, change in _differences(before, after, now)
    ]
    moved = {link for link, _ in changes if (link in versions[0]) != (link in versions[-1])}
    changes = [*_Calls(inputs, access, assessment, last.memory).changes(versions, moved), *changes]
    if relisting:
        kept = versions[0].keys() & versions[-1].keys()
        changes += [
            (link, LinkChange(link.type, link.key, now, name=versions[-1][link], found=True))
            for link in sorted(kept)
        ]
    return _by_scope(inputs.resource, changes)


def entries_of_call_elsewhere(inputs: Inputs, call: Change, after: Memory) -> list[AccessEntry]:
    if (access := inputs.kind.access) is None or call.actor is None:
        return []
    old, new = (
        access.links(inputs.resource, inputs.state.read.values, each) for each in (inputs.state.read.memory, after)
    )
    by = call.actor.arn
    return _by_scope(
        inputs.resource, [(link, replace(each, by=by)) for link, each in _differences(old, new, call.time)]
    )


def newly_assigned_groups(inputs: Inputs, entries: Iterable[AccessEntry]) -> list[str]:
    """Their members now matter. A sweep lists the groups by itself, and at its own pace."""
    keys = {
        change.key
        for entry in entries
        for change in entry.changes
        if change.type is LinkType.ASSIGNMENT and change.present and change.key.startswith("GROUP/")
    }
    if not (keys and inputs.kind.access) or any(
        each.trigger.type in (Cause.SWEEP, Cause.APPLY) for each in inputs.changes
    ):
        return []
    earlier = inputs.kind.access.links(inputs.resource, inputs.state.read.values, inputs.state.read.memory)
    return sorted(key.removeprefix("GROUP/") for key in keys - {link.key for link in earlier})


def _part_of(inputs: Inputs, link: Link) -> str:
    return inputs.kind.part_of(link.atom) if link.atom else MAIN_PART


def _differences(before: Links, after: Links, time: float) -> Iterator[tuple[Link, LinkChange]]:
    """A new name is one too."""
    for link, name in after.items():
        if link not in before or name not in (None, before[link]):
            yield link, LinkChange(link.type, link.key, time, name=name)
    yield from (
        (link, LinkChange(link.type, link.key, time, present=False)) for link in before if link not in after
    )


def _by_scope(resource: str, changes: Iterable[tuple[Link, LinkChange]]) -> list[AccessEntry]:
    scopes: dict[str, list[LinkChange]] = {}
    for link, change in changes:
        scopes.setdefault(link.scope, []).append(change)
    return [AccessEntry(resource, scope, tuple(each)) for scope, each in scopes.items()]


class _Calls:
    """The recent calls. One counts once a read agrees with it, or a later call has undone it."""

    def __init__(self, inputs: Inputs, access: GivesAccess, assessment: Assessment, memory: Memory) -> None:
        self._new = {change_id(call) for call in inputs.calls}
        failed = {end.trigger for end in assessment.live.requests.results if end.failure}
        late = (
            Entry(change_id(call), call.time, call.values, call.perhaps, call.vague, call.actor)
            for call in inputs.calls
            if not (call.refusal or call.trigger in failed)
        )
        entries = {entry.id: entry for entry in (*late, *assessment.authorship.entries) if entry.actor}
        self._vague = [entry for entry in entries.values() if entry.vague and entry.id in self._new]
        self._senders: dict[str, list[Entry]] = {}
        for entry in entries.values():
            for key in entry.values | entry.perhaps:
                self._senders.setdefault(key, []).append(entry)
        self._entries = entries
        self._links: Callable[[Values], Links] = lambda sent: access.links(
            inputs.resource, overlay({}, sent), memory
        )
        self._made: dict[str, Links] = {}

    def changes(self, versions: list[Links], moved: set[Link]) -> Iterator[tuple[Link, LinkChange]]:
        named: Links = {}
        for id in self._new & self._entries.keys():
            sent = self._entries[id].values | self._entries[id].perhaps
            named |= self._links({atom: is_member(atom) or value for atom, value in sent.items() if atom != EXISTS})
            whole = [atom for atom in sent if not is_member(atom)]
            # It may have ended a link that an earlier call made, and that no read saw.
            for entry in (entry for name in whole for entry in self._senders[name]):
                named |= self._made_by(entry)
        for link in sorted(moved | named.keys()):
            if link.atom:
                name = versions[-1].get(link) or named.get(link)
                for entry, present in self._confirmed(link, link in versions[-1], moved=link in moved):
                    by = entry.actor.arn if entry.actor else None
                    yield link, LinkChange(link.type, link.key, entry.time, present, by, name)

    def _made_by(self, entry: Entry) -> Links:
        if entry.id not in self._made:
            self._made[entry.id] = self._links(entry.values | entry.perhaps)
        return self._made[entry.id]

    def _up_to_the_read(self, link: Link, live: bool) -> list[tuple[Entry, bool]]:
        """The calls on a link, each with whether it left the link there."""
        deletions = [entry for entry in self._senders.get(EXISTS, ()) if not entry.values[EXISTS]]
        senders = [entry for key in {link.atom, field_of(link.atom)} for entry in self._senders.get(key, ())]
        calls = [(entry, link in self._made_by(entry)) for entry in (*senders, *deletions)]
        # Events have whole seconds. Within one, the call that the read agrees with came last.
        calls.sort(key=lambda call: (call[0].time, call[1] == live))
        while calls and calls[-1][1] != live:
            calls.pop()
        return calls

    def _confirmed(self, link: Link, live: bool, *, moved: bool) -> list[tuple[Entry, bool]]:
        calls = self._up_to_the_read(link, live)
        if not calls and moved and len({entry.actor and entry.actor.identity for entry in self._vague}) == 1:
            return [(max(self._vague, key=lambda entry: entry.time), live)]
        turns = [call for index, call in enumerate(calls) if not index or call[1] != calls[index - 1][1]]
        return [
            call
            for index, call in enumerate(turns)
            if call[0].id in self._new or index >= len(turns) - _LATEST_CALLS
        ]
