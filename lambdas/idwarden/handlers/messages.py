"""What the event queue and the sweep queue do alike with a message that cannot be read."""

import json
from typing import Any

from idwarden.engine.messages import intake
from idwarden.handlers.function import Function
from idwarden.model.events import MalformedEvent


def parsed(body: str) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise MalformedEvent(intake.NOT_A_MESSAGE) from None


def set_aside(function: Function, message_id: str, error: MalformedEvent) -> None:
    function.logger.warning("message set aside", message_id=message_id, reason=str(error))
    intake.set_aside(function.runtime, message_id, str(error))
