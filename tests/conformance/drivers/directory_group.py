from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from tests.conformance.driver import Driver
from tests.lab import HOME, POLICY, WEB


class DirectoryGroup(Driver):
    # A group is of no interest before it has an assignment, so its creation is not watched.
    kind, read, account, deletable = "DirectoryGroup", "DescribeGroup", HOME, False

    def create(self, by):
        lab, self.joined = self.lab, 0
        self.id, self.set = lab.principal("Group", "operators"), lab.permission_set(by=by)
        self.resource = f"{HOME}/us-east-1/group/{self.id}"
        self.set.assign(self.id, WEB, by)
        lab.run(60)
        self.first = lab.principal("User", "first")
        self.membership = self.add(by, self.first)

    def send(self, by, operation, **params):
        return self.call(by, "identitystore", operation, IdentityStoreId=IDENTITY_STORE_ID, **params)

    def add(self, by, user):
        return self.send(by, "CreateGroupMembership", GroupId=self.id, MemberId={"UserId": user})["MembershipId"]

    def edit_members(self, by):
        self.joined += 1
        self.add(by, self.lab.principal("User", f"newcomer-{self.joined}"))

    def use_every_right(self):
        self.lab.create_policy(WEB, "extra", POLICY)
        self.set.attach("extra", "deploy-sso")
        document = {"kind": self.kind, "account": HOME, "region": "us-east-1", "group": "operators"}
        self.lab.apply(document | {"spec": {"members": ["first"]}})
        # As a delegated administrator, whom AWS does not tell a group's assignments.
        passing = self.lab.intercept
        self.lab.fail("ListAccountAssignmentsForPrincipal", "AccessDeniedException", 1)
        failing = self.lab.intercept
        self.lab.intercept = lambda request, proceed: passing(request, lambda: failing(request, proceed))
        self.edit_members("deploy-sso")
        self.lab.run(60)


DRIVER = DirectoryGroup
