"""A command never writes over somebody's work, and keeps what it writes to its owner."""

import pytest

COMMANDS = {
    "capture": lambda place: ("capture", "--org", "--out-dir", place),
    "export": lambda place: ("export", "--out-dir", place),
    "report": lambda place: ("report", "--out", place / "report.html"),
}


@pytest.fixture(params=COMMANDS)
def run(request, lab, tmp_path):
    lab.client().manage(access_token_validity="1h")
    return lambda *flags: lab.cli(*COMMANDS[request.param](tmp_path), *flags)


def contents(place):
    return {path: path.read_bytes() for path in sorted(place.rglob("*")) if path.is_file()}


def test_its_own_files_are_private_and_are_written_again(run, tmp_path):
    assert (run().status, run().status) == (0, 0)
    assert {path.stat().st_mode & 0o777 for path in contents(tmp_path)} == {0o600}


@pytest.mark.parametrize(
    "edit", [lambda old: old + b"# mine\n", lambda old: b"# mine\n" + old, lambda old: b"mine"]
)
def test_an_edited_file_stops_the_command_unless_it_is_forced(run, tmp_path, edit):
    run()
    path, old = contents(tmp_path).popitem()
    path.write_bytes(edit(old))
    before, refused = contents(tmp_path), run()
    assert (refused.status, "--force" in refused.err, contents(tmp_path)) == (1, True, before)
    assert run("--force").status == 0 and b"mine" not in path.read_bytes()
