"""An alert as a custom notification of Amazon Q Developer in chat applications, for Slack and Teams."""

import re
from itertools import accumulate
from typing import Any

from idwarden.alerts import wording
from idwarden.deployment.settings import Settings
from idwarden.model import Finding, Record
from idwarden.primitives.text import clip, printable

_TITLE, _DESCRIPTION, _STEP, _KEYWORD = 250, 8000, 350, 75
_SHORTENED = "Shortened. The audit record has the rest."
# Slack acts on <...> even inside code, and Amazon Q turns @name into a mention.
_INERT = str.maketrans({"`": "\u02cb", "<": "\u2039", ">": "\u203a"})


def code(text: str, limit: int = 900) -> str:
    """Other people's text goes in a code span, where nothing is a link, a mention or emphasis."""
    inert = re.sub(r"(?<![A-Za-z0-9])@", "\uff20", printable(text).translate(_INERT))
    return f"`{clip(inert, limit - 2)}`"


def notification(
    id: str, title: str, lines: list[str], steps: list[str], keywords: list[str], thread: str
) -> dict[str, Any]:
    content = {
        "textType": "client-markdown",
        "title": clip(title, _TITLE),
        "description": "\n".join(_fitting(lines, _DESCRIPTION)),
        "nextSteps": [step for step in steps if len(step) <= _STEP],
        "keywords": [clip(keyword, _KEYWORD) for keyword in keywords],
    }
    metadata = {"threadId": thread, "enableCustomActions": False}
    return {"version": "1.0", "source": "custom", "id": id, "content": content, "metadata": metadata}


def alert(record: Record, settings: Settings, short_id: str | None = None) -> dict[str, Any]:
    link = wording.console_link(record, settings)
    steps = [f"Run {code(wording.next_command(record, short_id), 1200)}", *([f"Open {link}"] if link else [])]
    steps += [
        f"To {each.purpose} it, run {code(each.command, 1200)}"
        for each in wording.offers(wording.ordered_findings(record))
    ]
    steps += [f"Open the run: {run}"] if (run := wording.run_link(record)) else []
    closing = [
        code(wording.what_was_done(record), 400),
        *(f"*{label}:* {code(value, 400)}" for label, value in wording.facts(record)),
        *(step for step in steps if len(step) > _STEP),
    ]
    findings = [_finding(record, each) for each in wording.ordered_findings(record)]
    findings += [_SHORTENED] if record.details.get("shortened") else []
    lines = [*_fitting(findings, _DESCRIPTION - len("\n".join(closing)) - len(_SHORTENED) - 2), *closing]
    title = f"{record.severity.upper()} {code(wording.headline(record), 230)}"
    keywords = [record.kind, str(record.outcome), record.account]
    return notification(record.id, title, lines, steps, keywords, record.incident_id or record.id)


def _finding(record: Record, finding: Finding) -> str:
    lines = [f"\u2022 {code(finding.message)}"]
    if change := wording.update(record, finding):
        lines.append(code(change.replace(" -> ", " \u2192 "), 400))
    if author := wording.other_author(record, finding):
        lines.append(f"By: {code(author, 400)}")
    return "\n".join([*lines, *([f"Fix: {code(finding.fix)}"] if finding.fix else [])])


def _fitting(lines: list[str], room: int) -> list[str]:
    """Whole lines are dropped to fit, because a cut one would leave a code span open."""
    if len("\n".join(lines)) <= room:
        return lines
    ends = accumulate(len(line) + 1 for line in lines)
    return [*(line for line, end in zip(lines, ends, strict=True) if end + len(_SHORTENED) <= room), _SHORTENED]
