"""The resources that make up a permission set, in each tool and in the AWS CLI's replies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from idwarden.kinds.permission_set.fields import SETTINGS
from idwarden.kinds.table import api_paths
from idwarden_cli.errors import Failure
from idwarden_cli.importers.resources import (
    Json,
    Resource,
    Type,
    Unknown,
    described,
    folded,
    mapping_in,
    mappings_in,
    text_of,
)


def _attached(terraform: str, pulumi: str) -> Type:
    return Type((f"aws_ssoadmin_{terraform}",), (f"ssoadmin:{pulumi}",))


SET = Type(
    ("aws_ssoadmin_permission_set", "awscc_sso_permission_set"),
    ("ssoadmin:PermissionSet", "sso:PermissionSet"),
    ("AWS::SSO::PermissionSet",),
    main=True,
    joined_by="PermissionSetArn",
)
ASSIGNMENT = Type(
    ("aws_ssoadmin_account_assignment", "awscc_sso_assignment"),
    ("ssoadmin:AccountAssignment", "sso:Assignment"),
    ("AWS::SSO::Assignment",),
)
MANAGED_POLICY = _attached("managed_policy_attachment", "ManagedPolicyAttachment")
CUSTOMER_POLICY = _attached("customer_managed_policy_attachment", "CustomerManagedPolicyAttachment")
ALL_MANAGED_POLICIES = _attached("managed_policy_attachments_exclusive", "ManagedPolicyAttachmentsExclusive")
ALL_CUSTOMER_POLICIES = _attached(
    "customer_managed_policy_attachments_exclusive", "CustomerManagedPolicyAttachmentsExclusive"
)
INLINE_POLICY = _attached("permission_set_inline_policy", "PermissionSetInlinePolicy")
BOUNDARY_POLICY = _attached("permissions_boundary_attachment", "PermissionsBoundaryAttachment")


# These replies do not say which permission set they are about.
_UNNAMED = {
    "AttachedManagedPolicies": ALL_MANAGED_POLICIES,
    "CustomerManagedPolicyReferences": ALL_CUSTOMER_POLICIES,
    "InlinePolicy": INLINE_POLICY,
    "PermissionsBoundary": BOUNDARY_POLICY,
}
_ONE_PAGE = Unknown("is only one page of a longer list")
_UNPAIRED = Unknown("is not in the reply")


def read_reply(file: str, reply: Json) -> list[Resource] | None:
    found = mapping_in(reply, "PermissionSet") or reply  # `--query` drops the wrapper
    if "PermissionSetArn" in found and "Name" in found:
        return [described(SET, file, text_of(found["Name"]), found, api_paths(SETTINGS))]
    parts = [
        described(type, file, key, {"PermissionSetArn": _UNPAIRED, key: reply[key]})
        for key, type in _UNNAMED.items()
        if key in reply
    ]
    parts += [
        described(ASSIGNMENT, file, f"AccountAssignments[{index}]", each)
        for index, each in enumerate(mappings_in(reply, "AccountAssignments"))
    ]
    if not parts and "AccountAssignments" not in reply:
        return None
    return [replace(each, doubt=_ONE_PAGE) for each in parts] if reply.get("NextToken") else parts


def paired(resources: Sequence[Resource]) -> Iterator[Resource]:
    """Gives a reply that names no set to the only one that was described, or to the one above it in its file."""
    replies = [each for each in resources if each.described]
    sets, latest = [each for each in replies if each.type is SET], None
    yield from (each for each in resources if not each.described)
    for each in replies:
        latest = each if each.type is SET else latest
        if each.get("PermissionSetArn") is _UNPAIRED:
            owner = sets[0] if len(sets) == 1 else latest if latest and latest.file == each.file else None
            if owner is None:
                raise Failure(
                    f"{each.where} does not say which permission set it is about. "
                    "Put it in one file with that set's `describe-permission-set` output, below it."
                )
            each = replace(
                each, properties=each.properties | folded({"PermissionSetArn": owner.get("PermissionSetArn")})
            )
        yield each
