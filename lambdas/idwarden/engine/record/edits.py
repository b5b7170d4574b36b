"""The edits in the ledger that have not been told yet, each with its findings, whatever the read shows. Pure."""

from collections.abc import Iterator

from idwarden.engine.authorship.origins import Move
from idwarden.engine.compare import outsiders, reversals
from idwarden.engine.compare.deadlines import effect_of
from idwarden.engine.record.summary import Summary
from idwarden.kinds.exchange import Effect
from idwarden.model import Finding, Severity, Standing, graver
from idwarden.model.values import EXISTS, Difference, field_of, is_member, value_at
from idwarden.notices.facts import Edit, Reason
from idwarden.primitives.clock import HOUR
from idwarden.primitives.frozen import replace
from idwarden.store.state import Entry


class Edits:
    def __init__(self, look: Summary) -> None:
        self._inputs, self._assessment, self._now = look.inputs, look.assessment, look.now
        self._live, self._replayed = look.assessment.live, look.assessment.authorship.replayed
        intent = look.inputs.state.restoring.intent
        self._restoring = _by_atom(intent.findings if intent else ())
        self._lasting = _by_atom((*look.assessment.others, *look.assessment.drift))
        self._endings = {(each.atom, each.origin.trigger): each for each in self._replayed.ended_values}
        self._undoing = look.undoing
        self._unfolded = {entry.id for entry in look.assessment.authorship.ledger.entries}

    def untold(self) -> tuple[Edit, ...]:
        edits = []
        for entry in sorted(self._assessment.authorship.entries, key=lambda entry: entry.time):
            if moves := self._replayed.moves.get(entry.id):
                edits.append(self._edit(entry, moves))
            elif entry.unheard and entry.vague and self._is_new_and_untrusted(entry):
                edits.append(self._vague(entry))
        return () if self._live.ephemeral else tuple(edits)

    def _edit(self, entry: Entry, moves: list[Move]) -> Edit:
        lasting, rest = {}, {reason: list[Move]() for reason in Reason}
        for move in moves:
            if finding := self._finding_of(move):
                lasting[id(finding)] = finding
            else:
                rest[move.reason].append(move)
        transient = [
            *self._gone(rest[Reason.UNTRUSTED], entry),
            *self._reverted(rest[Reason.REVERTED_FIX]),
            *map(_wrongly_restored, rest[Reason.WRONG_RESTORE]),
        ]
        first, differences = moves[0], tuple(_difference(move) for move in moves if move.reason is Reason.UNTRUSTED)
        effects = {effect_of(self._inputs.kind, self._live, each) for each in differences}
        is_grant = (
            effects & {Effect.GRANT, Effect.MAY_DENY} or field_of(first.atom) == self._inputs.kind.field_in_parts
        )
        return Edit(
            entry.id,
            first.trigger,
            first.actor,
            self._inputs.policy.standing(first.actor),
            first.reason,
            differences,
            tuple(lasting.values()),
            self._inputs.policy.waive(transient, self._now),
            can_wait_until=self._can_wait_until(entry, harmless=effects == {Effect.OTHER}),
            unconfirmed=any(map(self._is_unconfirmed, rest[Reason.UNTRUSTED])),
            single_grant=len(moves) == len(differences) == 1 and not entry.creates and bool(is_grant),
            undoes_restore=not first.repeated and self._is_fought_over(first.atom),
        )

    def _can_wait_until(self, entry: Entry, *, harmless: bool) -> float | None:
        """An entry that has been folded in will not be a fact again."""
        due = entry.time + (self._inputs.settings.timing.longest_wait if harmless else 0)
        return due if self._now < due and entry.id in self._unfolded else None

    def _is_fought_over(self, atom: str) -> bool:
        restoring = self._inputs.state.restoring
        if restoring.block and atom in restoring.block.atoms:
            return False
        return any(atom in each.atoms and each.time > self._now - HOUR for each in restoring.attempts)

    def _finding_of(self, move: Move) -> Finding | None:
        """The finding that describes this very change, as drift, as a restore under way, or as an outsider's."""
        origin, ended = self._replayed.origins.get(move.atom), self._endings.get((move.atom, move.trigger))
        if move.reason is Reason.REVERTED_FIX:
            return None
        if move.reason is Reason.WRONG_RESTORE:
            return self._lasting.get(move.atom) if origin and origin.owed_to else None
        if ended and ended.entry.standing is Standing.IDWARDEN:
            return self._restoring.get(move.atom)
        if origin and origin.trigger == move.trigger:
            return self._lasting.get(move.atom) or self._restoring.get(move.atom)
        return None

    def _is_unconfirmed(self, move: Move) -> bool:
        live = self._assessment.authorship.context.live
        return (move.atom, move.trigger) not in self._endings and value_at(live, move.atom) != move.after

    def _gone(self, moves: list[Move], entry: Entry) -> Iterator[Finding]:
        """Changes that no lasting finding describes, mostly because they did not last until the read."""
        moves = [move for move in moves if self._is_worth_telling(move, entry)]
        unknown = {move.atom for move in moves if not move.before.known}
        by_atom = {move.atom: move for move in moves}
        for finding in outsiders.describe(
            self._inputs, self._live, [*map(_difference, moves)], entry.actor, unknown
        ):
            move = by_atom[finding.atoms[0]]
            if ended := self._endings.get((move.atom, move.trigger)):
                finding = outsiders.with_lifetime(replace(finding, fix=None), ended)
            elif self._is_unconfirmed(move):
                finding = replace(finding, message=f"{finding.message} The read that followed did not show it.")
            yield finding

    def _is_worth_telling(self, move: Move, entry: Entry) -> bool:
        inputs, difference = self._inputs, _difference(move)
        ended = self._endings.get((move.atom, move.trigger))
        if ended and (successor := self._replayed.origins.get(move.atom)) and successor.actor and entry.actor:
            # The value that replaced it has a finding, which is enough for a responder or a harmless first try.
            harmless = effect_of(inputs.kind, self._live, difference) is Effect.OTHER
            if ended.origin.standing is Standing.BREAK_GLASS or (
                harmless and successor.actor.identity == entry.actor.identity
            ):
                return False
        if move.atom == EXISTS or not (
            self._live.exists and field_of(move.atom) in self._assessment.authorship.target
        ):
            return entry.watched
        drift = inputs.kind.compare(self._assessment.comparison([difference]))
        return any(each.matters for each in inputs.policy.waive(drift, self._now)) if drift else entry.watched

    def _reverted(self, moves: list[Move]) -> Iterator[Finding]:
        if not moves or moves[0].actor is None:
            return
        actor, changed = moves[0].actor, [_difference(move) for move in moves if move.atom != EXISTS]
        meanings = outsiders.meanings(self._inputs, self._live, changed)
        if len(changed) < len(moves):
            meanings.append(Finding("", Severity.HIGH, f"The {self._inputs.kind.noun} was deleted or made again."))
        for meaning in meanings:
            yield replace(
                meaning,
                code="deployer_reverted_fix",
                severity=graver(meaning.severity, Severity.HIGH),
                message=f"A deployment undid a value that a break-glass role set or an operator accepted. "
                f"{meaning.message} {actor.arn} is a trusted deployer, so its change stands.",
                fix="If the fix is still needed, put it into the code that this pipeline deploys.",
                details=meaning.details | {"by": [actor.arn]},
            )

    def _is_new_and_untrusted(self, entry: Entry) -> bool:
        named = any(change.trigger == entry.trigger and not change.rescan for change in self._inputs.changes)
        trusted = self._inputs.policy.standing(entry.actor) in (Standing.DEPLOYER, Standing.GRANTOR)
        return named and entry.watched and not trusted and entry.trigger not in self._undoing

    def _vague(self, entry: Entry) -> Edit:
        """A call whose event does not say what it set. If a read showed that, it would have moves."""
        policy, name = self._inputs.policy, entry.trigger and entry.trigger.event_name
        message = f"{name} was called, and its event does not say what it changed."
        finding = outsiders.attributed(
            self._inputs, Finding("", Severity.HIGH, message, details={"vague": True}), entry.actor
        )
        return Edit(
            entry.id,
            entry.trigger,
            entry.actor,
            policy.standing(entry.actor),
            transient=policy.waive([finding], self._now),
            can_wait_until=self._can_wait_until(entry, harmless=False),
            single_grant=True,
        )


def _by_atom(findings: tuple[Finding, ...]) -> dict[str, Finding]:
    return {atom: finding for finding in findings for atom in finding.atoms}


def _wrongly_restored(move: Move) -> Finding:
    return reversals.finding(move.atom, move.before.value, move.after, move.actor, "It has changed again since.")


def _difference(move: Move) -> Difference:
    before = bool(move.before.value) if is_member(move.atom) else move.before.value
    return Difference(move.atom, before, move.after)
