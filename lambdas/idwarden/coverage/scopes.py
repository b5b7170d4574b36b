"""What has to be swept in an account: each kind in each of its regions, the history, and the coverage itself."""

from idwarden.coverage.forwarding import COVERAGE, checked_regions
from idwarden.runtime import Runtime
from idwarden.store.sweeps import Progress, SweepScope
from idwarden.store.versioned import Versioned, read_all_versioned

HISTORY = "History"  # the search for lost calls that no read can show


def sweep_scopes(runtime: Runtime, account: str, kinds: list[str] | None = None) -> list[SweepScope]:
    settings = runtime.settings
    everything = [
        *(
            SweepScope(account, region, name)
            for name, kind in runtime.kinds.items()
            for region in kind.scope.regions(settings, account)
        ),
        *(
            SweepScope(account, region, name)
            for name in (HISTORY, COVERAGE)
            for region in checked_regions(settings)
        ),
    ]
    return [scope for scope in everything if not kinds or scope.kind in kinds]


def progress_in(
    runtime: Runtime, account: str, kinds: list[str] | None = None
) -> dict[SweepScope, Versioned[Progress]]:
    pk = f"sweeps#{account}"
    stored = {stored.sk: stored for stored in read_all_versioned(runtime.table, pk, Progress())}
    return {
        scope: stored.get(scope.key) or Versioned(runtime.table, pk, scope.key, Progress(), 0)
        for scope in sweep_scopes(runtime, account, kinds)
    }
