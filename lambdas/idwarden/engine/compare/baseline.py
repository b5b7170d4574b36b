"""Taking what is live as the desired config, without any value that no deployer introduced. Pure."""

from collections.abc import Callable

from idwarden.config.documents import BASELINE_SOURCE, Body, Config, Document
from idwarden.config.shapes import At
from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.inputs import CALLS, Inputs
from idwarden.kinds.exchange import Live
from idwarden.kinds.protocol import Kind
from idwarden.model import Standing
from idwarden.model.values import EXISTS, MAIN_PART, field_of, flatten, value_at
from idwarden.primitives.frozen import replace
from idwarden.store.state import Origin


def captured(kind: Kind, resource: str, live: Live, source: str) -> Document:
    """The live resource as a document."""
    return _document(kind, kind.documents.capture(resource, live), source)


def wants_baseline(inputs: Inputs) -> bool:
    return inputs.policy.new_resources == "baseline" and not (inputs.config.main or inputs.config.forgotten)


def with_baseline(
    inputs: Inputs, live: Live, authorship_if_unmanaged: Callable[[], Authorship], now: float
) -> Config:
    """The config, with a baseline if one is due, or with a baseline corrected for a call that was reported late."""
    config = inputs.config
    if inputs.previewing or not live.exists or live.ephemeral or MAIN_PART not in live.parts:
        return config
    if config.baseline and _has_late_call(inputs):
        return _without_outsiders_values(inputs, config, authorship_if_unmanaged())
    # Edits that have yet to take effect are nobody's decision, and a baseline would have `enforce` publish them.
    if not wants_baseline(inputs) or any(map(live.values.get, inputs.kind.derived)):
        return config
    config = replace(
        config, documents=(captured(inputs.kind, inputs.resource, live, BASELINE_SOURCE), *config.documents)
    )
    return _without_outsiders_values(
        inputs, replace(config, baselined_at=now, left_out=()), authorship_if_unmanaged()
    )


def _has_late_call(inputs: Inputs) -> bool:
    """Whether a call from before the baseline now turns out to be untrusted, or may respell one that is."""
    earlier = (entry for entry in inputs.state.ledger.entries if entry.time <= inputs.config.baselined_at)
    return any(inputs.policy.standing(entry.actor) is Standing.SUSPECT for entry in earlier) or any(
        change.trigger.type in CALLS
        and change.time <= inputs.config.baselined_at
        and (inputs.kind.ownership or inputs.policy.standing(change.actor) is not Standing.DEPLOYER)
        for change in inputs.foreign
    )


def _without_outsiders_values(inputs: Inputs, config: Config, authorship: Authorship) -> Config:
    """Puts back what each outsider's value replaced. Where that is not known, there is no baseline."""
    baseline, *others = config.documents
    taken = flatten(baseline.values) | {EXISTS: True}
    untrusted: dict[str, Origin] = {
        atom: origin
        for atom, origin in authorship.replayed.origins.items()
        if origin.former
        and origin.started <= config.baselined_at
        and (atom == EXISTS or field_of(atom) in baseline.values)
        and value_at(taken, atom) == value_at(authorship.replayed.atoms, atom)
    }
    if EXISTS in untrusted or not all(origin.former[0].known for origin in untrusted.values()):
        return inputs.config if inputs.config.main is None else replace(config, documents=(*others,), adopted={})
    if not untrusted:
        return config
    [body] = inputs.kind.documents.amend(
        (baseline,), {atom: origin.former[0].value for atom, origin in untrusted.items()}
    )
    return replace(
        config,
        documents=(_document(inputs.kind, body, BASELINE_SOURCE), *others),
        left_out=tuple(sorted({*config.left_out, *untrusted})),
    )


def _document(kind: Kind, body: Body, source: str) -> Document:
    """AWS accepted these values, so our own constraints are not held against them."""
    document_type = next(each for each in kind.documents.types if each.name == body["kind"])
    return replace(document_type.build(body, At()), source=source)
