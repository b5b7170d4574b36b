"""The values that pass through the loop: a change comes in, findings and a record go out."""

import dataclasses
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from idwarden.model.values import Values
from idwarden.primitives.frozen import frozen, replace

GLOBAL = "global"
SCHEMA = 1
NOBODY_TRUSTED = "nobody_trusted"  # in the details of an alert about a resource that has no trusted deployer

NEW_ADMINISTRATOR = "new_administrator"
DISTRUSTED = "distrusted"  # in the details of an alert that follows from an operator's `distrust`


class Mode(StrEnum):
    AUDIT = "audit"
    ALERT = "alert"
    ENFORCE = "enforce"


class Severity(StrEnum):
    """An `info` finding is a remark: it is recorded, and opens no incident."""

    INFO = "info"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return _SEVERITIES.index(self)


_SEVERITIES = tuple(Severity)


class Outcome(StrEnum):
    IN_SYNC = "in_sync"
    DRIFTED = "drifted"
    RESTORED = "restored"
    RESTORE_FAILED = "restore_failed"
    ADOPTED = "adopted"
    EXEMPTED = "exempted"
    UNMANAGED = "unmanaged"
    DELETED = "deleted"
    RETIRED = "retired"
    PROVISIONED = "provisioned"
    PROVISIONING_FAILED = "provisioning_failed"
    REJECTED = "rejected"
    CONFIG_CHANGED = "config_changed"
    ERROR = "error"


class Cause(StrEnum):
    """Why idwarden looked. Its value is a trigger's `type`."""

    EVENT = "event"
    HISTORY = "history"  # an event that never arrived, found in CloudTrail's history
    SWEEP = "sweep"
    FOLLOW_UP = "follow_up"
    APPLY = "apply"
    ACCEPT = "accept"
    RESTORE = "restore"
    COMMAND = "command"
    CHECK = "check"
    ACCOUNT_CLOSED = "account_closed"
    REJUDGE = "rejudge"  # the suspect periods of a role that made calls on the resource have changed
    TEST = "test"


class Standing(StrEnum):
    """How far a caller, or the author of a live value, is trusted."""

    DEPLOYER = "deployer"
    BREAK_GLASS = "break_glass"
    GRANTOR = "grantor"
    OUTSIDER = "outsider"
    SUSPECT = "suspect"  # its name is trusted, but the call lies in one of its role's suspect periods
    DOUBT = "doubt"  # trusted and untrusted callers both had a hand in it, or calls may be missing
    UNKNOWN = "unknown"  # it changed, and no event says who changed it
    IDWARDEN = "own"
    FOUND = "found"  # it was there when idwarden first looked


@frozen
class Place:
    """Where the resources of one kind live. Every resource ID starts with `account/region/segment`."""

    account: str
    region: str
    segment: str

    @staticmethod
    def of(resource: str) -> "Place":
        return Place(*resource.split("/", 3)[:3])

    def __str__(self) -> str:
        return f"{self.account}/{self.region}/{self.segment}"

    def resource(self, *path: str) -> str:
        return "/".join((str(self), *path))


def path_of(resource: str) -> str:
    """What follows the place in a resource ID. Empty where an event named no resource."""
    return "".join(resource.split("/", 3)[3:])


@frozen
class Actor:
    """Who made a call. Only `arn` and `role` are vouched for by AWS; callers choose the rest."""

    arn: str
    via: str = "api"
    role: str | None = None
    person: str | None = None
    source_ip: str | None = None
    user_agent: str | None = None
    standing: str | None = None  # how the resource's policy saw them when their call was handled
    run_url: str | None = None  # of a deployer's pipeline run
    # These two are stored, and not published.
    time: float | None = None  # of the call
    session_start: float | None = None

    @property
    def identity(self) -> str:
        """The same for all sessions of one role and person, since callers choose their session names."""
        return " ".join(filter(None, (self.role or self.arn, self.person)))


@frozen
class Trigger:
    type: Cause
    event_name: str | None = None
    event_id: str | None = None
    event_time: str | None = None
    reason: str | None = None
    commit: str | None = None


@frozen
class Refusal:
    code: str
    message: str


@frozen
class Searched:
    """How a search of CloudTrail's history ended. Without `read_at` or `error`, none was due any more."""

    read_at: float | None = None
    whole: bool = True  # false if the history had more events than can be read
    error: Refusal | None = None
    transient: bool = False


