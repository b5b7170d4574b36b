"""What the pure steps of one look are given: the resource's config, state and policy, and its new changes."""

from dataclasses import field

from idwarden.config.documents import Config
from idwarden.deployment.settings import MEMBER_ROLE, Settings
from idwarden.kinds.protocol import Kind
from idwarden.model import Actor, Cause, Change, Place, Record, Searched, Trigger
from idwarden.policy.resolution import Policy
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import frozen
from idwarden.store.state import Flood, State
from idwarden.store.undos import Undo

CALLS = (Cause.EVENT, Cause.HISTORY)
ORDERS = (Cause.ACCEPT, Cause.RESTORE)
# Nothing is lost if one of these is not recorded: they only ask for a look.
HINTS = (Cause.SWEEP, Cause.FOLLOW_UP, Cause.APPLY, Cause.CHECK)
HISTORY_SECONDS = 90 * DAY  # for which CloudTrail keeps events


@frozen
class Inputs:
    kind: Kind
    settings: Settings
    config: Config
    state: State
    policy: Policy
    changes: tuple[Change, ...] = ()  # not seen before, oldest first
    more: bool = False  # the journal holds further changes
    account_name: str | None = None
    covered_since: float | None = None  # the first sweep of its place, if the resource has never been read
    previewing: bool = False
    flood: Flood | None = None
    undos: tuple[Undo, ...] = ()
    # By the change that has them judged again: the calls that were recorded as trusted, and are now suspect.
    believed: dict[Trigger, list[Record]] = field(default_factory=dict)

    @property
    def resource(self) -> str:
        return self.config.resource

    @property
    def place(self) -> Place:
        return Place.of(self.resource)

    @property
    def foreign(self) -> list[Change]:
        """The changes that are not idwarden's own writes."""
        return [
            change for change in self.changes if not is_idwarden(change.actor, self.settings, self.place.account)
        ]

    @property
    def calls(self) -> list[Change]:
        return [change for change in self.changes if change.trigger.type in CALLS]

    @property
    def watched(self) -> bool:
        """Whether every change by an outsider alerts, to a managed value or not."""
        return self.policy.new_resources != "ignore" or bool(self.config.documents)

    @property
    def searched(self) -> Searched | None:
        return next((change.searched for change in reversed(self.changes) if change.searched), None)

    @property
    def history_through(self) -> float | None:
        """Set if CloudTrail's history has just been read, and is complete up to that time."""
        searched = self.searched
        if searched is None or searched.read_at is None or searched.error:
            return None
        return searched.read_at - self.settings.timing.settle

    @property
    def order(self) -> Change | None:
        return next((change for change in self.changes if change.trigger.type in ORDERS), None)

    @property
    def cause(self) -> tuple[Trigger, Actor | None]:
        """Whom to name for this look, where no finding has an author."""
        latest = max(self.foreign, key=lambda each: (each.trigger.type not in HINTS, each.time), default=None)
        return (latest.trigger, latest.actor) if latest else (Trigger(Cause.FOLLOW_UP), None)


def is_idwarden(actor: Actor | None, settings: Settings, account: str) -> bool:
    role = actor.role if actor else None
    return bool(role and role.endswith(MEMBER_ROLE)) and role == settings.role_arn(account, MEMBER_ROLE)
