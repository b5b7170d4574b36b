"""Every channel and the archive, in a deployment that has them all. The events are synthetic."""

import csv
import dataclasses
import io
import json
import re
import shlex
from html.parser import HTMLParser

import duckdb
import jsonschema
import pytest

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.model import Actor, Cause, Finding, Outcome, Record, Severity, Trigger
from idwarden.model.records import new_id
from idwarden.primitives.clock import DAY, HOUR, iso
from idwarden_cli.sandbox.functions import LOG, Crash
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.lab import DATA, DAY_LONG, HOME, OAUTH, RECOMMENDED, WEB, Established, cli, codes

KEY = "synthetic0routing0key0of0length0"
HOSTILE = "=1+1<img src=x onerror=alert(1)>\x1b[2J\u202e`<!channel> @here '$(id)\""
CHAT, DATA_CHAT = names.chat_topic("security"), names.chat_topic("data")


@pytest.fixture(scope="module")
def synthesized():
    from idwarden_cdk.blueprint import SANDBOX, blueprint
    from idwarden_cdk.settings import Subscriber

    subscribers = [
        Subscriber(email="platform@example.com"),
        Subscriber(chat="security"),
        Subscriber(pagerduty_secret="pagerduty", min_severity="high"),
        Subscriber(
            chat="data", min_severity="medium", owners=["team-data"], kinds=["OidcProvider"], accounts=[DATA]
        ),
        Subscriber(sqs=f"arn:aws:sqs:us-east-1:{DATA}:siem", min_severity="high", owners=["team-data"]),
    ]
    return blueprint(dataclasses.replace(SANDBOX, subscribers=subscribers, archive=True))


@pytest.fixture
def lab(synthesized):
    lab = Established(blueprint=synthesized)
    lab.transport()("secretsmanager", "CreateSecret", Name="pagerduty", SecretString=f"{KEY}\n")
    lab.transport()("s3", "CreateBucket", Bucket=lab.settings.archive_bucket)
    yield lab
    lab.assert_nothing_failed()


def sent(lab, topic):
    return [each for each in lab.sns.published if each.topic == topic]


def tally(lab):
    """Machines, email, chat and PagerDuty."""
    return *(len(sent(lab, each)) for each in (names.ALERT_TOPIC, names.EMAIL_TOPIC, CHAT)), len(
        lab.functions.pages
    )


def actions(lab):
    return [page["event_action"] for page in lab.functions.pages]


def add_alert(lab, severity=Severity.HIGH, **fields):
    now = lab.clock.now()
    finding = Finding("value_changed", severity, "A synthetic finding.")
    resource = f"{WEB}/eu-west-1/cognito/eu-west-1_Ab12Cd34E/1example"
    record = Record(
        new_id(now), iso(now), "CognitoAppClient", resource, WEB, "eu-west-1", Outcome.DRIFTED, Trigger(Cause.SWEEP)
    )
    record = dataclasses.replace(record, **{"severity": severity, "findings": (finding,), "alert": True, **fields})
    lab.connection().runtime.audit.add(record)
    return record


def drifted(lab, mode="alert"):
    client = lab.client(**DAY_LONG).manage(mode, access_token_validity="24h")
    lab.role(WEB, "dev", "aws-cli/2", source_identity="maria")(
        "cognito-idp", "UpdateUserPoolClient", client.region,
        UserPoolId=client.pool, ClientId=client.id, **DAY_LONG | {"AccessTokenValidity": 2},
    )  # fmt: skip
    lab.clock.sleep(2)
    lab.run(2)
    return client


def archived(lab, folder):
    s3, bucket = lab.transport(), lab.settings.archive_bucket
    for each in s3("s3", "ListObjectsV2", Bucket=bucket)["Contents"]:
        (path := folder / each["Key"]).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(s3("s3", "GetObject", Bucket=bucket, Key=each["Key"])["Body"].read())
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    query = (
        "SELECT id, date::VARCHAR, actor.person FROM read_json(?, hive_partitioning = true, union_by_name = true)"
    )
    return sorted(database.execute(query, [f"{folder}/records/*/*.jsonl"]).fetchall())


