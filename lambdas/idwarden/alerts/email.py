"""An alert as plain text that reads in ten seconds."""

from idwarden.alerts import wording
from idwarden.deployment.settings import Settings
from idwarden.model import Record
from idwarden.primitives.text import clip, printable

_MOST_FINDINGS = 15


def subject(title: str) -> str:
    """SNS takes under 100 ASCII characters, and no line breaks."""
    return clip(printable(f"[idwarden] {title}").encode("ascii", "backslashreplace").decode(), 99)


def title(record: Record) -> str:
    return f"{record.severity.upper()} {wording.headline(record)}"


def body(record: Record, settings: Settings, short_id: str | None = None) -> str:
    findings = wording.ordered_findings(record)
    lines = [wording.headline(record), ""]
    for finding in findings[:_MOST_FINDINGS]:
        earlier = "Still open: " * (finding.matters and findings[0].new and not finding.new)
        author = wording.other_author(record, finding)
        lines.append(f"* {earlier}{clip(finding.message, 1200)}")
        lines += [
            f"  {clip(line, 1200)}"
            for line in (
                wording.update(record, finding),
                author and f"By: {author}",
                finding.fix and f"Fix: {finding.fix}",
            )
            if line
        ]
    if len(findings) > _MOST_FINDINGS:
        lines.append(f"* {len(findings) - _MOST_FINDINGS} more findings are in the record.")
    if record.details.get("shortened"):
        lines.append("* Shortened. The audit record has the rest.")
    lines += [*([""] if findings else []), clip(wording.what_was_done(record), 1200), ""]
    extras = [("Console", wording.console_link(record, settings)), ("Next", wording.next_command(record, short_id))]
    extras += [(each.purpose.capitalize(), each.command) for each in wording.offers(findings)]
    lines += [f"{label + ':':10}{value}" for label, value in (*wording.facts(record), *extras) if value]
    return "\n".join(map(printable, lines))
