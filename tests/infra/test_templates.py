"""Everything that needs a synth is in this one file, so that one worker makes each and the tests share it."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from aws_cdk import App, Environment, Stack, Validations, assertions
from aws_cdk import aws_iam as iam
from aws_cdk.cloudformation_include import CfnInclude
from cdk_nag import AwsSolutionsChecks
from cfnlint.api import ManualArgs, lint
from cfnlint.helpers import REGIONS
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from idwarden.deployment.settings import partition_of
from idwarden_cdk import Idwarden, IdwardenSettings, IdwardenStack, SettingsError, Subscriber, member_template
from idwarden_cdk.blueprint import blueprint
from idwarden_cdk.entrance import FUNCTION_URL_REGIONS
from idwarden_cdk.member import member_version
from idwarden_cdk.settings import RESTORABLE_KINDS
from idwarden_cli.sandbox import deployment
from idwarden_cli.sandbox.deployment import Deployment, shipped_blueprint
from idwarden_cli.sandbox.policies import allows
from tests.lab import DATA, HOME, MANAGEMENT, WEB, Lab

ROOT = Path(__file__).parents[2]
CONTEXT = json.loads((ROOT / "cdk.json").read_text())["context"]
GOVCLOUD = Environment(account=HOME, region="us-gov-east-1")
EVERYTHING = {
    "home_region": "eu-west-1",
    "regions": ["us-west-2", "ap-east-1"],
    "organization_id": "o-a1b2c3d4e5",
    "ous": ["r-ab12"],
    "excluded_accounts": [DATA],
    "identity_center_account": WEB,
    "identity_center_region": "eu-central-1",
    "restorable_kinds": RESTORABLE_KINDS,
    "subscribers": [
        {"email": "platform@example.com"},
        {"chat": "security"},
        {"pagerduty_secret": "pagerduty", "min_severity": "critical"},
        {"sqs": f"arn:aws:sqs:eu-west-1:{HOME}:siem", "kinds": ["Coverage"]},
    ],
    "alarm_emails": ["platform@example.com"],
    "archive": True,
    "archive_object_lock": True,
}
# The member template is plain CloudFormation, so what cdk-nag may find in it is accepted here.
MEMBER_WILDCARDS = {
    "*": "Listing and lookup actions take no resource, and the identity store's ID is not known at synth.",
    "cloudtrail:*:*:trail/*": "The organization's trail belongs to another account, and may be in any region.",
    "events:*:<AWS::AccountId>:rule/idwarden-*": "idwarden's own rules, in each region.",
    "iam::<AWS::AccountId>:role/idwarden-*": "idwarden's own roles.",
    "iam::<AWS::AccountId>:role/*": "Any role may let others in.",
    "iam::<AWS::AccountId>:user/*": "Every IAM user is guarded.",
    "iam::<AWS::AccountId>:group/*": "A user may be in any group.",
    "wafv2:*:<AWS::AccountId>:regional/webacl/*": "WAF tells a pool's web ACL only to those who may read that ACL.",
    "iam::<AWS::AccountId>:saml-provider/*": "Every SAML provider is guarded.",
    "cognito-identity:*:<AWS::AccountId>:identitypool/*": "Every identity pool is guarded.",
    "iam::<AWS::AccountId>:policy/*": "A permission set may name any policy, whose existence is checked.",
    "iam::<AWS::AccountId>:oidc-provider/*": "Every provider is guarded.",
    "cognito-idp:*:<AWS::AccountId>:userpool/*": "Every app client is guarded.",
    "ssm:*:<AWS::AccountId>:parameter/idwarden/oidc-claims": "Claims are listed by path, in the home region.",
    "ssm:*:<AWS::AccountId>:parameter/idwarden/oidc-claims/*": "Each claim is a parameter under this path.",
}


@dataclass
class Synth:
    template: dict
    folder: Path
    messages: list[str]

    def of_type(self, type):
        return {id: each for id, each in self.template["Resources"].items() if each["Type"] == f"AWS::{type}"}

    def deployed(self, region):
        resources = json.loads(json.dumps(self.template["Resources"]))
        for each in resources.values():
            if "TemplateBody" in each["Properties"]:
                each["Properties"]["TemplateBody"] = json.loads(each["Properties"]["TemplateBody"])
        return Deployment(self.template | {"Resources": resources}, HOME, region, "https://control.example")

    def site(self, region, account):
        return self.deployed(region).site(account, ("r-ab12",), MANAGEMENT)


def new_app(folder, **context):
    return App(outdir=str(folder), context={"aws:cdk:disable-asset-staging": True, **context})


def nag(app):
    report = AwsSolutionsChecks(app).validate_scope(app)
    return {violation.rule_name for violation in report.violations}


def in_another_app(folder, settings=None, env=None, **context):
    app = new_app(folder, **context)
    Idwarden(Stack(app, "security", env=env), "Guardrail", settings=settings)
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    stack = app.synth().get_stack_by_name("security")
    return Synth(stack.template, folder, [str(each.entry.data) for each in stack.messages])


@pytest.fixture(scope="module")
def organization(tmp_path_factory):
    """From app.py, as `cdk synth` runs it. That app fails on any finding of cdk-nag's."""
    folder = tmp_path_factory.mktemp("organization")
    environment = os.environ | {
        "CDK_OUTDIR": str(folder),
        "CDK_CONTEXT_JSON": json.dumps(CONTEXT | {"idwarden": EVERYTHING}),
    }
    done = subprocess.run([sys.executable, "app.py"], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    template = json.loads((folder / "idwarden.template.json").read_text())
    return Synth(template, folder, (done.stdout + done.stderr).splitlines())


@pytest.fixture(scope="module")
def anywhere(tmp_path_factory):
    """One account, default settings, and no region at synth."""
    return in_another_app(tmp_path_factory.mktemp("anywhere"))


@pytest.fixture(scope="module")
def govcloud(tmp_path_factory, organization):
    """In an app as `cdk init` makes it, with every recommended feature flag."""
    artifacts = json.loads((organization.folder / "manifest.json").read_text())["artifacts"]
    flags = artifacts["aws-cdk-lib/feature-flag-report"]["properties"]["flags"]
    context = {name: flag["recommendedValue"] for name, flag in flags.items() if name.startswith("@aws-cdk")}
    context["@aws-cdk/core:target-partitions"] = ["aws-us-gov"]
    settings = IdwardenSettings(organization_id="o-a1b2c3d4e5", ous=["r-ab12"])
    return in_another_app(tmp_path_factory.mktemp("govcloud"), settings, GOVCLOUD, **context)


def member_roles(settings, account=WEB):
    parameters = {"HomeAccount": HOME, "HomeRegion": "us-east-1"}
    stack = deployment.Stack(member_template(settings), account, "us-east-1", parameters)
    return {role["RoleName"]: role for role in stack.of_type("IAM::Role")}


def actions(role):
    return {action for each in role["Policies"][0]["PolicyDocument"]["Statement"] for action in each["Action"]}


def writes(role):
    return {action for action in actions(role) if not re.search(":(Describe|Get|List|Lookup)", action)}


def test_the_app_synthesizes_without_a_warning_or_a_lookup(organization, anywhere):
    assert organization.messages == anywhere.messages == []
    assert "missing" not in json.loads((organization.folder / "manifest.json").read_text())


def test_the_shipped_blueprint_is_not_stale():
    assert blueprint() == shipped_blueprint(), "Run: make generate"


def test_the_logical_ids_of_what_holds_data_or_is_referred_to_never_change(organization):
    types = ("DynamoDB::Table", "KMS::Key", "Events::EventBus", "S3::Bucket", "SNS::Topic")
    assert {id for type in types for id in organization.of_type(type)} == {
        "IdwardenStorageStateA4388FDD",
        "IdwardenStorageAudit13EDBE66",
        "IdwardenStorageArchive3B48170B",
        "IdwardenMessagingKeyF457FDC0",
        "IdwardenMessagingBusB142BB14",
        "IdwardenMessagingAlerts975BE990",
        "IdwardenMessagingAlarmsD2EDE804",
        "IdwardenMessagingEmail9627BAF1",
        "IdwardenMessagingChatsecurityAD9FAB6E",
    }


def test_the_tables_are_retained_recoverable_and_can_be_imported_by_name(anywhere):
    tables = anywhere.of_type("DynamoDB::Table").values()
    assert {table["Properties"]["TableName"] for table in tables} == {"idwarden-state", "idwarden-audit"}
    for table in tables:
        assert table["DeletionPolicy"] == table["UpdateReplacePolicy"] == "Retain"
        assert table["Properties"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
        assert table["Properties"]["DeletionProtectionEnabled"]


@pytest.mark.parametrize("home_region", ["us-east-1", "eu-west-1"])
def test_one_account_hears_iam_wherever_it_is_deployed_and_reaches_no_other(anywhere, home_region):
    rules = anywhere.site(home_region, HOME).rules
    [target] = rules["us-east-1", "idwarden-oidc"]["Targets"]
    assert target["Arn"] == f"arn:aws:events:{home_region}:{HOME}:event-bus/idwarden"
    assert [region for region, name in rules if name == "idwarden-oidc"] == ["us-east-1"]
    assert (home_region, "idwarden-cognito") in rules
    assert not anywhere.site(home_region, WEB).rules and not anywhere.of_type("Events::EventBusPolicy")


@pytest.mark.parametrize("account", [HOME, WEB])
def test_each_rule_is_in_the_regions_where_its_events_appear(organization, account):
    site = organization.site("eu-west-1", account)

    def regions(rule):
        return {region for region, name in site.rules if name == f"idwarden-{rule}"}

    assert regions("oidc") == regions("watch-roles") == {"us-east-1"}
    assert (regions("claims"), regions("identity-center")) == ({"eu-west-1"}, {"eu-central-1"})
    assert regions("cognito") >= {"eu-west-1", "us-west-2", "ap-east-1"}
    assert {"idwarden-member", "idwarden-reader"} <= site.roles.keys()
    targets = {target["Arn"] for rule in site.rules.values() for target in rule["Targets"]}
    assert targets == {f"arn:aws:events:eu-west-1:{HOME}:event-bus/idwarden"}


def test_an_excluded_account_gets_nothing(organization):
    site = organization.site("eu-west-1", DATA)
    assert site.rules == site.roles == {}


def test_only_identity_centers_account_has_rights_over_it(organization):
    def has_them(account):
        role = organization.site("eu-west-1", account).roles["idwarden-member"]
        return any(action.startswith(("sso:", "identitystore:")) for action in actions(role))

    assert [has_them(account) for account in (WEB, HOME, "555566667777")] == [True, False, False]


def test_the_stack_set_follows_the_organization_and_survives_a_bad_account(organization):
    [members] = [
        each["Properties"]
        for each in organization.of_type("CloudFormation::StackSet").values()
        if each["Properties"]["PermissionModel"] == "SERVICE_MANAGED"
    ]
    assert (members["CallAs"], members["AutoDeployment"]["Enabled"]) == ("DELEGATED_ADMIN", True)
    assert members["OperationPreferences"]["FailureTolerancePercentage"] == 100


def test_cloudformation_may_act_in_a_region_that_is_off_by_default(organization):
    [role] = [each for id, each in organization.of_type("IAM::Role").items() if "Administration" in id]
    assert "cloudformation.ap-east-1.amazonaws.com" in json.dumps(role["Properties"]["AssumeRolePolicyDocument"])


def test_govcloud_hears_iam_in_its_own_global_region(govcloud):
    for account in (HOME, WEB):
        rules = govcloud.site("us-gov-east-1", account).rules
        assert [region for region, name in rules if name == "idwarden-oidc"] == ["us-gov-west-1"]
    # One rule's pattern lists the user pools of every partition.
    assert "arn:aws:" not in json.dumps(govcloud.template).replace("arn:aws:cognito-idp:", "")


def test_function_urls_are_used_in_the_commercial_regions_that_have_them(organization, anywhere):
    assert set(FUNCTION_URL_REGIONS) == {
        region
        for region in REGIONS
        if partition_of(region) == "aws"
        and not re.match("eusc-|..-iso", region)
        and "AWS::Lambda::Url" in PROVIDER_SCHEMA_MANAGER.get_resource_types(region)
    }
    for synth in (organization, anywhere):
        [url] = synth.of_type("Lambda::Url").values()
        assert url["Properties"]["AuthType"] == "AWS_IAM" and not synth.of_type("ApiGatewayV2::Api")


@pytest.mark.parametrize("region", ["us-gov-west-1", "cn-northwest-1", "il-central-1"])
def test_a_home_region_without_function_urls_gets_an_http_api_that_passes_nag_and_lint(tmp_path, region):
    synth = in_another_app(tmp_path, env=Environment(region=region), **CONTEXT)
    assert synth.of_type("ApiGatewayV2::Api") and not synth.of_type("Lambda::Url")
    assert synth.messages == lint(json.dumps(synth.template), config=ManualArgs(regions=[region])) == []


def test_the_http_api_verifies_the_caller_and_is_the_only_way_to_the_function(govcloud):
    home = govcloud.deployed("us-gov-east-1").home
    [route], [integration] = home.of_type("ApiGatewayV2::Route"), home.of_type("ApiGatewayV2::Integration")
    assert (route["AuthorizationType"], integration["PayloadFormatVersion"]) == ("AWS_IAM", "2.0")
    function = integration["IntegrationUri"]
    assert function.endswith(":function:idwarden-control")
    [permission] = [each for each in home.of_type("Lambda::Permission") if each["FunctionName"] == function]
    [stage] = home.of_type("ApiGatewayV2::Stage")
    assert permission["Principal"] == "apigateway.amazonaws.com"
    assert permission["SourceArn"].endswith(f"/{stage['StageName']}/{route['RouteKey'].replace(' ', '')}")
    policies = {each["ManagedPolicyName"]: each["PolicyDocument"] for each in home.of_type("IAM::ManagedPolicy")}
    assert allows([policies["idwarden-operator"]], "execute-api:Invoke", permission["SourceArn"], {})
    assert not allows(
        policies.values(), "lambda:InvokeFunction", function, {"lambda:InvokedViaFunctionUrl": "true"}
    )


def test_through_the_http_api_an_operator_is_recorded_and_an_auditor_is_refused(monkeypatch):
    monkeypatch.setattr("idwarden_cdk.entrance.FUNCTION_URL_REGIONS", ())  # the sandbox's home region is fixed
    lab = Lab(blueprint=blueprint())
    assert ".execute-api." in lab.settings.control_url
    refused = lab.cli("pause", identity=lab.holder_of("idwarden-auditor"))
    assert refused.status == 1 and "execute-api:Invoke" in refused.err
    operator = lab.holder_of("idwarden-operator")
    assert lab.cli("pause", identity=operator).status == 0
    assert {each["actor"]["arn"] for each in lab.records()} == {operator.arn}


def test_listening_starts_after_the_members_are_set_up_and_so_ends_before_they_go(organization):
    stack_sets = organization.of_type("CloudFormation::StackSet")
    listeners = [each for id, each in organization.of_type("Events::Rule").items() if re.search("Intake|Tick", id)]
    assert len(listeners) == len(stack_sets) == 2
    assert all({*stack_sets, "MemberRole", "CognitoRule"} <= set(each["DependsOn"]) for each in listeners)


def test_the_function_gets_new_settings_before_the_members_do(organization):
    [function] = [id for id in organization.of_type("Lambda::Function") if "Reconcile" in id]
    assert all(function in each["DependsOn"] for each in organization.of_type("CloudFormation::StackSet").values())


def test_templates_patterns_and_policies_are_within_80_percent_of_awss_limits(organization):
    assert organization.of_type("CloudFormation::StackSet")
    for each in organization.of_type("CloudFormation::StackSet").values():
        assert len(each["Properties"]["TemplateBody"].encode()) <= 0.8 * 51_200
    assert (organization.folder / "idwarden-member.json").stat().st_size <= 0.8 * 51_200
    for account in (HOME, WEB):
        site = organization.site("eu-west-1", account)
        assert max(len(json.dumps(rule["EventPattern"])) for rule in site.rules.values()) <= 0.8 * 2048
        assert (
            max(len(json.dumps(role["Policies"], separators=(",", ":"))) for role in site.roles.values())
            <= 0.8 * 10_240
        )
        assert max(map(len, site.roles)) <= 64


def test_every_alarm_notifies_and_has_a_runbook_entry(organization):
    alarms = [each["Properties"] for each in organization.of_type("CloudWatch::Alarm").values()]
    assert all(each["AlarmActions"] and len(each.get("Metrics", ())) <= 11 for each in alarms)
    entries = re.findall(r"^\| `(idwarden-\S+)` \|", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert sorted(entries) == sorted(each["AlarmName"] for each in alarms)


def test_cfn_lint_passes_on_the_home_and_member_templates(organization, anywhere):
    written = json.loads((organization.folder / "idwarden-member.json").read_text())
    for template in (organization.template, anywhere.template, written, member_template(IdwardenSettings())):
        assert lint(json.dumps(template), config=ManualArgs(regions=["eu-west-1"])) == []


def test_cdk_nag_finds_only_accepted_wildcards_in_the_member_template(tmp_path):
    path = tmp_path / "member.json"
    path.write_text(
        json.dumps(member_template(IdwardenSettings(restorable_kinds=RESTORABLE_KINDS), HOME, "us-east-1"))
    )
    app = new_app(tmp_path / "out")
    CfnInclude(Stack(app, "member"), "Member", template_file=str(path))
    assert nag(app) == {
        f"AwsSolutions-IAM5[Resource::{'' if each == '*' else 'arn:<AWS::Partition>:'}{each}]"
        for each in MEMBER_WILDCARDS
    }


def test_cdk_nag_still_catches_a_wildcard_that_was_not_accepted(tmp_path):
    app = new_app(tmp_path)
    sweep = IdwardenStack(app, "idwarden").idwarden.functions.sweep
    assert nag(app) == set()
    sweep.add_to_role_policy(iam.PolicyStatement(actions=["s3:GetObject"], resources=["*"]))
    assert nag(app) == {"AwsSolutions-IAM5[Resource::*]"}


@pytest.mark.parametrize("restorable", [[], *([kind] for kind in RESTORABLE_KINDS)])
def test_roles_are_read_only_unless_a_kind_is_opted_in(restorable):
    roles = member_roles(IdwardenSettings(restorable_kinds=restorable, identity_center_account=WEB))
    services = {"CognitoAppClient": "cognito-idp", "PermissionSet": "sso", "OidcProvider": "iam"}
    assert {each.partition(":")[0] for each in writes(roles["idwarden-member"])} == {*map(services.get, restorable)}
    assert writes(roles["idwarden-reader"]) == set()


@pytest.mark.parametrize(
    ("caller", "member", "reader"),
    [
        (f"{HOME}:role/idwarden-reconcile", True, False),
        (f"{HOME}:role/idwarden-control", False, True),
        (f"{HOME}:user/admin", False, False),
        (f"{DATA}:role/idwarden-reconcile", False, False),
    ],
)
def test_each_role_trusts_its_own_functions_only(caller, member, reader):
    roles, arn = member_roles(IdwardenSettings()), f"arn:aws:iam::{caller}"
    context = {"principal": arn, "aws:PrincipalArn": arn}
    assert [
        allows([roles[name]["AssumeRolePolicyDocument"]], "sts:AssumeRole", "", context)
        for name in ("idwarden-member", "idwarden-reader")
    ] == [member, reader]


def test_the_member_version_changes_only_with_what_members_get():
    plain = member_version(IdwardenSettings())
    assert plain == member_version(IdwardenSettings(subscribers=[Subscriber(chat="a")], sweep_interval="1h"))
    assert plain != member_version(IdwardenSettings(restorable_kinds=["OidcProvider"]))


@pytest.mark.parametrize(
    ("settings", "region", "says"),
    [
        ({"organization_id": "o-a1b2c3d4e5", "ous": ["r-ab12"]}, None, "Set home_region"),
        ({"home_region": "eu-west-1"}, "us-east-1", "the stack's region is us-east-1"),
        ({"regions": ["eu-west-1"]}, "us-gov-west-1", "partition"),
        (EVERYTHING | {"excluded_accounts": [str(10**11 + n) for n in range(300)]}, None, "Exclude OUs"),
    ],
)
def test_settings_that_do_not_fit_the_stack_are_refused(tmp_path, settings, region, says):
    with pytest.raises(SettingsError, match=says):
        IdwardenStack(
            new_app(tmp_path),
            "idwarden",
            settings=IdwardenSettings.from_context(settings),
            env=Environment(region=region),
        )


def test_a_machines_accounts_filter_also_matches_affected_accounts_within_the_limit_of_sns():
    many = [f"{number:012}" for number in range(1, 77)]
    subscribers = [Subscriber(https=f"https://example.com/{len(each)}", accounts=each) for each in ([WEB], many)]
    stack = IdwardenStack(App(), "idwarden", settings=IdwardenSettings(subscribers=subscribers))
    found = assertions.Template.from_stack(stack).find_resources("AWS::SNS::Subscription").values()
    assert [each["Properties"]["FilterPolicy"] for each in found] == [
        {"$or": [{"account": [WEB]}, {"affected_accounts": [WEB]}]},
        {"account": many},
    ]