def strings(most):
    return {"type": "string", "minLength": 1, "maxLength": most}


def closed(required, **properties):
    return {"type": "object", "required": required.split(), "properties": properties, "additionalProperties": False}


# After docs.aws.amazon.com/chatbot/latest/adminguide/custom-notifs.html.
CHAT_FORMAT = closed(
    "version source content",
    version={"const": "1.0"},
    source={"const": "custom"},
    id={"type": "string"},
    content=closed(
        "description",
        textType={"const": "client-markdown"},
        title=strings(250),
        description=strings(8000),
        nextSteps={"type": "array", "items": strings(350)},
        keywords={"type": "array", "items": strings(75)},
    ),
    metadata=closed("", threadId={"type": "string"}, enableCustomActions={"type": "boolean"}),
)
# After "Send an Alert Event" in github.com/PagerDuty/developer-docs.
PAGE_FORMAT = closed(
    "routing_key event_action dedup_key",
    routing_key={"const": KEY},
    event_action={"enum": ["trigger", "resolve"]},
    dedup_key=strings(255),
    client={"type": "string"},
    links={"type": "array", "items": closed("href", href={"pattern": "^https://"}, text={"type": "string"})},
    payload=closed(
        "summary source severity",
        summary=strings(1024),
        severity={"enum": ["critical", "error", "warning", "info"]},
        custom_details={"type": "object"},
        **{name: {"type": "string"} for name in ("source", "timestamp", "group", "class")},
    ),
) | {"if": {"properties": {"event_action": {"const": "trigger"}}}, "then": {"required": ["payload"]}}


def assert_formats(lab):
    assert all(tally(lab))
    schema = cli("schema", "record").json
    for each in sent(lab, names.ALERT_TOPIC):
        jsonschema.validate(json.loads(each.message), schema)
    for each in sent(lab, CHAT):
        jsonschema.validate(json.loads(each.message), CHAT_FORMAT)
    for page in lab.functions.pages:
        jsonschema.validate(page, PAGE_FORMAT)
        assert len(json.dumps(page)) <= 512_000


def test_an_email_says_what_changed_who_did_it_and_what_to_run(lab):
    client = drifted(lab, "enforce")
    [mail], account = sent(lab, names.EMAIL_TOPIC), lab.alert()["account_name"]
    assert mail.subject == f"[idwarden] HIGH Restored: app client web in {account}"
    for expected in (
        "access_token_validity: 24h -> 2h",
        f"maria as arn:aws:sts::{WEB}:assumed-role/dev/session",
        "UpdateUserPoolClient, cli from ",
        f"{account} ({WEB}), eu-west-1",
        "idwarden restored it",
        "https://console.aws.amazon.com/cognito",
        f"idwarden show {client.id}",
    ):
        assert expected in mail.message
    assert len(mail.message.splitlines()) <= 18


def test_machines_get_attributes_to_filter_by(lab):
    drifted(lab)
    [alert] = sent(lab, names.ALERT_TOPIC)
    expected = {"kind": "CognitoAppClient", "outcome": "drifted", "severity": "high", "account": WEB}
    assert alert.attributes == expected | {"owner": "team-web"}
    assert "In enforce it would have restored this." in alert.email


def test_each_kinds_alerts_keep_to_every_channels_format(lab):
    drifted(lab)
    lab.permission_set(SessionDuration="PT2H").manage("alert", managed_policies=[]).attach(
        "arn:aws:iam::aws:policy/AdministratorAccess"
    )
    lab.settle()
    lab.provider(audiences=["a"]).manage("alert", audiences=["a"]).remove("a")
    lab.settle()
    kinds = {json.loads(each.message)["kind"] for each in sent(lab, names.ALERT_TOPIC)}
    assert kinds == {"CognitoAppClient", "PermissionSet", "OidcProvider", "Deployment"}
    assert_formats(lab)


