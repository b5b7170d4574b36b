from tests.conformance.driver import Driver
from tests.lab import ADMIN_POLICY, DATA, HOME, POLICY, VIEW_ONLY, WEB


class PermissionSet(Driver):
    kind, read, account = "PermissionSet", "DescribePermissionSet", HOME

    def create(self, by):
        self.set = self.lab.permission_set(by=by)
        self.resource = self.set.resource

    def delete(self, by):
        self.set.call("DeletePermissionSet", by)

    def edit_managed_policies(self, by):
        self.set.attach(ADMIN_POLICY, by)

    def edit_session_duration(self, by):
        self.set.call("UpdatePermissionSet", by, SessionDuration="PT12H")

    def use_every_right(self):
        lab, found = self.lab, self.set
        for account in (WEB, DATA):
            lab.create_policy(account, "extra")
        found.assign(lab.principal("Group", "former"), DATA)
        lab.principal("Group", "operators"), lab.principal("User", "on-call")
        members = [{"group": "operators", "accounts": [WEB]}, {"user": "on-call", "accounts": [WEB]}]
        assignments = {"assignments": members, "restore_assignments": ["add", "remove"]}
        full = {
            "managed_policies": [VIEW_ONLY],
            "customer_managed_policies": [{"name": "extra"}],
            "inline_policy": POLICY,
        }
        found.manage(**assignments, **full, session_duration="2h", permissions_boundary={"name": "extra"})
        found.manage(
            **assignments,
            managed_policies=[],
            customer_managed_policies=[],
            inline_policy=None,
            permissions_boundary=None,
        )
        found.attach("extra")


DRIVER = PermissionSet
