"""The messages of the sweep queue, which the reconcile function also takes."""

from idwarden.engine.messages import intake
from idwarden.engine.messages.intake import own_message
from idwarden.handlers.function import Function
from idwarden.handlers.messages import parsed, set_aside
from idwarden.model import Change
from idwarden.model.events import MalformedEvent
from idwarden.store.sweeps import SweepScope
from idwarden.sweeps.chain import continue_sweep
from idwarden.sweeps.fanout import AccountSweep, Moves, check_account, queue_looks, sweep_account
from idwarden.sweeps.moves import look_after_moves
from idwarden.sweeps.overdue import release_overdue
from idwarden.sweeps.own_checks import check_deployment


def work(function: Function, message_id: str, body: str) -> None:
    runtime = function.runtime
    try:
        match parsed(body):
            case {"account_sweep": sweep}:
                sweep_account(runtime, own_message(AccountSweep, sweep))
            case {"check": str(account), "after": float(time) | int(time)}:
                check_account(runtime, account, time)
            case {"deployment": True}:
                release_overdue(runtime)
                check_deployment(runtime)
            case {"moves": moves}:
                look_after_moves(runtime, own_message(Moves, moves))
            case {"ground": scope, "looks": list(looks)}:
                queue_looks(runtime, own_message(SweepScope, scope), [own_message(Change, each) for each in looks])
            case {"ground": scope, "baton": str(baton)}:
                continue_sweep(runtime, own_message(SweepScope, scope), baton)
            case _:
                raise MalformedEvent(intake.NOT_A_MESSAGE)
    except MalformedEvent as error:
        set_aside(function, message_id, error)