def test_a_page_and_a_thread_are_paired_by_the_incident(lab):
    drifted(lab).save(AccessTokenValidity=24)
    lab.settle()
    [incident] = {each["incident_id"] for each in lab.alerts()}
    assert actions(lab) == ["trigger", "resolve"]
    assert [page["dedup_key"] for page in lab.functions.pages] == [incident] * 2
    assert [json.loads(each.message)["metadata"]["threadId"] for each in sent(lab, CHAT)] == [incident] * 2
    assert_formats(lab)


def test_drift_that_is_restored_at_once_is_triggered_and_resolved(lab):
    drifted(lab, "enforce")
    assert actions(lab) == ["trigger", "resolve"]


def test_a_trigger_that_is_retried_after_its_resolve_does_not_stay_open(lab):
    lab.failures_expected, working = True, lab.functions.post
    lab.functions.post = lambda url, payload: 1 / 0
    client = drifted(lab)
    lab.run(30)
    lab.functions.post = working
    client.save(AccessTokenValidity=24)
    lab.run(HOUR)
    assert actions(lab) == ["resolve", "trigger", "resolve"]


def test_the_routing_key_goes_to_pagerduty_and_nowhere_else(lab):
    lab.failures_expected, working = True, lab.functions.post

    def refuse(url, payload):
        raise AwsError("Unreachable", "HTTP Error 429", "PagerDuty")

    lab.functions.post = refuse
    drifted(lab)
    lab.run(60)
    queued = repr([each.body for queue in lab.sqs.queues.values() for each in queue.messages.values()])
    assert "429" in "".join(LOG) and "value_changed" in queued
    assert KEY not in lab.everything_kept() + queued
    lab.functions.post = working
    lab.run(HOUR)
    assert [page["routing_key"] for page in lab.functions.pages] == [KEY]


def test_a_key_stored_as_the_console_stores_it_is_found(lab):
    lab.transport()("secretsmanager", "PutSecretValue", SecretId="pagerduty", SecretString=json.dumps({"key": KEY}))
    add_alert(lab)
    lab.run()
    assert [page["routing_key"] for page in lab.functions.pages] == [KEY]


def test_a_secret_that_holds_more_than_a_key_is_neither_sent_nor_logged(lab):
    lab.failures_expected, secret = True, json.dumps({"key": KEY, "password": "hunter2"})
    lab.transport()("secretsmanager", "PutSecretValue", SecretId="pagerduty", SecretString=secret)
    add_alert(lab)
    lab.run(60)
    assert tally(lab) == (1, 1, 1, 0)
    assert "must hold the routing key alone" in "".join(LOG) and "hunter2" not in lab.everything_kept()


def test_a_subscriber_gets_only_what_passes_all_of_its_filters(lab):
    wanted = {"severity": Severity.MEDIUM, "owner": "team-data", "kind": "OidcProvider", "account": DATA}
    for miss in ({"severity": Severity.LOW}, {"owner": None}, {"kind": "Coverage"}, {"account": WEB}):
        add_alert(lab, **wanted | miss)
    hit = add_alert(lab, **wanted)
    lab.run(HOUR)
    assert [json.loads(each.message)["id"] for each in sent(lab, DATA_CHAT)] == [hit.id]
    assert tally(lab) == (5, 5, 5, 0)


def test_a_queues_filters_become_its_subscriptions_policy(lab):
    [queue] = [each for each in lab.deployment.home.of_type("SNS::Subscription") if each["Protocol"] == "sqs"]
    assert queue["FilterPolicy"] == {"severity": ["high", "critical"], "owner": ["team-data"]}


