"""Why provisioning fails: AWS's known messages, what each means, and what to do."""

import re
from typing import Any

from idwarden.model import Change, Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import command, count, series

UNKNOWN = "unknown"
OF_MANAGEMENT = "of_management"  # in a change's details: a delegated administrator reached for that account


@frozen
class KnownCause:
    code: str
    pattern: str  # its named groups fill `meaning` and `fix`, and become the finding's details
    meaning: str
    fix: str
    severity: Severity = Severity.HIGH
    transient: bool = False


_CREATE_POLICY = "Create the policy in each such account, with that name and path: {create}  Then provision again."
CAUSES = (
    KnownCause(
        "missing_customer_policy",
        r"Not supported policy arn:aws[a-z-]*:iam::(?P<account>[0-9]{12}):policy(?P<policy>/[\w+=,.@/-]*[\w+=,@-])",
        "The customer managed policy {policy} does not exist in {accounts}.",
        _CREATE_POLICY,
    ),
    KnownCause(
        "missing_boundary_policy",
        r"(?!)",  # AWS's message is that of any missing policy, so only the set itself tells them apart
        "The policy {policy}, which is the permissions boundary, does not exist in {accounts}.",
        _CREATE_POLICY,
    ),
    KnownCause(
        "assignment_race",
        r"Assignment not found|Permission set provision not found in AWS account (?P<account>[0-9]{12})",
        "An assignment was deleted while the permission set was being provisioned.",
        "Run it again, for all provisioned accounts and never for that one: its access was removed on purpose. "
        "In Terraform, make the assignments depend on the policy attachments with depends_on.",
        Severity.LOW,
        transient=True,
    ),
    KnownCause(
        "management_account",
        r"not authorized to perform: sso:\w+ on resource: (?:arn:\S+:account/(?P<account>[0-9]{12})|\S+) "
        r"with an explicit deny in a resource-based policy",
        "A delegated administrator cannot assign to the management account, or use a set that is "
        "provisioned there.",
        "Make this change from the management account, with a permission set that is used there alone.",
        Severity.MEDIUM,
    ),
    KnownCause(
        "missing_sso_permission",
        r"not authorized to perform: (?P<action>sso:\w+)(?: on resource: (?P<resource>arn:[\w:/-]+))?",
        "The caller's policy does not allow {action} on {resource}.",
        (
            "Allow {action} on {resource}. Provisioning needs the instance, the set and "
            "arn:aws:sso:::account/<ID>. A delegated administrator is refused in the same words for the "
            "management account, and for a set that is provisioned there."
        ),
        Severity.MEDIUM,
    ),
    KnownCause(
        "missing_iam_permission",
        r"(?:Access denied by IAM.{0,1000}?)?not authorized to perform: (?P<action>iam:\w+)|Access denied by IAM",
        "In the management account, provisioning acts with the caller's rights, and the caller lacks {action}.",
        "Allow the caller IAM's role actions on role/aws-reserved/sso.amazonaws.com/*, and its SAML provider "
        "actions on saml-provider/AWSSSO_*.",
    ),
    KnownCause(
        "managed_policy_quota",
        r"Cannot exceed quota for PoliciesPerRole: (?P<quota>[0-9]{1,6})",
        "The set has {count} managed policies, and IAM's quota for a role is {quota} in {accounts}.",
        'Attach fewer, or raise "Managed policies per role" in Service Quotas, in us-east-1 of each such account: '
        "aws service-quotas request-service-quota-increase --region us-east-1 --service-code iam "
        "--quota-code L-0DA4ABF3 --desired-value 20",
    ),
    KnownCause(
        "role_quota",
        r"Cannot exceed quota for RolesPerAccount: (?P<quota>[0-9]{1,6})",
        "There is no room for the set's role in {accounts}: it has {count} roles, and IAM's quota is {quota}.",
        'Delete unused roles, or raise "Roles per account" in Service Quotas, in us-east-1 of each such account.',
    ),
    KnownCause(
        "policy_too_large",
        r"InlinePolicy Document is (?P<size>[0-9]{1,9}) bytes which has exceeded "
        r"the maximum limit of (?P<quota>[0-9]{1,9})",
        "The inline policy has {size} bytes without whitespace, and the limit is {quota}.",
        "Move statements into a customer managed policy, or shorten them with wildcards.",
        Severity.MEDIUM,
    ),
    KnownCause(
        "malformed_policy",
        r"Invalid PermissionsPolicy Document|MalformedPolicyDocument",
        "The inline policy is not a valid IAM policy. If the error also speaks of a length of 1024, that is "
        "not the cause.",
        "Find the mistake with: aws accessanalyzer validate-policy --policy-type IDENTITY_POLICY --policy-document file://policy.json",
        Severity.MEDIUM,
    ),
    KnownCause(
        "account_unavailable",
        r"Obtaining permissions to manage your AWS account '?(?P<account>[0-9]{12})?",
        "Identity Center cannot manage {accounts}. This is what it reports for one that is suspended or closed.",
        "Remove the assignments to it, or have it reopened. Trying again does not help.",
    ),
    KnownCause(
        "still_assigned",
        r"Could not delete because PermissionSet has ApplicationProfile",
        "The permission set cannot be deleted while it is assigned or provisioned in any account.",
        (
            "Remove its assignments first, wait until those requests have ended, and delete it then. Find the "
            "accounts with: aws sso-admin list-accounts-for-provisioned-permission-set"
        ),
        Severity.LOW,
    ),
    KnownCause(
        "name_taken",
        r"PermissionSet with name (?P<name>[\w+=,.@-]{1,32}) already exists",
        "A permission set named {name} already exists, and names are unique in an instance.",
        (
            "Import the existing set into this stack, or choose another name. If the set is being replaced, "
            "the old one must be deleted first."
        ),
        Severity.LOW,
    ),
    KnownCause(
        "conflict",
        r"conflicting operation|ConflictException(?!.*already)",
        "Another request on the same permission set or assignment had not ended yet.",
        "Try again after a pause. In Terraform, lower -parallelism, or order the two with depends_on.",
        Severity.LOW,
        transient=True,
    ),
    KnownCause(
        "identity_center_quota",
        r"ServiceQuotaExceeded",
        "The request would pass one of Identity Center's quotas, such as that on permission sets or on a set's "
        "policies, or too many requests are under way at once.",
        "Try again when the other requests have ended. If it fails again, remove what is unused, or raise the "
        "quota in Service Quotas, under IAM Identity Center.",
        Severity.MEDIUM,
    ),
    KnownCause(
        "throttled",
        r"Throttl(ing|ed)|Too ?Many ?Requests|Rate exceeded|Request ?Limit ?Exceeded|rate limit"
        r"|retry quota exceeded|429 status error|status ?code\W{1,3}429\b",
        "Identity Center throttled the request. Everyone shares its 20 requests a second.",
        "Try again with backoff. In Terraform, lower -parallelism.",
        Severity.LOW,
        transient=True,
    ),
)
BY_CODE = {cause.code: cause for cause in CAUSES}
_UNSTATED = {"action": "an IAM action", "resource": "that resource", "count": "too many", "quota": "too low"}


