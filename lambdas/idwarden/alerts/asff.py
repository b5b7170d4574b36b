"""A record as a finding in the AWS Security Finding Format. All records of an incident give one ID."""

from datetime import UTC, datetime
from typing import Any

from idwarden.alerts import wording
from idwarden.deployment.settings import Settings
from idwarden.model import Cause, Record, Severity
from idwarden.model.records import time_of
from idwarden.primitives.text import clip, printable

_TYPE = "Software and Configuration Checks/AWS Security Best Practices/Identity Configuration Change"


def finding_id(record: Record) -> str:
    return f"idwarden/{record.incident_id or record.id}"


def finding(record: Record, settings: Settings) -> dict[str, Any]:
    """Security Hub takes a finding only from the account that it names, so that is always the home account."""
    findings, actor = wording.ordered_findings(record), record.actor
    label = "INFORMATIONAL" if record.severity is Severity.INFO else record.severity.upper()
    over = record.incident_state == "resolved"
    said = [each.message for each in findings]
    fix = next((each.fix for each in findings if each.fix and len(printable(each.fix)) <= 512), None)
    fields = {
        **{each.purpose.capitalize(): each.command for each in wording.offers(findings)},
        "Account": record.account,
        "AffectedAccounts": " ".join(record.affected_accounts or ()),
        "Actor": actor and wording.who(actor),
        "Codes": " ".join(dict.fromkeys(each.code for each in findings)),
        "Kind": record.kind,
        "Outcome": str(record.outcome),
        "Owner": record.owner,
        "Record": record.id,
        "Resource": record.resource,
        "Run": wording.run_link(record),
    }
    link = wording.console_link(record, settings)
    return {
        "SchemaVersion": "2018-10-08",
        "Id": finding_id(record),
        "ProductArn": settings.arn("securityhub", f"product/{settings.account}/default"),
        "ProductName": "idwarden",
        "GeneratorId": f"idwarden/{record.kind}",
        "AwsAccountId": settings.account,
        "CreatedAt": record.incident_opened or record.time,
        "UpdatedAt": datetime.fromtimestamp(time_of(record), UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z"),
        "Title": _text(wording.headline(record), 256),
        "Description": _text(
            " ".join([wording.what_was_done(record), *said] if over else [*said, wording.what_was_done(record)]),
            1024,
        ),
        "Severity": {"Label": label},
        "Types": [_TYPE],
        # An update changes the two above only through this.
        "FindingProviderFields": {"Severity": {"Label": label}, "Types": [_TYPE]},
        "Remediation": {"Recommendation": {"Text": _text(fix or f"Run: {wording.next_command(record)}", 512)}},
        "Resources": [
            {"Type": "Other", "Id": _text(record.arn or record.resource, 512), "Partition": settings.partition}
        ],
        "ProductFields": {f"idwarden/{name}": _text(value, 2048) for name, value in fields.items() if value},
        "RecordState": "ARCHIVED" if over else "ACTIVE",
        **({"SourceUrl": link} if link else {}),
        **({"Sample": True} if record.trigger.type is Cause.TEST else {}),
    }


def _text(text: str, limit: int) -> str:
    return clip(printable(text), limit)
