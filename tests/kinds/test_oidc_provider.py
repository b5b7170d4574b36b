import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.kinds.oidc_provider.trust import trusts
from tests.lab import DEPLOYERS, WEB, Lab, codes, finding, outcomes

GITHUB = "token.actions.githubusercontent.com"
TEAMS = ("web", "data", "mobile")


def shared(lab, mode="enforce", **spec):
    provider = lab.provider().manage(mode, **spec)
    for team in TEAMS:
        provider.claim(team, team)
        lab.run(60)
    lab.alerts()
    return provider


@pytest.mark.parametrize("order", list(itertools.permutations(TEAMS)))
def test_o1_three_teams_claim_in_any_order(lab, order):
    provider = lab.provider().manage()
    lab.apply(provider.claim_document(order[0], order[0]))
    for team in order[1:]:
        provider.claim(team, team)
        lab.run(60)
    assert provider.audiences == set(TEAMS)
    assert {write["eventName"] for write in lab.writes()} == {"AddClientIDToOpenIDConnectProvider"}
    assert lab.status(provider.resource)["details"]["audiences"] == {team: [team] for team in TEAMS}


def test_o2_the_providers_own_stack_resets_the_list(lab):
    provider = shared(lab, settings={"trusted_deployers": DEPLOYERS})
    provider.trust("pulumi-data", {"StringEquals": {f"{provider.url}:aud": "data"}})
    provider.trust("pulumi-web", {"StringEquals": {f"{provider.url}:aud": "web"}})
    for team in ("data", "mobile"):
        provider.remove(team, "deploy-platform")
    lab.run(60)
    alert = lab.alert("OidcProvider")
    data, mobile = alert["findings"]
    assert (provider.audiences, alert["outcome"]) == (set(TEAMS), "restored")
    assert (data["owners"], data["roles"], mobile["owners"], mobile["roles"]) == (
        ["data"],
        ["pulumi-data"],
        ["mobile"],
        [],
    )
    assert "deploy-platform" in data["message"] and "ignore_changes" in data["fix"]


def test_an_overwrite_of_many_audiences_one_call_at_a_time_is_not_a_loop(lab):
    provider, audiences = lab.provider().manage(), [f"team-{number}" for number in range(8)]
    provider.claim("web", *audiences)
    lab.run(60)
    lab.alerts()
    for audience in audiences:
        provider.remove(audience)
        lab.run(0.5)
    lab.settle()
    assert (provider.audiences, outcomes(lab.alerts())) == (set(audiences), ["restored"])


def test_o3_an_audience_stays_until_both_owners_release_it(lab):
    provider = lab.provider().manage()
    for team in ("web", "data"):
        provider.claim(team, "sts.amazonaws.com")
    provider.release("web")
    lab.run(60)
    assert provider.audiences == {"sts.amazonaws.com"}
    provider.release("data")
    lab.run(60)
    assert provider.audiences == set()


def test_o4_the_scheme_does_not_count_and_a_trailing_slash_does(lab):
    provider = lab.provider(audiences=["a"])
    for url in (provider.url, f"https://{provider.url}"):
        assert outcomes(lab.with_documents("check", provider.document(audiences=["a"]) | {"url": url}).json) == [
            "in_sync"
        ]
    result = lab.with_documents("check", provider.document() | {"url": f"https://{provider.url}/"})
    assert (result.status, finding(result.json[0], "near_match")["live"]) == (2, f"https://{provider.url}")


def test_o5_thumbprints_are_managed_only_if_declared_and_in_any_case(lab):
    provider = lab.provider()
    [filled] = lab.iam.providers[provider.arn]["ThumbprintList"]
    assert [
        lab.with_documents("check", provider.document(**spec)).status
        for spec in ({}, {"thumbprints": [filled.upper()]})
    ] == [0, 0]
    provider.manage(thumbprints=[filled.upper()])
    provider.call("UpdateOpenIDConnectProviderThumbprint", ThumbprintList=["a" * 40])
    lab.run(60)
    assert (lab.alert()["outcome"], lab.iam.providers[provider.arn]["ThumbprintList"]) == ("restored", [filled])


