"""What the engine asks of a kind: a small core, and capabilities that a kind may leave out."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from typing import Any, Generic

from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import covered_callers
from idwarden.aws.trust import lets_others_in
from idwarden.config.documents import Body, Document, DocumentType
from idwarden.config.shapes import Shape
from idwarden.deployment.settings import Settings
from idwarden.kinds.exchange import Comparison, Documents, Effect, F, Live, Memory, Page, ReadRequest, Step, Target
from idwarden.model import GLOBAL, Change, FieldChange, Finding, Place, Record, path_of
from idwarden.model.access import Link, Links, LinkType
from idwarden.model.events import Event
from idwarden.model.values import EXISTS, MAIN_PART, Atoms, Difference, Values, differences
from idwarden.primitives.frozen import frozen

NO_WAY = "idwarden cannot write this value. Set it with the tool that manages it."


class Where(StrEnum):
    """The regions in which a source's events appear."""

    EVERYWHERE = "everywhere"
    GLOBAL = "global"
    HOME = "home"
    IDENTITY_CENTER = "identity_center"


@frozen
class EventSource:
    """Becomes one forwarding rule."""

    rule: str
    service: str  # as in `aws.cognito-idp` and `cognito-idp.amazonaws.com`
    where: Where
    names: tuple[str, ...]
    history: tuple[str, ...] = ()  # the names worth looking up in CloudTrail, at one call each
    request: Mapping[str, Any] | None = None  # an EventBridge pattern for `requestParameters`
    evading_reads: tuple[str, ...] = ()  # the names of calls that no read can show, which every sweep looks up
    creating: tuple[str, ...] = ()  # those of `history` that make a resource
    # If given, only one sweep a day looks up the other names, since each takes over a second.
    every_sweep: tuple[str, ...] | None = None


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
    # Given the `Rule` document, whole or partial values, and the time.
    check: Callable[[Body, Values, float], Iterable[Finding]]
    parameters: Mapping[str, Shape] = field(default_factory=dict)
    optional: bool = False  # it also works with none of its parameters
    defaults: Mapping[str, object] = field(default_factory=dict)


@frozen
class Scope:
    """Where a kind's resources are."""

    where: Where
    services: tuple[str, ...]  # that a sweep of them calls. Each has a budget in `aws/quotas.py`
    weight: int = 1  # its share of those budgets, against other kinds'
    selective: bool = False  # a read cannot tell if a resource is new, or newly worth watching

    def regions(self, settings: Settings, account: str) -> tuple[str, ...]:
        if self.where is Where.IDENTITY_CENTER:
            return settings.identity_center[1:] if account == settings.identity_center[0] else ()
        return (GLOBAL,) if self.where is Where.GLOBAL else settings.all_regions

    def callers(self, cloud: Cloud, place: Place) -> list[str]:
        """The accounts in whose CloudTrail history the calls on a place's resources appear."""
        return covered_callers(cloud, place) if self.where is Where.IDENTITY_CENTER else [place.account]


@frozen
class Events:
    sources: tuple[EventSource, ...]
    changes: Callable[[Event], list[Change]]
    """Pure. Copies from the event by allow-list only."""
    locate: Callable[[Cloud, Change], list[Change]]
    """Turns what an event named into resource IDs. Drops a change that its account has no say in."""
    notices: Callable[[Change, Values, Values], list[Finding]] = lambda change, before, target: []
    """Pure. What is worth saying about one call, refused or not, beyond the drift that it leaves."""
    debounced: bool = False
    """Whether tools edit a resource in many calls, which should be seen as one change."""
    trusted_services: tuple[str, ...] = ()
    """AWS services whose calls count as a trusted deployer's."""
    history_name: Callable[[str], str] | None = None
    """Pure. A resource's name in CloudTrail's history, if the calls of these names are mostly about others."""
    had_effect: Callable[[Change, Values, Values], bool] = lambda change, before, after: True
    """Pure. Whether a call that sets no field changed anything, given the reads before and after it."""
    lost_protections: Callable[[Collection[str], Sequence[FieldChange]], list[Finding]] = lambda *given: []
    """Pure. What a call gave up by leaving fields out, given those fields and all that it changed."""


