"""One seeded run with commands, claims, deletions, and accounts that move, close and reopen."""

import json
import math
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from idwarden.aws.calls import AwsError
from idwarden.deployment import names
from idwarden.engine.compare.orders import shown, to_be_accepted
from idwarden.engine.preview import preview_stored
from idwarden.kinds import kind_of
from idwarden.model import Cause, Change, Trigger
from idwarden.model.values import MAIN_PART
from idwarden.primitives.clock import HOUR
from idwarden.store.table import body_of
from idwarden_cli.errors import Failure
from idwarden_cli.sandbox.functions import Crash
from idwarden_cli.sandbox.services.organizations import ROOT, SECURITY, WORKLOADS
from tests.lab import DATA, DEPLOYERS, HOME, WEB
from tests.simulation.faults import FaultyWorld
from tests.simulation.truth import DEPLOYER, OUTSIDER, Edit, Subject, changes_between

OWNERS = ("red", "blue")
_MOST_ACTIONS = 14


@dataclass(frozen=True)
class Circumstances:
    """What held at one of idwarden's writes."""

    subject: Subject
    operation: str
    account: str | None  # of an assignment
    principal: str | None
    time: float
    worker_started: float
    braked_since: float | None  # when the latest pause or exemption that is in force was stored
    ordered_at: float  # when an operator last asked for a restore


