"""Random organizations and histories. `access` must agree with a plain search of what the sandbox really held."""

import json
import os
from fnmatch import fnmatchcase
from random import Random

import pytest

from idwarden.aws.calls import AwsError
from idwarden.primitives.clock import HOUR, iso
from idwarden_cli.sandbox.functions import Crash
from tests.audit.people import People, access
from tests.conformance.drivers.role_trust import policy, way_in
from tests.lab import ADMIN_POLICY, DATA, EVERYTHING, POLICY, WEB
from tests.paths.scenes import STRANGER, allowing, arn, calm, guarded, trusts, with_code

ACCOUNTS, ROLES, USERS, PEOPLE = (WEB, DATA), ("r1", "r2"), ("u1",), ("user-a", "user-b")
DOCUMENTS = [POLICY, EVERYTHING, allowing("sts:AssumeRole"), allowing("sts:AssumeRole", "arn:aws:iam::*:role/r1")]
TRUSTS = [
    trusts(WEB), trusts(DATA), trusts(STRANGER), way_in(), trusts(arn("u1", type="user")), trusts(arn("r1")),
]  # fmt: skip


class Organization:
    def __init__(self, seed):
        self.lab, self.random = guarded(seed=seed), Random(seed)
        self.people, self.set = People(self.lab), self.lab.permission_set()
        for account in ACCOUNTS:
            self.lab.create_policy(account, "own")
            self.iam(account, "CreateGroup", GroupName="staff")
            self.iam(account, "CreateUser", UserName="u1")
        self.iam(WEB, "CreateRole", RoleName="r1", AssumeRolePolicyDocument=policy(trusts(DATA)))
        self.set.assign(self.people.ids["operators"], WEB, "deploy-sso")
        calm(self.lab)

    def iam(self, account, operation, by="deploy-iam", **params):
        return self.lab.role(account, by)("iam", operation, **params)

    def change(self):
        """Until AWS accepts a call."""
        while True:
            try:
                return self.random.choice(
                    (self._role, self._role, self._held, self._held, self._user, self._center)
                )()
            except (AwsError, KeyError, IndexError):
                continue

    def _call(self, account, operation, **params):
        self.iam(account, operation, self.random.choice(("deploy-iam", "dev")), **params)

    def _role(self):
        choice = self.random.choice
        account, name, trust = choice(ACCOUNTS), choice(ROLES), policy(*self.random.sample(TRUSTS, choice((1, 2))))
        calls = [
            ("CreateRole", {"AssumeRolePolicyDocument": trust}),
            ("UpdateAssumeRolePolicy", {"PolicyDocument": trust}),
        ]
        # Deleting a role that others name would have IAM rewrite their trust policies.
        operation, params = choice(calls + [("DeleteRole", {})] * ((account, name) != (WEB, "r1")))
        self._call(account, operation, RoleName=name, **params)

    def _held(self):
        choice = self.random.choice
        account, document = choice(ACCOUNTS), {"PolicyDocument": json.dumps(choice(DOCUMENTS))}
        noun, name = choice([("Role", choice(ROLES)), ("Role", choice(ROLES)), ("User", "u1"), ("Group", "staff")])
        own, about = arn("own", account, "policy"), {f"{noun}Name": name}
        verb = choice(("Attach", "Detach", "Put", "Delete", "version"))
        if verb == "version":
            self._call(account, "CreatePolicyVersion", PolicyArn=own, SetAsDefault=True, **document)
        elif verb.endswith("tach"):
            self._call(account, f"{verb}{noun}Policy", PolicyArn=choice((own, ADMIN_POLICY)), **about)
        else:
            self._call(
                account, f"{verb}{noun}Policy", PolicyName="extra", **about, **(document if verb == "Put" else {})
            )

    def _user(self):
        account = self.random.choice(ACCOUNTS)
        keys = [*self.lab.iam.entities.of(account, "User")["u1"]["Keys"]]
        calls = [("CreateAccessKey", {}), *(("DeleteAccessKey", {"AccessKeyId": each}) for each in keys)]
        calls += [(name, {"GroupName": "staff"}) for name in ("AddUserToGroup", "RemoveUserFromGroup")]
        operation, params = self.random.choice(calls)
        self._call(account, operation, UserName="u1", **params)

    def _center(self):
        choice, people = self.random.choice, self.people
        name, account, by = choice(PEOPLE), choice(ACCOUNTS), choice(("deploy-sso", "dev"))
        assigned = people.ids[name] in self.set.assigned(account)
        choice(
            [
                lambda: people.join(name, "operators", by),
                lambda: people.leave(name, "operators", by),
                lambda: (self.set.unassign if assigned else self.set.assign)(people.ids[name], account, by, "USER"),
                lambda: self.set.put_inline(choice([POLICY, *DOCUMENTS[2:]]), by),
            ]
        )()

    def truth(self):
        """Each principal, account and target that it can reach, with whether that is as an administrator."""
        entities, found = self.lab.iam.entities, set()
        holders = {
            (account, noun, name): each
            for account in ACCOUNTS
            for noun in ("Role", "User")
            for name, each in entities.of(account, noun).items()
        }
        allowed = {key: self._allowed(key[0], each) for key, each in holders.items()}
        allowed |= {(account, "Set", "operations"): self._of_set() for account in ACCOUNTS}
        for principal, start in self._entrances(holders):
            reached = [start]
            for node in reached:
                reached += [
                    key
                    for key, each in holders.items()
                    if key[1] == "Role" and key not in reached and _can_assume(node, allowed[node], each)
                ]
            found |= {
                (principal, node[0], node[2], EVERYTHING["Statement"][0] in allowed[node]) for node in reached
            }
        return found

    def _of_set(self):
        inline = self.set.live.inline
        return json.loads(inline)["Statement"] if inline else []

    def _allowed(self, account, holder):
        entities = self.lab.iam.entities
        groups = [entities.of(account, "Group")[name] for name in holder.get("Groups", ())]
        documents = [each["PolicyDocument"] for owner in (holder, *groups) for each in owner.get("Policies", ())]
        for each in (each for owner in (holder, *groups) for each in owner.get("ManagedPolicyArns", ())):
            attached = entities.policy(account, each)
            documents.append(attached["Versions"][attached["DefaultVersionId"]])
        return [statement for each in documents for statement in each["Statement"]]

    def _entrances(self, holders):
        members = self.lab.identity_store.memberships.get(self.people.ids["operators"], {})
        for account in ACCOUNTS:
            assigned = self.set.assigned(account)
            assigned |= set(members) if self.people.ids["operators"] in assigned else set()
            yield from (
                (name, (account, "Set", "operations")) for name in PEOPLE if self.people.ids[name] in assigned
            )
        for key, each in holders.items():
            statements = each.get("AssumeRolePolicyDocument", {}).get("Statement", ())
            yield from [(each["Arn"], key)] * bool(each.get("Keys"))
            yield from [(STRANGER, key)] * (trusts(STRANGER) in statements) + [("workload", key)] * (
                way_in() in statements
            )


