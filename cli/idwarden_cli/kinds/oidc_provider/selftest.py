"""The checks that take an OIDC provider, under a name that nobody can ever host, and a parameter."""

from functools import partial

from idwarden.config.documents import Body
from idwarden.kinds.oidc_provider.identity import AUDIENCES
from idwarden.kinds.oidc_provider.identity import NAME as NAME
from idwarden.model import GLOBAL
from idwarden.model.actors import principal_of
from idwarden.model.values import member_atom
from idwarden_cli.selftest.loop import check_restore
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch

CHECKS = ("iam_events", "provider_restore", "iam_event_shape", "parameter_writer")
_ADD = "AddClientIDToOpenIDConnectProvider"


class Provider:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._api, host = scratch, scratch.api("iam", GLOBAL), f"{scratch.name}.invalid"
        arn = f"arn:{scratch.runtime.settings.partition}:iam::{scratch.account}:oidc-provider/{host}"
        self._named = {"OpenIDConnectProviderArn": arn}
        self._wanted, self._extra = f"{scratch.name}-wanted", f"{scratch.name}-drift"
        self._spec = {AUDIENCES: [self._wanted], "unclaimed_audiences": "remove"}
        self._identity: Body = {"kind": NAME, "account": scratch.account, "url": f"https://{host}"}
        self.sent = {member_atom(AUDIENCES, self._extra): True}
        remove = partial(self._api.find, "DeleteOpenIDConnectProvider", "NoSuchEntity", **self._named)
        with scratch.creating(f"the OIDC provider {host}", remove):
            # Without a thumbprint, IAM would try to reach the host.
            self._api.once(
                "CreateOpenIDConnectProvider",
                Url=f"https://{host}",
                ClientIDList=[self._wanted],
                ThumbprintList=["0" * 40],
            )
        self.resource = scratch.declare(self._identity, self._spec)

    def drift(self) -> Made:
        time = self._scratch.clock.now()
        self._api.call(_ADD, ClientID=self._extra, **self._named)
        return Made(self.resource, _ADD, GLOBAL, time)

    def check_restore(self, results: Results) -> None:
        def is_back() -> bool:
            return bool(self._api.call("GetOpenIDConnectProvider", **self._named)["ClientIDList"] == [self._wanted])

        # IAM may answer a read with what was there before a write.
        check_restore(
            self._scratch,
            results,
            "provider_restore",
            self._identity,
            self._spec,
            lambda: bool(self._scratch.wait("IAM", is_back)),
        )


def check_parameter(scratch: Scratch, results: Results) -> None:
    api, name = scratch.api("ssm", scratch.runtime.settings.region), f"/{scratch.name}"
    with scratch.creating(
        f"the parameter {name}", lambda: api.find("DeleteParameter", "ParameterNotFound", Name=name)
    ):
        api.call("PutParameter", Name=name, Value=scratch.name, Type="String")
    writer = api.call("GetParameterHistory", Name=name)["Parameters"][-1].get("LastModifiedUser", "")
    named = principal_of(writer) == principal_of(scratch.roles[0])
    results.judge("parameter_writer", named, "It names the test's role.", f"It names {writer or 'nobody'}.")
