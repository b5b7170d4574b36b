"""`idwarden report`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from idwarden.primitives.clock import iso
from idwarden.primitives.text import count
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.files.writing import HTML_SEAL, refuse_to_overwrite, write_private
from idwarden_cli.options import (
    Force,
    Time,
    example,
)
from idwarden_cli.report.evidence import gather
from idwarden_cli.report.page import render
from idwarden_cli.terminal import Progress, note


@example("report --since 2026-01-01 --until 2026-03-31 --out q1.html")
def report(
    context: Context,
    out: Annotated[Path, Option(metavar="FILE")],
    since: Time = "30d",
    until: Time = None,
    force: Force = False,
) -> int:
    return write_report(connect(context), out, since, until, force=force)


def write_report(connection: Connection, out: Path, since: str | None, until: str | None, *, force: bool) -> int:
    now = connection.clock.now()
    start = arguments.moment("--since", since or "30d", now)
    end = min(now, arguments.moment("--until", until or "now", now, end_of_day=True))
    if start > end:
        raise Failure(
            f"The period would start at {iso(start)}, after its end at {iso(end)}. Give an earlier --since."
        )
    if not out.parent.is_dir():
        raise Failure(f"--out: there is no folder {out.parent}.")
    refuse_to_overwrite([out], HTML_SEAL, force=force)
    with Progress("Reading records") as progress:
        evidence = gather(connection.runtime, start, end, progress.update)
    write_private(out, render(evidence), HTML_SEAL)
    note(f"Wrote {out}: {count(evidence.records, 'record')}, {count(len(evidence.open), 'open incident')}.")
    return FINE
