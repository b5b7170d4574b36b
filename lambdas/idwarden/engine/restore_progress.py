"""How far a restore has come. Pure.

A restore starts as an intent, which is stored before the first write. It may take several looks, each of which adds
an attempt to the same intent, and it ends in one record.
"""

from enum import Enum, auto

from idwarden.aws.calls import AwsError
from idwarden.engine.inputs import Inputs
from idwarden.kinds.exchange import Live, Step
from idwarden.model import Finding, Severity
from idwarden.model.values import Atoms, flatten, is_member, value_at
from idwarden.primitives.clock import HOUR
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import command
from idwarden.store.state import Intent, change_id

_MOST_TOKENS = 20


class Phase(Enum):
    WRITING = auto()  # there is more to write, or to read before writing
    FOLLOWING = auto()  # one of its own asynchronous requests is under way
    YIELDING = auto()  # the rest waits until other callers' requests have ended
    # It is over:
    RESTORED = auto()
    REFUSED = auto()  # by AWS, so it is not tried again
    ABANDONED = auto()  # nothing differs any more from the desired config, which has changed
    UNCONFIRMED = auto()  # the resource does not show it, and nothing more will be written


@frozen
class Restore:
    """A restore that has begun, as of one read."""

    intent: Intent
    finished: Atoms  # the wanted atoms that need no further write
    following: bool
    failure: Finding | None  # of one of its own asynchronous requests

    @property
    def written(self) -> Atoms:
        """What idwarden itself has put right."""
        return {atom: value for atom, value in self.finished.items() if atom not in self.intent.unwritten}

    @property
    def unfinished(self) -> bool:
        return self.finished.keys() != self.intent.wanted.keys()


@frozen
class Outlook:
    """What this look knows about the work that is left."""

    writing: bool  # it has just written, or is about to
    reading: bool  # it must read more parts before it can write
    differs: bool  # something still differs from the desired config
    unpublished: bool  # a derived field is behind the others
    can_publish: bool  # and may be brought up to date now
    obstacle: Finding | None  # why nothing is written
    error: AwsError | None  # of the write that it has just tried
    advice: str = ""  # for that error


@frozen
class RestoreEnd:
    intent: Intent
    phase: Phase
    failure: Finding | None = None


def restore_of(inputs: Inputs, live: Live) -> Restore | None:
    if (intent := inputs.state.restoring.intent) is None:
        return None
    failures = (end.failure for end in live.requests.results if end.token in intent.tokens and not end.transient)
    following = not live.requests.under_way.isdisjoint(intent.tokens)
    return Restore(intent, _finished(intent, inputs, live), following, next(filter(None, failures), None))


def phase_of(restore: Restore, live: Live, outlook: Outlook) -> Phase:
    unfinished, error = restore.unfinished, outlook.error
    if restore.following:
        return Phase.FOLLOWING
    if restore.failure or (error and not error.transient and (unfinished or outlook.can_publish)):
        return Phase.REFUSED
    if live.busy and (unfinished or (restore.intent.edited and outlook.unpublished)):
        return Phase.YIELDING
    if not unfinished and not (outlook.can_publish and outlook.writing):
        return Phase.RESTORED
    if live.exists and (outlook.writing or outlook.reading):
        return Phase.WRITING
    return Phase.UNCONFIRMED if outlook.differs else Phase.ABANDONED


def end_of(restore: Restore, resource: str, live: Live, outlook: Outlook) -> RestoreEnd | None:
    """None while it is still being worked on."""
    match phase := phase_of(restore, live, outlook):
        case Phase.RESTORED:
            failure = outlook.obstacle if outlook.can_publish else None
        case Phase.REFUSED:
            failure = restore.failure or (
                _refused(resource, outlook.error, outlook.advice) if outlook.error else None
            )
        case Phase.ABANDONED:
            failure = Finding("restore_abandoned", Severity.INFO, "The desired config changed during the restore.")
        case Phase.UNCONFIRMED:
            message = "A restore was begun, and the resource does not show it."
            failure = outlook.obstacle or Finding("restore_unconfirmed", Severity.HIGH, message)
        case _:
            return None
    return RestoreEnd(restore.intent, phase, failure)


