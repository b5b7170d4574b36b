"""When each drifted value may be restored. Each has its own clock, which no later call restarts. Pure."""

from idwarden.engine.authorship.verdicts import Authorship, searchable_at
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Effect, Live
from idwarden.kinds.protocol import Kind
from idwarden.model import Severity, Standing
from idwarden.model.values import Difference, field_of, flatten
from idwarden.primitives.frozen import frozen
from idwarden.store.state import Origin


@frozen
class Deadline:
    earliest: float  # with `needs_history`, when that can be read; the restore follows the search
    latest: float  # until then, it waits for other callers' requests to end
    needs_history: bool = False
    early: bool = False  # CloudTrail has not settled on this value, so the restore must be checked afterwards

    def is_due(self, now: float) -> bool:
        return not self.needs_history and self.earliest <= now


def effect_of(kind: Kind, live: Live, difference: Difference) -> Effect:
    return (difference.live and live.effects.get(difference.atom)) or kind.effect(difference)


class Deadlines:
    def __init__(self, inputs: Inputs, live: Live, authorship: Authorship) -> None:
        self._inputs = inputs
        self._live = live
        self._authorship = authorship
        self._timing = inputs.settings.timing
        foreign = [entry for entry in authorship.ledger.entries if entry.standing is not Standing.IDWARDEN]
        self._vague = any(entry.vague for entry in foreign)
        self._open = {key for entry in foreign for key in (*entry.values, *flatten(entry.values), *entry.perhaps)}
        self._creations = {entry.trigger for entry in foreign if entry.creates}

    def deadline(self, difference: Difference, severity: Severity) -> Deadline:
        context, timing = self._authorship.context, self._timing
        origin = self._authorship.replayed.origins.get(difference.atom)
        applied_at = context.applied_at.get(difference.field, 0)
        if origin and origin.owed_to:
            return self._once_settled(origin.time, early=False)
        set_since_apply = origin is not None and origin.time >= applied_at
        start = max(origin.started if origin else 0, applied_at)
        if difference.field in self._inputs.kind.derived or not context.guarded(difference.field):
            return Deadline(0, start + timing.longest_wait)
        unsettled = self._vague or not self._open.isdisjoint((difference.atom, field_of(difference.atom)))
        if not (unsettled or set_since_apply):
            return Deadline(0, start + timing.longest_wait)
        settled = self._once_settled(start, early=unsettled and set_since_apply)
        if settled.needs_history and origin and set_since_apply:
            return self._shortened(difference, origin, severity, start) or settled
        return settled

    def _once_settled(self, start: float, *, early: bool) -> Deadline:
        searchable = searchable_at(start, self._timing.settle)
        waiting = self._authorship.ledger.through <= start
        return Deadline(searchable if waiting else 0, searchable + self._timing.debounce, waiting, early)

    def _shortened(
        self, difference: Difference, origin: Origin, severity: Severity, start: float
    ) -> Deadline | None:
        policy, timing = self._inputs.policy, self._timing
        effect = effect_of(self._inputs.kind, self._live, difference)
        if origin.standing is not Standing.OUTSIDER or origin.actor is None or effect is Effect.MAY_DENY:
            return None
        by_deployer = policy.standing(origin.actor) is Standing.DEPLOYER
        if effect is Effect.GRANT and not by_deployer and origin.trigger not in self._creations:
            # The short wait lets a trusted role's event that was overtaken by a few seconds arrive first.
            patience = min(timing.longest_wait, policy.contain_after or timing.longest_wait)
            return Deadline(start + timing.debounce / 2, start + patience, early=True)
        if policy.contain_after and severity.rank >= Severity.HIGH.rank and not self._may_aid_outsider(difference):
            due = start + 1 + policy.contain_after  # events have whole seconds
            return Deadline(due, due, early=True)
        return None

    def _may_aid_outsider(self, difference: Difference) -> bool:
        """Whether the restore would widen access to a value that a deployer may only have sent again."""
        adoption = self._authorship.replayed.adopted.get(difference.atom)
        write = Difference(difference.atom, difference.live, difference.desired)
        resent = adoption is not None and difference.field in adoption[1].values
        return resent and self._inputs.kind.effect(write) is not Effect.OTHER
