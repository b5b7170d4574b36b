"""`distrust` of a role with many calls in a large audit trail, until every resource has been judged again."""

import time
from random import Random

from benchmarks import estate
from benchmarks.checks import require
from idwarden.deployment import names
from idwarden.primitives.clock import DAY, HOUR, iso
from tests.lab import OAUTH, RECOMMENDED, Configured
from tests.report.test_browser import synthetic

_CALLS_A_CLIENT = 10


def measure(calls, records):
    return {"records": records, "runs": [_run(each, records) for each in (calls // 10, calls)]}


def _run(calls, records):
    lab = Configured(validate=False)
    lab.apply(RECOMMENDED)
    since = _stolen(lab, calls)
    audit, random, table = lab.connection().runtime.audit, Random(1), lab.dynamodb.tables[names.AUDIT_TABLE]
    streamed = len(lab.dynamodb.stream)
    for number in range(records - len(table.items)):
        audit.add(synthetic(number, random.uniform(since, lab.clock.now()), random))
    del lab.dynamodb.stream[streamed:]
    requests, sent, began = lab.watch_calls(), len(lab.sns.published), time.process_time()
    result = lab.cli("distrust", "deploy-x", "--since", iso(since), "--reason", "Synthetic", "--yes", "-o", "json")
    lab.run(3600)
    figures = {
        "calls": calls,
        "cpu_seconds": round(time.process_time() - began, 2),
        "aws_calls": len(requests),
        "scans": sum(request.operation == "Scan" for _, request in requests),
        "emails": sum(each.topic == names.EMAIL_TOPIC for each in lab.sns.published[sent:]),
    }
    estate.require_no_failure(lab)
    require(len(result.json["calls"]) == len(result.json["leaving"]) == calls, "distrust did not show every call")
    require("evil" not in lab.cli("export").out, "a suspect value is still desired")
    return figures


def _stolen(lab, calls):
    since, pool = lab.clock.now(), None
    for _ in range(calls // _CALLS_A_CLIENT):
        client = lab.client(pool=pool, **OAUTH)
        lab.run(5)
        for number in range(_CALLS_A_CLIENT):
            client.save("deploy-x", CallbackURLs=[*client.live["CallbackURLs"], f"https://evil.example/{number}"])
        pool = client.pool
        lab.run(HOUR / 2)  # so that each search of the history stays short
    lab.run(DAY / 4)
    require(lab.cli("export").out.count("evil") == calls, "not every value was adopted")
    return since
