"""The calls on identity config that the logs hold. They wait on disk, to be read back in order and once each."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from idwarden.engine.messages.intake import changes_in
from idwarden.kinds import KINDS
from idwarden.model import Change
from idwarden.model.events import MalformedEvent, read_event
from idwarden.primitives.codec import decode, encode
from idwarden_cli.backtest.logs import records_in
from idwarden_cli.files.text import BadFile, display_name

MOST_LISTED = 1000
_NAME = re.compile(r"[\w.:/ -]+", re.ASCII)
_WATCHED = {
    (f"{source.service}.amazonaws.com", name)
    for kind in KINDS.values()
    for source in kind.events.sources
    for name in source.names
}


@dataclass(frozen=True)
class Unreadable:
    file: str
    line: int | None
    reason: str
    whole_file: bool = False


@dataclass
class Totals:
    files: int = 0
    events: int = 0
    unreadable_events: int = 0
    unreadable: list[Unreadable] = field(default_factory=list)  # every file, and the first events


class Calls:
    def __init__(self) -> None:
        self.totals = Totals()
        self._database = sqlite3.connect("")  # a temporary file, which goes with the connection
        self._database.execute("CREATE TABLE calls (id, part, time, change, PRIMARY KEY (id, part))")
        self._database.execute("CREATE TABLE notes (key PRIMARY KEY, value)")

    def close(self) -> None:
        self._database.close()

    def add_file(self, path: str, on_bytes: Callable[[int], None]) -> None:
        """Nothing is kept of a damaged file, since the part before the damage may be as wrong."""
        events, bad, listed = 0, 0, []
        try:
            with self._database:
                for line, record in records_in(path, on_bytes):
                    events += 1
                    try:
                        self._add(record)
                    except MalformedEvent as error:
                        if self.totals.unreadable_events + (bad := bad + 1) <= MOST_LISTED:
                            listed.append(Unreadable(display_name(path), line(), f"{error}."))
        except BadFile as error:
            self.totals.unreadable.append(Unreadable(error.name, error.line, error.cause, whole_file=True))
            return
        self.totals.files += 1
        self.totals.events += events
        self.totals.unreadable_events += bad
        self.totals.unreadable += listed

    def __iter__(self) -> Iterator[list[Change]]:
        """Each call's changes, oldest first."""
        rows = self._database.execute("SELECT id, change FROM calls ORDER BY time, id, part")
        for _, group in groupby(rows, lambda row: row[0]):
            yield [decode(Change, json.loads(change)) for _, change in group]

    def forget_notes(self) -> None:
        self._database.execute("DELETE FROM notes")

    def note(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM notes WHERE key = ?", (json.dumps(key),)).fetchone()
        return row and json.loads(row[0])

    def put_note(self, key: str, value: Any) -> None:
        self._database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (json.dumps(key), json.dumps(value)))

    def _add(self, record: Any) -> None:
        if isinstance(record, dict) and isinstance(text := record.get("CloudTrailEvent"), str):
            try:
                record = json.loads(text)
            except (ValueError, RecursionError):
                raise MalformedEvent("its CloudTrailEvent is not JSON") from None
        detail = record.get("detail", record) if isinstance(record, dict) else None
        source, name = (
            (detail.get("eventSource"), detail.get("eventName")) if isinstance(detail, dict) else ((), ())
        )
        if (
            isinstance(source, str)
            and isinstance(name, str)
            and _NAME.fullmatch(name)
            and (source, name) not in _WATCHED
        ):
            return
        try:
            event = read_event(record)
            changes = changes_in(event, KINDS)
        except RecursionError:
            raise MalformedEvent("the event is nested too deeply") from None
        for part, change in enumerate(changes):
            row = json.dumps(event.trigger.event_id), part, change.time, json.dumps(encode(change))
            self._database.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?)", row)
