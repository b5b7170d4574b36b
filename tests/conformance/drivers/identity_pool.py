from tests.conformance.driver import SECRET, Driver
from tests.lab import REGION, WEB

ROLE = f"arn:aws:iam::{WEB}:role/signed-in"
SETTINGS = {
    "IdentityPoolName": "app",
    "AllowUnauthenticatedIdentities": False,
    "SupportedLoginProviders": {"api.twitter.com": f"key;{SECRET}"},
}


class IdentityPool(Driver):
    kind, read = "CognitoIdentityPool", "DescribeIdentityPool"

    def create(self, by):
        self.id = self.call(by, "cognito-identity", "CreateIdentityPool", REGION, **SETTINGS)["IdentityPoolId"]
        self.resource = f"{self.account}/{REGION}/identitypool/{self.id}"

    def send(self, by, operation, **params):
        self.call(by, "cognito-identity", operation, REGION, IdentityPoolId=self.id, **params)

    def update(self, by, **changes):
        self.send(by, "UpdateIdentityPool", **SETTINGS | changes)

    def delete(self, by):
        self.send(by, "DeleteIdentityPool")

    def edit_allow_unauthenticated_identities(self, by):
        self.update(by, AllowUnauthenticatedIdentities=True)

    def edit_allow_classic_flow(self, by):
        self.update(by, AllowClassicFlow=True)

    def edit_cognito_identity_providers(self, by):
        self.update(
            by,
            CognitoIdentityProviders=[{"ProviderName": "cognito-idp.eu-west-1.amazonaws.com/x", "ClientId": "a"}],
        )

    def edit_supported_login_providers(self, by):
        self.update(by, SupportedLoginProviders={"accounts.google.com": "123"})

    def edit_roles(self, by):
        self.send(by, "SetIdentityPoolRoles", Roles={"unauthenticated": ROLE})

    def edit_role_mappings(self, by):
        rules = {"Rules": [{"Claim": "email", "MatchType": "Contains", "Value": "@", "RoleARN": ROLE}]}
        mapping = {"Type": "Rules", "AmbiguousRoleResolution": "Deny", "RulesConfiguration": rules}
        self.send(by, "SetIdentityPoolRoles", Roles={}, RoleMappings={"accounts.google.com": mapping})


DRIVER = IdentityPool
