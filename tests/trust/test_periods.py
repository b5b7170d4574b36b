"""When a role becomes suspect by itself, and what `accept` ends."""

import pytest

from idwarden.model import Actor, Standing
from idwarden.primitives.clock import DAY
from idwarden.primitives.frozen import replace
from idwarden.store.state import Origin
from tests.lab import ADMIN_POLICY, DEPLOYERS, HOME, RECOMMENDED, WEB, codes
from tests.trust.scenes import EVIL, LAMBDA, NEW, OPEN, accept, add_url, desired, distrust, held, role

PREVIEWS = {"kind": "Defaults", "name": "previews", "match": {"names": ["*-preview"]}}
DEV = ["arn:aws:iam::*:role/dev"]


def is_taken(lab, made):
    return any(
        "trust_taken" in codes(each) for each in lab.statuses("RoleTrust") if each["resource"] == made.resource
    )


def test_only_calls_from_the_takeover_on_are_suspect(lab, client):
    made = role(lab, "deploy-platform", "deploy-x")
    add_url(client, "deploy-x", NEW)
    made.update("intruder", LAMBDA, OPEN)
    add_url(client, "deploy-x")
    lab.settle()
    assert (NEW in desired(lab), EVIL in desired(lab)) == (True, False)


def test_resending_or_removing_a_way_in_opens_no_period(lab):
    made = role(lab, "deploy-platform", "deploy-x")
    made.update("deploy-platform", LAMBDA, OPEN)
    lab.settle()
    made.update("dev", OPEN, LAMBDA)
    made.update("dev", LAMBDA)
    lab.settle()
    assert not is_taken(lab, made)
    made.update("dev", LAMBDA, OPEN)
    lab.run(5)
    assert is_taken(lab, made)


def test_accepting_the_role_accepts_none_of_its_changes(lab):
    ops = lab.permission_set()
    lab.settle()
    made = role(lab, "intruder", "deploy-x", OPEN, HOME)
    ops.attach(ADMIN_POLICY, "deploy-x")
    lab.run(120)
    made.delete("break-glass")
    lab.run(60)
    accept(lab, made.resource)
    lab.settle()
    assert (ADMIN_POLICY in desired(lab), held(lab, ops.resource)) == (False, ["suspect_role"])


@pytest.mark.parametrize("pause", [120, DAY])
def test_a_colleagues_role_is_accepted_with_its_changes(lab, client, pause):
    made = role(lab, "dev", "deploy-x")
    add_url(client, "deploy-x", NEW)
    lab.run(pause)
    assert NEW in accept(lab, made.resource, "--with-changes").err
    lab.settle()
    assert (NEW in desired(lab), lab.cli("patch", client.resource).out, lab.cli("status").status) == (True, "", 0)


def test_trusting_its_maker_clears_the_role_and_its_changes(lab, client):
    made = role(lab, "dev", "deploy-x")
    add_url(client, "deploy-x", NEW)
    lab.settle()
    lab.apply(RECOMMENDED | {"trusted_role_creators": DEV})
    lab.settle()
    assert (is_taken(lab, made), NEW in desired(lab)) == (False, True)


def test_accept_does_not_cover_a_call_that_it_could_not_show(lab, client):
    made = role(lab, "dev", "deploy-x")
    lab.run(1000)
    lab.delay_events("intruder", 120)
    made.update("intruder", LAMBDA, OPEN)
    made.update("intruder", LAMBDA)
    accept(lab, made.resource)
    add_url(client, "deploy-x")
    lab.settle()
    assert (is_taken(lab, made), EVIL in desired(lab)) == (True, False)


def test_a_role_that_a_suspect_role_made_is_suspect_too_however_late_that_is_known(lab, client):
    since, made = lab.clock.now(), role(lab, "deploy-first", "deploy-second")
    add_url(client, "deploy-second")
    lab.run(2 * DAY)
    assert EVIL in desired(lab)
    distrust(lab, "deploy-first", since)
    assert (is_taken(lab, made), EVIL in desired(lab)) == (True, False)


def test_a_way_in_that_no_call_explains_is_suspect_from_the_read_before(lab, client):
    made = role(lab, "deploy-platform", "deploy-x")
    lab.settle()
    log, lab.cloudtrail.log = lab.cloudtrail.log, lambda *arguments: None
    made.update("intruder", LAMBDA, OPEN)
    lab.cloudtrail.log = log
    add_url(client, "deploy-x")
    lab.settle()
    lab.sweep()
    lab.settle()
    assert (is_taken(lab, made), EVIL in desired(lab)) == (True, False)


@pytest.mark.parametrize(
    ("more", "taken"),
    [({}, True), ({"trusted_role_creators": DEV}, False), ({"trusted_deployers": [*DEPLOYERS, *DEV]}, False)],
)
def test_a_deployer_cannot_make_a_role_that_is_trusted_more_widely_than_itself(lab, more, taken):
    lab.apply(RECOMMENDED | more, PREVIEWS | {"trusted_deployers": DEV})
    made = role(lab, "dev", "deploy-x-preview", OPEN)
    lab.settle()
    assert is_taken(lab, made) is taken


@pytest.mark.parametrize(
    ("maker", "opener", "taken"), [("dev", None, True), ("deploy-a", "dev", True), ("deploy-a", None, False)]
)
def test_a_name_that_becomes_trusted_is_judged_by_who_made_or_opened_its_role(lab, maker, opener, taken):
    made = role(lab, maker, "release")
    lab.run(60)
    if opener:
        made.update(opener, LAMBDA, OPEN)
    lab.run(10 * DAY)
    lab.apply(RECOMMENDED | {"trusted_deployers": [*DEPLOYERS, "arn:aws:iam::*:role/release"]})
    lab.settle()
    assert is_taken(lab, made) is taken


def test_a_takeover_that_an_earlier_version_stored_is_an_open_period(lab, client):
    made = role(lab, "deploy-platform", "deploy-x")
    lab.settle()
    runtime = lab.connection().runtime
    taken = Origin(Standing.OUTSIDER, lab.clock.now(), Actor(f"arn:aws:iam::{WEB}:role/intruder"), watched=True)
    state = runtime.resources.state(made.resource)
    shown = replace(state.shown, status=replace(state.shown.status, rests_on=None))
    runtime.table.write(runtime.resources.saving(made.resource, replace(state, taken=taken, shown=shown)))
    lab.run(5)
    add_url(client, "deploy-x")
    lab.settle()
    assert held(lab, client.resource) == ["suspect_role"]
    lab.sweep()
    assert is_taken(lab, made) and runtime.resources.state(made.resource).taken is None
    accept(lab, made.resource)
    assert not is_taken(lab, made)
