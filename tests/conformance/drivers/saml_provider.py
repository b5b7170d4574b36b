from tests.conformance.driver import SECRET, Driver
from tests.saml import certificate, metadata


class SamlProvider(Driver):
    kind, read = "SamlProvider", "GetSAMLProvider"

    def create(self, by, name="company"):
        params = {"Name": name, "SAMLMetadataDocument": metadata(), "AssertionEncryptionMode": "Required"}
        self.arn = self.call(by, "iam", "CreateSAMLProvider", **params, AddPrivateKey=SECRET)["SAMLProviderArn"]
        self.resource = f"{self.account}/global/saml/{name}"

    def delete(self, by):
        self.call(by, "iam", "DeleteSAMLProvider", SAMLProviderArn=self.arn)

    def update(self, by, **params):
        self.call(by, "iam", "UpdateSAMLProvider", SAMLProviderArn=self.arn, **params)

    def edit_signing_certificates(self, by):
        self.update(
            by, SAMLMetadataDocument=metadata("https://idp.example.com", certificate(), certificate("second"))
        )

    def edit_entity_id(self, by):
        self.update(by, SAMLMetadataDocument=metadata("https://elsewhere.example"))

    def edit_assertion_encryption_mode(self, by):
        self.update(by, AssertionEncryptionMode="Allowed")


DRIVER = SamlProvider