@frozen
class DocumentFormat(Generic[F]):
    """The way between a kind's documents and its values. Only `identify` and `pin` call AWS."""

    types: tuple[DocumentType, ...]
    capture: Callable[[str, Live[F]], Body]
    """A document that describes the live resource."""
    amend: Callable[[Documents, Atoms], list[Body]]
    """The documents with adopted values written into them."""
    name_of: Callable[[str, Values], str | None] = lambda resource, values: path_of(resource)
    """The name that policies match, from an ID and declared values."""
    target: Callable[[Documents, Live[F]], Target] = lambda documents, live: Target(documents[0].values)
    """The declared values, from all of a resource's documents."""
    spec_of: Callable[[Values, Live[F] | None], Values] = lambda values, live: values
    """Live or declared values in the shape that a document gives them, which is what rules see."""
    identify: Callable[[Cloud, Document], Document] = lambda cloud, document: document
    """Completes an identity that a document may give by name. Raises `UnknownName`."""
    pin: Callable[[Cloud, Document, Document | None], Document] = lambda cloud, document, stored: document
    """Resolves a document's names to IDs. Raises `UnknownName`."""
    review: Callable[[Documents], list[str]] = lambda documents: []
    """What is wrong with a resource's documents taken together."""
    piecewise: frozenset[str] = frozenset()
    """Sets whose members are declared one by one, so that a change to one leaves the others' adoptions alone."""
    identifying: tuple[str, ...] = ()
    """Live values that rules can see, though a document has them outside its spec."""
    trusting: tuple[str, ...] = ()
    """The spec's lists of roles that are trusted with something."""
    loosened: Callable[[Body, Body], list[str]] = lambda before, after: []
    """What a spec's own settings leave less guarded than an earlier spec's did."""


@frozen
class Removal(Generic[F]):
    """How `undo` deletes a resource that its actor made."""

    step: Callable[[str, Live[F]], Step]
    dependents: Callable[[str, Live[F]], tuple[str, str]] | None = None
    """How the IDs of the resources that may depend on it start, and the text by which their atoms name it."""


@frozen
class Writes(Generic[F]):
    """How values are written back, by a restore or by `undo`. All of it is pure."""

    plan: Callable[[Comparison[F]], list[Step]] = lambda comparison: []
    """The next writes that undo the differences and nothing else. May raise `Unsafe`."""
    obstacle: Callable[[Comparison[F], Difference], str | None] = lambda comparison, difference: NO_WAY
    """Why one of the differences cannot be written, and what a person can do."""
    slot_of: Callable[[str], str] = lambda atom: atom
    """The same for atoms that take each other's place, such as two versions of one inline policy."""
    shut: Callable[[Values], Values] | None = None
    """The values with which nobody can get in. A resource that has them is shut, and never deleted."""
    removal: Removal[F] | None = None
    credentials: tuple[str, ...] = ()
    """The fields that only say that there is one, so that a read cannot show that it was replaced."""

    def is_shut(self, values: Values) -> bool:
        return bool(self.shut and values[EXISTS] and not differences(self.shut(values), values))


@frozen
class Restores(Generic[F]):
    """The capability to write with idwarden's own role. A kind without it is watch-only."""

    writes: tuple[Grant, ...]
    check: Callable[[Comparison[F]], None] = lambda comparison: None
    """Pure. Raises `Unsafe` for what only a person may write."""
    if_denied: Callable[[Values], str] = lambda values: ""
    """Pure. What these live values suggest, if AWS says that the role lacks a right."""
    gives_administrator: Callable[[Live[F], Difference], bool] = lambda live, difference: False
    """Pure. Whether undoing this difference would make somebody an administrator."""


@frozen
class Parts:
    """The capability to read one large set a slice at a time. Each member starts with its account and a slash."""

    field: str
    ous_of: Callable[[Documents], set[str]]
    """Pure. The OUs on whose accounts the desired members depend."""


