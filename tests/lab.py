"""The sandbox on a virtual clock, with shorthand for what tests do in it. All of its events are synthetic."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from unittest import mock

from joserfc.jwk import RSAKey

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.store.table import body_of
from idwarden_cli.main import run
from idwarden_cli.sandbox.functions import LOG
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from idwarden_cli.sandbox.simulated import Simulated
from idwarden_cli.sandbox.world import ADMINISTRATOR

HOME, WEB, DATA, MANAGEMENT = "123456789012", "111122223333", "444455556666", "999988887777"
REGION = "eu-west-1"
DEPLOYERS = ["arn:aws:iam::*:role/deploy-*"]
RESPONDERS = ["arn:aws:iam::*:role/break-glass"]
VIEW_ONLY = "arn:aws:iam::aws:policy/job-function/ViewOnlyAccess"
ADMIN_POLICY = "arn:aws:iam::aws:policy/AdministratorAccess"
POLICY = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "logs:Get*", "Resource": "*"}]}
EVERYTHING = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
GRANTORS = [{"role": "arn:aws:iam::*:role/elevator", "max_duration": "8h"}]
# The Defaults of docs/getting-started.md.
RECOMMENDED = {
    "kind": "Defaults",
    "name": "everything",
    "mode": "alert",
    "trusted_deployers": DEPLOYERS,
    "break_glass_roles": RESPONDERS,
    "new_resources": "baseline",
}
# For tests of drift and of failures, in which it does not matter who set the scene.
DRIFT_ONLY = {"kind": "Defaults", "name": "drift-only", "outsider_changes": "record"}
DAY_LONG = {"AccessTokenValidity": 24, "TokenValidityUnits": {"AccessToken": "hours"}}
OAUTH = {
    "AllowedOAuthFlowsUserPoolClient": True,
    "AllowedOAuthFlows": ["code"],
    "AllowedOAuthScopes": ["openid", "email"],
    "CallbackURLs": [f"https://app.example.com/{path}" for path in "abc"],
    "LogoutURLs": ["https://app.example.com/out"],
    "SupportedIdentityProviders": ["COGNITO"],
}


# moto checks the same RSA key for every user pool, which takes longer than most tests do.
_import_key = cache(lambda text, check=RSAKey.import_key: check(json.loads(text)))
RSAKey.import_key = lambda key: _import_key(json.dumps(key))


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments, stdin="", connection=None):
    out, err = io.StringIO(), io.StringIO()
    data = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()))
    with redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "stdin", data):
        status = run([str(each) for each in arguments], connection)
    return Result(status, out.getvalue(), err.getvalue())


def breaks_rule(document, check, **parameters):
    rule = {"kind": "Rule", "name": "rule", "check": check, **parameters}
    result = cli("validate", "-", stdin=json.dumps([rule, document]))
    assert result.status in (0, 2), result.err
    return result.status == 2


def codes(record):
    return [finding["code"] for finding in record["findings"]]


def finding(record, code):
    [found] = [each for each in record["findings"] if each["code"] == code]
    return found


def said(*records):
    return " ".join(each["message"] for record in records for each in record["findings"])


def caller(record):
    return record["actor"]["arn"].split("/")[1]


def outcomes(records):
    return [record["outcome"] for record in records]


class Lab(Simulated):
    def __init__(self, **options):
        super().__init__(**{"seed": 1, **options})
        self.failures_expected = False
        self._read = 0

    def cli(self, *arguments, stdin="", identity=ADMINISTRATOR):
        return cli(*arguments, stdin=stdin, connection=self.connection(identity))

    def with_documents(self, command, *documents, flags=()):
        return self.cli(command, "-", "--output", "json", *flags, stdin=json.dumps(documents))

    def apply(self, *documents, flags=()):
        result = self.with_documents("apply", *documents, flags=("--yes", *flags))
        assert result.status == 0, result.err
        self.run(60)
        return result

    def alerts(self, kind=None):
        """Those that machines have got since the last call."""
        published, self._read = self.sns.published[self._read :], len(self.sns.published)
        alerts = [json.loads(each.message) for each in published if each.topic == names.ALERT_TOPIC]
        return [each for each in alerts if kind in (None, each["kind"])]

    def alert(self, kind=None):
        [alert] = self.alerts(kind)
        return alert

    def alerts_within(self, seconds=58):
        self.run(seconds)
        return self.alerts()

    def inject(self, by, service, operation, account=HOME, **params):
        """A call that the console or SCIM makes, and that no public API has."""
        identity = self.role(account, by).identity
        self.cloudtrail.inject(self.request(identity, service, operation, "us-east-1", params))
        self.clock.sleep(1)

    def seconds_until(self, condition, limit=2000, meanwhile=lambda second: None):
        """Runs a second at a time, and fails if the condition does not come to hold."""
        start = self.clock.now()
        for second in range(limit):
            self.run(0)
            if condition():
                return self.clock.now() - start
            meanwhile(second)
            self.run(1)
        raise AssertionError(f"It did not happen within {limit} steps.")

    def delay_events(self, role, seconds):
        """Only that role's. With `None` they are lost."""
        late = [] if seconds is None else [seconds]
        self.eventbridge.delays = lambda event: (
            late if f"/{role}/" in event["detail"]["userIdentity"]["arn"] else [0]
        )

    def records(self, *filters):
        return self.cli("audit", "--output", "json", *filters).json

    def status(self, resource):
        [record] = [each for each in self.cli("status", "--output", "json").json if each["resource"] == resource]
        return record

    def statuses(self, kind="CognitoAppClient"):
        return self.cli("status", "--kind", kind, "--output", "json").json

    def sweep(self, *flags):
        return self.cli("sweep", "--wait", "--output", "json", *flags)

    def writes(self):
        """What idwarden has asked of AWS, as CloudTrail has it."""
        logged = sorted(
            (pair for pairs in self.cloudtrail.history.values() for pair in pairs), key=lambda pair: pair[0]
        )
        return [record for _, record in logged if "idwarden-member" in record["userIdentity"]["arn"]]

    def watch_calls(self):
        calls = []
        self.intercept = lambda request, proceed: calls.append((self.clock.now(), request)) or proceed()
        return calls

    def fail(self, operation, code, times=float("inf"), *, after=False):
        """Fails idwarden's own calls. With `after` they take effect first. `code` may be an exception."""
        left = [times]

        def intercept(request, proceed):
            if request.operation != operation or not request.identity.name.startswith("idwarden-") or left[0] <= 0:
                return proceed()
            left[0] -= 1
            if after:
                proceed()
            raise AwsError(code, "injected") if isinstance(code, str) else code

        self.intercept = intercept

    def heal(self):
        self.intercept = lambda request, proceed: proceed()
        self.eventbridge.delays = lambda event: [0]

    def lose_events(self):
        self.eventbridge.delays = lambda event: []

    def everything_kept(self):
        items = [(item, body_of(item)) for table in self.dynamodb.tables.values() for item in table.items.values()]
        return repr([items, self.sns.published, list(LOG), self.functions.pages])

    def assert_nothing_failed(self):
        errors = [json.loads(line) for line in LOG if '"ERROR"' in line]
        assert self.failures_expected or not errors, errors[0].get("exception") or errors[0]

    def client(self, account=WEB, region=REGION, pool=None, by="deploy-web", **fields):
        return Client(self, account, region, pool, fields, by)

    def permission_set(self, name="operations", by="deploy-sso", **fields):
        return PermissionSet(self, name, fields, by)

    def provider(self, url="api.pulumi.com/oidc", audiences=(), account=WEB):
        return Provider(self, account, url, audiences)

    def principal(self, noun, name):
        field = {"Group": "DisplayName", "User": "UserName"}[noun]
        return self.transport()(
            "identitystore", f"Create{noun}", IdentityStoreId=IDENTITY_STORE_ID, **{field: name}
        )[f"{noun}Id"]

    def create_policy(self, account, name, policy=POLICY):
        self.role(account, "admin")("iam", "CreatePolicy", PolicyName=name, PolicyDocument=json.dumps(policy))


