"""From a deployer's session to the URL of its run."""

import json
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idwarden.deployment import names
from idwarden.model import Actor
from idwarden.policy.run_links import run_url
from tests.lab import OAUTH, RECOMMENDED, WEB, cli

LINK = {"session_name": "gh-{repo}-{run}", "url": "https://ci.example.com/acme/{repo}/runs/{run}"}
RUN = "https://ci.example.com/acme/web-shop/runs/42"


def update(lab, client, role, **session):
    caller = lab.role(WEB, role, **session)
    caller(
        "cognito-idp",
        "UpdateUserPoolClient",
        client.region,
        UserPoolId=client.pool,
        ClientId=client.id,
        ClientName="web",
    )
    lab.run(30)
    return next(
        each
        for each in lab.records("--resource", client.id)
        if each["trigger"]["event_name"] == "UpdateUserPoolClient"
    )


def test_records_alerts_and_the_report_show_a_deployers_run(lab, client, tmp_path):
    lab.apply(RECOMMENDED | {"run_links": [LINK]})
    client.save("break-glass", CallbackURLs=[*OAUTH["CallbackURLs"], "https://example.com/rescue"])
    lab.alerts_within()
    assert update(lab, client, "deploy-web", session="gh-web-shop-42")["actor"]["run_url"] == RUN
    assert lab.alerts()[0]["actor"]["run_url"] == RUN
    for topic in (names.EMAIL_TOPIC, names.chat_topic("security")):
        assert any(RUN in each.message for each in lab.sns.published if each.topic == topic)
    assert f"run: {RUN}" in lab.cli("audit").out and RUN in lab.cli("audit", "--output", "csv").out
    lab.cli("report", "--out", tmp_path / "report.html")
    assert RUN in (tmp_path / "report.html").read_text()


def test_a_source_identity_works_too(lab, client):
    lab.apply(
        RECOMMENDED | {"run_links": [LINK, {"source_identity": "job.{id}", "url": "https://ci.example.com/{id}"}]}
    )
    assert (
        update(lab, client, "deploy-web", source_identity="job.7")["actor"]["run_url"] == "https://ci.example.com/7"
    )


def test_an_outsider_cannot_borrow_a_runs_link(lab, client):
    lab.apply(RECOMMENDED | {"run_links": [LINK]})
    assert update(lab, client, "dev", session="gh-web-shop-42")["actor"]["run_url"] is None


@given(st.text(max_size=20), st.text(st.sampled_from("./\\?#@%a"), max_size=6))
def test_whatever_the_name_it_stays_inside_the_configured_url(repo, run):
    url = run_url(
        [{"source_identity": LINK["session_name"], "url": LINK["url"]}], Actor("a", person=f"gh-{repo}-{run}")
    )
    if url:
        parts = urlsplit(url)
        steps = parts.path.split("/")
        assert (parts.netloc, parts.query, parts.fragment, steps[1::2]) == (
            "ci.example.com",
            "",
            "",
            ["acme", "runs"],
        )
        assert len(steps) == 5 and not {".", ".."}.intersection(steps) and url.isascii()


@pytest.mark.parametrize(
    ("link", "said"),
    [
        (LINK | {"url": "https://{repo}.example.com/"}, "only after the host"),
        (LINK | {"url": "javascript:alert(1)"}, "an https URL"),
        (LINK | {"url": "https://example.com/{job}"}, "the URL has {job}"),
        (LINK | {"source_identity": "{a}"}, "either"),
        (LINK | {"session_name": "{run}-{run}"}, "a name of its own"),
    ],
)
def test_a_link_that_cannot_be_safe_is_refused(link, said):
    result = cli("validate", "-", stdin=json.dumps(RECOMMENDED | {"run_links": [link]}))
    assert result.status == 1 and said in result.err
