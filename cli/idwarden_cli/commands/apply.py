"""`idwarden plan` and `idwarden apply`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import groupby
from typing import Annotated, Any

from typer import Context, Option

from idwarden.aws.calls import AwsError
from idwarden.config.documents import DEFAULT_SOURCE, Config
from idwarden.control.commands import SOURCE
from idwarden.model.records import finding_json
from idwarden.primitives.text import clip, count
from idwarden_cli import arguments
from idwarden_cli.commands.validate import report_violations
from idwarden_cli.connection import Connection, connect
from idwarden_cli.errors import DRIFT, FINE, Failure
from idwarden_cli.files.config import read_config
from idwarden_cli.new_trust import Cleared
from idwarden_cli.options import (
    Format,
    Output,
    Paths,
    Prune,
    Reason,
    Role,
    Source,
    TakeOver,
    Yes,
    example,
)
from idwarden_cli.plan_lines import changed_fields, spelled
from idwarden_cli.planning import Planned, make_plan
from idwarden_cli.record_output import print_finding
from idwarden_cli.terminal import Progress, confirm, note, print_json, say

_SIGNS = {"create": ("+", "green"), "update": ("~", "yellow"), "remove": ("-", "red"), "none": ("=", "dim")}
_LISTED = 20
# One request must finish within the function's timeout, and fit its 6 MB.
_MOST_RESOURCES, _MOST_BYTES = 200, 3_000_000


@example("plan config/ --source web-team --prune")
def plan(
    context: Context,
    paths: Paths,
    source: Source = None,
    prune: Prune = False,
    take_over: TakeOver = False,
    role: Role = None,
    output: Output = Format.TABLE,
) -> int:
    plans, broken = _planned(connect(context), paths, source, prune, take_over, role)
    _print(plans, output)
    return DRIFT if broken or any(each.action != "none" for each in plans) else FINE


@example("apply config/ --yes --commit 4f2a9c1")
def apply(
    context: Context,
    paths: Paths,
    yes: Yes = False,
    source: Source = None,
    prune: Prune = False,
    take_over: TakeOver = False,
    commit: Annotated[str | None, Option(metavar="SHA", help="The commit, for the audit record.")] = None,
    reason: Reason = None,
    role: Role = None,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    plans, _ = _planned(connection, paths, source, prune, take_over, role)
    _print(plans, "table", errors=output == "json")
    refusals = [refusal for each in plans for refusal in each.refusals]
    # Policies go first, so that no resource is enforced before its deployers are trusted.
    edits = sorted(
        (each.edit() for each in plans if each.action != "none"),
        key=lambda edit: not edit["resource"].startswith("policy/"),
    )
    details = {"source": source or DEFAULT_SOURCE, "commit": commit, "reason": reason, "take_over": take_over}
    if refusals:
        with suppress(Failure, AwsError):  # only so that the attempt is recorded
            _rehearse(connection, [each.edit() for each in plans if each.refusals][:1], edits, details)
        raise Failure(*refusals, "Nothing was stored.")
    if edits:
        confirm(f"Store {count(len(edits), 'change')}?", yes)
        _store(connection, edits, **details)
        note(f"Stored {count(len(edits), 'change')}, and queued a reconcile.")
    if output == "json":
        _print(plans, output)
    return FINE


def _store(connection: Connection, edits: list[dict[str, Any]], **details: Any) -> None:
    done, chunks = 0, list(_chunks(edits))
    for chunk in chunks[1:]:  # a refusal must stop the whole command, and not only its last part
        _rehearse(connection, chunk, edits, details)
    with Progress("Storing") as progress:
        for chunk in chunks:
            try:
                done += connection.control("apply", resources=chunk, **details)["applied"]
            except (Failure, AwsError, KeyboardInterrupt) as error:
                if isinstance(error, AwsError) and error.denied and not done:
                    raise
                tally = _tally(connection, done, chunk, len(edits), refused=isinstance(error, Failure))
                if isinstance(error, KeyboardInterrupt):
                    note(f"Interrupted. {tally}")
                    raise
                raise Failure(*(error.lines if isinstance(error, Failure) else [str(error)]), tally) from None
            progress.update(done, len(edits))


def _rehearse(
    connection: Connection, some: list[dict[str, Any]], edits: list[dict[str, Any]], details: dict[str, Any]
) -> None:
    """With the command's policies, since one of them may be the waiver that the others need."""
    policies = [each for each in edits if each["resource"].startswith("policy/") and each not in some]
    connection.control("apply", resources=[*policies[:_MOST_RESOURCES], *some], dry_run=True, **details)


