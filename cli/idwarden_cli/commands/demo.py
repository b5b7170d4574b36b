"""`idwarden demo`: four incidents, played through the real handlers on the sandbox's virtual clock."""

import json
import tempfile
import textwrap
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from idwarden.config.documents import Body
from idwarden.deployment import names
from idwarden.primitives.clock import HOUR
from idwarden_cli.commands.report import write_report
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.files.writing import HTML_SEAL, refuse_to_overwrite
from idwarden_cli.main import run
from idwarden_cli.options import (
    Force,
    example,
)
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.organizations import HOME, MEMBERS
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from idwarden_cli.sandbox.simulated import Simulated
from idwarden_cli.terminal import say

_WEB, _DATA = MEMBERS
_REGION = "eu-west-1"
_TERRAFORM = "Terraform/1.13"
_WIDTH = 112
# App clients and providers are left out: where a responder is named, a restore first waits for CloudTrail.
_DEFAULTS = {
    "kind": "Defaults",
    "name": "pipelines",
    "match": {"kinds": ["CognitoUserPool", "PermissionSet", "RoleTrust"]},
    "trusted_deployers": ["arn:aws:iam::*:role/deploy-*"],
    "break_glass_roles": ["arn:aws:iam::*:role/break-glass"],
    "new_resources": "baseline",
}


class _Stage(Simulated):
    def __init__(self) -> None:
        super().__init__(start=time.time() - 4 * HOUR, seed=1)
        self._shown = 0

    def command(self, *arguments: str, plan: bool = False) -> str:
        output, errors = StringIO(), StringIO()
        with redirect_stdout(output), redirect_stderr(errors):
            status = run(arguments, self.connection())
        if status == 1:
            raise Failure(*errors.getvalue().splitlines())
        return errors.getvalue() * plan + output.getvalue()

    def show(self, *arguments: str, plan: bool = False) -> None:
        say((f"  $ idwarden {' '.join(arguments)}", "bold"))
        _quote(self.command(*arguments, plan=plan), "  ")

    def apply(self, *documents: Body) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "config.json")
            path.write_text(json.dumps(documents), encoding="utf-8")
            self.command("apply", str(path), "--yes")
        self.run(120)
        self._shown = len(self.sns.published)  # what setting the scene raised, such as `guard_weakened`

    def show_alerts(self, *, subjects_only: bool = False, silently: bool = False) -> None:
        self.run(120)
        published, self._shown = self.sns.published[self._shown :], len(self.sns.published)
        for alert in (each for each in published if each.topic == names.ALERT_TOPIC and not silently):
            say(("  | ", "dim"), (alert.subject, "bold yellow"))
            if not subjects_only:
                lines = alert.email.splitlines()[2:]
                _quote(
                    "\n".join(
                        line for line in lines if line and not line.startswith(("Console:", "Resource:", "Next:"))
                    ),
                    "  | ",
                )


@example("demo")
def demo(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the report.")] = Path("idwarden-demo.html"),
    force: Force = False,
) -> int:
    refuse_to_overwrite([out], HTML_SEAL, force=force)
    say(("A local sandbox with synthetic events, and idwarden's real handlers. No call reaches AWS.", "dim"))
    stage = _Stage()
    stage.apply(_DEFAULTS)
    stage.functions.tick()
    for incident in (_stolen_pipeline, _console_edit, _silent_failure, _shared_provider):
        incident(stage)
        stage.run(HOUR)
        stage.functions.tick()
    stage.run(120)
    say("")
    write_report(stage.connection(), out, "24h", None, force=force)
    return FINE


def _quote(text: str, margin: str) -> None:
    for line in text.splitlines():
        indent = " " * (len(line) - len(line.lstrip(" *")) + 2 * line[:1].isalnum())
        for piece in textwrap.wrap(
            line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        ):
            say((margin, "dim"), piece)


def _title(text: str) -> None:
    say("")
    say((text, "bold cyan"))


