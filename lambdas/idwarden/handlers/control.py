"""Behind a function URL with IAM authentication, so that the recorded caller is the one AWS verified."""

import base64
import json

from idwarden.aws.calls import AwsError
from idwarden.control import commands
from idwarden.control.request import Refused
from idwarden.handlers.function import Function, Payload, lambda_handler
from idwarden.model import Actor
from idwarden.model.actors import person_in
from idwarden.model.events import pick_text
from idwarden.model.records import new_id


def handle(function: Function, event: Payload) -> Payload:
    runtime = function.runtime
    try:
        reply = commands.run(runtime, new_id(runtime.clock.now()), _caller(event), _payload(event))
    except Refused as refusal:
        return _response(refusal.status, {"error": str(refusal)})
    except AwsError as error:
        function.logger.exception("command failed")
        runtime.counts["FailedMessages"] += 1
        return _response(502, {"error": f"The control function failed: {error}"})
    return _response(200, reply)


def _caller(event: Payload) -> Actor:
    arn = pick_text(event, "requestContext", "authorizer", "iam", "userArn")
    if arn is None:
        raise Refused("The caller is not authenticated.", 403)
    return Actor(
        arn, "idwarden", person=person_in(arn), source_ip=pick_text(event, "requestContext", "http", "sourceIp")
    )


def _payload(event: Payload) -> object:
    body = event.get("body") or ""
    try:
        return json.loads(base64.b64decode(body) if event.get("isBase64Encoded") else body)
    except (ValueError, RecursionError):
        raise Refused("The request is not JSON.") from None


def _response(status: int, body: Payload) -> Payload:
    return {"statusCode": status, "headers": {"content-type": "application/json"}, "body": json.dumps(body)}


handler = lambda_handler("control", handle)
