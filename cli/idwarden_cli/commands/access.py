"""`idwarden access`."""

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated

from typer import Context, Option

from idwarden.aws.directory import Directory
from idwarden.paths.graph import Graph, Route
from idwarden.primitives.clock import iso
from idwarden.primitives.text import series
from idwarden_cli import arguments
from idwarden_cli.access.rows import COLUMNS, PERIOD_COLUMNS, Row, row_of
from idwarden_cli.access.view import AccessView
from idwarden_cli.connection import connect, stored_directory
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import OUTPUT, Time, example
from idwarden_cli.terminal import note, print_columns, print_csv, print_json_list


class AccessFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


@example("access --account 111122223333 --admin --at 2026-01-05")
def access(
    context: Context,
    accounts: Annotated[
        list[str] | None,
        Option("--account", metavar="ID", help="Only this account, by ID or name. May be repeated."),
    ] = None,
    ou: Annotated[str | None, Option("--ou", metavar="OU", help="Only the accounts that are now under it.")] = None,
    person: Annotated[
        str | None, Option(metavar="TEXT", help="A user's name or ID, or a workload, or part of one.")
    ] = None,
    admin: Annotated[bool, Option("--admin", help="Only administrator access.")] = False,
    at: Time = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="All access that existed at any time since then.")
    ] = None,
    until: Time = None,
    output: Annotated[AccessFormat, OUTPUT] = AccessFormat.TABLE,
) -> int:
    runtime = connect(context).runtime
    period, directory = _period(at, since, until, runtime.clock.now()), stored_directory(runtime)
    view = AccessView(runtime, directory, *period, uncut=bool(since))
    chosen, graph, unread = _chosen(view, directory, accounts, ou), Graph(view.history), set[str]()

    def rows() -> Iterator[Row]:
        for account in chosen:
            routes = [
                each
                for each in graph.routes_into(account)
                if each.span & view.period and (each.is_administrator or not admin)
            ]
            unread.update(each.hops[0].name for each in routes if each.entrance.principal.id is None)
            wanted = (each for each in routes if not person or _is_about(each, person))
            yield from (row_of(view, each, of_period=bool(since)) for each in sorted(wanted, key=_order))

    _print(rows(), output, of_period=bool(since))
    for gap in view.gaps(chosen):
        note(("warning: ", "yellow"), gap)
    if unread:
        note(("warning: ", "yellow"), f"The members of these groups are not known: {series(sorted(unread))}.")
    if output == "table" and view.searched_until and view.searched_until < view.period.end:
        note(f"A change after {iso(view.searched_until)} whose event was lost may take a day to show.")
    return FINE


def _period(at: str | None, since: str | None, until: str | None, now: float) -> tuple[float | None, float | None]:
    if (at and since) or (until and not since):
        raise Failure("Give --at for one moment, or --since, and perhaps --until, for a period.")
    name, written = ("--at", at) if at else ("--until", until)
    start = arguments.moment("--since", since, now) if since else None
    end = arguments.moment(name, written, now, end_of_day=True) if written else None
    if end and iso(end)[:10] > iso(now)[:10]:
        raise Failure(f"{name}: {iso(end)} is in the future.")
    if start and start > (end or now):
        raise Failure("--since must be in the past, and before --until.")
    return start, end


def _chosen(view: AccessView, directory: Directory, written: list[str] | None, ou: str | None) -> list[str]:
    accounts = [*dict.fromkeys(arguments.account(directory, each) for each in written or ())] or view.accounts()
    if ou and ou not in directory.ous:
        raise Failure(f"--ou: the organization has no OU with the ID {ou!r}.")
    return [id for id in accounts if not ou or ou in directory.account(id).ous]


def _is_about(route: Route, text: str) -> bool:
    principal = route.entrance.principal
    names = (principal.name, principal.id if principal.type != "workload" else None, *principal.other_names)
    return any(text.casefold() in each.casefold() for each in names if each)


def _order(route: Route) -> tuple[bool, bool, str, str, str, float]:
    principal, is_person = route.entrance.principal, route.entrance.principal.type == "user"
    group = route.hops[0].name
    return (
        not route.is_administrator,
        not is_person,
        route.target.name,
        group,
        principal.name or "",
        route.span.start,
    )


def _print(rows: Iterable[Row], output: str, *, of_period: bool) -> None:
    more = PERIOD_COLUMNS * of_period
    if output == "json":
        print_json_list(map(json.dumps, rows))
    elif output == "csv":
        print_csv((*COLUMNS, *more), map(_cells, rows))
    elif not print_columns(
        ["account", "set or role", "admin", "who", "via", *more, "granted"], (_line(row, more) for row in rows)
    ):
        note("Nobody is known to have such access.")


def _cells(row: Row) -> list[str | None]:
    hops = (f"{_hop(row, hop)} ({hop['by'] or 'no author'}, {hop['standing']})" for hop in row["via"])
    row = row | {"via": " > ".join(hops), "policies": ", ".join(row["policies"])}
    return [json.dumps(each) if isinstance(each, bool) else each for each in row.values()]


def _hop(row: Row, hop: Row) -> str:
    elsewhere = f" in {hop['account']}" if hop["account"] not in (None, row["account"]) else ""
    return f"{hop['name']}{elsewhere}{' (on a condition)' * hop['conditional']}"


def _line(row: Row, more: tuple[str, ...]) -> list[str]:
    granted = f"{row['granted_at']} by {row['granted_by']}"
    if (row["admin_at"] or "") > row["known_since"]:
        granted = f"{row['admin_at']} by {row['admin_by']}"
    elif not row["granted_by"]:
        granted = f"by {row['known_since']}; no event says by whom"
    return [
        row["account_name"] or row["account"],
        row["permission_set"] or (f"role {row['role']}" if row["role"] else "IAM user"),
        {True: "yes", False: "no", None: "?"}[row["admin"]],
        row["principal"] or "(members not known)",
        " > ".join(_hop(row, hop) for hop in row["via"]),
        *(row[each] or "" for each in more),
        granted,
    ]
