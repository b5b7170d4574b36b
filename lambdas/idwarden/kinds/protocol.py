"""What the engine asks of a kind. AWS's dictionaries stop on the kind's side of this file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from enum import Enum, StrEnum, auto
from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Cloud
from idwarden.config.documents import Body, Document, DocumentType
from idwarden.config.shapes import Shape
from idwarden.events import Event
from idwarden.frozen import frozen
from idwarden.model import Actor, Change, Finding, Place, Record, Trigger
from idwarden.settings import Settings
from idwarden.values import EXISTS, MAIN_PART, Atoms, Difference, Values

Documents = tuple[Document, ...]
Memory = dict[str, Any]


class Where(StrEnum):
    """The regions in which a source's events appear."""

    EVERYWHERE = "everywhere"
    GLOBAL = "global"
    HOME = "home"
    IDENTITY_CENTER = "identity_center"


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
class EventSource:
    """Becomes one forwarding rule."""

    rule: str
    service: str  # as in `aws.cognito-idp` and `cognito-idp.amazonaws.com`
    where: Where
    names: tuple[str, ...]
    history: tuple[str, ...] = ()  # the names worth looking up in CloudTrail, at one call each
    request: Mapping[str, Any] | None = None  # an EventBridge pattern for `requestParameters`


@frozen
class Grant:
    """Becomes one IAM statement. Resources may use `{partition}` and `{account}`."""

    actions: tuple[str, ...]
    resources: tuple[str, ...]
    identity_center_only: bool = False


@frozen
class BuiltinRule:
    code: str
    summary: str
    check: Callable[[Body, Values], Iterable[Finding]]  # given the `Rule` document, and whole or partial values
    parameters: Mapping[str, Shape] = field(default_factory=dict)


@frozen
class Page:
    changes: tuple[Change, ...]  # one for each resource listed, and one for anything else worth a look
    cursor: Any = None  # JSON; nothing after the last page


@frozen
class Look:
    """A request to read one resource."""

    resource: str
    documents: Documents = ()
    changes: tuple[Change, ...] = ()  # those that no earlier read was shown
    parts: frozenset[str] = frozenset({MAIN_PART})
    whole: bool = False  # read every part, however long that takes
    listing_parts: bool = False  # a rule needs the parts, though they may be unmanaged
    thorough: bool = False  # also make the checks that are too costly for every event
    previous: Values = field(default_factory=dict)  # stands in for the parts that are not read
    memory: Memory = field(default_factory=dict)
    tokens: tuple[str, ...] = ()  # of idwarden's own pending steps
    searched: bool = False  # `changes` has just been filled from CloudTrail's history
    urgent: bool = False  # an alert may be waiting for this read, so slow checks should be put off


@frozen
class Ending:
    """How an asynchronous request ended."""

    token: str
    trigger: Trigger | None = None
    actor: Actor | None = None
    failure: Finding | None = None
    transient: bool = False


@frozen
class Live:
    values: Values
    name: str | None = None
    arn: str | None = None
    modified: float | None = None
    parts: frozenset[str] = frozenset({MAIN_PART})  # those just read
    all_parts: tuple[str, ...] = ()  # those that a sweep should read besides the main one
    memory: Memory = field(default_factory=dict)  # stored, and handed to the next read
    findings: tuple[Finding, ...] = ()  # what is wrong whatever the desired values are
    endings: tuple[Ending, ...] = ()
    requests: frozenset[str] = frozenset()  # the tokens of the asynchronous requests that are under way
    requested: Atoms = field(default_factory=dict)  # what other callers' requests will set, unless they fail
    failed: bool = False  # one has failed, and nothing has made up for it
    recheck_at: float | None = None
    history_at: float | None = None  # when to search CloudTrail for an event that the kind is missing
    ephemeral: bool = False  # made by the thousand: recorded, but neither baselined nor held to rules
    expected: bool = False  # a known service makes it, so a stranger's calls on it are no news
    created: float | None = None
    effects: Mapping[str, Effect] = field(default_factory=dict)  # of members that only a read can judge
    summary: dict[str, Any] = field(default_factory=dict)  # published as a record's `details`
    facts: Any = None  # for the kind's own `target`, `compare` and `plan`; never stored

    @property
    def exists(self) -> bool:
        return bool(self.values[EXISTS])

    @property
    def busy(self) -> bool:
        return bool(self.requests)


