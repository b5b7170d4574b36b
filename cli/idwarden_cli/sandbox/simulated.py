"""The sandbox without HTTP and on a virtual clock, for the demo, tests and simulations."""

from dataclasses import replace
from typing import Any

from idwarden_cli.connection import Connection
from idwarden_cli.sandbox.clock import VirtualClock, WaitingClock
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.request import Identity
from idwarden_cli.sandbox.world import ADMINISTRATOR, REGION, DirectTransport, World

_CONSOLE = "AWS Internal"


class Simulated(World):
    clock: VirtualClock

    def __init__(self, start: float | None = None, **options: Any) -> None:
        super().__init__(VirtualClock(start) if start else VirtualClock(), Options(**options))

    def run(self, seconds: float = 0) -> None:
        """Lets the deployment work for that long."""
        until = self.clock.now() + seconds
        while True:
            while any([self.functions.step(source) for source in self.functions.mappings]):  # noqa: C419
                pass
            due = [
                message.visible_at
                for name, queue in self.sqs.queues.items()
                if name in self.functions.mappings
                for message in queue.messages.values()
            ]
            if not due or min(due) > until:
                break
            self.clock.time = max(self.clock.time, min(due))
        self.clock.time = max(self.clock.time, until)

    def settle(self) -> None:
        """Runs until everything that waits for CloudTrail's history has had its turn."""
        self.run(2 * self.settings.timing.settle + 120)

    def role(
        self, account: str, name: str, agent: str = "Boto3", session: str = "session", **more: Any
    ) -> DirectTransport:
        return self.transport(Identity(account, name, session, **more), agent)

    def console(self, account: str, name: str, session: str = "session") -> DirectTransport:
        return self.role(account, name, _CONSOLE, session, console=True)

    def connection(self, identity: Identity = ADMINISTRATOR) -> Connection:
        """For the CLI."""
        return Connection(self.transport(identity), WaitingClock(self.clock, self.run), REGION)

    def holder_of(self, policy: str) -> Identity:
        """Somebody in the home account who has one of the deployment's managed policies, and nothing else."""
        policies = {
            each["ManagedPolicyName"]: each["PolicyDocument"]
            for each in self.deployment.home.of_type("IAM::ManagedPolicy")
        }
        return replace(ADMINISTRATOR, name=policy, policies=(policies[policy],))
