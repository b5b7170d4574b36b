"""Which of a set's values idwarden may copy into accounts, by provisioning the set or by assigning it."""

from typing import Any

from idwarden.kinds.exchange import Author, Comparison
from idwarden.kinds.permission_set.administration import publishes_administrator
from idwarden.kinds.permission_set.fields import PUBLISHED, Facts
from idwarden.model.values import Difference, Values, digest, member_atom, overlay


def restored_values(comparison: Comparison[Facts], edits: list[Difference]) -> Values:
    return overlay(comparison.live.values, {each.atom: each.desired for each in edits})


def unwanted_edits(
    comparison: Comparison[Facts], restoring: list[Difference], *, to_new_account: bool = False
) -> list[str]:
    """The fields with a value that is neither desired, nor accepted, nor already in every account."""
    values, facts = restored_values(comparison, restoring), comparison.live.facts

    def may_publish(atom: str, published: bool) -> bool:
        author = comparison.author(atom)
        if author is Author.OUTSIDER and (to_new_account or not facts.provisioned):
            return False
        # A set without accounts cannot be provisioned, so a deployer's edit to it counts as published.
        return published or author is Author.OPERATOR or (author is Author.DEPLOYER and not facts.provisioned)

    return [
        name
        for name in PUBLISHED
        if not all(may_publish(*each) for each in _undesired(name, values[name], comparison.target, facts))
        or publishes_administrator(comparison, name, values)
    ]


def _undesired(name: str, value: Any, target: Values, facts: Facts) -> list[tuple[str, bool]]:
    """The field's atoms that are not as desired, each with whether every account has it so already."""
    unchanged = digest(value) == facts.published.get(name)
    if name in target and value == target[name]:
        return []
    if not isinstance(value, list):
        return [(name, unchanged)]
    if (published := facts.published_members.get(name)) is None:
        published = value if unchanged else None
    members = {*value, *(published or ()), *target.get(name, ())}
    undesired = [each for each in members if name not in target or (each in value) != (each in target[name])]
    found = [
        (member_atom(name, each), published is not None and (each in value) == (each in published))
        for each in undesired
    ]
    # With no record of what the accounts have, a member may be missing that nothing here names.
    return found if published is not None else [*found, (name, False)]
