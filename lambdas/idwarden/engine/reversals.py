"""Findings for an early restore that undid a trusted role's value, as a late event has since shown. Pure."""

from collections.abc import Collection, Iterator
from typing import Any

from idwarden.config.policy import Standing
from idwarden.engine.attribute import Attribution
from idwarden.engine.case import Case
from idwarden.frozen import replace
from idwarden.kinds.protocol import Live
from idwarden.model import Actor, Finding, Severity
from idwarden.text import clip, command, show
from idwarden.values import is_member, value_at

CODE = "restore_reversed"


def findings(case: Case, live: Live, attribution: Attribution, rule_breakers: Collection[str]) -> Iterator[Finding]:
    accept = f"To leave it as it is now, run: {command('idwarden', 'accept', case.resource)}"
    for atom, origin in attribution.replayed.origins.items():
        now = value_at(attribution.terms.live, atom)
        if not (origin.owed_to and live.exists and now == value_at(attribution.replayed.atoms, atom)):
            continue
        if origin.standing is not Standing.OWN:
            sequel, held = "Another call has touched it since, so it is not written back.", {"held": "doubt"}
        elif atom in rule_breakers:
            sequel, held = "Writing it back would break a rule, so it is held.", {"held": "rule"}
        else:
            sequel, held = "It counts as theirs again.", {}
        found = finding(atom, origin.former[0].value, now, origin.actor, sequel)
        yield replace(found, fix=accept, details=found.details | held, restorable=not held)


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
