"""What AWS would bill for the calls that pass through the sandbox."""

import json
import math
from collections import Counter

from benchmarks import estate
from idwarden.deployment import names
from idwarden_cli.sandbox.functions import LOG
from idwarden_cli.sandbox.services.dynamodb import size_of

_KB = 1024
_PLATFORM_LOG_BYTES = 300  # assumed, for the lines that Lambda itself logs about an invocation
_ITEM_OVERHEAD = 100  # bytes, in a table and in each index
_READS = ("GetItem", "BatchGetItem", "Query")


class Meter:
    def __init__(self, lab):
        self._lab = lab
        self._used = Counter()
        self._invoke = lab.functions.invoke
        lab.intercept, lab.functions.invoke, lab.eventbridge.delays = self._call, self._invocation, self._event

    def reading(self, work, per=1):
        self._used = Counter(audit_bytes=-stored_bytes(self._lab, names.AUDIT_TABLE))
        work()
        self._used["audit_bytes"] += stored_bytes(self._lab, names.AUDIT_TABLE)
        estate.require_no_failure(self._lab)
        return {unit: round(amount / per, 3) for unit, amount in sorted(self._used.items())}

    def _event(self, event):
        self._used["events"] += 1
        self._used["sqs_requests"] += 1
        return [0]

    def _invocation(self, name, event):
        began = self._lab.clock.now()
        earlier = list(LOG)
        LOG.clear()
        result = self._invoke(name, event)
        self._used["log_bytes"] += _PLATFORM_LOG_BYTES + sum(map(len, LOG))
        LOG.extend(line for line in earlier if '"ERROR"' in line)
        self._used["invocations"] += 1
        self._used["lambda_seconds"] += self._lab.clock.now() - began
        if any(record["eventSource"] == "aws:sqs" for record in event.get("Records", ())):
            self._used["sqs_requests"] += 2  # Lambda receives the batch, and deletes it
        return result

    def _call(self, request, proceed):
        if not estate.is_idwarden(request):
            return proceed()
        self._lab.clock.sleep(estate.CALL_SECONDS)
        self._used["calls"] += 1
        if request.service in ("sqs", "sns"):
            self._used[f"{request.service}_requests"] += math.ceil(len(json.dumps(request.params)) / (64 * _KB))
        if request.service != "dynamodb":
            return proceed()
        if request.operation not in _READS:
            return self._write(request, proceed)
        reply = proceed()
        self._used["read_units"] += _read_units(request, reply)
        return reply

    def _write(self, request, proceed):
        targets = [
            (self._lab.dynamodb.tables[name], (key["pk"]["S"], key["sk"]["S"])) for name, key in _written(request)
        ]
        before = [table.items.get(key, {}) for table, key in targets]
        try:
            return proceed()
        finally:  # a failed condition is billed too
            for (table, key), old in zip(targets, before, strict=True):
                new = table.items.get(key, {})
                times = 2 if request.operation == "TransactWriteItems" else 1
                self._used["write_units"] += times * _write_units(old, new)
                for name, index in table.indexes.items():
                    views = [index.projected(item) if index.partition in item else {} for item in (old, new)]
                    if name and views[0] != views[1]:
                        self._used["write_units"] += _write_units(*views)


def stored_bytes(lab, name):
    table = lab.dynamodb.tables[name]
    return sum(
        size_of(index.projected(item)) + _ITEM_OVERHEAD
        for index in table.indexes.values()
        for item in table.items.values()
        if index.partition in item
    )


def _written(request):
    if request.operation == "TransactWriteItems":
        writes = [params for each in request["TransactItems"] for params in each.values()]
    elif request.operation == "BatchWriteItem":
        tables = request["RequestItems"].items()
        writes = [{"TableName": name, **params} for name, all in tables for each in all for params in each.values()]
    else:
        writes = [request.params]
    return [(each["TableName"], each.get("Item") or each["Key"]) for each in writes]


def _write_units(*items):
    return max(1, math.ceil(max(map(size_of, items)) / _KB))


def _read_units(request, reply):
    if request.operation == "Query":
        sizes = [sum(map(size_of, reply["Items"]))]
    elif request.operation == "GetItem":
        sizes = [size_of(reply.get("Item", {}))]
    else:
        found = [size_of(item) for items in reply["Responses"].values() for item in items]
        asked = sum(len(each["Keys"]) for each in request["RequestItems"].values())
        sizes = found + [0] * (asked - len(found))
    units = sum(max(1, math.ceil(size / (4 * _KB))) for size in sizes)
    return units / 2 if request.get("IndexName") else units  # only an index is read without consistency