def _can_assume(node, allowed, role):
    statements = role["AssumeRolePolicyDocument"]["Statement"]
    may = any(
        each["Action"] in ("*", "sts:AssumeRole") and fnmatchcase(role["Arn"], each["Resource"]) for each in allowed
    )
    return trusts(arn(node[2], node[0], node[1].lower())) in statements or (trusts(node[0]) in statements and may)


def _who(row):
    return row["principal"] if row["principal_type"] == "user" else row["principal_id"] or row["principal_type"]


def _as_truth(rows):
    return {
        (_who(each), each["account"], each["role"] or each["permission_set"] or "u1", each["admin"])
        for each in rows
    }


def _misbehave(lab, random):
    lab.failures_expected = True
    lab.eventbridge.delays = lambda event: random.choice(([0], [0], [0], [], [40], [300], [700], [0, 500]))

    def intercept(request, proceed):
        dies = request.identity.name.startswith("idwarden-") and random.random() < 0.004
        reply = proceed() if not dies or random.random() < 0.5 else None
        if dies:
            raise Crash
        return reply

    lab.intercept = intercept


@pytest.mark.parametrize("seed", range(int(os.environ.get("IDWARDEN_HISTORIES", "12"))))
def test_access_at_any_time_is_what_really_was_and_each_new_administrator_alerts(seed):
    organization = Organization(seed)
    lab, random, since = organization.lab, organization.random, organization.lab.clock.now()
    moments = [(since, organization.truth())]
    lab.run(5)
    _misbehave(lab, random)
    for _ in range(25):
        organization.change()
        began = lab.clock.now()
        lab.run(random.choice((20, 60, 400)))
        moments.append((began + 15, organization.truth()))
    lab.heal()
    lab.run(HOUR)
    alerts = calm(lab) + calm(lab)
    period = access(lab, "--since", iso(since)).json
    for moment, truth in moments:
        result = access(lab, at=moment)
        assert (_as_truth(result.json), result.err) == (truth, ""), iso(moment)
        assert _as_truth(each for each in period if each["from"] <= iso(moment) < (each["to"] or "9")) == truth
    assert _as_truth(access(lab).json) == moments[-1][1]
    administered = {account for _, truth in moments for _, account, _, admin in truth if admin}
    findings = [each for alert in with_code(alerts, "new_administrator") for each in alert["findings"]]
    assert {
        id for each in findings if each["code"] == "new_administrator" for id in each["accounts"]
    } >= administered
