"""Security Hub as a channel. The sandbox checks each call against botocore's model and AWS's limits."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest

from idwarden.alerts.delivery import AlertSender
from idwarden.deployment import names
from idwarden.model import Cause, Finding, Outcome, Record, Severity, Trigger
from idwarden.model.records import new_id
from idwarden.primitives.clock import HOUR, iso
from idwarden.store.audit import Query
from idwarden_cdk.blueprint import SANDBOX, blueprint
from idwarden_cdk.settings import SettingsError, Subscriber
from idwarden_cli.sandbox.deployment import shipped_blueprint
from tests.lab import DAY_LONG, HOME, WEB, Established


@pytest.fixture(scope="module")
def synthesized():
    subscribers = [
        Subscriber(security_hub=True, min_severity="medium"),
        Subscriber(pagerduty_secret="pd", pagerduty_region="eu"),
    ]
    return blueprint(replace(SANDBOX, subscribers=subscribers))


@pytest.fixture
def lab(synthesized):
    lab = Established(blueprint=synthesized)
    lab.transport()("secretsmanager", "CreateSecret", Name="pd", SecretString="synthetic")
    yield lab
    lab.assert_nothing_failed()


def findings(lab, seconds=30):
    lab.run(seconds)
    return lab.transport()("securityhub", "GetFindings")["Findings"]


def drifted(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h", auth_session_validity="3m")
    client.save(AccessTokenValidity=2)
    return client


def add_alert(lab, text="A synthetic finding.", severity=Severity.HIGH):
    now, found = lab.clock.now(), (Finding("value_changed", severity, text, fix=text),)
    record = Record(
        new_id(now),
        iso(now),
        "OidcProvider",
        f"{WEB}/global/oidc/{text[:200]}",
        WEB,
        "global",
        Outcome.DRIFTED,
        Trigger(Cause.EVENT),
    )
    lab.connection().runtime.audit.add(replace(record, severity=severity, findings=found, name=text, alert=True))


def test_an_incident_is_one_finding_from_its_start_to_its_end(lab):
    client = drifted(lab)
    [opened] = findings(lab, 5)
    assert (opened["RecordState"], opened["AwsAccountId"], opened["Severity"]["Label"]) == ("ACTIVE", HOME, "HIGH")
    assert (
        opened["Id"] == f"idwarden/{lab.alert()['incident_id']}"
        and opened["ProductFields"]["idwarden/Account"] == WEB
    )
    client.save(AuthSessionValidity=9)
    [updated] = findings(lab, 60)
    assert "9m" in updated["Description"] and updated["UpdatedAt"] > opened["UpdatedAt"]
    client.save(AccessTokenValidity=24)
    [milder] = findings(lab, 60)  # below the filter, and no alert
    assert (milder["RecordState"], milder["FindingProviderFields"]["Severity"]["Label"]) == ("ACTIVE", "LOW")
    client.save(AuthSessionValidity=3)
    [ended] = findings(lab, 60)
    assert (ended["Id"], ended["CreatedAt"], ended["RecordState"]) == (
        opened["Id"],
        opened["CreatedAt"],
        "ARCHIVED",
    )


def test_the_filter_holds(lab):
    add_alert(lab, severity=Severity.LOW)
    assert findings(lab) == []


def test_only_the_findings_that_failed_are_sent_again(lab):
    for _ in range(5):
        add_alert(lab)
    lab.security_hub.next_failures, calls = 2, lab.watch_calls()
    assert len(findings(lab, 5)) == 5
    assert [len(each["Findings"]) for _, each in calls if each.operation == "BatchImportFindings"] == [5, 2]


@pytest.mark.parametrize("error", ["TooManyRequestsException", "InvalidAccessException"])
def test_a_retry_after_an_outage_does_not_reopen_an_incident_and_other_channels_go_on(lab, error):
    lab.failures_expected = True
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    lab.fail("BatchImportFindings", error)
    client.save(AccessTokenValidity=2)
    assert findings(lab) == [] and len(lab.alerts()) == 1
    lab.heal()
    client.save(AccessTokenValidity=24)
    assert [each["RecordState"] for each in findings(lab)] == ["ARCHIVED"]
    assert [each["RecordState"] for each in findings(lab, HOUR)] == ["ARCHIVED"]
    assert not lab.sqs.queues[names.DELIVERY_QUEUE].messages


def test_a_storm_of_huge_alerts_keeps_to_the_limits(lab):
    for _ in range(150):
        add_alert(lab, "\U0001f600\x1b" * 5000)
    calls = lab.watch_calls()
    lab.run(60)
    times = [time for time, each in calls if each.service == "securityhub"]
    assert len(lab.security_hub.findings) == 150 and len(times) == 15
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.25


def test_a_test_alert_is_a_sample(lab):
    assert "security_hub" in lab.cli("alerts", "test").out
    assert [each["Sample"] for each in findings(lab)] == [True]


def test_only_a_deployment_that_asks_gets_the_permission(synthesized):
    assert "securityhub:BatchImportFindings" in json.dumps(synthesized)
    assert "securityhub" not in json.dumps(shipped_blueprint())


def test_pagerdutys_eu_endpoint_is_a_setting(lab):
    urls, runtime = [], lab.connection().runtime
    add_alert(lab)
    [route] = [each for each in lab.settings.routes if each.secret]
    AlertSender(runtime, lambda url, event: urls.append(url)).deliver(next(runtime.audit.search(Query())), route.id)
    assert urls == ["https://events.eu.pagerduty.com/v2/enqueue"]


@pytest.mark.parametrize(
    "subscribers",
    [
        [Subscriber(security_hub=False)],
        [Subscriber(security_hub=True)] * 2,
        [Subscriber(chat="a", pagerduty_region="eu")],
    ],
)
def test_settings_that_cannot_work_are_refused(subscribers):
    with pytest.raises(SettingsError):
        replace(SANDBOX, subscribers=subscribers)
