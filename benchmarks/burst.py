"""A queue full of events about one app client, each from another actor."""

from benchmarks import estate
from benchmarks.turns import Turns
from idwarden.deployment import names


def measure(events, crews):
    return [_burst(events, workers, mode) for mode in ("alert", "enforce") for workers in crews]


def _burst(events, workers, mode):
    lab = estate.organization(3)
    [client] = estate.managed_clients(lab, 1, mode)
    actors = {f"actor-{number}" for number in range(events)}
    for number, actor in enumerate(sorted(actors)):
        client.save(actor, AccessTokenValidity=2 + number % 20)

    turns, operations = Turns(workers, seed=workers), []

    def in_turn(request, proceed):
        turns.give_way()
        lab.clock.sleep(estate.CALL_SECONDS / workers)
        operations.append(request.operation)
        return proceed()

    def work():
        while lab.functions.step(names.EVENT_QUEUE):
            pass

    lab.intercept = in_turn
    turns.run(work)
    later = lab.watch_calls()
    lab.settle()
    operations += [request.operation for _, request in later]
    estate.require_no_failure(lab)
    recorded = set(map(estate.role_in, estate.records(lab)))
    return {
        "mode": mode,
        "workers": workers,
        "events": events,
        "reads": operations.count("DescribeUserPoolClient"),
        "actors_recorded": len(actors & recorded),
    }
