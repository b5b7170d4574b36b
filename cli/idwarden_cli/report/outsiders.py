"""The calls from outside the pipeline, by who made them."""

from dataclasses import dataclass, field

from idwarden.model import Record
from idwarden.model.actors import principal_of
from idwarden_cli.outside_pipeline import STANDING_TODAY


@dataclass
class Outsider:
    principal: str
    person: str | None
    last: str
    calls: list[int | None] = field(default_factory=list)  # their rows
    resources: dict[str, int | None] = field(default_factory=dict)  # the row of the latest call on each
    tools: set[str] = field(default_factory=set)
    standings: set[str] = field(default_factory=set)


class Outsiders:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str | None], Outsider] = {}

    def add(self, record: Record, row: int | None) -> None:
        """Newest first."""
        assert record.actor
        parts = principal_of(record.actor.role or record.actor.arn)
        key = f"{parts[1]}/{parts[2]} in {parts[0]}" if parts else record.actor.arn, record.actor.person
        outsider = self._found.setdefault(key, Outsider(*key, record.time))
        outsider.calls.append(row)
        outsider.resources.setdefault(record.resource, row)
        outsider.tools.add(record.actor.via)
        outsider.standings.add(record.actor.standing or f"{record.details[STANDING_TODAY]} by today's config")

    def busiest_first(self) -> list[Outsider]:
        return sorted(self._found.values(), key=lambda each: (-len(each.calls), each.principal))
