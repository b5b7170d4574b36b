"""Lambda: runs the real handlers, each with its synthesized environment, role and event sources."""

import importlib
import json
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from io import BytesIO, StringIO
from typing import IO, Any, cast

from idwarden.aws.calls import AwsError, Call, Reply, Transport
from idwarden.deployment.settings import SETTINGS_VARIABLE
from idwarden.handlers.function import Function
from idwarden.primitives.clock import Clock, iso
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Identity, Json, Request
from idwarden_cli.sandbox.services.dynamodb import DynamoDB
from idwarden_cli.sandbox.services.sqs import Sqs
from idwarden_cli.sandbox.services.sts import Sts

# Powertools keeps one logger for a process, so every sandbox in it shares one log.
LOG: deque[str] = deque(maxlen=5000)


class _Log(StringIO):
    def write(self, text: str) -> int:
        if text.strip():
            LOG.append(text.strip())
        return len(text)


class Crash(BaseException):
    """Ends a worker on the spot, as a timeout or a lost host would."""


class _Timed:
    """Ends an invocation at its first call after the function's timeout."""

    def __init__(self, transport: Transport, clock: Clock, definition: Json) -> None:
        self._transport = transport
        self._clock = clock
        self._definition = definition
        self.started = clock.now()

    def send(self, call: Call) -> Reply:
        if self._clock.now() - self.started > self._definition["Timeout"]:
            LOG.append(json.dumps({"level": "ERROR", "message": f"{self._definition['FunctionName']} timed out"}))
            raise Crash
        return self._transport.send(call)


class Functions:
    def __init__(self, environment: Environment, sts: Sts, sqs: Sqs, dynamodb: DynamoDB) -> None:
        LOG.clear()
        self._environment = environment
        self._sts = sts
        self._sqs = sqs
        self._dynamodb = dynamodb
        home = environment.deployment.home
        self._definitions = {
            each["FunctionName"].removeprefix("idwarden-"): each for each in home.of_type("Lambda::Function")
        }
        self.mappings = {
            each["EventSourceArn"].rpartition(":")[2]: each for each in home.of_type("Lambda::EventSourceMapping")
        }
        self._warm: dict[str, list[tuple[Function, _Timed]]] = {name: [] for name in self._definitions}
        self._lock = threading.Lock()
        self._stream_position, self._stream_failures, self._streaming = 0, 0, False
        self.connect: Callable[[Identity], Transport] = environment.transport
        self.post: Callable[[str, Json], None] = lambda url, payload: self.pages.append(payload)
        self.pages: list[Json] = []  # what would have gone to PagerDuty
        self.retry_seconds: float | None = None  # instead of the queues' visibility timeouts

    def invoke(self, name: str, event: Json) -> Any:
        definition = self._definitions[name]
        with self._lock:
            function, timer = self._warm[name].pop() if self._warm[name] else self._start(name, definition)
        timer.started = self._environment.clock.now()
        handle = importlib.import_module(definition["Handler"].removesuffix(".handler")).handle
        result = function.invoke(partial(handle, post=self.post) if name == "notify" else handle, event)
        self._warm[name].append((function, timer))
        return result

    def invoke_url(self, request: Request) -> Reply:
        context = {
            "authorizer": {"iam": {"userArn": request.identity.arn}},
            "http": {"method": "POST", "sourceIp": "127.0.0.1"},
        }
        response = self.invoke("control", {"version": "2.0", "requestContext": context, "body": request["Body"]})
        return {"Status": response["statusCode"], "Body": response["body"]}

    def invoke_directly(self, request: Request) -> Reply:
        name = request["FunctionName"].removeprefix("idwarden-")
        here = self._environment.deployment
        if name not in self._definitions or (request.account, request.region) != (here.account, here.region):
            raise AwsError("ResourceNotFoundException", f"Function not found: {request['FunctionName']}")
        answer = json.dumps(self.invoke(name, json.loads(request["Payload"])))
        return {"StatusCode": 200, "Payload": BytesIO(answer.encode())}

    def tick(self) -> None:
        self.invoke("sweep", {"source": "aws.events", "detail-type": "Scheduled Event"})

    def step(self, source: str) -> bool:
        """Gives one batch from a queue, or from the stream, to its function. False if there was none."""
        mapping = self.mappings[source]
        name = mapping["FunctionName"].removeprefix("idwarden-")
        return self._step_stream(name, mapping) if "/stream/" in source else self._step_queue(name, source, mapping)

    def _start(self, name: str, definition: Json) -> tuple[Function, _Timed]:
        environment, variables = self._environment, definition["Environment"]["Variables"]
        variables = variables | {SETTINGS_VARIABLE: environment.adjusted(variables[SETTINGS_VARIABLE])}
        identity = self._sts.role_identity(
            environment.deployment.account, definition["Role"].rpartition("/")[2], f"idwarden-{name}"
        )
        timer = _Timed(self.connect(identity), environment.clock, definition)
        return Function(name, variables, timer, environment.clock, cast(IO[str], _Log())), timer

    def _failures(self, name: str, records: list[Json]) -> set[str] | None:
        """None if the whole invocation failed."""
        try:
            return {each["itemIdentifier"] for each in self.invoke(name, {"Records": records})["batchItemFailures"]}
        except Crash:
            return None
        except AwsError as error:
            LOG.append(json.dumps({"level": "ERROR", "message": f"{name} failed: {error}"}))
            return None

    def _step_queue(self, name: str, queue: str, mapping: Json) -> bool:
        environment = self._environment
        with environment.lock:
            messages = self._sqs.queues[queue].receive(mapping["BatchSize"])
        if not messages:
            return False
        source = {"eventSource": "aws:sqs", "eventSourceARN": mapping["EventSourceArn"]}
        failed = self._failures(name, [{"messageId": each.id, "body": each.body, **source} for each in messages])
        with environment.lock:
            for message in messages:
                if failed is not None and message.id not in failed:
                    self._sqs.queues[queue].delete(message.id)
                elif self.retry_seconds is not None:
                    message.visible_at = environment.clock.now() + self.retry_seconds
        return True

    def _step_stream(self, name: str, mapping: Json) -> bool:
        start = self._stream_position
        entries = self._dynamodb.stream[start : start + mapping["BatchSize"]]
        if not entries or self._streaming:
            return False
        self._streaming = True
        try:
            failed = self._failures(name, entries)
        finally:
            self._streaming = False
        done = (
            0
            if failed is None
            else next(
                (n for n, each in enumerate(entries) if each["dynamodb"]["SequenceNumber"] in failed), len(entries)
            )
        )
        self._stream_failures = 0 if done else self._stream_failures + 1
        if self._stream_failures > mapping["MaximumRetryAttempts"]:
            first, last = (entries[index]["dynamodb"]["ApproximateCreationDateTime"] for index in (0, -1))
            letter = {
                "DDBStreamBatchInfo": {
                    "approximateArrivalOfFirstRecord": iso(first),
                    "approximateArrivalOfLastRecord": iso(last),
                }
            }
            with self._environment.lock:
                self._sqs.queues[mapping["DestinationConfig"]["OnFailure"]["Destination"].rpartition(":")[2]].send(
                    json.dumps(letter)
                )
            done, self._stream_failures = len(entries), 0
        self._stream_position += done
        return True
