"""`idwarden sandbox`."""

import json
import signal
import sys
import threading
from enum import StrEnum
from typing import Annotated

from typer import Option

from idwarden.deployment import names
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import (
    example,
)
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.server import Server
from idwarden_cli.sandbox.services.sns import Published
from idwarden_cli.terminal import note


class Omitted(StrEnum):
    RESET = "reset"
    KEPT = "kept"


@example("sandbox --port 4566")
def sandbox(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1. 0 picks a free one.")] = 4566,
    accounts: Annotated[int, Option(min=0, max=1000, help="Further member accounts.")] = 0,
    cognito_omitted: Annotated[
        Omitted, Option(help="How an update treats the fields that it leaves out.")
    ] = Omitted.RESET,
    delegated: Annotated[
        bool, Option("--delegated", help="Give the organization a separate management account.")
    ] = False,
) -> int:
    import moto.cognitoidp.models  # noqa: F401  # now, so that the first call is as quick as the rest

    try:
        server = Server(
            port, Options(extra_accounts=accounts, cognito_omitted=cognito_omitted, delegated=delegated)
        )
    except OSError as error:
        raise Failure(f"Cannot listen on 127.0.0.1:{port}: {error.strerror}. Choose another --port.") from None
    server.world.sns.listener = _show_alert
    server.start()
    stopped = threading.Event()
    # A shell starts a background job with SIGINT ignored, so Python's own handler is not enough.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    for name, value in server.environment.items():
        print(f"export {name}={value}")
    print("unset AWS_PROFILE AWS_SESSION_TOKEN")
    print("# The sandbox is ready. It is not AWS, and its events are synthetic. Ctrl-C stops it.", flush=True)
    while not stopped.wait(0.2):
        pass
    server.stop()
    return FINE


def _show_alert(published: Published) -> None:
    # Only on a terminal: a pipe that nobody reads would fill up, and stop the sandbox.
    if published.topic == names.ALERT_TOPIC and sys.stderr.isatty():
        alert = json.loads(published.message)
        note((published.subject, "bold"))
        for line in [each["message"] for each in alert["findings"] if each["severity"] != "info"][:3]:
            note(f"  {line}")
        if alert["actor"]:
            note(f"  Caller: {alert['actor']['arn']}")
