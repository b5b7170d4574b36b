"""A run as a file for a bug report: the results, and the shape of the test's own events."""

import re
from dataclasses import asdict
from typing import Any

from idwarden.deployment.version import VERSION
from idwarden.model.events import HIDDEN
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Scratch

_KEPT = {"awsRegion", "errorCode", "eventName", "eventSource", "eventType", "eventVersion", "invokedBy", "type"}
_IDENTIFYING = re.compile(
    r"arn:\S+|(?<![0-9])[0-9]{12}(?![0-9])|\b[a-z]{2}(?:-[a-z]+)+-[0-9]_\w+(?:/\w+)?|\b[or]-[a-z0-9]{4,}|\S+@\S+"
)


def recording(scratch: Scratch, results: Results, events: list[Any]) -> dict[str, Any]:
    return {
        "cli_version": VERSION,
        "deployment_version": scratch.runtime.settings.version,
        "region": scratch.region,
        "results": [asdict(each) | {"detail": _IDENTIFYING.sub("<redacted>", each.detail)} for each in results],
        "events": [_shape(each, "") for each in events],
    }


def _shape(value: Any, key: str) -> Any:
    """Text is kept by allow-list only."""
    if isinstance(value, dict):
        return {_IDENTIFYING.sub("<redacted>", name): _shape(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_shape(each, key) for each in value]
    return value if not isinstance(value, str) or key in _KEPT or value in (HIDDEN, "") else "<text>"
