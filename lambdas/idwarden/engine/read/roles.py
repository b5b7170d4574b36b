"""What the trusted roles' own records say about the callers on a resource (G15)."""

from collections.abc import Callable
from functools import cache

from idwarden.engine.inputs import Inputs
from idwarden.kinds.protocol import Kind
from idwarden.model import GLOBAL, Actor, Cause, Place, Standing
from idwarden.model.actors import role_of
from idwarden.model.periods import Period, is_suspect
from idwarden.policy.trusted_roles import account_of, patterns_in
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.memo import TRUSTED
from idwarden.store.state import periods_of


def role_kind(runtime: Runtime) -> Kind | None:
    """None if the deployment does not watch roles."""
    return next((kind for kind in runtime.kinds.values() if kind.is_role), None)


def role_resource(kind: Kind, role: tuple[str, str]) -> str:
    return Place(role[0], GLOBAL, kind.segment).resource(role[1])


def suspicion(runtime: Runtime) -> Callable[[Actor], bool]:
    """Whether a call lies in one of its role's suspect periods. Each role is read once, when it is first needed."""

    @cache
    def periods(role: tuple[str, str] | None) -> tuple[Period, ...]:
        if role is None or (kind := role_kind(runtime)) is None:
            return ()
        stored = runtime.resources.load(kind.name, role_resource(kind, role))
        return periods_of(stored.config, stored.state)

    return lambda actor: is_suspect(periods(role_of(actor)), actor)


def with_periods(runtime: Runtime, inputs: Inputs) -> Inputs:
    """Gives the policy the suspect periods of each trusted caller, and of any role that is being judged again."""
    policy, ledger = inputs.policy, inputs.state.ledger
    if (kind := role_kind(runtime)) is None:
        return inputs
    callers = [call.actor for call in inputs.calls] + [entry.actor for entry in ledger.entries]
    callers += [origin.actor for origin in ledger.origins.values()]
    callers += [former.by for origin in ledger.origins.values() for former in origin.former]
    by_role = {role: actor for actor in callers if (role := role_of(actor))} if policy.trusts_anyone else {}
    roles = {
        role
        for role, actor in by_role.items()
        if replace(policy, account=role[0]).standing(actor) is not Standing.OUTSIDER
    }
    roles |= {
        role for each in inputs.changes if each.trigger.type is Cause.REJUDGE and (role := role_of(each.actor))
    }
    periods = {role: _periods(runtime, inputs, kind, role) for role in sorted(roles)}
    return replace(inputs, policy=replace(policy, periods={role: each for role, each in periods.items() if each}))


def _periods(runtime: Runtime, inputs: Inputs, kind: Kind, role: tuple[str, str]) -> tuple[Period, ...]:
    stored = runtime.resources.load(kind.name, role_resource(kind, role))
    periods = periods_of(stored.config, stored.state)
    if not inputs.searched or stored.config.resource == inputs.resource:
        return periods
    # An adoption is about to be final, and another worker may still be busy with what the search found.
    waiting = [
        each
        for each in stored.journal
        if kind.ways_in in each.values and inputs.policy.standing(each.actor) is Standing.OUTSIDER
    ]
    return (*periods, *(Period(each.time) for each in waiting[:1]))


def note_trusted_roles(runtime: Runtime, inputs: Inputs) -> None:
    """A role's own look cannot read every resource's document, so each document's patterns are noted by account."""
    for pattern in patterns_in(inputs.config.main.body) if inputs.config.main and role_kind(runtime) else ():
        runtime.cloud.note(f"{TRUSTED}{account_of(pattern, inputs.place.account)}", pattern)
