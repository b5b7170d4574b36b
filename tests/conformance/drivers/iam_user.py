import json

from tests.conformance.driver import SECRET, Driver
from tests.lab import POLICY, VIEW_ONLY, WEB


class IamUser(Driver):
    kind, read = "IamUser", "GetUser"

    def create(self, by, name="robot"):
        self.name, self.resource = name, f"{self.account}/global/user/{name}"
        self.iam(by, "CreateUser")
        return self

    def iam(self, by, operation, **params):
        return self.call(by, "iam", operation, UserName=self.name, **params)

    def delete(self, by):
        self.iam(by, "DeleteUser")

    def edit_access_keys(self, by):
        return self.iam(by, "CreateAccessKey")["AccessKey"]["AccessKeyId"]

    def edit_console_password(self, by):
        self.iam(by, "CreateLoginProfile", Password=SECRET)

    def edit_mfa_devices(self, by):
        codes = {"AuthenticationCode1": "123456", "AuthenticationCode2": "654321"}
        self.iam(by, "EnableMFADevice", SerialNumber=f"arn:aws:iam::{WEB}:mfa/phone", **codes)

    def edit_groups(self, by):
        self.call("deploy-platform", "iam", "CreateGroup", GroupName="staff")
        self.iam(by, "AddUserToGroup", GroupName="staff")

    def edit_managed_policies(self, by):
        self.iam(by, "AttachUserPolicy", PolicyArn=VIEW_ONLY)

    def edit_inline_policies(self, by):
        self.iam(by, "PutUserPolicy", PolicyName="logs", PolicyDocument=json.dumps(POLICY))

    def edit_permissions_boundary(self, by):
        self.iam(by, "PutUserPermissionsBoundary", PermissionsBoundary=VIEW_ONLY)

    def use_every_right(self):
        by, document = "deploy-platform", {"PolicyDocument": json.dumps(POLICY)}
        self.edit_groups(by)
        self.edit_inline_policies(by)
        self.call(by, "iam", "PutGroupPolicy", GroupName="staff", PolicyName="logs", **document)
        arn = self.call(by, "iam", "CreatePolicy", PolicyName="own", **document)["Policy"]["Arn"]
        self.iam(by, "AttachUserPolicy", PolicyArn=arn)
        self.call(by, "iam", "CreatePolicyVersion", PolicyArn=arn, SetAsDefault=True, **document)


DRIVER = IamUser
