"""The one loop that serves events, sweeps and commands, for every kind."""

from collections.abc import Sequence
from contextlib import suppress

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config
from idwarden.config.policy import Policy
from idwarden.engine import floods, follow_ups
from idwarden.engine.case import HINTS, Case
from idwarden.engine.follow_ups import FollowUp
from idwarden.engine.look import AccountMoved, Looker
from idwarden.engine.observe import policy_for, unseen
from idwarden.engine.unread import could_not_look
from idwarden.frozen import replace
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record
from idwarden.runtime import Runtime
from idwarden.store.resources import Lease, LeaseLost, Partition
from idwarden.store.table import Conflict, Write

# A worker hands over after this long, well before the function's timeout could stop it in mid-write.
_SHIFT_SECONDS = 45
_MOST_ROUNDS = 12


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
        self._looker = Looker(runtime, cloud, kind, lease)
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
            except (Conflict, AccountMoved):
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

        conclusion, writes, consumed = self._looker.look(replace(stored, state=state), changes, hints)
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
