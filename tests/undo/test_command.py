"""The command itself: asking, reach, order, failures, and the commands that alerts offer."""

import shlex

import pytest

from idwarden.aws.calls import AwsError
from idwarden.primitives.clock import iso
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.undo import late_calls
from tests.lab import ADMIN_POLICY, DATA, HOME, OAUTH, RECOMMENDED, VIEW_ONLY, WEB
from tests.trust.scenes import EVIL, NEW, OPEN, add_url, role
from tests.undo.scenes import DRIVERS, live, made, news, open_incidents, quiet, results, undo, writes_by


@pytest.fixture
def incident(lab):
    """An app client in each of two accounts, and an administrator grant."""
    lab.clients = [lab.client(account, **OAUTH) for account in (DATA, WEB)]
    lab.set, lab.user = lab.permission_set("admin"), lab.principal("User", "contractor")
    lab.set.attach(ADMIN_POLICY, "deploy-sso")
    since = quiet(lab)
    for client in lab.clients:
        add_url(client, "intruder")
    lab.set.assign(lab.user, WEB, "intruder", "USER")
    lab.settle()
    return since


def failing(lab, operation, error, times=1, account=None):
    left = [times]

    def intercept(request, proceed):
        is_meant = request.identity.name == "responder" and account in (None, request.account)
        if is_meant and operation in (None, request.operation) and left[0]:
            left[0] -= 1
            raise error
        return proceed()

    lab.intercept = intercept


def test_the_plan_starts_with_the_sessions_has_the_gravest_first_and_asks(lab, incident):
    result = lab.cli(
        "undo", "--actor", "intruder", "--since", iso(incident), "--role", "responder", "-o", "json", stdin="n\n"
    )
    order = [
        result.err.index(each)
        for each in ("AWSRevokeOlderSessions", "User contractor", "web-prod (111122223333)\n", "[y/N]")
    ]
    assert (result.status, results(result), order) == (1, ["planned"] * 3, sorted(order))
    assert (
        writes_by(lab) == []
        and lab.records("--resource", f"{HOME}/global/idwarden/guard")
        and "idwarden/undo" not in lab.everything_kept()
    )


def test_without_a_role_only_the_callers_own_account_is_written_to(lab, incident):
    result = undo(lab, "intruder", incident, role=None)
    assert (result.status, results(result)) == (2, ["by_hand", "by_hand", "undone"]) and "--role" in result.out
    assert lab.set.assigned(WEB) == set() and all(EVIL in each.live["CallbackURLs"] for each in lab.clients)


def test_somebody_who_may_not_store_the_plan_writes_nothing(lab, incident):
    auditor = lab.holder_of("idwarden-auditor")
    anywhere = {"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*"}]}
    result = undo(
        lab, "intruder", incident, identity=Identity(HOME, "auditor", policies=(*auditor.policies, anywhere))
    )
    assert (result.status, results(result), writes_by(lab)) == (1, ["planned"] * 3, [])


def test_a_denied_account_stops_no_other_and_the_rest_can_be_run_again(lab, incident):
    failing(lab, None, AwsError("AccessDeniedException", "synthetic"), 1000, DATA)
    result = undo(lab, "intruder", incident)
    assert result.status == 2
    assert {(each["resource"][:12], each["result"]) for each in result.json} == {
        (DATA, "failed"),
        (WEB, "undone"),
        (HOME, "undone"),
    }
    lab.heal()
    again = undo(lab, "intruder", incident)
    assert (again.status, [each["resource"] for each in again.json]) == (0, [lab.clients[0].resource])


@pytest.mark.parametrize(("times", "result"), [(3, "undone"), (1000, "failed")])
def test_a_throttled_write_is_tried_again_after_a_fresh_read(lab, incident, times, result):
    failing(lab, "UpdateUserPoolClient", AwsError("TooManyRequestsException", "synthetic"), times)
    assert {each["result"] for each in undo(lab, "intruder", incident).json if "cognito" in each["resource"]} == {
        result
    }


def test_ctrl_c_leaves_a_true_account(lab, incident):
    failing(lab, "UpdateUserPoolClient", KeyboardInterrupt())
    result = undo(lab, "intruder", incident)
    assert (result.status, results(result)) == (130, ["planned", "planned", "undone"])
    assert lab.set.assigned(WEB) == set(), "ways in are closed first"


def test_a_value_that_changes_between_the_plan_and_the_write_is_kept(lab, incident):
    client, done = lab.clients[0], []

    def meanwhile(request, proceed):
        if request.operation == "DeleteAccountAssignment" and not done:
            done.append(add_url(client, "deploy-web", NEW))
        return proceed()

    lab.intercept = meanwhile
    undo(lab, "intruder", incident)
    assert set(client.live["CallbackURLs"]) == {*OAUTH["CallbackURLs"], NEW}


def test_the_responders_own_role_comes_last(lab):
    client, own = lab.client(**OAUTH), role(lab, "deploy-platform", "responder", OPEN)
    since = quiet(lab)
    own.call("intruder", "iam", "AttachRolePolicy", RoleName="responder", PolicyArn=ADMIN_POLICY)
    add_url(client, "intruder")
    lab.settle()
    calls = lab.watch_calls()
    undo(lab, "intruder", since)
    written = [
        request.operation
        for _, request in calls
        if request.operation in ("UpdateUserPoolClient", "DetachRolePolicy")
    ]
    assert written == ["UpdateUserPoolClient", "DetachRolePolicy"]


