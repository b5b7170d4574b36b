"""The checks that take an app client."""

from typing import Any

from idwarden.aws.user_pools import SERVICE
from idwarden.config.documents import Body
from idwarden.kinds.cognito_client import KIND
from idwarden.kinds.cognito_client.fields import FIELDS, from_api
from idwarden.kinds.cognito_client.fields import NAME as NAME
from idwarden.kinds.exchange import ReadRequest
from idwarden.model.values import Values
from idwarden.primitives.text import series, show
from idwarden_cli.selftest.loop import check_restore
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch

CHECKS = (
    "client_defaults",
    "client_fields",
    "cognito_events",
    "client_restore",
    "restore_keeps_fields",
    "update_resets",
    "cognito_event_shape",
)
_UPDATE = "UpdateUserPoolClient"
_NO_DEFAULTS = {
    "AccessTokenValidity": 20,
    "IdTokenValidity": 25,
    "RefreshTokenValidity": 7,
    "TokenValidityUnits": {"AccessToken": "minutes", "IdToken": "minutes", "RefreshToken": "days"},
    "AuthSessionValidity": 5,
    "EnableTokenRevocation": False,
    "ExplicitAuthFlows": ["ALLOW_USER_SRP_AUTH"],
    "PreventUserExistenceErrors": "ENABLED",
}


class Client:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._api, name = scratch, scratch.api(SERVICE), scratch.name
        self._spec = {"callback_urls": [f"https://{name}.invalid/wanted"]}
        self.sent = {"callback_urls": [f"https://{name}.invalid/drift"]}
        pool = scratch.user_pool
        made = self._api.once("CreateUserPoolClient", UserPoolId=pool, ClientName=name)["UserPoolClient"]
        self._ids = {"UserPoolId": pool, "ClientId": made["ClientId"]}
        place = {"account": scratch.account, "region": scratch.region, "user_pool_id": pool}
        self._identity: Body = {"kind": NAME, **place, "client_id": made["ClientId"]}
        self.resource = scratch.declare(self._identity, {})

    def check_new(self, results: Results) -> None:
        values = self._values()
        odd = [
            f"{name} is {show(values.get(name))}"
            for name, field in FIELDS.items()
            if name != "client_name" and values.get(name) != field.default
        ]
        results.judge("client_defaults", not odd, "Every field is at its default.", f"{series(odd)}.")
        unknown = KIND.read(self._scratch.cloud, ReadRequest(self.resource)).facts.unknown_fields
        results.judge("client_fields", not unknown, "Every field is known.", f"AWS also gave {series(unknown)}.")

    def drift(self) -> Made:
        time = self._scratch.clock.now()
        self._update(CallbackURLs=self.sent["callback_urls"], **_NO_DEFAULTS)
        self._scratch.declare(self._identity, self._spec)
        return Made(self.resource, _UPDATE, self._scratch.region, time)

    def check_restore(self, results: Results) -> None:
        wanted = self._values() | self._spec

        def is_back() -> bool:
            return bool(self._values()["callback_urls"] == wanted["callback_urls"])

        if check_restore(self._scratch, results, "client_restore", self._identity, self._spec, is_back):
            changed = [name for name, value in self._values().items() if value != wanted.get(name)]
            results.judge("restore_keeps_fields", not changed, "None changed.", f"It changed {series(changed)}.")
        results.skip("No restore was made.", "restore_keeps_fields")

    def check_omitted(self, results: Results) -> None:
        self._scratch.declare(self._identity, {})
        self._update(CallbackURLs=self.sent["callback_urls"], **_NO_DEFAULTS)
        self._update()
        values = self._values()
        kept = [
            name for name, field in FIELDS.items() if name != "client_name" and values.get(name) != field.default
        ]
        results.judge("update_resets", not kept, "Each went back to its default.", f"It kept {series(kept, 20)}.")

    def _update(self, **fields: Any) -> None:
        self._api.call(_UPDATE, ClientName=self._scratch.name, **self._ids, **fields)

    def _values(self) -> Values:
        return from_api(self._api.call("DescribeUserPoolClient", **self._ids)["UserPoolClient"])
