"""Brings the ledger up to date with one look, and says of each difference what may be done about it."""

import math
from collections.abc import Callable
from enum import Enum, StrEnum, auto
from typing import Any

from idwarden.config.documents import Config
from idwarden.engine.authorship import ledger as ledgers
from idwarden.engine.authorship.origins import ReplayContext, Replayed
from idwarden.engine.authorship.replay import replay
from idwarden.engine.inputs import HISTORY_SECONDS, Inputs
from idwarden.kinds.exchange import Effect, Live
from idwarden.kinds.protocol import Kind
from idwarden.model import Standing
from idwarden.model.values import (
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
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Entry, Ledger, Origin

_RECENT_ENTRIES = 10


class Verdict(Enum):
    DRIFT = auto()
    TEMPORARY = auto()  # granted by a just-in-time tool
    WAITING = auto()  # its event may still be on its way, or its tool may not have finished
    OWED = auto()  # a trusted role's value, which an early restore undid


class Hold(StrEnum):
    """The verdict that leaves a value to a person. Where a finding's values differ, the first of these counts."""

    CREATED = auto()  # restoring it would give access through a resource that an outsider made
    BREAK_GLASS = auto()
    SUSPECT_ROLE = auto()
    UNEXPLAINED = auto()
    DOUBT = auto()
    OUTSIDER = auto()  # from before the baseline
    ADMINISTRATOR = auto()  # restoring it would give administrator access that no person has asked for


@frozen
class Authorship:
    ledger: Ledger
    context: ReplayContext
    replayed: Replayed
    target: Values  # with deployers' changes, final or not, and with the values that are owed
    final: dict[str, tuple[Any, Entry]]  # the adoptions to store
    verdicts: list[tuple[Difference, Verdict | Hold]]
    history_at: float | None
    entries: tuple[Entry, ...]  # all that this look replayed, including those that it then folded in
    finishes_at: float | None  # when a tool that has left work unpublished can be taken to have finished

    def of(self, verdict: Verdict | Hold) -> list[Difference]:
        return [difference for difference, given in self.verdicts if given is verdict]

    @property
    def holds(self) -> dict[str, Hold]:
        return {difference.atom: given for difference, given in self.verdicts if isinstance(given, Hold)}


def judge_authorship(inputs: Inputs, live: Live, written: Atoms, context: ReplayContext, now: float) -> Authorship:
    kind = inputs.kind

    def fresh(atom: str) -> bool:
        return kind.part_of(atom) in live.parts if live.exists else atom == EXISTS

    ledger, replayed = _observe(inputs, live, written, context, fresh, now)
    entries, target = ledger.entries, _target(live, context, replayed)
    found = [
        each
        for each in differences(target, overlay(live.values, live.requests.will_set))
        if (kind.part_of(each.atom) in ledger.parts if live.exists else each.atom == EXISTS)
    ]
    unexplained = _unexplained_times(found, replayed, ledger)
    horizon = _horizon(inputs, ledger, now, needs_history=context.searching or bool(unexplained))
    ledger, folded = ledgers.closed(ledger, context, horizon, searched=inputs.history_through is not None)
    ledger = ledgers.tidied(ledger, context, flatten(target), fresh)

    derived = [each for each in found if each.field in kind.derived]
    verdicts = [
        (
            each,
            _unless_administrator(_verdict(each, inputs, ledger, replayed, context), each, inputs, live, replayed),
        )
        for each in found
        if each.field not in kind.derived
    ]
    verdicts += [(each, Verdict.WAITING) for each in _being_mended(live, context)]
    verdict, finishes_at = _derived_verdict(inputs, ledger, verdicts, context, now)
    return Authorship(
        ledger,
        context,
        replayed,
        target,
        _final_adoptions(live, replayed, folded),
        [*verdicts, *((each, verdict) for each in derived)],
        _history_at(ledger, context, unexplained),
        entries,
        finishes_at if derived else None,
    )


def _target(live: Live, context: ReplayContext, replayed: Replayed) -> Values:
    provisional = {
        atom: value for atom, (value, _) in replayed.adopted.items() if atom != EXISTS or not live.exists
    }
    owed = {atom: origin.former[0].value for atom, origin in replayed.origins.items() if _is_owed(origin)}
    return overlay(context.target, provisional | owed)


def _unexplained_times(found: list[Difference], replayed: Replayed, ledger: Ledger) -> list[float]:
    origins = filter(None, (replayed.origins.get(each.atom) for each in found))
    return [origin.time for origin in origins if origin.unexplained and origin.time >= ledger.through]


def _final_adoptions(live: Live, replayed: Replayed, folded: Replayed | None) -> dict[str, tuple[Any, Entry]]:
    final = replayed.vindicated | (folded.adopted if folded else {})
    final.pop(EXISTS, None)
    if not live.exists and EXISTS in replayed.adopted and not replayed.adopted[EXISTS][0]:
        final[EXISTS] = replayed.adopted[EXISTS]  # no late event can change who deleted it
    return final


def searchable_at(time: float, settle: float) -> float:
    """When CloudTrail's history can be taken to have every call up to `time`."""
    return math.ceil(time) + 1 + settle


def _history_at(ledger: Ledger, context: ReplayContext, unexplained: list[float]) -> float | None:
    if context.searching:
        times = [entry.time for entry in ledger.entries]
    else:
        times = [time for time in unexplained if time >= ledger.through]
    # Waiting for the last entry saves lookups, but steady edits must not put it off for ever.
    return searchable_at(min(max(times), min(times) + context.settle), context.settle) if times else None


def _is_owed(origin: Origin) -> bool:
    return bool(origin.owed_to and origin.standing is Standing.IDWARDEN)


def _horizon(inputs: Inputs, ledger: Ledger, now: float, *, needs_history: bool) -> float:
    """The time before which entries can be folded in."""
    if needs_history:
        return inputs.history_through or ledger.through
    timing, times = inputs.settings.timing, sorted(entry.time for entry in ledger.entries)
    # An entry stays for as long as its alert may be put off.
    surplus = [min(time, now - 2 * timing.longest_wait) for time in times[-_RECENT_ENTRIES - 1 : -_RECENT_ENTRIES]]
    return max([now - timing.settle, *surplus])


def _observe(
    inputs: Inputs, live: Live, written: Atoms, context: ReplayContext, fresh: Callable[[str], bool], now: float
) -> tuple[Ledger, Replayed]:
    """Enters the new calls, then whatever is live and no call accounts for."""
    ledger = _watched_since_opened(inputs, _opened(inputs, live, now))
    calls = [
        ledgers.without_overwritten(each, inputs.state.restoring.overwrite, context) for each in inputs.foreign
    ]
    ledger = ledgers.answered(ledgers.entered(ledger, calls, context, now), live.requests.results)
    ledger = ledgers.without_resets_explained(ledgers.with_resets_assumed(ledger), context)
    if live.exists:
        ledger = ledgers.with_digests_rebased(ledgers.discovered(ledger, context, live, now), live.digests)
    if context.watched and _is_newer_than_coverage(inputs, live):
        ledger = replace(ledger, base=ledger.base | {EXISTS: False})  # so that its creation needs an author
    if written and inputs.state.restoring.intent:
        ledger = ledgers.restored(ledger, written, inputs.state.restoring.intent)
    replayed = replay(ledger, context)
    surprises = ledgers.unexpected(ledger, replayed, context, fresh)
    ledger = _with_sightings(inputs, live, ledger, context, surprises, now)
    ledger = replace(ledger, applied=max([ledger.applied, *context.applied_at.values()]))
    confirmed = ledgers.with_resets_confirmed(ledger)
    return confirmed, replay(confirmed, context) if surprises or confirmed is not ledger else replayed


def _with_sightings(
    inputs: Inputs, live: Live, ledger: Ledger, context: ReplayContext, surprises: Atoms, now: float
) -> Ledger:
    creation = next((change for change in inputs.foreign if change.creates), None)

    def standing_of(atom: str, value: Any) -> Standing:
        """A field that was only just declared may have differed for long. AWS fills some in at a creation."""
        name = field_of(atom)
        filled_in = creation is not None and name not in (*creation.values, *context.target)
        never_there = name == EXISTS and not (live.exists or ledger.parts or ledger.entries)
        if (
            filled_in
            or never_there
            or _is_first_read_of(inputs, live, atom)
            or context.applied_at.get(name, 0) > ledger.applied
        ):
            return Standing.FOUND
        return Standing.DEPLOYER if live.needs_no_call(atom, value) else Standing.UNKNOWN

    sighted: dict[Standing, Atoms] = {Standing.FOUND: {}, Standing.DEPLOYER: {}, Standing.UNKNOWN: {}}
    for atom, value in surprises.items():
        sighted[standing_of(atom, value)][atom] = value
    latest = max([ledger.through, *(entry.time for entry in ledger.entries)])
    touched = _is_newly_trusted(inputs, now) or (context.searching and (live.modified or 0) > latest + 2)
    for standing, atoms in sighted.items():
        if atoms or (touched and standing is Standing.UNKNOWN):
            watched = context.watched and standing is not Standing.FOUND
            ledger = ledgers.with_sighting(ledger, atoms, standing, now, watched=watched)
    return ledger


def _is_first_read_of(inputs: Inputs, live: Live, atom: str) -> bool:
    """Of a known resource's field, which an upgrade has added to the kind's table or given the right to read."""
    name, previous = field_of(atom), inputs.state.read.values
    return (
        bool(previous) and name in live.values.keys() - previous.keys() and inputs.kind.part_of(atom) == MAIN_PART
    )


def _opened(inputs: Inputs, live: Live, now: float) -> Ledger:
    """A new ledger starts early enough for the calls that may still arrive."""
    ledger, earliest = inputs.state.ledger, min([now, *(each.time for each in inputs.changes)])
    if ledger.through:
        return ledgers.with_callers_dated(ledger)
    through = earliest - inputs.settings.timing.settle
    if _is_newer_than_coverage(inputs, live):
        through = min(through, (live.created or now) - 1)
    if _is_newly_trusted(inputs, now):
        through = min(through, max(inputs.covered_since or now, now - HISTORY_SECONDS))
    covered_since = 0 if inputs.config.declared else inputs.covered_since or 0
    if inputs.kind.is_role and inputs.calls and not any(each.creates for each in inputs.calls):
        # The last sweep passed it over, so a call since then may have opened it unheard.
        swept = max(inputs.covered_since or now, now - inputs.settings.sweep_interval)
        through, covered_since = min(through, swept), max(covered_since, through)
    return replace(ledger, through=math.floor(through), covered_since=math.floor(covered_since))


def _watched_since_opened(inputs: Inputs, ledger: Ledger) -> Ledger:
    """Calls on a role count from the first that lets others in. Earlier events were dropped, and not missed."""
    opened = [each.time for each in inputs.foreign if inputs.kind.opens_role(each)]
    return replace(ledger, covered_since=min([ledger.covered_since, *opened]))


def _is_newly_trusted(inputs: Inputs, now: float) -> bool:
    """Of a role that was not watched until its name was trusted. The history says who made or opened it."""
    first_read = not inputs.state.ledger.through and not any(each.creates for each in inputs.changes)
    return first_read and inputs.policy.is_trusted_role and (inputs.covered_since or now) < now - MINUTE


def _is_newer_than_coverage(inputs: Inputs, live: Live) -> bool:
    if inputs.covered_since is None or live.created is None or inputs.config.declared:
        return False
    return MAIN_PART not in inputs.state.ledger.parts and live.created > inputs.covered_since


def _being_mended(live: Live, context: ReplayContext) -> list[Difference]:
    """Differences that a request under way will end, unless it fails."""
    real = flatten(live.values) if live.requests.will_set else {}
    return [
        Difference(atom, value, not value)
        for atom, value in live.requests.will_set.items()
        if field_of(atom) in context.target
        and value_at(real, atom) != value == (atom.partition(":")[2] in context.target[field_of(atom)])
    ]


def _verdict(
    difference: Difference, inputs: Inputs, ledger: Ledger, replayed: Replayed, context: ReplayContext
) -> Verdict | Hold:
    origin, guarded = replayed.origins.get(difference.atom), context.guarded(difference.field)
    if difference.atom == EXISTS and not ledger.parts:
        return Verdict.DRIFT  # it was never there
    if value_at(replayed.atoms, difference.atom) != difference.live:
        return Verdict.WAITING
    if _would_equip_outsider(inputs.kind, difference, replayed, context):
        return Hold.CREATED
    if origin is None:
        return Verdict.DRIFT  # the desired value is what changed
    if _is_owed(origin):
        return Verdict.OWED
    if origin.standing is Standing.BREAK_GLASS:
        return Hold.BREAK_GLASS
    if origin.standing is Standing.GRANTOR:
        return Verdict.TEMPORARY
    if origin.time < context.applied_at.get(difference.field, 0):
        return Verdict.DRIFT
    if origin.time >= ledger.through and (origin.unexplained or (guarded and origin.standing is Standing.FOUND)):
        return Verdict.WAITING
    return _hold(inputs, difference.atom, origin, guarded) or Verdict.DRIFT


def _unless_administrator(
    verdict: Verdict | Hold, difference: Difference, inputs: Inputs, live: Live, replayed: Replayed
) -> Verdict | Hold:
    """A pipeline may have been stolen, so its word is not enough to give administrator access back."""
    config, atom, restores = inputs.config, difference.atom, inputs.kind.restores
    if verdict not in (Verdict.DRIFT, Verdict.OWED) or restores is None or not live.exists:
        return verdict
    if not restores.gives_administrator(live, difference):
        return verdict
    if verdict is Verdict.OWED:
        unasked = replayed.origins[atom].owed_to is Standing.DEPLOYER
    elif atom in config.accepted and config.accepted[atom].value == difference.desired:
        unasked = False
    elif config.baseline or atom in config.adopted or atom in replayed.adopted:
        unasked = True
    else:
        unasked = not restores.gives_administrator(_without_adoptions(live, config, replayed), difference)
    return Hold.ADMINISTRATOR if unasked else verdict


def _without_adoptions(live: Live, config: Config, replayed: Replayed) -> Live:
    """A declared assignment may give administrator access only through a policy that a pipeline added."""
    declared = flatten(config.main.values) if config.main else {}
    adopted = {*config.adopted, *replayed.adopted} - {*config.accepted, EXISTS}
    return replace(live, values=overlay(live.values, {atom: value_at(declared, atom) for atom in adopted}))


def _hold(inputs: Inputs, atom: str, origin: Origin, guarded: bool) -> Hold | None:
    config = inputs.config
    predates_baseline = config.baseline and atom in config.left_out and origin.started <= config.baselined_at
    may_be_trusted = guarded and origin.standing in (Standing.SUSPECT, Standing.DOUBT, Standing.UNKNOWN)
    if not (predates_baseline or may_be_trusted):
        return None
    if Standing.SUSPECT in (origin.standing, inputs.policy.standing(origin.actor)):
        return Hold.SUSPECT_ROLE
    if origin.standing in (Standing.UNKNOWN, Standing.FOUND):
        return Hold.UNEXPLAINED
    return Hold.OUTSIDER if predates_baseline else Hold.DOUBT


def _would_equip_outsider(kind: Kind, difference: Difference, replayed: Replayed, context: ReplayContext) -> bool:
    creator = replayed.origins.get(EXISTS)
    if not (context.watched and creator and creator.watched and difference.desired and difference.atom != EXISTS):
        return False
    return kind.effect(Difference(difference.atom, difference.live, difference.desired)) is not Effect.OTHER


def _derived_verdict(
    inputs: Inputs,
    ledger: Ledger,
    verdicts: list[tuple[Difference, Verdict | Hold]],
    context: ReplayContext,
    now: float,
) -> tuple[Verdict, float | None]:
    """A derived field follows from the main part, so only work on that part makes it wait."""
    if inputs.state.restoring.intent and inputs.state.restoring.intent.edited:
        return Verdict.DRIFT, None  # idwarden's own edits are published as part of their restore

    def is_main(atom: str) -> bool:
        return inputs.kind.part_of(atom) == MAIN_PART

    edits = [
        entry
        for entry in ledger.entries
        if entry.standing is not Standing.IDWARDEN and (entry.vague or any(map(is_main, entry.values)))
    ]
    guarded = inputs.policy.trusted_deployers or any(map(context.guarded, context.target))
    if (guarded and edits) or any(given is Verdict.WAITING and is_main(each.atom) for each, given in verdicts):
        return Verdict.WAITING, None
    timing = inputs.settings.timing
    recent = [entry.time for entry in edits if not entry.standing and entry.time > now - 2 * timing.longest_wait]
    finishes_at = min(max(recent) + timing.debounce, min(recent) + timing.longest_wait) if recent else now
    return (Verdict.WAITING, finishes_at) if finishes_at > now else (Verdict.DRIFT, None)
