"""What people type on the command line: parts of IDs, times, kinds and accounts."""

import re
from collections.abc import Iterable

from idwarden.aws.directory import Directory
from idwarden.config.documents import ACCOUNT, REGION
from idwarden.config.shapes import At, Shape, choice, suggestion
from idwarden.kinds import KINDS
from idwarden.primitives.clock import DAY, epoch, iso
from idwarden.primitives.durations import parse_duration
from idwarden.primitives.text import count, printable
from idwarden.runtime import Runtime
from idwarden.runtime.short_ids import known_resources, matching
from idwarden.store.index import GONE
from idwarden_cli.errors import Failure

_WHOLE_ID = r"[0-9]{12}/[a-z0-9-]+/[a-z]+(/.+)?|policy/\w+/.+"


def option(name: str, shape: Shape, value: str) -> str:
    try:
        return str(shape.read(value, At()))
    except ValueError as error:
        raise Failure(f"{name}: {error}") from None


def accounts(values: Iterable[str]) -> list[str]:
    return [option("--account", ACCOUNT, value) for value in dict.fromkeys(values)]


def account(directory: Directory, written: str) -> str:
    """By its ID or its name."""
    by_name = {each.name: id for id, each in directory.accounts.items()}
    return option("--account", ACCOUNT, by_name.get(written, written))


def regions(values: Iterable[str]) -> list[str]:
    return [option("--region", REGION, value) for value in dict.fromkeys(values)]


def kinds(values: Iterable[str], *others: str) -> list[str]:
    return [*dict.fromkeys(option("--kind", choice(*KINDS, *others), value) for value in values)]


def moment(name: str, written: str, now: float, *, end_of_day: bool = False) -> float:
    text = written.strip()
    try:
        if re.match(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}(?![0-9]*\s*[a-su-z])", text):
            time = epoch(text.upper()) + (DAY - 1 if end_of_day and len(text) <= 10 else 0)
        else:
            time = now if text.lower() == "now" else now - parse_duration(text)
        iso(time := max(0, time))
    except (ValueError, OverflowError):
        raise Failure(
            f"{name}: {written!r} is not a time. Write 24h, 2026-01-05 or 2026-01-05T09:30:00Z."
        ) from None
    return time


def resource(runtime: Runtime, written: str, *, past: bool = False) -> str:
    """With `past`, one that no longer exists counts too."""
    text = written.strip().removeprefix("https://")
    if re.fullmatch(_WHOLE_ID, text) and (
        runtime.configs.get([text])
        or runtime.resources.load("", text).state.shown.status
        or (past and runtime.audit.has(text))
    ):
        return text
    aliases = dict(known_resources(runtime))
    # A suggested command spells out the characters that a terminal would act on.
    found = matching(text, aliases) or [id for id in aliases if f"/{printable(id)}".endswith(f"/{text}")]
    if not found and past:
        found = matching(
            text, {record.resource: (record.name, record.arn) for record in runtime.index.statuses(name=GONE)}
        )
    if len(found) > 1:
        raise Failure(
            f"{written!r} matches {count(len(found), 'resource')}. Give more of the ID:",
            *(f"  {id}" for id in found[:10]),
        )
    if not found:
        names = [id.split("/", 3)[-1] for id in list(aliases)[:2000]]
        raise Failure(f"No resource matches {written!r}.{suggestion(text, names, 0.8) or ' See: idwarden status'}")
    return found[0]
