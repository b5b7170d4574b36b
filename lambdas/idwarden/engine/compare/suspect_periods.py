"""G15: the suspect periods of the role that is being looked at. Pure.

A period stays open until a person accepts the role, even if its cause is undone: a session that began goes on.
"""

from collections.abc import Iterator

from idwarden.engine.authorship.verdicts import Authorship
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Effect
from idwarden.model import Actor, Finding, Severity, Standing, path_of
from idwarden.model.periods import Period
from idwarden.model.values import EXISTS, Difference, field_of, value_at
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command
from idwarden.store.state import Origin, periods_of

ATOM = "trusted"  # stands for the open periods among what `accept` approves


def periods_after(inputs: Inputs, authorship: Authorship, now: float) -> tuple[Period, ...]:
    periods, through = [*periods_of(inputs.config, inputs.state)], inputs.state.ledger.through
    for origin in sorted(_openings(inputs, authorship), key=lambda origin: origin.time):
        if not any(_has_opening(period, origin, through) for period in periods):
            _add_opening(periods, origin, through)
    return tuple(
        replace(period, openings=tuple(time for time in period.openings if time >= through))
        for period in periods
        if not _is_explained(inputs, period, now)
    )


def _is_explained(inputs: Inputs, period: Period, now: float) -> bool:
    """Whether a takeover turns out to be none, because its author is now trusted or its finding waived."""
    if period.reason or not period.is_open:
        return False
    [finding] = inputs.policy.waive([_takeover(inputs, period)], now)
    return _may_open(inputs, period.by) or not finding.matters


def _may_open(inputs: Inputs, actor: Actor | None) -> bool:
    return inputs.policy.standing(actor) in (Standing.DEPLOYER, Standing.BREAK_GLASS)


def _openings(inputs: Inputs, authorship: Authorship) -> Iterator[Origin]:
    """Each time that somebody who may not do so made the role, or added a way into it."""
    if not inputs.policy.is_trusted_role:
        return
    for atom, value, origin in _changes(authorship):
        if field_of(atom) not in (EXISTS, inputs.kind.ways_in):
            continue
        opens = (
            value if atom == EXISTS else inputs.kind.effect(Difference(atom, not value, value)) is Effect.WIDENING
        )
        if origin.actor:
            untrusted = not _may_open(inputs, origin.actor)
        else:
            untrusted = origin.unexplained and origin.time < authorship.ledger.through
        if opens and untrusted and origin.watched:
            yield origin


def _changes(authorship: Authorship) -> Iterator[tuple[str, object, Origin]]:
    replayed = authorship.replayed
    yield from ((atom, value_at(replayed.atoms, atom), origin) for atom, origin in replayed.origins.items())
    yield from ((each.atom, each.value, each.origin) for each in replayed.ended_values)
    # A call that puts back a desired way in leaves no author on file.
    for entry in authorship.entries:
        for atom, before in replayed.replaced.get(entry.id, {}).items() if entry.actor else ():
            yield atom, not before, Origin(Standing.OUTSIDER, entry.time, entry.actor, watched=entry.watched)


def _is_by(period: Period, actor: Actor | None) -> bool:
    return not period.reason and (period.by and period.by.identity) == (actor and actor.identity)


def _has_opening(period: Period, origin: Origin, through: float) -> bool:
    """A late call is not covered by an `accept` that could not show it."""
    folded = origin.time < through and period.includes(origin.time)
    return _is_by(period, origin.actor) and (origin.time in period.openings or folded)


def _add_opening(periods: list[Period], origin: Origin, through: float) -> None:
    # With no call, it may have happened at any time since the read before, and sweeps are at least daily.
    since = int(origin.time if origin.actor else min(origin.time, max(through, origin.time - DAY)))
    for index, period in enumerate(periods):
        if period.is_open and _is_by(period, origin.actor):
            openings = (*period.openings, origin.time)
            periods[index] = replace(
                period, since=min(period.since, since), openings=openings, calls=period.calls + 1
            )
            return
    periods.append(Period(since, by=origin.actor, openings=(origin.time,), calls=1))


def findings(inputs: Inputs, periods: tuple[Period, ...]) -> list[Finding]:
    return [(_distrust if each.reason else _takeover)(inputs, each) for each in periods if each.is_open]


def _takeover(inputs: Inputs, period: Period) -> Finding:
    name, who = path_of(inputs.resource), period.by.arn if period.by else "Somebody whom no event names"
    accept = command("idwarden", "accept", inputs.resource)
    return Finding(
        "trust_taken",
        Severity.CRITICAL,
        f"{who} made the role {name} or added a way into it, and a role of that name is trusted. "
        f"Its changes {period} are held: neither adopted nor reverted.",
        fix="If it was meant, keep it, or add its maker to trusted_role_creators. If not, undo it, revoke the "
        f"role's sessions, and then run: {accept}",
        details={"role": name, **({"by": [period.by.arn]} if period.by else {})},
        actor=period.by,
        marks=(f"trust_taken {period.by.identity if period.by else ''}",),
        atoms=(ATOM,),
        subjects=((name,),),
    )


def _distrust(inputs: Inputs, period: Period) -> Finding:
    name, accept = path_of(inputs.resource), command("idwarden", "accept", inputs.resource)
    return Finding(
        "role_distrusted",
        Severity.HIGH,
        f"An operator distrusts the role {name} {period}, so its changes are held. The reason: {period.reason}",
        fix=f"Once it is safe again, run: {accept}  If this was a mistake, run: {accept} --with-changes",
        details={"role": name},
        actor=period.by,
        marks=(f"role_distrusted {period}",),
        atoms=(ATOM,),
        subjects=((name,),),
    )
