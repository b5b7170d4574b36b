"""`idwarden selftest`."""

import json
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from idwarden.aws.calls import AwsError
from idwarden.config.shapes import text
from idwarden_cli import arguments
from idwarden_cli.connection import Connection, connect, stored_directory
from idwarden_cli.errors import DRIFT, FINE, Failure
from idwarden_cli.files.writing import NO_SEAL, refuse_to_overwrite, write_private
from idwarden_cli.options import Force, Format, Output, Yes, example
from idwarden_cli.selftest.recording import recording
from idwarden_cli.selftest.results import BROKEN, HELD, SKIPPED, Result, Results
from idwarden_cli.selftest.run import creations, run_checks
from idwarden_cli.selftest.scratch import Scratch
from idwarden_cli.terminal import confirm, note, print_json, say

_COLOURS = {HELD: "green", BROKEN: "red", SKIPPED: "yellow"}
_ROLE = text(r"([\w+=,.@-]+/)*[\w+=,.@-]+", "a role's name, not its ARN", 576)


@example("selftest --account 111122223333 --role OrganizationAccountAccessRole")
def selftest(
    context: Context,
    account: Annotated[str, Option(metavar="ID", help="A scratch account that the deployment covers.")],
    role: Annotated[str, Option(metavar="NAME", help="A role there that may create the throwaway resources.")],
    region: Annotated[str | None, Option(help="For the user pool. [default: the home region]")] = None,
    identity_center: Annotated[
        bool, Option("--identity-center", help="Also make a permission set in the organization's instance.")
    ] = False,
    record: Annotated[Path | None, Option(metavar="FILE", help="Save a redacted recording there.")] = None,
    force: Force = False,
    yes: Yes = False,
    output: Output = Format.TABLE,
) -> int:
    connection, role = connect(context), arguments.option("--role", _ROLE, role)
    if record and (record.is_dir() or not record.parent.is_dir()):
        raise Failure(f"--record: {record} is not a file in a folder that exists.")
    refuse_to_overwrite([record] if record else [], NO_SEAL, force=force)
    scratch = _scratch(connection, arguments.accounts([account])[0], role, region)
    note(f"This creates, changes and then deletes these, each named {scratch.name}:")
    for line in creations(scratch, identity_center=identity_center):
        note(f"  {line}")
    note("Your subscribers will get a few alerts about them, and their audit records stay.")
    confirm("Go on?", yes)
    results = Results(lambda result: _print(result, errors=output == "json"))
    try:
        with _on_hangup_or_sigterm(signal.default_int_handler):
            events = run_checks(scratch, results, connection.cloud(role) if identity_center else None)
    finally:
        with _on_hangup_or_sigterm(signal.SIG_IGN):
            with suppress(OSError):  # the terminal may be gone
                note("Cleaning up.")
            for each in (left := scratch.clean_up()):
                note(f"Could not remove {each}")
    if record:
        write_private(record, [json.dumps(recording(scratch, results, events), indent=2), "\n"], NO_SEAL)
    totals = Counter(each.result for each in results)
    if output == "json":
        print_json([*map(asdict, results)])
    else:
        say(", ".join(f"{totals[each]} {each}" for each in _COLOURS) + ".")
    if left:
        raise Failure("Remove by hand what is listed above.")
    if not totals[HELD] + totals[BROKEN]:
        raise Failure("Nothing could be checked.")
    return DRIFT if totals[BROKEN] else FINE


def _scratch(connection: Connection, account: str, role: str, region: str | None) -> Scratch:
    runtime, cloud = connection.runtime, connection.as_role(role)
    region = arguments.regions([region or runtime.settings.region])[0]
    if region not in runtime.settings.all_regions:
        raise Failure(f"This deployment does not cover {region}. See its regions setting.")
    organization = stored_directory(runtime)
    if organization.accounts and account not in organization.covered(runtime.settings):
        raise Failure(
            f"This deployment does not cover account {account}. See its ous and excluded_accounts settings."
        )
    try:
        cloud.reach(account)
    except AwsError as error:
        raise Failure(f"Cannot assume {role} in {account}: {error.message}") from None
    return Scratch(connection, cloud, account, region)


@contextmanager
def _on_hangup_or_sigterm(handler: Any) -> Iterator[None]:
    """So that a cancelled job or a closed terminal cleans up too. Only the main thread can have a handler."""
    names = ("SIGHUP", "SIGTERM") if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handler) for name in names if (number := getattr(signal, name, None))}
    try:
        yield
    finally:
        for number, each in previous.items():
            signal.signal(number, each)


def _print(result: Result, *, errors: bool) -> None:
    say((f"{result.result:8}", _COLOURS[result.result]), f"{result.assumption}: {result.detail}", errors=errors)
    if result.consequence:
        lead = "so: " if result.result == BROKEN else "if it is broken: "
        say((f"        {lead}", "dim"), result.consequence, errors=errors)
