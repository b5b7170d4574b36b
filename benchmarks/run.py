"""Takes every measure, stores the results, and puts them into the docs."""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

from benchmarks import (
    answers,
    backtest,
    bounds,
    budgets,
    burst,
    cost,
    distrust,
    event_calls,
    exposure,
    limits,
    memory,
    packages,
    pages,
    paths,
    quota,
    race,
    scaling,
    startup,
    undo,
    usage,
)
from benchmarks.offline import go_offline
from benchmarks.targets import verdicts

_RESULTS = Path(__file__).with_name("results.json")
_TIMED = ("race", "startup", "scaling", "limits", "bounds", "answers", "backtest", "distrust", "paths", "undo")
_COUNTED = ("exposure", "memory", "quota", "budgets", "usage", "burst", "event_calls")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=(*_TIMED, *_COUNTED), help="keep the stored results of the rest"
    )
    only = parser.parse_args().only
    go_offline()
    results = json.loads(_RESULTS.read_text()) if only else {}
    with tempfile.TemporaryDirectory(prefix="idwarden-bench-") as folder:
        results |= _measure(only or (*_TIMED, *_COUNTED), Path(folder))
    results |= {"cost": cost.monthly(results["usage"]), "machine": _machine()}
    _RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    pages.write(results)
    print(pages.targets(results))
    return 0 if all(each.met for each in verdicts(results)) else 1


def _measure(wanted, folder):
    built = cache(lambda: packages.build(folder))
    jobs = {
        "race": lambda: (race.measure, built(), 21, 12),
        "startup": lambda: (startup.measure, folder, 15),
        "scaling": lambda: (scaling.measure, 300, 2000, 9),
        "limits": lambda: (limits.measure, folder, 300, 3),
        "bounds": lambda: (bounds.measure, folder, 50_000, 5000),
        "answers": lambda: (answers.measure, folder, 300, 100, 5000, 100_000),
        "backtest": lambda: (backtest.measure, folder, 1024),
        "distrust": lambda: (distrust.measure, 5000, 100_000),
        "paths": lambda: (paths.measure, 300, 100, 1000),
        "undo": lambda: (undo.measure, 50, 5),
        "exposure": lambda: (exposure.measure, 3000),
        "memory": lambda: (memory.measure, built(), 50),
        "quota": lambda: (quota.measure, 300, 100),
        "budgets": lambda: (budgets.measure, 40),
        "usage": lambda: (usage.measure, list(cost.PERMISSION_SETS)),
        "burst": lambda: (burst.measure, 1000, (1, 8)),
        "event_calls": lambda: (event_calls.measure, (3, 300, 1000)),
    }
    results = {}
    # What is timed has the machine to itself. Counts do not depend on it, so they run side by side.
    for group, workers in ((_TIMED, 1), (_COUNTED, 2)):
        with ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=1) as pool:
            futures = {name: pool.submit(*jobs[name]()) for name in group if name in wanted}
            for name, future in futures.items():
                if error := future.exception():
                    print(f"Failed: {name}: {error}", file=sys.stderr)
                    pool.shutdown(cancel_futures=True)
                results[name] = future.result()
                print(f"Measured: {name}", file=sys.stderr)
    return results


def _machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()}, {platform.machine()}",
        "python": platform.python_version(),
    }


if __name__ == "__main__":
    sys.exit(main())
