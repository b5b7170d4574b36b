"""Gathered administrators whose alert is overdue, because the resource that was to send it cannot be looked at."""

from idwarden.engine.record.drafting import gathered_findings
from idwarden.model import Cause, Outcome, Trigger
from idwarden.notices.rules import Why
from idwarden.primitives.frozen import replace
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record
from idwarden.store.announced import read_announced


def release_overdue(runtime: Runtime) -> None:
    stored, timing = read_announced(runtime.table), runtime.settings.timing
    latest = runtime.clock.now() - timing.digest - timing.longest_wait
    overdue = {
        key: each for key, each in stored.value.gathered.items() if each.findings and each.alerted_at < latest
    }
    if not overdue:
        return
    records = (
        deployment_record(
            runtime,
            "access",
            Outcome.UNMANAGED,
            each.trigger or Trigger(Cause.SWEEP),
            *gathered_findings(each),
            why=Why.FURTHER_GRANTS,
            actor=each.actor,
            affected_accounts=each.accounts,
        )
        for each in overdue.values()
    )
    rest = {key: each for key, each in stored.value.gathered.items() if key not in overdue}
    stored.set(replace(stored.value, gathered=rest), *map(runtime.audit.adding, records))
