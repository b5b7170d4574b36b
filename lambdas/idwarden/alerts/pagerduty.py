"""An alert as PagerDuty Events API v2 events, paired by the incident's ID."""

import json
import re
from contextlib import suppress
from typing import Any

from idwarden.alerts import wording
from idwarden.alerts.storm import Held
from idwarden.aws.calls import AwsError
from idwarden.deployment.settings import Settings
from idwarden.model import Cause, Record, Severity
from idwarden.model.records import record_json, shortened
from idwarden.primitives.text import clip, printable

URL = "https://events.pagerduty.com/v2/enqueue"
EU_URL = "https://events.eu.pagerduty.com/v2/enqueue"
_SEVERITIES = {Severity.CRITICAL: "critical", Severity.HIGH: "error", Severity.MEDIUM: "warning"}


def events(record: Record, settings: Settings, routing_key: str) -> list[dict[str, Any]]:
    closing = resolve(record.incident_id or record.id, routing_key)
    findings, link = wording.ordered_findings(record), wording.console_link(record, settings)
    summary = ". ".join([wording.headline(record), *(finding.message for finding in findings[:1])])
    links = (("AWS console", link), ("Pipeline run", wording.run_link(record)))
    trigger = {
        **closing,
        "event_action": "trigger",
        "client": "idwarden",
        "links": [{"href": href, "text": text} for text, href in links if href],
        "payload": {
            "summary": clip(printable(summary), 1024),
            "source": clip(printable(record.resource), 255),
            "severity": _SEVERITIES.get(record.severity, "info"),
            "timestamp": record.time,
            "group": record.account,
            "class": record.kind,
            "custom_details": record_json(shortened(record, 200_000)),
        },
    }
    # A restore is worth knowing of even when its incident opened and closed in one record.
    momentary = record.trigger.type is Cause.TEST or (
        bool(record.actions) and record.incident_opened == record.time
    )
    if record.incident_state == "resolved":
        return [trigger, closing] if momentary else [closing]
    return [trigger]


def resolve(dedup_key: str, routing_key: str) -> dict[str, Any]:
    return {"routing_key": routing_key, "dedup_key": dedup_key, "event_action": "resolve"}


def digest(dedup_key: str, title: str, lines: list[str], held: list[Held], routing_key: str) -> dict[str, Any]:
    severity = max((each.severity for each in held), key=lambda each: each.rank)
    payload = {
        "summary": title,
        "source": "idwarden",
        "severity": _SEVERITIES.get(severity, "info"),
        "custom_details": {"alerts": [*map(printable, lines)]},
    }
    return resolve(dedup_key, routing_key) | {"event_action": "trigger", "client": "idwarden", "payload": payload}


def key_in(secret: str, name: str) -> str:
    """The key alone, or the one key and value that the Secrets Manager console stores by default."""
    with suppress(ValueError, AttributeError):
        [secret] = map(str, json.loads(secret).values())
    if not re.fullmatch(r"[\w-]+", secret.strip()):
        raise AwsError("InvalidSecret", f"The secret {name} must hold the routing key alone.", "PagerDuty")
    return secret.strip()


def post(url: str, payload: dict[str, Any]) -> None:
    from urllib.request import Request, urlopen  # only deployments that page pay for the import

    request = Request(url, json.dumps(payload).encode(), {"Content-Type": "application/json"})
    try:
        urlopen(request, timeout=5).close()
    except OSError as error:
        raise AwsError("Unreachable", str(error), "PagerDuty") from None