def classify(reason: str) -> tuple[str, dict[str, Any]]:
    """The cause's code, and what the message states about it."""
    for cause in CAUSES:
        if match := re.search(cause.pattern, reason, re.ASCII | re.IGNORECASE | re.DOTALL):
            return cause.code, {
                key: int(each) if key in ("quota", "size") else each
                for key, each in match.groupdict().items()
                if each
            }
    return UNKNOWN, {}


def explain(code: str, facts: dict[str, Any], opening: str = "") -> Finding:
    """`facts` may have `accounts`, `reason` and `request_id`, and whatever the cause's sentences use."""
    accounts = facts.get("accounts") or ([facts["account"]] if "account" in facts else [])
    details = facts | ({"account": accounts[0], "accounts": accounts} if accounts else {})
    where = (
        f"account {accounts[0]}"
        if len(accounts) == 1
        else f"{count(len(accounts), 'account')} ({series(accounts)})"
    )
    said = f" AWS said: {facts['reason']}" if facts.get("reason") else ""
    if code == UNKNOWN:
        meaning = "idwarden does not know this cause." if said else "AWS gave no reason."
        request = f" the request ID {facts['request_id']}" if "request_id" in facts else " the request's ID"
        message = f"{opening}{f'It concerns {where}. ' if accounts else ''}{meaning}{said}"
        return Finding(
            code, Severity.HIGH, message, fix=f"Try once more, then give AWS Support{request}.", details=details
        )
    cause, (path, _, name) = BY_CODE[code], facts.get("policy", "").rpartition("/")
    create = command(
        "aws",
        "iam",
        "create-policy",
        "--policy-name",
        name,
        "--path",
        f"{path}/",
        "--policy-document",
        "file://policy.json",
    )
    words = _UNSTATED | facts | {"accounts": where if accounts else "the target account", "create": create}
    words["policy"] = f"{path}/{name}" if path else name
    return Finding(
        code,
        cause.severity,
        f"{opening}{cause.meaning.format(**words)}{said}",
        fix=cause.fix.format(**words),
        details=details,
    )


def notices(change: Change, before: Values, target: Values) -> list[Finding]:
    """Explains a call that AWS refused at once. One that its tool is likely to retry is only a remark."""
    if not change.refusal:
        return []
    code, facts = classify(f"{change.refusal.code}: {change.refusal.message}")
    code = "management_account" if change.details.get(OF_MANAGEMENT) else code
    known = {key: change.details[key] for key in ("account",) if key in change.details}
    details = (
        known | facts | {"reason": change.refusal.message or change.refusal.code, "error_code": change.refusal.code}
    )
    finding = explain(code, details, f"AWS refused {change.trigger.event_name}. ")
    if code in ("still_assigned", "name_taken"):  # its caller is told, and nobody's access is at stake
        return [replace(finding, severity=Severity.INFO)]
    return [
        replace(finding, severity=Severity.INFO, fix=None)
        if code in (UNKNOWN, "conflict", "throttled")
        else finding
    ]
