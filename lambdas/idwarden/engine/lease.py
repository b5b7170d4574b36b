"""Lease: one worker at a time looks at a resource, and goes round until no change is left. Events, sweeps and
commands of every kind all come in through `reconcile`.
"""

from collections.abc import Sequence
from contextlib import suppress

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Config
from idwarden.engine.inputs import HINTS, Inputs
from idwarden.engine.loop import AccountMoved, Look
from idwarden.engine.messages import follow_ups
from idwarden.engine.messages.follow_ups import FollowUp
from idwarden.engine.read.request import policy_for, unseen
from idwarden.engine.record import floods
from idwarden.engine.record.without_read import could_not_look
from idwarden.kinds.protocol import Kind
from idwarden.model import Cause, Change, Place, Record, Trigger
from idwarden.policy.resolution import Policy
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.resources import Lease, LeaseLost, StoredResource
from idwarden.store.table import Conflict, Write
from idwarden.store.undos import retiring_originals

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
    if _is_part_of_a_flood(runtime, kind, changes):
        return []
    while (lease := resources.take(resource)) is None:
        resources.journal(hints)
        if resources.mark_dirty(resource):
            return []
    holder = LeaseHolder(runtime, cloud or runtime.cloud, kind, lease)
    try:
        return holder.work(hints)
    except Exception as error:
        if not (isinstance(error, LeaseLost) or (isinstance(error, AwsError) and error.transient)):
            with suppress(Exception):  # the first error is the one to log
                holder.record_failure(error)
        with suppress(AwsError):
            resources.abandon(lease)
        raise


def _is_part_of_a_flood(runtime: Runtime, kind: Kind, changes: Sequence[Change]) -> bool:
    if not (keys := floods.keys_of(kind, changes)):
        return False
    flood = runtime.resources.flood(changes[0].resource)
    return flood is not None and runtime.clock.now() < flood.until and keys.issubset(flood.keys)


class LeaseHolder:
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
        inputs = Inputs(
            self._kind, runtime.settings, config, state, Policy(Place.of(resource).account), state.read.unread
        )
        with suppress(Exception):  # these may be what failed, and then the defaults alert
            inputs = replace(inputs, config=runtime.configs.get([resource]).get(resource, config))
            inputs = replace(inputs, policy=policy_for(self._cloud, runtime.policies(), inputs, None))
        # Only the error's type is kept, because its text could quote a secret.
        cause = error.code if isinstance(error, AwsError) else type(error).__name__
        failure = AwsError("LookFailed", f"it failed with {cause}. The log of idwarden-reconcile has more.")
        result = could_not_look(inputs, failure, frozenset(state.schedule.wanted_parts), self._now())
        writes = [
            runtime.resources.saving(resource, result.state),
            runtime.resources.saving_flood(resource, None),
            *map(runtime.audit.adding, result.records),
        ]
        runtime.resources.commit(self._lease, writes, release=False)

    def _round(self, stored: StoredResource, hints: list[Change]) -> tuple[list[Record], bool]:
        """Its records, and whether it released the lease."""
        runtime, resource = self._runtime, self._lease.resource
        changes = unseen(stored.state, (*stored.journal, *hints))
        wakes = [change for change in changes if change.trigger.type is Cause.FOLLOW_UP]
        state = follow_ups.delivered(stored, wakes, self._now())

        look = Look(runtime, self._cloud, self._kind, self._lease)
        result = look.take(replace(stored, state=state), changes)
        if result.put_off:
            runtime.resources.journal([hint for hint in hints if hint.trigger.type is not Cause.FOLLOW_UP])
        writes, consumed = [*result.writes], () if result.put_off else stored.journal
        state, messages = follow_ups.scheduled(
            self._kind.name,
            resource,
            result.state,
            result.wake_at,
            wakes,
            runtime.settings.timing,
            self._now(),
        )
        messages += [follow_ups.look_at(kind, other, self._now()) for kind, other in result.related]
        if state != stored.state or any(record.actions for record in result.records):
            writes.append(runtime.resources.saving(resource, state))
        if (originals := stored.state.read.originals) != state.read.originals:
            expires = self._now() + runtime.settings.retention_days * DAY
            writes += retiring_originals(runtime.table, resource, originals, state.read.originals, expires)
        if result.config != stored.config:
            author = result.author or (Trigger(Cause.REJUDGE), None)  # nothing else changes it without a read
            writes += runtime.configs.saving(result.config, self._now(), *author, stored.config)
        if result.flood != stored.flood:
            writes.append(runtime.resources.saving_flood(resource, result.flood))
        if bool(messages) != stored.unsent:
            writes.append(runtime.resources.noting_unsent(resource, bool(messages)))
        rest = [
            *map(runtime.audit.adding, result.records),
            *map(runtime.access.adding, result.access),
            *runtime.resources.consuming(consumed),
        ]
        return result.records, self._commit(writes, rest, messages, release=not stored.more)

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