def _stolen_pipeline(stage: _Stage) -> None:
    _title("1. A pipeline's role is stolen, and makes a contractor an administrator of production")
    pipeline, store = stage.role(HOME, "deploy-sso", _TERRAFORM), {"IdentityStoreId": IDENTITY_STORE_ID}
    user = pipeline("identitystore", "CreateUser", **store, UserName="contractor")["UserId"]
    created = pipeline("sso-admin", "CreatePermissionSet", InstanceArn=INSTANCE_ARN, Name="admin")["PermissionSet"]
    found = {"InstanceArn": INSTANCE_ARN, "PermissionSetArn": created["PermissionSetArn"]}
    policy = "arn:aws:iam::aws:policy/AdministratorAccess"
    pipeline("sso-admin", "AttachManagedPolicyToPermissionSet", **found, ManagedPolicyArn=policy)
    stage.run(HOUR)
    stage.show_alerts(silently=True)

    thief = stage.role(HOME, "deploy-access", "aws-cli/2")
    grant = {"TargetId": _WEB, "TargetType": "AWS_ACCOUNT", "PrincipalType": "USER", "PrincipalId": user}
    thief("sso-admin", "CreateAccountAssignment", **found, **grant)
    stage.run(5)
    thief("sso-admin", "UpdatePermissionSet", **found, SessionDuration="PT12H")
    thief("sso-admin", "ProvisionPermissionSet", **found, TargetType="ALL_PROVISIONED_ACCOUNTS")
    stage.show_alerts()
    stage.run(HOUR / 2)
    say("  Nobody ran that pipeline. The person on call disowns all that it did, and takes it back.")
    stage.show("distrust", "deploy-access", "--since", "1h", "--reason", "Stolen", "--yes")
    stage.run(120)
    stage.show_alerts(silently=True)
    stage.show("undo", "--actor", "deploy-access", "--since", "1h", "--role", "break-glass", "--yes", plan=True)
    stage.show_alerts(subjects_only=True)


def _console_edit(stage: _Stage) -> None:
    _title("2. A console edit turns an app client's 24 hours into 1 day")
    pipeline = stage.role(_WEB, "deploy-web", _TERRAFORM)
    pool = pipeline("cognito-idp", "CreateUserPool", _REGION, PoolName="customers")["UserPool"]["Id"]
    settings = {
        "UserPoolId": pool,
        "ClientName": "storefront",
        "AccessTokenValidity": 24,
        "TokenValidityUnits": {"AccessToken": "hours"},
    }
    client = pipeline("cognito-idp", "CreateUserPoolClient", _REGION, **settings)["UserPoolClient"]["ClientId"]
    spec = {"access_token_validity": "24h", "token_validity_units": {"access_token": "hours"}}
    identity = {"account": _WEB, "region": _REGION, "user_pool_id": pool, "client_id": client}
    stage.apply({"kind": "CognitoAppClient", **identity, "owner": "team-web", "mode": "enforce", "spec": spec})

    edit = settings | {"ClientId": client, "AccessTokenValidity": 1, "TokenValidityUnits": {"AccessToken": "days"}}
    stage.console(_WEB, "developer", "console")("cognito-idp", "UpdateUserPoolClient", _REGION, **edit)
    stage.show_alerts()
    live = pipeline("cognito-idp", "DescribeUserPoolClient", _REGION, UserPoolId=pool, ClientId=client)[
        "UserPoolClient"
    ]
    say(f"  The live client has {live['AccessTokenValidity']} {live['TokenValidityUnits']['AccessToken']} again.")
    stage.show("audit", "--resource", "storefront", "--limit", "1")


