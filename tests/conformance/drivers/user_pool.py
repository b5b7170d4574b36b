from tests.conformance.driver import Driver
from tests.lab import REGION

TRIGGER = "arn:aws:lambda:eu-west-1:111122223333:function:check"
SETTINGS = {
    "AdminCreateUserConfig": {"AllowAdminCreateUserOnly": True},
    "LambdaConfig": {"PreSignUp": TRIGGER},
    "UserPoolAddOns": {"AdvancedSecurityMode": "ENFORCED"},
    "AccountRecoverySetting": {"RecoveryMechanisms": [{"Priority": 1, "Name": "verified_email"}]},
    "AutoVerifiedAttributes": ["email"],
    "UserAttributeUpdateSettings": {"AttributesRequireVerificationBeforeUpdate": ["email"]},
}


class UserPool(Driver):
    kind, read = "CognitoUserPool", "DescribeUserPool"

    def create(self, by):
        made = self.call(
            by, "cognito-idp", "CreateUserPool", REGION, PoolName="staff", MfaConfiguration="ON", **SETTINGS
        )
        self.id, self.arn, self.settings = made["UserPool"]["Id"], made["UserPool"]["Arn"], SETTINGS
        self.resource = f"{self.account}/{REGION}/userpool/{self.id}"

    def send(self, by, operation, **params):
        self.call(by, "cognito-idp", operation, REGION, UserPoolId=self.id, **params)

    def update(self, by, **changes):
        self.settings = self.settings | changes
        self.send(by, "UpdateUserPool", **self.settings)

    def delete(self, by):
        self.send(by, "DeleteUserPool")

    def edit_mfa_configuration(self, by):
        self.send(by, "SetUserPoolMfaConfig", MfaConfiguration="OFF")

    def edit_allow_admin_create_user_only(self, by):
        self.update(by, AdminCreateUserConfig={"AllowAdminCreateUserOnly": False})

    def edit_lambda_config(self, by):
        self.update(
            by,
            LambdaConfig={
                "PreSignUp": TRIGGER,
                "PreTokenGenerationConfig": {"LambdaVersion": "V2_0", "LambdaArn": TRIGGER},
            },
        )

    def edit_password_policy(self, by):
        self.update(by, Policies={"PasswordPolicy": {"MinimumLength": 6}})

    def edit_allowed_first_auth_factors(self, by):
        self.update(by, Policies={"SignInPolicy": {"AllowedFirstAuthFactors": ["PASSWORD", "SMS_OTP"]}})

    def edit_skipped_ip_ranges(self, by):
        self.send(by, "SetRiskConfiguration", RiskExceptionConfiguration={"SkippedIPRangeList": ["192.0.2.0/24"]})

    def edit_advanced_security_mode(self, by):
        self.update(by, UserPoolAddOns={"AdvancedSecurityMode": "OFF"})

    def edit_recovery_mechanisms(self, by):
        self.update(
            by, AccountRecoverySetting={"RecoveryMechanisms": [{"Priority": 1, "Name": "verified_phone_number"}]}
        )

    def edit_auto_verified_attributes(self, by):
        self.update(by, AutoVerifiedAttributes=[])

    def edit_attributes_require_verification_before_update(self, by):
        self.update(by, UserAttributeUpdateSettings={})

    def edit_deletion_protection(self, by):
        self.update(by, DeletionProtection="ACTIVE")

    def edit_web_acl_arn(self, by):
        acl = f"arn:aws:wafv2:{REGION}:{self.account}:regional/webacl/open/1"
        self.call(by, "wafv2", "AssociateWebACL", REGION, WebACLArn=acl, ResourceArn=self.arn)


DRIVER = UserPool
