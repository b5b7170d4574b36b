from tests.conformance.driver import SECRET, Driver
from tests.lab import REGION
from tests.saml import metadata

DETAILS = {
    "oidc_issuer": "https://login.example.com",
    "client_id": "web",
    "client_secret": SECRET,
    "attributes_request_method": "GET",
}


class IdentityProvider(Driver):
    kind, read, pool = "CognitoIdentityProvider", "DescribeIdentityProvider", None

    def create(self, by):
        self.pool = (
            self.pool or self.call(by, "cognito-idp", "CreateUserPool", REGION, PoolName="staff")["UserPool"]["Id"]
        )
        self.send(by, "Create", ProviderType="OIDC", ProviderDetails=DETAILS, AttributeMapping={"email": "email"})
        self.resource = f"{self.account}/{REGION}/idp/{self.pool}/company"

    def send(self, by, verb, **params):
        self.call(
            by,
            "cognito-idp",
            f"{verb}IdentityProvider",
            REGION,
            UserPoolId=self.pool,
            ProviderName="company",
            **params,
        )

    def delete(self, by):
        self.send(by, "Delete")

    def edit_issuer(self, by):
        self.send(by, "Update", ProviderDetails=DETAILS | {"oidc_issuer": "https://elsewhere.example"})

    def edit_endpoints(self, by):
        self.send(by, "Update", ProviderDetails=DETAILS | {"jwks_uri": "https://elsewhere.example/keys"})

    def edit_metadata_digest(self, by):
        self.send(by, "Update", ProviderDetails=DETAILS | {"MetadataFile": metadata()})

    def edit_attribute_mapping(self, by):
        self.send(by, "Update", AttributeMapping={"email": "email", "custom:tenant": "org"})

    def edit_idp_identifiers(self, by):
        self.send(by, "Update", IdpIdentifiers=["example.com"])


DRIVER = IdentityProvider
