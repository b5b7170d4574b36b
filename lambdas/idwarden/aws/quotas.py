"""How much of each service's request quota sweeps may use, in one account and region."""

from collections.abc import Iterable

# Calls a second, for all kinds together: at most a third of the quota.
SWEEP_BUDGETS = {
    "cognito-idp": 1,  # the quota is 5 for each operation and pool
    "iam": 3,  # IAM publishes none
    "ssm": 10,  # of 40
    "sso-admin": 5,  # of 20, for the whole API and everyone's pipelines
}


def shares(services: Iterable[str], all_users: Iterable[Iterable[str]]) -> dict[str, float]:
    """Sweeps of different kinds run side by side, so each gets an equal share of a service that they both call."""
    used = [service for each in all_users for service in each]
    return {service: SWEEP_BUDGETS[service] / max(1, used.count(service)) for service in services}
