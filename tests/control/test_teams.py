"""A team manages what is within its `match`, and can reach nothing beyond it."""

import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest

from idwarden.store.fleet import read_fleet
from idwarden_cli.errors import Failure
from idwarden_cli.sandbox.request import Identity
from tests.conformance.drivers.role_trust import RoleTrust
from tests.coverage.deployments import resettle, ticks
from tests.lab import ADMIN_POLICY, DATA, DEPLOYERS, HOME, OAUTH, RECOMMENDED, VIEW_ONLY, WEB, caller, codes, said

EXAMPLES = Path(__file__).parents[2] / "examples"
OPERATORS = (f"arn:aws:iam::{HOME}:user/admin",)


def team(name="web", **match):
    roles = [f"arn:aws:iam::{HOME}:role/team-{name}"]
    return {"kind": "Team", "name": name, "roles": roles, "match": match or {"accounts": [WEB]}}


def member(lab, name="web"):
    return Identity(HOME, f"team-{name}", "session", policies=lab.holder_of("idwarden-operator").policies)


def apply_as(lab, *documents, name="web", flags=()):
    arguments = ("apply", "-", "--yes", "--source", name, "--take-over", *flags)
    return lab.cli(*arguments, stdin=json.dumps(documents), identity=member(lab, name))


def with_teams(lab, *teams):
    resettle(lab, operators=OPERATORS)
    lab.apply(RECOMMENDED, *(teams or [team()]), flags=("--source", "security"))
    lab.sweep()
    lab.settle()


def stored(lab):
    return lab.connection().runtime.configs.everything()


def assert_refused(lab, command, words):
    before, result = stored(lab), command()
    assert (result.status, stored(lab)) == (1, before) and words in result.err, result.err
    record = lab.records("--outcome", "rejected")[0]
    assert codes(record) == ["command_refused"] and words in said(record) and caller(record).startswith("team-")


def test_no_team_is_stored_without_operators(lab):
    result = lab.with_documents("apply", team(), flags=("--yes",))
    assert (result.status, stored(lab)) == (1, {}) and "operators setting is unset" in result.err


def test_once_a_team_exists_a_caller_in_none_is_refused(lab):
    assert lab.cli("sweep", identity=member(lab, "other")).status == 0
    with_teams(lab)
    assert_refused(lab, lambda: lab.cli("sweep", identity=member(lab, "other")), "is in no Team")
    assert lab.cli("sweep").status == 0


@pytest.mark.parametrize("command", ["pause", "resume", "sweep", "replay", "alerts test"])
def test_a_team_does_not_steer_the_deployment(lab, command):
    with_teams(lab)
    assert_refused(lab, lambda: lab.cli(*command.split(), identity=member(lab)), "Only an operator may")


@pytest.mark.parametrize(
    "policy",
    [
        RECOMMENDED | {"match": {"accounts": [WEB]}},
        {"kind": "Waiver", "name": "mine", "codes": ["a"], "reason": "r", "match": {"accounts": [WEB]}},
        team(accounts=[WEB, DATA]),
    ],
)
def test_a_team_stores_no_policy(lab, policy):
    with_teams(lab)
    assert_refused(lab, lambda: apply_as(lab, policy), "a policy is for operators")


def test_one_document_outside_the_match_stops_the_whole_command(lab, monkeypatch):
    monkeypatch.setattr("idwarden_cli.commands.apply._MOST_RESOURCES", 1)
    own, other = lab.client(), lab.client(DATA)
    with_teams(lab)
    assert_refused(lab, lambda: apply_as(lab, own.document(), other.document()), f"its match is accounts {WEB}")


@pytest.mark.parametrize("key", ["trusted_deployers", "break_glass_roles", "trusted_role_creators"])
def test_a_team_neither_sets_nor_removes_a_key_that_gives_trust(lab, key):
    client = lab.client()
    with_teams(lab)
    assert_refused(lab, lambda: apply_as(lab, client.document(settings={key: DEPLOYERS})), key)
    lab.apply(client.document(settings={key: []}))
    assert_refused(lab, lambda: apply_as(lab, client.document()), key)
    assert_refused(lab, lambda: lab.cli("forget", client.id, identity=member(lab)), key)
    assert apply_as(lab, client.document("alert", {key: []})).status == 0


