"""What each section of the report says about synthetic events in the sandbox."""

from html.parser import HTMLParser

import pytest

from idwarden.primitives.clock import DAY, HOUR, iso
from tests.lab import DATA, DAY_LONG, DEPLOYERS, DRIFT_ONLY, HOME, WEB


class Tables(HTMLParser):
    """The body rows of each section's tables, as lists of cell texts."""

    def __init__(self, page):
        super().__init__()
        self.rows, self._section, self._in_body = {}, [], False
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        if tag in ("section", "table") and "id" in dict(attributes):
            self._section = self.rows.setdefault(dict(attributes)["id"], [])
        self._in_body |= tag == "tbody"
        if self._in_body and tag == "tr":
            self._section.append([])
        elif self._in_body and tag in ("td", "th"):
            self._section[-1].append("")

    def handle_endtag(self, tag):
        self._in_body &= tag != "tbody"

    def handle_data(self, data):
        if self._in_body and data.strip():
            self._section[-1][-1] = f"{self._section[-1][-1]} {data.strip()}".strip()


@pytest.fixture
def report(lab, tmp_path):
    def report(*flags):
        out = tmp_path / "report.html"
        result = lab.cli("report", "--out", out, *flags, identity=lab.holder_of("idwarden-auditor"))
        assert result.status == 0, result.err
        return Tables(out.read_text(encoding="utf-8")).rows

    lab.run(DAY - lab.clock.now() % DAY + HOUR)
    return report


def minute(moment):
    return iso(moment)[:16].replace("T", " ")


def days(lab, *ticks):
    """Lets a day pass for each, and gives their dates."""
    dates = []
    for tick in ticks:
        dates.append(iso(lab.clock.now())[:10])
        if tick:
            lab.functions.tick()
        lab.run(DAY)
    return dates


def managed(lab, mode, **settings):
    return lab.client(**DAY_LONG).manage(mode, settings, access_token_validity="24h")


def test_a_new_deployment_has_a_report_with_empty_sections(report):
    sections = report()
    assert [name for name, rows in sections.items() if rows] == ["coverage"]
    assert [row[2] for row in sections["coverage"]] == ["0 of 0"]


def test_only_whole_days_since_installation_can_be_gaps(lab, report):
    dates = days(lab, False, True, False, False, True)
    rows = report()["coverage"]
    assert [row[0][-12:] for row in rows] == [WEB, HOME, DATA]
    assert {(row[2], row[4]) for row in rows} == {("2 of 4", f"Gap {dates[2]} to {dates[3]}")}


def test_a_period_that_starts_after_the_days_record_has_no_gap(lab, report):
    dates = days(lab, True, True, True, True)
    rows = report("--since", f"{dates[1]}T20:00:00Z", "--until", f"{dates[2]}T00:10:00Z")["coverage"]
    assert {(row[2], row[4]) for row in rows} == {("2 of 2", "None")}


def test_days_whose_records_have_expired_are_no_gaps(lab, report):
    days(lab, True)
    lab.run(500 * DAY)
    assert {row[2] for row in report("--since", "600d")["coverage"]} == {"0 of 399"}


def test_a_day_on_which_an_account_was_out_of_reach_is_impaired(lab, report):
    days(lab, True)
    lab.site(DATA).roles.clear()
    [date] = days(lab, True)
    worst = report()["coverage"][0]
    assert (worst[0][-12:], worst[2]) == (DATA, "1 of 2") and worst[4].startswith(
        f"Impaired {date} (role_unavailable"
    )


def test_a_pause_counts_if_it_overlaps_the_period_whenever_it_began(lab, report):
    lab.cli("pause", "--for", "1h", "--reason", "long over")
    lab.run(DAY)
    began = lab.clock.now()
    lab.cli("pause", "--reason", "migration")
    lab.run(3 * DAY)
    assert report("--since", "1d")["holds"] == [
        ["Pause", "All restores", f"{minute(began)} with no end set", "user/admin", "migration"]
    ]
    lab.cli("resume", "--yes")
    assert report("--since", "1d")["holds"][0][2] == f"{minute(began)} until {minute(lab.clock.now())}"


