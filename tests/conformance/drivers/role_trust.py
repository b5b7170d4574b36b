import json

from tests.conformance.driver import Driver
from tests.lab import POLICY, VIEW_ONLY, WEB

GITHUB = "token.actions.githubusercontent.com"


def way_in(subject="repo:acme/web:*", url=GITHUB, **claims):
    tests = {f"{url}:{claim}": value for claim, value in {"sub": subject, **claims}.items() if value}
    principal = {"Federated": f"arn:aws:iam::{WEB}:oidc-provider/{url}"}
    statement = {"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRoleWithWebIdentity"}
    return statement | ({"Condition": {"StringLike": tests}} if tests else {})


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


class RoleTrust(Driver):
    kind, read = "RoleTrust", "GetRole"

    def create(self, by, name="publish", statement=None):
        self.name, self.resource = name, f"{self.account}/global/role/{name}"
        self.call(by, "iam", "CreateRole", RoleName=name, AssumeRolePolicyDocument=policy(statement or way_in()))
        return self

    def update(self, by, *statements, name=None):
        self.call(
            by, "iam", "UpdateAssumeRolePolicy", RoleName=name or self.name, PolicyDocument=policy(*statements)
        )

    def delete(self, by):
        self.call(by, "iam", "DeleteRole", RoleName=self.name)

    def edit_trust_policy(self, by):
        self.update(by, way_in(["repo:acme/web:*", "repo:stranger/*"]))

    def iam(self, by, operation, **params):
        return self.call(by, "iam", operation, RoleName=self.name, **params)

    def edit_managed_policies(self, by):
        self.iam(by, "AttachRolePolicy", PolicyArn=VIEW_ONLY)

    def edit_inline_policies(self, by):
        self.iam(by, "PutRolePolicy", PolicyName="logs", PolicyDocument=json.dumps(POLICY))

    def edit_permissions_boundary(self, by):
        self.iam(by, "PutRolePermissionsBoundary", PermissionsBoundary=VIEW_ONLY)

    def use_every_right(self):
        by, document = "deploy-platform", {"PolicyDocument": json.dumps(POLICY)}
        self.edit_inline_policies(by)
        arn = self.call(by, "iam", "CreatePolicy", PolicyName="own", **document)["Policy"]["Arn"]
        self.iam(by, "AttachRolePolicy", PolicyArn=arn)
        self.call(by, "iam", "CreatePolicyVersion", PolicyArn=arn, SetAsDefault=True, **document)
        self.lab.inject(by, "iam", "DeleteRolePolicy", self.account)  # an event that hides its role


DRIVER = RoleTrust