@frozen
class Target:
    values: Values
    fixed: frozenset[str] = frozenset()  # fields that are never adopted from a deployer
    renewed: frozenset[str] = frozenset()  # atoms that were just declared anew, which ends an accepted difference


@frozen
class Comparison:
    resource: str
    documents: Documents
    target: Values
    live: Live
    differences: list[Difference]  # the ones to describe or to restore; there may be others
    actors: Mapping[str, Actor] = field(default_factory=dict)  # who introduced each, where that is known
    author: Callable[[str], Author] = lambda atom: Author.UNKNOWN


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


@frozen
class Kind:
    name: str
    noun: str
    segment: str  # the third part of its resource IDs
    documents: tuple[DocumentType, ...]
    events: tuple[EventSource, ...]
    reads: tuple[Grant, ...]
    writes: tuple[Grant, ...]
    rules: tuple[BuiltinRule, ...]
    rates: dict[str, float]  # calls a second that a sweep may make to each service

    regions: Callable[[Settings, str], tuple[str, ...]]
    """Where an account can have such resources."""
    changes: Callable[[Event], list[Change]]
    """Pure. Copies from the event by allow-list only."""
    locate: Callable[[Cloud, Change], list[Change]]
    """Turns what an event named into resource IDs. Drops a change that its account has no say in."""
    list_page: Callable[[Cloud, Place, Any, float], Page]
    """Given a cursor, and the time from which failures are news."""
    read: Callable[[Cloud, Look], Live]
    """Never writes to AWS. Raises `AwsError` if it could not look: that is never "absent"."""
    target: Callable[[Documents, Live], Target]
    """Pure. The declared values, from all of a resource's documents."""
    compare: Callable[[Comparison], list[Finding]]
    """Pure. Says what the differences mean. One that no finding lists is ignored."""
    describe: Callable[[Comparison], list[Finding]]
    """Pure. Says what a change means, and how to undo it, whether or not the resource has documents.

    Each difference goes from the earlier value, as `desired`, to the new one.
    """
    effect: Callable[[Difference], Effect]
    """Pure. Errs towards `WIDENING` over `OTHER`, and towards `MAY_DENY` over `GRANT`."""
    plan: Callable[[Comparison], list[Step]]
    """Pure. The writes that undo the differences and nothing else, as far as requests under way allow.

    May raise `Unsafe`.
    """
    capture: Callable[[str, Live], Body]
    """Pure. A document that describes the live resource."""
    amend: Callable[[Documents, Atoms], list[Body]]
    """Pure. The documents with adopted values written into them."""
    name_of: Callable[[str, Values], str | None]
    """Pure. The name that policies match, from an ID and declared values."""
    console_url: Callable[[Record], str]
    """The part of a link that follows the console's host."""

    notices: Callable[[Change, Values, Values], list[Finding]] = lambda change, before, target: []
    """Pure. What is worth saying about one call, refused or not, beyond the drift that it leaves."""
    pin: Callable[[Cloud, Document, Document | None], Document] = lambda cloud, document, stored: document
    """Resolves a document's names to IDs. Raises `ValueError` for one that does not exist."""
    review: Callable[[Documents], list[str]] = lambda documents: []
    """Pure. What is wrong with a resource's documents taken together."""
    callers: Callable[[Cloud, Place], list[str]] = lambda cloud, place: [place.account]
    """The accounts in whose CloudTrail history a place's calls appear."""
    ous_of: Callable[[Documents], set[str]] = lambda documents: set()
    """Pure. The OUs on whose accounts the desired values depend."""
    spec_of: Callable[[Values, Live | None], Values] = lambda values, live: values
    """Pure. Live or declared values in the shape that a document gives them, which is what rules see."""
    partitioned: str | None = None
    """A set that is read in parts. Each member starts with its part and a slash."""
    piecewise: frozenset[str] = frozenset()
    """Sets whose members are declared one by one, so that a change to one leaves the others' adoptions alone."""
    derived: frozenset[str] = frozenset()
    """Fields that follow from other fields, and so have no author."""
    identifying: tuple[str, ...] = ()
    """Live values that rules can see, though a document has them outside its spec."""
    debounced: bool = False
    """Whether tools edit it in many calls, which should be seen as one change."""

    @property
    def shared_rates(self) -> dict[str, float]:
        """The rates that hold outside sweeps too: reading a partitioned kind in whole takes very many calls."""
        return self.rates if self.partitioned else {}

    def part_of(self, atom: str) -> str:
        name, _, member = atom.partition(":")
        return member.partition("/")[0] if name == self.partitioned else MAIN_PART