def test_a_storm_reaches_people_as_five_alerts_and_a_digest(lab):
    lab.deployed = True
    for _ in range(2000):
        add_alert(lab, Severity.MEDIUM)
    add_alert(lab, Severity.CRITICAL)
    lab.run(60)
    assert tally(lab) == (2001, 6, 6, 1)
    lab.run(HOUR)
    assert tally(lab) == (2001, 7, 7, 1)
    digest = sent(lab, names.EMAIL_TOPIC)[-1]
    assert digest.subject == "[idwarden] Digest of 1,995 more alerts" and "1,995 x value_changed" in digest.message
    jsonschema.validate(json.loads(sent(lab, CHAT)[-1].message), CHAT_FORMAT)
    assert len(lab.records(*shlex.split(digest.message.rpartition("idwarden audit")[2]))) == 2001
    add_alert(lab, Severity.MEDIUM)
    lab.run()
    assert tally(lab) == (2002, 8, 8, 1)


def test_one_role_name_in_many_accounts_is_one_cause(lab):
    for number in range(8):
        role = f"arn:aws:iam::{500000000000 + number}:role/cleanup"
        add_alert(lab, Severity.CRITICAL, actor=Actor(role, role=role))
    lab.run()
    assert tally(lab)[:3] == (8, 5, 5)


def test_critical_alerts_of_one_cause_are_digested_and_hide_no_other(lab):
    first = lab.client()
    clients = [first, *(lab.client(pool=first.pool) for _ in range(11))]
    lab.apply(RECOMMENDED, *(each.document("alert", access_token_validity="1h") for each in clients))
    lab.settle()
    lab.sns.published.clear(), lab.functions.pages.clear()
    for client in clients:
        client.call("DeleteUserPoolClient")
    lab.run(60)
    assert tally(lab) == (12, 5, 5, 12)
    add_alert(lab, Severity.CRITICAL)
    lab.run()
    assert tally(lab) == (13, 6, 6, 13)
    lab.run(HOUR)
    digest = sent(lab, names.EMAIL_TOPIC)[-1]
    assert (tally(lab), digest.subject) == ((13, 7, 7, 13), "[idwarden] Digest of 7 more alerts, 7 critical")


@pytest.mark.parametrize("error", [AwsError("Throttling", "injected"), RuntimeError("injected")])
def test_a_failed_delivery_is_retried_on_that_channel_alone(lab, error):
    def without_chat(request, proceed):
        if request.operation == "Publish" and request["TopicArn"].endswith(CHAT):
            raise error
        return proceed()

    lab.intercept = without_chat
    add_alert(lab)
    lab.run()
    assert tally(lab) == (1, 1, 0, 1)
    lab.heal()
    lab.run(HOUR)
    assert tally(lab) == (1, 1, 1, 1)


def test_a_dead_channel_is_waited_for_once_in_a_batch(lab):
    tries, working = [], lab.functions.post
    lab.functions.post = lambda url, payload: tries.append(url) or 1 / 0
    for _ in range(20):
        add_alert(lab)
    lab.run()
    assert tries == ["https://events.pagerduty.com/v2/enqueue"]
    lab.functions.post = working
    lab.run(60)
    assert len(lab.functions.pages) == 20


def test_a_failure_to_note_the_actor_repeats_no_alert(lab):
    def without_actors(request, proceed):
        if request.operation == "PutItem" and request["Item"]["pk"]["S"] == "actors":
            raise AwsError("InternalServerError", "injected")
        return proceed()

    lab.failures_expected, lab.intercept = True, without_actors
    add_alert(lab, actor=Actor(f"arn:aws:iam::{WEB}:user/maria"))
    lab.run()
    lab.heal()
    lab.run(HOUR)
    assert tally(lab) == (1, 1, 1, 1) and len(lab.records("--actor", "mari")) == 1


