"""The sandbox over HTTP in real time, with the functions as the synthesized stack defines them."""

import json
import time

from benchmarks.checks import require
from benchmarks.process import Process
from idwarden.deployment.settings import SETTINGS_VARIABLE
from idwarden_cli.connection import Connection
from idwarden_cli.sandbox.clock import WaitingClock
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.server import Server
from idwarden_cli.sandbox.world import REGION
from tests.lab import HOME, cli


class Loopback:
    def __init__(self, packages, **options):
        self.packages = packages
        # Checking requests against botocore's models would add the same time to every contender.
        self._server = Server(0, Options(seed=1, validate=False, **options))
        self.world = self._server.world
        self.world.functions.connect = self.world.transport

    def __enter__(self):
        self._server.start(working=False)
        return self

    def __exit__(self, *_):
        self._server.stop()

    @property
    def environment(self):
        return self._server.environment

    def variables(self, identity):
        return self.environment | {"AWS_ACCESS_KEY_ID": self.world.sts.issue(identity)}

    def role_variables(self, name):
        return self.variables(self.world.sts.role_identity(HOME, f"idwarden-{name}", f"idwarden-{name}"))

    def function(self, name):
        [definition] = [
            each
            for each in self.world.deployment.home.of_type("Lambda::Function")
            if each["FunctionName"] == f"idwarden-{name}"
        ]
        own = definition["Environment"]["Variables"]
        own = own | {SETTINGS_VARIABLE: self.world.adjusted(own[SETTINGS_VARIABLE])}
        return Process(self.packages, ["bundle"], definition["Handler"], self.role_variables(name) | own)

    def role(self, account, name):
        return self.world.transport(Identity(account, name, "session"))

    def drain(self, seconds=0):
        functions = self.world.functions
        while sum(functions.step(source) for source in functions.mappings):
            pass
        time.sleep(seconds)  # in full, since the CLI keeps its pace by this

    def connection(self):
        return Connection(self.world.transport(), WaitingClock(self.world.clock, self.drain), REGION)

    def apply(self, documents):
        result = cli("apply", "-", "--yes", stdin=json.dumps(documents), connection=self.connection())
        require(result.status == 0, f"apply failed: {result.err}")
        self.drain()
