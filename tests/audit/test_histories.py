"""Random histories of grants, memberships and policy changes, against what really happened."""

from random import Random

import pytest

from tests.audit.people import People, access, role_in
from tests.lab import ADMIN_POLICY, DATA, RECOMMENDED, VIEW_ONLY, WEB, caller

USERS, GROUPS = ("user-a", "user-b", "user-c"), ("operators", "auditors")
CALLERS = ("deploy-sso", "dev", "intern", "break-glass")


class History:
    """Keeps its own account of who has what, from the calls alone."""

    def __init__(self, lab, random):
        self.lab, self.random, self.people = lab, random, People(lab, USERS, GROUPS)
        self.sets = {name: lab.permission_set(name) for name in ("first", "second")}
        self.assigned, self.members, self.policies = {}, {}, set()  # the first two with their step and caller
        self.outside, self.steps = [], 0

    def step(self):
        by, self.steps = self.random.choice(CALLERS), self.steps + 1
        calls = self.random.choice((self._assign, self._assign, self._join, self._attach))(by)
        self.outside += [(by, call) for call in calls if by != "deploy-sso"]

    def _toggle(self, known, key, by):
        if known.pop(key, None) is None:
            known[key] = self.steps, by
        return key in known

    def _assign(self, by):
        name, who, account = key = self._pick(self.assigned, self.sets, (*USERS[:2], *GROUPS), (WEB, DATA))
        verb = "Create" if self._toggle(self.assigned, key, by) else "Delete"
        self.sets[name].assign(self.people.ids[who], account, by, "USER" if who in USERS else "GROUP", verb)
        return [f"{verb}AccountAssignment"]

    def _join(self, by):
        assigned = sorted({who for _, who, _ in self.assigned if who in GROUPS})  # others are not watched
        if not assigned:
            return []
        key = self.random.choice(USERS), self.random.choice(assigned)
        joining = self._toggle(self.members, key, by)
        (self.people.join if joining else self.people.leave)(*key, by)
        return [f"{'Create' if joining else 'Delete'}GroupMembership"]

    def _attach(self, by):
        name, policy = key = (
            self.random.choice([*self.sets]),
            self.random.choice((ADMIN_POLICY, ADMIN_POLICY, VIEW_ONLY)),
        )
        self.policies ^= {key}
        (self.sets[name].attach if key in self.policies else self.sets[name].detach)(policy, by)
        self.sets[name].provision("deploy-sso")
        return [
            "AttachManagedPolicyToPermissionSet" if key in self.policies else "DetachManagedPolicyFromPermissionSet"
        ]

    def _pick(self, known, *choices):
        revoking = known and self.random.random() < 0.3
        return (
            self.random.choice(sorted(known))
            if revoking
            else tuple(self.random.choice([*each]) for each in choices)
        )

    def rows(self):
        for (name, who, account), granted in self.assigned.items():
            admin = (name, ADMIN_POLICY) in self.policies
            if who in USERS:
                yield account, who, "", name, admin, granted[1]
            for (user, group), added in self.members.items():
                if group == who:
                    yield account, user, group, name, admin, max(granted, added)[1]


@pytest.mark.parametrize("seed", range(12))
def test_past_access_and_outside_calls_are_what_really_happened(lab, seed):
    random = Random(seed)
    if seed % 4:
        lab.apply(RECOMMENDED)
    lab.sweep()
    history, truths = History(lab, random), {}
    lab.settle()
    # Events come late, out of order and twice.
    lab.eventbridge.delays = lambda event: random.choice(([0], [0], [5], [0, 40], [20] if seed % 2 else [0]))
    for _ in range(25):
        history.step()
        lab.run(random.choice((75, 75, 200, 1200)))
        truths[int(lab.clock.now())] = sorted(history.rows())
        lab.run(2)
    lab.settle()
    for moment, truth in (*truths.items(), (None, sorted(history.rows()))):
        found = [
            (
                each["account"],
                each["principal"],
                each["group"] or "",
                each["permission_set"],
                each["admin"],
                role_in(each["granted_by"]),
            )
            for each in access(lab, at=moment).json
        ]
        assert sorted(found) == truth, moment
    listed = [(caller(each), each["trigger"]["event_name"]) for each in lab.records("--outside-pipeline")]
    assert sorted(each for each in listed if each[0] != "deploy-sso") == sorted(history.outside)
    assert seed % 4 == 0 or len(listed) == len(history.outside)
