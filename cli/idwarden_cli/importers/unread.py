"""Resources that look like identity config, of a type that no importer reads. None is dropped in silence."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from idwarden.primitives.text import clip, series
from idwarden_cli.importers.resources import Resource, Type

UNREAD = Type()
_IDENTITY_CENTER = r"\b(sso|ssoadmin|identity center|permission sets?)\b"
_IDENTITY = rf"{_IDENTITY_CENTER}|\b(cognito|identity ?store|oidc|open ?id|saml|user pool)\b"


def unread(file: str, address: str, type_name: str, *, names_a_set: bool = False) -> Iterator[Resource]:
    """`names_a_set` is for custom resources, whose type says nothing of what they do."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", type_name)).lower()
    if names_a_set or re.search(_IDENTITY, words):
        of_sets = re.search(_IDENTITY_CENTER, words) and "application" not in words
        attaches = bool(of_sets and re.search("polic|boundary", words))
        assigns = bool(of_sets and "assign" in words)
        anything = names_a_set and not (attaches or assigns)
        properties = {
            "type": clip(type_name, 200),
            "assigns": assigns or anything,
            "attaches": attaches or anything,
        }
        yield Resource(UNREAD, file, address, properties)


def left_out(file: str, address: str, type: Type, cause: str, warn: Callable[[str], None]) -> Iterator[Resource]:
    """For one that is malformed. The lists that it may have added to are no longer known to be whole."""
    warn(f"{file}: {clip(address, 300)} is left out: {cause}.")
    if not type.main:
        yield from (
            replace(each, properties=each.properties | {"told": True})
            for each in unread(file, address, type.terraform[0] if type.terraform else "")
        )


def warn_of_unread(resources: Sequence[Resource], warn: Callable[[str], None]) -> None:
    addresses: dict[tuple[str, str], list[str]] = {}
    for each in resources:
        if each.type is UNREAD and "told" not in each.properties:
            addresses.setdefault((each.file, each.get("type")), []).append(clip(each.address, 300))
    for (file, type), found in addresses.items():
        warn(f"{file}: {series(found, 3)}: left out, because idwarden does not read the type {type}.")
