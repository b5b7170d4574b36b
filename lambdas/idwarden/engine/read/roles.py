"""What the trusted roles' own records say about the callers on a resource (G15)."""

from idwarden.engine.inputs import Inputs
from idwarden.kinds.protocol import Kind
from idwarden.model import GLOBAL, Place, Standing
from idwarden.model.actors import role_of
from idwarden.policy.trusted_roles import account_of, patterns_in
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.store.memo import TRUSTED


def role_kind(runtime: Runtime) -> Kind | None:
    """None if the deployment does not watch roles."""
    return next((kind for kind in runtime.kinds.values() if kind.is_role), None)


def role_resource(kind: Kind, role: tuple[str, str]) -> str:
    return Place(role[0], GLOBAL, kind.segment).resource(role[1])


def with_suspect_roles(runtime: Runtime, inputs: Inputs) -> Inputs:
    """Names in the policy the trusted callers whose roles an outsider has taken over."""
    policy, ledger = inputs.policy, inputs.state.ledger
    if not (policy.trusts_anyone and (kind := role_kind(runtime))):
        return inputs
    callers = {call.actor for call in inputs.calls} | {entry.actor for entry in ledger.entries}
    callers |= {origin.actor for origin in ledger.origins.values()}
    callers |= {former.by for origin in ledger.origins.values() for former in origin.former}
    roles = {
        role
        for actor in callers
        if (role := role_of(actor)) and replace(policy, account=role[0]).standing(actor) is not Standing.OUTSIDER
    }

    def is_suspect(role: tuple[str, str]) -> bool:
        stored = runtime.resources.load(kind.name, role_resource(kind, role))
        # An adoption is about to be final, and another worker may still be busy with what the search found.
        waiting = (each for each in stored.journal if inputs.searched and each.values and not each.refusal)
        is_this_role = stored.config.resource == inputs.resource
        return bool(stored.state.taken) or (
            not is_this_role and any(policy.standing(each.actor) is Standing.OUTSIDER for each in waiting)
        )

    return replace(inputs, policy=replace(policy, suspect_roles=frozenset(filter(is_suspect, sorted(roles)))))


def note_trusted_roles(runtime: Runtime, inputs: Inputs) -> None:
    """A role's own look cannot read every resource's document, so each document's patterns are noted by account."""
    for pattern in patterns_in(inputs.config.main.body) if inputs.config.main and role_kind(runtime) else ():
        runtime.cloud.note(f"{TRUSTED}{account_of(pattern, inputs.place.account)}", pattern)
