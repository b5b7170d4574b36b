"""Brings the ledger up to date with one look, and says of each difference what may be done about it."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from idwarden.config.documents import Config
from idwarden.config.policy import Standing
from idwarden.engine import ledger as books
from idwarden.engine.case import Case
from idwarden.engine.origins import Replayed, Terms
from idwarden.engine.replay import replay
from idwarden.engine.state import Entry, Ledger, Origin
from idwarden.frozen import frozen, replace
from idwarden.kinds.protocol import Effect, Kind, Live
from idwarden.values import (
    EXISTS,
    MAIN_PART,
    Atoms,
    Difference,
    Values,
    differences,
    field_of,
    flatten,
    overlay,
    value_at,
)

_RECENT_ENTRIES = 10


class Verdict(Enum):
    DRIFT = auto()
    HELD = auto()  # a responder's, in doubt, or older than the baseline
    TEMPORARY = auto()  # granted by a just-in-time tool
    WAITING = auto()  # its event may still be on its way, or its tool may not have finished
    OWED = auto()  # a trusted role's value, which an early restore undid


@frozen
class Attribution:
    ledger: Ledger
    terms: Terms
    replayed: Replayed
    target: Values  # with deployers' changes, final or not, and with the values that are owed
    final: dict[str, tuple[Any, Entry]]  # the adoptions to store
    verdicts: list[tuple[Difference, Verdict]]
    history_at: float | None
    entries: tuple[Entry, ...]  # all that this look replayed, including those that it then folded in
    finishes_at: float | None  # when a tool that has left work unpublished can be taken to have finished

    def of(self, verdict: Verdict) -> list[Difference]:
        return [difference for difference, given in self.verdicts if given is verdict]


def attribute(case: Case, live: Live, written: Atoms, terms: Terms, now: float) -> Attribution:
    kind = case.kind

    def fresh(atom: str) -> bool:
        return kind.part_of(atom) in live.parts if live.exists else atom == EXISTS

    ledger, replayed = _observe(case, live, written, terms, fresh, now)
    entries = ledger.entries
    provisional = {
        atom: value for atom, (value, _) in replayed.adopted.items() if atom != EXISTS or not live.exists
    }
    owed = {atom: origin.former[0].value for atom, origin in replayed.origins.items() if _is_owed(origin)}
    target = overlay(terms.target, provisional | owed)
    found = [
        each
        for each in differences(target, overlay(live.values, live.requested))
        if (kind.part_of(each.atom) in ledger.parts if live.exists else each.atom == EXISTS)
    ]
    unexplained = [
        origin.time
        for each in found
        if (origin := replayed.origins.get(each.atom)) and origin.unexplained and origin.time >= ledger.through
    ]
    guarded = terms.watched or any(map(terms.guarded, terms.target))
    horizon = _horizon(case, ledger, now, needs_history=guarded or bool(unexplained))
    ledger, folded = books.closed(ledger, terms, horizon, searched=case.history_through is not None)
    ledger = books.tidied(ledger, terms, flatten(target), fresh)

    verdicts = [
        (each, _verdict(each, case, ledger, replayed, terms)) for each in found if each.field not in kind.derived
    ]
    verdicts += [(each, Verdict.WAITING) for each in _being_mended(live, terms)]
    derived = [each for each in found if each.field in kind.derived]
    verdict, finishes_at = _derived_verdict(case, ledger, verdicts, guarded, now)
    final = {atom: adoption for atom, adoption in (folded.adopted if folded else {}).items() if atom != EXISTS}
    if EXISTS in provisional and not provisional[EXISTS]:
        final[EXISTS] = replayed.adopted[EXISTS]  # a deletion has only one possible author, so it is final at once
    open_times = (
        [entry.time for entry in ledger.entries] if guarded else [t for t in unexplained if t >= ledger.through]
    )
    return Attribution(
        ledger,
        terms,
        replayed,
        target,
        final,
        [*verdicts, *((each, verdict) for each in derived)],
        _history_at(open_times, terms.settle),
        entries,
        finishes_at if derived else None,
    )


def searchable_at(time: float, settle: float) -> float:
    """When CloudTrail's history can be taken to have every call up to `time`."""
    return math.ceil(time) + 1 + settle


def _history_at(open_times: list[float], settle: float) -> float | None:
    # Waiting for the last entry saves lookups, but steady edits must not put it off for ever.
    return searchable_at(min(max(open_times), min(open_times) + settle), settle) if open_times else None


def _is_owed(origin: Origin) -> bool:
    return bool(origin.owed_to and origin.standing is Standing.OWN)


def _horizon(case: Case, ledger: Ledger, now: float, *, needs_history: bool) -> float:
    """The time before which entries can be folded in."""
    if needs_history:
        return case.history_through or ledger.through
    timing, times = case.settings.timing, sorted(entry.time for entry in ledger.entries)
    # An entry stays for as long as its alert may be put off.
    surplus = [min(time, now - 2 * timing.longest_wait) for time in times[-_RECENT_ENTRIES - 1 : -_RECENT_ENTRIES]]
    return max([now - timing.settle, *surplus])


