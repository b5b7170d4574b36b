"""One incident, one alert: when it opens, when it gains a finding, and when it clears."""

from collections.abc import Collection, Iterable

from idwarden.model import Finding, Record, Severity, worst
from idwarden.model.records import new_id
from idwarden.primitives.clock import iso
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Incident


@frozen
class IncidentUpdate:
    incident: Incident | None = None
    resolved: bool = False
    news: bool = False
    loud: bool = False

    @property
    def remaining(self) -> Incident | None:
        return None if self.resolved else self.incident

    def stamp(self, record: Record, *, main: bool = True) -> Record:
        if self.incident is None:
            return record
        news = main and self.news
        # Whoever was alerted at some severity must also hear the end.
        severity = max(record.severity, self.incident.severity, key=lambda each: each.rank)
        return replace(
            record,
            incident_id=self.incident.id,
            incident_state="resolved" if self.resolved else "open",
            incident_opened=self.incident.opened,
            severity=severity if news and self.resolved else record.severity,
            alert=record.alert or (news and self.loud),
        )


def advance(
    incident: Incident | None,
    findings: Iterable[Finding],
    now: float,
    *,
    loud: bool = True,
    complete: bool = True,
    fixed: tuple[Finding, ...] = (),
    gathered: Collection[Finding] = (),
) -> IncidentUpdate:
    """Unless the look was `complete`, no earlier finding counts as gone.

    `fixed` are those just restored. `gathered` are among either, and are left for a later alert to tell of.
    """
    current = [finding for finding in findings if finding.matters]
    if not (incident or current or fixed):
        return IncidentUpdate()
    incident = incident or Incident(new_id(now), iso(now), Severity.INFO)
    to_tell, mended = ([each for each in group if each not in gathered] for group in (current, fixed))
    told = set(incident.marks)
    gained = any(not told.issuperset(finding.identity) for finding in to_tell)
    graver = incident.graded and worst(to_tell).rank > incident.severity.rank
    marks = {mark for finding in current for mark in finding.identity}
    if not complete:
        marks |= told - {mark for finding in fixed for mark in finding.identity}
    unheard = loud and bool(to_tell) and not incident.alerted
    news = gained or graver or unheard or bool(fixed) or not marks
    heard = loud and bool(gained or graver or unheard or mended or (incident.alerted and not marks))
    incident = replace(
        incident,
        marks=tuple(sorted(marks)),
        severity=max(incident.severity, worst([*current, *fixed]), key=lambda each: each.rank),
        alerted=incident.alerted or heard,
        graded=incident.graded or complete,
    )
    return IncidentUpdate(incident, resolved=not marks, news=news, loud=heard)
