"""One test or more for each guarantee in docs/architecture.md. G5 and G6 are in test_authorship.py."""

import json

import pytest

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.primitives.clock import HOUR
from idwarden_cli.sandbox.functions import Crash
from tests.lab import DAY_LONG, OAUTH, REGION, WEB, codes, finding, outcomes


@pytest.fixture
def client(lab):
    return lab.client(**DAY_LONG, **OAUTH).manage(access_token_validity="24h")


def before_our_write(lab, action):
    def intercept(request, proceed):
        if request.operation == "UpdateUserPoolClient" and request.identity.name.startswith("idwarden"):
            lab.intercept = lambda request, proceed: proceed()
            action()
        return proceed()

    lab.intercept = intercept


def test_g1_a_retry_reads_afresh(lab, client):
    lab.fail("UpdateUserPoolClient", "TooManyRequestsException", 1)
    client.save(AccessTokenValidity=2)
    lab.run()
    client.save(LogoutURLs=["https://new.example"])
    lab.settle()
    assert (client.live["AccessTokenValidity"], client.live["LogoutURLs"]) == (24, ["https://new.example"])
    assert outcomes(lab.alerts()) == ["restored"]


@pytest.mark.parametrize("event_arrives", [True, False])
def test_g1_a_write_that_overlapped_ours_is_alerted_with_its_values(lab, client, event_arrives):
    def overlap():
        if not event_arrives:
            lab.lose_events()
        client.save("colleague", LogoutURLs=["https://new.example"])

    before_our_write(lab, overlap)
    client.save(AccessTokenValidity=2)
    lab.settle()
    lab.sweep()
    restored, overlapped = lab.alerts()
    assert finding(overlapped, "write_overlap")["desired"] == {"logout_urls": ["https://new.example"]}
    assert (restored["outcome"], "colleague" in overlapped["actor"]["arn"]) == ("restored", True)


def test_g2_a_lost_event_is_made_up_for_by_the_sweep_and_the_history(lab, client):
    lab.lose_events()
    client.save(AccessTokenValidity=2)
    assert (lab.sweep().status, lab.alerts(), lab.writes()) == (2, [], [])
    lab.settle()
    alert = lab.alert()
    assert (alert["outcome"], alert["trigger"]["type"], "/dev/" in alert["actor"]["arn"]) == (
        "restored",
        "history",
        True,
    )
    assert "missed_event" in codes(alert)


def test_g2_an_event_that_comes_three_times_is_one_record(lab, client):
    lab.eventbridge.delays = lambda event: [0, 1, 600]
    before = len(lab.records())
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (outcomes(lab.alerts()), len(lab.records()) - before, len(lab.writes())) == (["restored"], 1, 1)


def test_a_worker_that_finds_the_lease_taken_leaves_its_change_to_the_holder(lab, client):
    def second_worker():
        client.save("colleague", AccessTokenValidity=3)
        reads = lab.watch_calls()
        lab.functions.step(names.EVENT_QUEUE)
        assert "DescribeUserPoolClient" not in [request.operation for _, request in reads]

    before_our_write(lab, second_worker)
    client.save(AccessTokenValidity=2)
    lab.run()
    assert len(lab.records("--actor", "colleague")) == 1


def test_a_worker_whose_lease_has_expired_commits_nothing(lab):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")

    def stall(request, proceed):
        reply = proceed()
        if request.operation == "DescribeUserPoolClient":
            lab.heal()
            lab.clock.sleep(300)
            client.save(AccessTokenValidity=24, LogoutURLs=["https://new.example"])
            lab.functions.step(names.EVENT_QUEUE)
        return reply

    lab.intercept, lab.failures_expected = stall, True
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (lab.writes(), client.live["LogoutURLs"]) == ([], ["https://new.example"])


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("call", range(9))
def test_g3_a_worker_may_die_at_any_call(lab, client, call, after):
    client.save(AccessTokenValidity=24)
    lab.run()
    made = []

    def die(request, proceed):
        if request.identity.name in ("idwarden-reconcile", "idwarden-member"):
            made.append(request.operation)
            if len(made) == call + 1:
                if after:
                    proceed()
                raise Crash
        return proceed()

    lab.intercept = die
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (client.live["AccessTokenValidity"], outcomes(lab.alerts()), len(lab.writes())) == (24, ["restored"], 1)


