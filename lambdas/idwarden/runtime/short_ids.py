"""Between whole resource IDs and the parts of them that people type."""

import re
from collections import Counter
from collections.abc import Iterator

from idwarden.model import Record
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command
from idwarden.runtime import Runtime
from idwarden.store.index import CONFIG

Aliases = dict[str, tuple[str | None, ...]]  # by resource ID: its name and ARN


def known_resources(runtime: Runtime) -> Iterator[tuple[str, tuple[str | None, ...]]]:
    yield from ((id, ()) for id, _ in runtime.index.read(CONFIG))
    yield from ((each.resource, ()) for each in runtime.policies())
    yield from ((record.resource, (record.name, record.arn)) for record in runtime.index.statuses())


def matching(text: str, aliases: Aliases) -> list[str]:
    """A whole name wins over IDs that merely contain it."""
    named = [id for id, names in aliases.items() if text in names or id.endswith(f"/{text}")]
    return sorted(
        named
        or [id for id, names in aliases.items() if text and any(text in (each or "") for each in (id, *names))]
    )


class ShortIds:
    def __init__(self, aliases: Aliases) -> None:
        self._known = set(aliases)
        self._uses = Counter(word for id, names in aliases.items() for word in {*_endings(id), *names})

    def of(self, record: Record) -> str:
        """The shortest ending of its ID that `matching` takes for it alone. A name with slashes stays whole."""
        least = len(record.name) if record.name and record.resource.endswith(f"/{record.name}") else 1
        endings = _endings(record.resource) if record.resource in self._known else []
        usable = (each for each in endings if len(each) >= least and each[0].isalnum() and each == each.strip())
        return next((each for each in usable if self._uses[each] == 1), record.resource)


def with_short_id(record: Record, id: str) -> Record:
    """For people. The stored record keeps the whole ID, which can never become ambiguous."""
    whole = re.compile(rf"(idwarden [a-z]+ (?:--resource )?){re.escape(command(record.resource))}(?!\S)")

    def shortened(text: str) -> str:
        return whole.sub(lambda found: found[1] + command(id), text)

    findings = (
        replace(
            each,
            fix=each.fix and shortened(each.fix),
            commands=tuple(replace(offer, command=shortened(offer.command)) for offer in each.commands),
        )
        for each in record.findings
    )
    return replace(record, findings=tuple(findings))


def _endings(id: str) -> list[str]:
    parts = id.split("/")
    return ["/".join(parts[-length:]) for length in range(1, len(parts))]
