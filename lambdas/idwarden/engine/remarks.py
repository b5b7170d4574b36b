"""What there is to say about one call, apart from the state that the resource is now in. Pure."""

from collections.abc import Iterator

from idwarden.config.policy import Standing
from idwarden.engine import outsiders
from idwarden.engine.assess import Assessment
from idwarden.engine.case import CALLS, Case
from idwarden.engine.reports import with_lifetime
from idwarden.engine.state import change_id
from idwarden.frozen import replace
from idwarden.kinds.protocol import Effect
from idwarden.model import Change, FieldChange, Finding, Severity
from idwarden.text import show
from idwarden.values import EXISTS, Atoms, Difference, field_of, overlay


def remarks(case: Case, assessment: Assessment, change: Change, now: float) -> tuple[Finding, ...]:
    if change.trigger.type not in CALLS:
        return ()
    attribution, standing = assessment.attribution, case.policy.standing(change.actor)
    before = overlay(change.values, _replaced(assessment, change))
    findings = case.kind.notices(change, before, attribution.target)
    if change.refusal:
        refusal = f"AWS refused {change.trigger.event_name}: {change.refusal.code}: {change.refusal.message}"
        details = {"error_code": change.refusal.code, "reason": change.refusal.message}
        return case.policy.waive(findings or [Finding("rejected", Severity.INFO, refusal, details=details)], now)
    # On an unmanaged resource, a changed field has its own finding, so only what leaves no trace is left to tell.
    traceless = attribution.terms.watched and case.policy.outsider_changes == "alert"
    findings = [
        finding
        if standing is not Standing.DEPLOYER and (assessment.managed or (traceless and not finding.field))
        else replace(finding, severity=Severity.INFO)
        for finding in findings
    ]
    adopting = {
        field_of(atom) for atom, (_, entry) in attribution.replayed.adopted.items() if entry.id == change_id(change)
    }
    if adopting - {EXISTS, *map(field_of, attribution.final)}:
        message = "A trusted deployer made this change. It becomes the desired config once CloudTrail has settled."
        findings.append(Finding("awaiting_adoption", Severity.INFO, message))
    findings += _ended_grants(case, assessment, change)
    return case.policy.waive([*findings, *_overlap(case, assessment, change, standing)], now)


def _ended_grants(case: Case, assessment: Assessment, change: Change) -> Iterator[Finding]:
    """Whoever was alerted to a grant also learns how long it was live."""
    for undoing in assessment.attribution.replayed.undoings:
        origin, atom = undoing.origin, undoing.atom
        if undoing.entry.trigger != change.trigger or origin.standing is not Standing.OUTSIDER or not origin.actor:
            continue
        grant = Difference(atom, origin.former[0].value, undoing.value)
        reported = origin.watched or field_of(atom) in assessment.attribution.target
        if (
            reported
            and atom not in assessment.attribution.replayed.origins
            and case.kind.effect(grant) is Effect.GRANT
        ):
            for finding in outsiders.meanings(case, assessment.live, [grant]):
                message = f"{finding.message} {origin.actor.arn} did this."
                finding = replace(finding, code="grant_ended", severity=Severity.INFO, message=message, fix=None)
                yield with_lifetime(replace(finding, desired=None), undoing)


def field_changes(assessment: Assessment, change: Change) -> tuple[FieldChange, ...]:
    """What the call changed, as against what it merely sent again."""
    replaced = _replaced(assessment, change)
    sent = change.perhaps | change.values
    before = overlay({name: value for name, value in sent.items() if ":" not in name}, replaced)
    changes: dict[str, FieldChange] = {}
    for atom in replaced:
        name, _, member = atom.partition(":")
        if change.creates and name != EXISTS:
            before[name] = [] if member else None  # the ledger starts a managed field from its desired value
        if name in sent:
            changes[name] = FieldChange(name, before[name], sent[name])
        elif member:
            changes[atom] = FieldChange(
                name, member if replaced[atom] else None, None if replaced[atom] else member
            )
    return tuple(changes.values())


def _replaced(assessment: Assessment, change: Change) -> Atoms:
    return assessment.attribution.replayed.replaced.get(change_id(change), {})


def _overlap(case: Case, assessment: Assessment, change: Change, standing: Standing) -> list[Finding]:
    """AWS has no conditional write, so a call between our read and our write is undone without a trace."""
    write, live = case.state.overwrite, assessment.live.values
    if not (write and write.overlaps(change)) or change_id(change) in write.known:
        return []
    lost = {
        name: value
        for name, value in change.values.items()
        if name in write.read
        and value not in (write.read[name], live.get(name))
        and (name not in assessment.attribution.target or standing is not Standing.OUTSIDER)
    }
    if not lost:
        return []
    values = "; ".join(f"{name} = {show(value)}" for name, value in lost.items())
    message = f"This call overlapped a restore, which may have overwritten what it set: {values}."
    fix = "If these values are wanted, make the change again."
    return [
        Finding(
            "write_overlap", Severity.HIGH, message, desired=lost, fix=fix, marks=(f"overlap {change_id(change)}",)
        )
    ]