@pytest.mark.parametrize("by_event", [True, False])
def test_o6_roles_that_trust_github_too_widely_are_reported(lab, by_event):
    provider = lab.provider(GITHUB).manage()
    if not by_event:
        lab.lose_events()
    provider.trust("aud-only", {"StringEquals": {f"{GITHUB}:aud": "sts.amazonaws.com"}})
    provider.trust("prefix", {"StringLike": {f"{GITHUB}:sub": "repo:acme*"}})
    provider.trust("pinned", {"StringLike": {f"{GITHUB}:sub": "repo:acme/*"}})
    lab.run(60) if by_event else lab.sweep()
    assert ([each["role"] for each in lab.alert("OidcProvider")["findings"]], lab.writes()) == (
        ["aud-only", "prefix"],
        [],
    )
    lab.heal()
    provider.trust("prefix", {"StringLike": {f"{GITHUB}:sub": "repo:acme/*"}}, "UpdateAssumeRolePolicy")
    lab.role(WEB, "dev")("iam", "DeleteRole", RoleName="aud-only")
    lab.run(60)
    assert lab.alert("OidcProvider")["incident_state"] == "resolved"


@pytest.mark.parametrize(
    ("url", "operator", "claim", "values", "wide"),
    [
        (GITHUB, "StringLike", "sub", "repo:acme@123/app@456:*", False),
        (GITHUB, "StringLike", "sub", "repo:*/app:*", True),
        (GITHUB, "StringLike", "sub", "repo:ac?e/*", True),
        (GITHUB, "StringLike", "sub", ["repo:acme/*", "*"], True),
        (GITHUB, "StringEquals", "sub", "repo:acme/app:ref:refs/heads/main", False),
        (GITHUB, "ForAllValues:StringLike", "SUB", "repo:acme/*", False),
        (GITHUB, "StringNotLike", "sub", "repo:evil/*", True),
        (GITHUB, "StringEquals", "repository_owner_id", "123", False),
        (GITHUB, "StringEqualsIfExists", "enterprise_id", "123", True),
        (f"{GITHUB}/acme", "StringEquals", "aud", "sts.amazonaws.com", False),
        ("gitlab.com", "StringLike", "sub", "project_path:acme/*", False),
        ("gitlab.com", "StringLike", "sub", "project_path:acme*", True),
        ("app.terraform.io", "StringLike", "sub", "organization:acme:project:*", False),
        ("agent.buildkite.com", "StringLike", "sub", "organization:*:pipeline:x:*", True),
        ("api.pulumi.com/oidc", "StringEquals", "aud", "acme", False),
        ("oidc.vercel.com", "StringLike", "aud", "https://vercel.com/*", True),
    ],
)
def test_what_pins_a_tenant(url, operator, claim, values, wide):
    principal = {"Federated": f"arn:aws:iam::{WEB}:oidc-provider/{url}"}
    statement = {
        "Effect": "Allow",
        "Principal": principal,
        "Action": ["sts:AssumeRoleWith*"],
        "Condition": {operator: {f"{url}:{claim}": values}},
    }
    [found] = trusts([{"RoleName": "r", "AssumeRolePolicyDocument": {"Statement": statement}}], WEB, url)
    assert bool(found.flaw) == wide


def test_a_role_that_trusts_every_cognito_identity_pool_is_reported(lab):
    provider = lab.provider("cognito-identity.amazonaws.com", None)
    provider.arn = provider.url
    provider.trust("guest", {"ForAnyValue:StringLike": {f"{provider.url}:amr": "unauthenticated"}})
    lab.run(60)
    assert codes(lab.alert("OidcProvider")) == ["trust_too_wide"]


