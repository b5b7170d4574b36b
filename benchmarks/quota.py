"""The daily sweep of permission sets and their assignments, with events arriving while it runs."""

import math
from collections import deque
from itertools import count, cycle

from benchmarks import estate
from benchmarks.checks import require
from benchmarks.spread import spread
from idwarden.deployment import names
from idwarden.store.table import body_of
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.lab import HOME

QUOTA = 20  # requests a second, for the whole Identity Center API
_APART = 47.3  # seconds between events; out of step with the sweep's slices
_SUBJECTS = ("app_client", "other_set", "set_being_swept")


def measure(accounts, sets):
    lab = estate.organization(accounts)
    [client] = estate.managed_clients(lab, 1)
    watch = _Watch(lab, client, estate.managed_sets(lab, sets))
    watch.idle()
    idle = watch.delays
    watch.sweep()
    require(len(watch.assignments) == accounts * sets, "the sweep did not read every assignment")
    return {
        "accounts": accounts,
        "sets": sets,
        "quota": QUOTA,
        "minutes": round(watch.seconds / 60, 1),
        "calls": len(watch.sweep_calls),
        "busiest_second": estate.busiest(watch.sweep_calls),
        "busiest_second_with_events": estate.busiest(sorted(watch.sweep_calls + watch.event_calls)),
        "seconds_to_record": {
            subject: {"idle": spread(idle[subject]), "sweeping": spread(delays)}
            for subject, delays in watch.delays.items()
        },
    }


class _Rota(deque):
    """Gives each invocation to another warm worker than the last, which knows nothing of that one's pace."""

    pop = deque.popleft


class _Watch:
    """The sandbox runs one function at a time, so here the event queue is served whenever the sweep waits."""

    def __init__(self, lab, client, sets):
        self._lab, self._client, self._sets = lab, client, sets
        self._swept = sets[0].arn
        self._queue = lab.sqs.queues[names.EVENT_QUEUE]
        self._waiting = {}
        self._seen = len(lab.dynamodb.stream)
        self._serving = False
        self._subjects = cycle(_SUBJECTS)
        self._numbers = count()

    def idle(self):
        self._with_events(lambda: self._pause(10 * len(_SUBJECTS) * _APART))

    def sweep(self):
        lab = self._lab
        lab.functions._warm["reconcile"] = _Rota(lab.functions._warm["reconcile"])

        def work():
            estate.start_sweep(lab, HOME, "PermissionSet")
            while lab.sqs.queues[names.SWEEP_QUEUE].messages:
                if not lab.functions.step(names.SWEEP_QUEUE):
                    self._pause(1)

        self._with_events(work)

    def _with_events(self, work):
        lab, began = self._lab, self._lab.clock.now()
        self.delays = {subject: [] for subject in _SUBJECTS}
        self.sweep_calls, self.event_calls, self.assignments = [], [], set()
        lab.intercept, lab.clock.sleep, self._next_change = self._note, self._pause, began + _APART
        work()
        self.seconds, self._next_change = lab.clock.now() - began, math.inf
        self._pause(120)
        require(not self._waiting, "an event was never recorded")
        estate.require_no_failure(lab)

    def _pause(self, seconds):
        clock = self._lab.clock
        until = clock.time + seconds
        while not self._serving:
            due = min([self._next_change, *(message.visible_at for message in self._queue.messages.values())])
            if due > until:
                break
            clock.time, self._serving = max(clock.time, due), True
            if due == self._next_change:
                self._next_change += _APART
                self._change(next(self._subjects))
            self._lab.functions.step(names.EVENT_QUEUE)
            self._serving = False
        clock.time = max(clock.time, until)

    def _change(self, subject):
        lab, number = self._lab, next(self._numbers)
        actor, began = f"dev-{number}-{subject}", lab.clock.now()
        if subject == "app_client":
            params = {"UserPoolId": self._client.pool, "ClientId": self._client.id}
            call = ("cognito-idp", "UpdateUserPoolClient", self._client.region)
            lab.role(self._client.account, actor)(*call, **params, AccessTokenValidity=2 + number % 20)
        else:
            index = [each.arn for each in self._sets].index(self._swept)
            arn = self._sets[index if subject == "set_being_swept" else index - 2].arn
            params = {"InstanceArn": INSTANCE_ARN, "PermissionSetArn": arn}
            lab.role(HOME, actor)(
                "sso-admin", "UpdatePermissionSet", **params, SessionDuration=f"PT{2 + number % 10}H"
            )
        self._waiting[actor] = subject, began

    def _note(self, request, proceed):
        if not estate.is_idwarden(request):
            return proceed()
        self._pause(estate.CALL_SECONDS)
        if request.service == "sso-admin":
            # No event here is about an assignment, so those reads are the sweep's, whichever worker makes them.
            assignment = request.operation == "ListAccountAssignments"
            (self.sweep_calls if assignment or not self._serving else self.event_calls).append(
                self._lab.clock.now()
            )
            if assignment:
                self.assignments.add((request["PermissionSetArn"], request["AccountId"]))
            if not self._serving:
                self._swept = request.get("PermissionSetArn", self._swept)
        reply = proceed()
        stream = self._lab.dynamodb.stream
        for entry in stream[self._seen :]:
            if waiting := self._waiting.pop(estate.role_in(body_of(entry["dynamodb"]["NewImage"])), None):
                self.delays[waiting[0]].append(self._lab.clock.now() - waiting[1])
        self._seen = len(stream)
        return reply
