"""The rule on the home bus, through which every account's events reach the queue."""

import json
from collections.abc import Iterable
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.coverage.forwarding import forwarding_rules
from idwarden.deployment import names
from idwarden.kinds.protocol import Kind
from idwarden.model import Finding, Severity
from idwarden.model.events import DETAIL_TYPE
from idwarden.primitives.text import command

INTAKE_RULE = "idwarden-intake"
_REVERT = "Run: cdk deploy --revert-drift"


def intake_pattern(kinds: Iterable[Kind]) -> dict[str, Any]:
    # Only AWS can put an event whose source starts with `aws.`, so the exact sources rule out forgeries.
    sources = sorted({rule.pattern["source"][0] for rule in forwarding_rules(kinds)})
    return {"source": sources, "detail-type": [DETAIL_TYPE]}


def intake_hole(cloud: Cloud, kinds: Iterable[Kind], *, upgrading: bool = False) -> Finding | None:
    """While `upgrading`, the rule may still have the sources of the earlier settings."""
    try:
        return _hole(cloud, kinds, upgrading)
    except AwsError as error:
        if error.transient:
            raise
        fix = "Use credentials with the policy idwarden-auditor, as the latest cdk deploy leaves it."
        return Finding("unreadable", Severity.HIGH, f"Could not read the rule {INTAKE_RULE}: {error}", fix=fix)


def _hole(cloud: Cloud, kinds: Iterable[Kind], upgrading: bool) -> Finding | None:
    api, settings = cloud.home("events"), cloud.settings
    live = api.find("DescribeRule", "ResourceNotFoundException", Name=INTAKE_RULE, EventBusName=names.BUS)
    if live is None:
        return _finding("intake_missing", "does not exist", _REVERT)
    if live.get("State") == "DISABLED":
        where = ("--name", INTAKE_RULE, "--event-bus-name", names.BUS, "--region", settings.region)
        return _finding("intake_disabled", "is disabled", f"Run: {command('aws', 'events', 'enable-rule', *where)}")
    targets = api.items("ListTargetsByRule", "Targets", Rule=INTAKE_RULE, EventBusName=names.BUS)
    if not any(target["Arn"] == settings.arn("sqs", names.EVENT_QUEUE) for target in targets):
        return _finding("intake_changed", f"does not send to the queue {names.EVENT_QUEUE}", _REVERT)
    pattern, wanted = json.loads(live.get("EventPattern") or "{}"), intake_pattern(kinds)
    if pattern | ({"source": wanted["source"]} if upgrading else {}) != wanted:
        return _finding("intake_changed", "has a pattern that is not idwarden's", _REVERT)
    return None


def _finding(code: str, what: str, fix: str) -> Finding:
    message = f"The rule {INTAKE_RULE} on the home bus {what}. Every account's events depend on it."
    return Finding(code, Severity.CRITICAL, message, fix=fix)