def test_waivers_and_exemptions_are_listed_while_they_held_even_if_since_removed(lab, report):
    client = managed(lab, "enforce")
    lab.apply({"kind": "Waiver", "name": "legacy", "codes": ["unit_changed"], "reason": "agreed"})
    assert lab.cli("exempt", client.id, "--for", "30d", "--reason", "load test").status == 0
    lab.run(5 * DAY)
    expected = [
        ("Exemption", client.resource, "load test"),
        ("Waiver", "legacy: unit_changed (everywhere)", "agreed"),
    ]
    assert [(row[0], row[1], row[4]) for row in report("--since", "1d")["holds"]] == expected
    assert [lab.cli("forget", each).status for each in (client.id, "policy/Waiver/legacy")] == [0, 0]
    lab.run(DAY)
    assert [(row[0], row[1], row[4]) for row in report("--since", "4d", "--until", "3d")["holds"]] == expected
    assert report("--since", "1h")["holds"] == []


def test_open_incidents_are_those_of_the_periods_end_gravest_first(lab, report):
    lab.apply(DRIFT_ONLY | {"trusted_deployers": DEPLOYERS})
    changed, deleted = managed(lab, "alert"), managed(lab, "alert", owner="team-data")
    changed.save(AccessTokenValidity=2)
    lab.run(3 * DAY)
    deleted.call("DeleteUserPoolClient")
    lab.run(HOUR)
    now = report("--since", "1d")
    assert [(row[0], row[2]) for row in now["incidents"]] == [("critical", "team-data"), ("high", "team-web")]
    assert [row[:3] for row in now["owners"]] == [["team-data", "1", "\u2013"], ["team-web", "\u2013", "1"]]
    changed.save(AccessTokenValidity=24)
    lab.settle()
    assert report("--since", "2d", "--until", "1d")["incidents"] == now["incidents"][1:]
    assert report()["incidents"] == now["incidents"][:1]


def test_drift_is_counted_by_incident_and_timed_from_the_change(lab, report):
    lab.apply(DRIFT_ONLY)
    enforced, watched = managed(lab, "enforce"), managed(lab, "alert")
    first = iso(lab.clock.now())[:10]
    for minutes in (3, 5, 7):
        lab.eventbridge.delays = lambda event, minutes=minutes: [60 * minutes]
        enforced.save(AccessTokenValidity=minutes)
        lab.settle()
    lab.heal()
    lab.run(3 * DAY)
    watched.save(AccessTokenValidity=2)
    lab.run(5 * HOUR)
    watched.save(AccessTokenValidity=24)
    lab.settle()
    sections = report()
    assert sections["drift"] == [[first, "3", "0", "0"], [iso(lab.clock.now())[:10], "0", "1", "0"]]
    assert sections["restores"] == [
        ["Restored", "3", "5 min", "7 min", "7 min"],
        ["Cleared otherwise", "1", *["5 h"] * 3],
    ]


def test_deployers_and_claimants_are_not_outside_the_pipeline(lab, report):
    lab.apply({"kind": "Defaults", "name": "pipelines", "trusted_deployers": DEPLOYERS})
    client = managed(lab, "alert")
    provider = lab.provider(audiences=["platform"]).manage(audiences=["platform"])
    provider.claim("data", "data")
    for by, change in (("dev", 2), ("deploy-web", 3), ("dev", 4)):
        client.save(by, AccessTokenValidity=change)
        lab.settle()
    provider.add("stray", "intern")
    lab.settle()
    sections = report()
    assert [row[:3] for row in sections["outsiders"]] == [
        [f"role/dev in {WEB}", "2", "1"],
        [f"role/intern in {WEB}", "1", "1"],
    ]
    assert [row[1:] for row in sections["audiences"]] == [
        ["data", "data"],
        ["platform", "platform"],
        ["stray", "unclaimed"],
    ]


@pytest.mark.parametrize(
    ("out", "flags", "message"),
    [("r.html", ["--until", "40d"], "Give an earlier --since"), ("absent/r.html", [], "there is no folder")],
)
def test_a_bad_period_or_folder_is_refused(lab, tmp_path, out, flags, message):
    result = lab.cli("report", "--out", tmp_path / out, *flags)
    assert (result.status, list(tmp_path.iterdir())) == (1, []) and message in result.err