class Configured(Lab):
    """Trusting the pipelines is part of the scene, so `guard_weakened` has to be asked for by its kind."""

    def alerts(self, kind=None):
        return [each for each in super().alerts(kind) if kind or "guard_weakened" not in codes(each)]


class Established(Configured):
    """An organization that is older than idwarden: what pipelines do before the first command leaves no event.

    With nobody trusted, setting the scene would otherwise alert.
    """

    def __init__(self, **options):
        super().__init__(**options)
        self.deployed, log = False, self.cloudtrail.log

        def log_unless_earlier(request, reply, error):
            if self.deployed or not request.identity.name.startswith("deploy-"):
                log(request, reply, error)

        self.cloudtrail.log = log_unless_earlier

    def connection(self, identity=ADMINISTRATOR):
        if not self.deployed:
            self.deployed = True
            self.clock.sleep(2)
        return super().connection(identity)


class Client:
    def __init__(self, lab, account, region, pool, fields, by="deploy-web"):
        self.lab, self.account, self.region = lab, account, region
        creator = lab.role(account, by)
        self.pool = (
            pool
            or lab.role(account, "deploy-web")("cognito-idp", "CreateUserPool", region, PoolName="pool")[
                "UserPool"
            ]["Id"]
        )
        fields = {"ClientName": "web", **fields}
        self.id = creator("cognito-idp", "CreateUserPoolClient", region, UserPoolId=self.pool, **fields)[
            "UserPoolClient"
        ]["ClientId"]
        self.resource = f"{account}/{region}/cognito/{self.pool}/{self.id}"
        lab.run(2)

    @property
    def live(self):
        return self.lab.cognito.client(self.id)

    def document(self, mode="enforce", settings=(), **spec):
        identity = {"account": self.account, "region": self.region, "user_pool_id": self.pool, "client_id": self.id}
        return {
            "kind": "CognitoAppClient",
            **identity,
            "owner": "team-web",
            "mode": mode,
            **dict(settings),
            "spec": spec,
        }

    def manage(self, mode="enforce", settings=(), **spec):
        self.lab.apply(self.document(mode, settings, **spec))
        self.lab.settle()
        return self

    def call(self, operation, by="dev", **params):
        reply = self.lab.role(self.account, by)(
            "cognito-idp", operation, self.region, UserPoolId=self.pool, ClientId=self.id, **params
        )
        self.lab.clock.sleep(2)
        return reply

    def save(self, by="dev", without=(), **changes):
        """As the console and Terraform do: sends every field again."""
        fixed = (
            "UserPoolId",
            "ClientId",
            "ClientSecret",
            "ClientSecretArn",
            "ClientType",
            "CreationDate",
            "LastModifiedDate",
            *without,
        )
        self.call(
            "UpdateUserPoolClient",
            by,
            **{key: value for key, value in self.live.items() if key not in fixed} | changes,
        )


