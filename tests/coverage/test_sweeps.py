from collections import Counter
from itertools import pairwise

import pytest

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.kinds import KINDS
from idwarden_cli.sandbox.functions import LOG, Crash
from idwarden_cli.sandbox.services.organizations import WORKLOADS
from tests.coverage.deployments import resettle, ticks
from tests.lab import DATA, DAY_LONG, HOME, RECOMMENDED, REGION, WEB, codes, outcomes

COGNITO = ("--kind", "CognitoAppClient", "--account", WEB)


def unheard_clients(lab, number, pool=None):
    lab.lose_events()
    first = lab.client(pool=pool)
    clients = [first, *(lab.client(pool=first.pool) for _ in range(number - 1))]
    lab.heal()
    return clients


def known(lab):
    listed = lab.cli("status", "--output", "json").json
    return {
        each["resource"]: each["outcome"]
        for each in listed
        if each["kind"] in KINDS and KINDS[each["kind"]].restores
    }


def test_a_sweep_discovers_resources_of_every_kind_and_alerts_nobody(lab):
    lab.lose_events()
    made = [lab.client(), lab.client(DATA, "us-west-2"), lab.provider(), lab.permission_set()]
    assert known(lab) == {}
    assert lab.sweep().status == 0
    assert known(lab) == {each.resource: "unmanaged" for each in made}
    assert lab.alerts() == lab.writes() == []


def test_a_sweep_goes_past_an_empty_page_that_carries_a_token(lab):
    crowd = unheard_clients(lab, 60)
    for each in crowd:
        each.live["ClientType"] = "DCR"
    wanted = [*unheard_clients(lab, 2, crowd[0].pool), *unheard_clients(lab, 1)]
    calls = lab.watch_calls()
    lab.sweep(*COGNITO)
    assert known(lab).keys() == {each.resource for each in wanted}
    assert [each["UserPoolId"] for _, each in calls if each.operation == "ListUserPoolClients"] == [
        each.pool for each in wanted
    ]


