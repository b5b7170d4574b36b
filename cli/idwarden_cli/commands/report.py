"""`idwarden report`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from idwarden.primitives.clock import iso
from idwarden.primitives.text import count
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect, stored_directory
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.files.writing import HTML_SEAL, refuse_to_overwrite, write_private
from idwarden_cli.options import (
    Force,
    Time,
    example,
)
from idwarden_cli.report.evidence import gather
from idwarden_cli.report.page import render, render_story
from idwarden_cli.report.story import story_of
from idwarden_cli.terminal import Progress, note
from idwarden_cli.undo.scope import party_in


@example("report --since 2026-01-01 --until 2026-03-31 --out q1.html")
def report(
    context: Context,
    out: Annotated[Path, Option(metavar="FILE")],
    since: Time = "30d",
    until: Time = None,
    actor: Annotated[
        str | None, Option(metavar="ROLE", help="Write the report of this role's or user's incident.")
    ] = None,
    account: Annotated[str | None, Option(metavar="ID", help="Only this account, by ID or name.")] = None,
    force: Force = False,
) -> int:
    return write_report(connect(context), out, since, until, actor=actor, account=account, force=force)


def write_report(
    connection: Connection,
    out: Path,
    since: str | None,
    until: str | None,
    *,
    actor: str | None = None,
    account: str | None = None,
    force: bool,
) -> int:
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
    runtime = connection.runtime
    account = account and arguments.account(stored_directory(runtime), account)
    if actor is not None:
        story = story_of(runtime, party_in(actor, since or "30d", until, None, now), account)
        write_private(out, render_story(story), HTML_SEAL)
        note(f"Wrote {out}: {count(len(story.calls), 'call')}, {count(len(story.remaining), 'change')} remaining.")
        return FINE
    with Progress("Reading records") as progress:
        evidence = gather(runtime, start, end, progress.update, account)
    write_private(out, render(evidence), HTML_SEAL)
    note(f"Wrote {out}: {count(evidence.records, 'record')}, {count(len(evidence.open), 'open incident')}.")
    return FINE
