"""Putting other people's text into sentences, so that it stays text."""

import json
import shlex
import unicodedata
from collections.abc import Sequence
from typing import Any


def printable(text: str) -> str:
    """One line, with control and direction characters spelled out."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or unicodedata.category(char) == "Zs" else char.encode("unicode_escape").decode()
        for char in text
    )


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def series(items: Sequence[str], limit: int = 8) -> str:
    shown = ", ".join(items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def show(value: Any) -> str:
    """A field's value, for people."""
    if value is None or value == [] or value == {}:
        return "(none)"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def command(*words: str) -> str:
    """A command that is safe to paste into a POSIX shell."""
    return shlex.join(printable(word) for word in words)
