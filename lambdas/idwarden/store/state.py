"""What the loop remembers about a resource between looks. These classes are a stored format."""

from dataclasses import field
from typing import Any

from idwarden.config.documents import Config
from idwarden.model import Actor, Change, FieldChange, Finding, Record, Severity, Standing, Trigger
from idwarden.model.periods import Period
from idwarden.model.values import Atoms, Values, digest
from idwarden.primitives.codec import FLAT, stored_as
from idwarden.primitives.frozen import frozen


def change_id(change: Change) -> str:
    """The same for an event that is delivered twice, or found again in CloudTrail's history."""
    return digest([change.trigger.event_id or [change.trigger.type, change.time], change.parts, change.details], 12)


@frozen
class Entry:
    """A call that set values or, with `standing`, a sighting: values that a read showed and no known call set."""

    id: str
    time: float
    values: Values
    perhaps: Values = field(default_factory=dict)
    vague: bool = False
    actor: Actor | None = None
    trigger: Trigger | None = None
    standing: Standing | None = None
    creates: bool = False
    watched: bool = False  # any change by an outsider alerted at the time
    unheard: bool = False  # not alerted yet. Entries that version 0.1.0 stored count as alerted
    may_reset: Values = field(default_factory=dict)
    early: tuple[str, ...] = ()  # what idwarden's own write undid before CloudTrail had settled
    read_at: float = 0  # of the first read after its event arrived, where the kind has unlisted fields
    omitted: tuple[str, ...] = ()  # the fields that its request left out
    replaces: tuple[str, ...] = ()  # see `Change`


@frozen
class FormerValue:
    """A value that was replaced, and by whom."""

    value: Any
    by: Actor | None = None  # only what is needed to judge them again
    known: bool = True  # false if the call came before idwarden first read the value


@frozen
class Origin:
    """Who introduced a live value."""

    standing: Standing
    time: float
    actor: Actor | None = None
    trigger: Trigger | None = None
    unexplained: bool = False
    since: float = 0  # when the value's clock started, if that was before `time`
    former: tuple[FormerValue, ...] = ()  # oldest first: the values since the last one that a deployer set
    watched: bool = False
    owed_to: Standing | None = None  # an early restore undid this trusted role's value, which is in `former`

    @property
    def started(self) -> float:
        return self.since or self.time


@frozen
class StoppedClock:
    """A clock that an outsider stopped by undoing their change. It runs on if they make the change again."""

    since: float
    time: float


@frozen
class Ledger:
    """The values as of `through`, and the entries since. Entries wait here while earlier ones may yet arrive."""

    through: float = 0
    base: Atoms = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    entries: tuple[Entry, ...] = ()
    parts: tuple[str, ...] = ()  # those that have ever been read
    applied: float = 0  # the time of the latest `apply` that a look has seen
    first_reads: dict[str, float] = field(default_factory=dict)  # by part, while an earlier call may yet arrive
    covered_since: float = 0  # older calls are from before it was watched, and are ignored
    lapses: dict[str, StoppedClock] = field(default_factory=dict)


@frozen
class Incident:
    id: str
    opened: str
    severity: Severity
    marks: tuple[str, ...] = ()
    alerted: bool = False
    graded: bool = False  # false if version 0.1.0, which rated some findings lower, set its severity
    accounts: tuple[str, ...] = ()  # that its records have affected, whose subscribers must hear its end


@frozen
class Intent:
    """Stored before a write, so that whoever holds the lease next can finish it and say so."""

    time: float
    wanted: Atoms
    before: Atoms
    findings: tuple[Finding, ...]
    trigger: Trigger
    actor: Actor | None = None
    changes: tuple[FieldChange, ...] = ()
    actions: tuple[str, ...] = ()
    known: tuple[str, ...] = ()  # the entries that had arrived by then
    outstanding: int = 0  # how many atoms were still wrong at the latest attempt
    retries: int = 0  # attempts that AWS did not accept
    tokens: tuple[str, ...] = ()
    sent: bool = False  # AWS accepted every step
    rejected: bool = False  # AWS said that it did not carry out a step
    unwritten: tuple[str, ...] = ()  # wanted atoms that are left for a later round
    early: tuple[str, ...] = ()  # atoms that are restored before CloudTrail has settled
    edited: bool = False  # it changed the main part, which may have to be published
    ordered_at: float = 0  # when an operator ordered it


@frozen
class Overwrite:
    """A write that resent every field, and so may have undone one that overlapped it."""

    start: float
    end: float
    read: Values
    known: tuple[str, ...] = ()
    wrote: Atoms = field(default_factory=dict)  # where it departed from what it had read

    def overlaps(self, call: Change) -> bool:
        return int(self.start) <= call.time <= self.end


@frozen
class Attempt:
    time: float
    against: str | None = None
    atoms: tuple[str, ...] = ()  # none means the whole resource