def test_a_sweep_notices_a_deletion_for_which_no_event_came(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    lab.lose_events()
    client.call("DeleteUserPoolClient")
    lab.sweep()
    lab.settle()
    assert lab.status(client.resource)["outcome"] == "deleted"


def test_a_sweep_resumes_after_a_crash_and_repeats_one_shift_at_most(lab):
    clients, reads = unheard_clients(lab, 40), []
    lab.run(2 * 86400)  # so that no change is recent enough to be looked for

    def crash_once(request, proceed):
        if request.operation == "DescribeUserPoolClient":
            reads.append(request["ClientId"])
            if len(reads) == 26:
                raise Crash
        return proceed()

    lab.intercept = crash_once
    assert lab.sweep(*COGNITO).status == 0
    assert known(lab).keys() == {each.resource for each in clients}
    assert 40 < len(reads) <= 40 + 11


@pytest.mark.parametrize("sweeps", [1, 3])
def test_sweeps_call_cognito_once_a_second_at_most_however_many_are_asked_for(lab, sweeps):
    unheard_clients(lab, 25)
    calls = lab.watch_calls()
    for _ in range(sweeps):
        lab.cli("sweep", *COGNITO)
    lab.run(600)
    times = [time for time, each in calls if (each.service, each.region) == ("cognito-idp", REGION)]
    assert 25 < len(times) < 50
    assert min(later - earlier for earlier, later in pairwise(times)) >= 1


def test_a_sweep_writes_no_record_for_a_resource_that_has_not_changed(lab):
    lab.client(**DAY_LONG).manage(access_token_validity="24h")
    lab.client(), lab.provider(audiences=["a"]).manage(audiences=["a"]), lab.permission_set()
    lab.sweep()
    lab.settle()
    before = lab.records()
    lab.sweep()
    lab.settle()
    assert lab.records() == before


def test_ticks_sweep_only_what_is_due_and_leave_one_record_a_day(lab):
    calls = lab.watch_calls()
    ticks(lab, 25)
    counted = Counter(each.operation for _, each in calls if (each.account, each.region) == (WEB, REGION))
    assert (counted["ListUserPools"], counted["DescribeTrails"]) == (3 * 5, 2)  # three kinds list pools
    days = [each["time"][:10] for each in lab.records("--account", WEB)]
    assert len(days) == len(set(days)) == 2


def test_an_account_that_joins_is_swept_at_the_next_tick(lab):
    ticks(lab, 1)
    organization = lab.transport()
    account = organization("organizations", "CreateAccount", AccountName="new", Email="new@example.com")[
        "CreateAccountStatus"
    ]["AccountId"]
    organization(
        "organizations", "MoveAccount", AccountId=account, SourceParentId="r-ab12", DestinationParentId=WORKLOADS
    )
    lab.lose_events()
    client = lab.client(account)
    ticks(lab, 1)
    assert lab.status(client.resource)["account_name"] == "new"


def test_a_chain_whose_message_is_lost_is_counted_and_started_again(lab):
    clients = unheard_clients(lab, 15)
    lab.cli("sweep", *COGNITO)
    lab.functions.step(names.SWEEP_QUEUE)
    lab.sqs.queues[names.SWEEP_QUEUE].messages.clear()
    ticks(lab, 2)
    assert known(lab) == {}
    ticks(lab, 2)
    assert len(known(lab)) == len(clients)
    assert any("StalledSweeps" in line for line in LOG)


def test_two_writers_of_one_sweeps_progress_do_not_fail_each_other(lab):
    [client], raced = unheard_clients(lab, 1), []

    def race(request, proceed):
        if not raced and request.operation == "PutItem" and request["Item"]["pk"]["S"] == f"sweeps#{WEB}":
            raced.append(request)
            assert lab.functions.step(names.SWEEP_QUEUE)
        return proceed()

    lab.cli("sweep", *COGNITO), lab.cli("sweep", *COGNITO)
    lab.intercept = race
    lab.run(60)
    assert raced and client.resource in known(lab)
    assert not lab.sqs.queues[names.SWEEP_QUEUE].messages


def suspend(lab):
    lab.organizations.accounts[DATA].state = "SUSPENDED"
    return lambda: setattr(lab.organizations.accounts[DATA], "state", "ACTIVE")


def remove_role(lab):
    role = lab.site(DATA).roles.pop("idwarden-member")
    return lambda: lab.site(DATA).roles.update({"idwarden-member": role})


def deny_region(lab):
    lab.denied_regions.add((DATA, REGION))
    return lab.denied_regions.clear


@pytest.mark.parametrize(
    ("make_hole", "code"),
    [(suspend, "account_unavailable"), (remove_role, "role_unavailable"), (deny_region, "denied_by_policy")],
)
def test_a_hole_is_one_error_incident_that_stops_nothing_else_and_clears(lab, make_hole, code):
    guarded = [lab.client(DATA, **DAY_LONG) for _ in range(2)]
    [elsewhere] = unheard_clients(lab, 1)
    for client in guarded:
        client.manage(access_token_validity="24h")
    mend = make_hole(lab)
    ticks(lab, 13)
    opened = lab.alert()
    assert (opened["outcome"], opened["account"], set(codes(opened))) == ("error", DATA, {code})
    assert known(lab)[elsewhere.resource] == "unmanaged"
    assert "deleted" not in [known(lab)[each.resource] for each in guarded]
    assert lab.sweep().status == 1
    mend()
    ticks(lab, 7)
    closed = lab.alert()
    assert (closed["incident_id"], closed["incident_state"]) == (opened["incident_id"], "resolved")


def test_a_denied_region_does_not_stop_the_accounts_other_regions(lab):
    lab.lose_events()
    client = lab.client(DATA, "us-west-2")
    deny_region(lab)
    lab.sweep()
    assert known(lab)[client.resource] == "unmanaged"


@pytest.mark.parametrize(
    ("make_hole", "settings"),
    [(suspend, {"excluded_accounts": (DATA,)}), (deny_region, {"regions": ("eu-central-1", "us-west-2")})],
)
def test_the_incident_ends_when_the_settings_give_up_what_could_not_be_read(lab, make_hole, settings):
    make_hole(lab)
    ticks(lab, 1)
    opened = lab.alert()
    resettle(lab, **settings)
    ticks(lab, 7)
    closed = lab.alert()
    assert (closed["incident_id"], closed["incident_state"]) == (opened["incident_id"], "resolved")


@pytest.mark.parametrize("operation", ["DescribeTrails", "ListUserPools", "AssumeRole"])
def test_throttling_is_retried_and_opens_no_incident(lab, operation):
    ticks(lab, 1)
    lab.failures_expected = True
    lab.cli("sweep", "--account", WEB)
    lab.fail(operation, AwsError("ThrottlingException", "Rate exceeded"), times=1)
    lab.run(3600)
    assert any("ThrottlingException" in line for line in LOG)
    assert lab.alerts() == [] and not lab.sqs.queues[names.SWEEP_QUEUE].messages


def test_a_closed_accounts_resources_are_retired_once(lab):
    managed = lab.client(DATA, **DAY_LONG).manage(access_token_validity="24h")
    unmanaged, kept = lab.provider(account=DATA), lab.client(HOME)
    ticks(lab, 1)
    lab.transport()("organizations", "CloseAccount", AccountId=DATA)
    ticks(lab, 8)
    retired = lab.records("--outcome", "retired")
    assert sorted(each["resource"] for each in retired) == sorted(
        [managed.resource, unmanaged.resource, f"{DATA}/{REGION}/userpool/{managed.pool}"]
    )
    assert known(lab).keys() == {kept.resource}
    assert "error" not in outcomes(lab.records()) and managed.id in lab.cli("export").out


def test_an_accounts_kinds_take_turns_at_cloudtrails_history(lab):
    lab.apply(RECOMMENDED)
    lab.settle()
    resources = lab.connection().runtime.resources
    turn, calls = resources.take(f"search#{HOME}"), lab.watch_calls()
    lab.cli("sweep", "--account", HOME, "--kind", "PermissionSet")

    def searched():
        return any(request.operation == "LookupEvents" for _, request in calls)

    lab.run(60)
    assert not searched()
    resources.abandon(turn)
    assert lab.seconds_until(searched) <= 30
