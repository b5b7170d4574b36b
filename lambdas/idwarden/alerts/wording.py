"""What an alert says to a person, whichever channel carries it."""

from urllib.parse import quote

from idwarden.deployment.settings import Settings
from idwarden.kinds import KINDS
from idwarden.model import Cause, Finding, Mode, Outcome, Record
from idwarden.primitives.text import clip, command, show
from idwarden.runtime.deployment_records import DEPLOYMENT

_CONSOLES = {
    "aws": "console.aws.amazon.com",
    "aws-us-gov": "console.amazonaws-us-gov.com",
    "aws-cn": "console.amazonaws.cn",
}
_VERBS = {
    Outcome.DRIFTED: "Drift",
    Outcome.RESTORED: "Restored",
    Outcome.RESTORE_FAILED: "Not restored",
    Outcome.EXEMPTED: "Drift (exempt)",
    Outcome.UNMANAGED: "Finding",
    Outcome.DELETED: "Deleted",
    Outcome.PROVISIONING_FAILED: "Provisioning failed",
    Outcome.REJECTED: "Refused by AWS",
    Outcome.ERROR: "Error",
}
_VERBS_BY_CODE = {
    "outsider_created": "Created by an outsider",
    "outsider_changed": "Changed by an outsider",
    "break_glass_changed": "Changed by a break-glass role",
    "deployer_reverted_fix": "Fix undone by a deployer",
    "restore_reversed": "Wrong restore",
}
# Findings about the deployment itself, which has no name to put in a headline.
_DEPLOYMENT_HEADLINES = {
    "restore_limit": "All restores are paused",
    "audit_tampered": "The audit trail was tampered with",
    "test": "Test alert",
}


def headline(record: Record) -> str:
    account = record.account_name or record.account
    if (
        record.kind == DEPLOYMENT
        and record.findings
        and (own := _DEPLOYMENT_HEADLINES.get(record.findings[0].code))
    ):
        return f"{own} in {account}"
    cleared = record.incident_state == "resolved" and record.outcome is not Outcome.RESTORED
    gravest = [finding.code for finding in ordered_findings(record)[:1] if finding.matters and not record.actions]
    verb = "Cleared" if cleared else _VERBS_BY_CODE.get("".join(gravest)) or _VERBS.get(record.outcome, "Notice")
    noun = f"{KINDS[record.kind].noun} " if record.kind in KINDS else ""
    return f"{verb}: {noun}{clip(record.name or record.resource.rpartition('/')[2], 200)} in {account}"


def ordered_findings(record: Record) -> list[Finding]:
    return sorted(record.findings, key=lambda finding: -finding.severity.rank)


def update(finding: Finding) -> str | None:
    # A finding about one audience would read as if it gave the whole list.
    if finding.field is None or finding.desired is None or "audience" in finding.details:
        return None
    return f"{finding.field}: {clip(show(finding.desired), 170)} -> {clip(show(finding.live), 170)}"


def facts(record: Record) -> list[tuple[str, str]]:
    actor, trigger = record.actor, record.trigger
    account = f"{record.account_name} ({record.account})" if record.account_name else record.account
    who = (
        "unknown: no event names anyone"
        if actor is None
        else f"{actor.person} as {actor.arn}"
        if actor.person
        else actor.arn
    )
    how = " from ".join(filter(None, (actor.via, actor.source_ip))) if actor else None
    lines = [
        ("Who", who if actor or record.findings else None),
        ("How", ", ".join(filter(None, (trigger.event_name or str(trigger.type).replace("_", " "), how)))),
        ("When", trigger.event_time or record.time),
        ("Where", f"{account}, {record.region}"),
        ("Resource", record.resource),
        ("Owner", record.owner),
    ]
    return [(label, value) for label, value in lines if value]


def what_was_done(record: Record) -> str:
    if record.trigger.type is Cause.TEST:
        return "This channel works."
    if record.outcome is Outcome.RESTORED:
        return f"idwarden restored it: {'; '.join(record.actions)}."
    if record.incident_state == "resolved":
        return "The incident is over. Nothing more is needed."
    if record.outcome is Outcome.RESTORE_FAILED:
        return "idwarden could not restore it."
    if record.would_restore:
        return (
            f"idwarden changed nothing, because the mode is {record.mode}. In enforce it would have restored this."
        )
    if any("restoring" in finding.details for finding in record.findings):
        return "idwarden is restoring it. Another alert will say how that ended."
    drift = record.outcome is Outcome.DRIFTED and record.mode is Mode.ENFORCE
    return "idwarden has not restored it." if drift else "idwarden changed nothing."


def next_command(record: Record) -> str:
    if record.kind in KINDS:
        return command("idwarden", "show", record.resource)
    if record.kind == DEPLOYMENT:
        return command("idwarden", "audit", "--resource", record.resource)
    return command("idwarden", "doctor", "--account", record.account)


def console_link(record: Record, settings: Settings) -> str | None:
    kind = KINDS.get(record.kind)
    if kind is None:
        return None
    # A link is the one part of a chat message that stands outside a code span.
    return f"https://{_CONSOLES[settings.partition]}{quote(kind.console_url(record), safe='/?#=&%')}"
