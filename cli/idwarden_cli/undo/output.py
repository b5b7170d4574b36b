"""A plan and its results, for people and as JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from idwarden.aws.directory import Directory
from idwarden.model import Actor
from idwarden.model.actors import SET_ROLE, principal_of
from idwarden.primitives.clock import iso
from idwarden.primitives.text import command, count, series
from idwarden_cli.terminal import note, say
from idwarden_cli.undo.items import Item, Plan, Result

_MOST_SESSIONS = 20


def as_json(plan: Plan) -> list[dict[str, Any]]:
    return [
        {"resource": each.resource, "change": each.change, "result": str(each.result), "note": each.note}
        for each in _gravest_first(plan.items)
    ]


def print_plan(plan: Plan, callers: Iterable[Actor], directory: Directory, now: float) -> None:
    planned = [each for each in plan.items if each.result is Result.PLANNED]
    if planned and (lines := [*_cutting_off(callers, now)]):
        note(("Sessions and tokens that were issued go on working. First cut them off, if you have not:", "bold"))
        for line in lines:
            note(f"  {line}")
    _print("To undo:", planned, plan, directory, errors=True)
    _print("Left to you:", [each for each in plan.items if each not in planned], plan, directory, errors=True)


def print_results(plan: Plan, directory: Directory, shown: Sequence[Item]) -> None:
    """`shown` were listed as left before the run."""
    items, listed = plan.items, set(shown)
    left = [each for each in items if each.result is not Result.UNDONE]
    _print("Not undone:", [each for each in left if each not in listed], plan, directory, errors=False)
    say(f"Undone: {count(len(items) - len(left), 'change')}. Left: {len(left):,}.")


def _print(title: str, items: list[Item], plan: Plan, directory: Directory, *, errors: bool) -> None:
    if items:
        say((title, "bold"), errors=errors)
    for account, of_account in groupby(_gravest_first(items), lambda each: each.account):
        name = directory.account(account).name
        say((f"  {name} ({account})" if name else f"  {account}", "bold"), errors=errors)
        for resource, of_resource in groupby(of_account, lambda each: each.resource):
            say(f"    {plan.labels.get(resource, resource)}", errors=errors)
            for item in of_resource:
                is_planned = item.result is Result.PLANNED and errors
                label = (
                    item.severity if is_planned else item.result.replace("_", " ").replace("planned", "not tried")
                )
                say((f"      {label}: ", "dim"), " ".join(filter(None, (item.change, item.note))), errors=errors)


def _gravest_first(items: list[Item]) -> list[Item]:
    """Each account's together, and within that each resource's."""
    worst: dict[str, int] = {}
    for item in items:
        for key in (item.account, item.resource):
            worst[key] = max(worst.get(key, 0), item.severity.rank)
    return sorted(
        items,
        key=lambda each: (
            -worst[each.account],
            each.account,
            -worst[each.resource],
            each.resource,
            -each.severity.rank,
        ),
    )


def _cutting_off(callers: Iterable[Actor], now: float) -> Iterator[str]:
    people: dict[tuple[str, str, str], set[str]] = {}
    for caller in callers:
        if principal := principal_of(caller.role or caller.arn):
            people.setdefault(principal, set()).update(filter(None, [caller.person]))
    for (account, sort, name), persons in sorted(people.items())[:_MOST_SESSIONS]:
        if name.startswith(SET_ROLE):  # nobody may change such a role
            yield f"In Identity Center, disable {series(sorted(persons)) or 'its user'}, and end their sessions."
            continue
        older = {"Condition": {"DateLessThan": {"aws:TokenIssueTime": iso(now)}}} if sort == "role" else {}
        policy = {
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*", **older}],
        }
        document = json.dumps(policy, separators=(",", ":"))
        options = f"--{sort}-name={name}", "--policy-name", "AWSRevokeOlderSessions", "--policy-document", document
        yield f"In {account}: {command('aws', 'iam', f'put-{sort}-policy', *options)}"
    if len(people) > _MOST_SESSIONS:
        yield f"Do the same for {len(people) - _MOST_SESSIONS:,} more, which `idwarden report --actor` lists."
