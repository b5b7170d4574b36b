"""An item holds 400 KB. A larger body goes on in pieces, in a partition that no other read has to pass. Pure."""

import os
from collections.abc import Sequence
from typing import Any

Item = dict[str, dict[str, Any]]
Key = tuple[str, str]

_PIECE_BYTES = 350_000


def split(item: Item) -> tuple[Item, list[Item]]:
    packed = item.get("packed", {}).get("B", b"")
    if len(packed) <= _PIECE_BYTES:
        return item, []
    first, *rest = (packed[start : start + _PIECE_BYTES] for start in range(0, len(packed), _PIECE_BYTES))
    head = item | {"packed": {"B": first}, "pieces": {"N": str(len(rest))}, "edition": {"S": os.urandom(8).hex()}}
    shared = {name: item[name] for name in ("format", "expires") if name in item}
    return head, [
        {"pk": {"S": pk}, "sk": {"S": sk}, "body": {"S": "null"}, "piece": {"B": piece}} | shared
        for (pk, sk), piece in zip(piece_keys(head), rest, strict=True)
    ]


def piece_keys(head: Item | None) -> list[Key]:
    if not head or "pieces" not in head:
        return []
    edition = head.get("edition", {"S": ""})["S"]  # a state of version 0.2.0 has none
    return [(f"pieces#{head['pk']['S']}", f"{edition}{index}") for index in range(int(head["pieces"]["N"]))]


def joined(head: Item, pieces: Sequence[Item | None]) -> Item | None:
    """None if a piece has been retired."""
    found = [each["piece"]["B"] for each in pieces if each and "piece" in each]
    return head | {"packed": {"B": b"".join((head["packed"]["B"], *found))}} if len(found) == len(pieces) else None
