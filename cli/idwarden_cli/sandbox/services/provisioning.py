"""Assignments and provisioning: they answer IN_PROGRESS, and later fail or not because of real state."""

from dataclasses import dataclass, field

from idwarden.aws.calls import AwsError, Reply
from idwarden_cli.sandbox.environment import Environment
from idwarden_cli.sandbox.request import Json, Request, denied, page
from idwarden_cli.sandbox.services.iam import Iam
from idwarden_cli.sandbox.services.organizations import Organizations

INSTANCE_ARN = "arn:aws:sso:::instance/ssoins-1111222233334444"
_CREATION, _DELETION, _PROVISIONING = (
    "AccountAssignmentCreation",
    "AccountAssignmentDeletion",
    "PermissionSetProvisioning",
)


@dataclass
class PermissionSet:
    described: Json
    tags: list[Json]
    managed: list[str] = field(default_factory=list)
    customer: list[Json] = field(default_factory=list)
    inline: str = ""
    boundary: Json | None = None
    version: int = 0
    provisioned: dict[str, int] = field(default_factory=dict)  # the version that each account has
    assignments: dict[str, set[tuple[str, str]]] = field(default_factory=dict)


@dataclass
class Job:
    type: str
    status: Json
    accounts: list[str]
    due: float


class Provisioning:
    def __init__(self, environment: Environment, organizations: Organizations, iam: Iam) -> None:
        self._environment = environment
        self._organizations = organizations
        self._iam = iam
        iam.reserved_roles = self.roles_in
        self.sets: dict[str, PermissionSet] = {}
        self.jobs: dict[str, Job] = {}
        self.running: list[Job] = []
        self.account_instance = False  # the instance is one account's own, and has no permission sets
        self.next_failures: list[str] = []  # reasons for the next jobs to fail with, whatever the state

    def admit(self, request: Request) -> None:
        organization = self._organizations
        if (
            self.account_instance
            and request.operation.startswith(("List", "Create"))
            and "PermissionSet" in request.operation
        ):
            raise AwsError("ValidationException", "This operation is not supported for account instances.")
        if request.account not in (organization.management, *organization.delegates):
            raise denied(request, f"sso:{request.operation}", INSTANCE_ARN)
        if (
            request.get("InstanceArn", INSTANCE_ARN) != INSTANCE_ARN
            or request.region != self._environment.settings.identity_center[1]
        ):
            raise AwsError("ResourceNotFoundException", "Could not find the instance.")

    def find(self, request: Request, *, writing: bool = False) -> PermissionSet:
        self.admit(request)
        arn, management = (
            request.get("PermissionSetArn") or request["ResourceArn"],
            self._organizations.management,
        )
        if arn not in self.sets:
            raise AwsError(
                "ResourceNotFoundException", f"Could not find PermissionSet with id {arn.rpartition('/')[2]}"
            )
        if writing and request.account != management:
            if request.get("TargetId") == management:
                raise denied(request, f"sso:{request.operation}", f"arn:aws:sso:::account/{management}")
            if management in self.sets[arn].provisioned:
                raise denied(request, f"sso:{request.operation}", arn)
        return self.sets[arn]

    def roles_in(self, account: str) -> int:
        return sum(account in each.provisioned for each in self.sets.values())

    def provision_permission_set(self, request: Request) -> Reply:
        found, one = self.find(request, writing=True), request["TargetType"] == "AWS_ACCOUNT"
        if one and not request.get("TargetId"):
            raise AwsError("ValidationException", "TargetId is required for the target type AWS_ACCOUNT.")
        accounts = [request["TargetId"]] if one else list(found.provisioned)
        return self._start(request, _PROVISIONING, accounts, {"AccountId": accounts[0]} if one else {})

    def create_account_assignment(self, request: Request) -> Reply:
        return self._assignment(request, _CREATION)

    def delete_account_assignment(self, request: Request) -> Reply:
        return self._assignment(request, _DELETION)

    def describe_permission_set_provisioning_status(self, request: Request) -> Reply:
        return self._status(request, _PROVISIONING, request["ProvisionPermissionSetRequestId"])

    def describe_account_assignment_creation_status(self, request: Request) -> Reply:
        return self._status(request, _CREATION, request["AccountAssignmentCreationRequestId"])

    def describe_account_assignment_deletion_status(self, request: Request) -> Reply:
        return self._status(request, _DELETION, request["AccountAssignmentDeletionRequestId"])

    def list_permission_set_provisioning_status(self, request: Request) -> Reply:
        return self._statuses(request, _PROVISIONING, "PermissionSetsProvisioningStatus")

    def list_account_assignment_creation_status(self, request: Request) -> Reply:
        return self._statuses(request, _CREATION, "AccountAssignmentsCreationStatus")

    def list_account_assignment_deletion_status(self, request: Request) -> Reply:
        return self._statuses(request, _DELETION, "AccountAssignmentsDeletionStatus")

    def list_account_assignments(self, request: Request) -> Reply:
        where = {"AccountId": request["AccountId"], "PermissionSetArn": request["PermissionSetArn"]}
        assigned = sorted(self.find(request).assignments.get(request["AccountId"], ()))
        return page(
            request,
            "AccountAssignments",
            [{**where, "PrincipalType": type, "PrincipalId": id} for type, id in assigned],
            100,
        )

    def list_accounts_for_provisioned_permission_set(self, request: Request) -> Reply:
        found = self.find(request)
        return page(
            request,
            "AccountIds",
            [each for each in sorted(found.provisioned) if _selected(request, found, each)],
            100,
        )

    def list_permission_sets_provisioned_to_account(self, request: Request) -> Reply:
        self.admit(request)
        account = request["AccountId"]
        arns = [
            arn
            for arn, each in self.sets.items()
            if account in each.provisioned and _selected(request, each, account)
        ]
        return page(request, "PermissionSets", arns, 100)

    def finish_due(self) -> None:
        if not self.running:
            return
        now = self._environment.clock.now()
        for job in [job for job in self.running if job.due <= now]:
            self.running.remove(job)
            reason = self.next_failures.pop(0) if self.next_failures else self._run(job)
            job.status |= (
                {"Status": "SUCCEEDED"}
                if reason is None
                else {"Status": "FAILED", **({"FailureReason": reason} if reason else {})}
            )

    def _assignment(self, request: Request, type: str) -> Reply:
        self.find(request, writing=True)
        target = {key: request[key] for key in ("TargetId", "TargetType", "PrincipalType", "PrincipalId")}
        return self._start(request, type, [request["TargetId"]], target)

    def _start(self, request: Request, type: str, accounts: list[str], fields: Json) -> Reply:
        now = self._environment.clock.now()
        status = {
            "Status": "IN_PROGRESS",
            "RequestId": request.id,
            "PermissionSetArn": request["PermissionSetArn"],
            "CreatedDate": now,
        }
        job = self.jobs[request.id] = Job(
            type, status | fields, accounts, now + self._environment.options.provisioning_seconds
        )
        self.running.append(job)
        return {f"{type}Status": dict(job.status)}

    def _status(self, request: Request, type: str, id: str) -> Reply:
        self.admit(request)
        if id not in self.jobs or self.jobs[id].type != type:
            raise AwsError("ResourceNotFoundException", "Could not find the request.")
        return {f"{type}Status": dict(self.jobs[id].status)}

    def _statuses(self, request: Request, type: str, key: str) -> Reply:
        self.admit(request)
        wanted = request.get("Filter", {}).get("Status")
        # By ID, because AWS promises no order.
        found = [
            job.status
            for _, job in sorted(self.jobs.items())
            if job.type == type and wanted in (None, job.status["Status"])
        ]
        return page(
            request,
            key,
            [{name: each[name] for name in ("RequestId", "Status", "CreatedDate")} for each in found],
            100,
        )

    def _run(self, job: Job) -> str | None:
        """Does the job, and gives the reason if it failed."""
        found = self.sets.get(job.status["PermissionSetArn"])
        if found is None:
            return "Received a 404 status error: Permission set not found."
        if job.type == _PROVISIONING:
            racing = "AccountId" not in job.status
            reasons = [
                f"Received a 404 status error: Permission set provision not found in AWS account {account}."
                if racing and account not in found.provisioned
                else self._provision(found, account)
                for account in job.accounts
            ]
            return next(filter(None, reasons), None)
        [account], principal = job.accounts, (job.status["PrincipalType"], job.status["PrincipalId"])
        if job.type == _CREATION:
            if (reason := self._provision(found, account)) is None:
                found.assignments.setdefault(account, set()).add(principal)
            return reason
        if principal not in found.assignments.get(account, ()):
            return "Received a 404 status error: Assignment not found."
        found.assignments[account].remove(principal)
        if not found.assignments[account]:
            del found.assignments[account], found.provisioned[account]
        return None

    def _provision(self, found: PermissionSet, account: str) -> str | None:
        if not self._organizations.is_active(account):
            return f"Obtaining permissions to manage your AWS account '{account}' is taking longer than usual."
        boundary = (found.boundary or {}).get("CustomerManagedPolicyReference")
        for reference in (*found.customer, *([boundary] if boundary else [])):
            arn = f"arn:aws:iam::{account}:policy{reference.get('Path', '/')}{reference['Name']}"
            if not self._iam.has_policy(account, arn):
                return f"Received a 404 status error: Not supported policy {arn}."
        summary = self._iam.summary(account)
        if account not in found.provisioned and summary["Roles"] >= summary["RolesQuota"]:
            return f"Received a 409 status error: Cannot exceed quota for RolesPerAccount: {summary['RolesQuota']}"
        if len(found.managed) + len(found.customer) > summary["AttachedPoliciesPerRoleQuota"]:
            quota = summary["AttachedPoliciesPerRoleQuota"]
            return f"Received a 409 status error: Cannot exceed quota for PoliciesPerRole: {quota}"
        found.provisioned[account] = found.version
        return None


def _selected(request: Request, found: PermissionSet, account: str) -> bool:
    current = (
        "LATEST_PERMISSION_SET_PROVISIONED"
        if found.provisioned[account] == found.version
        else "LATEST_PERMISSION_SET_NOT_PROVISIONED"
    )
    return request.get("ProvisioningStatus") in (None, current)
