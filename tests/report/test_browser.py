"""The page in chromium, with 10,000 synthetic records over four weeks."""

import re
from random import Random

import pytest
from playwright.sync_api import expect

from idwarden.model import Actor, Cause, FieldChange, Finding, Outcome, Record, Severity, Trigger
from idwarden.model.records import new_id
from idwarden.primitives.clock import DAY, iso
from tests.lab import DAY_LONG, WEB, Lab

HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[2J\u202e{{7*7}}" + "w" * 120
RECORDS = 10_000


def synthetic(number, time, random):
    name, minutes = HOSTILE if number == 5000 else f"app-{number:05}", random.randint(5, 600)
    person = random.choice(["maria", "li", "sam", "noor", "kofi"])
    finding = Finding(
        "value_changed", Severity.HIGH, f"{name} has shorter tokens.", "access_token_validity", "24h", f"{minutes}m"
    )
    return Record(
        new_id(time), iso(time), "CognitoAppClient", f"{WEB}/eu-west-1/cognito/eu-west-1_Ab12Cd34E/{number}", WEB,
        "eu-west-1", Outcome.RESTORED if number % 4 else Outcome.IN_SYNC,
        Trigger(Cause.EVENT, "UpdateUserPoolClient", str(number), iso(time - random.randint(2, 20))),
        Severity.HIGH, name, owner="team-web", incident_id=str(number), incident_state="resolved",
        incident_opened=iso(time), actor=Actor(f"arn:aws:sts::{WEB}:assumed-role/dev/s", "console", person=person),
        findings=(finding,), changes=(FieldChange("access_token_validity", "24h", f"{minutes}m"),),
    )  # fmt: skip


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    lab, random = Lab(validate=False), Random(1)
    start = lab.clock.now()
    for day in range(28):
        if day not in (9, 10):
            lab.functions.tick()
        lab.run(DAY)
    for number in range(10):
        client = lab.client(**DAY_LONG).manage(
            "alert", {"owner": f"team-{number % 3}"}, access_token_validity="24h"
        )
        client.live.update(ClientName=f"shop-{number}" if number else HOSTILE.upper(), AccessTokenValidity=2)
    lab.provider(audiences=["platform", "stray"]).manage("alert", audiences=["platform"])
    lab.cli("pause", "--reason", "A synthetic migration")
    lab.sweep()
    lab.settle()
    audit = lab.connection().runtime.audit
    for number in range(RECORDS):
        audit.add(synthetic(number, start + random.triangular(0, 28, 20) * DAY, random))
    path = tmp_path_factory.mktemp("report") / "report.html"
    assert lab.cli("report", "--out", path).status == 0
    return path


@pytest.fixture
def page(browser, report):
    page, requests, complaints = browser.new_page(viewport={"width": 1280, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert (requests, complaints) == ([report.as_uri()], [])


def test_a_page_of_records_is_shown_at_a_time_and_all_on_request(page):
    assert page.locator("#list details").count() == 50
    page.click("#more")
    assert page.locator("#list details").count() == 100
    page.fill("#search", "app- shorter")
    page.click("#all")
    assert page.locator("#list details").count() == RECORDS - 1 and page.locator("#more").is_hidden()


def test_a_record_is_found_and_opened_by_keyboard_alone(page):
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type("APP-07001")
    assert page.inner_text("#count").startswith("Showing 1 of 1 that match")
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".differences").first.inner_text().split()[:5] == [
        "Field", "Desired", "Live", "access_token_validity", "24h",
    ]  # fmt: skip


def test_a_late_event_of_the_skip_link_leaves_the_focus_in_the_search(page):
    page.fill("#search", "app-")
    page.evaluate("dispatchEvent(new HashChangeEvent('hashchange', {newURL: new URL('#search', location).href}))")
    assert page.evaluate("document.activeElement.id") == "search"


def test_filters_and_words_narrow_the_list_together(page):
    page.select_option("#outcome", "restored")
    page.fill("#search", "app-0001")
    assert page.locator("#list details").count() == 8
    page.select_option("#severity", "low")
    assert page.inner_text("#count") == "No records match."


def test_hostile_names_are_shown_as_text(page):
    page.fill("#search", "onerror 5000 shorter")
    page.click("#list summary")
    assert r"</script><img src=x onerror=alert(1)>\x1b[2J\u202e{{7*7}}" in page.inner_text("#list .particulars")
    assert "</SCRIPT><IMG" in page.text_content("#incidents") and page.locator("img").count() == 0


def test_the_pages_policy_stops_a_request(browser, report):
    page = browser.new_page()
    page.goto(report.as_uri())
    blocked = page.evaluate("""() => new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        fetch("data:,x").then(() => resolve("fetched"), () => {});
    })""")
    page.close()
    assert blocked == "connect-src"


@pytest.mark.parametrize("width", [320, 900])
def test_nothing_is_wider_than_a_narrow_screen(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.fill("#search", "onerror")
    page.click("#list summary")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def in_print(page, selector):
    page.evaluate(
        f"addEventListener('beforeprint', () => window.printed = document.querySelectorAll({selector!r}).length)"
    )
    assert page.pdf(page_ranges="1").startswith(b"%PDF")
    return page.evaluate("printed")


def test_printing_unfolds_every_record_in_the_filter_and_folds_them_again(page):
    page.fill("#search", "app-001")
    assert in_print(page, "#list details[open] .particulars") == 100
    assert (page.locator("#list details").count(), page.locator("details[open]").count()) == (50, 0)
    assert in_print(page, ".rest:not([open]), .incident:not([open])") == 0


def test_a_long_list_is_printed_whole_with_a_line_for_each_record(page):
    page.fill("#search", "app-01")
    assert in_print(page, "#list details") == 1000


def total(page):
    return int(re.match(r"Showing [0-9,]+ of ([0-9,]+)", page.inner_text("#count"))[1].replace(",", ""))


def test_every_count_links_to_as_many_records_as_it_counts(page):
    links = page.eval_on_selector_all("a.count", "all => all.map((each) => [each.hash, each.textContent])")
    assert len(links) > 40
    for address, shown in links:
        page.evaluate("(address) => { location.hash = address; dispatchEvent(new Event('hashchange')) }", address)
        assert total(page) == int(shown.replace(",", "")), address
    page.click(".figures a.count >> nth=1")
    expect(page.locator("#only")).to_contain_text("was restored")
    assert set(page.locator("#list .badge").all_text_contents()) == {"restored"}


def test_filters_and_single_records_survive_reload_and_back(browser, report):
    page = browser.new_page()
    page.goto(report.as_uri())
    page.select_option("#actor", "noor")
    page.select_option("#outcome", "restored")
    filtered = total(page)
    page.click("#list summary")
    page.click("#list .particulars a")
    expect(page.locator("#count")).to_contain_text("Showing 1 of 1 ")
    page.reload()
    assert total(page) == 1 and page.locator("#list details[open] .particulars").is_visible()
    page.go_back()
    expect(page.locator("#actor")).to_have_value("noor")
    page.reload()
    assert (total(page), page.input_value("#outcome")) == (filtered, "restored") and 1000 < filtered < 2000
    page.go_back()
    expect(page.locator("#outcome")).to_have_value("")
    page.close()


def test_a_restored_value_is_not_red_and_stays_readable_on_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 700})
    page.fill("#search", "app-00001")
    page.click("#list summary")
    cell = page.locator("#list .differences td").nth(2)
    assert cell.evaluate("(each) => getComputedStyle(each).color") == "rgb(31, 41, 51)"
    assert cell.bounding_box()["width"] > 200 and "high" not in page.locator("#list .badge").get_attribute("class")