@pytest.mark.parametrize("down", [["sns"], ["sns", "sqs"]], ids=["from the queue", "from the stream"])
def test_replay_delivers_what_ended_as_a_dead_letter(lab, down):
    def outage(request, proceed):
        if request.service in down:
            raise AwsError("InternalError", "injected")
        return proceed()

    lab.failures_expected, lab.intercept = True, outage
    record = add_alert(lab, Severity.MEDIUM)
    lab.run(3 * HOUR)
    dead = lab.sqs.queues[names.dead_letters(names.DELIVERY_QUEUE)]
    assert dead.messages and tally(lab) == (0, 0, 0, 0)
    lab.heal()
    assert lab.cli("replay").status == 0
    lab.run(60)
    assert tally(lab) == (1, 1, 1, 0) and lab.alert()["id"] == record.id and not dead.messages


def test_alerts_test_reaches_every_channel_whatever_its_filters(lab):
    assert lab.cli("alerts", "test").status == 0
    lab.run(5)
    assert (tally(lab), len(sent(lab, DATA_CHAT)), actions(lab)) == ((1, 1, 1, 2), 1, ["trigger", "resolve"])
    assert "Test alert" in sent(lab, names.EMAIL_TOPIC)[0].subject
    assert_formats(lab)


@pytest.mark.parametrize("letter", ["x", '"', "\\", "\U0001f600", "\x1b"])
def test_an_oversized_alert_is_shortened_on_every_channel(lab, letter):
    long = letter * 1500
    findings = [Finding("value_changed", Severity.HIGH, long, "urls", [long] * 3, [long], long) for _ in range(40)]
    findings.append(Finding("deleted", Severity.CRITICAL, "The gravest."))
    resource = f"{WEB}/global/oidc/{'a' * 400}"
    add_alert(
        lab, Severity.CRITICAL, findings=tuple(findings), kind="OidcProvider", resource=resource, name=long[:255]
    )
    lab.run()
    assert tally(lab) == (1, 1, 1, 1)
    assert_formats(lab)
    alert = lab.alert()
    assert alert["details"]["shortened"] and "deleted" in codes(alert)
    for topic in (names.EMAIL_TOPIC, CHAT):
        [each] = sent(lab, topic)
        assert all(part in each.message for part in ("The gravest.", "Shortened.", f"idwarden show {resource}"))


def test_a_throttled_call_that_was_retried_stays_quiet(lab):
    managed = lab.permission_set(SessionDuration="PT2H").manage("alert", session_duration="2h")
    call = lab.request(
        Identity(HOME, "dev", "session"),
        "sso-admin",
        "ProvisionPermissionSet",
        "us-east-1",
        {"InstanceArn": INSTANCE_ARN, "PermissionSetArn": managed.arn, "TargetType": "ALL_PROVISIONED_ACCOUNTS"},
    )
    lab.cloudtrail.log(call, None, AwsError("ThrottlingException", "Rate exceeded"))
    lab.clock.sleep(1)
    managed.provision()
    lab.settle()
    assert len(lab.records("--outcome", "rejected")) == 1 and tally(lab) == (0, 0, 0, 0)


def test_duckdb_reads_every_record_from_the_archive_by_date(lab, tmp_path):
    client = drifted(lab, "enforce")
    lab.run(DAY)
    client.save(AccessTokenValidity=3)
    lab.settle()
    expected = sorted(
        (each["id"], each["time"][:10], (each["actor"] or {}).get("person")) for each in lab.records()
    )
    assert archived(lab, tmp_path) == expected
    assert len({date for _, date, _ in expected}) == 2 and "maria" in {person for *_, person in expected}


def test_an_outage_of_the_archive_delays_no_alert_and_loses_no_record(lab, tmp_path):
    lab.fail("PutObject", "ServiceUnavailable", 2)
    lab.failures_expected = True
    record = add_alert(lab, actor=Actor("unknown", person="maria"))
    lab.run()
    assert tally(lab) == (1, 1, 1, 1)
    lab.run(HOUR)
    assert archived(lab, tmp_path) == [(record.id, record.time[:10], "maria")]