def test_g3_a_write_whose_reply_is_lost_is_not_made_twice(lab, client):
    lab.fail("UpdateUserPoolClient", "Unreachable", 1, after=True)
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (outcomes(lab.alerts()), len(lab.writes())) == (["restored"], 1)


def test_g4_an_incident_alerts_when_it_opens_grows_and_clears(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h", enable_token_revocation=True)
    for changes in (
        {"AccessTokenValidity": 2},
        {},
        {"EnableTokenRevocation": False},
        {"AccessTokenValidity": 24},
        {"EnableTokenRevocation": True},
    ):
        client.save(**changes)
        lab.run(5)
        lab.sweep()
    alerts = lab.alerts()
    assert [(alert["incident_state"], len(alert["findings"])) for alert in alerts] == [
        ("open", 1),
        ("open", 2),
        ("resolved", 0),
    ]
    assert (len({alert["incident_id"] for alert in alerts}), alerts[0]["would_restore"], lab.writes()) == (
        1,
        True,
        [],
    )


def test_audit_mode_records_and_rehearses_and_alerts_once_the_mode_is_raised(lab):
    client = lab.client(**DAY_LONG).manage("audit", access_token_validity="24h")
    client.save(AccessTokenValidity=2)
    lab.settle()
    [record] = lab.records("--outcome", "drifted")
    assert (record["would_restore"], lab.alerts(), lab.writes()) == (True, [], [])
    client.manage("alert", access_token_validity="24h")
    assert lab.alert()["outcome"] == "drifted"


def test_g7_it_stops_after_three_restores_and_names_its_rival(lab, client):
    for _ in range(5):
        client.save("rival", AccessTokenValidity=2)
        lab.run(60)
    lab.run(2 * HOUR)
    lab.sweep()
    alerts = lab.alerts()
    assert (outcomes(alerts), len(lab.writes())) == (["restored"] * 3 + ["restore_failed"], 3)
    assert "rival" in finding(alerts[-1], "restore_loop")["message"]
    assert (lab.cli("restore", client.id, "--yes").status, client.live["AccessTokenValidity"]) == (0, 24)


def test_g7_restores_that_are_hours_apart_are_no_fight(lab, client):
    for _ in range(5):
        client.save(AccessTokenValidity=2)
        lab.run(HOUR / 2)
    assert outcomes(lab.alerts()) == ["restored"] * 5


@pytest.mark.parametrize("code", ["AccessDeniedException", "TooManyRequestsException", "Unreachable"])
def test_g8_could_not_look_is_an_error_and_clears_nothing(lab, code):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    client.save(AccessTokenValidity=2)
    lab.run(5)
    opened = lab.alert()
    lab.fail("DescribeUserPoolClient", code)
    client.save("colleague", AccessTokenValidity=24)
    lab.run(600)
    alert = lab.alert()
    assert (alert["outcome"], alert["incident_id"], alert["findings"][0]["error_code"]) == (
        "error",
        opened["incident_id"],
        code,
    )
    assert (lab.cli("status").status, outcomes(lab.records("--actor", "colleague"))[0]) == (1, "error")
    lab.heal()
    lab.settle()
    assert lab.alert()["incident_state"] == "resolved"


def test_g8_a_moment_of_throttling_is_no_alert(lab, client):
    lab.fail("DescribeUserPoolClient", "TooManyRequestsException", 1)
    client.save(AccessTokenValidity=2)
    lab.run(60)
    alert = lab.alert()
    assert (alert["outcome"], "/dev/" in alert["actor"]["arn"]) == ("restored", True)


def test_g11_past_the_limit_restores_pause_until_somebody_resumes(lab):
    first = lab.client()
    clients = [first, *(lab.client(pool=first.pool) for _ in range(54))]
    lab.apply(*(each.document(access_token_validity="2h") for each in clients))
    lab.settle()
    [critical] = [alert for alert in lab.alerts() if alert["severity"] == "critical"]
    assert (len(lab.writes()), codes(critical)) == (25, ["restore_limit"])
    assert "would restore 30 resources" in lab.cli("resume").out
    lab.settle()
    assert len(lab.writes()) == 55


@pytest.mark.parametrize(
    ("command", "outcome"), [(["pause"], "drifted"), (["exempt", "web", "--reason", "Load test"], "exempted")]
)
def test_a_pause_or_exemption_holds_off_the_restore_until_it_expires(lab, client, command, outcome):
    assert lab.cli(*command, "--for", "2h").status == 0
    client.save(AccessTokenValidity=2)
    lab.run(2 * HOUR - 60)
    assert (lab.alert()["outcome"], lab.writes()) == (outcome, [])
    lab.run(120)
    assert lab.alert()["outcome"] == "restored"


@pytest.mark.parametrize("command", ["pause", "apply"])
def test_a_command_that_comes_between_the_read_and_the_write_stops_the_write(lab, client, command):
    def intercept(request, proceed):
        reply = proceed()
        if request.operation == "DescribeUserPoolClient":
            lab.heal()
            lab.cli("pause") if command == "pause" else lab.with_documents(
                "apply", client.document("alert", access_token_validity="24h"), flags=["--yes"]
            )
        return reply

    lab.intercept = intercept
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (outcomes(lab.alerts()), lab.writes()) == (["drifted"], [])


@pytest.mark.parametrize(
    "body",
    [
        "not json hunter2",
        "[]",
        "null",
        '{"detail": 1}',
        '{"change": {"kind": 1}}',
        "[" * 5000,
        '{"detail": {"eventName": "hunter2 x"}}',
    ],
    ids=range(7),
)
def test_a_malformed_message_is_set_aside_and_blocks_nothing(lab, client, body):
    queue = lab.sqs.queues[names.EVENT_QUEUE]
    queue.send(body)
    client.save(AccessTokenValidity=2)
    lab.run(5)
    alert = lab.alert()
    lab.settle()
    [record] = lab.records("--outcome", "error")
    assert (codes(record), alert["outcome"], queue.messages) == (["malformed_event"], "restored", {})
    assert "hunter2" not in lab.everything_kept()


def test_a_denied_call_without_parameters_is_still_recorded(lab):
    request = lab.request(lab.role(WEB, "intern").identity, "cognito-idp", "UpdateUserPoolClient", REGION, {})
    lab.cloudtrail.log(request, None, AwsError("AccessDenied", "no"))
    lab.run(5)
    assert (outcomes(lab.records("--actor", "intern")), json.loads(lab.cli("status", "--output", "json").out)) == (
        ["rejected"],
        [],
    )


def test_a_burst_is_read_once_a_batch_and_every_actor_is_recorded(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    for number in range(200):
        client.save(f"role-{number}", AuthSessionValidity=3 + number % 10)
    calls = lab.watch_calls()
    lab.run(60)
    assert sum(request.operation == "DescribeUserPoolClient" for _, request in calls) <= 22
    assert len({record["actor"]["role"] for record in lab.records("--actor", "role-")}) == 200


def test_an_event_takes_six_calls_in_sync_and_nine_with_a_restore(lab, client):
    def calls_for(**changes):
        client.save(**changes)
        calls = lab.watch_calls()
        lab.functions.step(names.EVENT_QUEUE)
        lab.heal()
        lab.run()
        return len(calls)

    calls_for()
    assert (calls_for(), calls_for(AccessTokenValidity=2)) == (6, 9)


def test_a_client_with_the_longest_lists_fits_the_tables_and_the_topic(lab):
    def urls():
        return [f"https://example.com/{lab.random.randbytes(500).hex()}" for _ in range(100)]

    client = lab.client(CallbackURLs=urls(), LogoutURLs=urls())
    client.manage("alert", callback_urls=client.live["CallbackURLs"], logout_urls=client.live["LogoutURLs"])
    for _ in range(4):
        client.save(CallbackURLs=urls(), LogoutURLs=urls())
        lab.run(5)
    assert outcomes(lab.alerts()) == ["drifted"] * 4
