"""Puts the sections into one HTML page that needs nothing else."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from idwarden.alerts import wording
from idwarden.model import Severity
from idwarden.primitives.clock import DAY, HOUR, MINUTE, iso
from idwarden.primitives.text import count, printable
from idwarden_cli.report import coverage, holds, incidents, listing
from idwarden_cli.report.evidence import Evidence
from idwarden_cli.report.incidents import Ending
from idwarden_cli.report.obstacles import why_not_restored
from idwarden_cli.report.story import Story

_MOST_OPEN = 1000  # incidents that are described one by one


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("idwarden_cli.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        when=_when,
        length_of_time=_length,
        counted=count,
        number="{:,}".format,
        label=listing.label,
        where=wording.where,
        who=wording.who,
        findings=wording.ordered_findings,
        differences=listing.differences,
        pieces=listing.pieces,
        script_safe=lambda text: Markup(text.replace("<", "\\u003c")),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render_story(story: Story) -> Iterator[str]:
    style = _asset("page.css")
    policy = f"default-src 'none'; style-src {_hash(style)}; img-src data:; base-uri 'none'; form-action 'none'"
    return _environment().get_template("story.html").generate(policy=policy, style=Markup(style), story=story)


def render(evidence: Evidence) -> Iterator[str]:
    """In pieces, so that the page is never in memory whole."""
    style, script = _asset("page.css"), "\n".join(map(_asset, ("elements.js", "access.js", "records.js")))
    period, seen = evidence.period, evidence.stories.of_resources
    return (
        _environment()
        .get_template("page.html")
        .generate(
            policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
            "base-uri 'none'; form-action 'none'",
            style=Markup(style),
            script=Markup(script),
            period=period,
            listing=evidence.listing,
            link=evidence.listing.link,
            rows_of=evidence.stories.rows_of,
            latest_rows=lambda records: [row for each in records for row in evidence.stories.rows_of(each)[:1]],
            why_not_restored=why_not_restored,
            severities=[*reversed(Severity)],
            coverage=coverage.by_account(period, evidence.coverage, evidence.statuses),
            holds=holds.by_state(holds.during(evidence), period.now),
            open=incidents.gravest_first(evidence.open),
            most_open=_MOST_OPEN,
            owners=incidents.by_owner(evidence.open),
            drift=incidents.drift(period, seen),
            restored=incidents.durations(seen, Ending.RESTORED),
            cleared=incidents.durations(seen, Ending.CLEARED),
            outsiders=evidence.outsiders.busiest_first(),
            access=evidence.access,
            open_on={each.resource: each for each in evidence.open},
            began_by=evidence.stories.began_by,
            audiences=[
                (status, audience, owners)
                for status in evidence.statuses
                for audience, owners in status.details.get("audiences", {}).items()
            ],
        )
    )


def _asset(name: str) -> str:
    return files("idwarden_cli.report").joinpath("assets", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _plain(value: Any) -> Any:
    """Escaping leaves direction overrides alone, and they can make one name read as another."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(moment: float | str) -> str:
    return (moment if isinstance(moment, str) else iso(moment))[:16].replace("T", " ")


def _length(seconds: float) -> str:
    for size, unit in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 1 else "< 1 s"
