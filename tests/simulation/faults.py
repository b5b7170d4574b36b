"""A sandbox in which events, AWS and the workers misbehave, and which notes every write of idwarden's."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from random import Random

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.deployment.settings import FUNCTION_TIMEOUT, SETTINGS_VARIABLE
from idwarden.store.table import body_of
from idwarden_cli.sandbox.deployment import shipped_blueprint
from idwarden_cli.sandbox.functions import Crash
from tests.lab import REGION, Lab
from tests.simulation.truth import Write

RESTORE_LIMIT = 2
MOST_MESSAGES, _MOST_INVOCATIONS = 50, 3000
_WRITES = ("Update", "Attach", "Detach", "Add", "Remove", "Provision", "Put", "Delete", "Create")


def _with_low_limit():
    """And with one region besides the home region, since sweeping empty ones only takes time."""
    blueprint = json.loads(json.dumps(shipped_blueprint()))
    for resource in blueprint["Resources"].values():
        if resource["Type"] == "AWS::Lambda::Function":
            pieces = resource["Properties"]["Environment"]["Variables"][SETTINGS_VARIABLE]["Fn::Join"][1]
            pieces[0] = pieces[0].replace("{", f'{{"restore_limit":{RESTORE_LIMIT},', 1)
            pieces[-1] = re.sub(r'"regions":\[.*?\]', f'"regions":["{REGION}"]', pieces[-1])
    return blueprint


BLUEPRINT = _with_low_limit()


class Runaway(BaseException):
    """Messages multiply or never end, so the schedule is cut short."""


@dataclass
class Worker:
    started: float
    reads: dict = field(default_factory=dict)
    failed_reads: set = field(default_factory=set)


class FaultyWorld:
    """A subclass sets `subjects`, and says in `interrupt` what people do between two calls of a worker."""

    def __init__(self, seed, **options):
        self.random = random = Random(seed)
        reading = random.choice(["reset", "kept"])
        self.lab = lab = Lab(seed=seed, blueprint=BLUEPRINT, validate=False, cognito_omitted=reading, **options)
        lab.failures_expected = True  # the checks tell injected ones from bugs
        lab.cloudtrail.hides, lab.cloudtrail.logs_replies = set(), random.random() < 0.7
        lab.cloudtrail.lag = random.choice([0, 120, 600])
        self.rate = random.choice([0, 0, 0.01, 0.03, 0.06])
        self.faults = defaultdict(int)
        self.intents = defaultdict(list)  # the times at which each resource had one stored
        self.blind_records = []  # outcomes that were recorded by a worker whose read had failed
        self._invocations = 0
        self.story = []  # what happened besides edits, each with its time
        self.arrivals = []  # of each event, in the order of the calls
        self.next_delays = None  # for the next event, instead of a draw
        self.most_messages = 0  # of idwarden's own, in the event queue and its dead letters
        self.subjects, self._calm, self._workers, self._editing = [], False, [], False

    def interrupt(self):
        raise NotImplementedError

    def misbehave(self):
        lab = self.lab
        invoke, sleep = lab.functions.invoke, lab.clock.sleep
        lab.functions.invoke = lambda name, event: self._as_worker(invoke, name, event)
        lab.clock.sleep = lambda seconds: self._sleep(sleep, seconds)
        lab.intercept, lab.eventbridge.delays = self._intercept, self._delays

    def calm_down(self):
        self._calm = True

    def _sleep(self, sleep, seconds):
        """Lambda runs other workers while one keeps its pace. The sandbox by itself runs one at a time."""
        sleep(seconds)
        if 0 < len(self._workers) < 3 and not self._editing:
            for source in self.lab.functions.mappings:
                if source != names.SWEEP_QUEUE:
                    self.lab.functions.step(source)

    def _delays(self, event):
        delays = self.random.choice([[0]] * 5 + [[], [0, 0], [1, 400], [30], [200], [800], [1500]])
        if self._editing:
            delays, self.next_delays = delays if self.next_delays is None else self.next_delays, None
            self.arrivals.append(self.lab.clock.now() + min(delays, default=math.inf))
        self.faults[
            "lost" if not delays else "repeated" if len(delays) > 1 else "delayed" if delays[0] else "on time"
        ] += 1
        return delays

    def _as_worker(self, invoke, name, event):
        self._workers.append(Worker(self.lab.clock.now()))
        try:
            return invoke(name, event)
        finally:
            self._workers.pop()
            queues = (
                self.lab.sqs.queues[name] for name in (names.EVENT_QUEUE, names.dead_letters(names.EVENT_QUEUE))
            )
            own = sum(
                each.body.startswith(('{"change"', '{"search"'))
                for queue in queues
                for each in queue.messages.values()
            )
            self.most_messages, self._invocations = max(self.most_messages, own), self._invocations + 1
            if own > MOST_MESSAGES or self._invocations > _MOST_INVOCATIONS:
                raise Runaway(
                    f"{own} of idwarden's own messages were queued, after {self._invocations} invocations"
                )

    def _intercept(self, request, proceed):
        if self._editing or not self._workers or self._calm:
            return self._observed(request, proceed)
        fault = (
            self.random.choice(
                ["throttled", "failed", "reply lost", "died", "died after", "overtaken", "edited", "stalled"]
            )
            if self.random.random() < self.rate
            else None
        )
        if fault:
            self.faults[fault] += 1
        if fault in ("overtaken", "stalled") and len(self._workers) < 3:
            self.lab.clock.sleep(250 if fault == "stalled" else 0)
            self.lab.functions.step(names.EVENT_QUEUE)
        elif fault == "edited":
            self.interrupt()
        # Lambda ends a worker at its timeout, which is what lets a lease expire safely.
        if fault == "died" or self.lab.clock.now() - self._workers[-1].started > FUNCTION_TIMEOUT:
            raise Crash
        if fault in ("throttled", "failed"):
            self._note_failed_read(request)
            raise AwsError("ThrottlingException" if fault == "throttled" else "InternalFailure", "injected")
        reply = self._observed(request, proceed)
        if fault == "died after":
            raise Crash
        if fault == "reply lost":
            self._note_failed_read(request)
            raise AwsError("Unreachable", "injected")
        return reply

    def is_write(self, request):
        return request.operation.startswith(_WRITES)

    def _subject_of(self, request):
        named = (
            request.get("ClientId") or request.get("PermissionSetArn") or request.get("OpenIDConnectProviderArn")
        )
        by_name = {getattr(each.handle, "id", None) or each.handle.arn: each for each in self.subjects}
        return by_name.get(named)

    def _note_failed_read(self, request):
        if (subject := self._subject_of(request)) and request.operation in (
            "DescribeUserPoolClient",
            "GetOpenIDConnectProvider",
        ):
            self._workers[-1].failed_reads.add(subject.handle.resource)

    def _observed(self, request, proceed):
        if self._editing or not self._workers:
            return proceed()
        worker, subject, now = self._workers[-1], self._subject_of(request), self.lab.clock.now()
        if request.service == "lambda":
            return proceed()  # an operator's command, whose records are the control function's
        if subject is None:
            seen = len(self.lab.dynamodb.stream)
            reply = proceed()
            self._note_commit(request, worker, self.lab.dynamodb.stream[seen:])
            return reply
        if not self.is_write(request):
            if request.operation in ("DescribeUserPoolClient", "DescribePermissionSet", "GetOpenIDConnectProvider"):
                worker.reads[subject.handle.resource] = now
                worker.failed_reads.discard(subject.handle.resource)
            return proceed()
        before = subject.atoms_if_any()
        reply = proceed()
        subject.writes.append(
            Write(now, worker.reads.get(subject.handle.resource, -math.inf), before, subject.atoms_if_any())
        )
        return reply

    def _note_commit(self, request, worker, added):
        puts = [write["Put"]["Item"] for write in request.get("TransactItems", ()) if "Put" in write]
        if any(item["pk"]["S"] == "fleet" for item in puts) and not added:
            self.intents[next(item["pk"]["S"] for item in puts if item["sk"]["S"] == "state")].append(
                self.lab.clock.now()
            )
        for entry in added:
            record = body_of(entry["dynamodb"]["NewImage"])
            if record["resource"] in worker.failed_reads and record["outcome"] != "error":
                self.blind_records.append(record["outcome"])
