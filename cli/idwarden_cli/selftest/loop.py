"""The checks that every kind shares: that the deployment reads, hears of a call, and restores."""

from collections.abc import Callable

from idwarden.config.documents import Body
from idwarden.model import Outcome, Record
from idwarden.primitives.clock import epoch
from idwarden.store.fleet import read_fleet
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch


def check_reads(scratch: Scratch, results: Results, resources: list[str]) -> bool:
    def is_read(resource: str) -> bool:
        status = scratch.state(resource).shown.status
        return bool(status and status.owner == scratch.name and status.outcome is not Outcome.ERROR)

    read = scratch.wait("the first read", lambda: all(map(is_read, resources)))
    statuses = [scratch.state(each).shown.status for each in resources if not is_read(each)]
    said = " ".join(finding.message for each in statuses if each for finding in each.findings)
    return results.judge(
        "member_role_reads", read, "The deployment read them.", said or "The deployment never looked at them."
    )


def check_event(scratch: Scratch, results: Results, name: str, call: Made) -> Record | None:
    record = scratch.record_of_event(call)
    delay = max(0, epoch(record.time) - call.time) if record else 0
    results.judge(
        name,
        record,
        f"{call.operation} was recorded after {delay:.0f} s.",
        f"No event of {call.operation} arrived within {scratch.patience:.0f} s.",
    )
    return record


def check_restore(
    scratch: Scratch, results: Results, name: str, identity: Body, spec: Body, is_back: Callable[[], bool]
) -> bool:
    """The resource must already differ from `spec`."""
    runtime = scratch.runtime
    if identity["kind"] not in runtime.settings.restorable:
        results.skip(f"{identity['kind']} is not among the deployment's restorable_kinds.", name)
        return False
    if read_fleet(runtime.table).value.pause_at(scratch.clock.now()):
        results.skip("Restores are paused.", name)
        return False
    resource, ends = scratch.declare(identity, spec, "enforce"), (Outcome.RESTORED, Outcome.RESTORE_FAILED)
    ended = scratch.wait("a restore", lambda: scratch.record(resource, lambda each: each.outcome in ends))
    restored = bool(ended and ended.outcome is Outcome.RESTORED and is_back())
    scratch.declare(identity, {})
    said = " ".join(each.message for each in ended.findings) if ended else "No restore ended in time."
    return results.judge(name, restored, "The value is back.", said)
