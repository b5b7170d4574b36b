"""From whose calls are meant to a plan, by reading each resource that they touched."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from idwarden.aws.cloud import Cloud
from idwarden.engine.authorship import hindsight
from idwarden.engine.messages.rejudging import records_of
from idwarden.engine.preview import Preview, preview
from idwarden.engine.read.roles import suspicion
from idwarden.kinds import kind_of
from idwarden.kinds.protocol import Kind
from idwarden.model import GLOBAL, Actor, Cause, Change, Place, Record, Standing, path_of
from idwarden.model.access import ROLES_LISTED
from idwarden.model.records import UNDOES, time_of
from idwarden.model.values import EXISTS, flatten
from idwarden.primitives.clock import MINUTE, iso
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command, count, series
from idwarden.runtime import Runtime
from idwarden.store.sweeps import SweepScope, progress_of
from idwarden.store.undos import earlier_originals
from idwarden_cli.kinds.oidc_provider.undo import changed_claims
from idwarden_cli.live_reads import RespondersCloud
from idwarden_cli.terminal import working_through
from idwarden_cli.undo import shared
from idwarden_cli.undo.items import Item, Plan, Result, SharedTask, Task
from idwarden_cli.undo.resource_plan import DELETES, ResourcePlan
from idwarden_cli.undo.scope import Party, Scope, arn_of, calls_by, is_identity
from idwarden_cli.undo.steps import is_unseen, steps_by_atom, unseen_effects
from idwarden_cli.undo.values import Covers, History


@dataclass(frozen=True)
class _Read:
    seen: Preview
    records: list[Record]
    late: list[Change]


class Planner:
    def __init__(
        self, runtime: Runtime, responder: RespondersCloud, reader: Cloud, searched: Sequence[Change]
    ) -> None:
        """`reader` serves where the responder does not reach."""
        self._runtime, self._responder, self._reader = runtime, responder, reader
        self._policies, self._is_suspect = runtime.policies(), suspicion(runtime)
        self._roles_listed = cache(self._first_listing)
        self.searched, self._searched = searched, dict[str, list[Change]]()
        for change in searched:
            self._searched.setdefault(change.resource, []).append(change)
        self._plan = Plan()

    def of_actor(self, scope: Scope) -> Plan:
        resources, records = [each for each in scope.resources if path_of(each)], []
        reads = working_through("Reading", resources, self._read, parallel=False)
        for resource, read in zip(resources, reads, strict=True):
            records += [each for each in read.records if any(one.code in shared.CODES for one in each.findings)]
            if planner := self._planner(resource, read, scope.covers, is_offspring=resource in scope.offspring):
                self._plan.tasks.append(task := planner.of_calls())
                self._plan.others += self._other_calls(task, read, scope)
                self._plan.others += changed_claims(resource, read.records, scope)
                self._plan.others += self._use_of_opened(task, read, scope)
        for record, finding in scope.tampering:
            self._plan.labels[record.resource] = "idwarden's own rules and roles"
            self._plan.others.append(
                Item(record.resource, finding.message, Result.BY_HAND, finding.severity, finding.fix)
            )
        for each in shared.shared_in(self._runtime, records):
            for found in shared.undoing(self._runtime, self._responder, each, scope.covers):
                self._plan.labels[each.resource] = (
                    f"IAM group {each.group}" if each.group else f"policy {path_of(each.resource)}"
                )
                if isinstance(found, SharedTask):
                    self._plan.shared.append(found)
                else:
                    self._plan.others.append(found)
        return self._finished()

    def of_incident(self, resource: str, actor: Party | None) -> Plan:
        read = self._read(resource)

        def is_untrusted(caller: Actor | None) -> bool:
            return caller is not None and read.seen.inputs.policy.standing(caller) is not Standing.DEPLOYER

        if planner := self._planner(resource, read, actor.made if actor else is_untrusted):
            self._plan.tasks.append(planner.of_incident(everyones=actor is None))
        return self._finished()

    def still_wrong(self, resource: str) -> list[Item]:
        """What the incident complains of besides values that can be written."""
        found = self._read(resource).seen.assessment
        return [
            Item(
                resource,
                each.message,
                Result.BY_HAND,
                each.severity,
                each.fix or "Correct it with the tool that manages it.",
            )
            for each in ((*found.drift, *found.others) if found else ())
            if each.matters
            and each.code != "missed_event"
            and (not each.atoms or each.code in ("trust_taken", "not_found", "grant_overdue"))
        ]

    def last_call(self, resource: str) -> list[Item]:
        """The latest alert may be about a call that leaves no incident, such as a new version of a policy."""
        records = records_of(self._runtime, resource)
        ended = {id for each in records for id in each.details.get(UNDOES, ())}
        last = next((each for each in reversed(records) if each.alert or each.trigger.type is Cause.ACCEPT), None)
        return [
            Item(resource, finding.message, Result.BY_HAND, finding.severity, f"To undo that call: {offer.command}")
            for finding in (last.findings if last and last.trigger.event_id not in ended else ())
            for offer in finding.commands
            if offer.purpose == "undo" and "--since" in offer.command
        ]

    def _read(self, resource: str) -> _Read:
        """A request that is under way, such as an earlier run's, may yet fail. So it is waited for."""
        clock = self._runtime.clock
        deadline = clock.now() + MINUTE
        while (
            (read := self._read_once(resource)).seen.assessment
            and read.seen.assessment.live.busy
            and clock.now() < deadline
        ):
            clock.sleep(3 * self._runtime.settings.timing.pace)
        return read

    def _read_once(self, resource: str) -> _Read:
        runtime, kind = self._runtime, _kind(resource)
        stored, records = runtime.resources.load(kind.name, resource), records_of(runtime, resource)
        late = self._searched.get(resource, [])
        # The deployment may not yet have judged again the calls of a role that has only just been distrusted.
        disowned = hindsight.disowned_values(stored.config, stored.state, records, self._is_suspect)
        config = hindsight.without_values(stored.config, disowned)
        state = replace(stored.state, ledger=hindsight.with_authors(stored.state.ledger, disowned))
        cloud = self._responder if self._responder.reaches(Place.of(resource).account) else self._reader
        seen = preview(cloud, kind, config, self._policies, state, (*stored.journal, *late), runtime, stored.undos)
        return _Read(seen, records, [*stored.journal, *late])

    def _planner(
        self, resource: str, read: _Read, covers: Covers, *, is_offspring: bool = False
    ) -> ResourcePlan | None:
        inputs, assessment = read.seen.inputs, read.seen.assessment
        self._plan.labels[resource] = f"{inputs.kind.noun} {read.seen.record.name or path_of(resource)}"
        if assessment is None:
            problem = " ".join(each.message for each in read.seen.record.findings)
            if not inputs.state.read.closed:
                self._plan.others.append(
                    Item(resource, "What was changed is not known.", Result.FAILED, note=problem)
                )
            return None
        steps = steps_by_atom(
            read.records, inputs.state.read.latest | assessment.live.values, assessment.authorship
        )
        calls = {each.trigger.event_id: (each.actor, math.inf) for each in read.late if each.actor}
        for record in reversed(read.records):
            if caller := hindsight.caller_of(record):
                calls[record.trigger.event_id] = caller, time_of(record)
        listed = self._roles_listed(inputs.place.account, inputs.kind.name) if inputs.kind.is_role else math.inf
        history = History(
            inputs, assessment, steps, [*calls.values()], covers, self._is_suspect, listed, is_offspring
        )
        originals = assessment.live.originals | inputs.state.read.originals
        originals |= earlier_originals(self._runtime.table, resource)
        return ResourcePlan(history, originals, self._runtime.clock.now())

    def _first_listing(self, account: str, kind: str) -> float:
        swept = progress_of(self._runtime.table, SweepScope(account, GLOBAL, kind)).value.inventoried
        return max(swept or math.inf, self._responder.memo.get(f"{ROLES_LISTED}{account}") or math.inf)

    def _other_calls(self, task: Task, read: _Read, scope: Scope) -> Iterator[Item]:
        """Those that changed nothing that a read can show, such as a secret."""
        kind, deleted = task.kind, task.deletion or not task.assessment.live.exists
        recorded = {each.trigger.event_id for each in read.records}
        unseen = unseen_effects(kind, scope.calls.get(task.resource, ()))
        remarks = [each for _, each in unseen if each.code not in shared.CODES]
        remarks += [
            replace(finding, fix=finding.fix or "Run this again once a sweep has recorded that call.")
            for call in read.late
            if scope.covers(call.actor) and call.trigger.event_id not in recorded and is_unseen(kind, call.trigger)
            for finding in kind.events.notices(call, {}, {})
        ]
        for finding in () if deleted else {each.message: each for each in remarks}.values():
            yield Item(task.resource, finding.message, Result.BY_HAND, finding.severity, finding.fix)
        explained: set[str | None] = {id for item in task.items for id in item.events}
        explained |= {id for each in read.records for id in each.details.get(UNDOES, ())}
        explained |= {each.trigger.event_id for each in read.records if each.changes}
        explained |= {each.trigger.event_id for each, _ in unseen}
        is_new = any(
            change.field == EXISTS for each in scope.calls.get(task.resource, ()) for change in each.changes
        )
        vague = {
            str(each.trigger.event_name)
            for each in scope.calls.get(task.resource, ())
            if each.trigger.event_id not in explained and not (deleted or is_new)
            if any(finding.details.get("vague") for finding in each.findings)
        }
        if vague:
            words = f"{series(sorted(vague))} was called, and its event does not say what it changed."
            yield Item(task.resource, words, Result.BY_HAND, note="It may have set a secret. Deploy it again.")

    def _use_of_opened(self, task: Task, read: _Read, scope: Scope) -> Iterator[Item]:
        """A role or a user that the actor only opened has callers of its own, who may be anybody."""
        if not is_identity(task.kind.name) or task.resource in scope.offspring or task.kind.writes.shut is None:
            return
        ways_in = task.kind.writes.shut({})
        steps = steps_by_atom(read.records, task.assessment.live.values, task.assessment.authorship)
        opened = [
            step.time
            for atom, of_atom in steps.items()
            for step in of_atom
            if atom.partition(":")[0] in ways_in and step.after and scope.covers(step.caller)
        ]
        if not opened:
            return
        party = Party(arn_of(self._runtime, task.resource), min(opened))
        later = {
            each.trigger.event_id: each
            for each in calls_by(self._runtime, party)
            if each.changed and not scope.covers(hindsight.caller_of(each))
        }
        undone = {
            id
            for resource in {each.resource for each in later.values()}
            for each in records_of(self._runtime, resource)
            for id in each.details.get(UNDOES, ())
        }
        if left := [each for id, each in later.items() if id not in undone]:
            names = series(sorted({f"{each.trigger.event_name} on {each.resource}" for each in left}), 5)
            words = f"Since it was opened, it has made {count(len(left), 'change')}: {names}."
            role = ("--role", self._responder.role) if self._responder.role else ()
            line = command("idwarden", "undo", "--actor", party.name, "--since", iso(party.since), *role)
            yield Item(task.resource, words, Result.BY_HAND, note=f"If those are hostile too, run: {line}")

    def _finished(self) -> Plan:
        removed = {
            (each.resource, found.atom): each
            for each in self._plan.items
            for found in each.differences
            if each.result is Result.PLANNED and not found.desired
        }
        atoms_under = cache(self._atoms_under)
        for task in self._plan.tasks:
            if task.deletion and task.kind.writes.removal:
                dependents, live = task.kind.writes.removal.dependents, task.assessment.live
                prefix, name = dependents(task.resource, live) if dependents else ("", "")
                using = (
                    [each for each in atoms_under(prefix) if name in each[1] and each[0] != task.resource]
                    if prefix
                    else []
                )
                using += [(task.resource, atom) for atom in flatten(live.values) if task.kind.part_of(atom)]
                _wait_for_dependents(task, using, removed)
        for item in self._plan.items:
            if item.result is Result.PLANNED and not self._responder.reaches(item.account):
                item.leave(Result.BY_HAND, "It is in another account. Run this again with --role.")
        return self._plan

    def _atoms_under(self, prefix: str) -> list[tuple[str, str]]:
        """As they were just read or, if they are not in the plan, last read."""
        fresh = {
            each.resource: each.assessment.live.values
            for each in self._plan.tasks
            if each.resource.startswith(prefix)
        }
        stored = {
            each: self._runtime.resources.state(each).read.values
            for each in self._runtime.index.known(prefix)
            if each not in fresh
        }
        return [(resource, atom) for resource, values in (stored | fresh).items() for atom in flatten(values)]


def _wait_for_dependents(task: Task, using: list[tuple[str, str]], removed: dict[tuple[str, str], Item]) -> None:
    assert task.deletion
    ends = {pair: removed.get(pair) or removed.get((pair[0], EXISTS)) for pair in using}
    if staying := sorted({resource for (resource, _), item in ends.items() if item is None}):
        users = "It is still assigned" if staying == [task.resource] else f"{series(staying, 3)} depends on it"
        task.deletion.change = task.deletion.change.removesuffix(DELETES)
        task.deletion.leave(Result.BY_HAND, f"{users}. Take that away, and run this again.")
        task.deletion = None
        return
    task.deletion.waits_for = [*filter(None, ends.values())]
    # Only what stands in the way of the deletion is still worth a write.
    task.items = [each for each in task.items if each is task.deletion or each in task.deletion.waits_for]


def _kind(resource: str) -> Kind:
    kind = kind_of(resource)
    assert kind
    return kind
