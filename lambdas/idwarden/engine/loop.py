"""The one loop that serves events, sweeps and commands, for every kind."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from idwarden import names
from idwarden.aws import queues
from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import account_name
from idwarden.config.documents import Document
from idwarden.config.policy import Policy
from idwarden.engine import orders, search
from idwarden.engine.act import act
from idwarden.engine.assess import assess
from idwarden.engine.case import HINTS, Case
from idwarden.engine.conclude import Conclusion, account_closed, conclude, could_not_look
from idwarden.engine.debounce import settles_at
from idwarden.engine.decide import decide
from idwarden.engine.endings import ending
from idwarden.engine.fleet import tripping
from idwarden.engine.intake import message
from idwarden.engine.observe import look_for, policy_for, unseen, with_standings
from idwarden.engine.state import State
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record, Trigger
from idwarden.runtime import Runtime
from idwarden.settings import FUNCTION_TIMEOUT
from idwarden.store.cells import Cell, Fleet, read_fleet
from idwarden.store.resources import Lease, Partition
from idwarden.store.table import Conflict, Write
from idwarden.sweeps.progress import Ground, progress_of
from idwarden.values import MAIN_PART

# A worker hands over after this long, well before the function's timeout could stop it in mid-write.
_SHIFT_SECONDS = 45
_MOST_ROUNDS = 12
# Lambda's own loop detection is off, because settling and polling requeue on purpose. The sweep starts afresh.
_MOST_HOPS = 200


def reconcile(runtime: Runtime, changes: Sequence[Change], cloud: Cloud | None = None) -> list[Record]:
    """Looks at the one resource that `changes` are about. If this raises, they must be delivered again."""
    resources, resource = runtime.resources, changes[0].resource
    hints = [change for change in changes if change.trigger.type in HINTS and not change.searched]
    # In this order, the end of a search is never read before the calls that it found.
    resources.journal([change for change in changes if change.trigger.type not in HINTS])
    resources.journal([change for change in changes if change.searched])
    while (lease := resources.take(resource)) is None:
        resources.journal(hints)
        if resources.mark_dirty(resource):
            return []
    try:
        return _Holder(runtime, cloud or runtime.cloud, runtime.kinds[changes[0].kind], lease).work(hints)
    except Exception:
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
            try:
                conclusion, writes = self._round(stored, hints)
                released = resources.commit(self._lease, writes, release=not stored.more)
            except Conflict:
                continue  # the config or the fleet changed under us
            records += conclusion.records
            hints = []
            if released:
                return records
            if self._now() - started > _SHIFT_SECONDS:
                break
        resources.journal(hints)
        # In this order, a mark made by another worker is covered either by the follow-up or by our retry.
        resources.abandon(self._lease)
        self._follow_up(self._now(), hops=0)
        return records

    def _round(self, stored: Partition, hints: list[Change]) -> tuple[Conclusion, list[Write]]:
        runtime, state = self._runtime, stored.state
        changes = unseen(state, (*stored.journal, *hints))
        wakes = [change for change in changes if change.trigger.type is Cause.FOLLOW_UP]
        woken = any(not wake.searched and wake.time >= (state.wake_at or 0) for wake in wakes)
        if state.wake_at and (state.wake_at <= self._now() or woken):
            state = replace(state, wake_at=None)
        if any(wake.searched for wake in wakes):
            state = replace(state, search_at=None)

        conclusion, writes = self._look(replace(stored, state=state), changes, hints)
        hops = min((wake.details.get("hops", 0) for wake in wakes), default=0)
        state = self._with_search(self._scheduled(conclusion, hops), hops)
        if state != stored.state or any(record.actions for record in conclusion.records):
            writes += runtime.resources.saving(self._lease.resource, state)
        if conclusion.author and conclusion.config != stored.config:
            writes += runtime.configs.saving(conclusion.config, self._now(), *conclusion.author)
        return conclusion, [*writes, *map(runtime.audit.adding, conclusion.records)]

    def _look(
        self, stored: Partition, changes: tuple[Change, ...], hints: list[Change]
    ) -> tuple[Conclusion, list[Write]]:
        runtime, account = self._runtime, Place.of(self._lease.resource).account
        fleet = read_fleet(runtime.table)
        policies = runtime.configs.policies(fleet.value.policy_revision)
        case = Case(
            self._kind, runtime.settings, stored.config, stored.state, Policy(account), changes, more=stored.more
        )
        case = replace(case, account_name=account_name(self._cloud, account))
        consumed = runtime.resources.consuming(stored.journal)
        if any(change.trigger.type is Cause.ACCOUNT_CLOSED for change in changes):
            return account_closed(case, self._now()), consumed
        try:
            case = replace(case, policy=policy_for(self._cloud, policies, case, None))
        except AwsError as error:
            return could_not_look(case, error, look_for(case).parts, self._now()), consumed
        if settled_at := settles_at(case, self._now()):
            runtime.resources.journal([hint for hint in hints if hint.trigger.type is not Cause.FOLLOW_UP])
            return Conclusion(case.state, case.config, [], settled_at), []
        conclusion, writes = self._read_decide_act(case, policies, fleet)
        return conclusion, [*writes, *consumed]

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
        ordered = bool(order and order.trigger.type is Cause.RESTORE)
        decision = decide(judged, assessment, fleet.value, self._now(), ordered=ordered)
        ended = ending(judged, assessment, decision, None, just_sent=False)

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

    def _with_search(self, state: State, hops: int) -> State:
        """Queues the next search of CloudTrail's history, unless one is queued for that time or earlier."""
        now = self._now()
        due = search.due_at(state, self._runtime.settings.timing, now)
        if due is None or hops >= _MOST_HOPS:
            return state
        due = max(due, now)
        if state.search_at is not None and now - FUNCTION_TIMEOUT < state.search_at <= due:
            return state
        request = search.Search(self._kind.name, self._lease.resource, due, hops + 1)
        search.queue(self._cloud, request)
        return replace(state, search_at=due)

    def _scheduled(self, conclusion: Conclusion, hops: int) -> State:
        """Sends the follow-up before the commit, because one too many is harmless and one too few is not."""
        state, wanted = conclusion.state, conclusion.wake_at
        if wanted is None or hops >= _MOST_HOPS:
            return state
        wanted = min(wanted, self._now() + queues.LONGEST_DELAY)
        if state.wake_at is not None and state.wake_at <= wanted:
            return state
        self._follow_up(wanted, hops + 1)
        return replace(state, wake_at=wanted)

    def _follow_up(self, at: float, hops: int) -> None:
        change = Change(self._kind.name, self._lease.resource, at, Trigger(Cause.FOLLOW_UP), details={"hops": hops})
        queues.send(self._cloud, names.EVENT_QUEUE, [message(change)], delay=at - self._now())
