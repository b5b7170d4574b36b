"""What has to be told of each call that no alert has told of yet, whatever the read shows. Pure."""

from collections.abc import Iterator

from idwarden.engine.authorship.origins import EndedValue, NotableChange, Reason
from idwarden.engine.compare import outsiders, reversals
from idwarden.engine.compare.assessment import Assessment
from idwarden.engine.compare.deadlines import effect_of
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Effect
from idwarden.model import Actor, Finding, Severity, Standing, Trigger, worst
from idwarden.model.values import EXISTS, Difference, field_of, is_member, value_at
from idwarden.primitives.durations import spell_duration
from idwarden.primitives.frozen import frozen, replace
from idwarden.store.state import Entry, Intent

REVERTED_FIX = "deployer_reverted_fix"


@frozen
class CallReport:
    entry: Entry
    actor: Actor | None
    trigger: Trigger | None
    differences: tuple[Difference, ...]  # what the call changed
    standing: tuple[Finding, ...]  # findings that already describe some of that
    own: tuple[Finding, ...]  # findings for the rest, which only this call's record has
    due: float  # the latest time for its alert
    unconfirmed: bool = False  # the read does not show the call yet
    grant: bool = False  # more of its sort by the same actor can wait for one alert
    repeated: bool = False

    @property
    def severity(self) -> Severity:
        return worst((*self.standing, *self.own))


