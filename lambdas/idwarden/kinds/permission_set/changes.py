"""What a change to a permission set means whether or not it is managed, and the command that undoes it."""

from collections.abc import Iterator

from idwarden.kinds.exchange import Comparison
from idwarden.kinds.permission_set.assignments import by_principal
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, Facts
from idwarden.kinds.permission_set.rules import gives_administrator
from idwarden.model import Finding, Place, Severity
from idwarden.model.values import Difference
from idwarden.primitives.text import command, count, series

_NAMED = 5


def assignment_changes(comparison: Comparison[Facts], found: list[Difference]) -> Iterator[Finding]:
    facts = comparison.live.facts
    for given in (True, False):
        if not (members := [each.member for each in found if bool(each.live) is given]):
            continue
        principals = by_principal(members)
        administrator = gives_administrator(
            comparison.live.values, facts.administrative, {each[:12] for each in members}
        )
        verb = "was given this permission set in" if given else "lost this permission set in"
        sentences = [
            f"{who(principal, facts)} {verb} {where(accounts, facts)}."
            for principal, accounts in list(principals.items())[:_NAMED]
        ]
        if len(principals) > _NAMED:
            sentences.append(
                f"So did {count(len(principals) - _NAMED, 'more user or group', 'more users and groups')}."
            )
        if given and administrator:
            sentences.append("That is administrator access.")
        undo = undo_command(comparison, members[0], given=given)
        yield Finding(
            "assignment_added" if given else "assignment_missing",
            Severity.CRITICAL if given and administrator else Severity.HIGH,
            " ".join(sentences),
            ASSIGNMENTS,
            live=members[:100] if given else None,
            fix=how_to_undo(undo, len(members)),
            details={"accounts": sorted({member[:12] for member in members}), **({"undo": undo} if undo else {})},
            atoms=tuple(each.atom for each in found if bool(each.live) is given),
            subjects=tuple(names_of(principal, facts) for principal in principals),
        )


def who(principal: str, facts: Facts) -> str:
    type, _, id = principal.partition("/")
    name = facts.names.get(principal, id)
    return f"{type.capitalize()} {f'{id} (an orphan: deleted from the directory)' if name is None else name}"


def names_of(principal: str, facts: Facts) -> tuple[str, ...]:
    return tuple(filter(None, (principal.partition("/")[2], facts.names.get(principal))))


def where(accounts: list[str], facts: Facts) -> str:
    named = [f"{name} ({id})" if (name := facts.account_names.get(id)) else id for id in accounts]
    return named[0] if len(named) == 1 else f"{count(len(named), 'account')}: {series(named)}"


def undo_command(comparison: Comparison[Facts], member: str, *, given: bool) -> str | None:
    account, type, id = member.split("/")
    options = (
        "--target-id",
        account,
        "--target-type",
        "AWS_ACCOUNT",
        "--principal-type",
        type,
        "--principal-id",
        id,
    )
    return aws_command(comparison, f"{'delete' if given else 'create'}-account-assignment", *options)


def how_to_undo(line: str | None, changes: int) -> str | None:
    return line and f"To undo {'it' if changes == 1 else 'the first'}, run: {line}"


def aws_command(comparison: Comparison[Facts], operation: str, *options: str) -> str | None:
    """None once the set has been deleted."""
    facts, arn = comparison.live.facts, comparison.live.arn
    region = facts.primary_region or Place.of(comparison.resource).region
    about = ("--region", region, "--instance-arn", facts.instance_arn, "--permission-set-arn", arn or "")
    return command("aws", "sso-admin", operation, *about, *options) if arn else None
