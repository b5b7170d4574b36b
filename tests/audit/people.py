"""A small directory in the sandbox, with shorthand for changing and asking who has access."""

from idwarden.primitives.clock import iso
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.lab import HOME


class People:
    def __init__(self, lab, users=("user-a", "user-b"), groups=("operators",)):
        self.lab, self._memberships = lab, {}
        self.ids = {name: lab.principal("User", name) for name in users}
        self.ids |= {name: lab.principal("Group", name) for name in groups}

    def join(self, user, group, by="deploy-sso"):
        params = {"GroupId": self.ids[group], "MemberId": {"UserId": self.ids[user]}}
        self._memberships[user, group] = self._call(by, "CreateGroupMembership", **params)["MembershipId"]

    def leave(self, user, group, by="deploy-sso"):
        self._call(by, "DeleteGroupMembership", MembershipId=self._memberships.pop((user, group)))

    def _call(self, by, operation, **params):
        reply = self.lab.role(HOME, by)("identitystore", operation, IdentityStoreId=IDENTITY_STORE_ID, **params)
        self.lab.clock.sleep(1)
        return reply


def access(lab, *flags, at=None):
    moment = ("--at", iso(at)) if at else ()
    result = lab.cli("access", "--output", "json", *flags, *moment, identity=lab.holder_of("idwarden-auditor"))
    assert result.status == 0, result.err
    return result


def role_in(arn):
    return arn and arn.split("/")[1]
