"""How much of each service's request quota sweeps may use, in one account and region."""

from idwarden.primitives.frozen import frozen


@frozen
class Budget:
    """Calls a second."""

    together: float  # for all kinds: at most a third of the quota
    alone: float  # for one kind


SWEEP_BUDGETS = {
    "cognito-identity": Budget(1.5, 1.5),  # of 5 for each operation
    "cognito-idp": Budget(3, 1),  # of 15, and of 5 for each operation and pool
    "iam": Budget(6, 3),  # IAM publishes no quota
    "identitystore": Budget(5, 5),  # of 20
    "ssm": Budget(10, 10),  # of 40
    "sso-admin": Budget(6.6, 5),  # of 20, for the whole API and everyone's pipelines
    "wafv2": Budget(0.3, 0.3),  # of 1
}


def share_of(service: str, weight: int, all_weights: int) -> float:
    """Sweeps of different kinds run side by side, so they divide the budget of a service that they both call."""
    budget = SWEEP_BUDGETS[service]
    return min(budget.alone, budget.together * weight / max(weight, all_weights))
