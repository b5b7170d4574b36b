"""The types of field. Each knows a value's three forms: in a document, in AWS's API, and as the engine compares it.

The engine knows only scalars and sets of texts. So each entry of a map or of a list of objects becomes one text,
which is one atom with an author of its own.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from idwarden.aws.policies import policy_from
from idwarden.config.shapes import BOOLEAN, Shape, dictionary, duration, listing, mapping
from idwarden.model.events import HIDDEN, pick
from idwarden.primitives.durations import UNITS, format_duration, parse_duration
from idwarden.primitives.text import show


class FieldType:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def from_api(self, given: Any) -> Any:
        """Raises `TypeError` for a value of an unexpected type."""
        return given

    def to_api(self, value: Any) -> Any:
        return value

    def from_spec(self, written: Any) -> Any:
        return written

    def to_spec(self, value: Any) -> Any:
        return value

    def spell(self, member: str) -> str:
        """One member of a set, for a sentence."""
        return member

    def slot_of(self, member: str) -> str:
        """The same for members of which a set can have only one."""
        return member


class Scalar(FieldType):
    def __init__(self, shape: Shape, python_type: type = str) -> None:
        super().__init__(shape)
        self._python_type = python_type

    def from_api(self, given: Any) -> Any:
        return _expect(given, self._python_type)


FLAG = Scalar(BOOLEAN, bool)


class Duration(FieldType):
    """The API gives a number of `unit`."""

    def __init__(self, shortest: str, longest: str, unit: str = "seconds") -> None:
        super().__init__(duration(shortest, longest, unit))
        self._seconds = UNITS[unit]

    def from_api(self, given: Any) -> Any:
        return format_duration(_expect(given, int) * self._seconds)

    def to_api(self, value: Any) -> Any:
        return parse_duration(value) // self._seconds


class Struct(FieldType):
    """A small object that is compared whole. `keys` gives the API's names, and `tidy` gives one spelling."""

    def __init__(self, shape: Shape, keys: Mapping[str, str], tidy: Callable[[dict[str, Any]], Any]) -> None:
        super().__init__(shape.then(lambda written: written if written is None else tidy(written)))
        self.keys = keys
        self._tidy = tidy

    def from_api(self, given: Any) -> Any:
        return self._tidy(_picked(given, self.keys))

    def to_api(self, value: Any) -> Any:
        return {self.keys[key]: each for key, each in value.items()}


class Policy(FieldType):
    """An IAM policy, compared whole and by meaning."""

    def from_api(self, given: Any) -> Any:
        return policy_from(given)

    def to_api(self, value: Any) -> Any:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Secret(FieldType):
    """Only whether it is set. Its value goes no further than here, so it cannot be written back."""

    def __init__(self) -> None:
        super().__init__(BOOLEAN)

    def from_api(self, given: Any) -> Any:
        return True

    def to_api(self, value: Any) -> Any:
        raise TypeError("A secret is never kept, so a kind that has one cannot send every field.")


class SetOf(FieldType):
    def __init__(self, member: Shape, most: int = 10_000) -> None:
        super().__init__(listing(member, most))

    def from_api(self, given: Any) -> Any:
        return sorted({_expect(member, str) for member in _expect(given, list)})


class MapOf(FieldType):
    """Texts by key. An entry is the member `key=value`."""

    def __init__(self, value: Shape, most: int = 1000) -> None:
        super().__init__(dictionary(value, most))

    def from_api(self, given: Any) -> Any:
        return self.from_spec({key: _expect(value, str) for key, value in _expect(given, dict).items()})

    def from_spec(self, written: Any) -> Any:
        return sorted(f"{key.replace('%', '%25').replace('=', '%3D')}={value}" for key, value in written.items())

    def to_spec(self, value: Any) -> Any:
        return {unquote(key): each for key, _, each in (member.partition("=") for member in value)}

    def to_api(self, value: Any) -> Any:
        return self.to_spec(value)

    def slot_of(self, member: str) -> str:
        return member.partition("=")[0]


class KeyedList(FieldType):
    """Objects that `key` tells apart, each of which is a member in JSON. `members` gives API names and shapes."""

    def __init__(self, key: str, members: Mapping[str, tuple[str, Shape]], slot: tuple[str, ...] = ()) -> None:
        """`slot` has the names that together tell them apart in AWS, if those are not just the key."""
        entry = mapping({name: shape for name, (_, shape) in members.items()}, (key,))
        super().__init__(listing(entry, 1000).then(lambda written: self.to_spec(self.from_spec(written))))
        self.key, self._slot = key, slot or (key,)
        self.keys = {name: api for name, (api, _) in members.items()}

    def from_api(self, given: Any) -> Any:
        return self.from_spec([_picked(each, self.keys) for each in _expect(given, list)])

    def to_api(self, value: Any) -> Any:
        return [{self.keys[name]: each for name, each in entry.items()} for entry in self.to_spec(value)]

    def from_spec(self, written: Any) -> Any:
        entries = ({name: entry[name] for name in self.keys if name in entry} for entry in written)
        return sorted({json.dumps(entry, ensure_ascii=False) for entry in entries})

    def to_spec(self, value: Any) -> Any:
        return [*map(json.loads, value)]

    def spell(self, member: str) -> str:
        entry = json.loads(member)
        rest = ", ".join(f"{name} {show(value)}" for name, value in entry.items() if name != self.key)
        return f"{entry.get(self.key)} ({rest})" if rest else str(entry.get(self.key))

    def slot_of(self, member: str) -> str:
        return " ".join(str(json.loads(member).get(name)) for name in self._slot)


def _picked(given: Any, keys: Mapping[str, str]) -> dict[str, Any]:
    found = {name: pick(_expect(given, dict), api) for name, api in keys.items()}
    return {name: _expect(value, str | int) for name, value in found.items() if value not in (None, "")}


def _expect(value: Any, python_type: Any) -> Any:
    if not isinstance(value, python_type) or value == HIDDEN:
        raise TypeError
    return value
