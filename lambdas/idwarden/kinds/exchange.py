"""The values that pass between the engine and a kind. AWS's dictionaries stop on the kind's side."""

from collections.abc import Callable, Mapping
from dataclasses import field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Generic

from idwarden.aws.calls import Reply
from idwarden.config.documents import Document
from idwarden.model import Actor, Change, Finding, Severity, Trigger
from idwarden.model.values import EXISTS, MAIN_PART, Atoms, Difference, Values
from idwarden.primitives.frozen import frozen

if TYPE_CHECKING:  # a default needs Python 3.13, and only the type checker reads it
    from typing_extensions import TypeVar

    F = TypeVar("F", default=object)
else:
    from typing import TypeVar

    F = TypeVar("F")  # what a kind's `read` learns for its own other functions. To the engine it is opaque

Documents = tuple[Document, ...]
Memory = dict[str, Any]


class Effect(Enum):
    """What a change to one value does to access. All but `OTHER` alert with no debounce."""

    GRANT = auto()  # it gives access by itself, so an outsider's is removed without waiting for CloudTrail
    WIDENING = auto()
    MAY_DENY = auto()  # it may be an unlisted responder's Deny or boundary, so it is never removed early
    OTHER = auto()


class Author(Enum):
    """Who stands behind a live value that is not desired."""

    OPERATOR = auto()  # somebody accepted it
    DEPLOYER = auto()
    OUTSIDER = auto()
    UNKNOWN = auto()  # no deployer is trusted, so authors cannot be told apart


@frozen
class Page:
    changes: tuple[Change, ...]  # one for each resource listed, and one for anything else worth a look
    cursor: Any = None  # JSON; None after the last page
    digests: Mapping[str, str] = field(default_factory=dict)  # by resource: what `Live.digest` would be now


@frozen
class ReadRequest:
    """A request to read one resource."""

    resource: str
    documents: Documents = ()
    changes: tuple[Change, ...] = ()  # those that no earlier read was shown
    parts: frozenset[str] = frozenset({MAIN_PART})
    whole: bool = False  # read every part, however long that takes
    listing_parts: bool = False  # a rule or a sweep needs the parts, though they may be unmanaged
    thorough: bool = False  # also make the checks that are too costly for every event
    previous: Values = field(default_factory=dict)  # stands in for the parts that are not read
    memory: Memory = field(default_factory=dict)
    tokens: tuple[str, ...] = ()  # of idwarden's own pending steps
    searched: bool = False  # `changes` has just been filled from CloudTrail's history
    urgent: bool = False  # an alert may be waiting for this read, so slow checks should be put off
    is_suspect: Callable[[Actor], bool] = lambda actor: False


@frozen
class RequestResult:
    """How an asynchronous request ended."""

    token: str
    trigger: Trigger | None = None
    actor: Actor | None = None
    failure: Finding | None = None
    transient: bool = False


@frozen
class Target:
    values: Values
    fixed: frozenset[str] = frozenset()  # fields that are never adopted from a deployer
    renewed: frozenset[str] = frozenset()  # atoms that were just declared anew, which ends an accepted difference


@frozen
class Step:
    """One write. With `token`, it ends pending, and `read` follows it from there."""

    description: str
    service: str
    operation: str
    params: dict[str, Any]
    region: str | None = None
    resends: tuple[str, ...] = ()  # the fields that it overwrites, changed or not
    token: Callable[[Reply], str] | None = None
    atoms: tuple[str, ...] = ()  # the differences that it undoes


class Unsafe(Exception):
    """The restore must not be tried."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding

    @staticmethod
    def because(message: str) -> "Unsafe":
        return Unsafe(Finding("unsafe", Severity.HIGH, message))


@frozen
class AsyncRequests:
    """Of a service whose writes take effect some time after the call."""

    under_way: frozenset[str] = frozenset()  # their tokens
    will_set: Atoms = field(default_factory=dict)  # by other callers' requests, unless they fail
    results: tuple[RequestResult, ...] = ()  # of those that have ended since the last read
    failed: bool = False  # one has failed, and no later success has made up for it
    poll_at: float | None = None


class Watch(Enum):
    """How closely one resource is watched."""

    FULLY = auto()
    EPHEMERAL = auto()  # made by the thousand: recorded, but neither baselined nor held to rules
    NOT_AT_ALL = auto()  # it lets nobody in. Unless it has a document or once did, it leaves no record


@frozen
class Live(Generic[F]):
    """A resource as one read found it."""

    values: Values
    facts: F  # never stored
    name: str | None = None
    arn: str | None = None
    created: float | None = None
    modified: float | None = None
    findings: tuple[Finding, ...] = ()  # what is wrong whatever the desired values are
    summary: dict[str, Any] = field(default_factory=dict)  # published as a record's `details`
    memory: Memory = field(default_factory=dict)  # stored, and handed to the next read
    effects: Mapping[str, Effect] = field(default_factory=dict)  # of members that only a read can judge
    watch: Watch = Watch.FULLY
    meaning: str = ""  # whom it lets in, for findings that have no earlier values to compare with
    rule_inputs: Values = field(default_factory=dict)  # what built-in rules see besides the values
    history_at: float | None = None  # when to search CloudTrail for an event that the kind is missing
    parts: frozenset[str] = frozenset({MAIN_PART})  # those just read
    all_parts: tuple[str, ...] = ()  # those that a sweep should read besides the main one
    requests: AsyncRequests = AsyncRequests()
    digests: Atoms = field(default_factory=dict)  # of the fields that the kind's table lacks
    digest: str | None = None  # of all that was read, if a listing shows the same
    urls: tuple[str, ...] = field(default=(), repr=False)  # with their credentials, for a write to send back
    reply: Reply = field(default_factory=dict, repr=False)  # for a write that must send everything back
    # By `original_key`: what is no secret, and is needed to write back a value of which only a digest is kept.
    originals: dict[str, Any] = field(default_factory=dict)
    once_empty: frozenset[str] = frozenset()  # parts that had no members at some time since the first read
    # True of what a directory's sync does, and of what follows from a deletion.
    needs_no_call: Callable[[str, Any], bool] = lambda atom, value: False

    @property
    def exists(self) -> bool:
        return bool(self.values[EXISTS])

    @property
    def ephemeral(self) -> bool:
        return self.watch is Watch.EPHEMERAL

    @property
    def busy(self) -> bool:
        return bool(self.requests.under_way)


@frozen
class Comparison(Generic[F]):
    resource: str
    documents: Documents
    target: Values
    live: Live[F]
    differences: list[Difference]  # the ones to describe or to restore; there may be others
    actors: Mapping[str, Actor] = field(default_factory=dict)  # who introduced each, where that is known
    author: Callable[[str], Author] = lambda atom: Author.UNKNOWN
    originals: Mapping[str, Any] = field(default_factory=dict)  # of earlier reads too


def original_key(atom: str, value: Any) -> str:
    return f"{atom} {value}"


class UnknownName(ValueError):
    """A field of a document names something that does not exist."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
