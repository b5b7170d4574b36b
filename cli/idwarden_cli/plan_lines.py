"""How `plan` words the difference between two desired configs."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from idwarden.config.documents import Config
from idwarden.control.configuring import document_fields
from idwarden.primitives.text import clip, series, show

_LONGEST, _CONTEXT = 300, 40


def changed_fields(old: Config, new: Config) -> Iterator[str]:
    before, after = document_fields(old), document_fields(new)
    managed = {
        f"{each.slot} {name}".strip() for config in (old, new) for each in config.documents for name in each.spec
    }
    for name in before | after:
        absent = "(unmanaged)" if name in managed else "(not set)"
        if name not in before or name not in after:
            sides = (clip(spelled(side[name]), _LONGEST) if name in side else absent for side in (before, after))
            yield f"{name}: {' -> '.join(sides)}"
        elif difference := _difference(before[name], after[name]):
            yield f"{name}: {difference}"


def spelled(value: Any) -> str:
    return "(empty)" if value in (None, "", [], {}) else show(value)


def _difference(before: Any, after: Any) -> str | None:
    """Of a long value, the part that differs. A list's order means nothing."""
    old, new = spelled(before), spelled(after)
    if isinstance(before, list) and isinstance(after, list):
        was, now = ({*map(show, side)} for side in (before, after))
        if was == now or max(len(old), len(new)) > _LONGEST:
            parts = [
                f"{verb} {series([clip(each, _LONGEST) for each in sorted(members)])}"
                for verb, members in (("adds", now - was), ("removes", was - now))
                if members
            ]
            return "; ".join(parts)
    if old == new:
        return None
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
    start = max(0, alike - _CONTEXT) if max(len(old), len(new)) > _LONGEST else 0
    return " -> ".join("..." * bool(start) + clip(side[start:], _LONGEST) for side in (old, new))
