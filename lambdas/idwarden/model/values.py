"""A resource's settings as plain values, and the atoms into which they split.

A list is a set of strings; anything else is compared whole. An atom is the smallest thing that can have an
author: a scalar (`session_duration`), or one member of a set (`audiences:data`, which is true or false).
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from idwarden.primitives.frozen import frozen

Values = dict[str, Any]
Atoms = dict[str, Any]

EXISTS = "exists"
MAIN_PART = ""
UNLISTED = "unlisted."  # then an API path: the atom of a field that the kind's table lacks, whose value is a digest
UNLISTED_SCOPE = "unlisted scope"  # says which fields those were, since digests compare only within one scope


def member_atom(field: str, member: str) -> str:
    return f"{field}:{member}"


def field_of(atom: str) -> str:
    return atom.partition(":")[0]


def is_member(atom: str) -> bool:
    return ":" in atom


def is_unlisted(atom: str) -> bool:
    return atom.startswith(UNLISTED)


def flatten(values: Values) -> Atoms:
    atoms: Atoms = {}
    for field, value in values.items():
        if isinstance(value, list):
            atoms.update((member_atom(field, member), True) for member in value)
        else:
            atoms[field] = value
    return atoms


def value_at(atoms: Mapping[str, Any], atom: str) -> Any:
    return atoms.get(atom, False if is_member(atom) else None)


def put(atoms: Atoms, atom: str, value: Any) -> None:
    """Sets an atom in place. An absent member has no entry."""
    if value is False and is_member(atom):
        atoms.pop(atom, None)
    else:
        atoms[atom] = value


def overlay(values: Values, edits: Mapping[str, Any]) -> Values:
    """`values` with some atoms, or whole fields, set anew."""
    result = dict(values)
    sets: dict[str, set[str]] = {}
    for atom, value in edits.items():
        field, separator, member = atom.partition(":")
        if not separator:
            result[field] = value
            continue
        if field not in sets:
            sets[field] = set(result.get(field) or ())
        if value:
            sets[field].add(member)
        else:
            sets[field].discard(member)
    return result | {field: sorted(members) for field, members in sets.items()}


@frozen
class Difference:
    atom: str
    desired: Any
    live: Any

    @property
    def field(self) -> str:
        return field_of(self.atom)

    @property
    def member(self) -> str:
        return self.atom.partition(":")[2]


def differences(desired: Values, live: Values) -> list[Difference]:
    """Where `live` departs from `desired`. A field that `desired` leaves out is unmanaged."""
    found = []
    for field, wanted in desired.items():
        actual = live.get(field)
        if isinstance(wanted, list):
            members = set(wanted)
            found += [
                Difference(member_atom(field, member), member in members, member not in members)
                for member in sorted(members.symmetric_difference(actual or ()))
            ]
        elif wanted != actual:
            found.append(Difference(field, wanted, actual))
    return found


def by_field(found: Iterable[Difference]) -> dict[str, list[Difference]]:
    groups: dict[str, list[Difference]] = {}
    for difference in found:
        groups.setdefault(difference.field, []).append(difference)
    return groups


def missing_and_extra(found: list[Difference]) -> tuple[list[str], list[str]]:
    return [each.member for each in found if each.desired], [each.member for each in found if each.live]


def digest(value: Any, length: int = 16) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]
