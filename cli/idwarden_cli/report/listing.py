"""The records as the page's script lists them: only text, and no more of it than a page can hold."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from idwarden.alerts import wording
from idwarden.model import FieldChange, Finding, Outcome, Record
from idwarden.model.access import by_name
from idwarden.model.actors import principal_of
from idwarden.model.records import UNDO
from idwarden.primitives.text import clip, printable, show
from idwarden_cli.outside_pipeline import STANDING_TODAY

MOST_ROWS = 250_000
_MOST_ITEMS, _LONGEST = 30, 2000
_SETS_TOLD_BY_MEMBER = ("assignments", "audiences")
_WORD = r"""(?:'[^']*'|"'"|[^\s'])+"""  # as a shell splits them
_COMMAND = re.compile(rf"(?<=: )((?:idwarden|aws)(?: {_WORD})+)(?:  |$)")
_ROOM = 8_000_000  # bytes of particulars for the newest records, and as many again for important ones


class Words:
    """Each text once. Rows give its number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def number(self, text: str) -> int:
        return self._numbers.setdefault(clip(printable(text), _LONGEST), len(self._numbers))

    @property
    def all(self) -> list[str]:
        return [*self._numbers]


class Listing:
    """Every record gets a line. Their particulars are kept for as long as there is room."""

    def __init__(self) -> None:
        self.rows: list[str] = []  # JSON, which takes less memory than what it spells
        self.words = Words()
        self.outcomes: set[str] = set()
        self.actors: set[str] = set()
        self.selections: dict[str, tuple[str, list[int]]] = {}
        self.brief = 0  # rows without particulars
        self.left_out = 0
        self._room = {True: _ROOM, False: _ROOM}

    def add(self, record: Record, *, important: bool, earlier: bool = False, ended: bool = False) -> int | None:
        """Gives its row. An uneventful daily record is left to the coverage section.

        With `ended`, its incident was over by the end of the period.
        """
        if record.trigger.event_name == "daily" and record.outcome is Outcome.IN_SYNC and not record.incident_id:
            return None
        if len(self.rows) >= MOST_ROWS:
            self.left_out += 1
            return None
        outcome, actor = str(record.outcome), _text(actor_label(record))
        self.outcomes.add(outcome)
        self.actors.add(actor)
        gist = [each.field for each in (*record.changes, *record.written)] or [
            each.field or each.code for each in wording.ordered_findings(record)
        ]
        line = (
            outcome,
            record.severity,
            label(record),
            wording.where(record),
            actor,
            ", ".join([*dict.fromkeys(gist)][:3]),
        )
        pool = next((each for each in (False, *[True] * important) if self._room[each] > 0), None)
        row = [
            record.id,
            record.time,
            *map(self.words.number, line),
            earlier,
            None if pool is None else particulars(record, ended=ended),
            bool(record.actions),
        ]
        self.rows.append(json.dumps(row, separators=(",", ":")))
        if pool is None:
            self.brief += 1
        else:
            self._room[pool] -= len(self.rows[-1])
        return len(self.rows) - 1

    def link(self, name: str, title: str, rows: Iterable[int | None]) -> str:
        """The address at which the list shows exactly these rows."""
        self.selections[name] = printable(title), sorted({row for row in rows if row is not None})
        return f"#records?{urlencode({'only': name})}"


def label(record: Record) -> str:
    return record.name or record.resource.split("/", 3)[-1]


def actor_label(record: Record) -> str:
    if (actor := record.actor) is None:
        return ""
    parts = principal_of(actor.role or actor.arn)
    return actor.person or (f"{parts[1]}/{parts[2]}" if parts else actor.arn)


def particulars(record: Record, *, ended: bool = False) -> dict[str, Any]:
    actor, trigger, today = record.actor, record.trigger, record.details.get(STANDING_TODAY)
    state = "ended since" if ended and record.incident_state == "open" else record.incident_state
    facts = {
        "Resource": record.resource,
        "Kind": record.kind,
        "Owner": record.owner,
        "Affects": " ".join(each for each in record.affected_accounts or () if each != record.account),
        "Trigger": trigger.event_name or trigger.type,
        "Actor": actor and " ".join(filter(None, (actor.arn, "via", actor.via, actor.source_ip))),
        "Standing": f"{today}, judged by today's config" if today else actor and actor.standing,
        "Run": wording.run_link(record),
        "Reason": trigger.reason,
        "Commit": trigger.commit,
        "idwarden did": by_name("; ".join(record.actions), record.names),
        "Undo by": UNDO in record.details
        and " because: ".join(filter(None, map(record.details[UNDO].get, ("by", "reason")))),
        **{
            each.purpose.capitalize(): each.command
            for each in wording.offers(wording.ordered_findings(record))
            if state == "open" and len(each.command) <= _LONGEST
        },
        "Ended by": "ended_by_waivers" in record.details and wording.what_was_done(record),
        "Incident": record.incident_id and f"{record.incident_id} ({state})",
        "Shortened": max(len(record.findings), len(record.changes), len(record.written)) > _MOST_ITEMS
        and "idwarden audit has the rest.",
    }
    findings = wording.ordered_findings(record)[:_MOST_ITEMS]
    drift = differences(record, findings)
    # Red is for what is wrong now: not for what was restored, adopted or accepted, or what a trusted role did.
    wrong = state == "open" and record.outcome is not Outcome.RESTORED
    before_and_after = (
        ["Desired before", "Desired after"] if record.changes_of == "desired" else ["Before", "After"]
    )
    tables = [
        [["Desired", "Live" if not record.actions else "Found"], drift, wrong],
        [before_and_after, [each for each in _cells(record, record.changes) if each not in drift], False],
        [["Found", "Written by idwarden"], _cells(record, record.written), False],
    ]
    return {
        "findings": [
            [
                each.code,
                _text(each.message),
                pieces(each.fix or ""),
                _text(wording.other_author(record, each) or ""),
            ]
            for each in findings
        ],
        "tables": [each for each in tables if each[1]],
        "facts": {name: _text(value) for name, value in facts.items() if value},
    }


def differences(record: Record, findings: Iterable[Finding]) -> list[list[str]]:
    """Field, desired and live. A rule's limit is no desired value, and a waived value is approved."""
    findings = [each for each in findings if each.matters and "rule" not in each.details]
    changes = (
        _difference(each.field, each)
        for each in findings
        if each.field and (each.desired, each.live) != (None, None)
    )
    return _cells(record, changes)


def _difference(field: str, finding: Finding) -> FieldChange:
    """A finding about some members of a set has only those, on the side that has them."""
    sides = finding.desired, finding.live
    is_of_members = field in _SETS_TOLD_BY_MEMBER or any(isinstance(each, list) for each in sides)
    if None not in sides or not is_of_members:
        return FieldChange(field, *sides)
    member = show(finding.desired or finding.live)
    without, having = f"without {member}", f"with {member}"
    return FieldChange(field, *((having, without) if finding.desired else (without, having)))


def pieces(fix: str) -> list[str]:
    """Prose and commands in turn. A command that is too long to show whole stays prose, so nobody runs half."""
    text = printable(fix)
    return _COMMAND.split(text) if len(text) <= _LONGEST else [clip(text, _LONGEST)]


def _cells(record: Record, changes: Iterable[FieldChange]) -> list[list[str]]:
    return [
        [_text(by_name(show(value), record.names)) for value in (each.field, each.before, each.after)]
        for each in islice(changes, _MOST_ITEMS)
    ]


def _text(value: Any) -> str:
    return clip(printable(show(value)), _LONGEST)
