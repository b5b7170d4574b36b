"""Whether a change to a permission set gives access, or may take it away."""

import re
from collections.abc import Iterable
from typing import Any

from idwarden.aws.administration import ACCOUNTS_SAMPLED, allows_administration, referenced_policy
from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.policies import UNREADABLE, Statement, statements_of
from idwarden.kinds.exchange import Effect
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, BOUNDARY, CUSTOMER, INLINE, MANAGED
from idwarden.model.values import Difference
from idwarden.primitives.durations import parse_duration

# AWS's own policies that exist to deny, such as AWSDenyAll and AWSCompromisedKeyQuarantineV3.
_DENYING = r"Deny|Quarantine|AllowListForIdentityContext|/root-task/"


def effect(difference: Difference) -> Effect:
    name, before, after = difference.field, difference.desired, difference.live
    if name == ASSIGNMENTS:
        return Effect.GRANT if after else Effect.OTHER
    if name == MANAGED and not re.search(_DENYING, difference.member):
        return Effect.GRANT if after else Effect.OTHER
    if name in (MANAGED, CUSTOMER, BOUNDARY):
        return Effect.MAY_DENY if after else Effect.WIDENING
    if name == INLINE:
        if any(each not in _denials(before) for each in _denials(after)) or UNREADABLE in (after or ()):
            return Effect.MAY_DENY
        return Effect.GRANT if allows_administration(after) else Effect.WIDENING
    if name == "session_duration":
        return Effect.WIDENING if _seconds(after) > _seconds(before) else Effect.OTHER
    return Effect.OTHER


def only_allows(cloud: Cloud, reference: str, accounts: Iterable[str]) -> bool:
    """A customer managed policy is each account's own, so a few are read. Any doubt counts as a Deny."""
    try:
        policies = [
            each
            for account in sorted(accounts)[:ACCOUNTS_SAMPLED]
            if (each := referenced_policy(cloud, account, reference))
        ]
    except AwsError:
        return False
    return bool(policies) and not any(UNREADABLE in policy or _denials(policy) for policy in policies)


def _denials(policy: dict[str, Any] | None) -> list[Statement]:
    return [each for each in statements_of(policy) if each.effect != "Allow"]


def _seconds(length: Any) -> int:
    try:
        return parse_duration(length or "1h")
    except ValueError:
        return 0