class PermissionSet:
    def __init__(self, lab, name, fields, by="deploy-sso"):
        self.lab, self.name = lab, name
        created = lab.role(HOME, by)(
            "sso-admin", "CreatePermissionSet", InstanceArn=INSTANCE_ARN, Name=name, **fields
        )
        self.arn = created["PermissionSet"]["PermissionSetArn"]
        self.resource = f"{HOME}/us-east-1/sso/{name}"

    @property
    def live(self):
        self.lab.identity_center.finish_due()
        return self.lab.identity_center.sets[self.arn]

    def document(self, mode="enforce", settings=(), **spec):
        identity = {"account": HOME, "region": "us-east-1", "name": self.name}
        return {
            "kind": "PermissionSet",
            **identity,
            "owner": "platform",
            "mode": mode,
            **dict(settings),
            "spec": spec,
        }

    def manage(self, mode="enforce", settings=(), **spec):
        self.lab.run(120)
        self.lab.apply(self.document(mode, settings, **spec))
        self.lab.settle()
        return self

    def call(self, operation, by="dev", account=HOME, **params):
        reply = self.lab.role(account, by)(
            "sso-admin", operation, InstanceArn=INSTANCE_ARN, PermissionSetArn=self.arn, **params
        )
        self.lab.clock.sleep(1)
        return reply

    def attach(self, policy, by="dev"):
        if policy.startswith("arn:"):
            return self.call("AttachManagedPolicyToPermissionSet", by, ManagedPolicyArn=policy)
        return self.call(
            "AttachCustomerManagedPolicyReferenceToPermissionSet",
            by,
            CustomerManagedPolicyReference={"Name": policy},
        )

    def detach(self, policy, by="dev"):
        return self.call("DetachManagedPolicyFromPermissionSet", by, ManagedPolicyArn=policy)

    def put_inline(self, policy, by="dev"):
        return self.call("PutInlinePolicyToPermissionSet", by, InlinePolicy=json.dumps(policy))

    def assign(self, principal, target, by="dev", type="GROUP", verb="Create", **more):
        params = {"TargetId": target, "TargetType": "AWS_ACCOUNT", "PrincipalType": type, "PrincipalId": principal}
        return self.call(f"{verb}AccountAssignment", by, **params, **more)

    def unassign(self, principal, target, by="dev", type="GROUP"):
        return self.assign(principal, target, by, type, "Delete")

    def provision(self, by="dev"):
        return self.call("ProvisionPermissionSet", by, TargetType="ALL_PROVISIONED_ACCOUNTS")

    def assigned(self, account):
        return {id for _, id in self.live.assignments.get(account, ())}


