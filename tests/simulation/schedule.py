"""One seeded run: deployers, outsiders and a responder edit all three kinds, under faults."""

import json

from idwarden.deployment import names
from idwarden.model.values import field_of
from tests.lab import DATA, DEPLOYERS, HOME, RESPONDERS, WEB
from tests.simulation.faults import FaultyWorld
from tests.simulation.truth import DEPLOYER, OUTSIDER, RESPONDER, Edit, Subject, changes_between

KINDS = ["CognitoAppClient", "PermissionSet", "OidcProvider"]
_URL_FIELDS = {"logout_urls": "LogoutURLs", "callback_urls": "CallbackURLs"}
_TRUST = {"trusted_deployers": DEPLOYERS, "break_glass_roles": RESPONDERS}


class Schedule(FaultyWorld):
    def __init__(self, seed):
        super().__init__(seed)
        self.serial, self._traffic = 3, None
        self._set_up()

    def run(self):
        lab, random = self.lab, self.random
        self.misbehave()
        if random.random() < 0.15:
            self._traffic = random.choice([20, 120, 400])
        stories = [self._random_edits] * 3 + [self._repeats, self._undoings, self._late_trusted_event]
        random.choice(stories)()
        self._forge()
        self._wait(1200)
        self._traffic = None
        self.calm_down()
        lab.run(1200)
        lab.connection().control("sweep", accounts=[HOME, WEB], kinds=KINDS)
        lab.run(4000)
        return self

    def interrupt(self):
        if self.serial < 20:
            self._edit(self.random.choice(self.subjects))

    def _random_edits(self):
        for _ in range(self.random.randint(3, 8)):
            self._edit(self.random.choice(self.subjects))
            self._wait(self.random.choice([0, 0, 2, 45, 300, 1000, 2000]))

    def _repeats(self):
        """An outsider keeps at one value: sends it again, or for a number, another bad one."""
        subject, pause = self.random.choice(self.subjects), self.random.choice([2, 45, 240, 400])
        atom, value = self._pick(subject)
        prompt = self.random.random() < 0.5
        for _ in range(self.random.randint(3, 7)):
            self.next_delays = [0] if prompt else None
            self._set(
                subject, OUTSIDER, atom, value if ":" in atom or self.random.random() < 0.5 else self._new(atom)
            )
            self._wait(pause)

    def _undoings(self):
        """An outsider makes a change and takes it back, perhaps before anybody has looked, and again."""
        subject = self.random.choice(self.subjects)
        atom, value = self._pick(subject)
        before = subject.atoms().get(atom, False)
        for step in range(self.random.randint(2, 6)):
            self._set(subject, OUTSIDER, atom, before if step % 2 else value)
            if step % 2 or self.random.random() < 0.6:
                self._wait(self.random.choice([0, 8] if step % 2 else [0, 8, 45, 400]))

    def _late_trusted_event(self):
        """An outsider resends a trusted role's value, whose own event comes only after an early restore."""
        subject, random = self.random.choice(self.subjects), self.random
        atom, value = self._pick(subject, adding=True)
        self.next_delays = random.choice([[], [200], [800]])
        self._set(subject, random.choice([DEPLOYER, RESPONDER]), atom, value)
        self._wait(random.choice([6, 30]))
        self.next_delays = [0]
        self._set(subject, OUTSIDER, atom, value)
        for _ in range(random.randint(1, 3)):
            self._wait(random.choice([100, 400, 1000]))
            if random.random() < 0.4:
                self._edit(subject)

    def _wait(self, seconds):
        """Meanwhile a pipeline may steadily assign the permission set to further groups."""
        while self._traffic and seconds >= self._traffic and self.faults["steady calls"] < 25:
            self.lab.run(self._traffic)
            seconds -= self._traffic
            self.faults["steady calls"] += 1
            self.next_delays = [0]
            self._set(self.subjects[1], DEPLOYER, self._new_member("assignments"), True)
        self.lab.run(seconds)

    def _set_up(self):
        lab, random = self.lab, self.random
        urls = {"LogoutURLs": ["https://example.com/0"], "CallbackURLs": ["https://example.com/0"]}
        lab.lose_events()  # so that the provider predates the deployment
        provider = lab.provider(audiences=["a0", "a1"])
        lab.heal()
        client, found = lab.client(GenerateSecret=True, AccessTokenValidity=1, **urls), lab.permission_set()
        found.assign(group := lab.principal("Group", "operators"), WEB, DEPLOYER)
        assigning = {
            "assignments": [{"group_id": group, "accounts": [WEB]}],
            "restore_assignments": ["add", "remove"],
        }
        specs = (
            (client, {"access_token_validity": "1h", **{name: urls[api] for name, api in _URL_FIELDS.items()}}),
            (
                found,
                {"session_duration": "1h", "managed_policies": [], **(assigning if random.random() < 0.6 else {})},
            ),
            (provider, {"audiences": ["a0", "a1"], "unclaimed_audiences": "remove"}),
        )
        lab.run(60)
        if baselining := random.random() < 0.3:
            lab.connection().control("sweep", accounts=[HOME, WEB], kinds=KINDS)
            lab.run(60)
        documents = [self._subject(kind, *pair, baselining) for kind, pair in zip(KINDS, specs, strict=True)]
        lab.run(60)
        edits = [{"resource": resource, "revision": 0, "put": [{"body": body}]} for resource, body in documents]
        lab.connection().control("apply", resources=edits, source="simulation")
        lab.run(2000)

    def _subject(self, kind, handle, spec, baselining):
        random = self.random
        subject = Subject(handle, random.choice(["enforce"] * 3 + ["alert"]), random.random() < 0.6, tuple(spec))
        self.subjects.append(subject)
        subject.declared, subject.containing = subject.atoms(), subject.guarded and random.random() < 0.5
        settings = (_TRUST if subject.guarded else {}) | ({"contain_after": "60s"} if subject.containing else {})
        if not (baselining and subject.guarded):
            return handle.resource, handle.document(subject.mode, settings, **spec)
        subject.baselined = True
        subject.fields = tuple({*spec, *map(field_of, subject.declared)} - {"assignments"})
        atom, value = self._pick(subject)
        if subject.manages(atom) and random.random() < 0.6:
            self._call(subject, OUTSIDER, atom, value)
            subject.older = changes_between(subject.declared, subject.atoms())
        body = {"kind": "Defaults", "name": kind, "match": {"kinds": [kind]}, "new_resources": "baseline"}
        return f"policy/Defaults/{kind}", body | settings | {"mode": subject.mode}

    def _edit(self, subject):
        by = self.random.choice([DEPLOYER, DEPLOYER, OUTSIDER, OUTSIDER, OUTSIDER, RESPONDER])
        self._set(subject, by, *self._pick(subject))

    def _pick(self, subject, adding=False):
        """Each new value is used once, so a value says who introduced it."""
        random, atoms = self.random, subject.atoms()
        if "/cognito/" in subject.resource:
            scalars, lists = ["access_token_validity", "client_name"], list(_URL_FIELDS)
        elif "/sso/" in subject.resource:
            room = sum(field_of(atom) == "managed_policies" for atom in atoms) < 9
            scalars, lists = ["session_duration"], ["assignments", *["managed_policies"] * room]
        else:
            scalars, lists = [], ["audiences"]
        members = [atom for atom in atoms if field_of(atom) in lists]
        if members and not adding and random.random() < 0.3:
            return random.choice(members), False
        name = random.choice(scalars + lists)
        return (name, self._new(name)) if name in scalars else (self._new_member(name), True)

    def _new(self, name):
        self.serial += 1
        return f"name-{self.serial}" if name == "client_name" else f"{61 + self.serial % 59}m"

    def _new_member(self, name):
        self.serial += 1
        if name == "assignments":
            editing, self._editing = self._editing, True
            group = self.lab.principal("Group", f"g{self.serial}")
            self._editing = editing
            return f"{name}:{WEB}/GROUP/{group}"
        stems = {"managed_policies": "arn:aws:iam::aws:policy/P", "audiences": "a"}
        return f"{name}:{stems.get(name, 'https://example.com/')}{self.serial}"

    def _set(self, subject, by, atom, value):
        before, time = subject.atoms(), self.lab.clock.now()
        if field_of(atom) in ("managed_policies", "assignments") and not value and atom not in before:
            return  # AWS would refuse it, or fail it
        if field_of(atom) == "managed_policies" and value and atom in before:
            return
        self._editing, first = True, len(self.arrivals)
        self._call(subject, by, atom, value)
        self._editing = False
        sent = {*_URL_FIELDS, *map(field_of, before)} if "/cognito/" in subject.resource else {atom}
        changed = changes_between(before, subject.atoms())
        subject.edits.append(Edit(time, by, before, changed, frozenset(sent), self.arrivals[first]))

    def _call(self, subject, by, atom, value):
        handle, (name, _, member) = subject.handle, atom.partition(":")
        minutes = isinstance(value, str) and name != "client_name" and (60 if value == "1h" else int(value[:-1]))
        if name in _URL_FIELDS:
            urls = [url for url in handle.live.get(_URL_FIELDS[name], ()) if url != member]
            handle.save(by, **{_URL_FIELDS[name]: urls + [member] * value})
        elif name == "client_name":
            handle.save(by, ClientName=value)
        elif name == "access_token_validity":
            units = {"AccessToken": "hours" if minutes == 60 else "minutes"}
            handle.save(by, AccessTokenValidity=1 if minutes == 60 else minutes, TokenValidityUnits=units)
        elif name == "audiences":
            (handle.add if value else handle.remove)(member, by)
        elif name == "assignments":
            account, _, group = member.split("/")
            (handle.assign if value else handle.unassign)(group, account, by)
        else:
            if member:
                (handle.attach if value else handle.detach)(member, by)
            else:
                handle.call("UpdatePermissionSet", by, SessionDuration=f"PT{minutes}M")
            handle.provision(by)

    def _forge(self):
        """An event from one account whose body speaks of another's client."""
        client = self.subjects[0].handle
        [(_, record), *_] = self.lab.cloudtrail.history[WEB, client.region, "CreateUserPoolClient"]
        detail = record | {"eventID": "forged", "eventName": "DeleteUserPoolClient"}
        self.lab.sqs.queues[names.EVENT_QUEUE].send(
            json.dumps({"account": DATA, "region": client.region, "detail": detail})
        )
