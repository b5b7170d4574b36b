"""Changes to the audit table, made in the sandbox by its administrator."""

import pytest

from idwarden.deployment import names
from idwarden.primitives.clock import DAY
from idwarden_cli.sandbox.request import Identity
from tests.lab import HOME, WEB, Lab, codes, finding


def dynamodb(lab, operation, **params):
    return lab.transport(Identity(HOME, "admin"))("dynamodb", operation, TableName=names.AUDIT_TABLE, **params)


def key_of(item):
    return {"pk": item["pk"], "sk": item["sk"]}


@pytest.fixture
def lab():
    lab = Lab()
    yield lab
    lab.assert_nothing_failed()


@pytest.fixture
def item(lab):
    lab.role(WEB, "deploy-web")("cognito-idp", "CreateUserPool", PoolName="pool")
    lab.run(2)
    lab.alerts()
    [item] = lab.dynamodb.tables[names.AUDIT_TABLE].items.values()
    return item


def test_a_changed_record_raises_a_critical_alert_that_holds_the_original(lab, item):
    [original] = lab.records()
    dynamodb(lab, "PutItem", Item=item | {"body": {"S": item["body"]["S"].replace("deploy-web", "somebody")}})
    lab.run()
    alert = lab.alert()
    assert (alert["severity"], finding(alert, "audit_tampered")["before"]) == ("critical", [original])
    assert "The audit trail was tampered with" in lab.sns.published[-1].subject


def test_removing_a_record_alerts_and_so_does_removing_the_alerts_record(lab, item):
    for _ in range(2):
        [only] = lab.dynamodb.tables[names.AUDIT_TABLE].items.values()
        dynamodb(lab, "DeleteItem", Key=key_of(only))
        lab.run(1)
        assert finding(lab.alert(), "audit_tampered")["records"] == [f"REMOVE {only['pk']['S']} {only['sk']['S']}"]


def test_bringing_the_expiry_forward_alerts(lab, item):
    dynamodb(lab, "PutItem", Item=item | {"expires": {"N": "1.5"}})
    lab.dynamodb.expire()
    lab.run()
    assert codes(lab.alert()) == ["audit_tampered"]


def test_a_record_is_kept_for_400_days_and_then_expires_quietly(lab, item):
    lab.run(399 * DAY)
    lab.dynamodb.expire()
    assert len(lab.records()) == 1
    lab.run(2 * DAY)
    assert lab.records() == []  # before TTL has come round to it
    lab.dynamodb.expire()
    lab.run()
    assert lab.dynamodb.stream[-1]["eventName"] == "REMOVE" and lab.alerts() == []


@pytest.mark.parametrize(
    "content", [{"body": {"S": "{"}}, {"body": {"S": "[]"}}, {"packed": {"B": b"junk"}}, {"format": {"N": "99"}}]
)
def test_an_unreadable_item_does_not_hide_a_removal_in_its_batch(lab, item, content):
    junk = {"pk": {"S": "junk"}, "sk": {"S": "junk"}, "format": item["format"]}
    dynamodb(lab, "PutItem", Item=junk | content)
    dynamodb(lab, "DeleteItem", Key=key_of(item))
    lab.run()
    assert [each.split()[0] for each in finding(lab.alert(), "audit_tampered")["records"]] == ["INSERT", "REMOVE"]


def test_a_copy_under_another_key_alerts_and_is_not_listed(lab, item):
    dynamodb(lab, "PutItem", Item=item | {"sk": {"S": item["sk"]["S"] + "0"}})
    lab.run()
    assert codes(lab.alert()) == ["audit_tampered"]
    assert len(lab.records("--kind", "CognitoUserPool")) == 1


def test_a_batch_that_is_retried_alerts_once(lab, item):
    lab.failures_expected = True
    lab.fail("PutItem", "InternalServerError", 1, after=True)
    dynamodb(lab, "DeleteItem", Key=key_of(item))
    lab.run(60)
    assert codes(lab.alert()) == ["audit_tampered"]


def test_each_account_gets_one_quiet_coverage_record_a_day(lab):
    lab.run(DAY - lab.clock.now() % DAY)
    for _ in range(4):
        lab.functions.tick()
        lab.run(DAY / 2)
    daily = [
        (each["account"], each["time"][:10]) for each in lab.records() if each["trigger"]["event_name"] == "daily"
    ]
    assert len(daily) == len(set(daily)) == 3 * 2 and lab.alerts() == []
