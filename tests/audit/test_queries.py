"""`audit` and `show`. The records and events are synthetic."""

import csv
import io
import json

import pytest

from idwarden.model import Actor, Cause, Outcome, Record, Trigger
from idwarden.model.records import new_id
from idwarden.primitives.clock import DAY, HOUR, epoch, iso
from idwarden.store.audit import Query
from idwarden_cli.record_output import print_records
from idwarden_cli.sandbox.request import Identity
from tests.lab import DATA, DAY_LONG, HOME, WEB, outcomes

START = epoch("2031-03-01T12:00:00Z")


def adder(lab):
    audit = lab.connection().runtime.audit

    def add(name, time, account=WEB, role="dev", person=None, outcome=Outcome.DRIFTED, kind="OidcProvider"):
        actor = Actor(
            f"arn:aws:sts::{account}:assumed-role/{role}/s", "cli", f"arn:aws:iam::{account}:role/{role}", person
        )
        resource, trigger = f"{account}/global/oidc/{name}", Trigger(Cause.EVENT)
        audit.add(
            Record(
                new_id(time), iso(time), kind, resource, account, "global", outcome, trigger, name=name, actor=actor
            )
        )

    return add


@pytest.fixture
def trail(lab):
    lab.run(START + 2 * DAY + HOUR - lab.clock.now())
    add = adder(lab)
    add("a", START, person="Maria@example.com")
    add("b", START + DAY, DATA, "deploy-data", outcome=Outcome.ADOPTED)
    add("c", START + 2 * DAY, role="deploy-web", kind="PermissionSet")
    lab.run()
    return lab


def items_read(lab, *arguments):
    read = []

    def counting(request, proceed):
        reply = proceed()
        if request.service == "dynamodb":
            assert request.operation != "Scan"
            read.append(reply.get("Count", 1))
        return reply

    lab.intercept = counting
    found = lab.records(*arguments)
    lab.heal()
    return len(found), sum(read)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("", "cba"),
        ("--limit 2", "cb"),
        (f"--resource {WEB}/global/oidc/a", "a"),
        (f"--account {WEB}", "ca"),
        ("--kind PermissionSet", "c"),
        ("--outcome adopted", "b"),
        ("--actor dev", "a"),
        ("--actor maria@EXAMPLE.com", "a"),
        ("--actor maria", "a"),
        ("--actor deploy", "cb"),
        (f"--actor arn:aws:iam::{DATA}:role/deploy-data", "b"),
        (f"--actor deploy --account {WEB}", "c"),
        ("--actor nobody", ""),
        ("--since 24h", "c"),
        ("--since 2031-03-02", "cb"),
        ("--until 2031-03-02", "ba"),
        ("--since 2031-03-02T12:00:00Z --until 2031-03-02T12:00:00Z", "b"),
        ("--since 2031-03-02T13:00:01+01:00", "c"),
    ],
)
def test_filters_pick_records_newest_first_without_a_scan(trail, filters, expected):
    assert "".join(each["name"] for each in trail.records(*filters.split())) == expected
    assert items_read(trail, *filters.split())[0] == len(expected)


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ("--since yesterday", "is not a time"),
        ("--since 2031-13-01", "is not a time"),
        ("--since 1h --until 2h", "--since is later than --until"),
        ("--outcome drift", "drifted"),
        ("--account 12", "--account"),
        ("--resource nothing", "No resource matches"),
    ],
)
def test_a_bad_filter_is_one_line_and_status_1(trail, filters, message):
    result = trail.cli("audit", *filters.split())
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1) and message in result.err


def test_every_format_lists_the_same_records_for_an_auditor(trail):
    def output(name):
        return trail.cli("audit", "--output", name, identity=trail.holder_of("idwarden-auditor")).out

    records = json.loads(output("json"))
    assert len(records) == 3 and [*map(json.loads, output("jsonl").splitlines())] == records
    assert [row["id"] for row in csv.DictReader(io.StringIO(output("csv")))] == [each["id"] for each in records]
    assert all(each["resource"] in output("table") for each in records)


