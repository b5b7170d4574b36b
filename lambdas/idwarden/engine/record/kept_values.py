"""The protected values, which a responder set or an operator accepted. For `gate` and `patch`. Pure."""

import math
from collections.abc import Iterator

from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import Inputs
from idwarden.model import Change, Standing
from idwarden.model.values import EXISTS, Atoms, field_of, flatten, is_unlisted, value_at
from idwarden.primitives.frozen import replace
from idwarden.store.state import KeptValue

ACCEPTED = "accepted"
WAITING = "waiting"  # its event has not come, and may be a responder's
PROTECTING = (ACCEPTED, WAITING, Standing.BREAK_GLASS)


def kept_values(inputs: Inputs, assessment: Assessment) -> tuple[KeptValue, ...]:
    if not (assessment.drift or assessment.waiting or assessment.outside or assessment.config.accepted):
        return ()
    earlier = {each.atom: each for each in inputs.state.shown.kept}
    calls = [each for each in inputs.calls if inputs.policy.standing(each.actor) is Standing.DEPLOYER]

    def with_past(kept: KeptValue) -> KeptValue:
        known = old if (old := earlier.get(kept.atom)) and old.value == kept.value else kept
        # A responder who has to set the value again shows that the code does not have it.
        still = known.sent and (kept.why == ACCEPTED or kept.time == known.time)
        return replace(
            kept,
            actor=known.actor or kept.actor if kept.why == ACCEPTED else kept.actor,
            sent=still or any(_sends(each, kept) for each in calls),
        )

    found = {each.atom: each for each in (*_accepted(inputs, assessment), *_protected(assessment))}
    return tuple(with_past(found[atom]) for atom in sorted(found))


def displaced_values(assessment: Assessment, kept: tuple[KeptValue, ...]) -> Atoms:
    """So that a patch of a whole list never carries an outsider's member into the code."""
    atoms = {each.atom for each in kept if each.why != WAITING}
    others = (*assessment.outside, *assessment.open) if kept else ()
    return {
        each.atom: each.desired
        for each in others
        if each.atom not in atoms and each.atom != EXISTS and not is_unlisted(each.atom)
    }


def _protected(assessment: Assessment) -> Iterator[KeptValue]:
    """A responder's, or perhaps so. Every other held value is quarantined: nothing defends it, or prints it."""
    origins, live = assessment.authorship.replayed.origins, assessment.authorship.context.live
    waiting = {atom for each in assessment.waiting for atom in each.atoms}
    lasting = {each.atom for each in (*assessment.open, *assessment.outside) if not is_unlisted(each.atom)}
    for atom, origin in origins.items():
        value = value_at(live, atom)
        if (atom, value) == (EXISTS, True):
            continue
        if atom in waiting and origin.unexplained:
            yield KeptValue(atom, value, WAITING, origin.time, origin.actor)
        elif origin.standing is Standing.BREAK_GLASS and (atom in lasting or atom == EXISTS):
            yield KeptValue(atom, value, str(Standing.BREAK_GLASS), origin.time, origin.actor)


def _accepted(inputs: Inputs, assessment: Assessment) -> Iterator[KeptValue]:
    live, origins = assessment.authorship.context.live, inputs.state.ledger.origins
    authors = {entry.id: entry.actor for entry in assessment.authorship.entries}
    setters = {
        atom: authors.get(id) for id, atoms in assessment.authorship.replayed.replaced.items() for atom in atoms
    }
    for atom, accepted in assessment.config.accepted.items():
        if field_of(atom) in assessment.live.values and accepted.value == value_at(live, atom) and atom != EXISTS:
            actor = setters.get(atom) or (origins[atom].actor if atom in origins else None)
            yield KeptValue(atom, accepted.value, ACCEPTED, accepted.time, actor)


def _sends(call: Change, kept: KeptValue) -> bool:
    sent = flatten(call.values) | call.perhaps
    named = kept.atom in sent or field_of(kept.atom) in call.values
    return named and call.time > math.floor(kept.time) and bool(value_at(sent, kept.atom) == kept.value)
