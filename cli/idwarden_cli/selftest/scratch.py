"""The throwaway resources of one run: their name, their desired config, and the way back to nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Api, Cloud
from idwarden.aws.user_pools import SERVICE
from idwarden.config.documents import Body
from idwarden.model import Cause, Record
from idwarden.model.actors import principal_of
from idwarden.model.values import Values
from idwarden.policy.parsing import parse_document
from idwarden.store.audit import Query
from idwarden.store.state import State
from idwarden_cli.connection import Connection
from idwarden_cli.errors import Failure
from idwarden_cli.terminal import Progress

T = TypeVar("T")
PREFIX = "idwarden-selftest-"
_LONGEST_PAUSE = 10
_USER_POOL = "CognitoUserPool"


@dataclass(frozen=True)
class Made:
    """A call of the test's own, whose event is to be looked for."""

    resource: str
    operation: str
    region: str
    time: float


@dataclass(frozen=True)
class Specimen:
    identity: Body
    operation: str  # that made it
    expected: Values


class Scratch:
    def __init__(self, connection: Connection, cloud: Cloud, account: str, region: str) -> None:
        self.connection, self.cloud, self.account, self.region = connection, cloud, account, region
        self.runtime, self.clock = connection.runtime, connection.clock
        self.name = f"{PREFIX}{os.urandom(4).hex()}"
        self.patience = 10 * self.runtime.settings.timing.debounce
        self.started = self.clock.now()
        self.roles = [self.runtime.settings.role_arn(account, cloud.role)]  # as which it makes its calls
        self._identities: dict[str, Body] = {}  # of the documents that it has applied, by resource
        self._removals: list[tuple[str, Callable[[], object]]] = []

    def api(self, service: str, region: str | None = None) -> Api:
        return self.cloud.api(service, self.account, region or self.region)

    @property
    def regional(self) -> Body:
        return {"account": self.account, "region": self.region}

    @cached_property
    def user_pool(self) -> str:
        """The ID of one that has no users, and lets nobody sign up."""
        api, made = self.api(SERVICE), list[str]()

        def remove() -> None:
            listed = () if made else api.items("ListUserPools", "UserPools", MaxResults=60)
            for id in made or [each["Id"] for each in listed if each["Name"] == self.name]:
                api.call("DeleteUserPool", UserPoolId=id)

        closed = {"AllowAdminCreateUserOnly": True}
        passwords = {"PasswordPolicy": {"MinimumLength": 99, "TemporaryPasswordValidityDays": 0}}
        with self.creating(f"the user pool {self.name}", remove):
            reply = api.once("CreateUserPool", PoolName=self.name, AdminCreateUserConfig=closed, Policies=passwords)
        made.append(reply["UserPool"]["Id"])
        if _USER_POOL in self.runtime.kinds:
            self.declare({"kind": _USER_POOL, **self.regional, "user_pool_id": made[0]}, {})
        return made[0]

    @contextmanager
    def creating(self, what: str, remove: Callable[[], object]) -> Iterator[None]:
        """Goes round the call that creates it. Unless AWS denied that, it may exist though no reply came."""
        self._removals.append((what, remove))
        try:
            yield
        except AwsError as error:
            if error.denied:
                self._removals.pop()
            raise

    def also_acts_as(self, arn: str) -> None:
        if principal := principal_of(arn):
            account, type, name = principal
            self.roles.append(f"arn:{self.runtime.settings.partition}:iam::{account}:{type}/{name}")

    def declare(self, identity: Body, spec: Body, mode: str = "alert") -> str:
        """Gives its ID."""
        self._apply([edit := self._edit(identity, spec, mode, ())])
        return str(edit["resource"])

    def _apply(self, edits: list[Body]) -> None:
        self.connection.control("apply", resources=edits, source=self.name, reason="idwarden selftest")

    def _edit(self, identity: Body, spec: Body, mode: str, trusted: Sequence[str]) -> Body:
        """Its own settings override every `Defaults`, so nothing waits for the settle period."""
        body = identity | {"owner": self.name, "mode": mode, "spec": spec}
        body |= {"trusted_deployers": sorted(set(trusted)), "break_glass_roles": []}
        document, _ = parse_document(body)
        assert document
        self._identities[document.resource] = identity
        stored = self.runtime.configs.get([document.resource]).get(document.resource)
        return {
            "resource": document.resource,
            "revision": stored.revision if stored else 0,
            "put": [{"body": body}],
        }

    def state(self, resource: str) -> State:
        return self.runtime.resources.load("", resource).state

    def wait(self, what: str, probe: Callable[[], T | None], seconds: float | None = None) -> T | None:
        start, pause, limit = self.clock.now(), 0.1, self.patience if seconds is None else seconds
        with Progress(f"Seconds waited for {what}") as progress:
            while not (found := probe()) and (waited := self.clock.now() - start) < limit:
                progress.update(round(waited), round(limit))
                self.clock.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE))
        return found

    def record(self, resource: str, wanted: Callable[[Record], object]) -> Record | None:
        return next(filter(wanted, self.runtime.audit.search(Query(resource, since=self.started - 60))), None)

    def record_of_event(self, call: Made) -> Record | None:
        return self.wait(
            "an event",
            lambda: self.record(
                call.resource,
                lambda each: (each.trigger.type, each.trigger.event_name) == (Cause.EVENT, call.operation),
            ),
        )

    def clean_up(self) -> list[str]:
        """Goes on past any failure, and past Ctrl-C. Gives what is left."""
        left: list[str] = []

        def attempt(what: str | None, step: Callable[[], object]) -> bool:
            try:
                step()
            except (AwsError, Failure, OSError, KeyboardInterrupt) as error:
                left.extend([f"{what}: {str(error) or 'interrupted'}"] if what else [])
                return False
            return True

        # A deployer's deletion retires a resource quietly, where an outsider's would leave an incident open.
        if identities := [*self._identities.values()]:
            attempt(None, lambda: self._apply([self._edit(each, {}, "alert", self.roles) for each in identities]))
        removed = [attempt(*each) for each in reversed(self._removals)]
        if all(removed):
            attempt(
                None,
                lambda: self.wait(
                    "the deletions", lambda: not any(self.state(id).read.values for id in self._identities)
                ),
            )
        for resource in self._identities:
            attempt(f"the desired config of {resource}", partial(self._forget, resource))
        return left

    def _forget(self, resource: str) -> None:
        if (stored := self.runtime.configs.get([resource]).get(resource)) and stored.documents:
            self.connection.control("forget", resource=resource, reason="idwarden selftest")