def _observe(
    case: Case, live: Live, written: Atoms, terms: Terms, fresh: Callable[[str], bool], now: float
) -> tuple[Ledger, Replayed]:
    """Enters the new calls, then whatever is live and no call accounts for."""
    ledger = _opened(case, live, now)
    calls = [books.without_overwritten(each, case.state.overwrite, terms) for each in case.foreign]
    ledger = books.answered(books.entered(ledger, calls, terms), live.endings)
    if live.exists:
        ledger = books.discovered(ledger, terms, live.parts, now)
    if terms.watched and _is_newer_than_coverage(case, live):
        ledger = replace(ledger, base=ledger.base | {EXISTS: False})  # so that its creation needs an author
    if written and case.state.intent:
        ledger = books.restored(ledger, written, case.state.intent)
    replayed = replay(ledger, terms)
    surprises = books.unexpected(ledger, replayed, terms, fresh)
    creation = next((change for change in case.foreign if change.creates), None)

    def needs_no_author(name: str) -> bool:
        """A field that was only just declared may have differed for long. AWS fills some in at a creation."""
        filled_in = creation is not None and name not in (*creation.values, *terms.target)
        return filled_in or terms.applied_at.get(name, 0) > ledger.applied

    old = {atom: value for atom, value in surprises.items() if needs_no_author(field_of(atom))}
    new = {atom: value for atom, value in surprises.items() if atom not in old}
    latest = max([ledger.through, *(entry.time for entry in ledger.entries)])
    guarded = terms.watched or any(map(terms.guarded, terms.target))
    touched = live.modified is not None and live.modified > latest + 2 and guarded
    if old:
        ledger = books.sighted(ledger, old, Standing.FOUND, now)
    if new or touched:
        ledger = books.sighted(ledger, new, Standing.UNKNOWN, now, watched=terms.watched)
    ledger = replace(ledger, applied=max([ledger.applied, *terms.applied_at.values()]))
    return ledger, replay(ledger, terms) if surprises else replayed


def _opened(case: Case, live: Live, now: float) -> Ledger:
    """A new ledger starts early enough for the calls that may still arrive."""
    ledger, earliest = case.state.ledger, min([now, *(each.time for each in case.changes)])
    if ledger.through:
        return ledger
    through = earliest - case.settings.timing.settle
    if _is_newer_than_coverage(case, live):
        through = min(through, (live.created or now) - 1)
    covered_since = 0 if case.config.declared else case.covered_since or 0
    return replace(ledger, through=math.floor(through), covered_since=math.floor(covered_since))


def _is_newer_than_coverage(case: Case, live: Live) -> bool:
    if case.covered_since is None or live.created is None or case.config.declared:
        return False
    return MAIN_PART not in case.state.ledger.parts and live.created > case.covered_since


def _being_mended(live: Live, terms: Terms) -> list[Difference]:
    """Differences that a request under way will end, unless it fails."""
    real = flatten(live.values) if live.requested else {}
    return [
        Difference(atom, value, not value)
        for atom, value in live.requested.items()
        if field_of(atom) in terms.target
        and value_at(real, atom) != value == (atom.partition(":")[2] in terms.target[field_of(atom)])
    ]


def _verdict(difference: Difference, case: Case, ledger: Ledger, replayed: Replayed, terms: Terms) -> Verdict:
    origin, guarded = replayed.origins.get(difference.atom), terms.guarded(difference.field)
    if difference.atom == EXISTS and not ledger.parts:
        return Verdict.DRIFT  # it was never there
    if value_at(replayed.atoms, difference.atom) != difference.live:
        return Verdict.WAITING
    if would_equip_outsider(case.kind, difference, replayed, terms):
        return Verdict.HELD
    if origin is None:
        return Verdict.DRIFT  # the desired value is what changed
    if _is_owed(origin):
        return Verdict.OWED
    if origin.standing is Standing.BREAK_GLASS:
        return Verdict.HELD
    if origin.standing is Standing.GRANTOR:
        return Verdict.TEMPORARY
    if origin.time < terms.applied_at.get(difference.field, 0):
        return Verdict.DRIFT
    if origin.time >= ledger.through and (origin.unexplained or (guarded and origin.standing is Standing.FOUND)):
        return Verdict.WAITING
    if predates_baseline(case.config, difference.atom, origin):
        return Verdict.HELD
    return Verdict.HELD if guarded and origin.standing in (Standing.DOUBT, Standing.UNKNOWN) else Verdict.DRIFT


def would_equip_outsider(kind: Kind, difference: Difference, replayed: Replayed, terms: Terms) -> bool:
    """Whether the restore would give access through a resource that an outsider made in place of the real one."""
    creator = replayed.origins.get(EXISTS)
    if not (terms.watched and creator and creator.watched and difference.desired and difference.atom != EXISTS):
        return False
    return kind.effect(Difference(difference.atom, difference.live, difference.desired)) is not Effect.OTHER


def predates_baseline(config: Config, atom: str, origin: Origin) -> bool:
    return bool(config.baseline) and atom in config.left_out and origin.started <= config.baselined_at


def _derived_verdict(
    case: Case, ledger: Ledger, verdicts: list[tuple[Difference, Verdict]], guarded: bool, now: float
) -> tuple[Verdict, float | None]:
    """A derived field follows from the main part, so only work on that part makes it wait."""
    if case.state.intent and case.state.intent.edited:
        return Verdict.DRIFT, None  # idwarden's own edits are published as part of their restore

    def is_main(atom: str) -> bool:
        return case.kind.part_of(atom) == MAIN_PART

    edits = [
        entry
        for entry in ledger.entries
        if entry.standing is not Standing.OWN and (entry.vague or any(map(is_main, entry.values)))
    ]
    if (guarded and edits) or any(given is Verdict.WAITING and is_main(each.atom) for each, given in verdicts):
        return Verdict.WAITING, None
    timing = case.settings.timing
    recent = [entry.time for entry in edits if not entry.standing and entry.time > now - 2 * timing.longest_wait]
    finishes_at = min(max(recent) + timing.debounce, min(recent) + timing.longest_wait) if recent else now
    return (Verdict.WAITING, finishes_at) if finishes_at > now else (Verdict.DRIFT, None)
