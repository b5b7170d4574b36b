"""Planning the undoing of one outsider's changes in many accounts, and then carrying it out."""

import time

from benchmarks import estate
from benchmarks.checks import require
from idwarden.primitives.clock import iso
from tests.lab import OAUTH, RECOMMENDED

_CLIENTS, _CHANGES = 5, 2  # in each account, and to each of those


def measure(accounts, repeats):
    return {"runs": [_run(each, repeats) for each in (accounts // 10, accounts)]}


def _run(accounts, repeats):
    lab = estate.organization(accounts + 1)  # the management account is not covered
    lab.apply(RECOMMENDED)
    members = [id for id in lab.organizations.accounts if id != lab.organizations.management]
    clients = []
    for account in members:
        clients.append(lab.client(account, **OAUTH))
        clients += [lab.client(account, pool=clients[-1].pool, **OAUTH) for _ in range(_CLIENTS - 1)]
    lab.settle()
    since = lab.clock.now()
    for number, client in ((number, client) for number in range(_CHANGES) for client in clients):
        client.save("intruder", CallbackURLs=[*client.live["CallbackURLs"], f"https://evil.example/{number}"])
        lab.run(1)
    lab.settle()
    line = ("undo", "--actor", "intruder", "--since", iso(since), "--role", "responder", "-o", "json")
    seconds = []
    for _ in range(repeats):
        requests, began = lab.watch_calls(), time.process_time()
        planned = lab.cli(*line, stdin="n\n").json
        seconds.append(time.process_time() - began)
    figures = {
        "accounts": accounts,
        "changes": len(planned),
        "cpu_seconds": round(sorted(seconds)[repeats // 2], 3),
        "aws_calls": len(requests),
        "scans": sum(request.operation == "Scan" for _, request in requests),
    }
    require(
        [each["result"] for each in planned] == ["planned"] * len(clients) * _CHANGES, "a change is not planned"
    )
    require(lab.cli(*line, "--yes").status == 0, "something was left")
    require(all("evil" not in str(client.live) for client in clients), "a change is still live")
    estate.require_no_failure(lab)
    return figures