class Operations(FaultyWorld):
    def __init__(self, seed):
        super().__init__(seed, delegated=True, extra_accounts=2)
        self.places = defaultdict(list)  # by account: each time from which it had a parent and a state
        self.orders = defaultdict(list)  # by command and resource: when it was given
        self.claims = {}  # by owner: the audiences that its parameter has
        self.circumstances, self.blind_statuses, self.unheard_moves = [], [], []
        self.deleted, self._actions, self._serial, self._outage = set(), 0, 0, None
        self._brake_at, self._bug_met = None, False
        self._set_up()

    def run(self):
        lab, random = self.lab, self.random
        self.misbehave()
        for _ in range(random.randint(3, 8)):
            self._act()
            lab.run(random.choice([0, 0, 2, 6, 45, 300, 1000, 2000]))
        self.calm_down()
        self._outage = None
        for account in self.members:
            self._place(account, state="ACTIVE")
        lab.run(2400)  # for the messages that failed to come again
        self._tick()
        lab.run(HOUR - 60)
        self._note_unheard_moves()
        self._command("resume", approved=[each.resource for each in self.subjects])
        self._command(
            "sweep", accounts=[HOME, WEB, DATA], kinds=[kind_of(each.resource).name for each in self.subjects]
        )
        lab.run(4000)
        return self

    def interrupt(self):
        if not self._editing:
            self._act()

    def assigned_accounts(self):
        return {id for id in self.members if self.places[id][-1][1:] == (WORKLOADS, "ACTIVE")}

    def _set_up(self):
        lab, random = self.lab, self.random
        self.members = [id for id, node in lab.organizations.accounts.items() if node.parent == WORKLOADS]
        for account in self.members:
            self._place(account)
        lab.lose_events()
        client, found, provider = (
            lab.client(AccessTokenValidity=1, GenerateSecret=True),
            lab.permission_set(),
            lab.provider(account=DATA, audiences=["a0"]),
        )
        self.secret, self.group = client.live["ClientSecret"], lab.principal("Group", "operators")
        for account in self.members:
            found.assign(self.group, account, DEPLOYER)
        lab.heal()
        lab.run(1000)
        modes = [random.choice(["enforce"] * 3 + ["alert"]) for _ in range(3)]
        self.restoring = random.choice([["remove"], ["add", "remove"], ["add", "remove"]])
        assignments = [{"group_id": self.group, "ous": [WORKLOADS]}]
        specs = (
            {"access_token_validity": "1h"},
            {"assignments": assignments, "restore_assignments": self.restoring},
            {"audiences": ["a0"], "unclaimed_audiences": "remove"},
        )
        self.subjects = [
            Subject(handle, mode, False, tuple(spec))
            for handle, mode, spec in zip((client, found, provider), modes, specs, strict=True)
        ]
        self.client, self.set, self.provider = self.subjects
        trusting = {
            "kind": "Defaults",
            "name": "trusting",
            "match": {"ous": [SECURITY], "kinds": ["CognitoAppClient"]},
        }
        self._apply(
            ("policy/Defaults/trusting", trusting | {"trusted_deployers": DEPLOYERS}),
            *(
                (each.resource, each.handle.document(each.mode, **spec))
                for each, spec in zip(self.subjects, specs, strict=True)
            ),
        )
        self._tick()
        lab.run(1000)

    def _act(self):
        self._actions += 1
        if self._actions <= _MOST_ACTIONS:
            weights = {
                self._edit_client: 3,
                self._assign: 2,
                self._edit_audiences: 2,
                self._claim: 2,
                self._delete: 1,
                self._move: 3,
                self._close: 1,
                self._brake: 2,
                self._order: 2,
                self._restore_in_bulk: 1,
                self._apply_policy: 1,
                self._poison: 1,
                self._break_something: 1,
                self._tick: 1,
            }
            [action] = self.random.choices([*weights], [*weights.values()])
            self._tell(action.__name__.strip("_").replace("_", " "))
            action()

    def _tell(self, line):
        self.story.append((self.lab.clock.now(), line))

    @contextmanager
    def _as_person(self):
        """AWS refuses some of what people try, as in a closed account."""
        editing, self._editing = self._editing, True
        with suppress(AwsError):
            yield
        self._editing = editing

    def _edit(self, subject, by, call):
        if subject.resource in self.deleted:
            return
        before, time = subject.atoms(), self.lab.clock.now()
        with self._as_person():
            call()
            subject.edits.append(Edit(time, by, before, changes_between(before, subject.atoms()), frozenset()))

    def _new(self):
        self._serial += 1
        return self._serial

    def _edit_client(self, by=None):
        by = by or self.random.choice([DEPLOYER, OUTSIDER])
        self._edit(self.client, by, lambda: self.client.handle.save(by, AccessTokenValidity=2 + self._new() % 22))

    def _assign(self):
        with self._as_person():
            user = self.lab.principal("User", f"u{self._new()}")
        for account in self.random.sample(self.members, self.random.choice([1, 1, 3])):
            self._edit(self.set, OUTSIDER, lambda id=account: self.set.handle.assign(user, id, OUTSIDER, "USER"))

    def _edit_audiences(self, many=False):
        handle = self.provider.handle
        if many or self.random.random() < 0.5:
            for _ in range(4 if many else 1):
                self._edit(self.provider, OUTSIDER, lambda: handle.add(f"stray{self._new()}"))
        else:
            self._edit(
                self.provider,
                OUTSIDER,
                lambda: handle.remove(self.random.choice(sorted({"a0", *handle.audiences}))),
            )

    def _claim(self):
        owner, handle = self.random.choice(OWNERS), self.provider.handle
        with self._as_person():
            if self.random.random() < 0.2:
                handle.claim(owner, "usurped", by=OUTSIDER)
                self.claims[owner] = None  # the last good claim stands, and an incident is open
            elif owner in self.claims and self.random.random() < 0.5:
                handle.release(owner)
                del self.claims[owner]
            else:
                handle.claim(owner, audience := f"{owner}{self._new()}")
                self.claims[owner] = audience

    def _delete(self):
        """A provider comes back under the same ID, at once or later. A client cannot."""
        subject, by = (
            self.random.choice([self.client, self.provider, self.provider]),
            self.random.choice([DEPLOYER, OUTSIDER]),
        )
        with self._as_person():
            if subject.resource not in self.deleted:
                subject.handle.call(
                    "DeleteUserPoolClient" if subject is self.client else "DeleteOpenIDConnectProvider", by
                )
                self.deleted.add(subject.resource)
                if self.random.random() < 0.5:
                    return
            if subject is self.provider:
                subject.handle.create(by=by)
                self.deleted.remove(subject.resource)

    def _place(self, account, parent=None, state=None):
        node = self.lab.organizations.accounts[account]
        node.parent, node.state = parent or node.parent, state or node.state
        self._tell(f"{account} is {node.state} in {node.parent}")
        self.places[account].append((self.lab.clock.now(), node.parent, node.state))

    def _move(self):
        random = self.random
        parent = random.choice([WORKLOADS, SECURITY, SECURITY, ROOT])
        for account in random.sample(self.members, random.choice([1, 2, 4])):
            self._place(account, parent)
        if random.random() < 0.5:
            self._edit_client(DEPLOYER)

    def _close(self):
        account = self.random.choice(self.members)
        self._place(account, state="ACTIVE" if self.places[account][-1][2] == "CLOSED" else "CLOSED")
        self._tick()

    def _tick(self):
        with suppress(AwsError, Crash):
            self.lab.functions.tick()

    def _command(self, command, **arguments):
        """The control function is a worker too, so it may fail before or after it has stored something."""
        self._tell(f"{command} {arguments.get('resource', '')}")
        self.faults["commands"] += 1
        with suppress(AwsError, Failure, Crash):
            self.lab.connection().control(command, **arguments)

    def _apply(self, *documents):
        edits = [{"resource": resource, "revision": 0, "put": [{"body": body}]} for resource, body in documents]
        self._command("apply", resources=edits, source="simulation")

    def _brake(self, subject=None):
        length = self.random.choice(["5m", "30m"])
        command = self.random.choice(["pause", "exempt"] if subject else ["pause", "exempt", "resume"])
        resource = (subject or self.random.choice(self.subjects)).resource
        arguments = {"pause": {"for": length}, "exempt": {"for": length, "resource": resource}}.get(command, {})
        self._command(command, reason="A simulated operator", **arguments)

    def _order(self, subject=None, verb=None):
        subject, verb = (
            subject or self.random.choice(self.subjects),
            verb or self.random.choice(["restore", "restore", "accept"]),
        )
        connection, kind, assessment = self.lab.connection(), kind_of(subject.resource), None
        with self._as_person():
            assessment = preview_stored(
                connection.runtime, connection.cloud(None), kind, subject.resource
            ).assessment
        if assessment and (differences := to_be_accepted(assessment)):
            parts = tuple(sorted({kind.part_of(each.atom) for each in differences} - {MAIN_PART}))
            order = Change(kind.name, subject.resource, 0, Trigger(Cause(verb)), parts=parts)
            self.orders[verb, subject.resource].append(self.lab.clock.now())
            self._command(verb, resource=subject.resource, shown=shown(kind, assessment, order), parts=[*parts])
            self.orders[verb, subject.resource].append(self.lab.clock.now())

    def _restore_in_bulk(self):
        """A restore of many writes, and an operator who pulls a brake after the first of them."""
        subject = self.random.choice([self.set, self.provider])
        if subject is self.set:
            self._assign()
            self._assign()
        else:
            self._edit_audiences(many=True)
        if not self._workers:
            self._brake_at = subject
            self.lab.run(8)
            self._order(subject, "restore")

    def _apply_policy(self):
        """One has the name of a kind's segment, and the other fails whenever it is evaluated."""
        name = self.random.choice(["sso", "cognito", "oidc"])
        body = self.random.choice(
            [{"kind": "Defaults"}, {"kind": "Rule", "violated_when": "length(`1`)", "severity": "info"}]
        )
        self._apply((f"policy/{body['kind']}/{name}", body | {"name": name}))

    def _poison(self):
        resource, trigger = self.client.resource, {"type": "event"}
        flaw = self.random.choice(
            [{"resource": ["x"]}, {"values": 5}, {"time": "now"}, {"parts": [1]}, {"resource": "x"}]
        )
        change = {
            "kind": "CognitoAppClient",
            "resource": resource,
            "time": self.lab.clock.now(),
            "trigger": trigger,
        }
        self.lab.sqs.queues[names.EVENT_QUEUE].send(json.dumps({"change": change | flaw}))
        self._edit_client()

    def _break_something(self):
        """For half an hour, every commit fails, or every look at the client meets a bug."""
        if self._workers:
            return
        self._outage, self._bug_met = self.random.choice(["commits", "looks"]), False
        self.faults[f"outage of {self._outage}"] += 1
        # Each look at a provider whose list is being edited asks for another, and those must not multiply.
        edits = self.random.choice([0, 12]) if self._outage == "commits" else 0
        self._edit_client()
        for _ in range(edits):
            self._edit_audiences()
            self.lab.run(20)
        self.lab.run(1800 - 20 * edits)
        if self._bug_met and not self.rate:
            self.blind_statuses += {self._item(self.client.resource, "state")["status"]["outcome"]} - {"error"}
        self._outage = None

    def _item(self, pk, sk):
        item = self.lab.dynamodb.tables[names.STATE_TABLE].items.get((pk, sk))
        return body_of(item) if item else {}

    def _observed(self, request, proceed):
        if self._editing or not self._workers:
            return proceed()
        if self._outage == "commits" and request.operation == "TransactWriteItems":
            raise AwsError("InternalServerError", "injected")
        if self._outage == "looks" and request.operation == "DescribeUserPoolClient":
            self._bug_met = True
            raise InjectedBug
        subject = self._subject_of(request)
        if not (subject and self.is_write(request)):
            return super()._observed(request, proceed)
        now, started, reply = self.lab.clock.now(), self._workers[-1].started, super()._observed(request, proceed)
        brakes = (
            self._item("fleet", "fleet").get("pause"),
            self._item(subject.resource, "config").get("exemption"),
        )
        since = max((each["since"] for each in brakes if each and now < each.get("until", math.inf)), default=None)
        ordered = max(self.orders["restore", subject.resource], default=-math.inf)
        self.circumstances.append(
            Circumstances(
                subject,
                request.operation,
                request.get("TargetId"),
                request.get("PrincipalId"),
                now,
                started,
                since,
                ordered,
            )
        )
        if self._brake_at is subject:
            self._brake_at = None
            self.lab.clock.time += 0.01
            self._brake(subject)
        return reply

    def _note_unheard_moves(self):
        """An hour after a tick, with no sweep asked for."""
        having = {id for id in self.members if self.group in self.set.handle.assigned(id)}
        accepted = self.orders["accept", self.set.resource]
        if having != self.assigned_accounts() and not (
            accepted or self._item(self.set.resource, "state").get("incident")
        ):
            self.unheard_moves = sorted(having ^ self.assigned_accounts())


class InjectedBug(Exception):
    pass