class Provider:
    def __init__(self, lab, account, url, audiences):
        self.lab, self.account, self.url = lab, account, url
        self.arn = f"arn:aws:iam::{account}:oidc-provider/{url}"
        self.resource = f"{account}/global/oidc/{url}"
        if audiences is not None:
            self.create(audiences)

    def create(self, audiences=(), by="deploy-platform"):
        self.lab.role(self.account, by)(
            "iam", "CreateOpenIDConnectProvider", Url=f"https://{self.url}", ClientIDList=list(audiences)
        )
        self.lab.clock.sleep(2)

    @property
    def audiences(self):
        return set(self.lab.iam.providers[self.arn]["ClientIDList"])

    def document(self, mode="enforce", settings=(), **spec):
        identity = {"account": self.account, "url": f"https://{self.url}"}
        return {
            "kind": "OidcProvider",
            **identity,
            "owner": "platform",
            "mode": mode,
            **dict(settings),
            "spec": {"claimants": DEPLOYERS, **spec},
        }

    def claim_document(self, owner, *audiences):
        return {
            "kind": "OidcAudienceClaim",
            "account": self.account,
            "url": self.url,
            "owner": owner,
            "spec": {"audiences": audiences},
        }

    def manage(self, mode="enforce", settings=(), **spec):
        self.lab.apply(self.document(mode, settings, **spec))
        self.lab.settle()
        self.lab.alerts()
        return self

    def call(self, operation, by="dev", **params):
        self.lab.role(self.account, by)("iam", operation, OpenIDConnectProviderArn=self.arn, **params)
        self.lab.clock.sleep(1)

    def add(self, audience, by="dev"):
        self.call("AddClientIDToOpenIDConnectProvider", by, ClientID=audience)

    def remove(self, audience, by="dev"):
        self.call("RemoveClientIDFromOpenIDConnectProvider", by, ClientID=audience)

    def claim(self, owner, *audiences, by=None, value=None, type="String"):
        value = value or json.dumps({"url": f"https://{self.url}", "audiences": audiences})
        name = f"/idwarden/oidc-claims/{owner}/main"
        self.lab.role(self.account, by or f"deploy-{owner}")(
            "ssm", "PutParameter", Name=name, Value=value, Type=type, Overwrite=True
        )
        self.lab.clock.sleep(1)

    def release(self, owner, by=None):
        self.lab.role(self.account, by or f"deploy-{owner}")(
            "ssm", "DeleteParameter", Name=f"/idwarden/oidc-claims/{owner}/main"
        )
        self.lab.clock.sleep(1)

    def trust(self, role, condition, operation="CreateRole"):
        statement = {
            "Effect": "Allow",
            "Principal": {"Federated": self.arn},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": condition,
        }
        key = "AssumeRolePolicyDocument" if operation == "CreateRole" else "PolicyDocument"
        self.lab.role(self.account, "dev")(
            "iam",
            operation,
            RoleName=role,
            **{key: json.dumps({"Version": "2012-10-17", "Statement": [statement]})},
        )
        self.lab.clock.sleep(1)