@pytest.mark.parametrize(
    ("attempt", "code"),
    [
        (lambda provider: provider.claim("web", "stolen", by="intern"), "claim_refused"),
        (lambda provider: provider.claim("web", "stolen", by="deploy-data"), "claim_refused"),
        (lambda provider: provider.release("web", by="deploy-data"), "claim_refused"),
        (lambda provider: provider.claim("web", value="hunter2"), "claim_malformed"),
        (
            lambda provider: provider.claim("web", value=json.dumps({"url": provider.url, "audiences": "x"})),
            "claim_malformed",
        ),
        (lambda provider: provider.claim("web", "x", type="SecureString"), "claim_malformed"),
        (
            lambda provider: provider.claim(
                "web", value=json.dumps({"url": "other.example", "audiences": []}), by="deploy-data"
            ),
            "claim_refused",
        ),
        (lambda provider: provider.claim("web", *map(str, range(99))), "audience_limit"),
    ],
)
def test_a_bad_claim_alerts_and_the_last_good_one_stands(lab, attempt, code):
    provider = shared(lab, unclaimed_audiences="remove")
    attempt(provider)
    lab.settle()
    lab.sweep()
    alert = lab.alert()
    assert (codes(alert), provider.audiences, "hunter2" in lab.everything_kept()) == ([code], set(TEAMS), False)
    assert code != "audience_limit" or "web (99), data (1), mobile (1)" in alert["findings"][0]["message"]
    provider.claim("web", "web", "more")
    lab.run(60)
    assert (provider.audiences, lab.alert()["incident_state"]) == ({*TEAMS, "more"}, "resolved")


def test_documents_past_the_limit_are_refused_with_their_owners(lab):
    provider = shared(lab)
    result = lab.with_documents("apply", provider.claim_document("greedy", *map(str, range(98))), flags=["--yes"])
    assert result.status == 1 and "greedy (98)" in result.err and "web (1)" in result.err
    assert "greedy" not in lab.cli("export").out


def test_an_operator_can_hand_a_claim_to_another_role(lab):
    provider = shared(lab)
    provider.claim("web", "new", by="deploy-next")
    lab.run(60)
    assert (
        lab.cli("rebind", provider.url, "--owner", "web", "--to", f"arn:aws:iam::{WEB}:role/deploy-next").status
        == 0
    )
    lab.run(60)
    assert provider.audiences == {"new", "data", "mobile"}


def test_a_release_whose_event_was_lost_is_found_in_the_history(lab):
    provider = shared(lab)
    lab.lose_events()
    provider.release("web")
    lab.sweep()
    assert "web" in provider.audiences
    lab.settle()
    assert provider.audiences == {"data", "mobile"}


def test_a_claim_waits_visibly_for_its_provider_and_its_document(lab):
    lab.deployed = True
    provider = lab.provider(audiences=None)
    provider.claim("web", "web")
    lab.run(60)
    assert codes(lab.status(provider.resource)) == ["claim_waiting"]
    provider.create()
    provider.manage()
    assert provider.audiences == {"web"}


def test_a_claim_that_names_no_provider_alerts_until_it_is_corrected(lab):
    provider = lab.provider().manage()
    provider.claim("web", value="{")
    lab.run(60)
    assert codes(lab.alert()) == ["claim_malformed"]
    provider.claim("web", "web")
    lab.run(60)
    assert [alert["incident_state"] for alert in lab.alerts()] == ["resolved"] and provider.audiences == {"web"}


def test_only_parameters_under_idwarden_are_forwarded(lab):
    forwarded = []
    lab.eventbridge.delays = lambda event: forwarded.append(event["detail"]["requestParameters"]) or []
    for name in ("/app/password", "/idwarden/oidc-claims/a/b"):
        lab.role(WEB, "dev")("ssm", "PutParameter", Name=name, Value="x", Type="String")
        lab.role(WEB, "dev")("ssm", "DeleteParameters", Names=[name])
    assert len(forwarded) == 2 and "/app" not in str(forwarded)


@pytest.mark.parametrize(
    ("policy", "expected", "stays"),
    [("report", ["drifted"], True), ("remove", ["restored"], False), ("ignore", ["drifted"], True)],
)
def test_what_happens_to_an_unclaimed_audience(lab, policy, expected, stays):
    provider = shared(lab, unclaimed_audiences=policy)
    provider.add("extra")
    lab.settle()
    alerts = lab.alerts()
    assert (outcomes(alerts), "extra" in provider.audiences) == (expected, stays)
    assert (codes(alerts[0]) == ["outsider_changed"]) == (policy == "ignore")


def test_outside_enforce_claims_and_releases_are_only_reported(lab):
    provider = lab.provider(audiences=["old"]).manage("alert")
    provider.claim("web", "old")
    lab.run(60)
    provider.claim("web", "new")
    lab.run(60)
    assert (codes(lab.alerts()[-1]), lab.writes()) == (["audience_missing", "audience_released"], [])


