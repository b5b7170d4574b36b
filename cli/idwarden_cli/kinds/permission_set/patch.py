"""In Terraform each policy and assignment of a set is a resource of its own. In CloudFormation assignments are."""

from collections.abc import Iterator
from typing import Any

from idwarden.kinds.permission_set.field_types import reference_api, reference_spec
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, BOUNDARY, CUSTOMER, FIELDS, INLINE, MANAGED, SETTINGS
from idwarden.kinds.permission_set.fields import NAME as NAME
from idwarden.primitives.durations import parse_duration
from idwarden_cli.kinds.permission_set import resource_types as types
from idwarden_cli.patches.edits import Block, Edit, Policy, Tool, Wanted, type_in

_PROPERTIES = {name: field.api for name, field in FIELDS.items()} | {"relay_state": "RelayStateType"}


def edits(wanted: Wanted, tool: Tool) -> Iterator[Edit]:
    terraform = tool is Tool.TERRAFORM
    own = [name for name in wanted.fields if name in (SETTINGS if terraform else _PROPERTIES)]
    if own:
        attributes = {
            name if terraform else _PROPERTIES[name]: _own_value(name, wanted.values[name]) for name in own
        }
        yield Edit(type_in(types.SET, tool), attributes, main=True)
    arn = (wanted.state.shown.status.arn if wanted.state.shown.status else None) or ""
    names = {
        "instance_arn": arn.replace(":permissionSet/", ":instance/").rpartition("/")[0],
        "permission_set_arn": arn,
    }
    if terraform:
        yield from _attachments(wanted, names)
    for member, present in wanted.members(ASSIGNMENTS):
        account, type, principal = member.split("/")
        attributes = names | {
            "principal_type": type,
            "principal_id": principal,
            "target_type": "AWS_ACCOUNT",
            "target_id": account,
        }
        attributes = (
            attributes if terraform else {key.title().replace("_", ""): each for key, each in attributes.items()}
        )
        yield Edit(type_in(types.ASSIGNMENT, tool), attributes, remove=not present)


def _own_value(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name == "session_duration":
        minutes, seconds = divmod(parse_duration(value), 60)
        return "PT" + "".join(
            f"{number}{unit}" for number, unit in zip((*divmod(minutes, 60), seconds), "HMS", strict=True) if number
        )
    if name == CUSTOMER:
        return [Block(reference_api(each)) for each in value]
    if name == BOUNDARY:
        reference = value.get("customer_managed_policy_reference")
        return Block(
            {"CustomerManagedPolicyReference": Block(Name=reference["name"], Path=reference["path"])}
            if reference
            else {"ManagedPolicyArn": value["managed_policy_arn"]}
        )
    return value


def _attachments(wanted: Wanted, names: dict[str, str]) -> Iterator[Edit]:
    if {MANAGED, CUSTOMER}.intersection(wanted.fields):
        yield Edit(None, note="If the code has an exclusive list of these policies, change that list instead.")
    for arn, present in wanted.members(MANAGED):
        yield Edit(types.MANAGED_POLICY.terraform[0], names | {"managed_policy_arn": arn}, remove=not present)
    for policy, present in wanted.members(CUSTOMER):
        reference = {"customer_managed_policy_reference": Block(reference_spec(policy))}
        yield Edit(types.CUSTOMER_POLICY.terraform[0], names | reference, remove=not present)
    note = "A set has only one of these. If the code has it already, change that one."
    if INLINE in wanted.fields:
        policy = wanted.values[INLINE]
        given = {"inline_policy": Policy(policy)} if policy else {}
        yield Edit(types.INLINE_POLICY.terraform[0], names | given, note * bool(policy), remove=not policy)
    if BOUNDARY in wanted.fields:
        boundary = Block(
            {
                key: Block(each) if isinstance(each, dict) else each
                for key, each in (wanted.values[BOUNDARY] or {}).items()
            }
        )
        attributes: dict[str, Any] = names | ({BOUNDARY: boundary} if boundary else {})
        yield Edit(types.BOUNDARY_POLICY.terraform[0], attributes, note * bool(boundary), remove=not boundary)
