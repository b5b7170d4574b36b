"""What a release stored, in the middle of its incidents, carries on after an upgrade."""

import pytest

from idwarden.primitives.clock import DAY
from idwarden_cli.sandbox import wire
from tests.conformance.driver import drivers
from tests.conformance.drivers.role_trust import policy
from tests.lab import ADMIN_POLICY, DATA, OAUTH, WEB, caller, codes
from tests.release.incidents import play
from tests.release.snapshots import HERE


@pytest.fixture(params=sorted(HERE.glob("incidents-*.json")), ids=lambda path: path.stem)
def estate(lab, request):
    lab.deployed = True
    lab.lose_events()
    estate, sample = play(lab, deployed=False), wire.read_json(request.param.read_bytes())
    for name, items in sample["tables"].items():
        for item in items:
            lab.transport()("dynamodb", "PutItem", TableName=name, Item=item)
    lab.dynamodb.stream.clear()  # the release has sent those alerts
    for name, messages in sample["messages"].items():
        for visible_at, body in messages:
            lab.sqs.queues[name].send(body, visible_at - lab.clock.now())
    lab.heal()
    return estate


def open_incidents(lab):
    statuses = lab.cli("status", "--output", "json").json
    return {each["resource"]: each["incident_id"] for each in statuses if each.get("incident_state") == "open"}


def test_work_under_way_is_finished_and_open_incidents_are_not_alerted_again(lab, estate):
    before = open_incidents(lab)
    lab.settle()
    for _ in range(2):
        lab.sweep()
        lab.run(DAY)
    assert [(each["resource"], each["outcome"]) for each in lab.alerts()] == [(estate.waiting.resource, "restored")]
    assert (len(before), open_incidents(lab)) == (
        6,
        {resource: id for resource, id in before.items() if resource != estate.waiting.resource},
    )
    assert [sorted(each.live["CallbackURLs"]) for each in (estate.waiting, estate.adopting, estate.held)] == [
        OAUTH["CallbackURLs"][:length] for length in (3, 2, 1)
    ]
    assert len(lab.writes()) == len(lab.records("--outcome", "adopted", "--resource", estate.adopting.id)[:1]) == 1


def test_a_new_grant_joins_the_open_incident_at_once(lab, estate):
    incident = open_incidents(lab)[estate.baselined.resource]
    estate.baselined.assign(estate.guest, DATA, "intern", "USER")
    lab.run(4)
    alert = lab.alert()
    assert (caller(alert), alert["incident_id"], alert["severity"]) == ("intern", incident, "critical")
    assert "outsider_changed" in codes(alert)


def test_what_the_newly_watched_kinds_find_alerts_only_if_it_is_wrong_in_itself(lab, estate):
    """All of it was made and changed by outsiders, while the release did not watch it."""
    lab.lose_events()
    for kind in ("CognitoIdentityPool", "CognitoIdentityProvider", "CognitoUserPool", "IamUser", "SamlProvider"):
        driver = drivers()[kind](lab)
        driver.create("dev")
        driver.edit("dev")
    for name, account in (("vendor", "777700001111"), ("open", "*")):
        trust = policy({"Effect": "Allow", "Principal": {"AWS": account}, "Action": "sts:AssumeRole"})
        lab.role(WEB, "dev")("iam", "CreateRole", RoleName=name, AssumeRolePolicyDocument=trust)
        lab.role(WEB, "dev")("iam", "AttachRolePolicy", RoleName=name, PolicyArn=ADMIN_POLICY)
    lab.clock.sleep(60)
    lab.heal()
    lab.settle()
    for _ in range(2):
        lab.sweep()
        lab.run(DAY)
    alerts = [each for each in lab.alerts() if each["resource"] != estate.waiting.resource]
    assert [(each["name"], codes(each)) for each in alerts] == [("open", ["trust_too_wide"])]
