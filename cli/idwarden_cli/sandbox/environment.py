"""What every service of the sandbox shares. A service is handed the other services that it needs."""

import threading
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

from idwarden.aws.calls import Reply, Transport
from idwarden.deployment.settings import Settings, Timing
from idwarden.primitives.clock import Clock
from idwarden_cli.sandbox.deployment import Deployment, Site
from idwarden_cli.sandbox.request import Identity, Json, Request


@dataclass(frozen=True)
class Options:
    extra_accounts: int = 0
    cognito_omitted: str = "reset"
    delegated: bool = False  # the home account administers Identity Center for a separate management account
    timing: Timing | None = None  # as synthesized, if absent
    provisioning_seconds: float = 5
    blueprint: Json | None = None
    url: str = "http://127.0.0.1:9"
    validate: bool = True
    seed: int | None = None


class Caller(Transport, Protocol):
    def __call__(self, service: str, operation: str, region: str = ..., **params: Any) -> Reply: ...


class Environment(Protocol):
    options: Options
    random: Random
    lock: threading.RLock
    deployment: Deployment
    settings: Settings

    @property
    def clock(self) -> Clock: ...

    def new_id(self) -> str: ...

    def site(self, account: str) -> Site:
        """What is deployed in that account."""

    def adjusted(self, settings: str) -> str:
        """The synthesized settings, with the sandbox's shorter delays."""

    def request(self, identity: Identity, service: str, operation: str, region: str, params: Json) -> Request: ...

    def transport(self, identity: Identity, agent: str = ...) -> Caller: ...
