"""The fields of a reply that a kind's table lacks. Only a digest of each is kept, so that a change is heard."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from idwarden.kinds.exchange import original_key
from idwarden.kinds.table.fields import FieldTable
from idwarden.model.events import pick
from idwarden.model.values import UNLISTED, UNLISTED_SCOPE, Atoms, digest
from idwarden.primitives.redaction import has_redaction

_SECRET = re.compile(r"(secret|password|private_?key|credentials?|token)$", re.IGNORECASE)
DIGESTS = "IdwardenDigests"  # in a veiled reply, those of what was withheld
_WITHHELD, _SET = "withheld", "set"


def api_paths(fields: FieldTable) -> tuple[str, ...]:
    return tuple(field.api for field in fields.values())


def unlisted_digests(reply: dict[str, Any], known: Iterable[str]) -> Atoms:
    """By API path. `known` has the paths that are fields, and those that change without a watched call."""
    if DIGESTS in reply:
        return dict(reply[DIGESTS])
    skipped = {path.lower() for path in known}
    digests = {
        f"{UNLISTED}{path}": _SET if _SECRET.search(path) else f"digest {digest(value, 8)}"
        for path, value in _leaves(reply, "", skipped)
    }
    return digests | {UNLISTED_SCOPE: digest(sorted(skipped), 8)}


def originals(reply: dict[str, Any], digests: Atoms, paths: Collection[str]) -> dict[str, Any]:
    """The values behind the digests, for the paths that are known to hold no secret."""
    found: dict[str, Any] = {}
    for atom, digested in digests.items():
        if is_under(atom, paths) and digested != _SET:
            value = pick(reply, *atom.removeprefix(UNLISTED).split("."))
            found |= {original_key(atom, digested): value} if value and not has_redaction(value) else {}
    return found


def is_under(atom: str, paths: Collection[str]) -> bool:
    return f"{atom}.".startswith(tuple(f"{UNLISTED}{path}." for path in paths))


def veiled(reply: dict[str, Any], known: Collection[str], secret: str) -> dict[str, Any]:
    """Without the values of the path `secret`, and of the fields that the table lacks: AWS may add a secret."""
    shown = {path.lower() for path in known} - {secret.lower()}

    def veil(path: str, value: Any) -> Any:
        if path.lower() in shown or not value:
            return value
        if isinstance(value, dict):
            return {key: veil(f"{path}.{key}", each) for key, each in value.items()}
        return _WITHHELD

    return {key: veil(key, value) for key, value in reply.items()} | {DIGESTS: unlisted_digests(reply, known)}


def _leaves(data: dict[str, Any], prefix: str, skipped: set[str]) -> Iterator[tuple[str, Any]]:
    """Each leaf by itself, so that one which AWS adds does not look like a change to its neighbours."""
    for key, value in data.items():
        path = prefix + key.replace(":", "_")  # a colon would make the atom a member of a set
        if path.lower() in skipped or key == "ResponseMetadata" or value in (None, "", [], False):
            continue
        if isinstance(value, dict):
            yield from _leaves(value, f"{path}.", skipped)
        else:
            items = value if isinstance(value, list) else [value]
            yield path, sorted(json.dumps(each, sort_keys=True, default=str) for each in items)
