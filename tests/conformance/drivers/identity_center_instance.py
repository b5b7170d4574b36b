from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.conformance.driver import Driver
from tests.lab import HOME

ATTRIBUTES = "InstanceAccessControlAttributeConfiguration"


def attributes(**sources):
    listed = [{"Key": key, "Value": {"Source": [source]}} for key, source in sources.items()]
    return {"InstanceArn": INSTANCE_ARN, ATTRIBUTES: {"AccessControlAttributes": listed}}


class Instance(Driver):
    kind, read, account, deletable = "IdentityCenterInstance", "ListTrustedTokenIssuers", HOME, False
    resource = f"{HOME}/us-east-1/ssoinstance/instance"

    def create(self, by):
        self.call(by, "sso-admin", f"Create{ATTRIBUTES}", **attributes(team="${path:enterprise.department}"))
        self.issuer = self.add_issuer(by, "company")

    def add_issuer(self, by, name):
        paths = {"ClaimAttributePath": "email", "IdentityStoreAttributePath": "emails.value"}
        jwt = {"IssuerUrl": f"https://{name}.example", "JwksRetrievalOption": "OPEN_ID_DISCOVERY", **paths}
        issuer = {
            "Name": name,
            "TrustedTokenIssuerType": "OIDC_JWT",
            "TrustedTokenIssuerConfiguration": {"OidcJwtConfiguration": jwt},
        }
        return self.call(by, "sso-admin", "CreateTrustedTokenIssuer", InstanceArn=INSTANCE_ARN, **issuer)[
            "TrustedTokenIssuerArn"
        ]

    def edit_trusted_token_issuers(self, by):
        self.add_issuer(by, "elsewhere")

    def edit_access_control_attributes(self, by):
        self.call(by, "sso-admin", f"Update{ATTRIBUTES}", **attributes(team="${path:nickName}"))

    def use_every_right(self):
        self.lab.inject("helpdesk", "sso-directory", "UpdatePassword", userId=self.lab.principal("User", "user-a"))


DRIVER = Instance
