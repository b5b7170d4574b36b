"""Prints the synthesized stack for the sandbox, which runs it without CDK or Node. `make generate` stores it."""

import json
import tempfile
from typing import Any

from aws_cdk import App, Environment

from idwarden_cdk.home import IdwardenStack
from idwarden_cdk.settings import RESTORABLE_KINDS, IdwardenSettings, Subscriber

# The shipped defaults, and what only an organization can say: where it is, who listens, and what may be written.
SANDBOX = IdwardenSettings(
    home_region="us-east-1",
    regions=["eu-central-1", "eu-west-1", "us-west-2"],
    organization_id="o-a1b2c3d4e5",
    ous=["r-ab12"],
    stack_set="management_account",
    include_management_account=False,
    restorable_kinds=RESTORABLE_KINDS,
    subscribers=[Subscriber(email="platform@example.com"), Subscriber(chat="security")],
)
_UNUSED = ("AWS::CloudWatch::", "AWS::CDK::", "AWS::Lambda::Permission")


def blueprint(settings: IdwardenSettings = SANDBOX) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        app = App(outdir=folder, analytics_reporting=False, context={"aws:cdk:disable-asset-staging": True})
        stack = IdwardenStack(app, "idwarden", settings=settings, env=Environment(region=settings.home_region))
        template = app.synth().get_stack_by_name(stack.stack_name).template
    resources = {}
    for id, resource in template["Resources"].items():
        if not resource["Type"].startswith(_UNUSED):
            properties = {name: value for name, value in resource.get("Properties", {}).items() if name != "Code"}
            if "TemplateBody" in properties:
                properties["TemplateBody"] = json.loads(properties["TemplateBody"])
            resources[id] = {key: resource[key] for key in ("Type", "Condition") if key in resource} | {
                "Properties": properties
            }
    parameters = {name: each for name, each in template.get("Parameters", {}).items() if "Default" not in each}
    return {"Parameters": parameters, "Conditions": template.get("Conditions", {}), "Resources": resources}


if __name__ == "__main__":
    print(json.dumps(blueprint(), indent=1))
