"""How the CLI reaches AWS, and finds the deployment in the current account and region."""

import json
import os
import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies
from typer import Context

from idwarden.aws.boto import BotoTransport
from idwarden.aws.calls import AwsError, Call, Reply, Transport
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import Directory
from idwarden.config.documents import Document
from idwarden.deployment.settings import DEPLOYMENT_PARAMETER, FUNCTION_TIMEOUT, READER_ROLE, Settings
from idwarden.primitives.clock import Clock, SystemClock
from idwarden.primitives.codec import decode, encode
from idwarden.runtime import Runtime
from idwarden.store.memo import StoredMemo
from idwarden_cli.errors import Failure
from idwarden_cli.live_reads import CallersCloud, RespondersCloud

_INVOKE_URL = "InvokeFunctionUrl"
_HTTP_API = re.compile(r"https://[^./]+\.execute-api\.")


class SigningTransport(BotoTransport):
    """Also posts to the control function's URL, for which botocore has no client."""

    def send(self, call: Call) -> Reply:
        if call.operation != _INVOKE_URL:
            return super().send(call)
        url = call.params["Url"]
        request = AWSRequest("POST", url, {"Content-Type": "application/json"}, call.params["Body"].encode())
        bundle = self._session.get_config_variable("ca_bundle")
        try:
            SigV4Auth(self._session.get_credentials(), call.service, call.region).add_auth(request)
            session = URLLib3Session(bundle or True, get_environ_proxies(url), timeout=FUNCTION_TIMEOUT + 10)
            response = session.send(request.prepare())
        except BotoCoreError as error:
            raise AwsError("Unreachable", str(error), "The control function") from None
        return {"Status": response.status_code, "Body": response.text}


class Connection:
    def __init__(self, transport: Transport, clock: Clock, region: str | None) -> None:
        self.clock = clock
        self.region = region or "us-east-1"
        self._transport = transport
        self._region_is_set = region is not None

    @staticmethod
    def from_environment(profile: str | None) -> "Connection":
        session = botocore.session.Session(profile=profile)
        try:
            region = session.get_config_variable("region") or os.environ.get("AWS_REGION")
        except BotoCoreError as error:
            raise Failure(f"{error}.") from None
        return Connection(SigningTransport(session), SystemClock(), region)

    @cached_property
    def caller(self) -> str:
        return str(self._transport.send(Call("sts", "GetCallerIdentity", self.region, {}))["Arn"])

    @property
    def account(self) -> str:
        return self.caller.split(":")[4]

    @cached_property
    def runtime(self) -> Runtime:
        """The deployment's tables, for reading."""
        if self._deployed is None:
            hint = (
                "Use the home account and region, or run `cdk deploy`."
                if self._region_is_set
                else "Set AWS_REGION."
            )
            raise Failure(f"idwarden is not deployed in account {self.account}, region {self.region}. {hint}")
        return Runtime(CallersCloud(self._transport, self.clock, self._deployed, READER_ROLE))

    def cloud(self, role: str | None, **overrides: Any) -> Cloud:
        """For reading live resources, which needs no deployment."""
        try:
            settings = self._deployed
        except AwsError as error:
            if not error.denied:
                raise
            settings = None
        settings = replace(settings or Settings(self.account, self.region), **overrides)
        return CallersCloud(self._transport, self.clock, settings, role or READER_ROLE)

    def stored_policies(self) -> tuple[Document, ...]:
        """None where nothing is deployed."""
        return self.runtime.policies() if self._deployed else ()

    def as_role(self, role: str) -> Cloud:
        """Never with the caller's own credentials, even in the home account."""
        return Cloud(self._transport, self.clock, self.runtime.settings, role)

    def as_responder(self, role: str | None) -> RespondersCloud:
        return RespondersCloud(self._transport, self.clock, self.runtime.settings, role, self.caller)

    def control(self, command: str, **arguments: Any) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        url = self.runtime.settings.control_url
        params = {"Url": url, "Body": json.dumps({"command": command, "arguments": given})}
        service = "execute-api" if _HTTP_API.match(url or "") else "lambda"
        reply = self._transport.send(Call(service, _INVOKE_URL, self.region, params))
        if service == "execute-api" and reply["Status"] in (503, 504):
            raise Failure(
                "API Gateway got no answer from the control function, for which it waits 30 seconds. "
                "The command may still take effect: see `idwarden audit` before you repeat it."
            )
        try:
            body: dict[str, Any] = json.loads(reply["Body"])
        except ValueError:
            body = {}
        if reply["Status"] == 403 and "error" not in body:
            raise AwsError("AccessDenied", "You may not call the control function.")
        if reply["Status"] != 200:
            raise Failure(
                body.get("error") or f"The control function answered with status {reply['Status']}. See its log."
            )
        return body

    @cached_property
    def _deployed(self) -> Settings | None:
        try:
            reply = self._transport.send(Call("ssm", "GetParameter", self.region, {"Name": DEPLOYMENT_PARAMETER}))
        except AwsError as error:
            if error.code != "ParameterNotFound":
                raise
            return None
        return decode(Settings, json.loads(reply["Parameter"]["Value"]))


def connect(context: Context) -> Connection:
    """Tests and the demo pass a connection of their own as the context's object."""
    return context.obj or Connection.from_environment(context.find_root().params.get("profile"))


def stored_directory(runtime: Runtime) -> Directory:
    """The stored list of accounts, because an auditor may not be allowed to ask Organizations."""
    stored = StoredMemo(runtime.table, runtime.cloud, runtime.policies).get("directory")
    return decode(Directory, stored) if stored else Directory(runtime.clock.now())


def share_directory(runtime: Runtime, cloud: Cloud) -> None:
    """Listing a large organization within its quota takes long, so the list of the last tick stands in."""
    if (stored := stored_directory(runtime)).accounts:
        cloud.memo.put("directory", encode(stored))
