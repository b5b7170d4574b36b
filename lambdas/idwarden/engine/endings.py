"""Whether a restore that was begun is over, and how it ended. Pure."""

from idwarden.aws.calls import AwsError
from idwarden.engine.assess import Assessment
from idwarden.engine.case import Case
from idwarden.engine.decide import Decision
from idwarden.engine.state import Intent
from idwarden.frozen import frozen
from idwarden.model import (
    Finding,
    Severity,
)
from idwarden.text import command


@frozen
class Ended:
    """A restore that is over."""

    intent: Intent
    failure: Finding | None = None
    final: bool = False  # AWS refused it, so it is not tried again


def ending(
    case: Case, assessment: Assessment, decision: Decision, error: AwsError | None, *, just_sent: bool
) -> Ended | None:
    """Nothing while the intent is still being worked on."""
    intent, live = case.state.intent, assessment.live
    if intent is None or not live.requests.isdisjoint(intent.tokens):
        return None
    own = next(
        (end for end in live.endings if end.token in intent.tokens and end.failure and not end.transient), None
    )
    if own:
        return Ended(intent, own.failure, final=True)
    unfinished = assessment.undone.keys() != intent.wanted.keys()
    to_publish = any(each.field in case.kind.derived for each in assessment.ready)
    if error and not error.transient and (unfinished or to_publish):
        return Ended(intent, _refused(case, error), final=True)
    behind = any(each.field in case.kind.derived for each, _ in assessment.attribution.verdicts)
    if live.busy and (unfinished or (intent.edited and behind)):
        return None  # the rest follows once the other callers' requests have ended
    if not unfinished and not (to_publish and (just_sent or decision.steps)):
        return Ended(intent, decision.reason if to_publish else None)
    if live.exists and (just_sent or decision.steps or decision.parts):
        return None
    if not (assessment.drift or assessment.waiting):
        return Ended(
            intent, Finding("restore_abandoned", Severity.INFO, "The desired config changed during the restore.")
        )
    message = "A restore was begun, and the resource does not show it."
    return Ended(intent, decision.reason or Finding("restore_unconfirmed", Severity.HIGH, message))


def _refused(case: Case, error: AwsError) -> Finding:
    return Finding(
        "restore_refused",
        Severity.HIGH,
        f"AWS refused the restore: {error}",
        fix=f"Remove the cause, then run: {command('idwarden', 'restore', case.resource)}",
        details={"error_code": error.code, "reason": error.message},
    )