@frozen
class Block:
    """Why restores have stopped. It holds until `fingerprint` changes."""

    fingerprint: str
    finding: Finding
    atoms: tuple[str, ...] = ()  # none means the whole resource


@frozen
class Gathering:
    """One actor's further grants since an alert about them, which wait for the next one."""

    actor: Actor
    trigger: Trigger
    severity: Severity
    alerted_at: float
    calls: int = 0
    before: Atoms = field(default_factory=dict)
    after: Atoms = field(default_factory=dict)


@frozen
class Flood:
    """Until that time, more calls like these would only be gathered, so they need no look of their own."""

    until: float
    keys: tuple[str, ...]


@frozen
class SearchFailure:
    """CloudTrail's history could not be read."""

    count: int
    time: float
    finding: Finding | None = None  # absent while the failure may be a passing one


@frozen
class KeptValue:
    """A live value that is held or accepted, and that the team's own code may not have."""

    atom: str
    value: Any
    why: str  # `accepted`, or the reason for the hold
    time: float
    actor: Actor | None = None  # who set it
    sent: bool = False  # a deployer has since sent it too


@frozen
class LastRead:
    name: str | None = None  # as first seen
    values: Values = field(default_factory=dict)  # empty while the resource does not exist
    last_known: Values = field(default_factory=dict)  # of a resource that has been deleted
    memory: dict[str, Any] = field(default_factory=dict)  # what the kind keeps from one read to the next
    originals: dict[str, Any] = field(default_factory=dict)  # see `Live`
    all_parts: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()  # the latest changes, by ID
    unread: tuple[Change, ...] = ()  # recorded while the resource could not be read
    failures: int = 0
    closed: bool = False  # its account is closed

    @property
    def latest(self) -> Values:
        return self.values or self.last_known


@frozen
class Restoring:
    intent: Intent | None = None
    overwrite: Overwrite | None = None
    attempts: tuple[Attempt, ...] = ()
    block: Block | None = None
    removals: dict[str, float] = field(default_factory=dict)  # by account: when a restore last took access away
    removals_held_at: float = 0  # when a plan passed the limit on them


@frozen
class Told:
    """What has been alerted, so that it is not alerted again."""

    incident: Incident | None = None
    # When each refusal or effect of a call was last alerted, by a digest of it.
    calls: dict[str, float] = field(default_factory=dict, metadata=stored_as("noticed"))
    gatherings: dict[str, Gathering] = field(default_factory=dict)

    @property
    def marks(self) -> tuple[str, ...]:
        return self.incident.marks if self.incident else ()


@frozen
class Schedule:
    wake_at: float | None = None  # of the follow-up that has been queued
    due_at: float | None = None  # the next restore or alert that has a deadline, which no debounce may pass
    wanted_parts: tuple[str, ...] = ()  # for the next look to read
    history_at: float | None = None  # when the next search is due
    search_at: float | None = None  # of the search that has been queued
    search_failure: SearchFailure | None = None


@frozen
class Review:
    """The resource has gained links, which may yet turn out to complete a path to administrator."""

    since: float
    latest: float  # when a look last added to them
    accounts: tuple[str, ...] = ()  # of those that are assignments, and `EVERY_ACCOUNT` for any other
    gathering: bool = False  # its look is to alert of what has been gathered


@frozen
class Shown:
    """What the CLI reads."""

    status: Record | None = None
    listed: bool = False
    links_listed_at: float = 0  # when the history of access last got all of its links
    links_version: int = 0  # of the rules by which those were derived
    kept: tuple[KeptValue, ...] = ()
    # While any value is kept: the trusted values that the other, untrusted ones replaced.
    displaced: Atoms = field(default_factory=dict, metadata=stored_as("beside_kept"))


@frozen
class State:
    """In the order of the loop's steps, each of which owns its part."""

    read: LastRead = field(default=LastRead(), metadata=stored_as(FLAT))
    ledger: Ledger = Ledger()
    judged: tuple[Period, ...] = ()  # of a role: the suspect periods by which its calls have been judged
    taken: Origin | None = None  # how version 0.2.0 stored an open suspect period. The next look moves it
    restoring: Restoring = field(default=Restoring(), metadata=stored_as(FLAT))
    told: Told = field(default=Told(), metadata=stored_as(FLAT))
    review: Review | None = None
    shown: Shown = field(default=Shown(), metadata=stored_as(FLAT))
    schedule: Schedule = field(default=Schedule(), metadata=stored_as(FLAT))


def periods_of(config: Config, state: State) -> tuple[Period, ...]:
    taken = state.taken
    return (
        (*config.suspect, Period(int(taken.time), by=taken.actor, openings=(taken.time,)))
        if taken
        else config.suspect
    )


def to_be_judged(periods: tuple[Period, ...]) -> tuple[Period, ...]:
    """Without what has no bearing on the role's calls."""
    return tuple(
        Period(each.since, each.until, None, each.reason, each.session) for each in periods if not each.lifted
    )
