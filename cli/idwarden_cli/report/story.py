"""One actor's incident: what it did, what access that gave, what was undone, and what remains. From the tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from idwarden.alerts import wording
from idwarden.engine.messages.rejudging import records_of
from idwarden.kinds import KINDS
from idwarden.model import Actor, Record
from idwarden.model.access import by_name
from idwarden.model.records import UNDO, UNDOES
from idwarden.model.values import EXISTS, UNLISTED, flatten, is_unlisted, value_at
from idwarden.paths import wording as path_wording
from idwarden.paths.graph import Graph
from idwarden.primitives.clock import epoch
from idwarden.primitives.text import clip, show
from idwarden.runtime import Runtime
from idwarden_cli.access.view import AccessView
from idwarden_cli.connection import stored_directory
from idwarden_cli.report.listing import label
from idwarden_cli.terminal import working_through
from idwarden_cli.undo.scope import Party, Scope, scope_of
from idwarden_cli.undo.steps import Step, last_run, replaces_credential, steps_by_atom, unseen_effects

_LONGEST = 600


@dataclass(frozen=True)
class Fate:
    """What became of one change."""

    time: float
    resource: str
    change: str
    ended: float | None = None
    how: str = ""


@dataclass(frozen=True)
class Gain:
    who: str
    path: str
    administrator: bool
    start: float
    end: float | None


@dataclass
class Story:
    actor: Party
    now: float
    identities: list[str]  # the roles and users that it made, whose calls count as its own
    calls: list[tuple[Record, list[str]]] = field(default_factory=list)  # each with what it changed
    gains: list[Gain] = field(default_factory=list)
    undone: list[Fate] = field(default_factory=list)
    remaining: list[Fate] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    @property
    def until(self) -> float:
        return min(self.actor.until, self.now)


def story_of(runtime: Runtime, actor: Party, account: str | None) -> Story:
    scope = scope_of(runtime, actor)
    story = Story(actor, runtime.clock.now(), [each.name for each in scope.offspring.values()])
    resources = [
        id for id, calls in scope.calls.items() if not account or any(each.concerns(account) for each in calls)
    ]
    for fates in working_through("Reading", resources, lambda id: [*_fates(runtime, scope, id)], parallel=False):
        story.undone += [each for each in fates if each.ended]
        story.remaining += [each for each in fates if not each.ended]
    story.remaining += [
        Fate(epoch(record.time), f"idwarden in {record.account_name or record.account}", finding.message)
        for record, finding in scope.tampering
        if account in (None, record.account)
    ]
    calls: dict[tuple[str, str | None], Record] = {}
    for record in (each for id in resources for each in scope.calls[id]):
        key = record.resource, record.trigger.event_id
        calls[key] = calls[key] if key in calls and calls[key].changes else record
    for record in sorted(calls.values(), key=lambda each: (each.trigger.event_time, each.id)):
        changes = [wording.change_line(record, each, 300) for each in record.changes[:20]]
        story.calls.append((record, changes or [each.message for each in record.findings if each.about_call]))
    view = AccessView(runtime, stored_directory(runtime), actor.since, None, uncut=True)
    accounts = [account] if account else view.accounts()
    story.gains = sorted(_gains(view, scope, accounts), key=lambda each: (not each.administrator, each.start))
    story.gaps = [*view.gaps(accounts)]
    for fates in (story.undone, story.remaining):
        fates.sort(key=lambda each: each.time)
    return story


def _gains(view: AccessView, scope: Scope, accounts: list[str]) -> Iterator[Gain]:
    graph = Graph(view.history)
    for route in (each for account in accounts for each in graph.routes_into(account)):
        made = (grant.made for hop in route.hops for grant in hop.grants)
        if any(each.by and scope.covers(Actor(each.by, time=int(each.time))) for each in made):
            path, end = path_wording.line(route, view.history.directory), route.span.end
            yield Gain(
                path_wording.who(route),
                path,
                route.is_administrator,
                route.span.start,
                end if end < math.inf else None,
            )


def _fates(runtime: Runtime, scope: Scope, resource: str) -> Iterator[Fate]:
    stored, records = runtime.resources.load("", resource), records_of(runtime, resource)
    kind, read = KINDS[records[-1].kind], stored.state.read
    where = f"{kind.noun} {label(records[-1])} in {records[-1].account_name or records[-1].account}"
    atoms, names = flatten(read.values), {id: name for each in records for id, name in each.names.items()}
    undoings = {id: each for each in records for id in each.details.get(UNDOES, ())}
    for atom, steps in steps_by_atom(records, read.latest).items():
        run, later = last_run(steps, scope.covers)
        if not run or (run[-1].creates and atom != EXISTS):
            continue
        fate, value = (run[0].time, where, clip(by_name(_words(atom, run), names), _LONGEST)), run[-1].after
        if len(run) > 1 and run[0].before == value and atom != EXISTS and not replaces_credential(kind, atom, run):
            yield Fate(*fate, run[-1].time, "The actor put it back.")
        elif later:
            yield Fate(*fate, later[0].time, _ended_by(later[0].caller, later[0].undo))
        elif (
            atom == EXISTS
            and value
            and read.values
            and kind.writes.is_shut(read.values)
            and (last := undoings.get(run[-1].event))
        ):
            yield Fate(
                *fate, epoch(last.time), f"It is shut, and not deleted. {_ended_by(last.actor, last.details[UNDO])}"
            )
        elif not is_unlisted(atom) and (value_at(atoms, atom) or False) != (value or False):
            yield Fate(*fate, epoch(records[-1].time), "It is no longer so, and no call says why.")
        else:
            yield Fate(*fate, how="An operator has accepted it." * (atom in stored.config.accepted))
    for record, finding in unseen_effects(kind, scope.calls[resource]):
        fate, last = (
            (epoch(record.trigger.event_time or record.time), where, finding.message),
            undoings.get(record.trigger.event_id),
        )
        yield Fate(*fate, epoch(last.time), _ended_by(last.actor, last.details[UNDO])) if last else Fate(*fate)


def _words(atom: str, run: Sequence[Step]) -> str:
    name, _, member = atom.partition(":")
    if atom == EXISTS:
        return "Created." if run[-1].after else "Deleted."
    if run[0].before and run[0].before == run[-1].after and not run[0].after:
        return f"{name}: removed {member or 'it'}, and set it again"
    if member:
        return f"{name}: {'added' if run[0].after else 'removed'} {member}"
    return f"{name.removeprefix(UNLISTED)}: {show(run[0].before)} -> {show(run[-1].after)}"


def _ended_by(caller: Actor | None, undo: dict[str, Any] | None) -> str:
    if undo:
        return f"Undone on the order of {undo['by']}{', because: ' + undo['reason'] if undo['reason'] else '.'}"
    return f"Changed by {caller.arn}." if caller else "Restored by idwarden."
