"""Puts kinds side by side, and refuses two that could be taken for each other."""

from collections import Counter
from typing import Any

from idwarden.aws.quotas import SWEEP_BUDGETS
from idwarden.kinds.protocol import Kind


def register(*kinds: Kind[Any]) -> dict[str, Kind]:
    """By name. From here on, the type of each kind's facts is hidden."""
    unique = {
        "name": [kind.name for kind in kinds],
        "ID segment": [kind.segment for kind in kinds],
        "document name": [each.name for kind in kinds for each in kind.documents.types],
        "rule code": [rule.code for kind in kinds for rule in kind.rules],
        "forwarding rule name": [source.rule for kind in kinds for source in kind.events.sources],
        "command": [command.name for kind in kinds for command in kind.commands],
    }
    for what, values in unique.items():
        if repeated := sorted(value for value, number in Counter(values).items() if number > 1):
            raise ValueError(f"The {what} {repeated[0]} is used twice.")
    for kind in kinds:
        if unbudgeted := sorted(set(kind.scope.services) - SWEEP_BUDGETS.keys()):
            raise ValueError(f"{kind.name} calls {unbudgeted[0]}, which has no budget in aws/quotas.py.")
    return {kind.name: kind for kind in kinds}
