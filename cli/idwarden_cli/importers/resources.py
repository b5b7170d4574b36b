"""What a reader finds in a file, in a form that no longer depends on the tool that wrote it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from idwarden.primitives.text import clip

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Type:
    """A type of resource that an importer reads, and what each tool calls it."""

    terraform: tuple[str, ...] = ()
    pulumi: tuple[str, ...] = ()  # by module and class: `aws:iam/role:Role` is `iam:Role`
    cloudformation: tuple[str, ...] = ()
    main: bool = False  # it becomes a document, to which other types may add
    context: bool = False  # one that adds to no document is no identity config, such as a role for Lambda
    data_source: "Type | None" = None  # what it counts as when it is only looked up, if others learn from that
    id_attribute: str | None = None  # CloudFormation's name for the last part of its physical ID
    joined_by: str | None = None  # the attribute with which other resources name it. It is an ARN
    plan_warnings: Callable[[Json, "Resource"], Iterable[str]] = lambda before, planned: ()


@dataclass(frozen=True)
class Unknown:
    """Stands for a value that the file does not have, or that must not be printed."""

    why: str  # follows the field's name in a warning
    pending: bool = False  # the next deployment gives it a value
    quiet: bool = False  # nobody asked for a value, so nobody misses it
    written: Any = field(default=None, repr=False, compare=False)  # the expression, where the file has one


ABSENT = Unknown("is not in the file", quiet=True)
SECRET = Unknown("is secret")
PENDING = Unknown("is known only after apply", pending=True)
COMPUTED = Unknown(PENDING.why, pending=True, quiet=True)


class Malformed(Exception):
    """Says which part of a file is not as its tool writes it. It never quotes a value."""


@dataclass(frozen=True)
class Resource:
    type: Type
    file: str
    address: str
    properties: Json  # by folded name
    account: str | None = None
    region: str | None = None
    neighbours: tuple[str | None, str | None] = (None, None)  # account and region of its provider's other resources
    proposed: bool = False  # from a plan or a template, so AWS has not accepted it yet
    declared: Json = field(default_factory=dict)  # what its author wrote, where the file keeps that apart
    described: bool = False  # from the AWS CLI
    doubt: Unknown | None = None  # why a list that it adds to cannot be taken as whole
    watched: bool = False  # the deployment watches it, so it gets a draft whatever it holds
    addressable: bool = False  # its address names it in code that `patch` can write

    @property
    def where(self) -> str:
        return f"{self.file}: {clip(self.address, 300)}"

    def get(self, *names: str) -> Any:
        return lookup(self.properties, *names)


def fold(name: str) -> str:
    """The tools spell a property `callback_urls`, `callbackUrls` and `CallbackURLs`."""
    return name.replace("_", "").lower()


def folded(properties: Json) -> Json:
    return {fold(name): value for name, value in properties.items()}


def lookup(properties: Json, *names: str) -> Any:
    return next((properties[key] for key in map(fold, names) if key in properties), ABSENT)


def block(value: Any) -> Json | Unknown:
    """A nested object, which Terraform writes as a list of one or none."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if isinstance(value, Unknown):
        return value
    return folded(value or {}) if value is None or isinstance(value, dict) else Unknown("is not an object")


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def mapping_in(parent: Json, key: str) -> Json:
    value = parent.get(key)
    if value is not None and not isinstance(value, dict):
        raise Malformed(f"{clip(key, 80)} is not an object")
    return value or {}


def mappings_in(parent: Json, key: str) -> list[Json]:
    value = parent.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise Malformed(f"{key} is not a list of objects")
    return value or []


def place_in(arn: Any) -> tuple[str | None, str | None]:
    """The account and region that an ARN names."""
    match = re.match(r"arn:[\w-]+:[\w-]+:([a-z0-9-]*):([0-9]{12})?:", text_of(arn))
    return (match[2], match[1] or None) if match else (None, None)


def agreed(places: set[tuple[str | None, str | None]]) -> tuple[str | None, str | None]:
    """The account and the region, each if all who name one name the same."""
    accounts, regions = ({place[index] for place in places if place[index]} for index in (0, 1))
    return accounts.pop() if len(accounts) == 1 else None, regions.pop() if len(regions) == 1 else None


def described(type: Type, file: str, address: str, reply: Json, fields: Iterable[str] = ()) -> Resource:
    """A reply leaves out the `fields` that are at their defaults, where other files leave out the unmanaged."""
    return Resource(type, file, address, folded(dict.fromkeys(fields) | reply), described=True)
