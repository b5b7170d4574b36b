"""STS. A role that idwarden deploys has its trust and policies; any other name is an administrator."""

import re
from dataclasses import replace

from idwarden.aws.calls import AwsError, Reply
from idwarden.deployment.settings import NAME_PREFIX
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.policies import allows
from idwarden_cli.sandbox.request import Identity, Json, Request, denied
from idwarden_cli.sandbox.services.organizations import Organizations


class Sts:
    def __init__(self, environment: Environment, organizations: Organizations) -> None:
        self._environment = environment
        self._organizations = organizations
        self._identities = {"testing": Identity(environment.deployment.account, "admin")}

    def identity_of(self, key: str) -> Identity:
        if named := re.fullmatch(rf"([0-9]{{12}})-(?!{NAME_PREFIX})([\w.@-]+)", key):
            return Identity(named[1], named[2], "session")
        if key not in self._identities:
            raise AwsError(
                "InvalidClientTokenId", "The sandbox does not know this key. Use `testing`, or ACCOUNT-ROLE."
            )
        identity = self._identities[key]
        if identity.policies is None or not identity.session:
            return identity
        # A session has whatever its role may do now, and nothing once the role is gone.
        role = self._environment.site(identity.account).roles.get(identity.name)
        return replace(identity, policies=_policies(role) if role else ())

    def issue(self, identity: Identity) -> str:
        key = "ASIA" + self._environment.new_id().replace("-", "")[:16].upper()
        self._identities[key] = identity
        return key

    def role_identity(self, account: str, name: str, session: str) -> Identity:
        return Identity(account, name, session, policies=_policies(self._environment.site(account).roles[name]))

    def get_caller_identity(self, request: Request) -> Reply:
        return {"Account": request.account, "Arn": request.identity.arn, "UserId": "AIDASANDBOX"}

    def assume_role(self, request: Request) -> Reply:
        environment, arn, session = self._environment, request["RoleArn"], request["RoleSessionName"]
        account, (path, _, name) = "".join(arn.split(":")[4:5]), arn.partition(":role")[2].rpartition("/")
        if not self._organizations.is_active(account) or not name:
            raise denied(request, "sts:AssumeRole", arn)
        identity = Identity(account, name, session, f"{path}/")
        if name.startswith(NAME_PREFIX):
            role, caller = environment.site(account).roles.get(name), request.identity.principal
            context = {"principal": caller, "aws:PrincipalArn": caller}
            if role is None or not allows([role["AssumeRolePolicyDocument"]], "sts:AssumeRole", arn, context):
                raise denied(request, "sts:AssumeRole", arn)
            identity = self.role_identity(account, name, session)
        identity = replace(
            identity, source_identity=request.get("SourceIdentity") or request.identity.source_identity
        )
        expires = environment.clock.now() + request.get("DurationSeconds", 3600)
        credentials = {
            "AccessKeyId": self.issue(identity),
            "SecretAccessKey": "sandbox",
            "SessionToken": "sandbox",
            "Expiration": expires,
        }
        return {
            "Credentials": credentials,
            "AssumedRoleUser": {"Arn": identity.arn, "AssumedRoleId": f"AROASANDBOX:{session}"},
        }


def _policies(role: Json) -> tuple[Json, ...]:
    # Kept on the role, so that decisions about it can be cached.
    policies: tuple[Json, ...] = role.setdefault(
        "Documents", tuple(each["PolicyDocument"] for each in role.get("Policies", ()))
    )
    return policies
