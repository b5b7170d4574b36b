"""The calls that a warm reconcile function makes for one Cognito event, in organizations of several sizes."""

from benchmarks import estate
from benchmarks.checks import require
from idwarden.deployment import names
from tests.lab import DAY_LONG


def measure(sizes):
    return {str(accounts): _at(accounts) for accounts in sizes}


def _at(accounts):
    lab = estate.organization(accounts)
    [client] = estate.managed_clients(lab, 1, "enforce")
    _calls(lab, client)  # fills the caches that settling has let expire
    in_sync, _ = _calls(lab, client)
    require(lab.status(client.resource)["outcome"] == "in_sync", "the client is not in sync")
    restore, echo = _calls(lab, client, **DAY_LONG)
    require([alert["outcome"] for alert in lab.alerts()] == ["restored"], "the client was not restored")
    return {"in_sync": in_sync, "restore": restore, "own_write": echo}


def _calls(lab, client, **changes):
    """Those for the event, and those for the event that a restore causes in its turn."""
    client.save(**changes)
    operations = []
    for _ in range(2):
        calls = lab.watch_calls()
        lab.functions.step(names.EVENT_QUEUE)
        operations.append([request.operation for _, request in calls])
    lab.run(10)
    return operations
