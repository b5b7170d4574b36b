"""Floods of assignments and config files at their limit, each in a process whose memory is capped."""

import json
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context

from benchmarks import estate
from benchmarks.checks import require
from benchmarks.spread import ratio, spread
from idwarden_cli.files.text import MEGABYTE
from idwarden_cli.files.yaml_trees import LARGEST_MEGABYTES
from tests.lab import OAUTH, RECOMMENDED, WEB, Lab

CAP_MEGABYTES = 2048
_LARGEST = LARGEST_MEGABYTES * MEGABYTE - 1000
_CLIENT = f"kind: CognitoAppClient\naccount: '{WEB}'\nregion: eu-west-1\nuser_pool_id: eu-west-1_A\n"


def measure(folder, calls, rounds):
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=cap_memory) as pool:
        floods = {name: pool.submit(_floods, name, calls, rounds).result() for name in ("declared", "baselined")}
    files = {name: _validate(folder / f"{index}.yaml", text()) for index, (name, text) in enumerate(FILES.items())}
    require(files["10,000 app clients"]["status"] == 0, "validate refused 10,000 real documents")
    return {"calls": calls, "floods": floods, "files": files}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP_MEGABYTES * MEGABYTE,) * 2)


def _floods(set_up, calls, rounds):
    small, large = zip(*((_flood(set_up, calls), _flood(set_up, 10 * calls)) for _ in range(rounds)), strict=True)
    return {"small": spread(small), "large": spread(large), "ratio": ratio(large, small)}


def _flood(set_up, calls):
    """CPU seconds, the sandbox's included, for one assignment a second to one account."""
    lab = Lab(validate=False)
    found = lab.permission_set()
    if set_up == "declared":
        found.manage("alert", assignments=[])
    else:
        lab.apply(RECOMMENDED)
    users, start = [lab.principal("User", f"user-{number}") for number in range(calls)], time.process_time()
    for user in users:
        found.assign(user, WEB, "tool", "USER")
        lab.run()
    lab.settle()
    seconds = time.process_time() - start
    estate.require_no_failure(lab)
    require(sum(estate.role_in(each) == "tool" for each in estate.records(lab)) >= calls, "a call has no record")
    return seconds


def _filled(pieces, start="", end=""):
    text, size = [start], len(start) + len(end)
    for piece in pieces:
        if (size := size + len(piece)) > _LARGEST:
            break
        text.append(piece)
    return "".join(text) + end


def _client(number):
    spec = {"access_token_validity": "1h", "allowed_oauth_flows": ["code"], "callback_urls": OAUTH["CallbackURLs"]}
    return f"---\n{_CLIENT}client_id: c{number}\nowner: team-web\nmode: alert\nspec: {json.dumps(spec)}\n"


def _rule(number):
    return f"---\nkind: Rule\nname: r{number}\nviolated_when: {' && '.join(['client_name'] * 100)}\n"


FILES = {
    "10,000 app clients": lambda: "".join(map(_client, range(10_000))),
    "16 MB of app clients": lambda: _filled(map(_client, count())),
    "16 MB of one-letter items, YAML": lambda: _filled("- a\n" for _ in count()),
    "16 MB of one-digit items, JSON": lambda: _filled(("1," for _ in count()), "[", "1]"),
    "16 MB of unknown fields": lambda: _filled((f"field_{number}: 1\n" for number in count()), _CLIENT),
    "16 MB of long rules and app clients": lambda: _filled(_rule(number) + _client(number) for number in count()),
}


def _validate(path, text):
    path.write_text(text)
    start = time.monotonic()
    command = [sys.executable, "-m", "idwarden_cli", "validate", path]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory, check=False)
    require("Traceback" not in done.stderr, f"validate crashed: {done.stderr[-200:]}")
    return {"seconds": round(time.monotonic() - start, 1), "status": done.returncode}
