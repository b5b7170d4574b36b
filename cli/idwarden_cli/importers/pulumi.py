"""What `pulumi stack export` prints, for the aws and aws-native providers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from idwarden_cli.importers.registry import PULUMI
from idwarden_cli.importers.resources import (
    ABSENT,
    PENDING,
    SECRET,
    Json,
    Resource,
    Unknown,
    agreed,
    fold,
    folded,
    mapping_in,
    mappings_in,
    place_in,
    text_of,
)
from idwarden_cli.importers.unread import unread

# Pulumi's fixed marks: the key of an object that wraps a secret, and the text of a value that is not known yet.
_WRAPPER, _NOT_KNOWN = "4dabf18193072939515e22adb298388d", "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_IGNORED = Unknown("is under ignoreChanges")


def read_export(file: str, deployment: Json) -> Iterator[Resource]:
    entries = [
        each
        for each in mappings_in(deployment, "resources")
        if not each.get("delete") and not each.get("pendingReplacement")
    ]
    regions = {
        f"{entry.get('urn')}::{entry.get('id')}": text_of(mapping_in(entry, "inputs").get("region"))
        for entry in entries
        if text_of(entry.get("type")).startswith("pulumi:providers:")
    }
    places: dict[str, set[tuple[str | None, str | None]]] = defaultdict(set)
    for entry in entries:
        if not entry.get("external") and not re.search(":(organizations|ram|sso)", text_of(entry.get("type"))):
            places[text_of(entry.get("provider"))].add(place_in(mapping_in(entry, "outputs").get("arn")))
    shared = {provider: agreed(each) for provider, each in places.items()}
    for entry in entries:
        token = re.fullmatch(r"aws(?:-native)?:(\w+)(?:/\w+)?:(\w+)", text_of(entry.get("type")))
        type = PULUMI.get(f"{token[1]}:{token[2]}") if token else None
        if not type and entry.get("custom") and not entry.get("external"):
            yield from unread(file, text_of(entry.get("urn")).rpartition("::")[2], text_of(entry.get("type")))
        # An external resource was read with `get`, as a data source is.
        if type := type.data_source if type and entry.get("external") else type:
            provider, (properties, inputs) = text_of(entry.get("provider")), _properties(entry)
            yield Resource(
                type,
                file,
                text_of(entry.get("urn")).rpartition("::")[2],
                properties,
                region=text_of(properties.get("region")) or regions.get(provider) or None,
                neighbours=shared.get(provider, (None, None)),
                declared=inputs,
            )


def _properties(entry: Json) -> tuple[Json, Json]:
    inputs, outputs = (
        {name: _unknown_in(value) or value for name, value in folded(mapping_in(entry, key)).items()}
        for key in ("inputs", "outputs")
    )
    properties = inputs | outputs | {"id": entry.get("id", ABSENT)}
    for name in _named(entry, "ignoreChanges"):
        for key in [*inputs] if name == "*" else [name]:
            if key in ("clientidlists", "clientidlist") and inputs.get(key) != outputs.get(key):
                continue  # no refresh has copied other teams' audiences into the inputs
            if key in properties and key not in ("id", "userpoolid", "name", "url", "permissionsetarn"):
                properties[key] = inputs[key] = _IGNORED
    secrets = {name for name, value in (*inputs.items(), *outputs.items()) if value is SECRET}
    hidden = dict.fromkeys(secrets.union(_named(entry, "additionalSecretOutputs")), SECRET)
    return properties | hidden, inputs | {name: SECRET for name in hidden if name in inputs}


def _named(entry: Json, option: str) -> list[str]:
    """The properties at the start of an option's paths."""
    paths = entry.get(option)
    return [fold(re.split(r"[.\[]", text_of(each))[0]) for each in paths] if isinstance(paths, list) else []


def _unknown_in(value: Any) -> Unknown | None:
    if isinstance(value, dict) and _WRAPPER in value:
        return SECRET
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return PENDING if value == _NOT_KNOWN else next(filter(None, map(_unknown_in, children)), None)
