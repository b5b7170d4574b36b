"""One seeded run in which a trusted role is taken over or stolen, and edits any kinds among other callers."""

import math
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from idwarden.aws.calls import AwsError
from idwarden.engine.preview import preview_stored
from idwarden.kinds import KINDS
from idwarden.model.values import flatten, is_unlisted
from idwarden.primitives.clock import iso
from tests.conformance.driver import drivers
from tests.conformance.drivers.directory_group import DirectoryGroup
from tests.conformance.drivers.role_trust import way_in
from tests.lab import ADMIN_POLICY, HOME, RECOMMENDED, WEB
from tests.simulation.faults import FaultyWorld
from tests.simulation.truth import changes_between
from tests.trust.scenes import LAMBDA, OPEN, role

PIPELINE, STOLEN, MINTED = "deploy-platform", "deploy-x", "deploy-y-preview"
_PREVIEWS = {
    "kind": "Defaults",
    "name": "previews",
    "match": {"names": ["*-preview"]},
    "trusted_deployers": ["arn:aws:iam::*:role/previewer"],
}
_DRIVERS = drivers()


@dataclass
class Step:
    """A call, as it really happened."""

    subject: object
    by: str
    time: float
    before: dict
    changed: dict
    arrival: float
    accepted: bool = False
    field: str | None = None  # whose edit it was, even if that changed nothing


@dataclass
class Suspicion:
    role: str
    since: float
    opener: str | None  # None for `distrust`
    known: float  # when its event arrived, or the command was given
    until: float = math.inf
    lifted: bool = False
    desired_a_minute_later: dict = field(default_factory=dict)


