"""How the CLI reaches live resources: to read them with no right to a secret, or as a responder who writes."""

import json

from idwarden.aws.calls import AwsError, Call, Reply, Transport
from idwarden.aws.cloud import Cloud
from idwarden.deployment.names import RELAY_FUNCTION
from idwarden.deployment.settings import READER_ROLE, Settings
from idwarden.model.actors import principal_of
from idwarden.primitives.clock import HOUR, Clock


class CallersCloud(Cloud):
    """The home account is read with the caller's own credentials, as long as they suffice.

    Any other read goes through the role that the caller named or, in place of the reader role, through the relay.
    """

    def reach(self, account: str) -> None:
        probe = Call("sts", "GetCallerIdentity", self.settings.region, {})
        self.cached(("reached", account), HOUR, lambda: self._indirectly(account, probe))

    def send_in(self, account: str, call: Call) -> Reply:
        if account == self.settings.account:
            try:
                return self._transport.send(call)
            except AwsError as error:
                if not (error.denied and self._can_reach(account)):
                    raise
        return self._indirectly(account, call)

    def _indirectly(self, account: str, call: Call) -> Reply:
        return self._relayed(account, call) if self.role == READER_ROLE else super().send_in(account, call)

    def _can_reach(self, account: str) -> bool:
        try:
            self.reach(account)
        except AwsError:
            return False
        return True

    def _relayed(self, account: str, call: Call) -> Reply:
        request = {"account": account, "region": call.region, "service": call.service, "raw": call.raw}
        payload = json.dumps(request | {"operation": call.operation, "params": call.params})
        # The caller would take Lambda's "not found" to be about the resource.
        invoked = self.home("lambda").find(
            "Invoke", "ResourceNotFoundException", FunctionName=RELAY_FUNCTION, Payload=payload
        )
        if invoked is None:
            hint = "Deploy this version, or name a role of your own with --role."
            raise AwsError("NoRelay", f"There is no function {RELAY_FUNCTION} in {self.settings.region}. {hint}")
        if invoked.get("FunctionError"):
            raise AwsError("RelayFailed", f"The function {RELAY_FUNCTION} failed. See its log.", call.operation)
        answer = json.load(invoked["Payload"])
        if "error" in answer:
            raise AwsError(answer["error"]["code"], answer["error"]["message"], call.operation)
        reply: Reply = answer["reply"]
        return reply


class RespondersCloud(Cloud):
    """Never through the relay, whose replies lack what a write must send back."""

    def __init__(
        self, transport: Transport, clock: Clock, settings: Settings, role: str | None, caller: str
    ) -> None:
        super().__init__(transport, clock, settings, role or "")
        self.caller = caller
        self._own = principal_of(caller) or (caller.split(":")[4], "", "")

    def reaches(self, account: str) -> bool:
        return bool(self.role) or account == self._own[0]

    def send_in(self, account: str, call: Call) -> Reply:
        # A role cannot assume itself, unless its trust policy says so.
        if account == self._own[0] and self.role.rpartition("/")[2] in (
            "",
            self._own[2] * (self._own[1] == "role"),
        ):
            return self._transport.send(call)
        if not self.role:
            raise AwsError("AccessDenied", f"Only --role reaches account {account}.", call.operation)
        return super().send_in(account, call)
