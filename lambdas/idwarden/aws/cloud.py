"""AWS as the kinds see it: an API in any account and region, a clock, and a few things remembered."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

from idwarden.aws.calls import AwsError, Call, Credentials, Reply, Transport
from idwarden.deployment.settings import Settings
from idwarden.model import GLOBAL, Change
from idwarden.model.access import AccessEntry, Links
from idwarden.primitives.clock import HOUR, MINUTE, Clock, epoch
from idwarden.primitives.frozen import replace
from idwarden.primitives.redaction import redacted

T = TypeVar("T")


class Memo(Protocol):
    """Notes that outlive a process, such as the name of a permission set that has since been deleted."""

    def get(self, key: str) -> Any: ...

    def put(self, key: str, value: Any) -> None: ...

    def known(self, prefix: str, *, gone: bool = False) -> list[str]:
        """The resources under `prefix` that are managed or have been seen. With `gone`, deleted ones too."""

    def add_call(self, entry: AccessEntry, call: Change) -> None:
        """Gives the history of access a call about something that is no resource, such as a managed policy."""

    def add_reads(self, account: str, read: Mapping[str, Links], time: float) -> None:
        """Gives it an account's managed policies or IAM groups, as a read that began at `time` found them."""

    def trusted_roles(self, account: str) -> list[str]:
        """The patterns by which any document trusts roles of that account."""

    def installed(self) -> float:
        """When the deployment first ran. What is older than that raises no alert for being new."""


class LocalMemo:
    """For the CLI, which stores nothing."""

    def __init__(self, now: float) -> None:
        self._notes: dict[str, Any] = {}
        self._now = now

    def get(self, key: str) -> Any:
        return self._notes.get(key)

    def put(self, key: str, value: Any) -> None:
        self._notes[key] = value

    def known(self, prefix: str, *, gone: bool = False) -> list[str]:
        return []

    def add_call(self, entry: AccessEntry, call: Change) -> None:
        pass

    def add_reads(self, account: str, read: Mapping[str, Links], time: float) -> None:
        pass

    def trusted_roles(self, account: str) -> list[str]:
        return []

    def installed(self) -> float:
        return self._now


class Api:
    """One service in one account and region."""

    def __init__(self, send: Callable[..., Reply]) -> None:
        self.send = send

    def call(self, operation: str, **params: Any) -> Reply:
        return self.send(operation, params)

    @property
    def raw(self) -> "Api":
        return Api(lambda operation, params: self.send(operation, params, raw=True))

    def once(self, operation: str, **params: Any) -> Reply:
        return self.send(operation, params, once=True)

    def find(self, operation: str, absent: str, **params: Any) -> Reply | None:
        """The reply, or None if AWS answers with the code `absent`."""
        try:
            return self.call(operation, **params)
        except AwsError as error:
            if error.code != absent:
                raise
            return None

    def items(self, operation: str, key: str, token: str = "NextToken", **params: Any) -> Iterator[Any]:
        """Every page's items. A page may be empty and still carry a token."""
        while True:
            reply = self.call(operation, **params)
            yield from reply.get(key) or ()
            if not reply.get(token):
                return
            params = {**params, token: reply[token]}


class Cloud:
    def __init__(self, transport: Transport, clock: Clock, settings: Settings, role: str) -> None:
        self.clock = clock
        self.settings = settings
        self.role = role
        self.memo: Memo = LocalMemo(clock.now())
        self._transport = transport
        self._credentials: dict[str, Credentials] = {}
        self._cache: dict[Any, tuple[float, Any]] = {}
        self._rates: dict[str, float] = {}
        self._last_calls: dict[tuple[str, str, str], float] = {}

    def home(self, service: str, region: str | None = None) -> Api:
        """The deployment's own resources, with the process's credentials."""
        where = region or self.settings.region
        return Api(
            lambda operation, params, **how: self._transport.send(Call(service, operation, where, params, **how))
        )

    def api(self, service: str, account: str, region: str = GLOBAL) -> Api:
        where = self.settings.global_region if region == GLOBAL else region

        def send(operation: str, params: dict[str, Any], **how: bool) -> Reply:
            self._keep_pace(service, account, where)
            call = Call(service, operation, where, params, None, **how)
            return self.send_in(account, call) if call.raw else redacted(self.send_in(account, call))

        return Api(send)

    def send_in(self, account: str, call: Call) -> Reply:
        try:
            return self._transport.send(replace(call, credentials=self._assume(account)))
        except AwsError as error:
            # A role that was deleted and made again does not honour the old session.
            if error.denied or error.code in ("UnrecognizedClientException", "InvalidClientTokenId"):
                self._credentials.pop(account, None)
            raise

    def reach(self, account: str) -> None:
        """Raises `AwsError` unless the role can be assumed there now."""
        self._credentials.pop(account, None)
        self._assume(account)

    def paced(self, rates: dict[str, float]) -> "Cloud":
        """The same cloud, making at most so many calls a second to each service, per account and region."""
        slower = copy.copy(self)
        slower._rates = self._rates | rates
        return slower

    def cached(self, key: Any, max_age: float, load: Callable[[], T]) -> T:
        now = self.clock.now()
        entry = self._cache.get(key)
        if entry is None or now - entry[0] >= max_age:
            if len(self._cache) > 5000:
                self._cache.clear()
            entry = self._cache[key] = (now, load())
        value: T = entry[1]
        return value

    def note(self, key: str, item: str, most: int = 1000) -> None:
        """Adds to a list in the memo. Each process checks it again hourly, which mends an entry lost in a race."""

        def add() -> None:
            if item not in (known := self.memo.get(key) or []):
                self.memo.put(key, [*known[1 - most :], item])

        self.cached((key, item), HOUR, add)

    def forget(self, key: Any) -> None:
        self._cache.pop(key, None)

    def _assume(self, account: str) -> Credentials:
        held = self._credentials.get(account)
        if held is None or held.expires - self.clock.now() < 5 * MINUTE:
            reply = self.home("sts").call(
                "AssumeRole", RoleArn=self.settings.role_arn(account, self.role), RoleSessionName="idwarden"
            )["Credentials"]
            held = self._credentials[account] = Credentials(
                reply["AccessKeyId"], reply["SecretAccessKey"], reply["SessionToken"], epoch(reply["Expiration"])
            )
        return held

    def _keep_pace(self, service: str, account: str, region: str) -> None:
        if service not in self._rates:
            return
        key = (service, account, region)
        wait = self._last_calls.get(key, 0) + self.settings.timing.pace / self._rates[service] - self.clock.now()
        if wait > 0:
            self.clock.sleep(wait)
        self._last_calls[key] = self.clock.now()
