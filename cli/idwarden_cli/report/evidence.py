"""All that a report reads from the deployment. Records are read once, and each section keeps only what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from idwarden.config.documents import Config
from idwarden.coverage.forwarding import COVERAGE
from idwarden.model import GLOBAL, Cause, Outcome, Place, Record
from idwarden.primitives.clock import DAY, epoch, iso
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden.store.configs import Version
from idwarden.store.fleet import read_fleet
from idwarden_cli.connection import stored_directory
from idwarden_cli.outside_pipeline import OutsidePipeline
from idwarden_cli.report.access import AccessSection, access_section
from idwarden_cli.report.coverage import CoverageDays
from idwarden_cli.report.incidents import Stories
from idwarden_cli.report.listing import Listing
from idwarden_cli.report.outsiders import Outsiders
from idwarden_cli.report.period import Period
from idwarden_cli.statuses import statuses

_EARLIER_RECORDS = 50  # of an open incident that began before the period


@dataclass(frozen=True)
class Evidence:
    period: Period
    records: int  # of the period
    listing: Listing
    stories: Stories
    outsiders: Outsiders
    coverage: CoverageDays
    access: AccessSection
    open: list[Record]  # the last word on each incident that was open when the period ended
    statuses: list[Record]  # as they are now
    pauses: list[Record]  # every pause and resume that is still kept, oldest first
    versions: dict[str, list[Version]]  # of whatever may have been waived or exempt, oldest first


def gather(
    runtime: Runtime, since: float, until: float, progress: Callable[[int], None], account: str | None = None
) -> Evidence:
    """Reads on to the present: what ended after the period tells what was still going on in it."""
    now, first, last = runtime.clock.now(), iso(since), iso(until)
    current, directory = (
        statuses(runtime, [], [account] if account else [], affecting=True),
        stored_directory(runtime),
    )
    listing, stories, outsiders, coverage = Listing(), Stories(), Outsiders(), CoverageDays()
    outside, excused = OutsidePipeline(runtime), set[str]()
    open = {each.incident_id: each for each in current if each.incident_state == "open" and _began_by(each, last)}
    records, oldest = 0, last
    for read, record in enumerate(runtime.audit.search(Query(since=since - since % DAY)), 1):
        if read % 500 == 0:
            progress(read)
        if _may_excuse(record):
            excused.add(record.resource)
        if account and not record.concerns(account):
            outside.note_failures(record)
            continue
        if record.kind == COVERAGE and record.time[:10] <= last[:10]:
            coverage.add(record)
        if record.time > last and _began_by(record, last):
            open.setdefault(record.incident_id, record)
        if first <= record.time <= last:
            records, oldest, call = records + 1, record.time, outside.pick(record)
            row = listing.add(
                call or record,
                important=bool(call) or record.incident_id in open,
                ended=record.incident_id not in open,
            )
            stories.add(record, row)
            if call:
                outsiders.add(call, row)
    still_open = [_completed(runtime, each, since, until, listing, stories) for each in open.values()]
    restores = Place(runtime.settings.account, GLOBAL, "idwarden").resource("restores")
    excused |= _standing_excuses(runtime.configs.everything())
    period = Period(
        since,
        until,
        now,
        read_fleet(runtime.table).value.installed,
        epoch(oldest),
        runtime.settings,
        directory,
        account,
    )
    return Evidence(
        period=period,
        records=records,
        listing=listing,
        stories=stories,
        outsiders=outsiders,
        coverage=coverage,
        access=access_section(runtime, period),
        open=still_open,
        statuses=current,
        pauses=list(runtime.audit.search(Query(restores)))[::-1],
        versions={each: list(runtime.configs.versions(each))[::-1] for each in sorted(excused)},
    )


def _began_by(record: Record, time: str) -> bool:
    return record.incident_opened is not None and record.incident_opened <= time


def _completed(
    runtime: Runtime, record: Record, since: float, until: float, listing: Listing, stories: Stories
) -> Record:
    """An open incident as it was when the period ended. Its records from before the period are listed too."""
    opened = epoch(record.incident_opened or record.time)
    if opened < int(since):
        earlier = runtime.audit.search(Query(record.resource, since=opened, until=int(since) - 1), _EARLIER_RECORDS)
        for each in islice((each for each in earlier if each.incident_id == record.incident_id), _EARLIER_RECORDS):
            stories.add_earlier(each, listing.add(each, important=True, earlier=True))
    if record.time <= iso(until):
        return record
    earlier = runtime.audit.search(Query(record.resource, until=until), 5)
    return next((each for each in earlier if each.incident_id == record.incident_id), record)


def _may_excuse(record: Record) -> bool:
    return record.outcome is Outcome.CONFIG_CHANGED and (
        record.kind == "Waiver" or record.trigger.type is Cause.COMMAND
    )


def _standing_excuses(configs: dict[str, Config]) -> set[str]:
    return {each.resource for each in configs.values() if each.kind == "Waiver" or each.exemption}
