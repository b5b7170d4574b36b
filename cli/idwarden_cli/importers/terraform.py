"""Terraform's and OpenTofu's state: the file itself, and what `show -json` prints of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from json import dumps
from typing import Any

from idwarden_cli.importers.registry import TERRAFORM
from idwarden_cli.importers.resources import (
    SECRET,
    Json,
    Malformed,
    Resource,
    Type,
    agreed,
    folded,
    mapping_in,
    mappings_in,
    place_in,
    text_of,
)
from idwarden_cli.importers.unread import left_out, unread

# These only join resources to each other, and are never printed.
_JOINING = ("permission_set_arn", "value")


def read_state(file: str, state: Json, warn: Callable[[str], None]) -> Iterator[Resource]:
    if state.get("version") not in (4, "4", "4.0"):
        raise Malformed("this state is not of version 4. Import what `terraform show -json` prints")
    places: dict[str, set[tuple[str | None, str | None]]] = defaultdict(set)
    found = []
    for entry in mappings_in(state, "resources"):
        provider, type = text_of(entry.get("provider")), type_of(entry)
        if not type:
            with suppress(Malformed):  # it is only context
                places[provider].update(_provider_place(entry, each) for each in mappings_in(entry, "instances"))
            found += [(provider, each) for each in unread_in(file, entry, _address(entry, {}))]
            continue
        for instance in mappings_in(entry, "instances"):
            address = _address(entry, instance)
            try:
                places[provider].add(_provider_place(entry, instance))
                if not instance.get("deposed"):
                    found.append((provider, resource(type, file, address, _attributes(instance), instance)))
            except Malformed as error:
                found += [(provider, each) for each in left_out(file, address, type, str(error), warn)]
    shared = {provider: agreed(each) for provider, each in places.items()}
    return (replace(each, neighbours=shared[provider]) for provider, each in found)


def read_shown(file: str, values: Json) -> Iterator[Resource]:
    for entry in module_resources(mapping_in(values, "root_module")):
        if (type := type_of(entry)) and not entry.get("deposed_key"):
            attributes = masked(mapping_in(entry, "values"), marked(entry.get("sensitive_values")))
            yield resource(type, file, text_of(entry.get("address")), attributes, entry)
        elif not type:
            yield from unread_in(file, entry, text_of(entry.get("address")))


def unread_in(file: str, entry: Json, address: str) -> Iterator[Resource]:
    if entry.get("mode") != "data":
        yield from unread(file, address, text_of(entry.get("type")))


def module_resources(module: Json) -> Iterator[Json]:
    yield from mappings_in(module, "resources")
    for child in mappings_in(module, "child_modules"):
        yield from module_resources(child)


def type_of(entry: Json) -> Type | None:
    """A data source describes what is somebody else's, so it counts only as context."""
    type = TERRAFORM.get(text_of(entry.get("type")))
    return type.data_source if type and entry.get("mode") == "data" else type


def resource(type: Type, file: str, address: str, attributes: Json, instance: Json) -> Resource:
    identity = mapping_in(instance, "identity")
    return Resource(
        type,
        file,
        address,
        folded(attributes),
        account=text_of(identity.get("account_id")) or None,
        region=text_of(attributes.get("region")) or None,
        addressable=True,
    )


def masked(attributes: Json, sensitive: Iterable[str]) -> Json:
    return attributes | {name: SECRET for name in sensitive if name not in _JOINING}


def marked(marks: Any) -> list[str]:
    """The attributes with a `true` anywhere in them, in a tree that mirrors a resource's values."""
    return [name for name, mark in marks.items() if _any_true(mark)] if isinstance(marks, dict) else []


def _any_true(mark: Any) -> bool:
    children = mark.values() if isinstance(mark, dict) else mark if isinstance(mark, list) else ()
    return mark is True or any(map(_any_true, children))


def _attributes(instance: Json) -> Json:
    if not (attributes := mapping_in(instance, "attributes")):
        raise Malformed("it has no attributes")
    return masked(attributes, _sensitive(instance))


def _sensitive(instance: Json) -> Iterator[str]:
    paths = instance.get("sensitive_attributes") or []
    for path in paths if isinstance(paths, list) else [None]:
        step = path[0] if isinstance(path, list) and path else path
        if not isinstance(step, dict):
            raise Malformed("sensitive_attributes is not a list of paths")
        yield text_of(step.get("value"))


def _address(entry: Json, instance: Json) -> str:
    name = ".".join(filter(None, (text_of(entry.get(key)) for key in ("module", "type", "name"))))
    return f"{name}[{dumps(instance['index_key'], ensure_ascii=False)}]" if "index_key" in instance else name


def _provider_place(entry: Json, instance: Json) -> tuple[str | None, str | None]:
    """What one resource shows of the account and region that its provider works in."""
    attributes, identity = mapping_in(instance, "attributes"), mapping_in(instance, "identity")
    if entry.get("mode") != "data":
        account, region = place_in(attributes.get("arn"))
        # The ARN of a member account, a shared resource and the like may name an account other than the caller's.
        foreign = text_of(entry.get("type")).startswith(
            ("aws_organizations_", "aws_ram_", "aws_ssoadmin_", "awscc_organizations_")
        )
        return text_of(identity.get("account_id")) or (None if foreign else account), region
    if entry.get("type") == "aws_caller_identity":
        return text_of(attributes.get("account_id")), None
    return None, text_of(attributes.get("id")) if entry.get("type") == "aws_ssoadmin_instances" else None
