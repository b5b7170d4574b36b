"""Invoked by the CLI of an auditor or an operator, once for each read."""

import json
from datetime import datetime

from idwarden.aws.calls import AwsError
from idwarden.control.relay import relay
from idwarden.control.request import Refused
from idwarden.handlers.function import Function, Payload, lambda_handler


def handle(function: Function, event: Payload) -> Payload:
    try:
        reply = relay(function.runtime, event)
    except Refused as refusal:
        return {"error": {"code": "InvalidRequest", "message": str(refusal)}}
    except AwsError as error:
        return {"error": {"code": error.code, "message": error.message}}
    return {"reply": json.loads(json.dumps(reply, default=datetime.timestamp))}


handler = lambda_handler("relay", handle)
