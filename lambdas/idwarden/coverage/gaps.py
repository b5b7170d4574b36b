"""Holes that many accounts share, and that one change of settings or one upgrade closes. Each is one incident."""

from collections.abc import Callable, Collection
from dataclasses import field
from json import dumps

from idwarden.aws.directory import Directory, account_name
from idwarden.coverage.forwarding import COVERAGE, checked_regions
from idwarden.deployment.settings import Settings
from idwarden.model import GLOBAL, Cause, Finding, Mode, Outcome, Place, Severity, Trigger
from idwarden.model.records import shortened
from idwarden.notices.facts import Facts
from idwarden.notices.rules import about_incident
from idwarden.primitives.codec import encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import count, series
from idwarden.runtime import Runtime
from idwarden.runtime.deployment_records import deployment_record
from idwarden.store.index import STATUS, index_key
from idwarden.store.state import Incident
from idwarden.store.versioned import Versioned, compare_and_swap, read_versioned

MANAGEMENT, REGIONS, UPGRADES = "management_account_not_covered", "region_not_covered", "template_outdated"
UPGRADE_FIX = "Run cdk deploy, or update the member stack from the new idwarden-member.json."

Places = dict[str, tuple[str, ...]]  # regions by account


@frozen
class Gap:
    places: Places = field(default_factory=dict)
    incident: Incident | None = None


def gap_of(runtime: Runtime, code: str) -> Versioned[Gap]:
    return _stored(runtime, _TOPICS[code][0])


def _stored(runtime: Runtime, topic: str) -> Versioned[Gap]:
    resource = Place(runtime.settings.account, GLOBAL, "coverage").resource(topic)
    return read_versioned(runtime.table, resource, "gap", Gap())


def note(runtime: Runtime, code: str, account: str, searched: Collection[str], found: Collection[str]) -> None:
    """Of the regions that were `searched` in one account, the gap is in those that were `found`."""

    def edit(places: Places) -> Places:
        return places | {account: tuple(sorted(set(places.get(account, ())).difference(searched).union(found)))}

    _change(runtime, *_TOPICS[code], edit)


def note_intake(runtime: Runtime, findings: list[Finding]) -> None:
    places = {runtime.settings.account: tuple(each.code for each in findings)}
    _change(runtime, "intake", lambda places: findings, lambda earlier: places)


def review(runtime: Runtime, organization: Directory) -> None:
    """What follows from the settings and the list of accounts alone."""
    settings, management = runtime.settings, uncovered_management(runtime.settings, organization)
    covered = set(organization.covered(settings))

    def keeping(wanted: Callable[[str], bool]) -> Callable[[Places], Places]:
        return lambda places: {id: tuple(filter(wanted, each)) for id, each in places.items() if id in covered}

    _change(runtime, *_TOPICS[MANAGEMENT], lambda places: {management: (GLOBAL,)} if management else {})
    _change(runtime, *_TOPICS[REGIONS], keeping(settings.should_search))
    _change(runtime, *_TOPICS[UPGRADES], keeping(checked_regions(settings).__contains__))


def uncovered_management(settings: Settings, organization: Directory) -> str | None:
    """Its ID, unless it is covered or the settings leave it out on purpose."""
    undecided = settings.organization_id and settings.include_management_account is None
    accounted_for = (*organization.covered(settings), *settings.excluded_accounts)
    return organization.management if undecided and organization.management not in accounted_for else None


def management_findings(places: Places) -> list[Finding]:
    return [
        Finding(
            MANAGEMENT,
            Severity.HIGH,
            f"The management account {account} is not covered. Its own roles and providers are not watched, and "
            "what it changes in Identity Center waits for a sweep, which cannot say who did it.",
            fix="Deploy the member template there as a plain stack, and set include_management_account to true. "
            "To leave it out on purpose, set that to false.",
        )
        for account in places
    ]


def region_findings(places: Places) -> list[Finding]:
    return [
        Finding(
            REGIONS,
            Severity.HIGH,
            f"There are Cognito resources in {region}, which is not covered. They were found in "
            f"{series(accounts := sorted(id for id in places if region in places[id]))}.",
            fix=f"Add {region} to the regions setting or, to leave it out on purpose, to unguarded_regions.",
            details={"region": region, "accounts": accounts},
            marks=(f"{REGIONS} {region}",),
        )
        for region in sorted({region for regions in places.values() for region in regions})
    ]


def _upgrade_findings(places: Places) -> list[Finding]:
    message = (
        f"Members still have an earlier member template, so what this version adds is not guarded there. So far "
        f"that is {count(len(places), 'account')}: {series(sorted(places))}."
    )
    finding = Finding(UPGRADES, Severity.MEDIUM, message, fix=UPGRADE_FIX, details={"accounts": sorted(places)})
    return [finding] if places else []


_TOPICS = {
    MANAGEMENT: ("management-account", management_findings),
    REGIONS: ("regions", region_findings),
    UPGRADES: ("upgrades", _upgrade_findings),
}


def _change(
    runtime: Runtime, topic: str, findings_of: Callable[[Places], list[Finding]], edit: Callable[[Places], Places]
) -> None:
    def write(stored: Versioned[Gap]) -> None:
        places = {account: regions for account, regions in edit(stored.value.places).items() if regions}
        if places == stored.value.places:
            return
        findings = findings_of(places)
        notice = about_incident(
            stored.value.incident, Facts(findings=tuple(findings)), Mode.ALERT, runtime.clock.now()
        )
        record = deployment_record(
            runtime, topic, Outcome.ERROR if places else Outcome.IN_SYNC, Trigger(Cause.SWEEP), *findings
        )
        record = replace(
            notice.told_by(record),
            kind=COVERAGE,
            resource=stored.pk,
            name=f"coverage ({topic})",
            account_name=account_name(runtime.cloud, record.account),
        )
        view = dumps(encode(shortened(replace(record, alert=False, why=None), 30_000))) if places else None
        shelf = index_key(STATUS, stored.pk) if places else None
        saving = stored.setting(Gap(places, notice.still_open), shelf=shelf, view=view)
        runtime.table.write(saving, *([runtime.audit.adding(record)] if notice.changed else []))

    compare_and_swap(lambda: _stored(runtime, topic), write)