def _tally(connection: Connection, done: int, chunk: list[dict[str, Any]], total: int, *, refused: bool) -> str:
    """A request is not all or nothing, and the function goes on with one that has been abandoned."""
    unsure = len(chunk)
    with suppress(AwsError, KeyboardInterrupt):
        stored = connection.runtime.configs.get([edit["resource"] for edit in chunk])
        planned = {edit["resource"]: edit for edit in chunk}
        landed = sum(_has_landed(planned[resource], config) for resource, config in stored.items())
        done, unsure = done + landed, 0 if refused else unsure - landed
    if not (done or unsure):
        return "Nothing was stored."
    more = f", and up to {unsure:,} more may be" if unsure else ""
    return f"{done:,} of {count(total, 'change')} had been stored{more}. Run the command again for the rest."


def _has_landed(edit: dict[str, Any], config: Config) -> bool:
    bodies, slots = [each.body for each in config.documents], {each.slot for each in config.documents}
    return bool(
        config.revision > edit["revision"]
        and all(each["body"] in bodies for each in edit.get("put", ()))
        and slots.isdisjoint(edit.get("remove", ()))
    )


def _planned(
    connection: Connection, paths: list[str], source: str | None, prune: bool, take_over: bool, role: str | None
) -> tuple[list[Planned], bool]:
    if prune and source is None:
        raise Failure(
            "--prune needs --source, so that it removes only what these files stored. Try: --source default"
        )
    files = read_config(paths).usable()
    if prune and files.blank:
        # More likely than not, the step that was to write the file failed.
        raise Failure("The files are blank, so --prune would remove everything. If that is meant, write [] in one.")
    cloud = connection.cloud(role)
    source = arguments.option("--source", SOURCE, DEFAULT_SOURCE if source is None else source)
    plans, policies = make_plan(connection.runtime, cloud, files, source, prune=prune, take_over=take_over)
    broken = report_violations(files, policies, cloud)
    return [each for each in plans if each.action != "none" or each.adopted or each.writes or each.clears], broken


def _chunks(edits: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    chunk: list[dict[str, Any]] = []
    size = 0
    for edit in edits:
        if chunk and (len(chunk) == _MOST_RESOURCES or size > _MOST_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(edit)
        size += len(json.dumps(edit))
    yield chunk


def _print(plans: list[Planned], output: str, *, errors: bool = False) -> None:
    if output == "json":
        print_json([_as_json(each) for each in plans])
        return
    for each in (plan for plan in plans if plan.action != "none" or plan.adopted or plan.writes):
        sign, colour = _SIGNS[each.action]
        say((f"{sign} {each.new.resource}", colour), errors=errors)
        for line in _lines(each):
            say(f"    {line}", errors=errors)
        for finding in each.findings:
            print_finding(finding, errors=errors)
    for line in _trust_lines([cleared for each in plans for cleared in each.clears]):
        say(line, errors=errors)
    totals = [
        f"{number} to {action}"
        for action in ("create", "update", "remove")
        if (number := sum(each.action == action for each in plans))
    ]
    writes = sum(len(each.writes) for each in plans)
    say(
        f"{', '.join(totals)}; {count(writes, 'live write')} would follow." if totals else "No changes.",
        errors=errors,
    )


def _trust_lines(cleared: list[Cleared]) -> Iterator[str]:
    for role, grouped in groupby(sorted(cleared, key=lambda each: each.role), lambda each: each.role):
        changes = list(grouped)
        yield f"Trusting {role} would clear {count(len(changes), 'change')}:"
        yield from (f"    {each.resource}: {clip(each.change, 300)}" for each in changes[:_LISTED])
        if rest := changes[_LISTED:]:
            yield f"    and {len(rest):,} more, which --output json lists"


def _lines(planned: Planned) -> Iterator[str]:
    yield from changed_fields(planned.old, planned.new) if planned.action == "update" else ()
    for each in planned.adopted:
        result = "It stands; `idwarden export` prints it." if each["stands"] else "The file's value replaces it."
        if "member" in each:
            yield (
                f"{each['field']}: {each['member']} was adopted as "
                f"{'added' if each['adopted'] else 'removed'}. {result}"
            )
            continue
        declared, adopted = (clip(spelled(each[key]), 300) for key in ("file", "adopted"))
        yield f"{each['field']}: the file has {declared}, and {adopted} was adopted. {result}"
    yield from (f"would alert as guard_weakened: {sentence}" for sentence in planned.weakened)
    yield from (f"would be refused: {refusal}" for refusal in planned.refusals)
    yield from (f"would write: {write}" for write in planned.writes)
    yield from (f"warning: {warning}" for warning in planned.warnings)


def _as_json(planned: Planned) -> dict[str, Any]:
    return {
        "resource": planned.new.resource,
        "kind": planned.new.kind,
        "action": planned.action,
        "changes": [asdict(change) for change in planned.changes],
        "unmanaged": sorted(planned.old.main.spec.keys() - planned.new.main.spec.keys())
        if planned.old.main and planned.new.main
        else [],
        "adopted": planned.adopted,
        "writes": planned.writes,
        "findings": [finding_json(finding) for finding in planned.findings],
        "warnings": planned.warnings,
        "weakened": planned.weakened,
        "refusals": planned.refusals,
        "clears": [{"role": each.role, "change": each.change} for each in planned.clears],
    }
