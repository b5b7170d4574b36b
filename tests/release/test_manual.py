"""The manual is short, its links lead somewhere, and its commands work."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.server import Server
from tests.lab import cli

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *(each for each in sorted(ROOT.glob("docs/*.md")) if each.stem != "reference")]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for each in ("benchmarks", "cli", "docs", "examples") for page in (ROOT / each).rglob("*.md")),
]


def blocks(page, heading=""):
    return re.findall(r"```sh\n(.*?)```", page.read_text().partition(heading or "#")[2], re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_it_keeps_to_its_size():
    terms = (ROOT / "docs/getting-started.md").read_text().partition("## Terms")[2].partition("##")[0]
    assert len(MANUAL) <= 12 and sum(len(each.read_text().split()) for each in MANUAL) <= 18_000
    assert 0 < len(re.findall(r"^\| ", terms, re.MULTILINE)) - 1 <= 12


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    targets = [(page.name, page.parent / file if file else page, anchor) for page, file, anchor in links]
    broken = [each for each in targets if not each[1].exists() or (each[2] and each[2] not in anchors(each[1]))]
    assert targets and broken == []


def test_every_command_that_it_shows_has_the_options_that_it_is_given():
    for page in MANUAL:
        for line in re.findall(
            r"(?:^ *|`|\| )idwarden ([a-z][^`|>#\n]*)",
            "\n".join([*blocks(page), *re.findall("`[^`\n]+`", page.read_text())]),
            re.MULTILINE,
        ):
            command, *words = shlex.split(line)
            usage = cli(command, "--help")
            assert usage.status == 0 and all(each in usage.out for each in words if each.startswith("--")), line


@pytest.fixture
def shell(tmp_path):
    """The second terminal. Gives what each line printed, and its exit status."""
    server = Server(0, Options())
    server.start()
    environment = server.environment | {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "HOME": str(tmp_path),
    }

    def run(script):
        lines = script.replace("\\\n", "").splitlines()
        reporting = "".join(f'{line}\necho "<$?>"\n' for line in lines)
        done = subprocess.run(
            ["bash", "-c", reporting],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        return dict(zip(lines, re.findall(r"(.*?)<(\d+)>\n", done.stdout, re.DOTALL), strict=True))

    yield run
    server.stop()


def test_the_readme_leads_to_an_alert_its_undoing_and_who_was_administrator(shell):
    ran = shell(blocks(ROOT / "README.md", "## A first alert, without AWS")[1])
    status, undo, access = (
        next(ran[line] for line in ran if f"idwarden {each}" in line) for each in ("status", "undo", "access")
    )
    assert [line.split()[1] for line, (_, code) in ran.items() if code != "0"] == ["status"], ran
    assert status[1] == "2" and "backdoor" in status[0] and "/intruder/" in status[0]
    assert "Left: 0." in undo[0] and "backdoor" in access[0]


def test_getting_started_leads_to_a_restore(shell):
    ran = shell(blocks(ROOT / "docs/getting-started.md", "## A first restore")[0])
    assert {code for _, code in ran.values()} == {"0"} and "restored" in ran["idwarden show storefront"][0], ran
