"""A value's author is whoever introduced it. A caller who only sends it again does not become its author.

Replaying the entries in order of time gives the same answer whatever order they arrived in. This file puts
the entries in order, and `origins.py` applies each one.
"""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from idwarden.engine.authorship.origins import OriginTracker, ReplayContext, Replayed
from idwarden.model import Standing
from idwarden.model.values import EXISTS, field_of, flatten, is_member, is_unlisted, value_at
from idwarden.primitives.frozen import replace
from idwarden.store.state import Entry, Ledger

_NOT_SENT = object()
_CLOCK_SKEW = 1


def replay(ledger: Ledger, context: ReplayContext, until: float = math.inf) -> Replayed:
    """The state after the entries before `until`."""
    return _Replay(ledger, context).run(until)


class _Call:
    def __init__(self, entry: Entry, standing: Standing) -> None:
        self.entry = entry
        self.standing = standing
        self.atoms = flatten(entry.values)
        self.whole = {name for name, value in entry.values.items() if isinstance(value, list)}

    def sends(self, atom: str) -> Any:
        if atom in self.atoms:
            return self.atoms[atom]
        if atom.startswith(self.entry.replaces):
            return False
        return False if self.whole and field_of(atom) in self.whole else self.entry.perhaps.get(atom, _NOT_SENT)


