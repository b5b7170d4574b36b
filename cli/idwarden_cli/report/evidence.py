"""All that a report reads from the deployment. The sections are worked out from this alone."""

from collections.abc import Callable
from dataclasses import dataclass

from idwarden.aws.directory import Directory
from idwarden.config.documents import Config
from idwarden.coverage.forwarding import COVERAGE
from idwarden.deployment.settings import Settings
from idwarden.model import GLOBAL, Cause, Outcome, Place, Record
from idwarden.primitives.clock import DAY, epoch, iso
from idwarden.primitives.codec import decode
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden.store.configs import Version
from idwarden.store.fleet import read_fleet
from idwarden.store.memo import StoredMemo
from idwarden_cli.statuses import statuses


@dataclass(frozen=True)
class Evidence:
    since: float
    until: float
    now: float
    installed: float | None
    settings: Settings
    directory: Directory
    records: list[Record]  # of the period, newest first
    coverage: list[Record]  # of the period's whole days
    open: list[Record]  # the last word on each incident that was open when the period ended
    statuses: list[Record]  # as they are now
    configs: dict[str, Config]  # likewise
    pauses: list[Record]  # every pause and resume that is still kept, oldest first
    versions: dict[str, list[Version]]  # of whatever may have been waived or exempt, oldest first

    @property
    def watched_since(self) -> float:
        """The period, less the time before the first sweep or record."""
        first = epoch(self.records[-1].time) if self.records else self.until
        return max(self.since, min(self.installed or first, first))


def gather(runtime: Runtime, since: float, until: float, progress: Callable[[int], None]) -> Evidence:
    """Reads on to the present: what ended after the period tells what was still going on in it."""
    now, first, last = runtime.clock.now(), iso(since), iso(until)
    read = []
    for record in runtime.audit.search(Query(since=since - since % DAY)):
        read.append(record)
        if len(read) % 500 == 0:
            progress(len(read))
    current, configs = statuses(runtime, [], []), runtime.configs.everything()
    # The stored list of accounts, because an auditor may not be allowed to ask Organizations.
    stored = StoredMemo(runtime.table, runtime.cloud, runtime.policies).get("directory")
    restores = Place(runtime.settings.account, GLOBAL, "idwarden").resource("restores")
    return Evidence(
        since=since,
        until=until,
        now=now,
        installed=read_fleet(runtime.table).value.installed,
        settings=runtime.settings,
        directory=decode(Directory, stored) if stored else Directory(now),
        records=[each for each in read if first <= each.time <= last],
        coverage=[each for each in read if each.kind == COVERAGE and each.time[:10] <= last[:10]],
        open=_open_at(runtime, until, current, [each for each in read if each.time > last]),
        statuses=current,
        configs=configs,
        pauses=list(runtime.audit.search(Query(restores)))[::-1],
        versions={each: list(runtime.configs.versions(each))[::-1] for each in _excusable(configs, read)},
    )


def _open_at(runtime: Runtime, until: float, current: list[Record], later: list[Record]) -> list[Record]:
    last, found = iso(until), {}
    for record in (*later, *(each for each in current if each.incident_state == "open")):
        if record.incident_opened and record.incident_opened <= last:
            found[record.incident_id] = record

    def as_it_was(record: Record) -> Record:
        if record.time <= last:
            return record
        earlier = runtime.audit.search(Query(record.resource, until=until), 5)
        return next((each for each in earlier if each.incident_id == record.incident_id), record)

    return [*map(as_it_was, found.values())]


def _excusable(configs: dict[str, Config], records: list[Record]) -> list[str]:
    standing = {each.resource for each in configs.values() if each.kind == "Waiver" or each.exemption}
    edited = {
        each.resource
        for each in records
        if each.outcome is Outcome.CONFIG_CHANGED and (each.kind == "Waiver" or each.trigger.type is Cause.COMMAND)
    }
    return sorted(standing | edited)
