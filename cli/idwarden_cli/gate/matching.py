"""Joins a plan's resources into guarded ones, and finds each among those that the deployment knows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from idwarden.config.documents import NOT_YET_KNOWN
from idwarden.kinds import KINDS
from idwarden.kinds.protocol import Kind, Where
from idwarden.model import Place, path_of
from idwarden.model.values import Values
from idwarden.policy.parsing import parse_document
from idwarden.runtime import Runtime
from idwarden_cli.gate.kinds import CHECKS
from idwarden_cli.gate.plan import Plan
from idwarden_cli.importers.drafts import Defaults, Draft, Importer, unknown_in
from idwarden_cli.importers.kinds import IMPORTERS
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
    matches: list[str] = field(default_factory=list)  # IDs that the deployment knows, and that it may be

    @property
    def sides(self) -> list[Side]:
        return [each for each in (self.before, self.after) if each]

    @property
    def resources(self) -> list[Resource]:
        return [each for side in self.sides for each in side.resources]


def planned_resources(runtime: Runtime, plan: Plan, account: str | None) -> Iterator[Planned]:
    if not (plan.before or plan.after):
        return
    statuses = [*runtime.index.statuses()]
    known: dict[tuple[str, str], list[str]] = {}
    for each in statuses:
        known.setdefault((each.kind, path_of(each.resource)), []).append(each.resource)
    for importer in (each for each in IMPORTERS if each.kind in runtime.kinds):
        kind, found = KINDS[importer.kind], dict[str, Planned]()
        checks = CHECKS.get(kind.name)
        for name, resources in (("before", plan.before), ("after", plan.after)):
            resources = checks.prepared(resources, statuses) if checks else resources
            for draft in importer.drafts(resources, Defaults(account, None, lambda _: None)):
                side = _side(runtime, kind, draft)
                # What is replaced has an ID only before, so the two sides are two resources.
                key = (
                    side.id
                    if side.id and NOT_YET_KNOWN not in path_of(side.id)
                    else f"{name} {draft.resource.address}"
                )
                setattr(_entry(found, key, side, kind, importer), name, side)
        for planned in found.values():
            id = planned.sides[0].id or ""
            planned.matches = [each for each in known.get((kind.name, path_of(id)), ()) if _may_be(id, each)]
            yield planned


def _entry(found: dict[str, Planned], key: str, side: Side, kind: Kind, importer: Importer) -> Planned:
    """A plan may say where a resource is on one side only, as when it replaces a provider and so its ARN."""
    if key not in found and side.id == key:
        alike = (each for each in found if path_of(each) == path_of(key) and _may_be(key, each))
        key = next((each for each in alike if not found[each].after), key)
    return found.setdefault(key, Planned(kind, importer))


def _may_be(id: str, known: str) -> bool:
    place, other = Place.of(id), Place.of(known)
    return place.account in (other.account, NOT_YET_KNOWN) and place.region in (other.region, NOT_YET_KNOWN)


def _side(runtime: Runtime, kind: Kind, draft: Draft) -> Side:
    identity = {name: NOT_YET_KNOWN if isinstance(each, Unknown) else each for name, each in draft.identity.items()}
    if kind.scope.where is Where.IDENTITY_CENTER:  # whichever account's credentials made the plan
        identity |= dict(zip(("account", "region"), runtime.settings.identity_center, strict=True))
    unknown = {name: found for name, value in draft.spec.items() if (found := unknown_in(value))}
    spec = {name: value for name, value in draft.spec.items() if name not in unknown}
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
