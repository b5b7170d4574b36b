"""The one loop that serves events, sweeps and commands, for every kind."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import CLOSED, account_name, directory, have_moved
from idwarden.clock import MINUTE
from idwarden.config.documents import Config, Document
from idwarden.config.policy import Policy, needs_ous
from idwarden.engine import floods, follow_ups, orders
from idwarden.engine.act import act
from idwarden.engine.assess import Assessment, assess
from idwarden.engine.case import HINTS, Case
from idwarden.engine.conclude import Conclusion, conclude
from idwarden.engine.debounce import settles_at
from idwarden.engine.decide import Decision, decide
from idwarden.engine.endings import ending
from idwarden.engine.fleet import tripping
from idwarden.engine.follow_ups import FollowUp
from idwarden.engine.observe import look_for, policy_for, unseen, with_standings
from idwarden.engine.unread import account_closed, could_not_look
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record
from idwarden.runtime import Runtime
from idwarden.store.cells import Cell, Fleet, read_fleet
from idwarden.store.resources import Lease, LeaseLost, Partition
from idwarden.store.table import Conflict, Write
from idwarden.sweeps.progress import Ground, progress_of
from idwarden.values import MAIN_PART

# A worker hands over after this long, well before the function's timeout could stop it in mid-write.
_SHIFT_SECONDS = 45
_MOST_ROUNDS = 12


class _AccountMoved(Exception):
    """The decision rested on an account's earlier place in the organization."""


def reconcile(runtime: Runtime, changes: Sequence[Change], cloud: Cloud | None = None) -> list[Record]:
    """Looks at the one resource that `changes` are about. If this raises, they must be delivered again."""
    resources, resource = runtime.resources, changes[0].resource
    hints = [change for change in changes if change.trigger.type in HINTS and not change.searched]
    # In this order, the end of a search is never read before the calls that it found.
    resources.journal([change for change in changes if change.trigger.type not in HINTS])
    resources.journal([change for change in changes if change.searched])
    kind = runtime.kinds[changes[0].kind]
    keys = floods.keys_of(kind, changes)
    flood = resources.flood(resource) if keys else None
    if keys and flood and runtime.clock.now() < flood.until and keys.issubset(flood.keys):
        return []
    while (lease := resources.take(resource)) is None:
        resources.journal(hints)
        if resources.mark_dirty(resource):
            return []
    holder = _Holder(runtime, cloud or runtime.cloud, kind, lease)
    try:
        return holder.work(hints)
    except Exception as error:
        if not (isinstance(error, LeaseLost) or (isinstance(error, AwsError) and error.transient)):
            with suppress(Exception):  # the first error is the one to log
                holder.record_failure(error)
        with suppress(AwsError):
            resources.abandon(lease)
        raise


