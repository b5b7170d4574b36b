"""Whatever guards less alerts `guard_weakened`, and whatever only tightens does not."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idwarden.deployment.settings import EKS_ISSUERS, Route
from idwarden.model import Mode, Severity
from idwarden.policy.parsing import parse_document
from idwarden.policy.resolution import Subject, resolve
from idwarden.policy.weakening import of_policies
from tests.conformance.drivers.role_trust import RoleTrust
from tests.coverage.deployments import resettle, ticks
from tests.lab import DATA, DEPLOYERS, RECOMMENDED, WEB, Lab, codes, said

ACCOUNTS = {WEB: ("r-ab12", "ou-ab12-11111111"), DATA: ("r-ab12",)}
ENFORCE = {"kind": "Defaults", "name": "all", "mode": "enforce", "trusted_deployers": DEPLOYERS}
NARROW = {"kind": "Defaults", "name": "web", "match": {"accounts": [WEB]}}
RULE = {"kind": "Rule", "name": "tokens", "check": "token_lifetime", "access_token": "1h"}
HOSTS = {"kind": "Rule", "name": "hosts", "check": "callback_host", "hosts": ["a.example", "b.example"]}
WAIVER = {"kind": "Waiver", "name": "w", "codes": ["a", "b"], "reason": "r", "expires": "2030-01-01"}
TEAM = {"kind": "Team", "name": "web", "roles": ["arn:aws:iam::*:role/web"], "match": {"accounts": [WEB]}}
ROLE = "arn:aws:iam::*:role/intern"


def documents(bodies):
    return [parse_document(body)[0] for body in bodies]


def weakened(before, after):
    return " ".join(of_policies(documents(before), documents(after), ACCOUNTS))


def grantor(length):
    return NARROW | {"temporary_grantors": [{"role": ROLE, "max_duration": length}]}


@pytest.mark.parametrize(
    ("strict", "loose", "words"),
    [
        ([ENFORCE], [ENFORCE | {"mode": "audit"}], "mode goes from enforce to audit"),
        (
            [ENFORCE],
            [ENFORCE, NARROW | {"mode": "alert"}],
            f"accounts {WEB} (Defaults web), mode goes from enforce",
        ),
        ([NARROW | {"mode": "enforce"}], [], "mode goes from enforce to alert"),
        ([], [NARROW | {"trusted_deployers": [ROLE]}], f"{ROLE} is now trusted as a deployer"),
        ([], [NARROW | {"trusted_role_creators": [ROLE]}], f"{ROLE} is now trusted as a role creator"),
        ([], [NARROW | {"break_glass_roles": [ROLE]}], "trusted as a break-glass role"),
        ([ENFORCE, NARROW | {"trusted_deployers": []}], [ENFORCE], "deploy-* is now trusted"),
        ([ENFORCE | {"trusted_deployers": ["arn:aws:iam::*:role/deploy-web"]}], [ENFORCE], "deploy-* is now"),
        ([grantor("1h")], [grantor("8h")], "may now last 8h"),
        ([], [NARROW | {"new_resources": "ignore"}], "new_resources goes from record to ignore"),
        ([], [NARROW | {"outsider_changes": "record"}], "outsider_changes goes from alert to record"),
        ([NARROW | {"contain_after": "1m"}], [NARROW], "contain_after goes from 1m to unset"),
        ([RULE], [], "The rule tokens is removed"),
        ([RULE], [RULE | {"access_token": "2h"}], "access_token goes from 1h to 2h"),
        ([RULE | {"id_token": "1h"}], [RULE], "id_token goes from 1h to unset"),
        ([RULE | {"severity": "high"}], [RULE | {"severity": "info"}], "severity goes from high to info"),
        ([RULE], [RULE | {"match": {"except_names": ["web"]}}], "narrowed from every resource to except_names web"),
        ([RULE], [RULE | {"match": {"accounts": [WEB, DATA]}}], "narrowed"),
        ([HOSTS], [HOSTS | {"hosts": [*HOSTS["hosts"], "c.example"]}], "hosts goes from"),
        ([HOSTS | {"hosts": ["a.example"]}], [HOSTS | {"hosts": ["*.example"]}], "hosts goes from"),
        ([RULE | {"severity": "high"}], [RULE], "severity goes from high to unset"),
        ([], [WAIVER], "The waiver w waives a, b in every resource, through 2030-01-01"),
        ([WAIVER], [WAIVER | {"expires": "2031-01-01"}], "through 2031-01-01"),
        ([WAIVER | {"subjects": ["x"]}], [WAIVER], "waives a, b in"),
        ([TEAM], [TEAM | {"match": {"ous": ["r-ab12"]}}], "role/web may now manage ous r-ab12"),
    ],
)
def test_one_way_weakens_and_the_other_does_not(strict, loose, words):
    assert words in weakened(strict, loose)
    assert weakened(loose, strict) == ""


@pytest.mark.parametrize("account", [WEB, DATA])
def test_a_pattern_that_loses_its_account_trusts_more(account):
    both = NARROW | {"match": {"accounts": [WEB, DATA]}}
    assert weakened(
        [both | {"trusted_deployers": [ROLE.replace("*", account)]}], [both | {"trusted_deployers": [ROLE]}]
    )


def test_a_new_name_or_wording_weakens_nothing():
    before = [ENFORCE, RULE, WAIVER]
    assert weakened(before, [each | {"name": "new"} for each in (ENFORCE, RULE | {"fix": "Do."}, WAIVER)]) == ""


MATCHES = st.fixed_dictionaries(
    {},
    optional={
        "accounts": st.lists(st.sampled_from([WEB, DATA]), min_size=1),
        "ous": st.lists(st.sampled_from(ACCOUNTS[WEB]), min_size=1),
        "kinds": st.just(["PermissionSet"]),
        "names": st.lists(st.sampled_from(["web-*", "*-prod", "web-prod", "[dw]*"]), min_size=1, max_size=2),
        "except_accounts": st.just([DATA]),
    },
)
LAYERS = st.dictionaries(st.sampled_from("abc"), st.tuples(MATCHES, st.sampled_from([*map(str, Mode)])))


@settings(max_examples=150)
@given(LAYERS, LAYERS)
def test_no_resource_gets_a_lower_mode_untold(old, new):
    before, after = (
        [{"kind": "Defaults", "name": name, "match": match, "mode": mode} for name, (match, mode) in side.items()]
        for side in (old, old | new)
    )
    subjects = [
        Subject(kind, account, name, ous)
        for kind in ("PermissionSet", "OidcProvider")
        for account, ous in ACCOUNTS.items()
        for name in ("web-prod", "web-test", "data-prod", "other")
    ]
    ranks = [
        [[*Mode].index(resolve(documents(side), each, None).mode) for each in subjects] for side in (before, after)
    ]
    assert weakened(before, after) or all(was <= now for was, now in zip(*ranks, strict=True))


@pytest.fixture
def lab():
    lab = Lab()
    lab.apply(RECOMMENDED, RULE)
    lab.alerts()
    yield lab
    lab.assert_nothing_failed()


def told(lab):
    lab.run(10)
    alert = lab.alert("Deployment")
    assert set(codes(alert)) == {"guard_weakened"} and alert["actor"]["arn"].endswith("admin")
    return said(alert)


def test_one_command_is_one_alert_that_no_mode_or_waiver_silences(lab):
    silence = [RECOMMENDED | {"mode": "audit"}, WAIVER | {"codes": ["guard_weakened"]}]
    planned = lab.with_documents("plan", *silence).json
    lab.apply(*silence)
    sentences = told(lab)
    assert "mode goes from alert to audit" in sentences and "waives guard_weakened" in sentences
    assert " ".join(each for plan in planned for each in plan["weakened"]) == sentences
    lab.cli("pause", "--for", "1h")
    assert "All restores are paused until" in told(lab)
    assert "The guardrail was weakened" in [each for each in lab.sns.published if each.subject][-1].subject


def test_a_resources_own_document_can_weaken_too(lab):
    client = lab.client().manage("enforce", client_name="web")
    assert lab.alerts("Deployment") == []
    lab.apply(client.document("audit", {"trusted_deployers": [ROLE]}, client_name="web"))
    assert f"For {client.resource}, {ROLE} is now trusted as a deployer, mode goes from enforce to audit" in told(
        lab
    )
    lab.cli("forget", client.id)
    assert "the desired config is removed" in told(lab)


def test_a_declared_name_that_escapes_a_policy_is_told(lab):
    client = lab.client()
    lab.apply(HOSTS | {"match": {"names": ["web"]}}, WAIVER | {"match": {"names": ["legacy"]}})
    lab.alerts()
    lab.apply(client.document("alert", client_name="legacy"))
    assert "the waiver w now applies" in told(lab)


def test_a_providers_and_a_sets_own_settings_count(lab):
    provider, set = lab.provider(), lab.permission_set()
    provider.manage(claimants=[], unclaimed_audiences="remove")
    set.manage(assignments=[], restore_assignments=["remove"])
    lab.apply(provider.document(claimants=[ROLE]), set.document(assignments=[]))
    sentences = told(lab)
    for words in (
        "is now among claimants",
        "goes from remove to report",
        "restore_assignments no longer has remove",
    ):
        assert words in sentences


def test_dropping_an_enforced_field_alerts(lab):
    lab.client().manage(client_name="web", enable_token_revocation=True).manage(client_name="web")
    assert "no longer has enable_token_revocation to enforce" in told(lab)


def test_removing_a_rule_alerts(lab):
    lab.cli("forget", "policy/Rule/tokens")
    assert "The rule tokens is removed" in told(lab)


def test_an_ordinary_accept_or_exempt_is_only_recorded(lab):
    client = lab.client().manage("alert", client_name="web")
    client.save(ClientName="other")
    lab.settle()
    assert lab.cli("accept", client.id, "--yes").status == 0
    assert lab.cli("exempt", client.id, "--for", "1h", "--reason", "test").status == 0
    lab.run(60)
    assert lab.alerts("Deployment") == []


def test_accepting_a_role_that_an_outsider_made_alerts(lab):
    RoleTrust(lab).create("dev", "deploy-x")
    lab.settle()
    assert lab.cli("accept", f"{WEB}/global/role/deploy-x", "--yes").status == 0
    assert "deploy-x is trusted again" in told(lab)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"regions": ()}, "no longer covered: eu-central-1, eu-west-1, us-west-2"),
        ({"excluded_accounts": (DATA,)}, f"accounts are no longer covered: {DATA}"),
        ({"restorable": ()}, "no longer restored"),
        ({"unguarded_regions": ("sa-east-1",)}, "no longer searched: sa-east-1"),
        ({"expected_issuers": (*EKS_ISSUERS, "*")}, "now expected: *"),
        ({"retention_days": 1}, "kept for 1 day"),
        ({"audiences": (Route("", "email"),)}, "now reach 1 email subscriber"),
    ],
)
def test_looser_settings_alert_at_the_next_tick_even_if_they_were_put_back(lab, changes, words):
    ticks(lab, 1)
    original = {name: getattr(lab.settings, name) for name in changes}
    for each in (changes, original):
        lab.run(60)
        resettle(lab, **each)
    ticks(lab, 2)
    assert words in told(lab)


def test_a_subscriber_who_hears_more_is_no_news_and_one_who_hears_less_is(lab):
    def deploy(severity):
        resettle(lab, audiences=tuple(replace(each, min_severity=severity) for each in lab.settings.audiences))
        ticks(lab, 1)

    deploy(Severity.HIGH)
    assert "Fewer alerts" in told(lab)
    deploy(Severity.LOW)
    assert lab.alerts("Deployment") == []
