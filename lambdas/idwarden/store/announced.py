"""What the whole organization has been told of new access, so that two looks that find it tell of it once."""

from dataclasses import field

from idwarden.model import Actor, Finding, Trigger
from idwarden.primitives.frozen import frozen
from idwarden.store.table import Table
from idwarden.store.versioned import Versioned, read_versioned


@frozen
class Gathered:
    """The administrators that one actor has made since an alert about another, who wait for the next one."""

    alerted_at: float
    resource: str | None = None  # whose look is to send that alert
    trigger: Trigger | None = None
    actor: Actor | None = None
    findings: tuple[Finding, ...] = ()  # the first of them
    more: int = 0
    accounts: tuple[str, ...] = ()


@frozen
class Announced:
    since: dict[str, float] = field(default_factory=dict)  # by a digest of who and where: when the access began
    gathered: dict[str, Gathered] = field(default_factory=dict)  # by actor


def read_announced(table: Table) -> Versioned[Announced]:
    return read_versioned(table, "announced", "access", Announced())
