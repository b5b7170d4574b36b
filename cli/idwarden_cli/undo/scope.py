"""Whose calls are meant, and which those are."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from idwarden.coverage.forwarding import COVERAGE
from idwarden.coverage.health import TAMPERED, health_of
from idwarden.engine.authorship.hindsight import caller_of
from idwarden.kinds import KINDS
from idwarden.model import Actor, Change, Finding, Record, path_of
from idwarden.model.actors import is_named, principal_of
from idwarden.model.values import EXISTS
from idwarden.primitives.clock import epoch
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden_cli import arguments
from idwarden_cli.errors import Failure


@dataclass(frozen=True)
class Party:
    name: str  # of a role or a user, or its ARN
    since: float = 0
    until: float = math.inf
    session: str | None = None

    def made(self, caller: Actor | None) -> bool:
        if caller is None or self.session not in (None, caller.arn.rpartition("/")[2]):
            return False
        return self.since <= (caller.time or 0) <= self.until and is_named(caller, self.name)


def party_in(actor: str, since: str | None, until: str | None, session: str | None, now: float) -> Party:
    """From a command's options."""
    start = int(arguments.moment("--since", since, now)) if since else 0
    end = min(now, arguments.moment("--until", until, now, end_of_day=True)) if until else math.inf
    if start > min(end, now):
        raise Failure("--since must be in the past, and before --until.")
    if not actor.strip():
        raise Failure("--actor: give the name or the ARN of a role or an IAM user.")
    return Party(actor.strip(), start, end, session)


@dataclass
class Scope:
    """An actor in a window, and the roles and users that it made there."""

    actor: Party
    offspring: dict[str, Party] = field(default_factory=dict)  # by resource
    calls: dict[str, list[Record]] = field(default_factory=dict)  # by resource, oldest first
    late: list[Change] = field(default_factory=list)  # that have no record yet
    tampering: list[tuple[Record, Finding]] = field(default_factory=list)  # with idwarden, and not yet mended

    def covers(self, caller: Actor | None) -> bool:
        if self.actor.made(caller):
            return True
        principal = principal_of(caller.role or caller.arn) if caller else None
        party = self.offspring.get("{}/global/{}/{}".format(*principal)) if principal else None
        return party is not None and party.made(caller)

    @property
    def resources(self) -> list[str]:
        return sorted({*self.calls, *(each.resource for each in self.late)})

    @property
    def callers(self) -> list[Actor]:
        recorded = (caller_of(each) for records in self.calls.values() for each in records)
        return [*filter(None, (*recorded, *(each.actor for each in self.late)))]


def scope_of(runtime: Runtime, actor: Party, searched: Sequence[Change] = ()) -> Scope:
    """`searched` has calls from CloudTrail's history, by anyone."""
    scope, parties = Scope(actor), [actor]
    for party in parties:
        everything = [*_records_by(runtime, party)]
        records = [each for each in everything if _is_call(runtime, each)]
        scope.tampering += _tampering(runtime, everything)
        recorded = {(each.resource, each.trigger.event_id) for each in records}
        late = [
            each
            for each in searched
            if party.made(each.actor) and (each.resource, each.trigger.event_id) not in recorded
        ]
        scope.late += late
        for record in records:
            scope.calls.setdefault(record.resource, []).append(record)
        for resource, time in _identities_made(records, late, scope.offspring):
            if resource not in scope.offspring and not _is_accepted(runtime, resource):
                scope.offspring[resource] = Party(arn_of(runtime, resource), time)
                parties.append(scope.offspring[resource])
    for records in scope.calls.values():
        records.sort(key=lambda each: (each.trigger.event_time, each.id))
    return scope


def calls_by(runtime: Runtime, party: Party) -> Iterator[Record]:
    """A call may have several records."""
    return (each for each in _records_by(runtime, party) if _is_call(runtime, each))


def _records_by(runtime: Runtime, party: Party) -> Iterator[Record]:
    name = (principal_of(party.name) or ("", "", party.name))[2]
    found = runtime.audit.search(Query(actor=name, since=party.since))
    return (each for each in found if party.made(caller_of(each)))


def _is_call(runtime: Runtime, record: Record) -> bool:
    return record.kind in runtime.kinds and record.changes_of == "live" and bool(path_of(record.resource))


def _tampering(runtime: Runtime, records: Sequence[Record]) -> Iterator[tuple[Record, Finding]]:
    """It stands for as long as the incident of that account's coverage does."""
    for record in records:
        if record.kind == COVERAGE and record.incident_id:
            incident = health_of(runtime, record.account).value.incident
            call = f"{record.trigger.event_name} was called on "
            own = [each for each in record.findings if each.code == TAMPERED and call in each.message]
            if own and incident and incident.id == record.incident_id:
                yield record, own[-1]


def is_identity(kind: str) -> bool:
    return KINDS[kind].writes.shut is not None


def arn_of(runtime: Runtime, resource: str) -> str:
    """Of a role or a user, without its path."""
    account, _, segment, name = resource.split("/", 3)
    return f"arn:{runtime.settings.partition}:iam::{account}:{segment}/{name}"


def _identities_made(
    records: Sequence[Record], late: Sequence[Change], known: Iterable[str]
) -> list[tuple[str, float]]:
    """A rename counts only for a user that the actor had made. It ends one resource and starts another."""
    calls = [
        (each.trigger, each.kind, each.resource, change.after)
        for each in records
        for change in each.changes
        if change.field == EXISTS
    ]
    calls += [(each.trigger, each.kind, each.resource, each.creates or each.values.get(EXISTS)) for each in late]
    ended = {trigger.event_id: resource for trigger, _, resource, exists in calls if exists is False}
    own, made = set(known), []
    for trigger, kind, resource, exists in sorted(calls, key=lambda call: call[0].event_time or ""):
        is_own = trigger.event_name != "UpdateUser" or ended.get(trigger.event_id) in own
        if exists and is_identity(kind) and trigger.event_time and is_own:
            own.add(resource)
            made.append((resource, epoch(trigger.event_time)))
    return made


def _is_accepted(runtime: Runtime, resource: str) -> bool:
    config = runtime.configs.get([resource]).get(resource)
    return config is not None and (config.declared or EXISTS in config.accepted)
