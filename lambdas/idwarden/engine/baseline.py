"""Taking what is live as the desired config, without any value that no deployer introduced. Pure."""

from collections.abc import Callable

from idwarden.config.documents import BASELINE_SOURCE, Body, Config, Document
from idwarden.config.policy import Standing
from idwarden.config.shapes import At
from idwarden.engine.attribute import Attribution
from idwarden.engine.case import CALLS, Case
from idwarden.engine.state import Origin
from idwarden.frozen import replace
from idwarden.kinds.protocol import Kind, Live
from idwarden.values import EXISTS, MAIN_PART, field_of, flatten, value_at


def captured(kind: Kind, resource: str, live: Live, source: str) -> Document:
    """The live resource as a document."""
    return _document(kind, kind.capture(resource, live), source)


def wants_baseline(case: Case) -> bool:
    return case.policy.new_resources == "baseline" and not (case.config.main or case.config.forgotten)


def with_baseline(case: Case, live: Live, attribute_unmanaged: Callable[[], Attribution], now: float) -> Config:
    """The config, with a baseline if one is due, or with a baseline corrected for a call that was reported late."""
    config = case.config
    if case.previewing or not live.exists or live.ephemeral or MAIN_PART not in live.parts:
        return config
    judging = case.watched and not live.expected
    if config.baseline and judging and _has_late_call(case):
        return _without_strangers(case, config, attribute_unmanaged())
    # Edits that have yet to take effect are nobody's decision, and a baseline would have `enforce` publish them.
    if not wants_baseline(case) or any(map(live.values.get, case.kind.derived)):
        return config
    config = replace(
        config, documents=(captured(case.kind, case.resource, live, BASELINE_SOURCE), *config.documents)
    )
    if not judging:
        return config
    return _without_strangers(case, replace(config, baselined_at=now, left_out=()), attribute_unmanaged())


def _has_late_call(case: Case) -> bool:
    return any(
        change.trigger.type in CALLS
        and change.time <= case.config.baselined_at
        and case.policy.standing(change.actor) is not Standing.DEPLOYER
        for change in case.foreign
    )


def _without_strangers(case: Case, config: Config, attribution: Attribution) -> Config:
    """Puts back what each stranger's value replaced. Where that is not known, there is no baseline."""
    baseline, *others = config.documents
    taken = flatten(baseline.values) | {EXISTS: True}
    strangers: dict[str, Origin] = {
        atom: origin
        for atom, origin in attribution.replayed.origins.items()
        if origin.former
        and origin.started <= config.baselined_at
        and (atom == EXISTS or field_of(atom) in baseline.values)
        and value_at(taken, atom) == value_at(attribution.replayed.atoms, atom)
    }
    if EXISTS in strangers or not all(origin.former[0].known for origin in strangers.values()):
        return case.config if case.config.main is None else replace(config, documents=(*others,), adopted={})
    if not strangers:
        return config
    [body] = case.kind.amend((baseline,), {atom: origin.former[0].value for atom, origin in strangers.items()})
    return replace(
        config,
        documents=(_document(case.kind, body, BASELINE_SOURCE), *others),
        left_out=tuple(sorted({*config.left_out, *strangers})),
    )


def _document(kind: Kind, body: Body, source: str) -> Document:
    """AWS accepted these values, so our own constraints are not held against them."""
    document_type = next(each for each in kind.documents if each.name == body["kind"])
    return replace(document_type.build(body, At()), source=source)
