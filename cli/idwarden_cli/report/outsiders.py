"""Who changed managed resources without being one of their trusted deployers."""

from dataclasses import dataclass, field

from idwarden.config.documents import POLICY_PREFIX, Document
from idwarden.engine.inputs import CALLS
from idwarden.kinds import KINDS
from idwarden.model import Outcome, Record, Standing
from idwarden.model.actors import principal_of
from idwarden.policy.resolution import Subject, resolve
from idwarden_cli.report.evidence import Evidence

_DRIFT = (Outcome.DRIFTED, Outcome.RESTORED, Outcome.RESTORE_FAILED, Outcome.DELETED, Outcome.EXEMPTED)
# Claiming an audience is how a team is meant to change a shared provider.
_CLAIMS = ("PutParameter", "DeleteParameter", "DeleteParameters")


@dataclass
class Outsider:
    principal: str
    person: str | None
    last: str
    calls: set[str] = field(default_factory=set)  # one call may have several records
    resources: set[str] = field(default_factory=set)
    tools: set[str] = field(default_factory=set)


def busiest_first(evidence: Evidence) -> list[Outsider]:
    policies = [
        document
        for resource, config in evidence.configs.items()
        if resource.startswith(POLICY_PREFIX)
        for document in config.documents
    ]
    found: dict[tuple[str, str | None], Outsider] = {}
    for record in evidence.records:
        if record.actor and _caused_drift(record) and not _trusted(evidence, policies, record):
            parts = principal_of(record.actor.role or record.actor.arn)
            key = f"{parts[1]}/{parts[2]} in {parts[0]}" if parts else record.actor.arn, record.actor.person
            outsider = found.setdefault(key, Outsider(*key, record.time))
            outsider.calls.add(record.trigger.event_id or record.id)
            outsider.resources.add(record.resource)
            outsider.tools.add(record.actor.via)
    return sorted(found.values(), key=lambda each: (-len(each.calls), each.principal))


def _caused_drift(record: Record) -> bool:
    call = record.trigger.type in CALLS and record.trigger.event_name not in _CLAIMS
    return call and record.kind in KINDS and record.outcome in _DRIFT


def _trusted(evidence: Evidence, policies: list[Document], record: Record) -> bool:
    """A deployer's call is on a drifted record too, if it breaks a rule or meets somebody else's drift."""
    config = evidence.configs.get(record.resource)
    subject = Subject(record.kind, record.account, record.name, evidence.directory.account(record.account).ous)
    return resolve(policies, subject, config.main if config else None).standing(record.actor) is Standing.DEPLOYER
