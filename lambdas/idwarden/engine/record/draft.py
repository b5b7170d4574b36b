"""A record before it is rendered: whose call it is about, what it has to say, and why it alerts or not."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from idwarden.model import Actor, FieldChange, Finding, Outcome, Severity, Trigger
from idwarden.notices.rules import IncidentNotice, Why


@dataclass
class Draft:
    outcome: Outcome
    trigger: Trigger
    actor: Actor | None
    findings: tuple[Finding, ...] = ()
    why: Why = Why.NOTHING_WRONG
    incident: IncidentNotice | None = None
    least_severity: Severity = Severity.INFO
    changes: tuple[FieldChange, ...] = ()
    actions: tuple[str, ...] = ()
    written: tuple[FieldChange, ...] = ()
    would_restore: bool | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def only_clears(self) -> bool:
        """Such an alert says that nothing more is needed, so no new finding may be added to it."""
        return self.incident is not None and self.incident.ended and not self.actions

    def explain(self, why: Why) -> None:
        """Later reasons are more exact, but no quiet one takes the place of a reason to alert."""
        if why.alerts or not self.why.alerts:
            self.why = why

    def add(self, findings: Iterable[Finding]) -> None:
        """No sentence is shown twice."""
        by_sentence: dict[str, Finding] = {}
        for finding in (*self.findings, *findings):
            by_sentence.setdefault(finding.message, finding)
        self.findings = tuple(by_sentence.values())