@pytest.fixture
def hostile(lab):
    """Cognito allows few characters in a name or URL, so these are put in behind its checks."""
    owner = re.sub("[\x00-\x1f]", "", HOSTILE)
    client = lab.client(**OAUTH).manage("alert", {"owner": owner}, callback_urls=OAUTH["CallbackURLs"])
    lab.role(WEB, "dev", HOSTILE, source_identity=HOSTILE)(
        "cognito-idp", "UpdateUserPoolClient", client.region,
        UserPoolId=client.pool, ClientId=client.id, **OAUTH | {"CallbackURLs": ["https://other.example"]},
    )  # fmt: skip
    client.live.update(ClientName=HOSTILE, CallbackURLs=[f"https://other.example/{HOSTILE}"])
    lab.settle()
    return client


def assert_inert(text):
    assert "onerror" in text and not {"\x1b", "\u202e", "\r"} & set(text)


def test_hostile_text_stays_text_in_email_and_pagerduty(lab, hostile):
    assert_formats(lab)
    mail = sent(lab, names.EMAIL_TOPIC)[0]
    for text in (mail.subject, mail.message, lab.functions.pages[0]["payload"]["summary"]):
        assert_inert(text)
    assert lab.alerts()[0]["name"] == HOSTILE


def test_hostile_text_stays_inside_code_spans_in_chat_and_its_digest(lab, hostile):
    for _ in range(6):
        add_alert(lab, name=HOSTILE)
    lab.run(HOUR)
    contents = [json.loads(each.message)["content"] for each in sent(lab, CHAT)]
    assert contents[-1]["keywords"] == ["digest"]
    for content in contents:
        text = "\n".join([content["title"], content["description"], *content["nextSteps"]])
        assert_inert(text)
        assert not re.search("<|@here", text) and "onerror" not in re.sub("`[^`\n]*`", "", text)


@pytest.mark.parametrize("command", ["audit", "status", "show"])
def test_hostile_text_stays_text_in_a_terminal(lab, hostile, command):
    assert_inert(lab.cli(command, *([hostile.id] if command == "show" else [])).out)


def test_hostile_text_is_no_formula_in_csv(lab, hostile):
    assert lab.cli("pause", "--reason", "fine;=2+2").status == 0
    text = lab.cli("audit", "--output", "csv").out
    assert_inert(text)
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert any(row["name"].startswith("'=1+1<img") for row in csv.DictReader(io.StringIO(text)))


def test_hostile_text_adds_no_element_to_the_report(lab, hostile, tmp_path):
    assert lab.cli("report", "--out", tmp_path / "report.html").status == 0
    page, tags, parser = (tmp_path / "report.html").read_text(encoding="utf-8"), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(page)
    assert_inert(page)
    assert "img" not in tags and tags.count("script") == 2


def test_a_suggested_command_keeps_a_hostile_id_in_one_word(lab):
    resource = f"{WEB}/global/oidc/x.example/'; $(id) \"<b> @here"
    add_alert(lab, kind="OidcProvider", resource=resource, name=resource[25:])
    lab.run()
    mail = sent(lab, names.EMAIL_TOPIC)[0].message
    assert shlex.split(mail.rpartition("Next:")[2]) == ["idwarden", "show", resource]
    run, link = json.loads(sent(lab, CHAT)[0].message)["content"]["nextSteps"]
    assert len(shlex.split(run.split("`")[1])) == 3 and re.fullmatch(r"Open https://[\w./#?&=%:-]+", link)


def test_a_worker_that_always_dies_while_shortening_an_id_still_sends_the_alert(lab):
    def intercept(request, proceed):
        if request.identity.name == "idwarden-notify" and request.get("IndexName") == "shelf":
            raise Crash
        return proceed()

    lab.intercept, lab.failures_expected = intercept, True
    add_alert(lab)
    lab.run(5)
    assert tally(lab) == (1, 1, 1, 1)
