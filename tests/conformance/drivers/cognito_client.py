from tests.conformance.driver import SECRET, Driver
from tests.lab import DAY_LONG, OAUTH


class AppClient(Driver):
    kind, read = "CognitoAppClient", "DescribeUserPoolClient"

    def create(self, by):
        self.client = self.lab.client(by=by, ClientSecret=SECRET, **OAUTH)
        self.resource = self.client.resource

    def delete(self, by):
        self.client.call("DeleteUserPoolClient", by)

    def edit_callback_urls(self, by):
        self.client.save(by, CallbackURLs=["https://elsewhere.example/cb"])

    def edit_access_token_validity(self, by):
        self.client.save(by, **DAY_LONG)


DRIVER = AppClient
