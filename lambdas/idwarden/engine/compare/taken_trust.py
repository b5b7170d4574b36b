"""G15: a role whose name is trusted, and that an outsider has made or opened up.

It stays so until a person accepts it, even if the change is undone: a session that was started meanwhile goes on.
"""

from typing import Any

from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Effect
from idwarden.kinds.protocol import Kind
from idwarden.model import Finding, Severity, Standing, path_of
from idwarden.model.values import EXISTS, Difference, value_at
from idwarden.primitives.text import command
from idwarden.store.state import Origin

ATOM = "trusted"  # what `accept` approves


def unaccepted(inputs: Inputs, authorship: Authorship) -> Origin | None:
    """The latest such change."""
    replayed, approval = authorship.replayed, inputs.config.accepted.get(ATOM)
    origins = [inputs.state.taken] if inputs.state.taken else []
    if inputs.policy.is_trusted_role:
        changes = [(atom, value_at(replayed.atoms, atom), origin) for atom, origin in replayed.origins.items()]
        changes += [(each.atom, each.value, each.origin) for each in replayed.ended_values]
        origins += [origin for atom, value, origin in changes if _may_take(inputs.kind, atom, value, origin)]

    def is_outsiders(origin: Origin) -> bool:
        if not origin.watched or (approval and origin.time <= approval.time):
            return False
        if origin.actor is None:
            return origin.unexplained and origin.time < authorship.ledger.through
        return inputs.policy.standing(origin.actor) not in (Standing.DEPLOYER, Standing.BREAK_GLASS)

    return max(filter(is_outsiders, origins), key=lambda origin: origin.time, default=None)


def _may_take(kind: Kind, atom: str, value: Any, origin: Origin) -> bool:
    """IAM itself rewrites a trust policy, with no event, when a principal in it is deleted. That lets nobody in."""
    if atom == EXISTS:
        return bool(value)
    return origin.actor is not None or kind.effect(Difference(atom, not value, value)) is not Effect.OTHER


def finding(inputs: Inputs, origin: Origin) -> Finding:
    name, who = path_of(inputs.resource), origin.actor.arn if origin.actor else "Somebody whom no event names"
    return Finding(
        "trust_taken",
        Severity.CRITICAL,
        f"{who} made the role {name} or changed who can assume it, and a role of that name is trusted. Until "
        f"this is "
        "accepted, that role's changes are held: neither adopted nor reverted.",
        fix="Correct or delete the role, and revoke its sessions. If it was meant, add its maker to "
        f"trusted_role_creators. Either way, then run: {command('idwarden', 'accept', inputs.resource)}",
        details={"role": name, **({"by": [origin.actor.arn]} if origin.actor else {})},
        actor=origin.actor,
        marks=(f"trust_taken {origin.actor.identity if origin.actor else ''}",),
        atoms=(ATOM,),
        subjects=((name,),),
    )
