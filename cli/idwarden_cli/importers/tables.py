"""What the importers of table kinds share: each field is found by its API name, however a tool spells it."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from idwarden.config.documents import Body
from idwarden.kinds.table import KeyedList
from idwarden.kinds.table.fields import Field
from idwarden_cli.importers.drafts import Defaults
from idwarden_cli.importers.resources import ABSENT, Resource, Unknown, block, lookup, text_of


def value_at(data: Any, *paths: str) -> Any:
    """The value at the first of these dotted paths that is there. Each tool has its own idea of plurals."""
    for path in paths:
        value = data
        for step in path.split("."):
            value = (
                value
                if isinstance(value := block(value), Unknown)
                else lookup(value, step, f"{step}s", step.removesuffix("s"))
            )
        if value is not ABSENT:
            return value
    return ABSENT


def spec_of(fields: Iterable[Field], resource: Resource, aliases: Mapping[str, str] = {}) -> Body:
    """Flat, by the fields' dotted names. Terraform's and Pulumi's names are mostly the documents' own."""
    return {
        field.name: converted(
            field, value_at(resource.properties, *filter(None, (aliases.get(field.name), field.api, field.name)))
        )
        for field in fields
    }


def converted(field: Field, value: Any) -> Any:
    if isinstance(value, Unknown):
        return value
    if value in (None, "", [], {}):
        return ABSENT if field.default is None else field.type.to_spec(field.default)
    if isinstance(field.type, KeyedList) and isinstance(value, list):
        return [entry_of(field.type, each) for each in value]
    return value


def entry_of(type: KeyedList, given: Any) -> Body:
    found = {name: value_at(given, api, name) for name, api in type.keys.items()}
    return {name: value for name, value in found.items() if value not in (ABSENT, None, "")}


def nested(flat: Body) -> Body:
    """A group of fields of which none is known is itself unknown."""
    spec: Body = {}
    for name, value in flat.items():
        outer, _, inner = name.partition(".")
        if not inner:
            spec[name] = value
        elif not (isinstance(value, Unknown) and value.quiet):
            spec.setdefault(outer, {})[inner] = value
    return spec


def each_of(value: Any, convert: Callable[[Any], list[Any]]) -> Any:
    """For a list or a single block, which may be unknown."""
    if isinstance(value, Unknown):
        return value
    return [
        each for item in (value if isinstance(value, list) else [value] if value else []) for each in convert(item)
    ]


def regional(resource: Resource, defaults: Defaults, id: Any = None) -> Body:
    """Cognito's IDs start with their region."""
    stated = re.match(r"[a-z]{2,4}(-[a-z]+)+-[0-9]+(?=[_:])", text_of(id))
    return {
        "account": defaults.account_of(resource),
        "region": defaults.region_of(resource, stated[0] if stated else None),
    }


def parts_of(id: Any, parts: Iterable[Resource], key: str) -> list[Resource] | Unknown:
    """The parts that name a resource. Unknown if one that names nothing yet may belong to it."""
    named = [(part, part.get(key)) for part in parts]
    if stray := next((part for part, value in named if isinstance(value, Unknown) or part.doubt), None):
        return Unknown(f"is in doubt: the file does not say what {stray.address} belongs to")
    return [part for part, value in named if value == id]