def test_a_name_that_a_team_declares_gets_it_nothing(lab):
    own, other = lab.client(ClientName="web-shop"), lab.client(ClientName="payroll")
    strict = {"kind": "Defaults", "name": "shop", "match": {"names": ["web-shop"]}, "contain_after": "1m"}
    with_teams(lab, team(accounts=[WEB], names=["web-*"]), strict)
    assert_refused(lab, lambda: apply_as(lab, other.document(client_name="web-payroll")), "its match is")
    assert_refused(lab, lambda: apply_as(lab, own.document(client_name="web-other")), "other policies would apply")
    assert apply_as(lab, own.document(client_name="web-shop")).status == 0


def test_a_permission_set_must_reach_only_the_teams_accounts(lab):
    group, own, shared = (
        lab.principal("Group", "devs"),
        lab.permission_set("web-dev"),
        lab.permission_set("web-all"),
    )
    shared.assign(group, DATA, "deploy-sso")
    with_teams(lab, team(accounts=[HOME, WEB], kinds=["PermissionSet"], names=["web-*"]))

    def assigned(**where):
        return apply_as(lab, own.document(assignments=[{"group": "devs", **where}]))

    assert_refused(lab, lambda: assigned(accounts=[DATA]), f"it gives access to {DATA}")
    assert_refused(lab, lambda: assigned(accounts=[HOME]), "from which every other can be reached")
    assert_refused(lab, lambda: assigned(ous=["r-ab12"]), "it gives access to")
    assert_refused(
        lab, lambda: apply_as(lab, shared.document(managed_policies=[ADMIN_POLICY])), f"access to {DATA}"
    )
    assert assigned(accounts=[WEB]).status == 0


def test_teams_that_share_a_provider_keep_to_their_own_claims(lab):
    provider = lab.provider().manage()
    with_teams(lab, team(), team("data"))
    assert apply_as(lab, provider.claim_document("analytics", "aws:data"), name="data").status == 0
    assert_refused(lab, lambda: apply_as(lab, provider.claim_document("analytics")), "is not this team's")
    assert_refused(lab, lambda: apply_as(lab, provider.claim_document("data", "x")), "another team's name")
    assert_refused(lab, lambda: apply_as(lab, provider.document("audit")), "others rely on it")
    exempt = ("exempt", provider.resource, "--for", "1h", "--reason", "r")
    assert_refused(lab, lambda: lab.cli(*exempt, identity=member(lab)), "others rely on it")
    assert apply_as(lab, provider.claim_document("web", "aws:web")).status == 0
    lab.settle()
    assert provider.audiences == {"aws:data", "aws:web"}


def test_a_claim_that_bears_a_teams_name_is_that_teams_whoever_stored_it(lab):
    provider = lab.provider().manage()
    lab.apply(provider.claim_document("web", "aws:web"))
    provider.claim("data", "aws:data")
    with_teams(lab, team(), team("data"))
    assert apply_as(lab, provider.claim_document("web", "aws:shop")).status == 0
    assert_refused(lab, lambda: apply_as(lab, provider.document("audit")), "as the claim data shows")


def test_a_teams_document_writes_nothing_new_once_others_have_assigned_the_set_elsewhere(lab):
    own = lab.permission_set("web-dev")
    with_teams(lab, team(accounts=[HOME, WEB], names=["web-*"]))
    assert lab.cli("exempt", "web-dev", "--for", "1h", "--reason", "r", identity=member(lab)).status == 0
    assert apply_as(lab, own.document(managed_policies=[ADMIN_POLICY])).status == 0
    own.assign(lab.principal("Group", "devs"), DATA, "deploy-sso")
    lab.run(3 * 3600)
    assert own.live.managed == [] and f"its team's limits in {DATA}" in said(lab.status(own.resource))
    own.attach(VIEW_ONLY)
    lab.settle()
    assert own.live.managed == []


def test_a_new_operator_alerts_once_there_are_teams(lab):
    with_teams(lab)
    ticks(lab, 1), lab.alerts()
    resettle(lab, operators=(*OPERATORS, *team()["roles"]))
    ticks(lab, 1)
    assert "now operators" in said(lab.alert("Deployment"))


