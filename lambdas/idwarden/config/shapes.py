"""What a value in a document may look like.

A shape reads a value into its one canonical spelling, notes every problem on the way, and knows its own JSON
Schema. The CLI turns a problem's path into a file and line.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from typing import Any

from idwarden.primitives.durations import UNITS, format_duration, parse_duration
from idwarden.primitives.frozen import frozen
from idwarden.primitives.text import clip

Path = tuple[str | int, ...]
DURATION_PATTERN = "^\\s*([0-9]+\\s*[A-Za-z]|[Pp])"
MOST_PROBLEMS = 1000
_INVALID = object()


@frozen
class Problem:
    path: Path
    message: str
    warning: bool = False


class TooManyProblems(Exception):
    pass


@frozen
class At:
    """A position in a document, and where its problems go."""

    path: Path = ()
    problems: list[Problem] = field(default_factory=list)

    def __truediv__(self, key: str | int) -> "At":
        return At((*self.path, key), self.problems)

    def fail(self, message: str) -> None:
        if len(self.problems) >= MOST_PROBLEMS:
            raise TooManyProblems
        self.problems.append(Problem(self.path, message))

    def warn(self, message: str) -> None:
        if len(self.problems) < MOST_PROBLEMS // 2:
            self.problems.append(Problem(self.path, message, warning=True))


@frozen
class Shape:
    read: Callable[[Any, At], Any]  # raises ValueError with a sentence for the user
    schema: dict[str, Any]

    def check(self, value: Any, at: At) -> Any:
        try:
            return self.read(value, at)
        except ValueError as error:
            at.fail(str(error))
            return _INVALID

    def then(self, refine: Callable[[Any], Any]) -> "Shape":
        return Shape(lambda value, at: refine(self.read(value, at)), self.schema)

    def about(self, description: str) -> "Shape":
        return Shape(self.read, {"description": description, **self.schema})


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    plain = {_plain(name): name for name in known}
    nearest = difflib.get_close_matches(_plain(word[:100]), plain, n=1, cutoff=cutoff)
    return f" Did you mean {plain[nearest[0]]}?" if nearest else ""


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def describe(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "nothing" if value is None else str(value).lower()
    return repr(clip(str(value), 80))


def text(pattern: str | None = None, what: str = "valid", longest: int = 1024) -> Shape:
    def read(value: Any, at: At) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError(f"expected text, found {describe(value)}.")
        written = str(value)
        if not written:
            raise ValueError("the text is empty.")
        if len(written) > longest:
            raise ValueError(f"{len(written):,} characters are too many. The most is {longest:,}.")
        if re.search("[\ud800-\udfff]", written):
            raise ValueError("the text is not valid Unicode.")
        if pattern and not re.fullmatch(pattern, written, re.ASCII):
            raise ValueError(f"{describe(written)} is not {what}.")
        return written

    return Shape(read, {"type": ["string", "integer"], "minLength": 1, "maxLength": longest})


def choice(*options: str, future: str | None = None) -> Shape:
    """In any letter case. `future` matches values that AWS may add, unless they look like typos."""
    by_lower = {option.lower(): option for option in options}

    def read(value: Any, at: At) -> str:
        if isinstance(value, str) and value.lower() in by_lower:
            return by_lower[value.lower()]
        written = value if isinstance(value, str) else ""
        if future and re.fullmatch(future, written) and not suggestion(written, options, cutoff=0.9):
            at.warn(f"{describe(value)} is unknown to this version, and is taken as written.")
            return written
        hint = suggestion(written, options)
        raise ValueError(f"{describe(value)} is not one of {', '.join(options)}.{hint}")

    known = {"enum": list(options)}
    return Shape(read, {"anyOf": [known, {"type": "string", "pattern": f"^{future}$"}]} if future else known)


def switch(*options: str) -> Shape:
    """A choice among which are ON and OFF, which YAML 1.1 reads as true and false."""
    words = choice(*options)
    return Shape(
        lambda value, at: words.read(("ON" if value else "OFF") if isinstance(value, bool) else value, at),
        words.schema,
    )


def _read_boolean(value: Any, at: At) -> bool:
    if isinstance(value, bool) or (isinstance(value, str) and value.lower() in ("true", "false")):
        return str(value).lower() == "true"
    raise ValueError(f"expected true or false, found {describe(value)}.")


BOOLEAN = Shape(_read_boolean, {"type": "boolean"})
ANYTHING = Shape(lambda value, at: value, {})


def integer(least: int, most: int) -> Shape:
    def read(value: Any, at: At) -> int:
        if not re.fullmatch(r"[0-9]{1,12}", str(value)) or not least <= int(value) <= most:
            raise ValueError(f"expected a whole number from {least:,} to {most:,}, found {describe(value)}.")
        return int(value)

    return Shape(read, {"type": "integer", "minimum": least, "maximum": most})


def duration(shortest: str, longest: str, step: str = "seconds") -> Shape:
    low, high = parse_duration(shortest), parse_duration(longest)
    limits = f"{shortest} to {longest}"

    def read(value: Any, at: At) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError(f"expected a duration such as {shortest}, found {describe(value)}.")
        if re.fullmatch(r"\s*[0-9]{1,12}\s*", str(value)):
            raise ValueError(_no_unit(int(value), low, high, limits))
        seconds = parse_duration(str(value))
        if not low <= seconds <= high:
            raise ValueError(f"{value} is out of range ({limits}).")
        if seconds % UNITS[step]:
            raise ValueError(f"{value} is not a whole number of {step}.")
        return format_duration(seconds)

    return Shape(read, {"type": "string", "pattern": DURATION_PATTERN, "examples": [shortest, longest]})


def _no_unit(number: int, low: int, high: int, limits: str) -> str:
    fitting = [f"{number}{unit[0]}" for unit, size in UNITS.items() if low <= number * size <= high]
    advice = f"Write {' or '.join(fitting)}" if fitting else "Write a number and a unit"
    if f"{number}h" in fitting:
        return f"{number} has no unit. {advice}."
    return f"{number} has no unit. {advice}; {number}h is out of range ({limits})."


def listing(item: Shape, most: int = 10_000) -> Shape:
    """A list whose order means nothing. Texts are sorted, and repeats dropped."""

    def read(value: Any, at: At) -> list[Any]:
        if not isinstance(value, list):
            hint = " Write [] for none, or leave the field out." if value is None else ""
            raise ValueError(f"expected a list, found {describe(value)}.{hint}")
        if len(value) > 10 * most:  # not worth looking for repeats
            raise ValueError(f"{len(value):,} items are too many. The most is {most:,}.")
        items = [each for index, raw in enumerate(value) if (each := item.check(raw, at / index)) is not _INVALID]
        if all(isinstance(each, str) for each in items):
            items = sorted(set(items))
        if len(items) > most:
            raise ValueError(f"{len(items):,} items are too many. The most is {most:,}.")
        return items

    return Shape(read, {"type": "array", "items": item.schema, "maxItems": most})


def mapping(fields: Mapping[str, Shape], required: tuple[str, ...] = ()) -> Shape:
    """Gives the valid fields in the order of `fields`. A required one that is invalid is absent."""

    def read(value: Any, at: At) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise ValueError(f"expected a mapping, found {describe(value)}.")
        for key in value:
            if key not in fields:
                (at / key).fail(f"unknown field.{suggestion(key, fields)}")
        for key in required:
            if key not in value:
                at.fail(f"{key} is missing.")
        checked = {key: shape.check(value[key], at / key) for key, shape in fields.items() if key in value}
        return {key: each for key, each in checked.items() if each is not _INVALID}

    schema = {"type": "object", "properties": {key: shape.schema for key, shape in fields.items()}}
    return Shape(
        read, {**schema, "additionalProperties": False, **({"required": list(required)} if required else {})}
    )


def dictionary(value: Shape, most: int) -> Shape:
    """A mapping whose keys are the user's to choose."""
    key = text(longest=256)

    def read(given: Any, at: At) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise ValueError(f"expected a mapping, found {describe(given)}.")
        if len(given) > most:
            raise ValueError(f"{len(given):,} entries are too many. The most is {most:,}.")
        checked = [(key.check(name, at / name), value.check(each, at / name)) for name, each in given.items()]
        return dict(sorted((pair for pair in checked if _INVALID not in pair), key=lambda pair: pair[0]))

    return Shape(read, {"type": "object", "additionalProperties": value.schema, "maxProperties": most})


def nullable(shape: Shape) -> Shape:
    """`null` says that the field must be unset; leaving it out says that it is unmanaged."""
    return Shape(
        lambda value, at: None if value is None else shape.read(value, at),
        {"anyOf": [shape.schema, {"type": "null"}]},
    )
