"""SNS's limits, and a list of all that was published. moto delivers to whoever has subscribed."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.moto_bridge import call_moto
from idwarden_cli.sandbox.request import Identity, Request

_MOST_BYTES = 262_144


@dataclass(frozen=True)
class Published:
    topic: str
    subject: str
    message: str  # as a queue gets it
    email: str  # as a mailbox does
    attributes: dict[str, str]


class Sns:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._topics = {
            each["Arn"]: each["TopicName"] for each in environment.deployment.home.of_type("SNS::Topic")
        }
        self._in_moto = False
        self.published: list[Published] = []
        self.listener: Callable[[Published], None] = lambda published: None

    def __getattr__(self, method: str) -> Any:
        """Any other call is moto's, once moto has the deployment's topics."""
        return self._hand_to_moto

    def publish(self, request: Request) -> Reply | None:
        if request.get("TopicArn") not in self._topics:
            return None
        subject, message = request.get("Subject", ""), request["Message"]
        attributes = {
            name: value.get("StringValue", "") for name, value in request.get("MessageAttributes", {}).items()
        }
        size = len(message.encode()) + sum(
            len(f"{name}String{value}".encode()) for name, value in attributes.items()
        )
        if (
            size > _MOST_BYTES
            or not re.fullmatch(r"([!-~][ -~]{0,98})?", subject)
            or len(attributes) > 10
            or "" in attributes.values()
        ):
            raise AwsError(
                "InvalidParameter", "Invalid parameter: the message, subject or attributes are out of bounds"
            )
        forms = json.loads(message) if request.get("MessageStructure") == "json" else {"default": message}
        published = Published(
            self._topics[request["TopicArn"]],
            subject,
            forms["default"],
            forms.get("email", forms["default"]),
            attributes,
        )
        self.published.append(published)
        self.listener(published)
        if not self._in_moto:
            return {"MessageId": request.id}
        params = {key: value for key, value in request.params.items() if key != "MessageStructure"}
        return call_moto(replace(request, params=params | {"Message": published.message}))

    def subscribe(self, request: Request) -> None:
        if request["Protocol"] not in ("sqs", "email", "email-json"):
            raise AwsError(
                "InvalidParameter", "The sandbox makes no outgoing request, so it takes sqs and email only."
            )
        self._hand_to_moto(request)

    def _hand_to_moto(self, request: Request) -> None:
        if self._in_moto:
            return
        self._in_moto, environment = True, self._environment

        def call(operation: str, **params: Any) -> None:
            call_moto(
                environment.request(
                    Identity(environment.deployment.account, "admin"),
                    "sns",
                    operation,
                    environment.settings.region,
                    params,
                )
            )

        for name in self._topics.values():
            call("CreateTopic", Name=name)
        for each in environment.deployment.home.of_type("SNS::Subscription"):
            if each["Protocol"] == "email":
                call("Subscribe", TopicArn=each["TopicArn"], Protocol="email", Endpoint=each["Endpoint"])
