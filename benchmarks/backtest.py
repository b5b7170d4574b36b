"""`backtest` on a gigabyte of synthetic logs in one file, which is the worst case for a reader that streams."""

import json
import os
import subprocess
import sys
import time

from benchmarks.answers import MEASURED_CLI
from benchmarks.checks import require
from benchmarks.offline import VARIABLES
from idwarden.primitives.clock import iso
from tests.lab import DAY_LONG, OAUTH, Lab

_ONE_IN, _CLIENTS, _ROLES = 20, 2000, 200  # one event in so many is a call on one of so many clients


def measure(folder, megabytes):
    lab = Lab()
    client = lab.client(**DAY_LONG, **OAUTH)
    client.save()
    [(start, update)] = next(
        each for key, each in lab.cloudtrail.history.items() if key[2] == "UpdateUserPoolClient"
    )
    other = update | {"eventSource": "s3.amazonaws.com", "eventName": "PutObject", "responseElements": None}
    path, events, filler = folder / "cloudtrail.json", 0, f",{json.dumps(other)}" * (_ONE_IN - 1)
    with path.open("w") as stream:
        stream.write('{"Records":[')
        while stream.tell() < megabytes * 2**20:
            number = events // _ONE_IN
            call = json.dumps(update | {"eventID": str(number), "eventTime": iso(start + number)})
            call = call.replace(client.id, f"client{number % _CLIENTS}").replace("/dev", f"/role-{number % _ROLES}")
            stream.write(f"{',' * bool(events)}{call}{filler}")
            events += _ONE_IN
        stream.write("]}")
    began = time.monotonic()
    command = [sys.executable, "-c", MEASURED_CLI, "backtest", str(path), "--output", "json"]
    done = subprocess.run(command, env=os.environ | VARIABLES, capture_output=True, text=True)
    seconds = time.monotonic() - began
    path.unlink()
    require(done.returncode == 0, f"backtest failed: {done.stderr[-2000:]}")
    calls = sum(each["calls"] for each in json.loads(done.stdout)["actors"])
    require(calls == events // _ONE_IN, "backtest did not count every call")
    return {
        "size": {"megabytes": megabytes, "events": events, "calls": calls},
        "seconds": round(seconds),
        "megabytes": round(int(done.stderr.split()[-1]) / 1024),
    }
