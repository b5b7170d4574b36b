"""Builds values from ruamel.yaml's events, so that limits apply before anything large is built.

A scalar stays the text that was typed unless it is plainly a whole number, a boolean or null. So an account ID
keeps its leading zero, and a policy's `Version` does not become a date.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from idwarden.config.shapes import Path
from idwarden_cli.files.text import MEGABYTE, BadFile

DEEPEST, LARGEST_MEGABYTES, MOST_VALUES = 64, 16, 2_000_000
TOO_MANY_VALUES = f"the file has more than {MOST_VALUES:,} values, which is the limit. Split it."
Lines = dict[Path, int]
OnValues = Callable[[int], None]  # is told now and then how many values have been read
_REPORT_EVERY = 20_000

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_STANDARD = "tag:yaml.org,2002:"
_STANDARD_TAGS = {
    f"{_STANDARD}{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq", "timestamp")
}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


@dataclass(frozen=True)
class Flaw:
    """A mistake that spoils one value and leaves the rest of the document readable."""

    path: Path
    error: BadFile
    lost: Any = None  # the earlier value of a repeated key


@dataclass(frozen=True)
class _Anchored:
    value: Any
    size: int
    depth: int
    values: int


def read_yaml(
    name: str, text: str, intrinsics: bool, on_values: OnValues | None, *, strict: bool = False
) -> list[tuple[Any, Lines, list[Flaw]]]:
    """`strict` is for what was meant as JSON, where a key without a value is a mistake and not a null.

    With `intrinsics` the file is another tool's, so flaws are listed for the caller to judge.
    """
    if control := _CONTROL.search(text):
        raise BadFile(
            name, text.count("\n", 0, control.start()) + 1, "not valid YAML: there is a control character."
        )
    # libyaml is ten times faster, but reads YAML 1.1, which refuses a few things that 1.2 allows.
    for pure in (False, True):
        try:
            return list(
                _Builder(name, YAML(typ="safe", pure=pure).parse(text), intrinsics, on_values, strict).documents()
            )
        except (YAMLError, ValueError, AssertionError, OverflowError) as error:
            failure = error
            if len(text) > MEGABYTE // 4:
                break
    mark, problem = (
        getattr(failure, "problem_mark", None),
        getattr(failure, "problem", None) or "it cannot be parsed",
    )
    if "\\t" in problem:
        problem = "a tab cannot indent. Use spaces"
    raise BadFile(name, mark.line + 1 if mark else None, f"not valid YAML: {problem}.")


class _Builder:
    def __init__(
        self, name: str, stream: Iterator[Any], intrinsics: bool, on_values: OnValues | None, strict: bool
    ) -> None:
        self._name = name
        self._events = stream
        self._intrinsics = intrinsics
        self._strict = strict
        self._anchors: dict[str, _Anchored] = {}
        self._lines: Lines = {}
        self._flaws: list[Flaw] = []
        self._on_values = on_values
        self._values = 0
        self._size = 0
        self._deepest = 0

    def documents(self) -> Iterator[tuple[Any, Lines, list[Flaw]]]:
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                self._anchors, self._lines, self._flaws = {}, {}, []
                yield self._node(next(self._events), ()), self._lines, self._flaws

    def _fail(self, event: Any, cause: str) -> BadFile:
        return BadFile(self._name, event.start_mark.line + 1, cause)

    def _flaw(self, event: Any, path: Path, cause: str, lost: Any = None) -> None:
        if not self._intrinsics or self._strict:
            raise self._fail(event, cause)
        self._flaws.append(Flaw(path, self._fail(event, cause), lost))

    def _node(self, event: Any, path: Path) -> Any:
        self._lines.setdefault(path, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fail(event, f"the alias *{event.anchor} refers to nothing that is complete before it.")
            anchored = self._anchors[event.anchor]
            self._grow(event, anchored.size, len(path) + anchored.depth)
            self._count(event, anchored.values)
            return anchored.value
        size, values, deepest, self._deepest = self._size, self._values, self._deepest, 0
        self._count(event, 1)
        if isinstance(event, events.ScalarEvent):
            self._grow(event, len(event.value) + 1, len(path))
            value = self._scalar(event)
        else:
            self._grow(event, 1, len(path) + 1)
            value = self._mapping(path) if isinstance(event, events.MappingStartEvent) else self._sequence(path)
        value = self._tagged(event, path, value)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._size - size, self._deepest - len(path), self._values - values
            )
        self._deepest = max(self._deepest, deepest)
        return value

    def _grow(self, event: Any, size: int, depth: int) -> None:
        self._size, self._deepest = self._size + size, max(self._deepest, depth)
        if depth > DEEPEST:
            raise self._fail(event, f"the nesting is deeper than {DEEPEST}.")
        if self._size > LARGEST_MEGABYTES * MEGABYTE:
            raise self._fail(event, f"aliases expand the file past {LARGEST_MEGABYTES} MB, which is the limit.")

    def _count(self, event: Any, values: int) -> None:
        self._values += values
        if self._values > MOST_VALUES:
            by_alias = f"aliases expand the file past {MOST_VALUES:,} values, which is the limit."
            raise self._fail(event, by_alias if isinstance(event, events.AliasEvent) else TOO_MANY_VALUES)
        if self._on_values and self._values % _REPORT_EVERY < values:
            self._on_values(self._values)

    def _scalar(self, event: Any) -> Any:
        if event.style or event.tag == f"{_STANDARD}str":
            return event.value
        if self._strict and (not event.value or '"' in event.value):
            raise self._fail(event, "not valid YAML: a value is missing.")
        return (
            int(event.value)
            if re.fullmatch("0|-?[1-9][0-9]{0,17}", event.value)
            else _WORDS.get(event.value, event.value)
        )

    def _sequence(self, path: Path) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            items.append(self._node(event, (*path, len(items))))
        return items

    def _mapping(self, path: Path) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                self._flaw(event, path, "a key must be plain text. Is this a template that was not rendered?")
                self._node(event, (*path, ""))
                self._node(next(self._events), (*path, ""))
                continue
            key, at = event.value, (*path, event.value)
            if key in own:
                self._flaw(event, at, f"the key {key[:80]} is already on line {self._lines[at]}.", own[key])
            self._lines[at] = event.start_mark.line + 1
            self._grow(event, len(key), len(path))
            own[key] = self._node(next(self._events), at)
        merged = own.pop("<<", [])
        bases = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(base, dict) for base in bases):
            raise BadFile(self._name, self._lines[*path, "<<"], "<< can merge only mappings.")
        return {key: value for mapping in (*reversed(bases), own) for key, value in mapping.items()}

    def _tagged(self, event: Any, path: Path, value: Any) -> Any:
        tag = event.tag
        if tag is None or tag in _STANDARD_TAGS:
            return value
        if not self._intrinsics or not re.fullmatch(r"![\w:]+", tag):
            self._flaw(event, path, f"the tag {tag[:40]} is not supported. If this is text, put it in quotes.")
            return value
        return {tag[1:] if tag in ("!Ref", "!Condition") else f"Fn::{tag[1:]}": value}
