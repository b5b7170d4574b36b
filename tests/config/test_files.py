import gzip
import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.policy.parsing import config_schema, parse_document
from idwarden.primitives.durations import format_duration, iso_duration, parse_duration
from idwarden_cli.document_output import to_yaml
from idwarden_cli.files.config import read_config
from idwarden_cli.files.text import BadFile
from idwarden_cli.files.trees import read_trees
from tests.lab import cli
from tests.strategies import JSON, mutations

EXAMPLES = Path(__file__).parents[2] / "examples"
CLEAN = (EXAMPLES / "config.yaml").read_text()
BODIES = [
    each.body for each, _ in read_config([str(EXAMPLES / "config.yaml"), str(EXAMPLES / "rules.yaml")]).documents
]
CLIENT = (
    'kind: CognitoAppClient\naccount: "111122223333"\nregion: eu-west-1\nuser_pool_id: eu-west-1_A\nclient_id: a\n'
)


def bodies(folder, data, name="config.yaml"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    files = read_config([str(folder)])
    assert files.errors == []
    return [document.body for document, _ in files.documents]


def errors(text):
    result = cli("validate", "-", stdin=text)
    assert result.status == 1
    return result.err.splitlines()[:-1]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        "---\n---\n" + CLEAN.replace("---\n", "---\n# nothing\n---\n") + "---\n",
        CLEAN.replace('"111122223333"', "111122223333").replace('"2012-10-17"', "2012-10-17"),
        CLEAN.replace("mode: enforce", "mode: Enforce").replace("kind: OidcProvider", "kind: oidcprovider"),
        CLEAN.replace("24h", "24 Hours").replace("2h", "PT2H").replace("30d", "720h"),
        json.dumps(BODIES[:12], indent="\t"),
        "\n".join(map(json.dumps, BODIES[:12])),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert bodies(tmp_path, saved, "CONFIG.YML") == BODIES[:12]


def test_an_unquoted_account_keeps_its_leading_zero(tmp_path):
    assert bodies(tmp_path, CLIENT.replace('"111122223333"', "012345670123"))[0]["account"] == "012345670123"


def test_anchors_and_merges_work(tmp_path):
    text = "- &base {kind: Defaults, name: a, mode: audit}\n- {<<: *base, name: b}\n"
    assert bodies(tmp_path, text)[1] == {"kind": "Defaults", "name": "b", "mode": "audit"}


def test_every_error_is_named_with_its_line():
    assert errors(
        CLIENT
        + (
            "mode: enforced\nspec:\n  acess_token_validity: 1h\n  callback_urls:\n    - "
            "https://a.example\n    - ftp\n"
        )
    ) == [
        "<stdin>:6: mode: 'enforced' is not one of audit, alert, enforce. Did you mean enforce?",
        "<stdin>:8: acess_token_validity: unknown field. Did you mean access_token_validity?",
        "<stdin>:11: callback_urls: 'ftp' is not an absolute URL.",
    ]


BOMB = "a: &a [xxxxxxxxxx]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 10)}]\n" for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLIENT + "owner: a\nowner: b\n", "<stdin>:7: the key owner is already on line 6."),
        ('{"kind": "Defaults",\n "name": "a",\n "name": "b"}', "<stdin>:3: the key name is already on line 2."),
        (
            '[{"kind": "Defaults", "name": "a"},\n{"kind": "Defaults",\n"name": []}]',
            "<stdin>:3: name: expected text",
        ),
        ('{"kind": "Defaults",\n "name": }', "<stdin>:2: not valid JSON"),
        (CLIENT + "---\n" + CLIENT, "<stdin>:7: a second CognitoAppClient document"),
        (CLIENT + "spec:\n\tclient_name: a\n", "<stdin>:7: not valid YAML: a tab cannot indent"),
        (CLIENT + "owner: !!python/object:os.system x\n", "<stdin>:6: the tag"),
        (CLIENT + "spec: {callback_urls: }\n", "Write [] for none"),
        (CLIENT + "trusted_deployers: ['arn:aws:iam::*:role/*']\n", "would trust every role"),
        (CLIENT + "trusted_deployers: ['arn:aws:iam::*:role/ci/deploy-*']\n", "both a path and *"),
        (CLIENT + "spec: {explicit_auth_flows: [ALLOW_USER_SRP_AUT]}\n", "Did you mean ALLOW_USER_SRP_AUTH?"),
        (
            CLIENT + "spec: {access_token_validity: 90m, token_validity_units: {access_token: hours}}\n",
            "not a whole number of hours",
        ),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 200}]", "aliases expand the file past 16 MB"),
        ("kind: Rule\nname: a\nviolated_when: 'nope(a)'\n", "no function nope()"),
        ("kind: Rule\nname: a\ncheck: callback_host\n", "callback_host needs hosts"),
        (CLIENT.encode() + b"owner: caf\xe9\n", "<stdin>:6: this is not UTF-8"),
        ("[" * 65 + "]" * 65, "<stdin>:1: the nesting is deeper than 64."),
        ("[" * 200_000, "the nesting is deeper than 64."),
        ("a: " + "{a: " * 200_000, "the nesting is deeper than 64."),
        ('\n// ours\n{"kind": "Defaults"}', "<stdin>:2: JSON has no comments"),
        ("a: &a [*a]", "the alias *a"),
        (BOMB, "aliases expand the file past 2,000,000 values"),
        ("#" * (16 * 1024 * 1024 + 1), "larger than 16 MB"),
        (gzip.compress(b"#" * 17 * 1024 * 1024), "larger than 16 MB"),
    ],
    ids=range(24),
)
def test_bad_input_is_refused_with_its_cause(text, expected):
    assert expected in errors(text)[0]


