"""What there is to say about one call, apart from the state that the resource is now in. Pure."""

import math
from collections.abc import Iterator

from idwarden.engine.authorship.replay import replay
from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.compare import outsiders
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.inputs import CALLS, Inputs
from idwarden.kinds.exchange import Effect
from idwarden.model import Change, FieldChange, Finding, Record, Severity, Standing
from idwarden.model.values import EXISTS, UNLISTED, Atoms, Difference, field_of, is_unlisted, overlay
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command, count, series, show
from idwarden.store.state import Entry, change_id


def remarks_on(inputs: Inputs, assessment: Assessment, change: Change, now: float) -> tuple[Finding, ...]:
    findings = _findings(inputs, assessment, change) if change.trigger.type in CALLS else ()
    waived = inputs.policy.waive((replace(each, about_call=True) for each in findings), now)
    return tuple(replace(each, actor=each.actor or change.actor, new=each.matters) for each in waived)


def _findings(inputs: Inputs, assessment: Assessment, change: Change) -> list[Finding]:
    authorship, standing = assessment.authorship, inputs.policy.standing(change.actor)
    before = overlay(change.values, _replaced(assessment.authorship, change))
    findings = [*inputs.kind.events.notices(change, before, authorship.target)]
    if change.refusal:
        refusal = f"AWS refused {change.trigger.event_name}: {change.refusal.code}: {change.refusal.message}"
        details = {"error_code": change.refusal.code, "reason": change.refusal.message}
        return findings or [Finding("rejected", Severity.INFO, refusal, details=details)]
    for index, finding in enumerate(findings):
        # On an unmanaged resource a changed field already has a finding, so only a remark about no field counts.
        counts = assessment.managed or (not finding.field and _alerts_of_outsiders(inputs, assessment))
        if standing is Standing.DEPLOYER or not counts:
            findings[index] = replace(finding, severity=Severity.INFO)
    adopting = {
        field_of(atom) for atom, (_, entry) in authorship.replayed.adopted.items() if entry.id == change_id(change)
    }
    if adopting - {EXISTS, *map(field_of, authorship.final)}:
        message = "A trusted deployer made this change. It becomes the desired config once all calls are known."
        findings.append(Finding("awaiting_adoption", Severity.INFO, message))
    findings += _ended_grants(inputs, assessment, change)
    return [*findings, *_overlap(inputs, assessment, change, standing)]


def _alerts_of_outsiders(inputs: Inputs, assessment: Assessment) -> bool:
    return assessment.authorship.context.watched and inputs.policy.outsider_changes == "alert"


def _ended_grants(inputs: Inputs, assessment: Assessment, change: Change) -> Iterator[Finding]:
    """Whoever was alerted to a grant also learns how long it was live."""
    for ended in assessment.authorship.replayed.ended_values:
        origin, atom = ended.origin, ended.atom
        if ended.entry.trigger != change.trigger or origin.standing is not Standing.OUTSIDER or not origin.actor:
            continue
        grant = Difference(atom, origin.former[0].value, ended.value)
        reported = origin.watched or field_of(atom) in assessment.authorship.target
        if (
            reported
            and atom not in assessment.authorship.replayed.origins
            and inputs.kind.effect(grant) is Effect.GRANT
        ):
            for finding in outsiders.meanings(inputs, assessment.live, [grant]):
                message = f"{finding.message} {origin.actor.arn} did this."
                finding = replace(
                    finding,
                    code="grant_ended",
                    severity=Severity.INFO,
                    message=message,
                    fix=None,
                    actor=origin.actor,
                )
                yield outsiders.with_lifetime(replace(finding, desired=None), ended)


def field_changes(authorship: Authorship, change: Change | Entry) -> tuple[FieldChange, ...]:
    """What the call changed, as against what it merely sent again."""
    replaced = _replaced(authorship, change)
    sent = change.may_reset | change.perhaps | change.values
    before = overlay({name: value for name, value in sent.items() if ":" not in name}, replaced)
    changes: dict[str, FieldChange] = {}
    for atom in replaced:
        name, _, member = atom.partition(":")
        if change.creates and name != EXISTS:
            before[name] = [] if member else None  # the ledger starts a managed field from its desired value
        if name in sent:
            changes[name] = FieldChange(name, before[name], sent[name])
        elif is_unlisted(atom):
            after = authorship.context.live.get(atom)
            changes[atom] = FieldChange(atom.removeprefix(UNLISTED), replaced[atom], after)
        elif member:
            changes[atom] = FieldChange.of_member(atom, added=not replaced[atom])
        elif change.vague:
            changes[atom] = FieldChange(name, replaced[atom], authorship.context.live.get(atom))
    return tuple(changes.values())


def revised_changes(inputs: Inputs, authorship: Authorship) -> dict[str, tuple[FieldChange, ...]]:
    earliest, ledger = min((each.time for each in inputs.calls), default=math.inf), inputs.state.ledger
    if not (later := {each.id for each in ledger.entries if each.trigger and each.time >= earliest}):
        return {}
    before, now = replay(ledger, authorship.context).replaced, authorship.replayed.replaced
    return {
        str(entry.trigger.event_id): field_changes(authorship, entry)
        for entry in authorship.entries
        if entry.trigger and entry.id in later and before.get(entry.id) != now.get(entry.id)
    }


def once_believed(inputs: Inputs, calls: list[Record]) -> Finding:
    first, actor = calls[0].trigger.event_time or "", calls[-1].actor
    assert actor
    role, names = actor.role or actor.arn, sorted({str(call.trigger.event_name) for call in calls})
    listing = command("idwarden", "audit", "--resource", inputs.resource, "--actor", role, "--since", first)
    return Finding(
        "suspect_calls",
        Severity.HIGH,
        f"{role} was suspect when it made {count(len(calls), 'call')} here that counted as trusted: "
        f"{series(names)}. Nothing is desired any more on the strength of those calls.",
        fix=f"To list them, run: {listing}",
        details={"calls": len(calls), "by": [role]},
        new=True,
        about_call=True,
    )


def lost_protections(inputs: Inputs, assessment: Assessment, entry: Entry) -> tuple[Finding, ...]:
    if not (entry.omitted and _replaced(assessment.authorship, entry)):
        return ()
    # Nothing is lost where the reset only brings back what is desired.
    desired = assessment.authorship.context.target
    changes = [
        each for each in field_changes(assessment.authorship, entry) if desired.get(each.field, ...) != each.after
    ]
    return tuple(inputs.kind.events.lost_protections(entry.omitted, changes))


def _replaced(authorship: Authorship, change: Change | Entry) -> Atoms:
    id = change.id if isinstance(change, Entry) else change_id(change)
    return authorship.replayed.replaced.get(id, {})


def _overlap(inputs: Inputs, assessment: Assessment, change: Change, standing: Standing) -> list[Finding]:
    """AWS has no conditional write, so a call between our read and our write is undone without a trace."""
    write, live = inputs.state.restoring.overwrite, assessment.live.values
    if not (write and write.overlaps(change)) or change_id(change) in write.known:
        return []
    lost = {
        name: value
        for name, value in change.values.items()
        if name in write.read
        and value not in (write.read[name], live.get(name))
        and (name not in assessment.authorship.target or standing is not Standing.OUTSIDER)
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
