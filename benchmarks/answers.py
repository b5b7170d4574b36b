"""`access` and `report` in a large organization. Each is its own process, and calls the sandbox over HTTP."""

import json
import os
import shutil
import subprocess
import sys
import time
from random import Random

from benchmarks import estate
from benchmarks.checks import require
from benchmarks.loopback import Loopback
from benchmarks.offline import VARIABLES
from benchmarks.spread import spread
from idwarden.deployment import names
from idwarden.deployment.settings import Timing
from idwarden.primitives.clock import DAY
from idwarden.primitives.codec import encode
from idwarden.sweeps.fanout import AccountSweep
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.lab import HOME, WEB
from tests.report.conftest import OFFLINE
from tests.report.test_browser import synthetic

_GROUPS_A_SET = 2  # and each person is in as many
# Peak memory is read in the process itself, since a child's accounting starts from its parent's.
MEASURED_CLI = """
import atexit, re, runpy, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
runpy.run_module("idwarden_cli", run_name="__main__")
"""


def measure(folder, accounts, sets, people, records):
    with Loopback(None, extra_accounts=accounts - 3, timing=Timing(debounce=0, pace=0)) as sandbox:
        _staff(sandbox, sets, people)
        operations = set()
        sandbox.world.intercept = lambda request, proceed: operations.add(request.operation) or proceed()
        runs = [_run(sandbox, "access", "--account", WEB) for _ in range(5)]
        rows = len(runs[0]["out"].splitlines()) - 1
        require(rows == people * _GROUPS_A_SET and "Scan" not in operations, "access did not list everyone by key")
        audit, random, now = sandbox.connection().runtime.audit, Random(1), time.time()
        for number in range(records):
            audit.add(synthetic(number, now - random.uniform(1, 29) * DAY, random))
        sandbox.world.dynamodb.stream.clear()
        page = folder / "report.html"
        report = _run(sandbox, "report", "--out", page)
    return {
        "size": {"accounts": accounts, "sets": sets, "people": people, "records": records, "rows": rows},
        "access_seconds": spread([each["seconds"] for each in runs]),
        "report": {
            "seconds": round(report["seconds"]),
            "megabytes": round(report["megabytes"]),
            "page_megabytes": round(page.stat().st_size / 2**20, 1),
            "opens_in": round(_seconds_to_open(page, records), 1),
        },
    }


def _staff(sandbox, sets, people):
    world, admin = sandbox.world, sandbox.world.transport()
    world.eventbridge.delays = lambda event: []

    def create(noun, **params):
        return admin("identitystore", f"Create{noun}", IdentityStoreId=IDENTITY_STORE_ID, **params)

    groups = [create("Group", DisplayName=f"team-{index}")["GroupId"] for index in range(sets * _GROUPS_A_SET)]
    for index in range(people):
        user = create("User", UserName=f"user-{index}")["UserId"]
        for offset in range(_GROUPS_A_SET):
            create("GroupMembership", GroupId=groups[(index + offset) % len(groups)], MemberId={"UserId": user})
    for index in range(sets):
        made = admin("sso-admin", "CreatePermissionSet", InstanceArn=INSTANCE_ARN, Name=f"set-{index}")
        estate.assign_everywhere(world, made["PermissionSet"]["PermissionSetArn"], *groups[index::sets])
    queue = world.sqs.queues[names.SWEEP_QUEUE]
    queue.send(json.dumps({"account_sweep": encode(AccountSweep(HOME, ("PermissionSet", "DirectoryGroup")))}))
    while queue.messages:
        sandbox.drain(0.05)


def _run(sandbox, *arguments):
    began, environment = time.monotonic(), os.environ | VARIABLES | sandbox.environment
    done = subprocess.run(
        [sys.executable, "-c", MEASURED_CLI, *map(str, arguments)], env=environment, capture_output=True, text=True
    )
    require(done.returncode == 0, f"{arguments[0]} failed: {done.stderr[-2000:]}")
    return {
        "seconds": time.monotonic() - began,
        "megabytes": int(done.stderr.split()[-1]) / 1024,
        "out": done.stdout,
    }


def _seconds_to_open(page, records):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        began = time.monotonic()
        tab.goto(page.as_uri())
        listed = int(tab.inner_text("#count").split()[-1].strip(".").replace(",", ""))
        require(listed >= records, "the page does not list every record")
        return time.monotonic() - began