def test_a_team_cannot_accept_a_role_with_a_trusted_name(lab):
    with_teams(lab)
    RoleTrust(lab).create("dev", "deploy-x")
    lab.settle()
    accept = ("accept", f"{WEB}/global/role/deploy-x", "--yes")
    assert_refused(lab, lambda: lab.cli(*accept, identity=member(lab)), "a role with a trusted name")


def test_the_example_repositories_work_together(lab):
    client = lab.client(**OAUTH)
    resettle(lab, operators=OPERATORS)
    assert lab.cli("apply", EXAMPLES / "security-repository/config", "--source", "security", "--yes").status == 0
    text = (EXAMPLES / "team-repository/config/clients.yaml").read_text()
    text = text.replace("eu-west-1_Ab12Cd34E", client.pool).replace("1example23456789", client.id)
    flags = ("-", "--source", "example/web", "--prune")
    assert lab.cli("plan", *flags, stdin=text, identity=lab.holder_of("idwarden-auditor")).status == 2
    assert lab.cli("apply", *flags, "--yes", stdin=text, identity=member(lab)).status == 0
    lab.settle()
    assert client.live["CallbackURLs"] == ["https://app.example.com/callback"]


@pytest.mark.parametrize("seed", range(4))
def test_random_commands_change_nothing_outside_the_match_and_valid_ones_succeed(lab, seed):
    random, group = Random(seed), lab.principal("Group", "devs")
    own = lab.client(**OAUTH, ClientName="web-shop")
    others = [lab.client(**OAUTH, ClientName="payroll"), lab.client(DATA, **OAUTH, ClientName="web-data")]
    sets, provider = [lab.permission_set("web-all"), lab.permission_set("admin")], lab.provider(account=DATA)
    sets[0].assign(group, DATA, "deploy-sso")
    with_teams(lab, team(accounts=[HOME, WEB], names=["web-*"]))
    for client in others:
        client.manage("alert", callback_urls=OAUTH["CallbackURLs"]).save(CallbackURLs=["https://drift.example/"])
    lab.settle()

    def outside():
        runtime = lab.connection().runtime
        configs = {id: each for id, each in stored(lab).items() if id != own.resource}
        live = [each.live for each in (*others, *sets)], provider.audiences
        return deepcopy((configs, live, read_fleet(runtime.table).value.pause))

    def hostile():
        name, mode = random.choice(["web-x", "payroll", "web-shop"]), random.choice(["audit", "enforce"])
        where = random.choice([{"accounts": [WEB]}, {"accounts": [DATA]}, {"ous": ["r-ab12"]}])
        return random.choice(
            [
                random.choice(others).document(mode, client_name=name, callback_urls=["https://evil.example/"]),
                random.choice(sets).document(
                    mode, managed_policies=[ADMIN_POLICY], assignments=[{"group": "devs", **where}]
                ),
                provider.claim_document("web", "evil"),
                provider.document(mode),
                RECOMMENDED | {"mode": mode, "name": random.choice(["everything", "mine"])},
                team(),
            ]
        )

    before, targets = outside(), [each.resource for each in (*others, *sets, provider)] + ["policy/Team/web"]
    for step in range(25):
        url, target = f"https://app.example.com/{step}", random.choice(targets)
        valid = own.document(callback_urls=[url])
        match random.randrange(5):
            case 0:
                assert apply_as(lab, valid).status == 0
                assert lab.cli("exempt", own.id, "--for", "1s", "--reason", "r", identity=member(lab)).status == 0
                lab.settle()
                assert own.live["CallbackURLs"] == [url]
            case 1:
                apply_as(lab, hostile(), *[valid] * random.randrange(2))
            case 2:
                apply_as(lab, valid, flags=("--prune", "--source", random.choice(["security", "default"])))
            case 3:
                command = random.choice(["forget", "accept --yes", "restore --yes", "exempt --for 1d --reason r"])
                lab.cli(*command.split(), target, identity=member(lab))
            case 4:  # past the CLI, which a team need not use
                edit = {"resource": target, "revision": random.randrange(3), "remove": [""]}
                edit |= {"put": [{"body": hostile()}]} if random.randrange(2) else {}
                with suppress(Failure):
                    lab.connection(member(lab)).control("apply", resources=[edit], source="default", take_over=True)
        lab.run(60)
        assert outside() == before
    lab.settle()
    assert outside() == before and lab.records("--outcome", "rejected")
