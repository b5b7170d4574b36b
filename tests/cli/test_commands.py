import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import typer

from idwarden.aws.calls import AwsError
from idwarden.deployment.settings import DEPLOYMENT_PARAMETER
from idwarden_cli.app import app
from idwarden_cli.sandbox.world import ADMINISTRATOR
from tests.lab import DATA, DAY_LONG, OAUTH, POLICY, VIEW_ONLY, WEB, cli, outcomes

COMMANDS = sorted(typer.main.get_command(app).commands)


@pytest.fixture
def estate(lab):
    lab.client(GenerateSecret=True, RefreshTokenRotation={"Feature": "ENABLED"}, **DAY_LONG, **OAUTH)
    lab.client(DATA, "us-west-2", ExplicitAuthFlows=["ALLOW_SOMETHING_NEW"])
    found = lab.permission_set(Description="Operations")
    found.attach(VIEW_ONLY)
    found.call("PutInlinePolicyToPermissionSet", InlinePolicy=json.dumps(POLICY))
    found.assign(lab.principal("Group", "operators"), WEB)
    lab.provider(audiences=["true", "012"])
    lab.settle()
    return lab


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(command):
    result = cli(command, "--help")
    assert (result.status, f"Example: idwarden {command}" in result.out) == (0, True)


def test_help_imports_neither_botocore_nor_the_core():
    code = (
        "import sys; from idwarden_cli.main import run; run(['--help']); sys.exit(bool({'botocore', 'idwarden', "
        "'rich'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["nope"],
        ["validate"],
        ["validate", "absent.yaml"],
        ["status", "--output", "xml"],
        ["audit", "--since", "soon"],
        ["sweep", "--account", "1"],
        ["forget", "nothing"],
        ["pause", "--for", "2"],
    ],
)
def test_bad_usage_is_status_1_and_nothing_on_standard_output(lab, arguments):
    result = lab.cli(*arguments)
    assert (result.status, result.out, bool(result.err)) == (1, "", True)


def test_what_capture_prints_is_valid_in_sync_and_survives_apply_and_export(estate, tmp_path):
    assert estate.cli("capture", "--org", "--out-dir", tmp_path).status == 0
    assert outcomes(estate.cli("check", tmp_path, "--output", "json").json) == ["in_sync"] * 8
    assert [estate.cli(*command, tmp_path).status for command in (["plan"], ["apply", "--yes"], ["plan"])] == [
        2,
        0,
        0,
    ]
    exported = estate.cli("export").out
    assert (estate.cli("plan", "-", stdin=exported).status, exported.count("kind:")) == (0, 8)


def test_check_needs_no_deployment_and_an_error_outranks_drift(lab):
    drifted = lab.client().document(access_token_validity="2h")
    lab.transport()("ssm", "DeleteParameter", Name=DEPLOYMENT_PARAMETER)
    assert lab.with_documents("check", drifted, flags=["--role", "auditor"]).status == 2
    result = lab.with_documents("check", drifted, drifted | {"account": "000000000000"})
    assert (result.status, outcomes(result.json), lab.writes()) == (1, ["drifted", "error"], [])
    assert lab.cli("status").err.startswith("idwarden is not deployed in account 123456789012, region us-east-1.")


def test_plan_shows_the_live_writes_and_makes_none(lab):
    client = lab.client()
    [planned] = lab.with_documents("plan", client.document(access_token_validity="2h")).json
    assert (planned["action"], planned["writes"], lab.writes(), lab.cli("export").out) == (
        "create",
        ["set access_token_validity"],
        [],
        "",
    )


def test_plan_shows_the_writes_that_a_change_of_defaults_sets_off(lab):
    document = lab.client().document(access_token_validity="2h")
    del document["mode"]
    lab.apply(document)
    plans = lab.with_documents("plan", {"kind": "Defaults", "name": "all", "mode": "enforce"}).json
    assert [each["writes"] for each in plans] == [[], ["set access_token_validity"]]


def test_apply_stores_nothing_if_any_document_is_wrong_or_nobody_agrees(lab, tmp_path):
    good = lab.client().document()
    unknown_group = lab.permission_set().document(assignments=[{"group": "nobody", "accounts": [WEB]}])
    for bad in (good | {"client_id": "other", "mode": "x"}, unknown_group):
        assert lab.with_documents("apply", good, bad, flags=["--yes"]).status == 1
    result = lab.with_documents("apply", good)
    assert (result.status, "--yes" in result.err, lab.cli("export").out) == (1, True, "")


def test_prune_removes_only_what_the_same_source_applied(lab):
    ours, dropped, theirs = (lab.client().document() for _ in range(3))
    lab.apply(ours, dropped, flags=["--source", "web"])
    lab.apply(theirs, flags=["--source", "data"])
    lab.apply(ours, flags=["--source", "web"])
    assert len(lab.cli("export", "--output", "json").json) == 3
    lab.apply(ours, flags=["--source", "web", "--prune"])
    assert {each["client_id"] for each in lab.cli("export", "--output", "json").json} == {
        ours["client_id"],
        theirs["client_id"],
    }


