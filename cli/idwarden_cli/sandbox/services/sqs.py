"""The deployment's own queues, on the sandbox's clock. Any other queue is moto's."""

import hashlib
from dataclasses import dataclass
from itertools import islice

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request

_MOST_BYTES, _LONGEST_DELAY = 1_048_576, 900


@dataclass
class Message:
    id: str
    body: str
    visible_at: float
    receives: int = 0


class Queue:
    def __init__(self, environment: Environment, definition: Json, queues: dict[str, "Queue"]) -> None:
        self._environment = environment
        self._queues = queues
        self._definition = definition
        self.messages: dict[str, Message] = {}

    def send(self, body: str, delay: float = 0) -> str:
        message = Message(self._environment.new_id(), body, self._environment.clock.now() + delay)
        self.messages[message.id] = message
        return message.id

    def receive(self, most: int) -> list[Message]:
        now, redrive, received = self._environment.clock.now(), self._definition.get("RedrivePolicy"), []
        for message in list(islice((each for each in self.messages.values() if each.visible_at <= now), most)):
            message.receives += 1
            if redrive and message.receives > redrive["maxReceiveCount"]:
                self._queues[redrive["deadLetterTargetArn"].rpartition(":")[2]].send(
                    self.messages.pop(message.id).body
                )
            else:
                message.visible_at = now + self._definition["VisibilityTimeout"]
                received.append(message)
        return received

    def delete(self, id: str) -> None:
        self.messages.pop(id, None)


class Sqs:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.queues: dict[str, Queue] = {}
        self.queues |= {
            each["QueueName"]: Queue(environment, each, self.queues)
            for each in environment.deployment.home.of_type("SQS::Queue")
        }

    def get_queue_url(self, request: Request) -> Reply | None:
        name = request["QueueName"]
        return (
            {"QueueUrl": f"{self._environment.options.url}/{request.account}/{name}"}
            if name in self.queues
            else None
        )

    def get_queue_attributes(self, request: Request) -> Reply | None:
        queue = self._own(request)
        return {"Attributes": {"ApproximateNumberOfMessages": str(len(queue.messages))}} if queue else None

    def send_message(self, request: Request) -> Reply | None:
        queue = self._own(request)
        return _sent(queue, request.params) if queue else None

    def send_message_batch(self, request: Request) -> Reply | None:
        if not (queue := self._own(request)):
            return None
        entries = request["Entries"]
        if not 0 < len(entries) <= 10 or sum(len(each["MessageBody"].encode()) for each in entries) > _MOST_BYTES:
            raise AwsError("BatchRequestTooLong", "A batch has 1 to 10 messages, and at most 1 MiB.")
        return {"Successful": [{"Id": each["Id"], **_sent(queue, each)} for each in entries], "Failed": []}

    def receive_message(self, request: Request) -> Reply | None:
        if not (queue := self._own(request)):
            return None
        messages = queue.receive(request.get("MaxNumberOfMessages", 1))
        return {
            "Messages": [{"MessageId": each.id, "ReceiptHandle": each.id, "Body": each.body} for each in messages]
        }

    def delete_message_batch(self, request: Request) -> Reply | None:
        if not (queue := self._own(request)):
            return None
        for entry in request["Entries"]:
            queue.delete(entry["ReceiptHandle"])
        return {"Successful": [{"Id": entry["Id"]} for entry in request["Entries"]], "Failed": []}

    def _own(self, request: Request) -> Queue | None:
        return self.queues.get(request["QueueUrl"].rpartition("/")[2])


def _sent(queue: Queue, entry: Json) -> Json:
    if not 0 <= entry.get("DelaySeconds", 0) <= _LONGEST_DELAY:
        raise AwsError("InvalidParameterValue", "DelaySeconds must be from 0 to 900.")
    checksum = hashlib.md5(entry["MessageBody"].encode(), usedforsecurity=False).hexdigest()
    return {
        "MessageId": queue.send(entry["MessageBody"], entry.get("DelaySeconds", 0)),
        "MD5OfMessageBody": checksum,
    }
