"""Whether a write to a permission set would give somebody administrator access."""

from idwarden.aws.administration import powers_of_aws_policy
from idwarden.aws.powers import ASSIGNS, has, powers_of
from idwarden.config.documents import BASELINE_SOURCE, main_document
from idwarden.kinds.exchange import Author, Comparison, Effect, Live
from idwarden.kinds.permission_set.effects import effect
from idwarden.kinds.permission_set.fields import (
    ADMINISTRATIVE,
    ASSIGNMENTS,
    BOUNDARY,
    CUSTOMER,
    INLINE,
    MANAGED,
    Facts,
)
from idwarden.kinds.permission_set.rules import gives_administrator
from idwarden.model.values import Difference, Values, digest, flatten, overlay


def restore_gives_administrator(live: Live[Facts], difference: Difference) -> bool:
    """By a policy, by an assignment, or by taking away a Deny or a boundary that holds an administrator back."""
    administrative, written = live.rule_inputs.get(ADMINISTRATIVE, ()), {difference.atom: difference.desired}
    if difference.field == ASSIGNMENTS:
        account = difference.member[:12]
        in_center = account in live.facts.centers and _assigns(live.values)
        return bool(difference.desired) and (
            in_center or gives_administrator(live.values, administrative, {account})
        )
    if difference.field not in (MANAGED, CUSTOMER, INLINE, BOUNDARY):
        return False
    if difference.field == CUSTOMER and difference.desired and difference.member not in live.facts.judged:
        return True  # the policy has not been read, so it may
    lifts_limit = (live.effects.get(difference.atom) or effect(difference)) is Effect.MAY_DENY
    gained = overlay(live.values if lifts_limit else {}, written)
    in_center = not set(live.facts.centers).isdisjoint(live.memory.get("provisioned", ())) and _assigns(gained)
    return in_center or gives_administrator(gained, administrative)


def _assigns(values: Values) -> bool:
    policies = (powers_of(values.get(INLINE)), *map(powers_of_aws_policy, values.get(MANAGED, ())))
    return any(has(powers, ASSIGNS) for powers in policies)


def publishes_administrator(comparison: Comparison[Facts], name: str, values: Values) -> bool:
    """Whether this field has administrator access that not every account has yet, and no person has asked for."""
    facts, main = comparison.live.facts, main_document(comparison.documents)
    declared = main.values if main and main.source != BASELINE_SOURCE else {}

    def gives(side: Values) -> bool:
        return name in side and gives_administrator({name: side[name]}, facts.administrative)

    # Where only the write puts it there, that write was asked for or allowed.
    if not (gives(values) and gives(comparison.live.values)) or gives(declared):
        return False
    if digest(values[name]) == facts.published.get(name) or gives(facts.published_members):
        return False
    return all(comparison.author(atom) is not Author.OPERATOR for atom in flatten({name: values[name]}))