class CallReporter:
    def __init__(self, inputs: Inputs, assessment: Assessment, intent: Intent | None, now: float) -> None:
        self._inputs = inputs
        self._assessment = assessment
        self._live = assessment.live
        self._replayed = assessment.authorship.replayed
        self._now = now
        self._restoring = {atom: each for each in (intent.findings if intent else ()) for atom in each.atoms}
        self._standing = {atom: each for each in (*assessment.others, *assessment.drift) for atom in each.atoms}
        self._undoings = {(each.atom, each.origin.trigger): each for each in self._replayed.ended_values}

    def reports(self) -> Iterator[CallReport]:
        if self._live.ephemeral:
            return
        for entry in self._assessment.authorship.entries:
            if moves := self._replayed.moves.get(entry.id):
                yield self._report(entry, moves)
            elif entry.unheard and entry.vague and (report := self._vague(entry)):
                yield report

    def _report(self, entry: Entry, moves: list[NotableChange]) -> CallReport:
        inputs, untrusted = self._inputs, [move for move in moves if move.reason is Reason.UNTRUSTED]
        standing = {id(each): each for move in moves if (each := self._finding_of(move))}
        rest = [move for move in moves if not self._finding_of(move)]
        own = [
            *self._gone([move for move in rest if move.reason is Reason.UNTRUSTED], entry),
            *self._reverted([move for move in rest if move.reason is Reason.REVERTED_FIX]),
            *(
                reversals.finding(
                    move.atom, move.before.value, move.after, move.actor, "It has changed again since."
                )
                for move in rest
                if move.reason is Reason.WRONG_RESTORE
            ),
        ]
        effects = {effect_of(inputs.kind, self._live, _difference(move)) for move in untrusted}
        one_named = len(moves) == len(untrusted) == 1 and not entry.creates
        return CallReport(
            entry,
            moves[0].actor,
            moves[0].trigger,
            tuple(map(_difference, untrusted)),
            tuple(standing.values()),
            inputs.policy.waive(own, self._now),
            due=entry.time + (inputs.settings.timing.longest_wait if effects == {Effect.OTHER} else 0),
            unconfirmed=any(self._is_unconfirmed(move) for move in rest if move.reason is Reason.UNTRUSTED),
            grant=one_named
            and (
                bool(effects & {Effect.GRANT, Effect.MAY_DENY})
                or field_of(moves[0].atom) == inputs.kind.field_in_parts
            ),
            repeated=all(move.repeated for move in moves),
        )

    def _finding_of(self, move: NotableChange) -> Finding | None:
        """The finding that describes this very change, as drift, as a restore under way, or as an outsider's."""
        origin, ended = self._replayed.origins.get(move.atom), self._undoings.get((move.atom, move.trigger))
        if move.reason is Reason.REVERTED_FIX:
            return None
        if move.reason is Reason.WRONG_RESTORE:
            return self._standing.get(move.atom) if origin and origin.owed_to else None
        if ended and ended.entry.standing is Standing.OWN:
            return self._restoring.get(move.atom)
        if origin and origin.trigger == move.trigger:
            return self._standing.get(move.atom) or self._restoring.get(move.atom)
        return None

    def _is_unconfirmed(self, move: NotableChange) -> bool:
        live = self._assessment.authorship.context.live
        return (move.atom, move.trigger) not in self._undoings and value_at(live, move.atom) != move.after

    def _gone(self, moves: list[NotableChange], entry: Entry) -> Iterator[Finding]:
        """Changes that no standing finding describes, mostly because they did not last until the read."""
        moves = [move for move in moves if self._is_worth_telling(move, entry)]
        unknown = {move.atom for move in moves if not move.before.known}
        by_atom = {move.atom: move for move in moves}
        for finding in outsiders.describe(
            self._inputs, self._live, [*map(_difference, moves)], entry.actor, unknown
        ):
            move = by_atom[finding.atoms[0]]
            if ended := self._undoings.get((move.atom, move.trigger)):
                finding = with_lifetime(replace(finding, fix=None), ended)
            elif self._is_unconfirmed(move):
                finding = replace(finding, message=f"{finding.message} The read that followed did not show it.")
            yield finding

    def _is_worth_telling(self, move: NotableChange, entry: Entry) -> bool:
        inputs, difference = self._inputs, _difference(move)
        ended = self._undoings.get((move.atom, move.trigger))
        if ended and (successor := self._replayed.origins.get(move.atom)) and successor.actor and entry.actor:
            # The value that replaced it has a finding, which is enough for a responder or a harmless first try.
            harmless = effect_of(inputs.kind, self._live, difference) is Effect.OTHER
            if ended.origin.standing is Standing.BREAK_GLASS or (
                harmless and successor.actor.identity == entry.actor.identity
            ):
                return False
        if move.atom == EXISTS or field_of(move.atom) not in self._assessment.authorship.target:
            return entry.watched
        if not self._live.exists:
            return entry.watched
        drift = inputs.kind.compare(self._assessment.comparison([difference]))
        return any(each.matters for each in inputs.policy.waive(drift, self._now)) if drift else entry.watched

    def _reverted(self, moves: list[NotableChange]) -> Iterator[Finding]:
        if not moves or moves[0].actor is None:
            return
        actor, changed = moves[0].actor, [_difference(move) for move in moves if move.atom != EXISTS]
        meanings = outsiders.meanings(self._inputs, self._live, changed) if changed else []
        if len(changed) < len(moves):
            meanings.append(Finding("", Severity.HIGH, f"The {self._inputs.kind.noun} was deleted or made again."))
        for meaning in meanings:
            yield replace(
                meaning,
                code=REVERTED_FIX,
                severity=max(meaning.severity, Severity.HIGH, key=lambda each: each.rank),
                message=f"A deployment undid a value that a responder set or an operator accepted. "
                f"{meaning.message} {actor.arn} is a trusted deployer, so its change stands.",
                fix="If the fix is still needed, put it into the code that this pipeline deploys.",
                details=meaning.details | {"by": [actor.arn]},
            )

    def _vague(self, entry: Entry) -> CallReport | None:
        """A call whose event does not say what it set. If a read showed that, it would have moves."""
        inputs = self._inputs
        named = any(change.trigger == entry.trigger and not change.rescan for change in inputs.changes)
        if not (named and entry.watched and entry.trigger) or inputs.policy.standing(entry.actor) in (
            Standing.DEPLOYER,
            Standing.GRANTOR,
        ):
            return None
        message = f"{entry.trigger.event_name} was called, and its event does not say what it changed."
        finding = outsiders.attributed(inputs, Finding("", Severity.HIGH, message), entry.actor)
        own = inputs.policy.waive([finding], self._now)
        return CallReport(entry, entry.actor, entry.trigger, (), (), own, entry.time, grant=True, repeated=True)


def with_lifetime(finding: Finding, ended: EndedValue) -> Finding:
    seconds = round(ended.entry.time - ended.origin.time)
    ender = f", until {ended.entry.actor.arn} changed it" if ended.entry.actor else ""
    return replace(
        finding,
        message=f"{finding.message} It is no longer so: it was live for {spell_duration(seconds)}{ender}.",
        details=finding.details | {"live_seconds": seconds},
    )


def _difference(move: NotableChange) -> Difference:
    before = bool(move.before.value) if is_member(move.atom) else move.before.value
    return Difference(move.atom, before, move.after)
