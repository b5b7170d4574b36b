"""`backtest`, on the synthetic CloudTrail records of calls that were made in the sandbox."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden_cli.backtest import logs
from tests.lab import ADMIN_POLICY, DATA, DAY_LONG, HOME, OAUTH, RECOMMENDED, VIEW_ONLY, WEB, Lab, cli

TERRAFORM = "APN/1.0 HashiCorp/1.0 Terraform/1.9.0"


def logged(lab):
    pairs = sorted((pair for each in lab.cloudtrail.history.values() for pair in each), key=lambda pair: pair[0])
    return [record for _, record in pairs]


def role(account, name):
    return f"arn:aws:iam::{account}:role/{name}"


def new_provider(caller, host):
    caller("iam", "CreateOpenIDConnectProvider", Url=f"https://{host}.example.com", ClientIDList=["a"])


@pytest.fixture(scope="module")
def records():
    lab = Lab()
    for account in (HOME, WEB, DATA):
        new_provider(lab.role(account, "pipeline", TERRAFORM), "one")
    new_provider(lab.role(WEB, "web-ci", TERRAFORM), "two")
    new_provider(lab.role(WEB, "mixed", TERRAFORM), "three")
    new_provider(lab.console(WEB, "mixed"), "four")
    new_provider(lab.role(WEB, "AWSReservedSSO_admin_0123456789abcdef", TERRAFORM), "five")
    policy = {
        "Statement": [
            {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
        ]
    }
    lab.role(WEB, "other")("iam", "CreateRole", RoleName="function", AssumeRolePolicyDocument=json.dumps(policy))
    lab.create_policy(WEB, "logs")
    return [*logged(lab), {"eventSource": "s3.amazonaws.com", "eventName": "PutObject", "note": "\u00e9]},"}]


def backtest(tmp_path, *flags, **files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("backtest", tmp_path, "--output", "json", *flags)


def in_s3(records):
    return json.dumps({"Records": records})


FORMS = {
    "S3": lambda records: gzip.compress(in_s3(records).encode()),
    "console": lambda records: json.dumps({"Records": records}, indent=4),
    "lookup-events": lambda records: json.dumps(
        {"Events": [{"CloudTrailEvent": json.dumps(each)} for each in records], "NextToken": "a"}
    ),
    "token first": lambda records: json.dumps(
        {"NextToken": "a", "Events": [{"CloudTrailEvent": json.dumps(each)} for each in records]}
    ),
    "pages in a row": lambda records: in_s3(records[:2]) + "\n\ufeff" + in_s3([]) + in_s3(records[2:]),
    "lines": lambda records: "".join(json.dumps(each) + "\r\n" for each in records),
    "list": json.dumps,
    "twice and backwards": lambda records: in_s3([*reversed(records), *records]),
    "UTF-16": lambda records: json.dumps({"Records": records}, ensure_ascii=False).encode("utf-16"),
    "BOM": lambda records: in_s3(records).encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_says_who_changes_identity_config(tmp_path, records, form):
    result = backtest(tmp_path, log=FORMS[form](records))
    actors = {each["role"]: each for each in result.json["actors"]}
    assert (result.status, result.json["unreadable"]) == (0, [])
    assert sum(each["calls"] for each in actors.values()) == 7 and role(WEB, "other") not in actors
    mixed = actors[role(WEB, "mixed")]
    assert (mixed["calls"], mixed["kinds"], mixed["tools"]) == (2, ["OidcProvider"], {"terraform": 1, "console": 1})


def test_only_roles_that_nothing_but_a_deploying_tool_uses_are_suggested(tmp_path, records):
    suggested = backtest(tmp_path, log=in_s3(records)).json["suggested"]
    assert suggested["trusted_deployers"] == [role("*", "pipeline"), role(WEB, "web-ci")]
    assert cli("validate", "-", stdin=json.dumps(suggested)).status == 0
    text = cli("backtest", tmp_path).out
    assert (
        "about 7 alerts (7 undeclared)" in text
        and f"# Left out: {role(WEB, 'mixed')}, because it makes calls through console" in text
    )


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: gzip.compress(text.encode())[:-40], "gzip file is damaged"),
        (lambda text: text[:-200], "cut off"),
        (lambda text: text[:-2], "cut off"),
        (lambda text: "", "is empty"),
        (lambda text: text.encode()[:-2] + b"\xff", "not UTF-8"),
        (lambda text: "[" * 100_000, "nested too deeply"),
        (lambda text: '{"Records": [{"a": "' + "x" * 5_000_000, "larger than 4 MB"),
        (lambda text: "User name,AWS access key,Event time,Event source\n", "Download the events as JSON"),
    ],
)
def test_a_damaged_file_is_named_and_none_of_it_counts(tmp_path, records, damage, said):
    result = backtest(tmp_path, bad=damage(in_s3(records[1:])), good=in_s3(records[:1]))
    [unreadable] = result.json["unreadable"]
    assert unreadable["file"].endswith("bad") and said in unreadable["reason"] and said in result.err
    assert (result.status, [each["calls"] for each in result.json["actors"]]) == (0, [1])


def test_an_event_that_cannot_be_read_is_listed_by_its_line(tmp_path, records):
    lines = [records[0], records[1] | {"eventTime": "soon"}, {"CloudTrailEvent": "{"}]
    result = backtest(tmp_path, log="\n".join(map(json.dumps, lines))).json
    assert [(each["line"], each["reason"]) for each in result["unreadable"]] == [
        (2, "the event has no valid eventTime."),
        (3, "its CloudTrailEvent is not JSON."),
    ]
    assert len(result["actors"]) == 1


def test_digests_are_passed_over_and_nothing_readable_is_an_error(tmp_path):
    assert (
        backtest(
            tmp_path, **{"1_CloudTrail-Digest_a.json": "{}", "notes.txt": "Hello", "other.json": '{"a": 1}'}
        ).status
        == 1
    )
    assert "No such file" in cli("backtest", tmp_path / "missing").err


@settings(max_examples=60)
@given(
    st.lists(st.dictionaries(st.text(max_size=4), st.text(max_size=30) | st.integers(), max_size=4), max_size=12),
    st.sampled_from([None, 2]),
)
def test_the_records_are_the_same_wherever_a_chunk_ends(tmp_path_factory, values, indent):
    path = tmp_path_factory.mktemp("logs") / "log"
    path.write_text(json.dumps({"Records": values}, indent=indent, ensure_ascii=False), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "_CHUNK", 67)
        assert [each for _, each in logs.records_in(str(path), lambda size: None)] == values


@pytest.mark.parametrize(
    "config",
    [
        RECOMMENDED,
        RECOMMENDED | {"mode": "audit"},
        RECOMMENDED | {"outsider_changes": "record"},
        {"kind": "Defaults", "name": "a", "new_resources": "baseline"},
    ],
    ids=["recommended", "audit", "record", "nobody trusted"],
)
def test_the_count_is_what_the_loop_raises(lab, tmp_path, config):
    lab.apply(config)
    client, ops, provider = (
        lab.client(GenerateSecret=True, **DAY_LONG, **OAUTH),
        lab.permission_set(),
        lab.provider(audiences=["a"]),
    )
    groups = [lab.principal("Group", f"team-{number}") for number in range(6)]
    lab.settle()
    lab.alerts()
    start = len(logged(lab))
    for act in (
        lambda: client.save("deploy-web", AccessTokenValidity=12),
        lambda: client.save(),
        lambda: client.save(AccessTokenValidity=2),
        lambda: ops.attach(VIEW_ONLY, "deploy-sso"),
        lambda: ops.attach(ADMIN_POLICY),
        lambda: [ops.assign(group, WEB) for group in groups],
        lambda: provider.add("b", "break-glass"),
        lambda: provider.remove("b", "deploy-platform"),
        lambda: client.save("deploy-web", WriteAttributes=["email"]),
        lambda: client.save("deploy-web", without=("WriteAttributes",)),
        lambda: client.call("AddUserPoolClientSecret"),
        lambda: lab.client(by="dev", pool=client.pool),
        lambda: lab.provider("idp.example.com", ["a"]),
    ):
        act()
        lab.settle()
    raised = [
        each
        for each in lab.alerts()
        if each["incident_state"] != "resolved"
        and {"new_administrator"} != {f["code"] for f in each["findings"] if f["new"]}
    ]
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "before").write_text(in_s3(logged(lab)[:start]))
    (tmp_path / "all").write_text(in_s3(logged(lab)))
    before, whole = (
        cli("backtest", tmp_path / name, "--config", tmp_path / "config.json", "-o", "json").json["alerts"]
        for name in ("before", "all")
    )
    assert whole - before == len(raised)