@pytest.mark.parametrize("role", ["cdk-hnb659fds-cfn-exec-role-*", "cdk-*", "AWSReservedSSO_Admin_*"])
def test_a_role_that_many_share_is_a_warning(role):
    result = cli("validate", "-", stdin=CLIENT + f"trusted_deployers: ['arn:aws:iam::*:role/{role}']\n")
    assert (result.status, "<stdin>:6: warning:" in result.err) == (0, True)


def test_the_examples_are_valid_and_fit_the_schema():
    assert cli("validate", EXAMPLES / "config.yaml", EXAMPLES / "rules.yaml").status == 0
    jsonschema.validate([tree.value for tree in read_trees("", CLEAN)] + BODIES, config_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(BODIES[1] | {"spec": {"access_token_validity": 60}}, config_schema())


@settings(max_examples=600)
@given(st.sampled_from(BODIES).flatmap(mutations))
def test_any_document_gives_problems_or_reads_back_as_itself(raw):
    document, problems = parse_document(raw)
    if all(problem.warning for problem in problems):
        [tree] = read_trees("", to_yaml([document.body]))
        assert parse_document(tree.value)[0] == document


@settings(max_examples=600)
@given(
    st.lists(
        st.sampled_from([*"{}[]:,-?*&!|>#'\"\\%@\n\t a1", "---", "<<", "!!", "\\u", "%YAML", ": ", "\x85"]),
        max_size=20,
    ).map("".join)
    | st.text()
)
def test_any_text_gives_values_or_a_named_cause(text):
    try:
        assert all(tree.line() >= 1 for tree in read_trees("file", text))
    except BadFile as error:
        assert str(error).startswith("file:")


@given(JSON)
def test_json_and_yaml_read_alike(value):
    as_yaml, as_json = (read_trees("", text)[0].value for text in (to_yaml([[value]]), json.dumps([value])))
    assert as_yaml == as_json == [value]


@given(st.integers(0, 10**9))
def test_a_duration_reads_back_in_either_spelling(seconds):
    assert parse_duration(format_duration(seconds)) == parse_duration(iso_duration(seconds)) == seconds


@given(st.text("0123456789smhdPT .-ours", max_size=12) | st.text())
def test_any_text_is_a_duration_or_a_clear_error(text):
    try:
        assert parse_duration(text) >= 0
    except ValueError as error:
        assert "is not a duration" in str(error)


@pytest.mark.parametrize(
    "text", ["- a\n" * 101, "a: &a [1, 1, 1, 1, 1, 1, 1, 1, 1]\nb: [" + "*a, " * 10 + "]", str([1] * 101)]
)
def test_a_file_with_too_many_values_is_refused(monkeypatch, text):
    for module in ("trees", "yaml_trees"):
        monkeypatch.setattr(f"idwarden_cli.files.{module}.MOST_VALUES", 100)
    result = cli("validate", "-", stdin=text)
    assert (result.status, "values, which is the limit" in result.err) == (1, True)


@pytest.mark.parametrize(
    "text", ["- a\n" * 5000, "kind: Defaults\nname: a\n" + "".join(f"x{n}: 1\n" for n in range(5000))]
)
def test_validate_stops_after_very_many_errors(text):
    result = cli("validate", "-", stdin=text)
    assert (result.status, "the rest of the file was not checked" in result.err) == (1, True)
    assert len(result.err.splitlines()) < 1100


def test_validate_shows_progress_on_a_terminal_and_gives_up_when_its_time_is_over(monkeypatch):
    seconds, lines = iter(range(1000)), []
    monkeypatch.setattr("idwarden_cli.files.patience.monotonic", lambda: next(seconds))
    monkeypatch.setattr("idwarden_cli.terminal.Progress.update", lambda self, *count: lines.append(count))
    result = cli("validate", "-", stdin="".join(f"---\nkind: Defaults\nname: n{n}\n" for n in range(100)))
    assert (result.status, "takes more than 45 seconds" in result.err) == (1, True)
    assert (20, 100) in lines


def test_each_of_several_json_documents_has_its_own_lines():
    text = '\n{"kind": "Defaults", "name": "a"}\n\n{"kind": "Defaults",\n "name": "b",\n "mode": "x"}'
    assert cli("validate", "-", stdin=text).err.startswith("<stdin>:6: mode:")
