"""A claim is desired config in a parameter of its team, which idwarden never writes."""

from collections.abc import Iterator, Sequence

from idwarden.engine.authorship import hindsight
from idwarden.kinds.oidc_provider.events import PARAMETERS
from idwarden.model import Record
from idwarden_cli.undo.items import Item, Result
from idwarden_cli.undo.scope import Scope


def changed_claims(resource: str, records: Sequence[Record], scope: Scope) -> Iterator[Item]:
    calls = [each for each in records if each.trigger.event_name in PARAMETERS.names and hindsight.caller_of(each)]
    if calls and scope.covers(
        hindsight.caller_of(last := max(calls, key=lambda each: each.trigger.event_time or ""))
    ):
        note = "Deploy the team's own claim again. If the caller is a deployer, distrust it first."
        yield Item(resource, f"{last.trigger.event_name} changed a claim on it.", Result.BY_HAND, note=note)
