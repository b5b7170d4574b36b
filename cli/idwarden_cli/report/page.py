"""Puts the sections into one HTML page that needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from idwarden.model import Severity
from idwarden.primitives.clock import DAY, HOUR, MINUTE, iso
from idwarden.primitives.text import count, printable
from idwarden_cli.report import coverage, holds, incidents, listing, outsiders
from idwarden_cli.report.evidence import Evidence
from idwarden_cli.report.incidents import Ending


def render(evidence: Evidence) -> str:
    environment = Environment(
        loader=PackageLoader("idwarden_cli.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(when=_when, length_of_time=_length, counted=count, label=listing.label)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = _asset("page.css"), _asset("records.js")
    seen = incidents.of_resources(evidence)
    return environment.get_template("page.html").render(
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        evidence=evidence,
        severities=[*reversed(Severity)],
        coverage=coverage.by_account(evidence),
        holds=holds.during(evidence),
        open=incidents.gravest_first(evidence.open),
        owners=incidents.by_owner(evidence.open),
        drift=incidents.drift(evidence, seen),
        restored=incidents.durations(seen, Ending.RESTORED),
        cleared=incidents.durations(seen, Ending.CLEARED),
        outsiders=outsiders.busiest_first(evidence),
        audiences=[
            (status, audience, owners)
            for status in evidence.statuses
            for audience, owners in status.details.get("audiences", {}).items()
        ],
        rows=listing.rows(evidence.records),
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
