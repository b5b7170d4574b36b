"""Random calls by the actor and others, late and lost events, and a first run that fails or is cut short."""

import json
from random import Random

import pytest

from idwarden.aws.calls import AwsError
from tests.lab import HOME, OAUTH, POLICY, RECOMMENDED, VIEW_ONLY, WEB, Configured
from tests.undo.scenes import made, quiet, undo

OTHERS = ("deploy-web", "break-glass", "dev")
URLS = [f"https://example.com/{number}" for number in range(3)]
POLICIES = [VIEW_ONLY, "arn:aws:iam::aws:policy/SecurityAudit"]


class Scene:
    """Each value has a reader and a writer that know nothing of idwarden."""

    def __init__(self, lab):
        self.lab, self.client, self.set = lab, lab.client(**OAUTH, AuthSessionValidity=3), lab.permission_set()
        self.user, self.pool = made(lab, "IamUser"), made(lab, "CognitoUserPool")
        self.provider, self.groups = (
            lab.provider(audiences=["web"]),
            [lab.principal("Group", each) for each in "ab"],
        )
        self.set.assign(self.groups[0], WEB, "deploy-sso")
        lab.run(60)

    def read(self):
        user, client = self.lab.iam.entities.of(WEB, "User")["robot"], self.client.live
        inline = next((each["PolicyDocument"]["Id"] for each in user.get("Policies", ())), None)
        pool = self.lab.user_pools.pools[WEB, self.client.region][self.pool.id]
        return {
            **{("url", each): each in client["CallbackURLs"] for each in URLS},
            **{("attached", each): each in user.get("ManagedPolicyArns", ()) for each in POLICIES},
            **{("assigned", each): each in self.set.assigned(WEB) for each in self.groups},
            **{("audience", each): each in self.provider.audiences for each in ("web", "data")},
            ("minutes", None): client["AuthSessionValidity"],
            ("inline", None): inline,
            ("length", None): pool["Policies"]["PasswordPolicy"]["MinimumLength"],
        }

    def write(self, by, key, value):
        sort, member = key
        if sort == "url":
            self.client.save(by, CallbackURLs=sorted({*self.client.live["CallbackURLs"]} ^ {member}))
        elif sort == "attached":
            self.user.iam(by, f"{'Attach' if value else 'Detach'}UserPolicy", PolicyArn=member)
        elif sort == "assigned":
            (self.set.assign if value else self.set.unassign)(member, WEB, by)
            self.lab.clock.sleep(10)
        elif sort == "audience":
            (self.provider.add if value else self.provider.remove)(member, by)
        elif sort == "minutes":
            self.client.save(by, AuthSessionValidity=value)
        elif sort == "inline":
            self.user.iam(by, "PutUserPolicy", PolicyName="own", PolicyDocument=json.dumps(POLICY | {"Id": value}))
        else:
            self.pool.update(by, Policies={"PasswordPolicy": {"MinimumLength": value}})


def play(scene, random, actor):
    """Gives what each value must be once the actor's calls are undone."""
    lab, expected = scene.lab, scene.read()
    for number in range(random.randint(6, 16)):
        by, values = random.choice((actor, actor, *OTHERS)), scene.read()
        key = random.choice([*values][-3:] if random.random() < 0.4 else [*values])
        value = not values[key] if key[1] else f"version-{number}" if key[0] == "inline" else random.randint(8, 11)
        delay = random.choice([[0], [0], [0], [random.randint(1, 300)], []])
        lab.eventbridge.delays = lambda event, delay=delay: delay
        scene.write(by, key, value)
        if by != actor and value != values[key]:
            expected[key] = value
        lab.heal()
        lab.run(random.choice((2, 2, 60, 2000)))
    return expected


def breaking(lab, random):
    """At one of the responder's calls, before or after it takes effect."""
    left, after = [random.randint(1, 25)], random.random() < 0.5
    error = random.choice(
        [
            KeyboardInterrupt(),
            *(AwsError(each, "synthetic") for each in ("AccessDenied", "Throttling", "Unreachable")),
        ]
    )
    is_counted = random.choice(
        [lambda name: name != "LookupEvents", lambda name: not name.startswith(("Describe", "Get", "List", "Look"))]
    )
    left[0] = left[0] * 3 if is_counted("Get") else left[0] // 5 + 1

    def intercept(request, proceed):
        left[0] -= request.identity.name == "responder" and is_counted(request.operation)
        if left[0] == 0:
            left[0] = -1
            if after:
                proceed()
            raise error
        return proceed()

    lab.intercept = intercept


def check(seed):
    random, lab = Random(seed), Configured(seed=seed, validate=False)
    lab.apply(RECOMMENDED | {"new_resources": random.choice(("baseline", "record"))})
    scene, actor = Scene(lab), random.choice(("intruder", "deploy-stolen"))
    scene.write("deploy-web", ("length", None), 8)
    since = quiet(lab)
    expected = play(scene, random, actor)
    if actor == "deploy-stolen":
        for account in (HOME, WEB):
            lab.connection().control("distrust", role=actor, accounts=[account], since=int(since), reason="Stolen")
    lab.run(random.choice((0, 2000)))

    found = scene.read()
    breaking(lab, random)
    first = undo(lab, actor, since)
    lab.heal()
    lab.run(random.choice((0, 30, 2000)))
    halfway = scene.read()
    assert all(value in (found[key], expected[key]) for key, value in halfway.items()), (seed, first.out)
    if first.status == 0 or (first.out and first.json and all(each["result"] == "undone" for each in first.json)):
        assert halfway == expected, (seed, first.out)

    second = undo(lab, actor, since)
    assert scene.read() == expected, (seed, second.out, second.err)
    assert not second.out or {each["result"] for each in second.json} <= {"undone", "changed_since"}, (
        seed,
        second.out,
    )
    lab.settle()
    assert scene.read() == expected and "undone" not in undo(lab, actor, since).out, seed


@pytest.mark.parametrize("seed", range(25))
def test_nobody_elses_value_changes_and_a_second_run_finishes(seed):
    check(seed)
