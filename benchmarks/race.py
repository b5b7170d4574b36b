"""Cold start and warm event: an outsider adds an audience to an OIDC provider, and each contender reports it."""

import base64
import json
import zlib
from collections import Counter
from itertools import count

from botocore import xform_name

from benchmarks.checks import require
from benchmarks.loopback import Loopback
from benchmarks.packages import AUDIENCE, PEER_QUEUE
from benchmarks.process import Process
from benchmarks.spread import ratio, spread
from idwarden.deployment import names
from idwarden.deployment.settings import Timing
from idwarden.store.table import body_of
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.services.sqs import Queue
from tests.lab import HOME, WEB

_PEERS = {"peer": HOME, "peer_in_account": WEB}
_PER_ROUND = 8
_STRAY = "stray-audience"


def measure(packages, cold_starts, warm_rounds):
    with Loopback(packages, timing=Timing()) as sandbox:
        track = _Track(sandbox)
        # The first start of each reads its files from disk, and the first round of each process is cold.
        cold = [track.race([1])[0] for _ in range(cold_starts + 1)][1:]
        cold_calls = track.calls
        warm = track.race([1, *[_PER_ROUND] * warm_rounds])[1:]
    return {
        "cold_start": _summary(cold, cold_calls),
        "warm_event": _summary(warm, track.calls),
        "megabytes": track.megabytes,
        "versions": packages.versions,
    }


def _summary(samples, calls):
    summary = {"calls": calls}
    for clock in ("wall", "cpu"):
        times = {name: [getattr(sample[name], clock) for sample in samples] for name in samples[0]}
        summary[clock] = {
            "milliseconds": {name: spread(each) for name, each in times.items()},
            "ratio_to": {
                name: ratio(times["idwarden"], each) for name, each in times.items() if name != "idwarden"
            },
        }
    return summary


class _Track:
    def __init__(self, sandbox):
        self._sandbox, self._world = sandbox, sandbox.world
        self._events = self._world.sqs.queues[names.EVENT_QUEUE]
        self._mail = self._world.sqs.queues[PEER_QUEUE] = Queue(self._world, {}, {})
        self._numbers = count()
        self._requests = []
        self._world.intercept = self._note

    def race(self, rounds):
        """Starts each contender afresh, and gives what each spent on each change."""
        sandbox = self._sandbox
        self._processes = {
            "idwarden": sandbox.function("reconcile"),
            "floor": Process(
                sandbox.packages, ["floor", "bundle"], "floor.handler", sandbox.role_variables("reconcile")
            ),
        }
        for name, account in _PEERS.items():
            variables = sandbox.variables(Identity(account, "custodian", "custodian"))
            self._processes[name] = Process(sandbox.packages, [name, "runtime"], "custodian_policy.run", variables)
        try:
            return [sample for size in rounds for sample in self._round(size)]
        finally:
            self.megabytes = {name: round(each.megabytes, 1) for name, each in self._processes.items()}
            for process in self._processes.values():
                process.close()

    def _round(self, size):
        urls = self._providers(size)
        samples, calls = [], Counter()
        for url in urls:
            params = {"OpenIDConnectProviderArn": _arn(url), "ClientID": _STRAY}
            self._sandbox.role(WEB, "dev")("iam", "AddClientIDToOpenIDConnectProvider", **params)
            [event] = _taken(self._events)
            sample = self._ours_and_floor(event, calls)
            self._require_alert(url)
            samples.append(sample | {name: self._peer(name, event, url, calls) for name in _PEERS})
            del self._world.iam.providers[_arn(url)]
        self.calls = {name: total / size for name, total in calls.items()}
        return samples

    def _providers(self, size):
        urls = [f"issuer-{next(self._numbers)}.example.com" for _ in range(size)]
        for url in urls:
            params = {"Url": f"https://{url}", "ClientIDList": [AUDIENCE]}
            self._sandbox.role(WEB, "deploy-platform")("iam", "CreateOpenIDConnectProvider", **params)
        _taken(self._events)
        document = {"kind": "OidcProvider", "account": WEB, "owner": "platform", "spec": {"audiences": [AUDIENCE]}}
        self._sandbox.apply([document | {"url": f"https://{url}"} for url in urls])
        _taken(self._events)
        return urls

    def _ours_and_floor(self, message, calls):
        """The floor starts from the tables as idwarden found them, and must leave them as idwarden did."""
        source = self._world.settings.arn("sqs", names.EVENT_QUEUE)
        record = {"messageId": message.id, "body": message.body, "eventSource": "aws:sqs", "eventSourceARN": source}
        before = self._items()
        result, ours, made = self._invoke("idwarden", {"Records": [record]}, calls)
        require(result == {"batchItemFailures": []}, "idwarden failed the message")
        after = self._items()
        _taken(self._events)
        for (table, key), item in (dict.fromkeys(after) | before).items():
            self._world.dynamodb._store(table, key, item)
        _, floor, repeated = self._invoke("floor", made, calls)
        require(repeated == made and self._items() == after, "the floor did not do what idwarden did")
        _taken(self._events)
        return {"idwarden": ours, "floor": floor}

    def _peer(self, name, event, url, calls):
        _, spent, _ = self._invoke(name, json.loads(event.body), calls)
        reports = [json.loads(zlib.decompress(base64.b64decode(each.body))) for each in _taken(self._mail)]
        found = [
            (each["Url"], _STRAY in each["ClientIDList"]) for report in reports for each in report["resources"]
        ]
        require(found == [(url, True)], f"{name} did not report the audience")
        return spent

    def _require_alert(self, url):
        items = self._world.dynamodb.tables[names.AUDIT_TABLE].items
        records = [body_of(item) for (resource, _), item in items.items() if resource.endswith(f"/{url}")]
        alerts = [each for each in records if each.get("alert") and _STRAY in json.dumps(each["findings"])]
        require(len(alerts) == 1 and "/dev/" in alerts[0]["actor"]["arn"], "idwarden did not report the audience")

    def _invoke(self, name, event, calls):
        self._requests.clear()
        result, spent = self._processes[name].invoke(event)
        calls[name] += len(self._requests)
        made = [
            [each.service, each.region, each.account != HOME, xform_name(each.operation), each.params]
            for each in self._requests
        ]
        return result, spent, made

    def _items(self):
        tables = self._world.dynamodb.tables.values()
        return {(table, key): item for table in tables for key, item in table.items.items()}

    def _note(self, request, proceed):
        self._requests.append(request)
        # Only the peer asks for this. It would go to moto, which is far slower than the rest of the sandbox.
        if request.operation == "ListAccountAliases":
            return {"AccountAliases": ["web-prod"], "IsTruncated": False}
        return proceed()


def _arn(url):
    return f"arn:aws:iam::{WEB}:oidc-provider/{url}"


def _taken(queue):
    messages = list(queue.messages.values())
    queue.messages.clear()
    return messages