def is_stuck(intent: Intent, left: int, most_attempts: int, now: float) -> bool:
    """Whether its attempts have stopped reducing the number of atoms that are `left`."""
    no_progress = intent.sent and left >= intent.outstanding
    return no_progress or intent.retries >= most_attempts or intent.time <= now - HOUR


def after_writes(intent: Intent, tokens: list[str], skipped: list[Step], error: AwsError | None) -> Intent:
    """`skipped` are the steps that a pause, an exemption or a new config stopped."""
    atoms = [atom for step in skipped for atom in step.atoms if atom in intent.wanted]
    descriptions = {step.description for step in skipped}
    return replace(
        intent,
        tokens=(*intent.tokens, *tokens),
        sent=not error,
        rejected=bool(error and (error.throttled or not error.transient)),
        actions=tuple(each for each in intent.actions if each not in descriptions),
        unwritten=(*intent.unwritten, *atoms),
        early=tuple(atom for atom in intent.early if atom not in atoms),
    )


def with_next_attempt(restore: Restore, attempt: Intent) -> Intent:
    """Drops what is finished. Of what is new, it takes on only what this attempt writes, so that it always ends."""
    earlier = restore.intent
    remaining = {atom: value for atom, value in earlier.wanted.items() if atom not in restore.finished}
    written = {atom: value for atom, value in attempt.wanted.items() if atom not in attempt.unwritten}
    wanted, told = remaining | written, {mark for finding in earlier.findings for mark in finding.identity}
    left = remaining.keys() - written.keys()
    added = [each for each in attempt.findings if each.atoms and not told.issuperset(each.identity)]
    return replace(
        earlier,
        time=attempt.time,
        wanted=wanted,
        before={atom: value for atom, value in (earlier.before | attempt.before).items() if atom in wanted},
        findings=(*earlier.findings, *added),
        actions=tuple(dict.fromkeys((*earlier.actions, *attempt.actions))),
        known=attempt.known,
        outstanding=attempt.outstanding,
        retries=earlier.retries + (not earlier.sent),
        tokens=earlier.tokens[-_MOST_TOKENS:],
        sent=False,
        rejected=False,
        unwritten=tuple(atom for atom in earlier.unwritten if atom in left),
        early=(*(atom for atom in earlier.early if atom in left), *attempt.early),
        edited=earlier.edited or attempt.edited,
    )


def _finished(intent: Intent, inputs: Inputs, live: Live) -> Atoms:
    """An atom is finished if it is as wanted, or if AWS took the write and somebody has changed it again since."""
    atoms, finished = flatten(live.values), {}
    sent_since, put_back = _calls_since(intent, inputs)
    for atom, wanted in intent.wanted.items() if live.exists else ():
        now = value_at(atoms, atom)
        changed_again = intent.sent and (now != intent.before[atom] or atom in sent_since)
        # A worker may have died after its write. If somebody has set the bad value again since, it had been undone.
        was_undone = atom in put_back and not intent.rejected
        if now == wanted or (atom not in intent.unwritten and (changed_again or was_undone)):
            finished[atom] = wanted
    return finished


def _calls_since(intent: Intent, inputs: Inputs) -> tuple[set[str], set[str]]:
    """The atoms that later calls have sent, and the members among them that are as before the write."""
    sent, put_back = set[str](), set[str]()
    for change in inputs.foreign:
        if change.time >= int(intent.time) and change_id(change) not in intent.known:
            sent.update(flatten(change.values))
            named = (change.values | change.perhaps).items()
            put_back.update(atom for atom, value in named if is_member(atom) and value == intent.before.get(atom))
    return sent, put_back


def _refused(resource: str, error: AwsError, advice: str) -> Finding:
    return Finding(
        "restore_refused",
        Severity.HIGH,
        f"AWS refused the restore: {error}",
        fix=advice or f"Remove the cause, then run: {command('idwarden', 'restore', resource)}",
        details={"error_code": error.code, "reason": error.message},
    )