@frozen
class GivesAccess:
    """The capability to say whom a resource lets into which account. All of it is pure."""

    gives: LinkType
    links: Callable[[str, Values, Memory], Links]
    """Given a resource's ID. The values may be only those that one call sent."""
    resets: Callable[[str, Change], Iterable[Link]] = lambda resource, call: ()
    """The links that a call ends unless it sends them again. Each stands for all whose keys start with its own."""
    sets: Callable[[str, Memory], Mapping[str, Iterable[str]]] | None = None
    """The permission sets that its people get, by name, each with its accounts."""
    names: Callable[[Memory], Mapping[str, str]] = lambda memory: {}
    """Of the users and groups that its values give by ID."""
    reach: Callable[[Memory], Iterable[str]] | None = None
    """The accounts to which it gives access, if those are not simply its own."""
    after_call_elsewhere: Callable[[Memory, Change], Memory] = lambda memory, change: memory
    """What a call with `made_in`, which gets no read, has changed."""


@frozen
class Command:
    """An operator's command that only this kind has. `read` gets it as a change, with the arguments as details."""

    name: str
    arguments: Mapping[str, Shape]
    required: tuple[str, ...] = ()


@frozen
class Kind(Generic[F]):
    name: str
    noun: str
    segment: str  # the third part of its resource IDs
    scope: Scope
    documents: DocumentFormat[F]
    events: Events
    reads: tuple[Grant, ...]
    list_page: Callable[[Cloud, Place, Any, float], Page]
    """Given a cursor, and the time from which failures are reported."""
    read: Callable[[Cloud, ReadRequest], Live[F]]
    """Never writes to AWS. Raises `AwsError` if it could not look: that is never "absent"."""
    compare: Callable[[Comparison[F]], list[Finding]]
    """Pure. Says what the differences mean. One that no finding lists is ignored."""
    effect: Callable[[Difference], Effect]
    """Pure. Errs towards `WIDENING` over `OTHER`, and towards `MAY_DENY` over `GRANT`."""
    console_url: Callable[[Record], str]
    """The part of a link that follows the console's host."""

    rules: tuple[BuiltinRule, ...] = ()
    writes: Writes[F] = Writes()
    restores: Restores[F] | None = None
    parts: Parts | None = None
    access: GivesAccess | None = None
    commands: tuple[Command, ...] = ()
    claimed_by: Callable[[Memory], Iterable[str]] = lambda memory: ()
    """Pure. The owners who claim a share of a resource other than by a document."""
    veils: Mapping[str, Callable[[Reply], Reply]] = field(default_factory=dict)
    """Pure. What a person may see of a reply that can hold a secret, by operation. `read` makes the same of it."""
    describe: Callable[[Comparison[F]], list[Finding]] | None = None
    """Pure. Words a change from an earlier value, where `compare` only makes sense with a document."""
    explain: Callable[[str], Finding] | None = None
    """Pure. The cause and fix of an error message that a user pasted."""
    derived: frozenset[str] = frozenset()
    """Fields that asynchronous requests bring into line with the others, and that so have no author."""
    temporary_grants: str | None = None
    """The set to which just-in-time access tools add members."""
    ownership: Callable[[str], str] | None = None
    """Pure. Gives the same text for atoms that mean the same to their author, however they are spelled."""
    must_be_declared: bool = False
    """Whether a new one without a document alerts, unless a deployer made it and one of `rules` allows it."""
    ways_in: str | None = None
    """Only for the IAM roles that policies trust, whose IDs end in their names: the set of who can assume one."""

    @property
    def is_role(self) -> bool:
        return self.ways_in is not None

    def opens_role(self, change: Change) -> bool:
        """Whether the call sent a trust policy that lets others in."""
        return lets_others_in(change.values.get(self.ways_in or "", []))

    @property
    def field_in_parts(self) -> str | None:
        return self.parts.field if self.parts else None

    def part_of(self, atom: str) -> str:
        name, _, member = atom.partition(":")
        return member.partition("/")[0] if self.parts and name == self.parts.field else MAIN_PART
