"""Drift that stays for now: its findings say why and until when, and the loop comes back on time. Pure."""

from idwarden.engine.authorship.verdicts import searchable_at
from idwarden.engine.compare import reversals
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.deadlines import Deadline
from idwarden.engine.decide.decision import Decision
from idwarden.engine.inputs import Inputs
from idwarden.model import Finding, Mode
from idwarden.model.values import field_of
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import replace


def with_waits(inputs: Inputs, assessment: Assessment, decision: Decision, now: float) -> Assessment:
    waits = _waits(assessment, decision, now)

    def explained(finding: Finding) -> Finding:
        deadlines = [waits[atom] for atom in finding.atoms if atom in waits]
        if not deadlines:
            return finding
        last = max(deadlines, key=lambda each: each.earliest)
        if finding.code == reversals.CODE:
            why = "once CloudTrail's history shows that no other call has touched it"
        elif last.needs_history:
            why = "unless CloudTrail's history shows that a trusted role made the change"
        else:
            why = "unless an event that is on its way shows that a trusted role made the change"
        first = min(each.earliest for each in deadlines)
        in_stages = last.earliest - first > inputs.settings.timing.debounce
        stage = f"in part at about {iso(first)}, and wholly " if in_stages else ""
        return replace(
            finding,
            message=f"{finding.message} It will be restored {stage}at about {iso(last.earliest)}, {why}.",
            details=finding.details | {"restore_at": iso(last.earliest)},
        )

    def undecided(finding: Finding) -> Finding:
        authorship = assessment.authorship
        until = authorship.finishes_at or _first_search(inputs, assessment, finding) or authorship.history_at
        follows_restore = waits and not inputs.kind.derived.isdisjoint(map(field_of, finding.atoms))
        if until is None or follows_restore or inputs.policy.mode is not Mode.ENFORCE:
            return finding
        message = f"{finding.message} Nothing is done before {iso(until)}, because calls or events may yet follow."
        return replace(finding, message=message, details=finding.details | {"waiting_until": iso(until)})

    return replace(
        assessment,
        drift=tuple(map(explained, assessment.drift)),
        waiting=tuple(map(undecided, assessment.waiting)),
    )


def next_deadline(inputs: Inputs, assessment: Assessment, decision: Decision, now: float) -> float | None:
    timed = [each.earliest for each in _waits(assessment, decision, now).values() if not each.needs_history]
    ready = {each.atom for each in assessment.ready}
    if decision.pending and any(
        each.is_due(now) and atom not in ready for atom, each in assessment.deadlines.items()
    ):
        timed.append(now + inputs.settings.timing.retry)  # it is due, and this look could not take it on
    return min([*timed, *filter(None, [decision.pending and decision.resume_at])], default=None)


def next_search(inputs: Inputs, assessment: Assessment, decision: Decision) -> float | None:
    """When the history can settle the oldest value that waits for it, however many calls have come since."""
    deadlines = assessment.deadlines.values() if decision.pending else ()
    times = [each.earliest for each in deadlines if each.needs_history]
    times += filter(None, (_first_search(inputs, assessment, finding) for finding in assessment.waiting))
    if not times:
        return None
    # One search serves the values that fall due within a few seconds of each other.
    slack = inputs.settings.timing.debounce / 2
    return max(time for time in times if time <= min(times) + slack)


def _waits(assessment: Assessment, decision: Decision, now: float) -> dict[str, Deadline]:
    if not decision.pending:
        return {}
    given_up = decision.block.atoms if decision.block else ()
    return {
        atom: each for atom, each in assessment.deadlines.items() if not each.is_due(now) and atom not in given_up
    }


def _first_search(inputs: Inputs, assessment: Assessment, finding: Finding) -> float | None:
    origins, through = assessment.authorship.replayed.origins, assessment.authorship.ledger.through
    times = [origins[atom].time for atom in finding.atoms if atom in origins and origins[atom].time >= through]
    return (
        searchable_at(min(times), inputs.settings.timing.settle)
        if times and assessment.authorship.history_at
        else None
    )
