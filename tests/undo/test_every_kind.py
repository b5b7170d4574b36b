"""Each field of each kind goes back, after an outsider and after a stolen deployer."""

import pytest

from tests.trust.scenes import distrust
from tests.undo.scenes import (
    DRIVERS,
    live,
    made,
    news,
    open_incidents,
    quiet,
    results_but_for_secrets,
    undo,
)

# Its edit removes a provider that has a secret. `test_secrets.py` has that case.
WITH_A_SECRET = "supported_login_providers"
FIELDS = {kind: [each for each in driver.fields() if each != WITH_A_SECRET] for kind, driver in DRIVERS.items()}


@pytest.mark.parametrize("kind", DRIVERS)
def test_each_field_goes_back_by_itself_and_its_incident_ends(lab, kind):
    driver = made(lab, kind)
    quiet(lab)
    before, standing = live(lab, driver.resource), open_incidents(lab)
    for field in FIELDS[kind]:
        since, driver_before = lab.clock.now(), dict(vars(driver))
        driver.edit("intruder", field)
        lab.run(120)
        assert live(lab, driver.resource) != before and open_incidents(lab) != standing, field
        lab.alerts()

        result = undo(lab, "intruder", since)
        lab.settle()

        assert results_but_for_secrets(result) == {"undone"}, result.out
        assert live(lab, driver.resource) == before, field
        assert (open_incidents(lab), news(lab)) == (standing, []), field
        vars(driver).update(driver_before)


@pytest.mark.parametrize("actor", ["intruder", "deploy-stolen"])
def test_every_field_of_every_kind_goes_back_in_one_command(lab, actor):
    drivers = [made(lab, kind) for kind in sorted(DRIVERS) if kind != "DirectoryGroup"]
    since = quiet(lab)
    before, standing = [live(lab, each.resource) for each in drivers], open_incidents(lab)
    for driver in drivers:
        for field in FIELDS[driver.kind]:
            driver.edit(actor, field)
            lab.run(5)
    lab.settle()
    if actor == "deploy-stolen":
        distrust(lab, actor, since)
        lab.run(120)
    lab.alerts()

    result = undo(lab, actor, since)
    lab.settle()

    assert results_but_for_secrets(result) == {"undone"}, result.out
    assert [live(lab, each.resource) for each in drivers] == before
    assert {id: each for id, each in open_incidents(lab).items() if not id.endswith(actor)} == standing
    assert news(lab) == [] and lab.writes() == [] and "evil" not in lab.cli("export").out
    assert results_but_for_secrets(undo(lab, actor, since)) == set()
