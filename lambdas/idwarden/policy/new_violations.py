"""The violations that a write or a document would add. Pure."""

from idwarden.config.documents import BASELINE_SOURCE, Body, Document
from idwarden.kinds.exchange import Live
from idwarden.kinds.protocol import Kind
from idwarden.model import Finding
from idwarden.model.values import Values, digest
from idwarden.policy.expressions import top_level_fields
from idwarden.policy.resolution import Policy

Violation = tuple[str, str, str, str]  # the rule, the code, the field, and one offending value


def violations(
    policy: Policy, kind: Kind, values: Values, now: float, live: Live | None = None
) -> dict[Violation, Finding]:
    """Those that are not waived. Each offending member or number is a violation of its own."""
    return {
        (finding.rule or "", finding.code, finding.field or "", digest(value)): finding
        for finding in policy.waive(policy.violations(kind, values, live, now), now)
        if finding.matters
        for value in (finding.live if isinstance(finding.live, list) and finding.live else [finding.live])
    }


def added_by(
    policy: Policy, kind: Kind, document: Document, earlier: Document | None, last_read: Values, now: float
) -> list[Finding]:
    def broken_by(document: Document) -> dict[Violation, Finding]:
        """A document need not declare every field, so a rule that fails only for want of the others is excused."""
        declared = {name.partition(".")[0] for name in document.values}
        concerned = {rule["name"] for rule in policy.rules if "check" in rule or declared & _fields_of(rule)}
        concerned &= {rule for rule, *_ in violations(policy, kind, last_read | document.values, now)}
        found = violations(policy, kind, document.values, now)
        return {key: each for key, each in found.items() if each.rule in concerned and each.code != "rule_failed"}

    already_broken = broken_by(earlier) if earlier and earlier.source != BASELINE_SOURCE else {}
    return list({key[:3]: each for key, each in broken_by(document).items() if key not in already_broken}.values())


def _fields_of(rule: Body) -> set[str]:
    return {each.removesuffix("_seconds") for each in top_level_fields(rule["violated_when"])}