class Trust(FaultyWorld):
    def __init__(self, seed):
        super().__init__(seed)
        lab, random = self.lab, self.random
        self.steps, self.suspicions, self.quiet, self._ways_in = [], [], False, [LAMBDA]
        self.account = random.choice([HOME, WEB])
        choices = [each for each in _DRIVERS.values() if each.account == self.account]
        lab.apply(RECOMMENDED | {"mode": random.choice(["enforce", "enforce", "alert"])}, _PREVIEWS)
        self._sweep()
        self.edited = [self._made(random.choice(choices))]
        self._fields = random.sample(self.edited[0].fields(), len(self.edited[0].fields()))
        self.role = role(lab, PIPELINE, STOLEN, LAMBDA, self.account)
        self._sweep()
        lab.run(2000)
        self.first_alert = len(lab.sns.published)

    def run(self):
        stories = [self._takeover, self._theft] * 3 + [self._unseen_takeover, self._minting, self._respelling]
        story = self.random.choice([*stories, self._administrator, self._brief_member, self._one_actor])
        self.misbehave()
        story()
        self.lab.run(1200)
        self.calm_down()
        self.lab.run(2400)
        self._sweep()
        self.lab.run(4000)
        return self

    def interrupt(self):
        """People act only between the stories' steps, so that each call's effect can be read."""

    def suspicion_of(self, step):
        return next(
            (
                each
                for each in self.suspicions
                if each.role == step.by and not each.lifted and each.since <= step.time <= each.until
            ),
            None,
        )

    def seen(self, subject):
        with self._undisturbed():
            connection = self.lab.connection()
            return preview_stored(connection.runtime, connection.cloud(None), KINDS[subject.kind], subject.resource)

    def _takeover(self):
        self._edits([PIPELINE, STOLEN], 1)
        self._open("intruder", OPEN)
        self._edits([STOLEN, STOLEN, PIPELINE, "intruder", "break-glass"], 3)
        self._perhaps_accept()

    def _theft(self):
        self._edits([PIPELINE, STOLEN], 1)
        since = int(self.lab.clock.now())
        self._edits([STOLEN, STOLEN, PIPELINE, "intruder"], 3)
        self.lab.run(self.random.choice([0, 100, 2000, 7000]))
        if self._command("distrust", STOLEN, "--since", iso(since), "--reason", "Stolen").status == 0:
            self.suspicions.append(suspicion := Suspicion(STOLEN, since, None, self.lab.clock.now()))
            self.lab.run(60)
            suspicion.desired_a_minute_later = flatten(self.seen(self.edited[0]).assessment.authorship.target)
        self._edits([STOLEN, "intruder"], 1)
        self._perhaps_accept()

    def _unseen_takeover(self):
        self.next_delays = [0]
        self._open("colleague", way_in())
        self.lab.run(30)
        self.next_delays = self.random.choice([[], [200], [800]])
        self._open("intruder", OPEN)
        self.next_delays = [200]
        with self._undisturbed():
            self.role.update("intruder", LAMBDA, way_in())
        self._accept()
        self._edits([STOLEN], 2)

    def _minting(self):
        with self._suspected(MINTED, "previewer"):
            role(self.lab, "previewer", MINTED, OPEN, self.account)
        self._edits([MINTED], 2)

    def _respelling(self):
        subject, both = self._made(_DRIVERS["RoleTrust"], "second"), way_in(["repo:acme/web:*", "repo:stranger/*"])
        self.edited.append(subject)
        self.lab.run(2000)
        self._step(subject, "intruder", lambda: subject.update("intruder", both))
        self._pause()
        tagged = both | {"Action": ["sts:AssumeRoleWithWebIdentity", "sts:TagSession"]}
        self._step(subject, PIPELINE, lambda: subject.update(PIPELINE, tagged))

    def _administrator(self):
        with self._undisturbed():
            ops = self.lab.permission_set("administrators")
        for act in (lambda: ops.attach(ADMIN_POLICY, PIPELINE), lambda: ops.detach(ADMIN_POLICY, "engineer")):
            self._pause()
            with self._undisturbed():
                act()

    def _brief_member(self):
        self.quiet = True
        group = next((each for each in self.edited if isinstance(each, DirectoryGroup)), None)
        if group:
            with self._undisturbed():
                user = self.lab.principal("User", "temporary")
                self.next_delays = self.random.choice([[], [0], [200]])
                membership = group.add(PIPELINE, user)
                group.send(PIPELINE, "DeleteGroupMembership", MembershipId=membership)

    def _one_actor(self):
        self._edits(["colleague"], 1)
        self._edits(["intruder"], 1)
        self.lab.run(2000)
        if self._command("accept", self.edited[0].resource, "--actor", "colleague").status == 0:
            self.steps[0].accepted = True

    def _edits(self, callers, most):
        subject = self.edited[0]
        for _ in range(self.random.randint(1, most)):
            by = self.random.choice(callers)
            name = self._fields.pop() if self._fields else subject.fields()[0]
            self._step(subject, by, lambda by=by, name=name: subject.edit(by, name))
            self.steps[-1].field = name
            self._pause()

    def _step(self, subject, by, act):
        before, time, first = self._atoms(subject), self.lab.clock.now(), len(self.arrivals)
        with self._undisturbed(), suppress(AwsError):
            act()
        arrival = max(self.arrivals[first:], default=math.inf)
        self.steps.append(Step(subject, by, time, before, changes_between(before, self._atoms(subject)), arrival))
        self.story.append((time, f"{by} sets {self.steps[-1].changed}; its event takes {arrival - time:.0f} s"))

    def _atoms(self, subject):
        live = self.seen(subject).assessment.authorship.context.live
        return {atom: value for atom, value in live.items() if not is_unlisted(atom)}

    def _open(self, by, statement):
        with self._suspected(STOLEN, by):
            self._ways_in.append(statement)
            self.role.update(by, *self._ways_in)

    @contextmanager
    def _suspected(self, name, opener):
        time, first = int(self.lab.clock.now()), len(self.arrivals)
        with self._undisturbed():
            yield
        self.suspicions.append(Suspicion(name, time, opener, self.arrivals[first]))
        self.story.append((time, f"{opener} opens {name}; its event takes {self.arrivals[first] - time:.0f} s"))
        self.lab.run(0)  # no worker runs during people's calls, and the next ones would use up the alert's time

    def _perhaps_accept(self):
        if self.random.random() < 0.6:
            self._accept(*["--with-changes"] * (self.random.random() < 0.3))
            self._edits([STOLEN, "intruder"], 1)

    def _accept(self, *flags):
        """It ends only the periods that it showed."""
        result = self._command("accept", self.role.resource, *flags)
        for each in self.suspicions if result.status == 0 else ():
            if (f"/{each.opener}/session made the role" if each.opener else "distrusts") in " ".join(
                result.err.split()
            ):
                each.until, each.lifted = self.lab.clock.now() - 0.001, bool(flags)

    def _command(self, *arguments):
        with self._undisturbed():
            result = self.lab.cli(*arguments, "--yes")
            if "is queued" in result.err:  # a dead worker has the lease, and the order is carried out after that
                self.lab.settle()
                orders = (each for each in self.lab.records() if each["trigger"]["type"] == "accept")
                result.status = int(next(orders)["outcome"] != "config_changed")
        self.story.append((self.lab.clock.now(), f"{' '.join(arguments)} ends with {result.status}"))
        return result

    def _made(self, driver, *arguments):
        made = driver(self.lab)
        with self._undisturbed():
            made.create(PIPELINE, *arguments)
        return made

    def _pause(self):
        self.lab.run(self.random.choice([2, 2, 45, 300, 1000, 2000]))

    def _sweep(self):
        self.lab.connection().control("sweep", accounts=[HOME, WEB])
        self.lab.run(120)

    @contextmanager
    def _undisturbed(self):
        editing, self._editing = self._editing, True
        try:
            yield
        finally:
            self._editing = editing
