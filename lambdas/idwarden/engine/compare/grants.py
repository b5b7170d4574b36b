"""Temporary grants, which are in order until their grantor's `max_duration` has passed. Pure."""

from collections.abc import Iterator

from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Live
from idwarden.model import Finding, Severity, Standing
from idwarden.primitives.clock import iso
from idwarden.store.state import Origin


def overdue_grants(inputs: Inputs, live: Live, authorship: Authorship, now: float) -> list[Finding]:
    return [_overdue(atom, origin, due) for atom, origin, due in _grants(inputs, live, authorship) if due <= now]


def next_grant_due(inputs: Inputs, live: Live, authorship: Authorship, now: float) -> float | None:
    return min((due for _, _, due in _grants(inputs, live, authorship) if due > now), default=None)


def _grants(inputs: Inputs, live: Live, authorship: Authorship) -> Iterator[tuple[str, Origin, float]]:
    for atom, origin in authorship.replayed.origins.items():
        if origin.standing is Standing.GRANTOR and live.exists and authorship.context.live.get(atom):
            yield atom, origin, origin.time + inputs.policy.longest_grant(origin.actor)


def _overdue(atom: str, origin: Origin, due: float) -> Finding:
    name, _, member = atom.partition(":")
    return Finding(
        "grant_overdue",
        Severity.HIGH,
        f"Temporary access {member} was granted at {iso(origin.time)} and should have ended by {iso(due)}.",
        name,
        live=member,
        fix="Revoke it, and find out why the tool that granted it did not.",
        details={"by": [origin.actor.arn]} if origin.actor else {},
        marks=(f"overdue {atom}",),
        atoms=(atom,),
    )
