"""The page in chromium, for small synthetic deployments in particular states."""

import pytest
from playwright.sync_api import expect

from idwarden.primitives.clock import DAY, iso
from idwarden_cli.report import listing
from tests.audit.people import People
from tests.lab import ADMIN_POLICY, DAY_LONG, RECOMMENDED, WEB


@pytest.fixture
def opened(browser, lab, tmp_path):
    page, complaints = browser.new_page(), []
    for event in ("console", "pageerror"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))

    def open_report(*flags):
        assert lab.cli("report", "--out", tmp_path / "report.html", *flags).status == 0
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert complaints == []


def test_an_empty_report_says_so_in_every_section(opened):
    page = opened()
    assert page.inner_text("#count") == "No records match." and page.locator("a.count").count() == 0
    for section in ("incidents", "drift", "restores", "coverage", "holds", "outsiders", "access", "audiences"):
        assert page.locator(f"#{section} .empty").is_visible(), section


def test_a_gap_in_coverage_is_drawn_and_dated(lab, opened):
    missing = iso(lab.clock.now() + 2 * DAY)[:10]
    for day in range(5):
        if day != 2:
            lab.functions.tick()
        lab.run(DAY)
    page = opened()
    assert page.locator("#coverage rect.gap").count() == 3 and f"Gap {missing}" in page.inner_text("#coverage")


def test_pauses_exemptions_and_waivers_say_whether_they_are_in_force(lab, opened):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    waiver = {"kind": "Waiver", "codes": ["unit_changed"], "reason": "agreed"}
    lab.apply(waiver | {"name": "lapsed", "expires": iso(lab.clock.now())[:10]}, waiver | {"name": "lasting"})
    lab.cli("pause", "--for", "9d", "--reason", "migration")
    lab.cli("exempt", client.id, "--for", "30d", "--reason", "load test")
    lab.run(10 * DAY)
    in_force, ended = opened("--since", "3d").inner_text("#holds").split("Expired or ended")
    assert all(each in in_force for each in ("In force", "load test", "lasting"))
    assert all(each in ended and each not in in_force for each in ("migration", "lapsed"))


def test_an_open_incident_opens_to_its_whole_story_even_if_it_began_earlier(lab, opened):
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    lab.cli("exempt", client.id, "--for", "30d", "--reason", "load test")
    client.save("intern", AccessTokenValidity=2)
    lab.run(5 * DAY)
    page = opened("--since", "1d")
    page.click(".incident summary")
    story = page.inner_text(".incident .particulars")
    assert all(each in story for each in ("/intern/", "should be 24h, and is 2h", "load test", "idwarden restore"))
    page.click("text=Its records")
    expect(page.locator("#list summary").last).to_contain_text("role/intern")


def test_access_opens_by_account_and_the_outside_calls_are_those_of_audit(lab, opened):
    lab.apply(RECOMMENDED)
    people, admin = People(lab), lab.permission_set("admin")
    admin.attach(ADMIN_POLICY, "deploy-sso")
    lab.settle()
    admin.assign(people.ids["operators"], WEB)
    lab.run(60)
    people.join("user-a", "operators", "intern")
    lab.settle()
    page = opened()
    page.click("#access summary")
    page.click("text=Group operators (1)")
    expect(page.locator("#access")).to_contain_text("1 person, 1 with administrator access")
    expect(page.locator("#access .ways")).to_contain_text("user-a")
    page.click("#outsiders .hint a")
    expect(page.locator("#only")).to_be_visible()
    shown = page.eval_on_selector_all("#list details", "all => all.map((each) => each.dataset.record)")
    assert shown == [each["id"] for each in lab.records("--outside-pipeline")] and len(shown) == 2


def test_what_does_not_fit_is_said(lab, opened, monkeypatch):
    monkeypatch.setattr(listing, "_ROOM", 1)
    lab.client(**DAY_LONG).manage(access_token_validity="24h")
    page = opened()
    assert "leaves out the findings and values of" in page.inner_text("#brief")
    page.click("#list summary >> nth=-1")
    expect(page.locator("#list .particulars")).to_contain_text("only the record's line")