def test_ten_times_the_records_cost_a_query_for_one_resource_or_actor_nothing(trail):
    add, costs = adder(trail), []
    queries = [("--resource", f"{WEB}/global/oidc/a"), ("--actor", "dev"), ("--actor", "maria@example.com")]
    for first, last in ((0, 200), (200, 2000)):
        for number in range(first, last):
            add(f"other{number}", START + number, role=f"role{number}")
        trail.run()
        costs.append([items_read(trail, *each) for each in queries])
    assert costs[0] == costs[1] and all(found == 1 and read <= 4 for found, read in costs[1])


@pytest.mark.parametrize("output", ["json", "jsonl", "csv", "table"])
def test_a_record_is_printed_before_the_next_page_is_read(trail, capsys, output):
    printed = []
    records = trail.connection().runtime.audit.search(Query(account=WEB), page=1)
    trail.intercept = lambda request, proceed: printed.append(capsys.readouterr().out) or proceed()
    assert print_records(records, output) == 2
    assert "oidc/c" in printed[1] and "oidc/a" not in printed[1]


def test_a_table_stops_at_fifty_and_says_so(trail):
    add = adder(trail)
    for number in range(60):
        add(f"other{number}", START + number)
    result = trail.cli("audit")
    assert result.out.count("/global/oidc/") == 50 and "Use --limit for more" in result.err


@pytest.mark.parametrize(
    ("identity", "person"),
    [
        (Identity(WEB, "dev", "chosen", source_identity="maria"), "maria"),
        (Identity(WEB, "AWSReservedSSO_Dev_0123456789abcdef", "li@example.com"), "li@example.com"),
    ],
)
def test_a_record_names_the_person_behind_a_role(lab, identity, person):
    client = lab.client()
    lab.transport(identity)(
        "cognito-idp", "DeleteUserPoolClient", client.region, UserPoolId=client.pool, ClientId=client.id
    )
    lab.settle()
    [record] = lab.records("--actor", person)
    assert (record["actor"]["person"], record["actor"]["arn"]) == (person, identity.arn)


def test_apply_notes_its_commit_in_every_format(lab):
    lab.apply(lab.client().document(access_token_validity="1h"), flags=("--commit", "4f2a9c1"))
    [record] = lab.records("--outcome", "config_changed")
    assert record["trigger"]["commit"] == "4f2a9c1" and HOME in record["actor"]["arn"]
    assert all("4f2a9c1" in lab.cli("audit", "--output", each).out for each in ("table", "csv"))


def test_show_puts_desired_beside_live_above_the_timeline(lab):
    client = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h")
    client.save(AccessTokenValidity=2)
    lab.settle()
    result = lab.cli("show", client.id)
    assert [line.split() for line in result.out.splitlines() if line.startswith("!")] == [
        ["!", "access_token_validity", "24h", "2h"]
    ]
    assert result.status == 2 and "assumed-role/dev" in result.out.partition("Timeline")[2]


def test_show_at_gives_what_was_known_then(lab):
    client, moments = lab.client(**DAY_LONG).manage("alert", access_token_validity="24h"), []
    for step in (
        lambda: None,
        lambda: client.save(AccessTokenValidity=2),
        lambda: client.manage("enforce", access_token_validity="5h"),
        lambda: client.save(AccessTokenValidity=3),
        lambda: client.call("DeleteUserPoolClient"),
    ):
        step()
        lab.settle()
        moments.append(iso(lab.clock.now() - 1))
    views = [lab.cli("show", client.id, "--at", each, "--output", "json").json for each in moments]
    field = "access_token_validity"
    assert [(each["desired"][field], each["live"] and each["live"][field]) for each in views] == [
        ("24h", "24h"), ("24h", "2h"), ("5h", "5h"), ("5h", "5h"), ("5h", None),
    ]  # fmt: skip
    assert outcomes(each["status"] for each in views) == ["in_sync", "drifted", "restored", "restored", "deleted"]
    assert all(record["time"] <= view["at"] for view in views for record in view["timeline"])
    assert "(deleted)" in lab.cli("show", client.id).out


def test_show_at_a_time_before_anything_was_known_says_so(lab):
    lab.deployed = True
    result = lab.cli("show", lab.client().id, "--at", "1h")
    assert result.status == 1 and "Nothing was known" in result.err
