"""Findings for an early restore that undid a trusted role's value, as a late event has since shown. Pure."""

from collections.abc import Collection, Iterator
from typing import Any

from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Live
from idwarden.model import Actor, Finding, Severity, Standing
from idwarden.model.values import is_member, value_at
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip, show

CODE = "restore_reversed"


def findings(
    inputs: Inputs, live: Live, authorship: Authorship, rule_breakers: Collection[str]
) -> Iterator[Finding]:
    holds = authorship.holds
    for atom, origin in authorship.replayed.origins.items():
        now = value_at(authorship.context.live, atom)
        if not (origin.owed_to and live.exists and now == value_at(authorship.replayed.atoms, atom)):
            continue
        if origin.standing is not Standing.IDWARDEN:
            sequel, held = "Another call has touched it since, so it is not written back.", {"held": "doubt"}
        elif atom in holds:
            sequel, held = (
                "Writing it back would give administrator access, so it is held.",
                {"held": str(holds[atom])},
            )
        elif atom in rule_breakers:
            sequel, held = "Writing it back would break a rule, so it is held.", {"held": "rule"}
        else:
            sequel, held = "It counts as theirs again.", {}
        found = finding(atom, origin.former[0].value, now, origin.actor, sequel)
        yield replace(found, details=found.details | held, restorable=not held, held=bool(held))


def finding(atom: str, theirs: Any, now: Any, actor: Actor | None, sequel: str) -> Finding:
    name, _, member = atom.partition(":")
    if is_member(atom):
        what = f"{'added' if theirs else 'removed'} {member} {'to' if theirs else 'from'} {name}"
        theirs, now = (member if each else None for each in (theirs, now))
    else:
        what = f"set {name} to {clip(show(theirs), 200)}"
    return Finding(
        CODE,
        Severity.HIGH,
        f"idwarden undid a trusted role's change, which it took for an outsider's because the event came late: "
        f"{actor.arn if actor else 'a trusted deployer'} had {what}. {sequel}",
        name,
        theirs,
        now,
        details={"by": [actor.arn]} if actor else {},
        marks=(f"{CODE} {atom}",),
        atoms=(atom,),
    )
