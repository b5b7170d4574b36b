"""When a sweep may pass over a resource: a listing shows it unchanged, and so is all else that a look rests on."""

from collections.abc import Callable

from idwarden.aws.directory import directory
from idwarden.deployment.version import VERSION
from idwarden.model import Outcome
from idwarden.model.values import digest
from idwarden.policy.resolution import needs_ous
from idwarden.runtime import Runtime
from idwarden.store.access import listing_period
from idwarden.store.fleet import Fleet
from idwarden.store.state import State


def is_at_rest(state: State, wake_at: float | None) -> bool:
    """Nothing is waited for, and time alone changes nothing, as it does where a waiver may expire."""
    status, schedule = state.shown.status, state.schedule
    waiting = wake_at or schedule.history_at or state.ledger.entries or state.review
    waived = status is not None and any("waived_by" in each.details for each in status.findings)
    return status is not None and status.outcome is not Outcome.ERROR and not (waiting or waived)


def rests_on(runtime: Runtime, fleet: Fleet, account: str) -> Callable[[str | None], str]:
    """Gives a status's `rests_on` from the digest of what is live."""
    policies = runtime.configs.policies(fleet.policy_revision)
    ous = directory(runtime.cloud).account(account).ous if needs_ous(policies) else ()
    context = [VERSION, fleet.policy_revision, ous, listing_period(runtime.settings, account, runtime.clock.now())]
    return lambda live: digest([live, context])