def test_to_forget_a_provider_releases_nothing(lab):
    provider = shared(lab)
    lab.apply({"kind": "Defaults", "name": "all", "mode": "enforce"})
    lab.cli("forget", provider.url)
    lab.settle()
    assert provider.audiences == set(TEAMS)


def test_a_deleted_provider_is_critical_even_if_a_deployer_did_it(lab):
    provider = shared(lab, settings={"trusted_deployers": DEPLOYERS})
    writes = lab.writes()
    provider.call("DeleteOpenIDConnectProvider", "deploy-platform")
    lab.settle()
    alert = lab.alert()
    assert (alert["outcome"], alert["severity"], lab.writes()) == ("deleted", "critical", writes)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("evil.example", 1),
        ("oidc.eks.eu-west-1.amazonaws.com/id/ABC", 0),
        ("oidc.eks.evil.example/x.amazonaws.com/id/A", 1),
        ("oidc.eks.s3.amazonaws.com/id/A", 1),
    ],
)
def test_a_new_provider_that_nobody_declared_alerts(lab, url, expected):
    lab.apply({"kind": "Defaults", "name": "all", "new_resources": "baseline", "trusted_deployers": DEPLOYERS})
    lab.provider(url)
    lab.run(60)
    assert [codes(alert) for alert in lab.alerts()] == [["undeclared_provider"]] * expected


def test_all_eight_calls_are_recorded(lab):
    lab.deployed = True
    provider = lab.provider()
    provider.add("a")
    provider.remove("a")
    provider.call("UpdateOpenIDConnectProviderThumbprint", ThumbprintList=["a" * 40])
    provider.call("TagOpenIDConnectProvider", Tags=[{"Key": "a", "Value": "b"}])
    provider.call("UntagOpenIDConnectProvider", TagKeys=["a"])
    provider.call("UpdateOpenIDConnectProvider", RemoveContextProvider=True)
    provider.call("DeleteOpenIDConnectProvider")
    lab.run(60)
    assert len({record["trigger"]["event_name"] for record in lab.records("--resource", provider.resource)}) == 8


AUDIENCE = st.sampled_from("abcd")
MOVE = st.one_of(
    st.tuples(st.just("claim"), st.sampled_from(TEAMS), st.sets(AUDIENCE, max_size=3)),
    st.tuples(st.just("release"), st.sampled_from(TEAMS), st.none()),
    st.tuples(st.sampled_from(["add", "remove"]), AUDIENCE, st.none()),
)


@settings(max_examples=60)
@given(
    moves=st.lists(
        st.tuples(
            MOVE, st.sampled_from([0, 3, 100]), st.lists(st.sampled_from([0, 2, 50]), min_size=1, max_size=3)
        ),
        max_size=10,
    ).filter(
        lambda moves: (
            sum(move[0] in ("add", "remove") for move, _, _ in moves) <= 3
        )  # a fourth is a fight, which stops restores
    )
)
def test_any_order_ends_at_the_union_and_no_claimed_audience_is_ever_removed(moves):
    lab, claims = Lab(), {}
    provider = lab.provider().manage(unclaimed_audiences="remove")

    def guard(request, proceed):
        if request.operation.startswith("RemoveClientID") and request.identity.name.startswith("idwarden"):
            wrong.extend(owner for owner, claimed in claims.items() if request["ClientID"] in claimed)
        return proceed()

    wrong, lab.intercept = [], guard
    for (verb, subject, audiences), pause, delays in moves:
        lab.eventbridge.delays = lambda event, delays=delays: delays
        if verb == "claim":
            claims[subject] = audiences
            provider.claim(subject, *sorted(audiences))
        elif verb != "release" or claims.pop(subject, None) is not None:
            getattr(provider, verb)(subject)
        lab.run(pause)
    lab.settle()
    lab.assert_nothing_failed()
    assert (provider.audiences, wrong) == (set().union(*claims.values()), [])


def test_a_role_that_trusts_a_provider_that_never_existed_reports_no_deletion(guarded):
    guarded.provider(audiences=None).trust("early", {"StringEquals": {"api.pulumi.com/oidc:aud": "acme"}})
    guarded.settle()
    assert [alert for alert in guarded.alerts() if alert["kind"] == "OidcProvider"] == []
