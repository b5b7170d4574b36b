"""What public sources say of deploying in real organizations and regions."""

from dataclasses import replace

import pytest

from idwarden_cdk.blueprint import SANDBOX, blueprint
from idwarden_cli.sandbox.deployment import Stack
from tests.lab import DATA, HOME, Lab


def stack_sets(template):
    return [each["Properties"] for each in template["Resources"].values() if each["Type"].endswith("::StackSet")]


@pytest.mark.parametrize(("excluded", "filtered"), [((), False), ((DATA,), True)])
def test_the_stack_set_has_a_filter_only_where_accounts_are_excluded(excluded, filtered):
    template = blueprint(replace(SANDBOX, excluded_accounts=excluded, stack_set="delegated_admin"))
    [members] = [each for each in stack_sets(template) if each["PermissionModel"] == "SERVICE_MANAGED"]
    assert ("AccountFilterType" in members["StackInstancesGroup"][0]["DeploymentTargets"]) == filtered
    lab = Lab(blueprint=template, delegated=True)
    assert "idwarden-member" in lab.site(HOME).roles  # which raises if two stacks make it
    assert bool(lab.site(DATA).roles) != filtered


@pytest.mark.parametrize(
    ("region", "setting"), [("eu-west-1", "Allow"), ("mx-central-1", None), ("us-gov-west-1", None)]
)
def test_loop_detection_is_set_only_where_it_exists(region, setting):
    template = blueprint(replace(SANDBOX, home_region=region, regions=()))
    functions = Stack(template, HOME, region, {"FunctionUrl": "https://example.com"}).of_type("Lambda::Function")
    assert {each["FunctionName"]: each.get("RecursiveLoop") for each in functions}["idwarden-reconcile"] == setting
