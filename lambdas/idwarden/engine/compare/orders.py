"""An operator's `accept` or `restore`, which holds only for the difference that the operator was shown. Pure."""

from idwarden.config.documents import ACCEPTED_SOURCE, Accepted, Config
from idwarden.engine.compare import taken_trust
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.baseline import captured
from idwarden.engine.inputs import Inputs
from idwarden.kinds.protocol import Kind
from idwarden.model import Change
from idwarden.model.values import EXISTS, MAIN_PART, Difference, digest, value_at
from idwarden.primitives.frozen import replace


def shown(kind: Kind, assessment: Assessment, parts: tuple[str, ...]) -> str:
    """A digest of what an order is about."""
    found = [[each.atom, each.desired, each.live] for each in _within(kind, assessment, parts)]
    if assessment.config.main is None:
        values = {name: value for name, value in assessment.live.values.items() if name != kind.field_in_parts}
        return digest([values, found] if found else values)
    return digest(found)


def still_holds(inputs: Inputs, assessment: Assessment, order: Change) -> bool:
    return inputs.state.restoring.intent is None and order.shown == shown(inputs.kind, assessment, order.parts)


def accepted(inputs: Inputs, assessment: Assessment, order: Change) -> Config:
    config, kind, live = assessment.config, inputs.kind, assessment.live
    found = [each for each in _within(kind, assessment, order.parts) if each.field not in kind.derived]
    approved = {each.atom: each.live for each in found}
    if live.exists and EXISTS in assessment.authorship.replayed.origins:
        approved[EXISTS] = True
    config = replace(
        config, accepted=config.accepted | {atom: Accepted(value, order.time) for atom, value in approved.items()}
    )
    if config.main is None and live.exists:
        document = captured(kind, inputs.resource, live, ACCEPTED_SOURCE)
        return replace(config, documents=(document, *config.documents), forgotten=False)
    managed = {
        each.atom: each.live
        for each in found
        if each.field in assessment.authorship.target and (each.atom, each.live) != (EXISTS, True)
    }
    return replace(
        config, adopted=config.adopted | managed, applied_at=config.applied_at | dict.fromkeys(managed, order.time)
    )


def to_be_accepted(assessment: Assessment) -> list[Difference]:
    """All that `accept` would approve: drift, outsiders' changes, and restores that turned out to be wrong."""
    found = {each.atom: each for each in (*assessment.outside, *assessment.open)}
    if assessment.live.exists and any(each.atoms == (EXISTS,) and each.matters for each in assessment.others):
        found.setdefault(EXISTS, Difference(EXISTS, False, True))
    if assessment.taken:
        found[taken_trust.ATOM] = Difference(taken_trust.ATOM, False, True)
    for atom, origin in assessment.authorship.replayed.origins.items():
        if origin.owed_to and assessment.live.exists:
            live = value_at(assessment.authorship.context.live, atom)
            found.setdefault(atom, Difference(atom, origin.former[0].value, live))
    return sorted(found.values(), key=lambda each: each.atom)


def _within(kind: Kind, assessment: Assessment, parts: tuple[str, ...]) -> list[Difference]:
    return [each for each in to_be_accepted(assessment) if kind.part_of(each.atom) in (MAIN_PART, *parts)]
