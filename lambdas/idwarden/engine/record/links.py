"""What a look adds to the history of access: what each call did, and what the reads showed besides."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Live, Memory
from idwarden.kinds.protocol import GivesAccess
from idwarden.model import Actor, Cause, Change, Standing
from idwarden.model.access import AccessEntry, Link, LinkChange, Links, LinkType
from idwarden.model.timeline import EVENT_PRECISION
from idwarden.model.values import EXISTS, MAIN_PART, Values, field_of, is_member, overlay
from idwarden.primitives.frozen import replace
from idwarden.store.access import listing_period
from idwarden.store.state import Entry, change_id

VERSION = 1  # raised when the same values come to give other links, so that all are entered again
_LATEST_CALLS = 3  # of a link, which are entered again in case that a read has only now confirmed them

_Changes = Iterator[tuple[Link, LinkChange]]


def is_relisting_due(inputs: Inputs, now: float) -> bool:
    shown, account = inputs.state.shown, inputs.place.account
    sweeping = any(change.trigger.type is Cause.SWEEP for change in inputs.changes)
    periods = {listing_period(inputs.settings, account, time) for time in (shown.links_listed_at, now)}
    due = shown.links_version != VERSION or (len(periods) > 1 and sweeping)
    return inputs.kind.access is not None and due


def entries_of_look(
    inputs: Inputs, assessment: Assessment, reads: Sequence[Live], order: Change | None, now: float
) -> list[AccessEntry]:
    """A look that restores has two reads."""
    access, last = inputs.kind.access, inputs.state.read
    differs = any((last.values, last.memory) != (each.values, each.memory) for each in reads)
    if access is None or not (differs or inputs.calls or order or is_relisting_due(inputs, now)):
        return []
    look = _Look(inputs, access, assessment, reads, now)
    return _by_scope(inputs.resource, (*look.of_calls(), *look.of_reads(), *look.of_order(order)))


def entries_under_way(inputs: Inputs, live: Live) -> list[AccessEntry]:
    """What requests will grant unless they fail. These are never stored."""
    if (access := inputs.kind.access) is None:
        return []
    granting = (
        (call, {atom for atom in call.perhaps if live.requests.will_set.get(atom)}) for call in inputs.calls
    )
    changes = (
        (link, link.change(call.time, name=name, **_author(call.actor)))
        for call, atoms in granting
        for link, name in access.links(
            inputs.resource, overlay({}, dict.fromkeys(atoms, True)), live.memory
        ).items()
        if link.atom in atoms and call.actor and call.actor.standing != Standing.DEPLOYER
    )
    return _by_scope(inputs.resource, changes)


def entries_of_call_elsewhere(inputs: Inputs, call: Change, after: Memory) -> list[AccessEntry]:
    if (access := inputs.kind.access) is None or call.actor is None:
        return []
    old, new = (
        access.links(inputs.resource, inputs.state.read.values, each) for each in (inputs.state.read.memory, after)
    )
    changes = ((link, replace(each, **_author(call.actor))) for link, each in _differences(old, new, call.time))
    return _by_scope(inputs.resource, changes)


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


def _author(actor: Actor | None) -> dict[str, Any]:
    return {"by": actor.arn, "standing": actor.standing, "run_url": actor.run_url} if actor else {}


def _differences(before: Links, after: Links, time: float) -> _Changes:
    """A new name is one too. A link with new terms keeps its key, and takes the old one's place."""
    kept = {link[:3] for link in after.keys() - before.keys()}
    for link in before:
        if link not in after and link[:3] not in kept:
            yield link, link.change(time, present=False)
    for link, name in after.items():
        if link not in before or name not in (None, before[link]):
            yield link, link.change(time, name=name)


def _by_scope(resource: str, changes: Iterable[tuple[Link, LinkChange]]) -> list[AccessEntry]:
    scopes: dict[str, list[LinkChange]] = {}
    for link, change in changes:
        if change.present or link.type is not LinkType.PARTY:
            scopes.setdefault(link.scope, []).append(change)
    return [AccessEntry(resource, scope, tuple(each)) for scope, each in scopes.items()]


