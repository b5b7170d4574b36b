"""The held and accepted values that a plan would undo."""

from collections.abc import Iterator

from idwarden.engine.record.kept_values import ACCEPTED, WAITING
from idwarden.model import Finding, Severity
from idwarden.model.values import field_of, flatten, is_member, value_at
from idwarden.primitives.text import command
from idwarden.store.state import KeptValue
from idwarden_cli.gate.findings import Forecast, why_unknown
from idwarden_cli.patches.edits import Tool
from idwarden_cli.patches.kept import Known, kept_json

_MOST_STORIES = 10


def undone_values(forecast: Forecast, known: Known) -> Iterator[Finding]:
    """Once a deployer has sent an accepted value, the code has it, and to change it is the team's own choice."""
    unknown, after = forecast.unknown, flatten(forecast.after)
    guarded = [each for each in known.state.shown.kept if not (each.sent and each.why == ACCEPTED)]
    ownership = known.kind.ownership or str
    added = set(map(ownership, after.keys() - flatten(forecast.live).keys()))
    by_field: dict[str, list[KeptValue]] = {}
    for kept in guarded:
        stays = value_at(after, kept.atom) == kept.value if forecast.after else not kept.value
        stays &= kept.value is not False or not is_member(kept.atom) or ownership(kept.atom) not in added
        if not stays or why_unknown(unknown, field_of(kept.atom)):
            by_field.setdefault(field_of(kept.atom), []).append(kept)
    for name, all_undone in by_field.items():
        if not (undone := [each for each in all_undone if each.why != WAITING]):
            message = (
                "This would undo a change whose event has not arrived, and which may be a break-glass role's: "
                f"{known.change(all_undone[0])}."
            )
            yield Finding(
                "author_unknown", Severity.MEDIUM, message, name, fix="Run the gate again in a few minutes."
            )
            continue
        why, accepted = why_unknown(unknown, name), all(each.why == ACCEPTED for each in undone)
        sort = "an accepted" if accepted else "a held"
        lead = f"This may undo {sort} value, since {name} {why}" if why else f"This would undo {sort} value"
        restore = command("idwarden", "restore", known.config.resource)
        way_out = "apply a Waiver for this code" if accepted or not known.kind.restores else f"run: {restore}"
        facts = [kept_json(known, each) for each in undone]
        patch = "\n".join(known.patch(tuple(undone), Tool.TERRAFORM, forecast.address)) if forecast.after else None
        yield Finding(
            "undoes_accepted_value" if accepted else "undoes_held_value",
            Severity.HIGH,
            f"{lead}: {' '.join(map(known.story, undone[:_MOST_STORIES]))}",
            name,
            live=forecast.live.get(name) if name != known.kind.field_in_parts else None,
            fix=(
                f"{'Make this change to' if patch else 'Keep the resource in'} the code. If the value is to go, "
                f"{way_out}"
            ),
            details={
                "by": facts[0]["by"],
                "why": facts[0]["reason"] or facts[0]["why"],
                "values": facts,
                "patch": patch,
            },
            atoms=tuple(each.atom for each in undone),
        )