class _Holder:
    """The worker that holds a resource's lease, and goes round until the resource is clean."""

    def __init__(self, runtime: Runtime, cloud: Cloud, kind: Kind, lease: Lease) -> None:
        self._runtime = runtime
        self._cloud = cloud
        self._kind = kind
        self._lease = lease
        self._now = runtime.clock.now

    def work(self, hints: list[Change]) -> list[Record]:
        resources, records, started = self._runtime.resources, [], self._now()
        for _ in range(_MOST_ROUNDS):
            stored = resources.load(self._kind.name, self._lease.resource)
            if stored.overflow:
                resources.catch_up(self._lease, stored.overflow)
                continue
            try:
                new, released = self._round(stored, hints)
            except (Conflict, _AccountMoved):
                continue  # the config, the fleet or the organization changed under us
            records += new
            hints = []
            if released:
                return records
            if self._now() - started > _SHIFT_SECONDS:
                break
        resources.journal(hints)
        # In this order, a mark made by another worker is covered either by the follow-up or by our retry.
        resources.abandon(self._lease)
        follow_ups.look_at(self._kind.name, self._lease.resource, self._now()).send(self._cloud)
        return records

    def record_failure(self, error: Exception) -> None:
        """Whatever went wrong, the status must not go on saying `in_sync`. The journal stays for the retry."""
        runtime, resource = self._runtime, self._lease.resource
        state, config = runtime.resources.state(resource), Config(self._kind.name, resource)
        case = Case(self._kind, runtime.settings, config, state, Policy(Place.of(resource).account), state.unread)
        with suppress(Exception):  # these may be what failed, and then the defaults alert
            case = replace(case, config=runtime.configs.get([resource]).get(resource, config))
            case = replace(case, policy=policy_for(self._cloud, runtime.policies(), case, None))
        # Only the error's type is kept, because its text could quote a secret.
        cause = error.code if isinstance(error, AwsError) else type(error).__name__
        failure = AwsError("LookFailed", f"it failed with {cause}. The log of idwarden-reconcile has more.")
        conclusion = could_not_look(case, failure, frozenset(state.wanted_parts), self._now())
        writes = [
            *runtime.resources.saving(resource, conclusion.state),
            runtime.resources.saving_flood(resource, None),
            *map(runtime.audit.adding, conclusion.records),
        ]
        runtime.resources.commit(self._lease, writes, release=False)

    def _round(self, stored: Partition, hints: list[Change]) -> tuple[list[Record], bool]:
        """Its records, and whether it released the lease."""
        runtime, resource = self._runtime, self._lease.resource
        state = replace(stored.state, wake_at=None, search_at=None) if stored.unsent else stored.state
        changes = unseen(state, (*stored.journal, *hints))
        wakes = [change for change in changes if change.trigger.type is Cause.FOLLOW_UP]
        state = follow_ups.delivered(state, wakes, self._now())

        conclusion, writes, consumed = self._look(replace(stored, state=state), changes, hints)
        state, messages = follow_ups.scheduled(
            self._kind.name,
            resource,
            conclusion.state,
            conclusion.wake_at,
            wakes,
            runtime.settings.timing,
            self._now(),
        )
        if state != stored.state or any(record.actions for record in conclusion.records):
            writes += runtime.resources.saving(resource, state)
        if conclusion.author and conclusion.config != stored.config:
            writes += runtime.configs.saving(conclusion.config, self._now(), *conclusion.author)
        if conclusion.flood != stored.flood:
            writes.append(runtime.resources.saving_flood(resource, conclusion.flood))
        if bool(messages) != stored.unsent:
            writes.append(runtime.resources.noting_unsent(resource, bool(messages)))
        rest = [*map(runtime.audit.adding, conclusion.records), *runtime.resources.consuming(consumed)]
        return conclusion.records, self._commit(writes, rest, messages, release=not stored.more)

    def _commit(self, writes: list[Write], rest: list[Write], messages: list[FollowUp], *, release: bool) -> bool:
        """Messages follow the commit. Sent before it, they would multiply for as long as commits fail."""
        resources, lease = self._runtime.resources, self._lease
        writes, overflow = resources.fitted(lease.resource, writes, rest)
        if not (messages or overflow):
            return resources.commit(lease, writes, release=release)
        resources.commit(lease, writes, release=False)
        resources.catch_up(lease, overflow)
        for message in messages:
            message.send(self._cloud)
        return resources.commit(lease, [resources.noting_unsent(lease.resource, False)], release=release)

    def _look(
        self, stored: Partition, changes: tuple[Change, ...], hints: list[Change]
    ) -> tuple[Conclusion, list[Write], tuple[Change, ...]]:
        """Also gives any further writes, and the journal's changes that it has dealt with."""
        runtime, account = self._runtime, Place.of(self._lease.resource).account
        fleet = read_fleet(runtime.table)
        policies = runtime.configs.policies(fleet.value.policy_revision)
        case = Case(
            self._kind, runtime.settings, stored.config, stored.state, Policy(account), changes, more=stored.more
        )
        case = replace(case, account_name=account_name(self._cloud, account), flood=stored.flood)
        try:
            case = replace(case, policy=policy_for(self._cloud, policies, case, None))
            if self._is_closed(case):
                return account_closed(case, self._now()), [], stored.journal
        except AwsError as error:
            return could_not_look(case, error, look_for(case).parts, self._now()), [], stored.journal
        if settled_at := settles_at(case, self._now()):
            runtime.resources.journal([hint for hint in hints if hint.trigger.type is not Cause.FOLLOW_UP])
            return Conclusion(case.state, case.config, [], settled_at), [], ()
        return *self._read_decide_act(case, policies, fleet), stored.journal

    def _is_closed(self, case: Case) -> bool:
        if not (case.state.closed or any(each.trigger.type is Cause.ACCOUNT_CLOSED for each in case.changes)):
            return False
        # A call shows that it is open again. Otherwise this worker's copy of the directory may be the stale one.
        return not (case.state.closed and case.calls) and (
            directory(self._cloud, MINUTE).account(case.place.account).state == CLOSED
        )

    def _read_decide_act(
        self, case: Case, policies: tuple[Document, ...], fleet: Cell[Fleet]
    ) -> tuple[Conclusion, list[Write]]:
        runtime, cloud, kind = self._runtime, self._cloud, self._kind
        try:
            read_at = self._now()
            live = kind.read(cloud, look_for(with_standings(case)))
            case = replace(case, policy=policy_for(cloud, policies, case, live))
        except AwsError as error:
            return could_not_look(with_standings(case), error, look_for(case).parts, self._now()), []
        case = with_standings(case)
        if case.watched and live.exists and MAIN_PART not in case.state.ledger.parts:
            progress = progress_of(runtime, Ground(case.place.account, case.place.region, kind.name)).value
            case = replace(case, covered_since=progress.covered_since or read_at)

        assessment = assess(case, live, self._now())
        order = case.order if case.order and orders.still_holds(case, assessment, case.order) else None
        judged = case
        if order and order.trigger.type is Cause.ACCEPT:
            judged = replace(case, config=orders.accepted(case, assessment, order))
            assessment = assess(judged, live, self._now())
        ordered_at = order.time if order and order.trigger.type is Cause.RESTORE else None
        decision = decide(judged, assessment, fleet.value, self._now(), ordered_at)
        ended = ending(judged, assessment, decision, None, just_sent=False)
        try:
            if (accounts := _placed_accounts(case, policies, assessment, decision)) and have_moved(cloud, accounts):
                raise _AccountMoved
        except AwsError as error:
            return could_not_look(case, error, live.parts, self._now()), []

        if decision.steps and not ended:
            acted = act(runtime, cloud, self._lease, case, assessment, decision, fleet, read_at, order)
            judged = replace(judged, state=acted.state)
            look = look_for(judged)
            try:
                live = kind.read(cloud, replace(look, parts=look.parts | live.parts))
            except AwsError as error:
                return could_not_look(judged, error, live.parts, self._now()), []
            assessment, decision = assess(judged, live, self._now()), replace(decision, steps=[], restoring=[])
            ended = ending(judged, assessment, decision, acted.error, just_sent=True)
        if ended:
            decision = replace(decision, parts=())
        conclusion = conclude(judged, assessment, decision, ended, self._now(), obeyed=order)
        return conclusion, tripping(runtime, fleet) if decision.trips_fleet else []


def _placed_accounts(
    case: Case, policies: tuple[Document, ...], assessment: Assessment, decision: Decision
) -> set[str]:
    """The accounts on whose OUs this look's writes depend.

    Adopting a value is a write too, and so is calling one an outsider's, on which a later restore will rest.
    """
    blaming = case.calls and (assessment.drift or assessment.outside)
    writing = decision.steps or assessment.attribution.final or blaming
    accounts = {case.place.account} if writing and needs_ous(policies) else set()
    if case.kind.ous_of(case.config.documents):
        accounts |= {case.kind.part_of(atom) for step in decision.steps for atom in step.atoms} - {MAIN_PART}
    return accounts
