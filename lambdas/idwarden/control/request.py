"""One call to the control function."""

import math
from contextlib import suppress
from typing import Any

from idwarden.config.documents import Body
from idwarden.config.shapes import At, Shape, TooManyProblems
from idwarden.model import Actor, Cause, Trigger
from idwarden.primitives.frozen import frozen
from idwarden.runtime import Runtime


class Refused(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Forbidden(Refused):
    """The command is beyond this caller's limits."""

    def __init__(self, message: str) -> None:
        super().__init__(message, 403)


@frozen
class Request:
    id: str
    actor: Actor  # as AWS verified it
    command: str
    arguments: dict[str, Any]
    teams: tuple[Body, ...] = ()  # the caller's, if they are no operator

    def trigger(self, cause: Cause = Cause.COMMAND) -> Trigger:
        return Trigger(
            cause, self.command, self.id, reason=self.arguments.get("reason"), commit=self.arguments.get("commit")
        )


def checked(shape: Shape, value: Any) -> dict[str, Any]:
    at = At()
    with suppress(TooManyProblems):
        result: dict[str, Any] = shape.check(value, at)
    if at.problems:
        raise Refused("; ".join(f"{'.'.join(map(str, each.path))}: {each.message}" for each in at.problems[:10]))
    return result


def wait_for_next_second(runtime: Runtime, moment: float) -> None:
    """Events have whole seconds. After this, whatever the caller does next is clearly later than `moment`."""
    runtime.clock.sleep(max(0, math.floor(moment) + 1 - runtime.clock.now()))