def _silent_failure(stage: _Stage) -> None:
    _title("3. A permission set refers to a policy that one account lacks")
    pipeline = stage.role(HOME, "deploy-sso", _TERRAFORM)
    policy = json.dumps(
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "logs:Get*", "Resource": "*"}]}
    )
    group = pipeline("identitystore", "CreateGroup", IdentityStoreId=IDENTITY_STORE_ID, DisplayName="operators")[
        "GroupId"
    ]
    created = pipeline("sso-admin", "CreatePermissionSet", InstanceArn=INSTANCE_ARN, Name="operations")[
        "PermissionSet"
    ]

    def call(operation: str, **params: Any) -> None:
        pipeline(
            "sso-admin", operation, InstanceArn=INSTANCE_ARN, PermissionSetArn=created["PermissionSetArn"], **params
        )

    for account in MEMBERS:
        call(
            "CreateAccountAssignment",
            TargetId=account,
            TargetType="AWS_ACCOUNT",
            PrincipalType="GROUP",
            PrincipalId=group,
        )
    stage.role(_WEB, "deploy-web")("iam", "CreatePolicy", PolicyName="ops-extra", PolicyDocument=policy)
    stage.run(120)
    call(
        "AttachCustomerManagedPolicyReferenceToPermissionSet", CustomerManagedPolicyReference={"Name": "ops-extra"}
    )
    call("ProvisionPermissionSet", TargetType="ALL_PROVISIONED_ACCOUNTS")
    stage.show_alerts()

    say(f"  The policy is created in {_DATA}, and the pipeline provisions again.")
    stage.role(_DATA, "admin")("iam", "CreatePolicy", PolicyName="ops-extra", PolicyDocument=policy)
    call("ProvisionPermissionSet", TargetType="ALL_PROVISIONED_ACCOUNTS")
    stage.show_alerts(subjects_only=True)


def _shared_provider(stage: _Stage) -> None:
    _title("4. Three teams share an OIDC provider, and one team's tool overwrites the list")
    url, teams = (
        "https://api.pulumi.com/oidc",
        {name: stage.role(_WEB, f"deploy-{name}", _TERRAFORM) for name in ("web", "data", "mobile")},
    )
    admin = stage.role(_WEB, "deploy-platform")
    claimants = [f"arn:aws:iam::{_WEB}:role/deploy-*"]
    stage.eventbridge.delays = lambda event: [2]  # as on AWS, so that the document is there first
    provider = {
        "OpenIDConnectProviderArn": admin("iam", "CreateOpenIDConnectProvider", Url=url)["OpenIDConnectProviderArn"]
    }
    stage.apply(
        {
            "kind": "OidcProvider",
            "account": _WEB,
            "url": url,
            "owner": "platform",
            "mode": "enforce",
            "spec": {"claimants": claimants},
        }
    )

    def audiences() -> str:
        return ", ".join(sorted(admin("iam", "GetOpenIDConnectProvider", **provider)["ClientIDList"]))

    for name, team in teams.items():
        trust = {
            "Effect": "Allow",
            "Principal": {"Federated": provider["OpenIDConnectProviderArn"]},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"StringEquals": {"api.pulumi.com/oidc:aud": name}},
        }
        team(
            "iam",
            "CreateRole",
            RoleName=f"pulumi-{name}",
            AssumeRolePolicyDocument=json.dumps({"Statement": [trust]}),
        )
        team(
            "ssm",
            "PutParameter",
            Name=f"/idwarden/oidc-claims/team-{name}/main",
            Type="String",
            Value=json.dumps({"url": url, "audiences": [name]}),
        )
    stage.show_alerts(subjects_only=True)
    say(f"  Each team has claimed its audience: {audiences()}. Then team-web's tool resets the list to its own.")
    for name in ("data", "mobile"):
        teams["web"]("iam", "RemoveClientIDFromOpenIDConnectProvider", **provider, ClientID=name)
    stage.show_alerts()

    teams["mobile"]("ssm", "DeleteParameter", Name="/idwarden/oidc-claims/team-mobile/main")
    stage.run(120)
    say(f"  team-mobile releases its claim, which leaves: {audiences()}.")
    stage.show("status", "--kind", "OidcProvider")
