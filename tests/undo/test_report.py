"""`report --actor` and `--account`."""

import html
import re

from idwarden.primitives.clock import HOUR, iso
from tests.lab import ADMIN_POLICY, DATA, OAUTH, WEB
from tests.trust.scenes import EVIL, OPEN, add_url, role
from tests.undo.scenes import quiet, undo

HOSTILE = "https://evil.example/<script>alert(1)</script>"


def sections(lab, tmp_path, *flags):
    result = lab.cli("report", "--out", tmp_path / "report.html", *flags, identity=lab.holder_of("idwarden-viewer"))
    assert result.status == 0, result.err
    page = (tmp_path / "report.html").read_text()
    return page, {
        id: html.unescape(text) for id, text in re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL)
    }


def test_an_incidents_report_has_the_timeline_the_access_and_what_remains(lab, tmp_path):
    client, found = lab.client(**OAUTH, GenerateSecret=True), lab.permission_set("admin")
    found.attach(ADMIN_POLICY, "deploy-sso")
    user, since = lab.principal("User", "contractor"), quiet(lab)
    found.assign(user, WEB, "intruder", "USER")
    role(lab, "intruder", "door", OPEN)
    lab.run(5)
    add_url(client, "door", HOSTILE)
    client.call("AddUserPoolClientSecret", "intruder")
    add_url(client, "dev", "https://colleague.example/cb")
    lab.run(3 * HOUR)
    flags = "--actor", "intruder", "--since", iso(since)
    _, before = sections(lab, tmp_path, *flags)
    assert "still open" in before["gained"] and all(
        each in before["remaining"] for each in (HOSTILE, "contractor", "Created.")
    )

    undo(lab, "intruder", since, "--reason", "Ticket 7")
    lab.settle()
    page, after = sections(lab, tmp_path, *flags)

    assert re.findall(r"<td>([A-Z]\w+)<small>", after["timeline"]) == [
        "CreateAccountAssignment",
        "CreateRole",
        "UpdateUserPoolClient",
        "AddUserPoolClientSecret",
    ]
    assert (
        "contractor -> permission set admin" in after["gained"]
        and "3 h" in after["gained"]
        and "still open" not in after["gained"]
    )
    assert after["undone"].count("because: Ticket 7") == 3 and "It is shut" in after["undone"]
    assert after["remaining"].count("<tr><td>") == 1 and "client secret was added" in after["remaining"]
    assert "<script" not in page and "colleague" not in after["remaining"] + after["undone"]


def test_a_report_for_one_account_has_no_other(lab, tmp_path):
    clients = [lab.client(account, ClientName=f"app-{account}", **OAUTH) for account in (WEB, DATA)]
    quiet(lab)
    for client in clients:
        add_url(client, "intruder")
    lab.settle()
    for flags in ((), ("--actor", "intruder")):
        page, _ = sections(lab, tmp_path, "--account", "web-prod", *flags)
        assert f"app-{WEB}" in page and EVIL in page and f"app-{DATA}" not in page and "data-prod" not in page
