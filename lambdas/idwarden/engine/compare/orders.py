"""An operator's `accept` or `restore`, which holds only for the difference that the operator was shown. Pure."""

from idwarden.config.documents import ACCEPTED_SOURCE, Accepted, Config
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.baseline import captured
from idwarden.engine.inputs import Inputs
from idwarden.kinds.protocol import Kind
from idwarden.model import Change, Place, path_of
from idwarden.model.actors import is_named, role_of
from idwarden.model.periods import Period
from idwarden.model.values import EXISTS, MAIN_PART, Difference, digest, field_of, value_at
from idwarden.primitives.frozen import replace

ACTOR, WITH_CHANGES = "actor", "with_changes"  # an `accept` has these in its details


def shown(kind: Kind, assessment: Assessment, order: Change) -> str:
    """A digest of what an order is about."""
    found: list[object] = [[each.atom, each.desired, each.live] for each in covered(kind, assessment, order)]
    found += [[str(each), each.calls] for each in periods_ended(assessment, order)]
    if takes_all(assessment, order):
        values = {name: value for name, value in assessment.live.values.items() if name != kind.field_in_parts}
        return digest([values, found] if found else values)
    return digest(found)


def still_holds(inputs: Inputs, assessment: Assessment, order: Change) -> bool:
    return inputs.state.restoring.intent is None and order.shown == shown(inputs.kind, assessment, order)


def takes_all(assessment: Assessment, order: Change) -> bool:
    """Whether all that is live becomes the desired config, for want of one."""
    return assessment.config.main is None and ACTOR not in order.details


def accepted(inputs: Inputs, assessment: Assessment, order: Change) -> Config:
    config, kind, live = _with_periods_ended(assessment, order), inputs.kind, assessment.live
    approved = {each.atom: each.live for each in covered(kind, assessment, order) if each.field not in kind.derived}
    if live.exists and EXISTS in assessment.authorship.replayed.origins and _is_meant(assessment, EXISTS, order):
        approved[EXISTS] = True
    approvals = {atom: Accepted(value, order.time) for atom, value in approved.items()}
    config = replace(config, accepted=config.accepted | approvals)
    if takes_all(assessment, order) and live.exists:
        document = captured(kind, inputs.resource, live, ACCEPTED_SOURCE)
        return replace(config, documents=(document, *config.documents), forgotten=False)
    managed = {
        atom: value
        for atom, value in approved.items()
        if field_of(atom) in assessment.authorship.target and (atom, value) != (EXISTS, True)
    }
    return replace(
        config, adopted=config.adopted | managed, applied_at=config.applied_at | dict.fromkeys(managed, order.time)
    )


def periods_ended(assessment: Assessment, order: Change) -> list[Period]:
    """The role's open periods. With its changes and none open, the latest, so that it can be taken back too."""
    periods = [each for each in assessment.config.suspect if not each.lifted]
    if ACTOR in order.details:
        periods = [each for each in periods if is_named(each.by, order.details[ACTOR])]
    return [each for each in periods if each.is_open] or (periods[-1:] if order.details.get(WITH_CHANGES) else [])


def _with_periods_ended(assessment: Assessment, order: Change) -> Config:
    ended, lifted = periods_ended(assessment, order), bool(order.details.get(WITH_CHANGES))
    periods = tuple(
        replace(each, until=each.until or order.time, lifted=lifted) if each in ended else each
        for each in assessment.config.suspect
    )
    return replace(assessment.config, suspect=periods)


def trust_given(assessment: Assessment, order: Change) -> list[str]:
    changes = ", and so are its changes of that time" if order.details.get(WITH_CHANGES) else ""
    return [
        f"The role {assessment.config.resource} is trusted again{changes}. It was suspect {each}."
        for each in periods_ended(assessment, order)
    ]


def to_be_accepted(assessment: Assessment) -> list[Difference]:
    """All that `accept` would approve: drift, outsiders' changes, and restores that turned out to be wrong."""
    found = {each.atom: each for each in (*assessment.outside, *assessment.open)}
    if assessment.live.exists and any(each.atoms == (EXISTS,) and each.matters for each in assessment.others):
        found.setdefault(EXISTS, Difference(EXISTS, False, True))
    for atom, origin in assessment.authorship.replayed.origins.items():
        if origin.owed_to and assessment.live.exists:
            live = value_at(assessment.authorship.context.live, atom)
            found.setdefault(atom, Difference(atom, origin.former[0].value, live))
    return sorted(found.values(), key=lambda each: each.atom)


def covered(kind: Kind, assessment: Assessment, order: Change) -> list[Difference]:
    return [
        each
        for each in to_be_accepted(assessment)
        if kind.part_of(each.atom) in (MAIN_PART, *order.parts) and _is_meant(assessment, each.atom, order)
    ]


def _is_meant(assessment: Assessment, atom: str, order: Change) -> bool:
    origin = assessment.authorship.replayed.origins.get(atom)
    if ACTOR in order.details:
        return origin is not None and is_named(origin.actor, order.details[ACTOR])
    role = Place.of(order.resource).account, path_of(order.resource)
    # Ending a role's period accepts none of its changes, not even those that it made to itself.
    by_itself = origin is not None and role_of(origin.actor) == role and periods_ended(assessment, order)
    return not by_itself or bool(order.details.get(WITH_CHANGES))
