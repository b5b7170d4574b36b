"""A very large group, churn in IAM, and each reader's largest file. Every process is capped at 2 GB."""

import json
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, count
from multiprocessing import get_context

from benchmarks import estate
from benchmarks.checks import require
from benchmarks.limits import cap_memory
from idwarden_cli.files.text import MEGABYTE
from idwarden_cli.files.trees import MOST_JSON_VALUES
from idwarden_cli.gate.plan import MOST_RESOURCES
from idwarden_cli.importers.formats import LARGEST_MEGABYTES
from idwarden_cli.sandbox.services.dynamodb import size_of
from tests.conformance.drivers.directory_group import DirectoryGroup
from tests.conformance.drivers.role_trust import policy
from tests.lab import OAUTH, RECOMMENDED, WEB, Configured, said

_LAMBDA = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
_EVIL = "https://evil.example/cb"
# The gate is given a sandbox with no resources, so that it goes on past reading.
_GATE = "import sys; from tests.lab import Lab; r = Lab().cli(*sys.argv[1:]); sys.exit(r.status)"


def measure(folder, members, changes):
    with ProcessPoolExecutor(1, get_context("spawn"), cap_memory, max_tasks_per_child=1) as pool:
        group, churn = pool.submit(_group, members).result(), pool.submit(_churn, changes).result()
    return {"group": group, "churn": churn, "readers": dict(_readers(folder))}


def _with_slow_calls(lab):
    def slowly(request, proceed):
        lab.clock.sleep(estate.CALL_SECONDS * request.identity.name.startswith("idwarden-"))
        return proceed()

    lab.intercept = slowly


def _stored(lab):
    lab.dynamodb.expire()
    return sum(size_of(item) for table in lab.dynamodb.tables.values() for item in table.items.values())


def _group(members):
    lab = Configured(validate=False)
    group = DirectoryGroup(lab)
    group.id = lab.principal("Group", "everyone")
    users = {lab.new_id(): f"person-{number}" for number in range(members)}
    lab.identity_store.principals["User"] |= {id: {"UserId": id, "UserName": name} for id, name in users.items()}
    lab.identity_store.memberships[group.id] = {id: lab.new_id() for id in users}
    lab.lose_events()
    lab.permission_set().assign(group.id, WEB, "deploy-sso")
    lab.run(4 * 86400)
    lab.heal()
    _with_slow_calls(lab)
    lab.apply(RECOMMENDED)
    lab.sweep()
    lab.settle()
    figures = {"members": members}
    for by in ("deploy-sync", "intruder"):
        before = _stored(lab)
        group.add(by, lab.principal("User", f"added-by-{by}"))
        lab.settle()
        figures[by] = round((_stored(lab) - before) / 1000, 1)
    estate.require_no_failure(lab)
    require("added-by-intruder" in said(lab.alert()), "the outsider's new member raised no alert")
    return figures


def _churn(changes):
    lab = Configured(validate=False)
    lab.apply(RECOMMENDED | {"mode": "enforce"})
    client, tests = lab.client(**OAUTH), lab.role(WEB, "ci")
    lab.sweep()
    lab.settle()
    _with_slow_calls(lab)
    lab.lose_events()  # the history has them, and the queue's other workers would take them
    for number in range(changes // 2):
        tests("iam", "CreateRole", RoleName=f"t{number}", AssumeRolePolicyDocument=policy(_LAMBDA))
        tests("iam", "DeleteRole", RoleName=f"t{number}")
        lab.clock.sleep(0.2)
    lab.eventbridge.delays = lambda event: [0]
    client.save("deploy-web", AccessTokenValidity=2)
    client.save("intruder", CallbackURLs=[*OAUTH["CallbackURLs"], _EVIL])
    seconds = lab.seconds_until(lambda: _EVIL not in client.live["CallbackURLs"], 4000)
    require(lab.sweep().status == 0, "the sweep did not get through the history")
    estate.require_no_failure(lab)
    return {"changes": changes, "seconds": round(seconds)}


def _filled(start, pieces, end):
    """Up to whichever limit comes first."""
    text, size, values = [], len(start) + len(end), 100
    for piece in pieces:
        size, values = size + len(piece.encode()) + 1, values + sum(map(piece.count, ",{[")) + 1
        if size > LARGEST_MEGABYTES * MEGABYTE - 1000 or values > MOST_JSON_VALUES:
            break
        text.append(piece)
    return start + ",".join(text) + end


def _change(number):
    after = {"name": f"web-{number}", "user_pool_id": "eu-west-1_A", "callback_urls": OAUTH["CallbackURLs"]}
    change = {"actions": ["create"], "after": after, "after_unknown": {"id": True}}
    address = f"aws_cognito_user_pool_client.c{number}"
    return json.dumps({"address": address, "mode": "managed", "type": address.split(".")[0], "change": change})


def _bucket(number):
    change = {"actions": ["no-op"], "after": {"bucket": f"b{number}", "note": "\U0001f600" + "x" * 200}}
    entry = {"address": f"aws_s3_bucket.b{number}", "mode": "managed", "type": "aws_s3_bucket", "change": change}
    return json.dumps(entry, ensure_ascii=False)


_PLAN = '{"format_version": "1.2", "resource_changes": ['
FILES = {
    "App clients": lambda: _filled(_PLAN, map(_change, count()), "]}"),
    f"{MOST_RESOURCES:,} app clients among others": lambda: _filled(
        _PLAN, chain(map(_change, range(MOST_RESOURCES)), map(_bucket, count())), "]}"
    ),
    "Other resources, with emoji": lambda: _filled(_PLAN, map(_bucket, count()), "]}"),
    "Small objects": lambda: _filled(_PLAN, (f'{{"k{number}":"v{number}"}}' for number in count()), "]}"),
    "Empty objects": lambda: _PLAN + "{}," * (LARGEST_MEGABYTES * MEGABYTE // 3 - 1000) + "{}]}",
}


def _readers(folder):
    path = folder / "largest.json"
    for name, text in FILES.items():
        path.write_text(text(), encoding="utf-8")
        yield name, {command: _run(command, path) for command in ("gate", "import", "event", "backtest")}


def _run(command, path):
    program = ["-c", _GATE] if command == "gate" else ["-m", "idwarden_cli"]
    place = ["--account", WEB] if command in ("gate", "import") else []
    start = time.monotonic()
    done = subprocess.run(
        [sys.executable, *program, command, path, *place],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=cap_memory,
        check=False,
    )
    crashed = "Traceback" in done.stderr or done.returncode not in (0, 1, 2)
    result = "crashed" if crashed else "refused" if done.returncode == 1 else "finished"
    return {"seconds": round(time.monotonic() - start), "result": result}
