"""The writes that restore a permission set: edits, then provisioning, and in later rounds assignments."""

from collections.abc import Iterator
from typing import Any

from idwarden.aws.identity_center import SERVICE
from idwarden.kinds.exchange import Comparison, Live, Step, Unsafe
from idwarden.kinds.permission_set import fields
from idwarden.kinds.permission_set.async_requests import REQUESTS
from idwarden.kinds.permission_set.field_types import reference_api
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, BOUNDARY, CUSTOMER, INLINE, MANAGED, STALE, Facts
from idwarden.kinds.permission_set.publishing import restored_values, unwanted_edits
from idwarden.kinds.protocol import Removal, Writes
from idwarden.kinds.table.writes import CREDENTIAL
from idwarden.model import Finding, Severity
from idwarden.model.values import MAIN_PART, Difference
from idwarden.primitives.frozen import replace
from idwarden.primitives.redaction import has_redaction
from idwarden.primitives.text import series

OPERATIONS = (
    "AttachCustomerManagedPolicyReferenceToPermissionSet",
    "AttachManagedPolicyToPermissionSet",
    "CreateAccountAssignment",
    "DeleteAccountAssignment",
    "DeleteInlinePolicyFromPermissionSet",
    "DeletePermissionsBoundaryFromPermissionSet",
    "DetachCustomerManagedPolicyReferenceFromPermissionSet",
    "DetachManagedPolicyFromPermissionSet",
    "ProvisionPermissionSet",
    "PutInlinePolicyToPermissionSet",
    "PutPermissionsBoundaryToPermissionSet",
    "UpdatePermissionSet",
)
_REQUESTS_AT_ONCE = 3  # of the 15 that everyone shares


def check(comparison: Comparison[Facts]) -> None:
    live, assigned = (
        comparison.live,
        (each.member[:12] for each in comparison.differences if each.field == ASSIGNMENTS),
    )
    if MAIN_PART in live.parts and live.facts.management in (*live.facts.provisioned, *assigned):
        message = (
            "Not restored: idwarden never writes to a permission set that is, or would be, in the "
            "management account."
        )
        raise Unsafe(
            Finding("management_account", Severity.HIGH, message, fix="Correct it from the management account.")
        )


def _obstacle(comparison: Comparison[Facts], difference: Difference) -> str | None:
    if (difference.field, difference.desired) == ("description", None):
        return "AWS has no way to clear a description."
    if difference.field == ASSIGNMENTS and difference.desired:
        is_gone = comparison.live.facts.names.get(difference.member[13:], "") is None
        return "That user or group has been deleted. Assign its successor." if is_gone else None
    return CREDENTIAL if difference.desired and has_redaction(difference.desired) else None


def _plan(comparison: Comparison[Facts]) -> list[Step]:
    live, facts = comparison.live, comparison.live.facts
    if MAIN_PART not in live.parts:
        return []  # whether it is safe can be told only from the main part
    edits = [each for each in comparison.differences if each.field not in (ASSIGNMENTS, STALE)]
    assignments = [each for each in comparison.differences if each.field == ASSIGNMENTS]
    steps = list(_edits(comparison, edits))
    # Where provisioning is bound to fail somewhere, it is still worth it to take something away elsewhere.
    worthwhile = facts.obstructed.isdisjoint(facts.provisioned) or any(each.live for each in edits)
    behind = tuple(each.atom for each in comparison.differences if each.field == STALE)
    # Provisioning fails if another request deletes an assignment meanwhile, so it waits for them all.
    if (
        facts.provisioned
        and (edits or behind)
        and worthwhile
        and not live.busy
        and not unwanted_edits(comparison, edits)
    ):
        step = _request(
            comparison, "provision", "provision it to its accounts", TargetType="ALL_PROVISIONED_ACCOUNTS"
        )
        steps.append(replace(step, atoms=(STALE, *behind)))
    if steps or facts.writing:
        return steps
    new_account = any(each.desired and each.member[:12] not in facts.provisioned for each in assignments)
    unwanted = unwanted_edits(comparison, edits, to_new_account=new_account)
    if unwanted and any(each.live for each in assignments):
        assignments = [each for each in assignments if each.live]  # taking access away publishes nothing
    if unwanted and any(each.desired for each in assignments):
        message = (
            "Not restored: adding an assignment provisions the set, which would publish changes to "
            f"{series(unwanted)}."
        )
        raise Unsafe(
            Finding(
                "unpublished_edits",
                Severity.HIGH,
                message,
                fix="Declare, accept or undo those changes, or make the assignment yourself.",
            )
        )
    # Adding comes first, so that an account does not lose its role in between.
    return [
        _assignment(comparison, each)
        for each in sorted(assignments, key=lambda each: each.live)[:_REQUESTS_AT_ONCE]
    ]


