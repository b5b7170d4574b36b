"""Organizations: one root, a Security and a Workloads OU, and whatever callers add."""

from dataclasses import dataclass

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, page

HOME, MEMBERS, SEPARATE_MANAGEMENT = "123456789012", ("111122223333", "444455556666"), "999988887777"
ORGANIZATION_ID, ROOT, SECURITY, WORKLOADS = "o-a1b2c3d4e5", "r-ab12", "ou-ab12-5ec00001", "ou-ab12-cdef3456"
_CALLS_A_SECOND = 5


@dataclass
class Node:
    name: str
    parent: str
    state: str = "ACTIVE"
    joined: float = 1_500_000_000


class Organizations:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        delegated = environment.options.delegated
        self.management = SEPARATE_MANAGEMENT if delegated else HOME
        self.delegates = [HOME] if delegated else []
        self._recent: list[tuple[float, str]] = []
        self.units = {SECURITY: Node("Security", ROOT), WORKLOADS: Node("Workloads", ROOT)}
        self.accounts = {
            HOME: Node("security", SECURITY),
            MEMBERS[0]: Node("web-prod", WORKLOADS),
            MEMBERS[1]: Node("data-prod", WORKLOADS),
            **({SEPARATE_MANAGEMENT: Node("management", ROOT)} if delegated else {}),
            **{
                f"{500000000001 + n}": Node(f"member-{n + 1}", WORKLOADS)
                for n in range(environment.options.extra_accounts)
            },
        }

    def ancestors(self, account: str) -> tuple[str, ...]:
        path = [self.accounts[account].parent] if account in self.accounts else []
        while path and path[0] != ROOT:
            path.insert(0, self.units[path[0]].parent)
        return tuple(path)

    def is_active(self, account: str) -> bool:
        return account in self.accounts and self.accounts[account].state == "ACTIVE"

    def describe_organization(self, request: Request) -> Reply:
        return {"Organization": {"Id": ORGANIZATION_ID, "MasterAccountId": self.management, "FeatureSet": "ALL"}}

    def list_roots(self, request: Request) -> Reply:
        return self._listing(request, "Roots", [{"Id": ROOT, "Name": "Root"}])

    def list_accounts(self, request: Request) -> Reply:
        return self._listing(request, "Accounts", [*map(self._account, self.accounts)])

    def list_accounts_for_parent(self, request: Request) -> Reply:
        children = [id for id, node in self.accounts.items() if node.parent == request["ParentId"]]
        return self._listing(request, "Accounts", [*map(self._account, children)])

    def list_organizational_units_for_parent(self, request: Request) -> Reply:
        units = [
            {"Id": id, "Name": node.name} for id, node in self.units.items() if node.parent == request["ParentId"]
        ]
        return self._listing(request, "OrganizationalUnits", units)

    def list_parents(self, request: Request) -> Reply:
        parent = self._node(request["ChildId"]).parent
        return self._listing(
            request, "Parents", [{"Id": parent, "Type": "ROOT" if parent == ROOT else "ORGANIZATIONAL_UNIT"}]
        )

    def list_delegated_administrators(self, request: Request) -> Reply:
        return self._listing(request, "DelegatedAdministrators", [*map(self._account, self.delegates)])

    def describe_account(self, request: Request) -> Reply:
        return {"Account": self._account(request["AccountId"])}

    def create_organizational_unit(self, request: Request) -> Reply:
        id = f"ou-ab12-{self._environment.new_id()[:8]}"
        self.units[id] = Node(request["Name"], request["ParentId"] if request["ParentId"] in self.units else ROOT)
        return {"OrganizationalUnit": {"Id": id, "Name": request["Name"]}}

    def create_account(self, request: Request) -> Reply:
        id = str(600000000000 + len(self.accounts))
        self.accounts[id] = Node(request["AccountName"], ROOT, joined=self._environment.clock.now())
        return {"CreateAccountStatus": {"Id": f"car-{id}", "State": "SUCCEEDED", "AccountId": id}}

    def move_account(self, request: Request) -> Reply:
        if request["DestinationParentId"] not in (ROOT, *self.units):
            raise AwsError("DestinationParentNotFoundException", "No such OU.")
        self._node(request["AccountId"]).parent = request["DestinationParentId"]
        return {}

    def close_account(self, request: Request) -> Reply:
        self._node(request["AccountId"]).state = "CLOSED"
        return {}

    def register_delegated_administrator(self, request: Request) -> Reply:
        self.delegates = [self._account(request["AccountId"])["Id"]]
        return {}

    def _node(self, id: str) -> Node:
        if node := self.accounts.get(id) or self.units.get(id):
            return node
        raise AwsError("AccountNotFoundException", "You specified an account that doesn't exist.")

    def _account(self, id: str) -> Json:
        node = self._node(id)
        return {
            "Id": id,
            "Name": node.name,
            "State": node.state,
            "JoinedTimestamp": node.joined,
            "Status": "ACTIVE" if node.state == "ACTIVE" else "SUSPENDED",
        }

    def _listing(self, request: Request, key: str, items: list[Json]) -> Reply:
        if request.account not in (self.management, *self.delegates):
            raise AwsError("AccessDeniedException", "You don't have permissions to access this resource.")
        self._count(request)
        return page(request, key, items, 20)

    def _count(self, request: Request) -> None:
        """Scaled as all delays are, so the served sandbox throttles nobody."""
        now, second = self._environment.clock.now(), self._environment.settings.timing.pace
        self._recent = [each for each in self._recent if each[0] > now - second]
        roots = [each for each in self._recent if each[1] == request.operation == "ListRoots"]
        if len(self._recent) >= _CALLS_A_SECOND or roots:
            raise AwsError("TooManyRequestsException", "You have sent too many requests in too short a period.")
        self._recent.append((now, request.operation))
