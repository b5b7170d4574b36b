"""Writes that do not fit their transaction. It stores them as items, which the lease's holder then carries out."""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.store.table import Item, Write, body_of, make_item

PREFIX = "~deferred#"  # sorts before the journal, which must not be read again until these are done
_MOST_WRITES = 98  # of 100, beside the lease and the item itself
_MOST_BYTES = 300_000


def split(resource: str, writes: Sequence[Write], room: int) -> tuple[list[Write], list[Item]]:
    """The writes to make now, and items with the rest. Together they are no more than `room`."""
    if len(writes) <= room:
        return [*writes], []
    sized = [(len(json.dumps(write, default=_as_text)), index) for index, write in enumerate(writes)]
    kept = {index for _, index in sorted(sized)[-(room // 2) :]}  # the largest, which might not fit an item
    chunks = _chunks([(size, writes[index]) for size, index in sized if index not in kept])
    items = [
        make_item(resource, f"{PREFIX}{number:03}", json.loads(json.dumps(chunk, default=_as_text)))
        for number, chunk in enumerate(chunks)
    ]
    return [writes[index] for index in sorted(kept)], items


def writes_in(item: Item) -> list[Write]:
    writes = [(name, params) for name, params in body_of(item)]
    for _, params in writes:
        if packed := params.get("Item", {}).get("packed"):
            packed["B"] = base64.b64decode(packed["B"])
    return writes


def _chunks(sized: list[tuple[int, Write]]) -> Iterator[list[Write]]:
    chunk: list[Write] = []
    total = 0
    for size, write in sized:
        if chunk and (len(chunk) == _MOST_WRITES or total + size > _MOST_BYTES):
            yield chunk
            chunk, total = [], 0
        chunk.append(write)
        total += size
    yield chunk


def _as_text(packed: Any) -> str:
    return base64.b64encode(packed).decode()
