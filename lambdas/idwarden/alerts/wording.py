"""What an alert says to a person, whichever channel carries it."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from idwarden.deployment.settings import Settings
from idwarden.kinds import KINDS
from idwarden.model import Actor, Cause, FieldChange, Finding, Mode, Offer, Outcome, Record, path_of
from idwarden.model.access import by_name
from idwarden.primitives.text import clip, command, count, series, show
from idwarden.runtime.deployment_records import DEPLOYMENT

_NAMED_ACCOUNTS = 3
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
    "protection_reset": "Protection reset",
    "new_administrator": "New administrator",
    "new_external_party": "New outside party",
    "suspect_calls": "Changed by a suspect role",
    "role_distrusted": "Distrusted",
    "restore_reversed": "Wrong restore",
}
# Findings about the deployment itself, which has no name to put in a headline.
_DEPLOYMENT_HEADLINES = {
    "restore_limit": "All restores are paused",
    "audit_tampered": "The audit trail was tampered with",
    "guard_weakened": "The guardrail was weakened",
    "new_administrator": "New administrators",
    "test": "Test alert",
}


def headline(record: Record) -> str:
    account = record.account_name or record.account
    if (
        record.kind == DEPLOYMENT
        and record.findings
        and (headline := _DEPLOYMENT_HEADLINES.get(record.findings[0].code))
    ):
        return f"{headline} in {account}"
    cleared = record.incident_state == "resolved" and record.outcome is not Outcome.RESTORED
    gravest = [finding.code for finding in ordered_findings(record)[:1] if finding.matters and not record.actions]
    verb = _VERBS_BY_CODE.get("".join(gravest)) or _VERBS.get(record.outcome, "Notice")
    if cleared:
        verb = "Waived" if "ended_by_waivers" in record.details else "Cleared"
    elif gravest and "rule" in ordered_findings(record)[0].details:
        verb = "Rule broken"
    noun = f"{KINDS[record.kind].noun} " if record.kind in KINDS else ""
    return f"{verb}: {noun}{clip(record.name or record.resource.rpartition('/')[2], 200)} in {where(record)}"


def where(record: Record) -> str:
    """The accounts whose access was touched, or else the resource's own."""
    accounts = record.affected_accounts or (record.account,)
    if len(accounts) > _NAMED_ACCOUNTS:
        return count(len(accounts), "account")
    names = {record.account: record.account_name, **record.names}
    return ", ".join(names.get(id) or id for id in accounts)


def only_breaks_rules(record: Record) -> bool:
    """Its outcome is `drifted`, though nothing differs from the desired config."""
    findings = [each for each in record.findings if each.matters]
    return bool(findings) and all("rule" in each.details for each in findings)


def value(record: Record, given: Any, limit: int) -> str:
    return clip(by_name(show(given), record.names), limit)


def change_line(record: Record, change: FieldChange, limit: int = 150) -> str:
    return f"{change.field}: {value(record, change.before, limit)} -> {value(record, change.after, limit)}"


def other_author(record: Record, finding: Finding) -> str | None:
    """Whoever introduced the finding's value, unless that is the record's actor."""
    actor = finding.actor
    if actor is None or (record.actor and record.actor.identity == actor.identity):
        return None
    return who(actor)


def who(actor: Actor) -> str:
    return f"{actor.person} as {actor.arn}" if actor.person else actor.arn


def ordered_findings(record: Record) -> list[Finding]:
    """What is new comes first."""
    return sorted(record.findings, key=lambda finding: (not finding.new, -finding.severity.rank))


def update(record: Record, finding: Finding) -> str | None:
    # A finding about one audience would read as if it gave the whole list, and a rule's limit as a former value.
    if finding.field is None or finding.desired is None or finding.details.keys() & {"audience", "rule"}:
        return None
    return change_line(record, FieldChange(finding.field, finding.desired, finding.live), 170)


def facts(record: Record) -> list[tuple[str, str]]:
    actor, trigger = record.actor, record.trigger
    account = f"{record.account_name} ({record.account})" if record.account_name else record.account
    how = " from ".join(filter(None, (actor.via, actor.source_ip))) if actor else None
    lines = [
        ("Who", who(actor) if actor else "unknown: no event names anyone" if _has_no_author(record) else None),
        ("How", ", ".join(filter(None, (trigger.event_name or str(trigger.type).replace("_", " "), how)))),
        ("Run", run_link(record)),
        ("When", trigger.event_time or record.time),
        ("Where", f"{account}, {record.region}"),
        ("Resource", record.resource),
        ("Owner", record.owner),
    ]
    return [(label, text) for label, text in lines if text]


def what_was_done(record: Record) -> str:
    if record.trigger.type is Cause.TEST:
        return "This channel works."
    if any(each.code == "guard_weakened" for each in record.findings):
        return "This is in effect now."
    if record.outcome is Outcome.RESTORED:
        wrote = [
            f"{each.field} = {value(record, each.after, 170)}" for each in record.written if each.after is not None
        ]
        did = by_name("; ".join(record.actions), record.names)
        return f"idwarden restored it: {did}." + f" It wrote {series(wrote, 5)}." * bool(wrote)
    if waivers := record.details.get("ended_by_waivers"):
        return f"The waiver {series(waivers)} ended the incident. Nothing was undone, and the finding still holds."
    if record.incident_state == "resolved":
        return "The incident is over. Nothing more is needed."
    if record.outcome is Outcome.RESTORE_FAILED:
        return "idwarden could not restore it."
    if only_breaks_rules(record):
        return "idwarden changed nothing: rules only report."
    if record.would_restore:
        return (
            f"idwarden changed nothing, because the mode is {record.mode}. In enforce it would have restored this."
        )
    if any("restoring" in finding.details for finding in record.findings):
        return "idwarden is restoring it. Another alert will say how that ended."
    drift = record.outcome is Outcome.DRIFTED and record.mode is Mode.ENFORCE
    return "idwarden has not restored it." if drift else "idwarden changed nothing."


def _has_no_author(record: Record) -> bool:
    return bool(record.findings) and not any(finding.actor for finding in record.findings)


def next_command(record: Record, short_id: str | None = None) -> str:
    if record.kind in KINDS:
        return command("idwarden", "show", short_id or record.resource)
    if record.kind == DEPLOYMENT:
        return command("idwarden", "audit", "--resource", record.resource)
    return command("idwarden", "doctor", *(() if path_of(record.resource) else ("--account", record.account)))


def offers(findings: Iterable[Finding]) -> list[Offer]:
    """The commands of the first finding that has any."""
    return next(([*each.commands] for each in findings if each.commands), [])


def run_link(record: Record) -> str | None:
    return record.actor.run_url if record.actor else None


def console_link(record: Record, settings: Settings) -> str | None:
    kind = KINDS.get(record.kind)
    if kind is None:
        return None
    # A link is the one part of a chat message that stands outside a code span.
    return f"https://{_CONSOLES[settings.partition]}{quote(kind.console_url(record), safe='/?#=&%')}"