class _Replay:
    def __init__(self, ledger: Ledger, context: ReplayContext) -> None:
        self._context = context
        self._tracker = OriginTracker(ledger, context)
        self._result = self._tracker.result
        self._first_reads = dict(ledger.first_reads)
        self._called: set[str] = set()
        entries = sorted(ledger.entries, key=lambda entry: (entry.time, entry.standing is not None, entry.id))
        self._all = [_Call(entry, entry.standing or self._standing_of(entry)) for entry in entries]
        self._calls = [call for call in self._all if not call.entry.standing]
        self._vague = [call for call in self._calls if call.entry.vague]
        self._replacing = [call for call in self._calls if call.entry.replaces]
        self._senders: dict[str, list[_Call]] = {}
        for call in self._calls:
            for key in {*call.atoms, *call.whole, *call.entry.perhaps}:
                self._senders.setdefault(key, []).append(call)

    def run(self, until: float) -> Replayed:
        for (time, sighted), grouped in groupby(
            self._all, lambda call: (call.entry.time, bool(call.entry.standing))
        ):
            if time >= until:
                break
            group = list(grouped)
            if not sighted:
                self._infer_earlier_values(group)
            for atom in self._touched(group):
                if sighted:
                    self._apply_sighting(
                        atom, group[-1] if len(group) == 1 else next(c for c in group if atom in c.atoms)
                    )
                else:
                    self._apply_calls_of_one_second(atom, group)
                    self._called.add(atom)
        return self._result

    def _standing_of(self, entry: Entry) -> Standing:
        standing = self._tracker.standing(entry.actor)
        return Standing.DOUBT if standing is Standing.DEPLOYER and not self._context.trusting else standing

    def _infer_earlier_values(self, group: list[_Call]) -> None:
        """A first read shows the result of the calls before it. This works out what those calls found."""
        for call in sorted(group, key=lambda call: not call.entry.creates):
            if call.entry.creates:
                self._tracker.start_afresh(call.entry)
                self._first_reads.clear()
                continue
            sent = call.atoms | call.entry.perhaps
            unread = {
                atom: value
                for atom, value in sent.items()
                if call.entry.time <= self._first_reads.get(self._context.part_of(atom), 0)
                and atom not in self._called
                and (field_of(atom) not in self._context.target or call.entry.time <= self._context.baselined_at)
                and (atom, value) != (EXISTS, True)
            }
            if any(value != value_at(self._result.atoms, atom) for atom, value in unread.items()):
                continue  # the read was stale, so it already has the values from before this call
            for atom, value in unread.items():
                named = atom == EXISTS or (is_member(atom) and field_of(atom) not in call.whole)
                self._tracker.assume_changed(atom, value, known=named)

    def _touched(self, group: list[_Call]) -> list[str]:
        atoms = {atom for call in group for atom in (*call.atoms, *call.entry.perhaps)}
        if whole := {name for call in group for name in call.whole}:
            atoms |= {atom for atom in (*self._result.atoms, *self._result.origins) if field_of(atom) in whole}
        if starts := tuple(start for call in group for start in call.entry.replaces):
            atoms |= {atom for atom in (*self._result.atoms, *self._result.origins) if atom.startswith(starts)}
        return sorted(atoms)

    def _sending(self, atom: str) -> Iterator[_Call]:
        yield from self._senders.get(atom, ())
        if is_member(atom):
            yield from self._senders.get(field_of(atom), ())
            yield from (call for call in self._replacing if atom.startswith(call.entry.replaces))

    def _next_sender(self, atom: str, time: float) -> _Call | None:
        later = (call for call in self._sending(atom) if call.entry.time > time)
        return min(later, key=lambda call: call.entry.time, default=None)

    def _apply_sighting(self, atom: str, sighting: _Call) -> None:
        """A sighting counts only if no call at about that time accounts for it."""
        value, time = sighting.atoms[atom], sighting.entry.time
        known = value == value_at(self._result.atoms, atom)
        if known and sighting.standing is Standing.DEPLOYER:
            return  # it was taken for a sync's, and a call has since turned up
        if known or sighting.standing is Standing.IDWARDEN:
            self._tracker.set(atom, value, sighting.entry, sighting.standing)
            return
        if is_unlisted(atom) and sighting.standing is Standing.UNKNOWN:
            self._apply_unlisted(atom, value, sighting.entry)
            return
        if any(self._accounts_for(call, atom, value, time) for call in self._sending(atom)):
            return
        vague = next((call for call in reversed(self._vague) if call.entry.time <= time), None)
        if vague is None or sighting.standing is Standing.FOUND:
            self._tracker.set(atom, value, sighting.entry, sighting.standing)
        else:
            self._apply_vague_call(atom, value, vague, time)

    def _accounts_for(self, call: _Call, atom: str, value: Any, time: float) -> bool:
        near = math.floor(time) - _CLOCK_SKEW <= call.entry.time <= time + _CLOCK_SKEW
        # Events have whole seconds, so one from this second may be later than the sighting.
        since = call.entry.time == math.floor(time) and call.sends(atom) == value_at(self._context.live, atom)
        return bool(since or (near and call.sends(atom) == value))

    def _apply_vague_call(self, atom: str, value: Any, vague: _Call, time: float) -> None:
        standing = Standing.UNKNOWN if self._context.guarded(field_of(atom)) else Standing.OUTSIDER
        # Where nothing is ever written, it is safe to name the only sort of caller that there has been.
        if self._context.watch_only and len({call.standing for call in self._vague}) == 1:
            standing = vague.standing
        elif self._context.watch_only:
            vague = next(call for call in reversed(self._vague) if call.standing is not Standing.DEPLOYER)
        self._tracker.set(atom, value, replace(vague.entry, time=time), standing)

    def _apply_unlisted(self, atom: str, value: Any, sighting: Entry) -> None:
        """No event gives a digest, so the change is put down to a call that was made since the last read."""
        earlier = [call for call in self._calls if call.entry.time <= sighting.time + _CLOCK_SKEW]
        unread = [call for call in earlier if call.entry.read_at >= sighting.time]
        # With no such call, the read after the last one may have been stale.
        if candidates := unread or earlier[-1:]:
            call = max(candidates, key=lambda each: (each.standing is not Standing.DEPLOYER, each.entry.time))
            suspects = [each.entry for each in candidates if each.standing is not Standing.DEPLOYER]
            if len({each.actor.identity for each in suspects if each.actor}) > 1:
                self._tracker.share(atom, value, sighting, suspects)
            else:
                entry = replace(call.entry, time=sighting.time)
                self._tracker.set(atom, value, entry, self._standing(call, atom, value))
        elif value_at(self._result.atoms, atom) is None:
            # AWS adds fields to its replies, for every resource at once.
            self._tracker.set(atom, value, replace(sighting, standing=Standing.FOUND), Standing.FOUND)
        else:
            self._tracker.set(atom, value, sighting, Standing.UNKNOWN)

    def _apply_calls_of_one_second(self, atom: str, group: list[_Call]) -> None:
        """The calls of one second, whose order the events do not give."""
        previous = value_at(self._result.atoms, atom)
        sent = [(call, value) for call in group if (value := call.sends(atom)) is not _NOT_SENT]
        doubt = False
        if any(value != previous for _, value in sent):
            following = self._next_sender(atom, group[0].entry.time)
            sent, doubt = self._confirmed(atom, sent, following)
            if any(value != sent[0][1] for _, value in sent):
                doubt |= not self._put_in_order(atom, sent, following)
        changers = {self._standing(call, atom, value) for call, value in sent if value != previous}
        doubt = len(changers) > 1 or (doubt and bool(changers - {Standing.OUTSIDER}))
        for call, value in sent:
            self._tracker.set(
                atom, value, call.entry, Standing.DOUBT if doubt else self._standing(call, atom, value)
            )

    def _put_in_order(self, atom: str, sent: list[tuple[_Call, Any]], following: _Call | None) -> bool:
        """The call whose value was there afterwards came last. Says whether that order can be relied on."""
        last = following.sends(atom) if following else value_at(self._context.live, atom)
        sent.sort(key=lambda pair: bool(pair[1] == last))
        same_standing = following is None or all(call.standing is following.standing for call, _ in sent)
        return same_standing and bool(sent[-1][1] == last)

    def _confirmed(
        self, atom: str, sent: list[tuple[_Call, Any]], following: _Call | None
    ) -> tuple[list[Any], bool]:
        """Drops what a call only may have set, where the live value shows that it did not."""
        unsure = [pair for pair in sent if atom in pair[0].entry.perhaps]
        if not unsure:
            return sent, False
        if following is None:
            live = value_at(self._context.live, atom)
            undone = is_member(atom) and any(value == live for _, value in sent)
            return [pair for pair in sent if pair not in unsure or pair[1] == live or undone], False
        if is_member(atom):
            # A request that was later undone had worked. One that was made again may have failed.
            unsure = [pair for pair in unsure if pair[1] == following.sends(atom)]
        if all(call.standing is following.standing for call, _ in unsure):
            return [pair for pair in sent if pair not in unsure], False
        return sent, True

    def _standing(self, call: _Call, atom: str, value: Any) -> Standing:
        name = field_of(atom)
        if call.standing is Standing.DEPLOYER and name in self._context.fixed:
            return Standing.OUTSIDER
        if call.standing is Standing.GRANTOR and not (name == self._context.temporary_grants and value):
            return Standing.OUTSIDER
        return call.standing
