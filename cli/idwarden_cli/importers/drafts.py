"""A document in the making: its identity, its spec, and a warning for all that had to be left out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from idwarden.config.documents import NOT_YET_KNOWN, Body
from idwarden.config.shapes import Problem
from idwarden.policy.parsing import parse_document
from idwarden.primitives.text import clip, printable
from idwarden_cli.errors import Failure
from idwarden_cli.importers.resources import SECRET, Json, Resource, Type, Unknown, place_in


@dataclass(frozen=True)
class Defaults:
    """The account and region from the command line, for resources whose file does not say."""

    account: str | None
    region: str | None
    warn: Callable[[str], None]

    def account_of(self, resource: Resource, stated: str | None = None) -> str | Unknown:
        own = stated or place_in(resource.get("arn"))[0] or resource.account
        return own or self.account or resource.neighbours[0] or Unknown("is not in the file: pass --account")

    def region_of(self, resource: Resource, stated: str | None = None) -> str | Unknown:
        own = stated or resource.region
        return own or self.region or resource.neighbours[1] or Unknown("is not in the file: pass --region")


@dataclass(frozen=True)
class Draft:
    """Any value of its identity or its spec may be `Unknown`."""

    kind: str
    resource: Resource
    identity: Body
    spec: Body
    parts: Sequence[Resource] = ()  # the other resources that add to it
    whole: Sequence[str] = ()  # piecemeal lists of which one resource here owns every member


def finish(draft: Draft, warn: Callable[[str], None]) -> tuple[str, Body] | None:
    """The resource's ID and its document, or None if the ID is a secret."""
    where = draft.resource.where
    if (identity := _identity(draft, warn)) is None:
        return None
    spec = {}
    for name, value in draft.spec.items():
        if not (unknown := unknown_in(value)):
            spec[name] = value
        elif not unknown.quiet:
            warn(f"{where}: {name} {unknown.why}, and is left unmanaged.")
    while True:
        document, problems = parse_document({"kind": draft.kind, **identity, **_address(draft), "spec": spec})
        errors = [problem for problem in problems if not problem.warning]
        if document is None or any(problem.path[0] != "spec" for problem in errors):
            raise Failure(*(f"{where}: {_sentence(problem)}" for problem in errors))
        refused = {str(problem.path[1]) for problem in errors} & spec.keys()
        # A value that has yet to be deployed stays, so that `validate` stops it before AWS does.
        outcome = "`validate` will refuse it." if draft.resource.proposed else "It is left unmanaged."
        for problem in errors:
            warn(f"{where}: {_sentence(problem)} {outcome}")
        if draft.resource.proposed or not refused:
            canonical = {name: value if name in refused else document.spec[name] for name, value in spec.items()}
            return document.resource, document.body | {"spec": canonical}
        spec = {name: value for name, value in spec.items() if name not in refused}


def _address(draft: Draft) -> Body:
    named = draft.resource.addressable and draft.resource not in draft.parts and draft.resource.address.strip()
    return {"address": clip(printable(draft.resource.address), 1000)} if named else {}


def unknown_in(value: Any) -> Unknown | None:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value if isinstance(value, Unknown) else next(filter(None, map(unknown_in, children)), None)


def _identity(draft: Draft, warn: Callable[[str], None]) -> Body | None:
    unknown = {name: value for name, value in draft.identity.items() if isinstance(value, Unknown)}
    if not unknown:
        return draft.identity
    reasons = "; ".join(f"{name} {value.why}" for name, value in unknown.items())
    if draft.resource.proposed:
        warn(f"{draft.resource.where}: {reasons}. The document can be validated, and not applied.")
        return draft.identity | dict.fromkeys(unknown, NOT_YET_KNOWN)
    if SECRET not in unknown.values():
        raise Failure(f"{draft.resource.where}: {reasons}.")
    warn(f"{draft.resource.where} is left out: {reasons}. `idwarden capture` can read it from AWS.")
    return None


def _sentence(problem: Problem) -> str:
    name = next((step for step in problem.path if step != "spec"), "spec")
    return f"{name}: {problem.message}"


@dataclass(frozen=True)
class Importer:
    """All that `import` knows of one kind."""

    kind: str
    types: tuple[Type, ...]
    drafts: Callable[[Sequence[Resource], Defaults], Iterable[Draft]]
    read_reply: Callable[[str, Json], list[Resource] | None] = lambda file, reply: None
    """From a file's name and what the AWS CLI printed. None if that is not about this kind."""
    listings: Mapping[str, str] = field(default_factory=dict)
    """By the key of a reply that only names resources: the command that describes one."""
    piecemeal: tuple[str, ...] = ()
    """The lists to which each resource adds a member, so that the tool leaves other members alone."""
