"""What holds for every registered kind."""

import json
from pkgutil import iter_modules

import grimp
import pytest

from idwarden import kinds
from idwarden.coverage.forwarding import OWN_READS, role_grants
from idwarden.kinds import KINDS
from idwarden.policy.parsing import parse_document
from idwarden_cli.sandbox import permissions
from tests.conformance.driver import SECRET, drivers
from tests.lab import DEPLOYERS, RECOMMENDED, RESPONDERS, caller, cli, codes

DRIVERS = drivers()
DEPLOYER, OUTSIDER = "deploy-platform", "mallory"
EDITS = [(name, field) for name, each in DRIVERS.items() for field in each.fields()]


@pytest.fixture(params=KINDS)
def name(request):
    return request.param


@pytest.fixture
def driver(lab, name):
    """A deployer has made the resource, in the recommended set-up."""
    lab.apply(RECOMMENDED)
    driver = DRIVERS[name](lab)
    driver.create(DEPLOYER)
    lab.settle()
    lab.alerts()
    return driver


def captured(driver):
    arguments = ("--kind", driver.kind, "--account", driver.account, "--output", "json")
    result = driver.lab.cli("capture", *arguments)
    assert result.status == 0, result.err
    [document] = [each for each in result.json if parse_document(each)[0].resource == driver.resource]
    return document


def manage(driver, mode, **settings):
    driver.lab.apply(driver.document(captured(driver)) | {"mode": mode, **settings})
    driver.lab.settle()
    driver.lab.alerts()


def live(driver):
    return driver.lab.cli("show", driver.resource, "--output", "json").json["live"]


def about(driver, records):
    return [record for record in records if record["resource"] == driver.resource]


def test_every_kind_has_a_driver():
    assert DRIVERS.keys() == KINDS.keys()


@pytest.mark.parametrize(("name", "field"), EDITS)
def test_g12_an_outsiders_edit_alerts_within_a_minute_with_their_name(lab, driver, field):
    before = live(driver)
    driver.edit(OUTSIDER, field)
    lab.run(58)
    alerts = about(driver, lab.alerts())
    assert {caller(alert) for alert in alerts} == {OUTSIDER}
    findings = [each for alert in alerts for each in alert["findings"] if (each["field"] or "").startswith(field)]
    assert findings and live(driver) != before
    assert KINDS[driver.kind].restores or all(each["fix"] for each in findings)


@pytest.mark.parametrize(("name", "field"), EDITS)
def test_g5_a_deployers_edit_is_quiet_and_becomes_desired(lab, driver, field):
    manage(driver, "enforce")
    driver.edit(DEPLOYER, field)
    edited = live(driver)
    lab.settle()
    lab.sweep()
    whoever = ["new_external_party"] * (field == "trust_policy")  # which alerts whoever did it
    assert ([each["why"] for each in lab.alerts()], lab.writes(), live(driver)) == (whoever, [], edited)
    assert lab.status(driver.resource)["outcome"] == "in_sync"


def test_g12_an_outsiders_deletion_and_creation_alert_with_their_name(lab, driver):
    for step in (driver.delete, driver.create) if driver.deletable else (driver.edit,):
        step(OUTSIDER)
        lab.run(58)
        assert OUTSIDER in {caller(alert) for alert in about(driver, lab.alerts())}
        lab.settle()
        lab.alerts()


def test_g2_g4_a_lost_event_is_made_up_for_and_alerts_once(lab, driver):
    manage(driver, "alert")
    lab.lose_events()
    driver.edit(OUTSIDER)
    for _ in range(2):
        lab.sweep()
        lab.settle()
    [alert] = about(driver, lab.alerts())
    assert (caller(alert), "missed_event" in codes(alert)) == (OUTSIDER, True)


def test_g2_a_repeated_event_is_one_record(lab, driver):
    lab.eventbridge.delays = lambda event: [0, 1, 600]
    driver.edit(OUTSIDER)
    lab.settle()
    records = lab.records("--resource", driver.resource, "--actor", OUTSIDER)
    assert len([each for each in records if each["changes"]]) == 1


def test_g5_a_responders_edit_is_alerted_and_held(lab, driver):
    manage(driver, "enforce", trusted_deployers=DEPLOYERS, break_glass_roles=RESPONDERS)
    driver.edit("break-glass")
    lab.settle()
    held = [each.get("held") for alert in about(driver, lab.alerts()) for each in alert["findings"]]
    assert ("break_glass" in held, lab.writes()) == (True, [])