@pytest.mark.parametrize(("answer", "flags", "status"), [("n\n", [], 1), ("y\n", [], 0), ("", ["--yes"], 0)])
def test_forget_asks_on_a_terminal(lab, monkeypatch, answer, flags, status):
    client = lab.client().manage(access_token_validity="1h")
    monkeypatch.setattr(
        "idwarden_cli.commands.operate.sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True))
    )
    assert lab.cli("forget", client.id, *flags, stdin=answer).status == status
    assert (client.id in lab.cli("export").out) == bool(status)


def test_forget_takes_any_unambiguous_part_of_an_id_and_no_baseline_comes_back(lab):
    first = lab.client()
    lab.client(pool=first.pool)
    lab.apply({"kind": "Defaults", "name": "all", "new_resources": "baseline", "mode": "enforce"})
    assert "matches 2 resources" in lab.cli("forget", f"cognito/{first.pool}").err
    assert lab.cli("forget", first.id[:12]).status == 0
    first.save(AccessTokenValidity=2)
    lab.settle()
    assert (lab.status(first.resource)["outcome"], lab.writes()) == ("unmanaged", [])


def test_a_missing_permission_is_one_line(lab):
    result = lab.cli("status", identity=replace(ADMINISTRATOR, policies=()))
    assert (result.status, len(result.err.splitlines()), "ssm:GetParameter" in result.err) == (1, 1, True)


def test_missing_credentials_are_one_line(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    result = cli("status")
    assert (result.status, result.err.count("\n"), result.err.startswith("No AWS credentials")) == (1, 1, True)


def test_a_closed_pipe_is_no_error():
    process = subprocess.Popen(
        [sys.executable, "-m", "idwarden_cli", "schema"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 0


def test_the_demo_plays_all_its_incidents_and_writes_a_report(tmp_path):
    result = cli("demo", "--out", tmp_path / "report.html")
    expected = [
        "CRITICAL",
        "New administrator of web-prod",
        "$ idwarden distrust deploy-access",
        "Undone: 3 changes. Left: 0.",
        "Same lifetime, other unit",
        "has 24 hours again",
        "ops-extra does not exist in account 444455556666",
        "Cleared: permission set",
        "claimed by team-data",
        "which leaves: data, web.",
    ]
    assert (result.status, [line for line in expected if line not in result.out]) == (0, [])
    assert "storefront" in (tmp_path / "report.html").read_text()


def test_prune_refuses_a_blank_file_and_takes_an_empty_list(lab):
    lab.apply(lab.client().document())
    assert (
        lab.cli("apply", "-", "--prune", "--source=default", "--yes", stdin="# nothing\n").status,
        bool(lab.cli("export").out),
    ) == (
        1,
        True,
    )
    assert (
        lab.cli("apply", "-", "--prune", "--source=default", "--yes", stdin="[]").status,
        lab.cli("export").out,
    ) == (0, "")


def test_a_waiver_that_cannot_work_is_a_warning():
    result = cli(
        "validate",
        "-",
        stdin="kind: Waiver\nname: a\ncodes: [user_existance_errors]\nreason: b\nexpires: 2020-01-31\n",
    )
    assert (result.status, "Did you mean user_existence_errors?" in result.err, "has expired" in result.err) == (
        0,
        True,
        True,
    )


def test_show_at_keeps_the_url_of_a_provider_that_has_several_documents(lab):
    provider = lab.provider()
    lab.apply(provider.document(audiences=["a"]), provider.claim_document("data", "b"))
    desired = lab.cli("show", provider.url, "--at", "now", "--output", "json").json["desired"]
    assert desired == {"audiences": ["a", "b"], "url": provider.url}


@pytest.mark.parametrize(
    ("error", "after", "status", "said"),
    [
        (KeyboardInterrupt(), False, 130, "200 of 250 changes had been stored, and up to 50 more may be."),
        (KeyboardInterrupt(), True, 130, "250 of 250 changes had been stored."),
        (
            AwsError("Unreachable", "injected"),
            False,
            1,
            "200 of 250 changes had been stored, and up to 50 more may be.",
        ),
    ],
)
def test_an_apply_that_is_cut_short_says_how_many_were_stored(lab, error, after, status, said):
    requests = []

    def cut_short(request, proceed):
        storing = request.operation == "InvokeFunctionUrl" and "dry_run" not in request["Body"]
        if storing and (requests.append(request) or len(requests) == 2):
            if after:
                proceed()
            raise error
        return proceed()

    lab.intercept = cut_short
    documents = [{"kind": "OidcProvider", "account": WEB, "url": f"p{number}.example.com"} for number in range(250)]
    result = lab.with_documents("apply", *documents, flags=("--yes",))
    assert (result.status, said in result.err.splitlines()[-1]) == (status, True)
