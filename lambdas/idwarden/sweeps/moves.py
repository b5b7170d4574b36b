"""When an account joins, moves or reopens, the parts that its OUs decide are read before the daily sweep."""

from idwarden.kinds import kind_of
from idwarden.model import Cause, Change, Place, Trigger
from idwarden.runtime import Runtime
from idwarden.store.sweeps import SweepScope
from idwarden.sweeps.fanout import Moves, queue_looks

_ACCOUNTS_A_LOOK = 10


def look_after_moves(runtime: Runtime, moves: Moves) -> None:
    now, looks = runtime.clock.now(), dict[SweepScope, list[Change]]()
    known = runtime.index.known(f"{runtime.settings.identity_center[0]}/")
    for resource, config in runtime.configs.get(known).items():
        if not (kind := kind_of(resource)) or kind.name not in runtime.kinds:
            continue
        accounts = moves.accounts if kind.parts and kind.parts.ous_of(config.documents) else ()
        place = Place.of(resource)
        for start in range(0, len(accounts), _ACCOUNTS_A_LOOK):
            parts = accounts[start : start + _ACCOUNTS_A_LOOK]
            change = Change(kind.name, resource, now, Trigger(Cause.SWEEP), parts=parts, after_move=True)
            looks.setdefault(SweepScope(place.account, place.region, kind.name), []).append(change)
    for scope, changes in looks.items():
        queue_looks(runtime, scope, changes)
