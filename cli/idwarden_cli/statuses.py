"""The latest state of each resource, as `status`, `sweep` and the report show it."""

from idwarden.coverage.forwarding import COVERAGE
from idwarden.coverage.health import health_of
from idwarden.model import Outcome, Record, worst
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime


def statuses(runtime: Runtime, kinds: list[str], accounts: list[str], *, affecting: bool = False) -> list[Record]:
    """Where the last sweep could not look, what was known before is not passed off as current.

    With `affecting`, also those of Identity Center whose findings are about access to these accounts.
    """
    elsewhere = runtime.settings.identity_center[:1] if accounts and affecting else ()
    records = [
        record
        for prefix in [f"{account}/" for account in dict.fromkeys((*accounts, *elsewhere))] or [""]
        for record in runtime.index.statuses(prefix)
    ]
    health = {
        record.account: health_of(runtime, record.account).value.findings
        for record in records
        if record.kind == COVERAGE
    }

    def current(record: Record) -> Record:
        known = health.get(record.account, {})
        blind = (*known.get("account", ()), *known.get(f"{record.region}/{record.kind}", ()))
        if not blind or record.kind == COVERAGE:
            return record
        return replace(
            record,
            outcome=Outcome.ERROR,
            findings=(*blind, *record.findings),
            severity=worst((*blind, *record.findings)),
        )

    wanted = (record for record in records if not accounts or any(map(record.concerns, accounts)))
    return [current(record) for record in wanted if not kinds or record.kind in kinds]
