"""What happened, as far as alerting depends on it. The loop has this from a look, and `backtest` from logs."""

from dataclasses import field
from enum import Enum, auto

from idwarden.model import Actor, FieldChange, Finding, Severity, Standing, Trigger, worst
from idwarden.model.values import Difference
from idwarden.primitives.frozen import frozen
from idwarden.store.announced import Gathered


@frozen
class Call:
    """Any caller's call, trusted or not."""

    trigger: Trigger
    actor: Actor | None
    standing: Standing
    refused: bool = False
    changes: tuple[FieldChange, ...] = ()  # a creation or deletion changes the field `exists`
    remarks: tuple[Finding, ...] = ()  # about the call itself, such as a new secret or the cause of its refusal
    lost_protections: tuple[Finding, ...] = ()  # that AWS reset, because the request left them out


class Reason(Enum):
    """What makes a change an edit."""

    UNTRUSTED = auto()  # neither a deployer nor a grantor made it
    REVERTED_FIX = auto()  # a deployer overwrote a responder's value, or an accepted one
    WRONG_RESTORE = auto()  # an early restore undid a trusted role's value


@frozen
class Edit:
    """The values that one call should not have changed. It is a fact of every look until it has been told."""

    id: str  # of its entry in the ledger
    trigger: Trigger | None
    actor: Actor | None
    standing: Standing
    reason: Reason = Reason.UNTRUSTED
    differences: tuple[Difference, ...] = ()
    lasting: tuple[Finding, ...] = ()  # the resource's findings that describe some of it
    transient: tuple[Finding, ...] = ()  # findings for the rest, such as a value that is already gone again
    can_wait_until: float | None = None
    unconfirmed: bool = False  # the read does not show it yet
    single_grant: bool = False  # it names one member, as tools do that make many such calls
    undoes_restore: bool = False  # it sets again what idwarden restored in the last hour, and still restores

    @property
    def severity(self) -> Severity:
        return worst((*self.lasting, *self.transient))


@frozen
class NewAccess:
    """The new administrators and outside parties that one call has brought about."""

    trigger: Trigger | None  # None unless the call was on this resource
    actor: Actor | None
    findings: tuple[Finding, ...]


@frozen
class Reviewed:
    resource: str = ""
    new: tuple[NewAccess, ...] = ()
    gathered: dict[str, Gathered] = field(default_factory=dict)  # across the organization, by actor


@frozen
class Facts:
    calls: tuple[Call, ...] = ()
    edits: tuple[Edit, ...] = ()  # oldest first
    findings: tuple[Finding, ...] = ()  # all that is wrong now
    restored: tuple[Finding, ...] = ()  # what a restore has just put right
    complete: bool = True  # if not, no earlier finding counts as gone
    watched: bool = True  # false for an unmanaged resource that the policy ignores
    restoring: bool = False  # a restore is under way
    will_restore: bool = False  # what can be restored only awaits its turn
    derived: frozenset[str] = frozenset()  # fields that follow from the others, such as what is provisioned
    overruled: frozenset[str] = frozenset()  # callers whose value somebody else has just undone
    reviewed: Reviewed = Reviewed()
    undoing: frozenset[Trigger] = frozenset()  # the calls that only take back what a stored plan says