@frozen
class Change:
    """A reason to look at a resource. It is a hint, never the truth."""

    kind: str
    resource: str
    time: float
    trigger: Trigger
    actor: Actor | None = None
    values: Values = dataclasses.field(default_factory=dict)  # what the request set
    perhaps: Values = dataclasses.field(default_factory=dict)  # what it set, if the live resource agrees
    vague: bool = False  # it changed something, and the event does not say what
    rescan: bool = False  # the event named no resource, so it may concern another one
    parts: tuple[str, ...] = ()  # what to read; empty is the main part
    refusal: Refusal | None = None
    details: dict[str, Any] = dataclasses.field(default_factory=dict)  # only its kind reads these
    creates: bool = False  # the call made the resource
    searched: Searched | None = None  # it follows the changes that a search found
    may_reset: Values = dataclasses.field(default_factory=dict)  # the defaults of fields that it left out
    made_in: str | None = None  # another account, where it changed something that the resource depends on
    hops: int = 0  # how many follow-ups in a row led to this one
    shown: str | None = None  # of an order: a digest of what its operator was shown
    after_move: bool = False  # an account has joined or moved, so the list of accounts must be fresh
    replaces: tuple[str, ...] = ()  # it removed every member whose atom starts with one of these, but those it sent

    @property
    def omitted(self) -> tuple[str, ...]:
        """The fields that an update left out, and that AWS may so have reset. An empty block was meant."""
        left_out = (*self.may_reset, *self.details.get("omitted", ()))
        return (
            () if self.creates else tuple(name for name in left_out if name not in self.details.get("emptied", ()))
        )


@frozen
class Offer:
    """A whole command, safe to paste."""

    purpose: str  # `keep`, `undo`, or `distrust`, which must come before that
    command: str


@frozen
class Finding:
    code: str
    severity: Severity
    message: str
    field: str | None = None
    desired: Any = None
    live: Any = None
    fix: str | None = None
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    actor: Actor | None = None  # who introduced the value, which may not be the record's actor
    new: bool = False  # this record added it to its incident
    commands: tuple[Offer, ...] = ()
    # The rest steers the engine and is not published.
    marks: tuple[str, ...] = ()  # an incident alerts again only when it gains a mark
    atoms: tuple[str, ...] = ()  # the differences that this finding describes
    restorable: bool = False
    held: bool = False  # only a person may have it restored
    rule: str | None = None  # the name of the `Rule` that it breaks
    fix_undoes: bool = False  # its fix is of no use once idwarden has restored it
    about_call: bool = False  # it describes one call, and not the state of the resource
    subjects: tuple[tuple[str, ...], ...] = ()  # what it is about, each by all of its names, for waivers
    blocks_apply: bool = False  # AWS could never reach the desired config
    routine: bool = False  # somebody asked for this in the proper way, so it need not alert

    @property
    def identity(self) -> tuple[str, ...]:
        return self.marks or (f"{self.code} {self.field or ''}",)

    def for_a_record(self) -> "Finding":
        """Without what only matters while the resource is being compared and restored."""
        return replace(
            self, marks=(), atoms=(), restorable=False, held=False, rule=None, fix_undoes=False, subjects=()
        )

    @property
    def matters(self) -> bool:
        return self.severity is not Severity.INFO


@frozen
class FieldChange:
    field: str
    before: Any
    after: Any

    @staticmethod
    def of_member(atom: str, *, added: bool) -> "FieldChange":
        name, _, member = atom.partition(":")
        return FieldChange(name, None, member) if added else FieldChange(name, member, None)


@frozen
class Record:
    """One line of the audit trail. With `alert` set, it is also the body of an alert."""

    id: str
    time: str
    kind: str
    resource: str
    account: str
    region: str
    outcome: Outcome
    trigger: Trigger
    severity: Severity = Severity.INFO
    name: str | None = None
    arn: str | None = None
    account_name: str | None = None
    owner: str | None = None
    mode: Mode = Mode.ALERT
    incident_id: str | None = None
    incident_state: str | None = None
    incident_opened: str | None = None
    actor: Actor | None = None
    findings: tuple[Finding, ...] = ()
    changes: tuple[FieldChange, ...] = ()
    actions: tuple[str, ...] = ()
    would_restore: bool | None = None
    alert: bool = False
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    affected_accounts: tuple[str, ...] | None = None  # None if its writer did not work them out
    written: tuple[FieldChange, ...] = ()  # by a restore
    names: dict[str, str] = dataclasses.field(default_factory=dict)  # of its people, groups and accounts, by ID
    why: str | None = None  # it did or did not alert. None in a status, and in records from before version 0.3.0
    # The rest is stored, and not published.
    snapshot: Values | None = None  # the live values, where they changed
    changed: bool | None = None  # it is the record of a call that changed something. None in those of version 0.1.0
    failed_calls: tuple[str, ...] = ()  # the IDs of events whose requests have turned out to fail
    # By event ID: what calls that were recorded earlier did change, now that a late one before them is known.
    revised: dict[str, tuple[FieldChange, ...]] = dataclasses.field(default_factory=dict)
    rests_on: str | None = None  # of a status: a sweep that works out the same digest need not look

    @property
    def changes_of(self) -> str:
        return "desired" if self.outcome in (Outcome.CONFIG_CHANGED, Outcome.ADOPTED) else "live"

    def concerns(self, account: str) -> bool:
        return account == self.account or account in (self.affected_accounts or ())


def graver(one: Severity, other: Severity) -> Severity:
    return max(one, other, key=_SEVERITIES.index)


def worst(findings: Iterable[Finding]) -> Severity:
    return max((finding.severity for finding in findings), key=_SEVERITIES.index, default=Severity.INFO)
