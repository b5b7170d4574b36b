"""From YAML or JSON text to plain values that can still say which line they came from."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from idwarden.config.shapes import Path
from idwarden_cli.files.text import MEGABYTE, BadFile
from idwarden_cli.files.yaml_trees import (
    DEEPEST,
    LARGEST_MEGABYTES,
    MOST_VALUES,
    TOO_MANY_VALUES,
    Flaw,
    Lines,
    OnValues,
    read_yaml,
)

MOST_JSON_VALUES = 6_000_000
_SPACE = re.compile(r"\s*")
_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[{}\[\],]|[^\s{}\[\],:"]+')


@dataclass(frozen=True)
class Tree:
    value: Any
    lines: Callable[[], Lines]
    flaws: Sequence[Flaw] = ()

    def line(self, path: Path = ()) -> int:
        """Of the value at `path`, or of the nearest one above it."""
        lines = self.lines()
        return next(lines[path[:length]] for length in range(len(path), -1, -1) if path[:length] in lines)


class _RepeatedKey(Exception):
    pass


def read_trees(name: str, text: str, *, intrinsics: bool = False, on_values: OnValues | None = None) -> list[Tree]:
    """Each document that is not blank. With `intrinsics`, CloudFormation's short tags are spelled out,
    and the caller must judge each tree's `flaws`.

    With `on_values`, JSON has the same limit on values as YAML. Without, it may be a very large Terraform state.
    """
    json_error = None
    if comment := re.match(r"\s*(//|/\*)", text):
        raise BadFile(name, comment[0].count("\n") + 1, "JSON has no comments, and YAML's start with #.")
    if re.match(r"\s*[{\[]", text):
        # Counted before any is made, since each takes about a hundred bytes of memory.
        if sum(map(text.count, ",{[")) > MOST_JSON_VALUES:
            raise BadFile(name, None, f"the file has more than {MOST_JSON_VALUES:,} values, which is the limit.")
        try:
            return list(_read_json(name, text, on_values))
        except json.JSONDecodeError as error:
            json_error = BadFile(name, error.lineno, f"not valid JSON: {error.msg.removesuffix(' at')}.")
        except BadFile as error:
            # A template with a repeated key is read again as YAML, which can list it as a flaw.
            if not (intrinsics and "is already on line" in error.cause and '"Resources"' in text):
                raise
    if len(text) > LARGEST_MEGABYTES * MEGABYTE:
        raise json_error or BadFile(name, None, f"YAML may be at most {LARGEST_MEGABYTES} MB.")
    try:
        # YAML also reads JSON with a trailing comma, or an account ID that starts with 0 and has no quotes.
        documents = read_yaml(name, text, intrinsics, on_values, strict=json_error is not None)
    except BadFile as error:
        raise (json_error if json_error and error.cause.startswith("not valid YAML") else error) from None
    return [
        Tree(value, partial(lambda known: known, lines), flaws)
        for value, lines, flaws in documents
        if value is not None
    ]


def _read_json(name: str, text: str, on_values: OnValues | None) -> Iterator[Tree]:
    """One value, or several in a row, as in JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_mapping, parse_float=str, parse_constant=str, parse_int=_integer)
    start = _after_space(text, 0)
    line, values = 1 + text.count("\n", 0, start), 0
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
            values += _values_in(value)
        except (_RepeatedKey, RecursionError):
            _json_lines(name, text, start, len(text), line)  # fails at the very line
            raise BadFile(name, None, f"the nesting is deeper than {DEEPEST}.") from None
        if on_values and values > MOST_VALUES:
            raise BadFile(name, None, TOO_MANY_VALUES)
        yield Tree(value, cache(partial(_json_lines, name, text, start, end, line)))
        following = _after_space(text, end)
        start, line = following, line + text.count("\n", start, following)


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise _RepeatedKey
    return mapping


def _integer(text: str) -> int | str:
    return int(text) if len(text) < 20 else text


def _values_in(value: Any) -> int:
    """Raises `RecursionError` if they are nested too deeply."""
    level, values = [value] if isinstance(value, dict | list) else [], 1
    for _ in range(DEEPEST):
        values += sum(map(len, level))
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return values
    raise RecursionError


def _json_lines(name: str, text: str, start: int, end: int, line: int) -> Lines:
    """Slow, so it runs only once there is something to report."""
    lines: Lines = {}
    path: list[Any] = []  # in an object, None until its next key has been read
    position = start
    for token in _TOKEN.finditer(text, start, end):
        line, position, word = line + text.count("\n", position, token.start()), token.start(), token[0]
        if word in "}]":
            path = path[:-1]
            if not path:
                break
        elif word == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = key = str(json.loads(word))
            if tuple(path) in lines:
                raise BadFile(name, line, f"the key {key[:80]} is already on line {lines[tuple(path)]}.")
            lines[tuple(path)] = line
        else:
            if len(lines) < MOST_VALUES:  # past that, the line of the value above will do
                lines.setdefault(tuple(path), line)
            if word in "{[":
                path.append(None if word == "{" else 0)
                if len(path) > DEEPEST:
                    raise BadFile(name, line, f"the nesting is deeper than {DEEPEST}.")
    return lines
