"""Why an open incident's finding has not been restored."""

from idwarden.engine.compare import outsiders
from idwarden.kinds import KINDS
from idwarden.model import Finding, Mode, Outcome, Record

_BRAKES = (
    "exempted",
    "management_account",
    "removal_limit",
    "restore_abandoned",
    "restore_conflict",
    "restore_limit",
    "restore_loop",
    "restore_not_allowed",
    "restore_refused",
    "restore_unconfirmed",
    "restores_paused",
    "unknown_field",
    "unpublished_edits",
)
_HELD = {
    "break_glass": "a break-glass role made the change",
    "unexplained": "no event says who made the change",
    "outsider": "the baseline leaves this value out",
    "suspect_role": "the role that made the change was suspect",
    "administrator": "restoring it would give administrator access",
    "created": "no trusted deployer created the resource",
    "rule": "the desired value would break a rule",
}


def why_not_restored(record: Record, finding: Finding) -> str:
    details, kind = finding.details, KINDS.get(record.kind)
    brakes = [each.message for each in record.findings if each.code in _BRAKES]
    if "rule" in details:
        return "Rules only report."
    if kind is None or kind.restores is None:
        return "idwarden only watches this."
    if record.outcome is Outcome.ERROR:
        return "idwarden could not read the resource."
    if finding.code in ("deleted", "not_found"):
        return "idwarden never recreates a resource."
    if record.outcome is Outcome.UNMANAGED or finding.code in outsiders.CODES:
        return "The desired config does not manage this, so there is nothing to restore it to."
    if "held" in details:
        return f"It is held for a person to decide: {_HELD.get(details['held'], 'its author is in doubt')}."
    if brakes:
        return " ".join(brakes)
    if record.mode is not Mode.ENFORCE:
        return f"The mode is {record.mode}."
    if time := details.get("restore_at") or details.get("waiting_until"):
        return f"idwarden is waiting until {time}, in case a trusted role's event is late."
    return "The restore has begun." if "restoring" in details else "idwarden only reports a finding of this sort."