def test_g8_a_failed_read_is_an_error(lab, driver):
    lab.lose_events()
    driver.edit(DEPLOYER)  # a sweep may pass over what has not changed
    lab.fail(driver.read, "AccessDeniedException")
    lab.sweep()
    assert lab.status(driver.resource)["outcome"] == "error"
    assert not {"deleted", "retired"} & {record["outcome"] for record in lab.records()}


def test_g9_no_secret_is_kept_or_printed(lab, driver):
    lab.cloudtrail.hides = set()
    if driver.deletable:
        driver.delete(DEPLOYER)
        driver.create(DEPLOYER)
    for field in driver.fields():
        driver.edit(OUTSIDER, field)
    lab.settle()
    assert SECRET not in lab.everything_kept() + json.dumps([captured(driver), live(driver)])


def test_g1_g10_g13_enforce_restores_in_time_or_says_that_it_only_watches(lab, driver):
    manage(driver, "enforce")
    before = live(driver)
    driver.edit(OUTSIDER)
    lab.run(lab.settings.timing.settle + 58)
    if KINDS[driver.kind].restores:
        assert (live(driver), about(driver, lab.alerts())[-1]["outcome"]) == (before, "restored")
    else:
        assert (lab.writes(), "watch_only" in codes(about(driver, lab.alerts())[0])) == ([], True)


def test_g10_alert_mode_writes_nothing(lab, driver):
    manage(driver, "alert")
    driver.edit(OUTSIDER)
    lab.settle()
    assert (lab.status(driver.resource)["outcome"], lab.writes()) == ("drifted", [])


def test_g14_an_outsiders_value_becomes_desired_only_by_accept(lab, driver):
    driver.edit(OUTSIDER)
    for _ in range(2):
        lab.settle()
        lab.sweep()
    assert lab.status(driver.resource)["incident_state"] == "open"
    assert lab.cli("accept", driver.resource, "--yes").status == 0
    lab.settle()
    assert lab.status(driver.resource)["incident_state"] != "open"


def test_what_is_captured_is_valid_and_checks_clean_until_it_drifts(lab, driver):
    document = driver.document(captured(driver))
    assert cli("validate", "-", stdin=json.dumps(document)).status == 0
    assert lab.with_documents("check", document).status == 0
    driver.edit(OUTSIDER)
    assert lab.with_documents("check", document).status == 2


def test_the_declared_permissions_are_the_ones_that_it_uses(lab, driver):
    """The sandbox refuses any call that the synthesized roles do not allow, which covers the other direction."""
    calls, kind = lab.watch_calls(), KINDS[driver.kind]
    manage(driver, "enforce", trusted_deployers=[], break_glass_roles=[])
    driver.edit(OUTSIDER)
    lab.settle()
    driver.use_every_right()
    lab.sweep("--kind", kind.name)
    lab.settle()
    # The CLI's reads are the reader role's too, unless the user's own credentials suffice.
    own = [
        request for _, request in calls if request.identity.name in ("idwarden-member", "idwarden-reader", "admin")
    ]
    used = {action for request in own for action, _ in permissions.needed(request, "key")}
    declared = {
        action for grant in role_grants([kind], [kind.name]) if grant not in OWN_READS for action in grant.actions
    }
    assert declared - used <= {"wafv2:GetWebACL"}  # a right that another call needs, which has a test of its own
    assert "error" not in {record["outcome"] for record in lab.records("--resource", driver.resource)}


def test_only_its_own_folders_and_the_registry_import_a_kind(name):
    package = next(
        each.name
        for each in iter_modules(kinds.__path__)
        if getattr(getattr(kinds, each.name), "KIND", None) is KINDS[name]
    )
    graph = grimp.build_graph("idwarden", "idwarden_cdk", "idwarden_cli", cache_dir=None)
    own = {f"idwarden.kinds.{package}", *graph.find_descendants(f"idwarden.kinds.{package}")}
    importers = {importer for module in own for importer in graph.find_modules_that_directly_import(module)} - own
    place = f"idwarden_cli.kinds.{package}."
    assert {each for each in importers if not each.startswith(place)} == {"idwarden.kinds"}