class _Look:
    def __init__(
        self, inputs: Inputs, access: GivesAccess, assessment: Assessment, reads: Sequence[Live], now: float
    ) -> None:
        self._inputs, self._access, self._assessment, self._now = inputs, access, assessment, now
        self._memory, last = reads[-1].memory or inputs.state.read.memory, inputs.state.read
        self._versions = [access.links(inputs.resource, each.values, each.memory) for each in reads]
        self._versions.insert(0, access.links(inputs.resource, last.values, last.memory))
        self._live = self._versions[-1]
        self._moved = self._versions[0].keys() ^ self._live.keys()
        failed = {end.trigger for end in assessment.live.requests.results if end.failure}
        self._calls = [call for call in inputs.calls if call.actor and not (call.refusal or call.trigger in failed)]

    def of_calls(self) -> _Changes:
        for call in self._calls:
            yield from self._of_call(call)
        yield from self._of_requests()
        # With only one caller, it is plain whose call made a change that the events do not spell out.
        vague = [call for call in self._calls if call.vague and call.actor]
        if len({call.actor and call.actor.identity for call in vague}) == 1:
            named = {atom for call in self._calls for atom in call.values | call.perhaps}
            for link in (
                each for each in self._moved if each.atom and named.isdisjoint({each.atom, field_of(each.atom)})
            ):
                about = {"present": link in self._live, "name": self._live.get(link), **_author(vague[-1].actor)}
                yield link, link.change(vague[-1].time, **about)

    def _links(self, sent: Values) -> Links:
        links = self._access.links(self._inputs.resource, overlay({}, sent), self._memory)
        return {link: name for link, name in links.items() if link.atom in sent or field_of(link.atom) in sent}

    def _of_call(self, call: Change) -> _Changes:
        """A call that AWS answered took effect then. If the read disagrees, something else has happened since."""
        removed = {atom: True for atom, value in call.values.items() if is_member(atom) and not value}
        made, ended, author = self._links(call.values), self._links(removed), _author(call.actor)
        resets = [*self._access.resets(self._inputs.resource, call)]
        for reset in resets:
            kept = tuple(link.key for link in made if link[:2] == reset[:2])
            yield reset, reset.change(call.time, present=False, only=kept, **author)
        yield from ((link, link.change(call.time, present=False, **author)) for link in ended)
        yield from ((link, link.change(call.time, name=name, **author)) for link, name in made.items())
        later = max(self._now, call.time + EVENT_PRECISION)
        yield from ((link, link.change(later, present=False)) for link in made if link not in self._live)
        for link in self._live if resets else ended.keys() & self._live.keys():
            was_reset = any(link[:2] == each[:2] and link.key.startswith(each.key) for each in resets)
            if link in ended or (was_reset and link not in made):
                yield link, link.change(later, name=self._live[link], found=self._is_found(link))

    def _of_requests(self) -> _Changes:
        """A request may yet fail. It counts once a read agrees with it, or a later one has undone it."""
        late = (Entry(change_id(call), call.time, {}, call.perhaps, actor=call.actor) for call in self._calls)
        entries = {entry.id: entry for entry in (*late, *self._assessment.authorship.entries) if entry.actor}
        senders: dict[str, list[tuple[Entry, bool]]] = {}
        for entry in entries.values():
            for atom, value in (entry.values | entry.perhaps).items():
                if self._inputs.kind.part_of(atom) != MAIN_PART:
                    senders.setdefault(atom, []).append((entry, value))
        new = {change_id(call) for call in self._calls}
        named = self._links({atom: True for call in self._calls for atom in call.perhaps})
        for link in sorted(each for each in self._moved | named.keys() if each.atom in senders):
            live, name = link in self._live, self._live.get(link) or named.get(link)
            # Events have whole seconds. Within one, the call that the read agrees with came last.
            calls = sorted(senders[link.atom], key=lambda call: (call[0].time, call[1] == live))
            while calls and calls[-1][1] != live:
                calls.pop()
            turns = [call for index, call in enumerate(calls) if not index or call[1] != calls[index - 1][1]]
            for index, (entry, present) in enumerate(turns):
                if entry.id in new or index >= len(turns) - _LATEST_CALLS:
                    yield link, link.change(entry.time, present=present, name=name, **_author(entry.actor))

    def of_reads(self) -> _Changes:
        # A resource that a call made worth watching had its other links by then.
        earliest = min((call.time for call in self._calls if call.values), default=None)
        for before, after in pairwise(self._versions):
            for link, change in _differences(before, after, self._now):
                found = change.present and self._is_found(link)
                yield link, replace(change, found=found, earliest=earliest if found else None)
        if is_relisting_due(self._inputs, self._now):
            for link, name in self._live.items():
                if link in self._versions[0]:
                    yield link, link.change(self._now, name=name, found=True)

    def _is_found(self, link: Link) -> bool:
        """Whether it may have been there before, unread."""
        state, kind = self._inputs.state, self._inputs.kind
        if (kind.part_of(link.atom) if link.atom else MAIN_PART) not in state.ledger.parts:
            return EXISTS not in self._assessment.authorship.replayed.origins
        is_of_main_part = bool(link.atom and state.read.values) and kind.part_of(link.atom) == MAIN_PART
        return is_of_main_part and field_of(link.atom) not in state.read.values

    def of_order(self, order: Change | None) -> _Changes:
        if not (order and order.trigger.type is Cause.ACCEPT and order.trigger.reason):
            return
        accepted = {atom for atom, each in self._assessment.config.accepted.items() if each.time == order.time}
        for link, name in self._live.items():
            if link.type is not LinkType.PARTY and accepted & {link.atom, EXISTS}:
                yield link, link.change(self._now, name=name, reason=order.trigger.reason)
