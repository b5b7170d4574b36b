"""The calls by which outsiders and break-glass roles changed something. `audit` and the report share this."""

from functools import cached_property

from idwarden.aws.directory import Directory
from idwarden.config.documents import Config, Document
from idwarden.engine.authorship.hindsight import caller_of
from idwarden.engine.inputs import CALLS, is_idwarden
from idwarden.engine.read.roles import role_kind, role_resource
from idwarden.kinds import KINDS
from idwarden.model import Outcome, Record, Standing
from idwarden.model.actors import role_of
from idwarden.model.periods import Period, is_suspect
from idwarden.policy.resolution import Subject, resolve
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.state import periods_of
from idwarden_cli.connection import stored_directory

STANDING_TODAY = "standing_today"  # in the details of a record that has no standing, or one that no longer holds
_OUTSIDE = (Standing.OUTSIDER, Standing.BREAK_GLASS)


class OutsidePipeline:
    """Must be shown the records newest first, so that it learns of a request's failure before its call."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._done: set[str] = set()  # event IDs
        self._configs: dict[str, Config | None] = {}
        self._periods: dict[tuple[str, str], tuple[Period, ...]] = {}

    def pick(self, record: Record) -> Record | None:
        """The record, if it is the one that stands for such a call."""
        self.note_failures(record)
        actor, call = record.actor, record.trigger.event_id or record.id
        if actor is None or record.trigger.type not in CALLS or record.kind not in KINDS or call in self._done:
            return None
        if not (_seems_to_have_changed(record) if record.changed is None else record.changed):
            return None
        standing = actor.standing or self._standing_today(record)
        if standing not in _OUTSIDE and self._was_suspect(record):
            self._done.add(call)
            return replace(record, details=record.details | {STANDING_TODAY: str(Standing.OUTSIDER)})
        if standing not in _OUTSIDE:
            return None
        self._done.add(call)
        return record if actor.standing else replace(record, details=record.details | {STANDING_TODAY: standing})

    def note_failures(self, record: Record) -> None:
        self._done.update(record.failed_calls)

    def _was_suspect(self, record: Record) -> bool:
        """A period may have been learned only after the record was written."""
        caller, kind = caller_of(record), role_kind(self._runtime)
        if not (caller and kind and (role := role_of(caller))):
            return False
        if role not in self._periods:
            stored = self._runtime.resources.load(kind.name, role_resource(kind, role))
            self._periods[role] = periods_of(stored.config, stored.state)
        return is_suspect(self._periods[role], caller)

    def _standing_today(self, record: Record) -> str:
        if record.actor is None or is_idwarden(record.actor, self._runtime.settings, record.account):
            return "idwarden"
        if record.resource not in self._configs:
            self._configs[record.resource] = self._runtime.configs.get([record.resource]).get(record.resource)
        config = self._configs[record.resource]
        subject = Subject(record.kind, record.account, record.name, self._directory.account(record.account).ous)
        return resolve(self._policies, subject, config.main if config else None).published_standing(record.actor)

    @cached_property
    def _policies(self) -> tuple[Document, ...]:
        return self._runtime.policies()

    @cached_property
    def _directory(self) -> Directory:
        return stored_directory(self._runtime)


def _seems_to_have_changed(record: Record) -> bool:
    """For a record of version 0.1.0, which often lists no changes beside a finding."""
    if record.changes_of != "live" or record.outcome in (Outcome.REJECTED, Outcome.PROVISIONING_FAILED):
        return False
    claim = record.trigger.event_name in ("PutParameter", "DeleteParameter", "DeleteParameters")
    return bool(record.changes) or (not claim and any(finding.matters for finding in record.findings))
