"""Whoever is denied is an outsider, over random configs, paths and Identity Center roles."""

from itertools import product
from random import Random

import pytest

from idwarden.aws.cloud import Cloud
from idwarden.kinds import KINDS
from idwarden.model import Actor, Standing
from idwarden.model.actors import role_matches
from idwarden.policy.parsing import parse_document
from idwarden.policy.resolution import Subject, resolve
from idwarden.policy.trusted_roles import peers_of, trusted_by_defaults
from idwarden.primitives.frozen import replace
from idwarden_cli.prevent.control_policies import NO_ACTIONS, actions_of
from idwarden_cli.sandbox.policies import denies
from idwarden_cli.sandbox.request import Identity
from tests.lab import DATA, OAUTH, RECOMMENDED, REGION, WEB, Lab
from tests.prevent.scenes import attach, is_denied, printed
from tests.undo.scenes import results, undo

SET_ROLE = "AWSReservedSSO_Platform_0123456789abcdef"
PATTERNS = ["deploy-*", "deploy-web", "*-ci", "AWSReservedSSO_Platform_*", "elevator", "team-*-apply"]
NAMES = [
    "deploy-web",
    "deploy-data",
    "web-ci",
    SET_ROLE,
    "elevator",
    "team-a-apply",
    "dev",
    "break-glass",
    "Deploy-x",
]
PATHS = ["/", "/ci/", "/a/b/", "/deploy-x/", "/aws-reserved/sso.amazonaws.com/eu-west-1/"]
ACCOUNTS = WEB, DATA


def random_defaults(random, lab):
    def patterns():
        chosen = random.sample(PATTERNS, random.randint(1, 2))
        return [f"arn:aws:iam::{random.choice(('*', '*', *ACCOUNTS))}:role/{each}" for each in chosen]

    matches = [
        {"accounts": [random.choice(ACCOUNTS)]},
        {"kinds": random.sample(sorted(KINDS), 3)},
        {"ous": [*lab.settings.ous[:1]]},
        {"names": ["web*"]},
    ]
    documents = [{key: each for key, each in RECOMMENDED.items() if key != "trusted_deployers"}]
    for number in range(random.randint(1, 3)):
        key = random.choice(["trusted_deployers"] * 4 + ["trusted_role_creators", "temporary_grantors"])
        listed = [{"role": each, "max_duration": "1h"} for each in patterns()] if "grantors" in key else patterns()
        match = {
            name: value for each in random.sample(matches, random.randint(0, 2)) for name, value in each.items()
        }
        documents.append(
            {"kind": "Defaults", "name": f"d{number}", key: listed} | ({"match": match} if match else {})
        )
    return documents


@pytest.mark.parametrize("seed", range(12))
def test_only_outsiders_are_denied_and_all_of_them_unless_the_output_says_otherwise(seed):
    random, lab = Random(seed), Lab()
    lab.sweep()
    lab.apply(*(bodies := random_defaults(random, lab)))
    output, documents = printed(lab), [parse_document(each)[0] for each in bodies]
    policies = [each["document"] for each in output["policies"] if each["name"] != "perimeter"]
    is_exact = not any("exempt its roles" in each or "of both" in each for each in output["not_expressed"])
    cloud, outcomes = Cloud(lab.transport(), lab.clock, lab.settings, "observer"), set()
    for account, name, path in product(ACCOUNTS, NAMES, PATHS):
        arn, ous = f"arn:aws:iam::{account}:role{path}{name}", lab.organizations.ancestors(account)
        context, actor = {"aws:PrincipalArn": arn, "aws:PrincipalAccount": account}, Actor(arn, role=arn)
        trusted_for = {}
        for kind, resource_name in product(KINDS, ("web", "other")):
            standing = resolve(documents, Subject(kind, account, resource_name, ous), None).standing(actor)
            for action in set(actions_of(kind)).difference(NO_ACTIONS):
                trusted_for[action] = trusted_for.get(action) or standing is not Standing.OUTSIDER
        for action in random.sample(sorted(trusted_for), 12):
            outcomes.add(denied := denies(policies, action, "*", context))
            assert not (denied and trusted_for[action]), (arn, action)
            has_exempt_path = path == "/deploy-x/" and any(
                "path matches" in each for each in output["not_expressed"]
            )
            assert denied or trusted_for[action] or not is_exact or has_exempt_path, (arn, action)
        for made in NAMES:
            is_trusted = role_matches(trusted_by_defaults(cloud, documents, account), account, made)
            policy = resolve(documents, Subject("RoleTrust", account, made, ous), None)
            peers = peers_of(cloud, documents, account, made)
            may = replace(policy, peers=tuple(peers)).standing(actor) is not Standing.OUTSIDER
            denied = denies(policies, "iam:CreateRole", f"arn:aws:iam::{account}:role/any/{made}", context)
            assert not (denied and may and (peers or not is_trusted)), (arn, made)
            assert denied or not (is_trusted and name == "dev" and path != "/deploy-x/"), (arn, made)
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", range(3))
def test_restores_upgrades_and_undo_work_with_all_three_attached(seed):
    random, lab = Random(seed), Lab()
    client = lab.client(**OAUTH)
    lab.sweep()
    lab.apply(*random_defaults(random, lab))
    client.manage(mode="enforce", client_name="web")
    lab.settle()
    since = lab.clock.now()
    client.save("dev", LogoutURLs=["https://evil.example"])
    client.save("dev", ClientName="drifted")
    assert len(attach(lab)) == 3
    lab.settle()
    assert client.live["ClientName"] == "web"
    assert set(results(undo(lab, "dev", since, role="break-glass"))) == {"undone"}
    upgrade = lab.transport(Identity(WEB, "stacksets-exec-0123", "session"))
    assert not is_denied(upgrade, "events", "PutRule", REGION, Name="idwarden-cognito", EventPattern="{}")
    assert not is_denied(
        upgrade, "iam", "PutRolePolicy", RoleName="idwarden-member", PolicyName="a", PolicyDocument="{}"
    )