def test_a_busy_history_is_searched_by_name(lab, monkeypatch):
    client = lab.client(**OAUTH)
    since = quiet(lab)
    monkeypatch.setattr(late_calls, "_MOST_PAGES", 0)
    lab.lose_events()
    add_url(client, "intruder")
    for number in range(60):
        lab.role(WEB, "app")("ssm", "PutParameter", client.region, Name=f"/app/{number}", Value="1", Type="String")
    calls = lab.watch_calls()
    assert results(undo(lab, "intruder", since)) == ["undone"]
    assert any("EventName" in str(request.params) for _, request in calls if request.operation == "LookupEvents")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("", "--actor and --since"),
        ("--actor intruder", "--actor and --since"),
        ("admin --since 1h", "--actor and --since"),
        ("--actor intrudr --since 1d", "knows no caller"),
        ("--actor intruder --since 1h --until 2h", "before --until"),
        ("--actor intruder --since soon", "not a time"),
        ("nothing-like-it", "No resource matches"),
    ],
)
def test_bad_arguments_change_nothing(lab, incident, arguments, said):
    result = lab.cli("undo", *arguments.split(), "--role", "responder", "--yes")
    assert (result.status, writes_by(lab)) == (1, []) and said in result.err


def test_restore_does_not_report_success_while_the_incident_stands(lab, incident):
    result = lab.cli("restore", "admin", "--yes")
    assert (
        result.status == 2 and "User contractor" in result.err and f"idwarden undo {lab.set.resource}" in result.err
    )
    assert "nothing to restore" not in result.err
    lab.set.attach(VIEW_ONLY, "intruder")
    lab.settle()
    assert lab.cli("restore", "admin", "--yes").status == 2 and VIEW_ONLY not in lab.set.live.managed


def offered(alert, purpose):
    [line] = {
        one["command"] for each in alert["findings"][:1] for one in each["commands"] if one["purpose"] == purpose
    }
    return shlex.split(line)[1:]


@pytest.mark.parametrize("purpose", ["keep", "undo"])
@pytest.mark.parametrize("kind", DRIVERS)
def test_an_alerts_command_ends_its_incident(lab, kind, purpose):
    driver = made(lab, kind)
    quiet(lab)
    if driver.resource in open_incidents(lab):
        lab.cli("accept", driver.resource, "--yes")
    before = live(lab, driver.resource)
    driver.edit("intruder")
    [alert] = [
        each
        for each in lab.alerts_within(120)
        if each["resource"] == driver.resource and each["actor"] and "intruder" in each["actor"]["arn"]
    ]
    assert not any(
        word in each["fix"] for each in alert["findings"] for word in ("aws ", "idwarden accept", "idwarden undo")
    )
    result = lab.cli(*offered(alert, purpose), stdin="y\n")
    lab.settle()
    assert result.status == 0, result.err
    assert (live(lab, driver.resource) == before, open_incidents(lab)) == (purpose == "undo", {})


def test_an_alerts_commands_leave_the_other_authors_values(lab):
    client = lab.client(**OAUTH)
    quiet(lab)
    client.save("break-glass", LogoutURLs=[])
    lab.run(120)
    lab.alerts()
    add_url(client, "intruder")
    [alert] = lab.alerts_within()
    alert["findings"].sort(key=lambda each: not each["new"])
    assert lab.cli(*offered(alert, "undo"), "--yes").status == 0
    assert (client.live["CallbackURLs"], client.live.get("LogoutURLs", [])) == (OAUTH["CallbackURLs"], [])


def test_a_deployers_new_administrator_is_undone_by_the_two_commands_of_its_alert(lab):
    found, user = lab.permission_set("admin"), lab.principal("User", "contractor")
    found.attach(ADMIN_POLICY, "deploy-sso")
    quiet(lab)
    found.assign(user, WEB, "deploy-sso", "USER")
    [alert] = lab.alerts_within(120)
    assert [lab.cli(*offered(alert, each), "--yes").status for each in ("distrust", "undo")] == [0, 2]
    lab.settle()
    assert found.assigned(WEB) == set() and ADMIN_POLICY in found.live.managed and open_incidents(lab) == {}


def test_an_id_takes_back_a_takeover_and_says_that_the_role_stays_suspect(lab):
    quiet(lab)
    taken = role(lab, "intruder", "deploy-mine", OPEN)
    lab.settle()
    result = lab.cli("undo", taken.resource, "--role", "responder", "--yes", "-o", "json")
    assert (result.status, results(result)) == (2, ["by_hand", "undone"]) and "idwarden accept" in result.out
    assert "Allow" not in str(live(lab, taken.resource)["trust_policy"])


def test_an_id_takes_back_declared_drift_of_a_kind_that_idwarden_only_watches(lab):
    pool = made(lab, "CognitoUserPool")
    identity = {"account": WEB, "region": "eu-west-1", "user_pool_id": pool.id}
    lab.apply(RECOMMENDED, {"kind": pool.kind, **identity, "spec": {"deletion_protection": "ACTIVE"}})
    quiet(lab)
    assert results(lab.cli("undo", pool.id, "--role", "responder", "--yes", "-o", "json")) == ["undone"]
    lab.settle()
    assert (live(lab, pool.resource)["deletion_protection"], open_incidents(lab), news(lab)) == ("ACTIVE", {}, [])
