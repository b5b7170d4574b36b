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


@pytest.fixture
def escalated(lab):
    """A pipeline assigned a set. An outsider made it an administrator's, and added somebody to the group."""
    lab.apply(RECOMMENDED)
    lab.sweep()
    people, ops = People(lab), lab.permission_set()
    ops.assign(people.ids["operators"], WEB, "deploy-sso")
    ops.assign(people.ids["user-b"], WEB, "deploy-sso", "USER")
    lab.settle()
    ops.unassign(people.ids["user-b"], WEB, "deploy-sso", "USER")
    lab.settle()
    ops.attach(ADMIN_POLICY, "mallory")
    people.join("user-a", "operators", "intern")
    lab.settle()


def test_a_path_marks_the_outsiders_hops_links_to_their_incidents_and_is_printed(escalated, opened):
    page = opened()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#access .ways")).to_contain_text("/mallory/")
    expect(page.locator(".path .outsider")).to_contain_text(["user-a added", "/mallory/"])
    expect(page.locator(".path li:not(.outsider)")).to_contain_text(["user-a", "/deploy-sso/"])
    page.click(".path a >> nth=1")
    expect(page.locator("#only")).to_contain_text("The incident of operations")
    changes = page.locator("#access > table tr").all_inner_texts()
    assert any("Lost" in each and "user-b" in each for each in changes)
    assert any("Gained administrator" in each and "/mallory/" in each for each in changes)


def test_a_members_difference_is_not_the_whole_value_and_commands_stand_apart(escalated, opened):
    page = opened()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#incidents")).to_contain_text("members should be without user-a, and is with user-a")
    commands = page.locator("#incidents .command").all_inner_texts()
    assert commands and all(each.startswith(("idwarden ", "aws ")) and "To " not in each for each in commands)


def test_a_link_works_again_and_takes_the_focus_and_the_view(escalated, opened):
    page = opened()
    for _ in range(2):
        page.evaluate("scrollTo(0, 0)")
        page.click(".figures a.count >> nth=0")
        expect(page.locator("#arrival")).to_be_focused()
        expect(page.locator("#only")).to_be_in_viewport()


def test_a_restore_is_idwardens_and_an_ended_incidents_records_are_not_open(lab, opened):
    lab.apply(RECOMMENDED | {"mode": "enforce"})
    client = lab.client(**DAY_LONG).manage(access_token_validity="24h")
    client.save("intern", AccessTokenValidity=2)
    lab.settle()
    page = opened()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#list summary", has_text="restored")).to_contain_text("idwardenafter role/intern")
    assert "(ended since)" in page.text_content("#list") and "(open)" not in page.text_content("#list")


def test_a_finding_without_an_author_names_the_call_that_began_its_incident(lab, opened):
    lab.apply(RECOMMENDED)
    provider = lab.provider("gitlab.com", ["sts"]).manage("alert")
    provider.trust("wide", {})
    lab.settle()
    lab.sweep()
    page = opened()
    expect(page.locator("#incidents")).to_contain_text(
        "began with a call by arn:aws:sts::111122223333:assumed-role/dev/"
    )
