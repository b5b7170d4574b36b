"""Joins a plan's resources into guarded ones, and finds each among those that the deployment knows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from idwarden.config.documents import NOT_YET_KNOWN, Body
from idwarden.kinds import KINDS
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import Place, Record, path_of
from idwarden.model.values import EXISTS, Values
from idwarden.policy.parsing import parse_document
from idwarden.runtime import Runtime
from idwarden_cli.gate.findings import why_unknown
from idwarden_cli.gate.plan import SOME_ACCOUNT, Plan
from idwarden_cli.gate.policy_documents import STAND_IN
from idwarden_cli.gate.registry import CHECKS
from idwarden_cli.importers.drafts import Defaults, Draft, Importer, unknown_in
from idwarden_cli.importers.registry import IMPORTERS
from idwarden_cli.importers.resources import Resource, Unknown


@dataclass
class Side:
    """A guarded resource before or after the plan."""

    draft: Draft
    id: str | None  # None if what identifies it is not valid. Parts of it may not be known yet
    values: Values
    unknown: dict[str, str]  # by field that the code sets: why the plan does not have its value
    errors: list[str]  # what AWS would refuse

    @property
    def resources(self) -> list[Resource]:
        return [self.draft.resource, *self.draft.parts]


@dataclass
class Planned:
    kind: Kind
    importer: Importer
    before: Side | None = None
    after: Side | None = None
    at_least: Values = field(default_factory=dict)  # afterwards, of a list with unknown members, the known ones
    matches: list[str] = field(default_factory=list)  # IDs that the deployment knows, and that it may be

    @property
    def sides(self) -> list[Side]:
        return [each for each in (self.before, self.after) if each]

    @property
    def resources(self) -> list[Resource]:
        return [each for side in self.sides for each in side.resources]


def planned_resources(runtime: Runtime, plan: Plan) -> Iterator[Planned]:
    if not (plan.before or plan.after):
        return
    statuses = [*runtime.index.statuses()]
    known: dict[tuple[str, str], list[str]] = {}
    for each in statuses:
        known.setdefault((each.kind, path_of(each.resource)), []).append(each.resource)
    for importer in (each for each in IMPORTERS if each.kind in runtime.kinds):
        kind = KINDS[importer.kind]
        before, after, at_least = (
            _sides(runtime, importer, each, statuses, plan.account)
            for each in (plan.before, plan.after, plan.at_least)
        )
        least = {each.draft.resource.address: each.values for each in at_least}
        for planned in _paired(kind, importer, before, after):
            id = planned.sides[0].id or ""
            planned.matches = [each for each in known.get((kind.name, path_of(id)), ()) if _may_be(id, each)]
            planned.at_least = least.get(planned.after.draft.resource.address, {}) if planned.after else {}
            yield planned


def _sides(
    runtime: Runtime, importer: Importer, resources: list[Resource], statuses: list[Record], account: str | None
) -> list[Side]:
    resources = checks.prepared(resources, statuses) if (checks := CHECKS.get(importer.kind)) else resources
    drafts = importer.drafts(resources, Defaults(account, None, lambda _: None))
    return [_side(runtime, KINDS[importer.kind], draft) for draft in drafts]


def _paired(kind: Kind, importer: Importer, before: list[Side], after: list[Side]) -> list[Planned]:
    """By ID. What is made anew may lack an ID or an account, and is then known by its address or name."""
    found = [Planned(kind, importer, side) for side in before]
    by_id = {side.id: each for side, each in zip(before, found, strict=True) if side.id}
    by_address = {side.draft.resource.address: each for side, each in zip(before, found, strict=True)}
    staying = {side.id for side in after}
    destroyed: dict[str, list[Planned]] = {}
    for id in by_id.keys() - staying:
        destroyed.setdefault(path_of(id), []).append(by_id[id])
    for side in after:
        id = side.id or NOT_YET_KNOWN
        same = by_address.get(side.draft.resource.address)
        renamed = (
            same and NOT_YET_KNOWN not in path_of(id) and side.id and path_of(id) != path_of(same.sides[0].id or "")
        )
        earlier = (None if renamed else same) if NOT_YET_KNOWN in id and same else by_id.get(id)
        namesakes = [each for each in destroyed.get(path_of(id), ()) if _may_be(id, each.sides[0].id or "")]
        if earlier is None and len(namesakes) == 1:
            earlier = namesakes[0]
        if earlier is None or earlier.after:
            found.append(earlier := Planned(kind, importer))
        earlier.after = side
    return found


def _may_be(id: str, known: str) -> bool:
    place, other = Place.of(id), Place.of(known)
    return place.account in (other.account, NOT_YET_KNOWN) and place.region in (other.region, NOT_YET_KNOWN)


def defaults_of(kind: Kind) -> Values:
    return CHECKS[kind.name].defaults if kind.name in CHECKS else {}


def _is_made_up(value: Any) -> bool:
    return isinstance(value, Unknown) or value == SOME_ACCOUNT or STAND_IN in str(value)


def _split(spec: Body, fields: Values) -> tuple[Body, dict[str, Unknown]]:
    """What is known, and why the rest is not. In a group of fields, each is known or not by itself."""
    known, unknown = {}, dict[str, Unknown]()
    for name, value in spec.items():
        if isinstance(value, dict) and value and all(f"{name}.{leaf}" in fields for leaf in value):
            known[name], inner = _split(value, {})
            unknown |= {f"{name}.{leaf}": each for leaf, each in inner.items()}
        elif found := unknown_in(value):
            unknown[name] = found
        else:
            known[name] = value
    return known, unknown


def _side(runtime: Runtime, kind: Kind, draft: Draft) -> Side:
    identity = {name: NOT_YET_KNOWN if _is_made_up(each) else each for name, each in draft.identity.items()}
    if kind.scope.where is Where.IDENTITY_CENTER:  # whichever account's credentials made the plan
        identity |= dict(zip(("account", "region"), runtime.settings.identity_center, strict=True))
    spec, unknown = _split(draft.spec, defaults_of(kind))
    document, problems = parse_document({"kind": kind.name, **identity, "spec": spec})
    errors = [each for each in problems if not each.warning]
    named = document is not None and all(each.path[:1] == ("spec",) for each in errors)
    return Side(
        draft,
        document.resource if document and named else None,
        document.values if document else {},
        {name: each.why for name, each in unknown.items() if not each.quiet},
        [f"{'.'.join(str(step) for step in each.path if step != 'spec')}: {each.message}" for each in errors],
    )


def values_at_least(planned: Planned, live: Values) -> Values:
    """Without what the plan may give to this resource or to another."""
    return values_after(
        replace(planned, after=planned.after and replace(planned.after, values=planned.at_least)), live
    )


def values_after(planned: Planned, live: Values) -> Values:
    """A tool sends its own attributes whole. Of a list made of resources, it touches only the members it has."""
    before, after = planned.before, planned.after
    if after is None and before and before.draft.resource.file and before.draft.resource not in before.draft.parts:
        return {}
    old, new = before.values if before else {}, after.values if after else {}
    unsure = after.unknown if after else {}
    defaults = {} if live or before else defaults_of(planned.kind)
    result = (
        {name: each for name, each in defaults.items() if not why_unknown(unsure, name)} | live | {EXISTS: True}
    )
    for name in old | new:
        if why_unknown(unsure, name):
            continue
        if name in planned.importer.piecemeal and not (after and name in after.draft.whole):
            result[name] = sorted({*live.get(name, ())} - {*old.get(name, ())} | {*new.get(name, ())})
        elif name in new:
            result[name] = new[name]
        elif before and any(
            each.address not in {part.address for part in (after.resources if after else ())}
            for each in before.draft.parts
        ):
            result[name] = [] if isinstance(old[name], list) else None  # the resource that set it is destroyed
    for name in unsure.keys() & planned.at_least.keys():
        others = live.get(name, ()) if name in planned.importer.piecemeal else ()
        if isinstance(members := planned.at_least[name], list):
            result[name] = sorted({*others, *members})
    return result
