"""How far the sweep of one kind in one account and region has come."""

from typing import Any

from idwarden.coverage.forwarding import COVERAGE, checked_regions
from idwarden.frozen import frozen
from idwarden.model import Change
from idwarden.runtime import Runtime
from idwarden.store.cells import Cell, read_cell, read_cells


@frozen
class Ground:
    account: str
    region: str
    kind: str

    @property
    def key(self) -> str:
        return f"{self.region}/{self.kind}"


@frozen
class Progress:
    started: float = 0
    finished: float = 0
    touched: float = 0
    since: float = 0  # the start of the last sweep that got through
    parts_at: float = 0  # the start of the last one that read every part
    baton: str | None = None  # held by the one chain of messages that may go on
    listing: bool = False
    cursor: Any = None
    pending: tuple[Change, ...] = ()
    unlisted: tuple[str, ...] = ()  # known, and not yet seen in a listing
    hops: int = 0
    error: str | None = None
    covered_since: float = 0  # the start of the first sweep that got through


def grounds(runtime: Runtime, account: str, kinds: list[str] | None = None) -> list[Ground]:
    settings = runtime.settings
    everything = [
        *(
            Ground(account, region, name)
            for name, kind in runtime.kinds.items()
            for region in kind.regions(settings, account)
        ),
        *(Ground(account, region, COVERAGE) for region in checked_regions(settings)),
    ]
    return [ground for ground in everything if not kinds or ground.kind in kinds]


def progress_of(runtime: Runtime, ground: Ground) -> Cell[Progress]:
    return read_cell(runtime.table, f"sweeps#{ground.account}", ground.key, Progress())


def progress_in(runtime: Runtime, account: str, kinds: list[str] | None = None) -> dict[Ground, Cell[Progress]]:
    pk = f"sweeps#{account}"
    stored = {cell.sk: cell for cell in read_cells(runtime.table, pk, Progress())}
    return {
        ground: stored.get(ground.key) or Cell(runtime.table, pk, ground.key, Progress(), 0)
        for ground in grounds(runtime, account, kinds)
    }