def _step(live: Live[Facts], description: str, operation: str, **params: Any) -> Step:
    about = {"InstanceArn": live.facts.instance_arn, "PermissionSetArn": live.arn}
    return Step(description, SERVICE, operation, about | params, live.facts.primary_region)


def _request(comparison: Comparison[Facts], type: str, description: str, **params: Any) -> Step:
    request = REQUESTS[type]
    step = _step(comparison.live, description, request.started_by, **params)
    return replace(step, token=lambda reply: f"{type}:{reply[request.status]['RequestId']}")


def _edits(comparison: Comparison[Facts], edits: list[Difference]) -> Iterator[Step]:
    values = restored_values(comparison, edits)
    if changed := [each.field for each in edits if each.field in fields.SETTINGS]:
        # An omitted relay state is cleared, so all are sent.
        params = fields.SETTINGS.to_api(values)
        step = _step(comparison.live, f"set {', '.join(changed)}", "UpdatePermissionSet", **params)
        yield replace(step, resends=tuple(fields.SETTINGS), atoms=tuple(changed))
    # Detaching comes first, to stay within the limit on policies.
    for each in sorted(edits, key=lambda each: bool(each.desired)):
        if each.field in (MANAGED, CUSTOMER):
            yield replace(_attach_or_detach(comparison, each), atoms=(each.atom,))
        elif each.field in (INLINE, BOUNDARY):
            yield replace(_put_or_delete(comparison, each), atoms=(each.atom,))


def _attach_or_detach(comparison: Comparison[Facts], difference: Difference) -> Step:
    verb, link = ("Attach", "To") if difference.desired else ("Detach", "From")
    description, member = f"{verb.lower()} {difference.member}", difference.member
    if difference.field == MANAGED:
        return _step(
            comparison.live, description, f"{verb}ManagedPolicy{link}PermissionSet", ManagedPolicyArn=member
        )
    operation = f"{verb}CustomerManagedPolicyReference{link}PermissionSet"
    return _step(comparison.live, description, operation, CustomerManagedPolicyReference=reference_api(member))


def _put_or_delete(comparison: Comparison[Facts], difference: Difference) -> Step:
    name, api = difference.field, fields.FIELDS[difference.field].api
    if difference.desired is None:
        return _step(comparison.live, f"delete {name}", f"Delete{api}FromPermissionSet")
    params = fields.FIELDS.to_api({name: difference.desired})
    return _step(comparison.live, f"set {name}", f"Put{api}ToPermissionSet", **params)


def _assignment(comparison: Comparison[Facts], difference: Difference) -> Step:
    account, type, id = difference.member.split("/")
    verb = "assign" if difference.desired else "unassign"
    name = comparison.live.facts.names.get(f"{type}/{id}") or id
    params = {"TargetId": account, "TargetType": "AWS_ACCOUNT", "PrincipalType": type, "PrincipalId": id}
    step = _request(comparison, verb, f"{verb} {type.lower()} {name} in {account}", **params)
    return replace(step, atoms=(difference.atom,))


WRITES = Writes(
    _plan, _obstacle, removal=Removal[Facts](lambda resource, live: _step(live, "delete it", "DeletePermissionSet"))
)
