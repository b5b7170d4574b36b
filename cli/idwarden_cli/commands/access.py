"""`idwarden access`."""

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated, Any

from typer import Context, Option

from idwarden.aws.directory import Directory
from idwarden.primitives.clock import iso
from idwarden.primitives.text import series
from idwarden_cli import arguments
from idwarden_cli.access.timeline import Grant
from idwarden_cli.access.ways import AccessAt, Way
from idwarden_cli.connection import connect, stored_directory
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import OUTPUT, Accounts, Time, example
from idwarden_cli.terminal import note, print_columns, print_csv, print_json_list

Row = dict[str, Any]
_COLUMNS = (
    "account", "account_name", "principal", "principal_id", "principal_type", "group", "permission_set", "role",
    "admin", "granted_by", "granted_at", "known_since", "admin_by", "admin_at",
)  # fmt: skip


class AccessFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


@example("access --account 111122223333 --admin --at 2026-01-05")
def access(
    context: Context,
    accounts: Accounts = None,
    person: Annotated[
        str | None, Option(metavar="TEXT", help="A user's name or ID, or a workload, or part of one.")
    ] = None,
    admin: Annotated[bool, Option("--admin", help="Only people with administrator access.")] = False,
    at: Time = None,
    output: Annotated[AccessFormat, OUTPUT] = AccessFormat.TABLE,
) -> int:
    connection = connect(context)
    runtime, now = connection.runtime, connection.clock.now()
    moment = arguments.moment("--at", at, now, end_of_day=True) if at else None
    if moment and iso(moment)[:10] > iso(now)[:10]:
        raise Failure(f"--at: {iso(moment)} is in the future.")
    directory = stored_directory(runtime)
    view = AccessAt(runtime, directory, moment)
    chosen = arguments.accounts(accounts or ()) or view.accounts()
    unread: set[str] = set()

    def rows() -> Iterator[Row]:
        for account in chosen:
            for way in view.ways_into(account, administrators_only=admin):
                unread.update([way.grant.name or way.holder_id] * (way.is_group and way.members is None))
                yield from (row for row in _rows(way, directory) if not person or _is_about(row, person))

    _print(rows(), output)
    for gap in view.gaps(chosen):
        note(("warning: ", "yellow"), gap)
    if unread:
        note(("warning: ", "yellow"), f"The members of these groups are not known: {series(sorted(unread))}.")
    if admin and output == "table":
        note("Workloads are left out, because what their roles may do is not read.")
    return FINE


def _rows(way: Way, directory: Directory) -> Iterator[Row]:
    reason = way.administrator
    shared = dict.fromkeys(_COLUMNS) | {
        "account": way.account,
        "account_name": directory.account(way.account).name,
        "principal_type": "workload" if way.is_workload else "user",
        "group": (way.grant.name or way.holder_id) if way.is_group else None,
        "role" if way.is_workload else "permission_set": way.target,
        "admin": None if way.is_workload else reason is not None,
        "admin_by": reason and reason.by,
        "admin_at": iso(reason.since) if reason and reason.by else None,
    }
    if not way.is_group:
        yield (
            shared
            | _origin(way.grant)
            | {
                "principal": way.grant.name or way.holder_id,
                "principal_id": None if way.is_workload else way.holder_id,
            }
        )
    elif way.members is None:
        yield shared | _origin(way.grant)
    for member in way.members or ():
        # Access through a group was granted by whichever came last.
        last = max(way.grant, member, key=lambda each: each.counts_from)
        yield shared | _origin(last) | {"principal": member.name or member.key, "principal_id": member.key}


def _origin(grant: Grant) -> Row:
    since = iso(grant.since)
    return {"granted_by": grant.by, "granted_at": since if grant.by else None, "known_since": since}


def _is_about(row: Row, text: str) -> bool:
    return any(text.casefold() in (row[key] or "").casefold() for key in ("principal", "principal_id"))


def _print(rows: Iterable[Row], output: str) -> None:
    if output == "json":
        print_json_list(map(json.dumps, rows))
    elif output == "csv":
        print_csv(
            _COLUMNS,
            ([json.dumps(each) if isinstance(each, bool) else each for each in row.values()] for row in rows),
        )
    elif not print_columns(["account", "set or role", "admin", "who", "group", "granted"], map(_line, rows)):
        note("Nobody is known to have such access.")


def _line(row: Row) -> list[str]:
    granted = (
        f"{row['granted_at']} by {row['granted_by']}"
        if row["granted_by"]
        else f"by {row['known_since']}; no event says by whom"
    )
    return [
        row["account_name"] or row["account"],
        row["permission_set"] or f"role {row['role']}",
        {True: "yes", False: "no", None: "?"}[row["admin"]],
        row["principal"] or "(members not known)",
        row["group"] or "",
        granted,
    ]
