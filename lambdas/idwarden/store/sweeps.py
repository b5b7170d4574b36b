"""How far the sweep of one kind in one account and region has come."""

from typing import Any

from idwarden.model import Change
from idwarden.primitives.frozen import frozen
from idwarden.store.table import Table
from idwarden.store.versioned import Versioned, read_versioned


@frozen
class SweepScope:
    account: str
    region: str
    kind: str

    @property
    def key(self) -> str:
        return f"{self.region}/{self.kind}"


@frozen
class Bookmark:
    """How far a search of CloudTrail's history has come."""

    start: int
    read_at: float  # when it began, which is the end of the period that it reads
    lookup: int = 0
    token: str | None = None
    events: int = 0


@frozen
class Progress:
    started: float = 0
    finished: float = 0
    touched: float = 0
    since: float = 0  # the start of the last sweep that got through
    parts_at: float = 0  # the start of the last one that read every part
    baton: str | None = None  # a token: only the chain of messages that carries it may go on
    listing: bool = False
    cursor: Any = None
    pending: tuple[Change, ...] = ()
    unlisted: tuple[str, ...] = ()  # known, and not yet seen in a listing
    hops: int = 0
    error: str | None = None
    covered_since: float = 0  # the start of the first sweep that got through
    inventoried: float = 0  # the end of the first one that gave every link to the history of access
    bookmark: Bookmark | None = None  # of the search that ends its listing
    parts_since: float = 0  # the start of the last one that read every part and got through

    @property
    def is_daily(self) -> bool:
        """Whether this sweep also does what is too costly for each. One that an operator starts does."""
        return self.parts_at >= self.started


def progress_of(table: Table, scope: SweepScope) -> Versioned[Progress]:
    return read_versioned(table, f"sweeps#{scope.account}", scope.key, Progress())
