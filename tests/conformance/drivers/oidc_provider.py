from tests.conformance.driver import Driver


class OidcProvider(Driver):
    kind, read = "OidcProvider", "GetOpenIDConnectProvider"

    def create(self, by):
        self.provider = self.lab.provider("oidc.example.com", audiences=None)
        self.provider.create(["web"], by)
        self.resource = self.provider.resource

    def delete(self, by):
        self.provider.call("DeleteOpenIDConnectProvider", by)

    def edit_thumbprints(self, by):
        self.provider.call("UpdateOpenIDConnectProviderThumbprint", by, ThumbprintList=["b" * 40])

    def document(self, captured):
        """`capture` leaves thumbprints to IAM."""
        thumbprints = self.lab.iam.providers[self.provider.arn]["ThumbprintList"]
        return captured | {"spec": captured["spec"] | {"thumbprints": thumbprints}}

    def use_every_right(self):
        self.provider.manage(unclaimed_audiences="remove").claim("data", "data")


DRIVER = OidcProvider
